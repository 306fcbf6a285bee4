//! Tucker with a non-negative core and non-negative factors.
//!
//! An orthonormal fit comes first. It chooses the ranks that were left out, stands in for the data
//! while the starts race, and guesses the gaps. Only the best start then sweeps over the data.

mod descent;
mod nnls;
mod starts;

use polyad_tensor_core::{Matrix, Real, Stop, Tensor, linalg, vector};

use self::descent::{Descent, Parts, Problem};
use self::nnls::times;
use super::{Form, TuckerFit, TuckerParams, check_parts, invalid};
use crate::convergence::Convergence;
use crate::data::Data;
use crate::source::Source;
use crate::{Error, Result, Tucker};

const MAX_SWEEPS: usize = 2000;
/// A core with more entries makes every sweep costly, so it gets no random starts and fewer sweeps.
const SMALL_CORE: usize = 4096;
const MAX_COSTLY_SWEEPS: usize = 200;
/// What the orthonormal model's guess at a gap weighs beside a reading. Without it, a weak
/// component could take any value where nothing is observed.
const GUESS_WEIGHT: f64 = 0.1;

const OUT_OF_REACH: Error = Error::Unsupported(
    "no non-negative model is within the bound on the error, which the negative entries or rounding exceed; allow more",
);

impl<T: Real> Tucker<T> {
    /// Joins a non-negative core and one non-negative factor, or `None`, for each of its modes.
    ///
    /// # Errors
    /// [`Error::InvalidModel`] unless factor `n` has as many columns as mode `n` of the core has
    /// indices, and at least as many rows; an entry that is negative or not finite.
    pub fn new_nonnegative(core: Tensor<T>, factors: Vec<Option<Matrix<T>>>) -> Result<Self> {
        check_parts(&core, &factors)?;
        let is_allowed = |entry: &T| (0.0..f64::INFINITY).contains(&entry.to_f64());
        let entries = factors.iter().flatten().flat_map(Matrix::as_slice);
        if !entries.chain(core.as_slice()).all(is_allowed) {
            return Err(invalid("an entry is negative or not finite".to_owned()));
        }
        let size = core.view().norm();
        let unit_core = in_units_of(core.cast(), size);
        let image = times(&unit_core, &nnls::grams(&factors)?)?.into_finite()?;
        let norm = size * vector::dot(image.as_slice(), unit_core.as_slice()).sqrt();
        Ok(Self {
            core,
            factors,
            form: Form::Nonnegative { norm },
        })
    }

    /// Whether the core and the factors are non-negative. Otherwise the factors are orthonormal.
    pub fn is_nonnegative(&self) -> bool {
        matches!(self.form, Form::Nonnegative { .. })
    }

    /// The same tensor in `f64`, with orthonormal factors.
    pub(super) fn orthonormalized(&self) -> Result<Tucker> {
        let mut model = self.cast::<f64>()?;
        if !self.is_nonnegative() {
            return Ok(model);
        }
        let mut triangles = vec![None; model.factors.len()];
        for (factor, triangle) in model.factors.iter_mut().zip(&mut triangles) {
            let Some(factor) = factor else { continue };
            let qr = linalg::qr(factor.view())?;
            *factor = qr.q;
            *triangle = Some(qr.r);
        }
        let core = times(&model.core, &triangles)?;
        Ok(Tucker::orthonormal(core, model.factors))
    }

    /// The model after one sweep on `source`, unless that is no closer.
    pub(super) fn refine_nonnegative(&self, source: &Source<'_, T>) -> Result<Self> {
        let problem = Problem::of(source);
        let norm = problem.unit * source.scale();
        let (core, factors) = self.cast::<f64>()?.into_parts();
        let mut parts = Parts {
            core: in_units_of(core, norm).into_finite()?,
            factors,
        };
        let before = problem.excess(&parts)?;
        match problem.sweep(&mut parts)? <= before {
            true => parts.model(norm),
            false => Ok(self.clone()),
        }
    }
}

impl<'a, T: Real> Problem<'a, T> {
    fn of(source: &Source<'a, T>) -> Self {
        let norm = source.norm();
        Self {
            source: *source,
            bases: &[],
            unit: if norm > 0.0 { norm } else { 1.0 },
        }
    }
}

fn in_units_of(mut x: Tensor, unit: f64) -> Tensor {
    if unit > 0.0 {
        x.as_mut_slice().iter_mut().for_each(|entry| *entry /= unit);
    }
    x
}

/// Fits at the ranks of the orthonormal model, and raises them while `max_error` is exceeded.
pub(super) fn fit<T: Real>(params: &TuckerParams, source: &Source<'_, T>) -> Result<TuckerFit<T>> {
    let mut orthonormal = TuckerParams {
        nonnegative: false,
        max_sweeps: None,
        tolerance: Tucker::params().tolerance,
        ..params.clone()
    };
    let limits = params.ranks.as_deref().unwrap_or(source.shape());
    let bound = params.max_error.unwrap_or(f64::INFINITY);
    if params.ranks.is_none() && params.max_error.is_some() && negative_share(source) > bound {
        return Err(OUT_OF_REACH);
    }
    loop {
        let mut fit = from_orthonormal(params, source, orthonormal.fit_source(source)?)?;
        fit.capped = fit.error > bound;
        let mut ranks = fit.model.ranks().to_vec();
        for mode in params.modes(ranks.len()) {
            ranks[mode] = (ranks[mode] + ranks[mode].div_ceil(4)).min(limits[mode]);
        }
        let is_at_limits = ranks == fit.model.ranks();
        if !fit.capped || (is_at_limits && params.ranks.is_some()) {
            return Ok(fit);
        }
        if is_at_limits {
            return Err(OUT_OF_REACH);
        }
        orthonormal.ranks = Some(ranks);
        orthonormal.max_error = None;
    }
}

