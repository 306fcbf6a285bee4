//! `cargo xtask reproduce`: runs the experiments, judges the talks' claims, checks the
//! guards against regression and writes a report.

mod lanes;
mod options;
mod progress;
mod runner;

use std::io::{self, Write};

use anyhow::{Result, ensure};

pub use options::Options;

use self::lanes::Lanes;
use crate::data::{DataSet, Downloader, Store};
use crate::report::{Report, terminal};

/// Does what `options` ask.
///
/// # Errors
/// If a download, an experiment or a guard fails, once all the rest has run and is reported. A
/// published claim that does not hold is no error.
pub fn run(options: &Options) -> Result<()> {
    let store = options.store();
    let chosen = options.experiments();
    let mut out = io::stdout();
    if options.list {
        return Ok(write!(out, "{}", terminal::list(&chosen, &store))?);
    }

    let mut complete = true;
    if options.download {
        for set in options
            .data_sets()
            .into_iter()
            .filter(|set| !store.has(set))
        {
            writeln!(out, "{}", terminal::terms(set, &store))?;
            if let Err(error) = download(set, &store, options.mirror.as_deref()) {
                eprintln!("error: {error:#}\n");
                complete = false;
            }
        }
    }

    let lanes = Lanes::new(&chosen, rayon::current_num_threads());
    let mut report = Report::new(options.quick, lanes.threads);
    lanes.run(
        |experiment| runner::run(experiment, options, &store),
        |run| {
            progress::suspend(|| writeln!(out, "{}", terminal::run(&run)))?;
            report.runs.push(run);
            Ok(())
        },
    )?;
    writeln!(out, "{}", terminal::summary(&report))?;
    for path in report.save(&options.out())? {
        writeln!(out, "Wrote {}", path.display())?;
    }

    let failed = report.failed();
    ensure!(failed.is_empty(), "{} failed", failed.join(", "));
    ensure!(complete, "some data could not be downloaded");
    Ok(())
}

fn download(set: &DataSet, store: &Store, mirror: Option<&str>) -> Result<()> {
    let downloader = Downloader::new(store, mirror);
    let files = (set.files)();
    let bar = progress::bar(set.name);
    bar.set_length(files.len() as u64);
    for file in bar.wrap_iter(files.iter()) {
        bar.set_message(file.name().to_owned());
        downloader.fetch(set.name, file)?;
    }
    Ok(())
}
