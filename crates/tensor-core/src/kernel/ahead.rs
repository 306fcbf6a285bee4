//! Prefetching, spread through the arithmetic so that loading overlaps with it.

use crate::{MatrixRef, Real};

/// The bytes of a cache line.
pub(crate) const LINE: usize = 64;
/// The most cache lines of one request.
const BURST: usize = 32;

/// Walks over memory that will be needed next.
pub(super) struct Ahead {
    row: *const u8,
    offset: usize,
    row_bytes: usize,
    stride: usize,
    rows_left: usize,
    /// The cache lines of one request.
    lines: usize,
}

impl Ahead {
    pub(super) const NOTHING: Self = Self {
        row: std::ptr::null(),
        offset: 0,
        row_bytes: 0,
        stride: 0,
        rows_left: 0,
        lines: 0,
    };

    /// Over the entries of `matrix` in about so many `requests`, if it has a contiguous side.
    #[inline(always)]
    pub(super) fn over<T: Real>(matrix: MatrixRef<'_, T>, requests: usize) -> Self {
        let matrix = if matrix.has_contiguous_rows() {
            matrix
        } else {
            matrix.t()
        };
        let row_bytes = matrix.cols() * size_of::<T>();
        let stride = matrix.strides()[0] * size_of::<T>();
        let rows = if matrix.has_contiguous_rows() && row_bytes > 0 {
            matrix.rows()
        } else {
            0
        };
        // A row that is not aligned ends in one more line.
        let (rows_left, row_bytes) = if stride == row_bytes {
            (rows.min(1), rows * stride)
        } else {
            (rows, row_bytes + LINE - 1)
        };
        let lines = (rows_left * row_bytes.div_ceil(LINE))
            .div_ceil(requests.max(1))
            .min(BURST);
        Self {
            row: matrix.data().as_ptr().cast(),
            offset: 0,
            row_bytes,
            stride,
            rows_left,
            lines,
        }
    }

    /// Over up to `bytes` after a contiguous `matrix`, where the next slice of a tensor starts.
    #[inline(always)]
    pub(super) fn after<T: Real>(matrix: MatrixRef<'_, T>, bytes: usize, requests: usize) -> Self {
        let [rows, cols] = matrix.shape();
        let strides = matrix.strides();
        match matrix.data().get(rows * cols..) {
            Some(rest) if strides == [cols, 1] || strides == [1, rows] => {
                let len = rest.len().min(rows * cols).min(bytes / size_of::<T>());
                Self::over(MatrixRef::from_row(&rest[..len]), requests)
            }
            _ => Self::NOTHING,
        }
    }

    /// Asks for the next few lines.
    #[inline(always)]
    pub(super) fn request(&mut self) {
        let mut lines = self.lines;
        while lines > 0 && self.rows_left > 0 {
            let start = self.row.wrapping_add(self.offset);
            let count = lines.min((self.row_bytes - self.offset).div_ceil(LINE));
            for line in 0..count {
                prefetch(start.wrapping_add(line * LINE));
            }
            lines -= count;
            self.offset += count * LINE;
            if self.offset >= self.row_bytes {
                self.row = self.row.wrapping_add(self.stride);
                self.offset = 0;
                self.rows_left -= 1;
            }
        }
    }
}

/// Asks for the cache line at `address` in L1. The address need not be valid.
#[inline(always)]
pub(super) fn prefetch_near(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    let _ = address;
}

/// Asks for the cache line at `address` in L2. The address need not be valid.
#[inline(always)]
pub(super) fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
        sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    let _ = address;
}
