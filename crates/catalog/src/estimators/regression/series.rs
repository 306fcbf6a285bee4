//! A series in the order of its dates, and its place on the calendar of a training series.

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use polyad_io::{Calendar, Labels, Mode, ReadOptions, RowValue, Step, in_date_order};
use polyad_regression::Error;
use polyad_tensor_core::{Real, Tensor};

use crate::call::Call;
use crate::data::{Alignment, Array};
use crate::in_precision;
use crate::schema::{Schema, flattened};

/// So many dates tell a calendar's step: they pass a weekend, a month of 31 days and a leap year.
const TELLING_DATES: usize = 8;
/// So many dates, of which no two are neighbours on the training calendar, have a longer step.
const COARSE_DATES: usize = 4;
/// A minute, an hour, a day and a week, in milliseconds.
const CYCLES: [i64; 4] = [60_000, 3_600_000, 86_400_000, 604_800_000];

/// The `X` of `call`, with time first and in order. Its steps are aligned to the `expected` modes,
/// and a file is read like the `training` series, if that was a long table.
pub(super) fn open<'a>(
    call: &'a Call,
    expected: &[Mode],
    training: Option<&Schema>,
) -> Result<Array<'a>> {
    let input = call.input("X")?;
    let adjust = |options: ReadOptions| match training {
        Some(schema) if schema.row_value.is_some() => schema.like_training(options).series(true),
        _ => options.series(true),
    };
    let array = input.array_with(adjust, true)?;
    let row_value = array.row_value.clone();
    let mut array = in_order(array, expected, input.is_file())?;
    array.row_value = row_value;
    Ok(array)
}

fn in_order<'a>(array: Array<'a>, expected: &[Mode], is_file: bool) -> Result<Array<'a>> {
    let first = array.modes.first().cloned();
    let array = with_dates_first(array)?.aligned(expected, Alignment::SAMPLES)?;
    // The reader of a file has put its first mode in order.
    let is_ordered = is_file && array.modes.first() == first.as_ref();
    if is_ordered || array.modes.first().is_none_or(|time| time.labels.is_none()) {
        return Ok(array);
    }
    let name = array.name.clone();
    let mut modes = array.modes.clone();
    let ordered: Array<'_> = in_precision!(array.precision(), T => {
        let steps = array.read::<T>()?.into_tensor()?;
        in_date_order(steps, &mut modes[0], None).context(name.clone())?.into()
    });
    Ok(ordered.named(name).with_modes(modes))
}

