//! A series in the order of its dates, and its place on the calendar of a training series.

use anyhow::{Context as _, Result, bail, ensure};
use polyad_io::{Calendar, Labels, Mode, in_date_order};
use polyad_tensor_core::Real;

use crate::call::Call;
use crate::data::{Alignment, Array, Values};

/// So many dates tell a calendar's step: they pass a weekend, a month of 31 days and a leap year.
const TELLING_DATES: usize = 8;

/// The `X` of `call`, with its steps aligned to the `expected` modes, if any.
pub(super) fn open<'a>(call: &'a Call, expected: &[Mode]) -> Result<Array<'a>> {
    let array = call
        .input("X")?
        .array_with(|options| options.series(true), true)?;
    array.aligned(expected, Alignment::SAMPLES)
}

/// Steps along mode 0, the oldest first.
pub(super) struct Series<'a, T: Real> {
    pub values: Values<'a, T>,
    /// The first step that is used.
    first: usize,
}

impl<'a, T: Real> Series<'a, T> {
    /// Reads `array`, whose last `used` steps must skip no date.
    pub(super) fn read(array: Array<'a>, used: usize) -> Result<Self> {
        let mut values = array.read::<T>()?;
        if values
            .modes
            .first()
            .is_some_and(|time| time.labels.is_some())
        {
            let name = values.name.clone();
            let mut modes = values.modes.clone();
            let ordered = in_date_order(values.into_tensor()?, &mut modes[0], None);
            let ordered = Array::from(ordered.context(name.clone())?);
            values = ordered.named(name).with_modes(modes).read()?;
        }
        let first = values.rows()?.rows().saturating_sub(used);
        let series = Self { values, first };
        let steps = series.values.rows()?;
        for (step, date) in series.dates().iter().enumerate().skip(series.first) {
            ensure!(
                !steps
                    .t()
                    .column(step)
                    .into_iter()
                    .all(|entry| entry.is_nan()),
                "{}: the series has no values for {date}, and a forecaster takes no gaps; fill \
                 that step, or remove the dates to take the rows as even steps",
                series.values.name
            );
        }
        Ok(series)
    }

    fn labels(&self) -> Option<&Labels> {
        self.values.modes.first()?.labels.as_ref()
    }

    /// The date of each step, if it has dates.
    fn dates(&self) -> &[String] {
        match self.labels() {
            Some(Labels::Dates(dates)) => dates,
            _ => &[],
        }
    }

    /// The first dates of its calendar, from which [`Calendar::new`] makes that again.
    pub(super) fn calendar(&self) -> Option<Labels> {
        Calendar::new(self.labels()?)?.labels(0, TELLING_DATES)
    }

    /// How many steps after the start of the `training` calendar it begins, if it has dates.
    pub(super) fn start_on(&self, training: &Calendar) -> Result<Option<i64>> {
        let mut start = None;
        for (step, date) in self.dates().iter().enumerate().skip(self.first) {
            match training.steps_to(date).map(|place| place - step as i64) {
                Some(implied) if *start.get_or_insert(implied) == implied => {}
                _ => bail!(
                    "{}: the date {date} does not follow in the steps of the training series, \
                     which began {}",
                    self.values.name,
                    training
                        .labels(0, 3)
                        .map_or(String::new(), |dates| dates.to_strings().join(", "))
                ),
            }
        }
        Ok(start)
    }

    /// The `count` dates that follow it, on the `training` calendar or else on its own.
    pub(super) fn next(&self, training: Option<&Calendar>, count: usize) -> Option<Labels> {
        match training {
            Some(calendar) => calendar.labels(calendar.steps_to(self.dates().last()?)? + 1, count),
            None => Calendar::new(self.labels()?)?.next(count),
        }
    }
}
