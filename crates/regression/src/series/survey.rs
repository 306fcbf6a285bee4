//! Choosing the season, the lags and the sites by the cross-validation of small models.
//!
//! The regression itself is far too costly to be searched for each of these. So each entry's own
//! past, under shared weights, judges the season and the tied lags, and a few leading patterns judge
//! the lags of the regression.

use polyad_tensor_core::{Real, Tensor};
use rayon::prelude::*;

use super::blocks::Frame;
use super::design::{Anomalies, Design};
use super::patterns::Patterns;
use super::persistence::Persistence;
use super::season::Seasonality;
use super::tied::{Layout, Samples, Sums, Ties};
use super::{Lagged, periods};
use crate::params::Settings;
use crate::{Kernel, Result};

/// With fewer windows than this, nothing can be chosen.
const LEAST_WINDOWS: usize = 10;
/// The season and the tied lags are judged on about this many entries.
const SAMPLE_SIZE: usize = 20_000;
/// The lags with which seasons are compared, and those that are tried beside a period's.
const SEASON_LAGS: usize = 3;
const LAGS: [usize; 8] = [1, 2, 3, 4, 6, 8, 12, 24];
const HARMONICS: [usize; 3] = [1, 3, 8];
const RIDGES: [f64; 5] = [1e-10, 1e-4, 1e-2, 0.1, 1.0];
/// A larger model must lower the squared error by this share.
const WORTHWHILE: f64 = 0.005;
/// The most inputs of a small model.
const MOST_INPUTS: usize = 200;
/// The patterns that judge the lags of the regression.
const FEW_PATTERNS: usize = 12;
/// A regression with more windows and inputs than this, and under two windows for each input, takes
/// the scores of patterns as its inputs: about so many inputs, from so many patterns.
const LARGE: usize = 512;
const COMPRESSED_INPUTS: usize = 192;
const PATTERNS: std::ops::RangeInclusive<usize> = 16..=64;

/// The designs between which the regression's own cross-validation decides: with tied weights,
/// without them, or both in this order.
pub(super) fn designs<T: Real>(
    series: &Tensor<T>,
    lagged: Lagged,
    settings: &Settings,
) -> Result<Vec<Design>> {
    let steps = series.shape()[0];
    let width = series.len() / steps;
    let horizon = lagged.horizon;
    let mut design = Design {
        season: lagged
            .period
            .filter(|&period| period > 1)
            .map(Seasonality::plain),
        lags: lagged.lags.unwrap_or(1),
        horizon,
        has_levels: settings.intercept,
        ties: None,
        patterns: None,
    };
    let is_searched = settings.given().is_none();
    let may_tie = lagged.tied.unwrap_or(is_searched && width > 1);
    if design.frame(steps).windows() < LEAST_WINDOWS {
        design.ties = (lagged.tied == Some(true)).then_some(Ties {
            site_mode: None,
            lags: design.lags,
            ridge: 1e-2,
        });
        return Ok(vec![design]);
    }
    let chooses_season =
        lagged.is_automatic && lagged.period.is_none_or(|period| period > 1 && is_searched);
    let may_compress = lagged.is_automatic
        && settings.kernel == Kernel::Linear
        && settings.ridge.is_none()
        && settings.ranks.as_ref().is_none_or(Vec::is_empty)
        && !settings.scaling_is_given
        && steps > LARGE;
    if !(chooses_season || may_tie || may_compress || lagged.lags.is_none()) {
        return Ok(vec![design]);
    }
    settings
        .observer
        .report("choosing the season and the lags", 0, 1, None)?;
    let sample = sample(series)?;
    if chooses_season {
        design.season = season(&sample, lagged, &design)?;
    }
    let anomalies = Anomalies::of(series, &design, |_| true)?;
    let own_lags = lagged.lags.map_or_else(|| own_lags(&sample, &design), Ok)?;
    let mut patterns = None;
    let mut leading = |count: usize| -> Result<Patterns> {
        let most = if may_compress {
            *PATTERNS.end()
        } else {
            FEW_PATTERNS
        };
        let all = match &mut patterns {
            Some(all) => all,
            none => none.insert(Patterns::of(
                &anomalies.steps,
                &anomalies.levels,
                most,
                settings.seed,
            )?),
        };
        Ok(all.leading(count))
    };
    design.lags = match lagged.lags {
        None if width > 1 => joint_lags(leading(FEW_PATTERNS)?.scores(&anomalies.steps)?, &design)?,
        _ => own_lags,
    };
    let inputs = width * design.lags;
    if may_compress && inputs > LARGE.max(steps / 2) {
        let count = (COMPRESSED_INPUTS / design.lags).clamp(*PATTERNS.start(), *PATTERNS.end());
        design.patterns = Some(leading(count)?);
    }
    let mut designs = Vec::new();
    if may_tie {
        designs.push(Design {
            ties: Some(ties(&anomalies, own_lags, horizon)?),
            ..design.clone()
        });
    }
    if lagged.tied != Some(true) {
        designs.push(design);
    }
    Ok(designs)
}

