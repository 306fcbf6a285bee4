//! The readers and the forecasting protocol, against figures computed independently in NumPy.

use anyhow::Result;
use polyad_tensor_core::Tensor;
use xtask::data::{Store, ccds, meteo_uk};
use xtask::forecast::{BASELINES, Windows, mean_rmse, standardise};

/// `expected` has the interleaved and the chronological RMSE of each baseline, to four decimals.
fn check_baselines(series: &Tensor, horizon: usize, expected: [[f64; 2]; 3]) -> Result<()> {
    let windows = Windows::new(series.view(), 3, horizon)?;
    let protocols = [windows.interleaved()?, vec![windows.chronological()?]];
    for ((name, forecast), expected) in BASELINES.into_iter().zip(expected) {
        for (splits, expected) in protocols.iter().zip(expected) {
            let error = mean_rmse(splits, forecast)?;
            assert!(
                (error - expected).abs() <= 5e-5,
                "{name}: {error}, not {expected}"
            );
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs meteo-uk in POLYAD_DATA"]
fn sixteen_stations_are_complete_and_have_the_known_sums() -> Result<()> {
    let stations = meteo_uk::read_stations(&Store::from_env().folder(&meteo_uk::SET))?;
    assert_eq!(stations.len(), 37);

    let weather = meteo_uk::Weather::complete(&stations, meteo_uk::YEARS)?;
    assert_eq!(
        weather.stations.join(" "),
        "aberporth armagh eastbourne eskdalemuir heathrow lerwick leuchars oxford paisley \
         rossonwye shawbury sheffield stornoway tiree valley waddington"
    );
    let series = weather.series;
    assert_eq!(series.shape(), [492, 16, 5]);
    assert!(series.as_slice().starts_with(&[7.9, 3.4, 4.0, 131.0, 58.7]));
    assert!(series.as_slice().ends_with(&[7.2, 2.6, 10.0, 63.8, 56.5]));
    for (variable, expected) in [98430.6, 47209.2, 26788.0, 591962.1, 925008.7]
        .iter()
        .enumerate()
    {
        let sum: f64 = series.view().select(2, variable)?.iter().sum();
        assert!((sum - expected).abs() < 1e-4, "{sum}, not {expected}");
    }
    Ok(())
}

#[test]
#[ignore = "needs meteo-uk in POLYAD_DATA"]
fn baselines_on_meteo_uk() -> Result<()> {
    let series = meteo_uk::read(&Store::from_env().folder(&meteo_uk::SET))?.series;
    let expected = [[1.0002, 0.9781], [1.4044, 1.3627], [0.5991, 0.5997]];
    check_baselines(&standardise(series)?, 5, expected)
}

#[test]
#[ignore = "needs ccds in POLYAD_DATA"]
fn baselines_on_preprocessed_ccds() -> Result<()> {
    let series = ccds::read_preprocessed(&Store::from_env().folder(&ccds::SET))?;
    assert_eq!(series.shape(), [156, 17, 125]);
    check_baselines(
        &series,
        1,
        [[1.0009, 1.0333], [1.0230, 1.0299], [0.8332, 0.8667]],
    )
}

#[test]
#[ignore = "needs ccds in POLYAD_DATA"]
fn baselines_on_raw_ccds() -> Result<()> {
    let series = ccds::read_raw(&Store::from_env().folder(&ccds::SET))?;
    assert_eq!(series.shape(), [156, 17, 125]);
    let expected = [[1.0035, 1.0738], [0.7631, 0.7382], [0.5923, 0.6923]];
    check_baselines(&standardise(series)?, 1, expected)
}
