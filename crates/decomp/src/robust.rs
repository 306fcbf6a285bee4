//! Robust PCA: a low-rank part and sparse outliers.

use polyad_tensor_core::{Matrix, Observer, Real, Stop, Tensor, TensorRef, linalg, vector};

use crate::data::{Data, Mask, with_data};
use crate::error::check_tolerance;
use crate::{Cp, CpSolver, Error, Result};

/// The threshold shrinks by at most this factor a step.
const DECAY: f64 = 0.8;
/// It stays above this many deviations of the noise, and this many times the largest move of the
/// low-rank part.
const DEVIATIONS: f64 = 3.5;
const MOVES: f64 = 4.0;
/// A residual within some deviations of those of its slice is trusted too. Many let a slice find
/// its scale, and few shed a run of outliers, so they fall from the first number towards the
/// second, by the third a step.
const SLICE_DEVIATIONS: [f64; 3] = [2.0, 0.75, 0.96];
/// The start sets aside entries beyond this many deviations of all entries.
const FIRST_DEVIATIONS: f64 = 4.0;
/// The deviation of a Gaussian over the median of its magnitudes.
const MEDIAN_TO_DEVIATION: f64 = 1.4826;

/// Splits a matrix or a tensor into a part of low rank, sparse outliers of any size, and dense
/// noise.
///
/// It alternates between two sweeps of ALS on the entries that it trusts, and distrusting the
/// residuals above a threshold that falls to the noise. That is the non-convex approach of
/// Netrapalli et al. (2014).
///
/// ```
/// use polyad_decomp::{RobustPca, tensor_core::Tensor};
///
/// let mut x = Tensor::from_fn(&[30, 20], |i| {
///     (1.0 + i[0] as f64).sqrt() * (2.0 + (i[1] as f64).sin())
/// })?;
/// x[[3, 4]] += 1000.0;
/// let fit = RobustPca::params(1).fit(x.view())?;
/// assert!((fit.outliers[[3, 4]] - 1000.0).abs() < 1e-6 && fit.outlier_count == 1);
/// # Ok::<(), polyad_decomp::Error>(())
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct RobustPca {
    rank: usize,
    missing: bool,
    max_steps: usize,
    tolerance: f64,
    seed: u64,
    observer: Observer,
}

/// The parts of a tensor, and how their fit went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RobustPcaFit<T: Real = f64> {
    /// The part of low rank. That of a matrix is its SVD.
    pub model: Cp<T>,
    /// The residuals that count as outliers, and 0 elsewhere and at gaps.
    pub outliers: Tensor<T>,
    /// Their number.
    pub outlier_count: usize,
    /// The deviation of the other residuals, from their median.
    pub noise: f64,
    /// The relative error of the low-rank part on the entries that are neither outliers nor gaps.
    pub error: f64,
    /// The steps taken.
    pub steps: usize,
    /// Why they stopped.
    pub stop: Stop,
}

impl RobustPca {
    /// The default parameters for this `rank`, which for a tensor is its CP rank.
    pub fn params(rank: usize) -> Self {
        Self {
            rank,
            missing: false,
            max_steps: 500,
            tolerance: 1e-10,
            seed: 0,
            observer: Observer::default(),
        }
    }

    /// Whether NaN marks a gap, instead of being an error. Default: false.
    pub fn missing(self, missing: bool) -> Self {
        Self { missing, ..self }
    }

    /// The most steps. Default: 500.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Stop once no entry moves by more than this share of a typical one, or by more than a
    /// thousandth of the noise. Default: 1e-10.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The seed of the start. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees the progress, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Splits `x`, which has at least two modes. A step takes about `10·rank` flops an entry, and
    /// the fit four copies of `x`.
    ///
    /// # Errors
    /// A rank of 0, or one that leaves a matrix no room for outliers; an entry that is not finite;
    /// a slice without an observed entry.
    pub fn fit<T: Real>(&self, x: TensorRef<'_, T>) -> Result<RobustPcaFit<T>> {
        check_tolerance(self.tolerance)?;
        if matches!(*x.shape(), [rows, cols] if self.rank >= rows.min(cols)) {
            return Err(Error::Unsupported(
                "at this rank a matrix fits its outliers too; the rank must be well below its rows and columns",
            ));
        }
        with_data(
            x,
            Mask {
                observed: None,
                missing: self.missing,
                modes: &Vec::from_iter(0..x.order()),
            },
            |data| self.split(data),
        )
    }

