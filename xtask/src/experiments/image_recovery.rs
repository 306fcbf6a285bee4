//! Regression whose true coefficients are a picture, so that each estimator's error can be seen.

use std::time::Duration;

use anyhow::Result;
use polyad_regression::{Holrr, Params, Regressor, Ridge, Rrr, Subspaces};
use polyad_tensor_core::{Random, Tensor, TensorRef, contract};

use crate::measure::{largest, mean, rmse, smallest, timed};
use crate::outcome::{Best, Bound, Gallery, Outcome, Picture, Table, fixed, row, talks};
use crate::{Context, Experiment};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "image-recovery",
    title: "Recovering a picture from noisy responses",
    protocol: "The coefficient tensor W is a colour picture, with either its channels or its rows as \
        the input mode. Each of 200 inputs x is drawn from N(0, I), and its response is x·W plus \
        Gaussian noise. The estimators have no ridge and no intercept; HOLRR is given the ranks in \
        the table, and RRR the first of them. \"Fitted\" and \"refined\" are HOLRR's two options.",
    data: &[],
    run,
};

const SAMPLES: usize = 200;
/// The standard deviations of the light and the heavy noise.
const NOISES: [f64; 2] = [1.0, 5.0];

struct Estimator {
    name: &'static str,
    fit: fn(TensorRef<'_>, TensorRef<'_>, [usize; 3]) -> Result<Regressor>,
    /// The mean RMSE of an independent implementation in NumPy, for each row of the table.
    reference: [f64; SETUPS.len() * NOISES.len()],
}

const ESTIMATORS: &[Estimator] = &[
    Estimator {
        name: "ridge",
        fit: |x, y, _| plain(Ridge::params(), x, y),
        reference: [0.0725, 0.362, 0.0817, 0.409, 0.0722, 0.361, 0.0881, 0.440],
    },
    Estimator {
        name: "RRR",
        fit: |x, y, [rank, ..]| plain(Rrr::params().rank(rank), x, y),
        reference: [0.0590, 0.295, 0.0166, 0.084, 0.0722, 0.361, 0.0579, 0.274],
    },
    Estimator {
        name: "HOLRR",
        fit: |x, y, ranks| plain(Holrr::params().ranks(ranks), x, y),
        reference: [0.0123, 0.103, 0.0123, 0.064, 0.0765, 0.190, 0.0653, 0.200],
    },
    Estimator {
        name: "fitted",
        fit: |x, y, ranks| {
            plain(
                Holrr::params().ranks(ranks).subspaces(Subspaces::Fitted),
                x,
                y,
            )
        },
        reference: [0.0119, 0.060, 0.0123, 0.063, 0.0627, 0.188, 0.0650, 0.213],
    },
    Estimator {
        name: "refined",
        fit: |x, y, ranks| plain(Holrr::params().ranks(ranks).refine(true), x, y),
        reference: [0.0119, 0.059, 0.0123, 0.062, 0.0617, 0.202, 0.0641, 0.233],
    },
];

/// Fits without a ridge or an intercept.
fn plain<E>(params: Params<E>, x: TensorRef<'_>, y: TensorRef<'_>) -> Result<Regressor> {
    Ok(params.ridge(0.0).intercept(false).fit(x, y)?.model)
}

struct Setup {
    name: &'static str,
    /// Row × column × channel.
    picture: fn() -> Result<Tensor>,
    /// The mode of the picture that becomes the input mode of W.
    input: usize,
    ranks: [usize; 3],
}

const SETUPS: [Setup; 4] = [
    Setup {
        name: "cross by channel",
        picture: cross,
        input: 2,
        ranks: [2, 2, 2],
    },
    Setup {
        name: "cross by row",
        picture: cross,
        input: 0,
        ranks: [2, 2, 2],
    },
    Setup {
        name: "discs by channel",
        picture: discs,
        input: 2,
        ranks: [3, 16, 16],
    },
    Setup {
        name: "discs by row",
        picture: discs,
        input: 0,
        ranks: [16, 16, 3],
    },
];

