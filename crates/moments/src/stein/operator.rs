use polyad_decomp::SymmetricOperator;
use polyad_tensor_core::{self as tensor_core, Matrix, MatrixRef};

use crate::{Error, Labels, Result, ScoreFunction, SteinSums};

/// `E[y·Sₘ(x)]` as an operator, for dimensions in which the tensor would not fit. Each product is
/// one pass over the samples.
///
/// ```
/// use polyad_decomp::SymmetricCp;
/// use polyad_moments::{
///     Gaussian, SteinMoment,
///     tensor_core::{Matrix, Random},
/// };
///
/// let (x, score): (Matrix, _) = (
///     Random::new(0).normal_matrix(5000, 8)?,
///     Gaussian::standard(8)?,
/// );
/// let y = Vec::from_iter(x.iter_rows().map(|x| x[5].sin()));
/// let operator = SteinMoment::params(3).operator(&score, x.view(), &y)?;
/// let found = SymmetricCp::params(1)
///     .tolerance(1e-6)
///     .fit_operator(&operator)?
///     .model;
/// assert!(found.vectors()[[5, 0]].abs() > 0.99);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
pub struct SteinOperator<'a> {
    score: &'a dyn ScoreFunction,
    x: MatrixRef<'a>,
    y: &'a [f64],
    /// The empty sums of the last pass, which know the control variates.
    pass: SteinSums,
}

impl<'a> SteinOperator<'a> {
    pub(super) fn new(
        score: &'a dyn ScoreFunction,
        x: MatrixRef<'a>,
        y: &'a [f64],
        pass: SteinSums,
    ) -> Self {
        Self { score, x, y, pass }
    }

    fn product(&self, vectors: MatrixRef<'_>) -> Result<Matrix> {
        let mut images = Matrix::zeros(vectors.rows(), vectors.cols())?;
        for rows in SteinSums::blocks(self.score, self.x.rows()) {
            let z = self.pass.inputs(self.score, self.x, rows.clone())?;
            let residuals = self
                .pass
                .residuals(&z, &Labels::from(self.y).rows(rows, 1)?)?;
            images.add_scaled(
                1.0 / self.x.rows() as f64,
                &self
                    .score
                    .applied(self.pass.order, z.view(), residuals.as_slice(), vectors)?,
            );
        }
        Ok(images)
    }
}

impl SymmetricOperator for SteinOperator<'_> {
    fn size(&self) -> usize {
        self.score.dimension()
    }

    fn order(&self) -> usize {
        self.pass.order
    }

    fn apply(&self, vectors: MatrixRef<'_>) -> tensor_core::Result<Matrix> {
        self.product(vectors).map_err(|error| match error {
            Error::Tensor(error) => error,
            _ => tensor_core::Error::ShapeMismatch {
                operation: "this score function",
                left: self.x.shape().to_vec(),
                right: vectors.shape().to_vec(),
            },
        })
    }
}
