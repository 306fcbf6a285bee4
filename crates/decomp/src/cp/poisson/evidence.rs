//! The evidence for a model of counts.

use polyad_tensor_core::{Matrix, Real, SparseTensor, vector};

use super::PoissonParams;
use super::events::count_events;
use crate::cp::diagnostics::match_of_halves;
use crate::cp::part::take_slices;
use crate::{Cp, CpEvidence, Result, SplitHalf};

const BRIEF_RESTARTS: usize = 1;
const BRIEF_TOLERANCE: f64 = 1e-4;

impl PoissonParams {
    /// As [`CpParams::evidence`](crate::CpParams::evidence), for a `model` of the counts `x`. A
    /// sample's residual is its deviance, `2·Σ (x·ln(x/x̂) − x + x̂)`. [`SplitHalf::IfCheap`]
    /// always skips the halves here: most starts of the whole fit end early, so the halves are
    /// never cheap beside it.
    ///
    /// # Errors
    /// As [`fit_sparse`](Self::fit_sparse); a shape that differs from the model's.
    pub fn evidence<T: Real>(
        &self,
        model: &Cp<T>,
        x: &SparseTensor<T>,
        halves: SplitHalf,
    ) -> Result<CpEvidence> {
        count_events(x)?;
        let residuals = deviances(model, x)?;
        let mut params = Self {
            rank: model.rank(),
            ..self.clone()
        };
        if halves == SplitHalf::Brief {
            params = params.restarts(BRIEF_RESTARTS).tolerance(BRIEF_TOLERANCE);
        }
        let mut split_half = None;
        if matches!(halves, SplitHalf::Brief | SplitHalf::Full) {
            let x = x.compact();
            split_half =
                match_of_halves(x.shape()[0], model.rank(), self.seed, |samples, seed| {
                    let half = take_slices(&x, 0, samples)?;
                    let fit =
                        (half.norm() > 0.0).then(|| params.clone().seed(seed).fit_sparse(&half));
                    Ok(fit.transpose()?.map(|fit| fit.model))
                })?;
        }
        Ok(CpEvidence {
            explained_variance: None,
            core_consistency: None,
            split_half,
            residuals,
        })
    }
}

fn deviances<T: Real>(model: &Cp<T>, x: &SparseTensor<T>) -> Result<Vec<f64>> {
    let expected = model.values_at(x)?;
    // The events that a unit of score stands for, in each component.
    let mut totals: Vec<f64> = vector::cast(model.weights());
    for factor in model.factors()[1..].iter().map(Matrix::cast::<f64>) {
        for (component, total) in totals.iter_mut().enumerate() {
            *total *= factor.view().column(component).iter().sum::<f64>();
        }
    }
    let mut sums = model.factors()[0].cast::<f64>().view().matvec(&totals)?;
    for (entry, expected) in x.entries().zip(expected) {
        let count = entry.value.to_f64();
        if count > 0.0 {
            sums[entry.index(0)] += count * (count / expected.to_f64()).ln() - count;
        }
    }
    Ok(sums.into_iter().map(|sum| 2.0 * sum.max(0.0)).collect())
}