/// The relative error that the negative entries alone cause.
fn negative_share<T: Real>(source: &Source<'_, T>) -> f64 {
    let square = |entry: T| entry.to_f64().min(0.0).powi(2);
    let squares: f64 = match source {
        Source::Dense(data) => data.x.iter().map(square).sum(),
        Source::Sparse(data) => data.x.values().iter().copied().map(square).sum(),
        Source::Slabs(_) => 0.0,
    };
    squares.sqrt() / Problem::of(source).unit
}

fn from_orthonormal<T: Real>(
    params: &TuckerParams,
    source: &Source<'_, T>,
    first: TuckerFit<T>,
) -> Result<TuckerFit<T>> {
    let problem = Problem::of(source);
    let unit = problem.unit;
    let mut stand_in = first.model.cast::<f64>()?;
    stand_in.core = in_units_of(in_units_of(stand_in.core, source.scale()), unit);
    let start = starts::best(params, &stand_in, first.error)?;

    let gaps = match *source {
        Source::Dense(data) if let Some(observed) = data.observed => {
            Some(Gaps::new(data, observed, &stand_in, unit)?)
        }
        _ => None,
    };
    let error_given = |parts: &Parts, excess: f64| {
        let squared = (source.norm() / unit).powi(2) + excess;
        let model = parts.model::<T>(unit)?;
        model.error_given(squared, source, params.max_error)
    };
    let error = match &gaps {
        Some(gaps) => gaps.error(&start)?,
        None => error_given(&start, problem.excess(&start)?)?,
    };
    let mut descent = Descent::new(start, error);
    let convergence = Convergence::new::<T>(params.tolerance);
    let max_sweeps = params.max_sweeps.unwrap_or(match stand_in.core.len() {
        0..=SMALL_CORE => MAX_SWEEPS,
        _ => MAX_COSTLY_SWEEPS,
    });
    let mut sweeps = 0;
    while sweeps < max_sweeps && !descent.is_converged(convergence) {
        descent.advance(convergence, |parts| match &gaps {
            Some(gaps) => gaps.sweep(parts),
            None => {
                let excess = problem.sweep(parts)?;
                error_given(parts, excess)
            }
        })?;
        sweeps += 1;
        let error = Some(descent.error);
        params.observer.report("HALS", sweeps, max_sweeps, error)?;
    }
    let stop = match descent.is_converged(convergence) {
        true => Stop::Converged,
        false => Stop::Limit,
    };
    let parts = descent.best.sorted()?;
    let error = match gaps {
        Some(_) => parts.model::<T>(unit)?.error_given(0.0, source, None)?,
        None => descent.error,
    };
    Ok(TuckerFit {
        model: parts.model(unit * source.scale())?,
        error,
        sweeps,
        stop,
        ..first
    })
}

/// Weighted least squares on the readings, and on guesses in the gaps.
struct Gaps<'a> {
    completed: Tensor,
    observed: &'a [bool],
}

impl<'a> Gaps<'a> {
    fn new<T: Real>(
        data: Data<'_, T>,
        observed: &'a [bool],
        guess: &Tucker,
        unit: f64,
    ) -> Result<Self> {
        let mut completed = guess.reconstruct()?;
        let readings = data.x.iter().zip(observed);
        for (entry, (reading, &is_seen)) in completed.as_mut_slice().iter_mut().zip(readings) {
            if is_seen {
                *entry = reading.to_f64() / unit;
            }
        }
        Ok(Self {
            completed,
            observed,
        })
    }

    /// Each entry of the completed tensor, with its weight.
    fn targets(&self) -> impl Iterator<Item = (&f64, f64)> {
        let weight = |&is_seen: &bool| if is_seen { 1.0 } else { GUESS_WEIGHT };
        let weights = self.observed.iter().map(weight);
        self.completed.as_slice().iter().zip(weights)
    }

    fn error(&self, parts: &Parts) -> Result<f64> {
        let model = times(&parts.core, &parts.factors)?;
        let pairs = model.as_slice().iter().zip(self.targets());
        let squares = pairs.map(|(value, (target, weight))| weight * (target - value).powi(2));
        Ok(squares.sum::<f64>().sqrt())
    }

    /// One sweep on the tensor whose plain error bounds the weighted one from above.
    fn sweep(&self, parts: &mut Parts) -> Result<f64> {
        let mut filled = times(&parts.core, &parts.factors)?;
        for (value, (target, weight)) in filled.as_mut_slice().iter_mut().zip(self.targets()) {
            *value += weight * (target - *value);
        }
        let problem = Problem {
            source: Source::Dense(Data::trusted(filled.view())),
            bases: &[],
            unit: 1.0,
        };
        problem.sweep(parts)?;
        self.error(parts)
    }
}
