//! A mixture as passes over the rows: two samples, the covariance, the third moment, and then EM.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::sync::Arc;

use polyad_tensor_core::passes::{Plan, Step};
use polyad_tensor_core::{self as tensor_core, Random};

use super::climb::{Climb, Summit};
use super::em::{Maximizer, Tally};
use super::fence::Fence;
use super::params::Settings;
use super::pass::mean_and_covariance;
use super::sample::Sample;
use super::search::Search;
use super::skew::Skew;
use super::term::Term;
use super::views::Views;
use super::{Draw, Model, Pass, count};
use crate::error::check_supported;
use crate::latent::sums::Task;
use crate::linear::principal::Accuracy;
use crate::{CountTrial, CovarianceKind, Error, LatentSums, MixtureFit, MixtureStart, Result};

/// Starts are compared on this many rows, or on this many for each component if that is more. A
/// single start can afford several times as many.
const SAMPLE_ROWS: usize = 3000;
const ROWS_PER_COMPONENT: usize = 100;
const SINGLE_START_FACTOR: usize = 4;
/// The second sample gives about this share of its places to the strays of the first, so that a
/// rare far cluster is seen.
const STRAY_PLACES: f64 = 0.25;
/// Unless they are asked for, the moments are solved for at most so many components.
const MOMENT_COMPONENTS: usize = 100;

/// A fit of a [`Mixture`](crate::Mixture) in passes, for samples that come in batches or lie in
/// several places. The sums of each pass are updated with rows of samples, with or without weights.
///
/// The first two passes draw a few thousand rows, on which the plan compares starts. If the data
/// has no more rows than are drawn, one pass is enough.
#[derive(Debug, Clone)]
pub struct MixturePlan<Kind> {
    state: State,
    kind: PhantomData<Kind>,
}

#[derive(Debug, Clone)]
enum State {
    Drawing(Box<Settings>, Draw),
    Fitting(Box<Fitting>, Stage),
}

/// What is known once the sample is drawn.
#[derive(Debug, Clone)]
struct Fitting {
    settings: Settings,
    fence: Fence,
    /// Without its strays.
    sample: Arc<Sample>,
    em: Maximizer,
    count: usize,
    counts: Vec<CountTrial>,
    spectrum: Vec<f64>,
    /// The weight of all rows.
    weight: f64,
}

#[derive(Debug, Clone)]
enum Stage {
    Covariance,
    Skew(Box<Skew>),
    Views(Box<Views>),
    Em(Box<Climb>),
}

type Next = Step<State, MixtureFit<()>>;

impl<Kind> MixturePlan<Kind> {
    pub(super) fn new(settings: Settings) -> Self {
        let rows = ROWS_PER_COMPONENT.saturating_mul(settings.components.unwrap_or(1));
        let is_single = matches!(settings.start, MixtureStart::KMeans | MixtureStart::Random)
            && settings.components.is_some();
        let factor = if is_single { SINGLE_START_FACTOR } else { 1 };
        let draw = Draw {
            capacity: rows.clamp(factor * SAMPLE_ROWS, usize::MAX / 4),
            seed: settings.seed,
            favored: None,
        };
        Self {
            state: State::Drawing(Box::new(settings), draw),
            kind: PhantomData,
        }
    }
}

impl<Kind: CovarianceKind> Plan for MixturePlan<Kind> {
    type Statistics = LatentSums;
    type Output = MixtureFit<Kind>;

    fn start(&self) -> LatentSums {
        self.state.start()
    }

    fn step(self, sums: LatentSums) -> Result<Step<Self, MixtureFit<Kind>>> {
        sums.check_task(&self.start().task)?;
        Ok(match self.state.step(sums)? {
            Step::Again(state) => Step::Again(Self { state, ..self }),
            Step::Done(fit) => Step::Done(MixtureFit {
                model: fit.model.cast(),
                counts: fit.counts,
                spectrum: fit.spectrum,
                strays: fit.strays,
                log_likelihood: fit.log_likelihood,
                steps: fit.steps,
                stop: fit.stop,
            }),
        })
    }
}

impl State {
    fn start(&self) -> LatentSums {
        LatentSums::new(match self {
            Self::Drawing(_, draw) => Task::Sample(draw.clone()),
            Self::Fitting(fitting, stage) => Task::Mixture(Box::new(Pass {
                fence: fitting.fence.clone(),
                term: match stage {
                    Stage::Covariance => Term::Covariance,
                    Stage::Skew(skew) => skew.term(),
                    Stage::Views(views) => views.term(),
                    Stage::Em(climb) => Term::Em(climb.model.clone()),
                },
            })),
        })
    }

