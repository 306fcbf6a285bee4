//! The mixture at which EM on all rows begins.

use polyad_tensor_core::Random;

use super::Model;
use super::kinds::Shape;
use super::params::Settings;
use super::search::Search;
use crate::{MixtureStart, Result};

/// The steps of Lloyd's method where k-means is the only kind of start.
const K_MEANS_STEPS: usize = 30;

impl Search<'_> {
    /// The start of `count` components that the `settings` ask for, given the spherical mixture
    /// that solves the `moments`, if they were solved.
    pub(super) fn start(
        &self,
        settings: &Settings,
        count: usize,
        moments: Option<Model>,
    ) -> Result<Model> {
        let moments = moments.map(|model| self.reshaped(model)).transpose()?;
        let random = &mut Random::new(settings.seed);
        let trusts_moments = settings.views.is_some() || settings.max_steps == 0;
        match (settings.start, moments) {
            _ if count == 1 => self
                .em
                .labelled(self.sample, &vec![0; self.sample.x.rows()], 1),
            (MixtureStart::Moments, Some(moments)) => Ok(moments),
            (MixtureStart::Auto, Some(moments)) if trusts_moments => Ok(moments),
            (MixtureStart::Auto, moments) => self.thorough(settings, count, moments, random),
            _ => self.plain(settings, count, random),
        }
    }

    /// A `spherical` mixture with the covariances of this search.
    fn reshaped(&self, spherical: Model) -> Result<Model> {
        if self.em.shape == Shape::Spherical {
            return Ok(spherical);
        }
        self.em
            .given(self.sample, spherical.transform(self.sample.x.view())?)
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

    fn thorough(
        &self,
        settings: &Settings,
        count: usize,
        moments: Option<Model>,
        random: &mut Random,
    ) -> Result<Model> {
        let affordable = self.affordable(count);
        let mut trials = self.trials(count, 1, random)?;
        if let Some(moments) = moments {
            let tried = self.trial(moments.clone())?;
            // From the true mixture, EM gains about half a unit of log-likelihood for each
            // parameter, by fitting the sample's noise. If the moments of many more rows are within
            // twice that of all that was found, their assumptions hold, and no search will help.
            let noise = moments.free_parameters() as f64 / self.sample.evidence;
            let is_large = self.sample.population > 2.0 * self.sample.evidence;
            if is_large
                && self.em.shape == Shape::Spherical
                && settings.restarts.is_none()
                && trials[0].merit < tried.merit + noise / 10.0
                && tried.merit < self.merit(&moments)? + noise
            {
                return Ok(moments);
            }
            trials.push(tried);
        }
        let restarts = settings.restarts.unwrap_or(affordable - 1);
        trials.extend(self.trials(count, restarts, random)?);
        Ok(self
            .improve(self.best_of(trials)?, affordable, random)?
            .model)
    }
}
