//! MNIST: handwritten digits.

use std::path::Path;

use anyhow::Result;
use polyad_io::{ArrayFile, ReadOptions};
use polyad_tensor_core::{Matrix, vector};

use super::set::github;
use super::{DataFile, DataSet};

/// The training and the test images, with their labels.
pub const SET: DataSet = DataSet {
    name: "mnist",
    title: "MNIST handwritten digits",
    credit: "Yann LeCun, Corinna Cortes and Christopher J. C. Burges, from NIST Special Databases 1 and 3.",
    terms: "Commonly given as CC BY-SA 3.0.",
    homepage: "http://yann.lecun.com/exdb/mnist/",
    files,
};

fn files() -> Vec<DataFile> {
    let file = |(name, sha256): (&str, &str)| {
        let name = format!("{name}-ubyte.gz");
        DataFile::fetched(
            &name,
            sha256,
            [
                format!("https://ossci-datasets.s3.amazonaws.com/mnist/{name}"),
                github("fgnt/mnist", "ae608a02", &name),
            ],
        )
    };
    Vec::from(
        [
            (
                "train-images-idx3",
                "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
            ),
            (
                "train-labels-idx1",
                "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
            ),
            (
                "t10k-images-idx3",
                "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
            ),
            (
                "t10k-labels-idx1",
                "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
            ),
        ]
        .map(file),
    )
}

/// The images of `part`, which is `train` or `t10k`, as rows of pixels from 0 to 1, and their
/// digits.
///
/// # Errors
/// If a file is missing or malformed.
pub fn read(folder: &Path, part: &str) -> Result<(Matrix, Vec<u32>)> {
    let array = |name: &str| {
        ArrayFile::open(
            folder.join(format!("{part}-{name}-ubyte.gz")),
            &ReadOptions::default(),
        )?
        .read::<f64>()
    };
    let mut images = array("images-idx3")?.into_matrix();
    vector::scale(images.as_mut_slice(), 1.0 / 255.0);
    Ok((
        images,
        array("labels-idx1")?
            .as_slice()
            .iter()
            .map(|&digit| digit as u32)
            .collect(),
    ))
}
