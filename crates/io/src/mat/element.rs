//! The tagged elements that a `.mat` file is made of.

use crate::binary::{ByteOrder, Number};
use crate::{ErrorKind, Result};

pub(super) const TAG_LEN: usize = 8;
pub(super) const MATRIX: u32 = 14;
pub(super) const COMPRESSED: u32 = 15;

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
pub(super) struct Elements<'a> {
    rest: &'a [u8],
    pub(super) order: ByteOrder,
}

impl<'a> Elements<'a> {
    pub(super) fn new(rest: &'a [u8], order: ByteOrder) -> Self {
        Self { rest, order }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// The kind and the bytes of the next element.
    pub(super) fn next(&mut self) -> Result<(u32, &'a [u8])> {
        let part = "a MATLAB variable";
        Ok(self.split().ok_or(ErrorKind::Truncated { part })?)
    }

    /// The next element, as 32-bit words.
    pub(super) fn next_words(&mut self) -> Result<impl Iterator<Item = u32> + use<'a>> {
        Ok(words(self.next()?.1, self.order))
    }

    fn split(&mut self) -> Option<(u32, &'a [u8])> {
        let (tag, rest) = self.rest.split_at_checked(TAG_LEN)?;
        let mut words = words(tag, self.order);
        let (kind, len) = (words.next()?, words.next()? as usize);
        // A small element has its length in the upper half of its kind, and its bytes in the tag.
        if kind >> 16 != 0 {
            self.rest = rest;
            return Some((kind & 0xffff, tag[4..].get(..(kind >> 16) as usize)?));
        }
        let (bytes, rest) = rest.split_at_checked(len)?;
        let padding = if kind == COMPRESSED {
            0
        } else {
            len.wrapping_neg() % 8
        };
        self.rest = rest.get(padding..).unwrap_or_default();
        Some((kind, bytes))
    }
}

fn words(bytes: &[u8], order: ByteOrder) -> impl Iterator<Item = u32> {
    let words = bytes.as_chunks().0.iter();
    words.map(move |&word| u32::from_le_bytes(order.to_little(word)))
}
