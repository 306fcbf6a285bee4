//! Writing matrices that differ in their rows.

use std::path::Path;

use anyhow::{Result, ensure};
use polyad_catalog::{Array, Report, Slices};
use polyad_io::{Cell, Metadata, Mode, save_bundle};
use polyad_tensor_core::Tensor;

use super::{array, entries, has_extension};
use crate::export::cells;

/// Writes `slices` as the members of an `.npz`, as one three-way `.npy`, or as a long table.
pub(super) fn write(slices: Slices<'_>, path: Option<&Path>, json: bool) -> Result<Report> {
    let names = Vec::from_iter((0..slices.arrays.len()).map(|index| slices.label(index)));
    let each = slices.arrays.into_iter().map(Array::read::<f64>);
    let each = each.collect::<Result<Vec<_>>>()?;
    let views = Vec::from_iter(each.iter().map(|slice| slice.view()));
    if let Some(path) = path.filter(|path| has_extension(path, &["npz"])) {
        let members = Vec::from_iter(names.iter().cloned().zip(views));
        save_bundle(path, &members, &Metadata::new())?;
        return Ok(Report::of("arrays", names));
    }
    if path.is_some_and(|path| has_extension(path, &["npy"])) {
        ensure!(
            views.iter().all(|view| view.shape() == views[0].shape()),
            "the slices differ in length, and so are not one array; write .npz or .csv"
        );
        let shape = [&[views.len()], views[0].shape()].concat();
        let stacked =
            Tensor::from_vec(&shape, views.iter().flat_map(|view| view.iter()).collect())?;
        return array::write(stacked.into(), path, json);
    }

    let name = |mode: &Mode, unnamed: &str| mode.name.clone().unwrap_or(unnamed.to_owned());
    let header = vec![
        name(&slices.mode, "slice"),
        name(&each[0].modes[0], "row"),
        name(&each[0].modes[1], "column"),
        "value".to_owned(),
    ];
    let labels = |mode: &Mode, size: usize| match &mode.labels {
        Some(labels) => cells(labels),
        None => (0..size as i64).map(Cell::Integer).collect(),
    };
    let of_slices = labels(&slices.mode, each.len());
    let records = each.iter().zip(of_slices).flat_map(|(slice, own)| {
        let [rows, columns] =
            [0, 1].map(|mode| labels(&slice.modes[mode], slice.view().shape()[mode]));
        slice
            .as_slice()
            .iter()
            .enumerate()
            .map(move |(at, &value)| {
                let row = rows[at / columns.len()].clone();
                let column = columns[at % columns.len()].clone();
                vec![own.clone(), row, column, Cell::Number(value)]
            })
    });
    let count = views.iter().map(|view| view.len()).sum();
    entries::write_records(header, count, records, path, json)
}
