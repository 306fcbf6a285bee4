//! The linear map from the coefficients of whitened features to those of `φ`.

use polyad_tensor_core::{Matrix, Tensor, mode_product};

use crate::Result;

pub(crate) enum Map<'a> {
    Dense(Matrix),
    /// Substitutions and products, which for a few columns cost much less than the matrix would.
    Implicit {
        shape: [usize; 2],
        apply: Box<dyn Fn(Matrix) -> Result<Matrix> + 'a>,
    },
}

impl<'a> Map<'a> {
    pub(crate) fn implicit(
        shape: [usize; 2],
        apply: impl Fn(Matrix) -> Result<Matrix> + 'a,
    ) -> Self {
        Self::Implicit {
            shape,
            apply: Box::new(apply),
        }
    }

    pub(crate) fn shape(&self) -> [usize; 2] {
        match self {
            Self::Dense(matrix) => matrix.shape(),
            Self::Implicit { shape, .. } => *shape,
        }
    }

    /// `map · columns`.
    pub(crate) fn apply(&self, columns: Matrix) -> Result<Matrix> {
        match self {
            Self::Dense(matrix) => Ok(matrix.view().matmul(columns.view())?),
            Self::Implicit { apply, .. } => apply(columns),
        }
    }

    /// `core ×₀ map`.
    pub(crate) fn apply_to_slices(&self, core: Tensor) -> Result<Tensor> {
        if let Self::Dense(matrix) = self {
            return Ok(mode_product(core.view(), matrix.view(), 0)?);
        }
        let shape = [&self.shape()[..1], &core.shape()[1..]].concat();
        Ok(self.apply(core.into_matrix())?.into_tensor(&shape)?)
    }

    pub(crate) fn into_matrix(self) -> Result<Matrix> {
        match self {
            Self::Dense(matrix) => Ok(matrix),
            Self::Implicit { shape, apply } => apply(Matrix::identity(shape[1])?),
        }
    }
}
