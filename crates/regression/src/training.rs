//! A checked set of weighted samples, and the passes over it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use polyad_tensor_core::parallel::{grain, reduce};
use polyad_tensor_core::{Matrix, Real, Tensor, TensorCow, TensorRef, memory, vector};

use crate::inner_products::SampleGram;
use crate::responses::{Responses, mean_and_sums};
use crate::sums::Sums;
use crate::{Error, Result, samples};

/// The samples that are hashed side by side.
const LANES: usize = 8;

/// Some of the rows of the caller's arrays.
#[derive(Clone)]
pub(crate) struct Training<'a, T: Real> {
    x: TensorRef<'a, T>,
    y: TensorRef<'a, T>,
    weights: Option<&'a [f64]>,
    /// Rising, and only of positive weight.
    rows: Vec<usize>,
    /// Of all of `y`.
    norm: f64,
    /// Of these rows, if a search has left it for the final fit.
    pub sample_gram: OnceLock<Arc<SampleGram>>,
}

impl<'a, T: Real> Training<'a, T> {
    /// Checks the arrays. A sample of weight 0 is left out altogether.
    pub(crate) fn new(
        x: TensorRef<'a, T>,
        y: TensorRef<'a, T>,
        weights: Option<&'a [f64]>,
    ) -> Result<Self> {
        let count = samples::paired_count(x, y)?;
        samples::check_magnitude("inputs", x)?;
        let norm = samples::check_magnitude("responses", y)?;
        weights.map_or(Ok(()), |weights| samples::check_weights(weights, count))?;
        let rows = (0..count)
            .filter(|&i| weights.is_none_or(|weights| weights[i] > 0.0))
            .collect();
        Ok(Self {
            x,
            y,
            weights,
            rows,
            norm,
            sample_gram: OnceLock::new(),
        })
    }

