//! Large slices in a few directions, on which a sweep costs no pass over the data.

use std::borrow::Cow;

use polyad_tensor_core::linalg::qr;
use polyad_tensor_core::{Matrix, Random, vector};

use super::point::{Point, each_slice};
use super::slices::{Slice, Slices};
use crate::Result;

/// From this many entries, a sketch pays. It has these directions beyond twice the rank, and is
/// found by these steps of subspace iteration.
const LARGE: usize = 1 << 17;
const SPARE_DIRECTIONS: usize = 8;
const POWER_STEPS: usize = 2;

impl Slices {
    /// A basis of the leading directions of the rows, if the slices are large and have no gaps.
    pub(super) fn leading_directions(&self, rank: usize, seed: u64) -> Result<Option<Matrix>> {
        let size = 2 * rank + SPARE_DIRECTIONS;
        let is_large = self.rows() * self.width() >= LARGE && self.width() >= 4 * size;
        if self.gap_count() > 0 || !is_large {
            return Ok(None);
        }
        let mut basis = Random::new(seed).normal_matrix(self.width(), size)?;
        for _ in 0..POWER_STEPS {
            let mut next = Matrix::zeros(size, self.width())?;
            for (slice, image) in self.each.iter().zip(self.in_basis(&basis)?.each) {
                next.view_mut()
                    .add_product(1.0, image.values.t(), slice.values.view());
            }
            basis = qr(next.t())?.q;
        }
        Ok(Some(basis))
    }

    /// The slices `Xₖ·basis`, whose loadings are in that basis too.
    pub(super) fn in_basis(&self, basis: &Matrix) -> Result<Self> {
        let images = each_slice(self, basis.cols(), |_, slice| {
            Ok(Slice {
                values: slice.values.view().matmul(basis.view())?,
                gaps: Vec::new(),
            })
        })?;
        let squares = |image: &Slice| vector::norm(image.values.as_slice()).powi(2);
        Ok(Self {
            squares: images.iter().map(squares).sum(),
            ..self.with(images)
        })
    }

    /// A sketch that has the error and the slopes of these slices at `point`, and nearly so around
    /// it. To the `leading` directions it adds the loadings `C` and the `Σ XₖᵀBₖ·diag(A[k])`.
    pub(super) fn around(&self, point: &Point, leading: &Matrix) -> Result<Self> {
        let (_, products) = point.loading_equations(self)?;
        let rows = (0..self.width())
            .flat_map(|i| [leading, &point.loadings, &products].map(|part| part.row(i)));
        let size = leading.cols() + 2 * point.rank();
        let directions = Matrix::from_vec(self.width(), size, rows.flatten().copied().collect())?;
        let basis = qr(directions.view())?.q;
        Ok(Self {
            each: self.in_basis(&basis)?.each,
            basis: Some(basis),
            ..*self
        })
    }

    /// `Qᵀ·loadings`, by which the slices can be multiplied.
    pub(super) fn lowered<'a>(&self, loadings: &'a Matrix) -> Result<Cow<'a, Matrix>> {
        Ok(match &self.basis {
            Some(basis) => Cow::Owned(basis.t().matmul(loadings.view())?),
            None => Cow::Borrowed(loadings),
        })
    }

    /// `Q·products`, which has a row for each row of the loadings.
    pub(super) fn lifted(&self, products: Matrix) -> Result<Matrix> {
        Ok(match &self.basis {
            Some(basis) => basis.view().matmul(products.view())?,
            None => products,
        })
    }
}
