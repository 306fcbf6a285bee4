//! A variable, a cell or a field: its class, shape and name, and then its content.

use std::rc::Rc;

use bytes::Bytes;
use polyad_tensor_core::{MAX_ORDER, Precision, ShapeDisplay, Tensor, memory};

use super::element::{self, Elements, MATRIX, UTF8, UTF16, UTF32};
use crate::binary::{ByteOrder, Element, Number, count_entries, decode_column_major};
use crate::mat::damaged;
use crate::mat::value::{Class, Fields, Lazy, Value, ready, text_rows};
use crate::{Result, Sparse};

const COMPLEX_FLAG: u32 = 0x800;
const LOGICAL_FLAG: u32 = 0x200;

const CELL: u32 = 1;
const STRUCT: u32 = 2;
const OBJECT: u32 = 3;
const TEXT: u32 = 4;
const SPARSE: u32 = 5;
const DOUBLE: u32 = 6;
const SINGLE: u32 = 7;
/// The last of the classes of integers.
const UINT64: u32 = 15;
/// Tables, strings and other newer objects, which have no shape before their name.
const OPAQUE: u32 = 17;

#[derive(Clone)]
pub(super) struct Matrix {
    flags: u32,
    pub(super) shape: Vec<usize>,
    pub(super) name: String,
    content: Elements,
}

impl Matrix {
    pub(super) fn parse(bytes: Bytes, order: ByteOrder) -> Result<Self> {
        let mut content = Elements::new(bytes, order);
        let flags = content.next_words(1)?.pop();
        let flags = flags.ok_or_else(|| damaged("a variable has no class"))?;
        let mut shape = Vec::new();
        if flags & 0xff != OPAQUE {
            // One mode past the limit is enough to be refused.
            let sizes = content.next_words(MAX_ORDER + 1)?;
            shape.extend(sizes.into_iter().map(|size| size as usize));
        }
        let name = String::from_utf8_lossy(&content.next()?.1).into_owned();
        Ok(Self {
            flags,
            shape,
            name,
            content,
        })
    }

    fn class(&self) -> u32 {
        self.flags & 0xff
    }

    pub(super) fn is_numeric(&self) -> bool {
        (DOUBLE..=UINT64).contains(&self.class())
    }

    pub(super) fn into_value(self) -> Value {
        self.value(ready(self.clone()))
    }

    /// The value that begins as `self` does, and whose content comes from `whole`.
    pub(super) fn value(&self, whole: Lazy<Self>) -> Value {
        let class = match self.class() {
            _ if self.flags & COMPLEX_FLAG != 0 => Class::Complex,
            CELL => Class::Cell(Rc::new(move || whole()?.cells())),
            STRUCT | OBJECT => Class::Struct(Rc::new(move || whole()?.fields())),
            TEXT => Class::Text(Rc::new(move || whole()?.text())),
            SPARSE => Class::Sparse(Rc::new(move || whole()?.sparse())),
            SINGLE => Class::Numeric(Precision::Single, Rc::new(move || whole()?.dense())),
            DOUBLE..=UINT64 => Class::Numeric(Precision::Double, Rc::new(move || whole()?.dense())),
            _ => return Value::opaque(),
        };
        let shape = self.shape.clone();
        Value { shape, class }
    }

    /// The next run of numbers. MATLAB stores whole ones in the smallest type that holds them,
    /// whatever their class.
    fn next_numbers(&mut self) -> Result<(Element, Bytes)> {
        let (kind, bytes) = self.content.next()?;
        let number = element::number(kind);
        let number = number.ok_or_else(|| damaged(format!("numbers have the type {kind}")))?;
        let order = self.content.order;
        Ok((Element { number, order }, bytes))
    }

    fn next_vector(&mut self) -> Result<Vec<f64>> {
        let (element, bytes) = self.next_numbers()?;
        decode(element, &bytes)
    }

    fn dense(mut self) -> Result<Tensor> {
        let len = count_entries(&self.shape)?;
        let (element, bytes) = self.next_numbers()?;
        if len.checked_mul(element.size()) != Some(bytes.len()) {
            let shape = ShapeDisplay(&self.shape);
            return Err(damaged(format!(
                "the entries do not fit their shape, {shape}"
            )));
        }
        decode_column_major(&bytes, element, &self.shape)
    }

    fn sparse(mut self) -> Result<Sparse> {
        let rows = self.next_vector()?;
        let starts = self.next_vector()?;
        // MATLAB tags the bytes of a logical matrix as doubles.
        let values = match self.flags & LOGICAL_FLAG {
            0 => self.next_vector()?,
            _ => vec![1.0; rows.len()],
        };
        Sparse::compressed(&self.shape, 1, &starts, &rows, &values)
    }

    fn text(mut self) -> Result<Vec<String>> {
        if self.shape.contains(&0) {
            return Ok(Vec::new());
        }
        let (kind, bytes) = self.content.next()?;
        let number = match kind {
            UTF8 => {
                let units = Vec::from_iter(String::from_utf8_lossy(&bytes).encode_utf16());
                return Ok(text_rows(&self.shape, &units));
            }
            UTF16 => Number::U16,
            UTF32 => Number::U32,
            _ => element::number(kind).ok_or_else(|| damaged("a text has no encoding"))?,
        };
        let order = self.content.order;
        let codes = decode(Element { number, order }, &bytes)?;
        let units = Vec::from_iter(codes.into_iter().map(|code| code as u16));
        Ok(text_rows(&self.shape, &units))
    }

    fn len(&self) -> usize {
        self.shape.iter().fold(1, |len, &n| len.saturating_mul(n))
    }

    /// The next `count` values.
    fn values(&mut self, count: usize) -> Result<Vec<Value>> {
        let mut values = Vec::new();
        for number in 1..=count {
            memory::grow(&mut values, 1)?;
            values.push(match self.content.next()? {
                (MATRIX, bytes) if bytes.is_empty() => Value::empty(),
                (MATRIX, bytes) => Self::parse(bytes, self.content.order)?.into_value(),
                _ => return Err(damaged(format!("cell or field {number} is not an array"))),
            });
        }
        Ok(values)
    }

    fn cells(mut self) -> Result<Vec<Value>> {
        self.values(self.len())
    }

    /// The names, padded to one width, come first, and then the fields of each struct in turn.
    fn fields(mut self) -> Result<Fields> {
        if self.class() == OBJECT {
            let _class_name = self.content.next()?;
        }
        let width = self.content.next_words(1)?.pop().unwrap_or(0).max(1);
        let names = self.content.next()?.1;
        let names = Vec::from_iter(names.chunks(width as usize).map(|name| {
            let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
            String::from_utf8_lossy(name).into_owned()
        }));
        let count = names.len();
        let values = self.values(self.len().saturating_mul(count))?;
        if self.len() == 1 {
            return Ok(names.into_iter().zip(values).collect());
        }
        let cells = |field: usize| Value {
            shape: self.shape.clone(),
            class: Class::Cell(ready(
                values.iter().skip(field).step_by(count).cloned().collect(),
            )),
        };
        Ok(names.into_iter().zip((0..count).map(cells)).collect())
    }
}

fn decode(element: Element, bytes: &[u8]) -> Result<Vec<f64>> {
    match bytes.len() / element.size() {
        0 => Ok(Vec::new()),
        len => Ok(decode_column_major(bytes, element, &[len])?.into_vec()),
    }
}
