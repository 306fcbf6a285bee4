//! Structs, objects and sparse matrices in each version of MATLAB's format, and Octave's text.

use polyad_io::Order;
use polyad_tensor_core::Precision;

use crate::fixture::*;

fn versions() -> Vec<Vec<u8>> {
    let v73 = cfg!(feature = "hdf5").then(|| kept("v73.mat.gz"));
    [kept("v5.mat")].into_iter().chain(v73).collect()
}

#[test]
fn a_name_leads_through_fields_and_cells() {
    for bytes in versions() {
        for name in ["eem", "eem.X", "set", "set.data", "runs", "runs.x"] {
            assert_eq!(
                read_member(&bytes, name).unwrap(),
                counting(&[3, 5, 4]),
                "{name}"
            );
        }
        assert_eq!(read_member(&bytes, "runs.x{1}").unwrap(), counting(&[5, 4]));
        assert_eq!(
            open_member(&bytes, "eem").unwrap().precision(),
            Precision::Single
        );
        for name in ["sparse", "listed"] {
            assert_eq!(read_member(&bytes, name).unwrap(), sparse_matrix());
        }
        assert_refused(read(&bytes), "set.data");
        assert_refused(read_member(&bytes, "eem.Y"), "eem.X");
        assert_refused(read_member(&bytes, "runs.x{4}"), "with 3 cells");
        assert_refused(read_member(&bytes, "z"), "complex");
    }
}

#[test]
fn modes_are_labelled_by_a_data_set_or_by_the_vectors_beside_them() {
    for bytes in versions() {
        let set = open_member(&bytes, "set").unwrap();
        let expected = [
            "River: Eyre Oise Tarn",
            "Emission: 300 301 302 303 304",
            "Delay: 0 0.5 1 1.5",
        ];
        assert_eq!(spelt_modes(&set), expected);
        assert!(set.notes()[0].contains("includes 2 of the 3"));
        let eem = open_member(&bytes, "eem").unwrap();
        assert_eq!(
            spelt_modes(&eem),
            ["files: Eyre Oise Tarn", "Em: 300 301 302 303 304", ""]
        );
    }
}

#[test]
fn version_4_is_read_and_folded_by_columns() {
    let bytes = kept("v4.mat");
    assert_eq!(read_member(&bytes, "x").unwrap(), counting(&[5, 4]));
    assert_eq!(read_member(&bytes, "sparse").unwrap(), sparse_matrix());
    assert_refused(read_member(&bytes, "text"), "text");
    assert_refused(read(&bytes[..100]), "cut short");
    for (order, row) in [
        (None, [0.0, 2.0, 1.0, 3.0]),
        (Some(Order::RowMajor), [0.0, 1.0, 2.0, 3.0]),
    ] {
        let file = open_member(&bytes, "x").unwrap().fold_rows(&[2, 2], order);
        assert_eq!(file.unwrap().read::<f64>().unwrap().as_slice()[..4], row);
    }
}

fn octave(variables: &[(&str, &str)]) -> Vec<u8> {
    let variables = variables
        .iter()
        .map(|(name, rest)| format!("# name: {name}\n# type: {rest}\n\n\n"));
    format!(
        "# Created by Octave 9.2.0\n{}",
        String::from_iter(variables)
    )
    .into_bytes()
}

const MATRIX: &str = "matrix\n# rows: 2\n# columns: 3\n 0 1 2\n 3 4 5";

#[test]
fn the_variables_of_octave_stay_apart() {
    let structure =
        format!("scalar struct\n# ndims: 2\n 1 1\n# length: 1\n# name: m\n# type: {MATRIX}");
    let cell = format!("# name: <cell-element>\n# type: {MATRIX}\n\n");
    let cells = format!("cell\n# rows: 1\n# columns: 2\n{cell}{cell}");
    let bytes = octave(&[
        ("a", MATRIX),
        ("f", "function handle\n@<anonymous>\n@(x) x"),
        ("t", "int32 matrix\n# ndims: 3\n 1 2 2\n 0\n 2\n 1\n 3"),
        ("s", &structure),
        ("c", &cells),
        (
            "p",
            "sparse matrix\n# nnz: 3\n# rows: 2\n# columns: 4\n2 1 4\n1 2 1\n2 4 7",
        ),
        ("z", "complex scalar\n(1,2)"),
    ]);
    for name in ["a", "s", "s.m", "c{2}"] {
        assert_eq!(read_member(&bytes, name).unwrap(), counting(&[2, 3]));
    }
    assert_eq!(read_member(&bytes, "t").unwrap(), counting(&[1, 2, 2]));
    assert_eq!(read_member(&bytes, "p").unwrap(), sparse_matrix());
    assert_refused(read(&bytes), "several arrays: a, t, s.m, c, p, z");
    assert_refused(
        read(&octave(&[("a", &MATRIX[..MATRIX.len() - 2])])),
        "6 entries are declared",
    );
}

#[test]
fn only_a_vector_that_is_plainly_an_axis_labels_a_mode() {
    let axis = "double_range\n# base, limit, increment\n10 30 10";
    let names = "string\n# elements: 2\n# length: 3\nAyr\n# length: 3\nBa ";
    let file = open(&octave(&[("x", MATRIX), ("nm", axis), ("site", names)])).unwrap();
    assert_eq!(spelt_modes(&file), ["site: Ayr Ba", "nm: 10 20 30"]);

    let twice = open(&octave(&[("x", MATRIX), ("a", axis), ("b", axis)])).unwrap();
    assert_eq!(spelt_modes(&twice), ["", ""]);
    let square = "matrix\n# rows: 3\n# columns: 3\n1 2 3\n4 5 6\n7 8 9";
    assert_eq!(
        spelt_modes(&open(&octave(&[("x", square), ("a", axis)])).unwrap()),
        ["", ""]
    );
    let response = "matrix\n# rows: 1\n# columns: 3\n 2 9 4";
    assert_refused(
        open(&octave(&[("x", MATRIX), ("y", response)])),
        "several arrays",
    );
}

#[test]
fn the_axes_beside_a_matrix_label_the_modes_of_its_fold() {
    let row = " 1 5 2".repeat(4);
    let unfolded = format!("matrix\n# rows: 2\n# columns: 12\n{row}\n{row}");
    let three = "matrix\n# rows: 1\n# columns: 3\n 10 20 30";
    let four = "matrix\n# rows: 1\n# columns: 4\n 8 7 6 5";
    let bytes = octave(&[("x", &unfolded), ("em", three), ("ex", four)]);
    let folded = |shape: &[usize]| open_member(&bytes, "x").unwrap().fold_rows(shape, None);
    assert_eq!(
        spelt_modes(&folded(&[3, 4]).unwrap()),
        ["", "em: 10 20 30", "ex: 8 7 6 5"]
    );
    assert_eq!(spelt_modes(&folded(&[2, 6]).unwrap()), ["", "", ""]);
}
