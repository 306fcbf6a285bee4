//! The tagged elements that a `.mat` file is made of.

use bytes::Bytes;

use crate::binary::{ByteOrder, Number};
use crate::{ErrorKind, Result};

pub(super) const TAG_LEN: usize = 8;
pub(super) const MATRIX: u32 = 14;
pub(super) const COMPRESSED: u32 = 15;
pub(super) const UTF8: u32 = 16;
pub(super) const UTF16: u32 = 17;
pub(super) const UTF32: u32 = 18;

/// The type of number that an element of `kind` holds.
pub(super) fn number(kind: u32) -> Option<Number> {
    Some(match kind {
        1 => Number::I8,
        2 => Number::U8,
        3 => Number::I16,
        4 => Number::U16,
        5 => Number::I32,
        6 => Number::U32,
        7 => Number::F32,
        9 => Number::F64,
        12 => Number::I64,
        13 => Number::U64,
        _ => return None,
    })
}

/// A run of elements.
#[derive(Clone)]
pub(super) struct Elements {
    rest: Bytes,
    pub(super) order: ByteOrder,
}

impl Elements {
    pub(super) fn new(rest: Bytes, order: ByteOrder) -> Self {
        Self { rest, order }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// The kind and the bytes of the next element.
    pub(super) fn next(&mut self) -> Result<(u32, Bytes)> {
        let part = "a MATLAB variable";
        let (kind, bytes, rest) =
            split(&self.rest, self.order).ok_or(ErrorKind::Truncated { part })?;
        let bytes = self.rest.slice_ref(bytes);
        self.rest = self.rest.slice_ref(rest);
        Ok((kind, bytes))
    }

    /// Up to `count` 32-bit words of the next element.
    pub(super) fn next_words(&mut self, count: usize) -> Result<Vec<u32>> {
        Ok(words(&self.next()?.1, self.order).take(count).collect())
    }
}

/// The kind and the bytes of the first element, and what follows it.
fn split(elements: &[u8], order: ByteOrder) -> Option<(u32, &[u8], &[u8])> {
    let (tag, rest) = elements.split_at_checked(TAG_LEN)?;
    let mut words = words(tag, order);
    let kind = words.next()?;
    let len = words.next()? as usize;
    // A small element has its length in the upper half of its kind, and its bytes in the tag.
    if kind >> 16 != 0 {
        return Some((kind & 0xffff, tag[4..].get(..(kind >> 16) as usize)?, rest));
    }
    let (bytes, rest) = rest.split_at_checked(len)?;
    let padding = if kind == COMPRESSED {
        0
    } else {
        len.wrapping_neg() % 8
    };
    Some((kind, bytes, rest.get(padding..).unwrap_or_default()))
}

fn words(bytes: &[u8], order: ByteOrder) -> impl Iterator<Item = u32> {
    let words = bytes.as_chunks().0.iter();
    words.map(move |&word| u32::from_le_bytes(order.to_little(word)))
}
