//! Recognising data without outliers, which needs only least squares.

use polyad_tensor_core::{linalg, vector};

use super::cauchy::{Cauchy, Descent, weighted_factors};
use super::reject;
use crate::{Cp, CpStart, Result};

const SWEEPS: usize = 50;
const TOLERANCE: f64 = 1e-4;
/// The root mean square of Gaussian residuals is within this factor of what their median implies.
const GAUSSIAN: f64 = 1.1;
/// A slice with more leverage than this has a component nearly to itself.
const MOST_LEVERAGE: f64 = 0.5;
/// Leverage says something only in a mode with this many slices for each component.
const SLICES: usize = 4;

/// The least-squares fit of `rank`, if it leaves Gaussian noise and has absorbed no outlier.
pub(super) fn least_squares(cauchy: &Cauchy<'_>, rank: usize) -> Result<Option<Descent>> {
    let entries = cauchy.entries;
    let is_long = |size: usize| size >= SLICES * rank;
    if entries.observed.is_some() || !entries.x.shape().iter().copied().any(is_long) {
        return Ok(None);
    }
    let params = Cp::params(rank)
        .seed(cauchy.seed)
        .observer(cauchy.observer.clone());
    let params = params
        .brief::<f64>(rank, None)
        .max_sweeps(SWEEPS)
        .tolerance(TOLERANCE);
    // A matrix has no local optima.
    let params = match entries.x.order() {
        2 => params.start(CpStart::Svd).restarts(0),
        _ => params,
    };
    let model = params.fit(entries.x.view())?.model;
    for factor in model
        .factors()
        .iter()
        .filter(|factor| is_long(factor.rows()))
    {
        let basis = linalg::qr(factor.view())?.q;
        if basis
            .iter_rows()
            .any(|row| vector::dot(row, row) > MOST_LEVERAGE)
        {
            return Ok(None);
        }
    }
    let descent = cauchy.at(weighted_factors(&model))?;
    let residuals = &descent.residuals;
    let spread = vector::norm(residuals) / (residuals.len() as f64).sqrt();
    let is_clean = spread <= GAUSSIAN * entries.deviation(residuals)
        && !reject::kept(cauchy, &model.reconstruct()?).contains(&false);
    Ok(is_clean.then_some(descent))
}
