//! Polyad's automation, run as `cargo xtask`.
//!
//! [`reproduce`] runs the [`experiments`]. Each is an [`Experiment`] that returns an
//! [`Outcome`](outcome::Outcome) of tables, figures, evidence and guards. The readers in [`data`] and
//! the protocol in [`forecast`] also serve the workspace's tests and benchmarks.

mod adam;
pub mod book;
pub mod corpus;
pub mod data;
mod experiment;
pub mod experiments;
pub mod forecast;
pub mod measure;
pub mod outcome;
pub mod peers;
mod recovery;
mod report;
pub mod reproduce;

use std::env;
use std::path::{Path, PathBuf};

pub use experiment::{Context, Experiment, Need};

/// Cargo's build folder: `CARGO_TARGET_DIR`, or the workspace's `target`.
fn target_folder() -> PathBuf {
    env::var_os("CARGO_TARGET_DIR").map_or_else(|| workspace().join("target"), PathBuf::from)
}

fn workspace() -> &'static Path {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package.parent().unwrap_or(package)
}
