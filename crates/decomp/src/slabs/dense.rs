//! The answers of a dense slab.

use polyad_tensor_core::{
    Matrix, MatrixRef, Real, Scaled, Tensor, TensorRef, distance, mode_cross, mode_products,
};

use super::request::{Expansion, ModeRange, Question, Window};
use super::sums::Spread;
use super::{Request, Sums};
use crate::Result;
use crate::cp::{expand, mttkrp};

pub(super) fn answer<T: Real>(
    request: &Request<T>,
    x: TensorRef<'_, T>,
    window: Window<'_>,
    sums: &mut Sums,
) -> Result<()> {
    let x = x.to_contiguous()?;
    let x = x.view();
    let scaled = match (Scaled::new(x), &request.question) {
        (Err(_), Question::Distance(model)) => return compare_around_gaps(x, model, window, sums),
        (scaled, _) => scaled?,
    };
    if request.surveys {
        sums.spread = spread(&scaled);
    }
    match &request.question {
        Question::Project { bases, ranges } => project(&scaled, bases, ranges, window, sums),
        Question::Mttkrp { factors, mode } => {
            let own = |(mode, factor)| window.rows(factor, mode).to_matrix().into_cast();
            let mut factors = Vec::from_iter(factors.iter().enumerate().map(own));
            let rows = mttkrp(scaled.view(), &mut factors, *mode)?;
            window.put_rows(sums, 0, *mode, rows, scaled.scale())
        }
        Question::Distance(model) => {
            sums.distance = distance(x, expanded(model, window)?.view())?;
            Ok(())
        }
    }
}

fn spread<T: Real>(x: &Scaled<'_, T>) -> Spread {
    let values = x.view().as_slice().expect("the slab is contiguous");
    Spread::of(values, x.scale())
}

/// Only two products touch the whole slab: that with the basis which shrinks it most serves the
/// core and the ranges of all other modes.
fn project<T: Real>(
    x: &Scaled<'_, T>,
    bases: &[Option<Matrix<T>>],
    ranges: &[ModeRange<T>],
    window: Window<'_>,
    sums: &mut Sums,
) -> Result<()> {
    let mut own = window.bases(bases);
    let ratio = |basis: &MatrixRef<'_, T>| basis.cols() as f64 / basis.rows() as f64;
    own.sort_by(|(_, a), (_, b)| ratio(a).total_cmp(&ratio(b)));
    let shrinking = own.iter().take(1).filter(|(_, basis)| ratio(basis) < 1.0);
    let (first, rest) = own.split_at(shrinking.count());
    let partial = compress(x.view(), first)?;
    let core = compress(partial.view(), rest)?;
    sums.put(0, window.start_in(bases, None), core, x.scale())?;

    for (product, &ModeRange { mode, ref mixer }) in (1..).zip(ranges) {
        let is_first = first.iter().any(|&(other, _)| other == mode);
        let y = if is_first { x.view() } else { partial.view() };
        let others = rest.iter().copied().filter(|&(other, _)| other != mode);
        let Some(mixer) = mixer else {
            let term = compress(y, &others.collect::<Vec<_>>())?;
            sums.put(product, window.start_in(bases, Some(mode)), term, x.scale())?;
            continue;
        };
        // Where the slab is thinner than a basis, it is the mixer that the basis shrinks.
        let (thick, thin): (Vec<_>, Vec<_>) = others.partition(|(_, basis)| ratio(basis) < 1.0);
        let mixer = mode_products(window.part(mixer.view(), bases)?, &thin)?;
        let rows = mode_cross(compress(y, &thick)?.view(), mixer.view(), mode)?;
        window.put_rows(sums, product, mode, rows, x.scale())?;
    }
    Ok(())
}

fn compress<T: Real>(
    x: TensorRef<'_, T>,
    bases: &[(usize, MatrixRef<'_, T>)],
) -> Result<Tensor<T>> {
    crate::tucker::compress(x, bases.iter().copied())
}

/// The model's entries in the slab.
fn expanded<T: Real>(model: &Expansion<T>, window: Window<'_>) -> Result<Tensor<T>> {
    match model {
        Expansion::Cp(factors) => {
            let own = |(mode, factor)| window.rows(factor, mode);
            expand(&Vec::from_iter(factors.iter().enumerate().map(own)))
        }
        Expansion::Tucker(core, factors) => Ok(mode_products(
            window.part(core.view(), factors)?,
            &window.bases(factors),
        )?),
    }
}

fn compare_around_gaps<T: Real>(
    x: TensorRef<'_, T>,
    model: &Expansion<T>,
    window: Window<'_>,
    sums: &mut Sums,
) -> Result<()> {
    let model = expanded(model, window)?;
    let mut filled = x.to_tensor()?;
    for (entry, &value) in filled.as_mut_slice().iter_mut().zip(model.as_slice()) {
        if entry.is_nan() {
            *entry = value;
        }
    }
    filled.view().check_finite()?;
    sums.distance = distance(filled.view(), model.view())?;
    let observed = Vec::from_iter(x.iter().filter(|entry| !entry.is_nan()));
    if !observed.is_empty() {
        sums.spread = spread(&Scaled::new(TensorRef::new(&[observed.len()], &observed)?)?);
    }
    Ok(())
}
