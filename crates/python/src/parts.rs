//! One input as Python sends it: named arrays on loan, and further fields as JSON.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, bail};
use polyad_catalog::{Pass, WrongType};
use polyad_io::Metadata;
use polyad_io::sequences::Alphabet;
use polyad_tensor_core::{Precision, Real, TensorRef};
use serde::de::DeserializeOwned;

pub(crate) struct Array<'a> {
    pub shape: Vec<usize>,
    pub entries: Entries<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Entries<'a> {
    Double(&'a [f64]),
    Single(&'a [f32]),
    Whole(&'a [i64]),
    Bytes(&'a [u8]),
}

pub(crate) struct Parts<'a> {
    fields: Metadata,
    arrays: HashMap<String, Array<'a>>,
    /// Makes a pass over entries that stay in Python.
    pub pass: Option<Pass>,
}

impl<'a> Parts<'a> {
    pub(crate) fn new(fields: &str, arrays: HashMap<String, Array<'a>>) -> Result<Self> {
        let fields = serde_json::from_str(fields).context("a value is not a finite number")?;
        Ok(Self {
            fields,
            arrays,
            pass: None,
        })
    }

    /// The field `name`. One that is absent is `None`.
    pub(crate) fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let value = self.fields.get(name).unwrap_or(&serde_json::Value::Null);
        T::deserialize(value).map_err(|error| WrongType(format!("{name}: {error}")).into())
    }

    fn entries(&self, name: &str) -> Option<Entries<'a>> {
        self.arrays.get(name).map(|array| array.entries)
    }

    pub(crate) fn precision(&self, name: &str) -> Precision {
        match self.entries(name) {
            Some(Entries::Single(_)) => Precision::Single,
            _ => Precision::Double,
        }
    }

    pub(crate) fn floats<T: Real>(&self, name: &str) -> Result<&'a [T]> {
        match (self.entries(name), T::PRECISION) {
            (Some(Entries::Single(entries)), Precision::Single) => {
                Ok(bytemuck::cast_slice(entries))
            }
            (Some(Entries::Double(entries)), Precision::Double) => {
                Ok(bytemuck::cast_slice(entries))
            }
            _ => bail!(WrongType(format!(
                "{name} must be an array of {}",
                T::PRECISION
            ))),
        }
    }

    pub(crate) fn tensor<T: Real>(&self, name: &str) -> Result<TensorRef<'a, T>> {
        let entries = self.floats(name)?;
        Ok(TensorRef::new(&self.arrays[name].shape, entries)?)
    }

    /// The arrays `x0`, `x1` and so on.
    pub(crate) fn numbered<T: Real>(&self) -> Result<Vec<TensorRef<'a, T>>> {
        (0..self.arrays.len())
            .map(|index| self.tensor(&format!("x{index}")))
            .collect()
    }

    pub(crate) fn whole(&self, name: &str) -> Result<&'a [i64]> {
        let Some(Entries::Whole(entries)) = self.entries(name) else {
            bail!(WrongType(format!("{name} must be integers")))
        };
        Ok(entries)
    }

    /// Integers that count from 0.
    pub(crate) fn indices(&self, name: &str) -> Result<Vec<u32>> {
        self.whole(name)?
            .iter()
            .map(|&index| {
                u32::try_from(index).map_err(|_| {
                    anyhow!("{name} must be from 0 to {}, but one is {index}", u32::MAX)
                })
            })
            .collect()
    }

    /// The runs of `len` items that the array `bounds` marks off.
    pub(crate) fn runs(&self, len: usize) -> Result<Vec<std::ops::Range<usize>>> {
        let bounds = self.whole("bounds")?;
        anyhow::ensure!(
            bounds.is_sorted() && bounds.iter().all(|bound| (0..=len as i64).contains(bound)),
            "the bounds do not fit the items"
        );
        Ok(bounds
            .windows(2)
            .map(|pair| pair[0] as usize..pair[1] as usize)
            .collect())
    }

    /// The alphabet whose `fields()` Python sent.
    pub(crate) fn alphabet(&self) -> Result<Alphabet> {
        Ok(Alphabet::from_metadata(
            &self.fields,
            self.get("alphabet_size")?,
        )?)
    }

    pub(crate) fn bytes(&self, name: &str) -> Result<&'a [u8]> {
        let Some(Entries::Bytes(bytes)) = self.entries(name) else {
            bail!(WrongType(format!("{name} must be bytes")))
        };
        Ok(bytes)
    }
}
