//! Loops over the entries of a sparse tensor, each of which meets one row of each factor.
//!
//! Rows are padded to whole cache lines, so no loop has a tail. The common orders and widths get
//! loops of their own, which the compiler unrolls. Rows of a factor that outgrows the cache are
//! asked for some entries ahead, since the loops would otherwise wait for memory. The
//! loops index their slices, because `zip` is not inlined into functions of this size.

use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use super::ahead::{LINE, prefetch};
use super::lanes::Lanes;
use crate::memory::aligned;
use crate::parallel::steps;

/// How many entries ahead rows are asked for.
const AHEAD: usize = 12;
/// The bytes of a factor that the cache is trusted to hold.
const CACHED: usize = 1 << 19;

/// The length of a row of `rank` numbers, padded to whole cache lines.
pub(crate) fn padded<T>(rank: usize) -> usize {
    rank.max(1).next_multiple_of(LINE / size_of::<T>())
}

/// Some entries of a sparse tensor, and the factors.
#[allow(unreachable_pub, reason = "the sealed trait names it")]
pub struct Pass<'a, T> {
    /// For each entry of the tensor, its row in each factor.
    pub(crate) places: &'a [u32],
    pub(crate) values: &'a [T],
    /// The positions of the entries to visit, or their numbers in `positions` if that is given.
    pub(crate) range: Range<usize>,
    pub(crate) positions: Option<&'a [u32]>,
    /// One for each mode, with rows of `width`.
    pub(crate) factors: &'a [&'a [T]],
    pub(crate) width: usize,
}

/// Adds each value, times its rows in the modes but `mode`, to its row of `sums`. These start
/// with the row of place `first`.
#[allow(unreachable_pub, reason = "the sealed trait names it")]
pub struct Mttkrp<'a, T> {
    pub(crate) mode: usize,
    pub(crate) first: usize,
    pub(crate) sums: &'a mut [T],
}

/// Writes `Σᵣ weights[r] · Πₖ rowₖ[r]` for each entry.
#[allow(unreachable_pub, reason = "the sealed trait names it")]
pub struct Evaluate<'a, T> {
    pub(crate) weights: &'a [T],
    pub(crate) values: &'a mut [T],
}

/// Splits each value in proportion to the terms `weights[r] · Πₖ rowₖ[r]`, adds the parts to its
/// row of `sums` in every mode, and returns the sum of the values times the logarithms of the
/// totals.
pub(crate) struct Allot<'a> {
    pub(crate) weights: &'a [f64],
    pub(crate) sums: Vec<&'a mut [f64]>,
}

impl Allot<'_> {
    pub(crate) fn run(self, pass: Pass<'_, f64>) -> f64 {
        crate::processor::instructions().dispatch(Job(pass, self))
    }
}

/// A cache line of numbers. Rows are indexed by lines, which spares the loops most bounds checks.
type Line = [u8; LINE];

/// The sizes that a loop runs over, as constants where they can be.
#[derive(Clone, Copy)]
struct Sizes {
    order: usize,
    /// The lines of a row.
    lines: usize,
}

/// A loop over a pass.
trait Loop<T> {
    type Output;

    fn run<S: Simd>(self, simd: S, pass: &Pass<'_, T>, sizes: Sizes) -> Self::Output;
}

pub(super) struct Job<'a, T, L>(pub(super) Pass<'a, T>, pub(super) L);

impl<T: Lanes, L: Loop<T, Output = R>, R> WithSimd for Job<'_, T, L> {
    type Output = R;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> R {
        let Self(pass, body) = self;
        let sizes = |order, lines| Sizes { order, lines };
        match (pass.factors.len(), pass.width * size_of::<T>() / LINE) {
            (3, 1) => body.run(simd, &pass, sizes(3, 1)),
            (3, 2) => body.run(simd, &pass, sizes(3, 2)),
            (3, 8) => body.run(simd, &pass, sizes(3, 8)),
            (3, lines) => body.run(simd, &pass, sizes(3, lines)),
            (4, 1) => body.run(simd, &pass, sizes(4, 1)),
            (4, 2) => body.run(simd, &pass, sizes(4, 2)),
            (4, 8) => body.run(simd, &pass, sizes(4, 8)),
            (4, lines) => body.run(simd, &pass, sizes(4, lines)),
            (order, lines) => body.run(simd, &pass, sizes(order, lines)),
        }
    }
}

