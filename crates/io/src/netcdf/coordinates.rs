//! The labels along a dimension: numbers, names or CF times.

use jiff::civil::DateTime;
use netcdf_reader::NcDimension;
use netcdf_reader::cf::time::{CfCalendar, decode_time_exact, parse_time_units};

use super::{File, Variable, unreadable};
use crate::array::{dates, numeric_labels};
use crate::{Labels, Result};

impl File<'_> {
    /// The labels of the coordinate variable of `dimension`, or else of the only text along it.
    pub(super) fn labels(
        &self,
        owner: &Variable<'_>,
        dimension: &NcDimension,
    ) -> Result<Option<Labels>> {
        let is_along = |variable: &&Variable<'_>| {
            let dimensions = &variable.header.dimensions;
            // Classic NetCDF spells names along a dimension of their own.
            let order = 1 + usize::from(variable.header.dtype == netcdf_reader::NcType::Char);
            owner.folder.starts_with(&variable.folder)
                && dimensions.len() == order
                && dimensions[0].name == dimension.name
                && dimensions[0].size == dimension.size
        };
        let along = Vec::from_iter(self.variables.iter().filter(is_along));
        let texts = Vec::from_iter(along.iter().filter(|variable| variable.is_text()));
        // The innermost group comes last.
        let coordinate = along
            .iter()
            .rfind(|variable| variable.header.name == dimension.name);
        match coordinate.or(texts.first().copied().filter(|_| texts.len() == 1)) {
            Some(variable) if variable.is_text() => {
                self.storage.check_backed(&variable.shape())?;
                let names = self.library.read_variable_as_strings(&variable.path());
                Ok(Some(Labels::parse(names.map_err(unreadable)?)))
            }
            Some(variable) if variable.is_numeric() => {
                let values = self.numbers(variable, true)?.into_vec();
                let numbers = numeric_labels(&values, variable.precision());
                Ok(numbers.map(|numbers| times(variable, &values).unwrap_or(numbers)))
            }
            _ => Ok(None),
        }
    }
}

/// The dates that `values` count to, if they are distinct to the second and all are in the
/// Gregorian calendar, which the 30th of February of some climate models is not.
fn times(variable: &Variable<'_>, values: &[f64]) -> Option<Labels> {
    let units = variable.text("units")?;
    let (unit, epoch) = units.trim().split_once(" since ")?;
    let calendar = CfCalendar::parse(&variable.text("calendar").unwrap_or("standard".into()));
    let seconds = match unit.trim().to_lowercase().trim_end_matches('s') {
        "nanosecond" => 1e-9,
        "microsecond" => 1e-6,
        "millisecond" => 1e-3,
        "second" | "sec" | "" => 1.0,
        "minute" | "min" => 60.0,
        "hour" | "hr" | "h" => 3600.0,
        "day" | "d" => 86_400.0,
        "week" => 604_800.0,
        "month" => return months(epoch, calendar, 1.0, values),
        "year" => return months(epoch, calendar, 12.0, values),
        _ => return None,
    };
    let date = |value: &f64| after(epoch, calendar, (value * seconds).round());
    distinct(values.iter().map(date).collect::<Option<_>>()?)
}

/// Whole months of the calendar, as those who write `months since` mean them.
fn months(epoch: &str, calendar: CfCalendar, unit: f64, values: &[f64]) -> Option<Labels> {
    let start = after(epoch, calendar, 0.0)?;
    let date = |value: &f64| {
        let span = jiff::Span::new().try_months((value * unit).floor() as i64);
        start.checked_add(span.ok()?).ok()
    };
    distinct(values.iter().map(date).collect::<Option<_>>()?)
}

/// `epoch` without its zone, and the seconds by which that is ahead of UTC.
fn without_zone(epoch: &str) -> Option<(&str, f64)> {
    let epoch = epoch.trim().trim_end_matches("UTC").trim_end_matches("GMT");
    let epoch = epoch.trim_end_matches(['Z', ' ']);
    // A hyphen within the date is no sign.
    let clock = epoch.find([' ', 'T']).unwrap_or(epoch.len());
    let Some(sign) = epoch[clock..].find(['+', '-']).map(|sign| clock + sign) else {
        return Some((epoch, 0.0));
    };
    let digits = epoch[sign + 1..].replace(':', "");
    let number = f64::from(digits.parse::<u16>().ok()?);
    let minutes = match digits.len() {
        ..=2 => 60.0 * number,
        _ => 60.0 * (number / 100.0).floor() + number % 100.0,
    };
    let ahead = if epoch[sign..].starts_with('+') {
        60.0
    } else {
        -60.0
    };
    Some((epoch[..sign].trim_end(), ahead * minutes))
}

/// The time in UTC that lies `seconds` after `epoch`.
fn after(epoch: &str, calendar: CfCalendar, seconds: f64) -> Option<DateTime> {
    let (epoch, ahead) = without_zone(epoch)?;
    let reference = parse_time_units(&format!("seconds since {epoch}"), calendar).ok()?;
    let time = decode_time_exact(seconds - ahead, &reference).ok()?;
    let year = i16::try_from(time.year).ok().filter(|&year| year >= 0)?;
    let [month, day, hour, minute, second] =
        [time.month, time.day, time.hour, time.minute, time.second].map(|part| part as i8);
    DateTime::new(year, month, day, hour, minute, second, 0).ok()
}

fn distinct(dates: Vec<DateTime>) -> Option<Labels> {
    let are_distinct = dates.windows(2).all(|pair| pair[0] != pair[1]);
    are_distinct.then(|| dates::to_labels(&dates))
}
