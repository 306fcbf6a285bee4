//! The names and labels of tables, in each format and in folders.

use polyad_io::{
    ArrayFile, Cell, Labels, Mode, ReadOptions, read_text_column, save_array, save_labelled,
    write_table,
};
use proptest::prelude::*;

use crate::fixture::{assert_refused, config, counting, open, open_with};

/// What was read, and its entries.
fn describe(file: ArrayFile) -> String {
    format!(
        "{} {:?}",
        file.summary(),
        file.read::<f64>().unwrap().as_slice()
    )
}

#[test]
fn labels_are_not_data() {
    for (text, modes) in [
        (
            "land,1990,2015\nA,1.5,2\nB,3.5,4\n",
            r#"land: "A" to "B"; 1990 to 2015"#,
        ),
        (",250,262\n300,1.5,2\n305,3.5,4\n", "300 to 305; 250 to 262"),
        (
            "nm,250.5,262\n300,1.5,2\n305,3.5,4\n",
            "nm: 300 to 305; 250.5 to 262",
        ),
        (
            "patient_id,a,b\n17,1.5,2\n4,3.5,4\n",
            r#"patient_id: 17 to 4; "a" to "b""#,
        ),
        (
            "hue,a,b\n#ff0001,1.5,2\nTotal,3.5,4\n",
            r##"hue: "#ff0001" to "Total"; "a" to "b""##,
        ),
        (
            "n,a,b,All\nx,1.5,2,3.5\ny,3.5,4,7.5\nAll,5,6,11\n",
            r#"n: "x" to "y"; "a" to "b""#,
        ),
        ("# a b\n1.5 2\n3.5 4\n", r#"unlabelled; "a" to "b""#),
    ] {
        let expected = format!("read 2x2 ({modes}), no gaps [1.5, 2.0, 3.5, 4.0]");
        assert_eq!(describe(open(text.as_bytes()).unwrap()), expected);
    }
    assert_eq!(open(b"n,a\nx,1\ny,2\nTotal,7\n").unwrap().shape(), [3, 1]);
    assert_eq!(
        open(b",A,,B,\nn,1,2,1,2\nx,1,2,3,4\ny,5,6,7,9\n")
            .unwrap()
            .shape(),
        [2, 2, 2]
    );
    for header in [",a,a,b,b\n,1990,2000,1990,2000", ",1,1,2,2\n,a,b,a,b"] {
        let text = format!("{header}\n0,1,2,3,4\n1,5,6,7,9\n");
        assert_eq!(open(text.as_bytes()).unwrap().shape(), [2, 2, 2]);
    }
    let windows = open(b"\x93caf\xe9\x94 \x96 won\x92t,b\n1,2\n").unwrap();
    assert_eq!(windows.columns().unwrap()[0], "“café” – won’t");
}

#[test]
fn a_missing_value_is_a_gap_in_any_format() {
    let folder = tempfile::tempdir().unwrap();
    let x = polyad_tensor_core::Tensor::from_vec(&[1, 3], vec![1.5f32, -99.9, 0.0]).unwrap();
    for name in ["x.npy", "x.npz", "x.csv", "x.tsv.gz"] {
        let path = folder.path().join(name);
        save_array(&path, x.view(), None).unwrap();
        let file = ArrayFile::open(&path, &ReadOptions::default().missing_value(-99.9));
        assert!(
            describe(file.unwrap()).ends_with("[1.5, NaN, 0.0]"),
            "{name}"
        );
    }
}

#[test]
fn the_files_of_a_folder_are_aligned_by_their_labels() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("s10.csv", "n,b,a\ny,6,5\n");
    write("s2.csv", "n,a,b\nx,1,2\ny,3,4\n");
    write("README.txt", "Two samples.\n");
    let open =
        |pattern: &str| ArrayFile::open(folder.path().join(pattern), &ReadOptions::default());
    let expected = r#"read 2x2x2 (file: "s2" to "s10"; n: "x" to "y"; "a" to "b"), 2 gaps [1.0, 2.0, 3.0, 4.0, NaN, NaN, 5.0, 6.0]"#;
    assert_eq!(describe(open("").unwrap()), expected);
    assert_eq!(describe(open("s*.csv").unwrap()), expected);
    assert_refused(open("t*.csv"), "no table");
    write("s3.csv", "n,c,d\nx,1,2\ny,3,4\n");
    assert_refused(open(""), "s3.csv: the labels of mode 1");
}

