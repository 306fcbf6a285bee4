//! What the order of the rows means: nothing, a sorting, or time.
//!
//! Blocked folds of sorted rows make every fold extrapolate, and shuffled folds of a series let
//! neighbours give each other away. Both kinds of rows drift from the first to the last. But sorted
//! rows are exchangeable among their neighbours, once the columns that follow the sorting are set
//! aside, whereas a step of a series is closer to the next step than to the one a little later.

use std::ops::Range;

use polyad_tensor_core::Real;
use polyad_tensor_core::parallel::{grain, reduce, steps, vectorize};

/// The columns whose drift is measured at once.
const BAND: usize = 512;
/// The lags at which rows are compared are this one, and a 64th of the rows.
const SHORT_LAG: usize = 4;
/// The most borders between groups that are not held against exchangeability.
const BORDERS: usize = 16;
/// The rows on each side of a border whose means are compared.
const BORDER_WIDTH: usize = 3;
/// A column with no more turns than this is a smooth function of the order, such as a power.
const FEW_TURNS: usize = 4;
/// A border between groups changes the level by this many times what is usual, in squares.
const ABRUPT: f64 = 4.0;

/// How much closer than other rows the neighbours must be to count as a series.
#[derive(Clone, Copy)]
struct Threshold {
    /// The share of comparisons that they win, less the share that they lose.
    excess: f64,
    standard_errors: f64,
}

/// How a column changes over rows that are spread evenly from the first to the last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Drift {
    /// As independent values do.
    None,
    /// Slowly or in steps, as a series does, or a column that differs between groups.
    Level,
    /// In one direction, as a sort key or a clock does.
    Monotone,
}

impl Drift {
    /// The strongest drift of any column of `rows`.
    pub(super) fn strongest<T: Real>(rows: &[&[T]]) -> Self {
        let width = rows.iter().map(|row| row.len()).min().unwrap_or(0);
        let part = |columns| {
            let bands = steps(columns, BAND).map(|band| Self::of_band(rows, band));
            bands.max().unwrap_or(Self::None)
        };
        reduce(width, grain(rows.len()), part, Self::max)
    }

    /// Neighbouring columns advance side by side.
    fn of_band<T: Real>(rows: &[&[T]], band: Range<usize>) -> Self {
        let width = band.len().min(BAND);
        let row = |i: usize| &rows[i][band.start..][..width];
        let mut squared_steps = [0.0; BAND];
        let mut rises = [0.0; BAND];
        let mut falls = [0.0; BAND];
        // About the first row, which is near enough to the mean.
        let mut sums = [0.0; BAND];
        let mut squares = [0.0; BAND];
        vectorize(
            #[inline(always)]
            || {
                for i in 1..rows.len() {
                    let first = row(0);
                    let old = row(i - 1);
                    let new = row(i);
                    for j in 0..width {
                        let step = new[j].to_f64() - old[j].to_f64();
                        let deviation = new[j].to_f64() - first[j].to_f64();
                        squared_steps[j] += step * step;
                        rises[j] += if step > 0.0 { 1.0 } else { 0.0 };
                        falls[j] += if step < 0.0 { 1.0 } else { 0.0 };
                        sums[j] += deviation;
                        squares[j] += deviation * deviation;
                    }
                }
            },
        );
        let count = rows.len() as f64;
        // Von Neumann's ratio is 1 for independent values, with a standard error of `1/√count`.
        let least_ratio = f64::min(0.5, 1.0 - 4.5 / count.sqrt());
        let drift = |j: usize| {
            let spread = squares[j] - sums[j] * sums[j] / count;
            if squared_steps[j] == 0.0 {
                Self::None
            } else if f64::max(rises[j], falls[j]) / (rises[j] + falls[j]) >= 0.9 {
                Self::Monotone
            } else if squared_steps[j] / (2.0 * spread) < least_ratio {
                Self::Level
            } else {
                Self::None
            }
        };
        (0..width).map(drift).max().unwrap_or(Self::None)
    }
}

