//! Sums over all entries, and the guard against data whose squares leave the range of its type.

use super::shape_mismatch;
use crate::parallel::{grain, reduce, steps};
use crate::{Error, Precision, Real, Result, Tensor, TensorCow, TensorRef, vector};

/// The inner product `Σᵢ a[i] · b[i]` of two tensors of one shape.
///
/// # Errors
/// [`Error::ShapeMismatch`].
pub fn inner<T: Real>(a: TensorRef<'_, T>, b: TensorRef<'_, T>) -> Result<f64> {
    if a.shape() != b.shape() {
        return Err(shape_mismatch("an inner product", a.shape(), b.shape()));
    }
    Ok(match (a.as_slice(), b.as_slice()) {
        (Some(a), Some(b)) => reduce(
            a.len(),
            grain(1),
            |part| vector::dot(&a[part.clone()], &b[part]),
            |x, y| x + y,
        ),
        _ => a
            .iter()
            .zip(b.iter())
            .map(|(a, b)| a.to_f64() * b.to_f64())
            .sum(),
    })
}

/// The Frobenius norm of `a − b`, from the differences themselves and safe from overflow.
///
/// # Errors
/// [`Error::ShapeMismatch`].
pub fn distance<T: Real>(a: TensorRef<'_, T>, b: TensorRef<'_, T>) -> Result<f64> {
    if a.shape() != b.shape() {
        return Err(shape_mismatch("a difference", a.shape(), b.shape()));
    }
    let differences = || a.iter().zip(b.iter()).map(|(a, b)| a.to_f64() - b.to_f64());
    let squares = match (a.as_slice(), b.as_slice()) {
        (Some(a), Some(b)) => {
            let block = |part: std::ops::Range<usize>| {
                let mut buffer = [T::ZERO; 512];
                let buffer = &mut buffer[..part.len()];
                buffer.copy_from_slice(&a[part.clone()]);
                vector::add_scaled(buffer, -T::ONE, &b[part]);
                vector::dot(buffer, buffer)
            };
            reduce(
                a.len(),
                grain(2),
                |part| steps(part, 512).map(block).sum::<f64>(),
                |x, y| x + y,
            )
        }
        _ => differences().map(|d| d * d).sum(),
    };
    Ok(if is_moderate::<T>(squares.sqrt()) {
        squares.sqrt()
    } else {
        careful_norm(differences)
    })
}

impl<T: Real> TensorRef<'_, T> {
    /// The Frobenius norm, also where its square would overflow or underflow.
    pub fn norm(&self) -> f64 {
        let stored = self.permute(&self.memory_order()).unwrap_or(*self);
        match inner(stored, stored).map(f64::sqrt) {
            Ok(norm) if is_moderate::<T>(norm) => norm,
            _ => careful_norm(|| stored.iter().map(T::to_f64)),
        }
    }

    /// Checks that every entry is finite.
    ///
    /// # Errors
    /// [`Error::NonFinite`], with the index of the first that is not.
    pub fn check_finite(&self) -> Result<()> {
        if self.as_slice().is_some() && inner(*self, *self)?.is_finite() {
            return Ok(());
        }
        match self
            .iter()
            .enumerate()
            .find(|(_, value)| !value.is_finite())
        {
            Some((position, value)) => Err(Error::NonFinite {
                index: self.index_at(position),
                value: value.to_f64(),
            }),
            None => Ok(()),
        }
    }
}

/// Whether squares of numbers of this size, and of their rounding errors, are far inside the range
/// of `T`.
fn is_moderate<T: Real>(norm: f64) -> bool {
    let limit = if T::PRECISION == Precision::Single {
        1e8
    } else {
        1e30
    };
    (1.0 / limit..limit).contains(&norm)
}

fn careful_norm<I: Iterator<Item = f64>>(values: impl Fn() -> I) -> f64 {
    let largest = values().fold(0.0, |largest: f64, value| largest.max(value.abs()));
    let unit = if largest > 0.0 && largest.is_finite() {
        largest
    } else {
        1.0
    };
    unit * values()
        .map(|value| (value / unit).powi(2))
        .sum::<f64>()
        .sqrt()
}

/// A finite tensor at a scale where squaring is safe: the original is `scale · view()`.
///
/// Ordinary data is borrowed with a scale of 1. Otherwise it is copied and divided by a power of
/// two, which is exact.
#[derive(Debug, Clone)]
pub struct Scaled<'a, T: Real> {
    tensor: TensorCow<'a, T>,
    scale: f64,
    norm: f64,
}

impl<'a, T: Real> Scaled<'a, T> {
    /// Checks and, if need be, rescales `x`. Ordinary data costs one pass.
    ///
    /// # Errors
    /// [`Error::NonFinite`]; [`Error::Overflow`] if the norm of `x` is beyond `f64`.
    pub fn new(x: TensorRef<'a, T>) -> Result<Self> {
        let norm = x.norm();
        if !norm.is_finite() {
            x.check_finite()?;
            return Err(Error::Overflow {
                precision: T::PRECISION,
            });
        }
        if norm == 0.0 || is_moderate::<T>(norm) {
            return Ok(Self {
                tensor: TensorCow::Borrowed(x),
                scale: 1.0,
                norm,
            });
        }
        let scale = norm.log2().floor().clamp(-1020.0, 1020.0).exp2();
        let mut copy = x.to_tensor()?;
        copy.as_mut_slice()
            .iter_mut()
            .for_each(|value| *value = T::from_f64(value.to_f64() / scale));
        Ok(Self {
            norm: copy.view().norm(),
            tensor: TensorCow::Owned(copy),
            scale,
        })
    }

    /// The rescaled tensor.
    pub fn view(&self) -> TensorRef<'_, T> {
        self.tensor.view()
    }

    /// The factor that leads back to the original.
    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// The norm of the rescaled tensor.
    pub fn norm(&self) -> f64 {
        self.norm
    }
}

impl<T: Real> Tensor<T> {
    /// Multiplies every entry by `scale`, which itself may be beyond the range of `T`.
    ///
    /// # Errors
    /// [`Error::Overflow`] if a product is.
    pub fn rescale(mut self, scale: f64) -> Result<Self> {
        if scale != 1.0 {
            self.as_mut_slice()
                .iter_mut()
                .for_each(|value| *value = T::from_f64(value.to_f64() * scale));
        }
        self.into_finite()
    }

    /// Passes on a result of finite operands, unless it has overflowed.
    ///
    /// # Errors
    /// [`Error::Overflow`] if an entry is not finite.
    pub fn into_finite(self) -> Result<Self> {
        self.view().check_finite().map_err(|_| Error::Overflow {
            precision: T::PRECISION,
        })?;
        Ok(self)
    }
}
