//! Reading a table: from its file to a sheet, and from the sheet to an array.

use super::layout::Layout;
use super::options::ReadOptions;
use super::sheet::Sheet;
use super::{Table, body, long, wide};
use crate::array::format::Format;
use crate::source::Source;
use crate::{Error, ErrorKind, Positions, Result, limits, text};

/// The table in text, in the sheet `member` of a workbook, or in a Parquet file.
pub(crate) fn read(
    source: Source,
    format: Format,
    member: Option<&str>,
    options: &ReadOptions,
) -> Result<Table> {
    let sheet = sheet(source, format, member, options)?;
    let mut notes = Vec::new();
    let layout = Layout::find(&sheet, options, &mut notes)?;
    let body = body::Body::new(&sheet, &layout, options);
    match long::read(&body, &mut notes)? {
        Some(entries) => entries.into_table(&body, notes),
        None => wide::read(&body, notes),
    }
}

/// The labels of each row of a table, in the columns that `options` give for the modes.
pub(crate) fn positions(
    source: Source,
    format: Format,
    member: Option<&str>,
    options: &ReadOptions,
) -> Result<Positions> {
    let mut options = options.clone();
    options.value = None;
    options.positions = true;
    let sheet = sheet(source, format, member, &options)?;
    let mut notes = Vec::new();
    let layout = Layout::find(&sheet, &options, &mut notes)?;
    let body = body::Body::new(&sheet, &layout, &options);
    let entries = long::read(&body, &mut notes)?.ok_or(ErrorKind::NoData)?;
    Ok(entries.into_positions(notes))
}

fn sheet(
    source: Source,
    format: Format,
    member: Option<&str>,
    options: &ReadOptions,
) -> Result<Sheet> {
    Ok(match (format, member) {
        #[cfg(feature = "xlsx")]
        (Format::Workbook, _) => super::workbook::read(source.into_bytes()?, member, options)?,
        #[cfg(feature = "parquet")]
        (Format::Parquet, None) => super::parquet::read(source.into_bytes()?)?,
        (Format::Csv, None) => Sheet::parse(text::decode(limits::read_text(source)?)?, options)?,
        (Format::Csv | Format::Parquet, Some(name)) => {
            return Err(ErrorKind::NotAnArchive { name: name.into() }.into());
        }
        _ => {
            let found = "an Excel workbook or a Parquet file";
            let remedy = "turn on the feature `xlsx` or `parquet` of polyad-io";
            return Err(Error::unsupported(found, remedy));
        }
    })
}
