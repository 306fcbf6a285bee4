//! One pairwise step, as a batch of matrix products whose operands are read where they lie.

use std::sync::atomic::{AtomicU64, Ordering};

use super::offsets::Offsets;
use super::value::peak;
use crate::parallel::{for_rows, grain, steps};
use crate::{MatrixMut, MatrixRef, Real, Result, memory};

/// A matrix product of fewer multiplications is not worth gathering its operands for.
const SMALL: usize = 512;
/// A gathered tile has this many entries or more, which stay in cache, and at most so many terms.
const TILE: usize = 1 << 13;
const TERMS: usize = 256;
/// So many rows repay a pass over the second operand.
const ROWS: usize = 192;
/// With so many terms and columns, operands that are matrices already go straight to the kernel.
const WIDE: usize = 16;

/// `out[batch, row, column] = Σ a[batch, row, term] · b[batch, term, column]`, where each of the
/// four stands for any number of indices, and `a` is the larger operand.
#[derive(Debug, Clone)]
pub(super) struct Product {
    swapped: bool,
    batches: Offsets,
    rows: Offsets,
    terms: Offsets,
    columns: Offsets,
    /// Whether neighbours in the memory of `a` belong to one row.
    terms_fastest: bool,
    /// If both operands are matrices as they lie, whether each is transposed.
    plain: Option<[bool; 2]>,
}

impl Product {
    /// The step that sums those shared indices which `kept` refuses, and the layout of its result.
    pub(super) fn new(
        sizes: &[usize],
        first: &[usize],
        second: &[usize],
        kept: impl Fn(usize) -> bool,
    ) -> (Self, Vec<usize>) {
        let len = |layout: &[usize]| layout.iter().map(|&index| sizes[index]).product::<usize>();
        let swapped = len(first) < len(second);
        let (a, b) = if swapped {
            (second, first)
        } else {
            (first, second)
        };
        let (shared, rows): (Vec<usize>, Vec<usize>) =
            a.iter().partition(|index| b.contains(index));
        let (batches, terms): (Vec<usize>, Vec<usize>) =
            shared.iter().partition(|&&index| kept(index));
        let columns = Vec::from_iter(b.iter().copied().filter(|index| !a.contains(index)));
        let offsets = |running: &[usize]| Offsets::new(sizes, running, [a, b]);
        let is_transposed = |layout: &[usize], slow: &[usize], fast: &[usize]| {
            [[slow, fast], [fast, slow]]
                .iter()
                .position(|order| layout == order.concat())
                .map(|place| place == 1)
        };
        let product = Self {
            plain: is_transposed(a, &rows, &terms)
                .zip(is_transposed(b, &terms, &columns))
                .map(Into::into),
            swapped,
            batches: offsets(&batches),
            rows: offsets(&rows),
            terms: offsets(&terms),
            columns: offsets(&columns),
            terms_fastest: a.last() == terms.last(),
        };
        (product, [batches, rows, columns].concat())
    }

    /// The number of entries of the result.
    pub(super) fn len(&self) -> usize {
        self.batches.len() * self.rows.len() * self.columns.len()
    }

    /// Overwrites `out`, and gives its largest magnitude.
    pub(super) fn run<T: Real>(&self, first: &[T], second: &[T], out: &mut [T]) -> Result<f64> {
        let (a, b) = if self.swapped {
            (second, first)
        } else {
            (first, second)
        };
        match (self.rows.table(), self.terms.table(), self.columns.table()) {
            (Some(rows), Some(terms), Some(columns))
                if rows.len() * terms.len() * columns.len() <= SMALL =>
            {
                let mut position = 0;
                self.batches.for_each(0..self.batches.len(), |[i, j]| {
                    for [row, _] in rows {
                        for [_, column] in columns {
                            let a = &a[i + row..];
                            let b = &b[j + column..];
                            out[position] =
                                terms.iter().fold(T::ZERO, |sum, &[p, q]| sum + a[p] * b[q]);
                            position += 1;
                        }
                    }
                });
                Ok(peak(out))
            }
            _ => match (
                self.plain,
                [self.rows.len(), self.terms.len(), self.columns.len()],
            ) {
                (Some([left, right]), [m, k, n]) if k.min(n) >= WIDE => {
                    let lying = |is_transposed, rows, cols, data| {
                        if is_transposed {
                            matrix(cols, rows, data).t()
                        } else {
                            matrix(rows, cols, data)
                        }
                    };
                    MatrixMut::new(m, n, out)?
                        .assign_product(lying(left, m, k, a), lying(right, k, n, b));
                    Ok(peak(out))
                }
                _ => Ok(self.by_tiles(a, &self.pack(b)?, out)),
            },
        }
    }

