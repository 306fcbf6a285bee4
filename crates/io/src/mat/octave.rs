//! The text that Octave's `save` writes by default: each value has a header of lines such as
//! `# name: x`, `# type: matrix` and `# rows: 2`, and then its entries.

use std::iter::Peekable;
use std::vec::IntoIter;

use polyad_tensor_core::{Precision, Tensor};

use super::value::{Class, Fields, MAX_DEPTH, Value, ready};
use super::{choose, unsupported};
use crate::array::Loaded;
use crate::binary::{count_entries, from_column_major};
use crate::coordinates::{Entries, Values, numbers};
use crate::text::{Line, lines};
use crate::{ErrorKind, Result};

const PART: &str = "an Octave variable";

/// The value in a line `# key: value`.
fn keyword<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let rest = line.trim_start().strip_prefix(['#', '%'])?.trim_start();
    Some(rest.strip_prefix(key)?.strip_prefix(':')?.trim())
}

/// Whether the comments that begin `start` declare a variable.
pub(crate) fn recognises(start: &str) -> bool {
    let filled = lines(start).map(str::trim).filter(|line| !line.is_empty());
    let comments = Vec::from_iter(filled.take_while(|line| line.starts_with(['#', '%'])));
    let declares = |pair: &[&str]| {
        let kind = keyword(pair[1], "type").unwrap_or_default();
        let is_known = |end| kind.ends_with(end);
        let kinds = [
            "matrix", "scalar", "struct", "cell", "string", "range", "bool", "handle",
        ];
        keyword(pair[0], "name").is_some() && kinds.into_iter().any(is_known)
    };
    comments.windows(2).any(declares)
}

/// As [`mat::read`](super::read).
pub(crate) fn read(text: &str, name: Option<&str>) -> Result<Loaded> {
    let numbered = (1..)
        .zip(lines(text))
        .map(|(number, text)| Line { number, text });
    let mut parser = Parser(Vec::from_iter(numbered).into_iter().peekable());
    let mut variables = Vec::new();
    while let Some(variable) = parser.variable(0)? {
        variables.push(variable);
    }
    choose::read(variables, name)
}

struct Parser<'a>(Peekable<IntoIter<Line<'a>>>);

