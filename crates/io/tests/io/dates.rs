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
