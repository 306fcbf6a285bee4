//! Linear fits of fewer samples than inputs, from the inner products of the samples.
//!
//! The inputs are read in bands of columns, once for these products and once for the coefficients.
//! Every fold of a search is a part of the same matrix. Where squaring leaves too few digits, the
//! methods give `None`, and [`Reduction::of_few_samples`] works on the samples themselves.

use std::ops::Range;

use polyad_tensor_core::parallel::{reduce, steps, vectorize};
use polyad_tensor_core::{Matrix, Real, memory, vector};

use crate::inner_products::{Columns, SampleGram};
use crate::kernel::{Features, KernelMatrix};
use crate::map::Map;
use crate::params::{Choice, Settings};
use crate::problem::Problem;
use crate::reduction::{Reduction, input_scales};
use crate::responses::{Responses, weighted_sums};
use crate::spectrum::{self, strong_factor};
use crate::training::Training;
use crate::{Error, Result, samples};

/// The entries of a band, which stays in cache while it is centred and multiplied.
const BAND_ENTRIES: usize = 200_000;
/// A spectrum keeps enough digits down to this share of its largest value.
const RESOLVED: f64 = 1e-8;

impl SampleGram {
    /// Of all of `training`, with the centre and the scales that its samples have under `weights`.
    fn new<T: Real>(
        settings: &Settings,
        training: &Training<'_, T>,
        weights: &[f64],
    ) -> Result<Self> {
        let count = weights.len();
        // A band must outweigh the matrix that it adds to.
        let width = (BAND_ENTRIES / count).max(4 * count);
        let part = |range: Range<usize>| {
            let mut buffer = Vec::new();
            let mut sum = None;
            for range in steps(range, width) {
                let mut band = training.input_band(range, None, buffer)?;
                let columns = Columns::normalize(settings, &mut band, weights, T::EPSILON);
                let more = (band.t().gram()?, columns);
                sum = Some(match sum {
                    Some(sum) => joined(sum, more),
                    None => more,
                });
                buffer = band.into_vec();
            }
            sum.ok_or(Error::NoSamples)
        };
        let (matrix, columns) = reduce(training.inputs(), width, part, |first, second| {
            Ok(joined(first?, second?))
        })?;
        Ok(Self {
            matrix,
            columns,
            rows: training.rows().to_vec(),
            intercept: settings.intercept,
        })
    }

