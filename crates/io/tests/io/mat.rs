use std::io::Write;
use std::path::PathBuf;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use polyad_io::{ArrayFile, ReadOptions, write_npy};
use polyad_tensor_core::{Precision, Tensor};

use crate::fixture::{assert_refused, column_major, counting, open, read, read_member};

const CELL: u32 = 1;
const DOUBLE: u32 = 6;

/// Writes the parts of a `.mat` file in one byte order.
#[derive(Clone, Copy)]
struct Mat {
    big: bool,
}

const LITTLE: Mat = Mat { big: false };

impl Mat {
    fn ordered<const N: usize>(self, mut little: [u8; N]) -> [u8; N] {
        if self.big {
            little.reverse();
        }
        little
    }

    fn words(self, words: impl IntoIterator<Item = u32>) -> Vec<u8> {
        words
            .into_iter()
            .flat_map(|word| self.ordered(word.to_le_bytes()))
            .collect()
    }

    fn element(self, kind: u32, bytes: &[u8]) -> Vec<u8> {
        let mut element = match bytes.len() as u32 {
            len @ 1..=4 => self.words([len << 16 | kind]),
            len => self.words([kind, len]),
        };
        element.extend(bytes);
        element.resize(element.len().next_multiple_of(8), 0);
        element
    }

    fn matrix(self, name: &str, flags: u32, shape: &[usize], content: &[u8]) -> Vec<u8> {
        let flags = self.element(6, &self.words([flags, 0]));
        let shape = self.element(5, &self.words(shape.iter().map(|&size| size as u32)));
        let name = self.element(1, name.as_bytes());
        self.element(14, &[&flags, &shape, &name, content].concat())
    }

    fn doubles(self, name: &str, x: &Tensor) -> Vec<u8> {
        let entries = column_major(x).into_iter();
        let bytes: Vec<u8> = entries
            .flat_map(|entry| self.ordered(entry.to_le_bytes()))
            .collect();
        self.matrix(name, DOUBLE, x.shape(), &self.element(9, &bytes))
    }

    fn compressed(self, variable: &[u8]) -> Vec<u8> {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(variable).unwrap();
        let bytes = encoder.finish().unwrap();
        [self.words([15, bytes.len() as u32]), bytes].concat()
    }

    fn file(self, variables: &[u8]) -> Vec<u8> {
        let text = format!("{:124}", "MATLAB 5.0 MAT-file");
        [
            text.as_bytes(),
            &self.ordered([0, 1]),
            &self.ordered(*b"IM"),
            variables,
        ]
        .concat()
    }
}

#[test]
fn variables_are_read_in_both_byte_orders_compressed_or_not() {
    let x = counting(&[7, 30, 4]);
    let y = counting(&[1, 3]);
    for mat in [LITTLE, Mat { big: true }] {
        let variables = [
            mat.compressed(&mat.doubles("x", &x)),
            mat.doubles("second", &y),
        ];
        let file = mat.file(&variables.concat());
        assert_eq!(read_member(&file, "x").unwrap(), x);
        assert_eq!(read_member(&file, "second").unwrap(), y);
        assert_refused(read(&file), "several arrays: x, second");
    }
}

#[test]
fn the_class_gives_the_precision_whatever_the_storage() {
    let logical = 0x200 | 9;
    for (flags, precision) in [
        (DOUBLE, Precision::Double),
        (7, Precision::Single),
        (logical, Precision::Double),
    ] {
        let variable = LITTLE.matrix("x", flags, &[2, 2], &LITTLE.element(2, &[0, 1, 0, 1]));
        let file = open(&LITTLE.file(&variable)).unwrap();
        assert_eq!(file.precision(), precision);
        assert_eq!(file.read::<f32>().unwrap().as_slice(), [0.0, 0.0, 1.0, 1.0]);
    }
}

