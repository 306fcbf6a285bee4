//! The treebank: joining its documents from a server on the loopback interface, and its genres.

use std::fs;

use anyhow::Result;
use xtask::data::{DataFile, Downloader, Store, sha256, treebank};

use crate::server::{Reply, Server};

#[test]
fn documents_are_joined_and_checked_as_a_whole() -> Result<()> {
    const WHOLE: &[u8] = b"(A a)\n\n(B b)\n\n";
    let server = Server::start(|path| match path {
        "/a" => Reply::Whole(b"\n(A a)\r\n".to_vec()),
        "/b" => Reply::Whole(b"(B b)".to_vec()),
        "/mirror/toy/all.ptb" => Reply::Whole(WHOLE.to_vec()),
        _ => Reply::NotFound,
    });
    let fetch = |parts: [&str; 2], mirror: Option<&str>| -> Result<Vec<u8>> {
        let root = tempfile::tempdir()?;
        let file = DataFile::joined(
            "all.ptb",
            &sha256(WHOLE),
            parts.map(|path| server.url(path)),
        );
        Downloader::new(&Store::new(root.path()), mirror).fetch("toy", &file)?;
        Ok(fs::read(root.path().join("toy/all.ptb"))?)
    };
    assert_eq!(fetch(["/a", "/b"], None)?, WHOLE);
    assert_eq!(fetch(["/c", "/c"], Some(&server.url("/mirror")))?, WHOLE);
    assert!(fetch(["/b", "/a"], None).is_err() && fetch(["/a", "/c"], None).is_err());
    Ok(())
}

#[test]
#[ignore = "needs treebank in POLYAD_DATA"]
fn the_genres_hold_every_token() -> Result<()> {
    let folder = Store::from_env().folder(&treebank::SET);
    for (split, tokens) in [("train", 76_760), ("dev", 10_631), ("test", 10_972)] {
        let genres = treebank::genres(&folder, split)?;
        assert!(genres.iter().map(|genre| &genre.0).eq([
            "academic",
            "bio",
            "court",
            "interview",
            "news",
            "voyage"
        ]));
        assert_eq!(
            genres
                .iter()
                .flat_map(|genre| &genre.1)
                .map(Vec::len)
                .sum::<usize>(),
            tokens
        );
    }
    Ok(())
}
