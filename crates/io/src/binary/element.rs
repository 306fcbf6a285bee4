//! The types that an entry may be stored in.

use polyad_tensor_core::{Precision, Real};

use super::{float, narrow};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum ByteOrder {
    Little,
    Big,
}

impl ByteOrder {
    pub(crate) const NATIVE: Self = if cfg!(target_endian = "big") {
        Self::Big
    } else {
        Self::Little
    };

    /// `bytes` with the least significant first.
    pub(crate) fn to_little<const N: usize>(self, mut bytes: [u8; N]) -> [u8; N] {
        if self == Self::Big {
            bytes.reverse();
        }
        bytes
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Number {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
    /// An x87 long double, padded to 12 bytes.
    F80In12,
    /// The same, padded to 16 bytes.
    F80In16,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Element {
    pub(crate) number: Number,
    pub(crate) order: ByteOrder,
}

impl Element {
    /// The bytes in one entry.
    pub(crate) fn size(self) -> usize {
        match self.number {
            Number::Bool | Number::I8 | Number::U8 => 1,
            Number::I16 | Number::U16 | Number::F16 => 2,
            Number::I32 | Number::U32 | Number::F32 => 4,
            Number::I64 | Number::U64 | Number::F64 => 8,
            Number::F80In12 => 12,
            Number::F80In16 => 16,
        }
    }

    pub(crate) fn precision(self) -> Precision {
        match self.number {
            Number::F16 | Number::F32 => Precision::Single,
            _ => Precision::Double,
        }
    }

    /// Whether the stored bytes already are those of a `T` in memory.
    pub(crate) fn is<T: Real>(self) -> bool {
        matches!(self.number, Number::F32 | Number::F64)
            && self.precision() == T::PRECISION
            && self.order == ByteOrder::NATIVE
    }

    /// Converts the entries in `bytes`, or gives the position of the first that overflows `T`.
    pub(crate) fn decode<T: Real>(self, bytes: &[u8], out: &mut [T]) -> Result<(), usize> {
        macro_rules! primitive {
            ($t:ty) => {
                self.convert(bytes, out, |b| Some(<$t>::from_le_bytes(b) as f64))
            };
        }
        match self.number {
            Number::Bool => self.convert(bytes, out, |[b]| Some(f64::from(b != 0))),
            Number::I8 => primitive!(i8),
            Number::I16 => primitive!(i16),
            Number::I32 => primitive!(i32),
            Number::I64 => primitive!(i64),
            Number::U8 => primitive!(u8),
            Number::U16 => primitive!(u16),
            Number::U32 => primitive!(u32),
            Number::U64 => primitive!(u64),
            Number::F16 => self.convert(bytes, out, |b| Some(float::half(u16::from_le_bytes(b)))),
            Number::F32 => primitive!(f32),
            Number::F64 => primitive!(f64),
            Number::F80In12 => self.convert(bytes, out, extended::<12>),
            Number::F80In16 => self.convert(bytes, out, extended::<16>),
        }
    }

    fn convert<T: Real, const N: usize>(
        self,
        bytes: &[u8],
        out: &mut [T],
        value: impl Fn([u8; N]) -> Option<f64>,
    ) -> Result<(), usize> {
        for (position, (&stored, entry)) in bytes.as_chunks().0.iter().zip(out).enumerate() {
            let value = value(self.order.to_little(stored));
            *entry = value.and_then(narrow).ok_or(position)?;
        }
        Ok(())
    }
}

fn extended<const N: usize>(bytes: [u8; N]) -> Option<f64> {
    let mut padded = [0; 16];
    padded[..N].copy_from_slice(&bytes);
    float::extended(u128::from_le_bytes(padded))
}
