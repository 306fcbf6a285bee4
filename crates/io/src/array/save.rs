//! Saving arrays in the format that a file's name asks for.

use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use polyad_tensor_core::{Real, TensorRef};

use crate::{
    Cell, Error, ErrorKind, Metadata, Mode, Result, json, npz, table, write_atomically, write_npy,
};

#[derive(Clone, Copy)]
enum ArrayFormat {
    Npy,
    Npz,
    Delimited(u8),
}

/// Saves `x` as `.npy`, `.npz`, `.csv` or `.tsv`, gzipped if `.gz` follows.
///
/// Text is laid out as by [`write_csv`](crate::write_csv), with `columns` for a header; the other
/// formats ignore `columns`. In an `.npz` the array is named `arr_0`, as `numpy.savez` would name
/// it.
///
/// # Errors
/// [`ErrorKind::UnknownExtension`], or as [`write_atomically`].
pub fn save_array<T: Real>(
    path: impl AsRef<Path>,
    x: TensorRef<'_, T>,
    columns: Option<&[String]>,
) -> Result<()> {
    save_labelled(path, x, &table::write::named_columns(columns))
}

/// Saves `x` as [`save_array`] does, and text as [`write_labelled_csv`](crate::write_labelled_csv)
/// lays it out. The other formats ignore `modes`.
///
/// # Errors
/// As [`save_array`].
pub fn save_labelled<T: Real>(
    path: impl AsRef<Path>,
    x: TensorRef<'_, T>,
    modes: &[Mode],
) -> Result<()> {
    let path = path.as_ref();
    let format = array_format(path)?;
    save(path, |writer| match format {
        ArrayFormat::Npy => write_npy(writer, x),
        ArrayFormat::Npz => npz::write(writer, &[("arr_0".to_owned(), x)]),
        ArrayFormat::Delimited(delimiter) => table::write::array(writer, x, modes, delimiter),
    })
}

/// Saves records as `.csv` or `.tsv`, gzipped if `.gz` follows, as
/// [`write_table`](crate::write_table) lays them out.
///
/// # Errors
/// As [`save_array`].
pub fn save_table(
    path: impl AsRef<Path>,
    header: &[impl AsRef<str>],
    rows: impl IntoIterator<Item = impl IntoIterator<Item = Cell>>,
) -> Result<()> {
    let path = path.as_ref();
    let Ok(ArrayFormat::Delimited(delimiter)) = array_format(path) else {
        return Err(unknown_extension(path, ".csv or .tsv"));
    };
    save(path, |writer| {
        table::write::records(writer, header, rows, delimiter)
    })
}

/// Checks that [`save_array`] knows the extension of `path`, before long work. Touches no file.
///
/// # Errors
/// [`ErrorKind::UnknownExtension`].
pub fn check_array_path(path: impl AsRef<Path>) -> Result<()> {
    array_format(path.as_ref()).map(drop)
}

/// Saves named arrays as `.npz` or `.json`, gzipped if `.gz` follows.
///
/// The JSON is one object: the keys of `metadata`, then each array as nested lists, with `null` for
/// an entry that is not finite. An `.npz` holds the arrays alone.
///
/// # Errors
/// [`ErrorKind::UnknownExtension`], [`ErrorKind::RepeatedName`], or as [`write_atomically`].
pub fn save_bundle<T: Real>(
    path: impl AsRef<Path>,
    arrays: &[(String, TensorRef<'_, T>)],
    metadata: &Metadata,
) -> Result<()> {
    let path = path.as_ref();
    let names = arrays.iter().map(|(name, _)| name);
    match extension(path).as_str() {
        "npz" => {
            check_distinct(path, names)?;
            save(path, |writer| npz::write(writer, arrays))
        }
        "json" => {
            check_distinct(path, names.chain(metadata.keys()))?;
            save(path, |writer| json::write(writer, arrays, metadata))
        }
        _ => Err(unknown_extension(path, ".npz or .json")),
    }
}

fn array_format(path: &Path) -> Result<ArrayFormat> {
    match extension(path).as_str() {
        "npy" => Ok(ArrayFormat::Npy),
        "npz" => Ok(ArrayFormat::Npz),
        "csv" => Ok(ArrayFormat::Delimited(b',')),
        "tsv" => Ok(ArrayFormat::Delimited(b'\t')),
        _ => Err(unknown_extension(
            path,
            ".npy, .npz, .csv or .tsv, and add .gz to compress it",
        )),
    }
}

fn is_gzipped(path: &Path) -> bool {
    path.extension()
        .is_some_and(|last| last.eq_ignore_ascii_case("gz"))
}

/// The extension before any `.gz`, in lower case.
pub(crate) fn extension(path: &Path) -> String {
    let stem = path.file_stem().filter(|_| is_gzipped(path));
    let extension = stem.map_or(path, Path::new).extension().unwrap_or_default();
    extension.to_string_lossy().to_lowercase()
}

/// Writes atomically, and through gzip if the name ends in `.gz`.
pub(crate) fn save(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    if !is_gzipped(path) {
        return write_atomically(path, write);
    }
    write_atomically(path, |file| {
        let mut writer = BufWriter::new(GzEncoder::new(file, Compression::default()));
        write(&mut writer)?;
        writer.into_inner()?.try_finish()
    })
}

fn check_distinct<'a>(path: &Path, mut names: impl Iterator<Item = &'a String>) -> Result<()> {
    let mut seen = HashSet::new();
    match names.find(|&name| !seen.insert(name)).cloned() {
        Some(name) => Err(Error::from(ErrorKind::RepeatedName { name }).in_file(path)),
        None => Ok(()),
    }
}

pub(crate) fn unknown_extension(path: &Path, expected: &'static str) -> Error {
    Error::from(ErrorKind::UnknownExtension { expected }).in_file(path)
}
