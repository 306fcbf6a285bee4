//! Tables in long format: a column of indices for each mode, and then the value.

use std::collections::HashMap;

use polyad_tensor_core::{MAX_ORDER, ShapeDisplay, Tensor};

use super::cell::{self, Content, Decimal};
use super::layout::Layout;
use super::rows::Sheet;
use super::{Notes, ReadOptions, body, excerpt};
use crate::{Error, ErrorKind, Result};

/// A table that lists fewer than one entry in so many is not taken for a tensor unasked.
const DENSE: f64 = 20.0;
/// A tensor may have so many entries, and so many more for each row.
const FREE_ENTRIES: f64 = (1 << 26) as f64;
const ENTRIES_PER_ROW: f64 = 1000.0;

/// The tensor, if the table is said to be long or names its last column `value`.
pub(super) fn read(
    sheet: &Sheet,
    layout: &Layout,
    options: &ReadOptions,
    notes: &mut Notes,
) -> Result<Option<(Tensor, Vec<crate::Mode>)>> {
    let last = layout.width - 1;
    let is_named = layout
        .names
        .get(last)
        .is_some_and(|name| name.eq_ignore_ascii_case("value"));
    let index = match options.long {
        Some(false) => return Ok(None),
        Some(true) => Index::read(sheet, layout, true)?,
        None => match Index::read(sheet, layout, is_named) {
            Ok(index) if index.is_grid() && is_named => index,
            Ok(index) if index.is_grid() && index.positions().is_ok() => {
                notes.add(
                    "read rows by columns, but they look like indices and a value; --layout long \
                     reads them as a tensor"
                        .into(),
                );
                return Ok(None);
            }
            _ => return Ok(None),
        },
    };
    let (shape, positions) = (index.shape(), index.positions()?);
    let column = Layout {
        kept: vec![last],
        labels: (0..last).collect(),
        ..layout.clone()
    };
    let values = body::read(sheet, &column, options, &mut Notes::default())?;
    let mut tensor = Tensor::zeros(&shape)?;
    tensor.as_mut_slice().fill(f64::NAN);
    for (&row, &position) in index.rows.iter().zip(&positions) {
        tensor.as_mut_slice()[position] = values.as_slice()[row];
    }
    let ranges = Vec::from_iter(index.modes.iter().map(|mode| mode.range.as_str())).join(", ");
    notes.add(format!(
        "read a {} tensor in long format ({ranges}), with {} entries absent; --layout wide reads \
         rows by columns",
        ShapeDisplay(&shape),
        tensor.len() - positions.len()
    ));
    let columns = last - index.modes.len()..;
    let modes = columns.zip(index.modes).map(|(column, mode)| crate::Mode {
        name: layout.names.get(column).cloned(),
        labels: Some(crate::Labels::parse(mode.labels)),
    });
    Ok(Some((tensor, modes.collect())))
}

/// The index columns, over the rows that are not empty.
struct Index {
    modes: Vec<Mode>,
    /// The place of each row in the table, and its line in the file.
    rows: Vec<usize>,
    lines: Vec<usize>,
}

struct Mode {
    size: usize,
    /// For each row.
    indices: Vec<usize>,
    /// The first label and the last, in words.
    range: String,
    labels: Vec<String>,
}

impl Index {
    /// Unless `fractions` may be labels, the first one ends the attempt, which makes it cheap on a
    /// wide table.
    fn read(sheet: &Sheet, layout: &Layout, fractions: bool) -> Result<Self> {
        let columns = layout.unnamed.min(layout.width - 1)..layout.width - 1;
        if !(1..=MAX_ORDER).contains(&columns.len()) {
            let cause = format!(
                "long format takes from 1 to {MAX_ORDER} columns of indices before the value, but \
                 there are {}",
                columns.len()
            );
            return Err(bad_line(layout.first_line, cause));
        }
        let mut seen = vec![(HashMap::<String, usize>::new(), Vec::new()); columns.len()];
        let (mut reader, mut count, mut rows, mut lines) =
            (sheet.rows(), 0, Vec::new(), Vec::new());
        while let Some(row) = reader.next() {
            if !(layout.first_line..=layout.last_line).contains(&row.line) {
                continue;
            }
            count += 1;
            if row.filled() == 0 {
                continue;
            }
            for (column, (labels, codes)) in columns.clone().zip(&mut seen) {
                let (label, next) = (row.cell(column), labels.len());
                codes.push(match labels.get(label) {
                    Some(&code) => code,
                    None if label.is_empty()
                        || !(fractions
                            || cell::is_integer(label)
                            || Content::of(label) == Content::Text) =>
                    {
                        return Err(bad_line(
                            row.line,
                            format!("column {} has no index", column + 1),
                        ));
                    }
                    None => *labels.entry(label.to_owned()).or_insert(next),
                });
            }
            rows.push(count - 1);
            lines.push(row.line);
        }
        let modes = seen
            .iter()
            .map(|(labels, codes)| Mode::new(labels, codes))
            .collect::<Option<_>>();
        Ok(Self {
            modes: modes.ok_or(ErrorKind::NoData)?,
            rows,
            lines,
        })
    }

