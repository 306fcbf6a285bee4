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

/// A line for each entry of a 3 × 4 grid, whose value is its position and a half.
fn grid(header: &str, line: impl Fn(&str, usize, f64) -> String) -> String {
    let line = |at: usize| {
        line(
            ["Ayr", "Oban", "Tromsø"][at / 4],
            2001 + at % 4,
            at as f64 + 0.5,
        ) + "\n"
    };
    format!("{header}\n{}", String::from_iter((0..12).map(line)))
}

#[test]
fn a_long_table_is_known_by_its_shape() {
    let entries = Vec::from_iter((0..12).map(|at| f64::from(at) + 0.5));
    let plain = grid("site,year,rain", |site, year, rain| {
        format!("{site},{year},{rain}")
    });
    for text in [
        plain.clone(),
        plain.replacen("Oban", " Oban ", 1) + "Total,,72\n",
        plain.replace("Tromsø", "Å").replacen('Å', "A\u{30a}", 1),
        grid("rain,site,year", |site, year, rain| {
            format!("{rain},{site},{year}")
        }),
        grid("site,rain,year,unit", |site, year, rain| {
            format!("{site},{rain},{year},mm")
        }),
        grid("id,site,year,rain", |site, year, rain| {
            format!("{},{site},{year},{rain}", rain + 0.5)
        }),
        grid("site,year,rain,remark", |site, year, rain| {
            format!("{site},{year},{rain},seen {rain}")
        }),
    ] {
        check(&text, &ReadOptions::default(), &[3, 4], &entries);
    }
    let summary = r#"read 3x4 (site: "Ayr" to "Tromsø"; year: 2001 to 2004), no gaps"#;
    assert_eq!(open(plain.as_bytes()).unwrap().summary(), summary);
    assert_eq!(
        open_with(plain.as_bytes(), "", &long().long(false))
            .unwrap()
            .shape(),
        [12, 2]
    );
    assert_refused(
        open(plain.replacen("Oban", "oban", 1).as_bytes()),
        r#"line 6: "oban" may be"#,
    );
}

#[test]
fn one_of_several_measures_is_the_value() {
    let entries = Vec::from_iter((0..12).map(|at| f64::from(at) + 0.5));
    let after = |header| {
        grid(header, |site, year, rain| {
            format!("{site},{year},{rain},{}", rain / 7.0)
        })
    };
    let before = grid("site,year,sd,value", |site, year, rain| {
        format!("{site},{year},{},{rain}", rain / 7.0)
    });
    let counted = grid("site,year,value,n", |site, year, rain| {
        format!("{site},{year},{rain},{}", year % 2)
    });
    for text in [after("site,year,value,sd"), before, counted] {
        check(&text, &ReadOptions::default(), &[3, 4], &entries);
    }
    let unnamed = after("site,year,rain,snow");
    assert_refused(open(unnamed.as_bytes()), "--value");
    let options = ReadOptions::default().modes(["site", "year"]).value("rain");
    check(&unnamed, &options, &[3, 4], &entries);
}

#[test]
fn whole_values_may_come_first() {
    for seed in 0..10 {
        let mut random = Random::new(seed);
        let counts = Vec::from_iter((0..60).map(|_| random.below(4) as f64));
        let rows =
            (0..60).map(|at| format!("{},s{},g{},{}.5\n", counts[at], at / 20, at / 5 % 4, at % 5));
        let text = format!("n,s,g,w\n{}", String::from_iter(rows));
        check(&text, &ReadOptions::default(), &[3, 4, 5], &counts);
    }
}

#[test]
fn an_event_labelled_na_has_no_label() {
    let log = b"from,to\nAyr,Oban\nNA,Wick\nMull,NA\nAyr,None\n";
    let file = open_with(log, "", &ReadOptions::default().modes(["from", "to"])).unwrap();
    assert_eq!(file.shape(), [1, 2]);
    assert_eq!(
        file.notes(),
        ["skipped an event with an empty label on lines 3, 4"]
    );
}

#[test]
fn a_rare_spelling_in_a_log_is_noted() {
    let log = b"from,to\nAyr,Oban\nAyr,Wick\nayr,Oban\nAyr,Oban\n";
    let file = open_with(log, "", &ReadOptions::default().modes(["from", "to"])).unwrap();
    assert_eq!(file.shape(), [2, 2]);
    assert!(file.notes()[0].starts_with(r#"line 4: "ayr" may be"#));
}

#[test]
fn measurements_are_not_taken_for_indices() {
    for seed in 0..20 {
        let mut cells = Vec::from_iter((0..180).map(|at| at % (2 + seed)));
        Random::new(seed).shuffle(&mut cells);
        let lines = cells
            .chunks(3)
            .map(|row| format!("{},{},{}.5\n", row[0], row[1], row[2]));
        let text = format!("a,b,c\n{}", String::from_iter(lines));
        assert_eq!(open(text.as_bytes()).unwrap().shape(), [60, 3]);
    }
    assert_eq!(
        open(b"x,y,value\n0.1,0.2,1\n0.3,0.4,2\n").unwrap().shape(),
        [2, 3]
    );
}

#[test]
fn columns_are_picked_and_events_counted() {
    let log = "from,gate,to\nAyr,Gate 5,Oban\nAyr,Gate 6,Wick\n,Gate 5,Wick\nAyr,Gate 5,Oban\nMull,Gate 7,Oban\n";
    let modes = ReadOptions::default().modes(["to", "from"]);
    check(log, &modes, &[2, 2], &[2.0, 1.0, 1.0, 0.0]);
    let table = "km,from,cost,to\n5,Ayr,1,Oban\n7,Mull,2,Wick\n";
    check(
        table,
        &modes.clone().value("km"),
        &[2, 2],
        &[5.0, GAP, GAP, 7.0],
    );
    assert_refused(
        open_with(table.as_bytes(), "", &modes.value("miles")),
        r#"no column "miles""#,
    );
}

#[test]
fn faults_are_named_with_their_line() {
    let scattered = String::from_iter((0..=3000).map(|i| format!("{0},{0},{0},0.5\n", i % 3000)));
    for (text, cause) in [
        (
            "i,j,y\n0,0,1\n0,1,2\n0,0,3\n",
            "line 4: line 2 has the same indices",
        ),
        ("i,j,y\n0,0,1\n0,,2\n", "line 3: column 2 has no index"),
        ("i,j,y\na,x,low\na,y,2\nb,x,3\n", "line 2, column 3"),
        ("y\n1\n2\n", "but there are 0"),
        (&scattered, "line 3001: line 1 has the same indices"),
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
