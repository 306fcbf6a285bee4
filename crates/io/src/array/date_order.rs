//! Reading a list of dates, whose day and month may stand in either order.

use jiff::civil::DateTime;

use super::calendar::Calendar;
use super::dates::{is_date, read_all};
use crate::text::excerpt;
use crate::{ErrorKind, Result};

/// Which comes first in a date such as `01/02/2020`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DateOrder {
    /// The day (`--date-order dmy`).
    DayFirst,
    /// The month (`--date-order mdy`).
    MonthFirst,
}

/// The dates that `labels` spell, if all do. It is an error if day and month could be swapped, and
/// neither `order` nor an even spacing decides.
pub(crate) fn read(labels: &[String], order: Option<DateOrder>) -> Result<Option<Vec<DateTime>>> {
    let reading = |places| read_all(labels, places);
    let (day_first, month_first) = match order {
        Some(DateOrder::DayFirst) => (reading([2, 1, 0]), None),
        Some(DateOrder::MonthFirst) => (None, reading([2, 0, 1])),
        None => (reading([2, 1, 0]), reading([2, 0, 1])),
    };
    let fill = |dates: &[DateTime]| Calendar::of(dates).map_or(0.0, |calendar| calendar.fill());
    // With two digits for the year, it may come first.
    let year_first = || reading([0, 1, 2]).filter(|dates| order.is_none() && fill(dates) == 1.0);
    match (day_first, month_first) {
        (Some(one), Some(other)) if one != other => {
            let wins = |a: f64, b: f64| (a == 1.0 && b < 1.0) || (a >= 0.75 && b < 0.5);
            if wins(fill(&one), fill(&other)) {
                return Ok(Some(one));
            } else if wins(fill(&other), fill(&one)) {
                return Ok(Some(other));
            }
            let at = one.iter().zip(&other).take_while(|(a, b)| a == b).count();
            let cause = format!(
                "the date {} may be {} or {}; settle it with --date-order dmy or --date-order mdy",
                excerpt(&labels[at]),
                one[at].date(),
                other[at].date()
            );
            Err(ErrorKind::BadLabels { cause }.into())
        }
        (Some(dates), Some(_)) => Ok(Some(dates)),
        (Some(dates), None) | (None, Some(dates)) if fill(&dates) >= 0.75 => Ok(Some(dates)),
        (one, other) => Ok(year_first().or(one).or(other)),
    }
}

/// As [`read`], where the order matters: it is an error if only most of `labels` are dates.
pub(crate) fn read_strictly(
    labels: &[String],
    order: Option<DateOrder>,
) -> Result<Option<Vec<DateTime>>> {
    let dates = read(labels, order)?;
    let sample = labels.iter().step_by(labels.len() / 100 + 1);
    if dates.is_some()
        || 2 * sample.clone().filter(|label| is_date(label)).count() <= sample.count()
    {
        return Ok(dates);
    }
    let cause = match labels.iter().find(|label| !is_date(label)) {
        Some(label) => format!("{} stands among dates, but is none; correct it", excerpt(label)),
        None => "the dates do not all have their day and month in one order; check them, and --date-order".into(),
    };
    Err(ErrorKind::BadLabels { cause }.into())
}
