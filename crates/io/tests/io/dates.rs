//! Dates, their calendars, and series that are put on them.

use polyad_io::{Calendar, DateOrder, Labels, ReadOptions, Result, Step};

use crate::fixture::{assert_refused, open, open_with};

/// The labels in `list`, which `|` parts.
fn parse(list: &str) -> Labels {
    Labels::parse(list.split('|').map(String::from).collect())
}

/// The dates and the values of a series, as text.
fn series(text: &str, options: ReadOptions) -> Result<String> {
    let file = open_with(text.as_bytes(), "", &options.series(true))?;
    let dates = file.modes()[0]
        .labels
        .as_ref()
        .unwrap()
        .to_strings()
        .join(" ");
    Ok(format!("{dates} {:?}", file.read::<f64>()?.as_slice()))
}

#[test]
fn usual_spellings_are_dates() {
    for (spellings, date) in [
        (
            "2020-01-31|2020/1/31|31.01.2020|31/1/20|20200131|31-Jan-20|2020年1月31日",
            "2020-01-31",
        ),
        (
            "1/31/2020|Jan 31, 2020|Friday, 31st January 2020|2020-01-31 00:00:00",
            "2020-01-31",
        ),
        (
            "2020-4|04/2020|Apr-2020|April 2020|Apr-20|2020Q2|Q2 2020|2020M04",
            "2020-04-01",
        ),
        (
            "2020-01-31T18:30:00Z|2020-01-31 18:30|1/31/2020 6:30 PM|2020-01-31 18:30:00.000+01",
            "2020-01-31T18:30:00",
        ),
    ] {
        for spelling in spellings.split('|') {
            assert_eq!(
                parse(spelling),
                Labels::Dates(vec![date.into()]),
                "{spelling}"
            );
        }
    }
    for text in ["007", "May", "s2020-1", "2020-02-30", "1-2", "01/02/2020"] {
        assert_eq!(parse(text), Labels::Text(vec![text.into()]));
    }
    assert_eq!(parse("2020.5|3"), Labels::Numbers(vec![2020.5, 3.0]));
}

#[test]
fn a_calendar_has_the_step_of_its_dates() {
    for (dates, step, next) in [
        (
            "2020-01-01|2020-01-02|2020-01-04",
            Step::Days(1),
            "2020-01-05",
        ),
        (
            "2020-01-06|2020-01-13|2020-02-03",
            Step::Days(7),
            "2020-02-10",
        ),
        (
            "2020-01-01|2020-01-02|2020-01-03|2020-01-06|2020-01-10",
            Step::Weekday,
            "2020-01-13",
        ),
        (
            "2020-01-31|2020-02-28|2020-03-31",
            Step::Months(1),
            "2020-04-30",
        ),
        (
            "2020-03-31|2020-06-30|2020-09-30",
            Step::Months(3),
            "2020-12-31",
        ),
        (
            "2019-01-01|2021-01-01|2020-01-01",
            Step::Months(12),
            "2022-01-01",
        ),
        (
            "2020-10-25 02:00+02:00|2020-10-25 02:00+01:00|2020-10-25 03:00+01:00",
            Step::Milliseconds(3_600_000),
            "2020-10-25T03:00:00",
        ),
        (
            "2020-10-24 00:00+02:00|2020-10-25 00:00+02:00|2020-10-26 00:00+01:00",
            Step::Days(1),
            "2020-10-27",
        ),
    ] {
        let calendar = Calendar::new(&parse(dates)).unwrap();
        assert_eq!(calendar.step(), step, "{dates}");
        assert_eq!(calendar.next(1).unwrap().to_strings(), [next]);
    }
    assert_eq!(
        Calendar::new(&parse("2020-01-01|2020-01-02|2020-09-17")),
        None
    );
}

#[test]
fn a_series_is_put_in_order_with_gaps() {
    let expected = "2020-01-01 2020-02-01 2020-03-01 2020-04-01 [1.0, 2.0, NaN, 4.0]";
    for text in [
        "date,a\n2020-04-01,4\n2020-02-01,2\n2020-01-01,1\n",
        ",site,month,a\n0,Ayr,Feb 2020,2\n1,Ayr,Jan 2020,1\n2,Ayr,Apr 2020,4\n",
        "a,date\n1,2020-1\n2,2020-2\n4,2020-4\n",
        "year,month,a\n2020,1,1\n2020,2,2\n2020,4,4\n",
        "date,a\n43831,1\n43862,2\n43922,4\n",
    ] {
        assert_eq!(
            series(text, ReadOptions::default()).unwrap(),
            expected,
            "{text}"
        );
    }
    let samples = open(b"date,a\n2020-04-01,4\n2020-02-01,2\n2020-01-01,1\n").unwrap();
    assert_eq!(samples.read::<f64>().unwrap().as_slice(), [4.0, 2.0, 1.0]);
}

