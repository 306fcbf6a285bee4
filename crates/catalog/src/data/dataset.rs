//! Data of any kind, in memory.

use std::ops::Range;

use polyad_automata::{LabeledGraph, Strings, SyntaxTree, TaggedWord, Tree, Wa};
use polyad_io::plot::Chart;
use polyad_io::sequences::Alphabet;
use polyad_io::{Mode, ModelFile, RowValue};

use super::array::{Array, label_of};
use super::classes::Classified;
use super::documents::Documents;
use super::sparse::SparseArray;
use crate::report::Report;

/// What a fit or a verb is given, or what a verb answers.
pub enum Dataset<'a> {
    /// A dense tensor.
    Array(Array<'a>),
    /// A tensor that is given entry by entry, or a model's values at some positions.
    Sparse(SparseArray),
    /// Matrices that share their columns.
    Slices(Slices<'a>),
    /// One class for each sample.
    Classes(Classified),
    /// Texts, or counts of their words.
    Documents(Documents<'a>),
    /// Strings, and the tokens that their symbols stand for.
    Strings(Strings, Alphabet),
    /// For each prefix, next symbols with their probabilities. The end follows the alphabet.
    Rankings(Vec<Vec<(usize, f64)>>, Alphabet),
    /// The graph of an automaton.
    Diagram(Diagram),
    /// Charts, to be drawn side by side.
    Charts(Vec<Chart>),

    /// A fitted model or mergeable statistics, on which a fit builds.
    Model(ModelFile),

    /// Sequences of vectors, or pictures, that are not one array.
    Ragged(Ragged<'a>),
    /// Binary trees, and the tokens of their leaves.
    Trees(Vec<Tree>, Alphabet),
    /// Labelled trees.
    Treebank(Vec<SyntaxTree>),
    /// Sentences to parse, or that were parsed.
    Sentences {
        /// Those of each sentence.
        words: Vec<Vec<TaggedWord>>,
        /// In an answer, the parse of each sentence that has one.
        parses: Vec<Option<SyntaxTree>>,
    },
    /// Graphs, and the mode of which they are the samples.
    Graphs(Vec<LabeledGraph>, Mode),
}

/// A weighted automaton that is to be drawn.
pub struct Diagram {
    /// The automaton.
    pub wa: Wa,
    /// The tokens of its symbols.
    pub alphabet: Alphabet,
    /// Transitions of a smaller magnitude are left out.
    pub threshold: f64,
    /// What else the model has, which the graph does not show.
    pub report: Report,
}

impl<'a> From<Array<'a>> for Dataset<'a> {
    fn from(array: Array<'a>) -> Self {
        Self::Array(array)
    }
}

/// Matrices of different shapes, laid end to end.
pub struct Ragged<'a> {
    /// The steps of all sequences as rows, or the cells of all pictures as a vector.
    pub joined: Array<'a>,
    /// The rows of `joined` that each sample takes.
    pub runs: Vec<Range<usize>>,
    /// The height of each picture.
    pub heights: Vec<usize>,
    /// The name and the labels of the samples.
    pub samples: Mode,
}

/// A list of matrices, as an input or an answer.
pub struct Slices<'a> {
    /// Each slice, with the modes of its rows and its columns.
    pub arrays: Vec<Array<'a>>,
    /// The name and the labels of the slices.
    pub mode: Mode,
    /// What each row gave its entry, if they come from a long table.
    pub row_value: Option<RowValue>,
}

impl Slices<'_> {
    /// The label of slice `index`, or else its number.
    pub fn label(&self, index: usize) -> String {
        label_of(&self.mode, index)
    }
}
