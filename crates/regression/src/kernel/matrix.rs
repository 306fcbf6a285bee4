//! The kernel matrix of the training samples, and the two ways to solve with it.

use std::ops::Range;

use polyad_tensor_core::linalg::{self, Cholesky, Eigen};
use polyad_tensor_core::{self as tensor_core, Matrix, Real, TensorRef, distance, memory, vector};

use super::Features;
use super::explained::Explained;
use crate::map::Map;
use crate::params::{Choice, Settings};
use crate::problem::Problem;
use crate::reduction::Reduction;
use crate::responses::weighted_sums;
use crate::samples::roots;
use crate::spectrum::{self, Axes, inverse};
use crate::training::Training;
use crate::{Error, Kernel, Result, samples};

/// A ridge beyond this range of multiples of the mean eigenvalue leaves the Cholesky route too few
/// digits.
const CHOLESKY_RIDGES: Range<f64> = 1e-7..1e4;

/// `W^½ K W^½` for the sample weights `W`, centred in feature space if there is an intercept.
pub(crate) struct KernelMatrix {
    features: Features,
    /// The mean of `φ` over the training samples, or zero.
    center: Vec<f64>,
    matrix: Matrix,
    /// The trace before centring, which sets the size of the rounding errors.
    trace: f64,
    /// The eigenvalue, relative to the largest, that is rounding error at the least.
    cutoff: f64,
    weights: Vec<f64>,
    intercept: bool,
}

impl KernelMatrix {
    /// Checks that `copies` matrices of `samples × samples` fit in memory.
    pub(crate) fn check_size(samples: usize, copies: usize) -> Result<()> {
        memory::checked_len::<f64>(&[copies, samples, samples])
            .map(drop)
            .map_err(|error| too_large(error.into(), samples))
    }

    /// Checks that the inputs are a kernel matrix.
    pub(crate) fn check_precomputed<T: Real>(x: TensorRef<'_, T>) -> Result<()> {
        if !matches!(*x.shape(), [rows, cols] if rows == cols) {
            return Err(Error::KernelNotSquare {
                shape: x.shape().to_vec(),
            });
        }
        // Kernels often come rounded to f32, or to a few digits of text.
        let slack = 2e-5 * x.norm();
        if distance(x, x.move_mode(0, 1)?)? > slack {
            return Err(Error::KernelNotPositive {
                reason: "is not symmetric",
            });
        }
        let mut matrix = samples::rows(x, 0..x.shape()[0])?;
        matrix.add_diagonal(slack.max(f64::MIN_POSITIVE));
        Cholesky::new(matrix)
            .map(drop)
            .map_err(|_| Error::KernelNotPositive {
                reason: "has a negative eigenvalue",
            })
    }

    pub(crate) fn new<T: Real>(
        settings: &Settings,
        kernel: Kernel,
        training: &Training<'_, T>,
    ) -> Result<Self> {
        let rows = training.rows();
        let weights = training.weights_of(training.rows());
        let features = Features::new(kernel, training, rows, settings.standardize)?;
        let values = features
            .apply(training.input_rows(rows)?)
            .map_err(|error| too_large(error, rows.len()))?;
        Ok(Self {
            features,
            ..Self::of_values(values, weights, settings.intercept)?
        })
    }

    /// From the kernel's values between all samples, which then stand for their inputs.
    pub(crate) fn of_values(
        mut matrix: Matrix,
        weights: Vec<f64>,
        intercept: bool,
    ) -> Result<Self> {
        let trace = vector::dot(&matrix.diagonal(), &weights);
        let mut center = vec![0.0; weights.len()];
        if intercept {
            let total: f64 = weights.iter().sum();
            center = matrix.view().matvec(
                &weights
                    .iter()
                    .map(|weight| weight / total)
                    .collect::<Vec<_>>(),
            )?;
            let level = vector::dot(&center, &weights) / total;
            samples::for_each_row(&mut matrix, |i, row| {
                let shift = level - center[i];
                for (entry, other) in row.iter_mut().zip(&center) {
                    *entry += shift - other;
                }
            });
        }
        samples::scale_both_sides(&mut matrix, &roots(&weights));
        Ok(Self {
            features: Features::Inputs,
            center,
            matrix,
            trace,
            cutoff: spectrum::cutoff::<f64>(weights.len()),
            weights,
            intercept,
        })
    }

    pub(crate) fn with_cutoff(self, cutoff: f64) -> Self {
        Self { cutoff, ..self }
    }

