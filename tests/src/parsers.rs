//! What the fuzz targets do with their bytes. Any error is a right answer; a panic, a hang or a
//! huge allocation is not.

use std::path::{Path, PathBuf};

use polyad_io::sequences::{self, Format};
use polyad_io::{
    ArrayFile, ModelFile, Positions, ReadOptions, documents, read_text_column, treebank, tu,
};
use tempfile::TempDir;

/// Feeds bytes to a family of readers, and tells whether one of them accepted.
pub type Target = fn(&[u8]) -> bool;

/// Each target, under the name of its folder in `fuzz/inputs`. Bytes without the mark of a target's
/// format are passed over, since they would spend its runs in the reader of tables.
pub const TARGETS: [(&str, Target); 13] = [
    ("npy", |bytes| {
        bytes.starts_with(b"\x93NUMPY") && array(bytes)
    }),
    ("npz", |bytes| {
        bytes.starts_with(b"PK\x03\x04") && array(bytes)
    }),
    ("idx", |bytes| {
        matches!(bytes, [0, 0, ..] | [0x1f, 0x8b, ..]) && array(bytes)
    }),
    ("mat", |bytes| {
        matches!(bytes.get(126..128), Some(b"IM" | b"MI")) && array(bytes)
    }),
    ("mat4", |bytes| bytes.get(3) == Some(&0) && array(bytes)),
    ("octave", |bytes| {
        bytes.starts_with(b"#") && bytes.windows(7).any(|text| text == b"# name:") && array(bytes)
    }),
    ("listing", listing),
    ("csv", csv),
    ("strings", strings),
    ("trees", trees),
    ("graphs", graphs),
    ("documents", documents),
    ("model", model),
];

/// Runs the target `name`. Panics if there is none.
pub fn run(name: &str, bytes: &[u8]) -> bool {
    let (_, target) = TARGETS
        .iter()
        .find(|target| target.0 == name)
        .expect("a known target");
    target(bytes)
}

fn file(bytes: &[u8]) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let path = folder.path().join("input");
    std::fs::write(&path, bytes).expect("a temporary file");
    (folder, path)
}

/// Reads the array whole and in batches, which must agree.
fn read(path: &Path, options: &ReadOptions) -> polyad_io::Result<()> {
    let file = ArrayFile::open(path, options)?;
    // A sparse file may rightly stand for more zeros than a fuzzer has time for.
    let len = file
        .shape()
        .iter()
        .fold(1usize, |len, &size| len.saturating_mul(size));
    if file.sparse().is_some() && len > 1 << 20 {
        return Ok(());
    }
    let whole = file.read::<f32>()?;
    let mut file = ArrayFile::open(path, options)?;
    let mut entries = Vec::new();
    let rows = whole.shape().first().map_or(1, |rows| rows.div_ceil(3));
    while let Some(batch) = file
        .next_batch::<f32>(rows)
        .expect("what reads whole reads in batches")
    {
        entries.extend(batch.into_vec());
    }
    assert!(
        entries
            .into_iter()
            .map(f32::to_bits)
            .eq(whole.as_slice().iter().map(|entry| entry.to_bits()))
    );
    Ok(())
}

fn array(bytes: &[u8]) -> bool {
    let (_folder, path) = file(bytes);
    [path.clone(), path.with_file_name("input:x")]
        .iter()
        .any(|path| read(path, &ReadOptions::default()).is_ok())
}

/// Under this name, any text that begins with an index is read as coordinates.
fn listing(bytes: &[u8]) -> bool {
    let (_folder, path) = file(bytes);
    let named = path.with_extension("tns");
    std::fs::rename(path, &named).expect("a temporary file");
    let options = ReadOptions::default().absent_as_gaps(bytes.len().is_multiple_of(2));
    read(&named, &options).is_ok()
}

fn csv(bytes: &[u8]) -> bool {
    let (_folder, path) = file(bytes);
    let detected = ReadOptions::default();
    let given = match bytes.len() % 4 {
        0 => detected.clone().header(true).skip_rows(1),
        1 => detected
            .clone()
            .delimiter(b' ')
            .decimal_comma(true)
            .index_columns(2),
        2 => detected.clone().modes(["1", "2"]),
        _ => detected.clone().long(true),
    };
    let _ = read_text_column(&path, &detected);
    let _ = Positions::read(&path, 2, &detected);
    read(&path, &detected).is_ok() | read(&path, &given).is_ok()
}

fn strings(bytes: &[u8]) -> bool {
    let (_folder, path) = file(bytes);
    let formats = [None, Some(Format::Words), Some(Format::Chars)].map(|format| {
        let read = sequences::read_sequences(&path, format);
        read.map(|(strings, alphabet)| {
            assert_eq!(
                alphabet
                    .read(&path)
                    .expect("its own alphabet reads a file")
                    .strings,
                strings
            )
        })
    });
    formats[0].is_ok()
        | sequences::read_answers(&path, 4).is_ok()
        | sequences::read_pautomac_model(&path).is_ok()
}

fn trees(bytes: &[u8]) -> bool {
    let (_folder, path) = file(bytes);
    let penn = treebank::read_treebank(&path).map(|trees| {
        trees
            .iter()
            .for_each(|tree| drop((tree.to_string(), tree.brackets())))
    });
    let binary = treebank::read_trees(&path)
        .and_then(|(_, alphabet)| treebank::read_trees_with(&path, &alphabet));
    penn.is_ok() | binary.is_ok() | treebank::read_sentences(&path).is_ok()
}

/// `|` parts the files of the set.
fn graphs(bytes: &[u8]) -> bool {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let names = [
        "A",
        "graph_indicator",
        "node_labels",
        "edge_labels",
        "graph_labels",
    ];
    for (name, part) in names.iter().zip(bytes.split(|&byte| byte == b'|')) {
        std::fs::write(folder.path().join(format!("SET_{name}.txt")), part)
            .expect("a temporary file");
    }
    tu::read_graphs(folder.path()).is_ok()
}

fn documents(bytes: &[u8]) -> bool {
    let (_folder, path) = file(bytes);
    let reader = documents::Reader::default();
    let _ = documents::read_vocabulary(&path)
        .and_then(|words| reader.clone().vocabulary(words).read(&path));
    reader.read(&path).is_ok()
}

/// The checksum is made right, so that the payload is reached, and a model that loads is used.
fn model(bytes: &[u8]) -> bool {
    let body = &bytes[..bytes.len().saturating_sub(4)];
    let sealed = [body, &crc32fast::hash(body).to_le_bytes()].concat();
    ModelFile::from_bytes(sealed).is_ok_and(|file| crate::outputs(&file).is_ok())
}
