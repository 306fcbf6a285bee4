//! The periods that a series itself suggests. Cross-validation judges them.
//!
//! The series is folded at each period, and the variance between the phases is set against that
//! within them.

use polyad_tensor_core::{Tensor, vector};
use rayon::prelude::*;

use super::persistence::Persistence;

const LONGEST: usize = 1000;
/// A period must be seen this many times.
const LEAST_CYCLES: usize = 3;
/// Only so many of the latest steps are folded.
const MOST_STEPS: usize = 10_000;
/// The standard deviations by which a period must stand out from what noise gives.
const SIGNIFICANT: f64 = 3.0;

/// A few periods for `sample`, a matrix of steps in which NaN is a gap.
///
/// They come from the series less its linear trends, which shows smooth seasons best, and from its
/// innovations, in which slow wandering does not hide a short season.
pub(super) fn proposals(sample: &Tensor) -> Vec<usize> {
    let persistence = Persistence::of(sample);
    let width = persistence.levels.len();
    let mut steps =
        sample.as_slice()[sample.shape()[0].saturating_sub(MOST_STEPS) * width..].to_vec();
    persistence.fill(&mut steps);
    let innovation = |at: usize| steps[at] - persistence.carries[at % width] * steps[at - width];
    let innovations = (width..steps.len()).map(innovation).collect();
    let mut periods = Vec::new();
    for mut steps in [innovations, steps] {
        standardize(&mut steps, width);
        periods.extend(leading(&steps, width));
    }
    periods
}

/// Takes each column's linear trend off, and gives it a mean square of 1 unless it is then zero.
fn standardize(steps: &mut [f64], width: usize) {
    let count = steps.len() / width;
    let mut level = vec![1.0; count];
    let mut ramp = Vec::from_iter((0..count).map(|step| step as f64 - (count - 1) as f64 / 2.0));
    vector::normalize(&mut level);
    vector::normalize(&mut ramp);
    for entry in 0..width {
        let mut column = Vec::from_iter(steps[entry..].iter().step_by(width).copied());
        vector::normalize(&mut column);
        for line in [&level, &ramp] {
            let along = vector::dot(&column, line);
            vector::add_scaled(&mut column, -along, line);
        }
        let left = vector::norm(&column);
        let scale = if left > 1e-12 {
            (count as f64).sqrt() / left
        } else {
            0.0
        };
        let places = steps[entry..].iter_mut().step_by(width);
        places
            .zip(column)
            .for_each(|(place, value)| *place = scale * value);
    }
}

/// The two periods that stand out most, and the multiple of the first that adds most to it.
fn leading(steps: &[f64], width: usize) -> Vec<usize> {
    let count = steps.len() / width;
    let longest = LONGEST.min(count / LEAST_CYCLES);
    let between = |period: usize| {
        let mut sums = vec![0.0; period.max(1) * width];
        for cycle in steps.chunks(sums.len()) {
            vector::add_scaled(&mut sums[..cycle.len()], 1.0, cycle);
        }
        let phases = sums.chunks_exact(width).enumerate();
        phases
            .map(|(phase, sum)| {
                vector::dot(sum, sum) / (count - phase).div_ceil(period.max(1)) as f64
            })
            .sum()
    };
    let between: Vec<f64> = (0..longest + 1).into_par_iter().map(between).collect();
    let total = vector::dot(steps, steps);
    let columns = total / count as f64;
    // By how many standard deviations `period` explains more than its divisor `base`.
    let excess = |period: usize, base: usize| {
        let phases = (period - base) as f64;
        let within = (total - between[period]).max(1e-9 * total) / (count - period) as f64;
        ((between[period] - between[base]) / phases / within - 1.0)
            * (phases * columns / 2.0).sqrt()
    };
    let best = |periods: &mut dyn Iterator<Item = usize>, base: usize| {
        let significant = periods.filter(|&period| excess(period, base) > SIGNIFICANT);
        significant.max_by(|&a, &b| excess(a, base).total_cmp(&excess(b, base)))
    };
    let Some(first) = best(&mut (2..=longest), 1) else {
        return Vec::new();
    };
    let other = best(
        &mut (2..=longest).filter(|period| !period.is_multiple_of(first)),
        1,
    );
    let multiple = best(&mut (2 * first..=longest).step_by(first), first);
    [first].into_iter().chain(other).chain(multiple).collect()
}
