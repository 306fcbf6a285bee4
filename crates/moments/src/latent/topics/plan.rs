//! A topic model as passes over the documents: words, pairs, triples, and then EM (Anandkumar et
//! al., 2012).

use polyad_decomp::Lanczos;
use polyad_tensor_core::passes::{Plan, Step};
use polyad_tensor_core::{Matrix, MatrixRef, Random, Stop, Tensor, memory, vector};

use super::power;
use super::words::{WordSums, Words};
use crate::error::{check_parameter, check_positive, check_supported};
use crate::latent::SPARE;
use crate::latent::sums::Task;
use crate::latent::whitening::Whitening;
use crate::sums::powers;
use crate::{Error, LatentSums, Result, Start, Topics, TopicsFit, TopicsParams, samples};

/// The products with the second moment.
const PRODUCTS: usize = 6;
/// EM has converged once a step moves less than this much probability in every topic.
const TOLERANCE: f64 = 1e-9;
/// The share of the background in the topics that EM starts from, without which it could not raise
/// a word from 0.
const BLUR: f64 = 0.1;
/// What each topic is taken to have seen of each word.
const PSEUDO_COUNT: f64 = 0.01;

/// A fit of [`Topics`] in passes, for documents that come in batches or lie in several places. The
/// sums of each pass are updated with [`Counts`](crate::Counts).
///
/// ```
/// use polyad_moments::{Counts, Topics, tensor_core::passes};
///
/// let mut all = Counts::new(6)?;
/// (0..40)
///     .try_for_each(|n| all.push([(n % 2 * 3, 2), (n % 2 * 3 + 1, 1 + n % 3), (n % 6, 1)]))?;
/// let (params, halves) = (
///     Topics::params(2),
///     [all.filter(|n| n < 15), all.filter(|n| n >= 15)],
/// );
/// let (split, whole) = (
///     passes::run(params.plan()?, || &halves)?.model,
///     params.fit(&all)?.model,
/// );
/// assert!((split.weights()[0] - whole.weights()[0]).abs() < 1e-6);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct TopicsPlan {
    params: TopicsParams,
    stage: Stage,
    words: Words,
    spectrum: Vec<f64>,
    from_moments: usize,
}

#[derive(Debug, Clone)]
enum Stage {
    Words,
    Pairs(Box<Lanczos>),
    Triples(Whitening),
    Em(Topics, usize),
}

impl TopicsParams {
    /// Starts a fit in passes, and returns the plan of its first pass.
    ///
    /// # Errors
    /// A parameter out of range.
    pub fn plan(&self) -> Result<TopicsPlan> {
        check_positive("the number of topics", self.topics)?;
        check_parameter(
            "the concentration",
            self.concentration,
            (0.0..=1e6).contains(&self.concentration),
            "from 0 to 1000000",
        )?;
        Ok(TopicsPlan {
            params: self.clone(),
            stage: Stage::Words,
            words: Words::default(),
            spectrum: Vec::new(),
            from_moments: 0,
        })
    }
}

impl TopicsPlan {
    /// The share of `mean ⊗ mean` that the second moment leaves out.
    fn excess(&self) -> f64 {
        self.params.concentration / (self.params.concentration + 1.0)
    }

    /// Whether the topics that the moments do not show may start at random.
    fn may_guess(&self) -> bool {
        self.params.max_steps > 0 && !self.params.needs_moments
    }

    fn scaled(&self, block: &Matrix) -> Matrix {
        let mut block = block.clone();
        block.scale_rows(&self.words.scales);
        block
    }

