//! The serialised forms of tensors and matrices. Model files hold them, so they never change.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Matrix, Real, Tensor};

#[derive(Serialize, Deserialize)]
struct Array<Shape, Data> {
    shape: Shape,
    data: Data,
}

impl<T: Real> Serialize for Tensor<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Array {
            shape: self.shape(),
            data: self.as_slice(),
        }
        .serialize(serializer)
    }
}

impl<'de, T: Real> Deserialize<'de> for Tensor<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Array::<Vec<usize>, Vec<T>> { shape, data } = Array::deserialize(deserializer)?;
        Self::from_vec(&shape, data).map_err(D::Error::custom)
    }
}

impl<T: Real> Serialize for Matrix<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Array {
            shape: self.shape(),
            data: self.as_slice(),
        }
        .serialize(serializer)
    }
}

impl<'de, T: Real> Deserialize<'de> for Matrix<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Array::<[usize; 2], Vec<T>> { shape, data } = Array::deserialize(deserializer)?;
        Self::from_vec(shape[0], shape[1], data).map_err(D::Error::custom)
    }
}

/// Gives a struct its serialised form, version 1: the listed fields in the listed order, whatever
/// becomes of the struct. Loading passes them to `$check`, which refuses what a constructor would.
#[doc(hidden)]
#[doc(hidden)]
#[macro_export]
macro_rules! record {
    ($name:ident { $($field:ident: $type:ty),+ $(,)? } => $check:expr) => {
        const _: () = {
            #[derive(serde::Serialize)]
            enum Borrowed<'a> { V1 { $($field: &'a $type),+ } }
            #[derive(serde::Deserialize)]
            enum Record { V1 { $($field: $type),+ } }

            impl serde::Serialize for $name {
                fn serialize<S: serde::Serializer>(&self, to: S) -> ::std::result::Result<S::Ok, S::Error> {
                    Borrowed::V1 { $($field: &self.$field),+ }.serialize(to)
                }
            }
            impl<'de> serde::Deserialize<'de> for $name {
                fn deserialize<D: serde::Deserializer<'de>>(from: D) -> ::std::result::Result<Self, D::Error> {
                    let Record::V1 { $($field),+ } = Record::deserialize(from)?;
                    $check($($field),+).map_err(serde::de::Error::custom)
                }
            }
        };
    };
}
