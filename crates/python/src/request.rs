//! The parameters and the arrays of one call.

use std::collections::HashMap;
use std::fmt;

use anyhow::{Context, Result, anyhow, bail};
use polyad_io::Metadata;
use polyad_tensor_core::{Matrix, MatrixRef, Observer, Real, TensorRef};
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
    Flags(&'a [bool]),
    Bytes(&'a [u8]),
}

/// A scalar type that arrays are lent in.
pub(crate) trait Scalar: Real {
    fn of(entries: Entries<'_>) -> Option<&[Self]>;
}

impl Scalar for f64 {
    fn of(entries: Entries<'_>) -> Option<&[Self]> {
        if let Entries::Double(entries) = entries {
            Some(entries)
        } else {
            None
        }
    }
}

impl Scalar for f32 {
    fn of(entries: Entries<'_>) -> Option<&[Self]> {
        if let Entries::Single(entries) = entries {
            Some(entries)
        } else {
            None
        }
    }
}

/// Evaluates `$body` with `$t` as the scalar type of the array `$name`.
macro_rules! in_precision {
    ($request:expr, $name:expr, $t:ident => $body:expr) => {
        if $request.is_single($name) {
            type $t = f32;
            $body
        } else {
            type $t = f64;
            $body
        }
    };
}
pub(crate) use in_precision;

/// Becomes a `TypeError`.
#[derive(Debug)]
pub(crate) struct WrongType(String);

impl fmt::Display for WrongType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for WrongType {}

pub(crate) struct Request<'a> {
    params: Metadata,
    arrays: HashMap<String, Array<'a>>,
    observer: Observer,
}

impl<'a> Request<'a> {
    pub(crate) fn new(
        params: &str,
        arrays: HashMap<String, Array<'a>>,
        observer: Observer,
    ) -> Result<Self> {
        Ok(Self {
            params: serde_json::from_str(params).context("a parameter is not a finite number")?,
            arrays,
            observer,
        })
    }

    pub(crate) fn observer(&self) -> Observer {
        self.observer.clone()
    }

    /// The parameter `name`, unless it is absent or `None`.
    pub(crate) fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let read = |value: &serde_json::Value| {
            T::deserialize(value).map_err(|error| match error.to_string() {
                cause if cause.starts_with("invalid type") => {
                    WrongType(format!("{name}: {cause}")).into()
                }
                cause => anyhow!("{name}: {cause}"),
            })
        };
        self.params
            .get(name)
            .filter(|value| !value.is_null())
            .map(read)
            .transpose()
    }

    pub(crate) fn need<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        self.get(name)?
            .with_context(|| format!("{name} must be given"))
    }

    /// The one of `options` that the parameter `name` spells.
    pub(crate) fn choice<T: Clone>(&self, name: &str, options: &[(&str, T)]) -> Result<T> {
        let given: String = self.need(name)?;
        let found = options
            .iter()
            .find(|option| option.0 == given)
            .map(|option| option.1.clone());
        found.with_context(|| {
            format!(
                "{name} is {given:?}, but must be one of {:?}",
                Vec::from_iter(options.iter().map(|option| option.0))
            )
        })
    }

    pub(crate) fn seed(&self) -> Result<u64> {
        Ok(self.get("random_state")?.unwrap_or(0))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.arrays.contains_key(name)
    }

    fn entries(&self, name: &str) -> Option<Entries<'a>> {
        self.arrays.get(name).map(|array| array.entries)
    }

    pub(crate) fn is_single(&self, name: &str) -> bool {
        matches!(self.entries(name), Some(Entries::Single(_)))
    }

    pub(crate) fn floats<T: Scalar>(&self, name: &str) -> Result<&'a [T]> {
        self.entries(name)
            .and_then(T::of)
            .ok_or_else(|| WrongType(format!("{name} must be an array of {}", T::PRECISION)).into())
    }

    pub(crate) fn tensor<T: Scalar>(&self, name: &str) -> Result<TensorRef<'a, T>> {
        let entries = self.floats(name)?;
        Ok(TensorRef::new(&self.arrays[name].shape, entries)?)
    }

    /// The array with a row for each index of its mode 0.
    pub(crate) fn matrix<T: Scalar>(&self, name: &str) -> Result<MatrixRef<'a, T>> {
        Ok(self.tensor(name)?.as_matrix(1)?)
    }

    /// The arrays `prefix0`, `prefix1` and so on.
    pub(crate) fn matrices<T: Scalar>(&self, prefix: &str) -> Result<Vec<Matrix<T>>> {
        self.numbered(prefix)
            .map(|name| Ok(self.matrix(&name)?.to_matrix()))
            .collect()
    }

    pub(crate) fn numbered(&self, prefix: &str) -> impl Iterator<Item = String> {
        (0..)
            .map(move |index| format!("{prefix}{index}"))
            .take_while(|name| self.has(name))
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

    pub(crate) fn flags(&self, name: &str) -> Option<&'a [bool]> {
        if let Entries::Flags(flags) = self.entries(name)? {
            Some(flags)
        } else {
            None
        }
    }

    pub(crate) fn bytes(&self, name: &str) -> Result<&'a [u8]> {
        let Some(Entries::Bytes(bytes)) = self.entries(name) else {
            bail!(WrongType(format!("{name} must be bytes")))
        };
        Ok(bytes)
    }
}

/// Passes each parameter that was given to the setter after its name:
/// `given!(request, params, "tol" => tolerance)`.
macro_rules! given {
    ($request:expr, $params:expr, $($name:literal => $setter:ident $(: $type:ty)?),+ $(,)?) => {{
        let params = $params;
        $(let params = match $request.get$(::<$type>)?($name)? { Some(value) => params.$setter(value), None => params };)+
        params
    }};
}
pub(crate) use given;
