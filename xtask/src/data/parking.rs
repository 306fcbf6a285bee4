//! The number of cars in thirty car parks of Birmingham.

use std::path::Path;

use anyhow::Result;
use polyad_io::{ArrayFile, ReadOptions};
use polyad_tensor_core::Tensor;

use super::set::github;
use super::{DataFile, DataSet};

const FILE: &str = "birmingham.mat";

/// The one file.
pub const SET: DataSet = DataSet {
    name: "parking",
    title: "Car parks of Birmingham",
    credit: "Parking Birmingham, UCI Machine Learning Repository; arranged as a tensor by Xinyu Chen.",
    terms: "The arrangement is under the MIT licence; the terms of the original were not checked.",
    homepage: "https://github.com/xinychen/transdim",
    files,
};

fn files() -> Vec<DataFile> {
    let address = github(
        "xinychen/transdim",
        "99a31275f12504f59b0c3d3debd50fea92b2e973",
        "datasets/Birmingham-data-set/tensor.mat",
    );
    let sha256 = "ebb2e47871294cb143be3549d1f618062b5327b2da7251b1bdafc145880b5e4a";
    vec![DataFile::fetched(FILE, sha256, [address])]
}

/// 30 car parks × 77 days × 18 half hours, with NaN for the missing readings, which the file has
/// as 0.
pub fn read(folder: &Path) -> Result<Tensor> {
    let mut cars: Tensor = ArrayFile::open(folder.join(FILE), &ReadOptions::default())?.read()?;
    for count in cars
        .as_mut_slice()
        .iter_mut()
        .filter(|count| **count == 0.0)
    {
        *count = f64::NAN;
    }
    Ok(cars)
}