    /// The matrix that serves all folds, and then the final fit. Standardized inputs have none, as
    /// each fold has scales of its own.
    pub(crate) fn shared<'a, T: Real>(
        settings: &Settings,
        training: &'a Training<'_, T>,
    ) -> Result<Option<&'a Self>> {
        if !settings.standardize && training.sample_gram.get().is_none() {
            let gram = Self::new(settings, training, &training.weights_of(training.rows()))?;
            training.sample_gram.get_or_init(|| gram.into());
        }
        Ok(Self::known(settings, training))
    }

    fn known<'a, T: Real>(settings: &Settings, training: &'a Training<'_, T>) -> Option<&'a Self> {
        let gram: &Self = training.sample_gram.get()?;
        (!settings.standardize && gram.intercept == settings.intercept).then_some(gram)
    }

    /// The matrix of all of `training`, in the scales of its samples `train`.
    pub(crate) fn for_fold<T: Real>(
        settings: &Settings,
        training: &Training<'_, T>,
        train: &[usize],
    ) -> Result<Self> {
        let mut weights = training.weights_of(training.rows());
        for (weight, row) in weights.iter_mut().zip(training.rows()) {
            *weight *= f64::from(train.binary_search(row).is_ok());
        }
        Self::new(settings, training, &weights)
    }

    /// The reduction of the samples `train`, whose inputs are the inner products with them.
    pub(crate) fn reduce<T: Real>(
        &self,
        settings: &Settings,
        train: &Training<'_, T>,
    ) -> Result<Option<Reduction>> {
        let products = self.between(train.rows(), train.rows())?;
        let weights = train.weights_of(train.rows());
        let rank = weights.len() - usize::from(self.intercept);
        let trace = vector::dot(&products.diagonal(), &weights);
        let reduction = KernelMatrix::of_values(products, weights, self.intercept)?
            .with_cutoff(spectrum::cutoff::<T>(train.inputs()))
            .reduce(train, &settings.needed_grams(train.response_shape()))?;

        let squares = &reduction.axes.squares;
        let spread: f64 = squares.iter().sum();
        let is_resolved = squares.len() == rank
            && squares[rank - 1] > RESOLVED * f64::max(squares[0], trace - spread);
        // What is lost is rounding, unless small inputs hide beside large ones or an offset.
        let hides_nothing = self.intercept
            && !spectrum::is_uneven(&self.columns.variances)
            && spread > 0.01 * trace;
        Ok((is_resolved || hides_nothing).then_some(reduction))
    }

    /// For one ridge, by Cholesky factors.
    pub(crate) fn problem<'a, T: Real>(
        settings: &Settings,
        choice: &Choice,
        training: &'a Training<'_, T>,
    ) -> Result<Option<Problem<'a>>> {
        let weights = training.weights_of(training.rows());
        let count = weights.len();
        // Only the spectrum tells how far such a rank must be lowered.
        if choice.ranks.first().is_some_and(|&rank| rank >= count) {
            return Ok(None);
        }
        let Self {
            matrix, columns, ..
        } = match Self::known(settings, training) {
            Some(gram) => gram.clone(),
            None => Self::new(settings, training, &weights)?,
        };
        let Some(mut problem) = dual_problem(settings, choice, training, matrix, &weights)? else {
            return Ok(None);
        };
        let dual = problem.map;
        problem.center = columns.center.clone();
        problem.map = Map::implicit([training.inputs(), count], move |whitened| {
            columns.combine(training, &dual.apply(whitened)?)
        });
        Ok(Some(problem))
    }
}

/// The problem whose map gives a coefficient for each sample, from their inner `products`.
fn dual_problem<T: Real>(
    settings: &Settings,
    choice: &Choice,
    training: &Training<'_, T>,
    mut products: Matrix,
    weights: &[f64],
) -> Result<Option<Problem<'static>>> {
    let count = weights.len();
    let roots = samples::roots(weights);
    if settings.intercept {
        // Centred samples are dependent. A constant input makes them independent, and explains
        // nothing of centred responses.
        let level = vector::dot(&products.diagonal(), weights) / weights.iter().sum::<f64>();
        let constant = level / count as f64;
        let entries = products.as_mut_slice().iter_mut();
        entries.for_each(|entry| *entry += constant);
    }
    samples::scale_both_sides(&mut products, &roots);
    let is_ridge = choice.ranks.is_empty();
    if is_ridge {
        products.add_diagonal(choice.ridge);
    }
    let Some(outer) = strong_factor(products) else {
        return Ok(None);
    };

    let y = training.response_rows(training.rows())?;
    let shape = y.view().shape().to_vec();
    let grams = settings.needed_grams(training.response_shape());
    let summarize = || training.responses(y.view(), &grams, settings.intercept);
    let (z, inner, responses): (Matrix, _, Responses) = if is_ridge {
        let responses = summarize()?;
        let y = samples::deviations(y.view(), &responses.mean, settings.intercept, &roots)?;
        (outer.solve_lower(y), None, responses)
    } else {
        // The rows of the factor are the samples in an orthonormal basis of their span.
        let mut coordinates = outer.lower();
        let mut damped = coordinates.view().gram()?;
        damped.add_diagonal(choice.ridge);
        let Some(inner) = strong_factor(damped) else {
            return Ok(None);
        };
        if settings.intercept {
            coordinates.scale_rows(&Vec::from_iter(roots.iter().map(|root| root.recip())));
            samples::center(&mut coordinates, weights)?;
            coordinates.scale_rows(&roots);
        }
        coordinates.scale_rows(&roots);
        let cross = weighted_sums(y.view(), &coordinates)?.into_matrix();
        (inner.solve_lower(cross), Some(inner), summarize()?)
    };
    let z = z.into_tensor(&shape)?;
    Ok(Some(Problem {
        features: Features::Inputs,
        map: Map::implicit([count, count], move |mut dual| {
            if let Some(inner) = &inner {
                dual = inner.solve_upper(dual);
            }
            dual = outer.solve_upper(dual);
            dual.scale_rows(&roots);
            Ok(dual)
        }),
        center: Vec::new(),
        objective: is_ridge.then(|| (choice.ridge.sqrt() * z.view().norm()).powi(2)),
        z,
        responses,
    }))
}