impl<T: Copy> Pass<'_, T> {
    /// The places and the values of the entries of `block`. If they are not contiguous, they are
    /// gathered in `buffers`, and those of the next block are asked for.
    #[inline(always)]
    fn entries<'a>(
        &'a self,
        block: Range<usize>,
        order: usize,
        buffers: &'a mut (Vec<u32>, Vec<T>),
    ) -> (&'a [u32], &'a [T]) {
        let Some(positions) = self.positions else {
            return (&self.places[block.start * order..], &self.values[block]);
        };
        let (places, values) = buffers;
        places.clear();
        values.clear();
        let end = (block.end + AHEAD).min(self.range.end);
        for rank in block.start..end {
            let position = positions[rank] as usize;
            places.extend_from_slice(&self.places[position * order..][..order]);
            values.push(self.values[position]);
            if let Some(&later) = positions.get(rank + 2 * AHEAD) {
                prefetch(
                    self.places
                        .as_ptr()
                        .wrapping_add(later as usize * order)
                        .cast(),
                );
                prefetch(self.values.as_ptr().wrapping_add(later as usize).cast());
            }
        }
        (places, &values[..block.len()])
    }
}

/// A slice of lines for each of some modes: their factors, or an entry's rows in those.
struct PerMode<'a>([&'a [Line]; crate::MAX_ORDER]);

impl<'a> PerMode<'a> {
    #[inline(always)]
    fn new() -> Self {
        Self([&[]; crate::MAX_ORDER])
    }

    /// The factors of the modes `mode(0)` to `mode(count - 1)`, and whether any is large.
    #[inline(always)]
    fn factors<T: Lanes>(
        pass: &Pass<'a, T>,
        count: usize,
        mode: impl Fn(usize) -> usize,
    ) -> (Self, bool) {
        let mut factors = Self::new();
        let mut is_any_large = false;
        for k in 0..count {
            factors.0[k] = cast_slice(pass.factors[mode(k)]);
            is_any_large |= is_large(factors.0[k]);
        }
        (factors, is_any_large)
    }

    /// `start` times vector `v` of `line` of each of the first `count` rows.
    #[inline(always)]
    fn product<T: Lanes, S: Simd>(
        &self,
        simd: S,
        count: usize,
        [line, v]: [usize; 2],
        start: T::Vector<S>,
    ) -> T::Vector<S> {
        let mut product = start;
        for k in 0..count {
            product = T::times(simd, product, load(&self.0[k][line], v));
        }
        product
    }

    /// Adds `value` times the product of the first `count` rows to `sum`.
    #[inline(always)]
    fn add_product<T: Lanes, S: Simd>(
        &self,
        simd: S,
        count: usize,
        value: T::Vector<S>,
        sum: &mut [Line],
    ) {
        for (line, sum) in sum.iter_mut().enumerate() {
            for v in 0..vectors::<T, S>() {
                let total = match count.checked_sub(1) {
                    Some(last) => {
                        let term = self.product::<T, S>(simd, last, [line, v], value);
                        T::mul_add(simd, term, load(&self.0[last][line], v), load(sum, v))
                    }
                    None => T::plus(simd, value, load(sum, v)),
                };
                store(sum, v, total);
            }
        }
    }
}

/// The lines of row `place`.
#[inline(always)]
fn row(place: u32, lines: usize) -> Range<usize> {
    let start = place as usize * lines;
    start..start + lines
}

/// The number of vectors in a line.
#[inline(always)]
fn vectors<T: Lanes, S: Simd>() -> usize {
    LINE / size_of::<T::Vector<S>>()
}

#[inline(always)]
fn load<V: Pod>(line: &Line, v: usize) -> V {
    bytemuck::pod_read_unaligned(&line[v * size_of::<V>()..][..size_of::<V>()])
}

#[inline(always)]
fn store<V: Pod>(line: &mut Line, v: usize, vector: V) {
    line[v * size_of::<V>()..][..size_of::<V>()].copy_from_slice(bytemuck::bytes_of(&vector));
}

#[inline(always)]
fn is_large(rows: &[Line]) -> bool {
    size_of_val(rows) > CACHED
}

