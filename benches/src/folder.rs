//! The folder that holds a job and its arrays.

use std::path::Path;

use anyhow::Result;
use polyad_io::{ArrayFile, ReadOptions};
use polyad_tensor_core::{Real, Tensor};

/// A `job.json` and its arrays.
pub(crate) struct Folder<'a> {
    pub(crate) path: &'a Path,
    pub(crate) copies: usize,
}

impl<'a> Folder<'a> {
    pub(crate) fn new(path: &'a str) -> Self {
        Self {
            path: Path::new(path),
            copies: 1,
        }
    }

    /// With the data repeated along mode 0.
    pub(crate) fn repeated(self, copies: usize) -> Self {
        Self { copies, ..self }
    }

    pub(crate) fn array<T: Real>(&self, name: &str) -> Result<Tensor<T>> {
        Ok(ArrayFile::open(self.path.join(name), &ReadOptions::default())?.read()?)
    }

    pub(crate) fn data<T: Real>(&self, name: &str) -> Result<Tensor<T>> {
        let one = self.array(name)?;
        if self.copies == 1 {
            return Ok(one);
        }
        let mut all =
            Tensor::zeros(&[&[self.copies * one.shape()[0]], &one.shape()[1..]].concat())?;
        all.as_mut_slice()
            .chunks_mut(one.len())
            .for_each(|copy| copy.copy_from_slice(one.as_slice()));
        Ok(all)
    }
}
