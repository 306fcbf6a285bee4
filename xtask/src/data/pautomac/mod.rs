//! PAutomaC: samples of known probabilistic automata, from the ICGI 2012 competition.

use std::path::Path;

use anyhow::Result;
use polyad_automata::{SequenceModel, Strings, Wa, pautomac_score};
use polyad_io::sequences::{read_pautomac_model, read_pautomac_solution, read_strings};

use super::set::{checksums, github};
use super::{DataFile, DataSet};

/// Training strings, test strings, their probabilities and the target, for each of [`PROBLEMS`].
pub const SET: DataSet = DataSet {
    name: "pautomac",
    title: "Twelve problems of the PAutomaC competition",
    credit: "Verwer, Eyraud and de la Higuera, \"PAutomaC: a probabilistic automata and hidden Markov \
        models learning competition\", Machine Learning 96, 2014.",
    terms: "Free for academic research only, with citation. Any other use needs the consent of the \
        organisers.",
    homepage: "https://grammarlearning.org/pautomac/",
    files,
};

/// Twelve of the 48 problems. Hidden Markov models, probabilistic automata and deterministic ones
/// are the targets of four each.
pub const PROBLEMS: [usize; 12] = [1, 3, 7, 8, 11, 12, 14, 23, 24, 26, 45, 46];

fn files() -> Vec<DataFile> {
    const REPOSITORY: &str = "tudelft-cda-lab/FlexFringe";
    const COMMIT: &str = "4e5ed7d27ab1f561d9eb22454a6b7f21a5f8223a";
    checksums(include_str!("files.sha256"))
        .map(|(name, sha256)| {
            let path = format!("data/PAutomaC-competition_sets/{name}");
            DataFile::fetched(name, sha256, [github(REPOSITORY, COMMIT, &path)])
        })
        .collect()
}

/// One problem.
#[derive(Debug, Clone)]
pub struct Problem {
    /// The sample to learn from.
    pub train: Strings,
    /// 1000 distinct strings.
    pub test: Strings,
    /// The target's probabilities of the test strings, rescaled to sum to 1.
    pub solution: Vec<f64>,
    /// The automaton that the strings were drawn from.
    pub target: Wa,
}

impl Problem {
    /// Reads problem `number` from `folder`.
    ///
    /// # Errors
    /// If a file is missing or malformed.
    pub fn read(folder: &Path, number: usize) -> Result<Self> {
        let path = |ending: &str| folder.join(format!("{number}.pautomac{ending}"));
        Ok(Self {
            train: read_strings(path(".train"))?,
            test: read_strings(path(".test"))?,
            solution: read_pautomac_solution(path("_solution.txt"))?,
            target: read_pautomac_model(path("_model.txt"))?,
        })
    }

    /// The least score that a model can have, which is the target's.
    ///
    /// # Errors
    /// If the solution is not a distribution.
    pub fn minimum(&self) -> Result<f64> {
        let logs = Vec::from_iter(self.solution.iter().map(|p| p.ln()));
        Ok(pautomac_score(&self.solution, &logs)?)
    }

    /// By how many per cent the score of `model` exceeds the [`minimum`](Self::minimum).
    ///
    /// # Errors
    /// If the model or the solution does not fit the test strings.
    pub fn excess(&self, model: &impl SequenceModel) -> Result<f64> {
        let score = pautomac_score(&self.solution, &model.predict(&self.test)?)?;
        Ok(100.0 * (score / self.minimum()? - 1.0))
    }
}
