//! Version 5, which `save -v6` and `save -v7` write.

mod element;
mod matrix;

use std::cell::OnceCell;
use std::rc::Rc;

use bytes::Bytes;
use flate2::read::ZlibDecoder;
use polyad_tensor_core::memory;

use super::value::Fields;
use super::{HEADER_LEN, damaged};
use crate::Result;
use crate::binary::ByteOrder;
use crate::source::{Inflating, read_all};
use element::{COMPRESSED, Elements, MATRIX, TAG_LEN};
use matrix::Matrix;

/// A variable's class, shape and name lie within this many bytes.
const PREVIEW_LEN: u64 = 1024;

pub(super) fn variables(file: Bytes, order: ByteOrder) -> Result<Fields> {
    let mut elements = Elements::new(file.slice(HEADER_LEN..), order);
    let mut variables = Vec::new();
    while !elements.is_empty() {
        let (name, value) = match elements.next()? {
            (MATRIX, bytes) => {
                let matrix = Matrix::parse(bytes, order)?;
                (matrix.name.clone(), matrix.into_value())
            }
            (COMPRESSED, bytes) => {
                let preview = Matrix::parse(inflate(&bytes, PREVIEW_LEN)?, order)?;
                let numbers = preview.is_numeric().then(|| preview.shape.clone());
                let whole = OnceCell::new();
                let read = move || {
                    if whole.get().is_none() {
                        let content = inflate(&bytes, inflated_len(numbers.as_deref())?)?;
                        whole.get_or_init(|| content);
                    }
                    Matrix::parse(whole.get().cloned().unwrap_or_default(), order)
                };
                (preview.name.clone(), preview.value(Rc::new(read)))
            }
            (kind, _) => {
                let cause = format!("an element of type {kind} stands for a variable");
                return Err(damaged(cause));
            }
        };
        // MATLAB keeps the insides of objects in a variable without a name.
        if !name.is_empty() {
            variables.push((name, value));
        }
    }
    Ok(variables)
}

/// The most bytes that a variable can have. One of `numbers` is refused if they would not fit.
fn inflated_len(numbers: Option<&[usize]>) -> Result<u64> {
    Ok(match numbers {
        Some(shape) => PREVIEW_LEN + 8 * memory::checked_len::<f64>(shape)? as u64,
        None => u32::MAX.into(),
    })
}

/// Up to `limit` bytes of a compressed variable, without its tag.
fn inflate(bytes: &[u8], limit: u64) -> Result<Bytes> {
    let content = Bytes::from(read_all(Inflating(ZlibDecoder::new(bytes)), limit)?);
    Ok(content.slice(TAG_LEN.min(content.len())..))
}
