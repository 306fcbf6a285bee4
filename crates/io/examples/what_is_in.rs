//! What is in this array file, and how much of it is missing?
//!
//! Without an argument, it looks at a small table in long format.

use polyad_io::{ArrayFile, ReadOptions};

const RAIN: &str = "site;year;value\nOxford;2020;801,5\nOxford;2021;712\nArmagh;2021;790,2\n";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let sample = tempfile::NamedTempFile::new()?;
    std::fs::write(&sample, RAIN)?;
    let path = std::env::args_os()
        .nth(1)
        .unwrap_or_else(|| sample.path().into());

    let mut file = ArrayFile::open(path, &ReadOptions::default())?;
    println!("shape {:?}, in {}", file.shape(), file.precision());
    for (index, mode) in file.modes().iter().enumerate() {
        let name = mode.name.as_deref().unwrap_or("without a name");
        let labels = mode.labels.as_ref().map(|labels| labels.to_strings());
        match labels.as_deref() {
            Some([first, .., last]) => println!("mode {index}: {name}, from {first} to {last}"),
            _ => println!("mode {index}: {name}"),
        }
    }
    file.notes()
        .iter()
        .for_each(|note| println!("note: {note}"));
    let (mut entries, mut gaps) = (0, 0);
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
