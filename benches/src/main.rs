//! Our side of `peers/compare.py`: runs one job on the arrays in a folder, and prints its time, its
//! peak memory and the error of its answer as JSON.

mod contraction;

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, bail};
use polyad_automata::{SequenceModel, StochasticWa, pautomac_score};
use polyad_decomp::{Cp, CpSolver, CpStart, Tucker};
use polyad_io::sequences::{read_pautomac_solution, read_strings};
use polyad_io::{ArrayFile, ReadOptions};
use polyad_moments::{Counts, SphericalMixture, SteinClassifier, SteinFeatures, Topics};
use polyad_regression::{Holrr, Kernel};
use polyad_tensor_core::Tensor;
use serde_json::json;

const REPEATS: usize = 3;

fn main() -> Result<()> {
    match &std::env::args().collect::<Vec<_>>()[..] {
        [_, job, folder] => on_arrays(job, folder),
        [_, job, problem, rank] if job == "wa" => on_strings(problem, rank.parse()?),
        _ => bail!("usage: polyad-benches JOB FOLDER, or polyad-benches wa PROBLEM RANK"),
    }
}

/// `problem` is the path of a PAutomaC problem's files, up to `.pautomac`.
fn on_strings(problem: &str, rank: usize) -> Result<()> {
    let (train, test) = (
        read_strings(format!("{problem}.train"))?,
        read_strings(format!("{problem}.test"))?,
    );
    let solution = read_pautomac_solution(format!("{problem}_solution.txt"))?;
    measure(
        || Ok(StochasticWa::params().rank(rank).fit(&train)?),
        |fit| Ok(pautomac_score(&solution, &fit.model.predict(&test)?)?),
    )
}

fn on_arrays(job: &str, folder: &str) -> Result<()> {
    let load = |name| -> Result<Tensor> {
        Ok(ArrayFile::open(Path::new(folder).join(name), &ReadOptions::default())?.read()?)
    };
    let x = load("x.npy")?;
    match job {
        "holrr" | "rbf-holrr" => {
            let (y, params) = (load("y.npy")?, Holrr::params().ridge(1.0).intercept(false));
            let params = if job == "holrr" {
                params.ranks([20, 10, 10, 4])
            } else {
                params
                    .ranks([20, 8, 8, 3])
                    .kernel(Kernel::Rbf { gamma: Some(0.02) })
            };
            measure(
                || Ok(params.fit(x.view(), y.view())?),
                |fit| Ok(fit.model.score(x.view(), y.view())?.rmse),
            )
        }
        "tucker" | "tucker-hooi" => {
            let params = Tucker::params().ranks([20; 3]);
            let params = if job == "tucker" {
                params.max_sweeps(0)
            } else {
                params
            };
            measure(|| Ok(params.fit(x.view())?), |fit| Ok(fit.error))
        }
        "cp" => {
            let params = Cp::params(32)
                .start(CpStart::Random)
                .solver(CpSolver::Als)
                .max_sweeps(30)
                .tolerance(0.0);
            measure(|| Ok(params.fit(x.view())?), |fit| Ok(fit.error))
        }
        "contraction" => contraction::run(
            &x,
            load("states.npy")?.as_slice()[0] as usize,
            &load("entries.npy")?,
        ),
        "lda" => {
            let counts = Counts::from_dense(x.view().as_matrix(1)?)?;
            let (train, test) = (
                counts.filter(|index| index % 5 > 0),
                counts.filter(|index| index % 5 == 0),
            );
            measure(
                || Ok(Topics::params(20).fit(&train)?),
                |fit| Ok(fit.model.score(&test)?.perplexity),
            )
        }
        "gmm" => {
            let x = x.view().as_matrix(1)?;
            measure(
                || Ok(SphericalMixture::params(30).fit(x)?),
                |fit| Ok(-fit.model.score(x)?),
            )
        }
        "stein" => {
            let (x, classes) = (
                x.view().as_matrix(1)?,
                Vec::from_iter(load("y.npy")?.as_slice().iter().map(|&class| class as u32)),
            );
            measure(
                || Ok(SteinClassifier::params(SteinFeatures::params(300)).fit(x, &classes)?),
                |model| Ok(model.score(x, &classes)?.error),
            )
        }
        _ => bail!("there is no job {job}"),
    }
}

fn measure<R>(fit: impl Fn() -> Result<R>, error: impl Fn(R) -> Result<f64>) -> Result<()> {
    let (mut seconds, mut last) = (f64::INFINITY, None);
    for _ in 0..REPEATS {
        let start = Instant::now();
        last = Some(fit()?);
        seconds = seconds.min(start.elapsed().as_secs_f64());
    }
    let peak_bytes = peak_bytes();
    println!(
        "{}",
        json!({ "seconds": seconds, "peak_bytes": peak_bytes, "error": last.map(error).transpose()? })
    );
    Ok(())
}

/// The most memory that the whole process has held, input included. Only Linux tells.
fn peak_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?
        .trim()
        .strip_suffix(" kB")?;
    Some(1024 * kilobytes.parse::<u64>().ok()?)
}
