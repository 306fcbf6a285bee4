//! Putting a series in the order of its dates.

use polyad_tensor_core::{Real, Tensor};

use super::calendar::Calendar;
use super::date_order::DateOrder;
use super::{date_order, dates};
use crate::text::excerpt;
use crate::{ErrorKind, Labels, Mode, Result};

/// Puts a series in the order of the dates on mode 0, with a slice of NaN for each skipped date.
///
/// `time` is mode 0, and gets the new labels, from which [`Calendar::new`] tells the step. Dates
/// that are still text are read, by `order` if it is given, and so are integers that plainly are
/// dates, such as `202304`. Uneven dates are only sorted. A series without dates is turned round if
/// its labels fall, and is otherwise returned as it is.
///
/// # Errors
/// [`ErrorKind::BadLabels`] if a date is doubtful, wrong or given twice; too little memory.
pub fn in_date_order<T: Real>(
    x: Tensor<T>,
    time: &mut Mode,
    order: Option<DateOrder>,
) -> Result<Tensor<T>> {
    let bad = |cause| Err(ErrorKind::BadLabels { cause }.into());
    let Some(given) = &time.labels else {
        return Ok(x);
    };
    let labels = given.to_strings();
    if x.shape().first() != Some(&labels.len()) {
        return bad(format!(
            "{} dates do not fit the shape {:?}",
            labels.len(),
            x.shape()
        ));
    }
    let name = time.name.as_deref().unwrap_or_default();
    let dates = match given {
        Labels::Integers(numbers) => dates::from_integers(numbers, name),
        Labels::Numbers(_) => None,
        Labels::Dates(_) | Labels::Text(_) => date_order::read_strictly(&labels, order)?,
    };
    let Some(dates) = dates else {
        if !falls(given, name) {
            return Ok(x);
        }
        time.labels = Some(given.select(&Vec::from_iter((0..labels.len()).rev())));
        let rows = x.as_slice().rchunks((x.len() / labels.len()).max(1));
        return Ok(Tensor::from_vec(
            x.shape(),
            rows.flatten().copied().collect(),
        )?);
    };
    let mut sorted = dates.clone();
    sorted.sort_unstable();
    if let Some(pair) = sorted.windows(2).find(|pair| pair[0] == pair[1]) {
        let row = dates.iter().take_while(|&&date| date != pair[0]).count();
        return bad(format!(
            "the series has the date {} twice; keep one row for each date, and give times their offset, such as +01:00, if the clocks change",
            excerpt(&labels[row])
        ));
    }
    let (places, all) = Calendar::of(&dates)
        .and_then(|calendar| calendar.spread(&dates))
        .unwrap_or_else(|| {
            let places = dates
                .iter()
                .map(|date| sorted.partition_point(|other| other < date));
            (places.collect(), dates::to_labels(&sorted))
        });
    let mut shape = x.shape().to_vec();
    shape[0] = all.len();
    let mut series = Tensor::zeros(&shape)?;
    series.as_mut_slice().fill(T::from_f64(f64::NAN));
    let width = x.len() / dates.len();
    for (row, place) in x.as_slice().chunks(width).zip(places) {
        series.as_mut_slice()[place * width..][..width].copy_from_slice(row);
    }
    time.labels = Some(all);
    Ok(series)
}

/// Whether `labels` that are no dates put the latest first.
fn falls(labels: &Labels, name: &str) -> bool {
    match labels {
        _ if labels.len() < 2 => false,
        // pandas keeps the old row numbers of a table that was turned round to put it in order.
        Labels::Integers(rows)
            if name.is_empty() && rows.iter().copied().eq((0..rows.len() as i64).rev()) =>
        {
            false
        }
        Labels::Integers(numbers) => numbers.is_sorted_by(|a, b| a > b),
        Labels::Numbers(numbers) => numbers.is_sorted_by(|a, b| a > b),
        Labels::Text(labels) | Labels::Dates(labels) => {
            let steps = labels.len() - 1;
            let is_fall = |pair: &&[String]| natord::compare(&pair[0], &pair[1]).is_gt();
            let falls = labels.windows(2).filter(is_fall).count();
            // A clock starts again at midnight.
            (falls == steps && labels.iter().all(|label| label.contains(char::is_numeric)))
                || (4 * falls >= 3 * steps && labels.iter().all(|label| dates::is_clock(label)))
        }
    }
}