    fn after_words(mut self, sums: &LatentSums) -> Result<Step<Self, TopicsFit>> {
        if sums.total() <= 0.0 {
            return Err(Error::ShortDocuments { least: 3 });
        }
        let size = sums.len() / WordSums::LEN;
        let topics = self.params.topics;
        let [means] = sums.means([[size, WordSums::LEN]])?;
        let means = Vec::from_iter(means.iter_rows().map(WordSums::from_row));
        let used = means.iter().filter(|word| word.share > 0.0).count();
        check_supported(
            "topics",
            topics,
            used,
            "that is how many different words there are, so ask for fewer",
        )?;
        memory::checked_len::<[f64; 16]>(&[size.max(topics * topics), topics + SPARE])?;
        self.words = Words::new(&means, sums.total(), topics);
        if self.params.start == Start::Moments && topics > 1 {
            let mut random = Random::new(self.params.seed);
            let start = random.normal_matrix(size, (topics + SPARE).min(size))?;
            return Ok(Step::Again(Self {
                stage: Stage::Pairs(Box::new(Lanczos::new(start.t(), random)?)),
                ..self
            }));
        }
        self.polish(&Matrix::zeros(0, size)?, Vec::new())
    }

    fn after_pairs(
        mut self,
        mut lanczos: Box<Lanczos>,
        sums: &LatentSums,
    ) -> Result<Step<Self, TopicsFit>> {
        let block = self.scaled(lanczos.block());
        let [mut image] = sums.means([block.shape()])?;
        let along = block.t().matvec(&self.words.mean)?;
        for (word, row) in image.iter_rows_mut().enumerate() {
            vector::add_scaled(row, -self.words.self_pairs[word], block.row(word));
            vector::add_scaled(row, -self.excess() * self.words.mean[word], &along);
        }
        let image = self.scaled(&image);
        lanczos.record(image.t())?;
        if lanczos.recorded() < PRODUCTS && !lanczos.is_complete() {
            lanczos.extend(image.t())?;
            return Ok(Step::Again(Self {
                stage: Stage::Pairs(lanczos),
                ..self
            }));
        }
        let eigen = lanczos.eigen(self.params.topics + SPARE)?;
        let may_guess = self.may_guess();
        let mut whitening = match Whitening::new(&eigen, self.params.topics, false) {
            Err(Error::TooManyComponents { most: 0 | 1, .. }) if may_guess => {
                let none = Matrix::zeros(0, self.words.mean.len())?;
                return self.polish(&none, Vec::new());
            }
            Err(Error::TooManyComponents { most, .. }) if may_guess => {
                Whitening::new(&eigen, most, false)?
            }
            whitening => whitening?,
        };
        whitening.map = self.scaled(&whitening.map);
        whitening.inverse.scale_rows(&Vec::from_iter(
            self.words.scales.iter().map(|scale| scale.recip()),
        ));
        (self.stage, self.spectrum) = (Stage::Triples(whitening), eigen.values);
        Ok(Step::Again(self))
    }

    fn after_triples(
        self,
        whitening: &Whitening,
        sums: &LatentSums,
    ) -> Result<Step<Self, TopicsFit>> {
        let rank = whitening.map.cols();
        let alpha = self.params.concentration;
        let mean = whitening.map.t().matvec(&self.words.mean)?;
        let [triples] = sums.means([[rank * rank, rank]])?;
        let outer = MatrixRef::from_row(&mean).gram()?;
        // The whitened pairs are `I + excess·mean⊗mean`, and `mean^⊗3` is a third of the placements
        // of `mean⊗mean` with `mean`.
        let pairs = alpha / (alpha + 2.0);
        let cubes = 2.0 * alpha * alpha / ((alpha + 1.0) * (alpha + 2.0));
        let lower = Matrix::from_fn(rank, rank, |i, j| {
            (cubes / 3.0 - pairs * self.excess()) * outer[[i, j]] - pairs * f64::from(i == j)
        })?;
        let mut cube: Tensor = triples.into_tensor(&[rank; 3])?;
        powers::add_placements(cube.as_mut_slice(), 1.0, &lower, &mean);
        // So scaled, both moments give topic `i` the weight `αᵢ / (α₀·(α₀ + 1))`.
        let cube = cube.rescale((alpha + 2.0) / 2.0)?;
        let TopicsParams { seed, observer, .. } = &self.params;
        let found = if rank <= power::FEW_TOPICS {
            whitening.decompose(&cube, *seed, observer)?
        } else {
            power::decompose(whitening, &cube, *seed, observer)?
        };
        if !self.may_guess() {
            let advice = "the third moment shows no more, so ask for fewer";
            check_supported("components", rank, found.weights.len(), advice)?;
        }
        self.polish(&found.vectors, found.weights)
    }

