//! Whether a CP model can be trusted.

mod assignment;
mod evidence;
mod misfit;
mod samples;
mod split_half;

use polyad_tensor_core::{Real, TensorRef, linalg, vector};

pub use self::evidence::CpEvidence;
pub use self::samples::{Unusual, leverage, unusual_samples};
pub use self::split_half::SplitHalf;
pub(super) use self::split_half::match_of_halves;
use crate::data::{Mask, with_data};
use crate::error::check_shape;
use crate::source::Source;
use crate::{Cp, Result};

/// Two components that are each larger than the whole tensor, and nearly cancel.
///
/// A best fit of this rank may not exist. The default fit keeps such a pair small, but the two
/// components still mean nothing apart: a lower rank or non-negative factors remove them.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Divergence {
    /// The indices of the two components.
    pub components: [usize; 2],
    /// The product, over the modes, of the cosine between the two components' columns; near −1.
    pub congruence: f64,
}

impl<T: Real> Cp<T> {
    /// The pair of large components that cancel the most, if any do.
    pub fn divergence(&self) -> Option<Divergence> {
        let cosines = self.cosines(self, None);
        let norm = self.norm();
        let norms = self.component_norms();
        let large = || (0..self.rank()).filter(|&r| norms[r] > norm);
        let pairs = large().flat_map(|r| large().filter(move |&s| s > r).map(move |s| [r, s]));
        pairs
            .map(|[r, s]| Divergence {
                components: [r, s],
                congruence: cosines[r][s],
            })
            .filter(|pair| pair.congruence < -0.95)
            .min_by(|a, b| a.congruence.total_cmp(&b.congruence))
    }

    /// The factor match score, from 0 to 1: over the best one-to-one pairing of components, the
    /// mean of the product over the modes of their absolute cosines. Weights, order and signs do
    /// not count. If the ranks differ, the smaller model's components are paired.
    ///
    /// # Errors
    /// Shapes that differ.
    pub fn factor_match(&self, other: &Self) -> Result<f64> {
        check_shape(&self.shape(), &other.shape(), None)?;
        Ok(self.match_without(other, None))
    }

    /// The factor match score over all modes but `skipped`.
    fn match_without(&self, other: &Self, skipped: Option<usize>) -> f64 {
        let mut scores = if self.rank() <= other.rank() {
            self.cosines(other, skipped)
        } else {
            other.cosines(self, skipped)
        };
        scores
            .iter_mut()
            .flatten()
            .for_each(|score| *score = score.abs().min(1.0));
        assignment::best_total(&scores) / scores.len() as f64
    }

    /// The core consistency (Bro and Kiers, 2003), at most 100: how nearly the best Tucker core for
    /// these factors is diagonal. Near 100 supports the rank; under 50 suggests too many
    /// components.
    ///
    /// It is `None` where it is not defined: if a factor lacks full column rank, or a weight is 0.
    ///
    /// # Errors
    /// A shape that differs from the model's; an entry that is not finite.
    pub fn core_consistency(&self, x: TensorRef<'_, T>) -> Result<Option<f64>> {
        check_shape(&self.shape(), x.shape(), None)?;
        with_data(x, Mask::NONE, |data| {
            self.consistency_with(Source::Dense(data))
        })
    }

    /// The [core consistency](CpEvidence::core_consistency) on any `source`.
    pub(super) fn consistency_with(&self, source: Source<'_, T>) -> Result<Option<f64>> {
        let rank = self.rank();
        let order = source.order();
        if !source.projects_cheaply(rank) {
            return Ok(None);
        }
        let shares: Vec<f64> = self
            .component_norms()
            .iter()
            .map(|norm| (norm / source.scale()).powf(-1.0 / order as f64))
            .collect();
        let mut inverses = Vec::new();
        for mode in 0..order {
            let factor = self.directions(mode).t().to_matrix().into_cast::<f64>();
            let values = linalg::svd(factor.view())?.values;
            if values
                .get(rank - 1)
                .is_none_or(|&least| least <= T::EPSILON.sqrt())
                || shares.iter().any(|share| !share.is_finite())
            {
                return Ok(None);
            }
            let mut inverse = linalg::pseudo_inverse(factor.view())?;
            inverse.scale_rows(&shares);
            inverses.push(inverse.t().to_matrix().into_cast::<T>());
        }
        let (deviation, observed) = if source.has_gaps() {
            let misfit = self.misfit(source)?;
            let observed = source.readings() / source.volume();
            (misfit.source().project(&inverses)?, observed)
        } else {
            let mut core = source.project(&inverses)?;
            (0..rank).for_each(|r| core[vec![r; order]] -= T::ONE);
            (core, 1.0)
        };
        let distance = vector::norm(deviation.as_slice()) / observed;
        let consistency = 100.0 * (1.0 - distance * distance / rank as f64);
        Ok(consistency.is_finite().then_some(consistency))
    }
}
