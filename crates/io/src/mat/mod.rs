//! MATLAB's version 5 `.mat` format, which `save -v6` and `save -v7` write.

mod element;
mod matrix;
mod stack;

use std::borrow::Cow;

use flate2::read::ZlibDecoder;
use polyad_tensor_core::{Precision, Tensor};

use crate::array::choose_member;
use crate::binary::ByteOrder;
use crate::source::{Inflating, read_all};
use crate::{Error, ErrorKind, Result};
use element::{COMPRESSED, Elements, MATRIX, TAG_LEN};
use matrix::Matrix;

/// The bytes before the first variable.
pub(crate) const HEADER_LEN: usize = 128;
/// A variable's class, shape and name lie within this many bytes.
const PREVIEW_LEN: u64 = 1024;

/// Whether a file that begins with `start` is MATLAB's. The opening text is free, so the version
/// and the byte-order mark after it also count.
pub(crate) fn recognises(start: &[u8]) -> bool {
    start.starts_with(b"MATLAB 5.0 MAT-file")
        || matches!(
            start.get(124..HEADER_LEN),
            Some([0, 1 | 2, b'I', b'M'] | [1 | 2, 0, b'M', b'I'])
        )
}

/// The variable `name`, or the only one, and the precision of its class.
pub(crate) fn read(file: &[u8], name: Option<&str>) -> Result<(Tensor<f64>, Precision)> {
    let order = byte_order(file)?;
    let mut elements = Elements::new(&file[HEADER_LEN..], order);
    let (mut variables, mut names) = (Vec::new(), Vec::new());
    while !elements.is_empty() {
        let (kind, bytes) = elements.next()?;
        let name = Matrix::parse(&unpack(kind, bytes, PREVIEW_LEN)?, order)?.name;
        // MATLAB keeps the insides of objects in a variable without a name.
        if !name.is_empty() {
            variables.push((kind, bytes));
            names.push(name);
        }
    }
    let (kind, bytes) = variables[choose_member(names, name)?];
    stack::read(Matrix::parse(
        &unpack(kind, bytes, u32::MAX.into())?,
        order,
    )?)
}

fn byte_order(file: &[u8]) -> Result<ByteOrder> {
    match file.get(124..HEADER_LEN) {
        Some([0, 1, b'I', b'M']) => Ok(ByteOrder::Little),
        Some([1, 0, b'M', b'I']) => Ok(ByteOrder::Big),
        Some([0, 2, b'I', b'M'] | [2, 0, b'M', b'I']) => Err(unsupported(
            "a MATLAB v7.3 file, which is HDF5",
            "save it again with `save(..., '-v7')`",
        )),
        Some(_) => Err(damaged("its header has no known version")),
        None => Err(ErrorKind::Truncated {
            part: "the MATLAB header",
        }
        .into()),
    }
}

/// The content of a variable. A compressed one is inflated up to `limit` bytes.
fn unpack(kind: u32, bytes: &[u8], limit: u64) -> Result<Cow<'_, [u8]>> {
    match kind {
        MATRIX => Ok(bytes.into()),
        COMPRESSED => {
            let mut content = read_all(Inflating(ZlibDecoder::new(bytes)), limit)?;
            content.drain(..TAG_LEN.min(content.len()));
            Ok(content.into())
        }
        _ => Err(damaged(format!(
            "an element of type {kind} stands for a variable"
        ))),
    }
}

fn damaged(cause: impl Into<String>) -> Error {
    let (part, cause) = ("the MATLAB file", cause.into());
    ErrorKind::Damaged { part, cause }.into()
}

fn unsupported(found: impl Into<String>, remedy: &'static str) -> Error {
    let found = found.into();
    ErrorKind::Unsupported { found, remedy }.into()
}
