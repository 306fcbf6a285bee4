//! The level of white noise in a tensor, and the singular values that it can produce.

use polyad_tensor_core::{Matrix, Random, Real, TensorRef, linalg, mode_gram, mode_vector_product};

use super::{accurate, resolution};
use crate::Result;

/// A cut with a longer short side than this costs more than its estimate is worth.
const LARGEST_CUT: usize = 512;
/// The short side of the first block that is drawn from a large unfolding, and the most that the
/// long side has, as a multiple of the short one.
const FIRST_BLOCK: usize = 64;
const BLOCK_ASPECT: usize = 16;
/// Two estimates agree if they are within this share of each other.
const AGREEMENT: f64 = 0.05;
/// In a block of white noise, the least squared singular value is above this share of the lower
/// edge of the Marchenko-Pastur law.
const WHITE_EDGE: f64 = 0.85;
/// At a cliff, a squared singular value is this many times what the noise below it can produce.
const CLIFF: f64 = 10.0;
/// A tail counts if it has this many degrees of freedom, and holds this share of the singular
/// values. A shorter one is rather chance, or a column of totals.
const TAIL_FREEDOM: usize = 5;
const TAIL_SHARE: f64 = 0.1;

/// The variance of an entry's noise, from the singular values of an unfolding.
///
/// Signal can only raise a singular value, and a short mode may be all signal, so this is the least
/// estimate among the modes and the most even affordable cut.
pub(crate) fn variance<T: Real>(x: TensorRef<'_, T>) -> Result<f64> {
    let short = |rows: usize| rows.min(x.len() / rows);
    let cuts = (2..x.order() - 1)
        .filter_map(|split| x.as_matrix(split).ok())
        .filter(|matrix| short(matrix.rows()) <= LARGEST_CUT);
    let cut = cuts
        .max_by_key(|matrix| short(matrix.rows()))
        .map(|matrix| matrix.as_tensor())
        .transpose()?;
    let mut least = f64::INFINITY;
    for (x, mode) in (0..x.order())
        .map(|mode| (x, mode))
        .chain(cut.map(|matrix| (matrix, 0)))
    {
        least = least.min(of_blocks(x, mode)?);
    }
    Ok(least)
}

/// As [`of_unfolding`], from random blocks of a large one. White noise is the same in every block,
/// while a signal takes less of the spectrum of a larger one. So the block doubles until two agree.
///
/// A signal of high rank fills small blocks alike. They count only if their spectrum is as narrow as
/// that of white noise.
fn of_blocks<T: Real>(x: TensorRef<'_, T>, mode: usize) -> Result<f64> {
    let rows = x.size(mode)?;
    let short = rows.min(x.len() / rows);
    if short < 4 * FIRST_BLOCK {
        return Ok(of_unfolding(x, mode)?.variance);
    }
    let mut random = Random::new(0);
    let mut last = f64::INFINITY;
    let mut side = FIRST_BLOCK;
    while 2 * side <= short {
        let block = random_block(x, mode, side, &mut random)?;
        let block = block.view().as_tensor()?;
        let Level { variance, is_white } = of_unfolding(block, 0)?;
        let rounding = (20.0 * T::EPSILON * block.norm()).powi(2) / block.len() as f64;
        let agrees = (last - variance).abs() <= AGREEMENT * variance + rounding;
        let is_telling = is_white || variance <= rounding || 4 * side > short;
        // A block of zeros may have missed what there is.
        if variance > 0.0 && agrees && is_telling {
            return Ok(variance);
        }
        last = variance;
        side *= 2;
    }
    Ok(of_unfolding(x, mode)?.variance)
}

/// Random rows and columns of the unfolding along `mode`, with `side` of whichever are fewer.
fn random_block<T: Real>(
    x: TensorRef<'_, T>,
    mode: usize,
    side: usize,
    random: &mut Random,
) -> Result<Matrix<T>> {
    let unfolding = x.unfolding(mode)?;
    let mut draw = |size: usize, is_short: bool| {
        let mut indices = Vec::from_iter(0..size);
        random.shuffle(&mut indices);
        indices.truncate(if is_short { side } else { BLOCK_ASPECT * side });
        indices.sort_unstable();
        indices
    };
    let is_wide = unfolding.rows() <= unfolding.cols();
    let rows = draw(unfolding.rows(), is_wide);
    let columns = draw(unfolding.cols(), !is_wide);
    let mut block = Matrix::zeros(columns.len(), rows.len())?;
    let mut buffer = Vec::new();
    for (entries, column) in block.iter_rows_mut().zip(columns) {
        let fibre = unfolding.panel(column..column + 1, &mut buffer);
        for (entry, &row) in entries.iter_mut().zip(&rows) {
            *entry = fibre[[row, 0]];
        }
    }
    Ok(block)
}

