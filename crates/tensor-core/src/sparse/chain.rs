//! Products of a sparse tensor with the factors of a Tucker model.

use super::SparseTensor;
use crate::parallel::{for_rows, grain, vectorize};
use crate::{Error, Matrix, MatrixRef, Real, Result, TensorRef, memory};

impl<T: Real> SparseTensor<T> {
    /// Multiplies every mode `k` but `mode` by the transpose of `factors[k]`, which is `Iₖ × Rₖ`,
    /// and unfolds the result along `mode`. This is the step of Tucker's HOOI.
    ///
    /// The result is `Iₙ × Πₖ Rₖ`, and the last of the other modes varies fastest along a row.
    /// `factors[mode]` is not read. Entries that share their leading indices are summed before they
    /// are multiplied, so only a fibre costs `Rₖ · Rₖ₊₁ ⋯` flops, and an entry the last `Rₖ`.
    ///
    /// # Errors
    /// [`Error::NoSuchMode`], [`Error::FactorCount`], [`Error::ModeMismatch`] or
    /// [`Error::TooLarge`].
    pub fn project_others(&self, factors: &[MatrixRef<'_, T>], mode: usize) -> Result<Matrix<T>> {
        let rows = self.factor_rows(factors, Some(mode), |rank| rank)?;
        let others = (0..self.order()).filter(|&other| other != mode);
        let levels = levels(others.map(|k| (k, rows[k].as_slice(), factors[k].cols())))?;
        let width = levels.first().map_or(1, Level::width);
        let groups = self.groups(mode)?;
        let sums = groups.sum_rows(width, 2 * width, |ranks, first, sums| {
            let mut partial = partial_sums(&levels);
            vectorize(
                #[inline(always)]
                || {
                    for rank in ranks.clone() {
                        let position = groups.grouping.position(rank);
                        let places = self.pattern.places_of(position);
                        let next = (rank + 1 < ranks.end)
                            .then(|| self.pattern.places_of(groups.grouping.position(rank + 1)))
                            .filter(|next| next[mode] == places[mode]);
                        let shared = next.map_or(0, |next| shared_levels(&levels, places, next));
                        let row = &mut sums[(places[mode] as usize - first) * width..][..width];
                        partial[levels.len()][0] = self.values[position];
                        if levels.is_empty() {
                            row[0] += self.values[position];
                        }
                        // Each fibre that ends with this entry passes its sum to the one above.
                        for (depth, level) in levels.iter().enumerate().skip(shared).rev() {
                            let (above, below) = partial.split_at_mut(depth + 1);
                            let sum = if depth == 0 {
                                &mut *row
                            } else {
                                &mut above[depth]
                            };
                            add_outer(sum, level.row(places), &below[0]);
                            below[0].fill(T::ZERO);
                        }
                    }
                },
            );
        })?;
        self.spread(sums, width, mode)
    }

    /// The values of a Tucker model at the stored entries, by position. `factors[k]` is `Iₖ × Rₖ`,
    /// and `core` is `R₀ × R₁ × ⋯`.
    ///
    /// # Errors
    /// As [`project_others`](Self::project_others), and [`Error::ShapeMismatch`] for the core.
    pub fn tucker_values(
        &self,
        core: TensorRef<'_, T>,
        factors: &[MatrixRef<'_, T>],
    ) -> Result<Vec<T>> {
        let rows = self.factor_rows(factors, None, |rank| rank)?;
        let ranks: Vec<usize> = factors.iter().map(|factor| factor.cols()).collect();
        if core.shape() != ranks {
            return Err(Error::ShapeMismatch {
                operation: "a Tucker model's core and ranks",
                left: core.shape().to_vec(),
                right: ranks,
            });
        }
        let core = core.to_tensor()?;
        let levels = levels((0..self.order()).map(|k| (k, rows[k].as_slice(), ranks[k])))?;
        let mut values = memory::zeros(&[self.entry_count()])?;
        for_rows(&mut values, 1, grain(core.len()), |run, values| {
            // At each depth, the core times the rows of the modes above it.
            let mut partial = partial_sums(&levels);
            partial[0] = core.as_slice().to_vec();
            let mut previous = None;
            vectorize(
                #[inline(always)]
                || {
                    for (position, value) in run.zip(values) {
                        let places = self.pattern.places_of(position);
                        let shared =
                            previous.map_or(0, |last| shared_levels(&levels, places, last));
                        for (depth, level) in levels.iter().enumerate().skip(shared) {
                            let (above, below) = partial.split_at_mut(depth + 1);
                            contract_first(&mut below[0], level.row(places), &above[depth]);
                        }
                        *value = partial[levels.len()][0];
                        previous = Some(places);
                    }
                },
            );
        });
        Ok(values)
    }
}

/// A mode in the tree of fibres, with its factor.
struct Level<'a, T> {
    mode: usize,
    rows: &'a [T],
    rank: usize,
    /// The product of the ranks of the levels below.
    below: usize,
}

impl<T> Level<'_, T> {
    fn width(&self) -> usize {
        self.rank * self.below
    }

    #[inline(always)]
    fn row(&self, places: &[u32]) -> &[T] {
        &self.rows[places[self.mode] as usize * self.rank..][..self.rank]
    }
}

/// The levels of `(mode, rows, rank)`, from the root down.
fn levels<'a, T>(
    modes: impl Iterator<Item = (usize, &'a [T], usize)>,
) -> Result<Vec<Level<'a, T>>> {
    let modes: Vec<_> = modes.collect();
    let ranks: Vec<usize> = modes.iter().map(|&(_, _, rank)| rank).collect();
    crate::tensor::check_shape(&ranks)?;
    memory::checked_len::<T>(&ranks)?;
    let level = |(depth, (mode, rows, rank))| Level {
        mode,
        rows,
        rank,
        below: ranks[depth + 1..].iter().product(),
    };
    Ok(modes.into_iter().enumerate().map(level).collect())
}

/// Zeros as wide as each level, and one more for a single value.
fn partial_sums<T: Real>(levels: &[Level<'_, T>]) -> Vec<Vec<T>> {
    let widths = levels.iter().map(Level::width).chain([1]);
    widths
        .map(|width| memory::or_unwind(memory::zeros(&[width])))
        .collect()
}

/// The number of leading levels along which two entries have the same place.
#[inline(always)]
fn shared_levels<T>(levels: &[Level<'_, T>], a: &[u32], b: &[u32]) -> usize {
    let is_shared = |level: &&Level<'_, T>| a[level.mode] == b[level.mode];
    levels.iter().take_while(is_shared).count()
}

/// `sum += a ⊗ b`.
#[inline(always)]
fn add_outer<T: Real>(sum: &mut [T], a: &[T], b: &[T]) {
    if let &[b] = b {
        return add_multiple(sum, b, a);
    }
    for (i, &a) in a.iter().enumerate() {
        add_multiple(&mut sum[i * b.len()..][..b.len()], a, b);
    }
}

/// `out = aᵀ · matrix`, for a row-major matrix.
#[inline(always)]
fn contract_first<T: Real>(out: &mut [T], a: &[T], matrix: &[T]) {
    if let [out] = out {
        *out = a.iter().zip(matrix).map(|(&a, &b)| a * b).sum();
        return;
    }
    out.fill(T::ZERO);
    for (i, &a) in a.iter().enumerate() {
        add_multiple(out, a, &matrix[i * out.len()..][..out.len()]);
    }
}

#[inline(always)]
fn add_multiple<T: Real>(sum: &mut [T], scale: T, row: &[T]) {
    sum.iter_mut().zip(row).for_each(|(s, &x)| *s += scale * x);
}
