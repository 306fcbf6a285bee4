//! `cargo xtask bench-peers`: installs the peers, builds our side, and runs
//! `benches/peers/compare.py`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// What to measure.
#[derive(Debug, clap::Args)]
pub struct Options {
    /// The jobs to run, by name or by a pattern such as 'sparse-*'
    /// [default: all whose data is in $POLYAD_DATA]
    #[arg(value_name = "JOB")]
    names: Vec<String>,

    /// Measure Polyad against itself: in f32, on one thread, beside a busy core, and at ten times
    /// the size
    #[arg(long)]
    scaling: bool,

    /// Keep both sides to AVX2 on a processor that has AVX-512
    #[arg(long)]
    avx2: bool,

    /// Draw the speed-ups over NumPy
    #[arg(long, value_name = "FILE.svg", conflicts_with = "scaling")]
    chart: Option<PathBuf>,

    /// The interpreter for the peers; scikit-splearn needs version 3.10 or 3.11
    #[arg(long, value_name = "COMMAND", default_value = "python3")]
    python: String,
}

/// Does what `options` ask.
///
/// # Errors
/// If a peer cannot be installed, a job fails, or one of our answers is worse than a peer's.
pub fn run(options: &Options) -> Result<()> {
    let peers = crate::workspace().join("benches/peers");
    let target = crate::target_folder();
    let environment = |name: &str, flags: &[&str]| -> Result<PathBuf> {
        let folder = target.join("peers").join(name);
        let python = folder.join(if cfg!(windows) {
            "Scripts/python.exe"
        } else {
            "bin/python"
        });
        if !python.exists() {
            finish(
                Command::new(&options.python)
                    .args(["-m", "venv"])
                    .arg(&folder),
            )?;
        }
        let list = peers.join(name).with_extension("txt");
        finish(
            Command::new(&python)
                .args(["-m", "pip", "install", "--quiet", "--requirement"])
                .arg(list)
                .args(flags),
        )?;
        Ok(python)
    };
    let python = environment("requirements", &[])?;
    let may_match = |name: &String| name.starts_with(['w', '*', '?', '[']);
    let has_strings = options.names.iter().any(may_match);
    let splearn = if has_strings || (options.names.is_empty() && !options.scaling) {
        environment("requirements-splearn", &["--no-deps"])?
    } else {
        python.clone()
    };
    finish(
        Command::new(env!("CARGO"))
            .args(["build", "--release", "--package", "polyad-benches"])
            .current_dir(crate::workspace()),
    )?;

    let mut compare = Command::new(python);
    compare
        .arg(peers.join("compare.py"))
        .arg(target.join("release/polyad-benches"))
        .arg(splearn)
        .args(&options.names);
    compare.args(options.scaling.then_some("--scaling"));
    compare.args(options.avx2.then_some("--avx2"));
    compare.args(
        options
            .chart
            .iter()
            .flat_map(|chart| [Path::new("--chart"), chart]),
    );
    finish(&mut compare)
}

fn finish(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command
        .status()
        .with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} failed ({status})");
    Ok(())
}
