//! SPiCe: real sequences whose next token is to be ranked, from the ICGI 2016 competition.

use std::path::Path;

use anyhow::{Result, ensure};
use polyad_automata::{SequenceModel, Strings, ndcg_at_5};
use polyad_io::sequences::{read_spice_targets, read_strings};

use super::set::{checksums, github};
use super::{DataFile, DataSet};
use crate::measure::mean;

/// Training strings, and public and private prefixes with their targets, for problems 4, 8 and 13.
pub const SET: DataSet = DataSet {
    name: "spice",
    title: "Three problems of the SPiCe competition",
    credit: "Balle, Eyraud, Luque, Quattoni and Verwer, \"Results of the Sequence PredIction \
        ChallengE (SPiCe)\", ICGI 2016.",
    terms: "No licence is attached. The archive says that it is free for any use, and asks for a \
        citation.",
    homepage: "https://spice.lis-lab.fr/",
    files,
};

fn files() -> Vec<DataFile> {
    const REPOSITORY: &str = "thinkzhou/SPICE";
    const COMMIT: &str = "3067faeb4d7b1cb37d8388b04b2823e7fdec3e2c";
    checksums(include_str!("files.sha256"))
        .map(|(name, sha256)| {
            let folder = match name.split('.').nth(2) {
                Some("prefix") => "prefixes",
                Some("target") => "targets",
                _ => "train",
            };
            let path = format!("SPiCe_Offline/{folder}/{name}");
            DataFile::fetched(name, sha256, [github(REPOSITORY, COMMIT, &path)])
        })
        .collect()
}

/// One problem. Its file of strings is not shuffled, so it is split by index modulo 8.
#[derive(Debug, Clone)]
pub struct Problem {
    /// The strings with remainders 0 to 5.
    pub train: Strings,
    /// Those with remainder 6.
    pub validation: Strings,
    /// Those with remainder 7.
    pub test: Strings,
    prefixes: Strings,
    targets: Vec<Vec<(usize, f64)>>,
}

impl Problem {
    /// Reads problem `number` from `folder`.
    ///
    /// # Errors
    /// If a file is missing or malformed.
    pub fn read(folder: &Path, number: usize) -> Result<Self> {
        let path = |ending: &str| folder.join(format!("{number}.spice.{ending}"));
        let strings = read_strings(path("train"))?;
        let prefixes = read_strings(path("prefix.private"))?;
        let targets = read_spice_targets(path("target.private"), strings.alphabet_size())?;
        ensure!(
            targets.len() == prefixes.len(),
            "problem {number} has {} targets for {} prefixes",
            targets.len(),
            prefixes.len()
        );
        Ok(Self {
            train: strings.filter(|index| index % 8 < 6),
            validation: strings.filter(|index| index % 8 == 6),
            test: strings.filter(|index| index % 8 == 7),
            prefixes,
            targets,
        })
    }

    /// The mean NDCG@5 of `model` on the private prefixes, by which the competition was decided.
    ///
    /// # Errors
    /// If a prefix is outside the model's alphabet.
    pub fn ndcg(&self, model: &impl SequenceModel) -> Result<f64> {
        let pairs = self.prefixes.iter().zip(&self.targets);
        let gains =
            pairs.map(|(prefix, target)| Ok(ndcg_at_5(&model.distribution(prefix)?, target)));
        Ok(mean(gains.collect::<Result<Vec<_>>>()?))
    }
}
