//! Dates as people spell them.

use jiff::civil::{Date, DateTime, ISOWeekDate, Time, Weekday};
use jiff::fmt::strtime;
use jiff::{SignedDuration, Timestamp, tz::Offset};

use crate::Labels;

const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f%p", "%I:%M%p"];
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// Words that say nothing which the rest of a date does not.
const FILLERS: [&str; 15] = [
    "st", "nd", "rd", "th", "of", "at", "t", "m", "年", "月", "日", "tues", "thur", "thurs", "weds",
];

/// What a column of times is called, in the first word of its name.
const TIMES: [&str; 13] = [
    "date",
    "time",
    "datetime",
    "timestamp",
    "ts",
    "unix",
    "epoch",
    "period",
    "year",
    "month",
    "hour",
    "yyyymm",
    "t",
];
/// Zones that are an hour ahead of their standard time, besides those like `EDT`.
const SUMMER_ZONES: [&str; 5] = ["BST", "WEST", "CEST", "EEST", "MESZ"];

/// Whether a column of this `name` says when.
pub(crate) fn is_time(name: &str) -> bool {
    let first = name.split(|c: char| !c.is_alphanumeric()).next();
    first.is_some_and(|word| TIMES.contains(&word.to_lowercase().as_str()))
}

/// The dates that the whole `numbers` of a series plainly are: `202304`, `2020010215` and longer
/// ones, and if their `name` says so, years and Unix seconds or milliseconds.
pub(crate) fn from_integers(numbers: &[i64], name: &str) -> Option<Vec<DateTime>> {
    let has_years = ["year", "date"].contains(&name.to_lowercase().as_str());
    let width = numbers.first()?.to_string().len();
    let packed = |number: &i64| {
        let digits = number.to_string();
        let is_plain = match width {
            4 => has_years && *number < 2500,
            6 | 10 | 12 | 14 => ("18".."22").contains(&digits.as_str()),
            _ => false,
        };
        let rest = "00000101000000"
            .get(width..)
            .filter(|_| is_plain && digits.len() == width)?;
        DateTime::strptime("%Y%m%d%H%M%S", digits + rest).ok()
    };
    let unix = |per_second: i64| {
        let date = |&number: &i64| {
            let is_recent = (300_000_000..4_000_000_000).contains(&(number / per_second));
            let milliseconds =
                (is_recent && is_time(name)).then(|| number * (1000 / per_second))?;
            Some(Offset::UTC.to_datetime(Timestamp::from_millisecond(milliseconds).ok()?))
        };
        numbers.iter().map(date).collect()
    };
    let dates: Option<_> = numbers.iter().map(packed).collect();
    dates.or_else(|| unix(1)).or_else(|| unix(1000))
}

/// Whether `label` is a date in some order of day and month.
pub(crate) fn is_date(label: &str) -> bool {
    [[2, 1, 0], [2, 0, 1]]
        .into_iter()
        .any(|places| read_one(label, places).is_some())
}

/// Whether `label` is a time of day alone.
pub(crate) fn is_clock(label: &str) -> bool {
    label.contains(':') && is_date(&format!("2000-01-01 {label}"))
}

pub(crate) fn to_labels(dates: &[DateTime]) -> Labels {
    let has_times = dates.iter().any(|date| date.time() != Time::MIN);
    let spell = |date: &DateTime| match has_times {
        true => date.to_string(),
        false => date.date().to_string(),
    };
    Labels::Dates(dates.iter().map(spell).collect())
}

/// Times with an offset become UTC, in which hours are even when the clocks change, unless all have
/// one time of day.
pub(super) fn read_all(labels: &[String], places: [usize; 3]) -> Option<Vec<DateTime>> {
    let stamps: Vec<_> = labels
        .iter()
        .map(|label| read_one(label, places))
        .collect::<Option<_>>()?;
    let clock = stamps.first()?.0.time();
    let is_daily = stamps.iter().all(|(local, _)| local.time() == clock);
    let pick = |&(local, utc)| if is_daily { local } else { utc };
    Some(stamps.iter().map(pick).collect())
}