    /// `b` in the order batch, term, column.
    fn pack<T: Real>(&self, b: &[T]) -> Result<Vec<T>> {
        let k = self.terms.len();
        let n = self.columns.len();
        let mut packed = memory::zeros(&[b.len()])?;
        let mut columns = Vec::new();
        self.columns.list(0..n, 1, &mut columns);
        for_rows(&mut packed, n, grain(4 * n), |lines, packed| {
            let mut line = lines.start;
            let mut targets = packed.chunks_exact_mut(n);
            self.batches
                .for_each(lines.start / k..lines.end.div_ceil(k), |[_, batch]| {
                    let terms = line % k..k.min(line % k + lines.end - line);
                    line += terms.len();
                    self.terms.for_each(terms, |[_, term]| {
                        if let Some(target) = targets.next() {
                            gather(&b[batch + term..], &columns, target);
                        }
                    });
                });
        });
        Ok(packed)
    }

    fn by_tiles<T: Real>(&self, a: &[T], packed: &[T], out: &mut [T]) -> f64 {
        let m = self.rows.len();
        let k = self.terms.len();
        let n = self.columns.len();
        let height = (TILE / k.max(n)).max(ROWS).min(m);
        // Magnitudes sort as their bits do.
        let largest = AtomicU64::new(0);
        for_rows(
            out,
            n,
            grain(k * n / 4 + k + n).max(ROWS.min(m / 2)),
            |lines, mut out| {
                let mut rows = Vec::new();
                let mut terms = Vec::new();
                let mut tile = vec![T::ZERO; height * k.min(TERMS)];
                let mut line = lines.start;
                let mut most = 0.0f64;
                while line < lines.end {
                    let batch = line / m;
                    let first = line % m;
                    let count = height.min(m - first).min(lines.end - line);
                    let (target, rest) = out.split_at_mut(count * n);
                    let mut source = a;
                    self.batches
                        .for_each(batch..batch + 1, |[start, _]| source = &a[start..]);
                    self.rows.list(first..first + count, 0, &mut rows);
                    for range in steps(0..k, TERMS) {
                        self.terms.list(range.clone(), 0, &mut terms);
                        let left = self.tile(source, &rows, &terms, &mut tile);
                        let right =
                            matrix(terms.len(), n, &packed[(batch * k + range.start) * n..]);
                        let target =
                            MatrixMut::new(count, n, target).expect("the target has these rows");
                        if range.start == 0 {
                            target.assign_product(left, right);
                        } else {
                            target.add_product(T::ONE, left, right);
                        }
                    }
                    most = most.max(peak(target));
                    (line, out) = (line + count, rest);
                }
                largest.fetch_max(most.to_bits(), Ordering::Relaxed);
            },
        );
        f64::from_bits(largest.into_inner())
    }

    /// Gathers a matrix, in the direction in which `source` is contiguous.
    fn tile<'a, T: Real>(
        &self,
        source: &[T],
        rows: &[usize],
        terms: &[usize],
        tile: &'a mut [T],
    ) -> MatrixRef<'a, T> {
        let by_rows = self.terms_fastest && terms.len() >= 8;
        let (slow, fast) = if by_rows {
            (rows, terms)
        } else {
            (terms, rows)
        };
        for (&start, target) in slow.iter().zip(tile.chunks_exact_mut(fast.len())) {
            gather(&source[start..], fast, target);
        }
        let gathered = matrix(slow.len(), fast.len(), tile);
        if by_rows { gathered } else { gathered.t() }
    }
}

fn gather<T: Real>(source: &[T], offsets: &[usize], target: &mut [T]) {
    target
        .iter_mut()
        .zip(offsets)
        .for_each(|(entry, &offset)| *entry = source[offset]);
}

/// The matrix at the start of `data`.
fn matrix<T: Real>(rows: usize, cols: usize, data: &[T]) -> MatrixRef<'_, T> {
    MatrixRef::new(rows, cols, &data[..rows * cols]).expect("the slice has this length")
}
