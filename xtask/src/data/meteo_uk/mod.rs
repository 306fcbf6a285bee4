//! METEO-UK: monthly weather at 37 British stations, some since 1853.

mod station;

use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Result, ensure};
use polyad_tensor_core::Tensor;

pub use station::{Station, VARIABLES};

use super::set::{checksums, github};
use super::{DataFile, DataSet};

/// One text file for each station, as of 2021. The publisher's own files change every month.
pub const SET: DataSet = DataSet {
    name: "meteo-uk",
    title: "Met Office historic station data",
    credit: "UK Met Office.",
    terms: "Open Government Licence v3.0, as stated by those who redistribute the files. \
        Credit the Met Office.",
    homepage: "https://www.metoffice.gov.uk/research/climate/maps-and-data/historic-station-data",
    files,
};

/// The years of the forecasting benchmark.
pub const YEARS: RangeInclusive<u16> = 1960..=2000;

fn files() -> Vec<DataFile> {
    const REPOSITORY: &str = "aelnahal10/Climate-Data-App";
    const COMMIT: &str = "eee0163526ed9d80dda9c18fa214c8601a3a5e87";
    checksums(include_str!("files.sha256"))
        .map(|(name, sha256)| DataFile::fetched(name, sha256, [github(REPOSITORY, COMMIT, name)]))
        .collect()
}

/// The records of the stations that have no gap in some years.
#[derive(Debug, Clone)]
pub struct Weather {
    /// The names of those stations.
    pub stations: Vec<String>,
    /// Month × station × [variable](VARIABLES), from the first January on.
    pub series: Tensor,
}

impl Weather {
    /// Keeps those of `stations` that have every value of every month of `years`.
    ///
    /// # Errors
    /// If there is none.
    pub fn complete(stations: &[(String, Station)], years: RangeInclusive<u16>) -> Result<Self> {
        let (stations, records): (Vec<_>, Vec<_>) = stations
            .iter()
            .filter_map(|(name, station)| Some((name.clone(), station.complete(years.clone())?)))
            .unzip();
        let first = years.start();
        let last = years.end();
        ensure!(
            !records.is_empty(),
            "no station is complete from {first} to {last}"
        );
        let shape = [records[0].len(), records.len(), VARIABLES.len()];
        let series = Tensor::from_fn(&shape, |i| records[i[1]][i[0]][i[2]])?;
        Ok(Self { stations, series })
    }
}

/// Every station in `folder` with its name, in alphabetical order.
///
/// # Errors
/// As [`Station::read`].
pub fn read_stations(folder: &Path) -> Result<Vec<(String, Station)>> {
    let read = |file: &DataFile| {
        let name = file.name().trim_end_matches("data.txt").to_owned();
        Ok((name, Station::read(&folder.join(file.name()))?))
    };
    files().iter().map(read).collect()
}

/// The stations in `folder` that are complete over [`YEARS`]: 492 months × 16 stations × 5
/// variables.
///
/// # Errors
/// As [`read_stations`] and [`Weather::complete`].
pub fn read(folder: &Path) -> Result<Weather> {
    Weather::complete(&read_stations(folder)?, YEARS)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A station whose record of 1990 has the row `june` in its middle.
    fn station(name: &str, june: &str) -> Result<(String, Station)> {
        let rows = (1..=12).map(|month| match month {
            6 => format!("{june}\n"),
            _ => format!("1990 {month} {month}.5 2.0 3 40.0 50.0\n"),
        });
        let text = format!("yyyy mm tmax tmin af rain sun\n{}", String::from_iter(rows));
        Ok((name.to_owned(), Station::parse(&text)?))
    }

    #[test]
    fn only_stations_without_gaps_are_kept() -> Result<()> {
        let stations = [
            station("whole", "1990 6 6.5 2.0 3 40.0 50.0")?,
            station("no value", "1990 6 6.5 --- 3 40.0 50.0")?,
            station("no month", "")?,
            station("sunny", "1990 6 6.5 2.0 3 40.0 300.0")?,
        ];
        let weather = Weather::complete(&stations, 1990..=1990)?;
        assert_eq!(weather.stations, ["whole", "sunny"]);
        assert_eq!(weather.series.shape(), [12, 2, 5]);
        assert_eq!(weather.series[[11, 0, 0]], 12.5);
        assert_eq!(weather.series[[5, 1, 4]], 300.0);
        assert!(Weather::complete(&stations, 1990..=1991).is_err());
        Ok(())
    }
}
