//! The even steps on which dates lie.

use jiff::civil::{Date, DateTime, Time, date};
use jiff::{SignedDuration, Span};

use super::dates;
use crate::Labels;

const MONDAY: Date = date(2001, 1, 1);
const DAY: i64 = 86_400_000;
/// Dates that fill a smaller share of their steps are taken to have no step.
const LEAST_FILL: f64 = 0.1;

/// The time from one date of a [`Calendar`] to the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// So many months: 3 for quarters, 12 for years.
    Months(i64),
    /// So many days: 7 for weeks.
    Days(i64),
    /// One day, from Monday to Friday.
    Weekday,
    /// So many milliseconds, which are not whole days.
    Milliseconds(i64),
}

/// The evenly spaced dates on which some dates lie, perhaps with gaps.
///
/// ```
/// use polyad_io::{Calendar, Labels, Step};
///
/// let dates = Labels::parse(["2019-10-31", "2019-11-30", "2020-01-31"].map(String::from).into());
/// let calendar = Calendar::new(&dates).unwrap();
/// assert_eq!(calendar.step(), Step::Months(1));
/// assert_eq!(calendar.steps_to("2020-10-31"), Some(12));
/// assert_eq!(calendar.next(2).unwrap().to_strings(), ["2020-02-29", "2020-03-31"]);
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Calendar {
    first: DateTime,
    step: Step,
    /// The day of a step of months, which a shorter month cuts to its last.
    day: i8,
    /// The number of different dates, and of steps from the first to the last, both included.
    dates: usize,
    len: usize,
}

impl Labels {
    /// Adds to sorted labels the few that a count from 0 or 1, or a calendar, skips, as is done for
    /// the modes of a long table. Returns the new place of each old label.
    ///
    /// ```
    /// use polyad_io::Labels;
    ///
    /// let mut hours = Labels::Integers(vec![0, 1, 3]);
    /// assert_eq!(hours.add_skipped(), [0, 1, 3]);
    /// assert_eq!(hours, Labels::Integers(vec![0, 1, 2, 3]));
    /// ```
    pub fn add_skipped(&mut self) -> Vec<usize> {
        let count = self.len();
        let spread = match &*self {
            Self::Integers(numbers)
                if matches!(numbers[..], [0 | 1, .., last] if last <= 2 * count as i64)
                    && numbers.is_sorted_by(|a, b| a < b) =>
            {
                let places = numbers.iter().map(|number| (number - numbers[0]) as usize);
                let all = (numbers[0]..=numbers[count - 1]).collect();
                Some((places.collect(), Self::Integers(all)))
            }
            Self::Dates(dates) => Calendar::new(self)
                .filter(|calendar| calendar.fill() >= 0.75)
                .and_then(|calendar| {
                    calendar.spread(&Vec::from_iter(dates.iter().flat_map(|date| date.parse())))
                }),
            _ => None,
        };
        let Some((places, all)) = spread else {
            return (0..count).collect();
        };
        *self = all;
        places
    }
}

impl Calendar {
    /// The calendar of [`Labels::Dates`] in any order, unless there is only one or they are uneven.
    pub fn new(labels: &Labels) -> Option<Self> {
        let Labels::Dates(labels) = labels else {
            return None;
        };
        Self::of(
            &labels
                .iter()
                .map(|label| label.parse().ok())
                .collect::<Option<Vec<_>>>()?,
        )
    }

    pub(crate) fn of(dates: &[DateTime]) -> Option<Self> {
        let mut dates = dates.to_vec();
        dates.sort_unstable();
        dates.dedup();
        let first = *dates.first()?;
        let days = || dates.iter().map(|date| date.day());
        let earliest = days().min()?;
        let latest = days().max()?;
        let day = if earliest == 1 { 1 } else { latest };
        let with = |step| Self {
            first,
            step,
            day,
            dates: dates.len(),
            len: 0,
        };
        // The commonest distance, in the units of `step`; of equally common ones, the least.
        let usual = |step| {
            let ticks = |pair: &[DateTime]| with(step).ticks(pair[1]) - with(step).ticks(pair[0]);
            let mut distances = Vec::from_iter(dates.windows(2).map(ticks));
            distances.sort_unstable();
            let runs = distances.chunk_by(|a, b| a == b).rev();
            Some([runs.max_by_key(|run| run.len())?[0], distances[0]])
        };
        let fixed = |time: i64| match time % DAY {
            0 => Step::Days(time / DAY),
            _ => Step::Milliseconds(time),
        };
        let months = usual(Step::Months(1))?;
        let times = usual(Step::Days(1))?;
        // The last try is for a logger whose times are a little off.
        let unit = if times[0] > 300_000 { 60_000 } else { 1000 };
        let rounded = (times[0] + unit / 2) / unit * unit;
        let steps = [
            months.map(Step::Months),
            times.map(fixed),
            [Step::Weekday, fixed(rounded)],
        ];
        let fitted = steps.into_iter().flatten().filter_map(|step| {
            let calendar = with(step);
            let places: Vec<i64> = dates
                .iter()
                .map(|&date| calendar.place(date))
                .collect::<Option<_>>()?;
            let len = usize::try_from(*places.last()?).ok()? + 1;
            let is_exact = calendar.at(len as i64 - 1) == dates.last().copied();
            places
                .is_sorted_by(|a, b| a < b)
                .then_some((Self { len, ..calendar }, is_exact))
        });
        let (best, _) = fitted.min_by_key(|(calendar, is_exact)| (calendar.len, !is_exact))?;
        (best.fill() >= LEAST_FILL).then_some(best)
    }

