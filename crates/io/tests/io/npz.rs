use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::fixture::{assert_refused, counting, gzip, open, read, read_member};
use crate::npy::doubles;

const METHODS: [CompressionMethod; 2] = [CompressionMethod::Stored, CompressionMethod::Deflated];

fn archive(method: CompressionMethod, members: &[(&str, &[usize])]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, shape) in members {
        let options = SimpleFileOptions::default().compression_method(method);
        writer.start_file(*name, options).unwrap();
        writer.write_all(&doubles(&counting(shape), false)).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

#[test]
fn members_are_chosen_by_name() {
    for method in METHODS {
        let bytes = archive(method, &[("x.npy", &[2, 3]), ("y:1.npy", &[4])]);
        assert_eq!(read_member(&bytes, "x").unwrap(), counting(&[2, 3]));
        assert_eq!(read_member(&gzip(&bytes), "y:1").unwrap(), counting(&[4]));
        assert_refused(read(&bytes), "several arrays: x, y:1");
        assert_refused(
            read_member(&bytes, "z"),
            r#"no array "z"; the file holds x, y:1"#,
        );
        assert_refused(
            read(&archive(method, &[("xl/workbook.xml", &[1])])),
            "workbook",
        );
    }
    assert_refused(read_member(b"1.5,2", "x"), "leave out `:x`");
}

#[test]
fn the_only_member_needs_no_name_and_comes_in_batches() {
    for method in METHODS {
        let mut file = open(&archive(method, &[("x.npy", &[3, 2])])).unwrap();
        assert_eq!(file.next_batch(2).unwrap(), Some(counting(&[2, 2])));
        assert_eq!(file.read::<f64>().unwrap().as_slice(), [4.0, 5.0]);
    }
}

#[test]
fn damage_is_refused_or_harmless() {
    for method in METHODS {
        let whole = archive(method, &[("x.npy", &[2, 3])]);
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 0x81;
            assert!(
                read(&flipped).ok().is_none_or(|x| x == counting(&[2, 3])),
                "byte {at}"
            );
            assert!(read(&whole[..at]).is_err(), "{at} bytes");
        }
    }
}
