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