#[test]
fn a_cell_vector_is_stacked() {
    let x = counting(&[3, 2, 4]);
    let cell = |i| LITTLE.doubles("", &x.view().select(0, i).unwrap().to_tensor().unwrap());
    let cells: Vec<u8> = (0..3).flat_map(cell).collect();
    for shape in [[3, 1], [1, 3]] {
        assert_eq!(
            read(&LITTLE.file(&LITTLE.matrix("c", CELL, &shape, &cells))).unwrap(),
            x
        );
    }
}

#[test]
fn what_is_not_a_real_array_is_refused() {
    let check = |flags, shape: &[usize], content: &[u8], words| {
        assert_refused(
            read(&LITTLE.file(&LITTLE.matrix("x", flags, shape, content))),
            words,
        );
    };
    let one = LITTLE.doubles("", &counting(&[1, 1]));
    let two = LITTLE.doubles("", &counting(&[1, 2]));
    let deep = (0..50).fold(one.clone(), |inner, _| {
        LITTLE.matrix("", CELL, &[1, 1], &inner)
    });
    check(0x800 | DOUBLE, &[1, 1], &[], "complex");
    check(16, &[1, 1], &[], "object");
    check(4, &[1, 1], &[], "text");
    check(DOUBLE, &[0, 0], &[], "empty");
    check(
        DOUBLE,
        &[1 << 30, 1 << 30],
        &LITTLE.element(9, &[0; 8]),
        "do not fit their shape",
    );
    check(CELL, &[1 << 30, 1], &one, "cut short");
    check(CELL, &[2, 2], &one.repeat(4), "a 2x2 cell array");
    check(
        CELL,
        &[2, 1],
        &[one, two].concat(),
        "cell 2, which is 1x2 while cell 1 is 1x1",
    );
    check(CELL, &[1, 1], &deep, "nested");

    let hdf5 = format!("{:124}\0\x02IM", "MATLAB 7.3 MAT-file");
    assert_refused(read(hdf5.as_bytes()), "v7.3");
}

#[test]
fn damage_is_refused_or_keeps_the_size() {
    let variable = LITTLE.matrix(
        "c",
        CELL,
        &[2, 1],
        &LITTLE.doubles("", &counting(&[2, 3])).repeat(2),
    );
    for whole in [
        LITTLE.file(&variable),
        LITTLE.file(&LITTLE.compressed(&variable)),
    ] {
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 0x84;
            assert!(
                read(&flipped).ok().is_none_or(|x| x.len() == 12),
                "byte {at}"
            );
            // A few bytes of the opening text pass for CSV.
            assert!(at < 19 || read(&whole[..at]).is_err(), "{at} bytes");
        }
    }
}

#[test]
#[ignore = "needs the climate data in POLYAD_DATA"]
fn the_climate_series_convert_to_the_bytes_that_numpy_wrote() {
    let folder = PathBuf::from(std::env::var_os("POLYAD_DATA").unwrap()).join("ccds");
    let file = ArrayFile::open(
        folder.join("climateP17.mat:series"),
        &ReadOptions::default(),
    );
    let series = file.unwrap().read::<f64>().unwrap();
    assert_eq!(series.shape(), [17, 125, 156]);

    let mut bytes = Vec::new();
    write_npy(&mut bytes, series.view().permute(&[2, 0, 1]).unwrap()).unwrap();
    assert!(bytes == std::fs::read(folder.join("climateP17.npy")).unwrap());
}

#[test]
#[ignore = "needs the amino acids in POLYAD_DATA"]
fn the_amino_acids_need_no_name_and_come_with_their_wavelengths() {
    let path = PathBuf::from(std::env::var_os("POLYAD_DATA").unwrap()).join("amino/claus.mat");
    let file = ArrayFile::open(path, &ReadOptions::default()).unwrap();
    assert_eq!(file.shape(), [5, 201, 61]);
    let emission = polyad_io::Labels::Integers((250..=450).collect());
    assert_eq!(file.modes()[1].labels, Some(emission));
    assert_eq!(file.modes()[2].name.as_deref(), Some("ExAx"));
}