/// The local time and UTC. `places` are those of the year, month and day, if `label` does not tell.
fn read_one(label: &str, places: [usize; 3]) -> Option<(DateTime, DateTime)> {
    // ISO 8601 without an offset is the commonest, and much quicker to read.
    if matches!(label.len(), 10 | 19)
        && label.as_bytes()[4] == b'-'
        && let Ok(date) = label.parse()
    {
        return Some((date, date));
    }
    let hour = label.find(':').map(|colon| {
        label[..colon]
            .trim_end_matches(|c: char| c.is_ascii_digit())
            .len()
    });
    let (day, clock) = label.split_at(hour.unwrap_or(label.len()));
    let day = read_day(&day.to_lowercase(), places)?;
    if clock.is_empty() {
        return Some((day.into(), day.into()));
    }
    // The name of a zone may stand for several offsets, so such times stay in its standard time.
    let is_zone = |name: &str| {
        (3..=4).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_uppercase())
    };
    let named = clock.rsplit_once(' ').filter(|(_, name)| is_zone(name));
    let (clock, name) = named.unwrap_or((clock, ""));
    let clock = clock.replace(' ', "");
    let clock = ["Z", "UTC", "GMT"]
        .iter()
        .find_map(|zone| clock.strip_suffix(zone))
        .unwrap_or(&clock);
    let (clock, zone) = clock.split_at(clock.find(['+', '-']).unwrap_or(clock.len()));
    let local = day.to_datetime(
        CLOCKS
            .iter()
            .find_map(|format| Time::strptime(format, clock).ok())?,
    );
    if zone.is_empty() {
        let is_summer = name.ends_with("DT") || SUMMER_ZONES.contains(&name);
        return Some((local, local - SignedDuration::from_hours(is_summer.into())));
    }
    let offset = strtime::parse("%z", format!("{:0<5}", zone.replace(':', "")))
        .ok()?
        .offset()?;
    let utc = local.checked_sub(SignedDuration::from(offset)).ok()?;
    Some((local, utc))
}

fn read_day(text: &str, places: [usize; 3]) -> Option<Date> {
    let numbers: Vec<&str> = text
        .split(|c: char| !c.is_ascii_digit())
        .filter(|run| !run.is_empty())
        .collect();
    let is_filler = |word: &str| {
        let is_weekday = || {
            ["%a", "%A"]
                .iter()
                .any(|format| strtime::parse(format, word).is_ok())
        };
        word.is_empty() || FILLERS.contains(&word) || is_weekday()
    };
    let words: Vec<&str> = text
        .split(|c: char| !c.is_alphabetic())
        .filter(|word| !is_filler(word))
        .collect();
    let year = |digits: &str| match (digits.len(), digits.parse().ok()?) {
        (4, year @ 1000..2500) => Some(year),
        (2, year) => Some(year + if year < 69 { 2000 } else { 1900 }),
        _ => None,
    };
    let small = |digits: &str| digits.parse::<i8>().ok().filter(|_| digits.len() <= 2);
    let named = |word: &str| {
        (1..)
            .zip(MONTHS)
            .find(|(_, name)| word.len() >= 3 && name.starts_with(word))
            .map(|(month, _)| month)
    };
    let (y, month, day) = match (&numbers[..], &words[..]) {
        (&[all], [])
            if all.len() == 8 && all == text.trim_end_matches([' ', 't']) && all > "18" =>
        {
            (&all[..4], small(&all[4..6])?, small(&all[6..])?)
        }
        (&[y, m, d], []) if y.len() == 4 => (y, small(m)?, small(d)?),
        (&[_, _, _], []) => (
            numbers[places[0]],
            small(numbers[places[1]])?,
            small(numbers[places[2]])?,
        ),
        // `2020.5` is a number.
        (&[y, m] | &[m, y], []) if y.len() == 4 && !text.contains(['.', ',']) => (y, small(m)?, 1),
        (&[y, q] | &[q, y], ["q"]) if y.len() == 4 => (y, small(q)?.checked_mul(3)? - 2, 1),
        (&[y, week], ["w"]) if y.len() == 4 => {
            return Some(
                ISOWeekDate::new(year(y)?, small(week)?, Weekday::Monday)
                    .ok()?
                    .date(),
            );
        }
        (&[y, d], &[m]) if y.len() == 4 => (y, named(m)?, small(d)?),
        (&[d, y], &[m]) => (y, named(m)?, small(d)?),
        (&[y], &[m]) if y.len() == 4 || text.starts_with(&format!("{m}-")) => (y, named(m)?, 1),
        _ => return None,
    };
    Date::new(year(y)?, month, day).ok()
}
