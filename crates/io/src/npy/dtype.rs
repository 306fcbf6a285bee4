//! NumPy's names for the types of entries, such as `<f8`.

use crate::binary::{ByteOrder, Element, Number};
use crate::{Error, ErrorKind, Result};

pub(super) fn parse(descr: &str) -> Result<Element> {
    let order = match descr.chars().next() {
        Some('<') => ByteOrder::Little,
        Some('>') => ByteOrder::Big,
        _ => ByteOrder::NATIVE,
    };
    let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
    let number = match code {
        "b1" | "?" => Number::Bool,
        "i1" => Number::I8,
        "i2" => Number::I16,
        "i4" => Number::I32,
        "i8" => Number::I64,
        "u1" => Number::U8,
        "u2" => Number::U16,
        "u4" => Number::U32,
        "u8" => Number::U64,
        "f2" => Number::F16,
        "f4" => Number::F32,
        "f8" => Number::F64,
        "f12" => Number::F80In12,
        "f16" => Number::F80In16,
        _ => return Err(unsupported(descr, code)),
    };
    Ok(Element { number, order })
}

fn unsupported(descr: &str, code: &str) -> Error {
    let convert = "convert the array with `.astype(float)` before saving it";
    let (what, remedy) = match code.chars().next() {
        Some('c') => (
            "complex numbers",
            "save `.real`, `.imag` or `abs()` of the array",
        ),
        Some('O') => ("Python objects", convert),
        Some('S' | 'U' | 'a') => ("strings", convert),
        Some('M' | 'm') => ("dates or durations", convert),
        _ => ("entries of an unknown type", convert),
    };
    let found = format!("{what} (dtype {descr:?})");
    ErrorKind::Unsupported { found, remedy }.into()
}

/// The error for a dtype that is a list of fields.
pub(super) fn structured() -> Error {
    let found = "a structured array".to_owned();
    let remedy = "convert it with `numpy.lib.recfunctions.structured_to_unstructured`";
    ErrorKind::Unsupported { found, remedy }.into()
}