    fn split<T: Real>(&self, data: Data<'_, T>) -> Result<RobustPcaFit<T>> {
        let x = data.x.to_contiguous()?;
        let (x, is_seen) = (
            x.view().as_slice().expect("it is contiguous"),
            |place: usize| data.observed.is_none_or(|observed| observed[place]),
        );
        let residuals = |low: &Tensor<T>| {
            Vec::from_iter((0..x.len()).map(|place| {
                if is_seen(place) {
                    (x[place] - low.as_slice()[place]).to_f64().abs()
                } else {
                    f64::NAN
                }
            }))
        };
        let mut low = Tensor::zeros(data.x.shape())?;
        let mut sizes = residuals(&low);
        let typical = deviation(sizes.iter().copied().filter(|&size| size > 0.0));
        let (mut threshold, mut model) = (FIRST_DEVIATIONS * typical, None::<Cp<T>>);
        let (mut steps, mut stop, mut noise) = (0, Stop::Limit, typical);
        let resolution = typical * self.tolerance.max(30.0 * T::EPSILON);
        while stop == Stop::Limit && steps < self.max_steps.max(1) {
            self.observer.report(
                "robust PCA",
                steps,
                self.max_steps,
                Some(noise * data.scale),
            )?;
            let mut trusted = low.clone();
            for ((entry, &own), is_trusted) in trusted.as_mut_slice().iter_mut().zip(x).zip(trust(
                &sizes,
                low.shape(),
                threshold,
                steps,
            )) {
                *entry = if is_trusted { own } else { *entry };
            }
            let params = Cp::params(self.rank).seed(self.seed);
            let params = model.as_ref().map_or_else(
                || params.clone().max_sweeps(50).tolerance(1e-4),
                |model| {
                    params
                        .clone()
                        .warm_start(model)
                        .solver(CpSolver::Als)
                        .max_sweeps(2)
                        .tolerance(0.0)
                },
            );
            let next = model
                .insert(params.fit(trusted.view())?.model)
                .reconstruct()?;
            let moved = next
                .as_slice()
                .iter()
                .zip(low.as_slice())
                .fold(0.0, |most, (&a, &b)| (a - b).to_f64().abs().max(most));
            (low, steps) = (next, steps + 1);

            sizes = residuals(&low);
            let largest = sizes.iter().copied().fold(0.0, f64::max);
            noise = deviation(sizes.iter().copied().filter(|&size| size <= threshold));
            let floor = (DEVIATIONS * noise).max(100.0 * resolution);
            if moved <= resolution.max(1e-3 * noise) && DECAY * threshold <= floor {
                stop = Stop::Converged;
            }
            // Entries of the low-rank part that the start set aside are trusted again as the rest
            // predicts them.
            threshold = (DECAY * threshold)
                .max((MOVES * moved).min(threshold))
                .min(largest)
                .max(floor);
        }

        let mut outliers = Tensor::<T>::zeros(data.x.shape())?;
        let (mut outlier_count, mut squares, is_trusted) =
            (0, [0.0; 2], trust(&sizes, low.shape(), threshold, steps));
        for place in (0..x.len()).filter(|&place| is_seen(place)) {
            let residual = x[place] - low.as_slice()[place];
            if !is_trusted[place] {
                (outliers.as_mut_slice()[place], outlier_count) = (residual, outlier_count + 1);
            } else {
                squares = [
                    squares[0] + residual.to_f64().powi(2),
                    squares[1] + x[place].to_f64().powi(2),
                ];
            }
        }
        let error = (squares[0] / squares[1].max(f64::MIN_POSITIVE)).sqrt();
        Ok(RobustPcaFit {
            model: conclude(&model.expect("there is a first step"), data.scale)?,
            outliers: outliers.rescale(data.scale)?,
            outlier_count,
            noise: noise * data.scale,
            error,
            steps,
            stop,
        })
    }
}

/// Which residuals are small beside the `threshold`, or beside the others of a slice that they lie
/// in. Without the latter, a slice that is fitted badly would be set aside whole, and never
/// improve. A gap's size is NaN.
fn trust(sizes: &[f64], shape: &[usize], threshold: f64, step: usize) -> Vec<bool> {
    let [first, last, decay] = SLICE_DEVIATIONS;
    let deviations = last + (first - last) * decay.powf(step as f64);
    let mut trusted = Vec::from_iter(sizes.iter().map(|&size| size <= threshold));
    for (mode, &count) in shape.iter().enumerate() {
        let run: usize = shape[mode + 1..].iter().product();
        let places = |slice: usize| {
            (slice * run..sizes.len())
                .step_by(count * run)
                .flat_map(move |start| start..start + run)
        };
        for slice in 0..count {
            let bound = deviations
                * deviation(
                    places(slice)
                        .map(|place| sizes[place])
                        .filter(|size| !size.is_nan()),
                );
            places(slice)
                .filter(|_| bound > threshold)
                .for_each(|place| trusted[place] |= sizes[place] <= bound);
        }
    }
    trusted
}

/// The deviation of a Gaussian whose magnitudes have the median of `sizes`.
fn deviation(sizes: impl Iterator<Item = f64>) -> f64 {
    let mut sizes = Vec::from_iter(sizes);
    let middle = sizes.len() / 2;
    if sizes.is_empty() {
        0.0
    } else {
        MEDIAN_TO_DEVIATION * *sizes.select_nth_unstable_by(middle, f64::total_cmp).1
    }
}

/// The model in the units of the data, and for a matrix with orthonormal factors.
fn conclude<T: Real>(model: &Cp<T>, scale: f64) -> Result<Cp<T>> {
    let (mut weights, mut factors) = (
        vector::cast::<T, f64>(model.weights()),
        Vec::from_iter(model.factors().iter().map(Matrix::cast::<f64>)),
    );
    if let [left, right] = &factors[..] {
        let (mut left, right) = (linalg::qr(left.view())?, linalg::qr(right.view())?);
        left.r.scale_columns(&weights);
        let svd = linalg::svd(left.r.view().matmul(right.r.t())?.view())?;
        (weights, factors) = (
            svd.values,
            vec![
                left.q.view().matmul(svd.u.view())?,
                right.q.view().matmul(svd.v.view())?,
            ],
        );
    }
    vector::scale(&mut weights, scale);
    Ok(Cp::new(
        vector::cast(&weights),
        factors.iter().map(Matrix::cast).collect(),
    )?
    .canonical())
}
