//! Threading whose result does not depend on scheduling.
//!
//! Work is cut by its size and the thread count alone, and partial results are merged in a fixed
//! tree. There are several pieces a thread, so that one busy core does not hold up the rest.

use std::ops::Range;

use rayon::prelude::*;

use crate::supervision::checkpoint;

/// The work, in flops or entries moved, below which another task costs more than it gains.
const TASK_WORK: usize = 1 << 18;
const PIECES_PER_THREAD: usize = 4;

/// How many items, each costing `work` flops, make a task worth starting.
pub fn grain(work: usize) -> usize {
    TASK_WORK.div_ceil(work.max(1))
}

/// The length of the pieces that `len` items are cut into, each of about `grain` items or more.
pub(crate) fn piece_len(len: usize, grain: usize) -> usize {
    let threads = rayon::current_num_threads();
    let pieces = (len / grain.max(1)).clamp(1, PIECES_PER_THREAD * threads);
    let pieces = if pieces > threads {
        pieces - pieces % threads
    } else {
        pieces
    };
    len.div_ceil(pieces).max(1)
}

/// Maps pieces of `0..len`, of about `grain` items or more, and merges the results in order.
///
/// ```
/// use polyad_tensor_core::parallel;
///
/// let sum = parallel::reduce(1000, 10, |piece| piece.sum::<usize>(), |a, b| a + b);
/// assert_eq!(sum, 499_500);
/// ```
pub fn reduce<R: Send>(
    len: usize,
    grain: usize,
    map: impl Fn(Range<usize>) -> R + Sync,
    merge: impl Fn(R, R) -> R + Sync,
) -> R {
    tree(0..len, piece_len(len, grain), &map, &merge)
}

fn tree<R: Send>(
    range: Range<usize>,
    piece: usize,
    map: &(dyn Fn(Range<usize>) -> R + Sync),
    merge: &(dyn Fn(R, R) -> R + Sync),
) -> R {
    if range.len() <= piece {
        checkpoint();
        return map(range);
    }
    let middle = range.start + range.len().div_ceil(piece) / 2 * piece;
    let (left, right) = rayon::join(
        || tree(range.start..middle, piece, map, merge),
        || tree(middle..range.end, piece, map, merge),
    );
    merge(left, right)
}

/// Cuts `data`, whose rows have `width` entries, into runs of about `grain` rows or more, and
/// calls `visit` with each run's row numbers and entries.
pub fn for_rows<T: Send>(
    data: &mut [T],
    width: usize,
    grain: usize,
    visit: impl Fn(Range<usize>, &mut [T]) + Sync,
) {
    if data.is_empty() {
        return;
    }
    checkpoint();
    let rows = data.len() / width;
    let piece = piece_len(rows, grain);
    if piece >= rows {
        return visit(0..rows, data);
    }
    data.par_chunks_mut(piece * width)
        .enumerate()
        .for_each(|(i, run)| visit(i * piece..i * piece + run.len() / width, run));
}

/// Consecutive pieces of `range`, each of `step` items but for the last.
pub fn steps(range: Range<usize>, step: usize) -> impl Iterator<Item = Range<usize>> {
    let end = range.end;
    let step = step.max(1);
    range
        .step_by(step)
        .map(move |start| start..end.min(start.saturating_add(step)))
}

/// Runs `work`, which must be `#[inline(always)]`, with the widest vector instructions at hand.
///
/// The bound matters. Given straight to `pulp`, a closure is inferred as `FnMut` and called through
/// a shim, which is not inlined if it is large, and then has the baseline instructions only.
#[inline(always)]
pub fn vectorize<R>(work: impl FnOnce() -> R) -> R {
    crate::processor::instructions().dispatch(work)
}
