//! What the order of the rows means: nothing, a sorting, or time.
//!
//! Blocked folds of sorted rows make every fold extrapolate, and shuffled folds of a series let
//! neighbours give each other away. Both kinds of rows drift from the first to the last. But sorted
//! rows are exchangeable among their neighbours, once the columns that follow the sorting are set
//! aside, whereas a step of a series is closer to the next step than to the one a little later.

/// The lags at which rows are compared are this one, and a 64th of the rows.
const SHORT_LAG: usize = 4;
/// The most borders between groups that are not held against exchangeability.
const BORDERS: usize = 16;
/// The rows on each side of a border whose means are compared.
const BORDER_WIDTH: usize = 3;
/// A column with no more turns than this is a smooth function of the order, such as a power.
const FEW_TURNS: usize = 4;
/// The standard errors by which neighbours must be closer than other rows.
const SIGNIFICANCE: f64 = 3.5;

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
    pub(super) fn of(column: &[f64]) -> Self {
        let squared_steps = squared_steps(column);
        if squared_steps == 0.0 {
            return Self::None;
        }
        if one_way_share(column, 1) >= 0.9 {
            return Self::Monotone;
        }
        let count = column.len() as f64;
        let mean = column.iter().sum::<f64>() / count;
        let squares: f64 = column.iter().map(|value| (value - mean).powi(2)).sum();
        // Von Neumann's ratio is 1 for independent values, with a standard error of `1/√count`.
        let ratio = squared_steps / (2.0 * squares);
        if ratio < f64::min(0.5, 1.0 - 4.5 / count.sqrt()) {
            Self::Level
        } else {
            Self::None
        }
    }
}

/// Whether `columns` of consecutive rows are those of a series. `drift` is the strongest of any
/// column: without a sort key, less evidence will do.
pub(super) fn is_serial(mut columns: Vec<Vec<f64>>, drift: Drift) -> bool {
    columns.retain(|column| !follows_order(column, 1) && turns(column) > FEW_TURNS);
    let Some(count) = columns.first().map(Vec::len) else {
        return false;
    };
    let least_excess = if drift == Drift::Monotone { 0.08 } else { 0.04 };
    let borders = borders(&columns);
    [SHORT_LAG, SHORT_LAG.max(count / 64)]
        .into_iter()
        .any(|lag| neighbours_are_closer(&columns, lag, &borders, least_excess))
}

/// A sign test of whether a row lies closer to the midpoint of its neighbours than to that of the
/// rows `lag` away. Midpoints, unlike single rows, are not moved by a smooth trend.
fn neighbours_are_closer(
    columns: &[Vec<f64>],
    lag: usize,
    borders: &[usize],
    least_excess: f64,
) -> bool {
    let count = columns[0].len();
    // This leaves at least half of the rows.
    let borders = &borders[..borders.len().min(count / (4 * lag + 4))];
    let columns: Vec<&Vec<f64>> = columns
        .iter()
        .filter(|column| !follows_order(column, lag))
        .collect();
    let excess = |row: usize| {
        let vote = |column: &&Vec<f64>| {
            let bend =
                |lag: usize| (column[row - lag] + column[row + lag] - 2.0 * column[row]).abs();
            f64::from(bend(lag) > bend(1)) - f64::from(bend(lag) < bend(1))
        };
        columns.iter().map(vote).sum::<f64>() / columns.len() as f64
    };
    let excesses: Vec<f64> = (lag..count.saturating_sub(lag))
        .filter(|&row| borders.iter().all(|&border| row.abs_diff(border) > lag))
        .map(excess)
        .collect();
    if columns.is_empty() || excesses.len() < 4 {
        return false;
    }
    let rows = excesses.len() as f64;
    let mean = excesses.iter().sum::<f64>() / rows;
    let squares: f64 = excesses.iter().map(|excess| (excess - mean).powi(2)).sum();
    let standard_error = (squares / (rows - 1.0) / rows).sqrt();
    mean > least_excess.max(SIGNIFICANCE * standard_error)
}

/// The rows at which the level of the columns changes most abruptly, the sharpest first.
fn borders(columns: &[Vec<f64>]) -> Vec<usize> {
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
    let mut borders: Vec<usize> = Vec::new();
    for row in rows {
        let is_new = |border: &usize| border.abs_diff(row) > BORDER_WIDTH;
        if borders.len() < BORDERS && borders.iter().all(is_new) {
            borders.push(row);
        }
    }
    borders
}

/// Whether the column is sorted, but for noise or for fresh starts as in a grid.
fn follows_order(column: &[f64], lag: usize) -> bool {
    one_way_share(column, lag) >= 0.85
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
