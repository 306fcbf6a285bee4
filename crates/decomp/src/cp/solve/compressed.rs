//! The search on a Tucker core, which leaves only the last sweeps to a large tensor.

use polyad_optim::Patience;
use polyad_tensor_core::{Matrix, Real, TensorRef, vector};

use super::descent::descend;
use super::problem::Problem;
use super::run::Run;
use super::{restrain, trials};
use crate::data::Data;
use crate::slabs::compress::Compression;
use crate::source::Source;
use crate::{Cp, CpParams, CpStart, Result, Tucker, TuckerFit};

/// A compressed mode keeps this many directions beyond the rank, or up to twice the rank.
const SPARE_DIRECTIONS: usize = 5;
/// A further direction is kept if its slice of the core has this many times the mean square of what
/// was lost.
const ABOVE_NOISE: f64 = 4.0;
/// The share of the sweeps after which the best start leaves the core.
const SHARE_ON_CORE: f64 = 0.8;

/// Below this many multiplications in a pass, compressing saves nothing worth its bias.
pub(in crate::cp) const CHEAP_PASS: usize = 1 << 21;
/// A descent that may be in a swamp gets the time to gather momentum.
pub(super) const SEARCHING: Patience = Patience {
    steps: 50,
    share: 1e-5,
};

/// The tensor, if it is dense and without gaps, and a pass over it is costly.
pub(super) fn large_tensor<'a, T: Real>(
    params: &CpParams,
    problem: &Problem<'a, T>,
) -> Option<TensorRef<'a, T>> {
    let Source::Dense(Data { x, .. }) = problem.source else {
        return None;
    };
    (problem.gaps.is_none() && x.len().saturating_mul(params.rank) >= CHEAP_PASS).then_some(x)
}

/// A compression that holds nearly all that the components can use.
pub(super) struct Core {
    /// Its core has norm 1.
    compression: Compression<f64>,
    /// The norm that the core had.
    norm: f64,
}

impl Core {
    /// The core, if the starts are free and it is much smaller than the tensor. Few directions
    /// seldom hold most of a sparse tensor.
    pub(super) fn of<T: Real>(params: &CpParams, problem: &Problem<'_, T>) -> Result<Option<Self>> {
        let applies = params.start == CpStart::Auto
            && (params.warm_start.is_none() || params.restarts.is_some_and(|count| count > 0))
            && params.fixed.is_empty();
        let Some(x) = large_tensor(params, problem).filter(|_| applies) else {
            return Ok(None);
        };
        let least = params.rank + SPARE_DIRECTIONS;
        let ranks = |width: usize| Vec::from_iter(x.shape().iter().map(|&size| size.min(width)));
        let is_small = |ranks: &Vec<usize>| 2 * ranks.iter().product::<usize>() <= x.len();
        let choices = [least.max(2 * params.rank), least].map(ranks);
        let Some(ranks) = choices.into_iter().find(is_small) else {
            return Ok(None);
        };
        let tucker = Tucker::params()
            .ranks(ranks)
            .max_sweeps(1)
            .seed(params.seed)
            .observer(params.observer.clone());
        let tucker = tucker.fit(x)?;
        let widths = useful_widths(&tucker, problem.source, least)?;
        let core = tucker
            .model
            .core()
            .view()
            .corner(&widths)?
            .to_tensor()?
            .into_cast::<f64>();
        let norm = core.view().norm();
        let bases = tucker.model.factors().iter().flatten().zip(widths);
        let bases =
            bases.map(|(basis, width)| basis.view().columns(0..width).to_matrix().into_cast());
        let compression = Compression {
            core: core.rescale(norm.recip())?,
            bases: bases.map(Some).collect(),
            lost: 0.0,
        };
        Ok(Some(Self { compression, norm }))
    }

    /// Every start, with the best first, as factors of the `whole` tensor. The best is finished, and
    /// its components are held back if they diverge.
    pub(super) fn trials<T: Real>(
        &self,
        params: &CpParams,
        whole: &Problem<'_, T>,
    ) -> Result<Vec<Run>> {
        let core = Data {
            scale: whole.source.scale() * self.norm,
            ..Data::trusted(self.compression.core.view())
        };
        // Signs belong to the rows of the tensor, which the core does not have.
        let keeps_rows = !whole.is_smooth();
        let problem = Problem {
            compression: keeps_rows.then_some(&self.compression),
            patience: Some(SEARCHING),
            ..Problem::new(
                Source::Dense(core),
                whole.roles,
                params.ridge,
                &params.observer,
            )?
        };
        let params = &match &params.warm_start {
            Some(model) if !keeps_rows => {
                let factors = self.compression.coordinates(model.factors())?;
                let within = Cp::<f64>::from_columns(model.weights().to_vec(), factors)?;
                params.clone().warm_start(&within)
            }
            _ => params.clone(),
        };
        let mut runs = trials::raced(params, &problem)?;
        let limit = (SHARE_ON_CORE * params.max_sweeps as f64) as usize;
        runs[0] = descend(params, &problem, runs[0].resumed(), limit, params.tolerance)?;
        if params.is_guarded() && params.max_sweeps > 0 {
            runs[0] = restrain::restrain(params, &problem, runs[0].clone())?;
        }
        for run in &mut runs {
            run.loss = f64::INFINITY;
            if !keeps_rows {
                let factors = run.factors.drain(..).enumerate();
                let lifted = factors.map(|(mode, factor)| self.compression.lift(factor, mode));
                run.factors = lifted.collect::<Result<Vec<Matrix>>>()?;
            }
            vector::scale(
                run.factors[0].as_mut_slice(),
                self.norm / whole.source.norm(),
            );
        }
        Ok(runs)
    }
}

/// For each mode, the `least` width, or the number of slices of the core that are more than noise.
fn useful_widths<T: Real>(
    tucker: &TuckerFit<T>,
    source: Source<'_, T>,
    least: usize,
) -> Result<Vec<usize>> {
    let core = tucker.model.core().view();
    let lost = (tucker.error * source.norm()).powi(2) / (source.stored() - core.len()) as f64;
    let width = |(mode, &size): (usize, &usize)| {
        let floor = ABOVE_NOISE * lost * (core.len() / size) as f64;
        let mut width = size;
        while width > least && core.select(mode, width - 1)?.norm().powi(2) <= floor {
            width -= 1;
        }
        Ok(width)
    };
    core.shape().iter().enumerate().map(width).collect()
}
