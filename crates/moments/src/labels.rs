use std::ops::Range;

use polyad_tensor_core::{Matrix, MatrixRef};

use crate::{Error, Result, samples};

/// The labels of the samples. Slices of numbers or of classes, and matrices, convert to this type.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Labels<'a> {
    /// A row of numbers for each sample.
    Values(MatrixRef<'a>),
    /// A class for each sample, counted from 0. A class is treated as its one-hot vector.
    Classes(&'a [u32]),
}

impl<'a> From<MatrixRef<'a>> for Labels<'a> {
    fn from(values: MatrixRef<'a>) -> Self {
        Self::Values(values)
    }
}

impl<'a> From<&'a [f64]> for Labels<'a> {
    fn from(values: &'a [f64]) -> Self {
        Self::Values(MatrixRef::from_row(values).t())
    }
}

impl<'a> From<&'a Vec<f64>> for Labels<'a> {
    fn from(values: &'a Vec<f64>) -> Self {
        values.as_slice().into()
    }
}

impl<'a> From<&'a [u32]> for Labels<'a> {
    fn from(classes: &'a [u32]) -> Self {
        Self::Classes(classes)
    }
}

impl<'a> From<&'a Vec<u32>> for Labels<'a> {
    fn from(classes: &'a Vec<u32>) -> Self {
        Self::Classes(classes)
    }
}

impl Labels<'_> {
    /// The number of samples.
    pub(crate) fn count(self) -> usize {
        match self {
            Self::Values(values) => values.rows(),
            Self::Classes(classes) => classes.len(),
        }
    }

    /// Checks that there is a finite label for each of `count` samples.
    pub(crate) fn check(self, count: usize) -> Result<()> {
        match self {
            Self::Values(values) => samples::check_count("labels", count, values.rows())
                .and_then(|()| samples::check(values)),
            Self::Classes(classes) => samples::check_count("labels", count, classes.len()),
        }
    }

    /// Checks that not all labels are equal.
    pub(crate) fn check_varied(self) -> Result<()> {
        match self {
            Self::Classes(classes) if classes.iter().all(|class| *class == classes[0]) => {
                Err(Error::OneClass)
            }
            Self::Values(y)
                if (0..y.rows()).all(|i| (0..y.cols()).all(|j| y[[i, j]] == y[[0, j]])) =>
            {
                Err(Error::Constant { what: "labels" })
            }
            _ => Ok(()),
        }
    }

    /// The length of a label as a row, given that it was `before` in earlier batches. Only classes
    /// may add to it.
    pub(crate) fn outputs(self, before: Option<usize>) -> Result<usize> {
        match self {
            Self::Values(values) => {
                samples::check_columns("labels", before.unwrap_or(values.cols()), values.cols())
                    .map(|()| values.cols())
            }
            Self::Classes(classes) => Ok(classes
                .iter()
                .map(|&class| class as usize + 1)
                .chain(before)
                .max()
                .unwrap_or(0)),
        }
    }

    pub(crate) fn rows(self, range: Range<usize>, outputs: usize) -> Result<Matrix> {
        Ok(match self {
            Self::Values(values) => values.row_range(range).to_matrix(),
            Self::Classes(classes) => Matrix::from_fn(range.len(), outputs, |i, j| {
                f64::from(classes[range.start + i] as usize == j)
            })?,
        })
    }
}
