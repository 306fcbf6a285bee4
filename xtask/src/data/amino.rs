//! Fluorescence spectra of five mixtures of three amino acids.

use super::set::github;
use super::{DataFile, DataSet};

/// Its member `X` is 5 samples × 201 emission × 61 excitation wavelengths.
pub const FILE: &str = "claus.mat";

/// The one file.
pub const SET: DataSet = DataSet {
    name: "amino",
    title: "Fluorescence of three amino acids",
    credit: "Measured by Claus A. Andersson, and described in Rasmus Bro, PARAFAC. Tutorial and \
        applications, 1997. It is part of the N-way toolbox.",
    terms: "No licence is known: do not redistribute.",
    homepage: "https://github.com/andrewssobral/lrslibrary/tree/master/libs/nway331",
    files,
};

fn files() -> Vec<DataFile> {
    let address = github(
        "andrewssobral/lrslibrary",
        "229a62e07ce3aab744b6165268cf9261fd394bde",
        "libs/nway331/claus.mat",
    );
    let sha256 = "383f0475e608c6628f63e52da8db7711dd33dd00cc4ace100b09a1ffa8a63aae";
    vec![DataFile::fetched(FILE, sha256, [address])]
}
