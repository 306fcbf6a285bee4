//! Prefetching, spread through the arithmetic so that loading overlaps with it.

use crate::{MatrixRef, Real};

const LINE: usize = 64;
/// The cache lines of one request.
const BURST: usize = 4;

/// Walks over memory that will be needed next.
pub(super) struct Ahead {
    row: *const u8,
    offset: usize,
    row_bytes: usize,
    stride: usize,
    rows_left: usize,
}

impl Ahead {
    /// Over the entries of `matrix`, if it has a contiguous side.
    #[inline(always)]
    pub(super) fn over<T: Real>(matrix: MatrixRef<'_, T>) -> Self {
        let matrix = if matrix.has_contiguous_rows() {
            matrix
        } else {
            matrix.t()
        };
        let (row_bytes, stride) = (
            matrix.cols() * size_of::<T>(),
            matrix.strides()[0] * size_of::<T>(),
        );
        let rows = if matrix.has_contiguous_rows() && row_bytes > 0 {
            matrix.rows()
        } else {
            0
        };
        let (rows_left, row_bytes) = if stride == row_bytes {
            (rows.min(1), rows * stride)
        } else {
            (rows, row_bytes)
        };
        Self {
            row: matrix.data().as_ptr().cast(),
            offset: 0,
            row_bytes,
            stride,
            rows_left,
        }
    }

    /// Asks for the next few lines.
    #[inline(always)]
    pub(super) fn request(&mut self) {
        if self.rows_left > 0 {
            for line in 0..BURST {
                prefetch(self.row.wrapping_add(self.offset + line * LINE));
            }
            self.offset += BURST * LINE;
            if self.offset >= self.row_bytes {
                (self.row, self.offset) = (self.row.wrapping_add(self.stride), 0);
                self.rows_left -= 1;
            }
        }
    }
}

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    let _ = address;
}
