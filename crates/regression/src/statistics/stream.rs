//! Statistics of samples that arrive in order and are seen once.

use std::collections::BTreeMap;

use polyad_tensor_core::{Real, TensorRef};
use serde::{Deserialize, Serialize};

use crate::search::{Copies, Survey, count_distinct};
use crate::training::Training;
use crate::{Folds, Params, Result, Statistics};

/// [`Statistics`] of batches that arrive one after another, with no end in sight.
///
/// The folds are consecutive blocks of whole batches: each batch starts a block, and the two
/// neighbouring blocks that are smallest together are joined. Only a batch that holds over two
/// thirds of the samples so far, as the first does, is cut. A copy joins the block of the sample it
/// repeats. Unless the parameters name a kind of folds, shuffled folds are kept too, and are used
/// if the rows turn out to be sorted.
///
/// ```
/// use polyad_regression::tensor_core::{Random, Tensor};
/// use polyad_regression::{Folds, Ridge};
///
/// let params = Ridge::params();
/// let mut stream = params.stream();
/// for seed in 0..8 {
///     let x: Tensor = Random::new(seed).normal_tensor(&[20, 3])?;
///     stream.update(x.view(), x.view(), None)?;
/// }
/// let fit = params.fit_statistics(stream.statistics())?;
/// assert_eq!(fit.folds, Some(Folds::Blocked(5)));
/// # Ok::<(), polyad_regression::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stream {
    mode: Mode,
    /// The rows so far, with those of weight 0.
    count: usize,
    survey: Survey,
    shuffled: Statistics,
    blocks: Blocks,
}

/// Which folds are kept.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Mode {
    Blocked,
    Shuffled,
    Both,
    /// Blocked if the first batch is a series, and otherwise shuffled.
    ByFirstBatch,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Blocks {
    statistics: Statistics,
    /// Distinct samples are numbered as they arrive. This is the next number.
    kinds: usize,
    /// The number at which each block starts.
    starts: Vec<usize>,
    /// The numbers of the earliest samples, by their fingerprints.
    known: BTreeMap<u64, usize>,
}

impl<E> Params<E> {
    /// An empty stream that holds what a fit with these parameters needs.
    pub fn stream(&self) -> Stream {
        let statistics = self.statistics();
        Stream {
            mode: match self.settings.folds {
                _ if statistics.folds == 1 => Mode::Shuffled,
                Some(Folds::Shuffled(_)) => Mode::Shuffled,
                Some(Folds::Blocked(_) | Folds::Forward(_) | Folds::Given(_)) => Mode::Blocked,
                Some(Folds::Automatic(_)) | None => Mode::Both,
            },
            count: 0,
            survey: Survey::default(),
            shuffled: statistics.clone(),
            blocks: Blocks {
                statistics,
                kinds: 0,
                starts: Vec::new(),
                known: BTreeMap::new(),
            },
        }
    }
}

impl Stream {
    /// Prepares the stream for statistics that will be merged with others. Unless the parameters
    /// name a kind of folds, the first batch decides: if it looks like a time series, the folds are
    /// blocks. If not, a sample's fold follows from its content, so that copies share a fold even
    /// if different streams see them.
    #[must_use]
    pub fn for_merging(mut self) -> Self {
        if self.mode == Mode::Both && self.count == 0 {
            self.mode = Mode::ByFirstBatch;
        }
        self
    }

    /// Adds the next batch, with `weights` if given.
    ///
    /// # Errors
    /// As [`Statistics::update_with`]. A batch that is refused changes nothing.
    pub fn update<T: Real>(
        &mut self,
        x: TensorRef<'_, T>,
        y: TensorRef<'_, T>,
        weights: Option<&[f64]>,
    ) -> Result<()> {
        let batch = match self.mode {
            Mode::Blocked => self.blocks.statistics.batch(x, y, weights)?,
            _ => self.shuffled.batch(x, y, weights)?,
        };
        if batch.rows().is_empty() {
            return Ok(());
        }
        let first = self.count;
        self.count += x.shape()[0];
        if self.mode != Mode::Shuffled {
            self.survey.update(&batch, first, self.count)?;
        }
        if self.mode == Mode::ByFirstBatch {
            self.mode = if self.survey.is_serial() {
                Mode::Blocked
            } else {
                Mode::Shuffled
            };
        }
        if self.mode != Mode::Blocked {
            self.shuffled.deal(&batch)?;
        }
        if self.mode != Mode::Shuffled {
            self.blocks.update(&batch, &self.survey)?;
        }
        Ok(())
    }

    /// The statistics of all batches so far, in the folds that suit them.
    pub fn statistics(&self) -> &Statistics {
        match self.mode {
            Mode::Blocked => &self.blocks.statistics,
            // A few samples may all have been dealt to one fold.
            Mode::Both if self.shuffled.parts.len() < 2 || !self.survey.is_sorted() => {
                &self.blocks.statistics
            }
            _ => &self.shuffled,
        }
    }
}

impl Blocks {
    fn update<T: Real>(&mut self, batch: &Training<'_, T>, survey: &Survey) -> Result<()> {
        let earlier = self.kinds;
        let numbers = self.number(batch, survey)?;
        let fresh = self.kinds - earlier;
        let most = self.statistics.folds;
        let pieces = fresh.min(if fresh > 2 * earlier { most } else { 1 });
        self.starts
            .extend((0..pieces).map(|piece| earlier + (piece * fresh).div_ceil(pieces)));
        let block = |&number: &usize| self.starts.partition_point(|&start| start <= number) - 1;
        self.statistics
            .add(batch, &Vec::from_iter(numbers.iter().map(block)))?;
        while self.starts.len() > most {
            self.join_smallest_neighbours()?;
        }
        Ok(())
    }

    /// The number of each sample: that of the sample which it copies, or else a new one.
    fn number<T: Real>(&mut self, batch: &Training<'_, T>, survey: &Survey) -> Result<Vec<usize>> {
        let fingerprints = batch.fingerprints()?;
        let count = self.statistics.samples as usize + fingerprints.len();
        let mut unknown = fingerprints.clone();
        unknown.retain(|fingerprint| !self.known.contains_key(fingerprint));
        let fresh = count_distinct(&unknown);
        let by_chance =
            fresh < fingerprints.len() && survey.repeats_by_chance(self.known.len() + fresh, count);
        // The limit is on distinct samples here, so it needs no allowance for their copies.
        let limit = Copies::limit(batch.inputs()) / 8;
        let number = |fingerprint| match self.known.get(&fingerprint) {
            Some(&number) if !by_chance => number,
            _ => {
                if self.known.len() < limit {
                    self.known.insert(fingerprint, self.kinds);
                }
                self.kinds += 1;
                self.kinds - 1
            }
        };
        Ok(fingerprints.into_iter().map(number).collect())
    }

    fn join_smallest_neighbours(&mut self) -> Result<()> {
        let end = |block: usize| self.starts.get(block + 1).copied().unwrap_or(self.kinds);
        let second = (1..self.starts.len())
            .min_by_key(|&block| end(block) - self.starts[block - 1])
            .expect("there are at least two blocks");
        self.starts.remove(second);
        let parts = &mut self.statistics.parts;
        let (_, sums) = parts.remove(second);
        parts[second..].iter_mut().for_each(|(fold, _)| *fold -= 1);
        parts[second - 1].1.merge(&sums)
    }
}