/// A green cross on white. Every mode has rank 2.
fn cross() -> Result<Tensor> {
    let on_bar = |position: &usize| (20..30).contains(position);
    let lit = |i: &[usize]| i[2] == 1 || !i[..2].iter().any(on_bar);
    Ok(Tensor::from_fn(&[50, 50, 3], |i| f64::from(lit(i)))?)
}

/// Overlapping red, green and blue discs on black. Their ranks are only roughly low.
fn discs() -> Result<Tensor> {
    const CENTRES: [[usize; 2]; 3] = [[25, 35], [43, 25], [43, 45]];
    Ok(Tensor::from_fn(&[70, 70, 3], |i| {
        let [row, column] = CENTRES[i[2]];
        f64::from(i[0].abs_diff(row).pow(2) + i[1].abs_diff(column).pow(2) <= 20 * 20)
    })?)
}

impl Setup {
    /// The picture that each estimator recovers from one draw of the data, its RMSE, and the time.
    fn recover(&self, noise: f64, seed: u64) -> Result<Vec<(Tensor, f64, Duration)>> {
        let picture = (self.picture)()?;
        let w = picture.view().move_mode(self.input, 0)?;
        let mut random = Random::new(seed);
        let x: Tensor = random.normal_tensor(&[SAMPLES, w.size(0)?])?;
        let mut y = contract(x.view(), w, &[(1, 0)])?;
        for value in y.as_mut_slice() {
            *value += noise * random.normal();
        }
        let recover = |estimator: &Estimator| {
            let (model, time) = timed(|| (estimator.fit)(x.view(), y.view(), self.ranks))?;
            let estimate = model.coefficients()?;
            let recovered = estimate.view().move_mode(0, self.input)?.to_tensor()?;
            Ok((recovered, rmse(estimate.view(), w)?, time))
        };
        ESTIMATORS.iter().map(recover).collect()
    }
}

/// One set-up under one noise: a row of the table.
struct Trial {
    setup: &'static Setup,
    noise: f64,
    /// The mean RMSE of each estimator.
    errors: Vec<f64>,
    /// The RMSE of a flat picture of the mean brightness.
    baseline: f64,
    /// The time of each estimator with the first seed.
    times: Vec<Duration>,
    /// The true picture, then what each estimator recovers with the first seed.
    pictures: Vec<Picture>,
}

impl Trial {
    fn new(setup: &'static Setup, noise: f64, seeds: u64) -> Result<Self> {
        let draws = (0..seeds).map(|seed| setup.recover(noise, seed));
        let draws = draws.collect::<Result<Vec<_>>>()?;
        let errors = (0..ESTIMATORS.len()).map(|e| mean(draws.iter().map(|draw| draw[e].1)));
        let truth = (setup.picture)()?;
        let level = mean(truth.view().iter());
        let baseline = mean(truth.view().iter().map(|value| (value - level).powi(2))).sqrt();
        let mut pictures = vec![Picture::new(truth.view())?];
        for (recovered, error, _) in &draws[0] {
            pictures.push(Picture::new(recovered.view())?.label(format!("RMSE {error:.3}")));
        }
        Ok(Self {
            setup,
            noise,
            errors: errors.collect(),
            baseline,
            times: draws[0].iter().map(|&(.., time)| time).collect(),
            pictures,
        })
    }

    fn error_of(&self, estimator: &str) -> f64 {
        let place = names().position(|name| name == estimator);
        place.map_or(f64::NAN, |e| self.errors[e])
    }

