//! The measures that experiments report.

use std::time::{Duration, Instant};

use anyhow::Result;
use polyad_tensor_core::{TensorRef, distance};

/// The root mean square of `estimate − truth` over all entries.
///
/// # Errors
/// If the shapes differ.
pub fn rmse(estimate: TensorRef<'_>, truth: TensorRef<'_>) -> Result<f64> {
    Ok(distance(estimate, truth)? / (truth.len() as f64).sqrt())
}

/// The arithmetic mean. That of no values is NaN, which fails every check.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values
        .into_iter()
        .fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// The middle value, or the mean of the two middle ones, with NaN as in [`largest`].
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    if mean(values.iter().copied()).is_nan() {
        return f64::NAN;
    }
    values.sort_by(f64::total_cmp);
    (values[values.len() / 2] + values[(values.len() - 1) / 2]) / 2.0
}

/// The least-squares slope of `ln y` against `ln x`.
pub fn log_slope(points: impl IntoIterator<Item = (f64, f64)>) -> f64 {
    let logs = Vec::from_iter(points.into_iter().map(|(x, y)| (x.ln(), y.ln())));
    let center = mean(logs.iter().map(|&(x, _)| x));
    mean(logs.iter().map(|(x, y)| (x - center) * y))
        / mean(logs.iter().map(|(x, _)| (x - center).powi(2)))
}

/// The largest value. Unlike [`f64::max`] it hides no NaN, and gives NaN for no values.
pub fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    let larger = |a: f64, b: f64| if a > b || a.is_nan() { a } else { b };
    values.into_iter().reduce(larger).unwrap_or(f64::NAN)
}

/// The smallest value, with NaN as in [`largest`].
pub fn smallest(values: impl IntoIterator<Item = f64>) -> f64 {
    -largest(values.into_iter().map(|value| -value))
}

/// The result of `work` and the wall-clock time that it took.
///
/// # Errors
/// That of `work`.
pub fn timed<T, E>(work: impl FnOnce() -> Result<T, E>) -> Result<(T, Duration), E> {
    let start = Instant::now();
    Ok((work()?, start.elapsed()))
}

/// As [`timed`], with the shortest time of `runs` runs: the one least disturbed by other programs.
///
/// # Errors
/// That of `work`.
pub fn fastest<T, E>(
    runs: usize,
    mut work: impl FnMut() -> Result<T, E>,
) -> Result<(T, Duration), E> {
    let (result, mut time) = timed(&mut work)?;
    for _ in 1..runs {
        time = time.min(timed(&mut work)?.1);
    }
    Ok((result, time))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rmse_averages_over_all_entries() -> Result<()> {
        let estimate = TensorRef::new(&[2, 2], &[4.0, 1.0, 1.0, -3.0])?;
        let truth = TensorRef::new(&[2, 2], &[1.0; 4])?;
        assert_eq!(rmse(estimate, truth)?, 2.5);
        Ok(())
    }

    #[test]
    fn summaries_hide_no_nan() {
        let values = [2.0, 7.0, -3.0];
        assert_eq!(
            [smallest(values), mean(values), largest(values)],
            [-3.0, 2.0, 7.0]
        );
        for values in [vec![], vec![f64::NAN, 1.0], vec![1.0, f64::NAN]] {
            assert!(mean(values.clone()).is_nan() && median(values.clone()).is_nan());
            assert!(largest(values.clone()).is_nan());
            assert!(smallest(values).is_nan());
        }
    }
}