/// Whether these columns of consecutive rows are those of a series. `drift` is the strongest of any
/// column.
pub(super) fn is_serial(mut inputs: Vec<Vec<f64>>, responses: &[Vec<f64>], drift: Drift) -> bool {
    let has_key = drift == Drift::Monotone;
    if inputs.iter().any(|column| is_clock(column)) {
        let wandering = responses.iter().filter(|column| wanders(column)).count();
        if 2 * wandering > responses.len() {
            return true;
        }
    } else if has_key && responses.iter().all(|column| is_locally_white(column)) {
        // Neighbours cannot give away such responses, whatever the inputs are.
        return false;
    }
    inputs.retain(|column| !follows_order(column, 1, has_key));
    let Some(count) = inputs.first().map(Vec::len) else {
        return false;
    };
    if count <= 2 * SHORT_LAG {
        return false;
    }
    let (borders, is_abrupt) = borders(&inputs);
    if drift == Drift::Level && !is_abrupt {
        return true;
    }
    // A sort key is evidence against a series, and takes more to outweigh.
    let threshold = if has_key {
        Threshold {
            excess: 0.08,
            standard_errors: 3.5,
        }
    } else {
        Threshold {
            excess: 0.04,
            standard_errors: 2.5,
        }
    };
    [SHORT_LAG, SHORT_LAG.max(count / 64)]
        .into_iter()
        .any(|lag| {
            let free = inputs
                .iter()
                .filter(|column| !follows_order(column, lag, has_key));
            neighbours_are_closer(&Vec::from_iter(free), lag, &borders, threshold)
        })
}

/// How far `row` lies from the midpoint of the rows `lag` before and after it, doubled.
fn bend(column: &[f64], row: usize, lag: usize) -> f64 {
    (column[row - lag] + column[row + lag] - 2.0 * column[row]).abs()
}

/// The mean bend at `lag`, without the largest fifth, which jumps and outliers may have made.
fn typical_bend(column: &[f64], lag: usize) -> f64 {
    let rows = lag..column.len().saturating_sub(lag);
    let mut bends = Vec::from_iter(rows.map(|row| bend(column, row, lag)));
    bends.sort_unstable_by(f64::total_cmp);
    bends.truncate(bends.len() * 4 / 5);
    bends.iter().sum::<f64>() / bends.len() as f64
}

/// Whether the bends grow as those of a random walk, with the root of the lag. Those of noise do
/// not grow, and those of a smooth curve grow with its square.
fn wanders(column: &[f64]) -> bool {
    let [short, middle, long] = [1, 4, 8].map(|lag| typical_bend(column, lag));
    let beyond_chance = (4.5 / (column.len() as f64).sqrt()).exp().max(1.45);
    (beyond_chance..2.5).contains(&(middle / short)) && long < 1.8 * middle
}

/// Whether the column is noise about something that hardly changes over a few rows.
fn is_locally_white(column: &[f64]) -> bool {
    typical_bend(column, SHORT_LAG) < 1.15 * typical_bend(column, 1)
}

/// Whether the column advances in nearly equal steps, as dates do.
fn is_clock(column: &[f64]) -> bool {
    let mut steps = Vec::from_iter(column.windows(2).map(|pair| pair[1] - pair[0]));
    if steps.is_empty() {
        return false;
    }
    let middle = steps.len() / 2;
    let usual = *steps.select_nth_unstable_by(middle, f64::total_cmp).1;
    let is_usual = |step: &&f64| (*step - usual).abs() < 0.15 * usual.abs();
    // Working days skip two steps in seven.
    4 * steps.iter().filter(is_usual).count() > 3 * steps.len()
}

