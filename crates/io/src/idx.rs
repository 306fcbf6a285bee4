//! IDX, the format of MNIST: two zero bytes, a type, an order, a 32-bit size for each mode, and the
//! entries in row-major order. All is big-endian.

use crate::binary::{ByteOrder, Element, Number};
use crate::npy::{Header, NpyReader};
use crate::source::{Source, fill};
use crate::{ErrorKind, Result};

const PART: &str = "the IDX header";

pub(crate) fn recognises(start: &[u8]) -> bool {
    matches!(*start, [0, 0, code, ..] if number(code).is_some())
}

fn number(code: u8) -> Option<Number> {
    Some(match code {
        0x08 => Number::U8,
        0x09 => Number::I8,
        0x0b => Number::I16,
        0x0c => Number::I32,
        0x0d => Number::F32,
        0x0e => Number::F64,
        _ => return None,
    })
}

/// Reads the header. What follows it is laid out as in a `.npy` file.
pub(crate) fn open(mut source: Source) -> Result<NpyReader> {
    let mut start = [0; 4];
    fill(&mut source, &mut start, PART)?;
    let [_, _, code, order] = start;
    let number = number(code).ok_or_else(|| ErrorKind::Damaged {
        part: PART,
        cause: format!("{code:#04x} is not a type"),
    })?;
    let mut sizes = vec![[0; 4]; order.into()];
    fill(&mut source, sizes.as_flattened_mut(), PART)?;
    let header = Header {
        element: Element {
            number,
            order: ByteOrder::Big,
        },
        shape: sizes
            .iter()
            .map(|&size| u32::from_be_bytes(size) as usize)
            .collect(),
        fortran_order: false,
    };
    NpyReader::after_header(source, header, 4 + 4 * u64::from(order))
}
