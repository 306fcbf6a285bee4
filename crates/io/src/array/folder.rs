//! A folder or a glob of one file a sample, stacked along a new mode 0.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use jiff::civil::DateTime;
use polyad_tensor_core::{Precision, ShapeDisplay, Tensor, memory};

use super::loaded::{Content, numeric_labels};
use super::member::split_member;
use super::save::extension;
use super::{date_order, dates};
use crate::npz::Archive;
use crate::source::Source;
use crate::sparse::scipy;
use crate::table::Table;
use crate::{ArrayFile, Error, ErrorKind, Labels, Mode, ReadOptions, Result};

/// The files of a folder that are taken for samples.
const EXTENSIONS: [&str; 10] = [
    "csv", "tsv", "txt", "dat", "xlsx", "parquet", "npy", "npz", "mat", "nc",
];

/// The files that `path` stands for, in natural order, if it is a folder or a pattern.
pub(super) fn list(path: &Path) -> Result<Option<Vec<PathBuf>>> {
    let pattern = path
        .to_str()
        .filter(|text| text.contains(['*', '?', '[']) && !path.exists());
    let mut files: Vec<PathBuf> = if path.is_dir() {
        path.read_dir()?
            .map(|entry| Ok(entry?.path()))
            .collect::<io::Result<_>>()?
    } else if let Some(matches) = pattern.and_then(|pattern| glob::glob(pattern).ok()) {
        matches.collect::<Result<_, _>>().map_err(io::Error::from)?
    } else {
        return Ok(None);
    };
    files.retain(|file| {
        let name = stem(file).to_lowercase();
        // Excel keeps a file `~$name` beside a workbook that is open.
        let is_aside =
            name.starts_with(['.', '~']) || ["readme", "license"].contains(&name.as_str());
        file.is_file()
            && !is_aside
            && (pattern.is_some() || EXTENSIONS.contains(&extension(file).as_str()))
    });
    files.sort_by(|a, b| natord::compare(&a.to_string_lossy(), &b.to_string_lossy()));
    if files.is_empty() {
        return Err(
            io::Error::new(io::ErrorKind::NotFound, "no table or array is found there").into(),
        );
    }
    Ok(Some(files))
}

/// A path for each array of a folder, a glob or an `.npz` file that holds several, and the mode
/// that names them. Unlike [`ArrayFile::open`], this asks nothing of their shapes.
///
/// `None` if `path` is anything else.
///
/// # Errors
/// A folder without arrays, or a damaged archive.
pub fn list_arrays(path: impl AsRef<Path>) -> Result<Option<(Vec<PathBuf>, Mode)>> {
    let path = path.as_ref();
    let listed = || -> Result<_> {
        if let Some(files) = list(split_member(path).0)? {
            let mode = Mode {
                name: Some("file".into()),
                labels: Some(names(&files)),
            };
            return Ok(Some((files, mode)));
        }
        if !path.is_file() || extension(path) != "npz" {
            return Ok(None);
        }
        let archive = Archive::open(Source::open(path)?.decompress()?)?;
        let members = archive.names();
        if members.len() < 2 || scipy::recognises(&archive) {
            return Ok(None);
        }
        let of_member = |name: &String| {
            let mut whole = path.as_os_str().to_owned();
            whole.push(format!(":{name}"));
            PathBuf::from(whole)
        };
        let paths = members.iter().map(of_member).collect();
        let mode = Mode {
            name: None,
            labels: Some(Labels::parse(members)),
        };
        Ok(Some((paths, mode)))
    };
    listed().map_err(|error| error.in_file(path))
}

/// The stems of `files`, or their paths if two stems are the same.
fn names(files: &[PathBuf]) -> Labels {
    let stems = Vec::from_iter(files.iter().map(|file| stem(file)));
    if HashSet::<&String>::from_iter(&stems).len() == stems.len() {
        return Labels::parse(stems);
    }
    Labels::parse(
        files
            .iter()
            .map(|file| file.display().to_string())
            .collect(),
    )
}

/// The name of `file` without its extension, and without `.gz`.
fn stem(file: &Path) -> String {
    let stem = Path::new(file.file_stem().unwrap_or_default());
    let is_gzipped = file.extension().is_some_and(|last| last == "gz");
    stem.file_stem()
        .filter(|_| is_gzipped)
        .unwrap_or(stem.as_os_str())
        .to_string_lossy()
        .into()
}

/// The dates that name `files`, perhaps after a prefix that all share. Only a series must know
/// which of two readings is meant.
fn dates_of(files: &[PathBuf], options: &ReadOptions) -> Result<Option<Vec<DateTime>>> {
    let stems = Vec::from_iter(files.iter().map(|file| stem(file)));
    let prefix = stems[0].split(char::is_numeric).next().unwrap_or_default();
    // Without a whole year, `run_1_2_10` is no date.
    let has_year = |rest: &&str| {
        rest.split(|c: char| !c.is_numeric())
            .any(|digits| digits.len() >= 4)
    };
    let rests = stems
        .iter()
        .map(|stem| stem.strip_prefix(prefix).filter(has_year).map(String::from));
    let rests = rests.collect::<Option<_>>().unwrap_or_default();
    for names in [stems, rests] {
        match date_order::read(&names, options.date_order) {
            Err(doubt) if options.series => return Err(doubt),
            Ok(Some(dates)) if HashSet::<&DateTime>::from_iter(&dates).len() == files.len() => {
                return Ok(Some(dates));
            }
            _ => {}
        }
    }
    Ok(None)
}

