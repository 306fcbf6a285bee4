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