#[test]
fn spectra_named_by_dates_are_in_order_and_share_an_axis() {
    for prefix in ["", "scan_"] {
        let folder = tempfile::tempdir().unwrap();
        for (day, name) in ["31-01-2020", "01-02-2020", "02-02-2020"]
            .iter()
            .enumerate()
        {
            let path = folder.path().join(format!("{prefix}{name}.txt"));
            std::fs::write(path, format!("400 {day}.25\n402 0.5\n404 0.75\n")).unwrap();
        }
        let file = ArrayFile::open(folder.path(), &ReadOptions::default()).unwrap();
        let end = "; 400 to 404), no gaps [0.25, 0.5, 0.75, 1.25, 0.5, 0.75, 2.25, 0.5, 0.75]";
        let read = describe(file);
        assert!(read.ends_with(end), "{read}");
    }
}

#[test]
fn a_few_letters_of_a_legacy_encoding_are_western() {
    for (bytes, name) in [
        (&b"Troms\xf8"[..], "Tromsø"),
        (b"\xa35", "£5"),
        (
            b"\xd2\xe5\xec\xef\xe5\xf0\xe0\xf2\xf3\xf0\xe0 \xe2\xee\xe7\xe4\xf3\xf5\xe0",
            "Температура воздуха",
        ),
    ] {
        let file = open(&[b"n,a\nOslo,1\nBergen,2\n", bytes, b",3\n"].concat()).unwrap();
        assert_eq!(
            file.modes()[0].labels.as_ref().unwrap().to_strings()[2],
            name
        );
    }
}

#[cfg(feature = "xlsx")]
#[test]
fn merged_cells_are_filled() {
    let sheet = |name| {
        open_with(
            include_bytes!("../files/merged.xlsx"),
            name,
            &ReadOptions::default(),
        )
        .unwrap()
    };
    for name in [":Down", ":Across"] {
        assert_eq!(
            sheet(name).read::<f64>().unwrap(),
            counting(&[2, 3, 4]),
            "{name}"
        );
    }
}

/// pandas wrote both files from one frame, with `to_excel` and `to_parquet`.
#[cfg(all(feature = "xlsx", feature = "parquet"))]
#[test]
fn workbooks_and_parquet_files_are_tables() {
    let workbook = include_bytes!("../files/rain.xlsx");
    let parquet = include_bytes!("../files/rain.parquet");
    let sheet = |name| open_with(workbook, name, &ReadOptions::default());
    let rain = r#"read 3x2 (date: 2020-01-31 to 2020-03-31; "north" to "south"), 1 gap [1.5, -2.0, NaN, 30.0, 4.0, 6.0]"#;
    assert_eq!(describe(sheet(":Rain").unwrap()), rain);
    assert_eq!(describe(open(parquet).unwrap()), rain);
    // The same frame with `compression="zstd"`, in two row groups and both versions of pages.
    let first_version = include_bytes!("../files/rain-zstd-1.parquet");
    let second_version = include_bytes!("../files/rain-zstd-2.parquet");
    assert_eq!(describe(open(first_version).unwrap()), rain);
    assert_eq!(describe(open(second_version).unwrap()), rain);
    let levels = r#"read 2x2x2 (lake: "x" to "y"; site: "A" to "B"; year: 1990 to 2000), no gaps"#;
    assert_eq!(sheet(":Levels").unwrap().summary(), levels);
    assert_refused(sheet(""), "Rain, Levels");
    assert_refused(open(&workbook[..999]), "Excel workbook is damaged");
    assert_refused(open(&parquet[..999]), "Parquet file is damaged");
}

