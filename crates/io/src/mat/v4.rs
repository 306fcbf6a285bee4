//! Version 4: for each matrix five integers, a name, and the entries by columns.

use std::rc::Rc;

use bytes::Bytes;

use super::damaged;
use super::value::{Class, Fields, Value, text_rows};
use crate::binary::{ByteOrder, Element, Number, decode_column_major};
use crate::sparse::sizes;
use crate::{ErrorKind, Result, Sparse};

const HEADER_LEN: usize = 20;
const TEXT: u32 = 1;
const SPARSE: u32 = 2;

struct Header {
    element: Element,
    kind: u32,
    shape: [usize; 2],
    is_complex: bool,
    name: String,
    /// The bytes before the entries.
    len: usize,
}

impl Header {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let in_order = |order| Self::parse_in(bytes, order);
        in_order(ByteOrder::Little).or_else(|| in_order(ByteOrder::Big))
    }

    fn parse_in(bytes: &[u8], order: ByteOrder) -> Option<Self> {
        let words: [[u8; 4]; 5] = *bytes.as_chunks().0.first_chunk()?;
        let [code, rows, columns, complex, name_len] =
            words.map(|word| u32::from_le_bytes(order.to_little(word)));
        // The decimal digits of the code are the byte order, a zero, the type and the kind.
        let first_code = if order == ByteOrder::Big { 1000 } else { 0 };
        let code = code.checked_sub(first_code)?;
        use Number::{F32, F64, I16, I32, U8, U16};
        let number = *[F64, F32, I32, I16, U16, U8].get(code as usize / 10)?;
        let [name @ .., 0] = bytes[HEADER_LEN..].get(..name_len as usize)? else {
            return None;
        };
        let name = std::str::from_utf8(name).ok()?.trim_end_matches('\0');
        let is_name = !name.is_empty() && !name.contains(char::is_control);
        (is_name && code % 10 <= SPARSE && complex <= 1).then(|| Self {
            element: Element { number, order },
            kind: code % 10,
            shape: [rows as usize, columns as usize],
            is_complex: complex == 1,
            name: name.to_owned(),
            len: HEADER_LEN + name_len as usize,
        })
    }
}

pub(super) fn recognises(start: &[u8]) -> bool {
    Header::parse(start).is_some()
}

pub(super) fn variables(mut rest: Bytes) -> Result<Fields> {
    let mut variables = Vec::new();
    while !rest.is_empty() {
        let header = Header::parse(&rest).ok_or_else(|| damaged("a variable has no header"))?;
        let Header { element, shape, .. } = header;
        let entry_len = element.size() * (1 + usize::from(header.is_complex));
        let len = shape[0].saturating_mul(shape[1]).saturating_mul(entry_len);
        if len > rest.len() - header.len {
            let part = "a MATLAB variable";
            return Err(ErrorKind::Truncated { part }.into());
        }
        let bytes = rest.split_to(header.len + len).slice(header.len..);
        let entries = move |shape: &[usize]| decode_column_major(&bytes, element, shape);
        let mut shape = shape.to_vec();
        let stored = shape.clone();
        let class = match header.kind {
            _ if header.is_complex => Class::Complex,
            TEXT if len == 0 => Value::empty().class,
            TEXT => Class::Text(Rc::new(move || {
                let codes = entries(&[stored[0] * stored[1]])?.into_vec();
                let units = Vec::from_iter(codes.into_iter().map(|code| code as u16));
                Ok(text_rows(&stored, &units))
            })),
            SPARSE if stored[1] == 4 => Class::Complex,
            SPARSE => {
                let table = entries(&stored)?.into_vec();
                let Some(&[rows, columns, _]) = table.last_chunk().filter(|_| stored[1] == 3)
                else {
                    return Err(damaged("a sparse matrix is not a table of three columns"));
                };
                shape = sizes(&[rows, columns])?;
                let shape = shape.clone();
                Class::Sparse(Rc::new(move || {
                    sparse(shape.clone(), &table[..table.len() - 3])
                }))
            }
            _ => Class::Numeric(element.precision(), Rc::new(move || entries(&stored))),
        };
        variables.push((header.name, Value { shape, class }));
    }
    Ok(variables)
}

/// The matrix with a row, a column and a value in `table` for each entry. The file's table has the
/// shape in one more row.
fn sparse(shape: Vec<usize>, table: &[f64]) -> Result<Sparse> {
    let [rows, columns, values] =
        [0, 1, 2].map(|column| Vec::from_iter(table.iter().copied().skip(column).step_by(3)));
    Sparse::by_modes(shape, &[&rows, &columns], 1.0, &values)
}
