use polyad_io::write_npy;
use polyad_tensor_core::{Precision, Tensor};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::fixture::{assert_refused, column_major, config, counting, gzip, open, read};

fn with_header(version: u8, header: &str, entries: &[u8]) -> Vec<u8> {
    let len = (header.len() as u32).to_le_bytes();
    let len = if version == 1 { &len[..2] } else { &len };
    [
        b"\x93NUMPY",
        &[version, 0][..],
        len,
        header.as_bytes(),
        entries,
    ]
    .concat()
}

fn npy(descr: &str, fortran: bool, shape: &[usize], entries: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let shape: String = shape.iter().map(|size| format!("{size},")).collect();
    let header =
        format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    with_header(1, &header, entries)
}

pub(crate) fn doubles(x: &Tensor, fortran: bool) -> Vec<u8> {
    let entries = if fortran {
        column_major(x)
    } else {
        x.as_slice().to_vec()
    };
    let bytes: Vec<u8> = entries.into_iter().flat_map(f64::to_le_bytes).collect();
    npy("<f8", fortran, x.shape(), &bytes)
}

fn x87(sign_and_exponent: u16, significand: u64, size: usize) -> Vec<u8> {
    let mut bytes = [
        &significand.to_le_bytes()[..],
        &sign_and_exponent.to_le_bytes(),
    ]
    .concat();
    bytes.resize(size, 0xab);
    bytes
}

#[test]
fn every_dtype_is_read_in_both_byte_orders() {
    let cases: [(&str, &[u8], f64); 19] = [
        ("b1", &[2], 1.0),
        ("i1", &(-5i8).to_le_bytes(), -5.0),
        ("i2", &(-300i16).to_le_bytes(), -300.0),
        ("i4", &(-70000i32).to_le_bytes(), -70000.0),
        ("i8", &i64::MIN.to_le_bytes(), i64::MIN as f64),
        ("u1", &[200], 200.0),
        ("u2", &60000u16.to_le_bytes(), 60000.0),
        ("u4", &4_000_000_000u32.to_le_bytes(), 4e9),
        ("u8", &(u64::MAX - 1).to_le_bytes(), u64::MAX as f64),
        ("f2", &0xc100u16.to_le_bytes(), -2.5),
        ("f2", &1u16.to_le_bytes(), 1.0 / 16_777_216.0),
        ("f2", &0x7bffu16.to_le_bytes(), 65504.0),
        ("f2", &0x7c00u16.to_le_bytes(), f64::INFINITY),
        ("f4", &0.75f32.to_le_bytes(), 0.75),
        ("f8", &0.1f64.to_le_bytes(), 0.1),
        ("f12", &x87(0xbfff, 3 << 62, 12), -1.5),
        ("f16", &x87(0x4001, 5 << 61, 16), 5.0),
        ("f16", &x87(16383 - 1074, 1 << 63, 16), 5e-324),
        ("f16", &x87(0, 0, 16), 0.0),
    ];
    for (code, little, value) in cases {
        let big: Vec<u8> = little.iter().rev().copied().collect();
        for (order, bytes) in [('<', little), ('>', &big)] {
            let file = open(&npy(&format!("{order}{code}"), false, &[1], bytes)).unwrap();
            assert_eq!(
                file.precision() == Precision::Single,
                matches!(code, "f2" | "f4")
            );
            assert_eq!(
                file.read::<f64>().unwrap().as_slice(),
                [value],
                "{order}{code}"
            );
        }
    }
}

#[test]
fn headers_may_be_of_any_version_and_spelling() {
    let header = r#"{"shape": (2L, 1L), "fortran_order":False,"descr":"|u1"}"#;
    for version in 1..=3 {
        assert_eq!(
            read(&with_header(version, header, &[0, 1])).unwrap(),
            counting(&[2, 1])
        );
    }
    assert_refused(read(&with_header(4, header, &[0, 1])), "version 4");
}

#[test]
fn what_is_not_an_array_of_real_numbers_is_refused() {
    for (descr, words) in [
        ("<c16", "complex"),
        ("|O", "objects"),
        ("<U3", "strings"),
        ("<M8[D]", "dates"),
    ] {
        assert_refused(read(&npy(descr, false, &[1], &[0; 16])), words);
    }
    assert_refused(
        read(&with_header(1, "{'descr': [('a', '<f8')]}", &[])),
        "structured",
    );
    assert_refused(
        read(&with_header(1, "{'descr': '<f8'}", &[])),
        "lacks the key",
    );
    assert_refused(
        read(&npy("<f8", false, &[3, 0], &[])),
        "mode 1 of shape 3x0 is empty",
    );
    assert_refused(read(&npy("|u1", false, &[1; 33], &[0])), "order 33");
    assert_refused(read(b"\x89HDF\r\n\x1a\n"), "HDF5");
    assert_refused(read(&[1, 2, 3]), "binary file");
    assert_refused(read(b""), "no numbers");
}

