//! Telling from their text whether labels are dates, integers, numbers or words.

use super::mode::{Labels, normalise};
use super::{date_order, dates};

/// The number that `label` spells. Digits after a leading zero, or too many for a float, are a code.
fn number(label: &str) -> Option<f64> {
    let is_code = label.bytes().all(|byte| byte.is_ascii_digit())
        && (label.len() > 15 || (label.len() > 1 && label.starts_with('0')));
    let value: f64 = label.replace(',', ".").parse().ok()?;
    (value.is_finite() && !is_code).then_some(value)
}

impl Labels {
    /// Labels of the type that all of `labels` have, each trimmed and in composed form (NFC).
    ///
    /// Codes such as `007` stay text. So do dates whose day and month could be swapped, unless
    /// only one reading is evenly spaced.
    ///
    /// ```
    /// use polyad_io::Labels;
    ///
    /// let parse = |labels: [&str; 2]| Labels::parse(labels.map(String::from).into());
    /// assert_eq!(parse(["1990", " 2000"]), Labels::Integers(vec![1990, 2000]));
    /// assert_eq!(parse(["31 Jan 2020", "Feb 29, 2020"]).to_strings(), ["2020-01-31", "2020-02-29"]);
    /// ```
    pub fn parse(mut labels: Vec<String>) -> Self {
        labels
            .iter_mut()
            .for_each(|label| *label = normalise(label));
        if let Ok(Some(dates)) = date_order::read(&labels, None) {
            return dates::to_labels(&dates);
        }
        let integer = |label: &String| label.parse().ok().filter(|n: &i64| n.to_string() == *label);
        if let Some(integers) = labels.iter().map(integer).collect() {
            return Self::Integers(integers);
        }
        let numbers: Option<_> = labels.iter().map(|label| number(label)).collect();
        numbers.map_or(Self::Text(labels), Self::Numbers)
    }
}