/// Asks for row `place` of `rows`, if they are too many to be in the cache.
#[inline(always)]
fn request(rows: &[Line], place: u32, lines: usize) {
    if is_large(rows) {
        let row = rows.as_ptr().wrapping_add(place as usize * lines);
        (0..lines).for_each(|line| prefetch(row.wrapping_add(line).cast()));
        // A row that is not aligned ends in one more line.
        prefetch(row.wrapping_add(lines).cast::<u8>().wrapping_sub(1));
    }
}

/// The places of the entry some way after number `i` of `places`, if they go on so far.
#[inline(always)]
fn upcoming(places: &[u32], i: usize, order: usize) -> Option<&[u32]> {
    places.get((i + AHEAD) * order..(i + AHEAD + 1) * order)
}

impl<T: Lanes> Loop<T> for Mttkrp<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S, pass: &Pass<'_, T>, sizes: Sizes) {
        // The first mode gets a loop of its own, whose short sums are known to stay in registers.
        match self.mode {
            0 => add_along(0, self, simd, pass, sizes),
            mode => add_along(mode.min(sizes.order - 1), self, simd, pass, sizes),
        }
    }
}

#[inline(always)]
fn add_along<T: Lanes, S: Simd>(
    mode: usize,
    job: Mttkrp<'_, T>,
    simd: S,
    pass: &Pass<'_, T>,
    sizes: Sizes,
) {
    const BLOCK: usize = 512;
    const HELD_LINES: usize = 2;
    let Sizes { order, lines } = sizes;
    let first = job.first as u32;
    let sums: &mut [Line] = cast_slice_mut(job.sums);
    let other = |k: usize| k + usize::from(k >= mode);
    let (factors, is_any_large) = PerMode::factors(pass, order - 1, other);
    let is_waiting = is_any_large || is_large(sums);
    let mut rows = PerMode::new();
    let mut buffers = Default::default();
    // Where the entries come slice by slice, a short sum stays in registers to the end of each.
    let is_held = lines <= HELD_LINES && (mode == 0 || pass.positions.is_some());
    for block in steps(pass.range.clone(), BLOCK) {
        let mut held = [[0; LINE]; HELD_LINES];
        let (all, values) = pass.entries(block, order, &mut buffers);
        for (i, &value) in values.iter().enumerate() {
            let places = &all[i * order..(i + 1) * order];
            if is_waiting && let Some(places) = upcoming(all, i, order) {
                (0..order - 1).for_each(|k| request(factors.0[k], places[other(k)], lines));
                request(sums, places[mode].wrapping_sub(first), lines);
            }
            for k in 0..order - 1 {
                rows.0[k] = &factors.0[k][row(places[other(k)], lines)][..lines];
            }
            let value = T::splat(simd, value);
            if is_held {
                rows.add_product::<T, S>(simd, order - 1, value, &mut held[..lines]);
                if i + 1 == values.len() || all[(i + 1) * order + mode] != places[mode] {
                    let sum = &mut sums[row(places[mode] - first, lines)][..lines];
                    drain::<T, S>(simd, &mut held, sum);
                }
            } else {
                let sum = &mut sums[row(places[mode] - first, lines)][..lines];
                rows.add_product::<T, S>(simd, order - 1, value, sum);
            }
        }
    }
}

/// Adds `part` to `sum`, and clears it.
#[inline(always)]
fn drain<T: Lanes, S: Simd>(simd: S, part: &mut [Line], sum: &mut [Line]) {
    for (line, sum) in sum.iter_mut().enumerate() {
        for v in 0..vectors::<T, S>() {
            store(sum, v, T::plus(simd, load(&part[line], v), load(sum, v)));
            store(&mut part[line], v, T::splat(simd, T::ZERO));
        }
    }
}

impl<T: Lanes> Loop<T> for Evaluate<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S, pass: &Pass<'_, T>, Sizes { order, lines }: Sizes) {
        let weights: &[Line] = &cast_slice(self.weights)[..lines];
        let (factors, is_waiting) = PerMode::factors(pass, order, |k| k);
        let mut rows = PerMode::new();
        let mut buffers = Default::default();
        let (all, _) = pass.entries(pass.range.clone(), order, &mut buffers);
        for (i, value) in self.values.iter_mut().enumerate() {
            let places = &all[i * order..(i + 1) * order];
            if is_waiting && let Some(places) = upcoming(all, i, order) {
                (0..order).for_each(|k| request(factors.0[k], places[k], lines));
            }
            (0..order).for_each(|k| rows.0[k] = &factors.0[k][row(places[k], lines)][..lines]);
            let mut total = T::splat(simd, T::ZERO);
            for (line, weights) in weights.iter().enumerate() {
                for v in 0..vectors::<T, S>() {
                    let term = rows.product::<T, S>(simd, order, [line, v], load(weights, v));
                    total = T::plus(simd, total, term);
                }
            }
            *value = T::total(simd, total);
        }
    }
}

