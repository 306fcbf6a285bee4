//! What is in this array file, and how much of it is missing?
//!
//! Without an argument, it looks at a small table in long format. A second argument,
//! `series`, puts the rows in the order of their dates.

use polyad_io::{ArrayFile, ReadOptions};

const RAIN: &str = "site;year;value\nOxford;2020;801,5\nOxford;2021;712\nArmagh;2021;790,2\n";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let sample = tempfile::NamedTempFile::new()?;
    std::fs::write(&sample, RAIN)?;
    let path = std::env::args_os()
        .nth(1)
        .unwrap_or_else(|| sample.path().into());

    let is_series = std::env::args().nth(2).is_some_and(|word| word == "series");
    let mut file = ArrayFile::open(path, &ReadOptions::default().series(is_series))?;
    println!("{}, in {}", file.summary(), file.precision());
    file.notes()
        .iter()
        .for_each(|note| println!("note: {note}"));
    let mut entries = 0;
    let mut gaps = 0;
    while let Some(batch) = file.next_batch::<f64>(100)? {
        entries += batch.len();
        gaps += batch
            .as_slice()
            .iter()
            .filter(|entry| entry.is_nan())
            .count();
    }
    println!("{gaps} of {entries} entries are missing");
    Ok(())
}
