//! The start of a variable or of a cell: its class, shape and name.

use polyad_tensor_core::{MAX_ORDER, Precision};

use super::element::Elements;
use super::{damaged, unsupported};
use crate::Result;
use crate::binary::ByteOrder;

const COMPLEX_FLAG: u32 = 0x800;
/// Tables, strings and other newer objects, which have no shape before their name.
const OPAQUE: u32 = 17;

pub(super) struct Matrix<'a> {
    flags: u32,
    pub(super) shape: Vec<usize>,
    pub(super) name: String,
    /// The entries, or the cells.
    pub(super) content: Elements<'a>,
}

pub(super) enum Class {
    Numeric(Precision),
    Cell,
}

impl<'a> Matrix<'a> {
    pub(super) fn parse(bytes: &'a [u8], order: ByteOrder) -> Result<Self> {
        let mut content = Elements::new(bytes, order);
        let flags = content.next_words()?.next();
        let flags = flags.ok_or_else(|| damaged("a variable has no class"))?;
        let mut shape = Vec::new();
        if flags & 0xff != OPAQUE {
            // One mode past the limit is enough to be refused.
            let sizes = content.next_words()?.take(MAX_ORDER + 1);
            shape.extend(sizes.map(|size| size as usize));
        }
        let name = String::from_utf8_lossy(content.next()?.1).into_owned();
        Ok(Self {
            flags,
            shape,
            name,
            content,
        })
    }

    /// The class, if it is one that can be read.
    pub(super) fn class(&self) -> Result<Class> {
        let numeric = "save its numbers as a plain array";
        let (found, remedy) = match self.flags & 0xff {
            5 => ("a sparse matrix", "save `full(x)`"),
            _ if self.flags & COMPLEX_FLAG != 0 => {
                ("complex numbers", "save `real(x)`, `imag(x)` or `abs(x)`")
            }
            1 => return Ok(Class::Cell),
            7 => return Ok(Class::Numeric(Precision::Single)),
            6 | 8..=15 => return Ok(Class::Numeric(Precision::Double)),
            2 => (
                "a struct",
                "save its fields with `save(file, '-struct', 's')`",
            ),
            4 => ("text", "choose a numeric variable"),
            _ => ("a MATLAB object", numeric),
        };
        Err(unsupported(found, remedy))
    }
}
