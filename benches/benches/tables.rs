//! The time and the memory of reading a long CSV file. A path as the argument keeps the largest.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;

use anyhow::Result;
use peak_alloc::PeakAlloc;
use polyad_io::{ArrayFile, ReadOptions};
use xtask::measure::timed;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

fn main() -> Result<()> {
    let kept = std::env::args().nth(1).filter(|word| word != "--bench");
    let folder = tempfile::tempdir()?;
    let path = kept.map_or_else(|| folder.path().join("long.csv"), PathBuf::from);
    for rows in [1_000_000, 10_000_000] {
        let mut writer = BufWriter::new(File::create(&path)?);
        writeln!(writer, "site,gas,hour,level")?;
        for row in 0..rows {
            let level = f64::from(row).sin();
            writeln!(
                writer,
                "s{},g{},{},{level:.6}",
                row / 10_000,
                row / 1000 % 10,
                row % 1000
            )?;
        }
        writer.flush()?;
        ALLOCATOR.reset_peak_usage();
        let (file, time) = timed(|| ArrayFile::open(&path, &ReadOptions::default()))?;
        let peak = ALLOCATOR.peak_usage_as_mb();
        println!(
            "{rows} rows: {time:.2?}, peak {peak:.0} MB; {}",
            file.summary()
        );
    }
    Ok(())
}
