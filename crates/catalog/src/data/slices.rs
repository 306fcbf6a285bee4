//! Reading matrices that share their columns, each with rows of its own.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result, bail, ensure};
use polyad_io::{ArrayFile, Labels, Mode, ReadOptions, RowValue, list_arrays};
use polyad_tensor_core::{Matrix, ShapeDisplay};

use super::align::{Alignment, match_modes};
use super::array::{Array, label_of};
use super::dataset::{Dataset, Slices};
use super::input::{Input, Source};
use super::sparse::{AnyTensor, SparseArray};

impl Input<'_> {
    /// The input as slices: a list, a folder, an archive, or the parts of a three-way tensor.
    ///
    /// Their columns are aligned to those of the three `expected` modes, or without any to those of
    /// the first slice. Given those modes, a lone matrix is one slice. With `takes_gaps`, NaN is a
    /// gap.
    pub(crate) fn slices(
        &self,
        expected: &[Mode],
        adjust: impl FnOnce(ReadOptions) -> ReadOptions,
        takes_gaps: bool,
    ) -> Result<Slices<'_>> {
        let mut slices = match self.listed_slices()? {
            Some(slices) => slices,
            None => match self.any_tensor(adjust, takes_gaps)? {
                AnyTensor::Dense(x) if x.shape().len() == 2 && !expected.is_empty() => {
                    let modes = crate::schema::of_order(&x.modes, 2);
                    Slices {
                        arrays: vec![x.with_modes(modes)],
                        mode: Mode::default(),
                        row_value: None,
                    }
                }
                AnyTensor::Dense(x) => split(x, expected)?,
                AnyTensor::Sparse(x) => group(&x, expected)?,
            },
        };
        let name = self.name();
        ensure!(!slices.arrays.is_empty(), "{name} holds no slices");
        for (index, array) in slices.arrays.iter_mut().enumerate() {
            array.name = format!("{name}: slice {}", label_of(&slices.mode, index));
            array.has_gaps |= takes_gaps;
            array.listener = self.listener.clone();
            ensure!(
                array.shape().len() == 2,
                "{} has the shape {}, but must be a matrix",
                array.name,
                ShapeDisplay(array.shape())
            );
        }
        let [rows, columns] = match expected {
            [_, rows, columns] => [rows.clone(), columns.clone()],
            _ => shared_modes(&slices)?,
        };
        let shared = [
            Mode {
                labels: None,
                ..rows
            },
            columns,
        ];
        let mut aligned = Vec::new();
        for array in slices.arrays {
            let alignment = Alignment {
                takes_gaps: array.has_gaps && !expected.is_empty(),
                ..Alignment::SAMPLES
            };
            aligned.push(array.aligned(&shared, alignment)?);
        }
        slices.arrays = aligned;
        Ok(slices)
    }

    /// Its slices, if they come one by one.
    fn listed_slices(&self) -> Result<Option<Slices<'_>>> {
        let (arrays, mode) = match &self.source {
            Source::Memory(Dataset::Slices(slices)) => {
                let arrays = slices.arrays.iter().filter_map(Array::reborrow);
                (arrays.collect(), slices.mode.clone())
            }
            Source::File(path, reading) => {
                let Some((paths, mode)) = list_arrays(path)? else {
                    return Ok(None);
                };
                let mut notes = BTreeSet::new();
                let mut arrays = Vec::new();
                for path in paths {
                    let file = ArrayFile::open(path, &reading.options)?;
                    notes.extend(file.notes().iter().cloned());
                    let modes = file.modes().to_vec();
                    let has_gaps = file.has_gaps();
                    // Read at once, since a process may keep only so many files open.
                    let mut array = Array::from(file.read::<f64>()?).with_modes(modes);
                    array.has_gaps = has_gaps;
                    arrays.push(array);
                }
                notes.iter().for_each(|note| self.note(note));
                (arrays, mode)
            }
            Source::Memory(_) => return Ok(None),
        };
        Ok(Some(Slices {
            arrays,
            mode,
            row_value: None,
        }))
    }
}

/// The modes of the first slice that labels its columns, whose labels all others must have too.
fn shared_modes(slices: &Slices<'_>) -> Result<[Mode; 2]> {
    let is_labelled = |array: &Array<'_>| array.modes[1].labels.is_some();
    let first = slices.arrays.iter().position(is_labelled).unwrap_or(0);
    let modes = &slices.arrays[first].modes;
    let width = slices.arrays[first].width();
    let keys = |mode: &Mode| mode.labels.as_ref().map(Labels::to_keys);
    for array in &slices.arrays {
        let order = match_modes(modes, &array.modes, Alignment::SAMPLES);
        let columns = order.context(array.name.clone())?[1];
        let found = array.shape()[columns];
        if found == width {
            continue;
        }
        let difference = keys(&array.modes[columns]).zip(keys(&modes[1]));
        let odd = difference.and_then(|(own, shared)| {
            let own = BTreeSet::from_iter(own);
            let shared = BTreeSet::from_iter(shared);
            own.symmetric_difference(&shared).next().cloned()
        });
        bail!(
            "{} has {found} columns, but slice {} has {width}{}; slices may differ only in their rows",
            array.name,
            slices.label(first),
            odd.map_or(String::new(), |odd| format!(", and only one has {odd:?}"))
        );
    }
    Ok([modes[0].clone(), modes[1].clone()])
}

