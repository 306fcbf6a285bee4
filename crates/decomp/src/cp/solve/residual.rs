//! The squared distance of a CP model from a sparse tensor.
//!
//! What the model puts on the absent entries is `‖X̂‖²` less its squares on the stored ones. For a
//! good fit that difference cancels, and would hide any error below `√ε`. It is then taken again in
//! twice the precision.

use std::iter::Sum;
use std::ops::{Add, Mul, Range};

use polyad_tensor_core::parallel::{grain, reduce, vectorize};
use polyad_tensor_core::{Matrix, Real};

use super::factors::{grams, hadamard};
use crate::Result;
use crate::basis::resolution;
use crate::source::{Absent, Sparse};

/// `‖X − X̂‖²` over the observed entries, for the model of `factors`.
pub(in crate::cp) fn squares<T: Real>(data: Sparse<'_, T>, factors: &[Matrix]) -> Result<f64> {
    let stored = on_entries::<T, f64>(data, factors);
    if data.absent == Absent::Unknown {
        return Ok(stored.misfit);
    }
    let products = hadamard(&grams(factors)?, &[]);
    let whole: f64 = products.as_slice().iter().sum();
    let size: f64 = products.diagonal().iter().sum();
    let squares = stored.misfit + (whole - stored.model);
    if squares > 1e3 * resolution::<f64>() * size {
        return Ok(squares);
    }
    let on_stored = on_entries::<T, Twofold>(data, factors).model;
    let on_absent = squared_norm(factors) + on_stored * Twofold::from(-1.0);
    Ok(stored.misfit + f64::from(on_absent).max(0.0))
}

/// Sums of squares over the stored entries.
struct Squares<N> {
    misfit: f64,
    model: N,
}

/// The sums of squares, with the model's values computed in `N`.
fn on_entries<T: Real, N>(data: Sparse<'_, T>, factors: &[Matrix]) -> Squares<N>
where
    N: Copy + Send + From<f64> + Into<f64> + Add<Output = N> + Mul<Output = N> + Sum,
{
    let x = data.x;
    let rank = factors[0].cols();
    let part = |positions: Range<usize>| {
        let mut terms = vec![N::from(1.0); rank];
        let mut misfit = 0.0;
        let mut model = N::from(0.0);
        vectorize(
            #[inline(always)]
            || {
                for entry in positions.map(|position| x.entry(position)) {
                    terms.fill(N::from(1.0));
                    for (factor, index) in factors.iter().zip(entry.indices()) {
                        for (term, &loading) in terms.iter_mut().zip(factor.row(index)) {
                            *term = *term * N::from(loading);
                        }
                    }
                    let value: N = terms.iter().copied().sum();
                    let weight = data.weight(entry.position);
                    misfit += (entry.value.to_f64() - weight * value.into()).powi(2) / weight;
                    model = model + value * value;
                }
            },
        );
        Squares { misfit, model }
    };
    let merge = |a: Squares<N>, b: Squares<N>| Squares {
        misfit: a.misfit + b.misfit,
        model: a.model + b.model,
    };
    reduce(x.entry_count(), grain(4 * x.order() * rank), part, merge)
}

/// `‖X̂‖²`, from the Gram matrices of the factors.
fn squared_norm(factors: &[Matrix]) -> Twofold {
    let rank = factors[0].cols();
    let mut products = vec![Twofold::from(1.0); rank * rank];
    for factor in factors {
        let mut gram = vec![Twofold::from(0.0); rank * rank];
        let is_used = |row: &&[f64]| row.iter().any(|&loading| loading != 0.0);
        for row in factor.iter_rows().filter(is_used) {
            for (sums, &left) in gram.chunks_exact_mut(rank).zip(row) {
                for (sum, &right) in sums.iter_mut().zip(row) {
                    *sum = *sum + Twofold::from(left) * Twofold::from(right);
                }
            }
        }
        for (product, entry) in products.iter_mut().zip(gram) {
            *product = *product * entry;
        }
    }
    products.into_iter().sum()
}

/// A number of about 32 digits, as the sum of a rounded value and its rounding error (Dekker, 1971).
#[derive(Clone, Copy)]
struct Twofold {
    high: f64,
    low: f64,
}

impl Twofold {
    /// `large + small`, exactly.
    #[inline(always)]
    fn of_sum(large: f64, small: f64) -> Self {
        let high = large + small;
        let low = small - (high - large);
        Self { high, low }
    }
}

impl From<f64> for Twofold {
    #[inline(always)]
    fn from(high: f64) -> Self {
        Self { high, low: 0.0 }
    }
}

impl From<Twofold> for f64 {
    #[inline(always)]
    fn from(number: Twofold) -> Self {
        number.high + number.low
    }
}

impl Add for Twofold {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        let sum = self.high + other.high;
        let added = sum - self.high;
        let lost = (self.high - (sum - added)) + (other.high - added);
        Self::of_sum(sum, lost + self.low + other.low)
    }
}

impl Mul for Twofold {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let product = self.high * other.high;
        let lost = self.high.mul_add(other.high, -product);
        Self::of_sum(
            product,
            lost + self.high * other.low + self.low * other.high,
        )
    }
}

impl Sum for Twofold {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::from(0.0), Add::add)
    }
}