    /// The same inputs with other responses, whose norm is about the same.
    pub(crate) fn with_responses<'b>(&self, y: TensorRef<'b, T>) -> Training<'b, T>
    where
        'a: 'b,
    {
        Training { y, ..self.clone() }
    }

    /// The same inputs with only the first entry of each response.
    pub(crate) fn with_first_response(&self) -> Result<Self> {
        let mut sizes = vec![1; self.y.order()];
        sizes[0] = self.y.shape()[0];
        Ok(self.with_responses(self.y.corner(&sizes)?))
    }

    /// Only the samples `rows`.
    pub(crate) fn subset(&self, rows: &[usize]) -> Self {
        Self {
            rows: rows.to_vec(),
            sample_gram: OnceLock::new(),
            ..*self
        }
    }

    /// The numbers of the samples in the caller's arrays.
    pub(crate) fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// The number of entries of one input.
    pub(crate) fn inputs(&self) -> usize {
        self.input_shape().iter().product()
    }

    pub(crate) fn input_shape(&self) -> &[usize] {
        &self.x.shape()[1..]
    }

    pub(crate) fn response_shape(&self) -> &[usize] {
        &self.y.shape()[1..]
    }

    pub(crate) fn weights_of(&self, rows: &[usize]) -> Vec<f64> {
        rows.iter()
            .map(|&i| self.weights.map_or(1.0, |weights| weights[i]))
            .collect()
    }

    pub(crate) fn input_rows(&self, rows: &[usize]) -> Result<Matrix> {
        Ok(gather(self.x, rows)?
            .into_tensor()?
            .into_matrix()
            .into_cast())
    }

    /// The inputs `columns` of all samples, less any `center`, in the memory of `buffer`.
    pub(crate) fn input_band(
        &self,
        columns: Range<usize>,
        center: Option<&[f64]>,
        mut buffer: Vec<f64>,
    ) -> Result<Matrix> {
        let width = columns.len();
        let len = self.rows.len() * width;
        if buffer.len() < len {
            buffer = memory::zeros(&[len])?;
        }
        buffer.truncate(len);
        let mut band = Matrix::from_vec(self.rows.len(), width, buffer)?;
        let gathered;
        let (entries, stride) = match self.x.as_slice() {
            Some(entries) => (&entries[columns.start..], self.inputs()),
            None => {
                let unfolding = self.x.unfolding(0)?;
                gathered = unfolding.panel(columns, &mut Vec::new()).try_to_matrix()?;
                (gathered.as_slice(), width)
            }
        };
        let zeros = vec![0.0; width];
        let center = center.unwrap_or(&zeros);
        samples::for_each_row(&mut band, |sample, row| {
            let values = &entries[self.rows[sample] * stride..][..width];
            for ((entry, value), center) in row.iter_mut().zip(values).zip(center) {
                *entry = value.to_f64() - center;
            }
        });
        Ok(band)
    }

    /// Visits the inputs of `rows`, which are copied only if they are not contiguous.
    pub(crate) fn with_inputs<R>(
        &self,
        rows: &[usize],
        visit: impl FnOnce(&[&[T]]) -> R,
    ) -> Result<R> {
        let width = self.inputs();
        Ok(match self.x.as_slice() {
            Some(entries) => {
                let rows = rows.iter().map(|row| &entries[row * width..][..width]);
                visit(&Vec::from_iter(rows))
            }
            None => {
                let copy = gather(self.x, rows)?.into_tensor()?;
                visit(&Vec::from_iter(copy.as_slice().chunks_exact(width)))
            }
        })
    }

    pub(crate) fn response_rows(&self, rows: &[usize]) -> Result<TensorCow<'a, T>> {
        gather(self.y, rows)
    }

    /// The weighted mean and variance of each input.
    pub(crate) fn input_moments(&self) -> Result<(Vec<f64>, Vec<f64>)> {
        let mut total = 0.0;
        let mut mean = vec![0.0; self.inputs()];
        let mut squares = vec![0.0; self.inputs()];
        for batch in self.rows.chunks(samples::batch_rows(self.inputs())) {
            self.with_inputs(batch, |rows| {
                for (row, weight) in rows.iter().zip(self.weights_of(batch)) {
                    total += weight;
                    let share = weight / total;
                    for ((value, mean), squares) in row.iter().zip(&mut mean).zip(&mut squares) {
                        let deviation = value.to_f64() - *mean;
                        *mean += deviation * share;
                        *squares += weight * deviation * (value.to_f64() - *mean);
                    }
                }
            })?;
        }
        vector::scale(&mut squares, total.recip());
        samples::drop_rounding(&mut squares, &mean, T::EPSILON);
        Ok((mean, squares))
    }

    /// The summary of `y`, which holds the responses of all these samples.
    pub(crate) fn responses(
        &self,
        y: TensorRef<'_, T>,
        grams: &[bool],
        intercept: bool,
    ) -> Result<Responses> {
        let weights = self.weights_of(&self.rows);
        let (mean, _) = mean_and_sums(y, &weights, &Matrix::zeros(weights.len(), 0)?)?;
        self.responses_about(mean, y, grams, intercept)
    }

    /// The same, where their `mean` is known.
    pub(crate) fn responses_about(
        &self,
        mean: Tensor,
        y: TensorRef<'_, T>,
        grams: &[bool],
        intercept: bool,
    ) -> Result<Responses> {
        let weights = self.weights_of(&self.rows);
        let mut responses = Responses::new(y, mean, &weights, grams, self.norm)?;
        if !intercept {
            responses.uncenter(weights.iter().sum())?;
        }
        Ok(responses)
    }

    /// The sums of the responses and of `features` of the inputs, which takes up to `width` numbers
    /// a sample. There must be samples.
    pub(crate) fn sums(
        &self,
        grams: &[bool],
        width: usize,
        features: impl Fn(Matrix) -> Result<Matrix>,
    ) -> Result<Sums> {
        // Responses that have to be gathered count towards a batch's size too.
        let gathered = if is_run(&self.rows) {
            0
        } else {
            self.y.len() / self.y.shape()[0]
        };
        let widest = width.max(self.inputs()).max(gathered);
        // A batch must outweigh the sums that it adds to.
        let least = if widest == width { 3 * width } else { width };
        let mut batches = self
            .rows
            .chunks(samples::batch_rows(widest).max(least))
            .map(|batch| self.sums_of(batch, features(self.input_rows(batch)?)?, grams));
        let mut sums = batches.next().ok_or(Error::NoSamples)??;
        batches.try_for_each(|batch| sums.merge(&batch?))?;
        Ok(sums)
    }

    /// The sums of the samples `rows`, which have these `features`.
    pub(crate) fn sums_of(&self, rows: &[usize], features: Matrix, grams: &[bool]) -> Result<Sums> {
        let y = self.response_rows(rows)?;
        Sums::new(features, y.view(), &self.weights_of(rows), grams, self.norm)
    }

    /// A hash that copies of a sample share.
    ///
    /// Inputs with many different values never recur by chance, so they alone name their sample,
    /// even if its responses were measured again. Other samples also need equal first responses.
    pub(crate) fn fingerprints(&self) -> Result<Vec<u64>> {
        const LOOKED_AT: usize = 8;
        const MANY_VALUES: usize = 6;
        let mut hashes = self.input_fingerprints()?;
        let looked_at = self.inputs().min(LOOKED_AT);
        let columns = (0..looked_at).map(|j| j * self.inputs() / looked_at);
        let inputs = pick(self.x, &self.rows, columns)?;
        let width = self.response_shape().iter().product::<usize>().min(16);
        let responses = pick(self.y, &self.rows, 0..width)?;
        for (sample, hash) in hashes.iter_mut().enumerate() {
            let inputs = inputs.row(sample);
            let values = (0..looked_at).filter(|&j| !inputs[..j].contains(&inputs[j]));
            if values.count() < MANY_VALUES {
                *hash = responses.row(sample).iter().copied().fold(*hash, mix);
            }
        }
        Ok(hashes)
    }

    /// A hash of each sample's inputs.
    pub(crate) fn input_fingerprints(&self) -> Result<Vec<u64>> {
        let part = |range: Range<usize>| {
            let mut hashes = Vec::with_capacity(range.len());
            let batch = samples::batch_rows(self.inputs()).next_multiple_of(LANES);
            for batch in self.rows[range].chunks(batch) {
                self.with_inputs(batch, |rows| {
                    for group in rows.chunks(LANES) {
                        hashes.extend(&hash_side_by_side(group)[..group.len()]);
                    }
                })?;
            }
            Ok(hashes)
        };
        let least = grain(self.inputs()).max(2 * LANES);
        reduce(
            self.rows.len(),
            least,
            part,
            |first: Result<Vec<u64>>, second| Ok([first?, second?].concat()),
        )
    }

    /// At most so many `inputs` and `responses` of each sample, evenly spaced.
    pub(crate) fn excerpt(&self, inputs: usize, responses: usize) -> Result<(Matrix, Matrix)> {
        let spaced = |array: TensorRef<'_, T>, most: usize| {
            let width = array.len() / array.shape()[0];
            let kept = most.min(width);
            pick(array, &self.rows, (0..kept).map(|j| j * width / kept))
        };
        Ok((spaced(self.x, inputs)?, spaced(self.y, responses)?))
    }
}