#[test]
fn doubtful_dates_are_named() {
    let new = ReadOptions::default;
    let doubtful = "date,a\n01/01/2020,1\n01/02/2020,2\n";
    assert_refused(series(doubtful, new()), "--date-order");
    let settled = series(doubtful, new().date_order(DateOrder::DayFirst));
    assert_eq!(settled.unwrap(), "2020-01-01 2020-02-01 [1.0, 2.0]");
    let even = parse("01/11/2019|01/12/2019|01/01/2020").to_strings();
    assert_eq!(even, ["2019-11-01", "2019-12-01", "2020-01-01"]);

    assert_refused(
        series("date,a\n2020-01-01,1\n2020-01-01,2\n", new()),
        "twice",
    );
    let wrong = "date,a\n2020-02-28,1\n2020-02-29,2\n2020-02-30,3\n";
    assert_refused(series(wrong, new()), r#""2020-02-30" stands among dates"#);
}

#[test]
fn the_newest_row_comes_last_however_its_time_is_spelt() {
    for (name, times, first) in [
        ("date", "202401|202312|202311", "2023-11-01"),
        ("period", "202401|202312|202311", "2023-11-01"),
        ("date", "2019|2018|2017", "2017-01-01"),
        (
            "date",
            "2020010300|2020010223|2020010222",
            "2020-01-02T22:00:00",
        ),
        ("date", "2023 May|2023 Apr|2023 Mar", "2023-03-01"),
        (
            "date",
            "2020-10-25 03:00:00 CET|2020-10-25 02:00:00 CET|2020-10-25 02:00:00 CEST",
            "2020-10-25T01:00:00",
        ),
        (
            "timestamp",
            "1600007200|1600003600|1600000000",
            "2020-09-13T12:26:40",
        ),
        (
            "ts",
            "1600000002000|1600000001000|1600000000000",
            "2020-09-13T12:26:40",
        ),
        ("time", "19:00|10:00|9:00", "9:00"),
        ("time", "1|0.5|0", "0"),
        ("step", "30|20|10", "10"),
        ("week", "w10|w9|w8", "w8"),
    ] {
        let rows = times
            .split('|')
            .zip([3, 2, 1])
            .map(|(time, value)| format!("{time},{value}.5\n"));
        let text = format!("{name},v\n{}", String::from_iter(rows));
        let read = series(&text, ReadOptions::default()).unwrap();
        assert!(
            read.starts_with(&format!("{first} ")) && read.ends_with("[1.5, 2.5, 3.5]"),
            "{text}{read}"
        );
    }
    for text in [
        "time,v\n23:00,1.5\n00:00,2.5\n01:00,3.5\n",
        ",v\n2,1.5\n1,2.5\n0,3.5\n",
    ] {
        assert!(
            series(text, ReadOptions::default())
                .unwrap()
                .ends_with("[1.5, 2.5, 3.5]")
        );
    }
}

#[test]
fn the_parts_of_a_date_are_one_mode_of_a_series() {
    let check = |header: &str, labels: &dyn Fn(usize) -> String, shape: [usize; 2]| {
        let rows = (0..48).rev().map(|at| format!("{},{at}.5\n", labels(at)));
        let text = format!("{header},v\n{}", String::from_iter(rows));
        let file = open_with(text.as_bytes(), "", &ReadOptions::default().series(true)).unwrap();
        assert_eq!(file.shape(), shape, "{header}");
        let expected = Vec::from_iter((0..48).map(|at| f64::from(at) + 0.5));
        assert_eq!(file.read::<f64>().unwrap().as_slice(), expected);
    };
    let time = |at: usize| format!("2020-03-{},{:02}:00", 13 + at / 4, at % 4 * 6);
    check("Date,Time", &time, [48, 1]);
    check(
        "year,month",
        &|at| format!("{},{}", 2000 + at / 12, 1 + at % 12),
        [48, 1],
    );
    check(
        "site,Date,Time",
        &|at| format!("s{},{}", at % 2, time(at / 2)),
        [24, 2],
    );
}