    /// By the eigendecomposition, which serves every ridge.
    pub(crate) fn reduce<T: Real>(
        self,
        training: &Training<'_, T>,
        grams: &[bool],
    ) -> Result<Reduction> {
        let count = self.weights.len();
        let Eigen {
            values, vectors, ..
        } = linalg::symmetric_eigen(self.matrix.view())
            .map_err(|error| too_large(error.into(), count))?;
        // Centring leaves the rounding of the entries as they were before it.
        let epsilon = if matches!(self.features, Features::Columns(_)) {
            T::EPSILON
        } else {
            f64::EPSILON
        };
        let cutoff = self.cutoff.max(epsilon * self.trace * inverse(values[0]));
        let Axes {
            mut directions,
            squares,
        } = Axes::leading(&vectors, values, cutoff)?;
        directions.scale_rows(&roots(&self.weights));
        self.remove_constant(&mut directions)?;

        // The coordinates of the training samples are `P·√l`, and those of any other `k(x)ᵀ·P/√l`.
        let mut coordinates = directions.clone();
        coordinates.scale_columns(&roots(&squares));
        directions.scale_columns(&roots(&squares).into_iter().map(inverse).collect::<Vec<_>>());
        let y = training.response_rows(training.rows())?;
        let cross = weighted_sums(y.view(), &coordinates)?;
        let responses = training.responses(y.view(), grams, self.intercept)?;
        Ok(Reduction {
            features: self.features,
            center: self.center,
            axes: Axes {
                directions,
                squares,
            },
            cross,
            responses,
        })
    }

    /// For one ridge: by a Cholesky factor where that is cheaper and safe, and the spectrum
    /// otherwise.
    ///
    /// With `K + gI = CCᵀ` and `H = C⁻¹Y`, the reduced tensor has `ZᵀZ = YᵀY − g·HᵀH`, and any root
    /// of that can stand in for it.
    pub(crate) fn problem<T: Real>(
        mut self,
        settings: &Settings,
        choice: &Choice,
        training: &Training<'_, T>,
    ) -> Result<Problem<'static>> {
        let count = self.weights.len();
        let shape = training.response_shape();
        let outputs = shape.iter().product::<usize>();
        let grams = settings.needed_grams(shape);
        let level = self.matrix.diagonal().iter().sum::<f64>() / count as f64;
        let is_safe = choice.ridge > CHOLESKY_RIDGES.start * self.trace / count as f64
            && choice.ridge < CHOLESKY_RIDGES.end * level;
        if outputs >= count
            || !is_safe
            || matches!(self.features, Features::Columns(_)) && choice.ridge < 1e-4 * self.trace
        {
            return Ok(self.reduce(training, &grams)?.into_problem(choice.ridge));
        }
        let y = training.response_rows(training.rows())?;
        let responses = training.responses(y.view(), &grams, self.intercept)?;
        let scales = roots(&self.weights);
        let y = samples::deviations(y.view(), &responses.mean, self.intercept, &scales)?;
        let mut matrix = std::mem::replace(&mut self.matrix, Matrix::zeros(0, 0)?);
        matrix.add_diagonal(choice.ridge);
        let cholesky = Cholesky::new(matrix)?;

        let kept = settings
            .sufficient_rank(choice)
            .unwrap_or(outputs)
            .min(outputs);
        let explained = Explained {
            y,
            cholesky: &cholesky,
            ridge: choice.ridge,
        };
        let (
            Eigen {
                values, vectors, ..
            },
            mut map,
        ) = explained.leading(kept)?;
        // A direction that is rounding error gets the least length that is not, so none is lost or
        // blown up.
        let lengths: Vec<f64> = values
            .iter()
            .map(|value| value.max(f64::EPSILON * responses.squares).sqrt())
            .collect();
        let mut z = vectors.t().to_matrix();
        z.scale_rows(&lengths);
        map.scale_columns(&lengths.into_iter().map(inverse).collect::<Vec<_>>());
        map.scale_rows(&scales);
        self.remove_constant(&mut map)?;
        Ok(Problem {
            features: self.features,
            map: Map::Dense(map),
            objective: None,
            center: self.center,
            z: z.into_tensor(&[&[kept], shape].concat())?,
            responses,
        })
    }

    /// Makes each column of dual coefficients sum to zero, as it does but for rounding. Subtracting
    /// `center` is then all the centring that a new input needs.
    fn remove_constant(&self, dual: &mut Matrix) -> Result<()> {
        if self.intercept {
            let sums = dual.t().matvec(&vec![1.0; dual.rows()])?;
            let total = self.weights.iter().sum::<f64>();
            dual.iter_rows_mut()
                .zip(&self.weights)
                .for_each(|(row, weight)| vector::add_scaled(row, -weight / total, &sums));
        }
        Ok(())
    }
}

fn too_large(error: Error, samples: usize) -> Error {
    match error {
        Error::Tensor(tensor_core::Error::TooLarge { .. }) => Error::KernelTooLarge { samples },
        error => error,
    }
}
