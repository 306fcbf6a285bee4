//! The mixture at which EM on all rows begins.

use polyad_tensor_core::Random;

use super::Model;
use super::kinds::Shape;
use super::params::Settings;
use super::search::{Candidate, Search};
use super::sketch::Sketch;
use crate::{MixtureStart, Result};

/// The steps of Lloyd's method where k-means is the only kind of start.
const K_MEANS_STEPS: usize = 30;
/// The moments need no rival if their last eigenvalue is this many times the next, and EM gains
/// less than this many times what noise explains.
const SPECTRAL_GAP: f64 = 1.3;
const NOISE_MARGIN: f64 = 5.0;
/// The rows that it takes to tell.
const LARGE_SAMPLE: f64 = 2000.0;

impl Search<'_> {
    /// The start of `count` components that the `settings` ask for, given the spherical mixture
    /// that solves the `moments`, if they were solved, and their `spectrum`.
    pub(super) fn start(
        &self,
        settings: &Settings,
        count: usize,
        moments: Option<Model>,
        spectrum: &[f64],
    ) -> Result<Model> {
        let moments = moments.map(|model| self.reshaped(model)).transpose()?;
        let random = &mut Random::new(settings.seed);
        let trusts_moments = settings.views.is_some() || settings.max_steps == 0;
        match (settings.start, moments) {
            _ if count == 1 => self.whole(),
            (MixtureStart::Moments, Some(moments)) => Ok(moments),
            (MixtureStart::Auto, Some(moments)) if trusts_moments => Ok(moments),
            (MixtureStart::Auto, moments) => {
                self.thorough(settings, count, moments, spectrum, random)
            }
            _ => self.plain(settings, count, random),
        }
    }

    /// The mixture of one component.
    pub(super) fn whole(&self) -> Result<Model> {
        let labels = vec![0; self.sample.x.rows()];
        self.em.labelled(self.sample, &labels, 1)
    }

    /// The default start of a wide sample, whose `sketch` takes the place of the moments. Only
    /// clusters that are not round may show better in other units.
    pub(super) fn start_within(
        &self,
        sketch: Sketch,
        settings: &Settings,
        count: usize,
    ) -> Result<Model> {
        let random = &mut Random::new(settings.seed);
        let starts = self.starts(settings, count);
        let start = self.within(sketch, count, starts, self.affordable(count), random)?;
        if self.em.shape == Shape::Spherical {
            return Ok(start);
        }
        self.thorough(settings, count, Some(start), &[], random)
    }

    fn starts(&self, settings: &Settings, count: usize) -> usize {
        let given = settings.restarts.map(|more| more.saturating_add(1));
        given.unwrap_or(self.affordable(count))
    }

    /// A `spherical` mixture with the covariances of this search.
    fn reshaped(&self, spherical: Model) -> Result<Model> {
        if self.em.shape == Shape::Spherical {
            return Ok(spherical);
        }
        let posteriors = spherical.transform(self.sample.x.view())?;
        self.em.maximize(self.em.given(self.sample, posteriors)?)
    }

    /// The best of the starts of one kind.
    fn plain(&self, settings: &Settings, count: usize, random: &mut Random) -> Result<Model> {
        let points = &self.spaces(1)?[0];
        let mut start = || match settings.start {
            MixtureStart::Random => self.at_random(points, count, random),
            _ => self.by_k_means(points, count, K_MEANS_STEPS, random),
        };
        match settings.restarts {
            None | Some(0) => start(),
            Some(restarts) => {
                let trials = (0..=restarts).map(|_| self.trial(start()?));
                Ok(self.best_of(trials.collect::<Result<_>>()?)?.model)
            }
        }
    }

    /// Whether the `moments` of many more rows than the sample leave nothing to search for: the
    /// `spectrum` shows a direction for each mean, and EM, which was `tried`, found little but the
    /// noise of the sample. That is worth half a unit of log-likelihood for each parameter.
    fn is_settled(&self, moments: &Model, spectrum: &[f64], tried: &Candidate) -> Result<bool> {
        let count = moments.weights.len();
        let noise = moments.free_parameters() as f64 / self.sample.evidence / 2.0;
        Ok(self.em.shape == Shape::Spherical
            && self.sample.evidence > LARGE_SAMPLE
            && self.sample.stands_for_more()
            && spectrum.len() >= 2 * count
            && spectrum[count - 2] > SPECTRAL_GAP * spectrum[count - 1]
            && tried.merit < self.merit(moments)? + NOISE_MARGIN * noise)
    }

    fn thorough(
        &self,
        settings: &Settings,
        count: usize,
        moments: Option<Model>,
        spectrum: &[f64],
        random: &mut Random,
    ) -> Result<Model> {
        let affordable = self.affordable(count);
        let starts = self.starts(settings, count);
        let mut trials = Vec::new();
        if let Some(moments) = moments {
            let tried = self.trial(moments.clone())?;
            if settings.restarts.is_none() && self.is_settled(&moments, spectrum, &tried)? {
                return Ok(moments);
            }
            trials.push(tried);
        }
        trials.extend(self.trials(count, starts, random)?);
        Ok(self
            .improve(self.best_of(trials)?, affordable, random)?
            .model)
    }
}
