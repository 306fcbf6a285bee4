use polyad_io::{ReadOptions, write_csv};
use polyad_tensor_core::Tensor;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::fixture::{assert_refused, config, gzip, open, open_with, read};

const TABLE: &[&[f64]] = &[&[1.5, -2.0, 30.0], &[4.0, 5.25, 6.0]];
const NAN: f64 = f64::NAN;

#[track_caller]
fn check_with(text: impl AsRef<[u8]>, options: &ReadOptions, expected: &[&[f64]]) {
    let shown = String::from_utf8_lossy(text.as_ref());
    let file = open_with(text.as_ref(), "", options);
    let x = file
        .unwrap_or_else(|error| panic!("{shown:?}: {error}"))
        .read::<f64>()
        .unwrap();
    let rows: Vec<&[f64]> = x.as_slice().chunks(x.shape()[1]).collect();
    assert_eq!(format!("{rows:?}"), format!("{expected:?}"), "{shown:?}");
}

#[track_caller]
fn check(text: impl AsRef<[u8]>, expected: &[&[f64]]) {
    check_with(text, &ReadOptions::default(), expected);
}

#[test]
fn every_dialect_gives_the_same_numbers() {
    for text in [
        "1.5,-2,30\n4,5.25,6",
        "\u{feff}1.5,-2,30\r\n4,5.25,6\r\n",
        "1.5,-2,30\r4,5.25,6\r",
        "1.5;-2;30\n4;5.25;6\n",
        "1,5;−2;30\n4;5,25;6\n",
        "1.5\t-2\t30\n4\t5.25\t6\n",
        "1.5 | -2 | 30\n4 | 5.25 | 6\n",
        "# made by savetxt\n  1.5e+00 -2.0e+00  3.0D+01\n  4\t5.25 6\n",
        "1,5 -2 30\n4 5,25 6\n",
        "sep=;\n1,5;-2;30\n4;5,25;6\n",
        "\"1,5\",-2,30\n4,\"5,25\",6\n",
        "\"1.5\", \"-2\", \"30\"\n\"4\", \"5.25\", \"6\"\n",
        "\n1.5,-2,30,\n\n  \n4,5.25,6,\n,,,\n",
        ",,,\n,1.5,-2,30\n,4,5.25,6\n",
        "Rainfall\n1.5,-2,30\n4,5.25,6\n",
        "2020-01-01 10:00,1.5,-2,30\n2020-01-02 10:00,4,5.25,6\n",
        "Site 100\t1.5\t-2\t30\nSite 200\t4\t5.25\t6\n",
        "0,1,2\n1.5,-2.0,30.0\n4.0,5.25,6.0\n",
        ",0,1,2\n0,1.5,-2,30\n1,4,5.25,6\n",
        ",400,410,425\nmilk,1.5,-2,30\ntea,4,5.25,6\n",
        "1.5,-2,30,setosa\n4,5.25,6,virginica\n",
        "400nm,410nm,425nm\n1.5,-2,30\n4,5.25,6\n",
    ] {
        check(text, TABLE);
    }
}

#[test]
fn the_header_is_found_among_titles_and_labels() {
    let clean = "a,é,c\n1.5,-2,30\n4,5.25,6\n";
    let marked = || {
        format!("\u{feff}{clean}")
            .encode_utf16()
            .collect::<Vec<_>>()
    };
    let encoded = [
        marked().into_iter().flat_map(u16::to_le_bytes).collect(),
        marked().into_iter().flat_map(u16::to_be_bytes).collect(),
        clean.chars().map(|c| c as u8).collect(),
        gzip(clean.as_bytes()),
    ];
    let arranged = [
        clean,
        "Rainfall, by site\nYear,2024\n\na,é,c\n1.5,-2,30\n4,5.25,6\n",
        "Rainfall;;\n;;\na;é;c\nmm;mm;mm\n1,5;-2;30\n4;5,25;6\n",
        ",a,é,c\n7,1.5,-2,30\n3,4,5.25,6\n",
        "\"a\" \"é\" \"c\"\n\"1\" 1.5 -2 30\n\"2\" 4 5.25 6\n",
        "a,é,c\nx,1.5,-2,30\ny,4,5.25,6\n",
        "a,site,é,c,remark\n1.5,Ayr,-2,30,\n4,Wick,5.25,6,checked\n",
        "day,a,é,c\nMon,1.5,-2,30\nTue,4,5.25,6\nTotal,5.5,3.25,36\n",
        "date,site,a,é,c,\n1.2.2020,\"Ayr, UK\",1.5,-2,30,\n2.2.2020,Wick,4,5.25,6,\n",
    ];
    for bytes in encoded.into_iter().chain(arranged.map(Vec::from)) {
        check(&bytes, TABLE);
        assert_eq!(open(&bytes).unwrap().columns().unwrap(), ["a", "é", "c"]);
    }
}