    /// The time from one date to the next.
    pub fn step(&self) -> Step {
        self.step
    }

    /// How many steps an ISO 8601 `date` lies after the first, unless it lies between two steps.
    pub fn steps_to(&self, date: &str) -> Option<i64> {
        self.place(date.parse().ok()?)
    }

    /// The `count` dates after the last, unless they pass the year 9999.
    pub fn next(&self, count: usize) -> Option<Labels> {
        self.labels(self.len as i64, count)
    }

    /// The `count` dates from `start` steps after the first, unless they pass the year 9999.
    pub fn labels(&self, start: i64, count: usize) -> Option<Labels> {
        let dates: Option<Vec<_>> = (start..).take(count).map(|place| self.at(place)).collect();
        Some(dates::to_labels(&dates?))
    }

    /// The share of the steps that have a date.
    pub(crate) fn fill(&self) -> f64 {
        self.dates as f64 / self.len as f64
    }

    /// The place of each of `dates`, and the dates of all places.
    pub(crate) fn spread(&self, dates: &[DateTime]) -> Option<(Vec<usize>, Labels)> {
        let mut all: Vec<_> = (0..self.len as i64)
            .map(|place| self.at(place))
            .collect::<Option<_>>()?;
        let mut places = Vec::with_capacity(dates.len());
        for &date in dates {
            let place = self.place(date)? as usize;
            all[place] = date;
            places.push(place);
        }
        Some((places, dates::to_labels(&all)))
    }

    /// The months, weekdays or milliseconds from a fixed time to `date`.
    fn ticks(&self, date: DateTime) -> i64 {
        let time = date
            .duration_since(MONDAY.to_datetime(Time::MIN))
            .as_millis() as i64;
        let days = time.div_euclid(DAY);
        match self.step {
            Step::Months(_) => 12 * i64::from(date.year()) + i64::from(date.month()),
            Step::Weekday => 5 * days.div_euclid(7) + days.rem_euclid(7),
            Step::Days(_) | Step::Milliseconds(_) => time,
        }
    }

    /// The ticks in a step, and the milliseconds by which a date may miss its step.
    fn stride(&self) -> (i64, i64) {
        match self.step {
            // The last working day of a month can be four days before its end.
            Step::Months(months) => (months, 4 * DAY),
            Step::Weekday => (1, DAY / 8),
            Step::Days(days) => (days * DAY, days.min(7) * DAY / 7),
            Step::Milliseconds(time) => (time, time / 8),
        }
    }

    fn place(&self, date: DateTime) -> Option<i64> {
        let (stride, slack) = self.stride();
        let place =
            (self.ticks(date) - self.ticks(self.first) + stride / 2).checked_div_euclid(stride)?;
        (date.duration_since(self.at(place)?).as_millis().abs() <= slack.into()).then_some(place)
    }

    fn at(&self, place: i64) -> Option<DateTime> {
        let ticks = place.checked_mul(self.stride().0)?;
        match self.step {
            Step::Months(_) => {
                let month = self
                    .first
                    .checked_add(Span::new().try_months(ticks).ok()?)
                    .ok()?;
                month
                    .with()
                    .day(self.day.min(month.days_in_month()))
                    .build()
                    .ok()
            }
            Step::Weekday => {
                let weekdays = self.ticks(self.first).checked_add(ticks)?;
                let days = weekdays.div_euclid(5).checked_mul(7)? + weekdays.rem_euclid(5);
                let day = MONDAY.checked_add(Span::new().try_days(days).ok()?).ok()?;
                Some(day.to_datetime(self.first.time()))
            }
            _ => self
                .first
                .checked_add(SignedDuration::from_millis(ticks))
                .ok(),
        }
    }
}
