//! The products `Mₙ` of plain ALS, from a contraction that outlasts a sweep (Ma and Solomonik,
//! 2021).
//!
//! The tensor contracted with the factor that has just moved serves all other modes, until that
//! factor moves again. A sweep of three modes then takes one and a half passes, where the tree
//! takes two.

use std::ops::ControlFlow;

use polyad_tensor_core::parallel::for_rows;
use polyad_tensor_core::{Matrix, MatrixMut, MatrixRef, Real, vector};

use super::tree::{Visit, contract_fast, contract_slow, product};
use crate::Result;
use crate::data::Data;
use crate::source::Source;

/// With a shorter mode, reading the contraction again and again costs more than the saved pass.
const SHORTEST: usize = 96;

pub(super) struct Relay<'a, T: Real> {
    data: Data<'a, T>,
    /// The contracted mode, and the factor that it was contracted with.
    held: Option<(usize, Matrix)>,
    /// A row for each index of the other modes, and a column for each component.
    partial: Matrix<T>,
}

impl<'a, T: Real> Relay<'a, T> {
    /// A relay, if it pays and its contraction is at most half as large as the tensor.
    pub(super) fn new(source: Source<'a, T>, rank: usize) -> Result<Option<Self>> {
        let Source::Dense(data) = source else {
            return Ok(None);
        };
        let shape = data.x.shape();
        let pays = shape.len() > 2 && shape.iter().all(|&size| size >= SHORTEST.max(2 * rank));
        let partial = Matrix::zeros(0, rank)?;
        Ok(pays.then_some(Self {
            data,
            held: None,
            partial,
        }))
    }

    /// As [`pass`](super::tree::pass), over all modes.
    pub(super) fn pass(
        &mut self,
        factors: &mut [Matrix],
        visit: &mut Visit<'_>,
    ) -> Result<ControlFlow<()>> {
        for mode in 0..factors.len() {
            let (held, mut scales) = match self.reusable(factors).filter(|&(held, _)| held != mode)
            {
                Some(reusable) => reusable,
                None => {
                    let before = (mode + factors.len() - 1) % factors.len();
                    self.contract(before, &factors[before])?;
                    (before, vec![1.0; self.partial.cols()])
                }
            };
            let others = |modes: std::ops::Range<usize>| -> Result<Option<Matrix<T>>> {
                let own = Vec::from_iter(
                    modes
                        .filter(|&other| other != held)
                        .map(|other| factors[other].cast()),
                );
                (!own.is_empty()).then(|| product(&own)).transpose()
            };
            let mut products: Matrix = match (others(0..mode)?, others(mode + 1..factors.len())?) {
                (Some(slow), Some(fast)) => {
                    contract_fast(&contract_slow(&self.partial, &slow)?, &fast)?
                }
                (Some(slow), None) => contract_slow(&self.partial, &slow)?,
                (None, fast) => {
                    contract_fast(&self.partial, &fast.expect("there is a third mode"))?
                }
            }
            .into_cast();
            vector::scale(&mut scales, self.data.norm.recip());
            products.scale_columns(&scales);
            if visit(mode, products, factors)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// The contracted mode, and by what its columns have been multiplied, if nothing else has
    /// changed them.
    fn reusable(&self, factors: &[Matrix]) -> Option<(usize, Vec<f64>)> {
        let (mode, old) = self.held.as_ref()?;
        let lengths = factors[*mode].column_norms();
        let scales = Vec::from_iter(
            lengths
                .iter()
                .zip(old.column_norms())
                .map(|(new, old)| new / old),
        );
        let mut change = old.clone();
        change.scale_columns(&scales);
        change.add_scaled(-1.0, &factors[*mode]);
        let is_same = change
            .column_norms()
            .iter()
            .zip(&lengths)
            .all(|(change, length)| *change <= 1e-14 * length);
        is_same.then_some((*mode, scales))
    }

    fn contract(&mut self, mode: usize, factor: &Matrix) -> Result<()> {
        let x = self.data.x;
        let [size, rank] = factor.shape();
        let narrow = factor.cast::<T>();
        if self.partial.rows() != x.len() / size {
            self.partial = Matrix::zeros(x.len() / size, rank)?;
        }
        let inner: usize = x.shape()[mode + 1..].iter().product();
        if inner == 1 {
            self.partial
                .view_mut()
                .assign_product(x.as_matrix(mode)?, narrow.view());
        } else {
            let slabs: MatrixRef<'_, T> = x.as_matrix(mode + 1)?;
            for_rows(
                self.partial.as_mut_slice(),
                inner * rank,
                1,
                |range, out| {
                    for (slab, out) in range.zip(out.chunks_exact_mut(inner * rank)) {
                        let out =
                            MatrixMut::new(inner, rank, out).expect("the chunk has this size");
                        out.assign_product(
                            slabs.row_range(slab * size..(slab + 1) * size).t(),
                            narrow.view(),
                        );
                    }
                },
            );
        }
        self.held = Some((mode, factor.clone()));
        Ok(())
    }
}
