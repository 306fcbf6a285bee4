//! The `polyad` command. It parses, calls the catalog and prints; `docs/cli.md` is its manual.

mod args;
mod context;
mod export;
mod failure;
mod fit;
mod flags;
mod forecast;
mod interval;
mod output;
mod progress;
mod report;
mod terminal;
mod verbs;

use std::process::ExitCode;

use anyhow::Result;
use clap::{ArgMatches, CommandFactory, FromArgMatches};
use polyad_tensor_core::memory::Allocator;
use polyad_tensor_core::supervision;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator {
    on_refusal: failure::out_of_memory,
};

fn main() -> ExitCode {
    let command = args::Cli::command().subcommands(flags::commands());
    let matches = command.get_matches();
    polyad_io::ledger::start();
    match run(&matches) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => failure::exit(&error),
    }
}

fn run(matches: &ArgMatches) -> Result<()> {
    let context = context::Context::from_arg_matches(matches)?;
    context.start_threads()?;
    supervision::catch(|| match flags::request(matches, &context)? {
        Some(request) => fit::run(request, &context),
        None => verbs::run(args::Command::from_arg_matches(matches)?, &context),
    })?
}
