use std::{fs, io};

use polyad_io::{
    ArrayFile, Metadata, ReadOptions, check_array_path, save_array, save_bundle, write_atomically,
};
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::fixture::{assert_refused, counting, read, read_member};

#[test]
fn the_extension_chooses_the_format() {
    let folder = tempdir().unwrap();
    let x = counting(&[3, 2]);
    let formats: [(&str, &[u8]); 4] = [
        ("npy", b"\x93NUMPY"),
        ("npz", b"PK"),
        ("CSV", b"0.0,1.0\n"),
        ("tsv", b"0.0\t1.0\n"),
    ];
    for (extension, start) in formats {
        for (suffix, start) in [("", start), (".gz", b"\x1f\x8b")] {
            let path = folder.path().join(format!("x.{extension}{suffix}"));
            save_array(&path, x.view(), None).unwrap();
            let bytes = fs::read(&path).unwrap();
            assert!(bytes.starts_with(start), "{path:?}");
            assert_eq!(read(&bytes).unwrap(), x);
        }
    }
    for name in ["x", "x.gz", "x.xlsx"] {
        assert_refused(check_array_path(name), ".npy, .npz, .csv or .tsv");
    }
}

#[test]
fn a_bundle_holds_named_arrays() {
    let folder = tempdir().unwrap();
    let core = counting(&[2, 1, 2]);
    let bias = counting(&[]);
    let arrays = [
        ("core".to_owned(), core.view()),
        ("bias".to_owned(), bias.view()),
    ];
    let save = |name: &str, key: &str| {
        let path = folder.path().join(name);
        let metadata = Metadata::from_iter([(key.to_owned(), json!("rrr"))]);
        save_bundle(&path, &arrays, &metadata).map(|()| fs::read(path).unwrap())
    };
    assert_eq!(
        read_member(&save("b.npz", "method").unwrap(), "core").unwrap(),
        core
    );
    let object: Value = serde_json::from_slice(&save("b.json", "method").unwrap()).unwrap();
    assert_eq!(
        object,
        json!({"method": "rrr", "core": [[[0.0, 1.0]], [[2.0, 3.0]]], "bias": 0.0})
    );
    assert_refused(save("b.json", "core"), r#""core" is used twice"#);
    assert_refused(save("b.csv", "method"), ".npz or .json");
}

#[test]
fn a_failed_save_leaves_the_old_file_and_nothing_else() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("x");
    fs::write(&path, "old").unwrap();
    let result = write_atomically(&path, |writer| {
        writer.write_all(&[0; 100_000])?;
        Err(io::Error::other("the disk is full"))
    });
    assert_refused(result, "x: the disk is full");
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn a_save_follows_links_and_keeps_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempdir().unwrap();
    let [link, target, plain] = ["link", "target", "plain"].map(|name| folder.path().join(name));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    symlink("target", &link).unwrap();
    fs::write(&plain, "").unwrap();

    write_atomically(&link, |writer| writer.write_all(b"one")).unwrap();
    assert_eq!(mode(&target), mode(&plain));
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    write_atomically(&link, |writer| writer.write_all(b"two")).unwrap();
    assert!(link.is_symlink());
    assert_eq!(
        (mode(&target), fs::read(&target).unwrap()),
        (0o640, b"two".to_vec())
    );
}

#[cfg(unix)]
#[test]
fn a_pipe_is_written_and_read_directly() {
    use std::os::fd::AsRawFd;

    let (reader, writer) = io::pipe().unwrap();
    let x = counting(&[2, 3]);
    let name = |descriptor: &dyn AsRawFd| format!("/dev/fd/{}", descriptor.as_raw_fd());
    write_atomically(name(&writer), |pipe| polyad_io::write_npy(pipe, x.view())).unwrap();
    let file = ArrayFile::open(name(&reader), &ReadOptions::default()).unwrap();
    drop(writer);
    assert_eq!(file.read::<f64>().unwrap(), x);
}
