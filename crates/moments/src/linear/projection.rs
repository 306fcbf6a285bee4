use polyad_tensor_core::parallel::steps;
use polyad_tensor_core::{self as tensor_core, Matrix, MatrixMut, MatrixRef, linalg, record};

use crate::error::check_model;
use crate::{Error, Moments, Result, samples};

/// Among columns of one scale, a variance below this share of the largest is rounding error.
pub(super) const NEGLIGIBLE: f64 = 1e-12;

/// The entries that are centred at once.
const CENTERED: usize = 1 << 15;

/// The map `z = (x − mean)·matrix` on rows.
///
/// ```
/// use polyad_moments::{Moments, Projection, tensor_core::MatrixRef};
///
/// // The third column is the sum of the others.
/// let x = MatrixRef::new(
///     4,
///     3,
///     &[1.0, 0.0, 1.0, 0.0, 5.0, 5.0, 2.0, 2.0, 4.0, 7.0, 1.0, 8.0],
/// )?;
/// let z = Projection::whitening(&Moments::of(2, x)?)?.transform(x)?;
/// let covariance = Moments::of(2, z.view())?.covariance()?;
/// assert!(
///     z.cols() == 2
///         && (covariance[[1, 1]] - 1.0).abs() < 1e-12
///         && covariance[[0, 1]].abs() < 1e-12
/// );
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Projection {
    mean: Vec<f64>,
    matrix: Matrix,
}

record!(Projection { mean: Vec<f64>, matrix: Matrix } => Projection::new);

impl Projection {
    /// The map with a row of `matrix` for each entry of `mean`.
    ///
    /// # Errors
    /// Sizes that disagree or are 0; a number that is not finite.
    pub fn new(mean: Vec<f64>, matrix: Matrix) -> Result<Self> {
        check_model(
            "a projection",
            mean.len() == matrix.rows() && !matrix.as_slice().is_empty(),
            &[&mean, matrix.as_slice()],
        )?;
        Ok(Self { mean, matrix })
    }

    /// A map to mean 0 and covariance `I`, whatever the scales of the columns. It has an output for
    /// each direction that varies.
    ///
    /// # Errors
    /// Moments below order 2; no samples, or equal ones.
    pub fn whitening(moments: &Moments) -> Result<Self> {
        Self::whiten(moments.mean()?, &moments.covariance()?)
    }

    pub(crate) fn whiten(mean: Vec<f64>, covariance: &Matrix) -> Result<Self> {
        let root = inverse_root(covariance)?;
        if root.cols() == 0 {
            Err(Error::Constant { what: "samples" })
        } else {
            Self::new(mean, root)
        }
    }

    /// The number of columns of the input.
    pub fn inputs(&self) -> usize {
        self.matrix.rows()
    }

    /// The number of columns of the output.
    pub fn outputs(&self) -> usize {
        self.matrix.cols()
    }

    /// The point that maps to 0.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// A column of weights for each output.
    pub fn matrix(&self) -> &Matrix {
        &self.matrix
    }

    /// Applies the map to each row of `x`.
    ///
    /// # Errors
    /// No rows; a wrong number of columns; an entry that is not finite.
    pub fn transform(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        samples::check_width(x, self.inputs())?;
        samples::map(x.rows(), self.outputs(), |rows| {
            Ok(self.apply(x.row_range(rows))?)
        })
    }

    /// The image of a panel that has been checked.
    pub(crate) fn apply(&self, x: MatrixRef<'_>) -> tensor_core::Result<Matrix> {
        // A centred copy of a whole wide panel would be fresh pages from the kernel each time.
        let mut images = Matrix::zeros(x.rows(), self.outputs())?;
        let step = (CENTERED / self.inputs()).max(32);
        for (rows, out) in
            steps(0..x.rows(), step).zip(images.as_mut_slice().chunks_mut(step * self.outputs()))
        {
            MatrixMut::new(rows.len(), self.outputs(), out)?.assign_product(
                samples::shifted(x.row_range(rows), &self.mean)?.view(),
                self.matrix.view(),
            );
        }
        Ok(images)
    }

    /// This map, followed by a product with `matrix`.
    pub(crate) fn then(&self, matrix: MatrixRef<'_>) -> Result<Self> {
        Self::new(self.mean.clone(), self.matrix.view().matmul(matrix)?)
    }

    /// The weights and biases in `x` of affine functions of `z`, each a row `(bias, weights)`.
    pub(crate) fn pull_back(&self, functions: MatrixRef<'_>) -> Result<(Matrix, Vec<f64>)> {
        let weights = functions
            .columns(1..functions.cols())
            .matmul(self.matrix.t())?;
        let biases = weights
            .view()
            .matvec(&self.mean)?
            .iter()
            .enumerate()
            .map(|(j, shift)| functions[[j, 0]] - shift)
            .collect();
        Ok((weights, biases))
    }
}

/// `W` with `Wᵀ·gram·W = I`, of as many columns as `gram` has rank, judged with its diagonal scaled
/// to 1.
pub(crate) fn inverse_root(gram: &Matrix) -> tensor_core::Result<Matrix> {
    let scales = Vec::from_iter(gram.diagonal().iter().map(|&square| {
        if square.is_normal() && square > 0.0 {
            square.sqrt().recip()
        } else {
            0.0
        }
    }));
    let mut scaled = gram.clone();
    scaled.scale_rows(&scales);
    scaled.scale_columns(&scales);
    let eigen = linalg::symmetric_eigen(scaled.view())?;
    let rank = eigen
        .values
        .iter()
        .take_while(|&&value| value > NEGLIGIBLE * eigen.values[0])
        .count();
    Matrix::from_fn(gram.rows(), rank, |i, j| {
        scales[i] * eigen.vectors[[i, j]] / eigen.values[j].sqrt()
    })
}

/// The Cholesky factor of a matrix that is well clear of singular.
pub(super) fn firm_factor(gram: &Matrix) -> Option<linalg::Cholesky> {
    let factor = linalg::Cholesky::new(gram.clone()).ok();
    factor.filter(|factor| factor.weakest_pivot() > 1e3 * NEGLIGIBLE)
}

/// A solution of normal equations, which may be singular.
pub(crate) fn solve(gram: &Matrix, right: MatrixRef<'_>) -> tensor_core::Result<Matrix> {
    match firm_factor(gram) {
        Some(factor) => Ok(factor.solve(right.to_matrix())),
        None => {
            inverse_root(gram).and_then(|root| root.view().matmul(root.t().matmul(right)?.view()))
        }
    }
}

/// Makes the largest entry of each column positive, and returns the signs that did it.
pub(crate) fn orient(columns: &mut Matrix) -> Vec<f64> {
    let mut largest = vec![0.0f64; columns.cols()];
    for row in columns.iter_rows() {
        for (largest, &entry) in largest.iter_mut().zip(row) {
            if entry.abs() > largest.abs() {
                *largest = entry;
            }
        }
    }
    let signs = Vec::from_iter(largest.into_iter().map(f64::signum));
    columns.scale_columns(&signs);
    signs
}