impl<'a> Parser<'a> {
    fn next_filled(&mut self) -> Result<Line<'a>> {
        let line = self.0.find(|line| !line.text.trim().is_empty());
        Ok(line.ok_or(ErrorKind::Truncated { part: PART })?)
    }

    fn is_at(&mut self, key: &str) -> bool {
        while self.0.next_if(|line| line.text.trim().is_empty()).is_some() {}
        self.0
            .peek()
            .is_some_and(|line| keyword(line.text, key).is_some())
    }

    fn expect(&mut self, key: &str) -> Result<(Line<'a>, &'a str)> {
        let line = self.next_filled()?;
        let value = keyword(line.text, key);
        let value = value.ok_or_else(|| line.unexpected(line.text, &format!("`# {key}:`")))?;
        Ok((line, value))
    }

    fn count(&mut self, key: &str) -> Result<usize> {
        let (line, value) = self.expect(key)?;
        line.whole(value, key)
    }

    fn shape(&mut self) -> Result<Vec<usize>> {
        if !self.is_at("ndims") {
            return Ok(vec![self.count("rows")?, self.count("columns")?]);
        }
        let order = self.count("ndims")?;
        let line = self.next_filled()?;
        let sizes = line
            .text
            .split_whitespace()
            .map(|size| line.whole(size, "a size"));
        let shape = sizes.collect::<Result<Vec<usize>>>()?;
        line.check_count(order, shape.len(), "modes")?;
        Ok(shape)
    }

    /// The lines up to the next variable, without comments.
    fn body(&mut self) -> impl Iterator<Item = Line<'a>> {
        std::iter::from_fn(|| self.0.next_if(|line| keyword(line.text, "name").is_none()))
            .filter(|line| !line.text.trim().is_empty() && !line.text.starts_with(['#', '%']))
    }

    fn variable(&mut self, depth: usize) -> Result<Option<(String, Value)>> {
        let Some(name) = self.0.find_map(|line| keyword(line.text, "name")) else {
            return Ok(None);
        };
        let (header, kind) = self.expect("type")?;
        let kind = kind.trim_start_matches("global ");
        if depth > MAX_DEPTH {
            let found = format!("cells or structs nested more than {MAX_DEPTH} deep");
            return Err(unsupported(found, "save the array by itself"));
        }
        let value = match kind {
            "cell" => {
                let mut value = Value::empty();
                value.shape = self.shape()?;
                let cells = self.members(value.len(), depth)?;
                value.class = Class::Cell(ready(cells.into_iter().map(|(_, cell)| cell).collect()));
                value
            }
            "struct" | "scalar struct" | "class" => self.structure(kind, depth)?,
            "string" | "sq_string" if self.is_at("elements") => self.text()?,
            "sparse matrix" | "sparse bool matrix" => {
                let declared = self.count("nnz")?;
                let shape = vec![self.count("rows")?, self.count("columns")?];
                let entries = Entries::read(self.body(), 1, &shape, Values::Any)?;
                header.check_count(declared, entries.values.len(), "entries")?;
                if shape.contains(&0) {
                    Value::empty()
                } else {
                    let class = Class::Sparse(ready(entries.into_sparse(shape.clone())?));
                    Value { shape, class }
                }
            }
            _ if kind.contains("complex") => Value {
                shape: if self.is_at("rows") || self.is_at("ndims") {
                    self.shape()?
                } else {
                    vec![1, 1]
                },
                class: Class::Complex,
            },
            "permutation matrix" => Value::opaque(),
            _ if ["matrix", "scalar", "bool", "range"]
                .iter()
                .any(|end| kind.ends_with(end)) =>
            {
                self.numeric(header, kind)?
            }
            _ => Value::opaque(),
        };
        Ok(Some((name.to_owned(), value)))
    }

    fn members(&mut self, count: usize, depth: usize) -> Result<Fields> {
        let truncated = || ErrorKind::Truncated { part: PART }.into();
        (0..count)
            .map(|_| self.variable(depth + 1)?.ok_or_else(truncated))
            .collect()
    }

    fn structure(&mut self, kind: &str, depth: usize) -> Result<Value> {
        if kind == "class" {
            self.expect("classname")?;
        }
        let shape = if self.is_at("ndims") {
            self.shape()?
        } else {
            vec![1, 1]
        };
        let count = self.count("length")?;
        let mut fields = self.members(count, depth)?;
        // Only a scalar struct has its fields as they are, and not in cells.
        for (_, field) in fields.iter_mut().filter(|_| kind != "scalar struct") {
            if let (Class::Cell(cells), 1) = (&field.class, field.len()) {
                *field = cells()?.pop().unwrap_or_else(Value::empty);
            }
        }
        let class = Class::Struct(ready(fields));
        Ok(Value { shape, class })
    }

    fn text(&mut self) -> Result<Value> {
        let mut rows = Vec::new();
        for _ in 0..self.count("elements")? {
            let len = self.count("length")?;
            let mut row = self.0.next().map_or("", |line| line.text).to_owned();
            let is_text = |line: &Line<'_>| !line.text.starts_with("# ");
            while let Some(line) = self.0.next_if(|line| row.len() < len && is_text(line)) {
                row.extend(["\n", line.text]);
            }
            rows.push(row);
        }
        Ok(Value {
            shape: vec![rows.len(), rows.first().map_or(0, String::len)],
            class: Class::Text(ready(rows)),
        })
    }

    fn numeric(&mut self, header: Line<'_>, kind: &str) -> Result<Value> {
        let is_by_rows = !self.is_at("ndims");
        let shape = if kind.ends_with("matrix") {
            self.shape()?
        } else {
            vec![1, 1]
        };
        let listed = numbers(self.body(), Values::Any)?;
        let x = if shape.contains(&0) {
            return Ok(Value::empty());
        } else if kind.ends_with("range") {
            let [base, limit, step, ..] = listed[..] else {
                return Err(header.error("a range needs a base, a limit and an increment"));
            };
            let len = ((limit - base) / step * (1.0 + 4.0 * f64::EPSILON) + 1.0) as usize;
            if len == 0 {
                return Ok(Value::empty());
            }
            let read = move || {
                crate::limits::check_unlisted(&[len], 3)?;
                Ok(Tensor::from_fn(&[1, len], |index| {
                    base + index[1] as f64 * step
                })?)
            };
            let class = Class::Numeric(Precision::Double, std::rc::Rc::new(read));
            return Ok(Value {
                shape: vec![1, len],
                class,
            });
        } else if kind.contains("diagonal") {
            header.check_count(
                shape.iter().copied().min().unwrap_or(0),
                listed.len(),
                "entries",
            )?;
            let indices = (0..listed.len() as u32)
                .flat_map(|index| [index; 2])
                .collect();
            let sparse = crate::Sparse::new(shape.clone(), indices, listed)?;
            let class = Class::Sparse(ready(sparse));
            return Ok(Value { shape, class });
        } else {
            header.check_count(count_entries(&shape)?, listed.len(), "entries")?;
            if is_by_rows {
                Tensor::from_vec(&shape, listed)?
            } else {
                from_column_major(&shape, &listed)?
            }
        };
        let precision = if kind.starts_with("float") {
            Precision::Single
        } else {
            Precision::Double
        };
        let class = Class::Numeric(precision, ready(x));
        Ok(Value { shape, class })
    }
}