/// The entries at the flat positions `columns` of the samples `rows`.
fn pick<T: Real>(
    array: TensorRef<'_, T>,
    rows: &[usize],
    columns: impl Iterator<Item = usize>,
) -> Result<Matrix> {
    let columns = Vec::from_iter(columns);
    let mut picked = Vec::with_capacity(rows.len() * columns.len());
    if let Some(entries) = array.as_slice() {
        let width = array.len() / array.shape()[0];
        for row in rows {
            picked.extend(columns.iter().map(|j| entries[row * width + j].to_f64()));
        }
    } else {
        let mut indices = Vec::from_iter(columns.iter().map(|&j| array.index_at(j)));
        for &row in rows {
            for index in &mut indices {
                index[0] = row;
                picked.extend(array.get(index).map(T::to_f64));
            }
        }
    }
    Ok(Matrix::from_vec(rows.len(), columns.len(), picked)?)
}

/// Each hash is a chain of dependent products, so a few rows advance in step.
fn hash_side_by_side<T: Real>(rows: &[&[T]]) -> [u64; LANES] {
    let width = rows[0].len();
    let rows: [&[T]; LANES] = std::array::from_fn(|lane| &rows[lane % rows.len()][..width]);
    let mut hashes = [0; LANES];
    for column in 0..width {
        for (hash, row) in hashes.iter_mut().zip(rows) {
            *hash = mix(*hash, row[column]);
        }
    }
    hashes
}

/// Adds `value` to a hash. Files of statistics depend on this function, since it deals their folds.
fn mix<T: Real>(hash: u64, value: T) -> u64 {
    // Adding 0 makes the two zeros one.
    let bits = (value.to_f64() + 0.0).to_bits();
    let mixed = (hash ^ bits).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 32)
        .wrapping_mul(0xd6e8_feb8_6659_fd93)
        .rotate_left(29)
}

fn is_run(rows: &[usize]) -> bool {
    !rows.is_empty() && rows.is_sorted_by(|a, b| a + 1 == *b)
}

fn gather<'a, T: Real>(array: TensorRef<'a, T>, rows: &[usize]) -> Result<TensorCow<'a, T>> {
    Ok(if is_run(rows) {
        TensorCow::Borrowed(array.slice(0, rows[0]..rows[0] + rows.len())?)
    } else {
        TensorCow::Owned(array.take(0, rows)?)
    })
}