    /// HOLRR's error over the better of the two estimators that ignore the tensor structure.
    fn holrr_ratio(&self) -> f64 {
        self.error_of("HOLRR") / smallest([self.error_of("ridge"), self.error_of("RRR")])
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let seeds = context.full_or_quick(10, 2);
    let mut trials = Vec::new();
    for setup in context.progress(&SETUPS) {
        context.status(setup.name);
        for noise in NOISES {
            trials.push(Trial::new(setup, noise, seeds)?);
        }
    }

    let mut outcome = Outcome::new();
    outcome.table(table(&trials, seeds));
    outcome.note(
        "HOLRR removes the noise that lies outside its ranks, and with it any detail that does. The \
         cross has exactly those ranks. The discs do not, so under light noise HOLRR loses more than \
         it gains against RRR. Refining lowers the training error, but under heavy noise on the discs it \
         fits that noise.",
    );
    for noise in NOISES {
        outcome.gallery(gallery(&trials, noise));
    }
    outcome.table(times(&trials));
    evidence(&mut outcome, &trials);
    check(&mut outcome, &trials);
    Ok(outcome)
}

fn names() -> impl Iterator<Item = &'static str> {
    ESTIMATORS.iter().map(|estimator| estimator.name)
}

fn table(trials: &[Trial], seeds: u64) -> Table {
    let caption = format!("RMSE of the recovered W, as the mean of {seeds} seeds.");
    let mut table = Table::new(
        caption,
        ["set-up", "ranks", "noise"]
            .into_iter()
            .chain(names())
            .chain(["flat picture"]),
    );
    for trial in trials {
        let Setup { name, ranks, .. } = *trial.setup;
        let mut cells = row![name, format!("{ranks:?}"), fixed(trial.noise, 0)];
        cells.extend(
            trial
                .errors
                .iter()
                .chain([&trial.baseline])
                .map(|&error| fixed(error, 4)),
        );
        table.push(cells);
    }
    table.best_in_rows(Best::Lowest, 3..3 + ESTIMATORS.len())
}

fn times(trials: &[Trial]) -> Table {
    let mut table = Table::new("Fitting times.", ["set-up"].into_iter().chain(names()));
    for trial in trials.iter().filter(|trial| trial.noise == NOISES[0]) {
        table.push(
            [trial.setup.name.into()]
                .into_iter()
                .chain(trial.times.iter().map(|&time| time.into())),
        );
    }
    table
}

fn gallery(trials: &[Trial], noise: f64) -> Gallery {
    let caption = format!("The first seed, under noise of standard deviation {noise}.");
    let mut gallery = Gallery::new(caption, ["true"].into_iter().chain(names()));
    for trial in trials.iter().filter(|trial| trial.noise == noise) {
        gallery.push(trial.setup.name, trial.pictures.clone());
    }
    gallery
}

fn evidence(outcome: &mut Outcome, trials: &[Trial]) {
    for noise in NOISES {
        let noisy = trials.iter().filter(|trial| trial.noise == noise);
        outcome.evidence(
            &talks::IMAGES,
            format!(
                "noise {noise}: HOLRR's error over the better of ridge and RRR, in the worst set-up"
            ),
            largest(noisy.map(Trial::holrr_ratio)),
            Bound::Below(1.0),
        );
    }
}

fn check(outcome: &mut Outcome, trials: &[Trial]) {
    for &Estimator {
        name, reference, ..
    } in ESTIMATORS
    {
        let errors = trials.iter().map(|trial| trial.error_of(name));
        let gaps = errors
            .zip(reference)
            .map(|(error, known)| (error / known - 1.0).abs());
        // The reference has other random numbers, and one seed can be 9% from the mean.
        let statement = format!("{name} is near its reference (largest relative gap)");
        outcome.at_most(statement, largest(gaps), 0.1);
    }
    for trial in trials.iter().filter(|trial| trial.noise == NOISES[1]) {
        let statement = format!(
            "{}, heavy noise: HOLRR beats ridge and RRR (error ratio)",
            trial.setup.name
        );
        outcome.at_most(statement, trial.holrr_ratio(), 0.85);
    }
}