    fn step(self, sums: LatentSums) -> Result<Next> {
        match self {
            Self::Drawing(settings, draw) => after_drawing(*settings, draw, sums),
            Self::Fitting(fitting, stage) => fitting.step(stage, &sums),
        }
    }
}

fn after_drawing(settings: Settings, draw: Draw, sums: LatentSums) -> Result<Next> {
    let is_complete = sums.reservoir.is_complete();
    let weight = sums.reservoir.weight();
    let sample = Arc::new(sums.reservoir.into_sample()?);
    check_supported(
        "components",
        settings.components.unwrap_or(1),
        sample.population.round() as usize,
        "each needs samples of its own",
    )?;
    if let Some((fence, _)) = draw.favored {
        return Fitting::begin(settings, fence.redrawn(&sample)?, &sample, weight).map(Step::Again);
    }
    let fence = Fence::around(&sample, settings.shape)?;
    if !is_complete {
        let stray_share = 1.0 - fence.inside(&sample)?.population / sample.population;
        let favor = STRAY_PLACES / (stray_share + sample.evidence.recip());
        let draw = Draw {
            favored: Some((fence, favor.max(1.0))),
            ..draw
        };
        return Ok(Step::Again(State::Drawing(Box::new(settings), draw)));
    }
    // The sample holds every row, so the other passes need not ask for them again.
    let observer = settings.observer.clone();
    let weights = Vec::from_iter(sample.weights.iter().map(|share| share * weight));
    let mut next = Step::Again(Fitting::begin(settings, fence, &sample, weight)?);
    let mut pass = 0;
    while let Step::Again(state) = next {
        let mut sums = state.start();
        pass += 1;
        observer.report(sums.stage(), pass, pass + 1, None)?;
        sums.update_weighted(sample.x.view(), &weights)?;
        next = state.step(sums)?;
    }
    Ok(next)
}

impl Fitting {
    fn begin(settings: Settings, fence: Fence, sample: &Arc<Sample>, weight: f64) -> Result<State> {
        let sample = fence.inside(sample)?;
        let em = Maximizer::new(&sample, settings.shape, settings.views, settings.ridge)?;
        let counts = match settings.components {
            Some(_) => Vec::new(),
            None => try_counts(&settings, &sample)?,
        };
        let count = settings.components.unwrap_or_else(|| count::best(&counts));
        let size = sample.x.cols();
        let wants_moments = match settings.start {
            _ if count == 1 => false,
            MixtureStart::Moments => true,
            MixtureStart::Auto if settings.views.is_some() => true,
            MixtureStart::Auto => count <= size.min(MOMENT_COMPONENTS),
            MixtureStart::KMeans | MixtureStart::Random => false,
        };
        let fitting = Box::new(Self {
            settings,
            fence,
            sample,
            em,
            count,
            counts,
            spectrum: Vec::new(),
            weight,
        });
        let Settings {
            start,
            views,
            signed,
            max_steps,
            ..
        } = fitting.settings;
        let is_sketched = count > 1 && fitting.sample.is_wide(count) && views.is_none() && !signed;
        if is_sketched && start == MixtureStart::Auto && max_steps > 0 {
            fitting.climb_from_sketch()
        } else if !wants_moments {
            fitting.climb_from(None)
        } else if is_sketched && fitting.has_few_rows() {
            fitting.solve_sketch()
        } else {
            Ok(State::Fitting(fitting, Stage::Covariance))
        }
    }

    /// Whether the covariance of all rows would tell no more than the sample.
    fn has_few_rows(&self) -> bool {
        self.sample.x.rows() < SAMPLE_ROWS
    }

    fn climb_from_sketch(mut self: Box<Self>) -> Result<State> {
        let sketch = self.sample.sketch(self.count, Accuracy::Rough)?;
        self.spectrum = sketch.spectrum(self.count);
        let search = self.search();
        let start = search.start_within(sketch, &self.settings, self.count)?;
        Ok(self.climb(start))
    }

