//! Downloads, from a server on the loopback interface.

use std::fs;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::Result;
use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use tempfile::TempDir;
use xtask::data::{self, DataFile, Downloader, Store, sha256};

use crate::server::{Reply, Server};

const TEXT: &[u8] = b"one, two, three\n";

fn gzipped() -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(TEXT).unwrap();
    encoder.finish().unwrap()
}

fn shouted(original: &Path) -> Result<Vec<u8>> {
    Ok(fs::read(original)?.to_ascii_uppercase())
}

/// An empty store, and a server with good and bad copies of [`TEXT`].
struct Fixture {
    root: TempDir,
    server: Server,
}

impl Fixture {
    fn new() -> Self {
        let server = Server::start(|path| match path {
            "/plain" | "/mirror/toy/a.txt" => Reply::Whole(TEXT.to_vec()),
            "/packed.gz" => Reply::Whole(gzipped()),
            "/other" => Reply::Whole(b"something else".to_vec()),
            "/cut" => Reply::CutShort(TEXT.to_vec()),
            "/cut.gz" => Reply::Whole(gzipped()[..20].to_vec()),
            _ => Reply::NotFound,
        });
        let root = TempDir::new().unwrap();
        Self { root, server }
    }

    /// `a.txt`, said to be at `paths` of the server.
    fn file(&self, paths: &[&str]) -> DataFile {
        DataFile::fetched(
            "a.txt",
            &sha256(TEXT),
            paths.iter().map(|path| self.server.url(path)),
        )
    }

    fn fetch(&self, file: &DataFile, mirror: Option<&str>) -> Result<Vec<u8>> {
        Downloader::new(&Store::new(self.root.path()), mirror).fetch("toy", file)?;
        Ok(fs::read(self.root.path().join("toy").join(file.name()))?)
    }

    fn files_kept(&self) -> usize {
        fs::read_dir(self.root.path().join("toy")).map_or(0, Iterator::count)
    }
}

#[test]
fn a_good_file_is_kept_unpacked() -> Result<()> {
    for path in ["/plain", "/packed.gz"] {
        let fixture = Fixture::new();
        assert_eq!(fixture.fetch(&fixture.file(&[path]), None)?, TEXT);
        assert_eq!(fixture.files_kept(), 1);
    }
    Ok(())
}

#[test]
fn a_bad_file_leaves_nothing_and_names_the_cause() {
    for (path, cause) in [
        ("/other", "the sha256 is"),
        ("/absent", "404"),
        ("/cut", "curl: (18)"),
        ("/cut.gz", "damaged gzip"),
    ] {
        let fixture = Fixture::new();
        let message = format!(
            "{:#}",
            fixture.fetch(&fixture.file(&[path]), None).unwrap_err()
        );
        for part in ["toy/a.txt", path, cause] {
            assert!(message.contains(part), "{message}");
        }
        assert_eq!(fixture.files_kept(), 0);
    }
}

#[test]
fn addresses_are_tried_until_one_is_good() -> Result<()> {
    let fixture = Fixture::new();
    let file = fixture.file(&["/absent", "/other", "/plain", "/packed.gz"]);
    assert_eq!(fixture.fetch(&file, None)?, TEXT);
    assert_eq!(fixture.server.requests(), ["/absent", "/other", "/plain"]);
    Ok(())
}

#[test]
fn a_mirror_replaces_the_addresses() -> Result<()> {
    let fixture = Fixture::new();
    let mirror = fixture.server.url("/mirror/");
    assert_eq!(
        fixture.fetch(&fixture.file(&["/plain"]), Some(&mirror))?,
        TEXT
    );
    assert_eq!(fixture.server.requests(), ["/mirror/toy/a.txt"]);
    Ok(())
}

#[test]
fn a_file_that_is_there_is_left_alone() -> Result<()> {
    let fixture = Fixture::new();
    fs::create_dir(fixture.root.path().join("toy"))?;
    fs::write(fixture.root.path().join("toy/a.txt"), "mine")?;
    assert_eq!(fixture.fetch(&fixture.file(&["/plain"]), None)?, b"mine");
    assert!(fixture.server.requests().is_empty());
    Ok(())
}

#[test]
fn a_derived_file_is_checked_too() -> Result<()> {
    let fixture = Fixture::new();
    fixture.fetch(&fixture.file(&["/plain"]), None)?;

    let wrong = DataFile::derived("b.txt", &sha256(TEXT), "a.txt", shouted);
    let message = format!("{:#}", fixture.fetch(&wrong, None).unwrap_err());
    assert!(
        message.contains("deriving it from a.txt: the sha256 is"),
        "{message}"
    );
    assert_eq!(fixture.files_kept(), 1);

    let loud = b"ONE, TWO, THREE\n";
    let right = DataFile::derived("b.txt", &sha256(loud), "a.txt", shouted);
    assert_eq!(fixture.fetch(&right, None)?, loud);
    Ok(())
}

#[test]
#[ignore = "needs the data sets in POLYAD_DATA"]
fn a_mirror_of_the_real_data_gives_the_same_content() -> Result<()> {
    let original = Store::from_env();
    let served = original.root().to_owned();
    let server = Server::start(move |path| {
        fs::read(served.join(path.trim_start_matches('/'))).map_or(Reply::NotFound, Reply::Whole)
    });
    let root = TempDir::new()?;
    let copy = Store::new(root.path());
    let mirror = server.url("");

    for set in data::ALL {
        for file in (set.files)() {
            Downloader::new(&copy, Some(&mirror)).fetch(set.name, &file)?;
            // A gzipped file is packed anew, so only what it holds is the same.
            let read = |store: &Store| {
                let bytes = fs::read(store.folder(set).join(file.name()))?;
                if !file.name().ends_with(".gz") {
                    return Ok(bytes);
                }
                let mut plain = Vec::new();
                MultiGzDecoder::new(&bytes[..])
                    .read_to_end(&mut plain)
                    .map(|_| plain)
            };
            assert!(read(&copy)? == read(&original)?, "{} differs", file.name());
        }
    }
    let derived = "/ccds/climateP17.npy".to_owned();
    assert!(!server.requests().contains(&derived));
    Ok(())
}
