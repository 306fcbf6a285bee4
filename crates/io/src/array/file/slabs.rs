//! Passes over a file that is larger than memory.

use polyad_tensor_core::parallel::steps;
use polyad_tensor_core::{Real, TensorRef};

use super::{ArrayFile, Entries, blank};
use crate::array::member::split_member;
use crate::{Error, ErrorKind, ReadOptions, Result};

impl ArrayFile {
    /// Whether [`for_each_slab`](Self::for_each_slab) applies: the entries are those of a NumPy or
    /// IDX file, and it is no pipe.
    pub fn has_slabs(&self) -> bool {
        matches!(self.entries, Entries::OnDisk(_)) && split_member(&self.path).0.is_file()
    }

    /// Reads the file anew, from its start to its end, and gives `visit` each slab with the index
    /// of its first entry.
    ///
    /// A slab has at most `most` entries, or one row if the rows are [folded](Self::fold_rows). It
    /// spans whole slices if it can: along the first mode, or in Fortran order along the last.
    ///
    /// ```
    /// use polyad_io::{ArrayFile, ReadOptions, save_array};
    /// use polyad_tensor_core::Tensor;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("x.npy");
    /// save_array(&path, Tensor::<f64>::zeros(&[5, 2, 3])?.view(), None)?;
    /// let mut starts = Vec::new();
    /// ArrayFile::open(&path, &ReadOptions::default())?.for_each_slab::<f64, _>(12, |_, start| {
    ///     starts.push(start[0]);
    ///     Ok::<(), polyad_io::Error>(())
    /// })?;
    /// assert_eq!(starts, [0, 2, 4]);
    /// # Ok::<(), polyad_io::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`read`](Self::read); a file without slabs, or whose shape has changed; those of `visit`.
    pub fn for_each_slab<T: Real, E: From<Error>>(
        &self,
        most: usize,
        mut visit: impl FnMut(TensorRef<'_, T>, &[usize]) -> Result<(), E>,
    ) -> Result<(), E> {
        let located = |error: Error| error.in_file(&self.path);
        let mut file = self.reopened().map_err(located)?;
        if let Some(fold) = &self.fold {
            let rows = (most / fold.shape[1..].iter().product::<usize>()).max(1);
            let mut start = vec![0; fold.shape.len()];
            file = file.fold_rows(&fold.shape[1..], Some(fold.order))?;
            while let Some(batch) = file.next_batch(rows)? {
                visit(batch.view(), &start)?;
                start[0] += rows;
            }
            return Ok(());
        }
        let Entries::OnDisk(reader) = file.entries else {
            return Err(located(not_rereadable()).into());
        };
        let (mut reader, modes) = reader.in_stored_order().map_err(located)?;
        let stored = reader.header.shape.clone();
        let mut position = 0;
        for (start, shape) in runs(&stored, most) {
            let end = position + shape.iter().product::<usize>();
            let mut values = reader.read(position..end).map_err(located)?;
            blank(&mut values, self.missing_value, self.precision);
            let slab = TensorRef::new(&shape, &values).and_then(|slab| slab.permute(&modes));
            let start = Vec::from_iter(modes.iter().map(|&mode| start[mode]));
            visit(slab.map_err(Error::from)?, &start)?;
            position = end;
        }
        Ok(())
    }

    fn reopened(&self) -> Result<Self> {
        if !self.has_slabs() {
            return Err(not_rereadable());
        }
        let mut file = Self::open_any(&self.path, &ReadOptions::default())?;
        if file.shape != self.shape {
            let found = "a file whose shape changed between two passes".into();
            let remedy = "wait until it is written";
            return Err(ErrorKind::Unsupported { found, remedy }.into());
        }
        file.missing_value = self.missing_value;
        Ok(file)
    }
}

fn not_rereadable() -> Error {
    let found = "this file in slabs".into();
    let remedy = "save the array as a .npy file";
    ErrorKind::Unsupported { found, remedy }.into()
}

/// The first index and the shape of each of the blocks, of at most `most` entries, that follow one
/// another in a row-major array of `shape`.
fn runs(shape: &[usize], most: usize) -> impl Iterator<Item = (Vec<usize>, Vec<usize>)> {
    let inner = |mode: usize| shape[mode + 1..].iter().product::<usize>();
    let most = most.max(1);
    let cut = (0..shape.len()).find(|&mode| inner(mode) <= most);
    cut.into_iter().flat_map(move |cut| {
        let blocks_of = move |mut outer: usize| {
            let mut start = vec![0; shape.len()];
            let mut sizes = shape.to_vec();
            for mode in (0..cut).rev() {
                start[mode] = outer % shape[mode];
                sizes[mode] = 1;
                outer /= shape[mode];
            }
            steps(0..shape[cut], most / inner(cut)).map(move |range| {
                start[cut] = range.start;
                sizes[cut] = range.len();
                (start.clone(), sizes.clone())
            })
        };
        (0..shape[..cut].iter().product()).flat_map(blocks_of)
    })
}
