//! A checked set of weighted samples, and the passes over it.

use polyad_tensor_core::{Matrix, Real, TensorCow, TensorRef, vector};

use crate::statistics::{Responses, Sums, mean_and_sums};
use crate::{Error, Result, samples};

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
        })
    }

    /// The same inputs with other responses, whose norm is about the same.
    pub(crate) fn with_responses<'b>(&self, y: TensorRef<'b, T>) -> Training<'b, T>
    where
        'a: 'b,
    {
        Training { y, ..self.clone() }
    }

    /// Only the samples `rows`.
    pub(crate) fn subset(&self, rows: &[usize]) -> Self {
        Self {
            rows: rows.to_vec(),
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

    pub(crate) fn response_rows(&self, rows: &[usize]) -> Result<TensorCow<'a, T>> {
        gather(self.y, rows)
    }

    /// The weighted mean and variance of each input.
    pub(crate) fn input_moments(&self) -> Result<(Vec<f64>, Vec<f64>)> {
        let (mut total, mut mean, mut squares) =
            (0.0, vec![0.0; self.inputs()], vec![0.0; self.inputs()]);
        for batch in self.rows.chunks(samples::batch_rows(self.inputs())) {
            for (row, weight) in self
                .input_rows(batch)?
                .iter_rows()
                .zip(self.weights_of(batch))
            {
                total += weight;
                for ((value, mean), squares) in row.iter().zip(&mut mean).zip(&mut squares) {
                    let deviation = value - *mean;
                    *mean += deviation * (weight / total);
                    *squares += weight * deviation * (value - *mean);
                }
            }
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
        let mut batches = self
            .rows
            .chunks(samples::batch_rows(width.max(self.inputs()).max(gathered)).max(width))
            .map(|batch| {
                Sums::new(
                    features(self.input_rows(batch)?)?,
                    self.response_rows(batch)?.view(),
                    &self.weights_of(batch),
                    grams,
                    self.norm,
                )
            });
        let mut sums = batches.next().ok_or(Error::NoSamples)??;
        batches.try_for_each(|batch| sums.merge(&batch?))?;
        Ok(sums)
    }

    /// A hash of the content of sample `row`.
    pub(crate) fn fingerprint(&self, row: usize) -> Result<u64> {
        let values = self
            .x
            .select(0, row)?
            .iter()
            .chain(self.y.select(0, row)?.iter().take(16));
        Ok(values.fold(0, |hash: u64, value| {
            let mixed = (hash ^ value.to_f64().to_bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            (mixed ^ mixed >> 32)
                .wrapping_mul(0xd6e8_feb8_6659_fd93)
                .rotate_left(29)
        }))
    }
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
