use polyad_tensor_core::{MatrixRef, TensorRef};

use crate::error::check_parameter;
use crate::{Error, Result};

/// A list of sequences of real vectors. Sequences may have any lengths, and be empty.
///
/// ```
/// use polyad_automata::{Sequences, tensor_core::MatrixRef};
///
/// let mut sequences = Sequences::new(2)?;
/// sequences.push(MatrixRef::new(3, 2, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])?)?;
/// assert_eq!((sequences.len(), sequences.get(0)[[2, 0]]), (1, 5.0));
/// # Ok::<(), polyad_automata::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Sequences {
    dimension: usize,
    entries: Vec<f64>,
    /// The step at which each sequence starts, and at which the last ends.
    bounds: Vec<usize>,
}

impl Sequences {
    /// An empty list of sequences, whose vectors will have this `dimension`.
    ///
    /// # Errors
    /// A dimension of 0.
    pub fn new(dimension: usize) -> Result<Self> {
        check_parameter("the length of a vector", 0.0, dimension > 0, "at least 1")?;
        Ok(Self {
            dimension,
            entries: Vec::new(),
            bounds: vec![0],
        })
    }

    /// Reads the sequences from a tensor of shape `count × steps × dimension`. A sequence ends
    /// where all of its remaining entries are NaN.
    ///
    /// # Errors
    /// A tensor of another order; any other entry that is not finite.
    pub fn from_padded(padded: TensorRef<'_>) -> Result<Self> {
        let &[count, steps, dimension] = padded.shape() else {
            return Err(Error::Unsupported(
                "sequences of vectors are an array of three modes: sequence, step and entry",
            ));
        };
        let mut sequences = Self::new(dimension)?;
        let entries = padded.to_tensor()?.into_vec();
        for (index, entries) in (0..count).zip(entries.chunks_exact(steps * dimension)) {
            let length = entries
                .iter()
                .rposition(|entry| !entry.is_nan())
                .map_or(0, |last| last / dimension + 1);
            if let Some(place) = entries[..length * dimension]
                .iter()
                .position(|entry| !entry.is_finite())
            {
                return Err(polyad_tensor_core::Error::NonFinite {
                    index: vec![index, place / dimension, place % dimension],
                    value: entries[place],
                }
                .into());
            }
            sequences.push(MatrixRef::new(
                length,
                dimension,
                &entries[..length * dimension],
            )?)?;
        }
        Ok(sequences)
    }

    /// Appends the sequence whose vectors are the rows of `steps`.
    ///
    /// # Errors
    /// Vectors of another length; an entry that is not finite.
    pub fn push(&mut self, steps: MatrixRef<'_>) -> Result<()> {
        check_steps(steps, self.dimension)?;
        let entries = steps.try_to_matrix()?.into_vec();
        polyad_tensor_core::memory::grow(&mut self.entries, entries.len())?;
        self.entries.extend(entries);
        self.bounds.push(self.entries.len() / self.dimension);
        Ok(())
    }

    /// The length of a vector.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    /// The number of sequences.
    pub fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    /// Whether there are no sequences.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Sequence number `index`, a row for each step. Panics if there is none.
    pub fn get(&self, index: usize) -> MatrixRef<'_> {
        self.steps()
            .row_range(self.bounds[index]..self.bounds[index + 1])
    }

    /// The steps of all sequences, one after another.
    pub fn steps(&self) -> MatrixRef<'_> {
        MatrixRef::new(self.bounds[self.len()], self.dimension, &self.entries)
            .expect("the entries are whole vectors")
    }
}

pub(super) fn check_steps(steps: MatrixRef<'_>, dimension: usize) -> Result<()> {
    check_width("inputs", dimension, steps.cols())?;
    Ok(steps
        .as_tensor()
        .map_or(Ok(()), |steps| steps.check_finite())?)
}

pub(super) fn check_width(what: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found {
        Ok(())
    } else {
        Err(Error::WidthMismatch {
            what,
            expected,
            found,
        })
    }
}
