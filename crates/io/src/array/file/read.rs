//! Reading the entries of an open array, whole or in batches.

use std::ops::Range;

use polyad_tensor_core::{Precision, Real, Tensor, memory};

use super::{ArrayFile, Entries, blank};
use crate::array::rows::folded;
use crate::binary::{narrow, overflow};
use crate::limits::check_unlisted;
use crate::{Error, ErrorKind, Result};

impl ArrayFile {
    /// The array, less any rows that were already taken as batches.
    ///
    /// # Errors
    /// [`ErrorKind::Overflow`] for a finite entry beyond `T`; a damaged file; too little memory.
    pub fn read<T: Real>(mut self) -> Result<Tensor<T>> {
        let as_loaded = T::PRECISION == Precision::Double && self.next_row == 0;
        if as_loaded && let Entries::Loaded(values) = self.entries {
            let stored = Tensor::from_vec(&self.shape, bytemuck::cast_vec(values))?;
            return folded(stored, self.fold.as_ref());
        }
        let rest = self.next_batch(usize::MAX)?;
        rest.ok_or_else(|| Error::from(ErrorKind::Exhausted).in_file(&self.path))
    }

    /// The next `rows` slices along mode 0, fewer at the end, and then `None`.
    ///
    /// Memory stays near the size of a batch for any IDX or C-order NumPy file, and for a
    /// Fortran-order `.npy` that is not gzipped. The checksum of a gzip or zip file is compared at
    /// the last batch.
    ///
    /// # Errors
    /// As [`read`](Self::read); [`ErrorKind::EmptyBatch`] if `rows` is 0.
    pub fn next_batch<T: Real>(&mut self, rows: usize) -> Result<Option<Tensor<T>>> {
        self.take_rows(rows)
            .map_err(|error| error.in_file(&self.path))
    }

    fn take_rows<T: Real>(&mut self, rows: usize) -> Result<Option<Tensor<T>>> {
        if rows == 0 {
            return Err(ErrorKind::EmptyBatch.into());
        }
        let rows = rows.min(self.shape.first().unwrap_or(&1) - self.next_row);
        if rows == 0 {
            return Ok(None);
        }
        let mut shape = self.shape.clone();
        if let Some(size) = shape.first_mut() {
            *size = rows;
        }
        if let Entries::Sparse { listed, .. } = &self.entries {
            check_unlisted(listed.shape(), listed.values().len())?;
        }
        let len = memory::checked_len::<T>(&shape)?;
        let start = self.next_row * (len / rows);
        let values = self.entries.read(&self.shape, start..start + len);
        let mut values = values.inspect_err(|_| self.entries = Entries::Lost)?;
        blank(&mut values, self.missing_value, self.precision);
        self.next_row += rows;
        let stored = Tensor::from_vec(&shape, values)?;
        folded(stored, self.fold.as_ref()).map(Some)
    }
}

impl Entries {
    pub(super) fn read<T: Real>(
        &mut self,
        shape: &[usize],
        positions: Range<usize>,
    ) -> Result<Vec<T>> {
        match self {
            Self::OnDisk(reader) => reader.read(positions),
            Self::Loaded(values) => {
                let mut out = memory::zeros(&[positions.len()])?;
                for (entry, position) in out.iter_mut().zip(positions) {
                    *entry =
                        narrow(values[position]).ok_or_else(|| overflow::<T>(shape, position))?;
                }
                Ok(out)
            }
            Self::Sparse { listed, absent } => listed.dense(positions, *absent),
            Self::Lost => Err(ErrorKind::Exhausted.into()),
        }
    }
}
