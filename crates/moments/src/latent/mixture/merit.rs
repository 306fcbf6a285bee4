//! The measure by which mixtures are compared.
//!
//! The likelihood itself is highest for a narrow component on a few rows, or on copies of one
//! value. The merit takes that reward away, and hardly changes for other components.

use polyad_tensor_core::vector;

use super::Model;
use super::search::Search;
use crate::Result;

impl Search<'_> {
    /// The mean `log p` of the sample, after each component of few distinct rows is drawn towards
    /// the mean covariance, less what components gain by sitting on one value of a column.
    pub(super) fn merit(&self, model: &Model) -> Result<f64> {
        let weights = &self.sample.weights;
        let posteriors = model.transform(self.sample.x.view())?;
        let squares = Vec::from_iter(weights.iter().map(|weight| weight * weight));
        let masses = posteriors.t().matvec(weights)?;
        let overlaps = posteriors.t().matvec(&squares)?;
        let doubts = Vec::from_iter(masses.iter().zip(overlaps).map(|(mass, overlap)| {
            let distinct_rows = mass * mass / overlap;
            (self.em.fewest_rows() / distinct_rows).powi(2).min(1.0)
        }));
        let mut widened = model.numbers()?;
        let pooled = widened.pooled()?;
        for (spread, doubt) in widened.spreads.iter_rows_mut().zip(&doubts) {
            vector::scale(spread, 1.0 - doubt);
            vector::add_scaled(spread, *doubt, &pooled);
        }
        let widened = self.em.assemble(widened)?;
        let mut merit = vector::dot(&widened.log_density(self.sample.x.view())?, weights);
        if self.touches_floor(model) {
            let moments = self.em.given(self.sample, posteriors)?;
            for (c, spread) in moments.spreads.iter_rows().enumerate() {
                let gain = self.gain_from_ties(spread, widened.variances.row(c));
                merit -= masses[c] * (1.0 - doubts[c]) * gain;
            }
        }
        Ok(merit)
    }

    fn touches_floor(&self, model: &Model) -> bool {
        let touches = |variances: &[f64]| {
            let mut pairs = variances.iter().zip(&self.em.floors);
            pairs.any(|(variance, floor)| *variance < 2.0 * floor)
        };
        model.variances.iter_rows().any(touches)
    }

    /// What a row of a component with these `variances` gains because the `spread` of its rows is
    /// below the floor: they lie at its very centre, and its peak is higher than if the column's
    /// commonest value were as dense as the others.
    fn gain_from_ties(&self, spread: &[f64], variances: &[f64]) -> f64 {
        let em = self.em;
        let gain = |view: usize| {
            let collapse = (1.0 - spread[em.place(view)] / em.floors[view]).clamp(0.0, 1.0);
            let narrowing = (em.ties[view] * em.variances[view] / variances[view]).max(1.0);
            em.views[view] as f64 * collapse * (1.0 + narrowing.ln()) / 2.0
        };
        let varying = (0..variances.len()).filter(|&view| em.variances[view] > 0.0);
        varying.map(gain).sum()
    }
}
