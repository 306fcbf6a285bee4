//! What a pass asks of each slab.

use polyad_tensor_core::{Matrix, MatrixRef, Real, Tensor, TensorRef};
use serde::{Deserialize, Serialize};

use super::Sums;
use crate::Result;

/// What one pass asks of each slab. It is about as large as the model.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound = "T: Real")]
pub struct Request<T: Real> {
    pub(super) shape: Vec<usize>,
    /// Whether the mean and the spread of the entries are wanted too.
    pub(super) surveys: bool,
    pub(super) question: Question<T>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound = "T: Real")]
pub(super) enum Question<T: Real> {
    /// Product 0 is the core: the tensor times the transpose of each basis. The `ranges` follow.
    Project {
        bases: Vec<Option<Matrix<T>>>,
        ranges: Vec<ModeRange<T>>,
    },
    /// Product 0 is the unfolding along `mode` times the Khatri-Rao product of the other factors.
    Mttkrp {
        factors: Vec<Matrix<T>>,
        mode: usize,
    },
    /// The distance from a model, over the entries that are not NaN.
    Distance(Expansion<T>),
}

/// The tensor times the transposes of all bases but that of `mode`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound = "T: Real")]
pub(super) struct ModeRange<T: Real> {
    pub mode: usize,
    /// Where that product is too large, it is contracted with this tensor over all other modes.
    pub mixer: Option<Tensor<T>>,
}

/// A model, whose factors need not be orthonormal or of unit length.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound = "T: Real")]
pub(crate) enum Expansion<T: Real> {
    Cp(Vec<Matrix<T>>),
    Tucker(Tensor<T>, Vec<Option<Matrix<T>>>),
}

/// The indices that a slab spans.
#[derive(Clone, Copy)]
pub(super) struct Window<'a> {
    pub start: &'a [usize],
    pub shape: &'a [usize],
}

impl Window<'_> {
    /// The slab's rows of the `factor` of `mode`.
    pub(super) fn rows<T: Real>(self, factor: &Matrix<T>, mode: usize) -> MatrixRef<'_, T> {
        let start = self.start[mode];
        factor.view().row_range(start..start + self.shape[mode])
    }

    /// The slab's rows of each of the `bases` that exist, with their modes.
    pub(super) fn bases<T: Real>(
        self,
        bases: &[Option<Matrix<T>>],
    ) -> Vec<(usize, MatrixRef<'_, T>)> {
        let own = |mode: usize| Some((mode, self.rows(bases[mode].as_ref()?, mode)));
        (0..bases.len()).filter_map(own).collect()
    }

    /// The slab's part of a `core`, which is whole in the modes that have a basis.
    pub(super) fn part<'c, T: Real>(
        self,
        mut core: TensorRef<'c, T>,
        bases: &[Option<Matrix<T>>],
    ) -> Result<TensorRef<'c, T>> {
        for mode in (0..bases.len()).filter(|&mode| bases[mode].is_none()) {
            let start = self.start[mode];
            core = core.slice(mode, start..start + self.shape[mode])?;
        }
        Ok(core)
    }

    /// Where the slab's term starts in a product with all `bases` but that of the mode `kept`.
    pub(super) fn start_in<T: Real>(
        self,
        bases: &[Option<Matrix<T>>],
        kept: Option<usize>,
    ) -> Vec<usize> {
        let is_whole = |mode: usize| bases[mode].is_none() || kept == Some(mode);
        let start = |mode| if is_whole(mode) { self.start[mode] } else { 0 };
        (0..bases.len()).map(start).collect()
    }

    /// Records `scale · rows` as the slab's term of a `product` with a row for each index of `mode`.
    pub(super) fn put_rows<T: Real>(
        self,
        sums: &mut Sums,
        product: usize,
        mode: usize,
        rows: Matrix<T>,
        scale: f64,
    ) -> Result<()> {
        let shape = rows.shape();
        let start = vec![self.start[mode], 0];
        sums.put(product, start, rows.into_tensor(&shape)?, scale)
    }
}
