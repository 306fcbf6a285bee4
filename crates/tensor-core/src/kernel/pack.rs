//! Copies blocks of an operand into the order in which the tiles read them.

use std::cell::RefCell;

use crate::{MatrixRef, Real, memory};

thread_local! {
    static SCRATCH: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) };
}

/// Lends `len` entries of this thread's buffer.
pub(super) fn with_scratch<T: Real, R>(len: usize, work: impl FnOnce(&mut [T]) -> R) -> R {
    SCRATCH.with_borrow_mut(|buffer| {
        let words = memory::aligned(buffer, (len * size_of::<T>()).div_ceil(size_of::<f64>()));
        work(&mut bytemuck::cast_slice_mut(words)[..len])
    })
}

/// Writes `block` as strips of `width` columns, each row-major, padding the last with zeros.
#[inline(always)]
pub(super) fn pack_strips<T: Real>(out: &mut [T], block: MatrixRef<'_, T>, width: usize) {
    let depth = block.rows();
    let cols = block.cols();
    let whole = if block.has_contiguous_rows() && cols >= width {
        for p in 0..depth {
            for (s, piece) in block.contiguous_row(p).chunks_exact(width).enumerate() {
                out[(s * depth + p) * width..][..width].copy_from_slice(piece);
            }
        }
        cols / width
    } else {
        0
    };
    for s in whole..cols.div_ceil(width) {
        let strip = block.columns(s * width..cols.min((s + 1) * width));
        pack_strip(&mut out[s * depth * width..][..depth * width], strip, width);
    }
}

#[inline(always)]
fn pack_strip<T: Real>(out: &mut [T], strip: MatrixRef<'_, T>, width: usize) {
    let depth = strip.rows();
    let mut done = 0;
    if strip.cols() < width {
        out.fill(T::ZERO);
    }
    if strip.has_contiguous_rows() && strip.cols() >= 4 {
        for (p, row) in out.chunks_exact_mut(width).enumerate() {
            let (fours, _) = strip.contiguous_row(p).as_chunks::<4>();
            // A loop of constant length is unrolled, where a copy of any length would be a call.
            for (i, four) in row.as_chunks_mut::<4>().0.iter_mut().enumerate() {
                *four = fours.get(i).copied().unwrap_or([T::ZERO; 4]);
            }
        }
        done = strip.cols() / 4 * 4;
    } else if strip.t().has_contiguous_rows() {
        // Four columns at a time turn four scattered stores into one.
        while done + 4 <= strip.cols() {
            let [a, b, c, d] = [0, 1, 2, 3].map(|j| &strip.t().contiguous_row(done + j)[..depth]);
            for (p, row) in (0..depth).zip(out.chunks_exact_mut(width)) {
                row[done..done + 4].copy_from_slice(&[a[p], b[p], c[p], d[p]]);
            }
            done += 4;
        }
    }
    if strip.t().has_contiguous_rows() && done + 2 <= strip.cols() {
        let [a, b] = [0, 1].map(|j| &strip.t().contiguous_row(done + j)[..depth]);
        for (p, row) in (0..depth).zip(out.chunks_exact_mut(width)) {
            row[done..done + 2].copy_from_slice(&[a[p], b[p]]);
        }
        done += 2;
    }
    for j in done..strip.cols() {
        for (p, row) in out.chunks_exact_mut(width).enumerate() {
            row[j] = strip[[p, j]];
        }
    }
}
