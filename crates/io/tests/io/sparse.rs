//! Files that list entries: `.tns`, Tensor Toolbox's text, Matrix Market and SciPy's archives.

use polyad_io::{ArrayFile, ReadOptions, Result};
use polyad_tensor_core::{Random, Tensor};
use proptest::prelude::*;

use crate::fixture::*;

fn open_tns(text: &str, options: &ReadOptions) -> Result<ArrayFile> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("x.tns"), text)?;
    ArrayFile::open(folder.path().join("x.tns"), options)
}

fn read_tns(text: &str) -> Result<Tensor> {
    open_tns(text, &ReadOptions::default())?.read()
}

fn joined(numbers: impl IntoIterator<Item = usize>, gap: &str) -> String {
    Vec::from_iter(numbers.into_iter().map(|number| number.to_string())).join(gap)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, ..config() })]

    #[test]
    fn shuffled_entries_give_their_array_under_every_header(
        shape in prop::collection::vec(2usize..5, 2..5),
        gap in prop_oneof![Just(" "), Just("\t"), Just(","), Just("; ")],
        seed: u64,
    ) {
        let mut random = Random::new(seed);
        let mut x = Tensor::from_fn(&shape, |_| random.below(2) as f64 * -0.5).unwrap();
        let last = x.len() - 1;
        x.as_mut_slice()[0] = 1.5;
        x.as_mut_slice()[last] = 2.5;
        let mut places = Vec::from_iter((0..x.len()).filter(|&at| x.as_slice()[at] != 0.0));
        places.sort_by_cached_key(|_| random.below(1000));
        let lines = |first: usize| String::from_iter(places.iter().map(|&at| {
            let index = x.view().index_at(at).into_iter().map(|i| i + first);
            format!("{}{gap}{}\r\n", joined(index, gap), x.as_slice()[at])
        }));
        let order = shape.len();
        let count = places.len();
        let sizes = joined(shape.iter().copied(), gap);
        for header in [
            String::new(),
            "# a comment\n".to_owned(),
            format!("{sizes}\n"),
            format!("{sizes}{gap}{count}\n"),
        ] {
            prop_assert_eq!(&read_tns(&(header + &lines(1)))?, &x);
        }
        prop_assert_eq!(&read_tns(&lines(0))?, &x);
        // These need no name.
        for header in [
            format!("{order}\n{sizes}\n"),
            format!("{order} {count}\n{sizes}\n"),
            format!("sptensor\n{order}\n{sizes}\n{count}\n"),
            format!("%%MatrixMarket tensor coordinate real general\n%\n{sizes}{gap}{count}\n"),
        ] {
            prop_assert_eq!(&read((header + &lines(1)).as_bytes())?, &x);
        }
        let dense = String::from_iter(column_major(&x).iter().map(|entry| format!("{entry}\n")));
        prop_assert_eq!(&read(format!("tensor\n{order}\n{sizes}\n{dense}").as_bytes())?, &x);

        let mut file = open_tns(&lines(1), &ReadOptions::default().absent_as_gaps(true))?;
        prop_assert_eq!(file.sparse().unwrap().values().len(), count);
        let mut entries = Vec::new();
        while let Some(batch) = file.next_batch::<f64>(1)? {
            entries.extend(batch.into_vec());
        }
        let is_kept = |(read, &entry): (f64, &f64)| if entry == 0.0 { read.is_nan() } else { read == entry };
        prop_assert!(entries.len() == x.len() && entries.into_iter().zip(x.as_slice()).all(is_kept));
    }
}

#[test]
fn matrix_market_mirrors_what_it_leaves_out() {
    for (kind, body, expected) in [
        (
            "array real general",
            "2 2\n1\n2\n3\n4\n",
            [1.0, 3.0, 2.0, 4.0],
        ),
        (
            "array real symmetric",
            "2 2\n1\n2\n3\n",
            [1.0, 2.0, 2.0, 3.0],
        ),
        (
            "array real skew-symmetric",
            "2 2\n2\n",
            [0.0, -2.0, 2.0, 0.0],
        ),
        (
            "coordinate pattern symmetric",
            "2 2 2\n2 1\n2 2\n",
            [0.0, 1.0, 1.0, 1.0],
        ),
        (
            "coordinate real skew-symmetric",
            "2 2 1\n2 1 1D1\n",
            [0.0, -10.0, 10.0, 0.0],
        ),
        (
            "Coordinate Integer General",
            "2 2 2\n1 2 3\n1 2 4\n",
            [0.0, 7.0, 0.0, 0.0],
        ),
    ] {
        let x = read(format!("%%MatrixMarket matrix {kind}\n{body}").as_bytes());
        assert_eq!(x.unwrap().as_slice(), expected, "{kind}");
    }
}

#[test]
fn every_layout_of_scipy_is_the_same_matrix() {
    for layout in ["csr", "csc", "coo", "dia", "bsr"] {
        let bytes = kept(&format!("{layout}.npz"));
        assert_eq!(read(&bytes).unwrap(), sparse_matrix(), "{layout}");
    }
}

#[test]
fn a_faulty_listing_names_its_cause() {
    let market = "%%MatrixMarket matrix coordinate real general\n";
    for (text, cause) in [
        ("1 1 1 2\n1 2 3\n", "line 2: expected 3 indices and a value"),
        ("1 1 1 2\n1 -2 3 4\n", "line 2: expected an index"),
        ("1 1 1 2,5\n", "line 1: expected a number"),
        ("1 1 1 1e999\n", "line 1: expected a number"),
        ("4000000000 4000000000 4000000000 1\n", "stores so few"),
        ("20000 20000 1\n", "stores so few"),
        (
            "sptensor\n2\n2 2\n2\n1 1 1\n",
            "line 4: 2 entries are declared",
        ),
        (
            "sptensor\n2\n2 2\n2\n0 1 1\n2 2 1\n",
            "outside the shape 2x2",
        ),
        ("tensor\n2\n90000 90000\n1\n", "but the file has 1"),
        (
            "matrix\n2\n2 2\n1\n2\n3\n4\n",
            "by rows and others by columns",
        ),
        ("ktensor\n2\n2 2\n1\n", "ktensor"),
        (
            &format!("{market}2 2 1\n0 1 1\n"),
            "line 3: expected an index from 1 to 2",
        ),
        (&format!("{market}2 2 2\n1 1 1\n"), "2 entries are declared"),
        (&market.replace("real", "complex"), "complex numbers"),
        (market, "ends inside the Matrix Market header"),
    ] {
        assert_refused(read_tns(text), cause);
    }
    let among_gaps = ReadOptions::default().absent_as_gaps(true);
    assert_refused(
        open_tns("1 1 2\n1 1 3\n", &among_gaps),
        "line 2: line 1 has the same indices",
    );
}

#[test]
fn a_table_that_begins_with_empty_cells_is_no_listing() {
    for text in [
        "7,,\n8,,\n9,,\n4,5,6\n",
        "2\t\t\n5\t6\t\n1\t2\t3\n1\t1\t3\n",
    ] {
        let options = ReadOptions::default().header(false);
        let file = open_with(text.as_bytes(), "", &options).unwrap();
        assert_eq!(file.shape(), [4, 3], "{text}");
    }
}
