//! Damaged files: whatever the bytes, a reader answers or refuses.

use std::fs;
use std::path::Path;

use anyhow::Result;
use polyad_io::ModelFile;
use polyad_tests::parsers::TARGETS;

/// `fuzz/inputs` holds the seeds, which are valid, and under `found-` what once made a target fail.
#[test]
fn seeds_are_read_and_neither_their_pieces_nor_findings_panic() -> Result<()> {
    for (name, target) in TARGETS {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../fuzz/inputs")
            .join(name);
        for entry in fs::read_dir(folder)? {
            let (bytes, path) =
                entry.and_then(|entry| Ok((fs::read(entry.path())?, entry.path())))?;
            let is_finding = path
                .file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with("found-"));
            assert!(target(&bytes) || is_finding, "{path:?}");
            (0..bytes.len())
                .step_by(1 + bytes.len() / 100)
                .for_each(|len| _ = target(&bytes[..len]));
        }
    }
    Ok(())
}

#[test]
fn every_truncation_and_every_flipped_byte_of_every_kind_of_model_is_an_error() -> Result<()> {
    for entry in fs::read_dir(polyad_tests::models())? {
        let bytes = fs::read(entry?.path())?;
        for at in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[at] ^= [1, 0x80, 0xff][at % 3];
            assert!(
                ModelFile::from_bytes(flipped).is_err()
                    && ModelFile::from_bytes(bytes[..at].to_vec()).is_err()
            );
        }
    }
    Ok(())
}
