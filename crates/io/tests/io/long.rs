//! Tensors as tables of indices and values.

use polyad_io::ReadOptions;
use polyad_tensor_core::Random;
use proptest::prelude::*;

use crate::fixture::{assert_refused, config, counting, open, open_with};

const GAP: f64 = f64::NAN;

#[track_caller]
fn check(text: &str, options: &ReadOptions, shape: &[usize], entries: &[f64]) {
    let x = open_with(text.as_bytes(), "", options)
        .unwrap()
        .read::<f64>()
        .unwrap();
    assert_eq!(
        (x.shape(), format!("{:?}", x.as_slice())),
        (shape, format!("{entries:?}"))
    );
}

fn long() -> ReadOptions {
    ReadOptions::default().long(true)
}

#[test]
fn labels_are_sorted_and_absent_rows_are_gaps() {
    for text in [
        "i,j,value\n0,0,1.5\n1,1,4\n0,1,2\n",
        "Rain\r\nsite;year;Value\r\nOxford;1000;4\r\nArmagh;1000;2\r\n;;\r\nArmagh;999;1,5\r\n",
        ",day,nm,value\n0,2020-01-01,0.5,1.5\n1,2020-01-01,10.5,2\n2,2020-01-02,0.5,NA\n3,2020-01-02,10.50,4\n",
    ] {
        check(
            text,
            &ReadOptions::default(),
            &[2, 2],
            &[1.5, 2.0, GAP, 4.0],
        );
    }
    check("1 1 0.5\n3 1 7\n", &long(), &[3, 1], &[0.5, GAP, 7.0]);
    check("1 1 0.5\n3000 1 7\n", &long(), &[2, 1], &[0.5, 7.0]);
    check(
        "run,k,y\n7,0,1\n8,1,2\n",
        &long().index_columns(1),
        &[2],
        &[1.0, 2.0],
    );
}

#[test]
fn a_table_that_may_be_long_names_the_flag() {
    let text = "i,j,rain\n0,0,1.5\n0,1,2\n1,0,3\n1,1,4\n";
    let file = open(text.as_bytes()).unwrap();
    assert!(file.shape() == [4, 3] && file.notes()[0].contains("--layout long"));
    let named = text.replace("rain", "value");
    assert!(open(named.as_bytes()).unwrap().notes()[0].contains("--layout wide"));
    assert_eq!(
        open_with(named.as_bytes(), "", &long().long(false))
            .unwrap()
            .shape(),
        [4, 3]
    );
    assert_eq!(
        open(b"x,y,value\n0.1,0.2,1\n0.3,0.4,2\n").unwrap().shape(),
        [2, 3]
    );
}

#[test]
fn faults_are_named_with_their_line() {
    let scattered = String::from_iter((0..3000).map(|i| format!("{i},{i},{i},{i},0.5\n")));
    for (text, cause) in [
        (
            "i,j,y\n0,0,1\n0,1,2\n0,0,3\n",
            "line 4: line 2 has the same indices",
        ),
        ("i,j,y\n0,0,1\n0,,2\n", "line 3: column 2 has no index"),
        ("y\n1\n2\n", "but there are 0"),
        (&scattered, "3000 rows as a dense"),
    ] {
        assert_refused(open_with(text.as_bytes(), "", &long()), cause);
    }
}

proptest! {
    #![proptest_config(config())]


    #[test]
    fn rows_in_any_order_give_the_tensor(
        shape in prop::collection::vec(1..5usize, 1..5),
        base in 0..2usize,
        seed: u64,
    ) {
        let x = counting(&shape);
        let row = |at: usize| {
            String::from_iter(
                x.view()
                    .index_at(at)
                    .iter()
                    .map(|i| format!("{}\t", i + base)),
            ) + &format!("{at}\n")
        };
        let mut rows = Vec::from_iter((0..x.len()).map(row));
        Random::new(seed).shuffle(&mut rows);
        check(&rows.concat(), &long().header(false), &shape, x.as_slice());
    }
}
