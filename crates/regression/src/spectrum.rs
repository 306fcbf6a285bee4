//! The principal axes of the inputs. In them, a change of ridge only rescales coordinates.

use polyad_tensor_core::linalg::{self, Cholesky, Eigen};
use polyad_tensor_core::{Matrix, Real};

use crate::Result;

/// Inputs whose variances differ by more than this are brought to one scale before their rank is
/// judged.
const UNEVEN: f64 = 1e4;
/// A Cholesky factor with a weaker pivot than this leaves too few digits; the spectrum decides
/// then.
const WEAK_PIVOT: f64 = 1e-7;

/// Directions along which the training inputs are uncorrelated, without those that they do not
/// span.
#[derive(Debug, Clone)]
pub(crate) struct Axes {
    /// One column for each direction. There is always one: zero, if the inputs are constant.
    pub directions: Matrix,
    /// The sum of the squared coordinates of the samples along each.
    pub squares: Vec<f64>,
}

/// The eigenvalue, relative to the largest, that is rounding error for `size` samples or inputs in
/// `T`.
pub(crate) fn cutoff<T: Real>(size: usize) -> f64 {
    cutoff_at(size, T::EPSILON)
}

pub(crate) fn cutoff_at(size: usize, epsilon: f64) -> f64 {
    (size as f64 * f64::EPSILON).max((30.0 * epsilon).powi(2))
}

/// The Cholesky factor of `matrix`, if it keeps enough digits.
pub(crate) fn strong_factor(matrix: Matrix) -> Option<Cholesky> {
    let factor = Cholesky::new(matrix).ok()?;
    (factor.weakest_pivot() > WEAK_PIVOT).then_some(factor)
}

/// `1/√(l + ridge)` for the squares `l`, which turns coordinates into whitened features.
pub(crate) fn damping(squares: &[f64], ridge: f64) -> Vec<f64> {
    squares
        .iter()
        .map(|square| inverse((square + ridge).sqrt()))
        .collect()
}

impl Axes {
    /// From `XᵀX`.
    pub(crate) fn of_gram(gram: &Matrix, cutoff: f64) -> Result<Self> {
        let variances = gram.diagonal();
        if !is_uneven(&variances) {
            let Eigen {
                values, vectors, ..
            } = linalg::symmetric_eigen(gram.view())?;
            return Self::leading(&vectors, values, cutoff);
        }
        // An input in tiny units is not a dependent one. Find the rank among the correlations, and
        // undo the scaling on a square root, which has half the range.
        let scales: Vec<f64> = variances.iter().map(|variance| variance.sqrt()).collect();
        let inverses: Vec<f64> = scales.iter().map(|&scale| inverse(scale)).collect();
        let mut correlations = gram.clone();
        correlations.scale_rows(&inverses);
        correlations.scale_columns(&inverses);
        let Eigen {
            values, vectors, ..
        } = linalg::symmetric_eigen(correlations.view())?;
        let Self {
            directions: mut root,
            squares,
        } = Self::leading(&vectors, values, cutoff)?;
        root.scale_columns(
            &squares
                .iter()
                .map(|square| square.sqrt())
                .collect::<Vec<_>>(),
        );
        root.scale_rows(&scales);
        Self::of_columns(&root, f64::EPSILON.powi(2))
    }

    /// From the rows of `x` themselves, for fewer samples than inputs.
    pub(crate) fn of_samples(x: &Matrix, cutoff: f64, may_have_offset: bool) -> Result<Self> {
        let variances: Vec<f64> = x.column_norms().iter().map(|norm| norm * norm).collect();
        if is_uneven(&variances) {
            return Self::of_columns(&x.t().to_matrix(), (x.cols() as f64 * f64::EPSILON).powi(2));
        }
        let Eigen {
            values, vectors, ..
        } = linalg::symmetric_eigen(x.t().gram()?.view())?;
        let Self {
            directions,
            squares,
        } = Self::leading(&vectors, values, cutoff)?;
        if may_have_offset
            && (squares.len() < x.rows()
                || squares[squares.len() - 1] * UNEVEN * UNEVEN < squares[0])
        {
            return Self::of_columns(&x.t().to_matrix(), (x.cols() as f64 * f64::EPSILON).powi(2));
        }
        let mut directions = x.t().matmul(directions.view())?;
        directions.scale_columns(
            &squares
                .iter()
                .map(|square| inverse(square.sqrt()))
                .collect::<Vec<_>>(),
        );
        Ok(Self {
            directions,
            squares,
        })
    }

    /// The axes of `XᵀX + offset·offsetᵀ`, found without squaring the offset.
    pub(crate) fn with_offset(&self, offset: &[f64]) -> Result<Self> {
        let entry = |i, j| {
            self.squares.get(j).map_or(offset[i], |square: &f64| {
                square.sqrt() * self.directions[[i, j]]
            })
        };
        Self::of_columns(
            &Matrix::from_fn(offset.len(), self.squares.len() + 1, entry)?,
            (offset.len() as f64 * f64::EPSILON).powi(2),
        )
    }

    /// The directions, each times its damping.
    pub(crate) fn whitening(mut self, ridge: f64) -> Matrix {
        self.directions.scale_columns(&self.damping(ridge));
        self.directions
    }

    /// From a matrix `root` with `root · rootᵀ = XᵀX`.
    fn of_columns(root: &Matrix, cutoff: f64) -> Result<Self> {
        let svd = linalg::svd(root.view())?;
        Self::leading(
            &svd.u,
            svd.values.iter().map(|value| value * value).collect(),
            cutoff,
        )
    }

    /// Keeps the `vectors` whose `squares` are above `cutoff` times the first.
    pub(crate) fn leading(vectors: &Matrix, mut squares: Vec<f64>, cutoff: f64) -> Result<Self> {
        let floor = (cutoff * squares[0]).max(0.0);
        squares.retain(|&square| square > floor);
        if squares.is_empty() {
            return Ok(Self {
                directions: Matrix::zeros(vectors.rows(), 1)?,
                squares: vec![0.0],
            });
        }
        Ok(Self {
            directions: vectors.view().columns(0..squares.len()).to_matrix(),
            squares,
        })
    }

    pub(crate) fn damping(&self, ridge: f64) -> Vec<f64> {
        damping(&self.squares, ridge)
    }
}

/// `1/value`, with 0 for 0.
pub(crate) fn inverse(value: f64) -> f64 {
    if value > 0.0 { value.recip() } else { 0.0 }
}

pub(crate) fn is_uneven(variances: &[f64]) -> bool {
    let largest = variances.iter().copied().fold(0.0, f64::max);
    variances
        .iter()
        .any(|&variance| variance > 0.0 && variance * UNEVEN < largest)
}