/// A few entries of each step: those that vary most, and as many that are spread evenly.
fn sample<T: Real>(series: &Tensor<T>) -> Result<Tensor> {
    let steps = series.shape()[0];
    let width = series.len() / steps;
    let half = (SAMPLE_SIZE / steps).clamp(8, 64) / 2;
    let spreads = Persistence::of(series).spreads;
    let mut entries = Vec::from_iter(0..width);
    entries.sort_by(|&a, &b| spreads[b].total_cmp(&spreads[a]));
    let (largest, rest) = entries.split_at(half.min(width));
    let others = rest.iter().step_by(rest.len().div_ceil(half).max(1));
    let chosen = Vec::from_iter(largest.iter().chain(others));
    let value = |index: &[usize]| series.as_slice()[index[0] * width + chosen[index[1]]].to_f64();
    Ok(Tensor::from_fn(&[steps, chosen.len()], value)?)
}

/// The sums that one fold learns from, and those that it is judged on.
struct Fold {
    train: Sums,
    test: Sums,
}

/// The least held-out error of the first `inputs`, and the ridge that has it.
fn least_error(folds: &[Fold], inputs: usize) -> Result<(f64, f64)> {
    let mut least = f64::INFINITY;
    let mut best_ridge = RIDGES[0];
    for ridge in RIDGES {
        let error = |fold: &Fold| fold.test.error(&fold.train.solve(inputs, ridge)?);
        let error: f64 = folds.iter().map(error).sum::<Result<f64>>()?;
        if error < least {
            least = error;
            best_ridge = ridge;
        }
    }
    Ok((least, best_ridge))
}

/// The first of `candidates`, which grow, whose error is nearly the least.
fn simplest<C: Copy + Sync>(
    candidates: &[C],
    error: impl Fn(C) -> Result<f64> + Sync,
) -> Result<C> {
    let errors: Vec<f64> = candidates
        .par_iter()
        .map(|&candidate| error(candidate))
        .collect::<Result<_>>()?;
    let least = errors.iter().copied().fold(f64::INFINITY, f64::min);
    let first = errors
        .iter()
        .position(|&error| error <= least * (1.0 + WORTHWHILE));
    Ok(candidates[first.unwrap_or(0)])
}

/// The folds of each entry's own past. Each learns its own season.
fn own_folds(sample: &Tensor, design: &Design) -> Result<Vec<Fold>> {
    let frame = design.frame(sample.shape()[0]);
    let fold = |block| {
        let split = frame.split(block);
        let known = frame.known(&split);
        let anomalies = Anomalies::of(sample, design, |step| known[step])?;
        let samples = anomalies.samples(None, frame.lags, frame.horizon);
        Ok(Fold {
            train: samples.sums(&frame.origins(split.train))?,
            test: samples.sums(&frame.origins(split.test))?,
        })
    };
    frame.blocks().into_par_iter().map(fold).collect()
}

/// The folds of `samples`, from one pass over them.
fn shared_folds<T: Real>(samples: &Samples<'_, T>) -> Result<Vec<Fold>> {
    let frame = Frame {
        steps: samples.steps.shape()[0],
        lags: samples.lags,
        horizon: samples.horizon,
    };
    let parts = frame
        .blocks()
        .into_par_iter()
        .map(|block| samples.sums(&frame.origins(block)));
    let parts: Vec<Sums> = parts.collect::<Result<_>>()?;
    let fold = |held_out: usize| {
        let other = |later: usize| &parts[(held_out + later) % parts.len()];
        Fold {
            train: (2..parts.len())
                .map(other)
                .fold(other(1).clone(), Sums::plus),
            test: parts[held_out].clone(),
        }
    };
    Ok((0..parts.len()).map(fold).collect())
}

