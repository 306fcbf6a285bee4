//! The seasonal mean of a series.

use std::f64::consts::TAU;

use polyad_tensor_core::{Matrix, Real, Tensor};

use crate::Result;

/// How a season is learnt.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Seasonality {
    pub period: usize,
    /// Whether a linear trend is kept out of the means, to which it would add a saw-tooth.
    pub detrends: bool,
    /// Only this many sinusoids are kept, so that a few cycles do not leave their noise.
    pub harmonics: Option<usize>,
}

/// Sums over the readings of one entry, at one phase or at all.
#[derive(Clone, Copy, Default)]
struct Readings {
    count: f64,
    time: f64,
    value: f64,
}

impl Readings {
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.time += other.time;
        self.value += other.value;
    }
}

impl Seasonality {
    pub(super) fn plain(period: usize) -> Self {
        Self {
            period,
            detrends: false,
            harmonics: None,
        }
    }

    /// The mean at each phase over the steps that are `known`, without their gaps. A phase that has
    /// no reading gets the mean of the others, and an entry that has none its mean over all steps.
    pub(super) fn learn<T: Real>(
        self,
        series: &Tensor<T>,
        known: impl Fn(usize) -> bool,
    ) -> Result<Tensor> {
        let width = series.len() / series.shape()[0];
        let rows = || series.as_slice().chunks_exact(width).enumerate();
        let readings = |step: usize, value: T| Readings {
            count: 1.0,
            time: step as f64,
            value: value.to_f64(),
        };
        let mut phases = vec![Readings::default(); self.period * width];
        for (step, row) in rows().filter(|&(step, _)| known(step)) {
            let sums = phases[step % self.period * width..].iter_mut().zip(row);
            sums.filter(|(_, value)| !value.is_nan())
                .for_each(|(sum, &value)| sum.add(readings(step, value)));
        }
        let mut totals = vec![Readings::default(); width];
        for phase in phases.chunks_exact(width) {
            totals
                .iter_mut()
                .zip(phase)
                .for_each(|(total, &sum)| total.add(sum));
        }
        for (entry, total) in totals
            .iter_mut()
            .enumerate()
            .filter(|(_, total)| total.count == 0.0)
        {
            let seen = rows().filter(|(_, row)| !row[entry].is_nan());
            seen.for_each(|(step, row)| total.add(readings(step, row[entry])));
        }

        // The slope is that of the readings about the mean of their own phase.
        let mut rises = vec![0.0; width];
        let mut runs = vec![0.0; width];
        for (step, row) in rows().filter(|&(step, _)| self.detrends && known(step)) {
            let sums = phases[step % self.period * width..]
                .iter()
                .zip(row)
                .enumerate();
            for (entry, (sum, value)) in sums.filter(|(_, (_, value))| !value.is_nan()) {
                let run = step as f64 * sum.count - sum.time;
                rises[entry] +=
                    run * (value.to_f64() * sum.count - sum.value) / (sum.count * sum.count);
                runs[entry] += run * run / (sum.count * sum.count);
            }
        }
        let means = Matrix::from_fn(self.period, width, |phase, entry| {
            let sum = phases[phase * width + entry];
            let total = totals[entry];
            if sum.count == 0.0 {
                return total.value / total.count.max(1.0);
            }
            let slope = rises[entry] / f64::max(runs[entry], f64::MIN_POSITIVE);
            sum.value / sum.count - slope * (sum.time / sum.count - total.time / total.count)
        })?;
        let shape = [&[self.period], &series.shape()[1..]].concat();
        Ok(self.smooth(means)?.into_tensor(&shape)?)
    }

    fn smooth(self, means: Matrix) -> Result<Matrix> {
        let Some(harmonics) = self.harmonics else {
            return Ok(means);
        };
        let period = self.period as f64;
        let waves: Matrix = Matrix::from_fn(self.period, 2 * harmonics + 1, |phase, wave| {
            let angle = TAU * (wave.div_ceil(2) * phase) as f64 / period;
            match wave {
                0 => period.recip().sqrt(),
                _ if wave % 2 == 1 => (2.0 / period).sqrt() * angle.cos(),
                _ => (2.0 / period).sqrt() * angle.sin(),
            }
        })?;
        Ok(waves
            .view()
            .matmul(waves.t().matmul(means.view())?.view())?)
    }
}

/// Adds `sign` times the season to `series`, whose first step is at `phase`.
pub(super) fn shift<T: Real>(
    series: &mut Tensor<T>,
    season: Option<&Tensor>,
    phase: usize,
    sign: f64,
) {
    let Some(season) = season else { return };
    let skipped = phase % season.shape()[0] * (season.len() / season.shape()[0]);
    let means = season.as_slice().iter().cycle().skip(skipped);
    series
        .as_mut_slice()
        .iter_mut()
        .zip(means)
        .for_each(|(value, mean)| *value = T::from_f64(value.to_f64() + sign * mean));
}
