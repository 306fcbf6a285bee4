//! Reading samples of any sizes: sequences of vectors, and pictures.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Context as _, Result, bail, ensure};
use polyad_automata::Sequences;
use polyad_io::{Labels, Mode};
use polyad_tensor_core::{ShapeDisplay, TensorRef};

use super::align::Alignment;
use super::array::Array;
use super::dataset::{Dataset, Ragged};
use super::input::{Input, Source};
use super::values::Values;

/// Sequences of vectors that have been read.
pub(crate) struct Vectors {
    pub sequences: Sequences,
    /// Those of the sequences, their steps and their entries, or the two of a table.
    pub modes: Vec<Mode>,
    /// The steps that a sequence has room for in its array.
    pub room: usize,
}

/// Pictures that have been read, whose cells are not yet colours.
pub(crate) struct Stack<'a> {
    pub cells: Values<'a>,
    /// The height and the width of each.
    pub sizes: Vec<[usize; 2]>,
    /// Those of the pictures, their rows and their columns, or the two of a table.
    pub modes: Vec<Mode>,
}

impl Vectors {
    /// The sequences in `array`, where NaN fills up the shorter ones. A table has one entry a step.
    pub(crate) fn padded(array: Array<'_>) -> Result<Self> {
        let mut shape = array.shape().to_vec();
        if shape.len() == 2 {
            shape.push(1);
        }
        let padded = array.read::<f64>()?;
        let sequences = Sequences::from_padded(TensorRef::new(&shape, padded.as_slice())?);
        Ok(Self {
            sequences: sequences.context(padded.name)?,
            modes: padded.modes,
            room: shape[1],
        })
    }
}

impl<'a> Input<'a> {
    /// Its samples and all their rows, if it is not one array.
    fn ragged(&self) -> Option<(&Ragged<'a>, Array<'_>)> {
        let Source::Memory(Dataset::Ragged(ragged)) = &self.source else {
            return None;
        };
        Some((ragged, ragged.joined.reborrow()?.named(self.name())))
    }

    /// Whether its samples come one by one, and not as an array.
    pub(crate) fn is_ragged(&self) -> bool {
        self.ragged().is_some()
    }

    /// The input as sequences of vectors, aligned to the `expected` modes.
    pub(crate) fn vectors(&self, expected: &[Mode]) -> Result<Vectors> {
        let Some((ragged, steps)) = self.ragged() else {
            return Vectors::padded(of_any_size(self.shaped_array()?, expected, 2)?);
        };
        let entries = [
            Mode::default(),
            expected.get(2).cloned().unwrap_or_default(),
        ];
        let steps = steps.aligned(&entries, Alignment::SAMPLES)?.read::<f64>()?;
        let rows = steps.rows()?;
        let mut sequences = Sequences::new(rows.cols())?;
        for (index, run) in ragged.runs.iter().enumerate() {
            let pushed = sequences.push(rows.row_range(run.clone()));
            pushed.with_context(|| format!("{}: sequence {index}", steps.name))?;
        }
        let entries = steps.modes.get(1).cloned().unwrap_or_default();
        Ok(Vectors {
            sequences,
            modes: vec![ragged.samples.clone(), Mode::default(), entries],
            room: ragged.runs.iter().map(Range::len).max().unwrap_or(0),
        })
    }

    /// The input as pictures, aligned to the `expected` modes.
    pub(crate) fn pictures(&self, expected: &[Mode]) -> Result<Stack<'_>> {
        if let Some((ragged, cells)) = self.ragged() {
            ensure!(!ragged.heights.contains(&0), "a picture has no rows");
            let heights = ragged.heights.iter().copied();
            let size = |(height, run): (usize, &Range<usize>)| [height, run.len() / height];
            return Ok(Stack {
                cells: cells.read()?,
                sizes: heights.zip(&ragged.runs).map(size).collect(),
                modes: vec![ragged.samples.clone(), Mode::default(), Mode::default()],
            });
        }
        let array = of_any_size(self.shaped_array()?, expected, 3)?;
        let &[count, height, width] = array.shape() else {
            bail!(
                "{}: the shape is {}, but pictures are count x height x width; for a table with \
                 one picture a row, pass --shape HEIGHT,WIDTH",
                array.name,
                ShapeDisplay(array.shape())
            );
        };
        Ok(Stack {
            sizes: vec![[height, width]; count],
            modes: array.modes.clone(),
            cells: array.read()?,
        })
    }
}

/// `array` aligned to the `expected` modes, of which the first `free` may have any size. The labels
/// of those count only where `array` has the same ones, in whatever order.
fn of_any_size<'a>(array: Array<'a>, expected: &[Mode], free: usize) -> Result<Array<'a>> {
    let set = |labels: &Labels| BTreeSet::from_iter(labels.to_strings());
    let own = || array.modes.iter().flat_map(|mode| &mode.labels);
    let mut expected = expected.to_vec();
    for mode in expected.iter_mut().take(free) {
        mode.labels.take_if(|labels| {
            own().all(|own| own.len() != labels.len() || set(own) != set(labels))
        });
    }
    array.aligned(&expected, Alignment::SAMPLES)
}