    fn shape(&self) -> Vec<usize> {
        self.modes.iter().map(|mode| mode.size).collect()
    }

    fn entries(&self) -> f64 {
        self.modes.iter().map(|mode| mode.size as f64).product()
    }

    /// Whether indices recur and fill a fair part of a tensor, as measurements would not.
    fn is_grid(&self) -> bool {
        let rows = self.rows.len();
        self.modes.len() > 1
            && self.modes.iter().all(|mode| mode.size < rows)
            && self.entries() <= DENSE * rows as f64
    }

    /// The row-major position of each row.
    fn positions(&self) -> Result<Vec<usize>> {
        if self.entries() > FREE_ENTRIES + ENTRIES_PER_ROW * self.rows.len() as f64 {
            let found = format!(
                "{} rows as a dense {} tensor",
                self.rows.len(),
                ShapeDisplay(&self.shape())
            );
            let remedy =
                "every column but the last is an index, so leave out others with --index-columns";
            return Err(ErrorKind::Unsupported { found, remedy }.into());
        }
        let mut first_lines = HashMap::with_capacity(self.lines.len());
        let position = |(row, &line): (usize, &usize)| {
            let position = self
                .modes
                .iter()
                .fold(0, |position, mode| position * mode.size + mode.indices[row]);
            match first_lines.insert(position, line) {
                Some(earlier) => Err(bad_line(
                    line,
                    format!(
                        "line {earlier} has the same indices; keep one of the two, or pass \
                         --layout wide"
                    ),
                )),
                None => Ok(position),
            }
        };
        self.lines.iter().enumerate().map(position).collect()
    }
}

impl Mode {
    /// Numbers that count from 0 or 1 are places. Any other labels are sorted, as numbers if all
    /// are.
    fn new(labels: &HashMap<String, usize>, codes: &[usize]) -> Option<Self> {
        let number = |label: &str| {
            cell::parse(label, Decimal::Point)
                .or_else(|| cell::parse(label, Decimal::Comma))
                .filter(|number| number.abs() < 1e15)
        };
        let is_numeric = labels.keys().all(|label| number(label).is_some());
        let mut sorted = Vec::from_iter(labels.iter().map(|(label, &code)| {
            (
                number(label).filter(|_| is_numeric).unwrap_or(0.0),
                label,
                code,
            )
        }));
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(b.1)));
        let (first, last) = (sorted.first()?, sorted.last()?);
        let counts = is_numeric
            && sorted.iter().all(|label| label.0.fract() == 0.0)
            && (0.0..=1.0).contains(&first.0)
            && last.0 < 2.0 * sorted.len() as f64 + 1.0;
        let mut places = vec![0; sorted.len()];
        // `2` and `2.0` are one label.
        for (place, same) in sorted.chunk_by(|a, b| is_numeric && a.0 == b.0).enumerate() {
            for &(number, _, code) in same {
                places[code] = if counts {
                    (number - first.0) as usize
                } else {
                    place
                };
            }
        }
        let mut labels =
            Vec::from_iter((0..=places[last.2]).map(|place| (first.0 + place as f64).to_string()));
        for &(_, label, code) in &sorted {
            labels[places[code]].clone_from(label);
        }
        Some(Self {
            labels,
            size: places[last.2] + 1,
            indices: codes.iter().map(|&code| places[code]).collect(),
            range: format!("{:?} to {:?}", excerpt(first.1), excerpt(last.1)),
        })
    }
}

fn bad_line(line: usize, cause: String) -> Error {
    ErrorKind::BadLine { line, cause }.into()
}