#[test]
fn a_column_of_names_is_split_like_any_table() {
    let read = |text: &str, options: &ReadOptions| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        read_text_column(file.path(), options).unwrap()
    };
    let plain = ReadOptions::default();
    let expected = read("id,pet\na,cat\nb,dog\nc,cat\n", &plain).unwrap();
    assert_eq!(expected.cells, ["cat", "dog", "cat"]);
    assert_eq!(expected.modes[0].name.as_deref(), Some("id"));
    for (text, options) in [
        (
            "# Pets\r\nid;pet\r\n\r\na;\"cat\"\r\nb; dog\r\nc;cat",
            plain.clone(),
        ),
        (
            "id|pet\na|cat\nb|dog\nc|cat\n",
            plain.clone().delimiter(b'|'),
        ),
        (
            "id  pet\na   cat\nb\tdog\n c cat\n",
            plain.clone().delimiter(b' '),
        ),
        (
            "Pets\nid\tpet\na\tcat\nb\tdog\nc\tcat\n",
            plain.clone().skip_rows(1),
        ),
    ] {
        assert_eq!(read(text, &options).as_ref(), Some(&expected), "{text:?}");
    }
    let unnamed = read("\tpet\na\tcat\nb\tdog\nc\tcat\n", &plain).unwrap();
    assert_eq!(unnamed.cells, expected.cells);
    let alone = read("cat, wild\ndog\ncat, wild", &plain.clone().delimiter(b';'));
    assert_eq!(alone.unwrap().cells, ["cat, wild", "dog", "cat, wild"]);
    let truths = read("sick\nTrue\nFalse\nTrue\n", &plain).unwrap();
    assert_eq!(truths.cells, ["True", "False", "True"]);
    let codes = read("code\n01\n1\n01\n", &plain).unwrap();
    assert_eq!(codes.cells, ["01", "1", "01"]);
    for other in ["", "1\n2\n1\n", "01\n02\n01\n", "a,b,c\nd,e,f\n"] {
        assert_eq!(read(other, &plain), None);
    }
}

#[test]
fn plain_and_quoted_rows_keep_their_labels_and_lines() {
    let long = "é".repeat(200);
    let text = format!("n,a\nx,1.5\n\"{long}, \"\"y\"\"\nz\",2.5\n\n\"v\",3.5\nw,4.5\n");
    let names = ["x", &format!("{long}, \"y\"\nz"), "v", "w"];
    let expected = Labels::Text(names.map(String::from).into());
    assert_eq!(
        open(text.as_bytes()).unwrap().modes()[0].labels,
        Some(expected)
    );
    assert_refused(open(format!("{text}u,5.5,6\n").as_bytes()), "line 8");
}

#[test]
fn an_event_with_an_empty_label_leaves_no_trace() {
    let options = ReadOptions::default().modes(["who", "what"]);
    let read = |text: &str| describe(open_with(text.as_bytes(), "", &options).unwrap());
    assert_eq!(
        read("who,what\r\n,z\r\na,x\r\na,x\r\na,\r\nc,\r\nb,y\r\na,y\r\n"),
        read("who,what\na,x\na,x\nb,y\na,y\n")
    );
}

#[test]
fn text_in_records_stays_text() {
    let mut bytes = Vec::new();
    let row = [
        Cell::Text("=1".into()),
        Cell::Integer(-2),
        Cell::Number(3.0),
    ];
    write_table(&mut bytes, &["a", "b", "c"], [row]).unwrap();
    assert_eq!(bytes, b"\"a\",\"b\",\"c\"\n\"'=1\",-2,3.0\n");
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn labelled_arrays_read_back(
        shape in prop::collection::vec(1..5usize, 2..5),
        kinds in prop::collection::vec(0..5usize, 4),
        name in "x\\.(csv|tsv)",
    ) {
        let mode = |(at, &size): (usize, &usize)| {
            let label = |index: usize| match kinds[at] {
                0 => format!("-log p, {index}"),
                1 => format!("#{index}x"),
                2 => (1990 - index * index).to_string(),
                3 => format!("{index}.25"),
                _ => format!("2020-01-1{index}"),
            };
            let labels = Labels::parse((0..size).map(label).collect());
            // The header of a matrix has no place for the name of its columns.
            let name = (at == 0 || shape.len() > 2).then(|| format!("mode {at}"));
            Mode { name, labels: Some(labels) }
        };
        let modes = Vec::from_iter(shape.iter().enumerate().map(mode));
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        let x = counting(&shape);
        save_labelled(&path, x.view(), &modes).unwrap();
        let file = ArrayFile::open(&path, &ReadOptions::default()).unwrap();
        prop_assert_eq!(file.modes(), modes);
        prop_assert_eq!(file.read::<f64>().unwrap(), x);
    }
}