#[test]
fn sizes_that_the_file_does_not_back_are_refused_on_opening() {
    for shape in [[1 << 20, 1 << 17], [usize::MAX, usize::MAX]] {
        let file = npy("<f8", false, &shape, &[0; 8]);
        assert_refused(open(&file), "holds at most 8");
        assert_refused(open(&gzip(&file)), "holds at most");
    }
    assert_refused(open(b"\x93NUMPY\x02\x00\xff\xff\xff\xff"), "the limit is");
}

#[test]
fn a_file_that_is_too_short_or_too_long_is_refused() {
    for fortran in [false, true] {
        let whole = doubles(&counting(&[2, 3]), fortran);
        let packed = gzip(&whole);
        assert!((0..whole.len()).all(|len| read(&whole[..len]).is_err()));
        assert!((0..whole.len()).all(|len| read(&gzip(&whole[..len])).is_err()));
        assert!((0..packed.len()).all(|len| read(&packed[..len]).is_err()));
        assert_refused(read(&whole.repeat(2)), "more bytes");
        assert_refused(read(&gzip(&whole.repeat(2))), "more bytes");
    }
}

#[test]
fn overflow_names_the_entry_but_nan_and_infinity_pass() {
    let mut x = Tensor::from_vec(&[2, 2], vec![f64::NAN, f64::INFINITY, 0.0, 0.0]).unwrap();
    let narrowed = open(&doubles(&x, false)).unwrap().read::<f32>().unwrap();
    assert!(narrowed[[0, 0]].is_nan() && narrowed[[0, 1]].is_infinite());

    x[[1, 0]] = 1e300;
    for bytes in [
        doubles(&x, false),
        doubles(&x, true),
        b"0.5,0\n1e300,0".to_vec(),
    ] {
        let mut file = open(&bytes).unwrap();
        assert_refused(
            file.next_batch::<f32>(2),
            "[1, 0] is beyond the range of f32",
        );
        assert_refused(file.read::<f64>(), "no rows are left");
    }
    assert_refused(
        read(&npy("<f16", false, &[1], &x87(0x7000, 1 << 63, 16))),
        "range of f64",
    );
}

#[test]
fn arrays_longer_than_any_buffer_are_read() {
    let x = counting(&[9001, 3, 5]);
    for bytes in [doubles(&x, false), doubles(&x, true)] {
        assert_eq!(read(&gzip(&bytes)).unwrap(), x);
        assert_eq!(open(&bytes).unwrap().read::<f32>().unwrap(), x.cast());
    }
}

#[test]
fn the_writer_pads_its_header_as_numpy_does() {
    let mut bytes = Vec::new();
    write_npy(&mut bytes, counting(&[2]).cast::<f32>().view()).unwrap();
    let text = "{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }";
    let entries = [0, 0, 0, 0, 0, 0, 0x80, 0x3f];
    assert_eq!(bytes, with_header(1, &format!("{text:117}\n"), &entries));
}

proptest! {
    #![proptest_config(config())]


    #[test]
    fn batches_add_up_to_the_array(
        shape in vec(1..5usize, 0..5),
        rows in 1..6usize,
        fortran: bool,
        packed: bool,
    ) {
        let x = counting(&shape);
        let bytes = doubles(&x, fortran);
        let bytes = if packed { gzip(&bytes) } else { bytes };
        prop_assert_eq!(&read(&bytes).unwrap(), &x);

        let mut file = open(&bytes).unwrap();
let mut entries = Vec::new();
        prop_assert!(file.next_batch::<f64>(0).is_err());
        while let Some(batch) = file.next_batch::<f64>(rows).unwrap() {
            prop_assert!(batch.shape().first().is_none_or(|&size| size <= rows));
            entries.extend(batch.into_vec());
        }
        prop_assert_eq!(entries, x.as_slice());
    }

    #[test]
    fn a_strided_view_is_written_in_row_major_order(shape in vec(1..5usize, 2..5)) {
        let x = counting(&shape);
        let view = x.view().move_mode(0, 1).unwrap();
let mut bytes = Vec::new();
        write_npy(&mut bytes, view).unwrap();
        prop_assert_eq!(read(&bytes).unwrap(), view.to_tensor().unwrap());
    }

    #[test]
    fn a_damaged_header_never_yields_more_entries_than_bytes(at in 0..70usize, byte: u8) {
        let mut bytes = doubles(&counting(&[2, 3]), true);
        bytes[at] = byte;
        prop_assert!(read(&bytes).ok().is_none_or(|x| x.len() == 6));
    }
}
