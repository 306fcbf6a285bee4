//! The `polyad` command. It parses, calls the libraries and prints; `docs/cli.md` is its manual.

mod args;
mod arrays;
mod automata;
mod circles;
mod commands;
mod context;
mod decomp;
mod failure;
mod graphs;
mod model;
mod moments;
mod pictures;
mod progress;
mod regression;
mod report;
mod rnn2;
mod statistics;
mod targets;
mod terminal;
mod trees;

use std::process::ExitCode;

use clap::Parser;
use polyad_tensor_core::memory::Allocator;
use polyad_tensor_core::supervision;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator {
    on_refusal: failure::out_of_memory,
};

fn main() -> ExitCode {
    let args::Cli { command, context } = args::Cli::parse();
    polyad_io::ledger::start();
    match context
        .start_threads()
        .and_then(|()| supervision::catch(|| commands::run(command, &context))?)
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => failure::exit(&error),
    }
}
