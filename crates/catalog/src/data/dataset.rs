//! Data of any kind, in memory.

use polyad_io::ModelFile;

use super::array::Array;
use super::classes::Classified;
use super::documents::Documents;

/// What a fit or a verb is given, or what a verb answers.
pub enum Dataset<'a> {
    /// A dense tensor.
    Array(Array<'a>),
    /// One class for each sample.
    Classes(Classified),
    /// Texts, or counts of their words.
    Documents(Documents<'a>),

    /// A fitted model or mergeable statistics, on which a fit builds.
    Model(ModelFile),
}

impl<'a> From<Array<'a>> for Dataset<'a> {
    fn from(array: Array<'a>) -> Self {
        Self::Array(array)
    }
}