/// Moves the only mode that has dates to the front, as for a table with a column for each day.
fn with_dates_first(array: Array<'_>) -> Result<Array<'_>> {
    let is_dated = |&mode: &usize| matches!(array.modes[mode].labels, Some(Labels::Dates(_)));
    let (dated, others): (Vec<_>, Vec<_>) = (0..array.modes.len()).partition(is_dated);
    match dated[..] {
        [time] if time > 0 && array.modes.len() == array.shape().len() => {
            array.note(&format!("mode {time} has the dates, and is taken as time"));
            array.rearranged(&[dated, others].concat(), Vec::new())
        }
        _ => Ok(array),
    }
}

/// Steps along mode 0, the oldest first. NaN is a gap.
pub(super) struct Series<T: Real> {
    name: String,
    pub modes: Vec<Mode>,
    pub steps: Tensor<T>,
    /// What each row gave its entry, if it was read from a long table.
    pub row_value: Option<RowValue>,
}

impl<T: Real> Series<T> {
    /// Reads what [`open`] gave.
    pub(super) fn read(array: Array<'_>) -> Result<Self> {
        let row_value = array.row_value.clone();
        let values = array.read::<T>()?;
        let name = values.name.clone();
        ensure!(
            values.view().order() > 0,
            "{name} is one number, but a series has steps along mode 0"
        );
        let series = Self {
            modes: values.modes.clone(),
            steps: values.into_tensor()?,
            name,
            row_value,
        };
        let readings = series.steps.as_slice();
        let is_infinite = |reading: &T| reading.to_f64().is_infinite();
        if let Some(position) = readings.iter().position(is_infinite) {
            let step = position / series.width();
            bail!(
                "{}: {} is {} at {}; a reading must be finite, and a gap is NaN or an empty cell",
                series.name,
                series.spell(position % series.width()),
                readings[position],
                (series.labels()).map_or(format!("step {step}"), |labels| {
                    labels.select(&[step]).to_strings().concat()
                })
            );
        }
        Ok(series)
    }

    pub(super) fn len(&self) -> usize {
        self.steps.shape()[0]
    }

    /// The entries of one step.
    pub(super) fn width(&self) -> usize {
        self.steps.len() / self.len()
    }

    pub(super) fn gaps(&self) -> usize {
        let readings = self.steps.as_slice().iter();
        readings.filter(|reading| reading.is_nan()).count()
    }

    /// The label of each entry of a step, such as `Oslo/NO2`, if they have any.
    pub(super) fn entry_labels(&self) -> Option<Vec<String>> {
        let entries = flattened(&self.modes, self.width());
        entries.labels.map(|labels| labels.to_strings())
    }

    /// An `entry` of a step, as a message names it.
    fn spell(&self, entry: usize) -> String {
        match self.entry_labels() {
            Some(labels) => format!("{:?}", labels[entry]),
            None if self.width() == 1 => "the series".to_owned(),
            None => format!("the entry {:?}", &self.steps.view().index_at(entry)[1..]),
        }
    }

    /// An `error` about this series, under its name and with its labels.
    pub(super) fn explain(&self, error: Error) -> anyhow::Error {
        let Error::NeverObserved { index } = &error else {
            return anyhow::Error::from(error).context(self.name.clone());
        };
        let places = index.iter().zip(&self.steps.shape()[1..]);
        let entry = places.fold(0, |entry, (place, size)| entry * size + place);
        anyhow!(
            "{}: {} is never observed, so nothing can be learnt of it; leave it out",
            self.name,
            self.spell(entry)
        )
    }

    pub(super) fn labels(&self) -> Option<&Labels> {
        self.modes.first()?.labels.as_ref()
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

    /// The periods that the spacing of its dates suggests.
    pub(super) fn likely_periods(&self) -> Vec<usize> {
        let calendar = self.labels().and_then(Calendar::new);
        let (step, cycles): (i64, &[i64]) = match calendar.map(|calendar| calendar.step()) {
            Some(Step::Months(months)) => (months, &[12]),
            Some(Step::Days(1)) => (1, &[7, 365]),
            Some(Step::Days(days)) => (days, &[52 * 7]),
            Some(Step::Weekday) => (1, &[5]),
            Some(Step::Milliseconds(time)) => (time, &CYCLES),
            _ => return Vec::new(),
        };
        let whole = cycles
            .iter()
            .filter(|&&cycle| cycle > step && cycle % step == 0);
        whole.map(|cycle| (cycle / step) as usize).collect()
    }

    /// Puts it on the `training` calendar, on which it may skip other dates than on its own. Tells
    /// how many steps after the start of that it begins, if it has dates.
    pub(super) fn follow(&mut self, training: &Calendar) -> Result<Option<i64>> {
        let misfit = |date: &str| {
            let first_dates = training.labels(0, 3).map(|dates| dates.to_strings());
            anyhow!(
                "{}: the date {date} does not follow in the steps of the training series, which \
                 began {}",
                self.name,
                first_dates.unwrap_or_default().join(", ")
            )
        };
        let width = self.width();
        let mut places = Vec::new();
        let mut rows = Vec::new();
        for (date, row) in self.dates().iter().zip(self.steps.as_slice().chunks(width)) {
            match training.steps_to(date) {
                Some(place) if places.last() < Some(&place) => {
                    places.push(place);
                    rows.push(row);
                }
                // Its own calendar may have added this date as a gap.
                _ if row.iter().all(|reading| reading.is_nan()) => {}
                _ => return Err(misfit(date)),
            }
        }
        let (Some(&first), Some(&last)) = (places.first(), places.last()) else {
            return Ok(None);
        };
        if places.len() >= COARSE_DATES && places.is_sorted_by(|a, b| a + 1 < *b) {
            return Err(misfit(&self.dates()[1]));
        }
        let count = (last - first + 1) as usize;
        if count != places.len() || count != self.len() {
            let mut steps = self.empty_steps(count)?;
            for (place, row) in places.iter().zip(rows) {
                let start = (place - first) as usize * width;
                steps.as_mut_slice()[start..][..width].copy_from_slice(row);
            }
            self.steps = steps;
            self.modes[0].labels = training.labels(first, count);
        }
        Ok(Some(first))
    }

    /// `count` steps of nothing but gaps.
    fn empty_steps(&self, count: usize) -> Result<Tensor<T>> {
        let mut steps = Tensor::zeros(&[&[count], &self.steps.shape()[1..]].concat())?;
        steps.as_mut_slice().fill(T::from_f64(f64::NAN));
        Ok(steps)
    }

    /// Its steps, after `count` steps of gaps.
    pub(super) fn after_gaps(&self, count: usize) -> Result<Tensor<T>> {
        let mut steps = self.empty_steps(count + self.len())?;
        steps.as_mut_slice()[count * self.width()..].copy_from_slice(self.steps.as_slice());
        Ok(steps)
    }

    /// The `count` labels that follow its own: dates on the `training` calendar or else on its own,
    /// or whole numbers, such as years, that rise evenly.
    pub(super) fn next(&self, training: Option<&Calendar>, count: usize) -> Option<Labels> {
        match (self.labels()?, training) {
            (Labels::Integers(numbers), _) => {
                let stride = numbers.get(1)?.checked_sub(numbers[0])?;
                let is_even = numbers.is_sorted_by(|a, b| b.checked_sub(*a) == Some(stride));
                let last = numbers.last().filter(|_| is_even && stride > 0)?;
                let later =
                    (1..=count as i64).map(|step| last.checked_add(stride.checked_mul(step)?));
                later.collect::<Option<_>>().map(Labels::Integers)
            }
            (_, Some(calendar)) => {
                calendar.labels(calendar.steps_to(self.dates().last()?)? + 1, count)
            }
            (labels, None) => Calendar::new(labels)?.next(count),
        }
    }
}