/// The noise that one spectrum shows.
struct Level {
    variance: f64,
    /// Whether the spectrum ends where that of white noise would.
    is_white: bool,
}

/// The variance that the median singular value along `mode` implies. If the signal fills more than
/// half the spectrum, the median is signal, and the noise lies below a cliff further down.
fn of_unfolding<T: Real>(x: TensorRef<'_, T>, mode: usize) -> Result<Level> {
    let unfolding = x.unfolding(mode)?;
    let short = unfolding.rows().min(unfolding.cols());
    let long = x.len() / short;
    let mut buffer = Vec::new();
    let (wide, wide_mode) = if unfolding.rows() == short {
        (x, mode)
    } else {
        (unfolding.panel(0..short, &mut buffer).as_tensor()?, 1)
    };
    let gram: Matrix = mode_gram(wide, wide_mode)?.into_cast();
    let mut squares = linalg::symmetric_eigen(gram.view())?.values;
    let rounding = resolution::<T>() * squares[0];
    let mut rank = short;
    if squares[short - 1] < rounding {
        rank = possible_rank(x, mode)?.min(short);
        if squares[(short / 2).max(rank.saturating_sub(1))] < rounding {
            squares = accurate::spectrum(wide, wide_mode)?.values;
        }
    }
    // The median of the Marchenko-Pastur law is close to `1 − aspect/3`.
    let by_median = squares[short / 2] / (long as f64 - short as f64 / 3.0);

    let shortest_tail = (TAIL_SHARE * rank as f64).ceil() as usize;
    let below_cliff = (short / 2 + 1..=rank - shortest_tail).find_map(|signal| {
        let freedom = (rank - signal) * (long - signal);
        let tail: f64 = squares[signal..rank].iter().sum();
        let is_rounding = tail <= (20.0 * T::EPSILON).powi(2) * squares[0];
        let variance = tail / freedom as f64;
        let is_cliff = squares[signal - 1] > CLIFF * threshold(variance, short, x.len());
        (is_cliff && (freedom >= TAIL_FREEDOM || is_rounding)).then_some(variance)
    });
    let variance = below_cliff.map_or(by_median, |variance| variance.min(by_median));
    let lower_edge = variance * ((long as f64).sqrt() - (short as f64).sqrt()).powi(2);
    Ok(Level {
        variance,
        is_white: squares[short - 1] >= WHITE_EDGE * lower_edge,
    })
}

/// The rank that noise can have along `mode`, given that slices of zeros hold none, and that
/// centring a mode takes a direction from it.
fn possible_rank<T: Real>(x: TensorRef<'_, T>, mode: usize) -> Result<usize> {
    let mut own = 0;
    let mut others = 1;
    for (other, &size) in x.shape().iter().enumerate() {
        let mut live = 0;
        for index in 0..size {
            live += usize::from(x.select(other, index)?.iter().any(|entry| entry != T::ZERO));
        }
        let sums = mode_vector_product(x, &vec![T::ONE; size], other)?;
        let is_centred = sums.view().norm() <= resolution::<T>().sqrt() * x.norm();
        let free = live.saturating_sub(usize::from(is_centred));
        if other == mode {
            own = free;
        } else {
            others *= free;
        }
    }
    Ok(own.min(others))
}

/// The squared singular value below which a component of a matrix of `entries` entries and `short`
/// rows or columns does more harm than good (Gavish and Donoho, 2014).
pub(crate) fn threshold(variance: f64, short: usize, entries: usize) -> f64 {
    let long = (entries / short) as f64;
    let aspect = short as f64 / long;
    let factor = 2.0 * (aspect + 1.0)
        + 8.0 * aspect / (aspect + 1.0 + (aspect * aspect + 14.0 * aspect + 1.0).sqrt());
    factor * long * variance
}
