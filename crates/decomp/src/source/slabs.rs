//! A tensor in slabs as the solvers see it: through passes, or through its compression.

use polyad_tensor_core::{Matrix, MatrixRef, Real, Tensor, mode_products, vector};

use crate::cp::mttkrp;
use crate::slabs::compress::Compression;
use crate::slabs::{Expansion, Reader};
use crate::{Error, ModeBasis, Result};

/// For what would take single entries or slices out of the slabs.
pub(crate) const NEEDS_ENTRIES: Error =
    Error::Unsupported("this needs a tensor in memory, and not one in slabs");

/// The tensor of a reader, divided by `scale`. It counts as having norm 1, unless it is zero.
#[derive(Clone, Copy)]
pub(crate) struct Slabbed<'a, T: Real> {
    pub reader: &'a Reader<'a, T>,
    pub scale: f64,
    /// What answers in place of a pass, as if all that it lost were orthogonal to every model.
    stand_in: Option<&'a Compression<T>>,
}

impl<'a, T: Real> Slabbed<'a, T> {
    pub(crate) fn exact(reader: &'a Reader<'a, T>, scale: f64) -> Self {
        Self {
            reader,
            scale,
            stand_in: None,
        }
    }

    pub(crate) fn compressed(reader: &'a Reader<'a, T>, compression: &'a Compression<T>) -> Self {
        Self {
            stand_in: Some(compression),
            ..Self::exact(reader, reader.norm())
        }
    }

    /// `tensor/scale`, in `f64`.
    fn shrunk<U: Real>(&self, tensor: &Tensor<U>) -> Tensor {
        let mut tensor = tensor.cast::<f64>();
        let entries = tensor.as_mut_slice().iter_mut();
        entries.for_each(|entry| *entry /= self.scale);
        tensor
    }

    /// The unfolding along `mode` times the Khatri-Rao product of the other `factors`.
    pub(crate) fn mttkrp(&self, factors: &[Matrix], mode: usize) -> Result<Matrix> {
        let Some(compression) = self.stand_in else {
            let products = self.reader.mttkrp(factors, mode)?;
            return Ok(self.shrunk(&products).into_matrix());
        };
        let core = self.shrunk(&compression.core);
        let products = mttkrp(core.view(), &mut compression.coordinates(factors)?, mode)?;
        compression.lift(products, mode)
    }

    /// The distance from the CP model of `factors`.
    pub(crate) fn distance(&self, mut factors: Vec<Matrix>) -> Result<f64> {
        let Some(compression) = self.stand_in else {
            vector::scale(factors[0].as_mut_slice(), self.scale);
            let model = Expansion::Cp(factors.into_iter().map(Matrix::into_cast).collect());
            return Ok(self.reader.compare(model)?.distance / self.scale);
        };
        compression.distance(self.shrunk(&compression.core).view(), factors)
    }

    /// The leading left singular vectors of the compressed tensor along `mode`.
    pub(super) fn basis(&self, mode: usize, rank: usize) -> Result<ModeBasis<T>> {
        let compression = self.stand_in.ok_or(NEEDS_ENTRIES)?;
        let core = self.shrunk(&compression.core).into_cast::<T>();
        let mut basis = ModeBasis::new(core.view(), mode, rank.min(core.shape()[mode]))?;
        basis.vectors = compression.lift(basis.vectors, mode)?;
        Ok(basis)
    }

    /// `X ×ₖ Uₖᵀ` over the modes `k` that have a factor.
    pub(super) fn compress(&self, factors: &[Option<MatrixRef<'_, T>>]) -> Result<Tensor<T>> {
        let Some(compression) = self.stand_in else {
            let bases = factors
                .iter()
                .map(|factor| factor.map(MatrixRef::to_matrix));
            return Ok(self
                .shrunk(&self.reader.project(bases.collect())?)
                .into_cast());
        };
        let mut products = Vec::new();
        for (mode, (factor, basis)) in factors.iter().zip(&compression.bases).enumerate() {
            products.push(match (factor, basis) {
                (Some(factor), Some(basis)) => (mode, factor.t().matmul(basis.view())?),
                (Some(factor), None) => (mode, factor.t().to_matrix()),
                (None, Some(basis)) => (mode, basis.clone()),
                (None, None) => continue,
            });
        }
        let products = Vec::from_iter(products.iter().map(|(mode, u)| (*mode, u.view())));
        let core = self.shrunk(&compression.core).into_cast::<T>();
        Ok(mode_products(core.view(), &products)?)
    }
}
