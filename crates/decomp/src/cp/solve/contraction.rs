//! What CP needs of its data: the products `Mₙ = X₍ₙ₎ · (Khatri-Rao product of the other factors)`,
//! and the error of a model. The tensor counts as having norm 1.

use std::any::Any;
use std::borrow::Cow;
use std::ops::ControlFlow;

use polyad_tensor_core::{Matrix, Real, TensorRef, vector};

use super::{residual, tree};
use crate::Result;
use crate::cp::expand_part;
use crate::data::Data;
use crate::source::{Source, Sparse};

pub(super) use super::tree::Visit;

/// Visits each of the rising modes `wanted` in turn, with `Mₙ` for the factors as they then are.
pub(super) fn pass<T: Real>(
    source: Source<'_, T>,
    wanted: &[usize],
    factors: &mut [Matrix],
    visit: &mut Visit<'_>,
) -> Result<ControlFlow<()>> {
    for &mode in wanted {
        let products = match source {
            Source::Dense(data) => return tree::pass(data, wanted, factors, visit),
            Source::Sparse(data) => sparse_products(data, factors, mode)?,
            Source::Slabs(data) => data.mttkrp(factors, mode)?,
        };
        if visit(mode, products, factors)?.is_break() {
            return Ok(ControlFlow::Break(()));
        }
    }
    Ok(ControlFlow::Continue(()))
}

/// `Mₙ` of a contiguous tensor, at its own scale.
pub(crate) fn mttkrp<T: Real>(
    x: TensorRef<'_, T>,
    factors: &mut [Matrix],
    mode: usize,
) -> Result<Matrix> {
    let data = Data {
        x,
        observed: None,
        norm: 1.0,
        scale: 1.0,
    };
    let mut found = None;
    let mut keep = |_, products, _: &mut [Matrix]| {
        found = Some(products);
        Ok(ControlFlow::Break(()))
    };
    tree::pass(data, &[mode], factors, &mut keep).map(drop)?;
    Ok(found.expect("a pass visits the mode that is wanted"))
}

fn sparse_products<T: Real>(
    data: Sparse<'_, T>,
    factors: &[Matrix],
    mode: usize,
) -> Result<Matrix> {
    // The factors of a sparse tensor may be as large as its entries, so `f64` ones are not copied.
    let narrow = factors.iter().map(|factor| {
        let same = (factor as &dyn Any).downcast_ref::<Matrix<T>>();
        same.map_or_else(|| Cow::Owned(factor.cast()), Cow::Borrowed)
    });
    let narrow = Vec::from_iter(narrow);
    let views = Vec::from_iter(narrow.iter().map(|factor| factor.view()));
    let mut products: Matrix = data.x.mttkrp(&views, mode)?.into_cast();
    vector::scale(products.as_mut_slice(), data.norm.recip());
    Ok(products)
}

/// The relative error of `factors` over the observed entries, free of the cancellation in
/// `1 − 2⟨X, X̂⟩ + ‖X̂‖²`.
pub(crate) fn true_error<T: Real>(source: Source<'_, T>, factors: &[Matrix]) -> Result<f64> {
    let mut factors = factors.to_vec();
    vector::scale(factors[0].as_mut_slice(), source.norm());
    match source {
        Source::Dense(data) => {
            let factors: Vec<Matrix<T>> = factors.into_iter().map(Matrix::into_cast).collect();
            data.error_of(|mode, range| expand_part(&factors, mode, range))
        }
        Source::Sparse(data) if data.norm > 0.0 => {
            Ok(residual::squares(data, &factors)?.sqrt() / data.norm)
        }
        Source::Slabs(data) if data.scale > 0.0 => data.distance(factors),
        Source::Sparse(_) | Source::Slabs(_) => Ok(0.0),
    }
}
