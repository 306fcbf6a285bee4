use std::collections::BTreeMap;

use polyad_io::Result;
use polyad_io::model::{self, Metadata, ModelFile, Stored};
use polyad_tensor_core::{Precision, Tensor};
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

use crate::fixture::{assert_refused, config, counting};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Record {
    Text(String),
    Nested(Box<Record>),
    Empty,
    Pair(i16, char),
    Fields {
        flag: Option<bool>,
        table: BTreeMap<u8, Vec<i64>>,
        sizes: (u128, [usize; 2], ()),
    },
}

impl Stored for Record {
    const KIND: &'static str = "record";
    const VERSION: u32 = 2;
    const PRECISION: Precision = Precision::Double;
}

fn block(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u64).to_le_bytes(), bytes].concat()
}

/// A file as the manual lays it out, with a valid checksum.
fn container(kind: &str, version: u8, payload: &[u8]) -> Vec<u8> {
    let start = b"\x89POLYAD\n\x01\0\0\0".to_vec();
    let label = [
        block(kind.as_bytes()),
        vec![version, 0, 0, 0, 8],
        block(b"{}"),
    ]
    .concat();
    let bytes = [start, label, block(payload)].concat();
    [&bytes[..], &crc32fast::hash(&bytes).to_le_bytes()].concat()
}

fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn load<M: Stored>(bytes: Vec<u8>) -> Result<M> {
    ModelFile::from_bytes(bytes)?.load()
}

#[test]
fn the_bytes_are_those_of_the_manual() {
    let payload = words(&[1, 2, 2, 0, 1f64.to_bits()]);
    let bytes = model::to_bytes(&counting(&[2]), &Metadata::new()).unwrap();
    assert_eq!(bytes, container("tensor", 1, &payload));
}

#[test]
fn a_saved_model_loads_as_its_own_type_only() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.polyad");
    let x = counting(&[2, 3]).cast::<f32>();
    let metadata = Metadata::from_iter([("ridge".to_owned(), 0.1.into())]);
    model::save(&path, &x, &metadata).unwrap();

    let file = ModelFile::open(&path).unwrap();
    assert_eq!(
        (file.kind(), file.version(), file.precision()),
        ("tensor", 1, Precision::Single)
    );
    assert_eq!(file.metadata(), &metadata);
    assert_eq!(file.load::<Tensor<f32>>().unwrap(), x);
    assert_refused(
        file.load::<Tensor<f64>>(),
        "x.polyad: the model is stored in f32",
    );
    assert_refused(file.load::<Record>(), r#"kind "tensor", but "record""#);
}

#[test]
fn older_versions_load_and_newer_ones_do_not() {
    let empty = [2, 0, 0, 0];
    assert_eq!(
        load::<Record>(container("record", 1, &empty)).unwrap(),
        Record::Empty
    );
    assert_refused(
        load::<Record>(container("record", 3, &empty)),
        "record format has version 3",
    );
    let mut newer = container("record", 1, &empty);
    newer[8] = 2;
    assert_refused(
        ModelFile::from_bytes(newer),
        "container format has version 2",
    );
}

#[test]
fn every_truncation_and_every_changed_byte_is_an_error() {
    let whole = model::to_bytes(&counting(&[2, 3]), &Metadata::new()).unwrap();
    for at in 0..whole.len() {
        assert!(
            ModelFile::from_bytes(whole[..at].to_vec()).is_err(),
            "{at} bytes"
        );
        for flip in 1..=255 {
            let mut changed = whole.clone();
            changed[at] ^= flip;
            assert!(ModelFile::from_bytes(changed).is_err(), "byte {at}");
        }
    }
    assert_refused(
        ModelFile::from_bytes([whole, vec![0]].concat()),
        "after its checksum",
    );
}

#[test]
fn a_forged_payload_is_refused_under_a_valid_checksum() {
    let tensor = |payload: &[u64]| load::<Tensor>(container("tensor", 1, &words(payload)));
    for len in [9, 1 << 40, u64::MAX] {
        let text = [vec![0; 4], words(&[len, 0])].concat();
        assert_refused(
            load::<Record>(container("record", 2, &text)),
            "with 8 bytes left",
        );
        assert_refused(tensor(&[1, len, len, 0]), "with 8 bytes left");
    }
    assert_refused(tensor(&[1, 2, 1, 0]), "needs 2 entries");
    assert_refused(tensor(&[1, 1, 1, 0, 0]), "8 bytes follow");
    let bottomless = [1, 0, 0, 0].repeat(100_000);
    assert_refused(
        load::<Record>(container("record", 2, &bottomless)),
        "nested",
    );
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn every_shape_of_value_survives(
        text: String,
        (small, letter) in any::<(i16, char)>(),
        flag: Option<bool>,
        table in proptest::collection::btree_map(any::<u8>(), any::<Vec<i64>>(), 0..4),
        sizes: (u128, [usize; 2], ()),
    ) {
        let nested = Record::Nested(Box::new(Record::Text(text)));
        for record in [nested, Record::Pair(small, letter), Record::Fields { flag, table, sizes }] {
            let bytes = model::to_bytes(&record, &Metadata::new()).unwrap();
            prop_assert_eq!(load::<Record>(bytes).unwrap(), record);
        }
    }
}
