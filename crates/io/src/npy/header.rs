//! The header: a Python dictionary such as
//! `{'descr': '<f8', 'fortran_order': False, 'shape': (3,)}`.

use std::io::Read;

use super::{MAGIC, dtype};
use crate::binary::Element;
use crate::source::fill;
use crate::{Error, ErrorKind, Result};

const PART: &str = "the .npy header";
/// Only structured arrays need a longer header.
const MAX_LEN: u32 = 1 << 16;

pub(crate) struct Header {
    pub(crate) element: Element,
    pub(crate) shape: Vec<usize>,
    pub(crate) fortran_order: bool,
}

impl Header {
    /// The header at the start of `reader`, and the number of bytes it takes.
    pub(super) fn read(mut reader: impl Read) -> Result<(Self, u64)> {
        let mut start = [0; 8];
        fill(&mut reader, &mut start, PART)?;
        if !start.starts_with(MAGIC) {
            return Err(damaged("it lacks NumPy's magic bytes".to_owned()));
        }
        let width = match start[6] {
            1 => 2,
            2 | 3 => 4,
            version => {
                let found = format!("version {version} of the .npy format");
                let remedy = "versions 1 to 3 are known";
                return Err(ErrorKind::Unsupported { found, remedy }.into());
            }
        };
        let mut len = [0; 4];
        fill(&mut reader, &mut len[..width], PART)?;
        let len = u32::from_le_bytes(len);
        if len > MAX_LEN {
            return Err(damaged(format!(
                "it declares {len} bytes, and the limit is {MAX_LEN}"
            )));
        }
        let mut text = Vec::new();
        if reader.take(len.into()).read_to_end(&mut text)? < len as usize {
            return Err(ErrorKind::Truncated { part: PART }.into());
        }
        let header = Parser(&String::from_utf8_lossy(&text)).dictionary()?;
        Ok((header, (start.len() + width + text.len()) as u64))
    }
}

/// The text that is left.
struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    fn dictionary(mut self) -> Result<Header> {
        let mut element = None;
        let mut fortran_order = None;
        let mut shape = None;
        self.sequence("{", "}", |parser| {
            let key = parser.string()?;
            parser.expect(":")?;
            match key {
                "descr" if parser.eat("[") => return Err(dtype::structured()),
                "descr" => element = Some(dtype::parse(parser.string()?)?),
                "fortran_order" => fortran_order = Some(parser.boolean()?),
                "shape" => shape = Some(parser.sequence("(", ")", Self::size)?),
                _ => return Err(damaged(format!("it has the unknown key {key:?}"))),
            }
            Ok(())
        })?;
        if !self.0.trim().is_empty() {
            return Err(self.expected("nothing more"));
        }
        let lacks = |key| damaged(format!("it lacks the key {key:?}"));
        Ok(Header {
            element: element.ok_or_else(|| lacks("descr"))?,
            shape: shape.ok_or_else(|| lacks("shape"))?,
            fortran_order: fortran_order.ok_or_else(|| lacks("fortran_order"))?,
        })
    }

    /// Items between brackets, with commas between them and perhaps after the last.
    fn sequence<T>(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") {
                self.expect(close)?;
                break;
            }
        }
        Ok(items)
    }

    fn string(&mut self) -> Result<&'a str> {
        let quote = ["'", "\""].into_iter().find(|quote| self.eat(quote));
        let parts = quote.and_then(|quote| self.0.split_once(quote));
        let (string, rest) = parts.ok_or_else(|| self.expected("a string"))?;
        self.0 = rest;
        Ok(string)
    }

    fn boolean(&mut self) -> Result<bool> {
        let word = ["True", "False"].into_iter().find(|word| self.eat(word));
        Ok(word.ok_or_else(|| self.expected("True or False"))? == "True")
    }

    fn size(&mut self) -> Result<usize> {
        let text = self.0.trim_start();
        let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
        let size = text[..text.len() - rest.len()].parse();
        let size = size.map_err(|_| self.expected("a size"))?;
        // Python 2 wrote long integers as `3L`.
        self.0 = rest.strip_prefix('L').unwrap_or(rest);
        Ok(size)
    }

    fn eat(&mut self, token: &str) -> bool {
        let rest = self.0.trim_start().strip_prefix(token);
        self.0 = rest.unwrap_or(self.0);
        rest.is_some()
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        let found = self.eat(token).then_some(());
        found.ok_or_else(|| self.expected(&format!("`{token}`")))
    }

    fn expected(&self, what: &str) -> Error {
        let found: String = self.0.trim().chars().take(24).collect();
        damaged(format!("expected {what}, found {found:?}"))
    }
}

fn damaged(cause: String) -> Error {
    ErrorKind::Damaged { part: PART, cause }.into()
}
