//! Answering a request for one slab, dense or sparse.

use polyad_tensor_core::{Real, ShapeDisplay};

use super::request::{Request, Window};
use super::sums::lies_within;
use super::{Slab, Sums, dense, sparse};
use crate::{Error, Result};

impl<T: Real> Request<T> {
    /// Computes what one `slab` contributes to this request. `start` is the index of the slab's
    /// first entry in the whole tensor.
    ///
    /// # Errors
    /// A slab that reaches beyond the tensor; an entry that is not finite, with its index in the
    /// whole tensor.
    pub fn answer(&self, slab: Slab<'_, T>, start: &[usize]) -> Result<Sums> {
        let shape = match &slab {
            Slab::Dense(x) => x.shape(),
            Slab::Sparse(x) => x.shape(),
        };
        if !lies_within(start, shape, &self.shape) {
            return Err(Error::Slabs(format!(
                "a slab of shape {} at {start:?} does not lie within a tensor of shape {}",
                ShapeDisplay(shape),
                ShapeDisplay(&self.shape)
            )));
        }
        let window = Window { start, shape };
        let mut sums = Sums::default();
        sums.covered = super::compress::count(shape);
        let answered = match slab {
            Slab::Dense(x) => dense::answer(self, x, window, &mut sums),
            Slab::Sparse(x) => sparse::answer(self, x, window, &mut sums),
        };
        match answered {
            Err(Error::Tensor(polyad_tensor_core::Error::NonFinite { index, value })) => {
                let index = index
                    .iter()
                    .zip(start)
                    .map(|(i, start)| i + start)
                    .collect();
                Err(polyad_tensor_core::Error::NonFinite { index, value }.into())
            }
            answered => answered.map(|()| sums),
        }
    }
}
