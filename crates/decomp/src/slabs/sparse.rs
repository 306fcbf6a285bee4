//! The answers of a sparse slab, which is never made dense. They are computed in `f64`.

use polyad_tensor_core::{
    Matrix, MatrixRef, Real, Scaled, SparseTensor, Tensor, TensorRef, inner, mode_product,
    mode_products, vector,
};

use super::request::{Expansion, ModeRange, Question, Window};
use super::sums::Spread;
use super::{Request, Sums};
use crate::{Cp, Result};

pub(super) fn answer<T: Real>(
    request: &Request<T>,
    x: &SparseTensor<T>,
    window: Window<'_>,
    sums: &mut Sums,
) -> Result<()> {
    let x = x.with_values::<f64>(vector::cast(x.values()))?;
    sums.spread = Spread::of_zeros(sums.covered - x.entry_count() as f64);
    if x.entry_count() > 0 {
        let values = Scaled::new(TensorRef::new(&[x.entry_count()], x.values())?)?;
        let stored = Spread::of(&Vec::from_iter(values.view().iter()), values.scale());
        sums.spread = sums.spread.merge(stored);
    }
    match &request.question {
        Question::Project { bases, ranges } => project(&x, bases, ranges, window, sums),
        Question::Mttkrp { factors, mode } => {
            let rows = x.mttkrp(&views(&own_rows(factors, window)), *mode)?;
            window.put_rows(sums, 0, *mode, rows, 1.0)
        }
        Question::Distance(model) => {
            sums.distance = distance(&x, model, window)?;
            Ok(())
        }
    }
}

fn views(factors: &[Matrix]) -> Vec<MatrixRef<'_>> {
    factors.iter().map(Matrix::view).collect()
}

fn own_rows<T: Real>(factors: &[Matrix<T>], window: Window<'_>) -> Vec<Matrix> {
    let own = |(mode, factor)| window.rows(factor, mode).to_matrix().into_cast();
    factors.iter().enumerate().map(own).collect()
}

/// The slab's rows of each basis, or the identity. That of the mode `unread` may be left out.
fn own_bases<T: Real>(
    bases: &[Option<Matrix<T>>],
    window: Window<'_>,
    unread: Option<usize>,
) -> Result<Vec<Matrix>> {
    let own = |mode: usize| match &bases[mode] {
        Some(basis) => Ok(window.rows(basis, mode).to_matrix().into_cast()),
        None if unread == Some(mode) => Ok(Matrix::identity(1)?),
        None => Ok(Matrix::identity(window.shape[mode])?),
    };
    (0..bases.len()).map(own).collect()
}

fn project<T: Real>(
    x: &SparseTensor,
    bases: &[Option<Matrix<T>>],
    ranges: &[ModeRange<T>],
    window: Window<'_>,
    sums: &mut Sums,
) -> Result<()> {
    let all_but = |mode: usize| -> Result<Tensor> {
        let own = own_bases(bases, window, Some(mode))?;
        let mut shape = Vec::from_iter(own.iter().map(Matrix::cols));
        shape[mode] = window.shape[mode];
        let unfolded = x.project_others(&views(&own), mode)?;
        Ok(Tensor::fold(unfolded.view(), mode, &shape)?)
    };
    // The mode that stays while the others are projected is the one that leaves the least.
    let excess = |&mode: &usize| match &bases[mode] {
        Some(basis) => (1, window.shape[mode] / basis.cols()),
        None => (0, usize::MAX - window.shape[mode]),
    };
    let last = (0..bases.len()).min_by_key(excess).unwrap_or(0);
    let mut core = all_but(last)?;
    if let Some(basis) = &bases[last] {
        let basis: Matrix = window.rows(basis, last).to_matrix().into_cast();
        core = mode_product(core.view(), basis.t(), last)?;
    }
    sums.put(0, window.start_in(bases, None), core, 1.0)?;

    for (product, &ModeRange { mode, ref mixer }) in (1..).zip(ranges) {
        let Some(mixer) = mixer else {
            let start = window.start_in(bases, Some(mode));
            sums.put(product, start, all_but(mode)?, 1.0)?;
            continue;
        };
        let mixer: Matrix = window.part(mixer.view(), bases)?.unfold(mode)?.into_cast();
        let unfolded = x.project_others(&views(&own_bases(bases, window, None)?), mode)?;
        let rows = unfolded.view().matmul(mixer.t())?;
        window.put_rows(sums, product, mode, rows, 1.0)?;
    }
    Ok(())
}

/// The model's norm at the absent entries is a difference of squares, which is noise below `√ε`.
fn distance<T: Real>(x: &SparseTensor, model: &Expansion<T>, window: Window<'_>) -> Result<f64> {
    let (values, norm) = match model {
        Expansion::Cp(factors) => {
            let factors = own_rows(factors, window);
            let ones = vec![1.0; factors[0].cols()];
            let values = x.cp_values(&ones, &views(&factors))?;
            (values, Cp::<f64>::from_columns(ones, factors)?.norm())
        }
        Expansion::Tucker(core, factors) => {
            let core: Tensor = window.part(core.view(), factors)?.to_tensor()?.into_cast();
            let factors = own_bases(factors, window, None)?;
            let values = x.tucker_values(core.view(), &views(&factors))?;
            let grams = factors.iter().map(|factor| factor.view().gram());
            let grams = grams.collect::<Result<Vec<_>, _>>()?;
            let core = Scaled::new(core.view())?;
            let grams = Vec::from_iter(grams.iter().map(Matrix::view).enumerate());
            let squares = inner(core.view(), mode_products(core.view(), &grams)?.view())?;
            (values, core.scale() * squares.max(0.0).sqrt())
        }
    };
    let unit = norm.max(x.norm()).max(f64::MIN_POSITIVE);
    let mut stored = 0.0;
    let mut absent = (norm / unit).powi(2);
    for (entry, value) in x.values().iter().zip(values) {
        stored += (entry / unit - value / unit).powi(2);
        absent -= (value / unit).powi(2);
    }
    Ok(unit * (stored + absent.max(0.0)).sqrt())
}
