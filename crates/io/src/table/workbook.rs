//! A sheet of an Excel workbook, by `calamine`.

use std::io::{self, Cursor, Read};

use calamine::{DataRef, Dimensions, Reader, Xlsx, XlsxError};

use super::sheet::Sheet;
use super::{ReadOptions, cell};
use crate::array::choose_member;
use crate::limits::check_unpacked;
use crate::{Error, Result};

/// The sheet named `member`, or the only one that is not empty, with a line for each of its rows.
pub(super) fn read(bytes: Vec<u8>, member: Option<&str>, options: &ReadOptions) -> Result<Sheet> {
    let packed = bytes.len();
    let mut archive = zip::ZipArchive::new(Cursor::new(&bytes)).map_err(damaged)?;
    let mut unpacked = 0;
    for index in 0..archive.len() {
        // The sizes that an archive declares may be false.
        let mut part = archive.by_index(index).map_err(damaged)?;
        while let count @ 1.. =
            io::copy(&mut (&mut part).take(1 << 20), &mut io::sink()).map_err(damaged)?
        {
            unpacked += count as usize;
            check_unpacked("a workbook", unpacked, packed)?;
        }
    }
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut names = book.sheet_names();
    names.retain(|name| !cells(&mut book, name, 1).is_ok_and(|cells| cells.is_empty()));
    let name = &names[choose_member(names.clone(), member)?];
    let mut cells = cells(&mut book, name, usize::MAX).map_err(damaged)?;
    let merged = book.merge_cells_by_sheet_name(name).map_err(damaged)?;
    fill_merged(&mut cells, &merged, packed)?;
    cells.retain(|&((row, _), _)| row as usize >= options.skip_rows.unwrap_or(0));
    cells.sort_by_key(|&(place, _)| place);

    let ends = cells.iter().map(|&((_, column), _)| column as usize + 1);
    let width = ends.max().unwrap_or(0);
    let mut text = String::new();
    let mut line = 0;
    for row in cells.chunk_by(|((a, _), _), ((b, _), _)| a == b) {
        let ((number, _), _) = row[0];
        let skipped = number as usize - line;
        check_unpacked("a workbook", text.len() + (skipped + 1) * width, packed)?;
        text += &(",".repeat(width - 1) + "\n").repeat(skipped);
        let mut filled = vec![""; width];
        row.iter()
            .for_each(|((_, column), cell)| filled[*column as usize] = cell);
        text += &(filled.join(",") + "\n");
        line = number as usize + 1;
    }
    Ok(Sheet::new(text, Some(b',')))
}

/// A row and a column, and the cell there as CSV spells it.
type Placed = ((u32, u32), String);

/// Gives each place in a `merged` range its first cell, unless that is a title, alone in its row.
fn fill_merged(cells: &mut Vec<Placed>, merged: &[Dimensions], packed: usize) -> Result<()> {
    cells.sort_by_key(|&(place, _)| place);
    let last_row = cells.last().map_or(0, |&((row, _), _)| row);
    let last_column = cells
        .iter()
        .map(|&((_, column), _)| column)
        .max()
        .unwrap_or(0);
    let mut copies = Vec::new();
    let mut bytes = 0;
    for &Dimensions { start, end } in merged {
        let Ok(at) = cells.binary_search_by_key(&start, |&(place, _)| place) else {
            continue;
        };
        let (top, left) = start;
        let (bottom, right) = end;
        let (_, first_cell) = &cells[at];
        let is_beside = |other: usize| cells.get(other).is_some_and(|&((row, _), _)| row == top);
        if right > left && !is_beside(at.wrapping_sub(1)) && !is_beside(at + 1) {
            continue;
        }
        for row in top..=bottom.min(last_row) {
            for column in left..=right.min(last_column) {
                bytes += size_of::<Placed>() + first_cell.len();
                check_unpacked("a workbook", bytes, packed)?;
                copies.push(((row, column), first_cell.clone()));
            }
        }
    }
    cells.append(&mut copies);
    Ok(())
}

/// Up to `most` of the filled cells of a sheet.
fn cells(
    book: &mut Xlsx<Cursor<Vec<u8>>>,
    name: &str,
    most: usize,
) -> Result<Vec<Placed>, XlsxError> {
    let spell = |text: &str| match text.parse::<f64>() {
        Ok(_) => text.to_owned(),
        Err(_) => super::write::quoted(&cell::label(text)),
    };
    let mut reader = book.worksheet_cells_reader(name)?;
    let mut cells = Vec::new();
    while cells.len() < most
        && let Some(cell) = reader.next_cell()?
    {
        let text = match cell.get_value() {
            DataRef::Empty => continue,
            DataRef::Int(number) => number.to_string(),
            DataRef::Float(number) => number.to_string(),
            DataRef::Bool(truth) => truth.to_string(),
            DataRef::Error(error) => error.to_string(),
            DataRef::SharedString(text) => spell(text),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                spell(text)
            }
            DataRef::DateTime(time) => {
                let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
                let date = (time.as_f64() >= 1.0).then(|| format!("{year}-{month:02}-{day:02} "));
                format!(
                    "{}{hour:02}:{minute:02}:{second:02}.{milli:03}",
                    date.unwrap_or_default()
                )
            }
        };
        cells.push((cell.get_position(), text));
    }
    Ok(cells)
}

fn damaged(cause: impl ToString) -> Error {
    Error::damaged("the Excel workbook", cause)
}
