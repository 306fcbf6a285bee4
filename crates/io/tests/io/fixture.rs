//! Temporary files, and the checks that every topic uses.

use std::fmt::Debug;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use polyad_io::{ArrayFile, ReadOptions, Result};
use polyad_tensor_core::Tensor;
use proptest::test_runner::{Config, RngSeed};
use tempfile::NamedTempFile;

pub(crate) fn config() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Opens a file of `bytes`, with `suffix` after its name.
pub(crate) fn open_with(bytes: &[u8], suffix: &str, options: &ReadOptions) -> Result<ArrayFile> {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    ArrayFile::open(format!("{}{suffix}", file.path().display()), options)
}

pub(crate) fn open(bytes: &[u8]) -> Result<ArrayFile> {
    open_with(bytes, "", &ReadOptions::default())
}

pub(crate) fn read(bytes: &[u8]) -> Result<Tensor> {
    open(bytes)?.read()
}

pub(crate) fn read_member(bytes: &[u8], name: &str) -> Result<Tensor> {
    open_with(bytes, &format!(":{name}"), &ReadOptions::default())?.read()
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The tensor whose entries count up in row-major order.
pub(crate) fn counting(shape: &[usize]) -> Tensor {
    let entries = (0..shape.iter().product()).map(|i: usize| i as f64);
    Tensor::from_vec(shape, entries.collect()).unwrap()
}

/// The entries of `x`, first index fastest.
pub(crate) fn column_major(x: &Tensor) -> Vec<f64> {
    let reversed: Vec<usize> = (0..x.order()).rev().collect();
    x.view().permute(&reversed).unwrap().iter().collect()
}

#[track_caller]
pub(crate) fn assert_refused<T: Debug>(result: Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(
        message.contains(words),
        "{message:?} does not say {words:?}"
    );
}

/// The bytes of a file that `files/make.py` wrote.
pub(crate) fn kept(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/files/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub(crate) fn open_member(bytes: &[u8], name: &str) -> Result<ArrayFile> {
    open_with(bytes, &format!(":{name}"), &ReadOptions::default())
}

/// Each mode as its name and its labels, such as `site: Ayr Ely`.
pub(crate) fn spelt_modes(file: &ArrayFile) -> Vec<String> {
    let spell = |mode: &polyad_io::Mode| {
        let labels = mode.labels.iter().flat_map(|labels| labels.to_strings());
        let name = mode.name.iter().map(|name| format!("{name}:"));
        Vec::from_iter(name.chain(labels)).join(" ")
    };
    file.modes().iter().map(spell).collect()
}

/// The matrix that the kept sparse files hold.
pub(crate) fn sparse_matrix() -> Tensor {
    Tensor::from_vec(&[2, 4], vec![0.0, 1.0, 0.0, 0.0, 4.0, 0.0, 0.0, 7.0]).unwrap()
}
