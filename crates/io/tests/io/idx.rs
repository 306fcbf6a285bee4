use polyad_tensor_core::Precision;

use crate::fixture::{assert_refused, counting, gzip, open, read};

fn idx(code: u8, shape: &[u32], entries: &[u8]) -> Vec<u8> {
    let sizes = Vec::from_iter(shape.iter().flat_map(|size| size.to_be_bytes()));
    [&[0, 0, code, shape.len() as u8], &sizes[..], entries].concat()
}

#[test]
fn every_type_is_read_big_endian_gzipped_or_not() {
    let cases: [(u8, &[u8], f64); 6] = [
        (0x08, &[200], 200.0),
        (0x09, &[200], -56.0),
        (0x0b, &(-300i16).to_be_bytes(), -300.0),
        (0x0c, &(-70_000i32).to_be_bytes(), -70_000.0),
        (0x0d, &1.5f32.to_be_bytes(), 1.5),
        (0x0e, &0.1f64.to_be_bytes(), 0.1),
    ];
    for (code, entry, expected) in cases {
        let bytes = idx(code, &[2], &entry.repeat(2));
        for bytes in [gzip(&bytes), bytes] {
            assert_eq!(read(&bytes).unwrap().as_slice(), [expected; 2]);
            assert_eq!(
                open(&bytes).unwrap().precision() == Precision::Single,
                code == 0x0d
            );
        }
    }
}

#[test]
fn images_come_in_row_major_order_whole_or_in_batches() {
    let bytes = gzip(&idx(0x08, &[5, 3, 2], &Vec::from_iter(0..30)));
    assert_eq!(read(&bytes).unwrap(), counting(&[5, 3, 2]));
    let mut file = open(&bytes).unwrap();
    assert_eq!(file.next_batch(4).unwrap(), Some(counting(&[4, 3, 2])));
    assert_eq!(file.read::<f32>().unwrap().as_slice()[0], 24.0);
}

#[test]
fn pixels_that_spell_a_matlab_header_stay_pixels() {
    let mut bytes = idx(0x08, &[200], &[0; 200]);
    bytes[124..128].copy_from_slice(b"\0\x01IM");
    assert_eq!(read(&bytes).unwrap().shape(), [200]);
}

#[test]
fn a_file_of_another_length_than_it_declares_is_refused() {
    let whole = idx(0x0b, &[3, 2], &[1; 12]);
    for len in 3..whole.len() {
        assert_refused(read(&whole[..len]), "cut short");
        assert_refused(read(&gzip(&whole[..len])), "cut short");
    }
    let longer = [&whole[..], &[0]].concat();
    let huge = idx(0x0e, &[u32::MAX; 3], &[0; 8]);
    for (bytes, words) in [
        (longer, "more bytes"),
        (huge, "holds at most"),
        (idx(0x08, &[3, 0], &[]), "mode 1"),
        (idx(0x08, &[1; 33], &[0]), "33"),
    ] {
        assert_refused(read(&bytes), words);
        assert_refused(read(&gzip(&bytes)), words);
    }
}