fn season(sample: &Tensor, lagged: Lagged, design: &Design) -> Result<Option<Seasonality>> {
    let steps = sample.shape()[0];
    let mut candidates = Vec::new();
    let mut periods = Vec::from_iter(lagged.period);
    if periods.is_empty() {
        candidates.push(None);
        periods = periods::proposals(sample);
        let likely = lagged.likely_periods.into_iter();
        let likely = Vec::from_iter(likely.filter(|period| (2..=steps / 2).contains(period)));
        // A few cycles cannot tell 364 days from 365, but the calendar can.
        periods.retain(|period| {
            likely
                .iter()
                .all(|likely| 20 * likely.abs_diff(*period) > *likely)
        });
        periods.extend(likely);
        periods.sort_unstable();
        periods.dedup();
    }
    for period in periods {
        let few = HARMONICS
            .into_iter()
            .filter(|harmonics| 2 * harmonics + 1 < period);
        candidates.extend(few.map(Some).chain([None]).map(|harmonics| {
            Some(Seasonality {
                period,
                detrends: true,
                harmonics,
            })
        }));
    }
    let lags = lagged.lags.unwrap_or(SEASON_LAGS).min(LAGS[LAGS.len() - 1]);
    let rounding = 1e-12
        * Persistence::of(sample)
            .spreads
            .iter()
            .map(|spread| spread * spread)
            .sum::<f64>()
        * steps as f64;
    // The best of many periods fits noise a little, also on held-out steps, as they helped to find it.
    let luck = 3.0 * (steps as f64).ln() / sample.len() as f64;
    simplest(&candidates, |season| {
        let is_found = season.is_some_and(|season| {
            lagged.period.is_none() && !lagged.likely_periods.contains(&season.period)
        });
        let design = Design {
            season,
            lags,
            ..design.clone()
        };
        let (error, _) = least_error(&own_folds(sample, &design)?, lags)?;
        Ok(error.max(rounding) * if is_found { 1.0 + luck } else { 1.0 })
    })
}

/// The lags to try for so many `variables`, which leave enough windows.
fn lags_to_try(design: &Design, steps: usize, variables: usize) -> Vec<usize> {
    let beyond_period = design.season.map(|season| season.period + 1);
    let most = ((steps - design.horizon) / 3)
        .min(MOST_INPUTS / variables)
        .max(1);
    let mut lags = Vec::from_iter(
        LAGS.into_iter()
            .chain(beyond_period)
            .filter(|&lags| lags <= most),
    );
    lags.sort_unstable();
    lags
}

fn own_lags(sample: &Tensor, design: &Design) -> Result<usize> {
    let candidates = lags_to_try(design, sample.shape()[0], 1);
    let longest = Design {
        lags: candidates[candidates.len() - 1],
        ..design.clone()
    };
    let folds = own_folds(sample, &longest)?;
    simplest(&candidates, |lags| Ok(least_error(&folds, lags)?.0))
}

/// The lags at which the `scores` of patterns predict each other best.
fn joint_lags<T: Real>(scores: Tensor<T>, design: &Design) -> Result<usize> {
    let steps = scores.shape()[0];
    let count = scores.shape()[1];
    let mut candidates = lags_to_try(design, steps, count);
    // These folds share one season, which the steps of a period ago would give away.
    candidates.retain(|&lags| {
        lags == 1
            || (lags * count <= steps / 2
                && design
                    .season
                    .is_none_or(|season| lags < season.period || steps > 20 * season.period))
    });
    let folds = shared_folds(&Samples {
        steps: &scores,
        levels: &vec![0.0; count],
        layout: Layout::new(&[1, count], Some(0)),
        lags: candidates[candidates.len() - 1],
        horizon: design.horizon,
    })?;
    simplest(&candidates, |lags| Ok(least_error(&folds, lags * count)?.0))
}

/// The sites whose shared weights leave the least: single entries, or the slices along a mode.
fn ties<T: Real>(anomalies: &Anomalies<T>, lags: usize, horizon: usize) -> Result<Ties> {
    let step_shape = &anomalies.steps.shape()[1..];
    let variables = |site_mode: Option<usize>| {
        site_mode.map_or(1, |mode| anomalies.levels.len() / step_shape[mode])
    };
    let is_useful = |&mode: &usize| {
        step_shape[mode] > 1 && (2..=MOST_INPUTS / lags).contains(&variables(Some(mode)))
    };
    let mut best = None;
    for site_mode in [None]
        .into_iter()
        .chain((0..step_shape.len()).filter(is_useful).map(Some))
    {
        let folds = shared_folds(&anomalies.samples(site_mode, lags, horizon))?;
        let (error, ridge) = least_error(&folds, lags * variables(site_mode))?;
        // Each layout may have thinned the samples differently.
        let share = error / folds.iter().map(|fold| fold.test.squares).sum::<f64>();
        if best.is_none_or(|(least, _)| share * (1.0 + WORTHWHILE) < least) {
            best = Some((
                share,
                Ties {
                    site_mode,
                    lags,
                    ridge,
                },
            ));
        }
    }
    Ok(best.expect("single entries can always be sites").1)
}