/// The places of the slices, the rows and the columns among the modes of a tensor.
fn roles(name: &str, shape: &[usize], modes: &[Mode], expected: &[Mode]) -> Result<Vec<usize>> {
    ensure!(
        shape.len() == 3 && modes.len() == 3,
        "{name} has the shape {}, but slices are a list of matrices, or have three modes: the \
         slices, their rows and their columns",
        ShapeDisplay(shape)
    );
    if expected.len() != 3 {
        return Ok(vec![0, 1, 2]);
    }
    match_modes(expected, modes, Alignment::SAMPLES).context(name.to_owned())
}

/// The slices of a dense tensor, without the rows that are all NaN or absent from a long table.
fn split(x: Array<'_>, expected: &[Mode]) -> Result<Slices<'static>> {
    let modes = crate::schema::of_order(&x.modes, x.shape().len());
    let order = roles(&x.name, x.shape(), &modes, expected)?;
    let has_gaps = x.has_gaps;
    let row_value = x.row_value.clone();
    let counts_events = row_value == Some(RowValue::Event);
    let values = x.read::<f64>()?;
    let x = values.view().permute(&order)?;
    let &[count, height, width] = x.shape() else {
        unreachable!("there are three roles")
    };
    let is_absent = |entry: &f64| entry.is_nan() || (counts_events && *entry == 0.0);
    let mut arrays = Vec::new();
    for k in 0..count {
        let entries = x.slice(0, k..k + 1)?.to_tensor()?.into_vec();
        let row = |index: usize| &entries[index * width..][..width];
        let kept = Vec::from_iter((0..height).filter(|&index| !row(index).iter().all(is_absent)));
        let matrix = Matrix::from_fn(kept.len(), width, |i, j| row(kept[i])[j])?;
        arrays.push(part(
            matrix,
            &kept,
            &modes[order[1]],
            &modes[order[2]],
            has_gaps,
        ));
    }
    Ok(Slices {
        arrays,
        mode: modes[order[0]].clone(),
        row_value,
    })
}

/// The slices of a sparse tensor, each with the rows in which it lists an entry.
fn group(x: &SparseArray, expected: &[Mode]) -> Result<Slices<'static>> {
    let order = roles(&x.name, x.shape(), &x.modes, expected)?;
    let width = x.shape()[order[2]];
    let mut listed: BTreeMap<usize, BTreeMap<usize, Vec<(usize, f64)>>> = BTreeMap::new();
    for (index, value) in x.iter() {
        let [slice, row, column] = [0, 1, 2].map(|role| index[order[role]] as usize);
        let entries = listed.entry(slice).or_default().entry(row).or_default();
        entries.push((column, value));
    }
    let absent = if x.absent_are_gaps { f64::NAN } else { 0.0 };
    let has_gaps = x.absent_are_gaps || x.has_gaps;
    let mut arrays = Vec::new();
    for rows in listed.values() {
        let mut matrix = Matrix::from_fn(rows.len(), width, |_, _| absent)?;
        for (row, entries) in matrix.iter_rows_mut().zip(rows.values()) {
            for &(column, value) in entries {
                row[column] = value
                    + if row[column].is_nan() {
                        0.0
                    } else {
                        row[column]
                    };
            }
        }
        let kept = Vec::from_iter(rows.keys().copied());
        arrays.push(part(
            matrix,
            &kept,
            &x.modes[order[1]],
            &x.modes[order[2]],
            has_gaps,
        ));
    }
    Ok(Slices {
        arrays,
        mode: selected(&x.modes[order[0]], &Vec::from_iter(listed.into_keys())),
        row_value: x.row_value.clone(),
    })
}

/// A slice that has the `kept` ones of the `rows`.
fn part(
    matrix: Matrix,
    kept: &[usize],
    rows: &Mode,
    columns: &Mode,
    has_gaps: bool,
) -> Array<'static> {
    let mut array = Array::from(matrix).with_modes(vec![selected(rows, kept), columns.clone()]);
    array.has_gaps = has_gaps;
    array
}

/// The `kept` indices of `mode`. Without labels, they are known by their old places if those change.
fn selected(mode: &Mode, kept: &[usize]) -> Mode {
    let labels = match &mode.labels {
        Some(labels) => Some(labels.select(kept)),
        None if kept.iter().copied().eq(0..kept.len()) => None,
        None => Some(Labels::Integers(
            kept.iter().map(|&index| index as i64).collect(),
        )),
    };
    Mode {
        name: mode.name.clone(),
        labels,
    }
}