#[test]
fn gaps_and_other_spellings_are_read() {
    check(
        "a,b,c\nNA,,null\n#N/A,nan,1\n",
        &[&[NAN; 3], &[NAN, NAN, 1.0]],
    );
    check(
        "a,b\n1,2\n,\n3,\n",
        &[&[1.0, 2.0], &[NAN, NAN], &[3.0, NAN]],
    );
    check("day,a,b\nMon,,\nTue,1,2\n", &[&[NAN, NAN], &[1.0, 2.0]]);
    check(
        "a\n1\n\"\"\n-inf\n",
        &[&[1.0], &[NAN], &[f64::NEG_INFINITY]],
    );
    check("a;b\n1.234,5;1 000\n", &[&[1234.5, 1000.0]]);
    check("a,b\n\"1,234.5\",True\n", &[&[1234.5, 1.0]]);
    check("a,b\n1,5\n2,25\n", &[&[1.0, 5.0], &[2.0, 25.0]]);
    check("Run 5\n1\n2\n3\n", &[&[1.0], &[2.0], &[3.0]]);
    check("7", &[&[7.0]]);
}

#[test]
fn what_was_skipped_is_noted() {
    let file = open(b"# raw\nRainfall\nday,a,b\nMon,1,2\nTue,3,4\n").unwrap();
    let notes = ["skipped a comment on line 1", "skipped a title on line 2"];
    assert_eq!(file.notes(), notes);
    for (text, note) in [
        ("n,a\nx,1\ny,2\nTotal,3\n", "skipped the totals on line 4"),
        ("a,id\n1,2\n2,4\n", r#"labels in column 2 ("id")"#),
        ("1\n\n2\n", "counted no row, on line 2"),
    ] {
        let notes = open(text.as_bytes()).unwrap().notes().join("; ");
        assert!(notes.contains(note), "{notes}");
    }
    assert!(open(b"a,b\n1,2\n").unwrap().notes().is_empty());
}

#[test]
fn faults_are_named_with_their_place() {
    for (text, words) in [
        ("a,b\n\n1,2\n# c\n3,4x\n5,6\n", r#"line 5, column 2: "4x""#),
        ("a,b\r\n1,2\r\nx,4\r\n", r#"line 3, column 1: "x""#),
        ("a,b\nx,2\n3,4\n5,6\n", r#"line 2, column 1: "x""#),
        ("1,2x,3\n4,5,6\n", r#"line 1: column 2 holds "2x""#),
        (
            "1,5,3\n4,5\n6,7,8\n",
            "line 2, column 3: the table has 3 columns",
        ),
        (
            "1,5\n4,5,6\n6,7,8\n",
            "line 1, column 3: the table has 3 columns",
        ),
        (
            "1,5,3\n4,5,6\n6,7,8,9\n",
            "line 3, column 4: the table has 3 columns",
        ),
        ("a,b\n5%,1\n6%,2\n", "line 2, column 1"),
        ("a;b\n1,5;2\n3.5;4\n", "decimal commas"),
        ("a,b\n1,2\n3,x\n", r#"line 3, column 2: "x""#),
        ("a,b\n1,1e999\n", "range of f64"),
        ("n,a\n\"x,1\ny\",2\n", "close the quote"),
        ("a,b\n", "no numbers"),
    ] {
        assert_refused(read(text.as_bytes()), words);
    }
}

#[test]
fn an_ambiguous_file_names_the_flag_that_settles_it() {
    let settle = |text: &str, flag, options: ReadOptions, expected| {
        assert_refused(read(text.as_bytes()), flag);
        check_with(text, &options, expected);
    };
    let new = ReadOptions::default;
    settle(
        "1,5\n2,25\n",
        "--decimal comma",
        new().decimal_comma(true),
        &[&[1.5], &[2.25]],
    );
    settle(
        "1,5\n",
        "--decimal point",
        new().decimal_comma(false),
        &[&[1.0, 5.0]],
    );
    settle("1,5\n", "--decimal", new().delimiter(b','), &[&[1.0, 5.0]]);
    settle(
        "1.234;5\n",
        "--decimal",
        new().decimal_comma(true),
        &[&[1234.0, 5.0]],
    );
    settle(
        "1,234\t5\n",
        "--decimal",
        new().decimal_comma(true),
        &[&[1.234, 5.0]],
    );
    settle(
        "0,1,2\n3,4,5\n",
        "--header",
        new().header(true),
        &[&[3.0, 4.0, 5.0]],
    );
    settle(
        "0\n0.5\n",
        "--header",
        new().header(false),
        &[&[0.0], &[0.5]],
    );
    settle(
        "site,2019,2020,2021\nAyr,1500,2100,1800\n",
        "--header",
        new().header(true),
        &[&[1500.0, 2100.0, 1800.0]],
    );
    settle(
        "Rain, mm\n1.5,-2,30\n4,5.25,6\n",
        "--skip-rows",
        new().skip_rows(1),
        TABLE,
    );
    settle(
        "a,b\n9,1,2\n5,3,4\n",
        "--index-columns",
        new().index_columns(1),
        &[&[1.0, 2.0], &[3.0, 4.0]],
    );
}

#[test]
fn written_numbers_are_short_and_names_stay_text() {
    let x = Tensor::from_vec(&[1, 2, 2], vec![0.1f32, 1e20, 1e-7, 3.0]).unwrap();
    let names = ["a,\"b\"", "=1+1", "-x", "2"].map(String::from);
    let mut bytes = Vec::new();
    write_csv(&mut bytes, x.view(), Some(&names)).unwrap();
    let expected = "\"a,\"\"b\"\"\",\"'=1+1\",\"'-x\",\"2\"\n0.1,1e20,1e-7,3.0\n";
    assert_eq!(str::from_utf8(&bytes).unwrap(), expected);
    assert!(write_csv(Vec::new(), x.view(), Some(&names[1..])).is_err());
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn what_is_written_reads_back(
        values in vec(prop_oneof![any::<f64>(), (0..3).prop_map(f64::from)], 16),
        (rows, width) in (1..5usize, 1..5usize),
        names in proptest::option::of(vec("[a-c][a-c0-9 ,;]{0,3}[0-9]|[0-9]{4}", 4)),
    ) {
        let x = Tensor::from_vec(&[rows, width], values[..rows * width].to_vec()).unwrap();
        let names = names.as_ref().map(|names| &names[..width]);
let mut bytes = Vec::new();
        write_csv(&mut bytes, x.view(), names).unwrap();
        let file = open(&bytes).unwrap();
        prop_assert_eq!(file.columns(), names);
        prop_assert_eq!(file.read::<f64>().unwrap(), x);
    }

    #[test]
    fn any_text_is_a_table_or_an_error(
        text in "([0-2]{1,3}|[-.,,;\t \"#aé\n\n\r]){0,40}",
        (header, labels) in (any::<Option<bool>>(), proptest::option::of(0..4usize)),
    ) {
        let options = header.into_iter().fold(ReadOptions::default(), ReadOptions::header);
        let options = labels.into_iter().fold(options, ReadOptions::index_columns);
        match open_with(text.as_bytes(), "", &options) {
            Ok(file) => prop_assert!(file.columns().is_none_or(|names| names.len() == file.shape()[1])),
            Err(error) => prop_assert!(error.path().is_some()),
        }
    }
}
