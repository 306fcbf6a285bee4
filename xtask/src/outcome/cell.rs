//! The typed cells of a table.

use std::fmt;
use std::time::Duration;

/// Text, or a number that keeps its full precision behind the way it is shown.
///
/// Strings, counts and [`Duration`]s convert with `into`, and `None` gives an empty cell. Other
/// numbers choose a format: [`fixed`], [`scientific`] or [`percent`].
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Cell {
    pub(crate) text: String,
    pub(crate) value: Option<f64>,
}

/// A row of [`Cell`](crate::outcome::Cell)s, from values of mixed types.
#[macro_export]
macro_rules! row {
    ($($cell:expr),* $(,)?) => {
        vec![$($crate::outcome::Cell::from($cell)),*]
    };
}

/// `value` with so many decimals: `0.6295`.
pub fn fixed(value: f64, decimals: usize) -> Cell {
    Cell::number(value, format!("{value:.decimals$}"))
}

/// `value` with an exponent: `3.1e-12`.
pub fn scientific(value: f64, decimals: usize) -> Cell {
    Cell::number(value, format!("{value:.decimals$e}"))
}

/// A fraction of one as a percentage: `12.5%`.
pub fn percent(fraction: f64, decimals: usize) -> Cell {
    Cell::number(fraction, format!("{:.decimals$}%", 100.0 * fraction))
}

impl Cell {
    fn number(value: f64, text: String) -> Self {
        Self {
            text,
            value: Some(value),
        }
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self { text, value: None }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<usize> for Cell {
    fn from(count: usize) -> Self {
        Self::number(count as f64, count.to_string())
    }
}

/// The value is in seconds, whatever the unit shown.
impl From<Duration> for Cell {
    fn from(time: Duration) -> Self {
        let seconds = time.as_secs_f64();
        let text = match seconds {
            ..0.01 => format!("{:.2} ms", 1e3 * seconds),
            ..1.0 => format!("{:.0} ms", 1e3 * seconds),
            _ => format!("{seconds:.1} s"),
        };
        Self::number(seconds, text)
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(cell: Option<T>) -> Self {
        cell.map(T::into).unwrap_or_default()
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_show_their_format_and_keep_their_value() {
        let cases = [
            (fixed(0.12345, 2), "0.12", Some(0.12345)),
            (scientific(0.00123, 1), "1.2e-3", Some(0.00123)),
            (percent(0.125, 1), "12.5%", Some(0.125)),
            (Duration::from_micros(2500).into(), "2.50 ms", Some(0.0025)),
            (Duration::from_secs(75).into(), "75.0 s", Some(75.0)),
            (None::<usize>.into(), "", None),
        ];
        for (cell, text, value) in cases {
            assert_eq!((cell.text.as_str(), cell.value), (text, value));
        }
    }
}
