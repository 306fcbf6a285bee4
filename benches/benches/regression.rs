//! What a search and a default forecast cost beside one fit, and how streaming scales.

use std::time::Instant;

use anyhow::Result;
use peak_alloc::PeakAlloc;
use polyad_regression::{Holrr, Lagged, Subspaces};
use polyad_tensor_core::{Random, Tensor};
use xtask::data::{Store, meteo_uk};
use xtask::forecast::{Windows, standardise};
use xtask::measure::fastest;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

fn main() -> Result<()> {
    search()?;
    forecast()?;
    [20_000, 200_000].into_iter().try_for_each(stream)
}

fn search() -> Result<()> {
    let store = Store::from_env();
    if !store.has(&meteo_uk::SET) {
        println!("search: skipped; run `cargo xtask reproduce meteo-uk --download` for its data");
        return Ok(());
    }
    let series = standardise(meteo_uk::read(&store.folder(&meteo_uk::SET))?.series)?;
    let train = Windows::new(series.view(), 3, 5)?.chronological()?.train;
    let x = train.x.view();
    let y = train.y.view();
    let (_, single) = fastest(30, || {
        Holrr::params().ranks([10, 3, 4, 3]).ridge(100.0).fit(x, y)
    })?;
    println!("one fit on METEO-UK: {single:.2?}");
    let eleven: Vec<f64> = (0..=10)
        .map(|half| 10f64.powf(f64::from(half) / 2.0))
        .collect();
    for (name, params) in [
        (
            "published subspaces",
            Holrr::params()
                .ridge_grid(eleven)
                .subspaces(Subspaces::Responses),
        ),
        ("defaults", Holrr::params()),
    ] {
        let (fit, time) = fastest(5, || params.fit(x, y))?;
        let trials = fit
            .search
            .as_ref()
            .map_or(&[][..], |search| search.trials());
        let tuples = trials.first().map_or(0, |trial| trial.errors.len());
        println!(
            "search, {name}: {} trials of {tuples} rank tuples in {time:.2?}, or {:.0} fits",
            trials.len(),
            time.div_duration_f64(single)
        );
    }
    Ok(())
}

/// Each cell of a 30 × 30 grid follows its own past and a pattern that all share.
fn forecast() -> Result<()> {
    let mut random = Random::new(0);
    let mut series: Tensor = random.normal_tensor(&[1000, 30, 30])?;
    let pattern: Tensor = random.normal_tensor(&[2, 30])?;
    let mut level = 0.0;
    for step in 1..1000 {
        level = 0.9 * level + 0.3 * random.normal();
        for (row, column) in (0..900).map(|cell| (cell / 30, cell % 30)) {
            series[[step, row, column]] += 0.5 * series[[step - 1, row, column]]
                + level * pattern[[0, row]] * pattern[[1, column]];
        }
    }
    let (fit, time) = fastest(3, || {
        Holrr::params().fit_series(series.view(), Lagged::automatic(1))
    })?;
    println!(
        "the default forecast of 1000 x 30 x 30, which chose {} lags: {time:.2?}",
        fit.model.lags()
    );
    let regressor = fit.model.regressor();
    let given = Holrr::params()
        .ranks(regressor.ranks())
        .ridge(regressor.ridge());
    let same = Lagged::automatic(1)
        .lags(fit.model.lags())
        .period(fit.model.period())
        .tied(fit.model.tied().is_some());
    let (_, single) = fastest(3, || given.fit_series(series.view(), same))?;
    println!(
        "the same forecaster and its intervals, with everything given: {single:.2?}, a ratio of {:.1}",
        time.div_duration_f64(single)
    );
    for lags in 1..=3 {
        let (_, single) = fastest(3, || given.fit_series(series.view(), Lagged::new(lags, 1)))?;
        println!(
            "the regression alone, with everything given and {lags} lags: {single:.2?}, a ratio of {:.1}",
            time.div_duration_f64(single)
        );
    }
    Ok(())
}

/// One batch is fed again and again, so that drawing numbers is not timed.
fn stream(samples: usize) -> Result<()> {
    let x: Tensor = Random::new(0).normal_tensor(&[1000, 100])?;
    let y: Tensor = Random::new(1).normal_tensor(&[1000, 16, 16, 4])?;
    let params = Holrr::params().ranks([10, 4, 4, 2]).ridge(1.0);
    ALLOCATOR.reset_peak_usage();
    let start = Instant::now();
    let mut statistics = params.statistics();
    (0..samples / 1000).try_for_each(|_| statistics.update(x.view(), y.view()))?;
    params.fit_statistics(&statistics)?;
    println!(
        "streaming {samples} samples: {:.2?}, peak {:.1} MB",
        start.elapsed(),
        ALLOCATOR.peak_usage_as_mb()
    );
    Ok(())
}
