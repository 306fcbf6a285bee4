//! A model's error beside that of the constant that fits the data best.

use polyad_tensor_core::{Real, parallel};

use crate::report::Report;

/// The sums that are kept apart, so that a processor can add them at once.
const LANES: usize = 8;

/// The relative `error` of a model of `entries`, beside that of the constant that fits them best.
pub(super) fn errors<T: Real>(error: f64, entries: &[T]) -> Report {
    errors_among_zeros(error, entries, 0.0)
}

/// As [`errors`], for data that has so many `zeros` beside the `entries`.
pub(super) fn errors_among_zeros<T: Real>(error: f64, entries: &[T], zeros: f64) -> Report {
    let observed = || {
        entries
            .iter()
            .map(|value| value.to_f64())
            .filter(|value| !value.is_nan())
    };
    let first = observed().next().unwrap_or(0.0);
    let mut sums = Sums::of(entries, first, 1.0);
    if !(1e-200..1e200).contains(&sums.squares) {
        let largest = observed().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        sums = Sums::of(entries, first, largest);
    }
    let spread = (sums.squares - sums.sum.powi(2) / sums.count).max(0.0);
    let mean = sums.center + sums.sum / sums.count;
    let total = (spread + sums.count * mean.powi(2)).max(f64::MIN_POSITIVE);
    let spread = spread + mean.powi(2) * sums.count * (zeros / (zeros + sums.count));
    Report::of("error", error).put("baseline_error", (spread / total).sqrt())
}

/// The relative `errors`, and then the same in the units of data that has this `norm` over so many
/// `observed` entries.
pub(super) fn with_rmse(errors: Report, norm: f64, observed: f64) -> Report {
    let in_units = |key: &str| {
        errors[key]
            .as_f64()
            .map(|error| error * norm / observed.sqrt())
    };
    let rmse = in_units("error");
    let baseline_rmse = in_units("baseline_error");
    errors.put("rmse", rmse).put("baseline_rmse", baseline_rmse)
}

/// Sums of the entries that are not NaN, in some unit and about a center, so that nothing cancels.
struct Sums {
    center: f64,
    count: f64,
    sum: f64,
    squares: f64,
}

impl Sums {
    #[inline(always)]
    fn of_piece<T: Real>(piece: &[T], center: f64, scale: f64) -> Self {
        let mut counts = [0.0; LANES];
        let mut sums = [0.0; LANES];
        let mut squares = [0.0; LANES];
        let (runs, rest) = piece.as_chunks::<LANES>();
        let mut last = [T::from_f64(f64::NAN); LANES];
        last[..rest.len()].copy_from_slice(rest);
        for runs in [runs, &[last]] {
            for run in runs {
                for lane in 0..LANES {
                    let value = run[lane].to_f64() * scale - center;
                    let observed = if value.is_nan() { 0.0 } else { value };
                    counts[lane] += if value.is_nan() { 0.0 } else { 1.0 };
                    sums[lane] += observed;
                    squares[lane] += observed * observed;
                }
            }
        }
        Self {
            center,
            count: counts.iter().sum(),
            sum: sums.iter().sum(),
            squares: squares.iter().sum(),
        }
    }

    pub(super) fn of<T: Real>(entries: &[T], center: f64, unit: f64) -> Self {
        let scale = unit.recip();
        let center = center * scale;
        let merge = |a: Self, b: Self| Self {
            center,
            count: a.count + b.count,
            sum: a.sum + b.sum,
            squares: a.squares + b.squares,
        };
        let map = |range| {
            parallel::vectorize(
                #[inline(always)]
                || Self::of_piece(&entries[range], center, scale),
            )
        };
        parallel::reduce(entries.len(), parallel::grain(1), map, merge)
    }
}
