//! Which ridges, kernel widths and ranks are tried. Each range grows while its best value is at an
//! end.

use std::sync::atomic::{AtomicUsize, Ordering};

use polyad_tensor_core::{Tensor, vector};
use rayon::prelude::*;

use super::{Fold, Search, TIE, Trial};
use crate::params::Settings;
use crate::{Kernel, Method, Result};

/// The input ranks of the first table.
const FIRST_INPUT_RANKS: usize = 40;
/// Its ranks in a response mode.
const FIRST_RESPONSE_RANKS: usize = 256;
/// RBF widths, as multiples of one over the total variance of the inputs.
const WIDTHS: [f64; 12] = [
    1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0,
];
const FIRST_WIDTHS: std::ops::RangeInclusive<usize> = 3..=6;

/// Searches everything that `settings` leaves open. `folds` decomposes the data under one kernel.
pub(crate) fn explore(
    settings: &Settings,
    width_unit: f64,
    folds: impl Fn(Kernel) -> Result<Vec<Fold>>,
) -> Result<Search> {
    let under = |kernel| {
        Grid {
            settings,
            kernel,
            folds: folds(kernel)?,
        }
        .search()
    };
    if settings.kernel != (Kernel::Rbf { gamma: None }) {
        return under(settings.kernel);
    }
    let kernel = |index: usize| Kernel::Rbf {
        gamma: Some(WIDTHS[index] * width_unit),
    };
    let join = |a: Search, b: Search| {
        Search::new(
            [a.trials, b.trials].concat(),
            a.baseline,
            settings.ranks.is_some(),
        )
    };
    let (mut low, mut high) = FIRST_WIDTHS.into_inner();
    let mut search = (low + 1..=high).try_fold(under(kernel(low))?, |search, index| {
        under(kernel(index)).map(|more| join(search, more))
    })?;
    loop {
        let next = match search.best().kernel {
            best if best == kernel(low) && low > 0 => low - 1,
            best if best == kernel(high) && high + 1 < WIDTHS.len() => high + 1,
            _ => return Ok(search),
        };
        (low, high) = (low.min(next), high.max(next));
        search = join(search, under(kernel(next))?);
    }
}

/// The folds under one kernel.
struct Grid<'a> {
    settings: &'a Settings,
    kernel: Kernel,
    folds: Vec<Fold>,
}