    /// Starts EM from the topics `found` by the moments, with their `weights`, and from random
    /// variations of the word frequencies for the rest.
    fn polish(mut self, found: &Matrix, mut weights: Vec<f64>) -> Result<Step<Self, TopicsFit>> {
        let topics = self.params.topics;
        self.from_moments = found.rows();
        let mut random = Random::new(self.params.seed);
        let mut rows = Matrix::from_fn(topics, found.cols(), |topic, word| match topics {
            _ if topic < found.rows() => found[[topic, word]].max(0.0),
            1 => self.words.mean[word],
            _ => self.words.mean[word] * (0.5 + random.uniform()),
        })?;
        let least = weights.iter().copied().reduce(f64::min);
        weights.resize(topics, least.unwrap_or(1.0));
        for row in rows.iter_rows_mut() {
            match row.iter().sum::<f64>() {
                total if total.is_normal() => vector::scale(row, total.recip()),
                _ => row.copy_from_slice(&self.words.background),
            }
        }
        let model = Topics {
            words: rows.t().to_matrix(),
            weights: samples::normalized(weights),
            concentration: self.params.concentration,
            background: self.words.background.clone(),
        };
        let start = if self.params.max_steps == 0 {
            model
        } else {
            model.blurred(BLUR)
        };
        self.proceed(start, 0, false)
    }

    fn proceed(
        self,
        model: Topics,
        steps: usize,
        is_settled: bool,
    ) -> Result<Step<Self, TopicsFit>> {
        Ok(if is_settled || steps == self.params.max_steps {
            Step::Done(TopicsFit {
                model: model.reordered(&samples::falling(&model.weights))?,
                spectrum: self.spectrum,
                from_moments: self.from_moments,
                steps,
                stop: match steps {
                    0 => Stop::Direct,
                    _ if is_settled => Stop::Converged,
                    _ => Stop::Limit,
                },
            })
        } else {
            Step::Again(Self {
                stage: Stage::Em(model, steps),
                ..self
            })
        })
    }
}

impl Plan for TopicsPlan {
    type Statistics = LatentSums;
    type Output = TopicsFit;

    fn start(&self) -> LatentSums {
        LatentSums::new(match &self.stage {
            Stage::Words => Task::Words,
            Stage::Pairs(lanczos) => Task::WordPairs(self.scaled(lanczos.block())),
            Stage::Triples(whitening) => Task::WordTriples(whitening.map.clone()),
            Stage::Em(model, _) => Task::TopicsEm(model.clone(), self.words.most_repeats.clone()),
        })
    }

    fn step(mut self, sums: LatentSums) -> Result<Step<Self, TopicsFit>> {
        sums.check_task(&self.start().task)?;
        match std::mem::replace(&mut self.stage, Stage::Words) {
            Stage::Words => self.after_words(&sums),
            Stage::Pairs(lanczos) => self.after_pairs(lanczos, &sums),
            Stage::Triples(whitening) => self.after_triples(&whitening, &sums),
            Stage::Em(model, steps) => {
                let [expected, shares] =
                    sums.means([model.words.shape(), [1, model.weights.len()]])?;
                let mut words =
                    samples::mapped(expected, |mean| mean * sums.total() + PSEUDO_COUNT);
                words.scale_columns(&Vec::from_iter(
                    samples::column_sums(&words)
                        .iter()
                        .map(|total| total.recip()),
                ));
                let weights = samples::normalized(
                    shares
                        .as_slice()
                        .iter()
                        .map(|share| share * sums.total() + PSEUDO_COUNT)
                        .collect(),
                );
                let mut change = words.clone();
                change.add_scaled(-1.0, &model.words);
                let moved = samples::column_sums(&samples::mapped(change, f64::abs));
                let shifts = weights
                    .iter()
                    .zip(&model.weights)
                    .map(|(new, old)| (new - old).abs());
                let is_settled = shifts.chain(moved).all(|moved| moved < TOLERANCE);
                self.proceed(
                    Topics {
                        words,
                        weights,
                        ..model
                    },
                    steps + 1,
                    is_settled,
                )
            }
        }
    }
}