/// A sign test of whether a row lies closer to the midpoint of its neighbours than to that of the
/// rows `lag` away. Midpoints, unlike single rows, are not moved by a smooth trend.
fn neighbours_are_closer(
    columns: &[&Vec<f64>],
    lag: usize,
    borders: &[usize],
    threshold: Threshold,
) -> bool {
    let Some(count) = columns.first().map(|column| column.len()) else {
        return false;
    };
    // This leaves at least half of the rows.
    let borders = &borders[..borders.len().min(count / (4 * lag + 4))];
    let excess = |row: usize| {
        let vote = |column: &&Vec<f64>| {
            let near = bend(column, row, 1);
            let far = bend(column, row, lag);
            f64::from(far > near) - f64::from(far < near)
        };
        columns.iter().map(vote).sum::<f64>() / columns.len() as f64
    };
    let excesses: Vec<f64> = (lag..count.saturating_sub(lag))
        .filter(|&row| borders.iter().all(|&border| row.abs_diff(border) > lag))
        .map(excess)
        .collect();
    if excesses.len() < 4 {
        return false;
    }
    let rows = excesses.len() as f64;
    let mean = excesses.iter().sum::<f64>() / rows;
    let squares: f64 = excesses.iter().map(|excess| (excess - mean).powi(2)).sum();
    let standard_error = (squares / (rows - 1.0) / rows).sqrt();
    mean > threshold
        .excess
        .max(threshold.standard_errors * standard_error)
}

/// The rows at which the level of the columns changes most abruptly, the sharpest first; and
/// whether that one stands out.
fn borders(columns: &[Vec<f64>]) -> (Vec<usize>, bool) {
    let mut jumps = vec![0.0; columns[0].len()];
    for column in columns {
        let noise = squared_steps(column);
        for (jump, window) in jumps[BORDER_WIDTH..]
            .iter_mut()
            .zip(column.windows(2 * BORDER_WIDTH))
        {
            let (before, after) = window.split_at(BORDER_WIDTH);
            *jump += (after.iter().sum::<f64>() - before.iter().sum::<f64>()).powi(2) / noise;
        }
    }
    let mut rows = Vec::from_iter(0..jumps.len());
    rows.sort_by(|&a, &b| jumps[b].total_cmp(&jumps[a]));
    let is_abrupt = jumps[rows[0]] > ABRUPT * jumps[rows[rows.len() / 2]];
    let mut borders: Vec<usize> = Vec::new();
    for row in rows {
        let is_new = |border: &usize| border.abs_diff(row) > BORDER_WIDTH;
        if borders.len() < BORDERS && borders.iter().all(is_new) {
            borders.push(row);
        }
    }
    (borders, is_abrupt)
}

/// Whether the column, seen at every `lag`, is sorted but for fresh starts as in a grid, or is a
/// smooth function of a sort key.
fn follows_order(column: &[f64], lag: usize, has_key: bool) -> bool {
    let thinned = Vec::from_iter(column.iter().copied().step_by(lag));
    // Any column has few turns among few rows.
    let is_smooth = turns(&thinned) <= FEW_TURNS.min(thinned.len() / 5);
    one_way_share(column, lag) >= 0.85 || (has_key && is_smooth)
}

/// The share of the changes over `lag` rows that go in the commoner direction; 1 if there are none.
fn one_way_share(column: &[f64], lag: usize) -> f64 {
    let pairs = || column.iter().zip(column.iter().skip(lag));
    let rises = pairs().filter(|(old, new)| new > old).count();
    let falls = pairs().filter(|(old, new)| new < old).count();
    match rises + falls {
        0 => 1.0,
        changes => rises.max(falls) as f64 / changes as f64,
    }
}

/// How often the column changes its direction.
fn turns(column: &[f64]) -> usize {
    let mut directions: Vec<bool> = column
        .windows(2)
        .filter(|pair| pair[0] != pair[1])
        .map(|pair| pair[0] < pair[1])
        .collect();
    directions.dedup();
    directions.len().saturating_sub(1)
}

fn squared_steps(column: &[f64]) -> f64 {
    column
        .windows(2)
        .map(|pair| (pair[1] - pair[0]).powi(2))
        .sum()
}
