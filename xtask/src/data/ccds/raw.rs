//! The raw CCDS table: a block of consecutive months for each location.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use csv::StringRecord;
use polyad_tensor_core::Tensor;

/// The columns that are read, in order. `UV` is not among them: a quarter of it is missing.
pub const VARIABLES: [&str; 17] = [
    "CO2", "CH4", "CO", "H2", "WET", "CLD", "VAP", "PRE", "FRS", "DTR", "TMN", "TMP", "TMX", "GLO",
    "ETR", "ETRN", "DIR",
];

const KEYS: [&str; 4] = ["YEAR", "MONTH", "LAT", "LONG"];

struct Row {
    /// In months since the year 0.
    date: f64,
    location: [f64; 2],
    /// NaN where the table says `NA`.
    values: Vec<f64>,
}

/// The table as month × variable × location, with each gap filled from twelve months earlier.
pub(super) fn parse(table: impl Read) -> Result<Tensor> {
    let rows = parse_rows(table)?;
    let blocks = Vec::from_iter(rows.chunk_by(|a, b| a.location == b.location));
    let first = *blocks
        .first()
        .context("there are no rows under the headings")?;

    let mut series = Tensor::zeros(&[first.len(), VARIABLES.len(), blocks.len()])?;
    for (location, block) in blocks.iter().enumerate() {
        let place = block[0].location;
        let dates = (0..first.len()).map(|month| first[0].date + month as f64);
        ensure!(
            block.iter().map(|row| row.date).eq(dates),
            "the rows of location {place:?} are not the {} consecutive months expected",
            first.len()
        );
        for month in 0..block.len() {
            for (variable, name) in VARIABLES.iter().enumerate() {
                let years_back = block[..=month].iter().rev().step_by(12);
                let mut values = years_back.map(|row| row.values[variable]);
                series[[month, variable, location]] =
                    values.find(|value| !value.is_nan()).with_context(|| {
                        format!(
                            "{name} is missing at {place:?}, with no earlier year to fill it from"
                        )
                    })?;
            }
        }
    }
    Ok(series)
}

fn parse_rows(table: impl Read) -> Result<Vec<Row>> {
    let mut reader = csv::ReaderBuilder::new()
        .trim(csv::Trim::All)
        .from_reader(table);
    let headings = reader.headers()?;
    let column = |name: &&str| {
        let position = headings.iter().position(|heading| heading == *name);
        position.with_context(|| format!("there is no column {name}"))
    };
    let columns: Vec<usize> = KEYS
        .iter()
        .chain(&VARIABLES)
        .map(column)
        .collect::<Result<_>>()?;
    (1..)
        .zip(reader.records())
        .map(|(number, record)| {
            parse_row(&record?, &columns).with_context(|| format!("row {number}"))
        })
        .collect()
}

fn parse_row(record: &StringRecord, columns: &[usize]) -> Result<Row> {
    let number = |field: &str| match field.parse::<f64>() {
        Ok(number) if number.is_finite() => Ok(number),
        _ if field == "NA" => Ok(f64::NAN),
        _ => bail!("`{field}` is neither a number nor `NA`"),
    };
    let fields = columns.iter().map(|&column| number(&record[column]));
    let mut keys: Vec<f64> = fields.collect::<Result<_>>()?;
    let values = keys.split_off(KEYS.len());
    ensure!(
        keys.iter().all(|key| key.is_finite()),
        "the date or the location is missing"
    );
    Ok(Row {
        date: 12.0 * keys[0] + keys[1],
        location: [keys[2], keys[3]],
        values,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 14 months at 2 locations. Each value is its own index: `1mmvvl`.
    fn table() -> String {
        let mut text = format!("{},{},UV\r\n", KEYS.join(","), VARIABLES.join(","));
        for location in 0..2 {
            for month in 0..14 {
                let values = (0..17).map(|variable| format!("1{month:02}{variable:02}{location},"));
                let date = format!("{},{}", 1990 + month / 12, 1 + month % 12);
                text += &format!("{date},30.5,{location},{}NA\r\n", String::from_iter(values));
            }
        }
        text
    }

    #[test]
    fn a_gap_is_filled_from_a_year_earlier() -> Result<()> {
        let series = parse(table().replace("113161", "NA").as_bytes())?;
        assert_eq!(series.shape(), [14, 17, 2]);
        assert_eq!(series[[12, 3, 0]], 112030.0);
        assert_eq!(series[[13, 16, 1]], 101161.0);
        Ok(())
    }

    #[test]
    fn a_malformed_table_is_refused_with_the_cause() {
        for (from, to, cause) in [
            ("CH4", "CH5", "no column CH4"),
            ("101000", "many", "row 2: `many` is neither"),
            ("101000", "NA", "CO2 is missing at [30.5, 0.0]"),
            (
                "1990,5,30.5,1",
                "1990,6,30.5,1",
                "not the 14 consecutive months",
            ),
            ("1990,5,30.5,1", "1990,5,NA,1", "the location is missing"),
            ("101000,", "", "21 fields"),
        ] {
            let message = format!(
                "{:#}",
                parse(table().replace(from, to).as_bytes()).unwrap_err()
            );
            assert!(message.contains(cause), "{message}");
        }
    }
}
