//! The `cargo xtask` command.

use std::process::ExitCode;

use clap::Parser;
use xtask::{book, peers, reproduce};

/// Polyad's automation.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run the experiments, judge the published claims, check the guards and write a report.
    Reproduce(reproduce::Options),
    /// Time Polyad beside NumPy, TensorLy, pyttb, scikit-learn and others.
    BenchPeers(peers::Options),
    /// Build the manual with mdBook, and check its links.
    Book,
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Reproduce(options) => reproduce::run(&options),
        Task::BenchPeers(options) => peers::run(&options),
        Task::Book => book::run(),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