    /// Goes on to the third moment without a pass for the covariance.
    fn solve_sketch(mut self: Box<Self>) -> Result<State> {
        let sketch = self.sample.sketch(self.count, Accuracy::Full)?;
        match Skew::of_sketch(sketch, self.count) {
            Ok((skew, spectrum)) => {
                self.spectrum = spectrum;
                Ok(State::Fitting(self, Stage::Skew(Box::new(skew))))
            }
            Err(error) => self.climb_from_solved(Err(error)),
        }
    }

    fn step(mut self: Box<Self>, stage: Stage, sums: &LatentSums) -> Result<Next> {
        let Settings { seed, observer, .. } = &self.settings;
        let solved = match stage {
            Stage::Covariance => match self.third_moment(sums) {
                Ok(stage) => return Ok(Step::Again(State::Fitting(self, stage))),
                Err(error) => Err(error),
            },
            Stage::Skew(skew) => skew.solve(sums, *seed, observer),
            Stage::Views(views) => views.solve(sums, *seed, observer),
            Stage::Em(mut climb) => {
                let tally = Tally::of_pass(&climb.model, sums)?;
                return Ok(match climb.advance(tally, &self.em)? {
                    None => Step::Again(State::Fitting(self, Stage::Em(climb))),
                    Some(summit) => Step::Done(self.conclude(summit, sums.total())?),
                });
            }
        };
        self.climb_from_solved(solved).map(Step::Again)
    }

    /// Moments without a solution are one start fewer, unless they are the only one.
    fn climb_from_solved(self: Box<Self>, solved: Result<Model>) -> Result<State> {
        let moments = match solved {
            Err(error @ Error::Tensor(tensor_core::Error::Cancelled)) => return Err(error),
            Err(error) if self.settings.start == MixtureStart::Moments => return Err(error),
            solved => solved.ok(),
        };
        self.climb_from(moments)
    }

    /// The pass that follows that of the covariance.
    fn third_moment(&mut self, sums: &LatentSums) -> Result<Stage> {
        let (mean, covariance) = mean_and_covariance(&self.fence.center, sums)?;
        let stage;
        (stage, self.spectrum) = match self.settings.views {
            Some(widths) => Views::new(mean, &covariance, &widths, self.count)
                .map(|(views, spectrum)| (Stage::Views(Box::new(views)), spectrum))?,
            None => Skew::new(mean, &covariance, self.count, self.settings.signed)
                .map(|(skew, spectrum)| (Stage::Skew(Box::new(skew)), spectrum))?,
        };
        Ok(stage)
    }

    fn search(&self) -> Search<'_> {
        Search {
            sample: &self.sample,
            em: &self.em,
            max_steps: self.settings.max_steps,
            observer: &self.settings.observer,
        }
    }

    fn climb_from(self: Box<Self>, moments: Option<Model>) -> Result<State> {
        let search = self.search();
        let start = search.start(&self.settings, self.count, moments, &self.spectrum)?;
        Ok(self.climb(start))
    }

    fn climb(self: Box<Self>, start: Model) -> State {
        let settings = &self.settings;
        // The start of one component is the moments of the sample, and one step those of all rows.
        let max_steps = settings.max_steps.max(usize::from(self.count == 1));
        let climb = Climb::new(start, max_steps, settings.tolerance);
        State::Fitting(self, Stage::Em(Box::new(climb)))
    }

    /// The result, given the weight of the rows `inside` the fence.
    fn conclude(self, summit: Summit, inside: f64) -> Result<MixtureFit<()>> {
        // Sums in different orders differ by rounding, which is not to show in a count.
        let unit = (1e-12 * self.weight).log2().ceil().exp2();
        Ok(MixtureFit {
            model: summit.model.sorted()?,
            counts: self.counts,
            spectrum: self.spectrum,
            strays: ((self.weight - inside) / unit).round().abs() * unit,
            log_likelihood: summit.log_likelihood,
            steps: summit.steps,
            stop: summit.stop,
        })
    }
}

/// Constant columns are left out, since they would reward every split of a spherical component.
fn try_counts(settings: &Settings, sample: &Sample) -> Result<Vec<CountTrial>> {
    let sample = match settings.views {
        Some(_) => Cow::Borrowed(sample),
        None => sample.varying()?,
    };
    let search = Search {
        em: &Maximizer::new(&sample, settings.shape, settings.views, settings.ridge)?,
        sample: &sample,
        max_steps: usize::MAX,
        observer: &settings.observer,
    };
    search.counts(&mut Random::stream(settings.seed, 1))
}
