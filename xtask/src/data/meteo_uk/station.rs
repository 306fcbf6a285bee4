//! The text format of a Met Office station file.
//!
//! Free text comes first, then the headings and their units, then a row for each month:
//!
//! ```text
//!    yyyy  mm   tmax    tmin      af    rain     sun
//!               degC    degC    days      mm   hours
//!    1999  12    7.5*    1.0       9    ---     40.2#  Provisional
//! ```
//!
//! `---` is a missing value. Markers may follow a value or stand alone after it, a remark may be
//! glued to the last number, the `sun` column may be absent, and so may whole months.

use std::collections::BTreeMap;
use std::fs;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

/// Mean daily maximum and minimum temperature (°C), days of air frost, rain (mm) and sun (hours).
pub const VARIABLES: [&str; 5] = ["tmax", "tmin", "af", "rain", "sun"];

/// They say that a value was estimated, or comes from another sensor or site.
const MARKERS: [char; 4] = ['*', '#', '$', '|'];

/// The [`VARIABLES`] of one month, with NaN for those that are missing.
type Values = [f64; VARIABLES.len()];

/// The monthly record of one station.
#[derive(Debug, Clone)]
pub struct Station {
    months: BTreeMap<(u16, u8), Values>,
}

impl Station {
    /// Reads a station file.
    ///
    /// # Errors
    /// If it cannot be read, or as [`parse`](Self::parse).
    pub fn read(path: &Path) -> Result<Self> {
        let read = || Self::parse(&String::from_utf8_lossy(&fs::read(path)?));
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Parses the text of a station file.
    ///
    /// # Errors
    /// If the headings are missing or other than expected, or a row is malformed or repeats a
    /// month.
    pub fn parse(text: &str) -> Result<Self> {
        ensure!(!text.is_empty(), "the file is empty");
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let mut lines = (1..)
            .zip(text.trim_start_matches('\u{feff}').lines())
            .map(|(number, line)| (number, Vec::from_iter(line.split_whitespace())));

        let (number, headings) = lines
            .find(|(_, words)| words.first() == Some(&"yyyy"))
            .context("no line starts with `yyyy`, as the headings of a station file in UTF-8 do")?;
        ensure!(
            matches!(&headings[..], [_, "mm", variables @ ..] if variables == VARIABLES),
            "line {number}: the headings are `{}`, not `yyyy mm {}`",
            headings.join(" "),
            VARIABLES.join(" ")
        );

        let mut months = BTreeMap::new();
        for (number, words) in lines {
            if matches!(words[..], [] | ["degC", ..] | ["Site", "closed" | "Closed"]) {
                continue;
            }
            let ((year, month), values) =
                parse_row(&words).with_context(|| format!("line {number}"))?;
            let repeated = months.insert((year, month), values).is_some();
            ensure!(!repeated, "line {number}: {year}-{month:02} appears twice");
        }
        ensure!(!months.is_empty(), "there are no rows under the headings");
        Ok(Self { months })
    }

    /// The [`VARIABLES`] of a month (1 to 12) that has a row, with NaN for those that are missing.
    pub fn month(&self, year: u16, month: u8) -> Option<Values> {
        self.months.get(&(year, month)).copied()
    }

    /// Every month of `years` in order, if no value is missing.
    pub fn complete(&self, years: RangeInclusive<u16>) -> Option<Vec<Values>> {
        let whole = |values: &Values| !values.iter().any(|value| value.is_nan());
        years
            .flat_map(|year| (1..=12).map(move |month| self.month(year, month).filter(whole)))
            .collect()
    }
}

fn parse_row(words: &[&str]) -> Result<((u16, u8), Values)> {
    let [year, month, fields @ ..] = words else {
        bail!(
            "`{}` is not a row of a year, a month and values",
            words.join(" ")
        );
    };
    let Ok(year) = year.parse() else {
        bail!("`{year}` is not a year");
    };
    let Ok(month @ 1..=12) = month.parse() else {
        bail!("`{month}` is not a month from 1 to 12");
    };

    let mut values = Vec::new();
    for field in fields {
        let (value, remark) = split_remark(field);
        match value.trim_end_matches(MARKERS) {
            "" => {}
            "---" => values.push(f64::NAN),
            number => match number.parse::<f64>() {
                Ok(number) if number.is_finite() => values.push(number),
                _ => bail!("`{field}` is neither a number nor `---`"),
            },
        }
        if !remark.is_empty() {
            // Only the usual last word can stand where the sun would be: another may be a value.
            let expected = values.len() >= VARIABLES.len() || *field == "Provisional";
            ensure!(expected, "`{field}` is neither a number nor `---`");
            break;
        }
    }
    match values[..] {
        [tmax, tmin, af, rain] => Ok(((year, month), [tmax, tmin, af, rain, f64::NAN])),
        [tmax, tmin, af, rain, sun] => Ok(((year, month), [tmax, tmin, af, rain, sun])),
        _ => bail!(
            "the row has {} values, not 5 (or 4, without the sun)",
            values.len()
        ),
    }
}

/// Splits `field` where a word begins. One letter alone is no word, but an exponent or a slip.
fn split_remark(field: &str) -> (&str, &str) {
    let mut pairs = field.as_bytes().windows(2);
    let start = pairs.position(|pair| pair.iter().all(u8::is_ascii_alphabetic));
    field.split_at(start.unwrap_or(field.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str =
        "Nowhere\nLat 50.0\n  yyyy mm tmax tmin af rain sun\n  degC degC days mm hours\n";
    const GAP: f64 = f64::NAN;

    fn check(row: &str, expected: Values) {
        let station = Station::parse(&format!("{HEAD}  1999  3  {row}")).unwrap();
        let bits = |values: Values| values.map(f64::to_bits);
        assert_eq!(
            station.month(1999, 3).map(bits),
            Some(bits(expected)),
            "{row}"
        );
    }

    fn check_refused(text: &str, cause: &str) {
        let message = format!("{:#}", Station::parse(text).unwrap_err());
        assert!(message.contains(cause), "{message}");
    }

    #[test]
    fn markers_and_remarks_leave_the_values_alone() {
        for row in [
            "9.5 -1.5 4 60.1 80.2",
            "9.5* -1.5* 4* 60.1* 80.2#",
            "9.5 -1.5 4 60.1 80.2$  Provisional",
            "9.5 -1.5 4 60.1 80.2Moved to 12 High Street",
            "9.5 -1.5 4 60.1 80.2estimated from next door",
            "9.5\t-1.5\t4\t60.1\t80.2\r\n\r\nSite Closed\r\n",
            "9.5 -1.5 4 60.1 80.2\rSite closed",
        ] {
            check(row, [9.5, -1.5, 4.0, 60.1, 80.2]);
        }
    }

    #[test]
    fn missing_values_are_nan() {
        for sun in ["---", "--- #", "--- $", "--- ||", "", "Provisional"] {
            check(&format!("9.5 --- 4 60.1 {sun}"), [9.5, GAP, 4.0, 60.1, GAP]);
        }
    }

    #[test]
    fn rows_are_found_by_date() -> Result<()> {
        let station = Station::parse(&format!("{HEAD}1999 1 1 1 1 1 1\n1999 4 4 4 4 4 4"))?;
        assert_eq!(station.month(1999, 2), None);
        assert_eq!(station.month(1999, 4), Some([4.0; 5]));
        Ok(())
    }

    #[test]
    fn a_malformed_file_is_refused_with_the_line_and_the_cause() {
        check_refused("", "empty");
        check_refused("<html>", "no line starts with `yyyy`");
        check_refused("yyyy mm tmin tmax af rain sun", "line 1: the headings");
        check_refused(HEAD, "no rows");
        for (rows, cause) in [
            ("1999", "line 5: `1999` is not a row"),
            ("19x9 1 1 2 3 4 5", "`19x9` is not a year"),
            ("1999 13 1 2 3 4 5", "`13` is not a month"),
            ("1999 1 1 2", "2 values"),
            ("1999 1 1 2 3 4 5 6", "6 values"),
            ("1999 1 1 2 3 4 5,5", "`5,5` is neither"),
            ("1999 1 1 2 3 4 1e999", "`1e999` is neither"),
            ("1999 1 1 2 3 4mm 5", "`4mm` is neither"),
            (
                "1999 1 1 2 3 4 5\n1999 1 1 2 3 4 5",
                "line 6: 1999-01 appears twice",
            ),
        ] {
            check_refused(&format!("{HEAD}{rows}"), cause);
        }
    }
}
