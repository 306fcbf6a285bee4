//! Sequences with the outputs that are known for their prefixes.

use polyad_tensor_core::{Matrix, MatrixRef, linalg};

use crate::{Error, Result, Sequences};

/// The outputs that a network should give. A matrix converts to the first kind, and sequences to
/// the second.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Targets<'a> {
    /// A row for each sequence: the output after its last step.
    Last(MatrixRef<'a>),
    /// The output after each step.
    Steps(&'a Sequences),
}

impl<'a> From<MatrixRef<'a>> for Targets<'a> {
    fn from(rows: MatrixRef<'a>) -> Self {
        Self::Last(rows)
    }
}

impl<'a> From<&'a Sequences> for Targets<'a> {
    fn from(steps: &'a Sequences) -> Self {
        Self::Steps(steps)
    }
}

/// A sequence, and the outputs after its last few steps.
#[derive(Clone)]
pub(super) struct Example {
    pub inputs: Matrix,
    pub targets: Matrix,
}

impl Example {
    /// The length of the shortest prefix that has a target.
    pub(super) fn first(&self) -> usize {
        self.inputs.rows() + 1 - self.targets.rows()
    }

    /// The target of the prefix of this `length`.
    pub(super) fn target(&self, length: usize) -> Option<&[f64]> {
        (self.first()..=self.inputs.rows())
            .contains(&length)
            .then(|| self.targets.row(length - self.first()))
    }
}

#[derive(Clone)]
pub(super) struct Examples {
    /// The longest first.
    pub list: Vec<Example>,
    pub inputs: usize,
    pub outputs: usize,
}

impl Examples {
    pub(super) fn new(sequences: &Sequences, targets: Targets<'_>) -> Result<Self> {
        let (count, all) = match targets {
            Targets::Last(rows) => (rows.rows(), rows),
            Targets::Steps(steps) => (steps.len(), steps.steps()),
        };
        if count != sequences.len() {
            return Err(Error::TargetCount {
                sequence: None,
                expected: sequences.len(),
                found: count,
            });
        }
        all.as_tensor()
            .map_err(|_| Error::Unsupported("there are no targets"))?
            .check_finite()?;
        if all.as_tensor()?.norm() == 0.0 {
            return Err(Error::Unsupported("every target is 0"));
        }
        let example = |index: usize| {
            let inputs = sequences.get(index).to_matrix();
            let targets = match targets {
                Targets::Last(rows) => rows.row_range(index..index + 1),
                Targets::Steps(steps) if steps.get(index).rows() == sequences.get(index).rows() => {
                    steps.get(index)
                }
                Targets::Steps(steps) => {
                    return Err(Error::TargetCount {
                        sequence: Some(index),
                        expected: sequences.get(index).rows(),
                        found: steps.get(index).rows(),
                    });
                }
            };
            Ok(Example {
                inputs,
                targets: targets.try_to_matrix()?,
            })
        };
        let mut list = (0..count).map(example).collect::<Result<Vec<_>>>()?;
        list.retain(|example| example.targets.rows() > 0);
        list.sort_by_key(|example| std::cmp::Reverse(example.inputs.rows()));
        Ok(Self {
            list,
            inputs: sequences.dimension(),
            outputs: all.cols(),
        })
    }

    /// Gives the inputs the second moment `I` and the targets a mean square of 1. Returns the
    /// matrix that multiplied the inputs, and the number that divided the targets.
    pub(super) fn standardize(&mut self, sequences: &Sequences) -> Result<(Matrix, f64)> {
        let all = sequences.steps();
        let scale = |k: usize| {
            all.columns(k..k + 1)
                .as_tensor()
                .map_or(0.0, |column| (all.rows() as f64).sqrt() / column.norm())
        };
        let scales = Vec::from_iter(
            (0..self.inputs)
                .map(scale)
                .map(|scale| if scale.is_finite() { scale } else { 0.0 }),
        );
        let mut scaled = all.to_matrix();
        scaled.scale_columns(&scales);
        let eigen = linalg::symmetric_eigen(scaled.view().gram()?.view())?;
        self.inputs = eigen
            .values
            .iter()
            .take_while(|&&value| value > 1e-12 * eigen.values[0])
            .count();
        if self.inputs == 0 {
            return Err(Error::Unsupported(
                "the sequences are empty, or every input is 0",
            ));
        }
        let map = Matrix::from_fn(all.cols(), self.inputs, |k, j| {
            scales[k] * eigen.vectors[[k, j]] * (all.rows() as f64 / eigen.values[j]).sqrt()
        })?;
        let targets = Vec::from_iter(
            self.list
                .iter()
                .flat_map(|example| example.targets.as_slice())
                .copied(),
        );
        let unit =
            MatrixRef::from_row(&targets).as_tensor()?.norm() / (targets.len() as f64).sqrt();
        for example in &mut self.list {
            example.inputs = example.inputs.view().matmul(map.view())?;
            example
                .targets
                .as_mut_slice()
                .iter_mut()
                .for_each(|target| *target /= unit);
        }
        Ok((map, unit))
    }

    pub(super) fn filter(&self, keep: impl Fn(usize) -> bool) -> Self {
        Self {
            list: self
                .list
                .iter()
                .enumerate()
                .filter(|(index, _)| keep(*index))
                .map(|(_, example)| example.clone())
                .collect(),
            ..*self
        }
    }

    /// The examples that have a target for the prefix of this `length`, each with that target.
    pub(super) fn of_length(&self, length: usize) -> Vec<(&Matrix, &[f64])> {
        self.list
            .iter()
            .filter_map(|example| Some((&example.inputs, example.target(length)?)))
            .collect()
    }
}
