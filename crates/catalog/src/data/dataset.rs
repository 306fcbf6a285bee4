//! Data of any kind, in memory.

use polyad_automata::{Strings, Wa};
use polyad_io::ModelFile;
use polyad_io::sequences::Alphabet;

use super::array::Array;
use super::classes::Classified;
use super::documents::Documents;
use crate::report::Report;

/// What a fit or a verb is given, or what a verb answers.
pub enum Dataset<'a> {
    /// A dense tensor.
    Array(Array<'a>),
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

    /// A fitted model or mergeable statistics, on which a fit builds.
    Model(ModelFile),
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