/// Where all `samples` have two columns, and the first is the same and in order, it labels the rows.
fn take_axis(samples: &mut [(Vec<Mode>, Tensor)]) -> Result<()> {
    let column =
        |x: &Tensor, at: usize| Vec::from_iter(x.as_slice().iter().skip(at).step_by(2).copied());
    let axis = column(&samples[0].1, 0);
    let has_axis = |(modes, x): &(Vec<Mode>, Tensor)| {
        matches!(x.shape(), &[rows, 2] if rows > 2)
            && modes[0].labels.is_none()
            && column(x, 0) == axis
    };
    let is_in_order = axis.is_sorted_by(|a, b| a < b) || axis.is_sorted_by(|a, b| a > b);
    if samples.len() > 1 && is_in_order && samples.iter().all(has_axis) {
        for (modes, x) in samples {
            let name = modes[1]
                .labels
                .take()
                .map(|names| names.to_strings().remove(0));
            let labels = numeric_labels(&axis, Precision::Double);
            *modes = vec![Mode { name, labels }];
            *x = Tensor::from_vec(&[axis.len()], column(x, 1))?;
        }
    }
    Ok(())
}

/// The arrays in `files`, aligned by their labels. Where a file lacks a label, it has gaps.
pub(super) fn stack(files: &[PathBuf], options: &ReadOptions) -> Result<Table> {
    let mut files = files.to_vec();
    let mut dates = dates_of(&files, options)?;
    if let Some(dates) = &mut dates {
        let mut dated = Vec::from_iter(dates.drain(..).zip(files));
        dated.sort();
        (*dates, files) = dated.into_iter().unzip();
    }
    let times = dates
        .filter(|_| options.series)
        .map(|dates| dates::to_labels(&dates));
    let options = options.clone().series(false);
    let mut samples = Vec::new();
    let mut notes = Vec::new();
    for path in &files {
        let file = ArrayFile::open(path, &options)?;
        notes.extend_from_slice(file.notes());
        samples.push((file.modes().to_vec(), file.read::<f64>()?));
    }
    take_axis(&mut samples)?;
    let mut seen = HashSet::new();
    notes.retain(|note| seen.insert(note.clone()));

    let (first_modes, first) = &samples[0];
    let misfit = |at: usize, what: String| {
        let cause = format!(
            "{what} those of {}, so the two cannot be stacked",
            files[0].display()
        );
        Error::from(ErrorKind::BadLabels { cause }).in_file(&files[at])
    };
    let other_sizes = |at: usize| {
        misfit(
            at,
            format!("the sizes {} are not", ShapeDisplay(samples[at].1.shape())),
        )
    };
    if let Some(at) = samples.iter().position(|(_, x)| x.order() != first.order()) {
        return Err(other_sizes(at));
    }
    let mut modes = first_modes.clone();
    let mut shape = first.shape().to_vec();
    // For each sample and mode, where its indices go.
    let mut places = vec![Vec::new(); files.len()];
    for (axis, mode) in modes.iter_mut().enumerate() {
        let labels: Option<Vec<&Labels>> = samples
            .iter()
            .map(|(modes, _)| modes[axis].labels.as_ref())
            .collect();
        let Some(labels) = labels.filter(|labels| labels.iter().any(|other| *other != labels[0]))
        else {
            if let Some(at) = samples
                .iter()
                .position(|(_, x)| x.shape()[axis] != shape[axis])
            {
                return Err(other_sizes(at));
            }
            places
                .iter_mut()
                .for_each(|places| places.push(Vec::from_iter(0..shape[axis])));
            continue;
        };
        let mut union = Labels::parse(
            labels
                .iter()
                .flat_map(|labels| labels.to_strings())
                .collect(),
        );
        let all = union.sort();
        let of_first = HashSet::<&usize>::from_iter(&all[..labels[0].len()]);
        let mut rest = &all[..];
        for (at, labels) in labels.iter().enumerate() {
            let own = rest.split_off(..labels.len()).unwrap_or_default();
            if HashSet::<&usize>::from_iter(own).len() < own.len()
                || 2 * own.iter().filter(|place| of_first.contains(place)).count()
                    < own.len().min(of_first.len())
            {
                return Err(misfit(
                    at,
                    format!("the labels of mode {axis} repeat, or are mostly not"),
                ));
            }
            places[at].push(own.to_vec());
        }
        shape[axis] = union.len();
        mode.labels = Some(union);
    }

    let len = memory::checked_len::<f64>(&shape)?;
    let mut values = memory::zeros(&[files.len(), len])?;
    values.fill(f64::NAN);
    for (((_, sample), places), slice) in samples.iter().zip(&places).zip(values.chunks_mut(len)) {
        let positions = places
            .iter()
            .zip(&shape)
            .fold(vec![0], |outer, (places, size)| {
                outer
                    .iter()
                    .flat_map(|outer| places.iter().map(move |place| outer * size + place))
                    .collect()
            });
        positions
            .iter()
            .zip(sample.as_slice())
            .for_each(|(&at, &value)| slice[at] = value);
    }
    // Files of one column are vectors.
    if let [_, 1] = shape[..] {
        shape.pop();
        modes.pop();
    }
    shape.insert(0, files.len());
    modes.insert(
        0,
        Mode {
            name: Some("file".into()),
            labels: times.or_else(|| Some(names(&files))),
        },
    );
    Ok(Table {
        content: Content::Dense(Tensor::from_vec(&shape, values)?),
        modes,
        columns: None,
        notes,
        marks_gaps: false,
        row_value: None,
    })
}