impl Grid<'_> {
    fn search(&self) -> Result<Search> {
        let most = self.folds.iter().map(Fold::input_rank).max().unwrap_or(1);
        if let Some(ranks) = &self.settings.ranks {
            let lowered = ranks
                .iter()
                .enumerate()
                .map(|(mode, &rank)| if mode == 0 { rank.min(most) } else { rank });
            return self.search_ridges(&lowered.collect::<Vec<_>>());
        }
        let mean = &self.folds[0].held_out.responses.mean;
        let modes = if self.settings.method == Method::Holrr {
            mean.shape()
        } else {
            &[]
        };
        let sizes = [&[most], modes].concat();
        // A response rank gains little beyond the product of the others.
        let first = |&size: &usize| {
            size.min(FIRST_RESPONSE_RANKS).min(
                most.saturating_mul(mean.len() / size)
                    .max(FIRST_INPUT_RANKS),
            )
        };
        let mut limits: Vec<usize> = [most.min(FIRST_INPUT_RANKS)]
            .into_iter()
            .chain(modes.iter().map(first))
            .collect();
        loop {
            let search = self.search_ridges(&limits)?;
            let grow = |((rank, &limit), &size): ((usize, &usize), &usize)| {
                if 10 * rank > 9 * limit {
                    size.min(3 * limit)
                } else {
                    limit
                }
            };
            let grown: Vec<usize> = search
                .ranks()
                .into_iter()
                .zip(&limits)
                .zip(&sizes)
                .map(grow)
                .collect();
            if std::mem::replace(&mut limits, grown) == limits {
                return Ok(search);
            }
        }
    }

    fn search_ridges(&self, limits: &[usize]) -> Result<Search> {
        let baseline = self
            .folds
            .iter()
            .map(|fold| fold.held_out.responses.squares)
            .sum::<f64>()
            / self.entries();
        let select = |trials| Search::new(trials, baseline, self.settings.ranks.is_some());
        if let Some(given) = self
            .settings
            .ridge
            .map(|ridge| vec![ridge])
            .or(self.settings.ridge_grid.clone())
        {
            return Ok(select(self.trials(&given, limits)?));
        }
        let (mut ridges, unit) = self.first_ridges();
        let floor = 1e-11 * ridges[0];
        let mut search = select(self.trials(&ridges, limits)?);
        // With little noise the best ridge lies far below every eigenvalue, and the error need not
        // fall steadily on the way there.
        let far = self.squares().fold(unit, f64::min) / 1000.0;
        if search.best().ridge > ridges[0] && ridges[0] > 100.0 * far {
            search.trials.extend(self.trials(&[far], limits)?);
            search = select(search.trials);
            if search.best().ridge == far {
                let between = [10.0 * far, 100.0 * far];
                search.trials.extend(self.trials(&between, limits)?);
                search = select(search.trials);
                ridges.splice(0..0, [far, between[0], between[1]]);
            }
        }
        loop {
            let best = search.best().ridge;
            let error = search.rmse().powi(2);
            let more = match ridges[..] {
                [least, ..] if best == least && least > floor => [least / 100.0, least / 10.0],
                [.., most] if best == most && most < 1e7 * unit => [most * 10.0, most * 100.0],
                _ => return Ok(search),
            };
            ridges.extend(more);
            ridges.sort_by(f64::total_cmp);
            search.trials.extend(self.trials(&more, limits)?);
            search = select(search.trials);
            // Where the error has levelled off, further ridges change nothing.
            if search.rmse().powi(2) >= error * (1.0 - 1e-4) - TIE * baseline {
                return Ok(search);
            }
        }
    }

    /// Half-decades around the mean eigenvalue, and that mean. Longer steps reach down to the
    /// smallest eigenvalue, in case the signal lies in inputs of tiny scale.
    fn first_ridges(&self) -> (Vec<f64>, f64) {
        let Some(least) = self.squares().reduce(f64::min) else {
            return (vec![1.0], 1.0);
        };
        let unit = self.squares().sum::<f64>() / self.squares().count() as f64;
        let mut ridges: Vec<f64> = (-6..=4)
            .map(|half| unit * 10f64.powf(f64::from(half) / 2.0))
            .collect();
        while ridges[0] > 10.0 * least {
            ridges.insert(0, ridges[0] / 30.0);
        }
        (ridges, unit)
    }

    /// The positive eigenvalues of all folds.
    fn squares(&self) -> impl Iterator<Item = f64> {
        let all = self.folds.iter().flat_map(|fold| &fold.squares);
        all.copied().filter(|&square| square > 0.0)
    }

    /// The weighted number of held-out entries.
    fn entries(&self) -> f64 {
        self.folds
            .iter()
            .map(|fold| fold.held_out.weight * fold.held_out.responses.mean.len() as f64)
            .sum()
    }

    fn trials(&self, ridges: &[f64], limits: &[usize]) -> Result<Vec<Trial>> {
        let subspaces = self.settings.candidate_subspaces();
        let done = AtomicUsize::new(0);
        let at = |&ridge: &f64| -> Result<Vec<Trial>> {
            let mut sums = vec![Tensor::zeros(limits)?; subspaces.len()];
            for fold in &self.folds {
                for (sum, errors) in sums.iter_mut().zip(fold.errors(ridge, limits, &subspaces)?) {
                    vector::add_scaled(
                        sum.as_mut_slice(),
                        self.entries().recip(),
                        errors.as_slice(),
                    );
                }
                let step = done.fetch_add(1, Ordering::Relaxed) + 1;
                self.settings.observer.report(
                    "cross-validation",
                    step,
                    ridges.len() * self.folds.len(),
                    None,
                )?;
            }
            let trial = |(errors, &subspaces): (Tensor, _)| {
                let mut errors = errors.into_finite()?;
                // A difference of squares can round below zero.
                errors
                    .as_mut_slice()
                    .iter_mut()
                    .for_each(|error| *error = error.max(0.0));
                Ok(Trial {
                    kernel: self.kernel,
                    ridge,
                    subspaces,
                    errors,
                })
            };
            sums.into_iter().zip(&subspaces).map(trial).collect()
        };
        Ok(ridges
            .par_iter()
            .with_max_len(1)
            .map(at)
            .collect::<Result<Vec<_>>>()?
            .concat())
    }
}