/// The sum of the matrices of two bands, and their columns side by side.
fn joined(first: (Matrix, Columns), second: (Matrix, Columns)) -> (Matrix, Columns) {
    let (mut matrix, mut columns) = first;
    let (more, next) = second;
    matrix.add_scaled(1.0, &more);
    columns.center.extend(next.center);
    columns.scales.extend(next.scales);
    columns.variances.extend(next.variances);
    (matrix, columns)
}

impl Columns {
    /// Centres and scales `band` as the model needs it. Its precision was `epsilon`.
    fn normalize(settings: &Settings, band: &mut Matrix, weights: &[f64], epsilon: f64) -> Self {
        let (mean, mut variances) = moments(band, weights, settings.intercept);
        samples::drop_rounding(&mut variances, &mean, epsilon);
        let scales = input_scales(settings, &variances);
        if scales.iter().any(|&scale| scale != 1.0) {
            band.scale_columns(&scales);
        }
        for (variance, scale) in variances.iter_mut().zip(&scales) {
            *variance = *variance * scale * scale;
        }
        Self {
            center: Vec::from_iter(mean.iter().map(|mean| f64::from(settings.intercept) * mean)),
            scales,
            variances,
        }
    }

    /// The coefficients of the inputs, from `dual` ones of the samples.
    fn combine<T: Real>(&self, training: &Training<'_, T>, dual: &Matrix) -> Result<Matrix> {
        let width = (BAND_ENTRIES / 8 / dual.rows()).max(200);
        let part = |range: Range<usize>| {
            let mut buffer = Vec::new();
            let mut entries = Vec::with_capacity(range.len() * dual.cols());
            for range in steps(range, width) {
                let center = &self.center[range.clone()];
                let band = training.input_band(range, Some(center), buffer)?;
                entries.extend(band.t().matmul(dual.view())?.as_slice());
                buffer = band.into_vec();
            }
            Ok::<Vec<f64>, Error>(entries)
        };
        memory::checked_len::<f64>(&[2, training.inputs(), dual.cols()])?;
        let entries = reduce(training.inputs(), width, part, |first, second| {
            let mut entries = first?;
            entries.extend(second?);
            Ok(entries)
        })?;
        let mut coefficients = Matrix::from_vec(training.inputs(), dual.cols(), entries)?;
        // Once for the scaled samples, and once to take unscaled inputs.
        coefficients.scale_rows(&self.scales);
        coefficients.scale_rows(&self.scales);
        Ok(coefficients)
    }
}

/// The weighted mean and variance of each column, which is left centred if `center`.
fn moments(band: &mut Matrix, weights: &[f64], center: bool) -> (Vec<f64>, Vec<f64>) {
    let total: f64 = weights.iter().sum();
    let (mut mean, rest) = samples::mean_in_two_parts(band, weights);
    let mut variances = vec![0.0; band.cols()];
    vectorize(
        #[inline(always)]
        || {
            for (row, weight) in band.iter_rows_mut().zip(weights) {
                let share = weight / total;
                let means = mean.iter().zip(&rest);
                for ((value, variance), (origin, rest)) in
                    row.iter_mut().zip(&mut variances).zip(means)
                {
                    let deviation = (*value - origin) - rest;
                    *variance += share * deviation * deviation;
                    *value = if center { deviation } else { *value };
                }
            }
        },
    );
    vector::add_scaled(&mut mean, 1.0, &rest);
    (mean, variances)
}
