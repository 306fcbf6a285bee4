//! CCDS: 17 monthly climate variables at 125 places in North America, from 1990 to 2002.
//!
//! It comes in two forms, both read as month × variable × location. The preprocessed form has lost
//! a shared seasonal cycle as well as its scale, so errors on the two cannot be compared.

mod raw;

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use polyad_io::{ArrayFile, ReadOptions};
use polyad_tensor_core::Tensor;

pub use raw::VARIABLES;

use super::set::github;
use super::{DataFile, DataSet};

const RAW: &str = "NA-1990-2002-Monthly.csv";
const MATLAB: &str = "climateP17.mat";
const PREPROCESSED: &str = "climateP17.npy";

/// The raw table, the preprocessed MATLAB file, and the array derived from that.
pub const SET: DataSet = DataSet {
    name: "ccds",
    title: "Comprehensive Climate Dataset",
    credit: "Yan Liu's group at the University of Southern California, for \"Spatial-temporal causal \
        modeling for climate change attribution\" (KDD 2009). The preprocessed copy comes from \
        code by Rose Yu and Taha Bahadori.",
    terms: "No licence is known for these files. Do not redistribute them.",
    homepage: "https://viterbi-web.usc.edu/~liu32/data.html",
    files,
};

fn files() -> Vec<DataFile> {
    vec![
        DataFile::fetched(
            RAW,
            "5feb85299b35308ce071130d34515fc11b06b32fbd9102d7b7c06d357f9fdf3e",
            [github(
                "BoucheDimitri/SpatioTempOvk",
                "c342df5bc4d54f95be8f592942fed0469c3a69e9",
                &format!("data/{RAW}"),
            )],
        ),
        DataFile::fetched(
            MATLAB,
            "c12f158ea21def27785d8e32c95c6304daec9c0cbebfc3659981ad444b564057",
            [github(
                "Eng-RSMY/MultiSourceTemporal",
                "ba0ff773b0ea7b07a467a15ee79d80d4e03decd7",
                &format!("data/{MATLAB}"),
            )],
        ),
        DataFile::derived(
            PREPROCESSED,
            "ccd65f7510b2286eb2f08c9973ca2dce3acd797e4f5a45b52c25180cd24121ec",
            MATLAB,
            series_as_npy,
        ),
    ]
}

/// The preprocessed series in `folder`, 156 × 17 × 125. They are already standardised.
///
/// # Errors
/// If the file is missing or damaged.
pub fn read_preprocessed(folder: &Path) -> Result<Tensor> {
    read_array(&folder.join(PREPROCESSED))
}

/// The raw series in `folder`, 156 × 17 × 125. A missing value is taken from a year earlier.
///
/// # Errors
/// If the file is missing or malformed, or a gap has no value a year before it.
pub fn read_raw(folder: &Path) -> Result<Tensor> {
    let path = folder.join(RAW);
    let read = || raw::parse(File::open(&path)?);
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// The member `series` of a MATLAB file, variable × location × month, with the months put first.
fn series_as_npy(matlab: &Path) -> Result<Vec<u8>> {
    let mut member = matlab.as_os_str().to_owned();
    member.push(":series");
    let series = read_array(member.as_ref())?;
    let mut npy = Vec::new();
    polyad_io::write_npy(
        &mut npy,
        series.view().permute(&[2, 0, 1])?.to_tensor()?.view(),
    )?;
    Ok(npy)
}

fn read_array(path: &Path) -> Result<Tensor> {
    Ok(ArrayFile::open(path, &ReadOptions::default())?.read()?)
}