impl Loop<f64> for Allot<'_> {
    type Output = f64;

    /// Works on blocks: the terms of each entry, then the quotients, then the sums. One entry's
    /// steps depend on each other, and would leave the processor idle in between.
    #[inline(always)]
    fn run<S: Simd>(self, simd: S, pass: &Pass<'_, f64>, Sizes { order, lines }: Sizes) -> f64 {
        const BLOCK: usize = 64;
        let weights: &[Line] = &cast_slice(self.weights)[..lines];
        let (factors, is_waiting) = PerMode::factors(pass, order, |k| k);
        let mut sums: Vec<&mut [Line]> = self.sums.into_iter().map(cast_slice_mut).collect();
        let sums = &mut sums[..order];
        let mut storage = Vec::new();
        let terms: &mut [Line] = cast_slice_mut(aligned::<f64>(&mut storage, BLOCK * pass.width));
        let mut totals = [0.0; BLOCK];
        let mut rows = PerMode::new();
        let mut buffers = Default::default();
        let mut log_sum = 0.0;
        for block in steps(pass.range.clone(), BLOCK) {
            let (all, counts) = pass.entries(block, order, &mut buffers);
            let totals = &mut totals[..counts.len()];
            for (i, total) in totals.iter_mut().enumerate() {
                let places = &all[i * order..(i + 1) * order];
                let terms = &mut terms[row(i as u32, lines)][..lines];
                if is_waiting && let Some(places) = upcoming(all, i, order) {
                    for k in 0..order {
                        request(factors.0[k], places[k], lines);
                        request(sums[k], places[k], lines);
                    }
                }
                (0..order).for_each(|k| rows.0[k] = &factors.0[k][row(places[k], lines)][..lines]);
                let mut sum = simd.splat_f64s(0.0);
                for (line, terms) in terms.iter_mut().enumerate() {
                    let weights = &weights[line];
                    for v in 0..vectors::<f64, S>() {
                        let term = rows.product::<f64, S>(simd, order, [line, v], load(weights, v));
                        store(terms, v, term);
                        sum = simd.add_f64s(sum, term);
                    }
                }
                *total = simd.reduce_sum_f64s(sum);
            }

            log_sum += sum_of_logarithms(counts, totals);
            for (total, count) in totals.iter_mut().zip(counts) {
                *total = count / total.max(SMALLEST);
            }

            for (k, sums) in sums.iter_mut().enumerate() {
                for (i, &quotient) in totals.iter().enumerate() {
                    let quotient = simd.splat_f64s(quotient);
                    let terms = &terms[row(i as u32, lines)][..lines];
                    let sum = &mut sums[row(all[i * order + k], lines)][..lines];
                    for (line, sum) in sum.iter_mut().enumerate() {
                        let terms = &terms[line];
                        for v in 0..vectors::<f64, S>() {
                            store(
                                sum,
                                v,
                                simd.mul_add_e_f64s(quotient, load(terms, v), load(sum, v)),
                            );
                        }
                    }
                }
            }
        }
        log_sum
    }
}

/// Any count can be divided by this without overflow.
const SMALLEST: f64 = 1e-280;

/// `Σ count · ln(value)`. Most counts are 1, and one logarithm serves a product of those.
#[inline(always)]
fn sum_of_logarithms(counts: &[f64], values: &[f64]) -> f64 {
    // The product of two such numbers is within the range of `f64`.
    const MODERATE: Range<f64> = 1e-150..1e150;
    let mut sum = 0.0;
    let mut product = 1.0;
    for (&count, &value) in counts.iter().zip(values) {
        if count == 1.0 && MODERATE.contains(&value) {
            product *= value;
            if !MODERATE.contains(&product) {
                sum += std::mem::replace(&mut product, 1.0).ln();
            }
        } else if count != 0.0 {
            sum += count * value.ln();
        }
    }
    sum + product.ln()
}
