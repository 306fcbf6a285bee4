//! PARAFAC2 on peaks that shift, and on the bikes of three cities.

use std::path::Path;

use anyhow::Result;
use polyad_decomp::{Cp, CpParams, Parafac2};
use polyad_io::{ArrayFile, ReadOptions};
use polyad_tensor_core::{Matrix, Random, Tensor, vector};

use crate::measure::{mean, smallest};
use crate::outcome::{Outcome, Table, fixed, row, scientific};
use crate::{Context, Experiment};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "parafac2",
    title: "PARAFAC2: peaks that shift, and slices of unequal length",
    protocol: "Twenty runs of 70 to 80 scans and 80 channels hold four overlapping peaks with \
        sparse spectra. Each run is shifted by up to 8 scans, which is the distance between two \
        peaks, and has 5% noise. A fit succeeds if its amounts and spectra have a factor match \
        above 0.99. The baseline is CP on the runs, filled up with zeros to one length.",
    data: &[],
    run,
};

const RANK: usize = 4;
const RUNS: usize = 20;
const CHANNELS: usize = 80;
const LONGEST: usize = 80;
const SUCCESS: f64 = 0.99;
/// Where the arrivals of bikes are, within the folder of all data.
const CITIES: &str = "bikes/three_cities.npz";

struct Planted {
    runs: Vec<Matrix>,
    /// The amounts and the spectra.
    truth: Cp,
}

fn pair(amounts: &Matrix, spectra: &Matrix) -> Result<Cp> {
    Ok(Cp::new(
        vec![1.0; RANK],
        vec![amounts.clone(), spectra.clone()],
    )?)
}

fn planted(seed: u64) -> Result<Planted> {
    let mut random = Random::new(seed);
    let amounts = Matrix::from_fn(RUNS, RANK, |_, _| 0.2 + 0.8 * random.uniform())?;
    let spectra = Matrix::from_fn(CHANNELS, RANK, |_, _| match random.uniform() < 0.3 {
        true => -(1.0 - random.uniform()).ln(),
        false => 0.0,
    })?;
    let mut runs = Vec::new();
    for own in amounts.iter_rows() {
        let scans = LONGEST - random.below(11);
        let first = 14.0 + 16.0 * random.uniform();
        let elution = Matrix::from_fn(scans, RANK, |scan, r| {
            let distance = (scan as f64 - first - 8.0 * r as f64) / 4.0;
            own[r] * (-0.5 * distance * distance).exp()
        })?;
        let mut run = elution.view().matmul(spectra.t())?;
        let noise = random.normal_matrix(scans, CHANNELS)?;
        let size = 0.05 * vector::norm(run.as_slice()) / vector::norm(noise.as_slice());
        run.add_scaled(size, &noise);
        runs.push(run);
    }
    let truth = pair(&amounts, &spectra)?;
    Ok(Planted { runs, truth })
}

fn by_parafac2(runs: &[Matrix], nonnegative: bool) -> Result<Cp> {
    let views = Vec::from_iter(runs.iter().map(Matrix::view));
    let fit = Parafac2::params(RANK)
        .nonnegative(nonnegative)
        .fit(&views)?;
    pair(fit.model.scores(), fit.model.loadings())
}

fn by_cp(runs: &[Matrix], params: &CpParams) -> Result<Cp> {
    let entry = |i: &[usize]| match i[1] < runs[i[0]].rows() {
        true => runs[i[0]][[i[1], i[2]]],
        false => 0.0,
    };
    let padded = Tensor::from_fn(&[RUNS, LONGEST, CHANNELS], entry)?;
    let model = params.fit(padded.view())?.model;
    pair(&model.factors()[0], &model.factors()[2])
}

fn peaks(context: &Context, outcome: &mut Outcome) -> Result<()> {
    type Method<'a> = &'a dyn Fn(&[Matrix]) -> Result<Cp>;
    // CP converges slowly on what it cannot describe.
    let brief = Cp::params(RANK).restarts(0).max_sweeps(50);
    let cp = context.full_or_quick(Cp::params(RANK), brief);
    let methods: [(&str, Method<'_>); 3] = [
        ("PARAFAC2", &|runs| by_parafac2(runs, false)),
        ("non-negative PARAFAC2", &|runs| by_parafac2(runs, true)),
        ("CP", &|runs| by_cp(runs, &cp)),
    ];
    let seeds: u64 = context.full_or_quick(20, 1);
    let cases = (0..seeds).map(planted).collect::<Result<Vec<_>>>()?;
    let mut table = Table::new(
        "The factor match of amounts and spectra.",
        ["model", "seeds", "successes", "mean", "least"],
    );
    for (name, method) in context.progress(methods) {
        let score = |case: &Planted| Ok(case.truth.factor_match(&method(&case.runs)?)?);
        let matches = cases.iter().map(score).collect::<Result<Vec<f64>>>()?;
        let least = smallest(matches.iter().copied());
        table.push(row![
            name,
            matches.len(),
            matches.iter().filter(|&&found| found > SUCCESS).count(),
            fixed(mean(matches.iter().copied()), 4),
            fixed(least, 4)
        ]);
        if name != "CP" {
            outcome.at_least(
                format!("{name} recovers every case (the least match)"),
                least,
                SUCCESS,
            );
        }
    }
    outcome.table(table);
    Ok(())
}

fn cities(path: &Path, outcome: &mut Outcome) -> Result<()> {
    let read = |city: &str| -> Result<Matrix> {
        let member = format!("{}:{city}", path.display());
        Ok(ArrayFile::open(member, &ReadOptions::default())?
            .read()?
            .into_matrix())
    };
    let cities = [read("oslo")?, read("bergen")?, read("trondheim")?];
    let views = Vec::from_iter(cities.iter().map(Matrix::view));
    let mut table = Table::new(
        "The hourly arrivals at the stations of three cities, beside the baseline of one component.",
        ["model", "rank", "error", "deviation of cross-products"],
    );
    let models = [
        ("PARAFAC2", 1, false, None),
        ("PARAFAC2", RANK, false, Some(("TensorLy", 0.56444))),
        (
            "non-negative PARAFAC2",
            RANK,
            true,
            Some(("MatCoupLy", 0.56734)),
        ),
    ];
    for (name, rank, nonnegative, peer) in models {
        let fit = Parafac2::params(rank)
            .nonnegative(nonnegative)
            .fit(&views)?;
        let deviation = fit.model.cross_product_deviation()?;
        table.push(row![
            name,
            rank,
            fixed(fit.error, 5),
            scientific(deviation, 0)
        ]);
        if let Some((peer, error)) = peer {
            let statement =
                format!("{name} reaches the error of {peer} on the cities (their ratio)");
            outcome.at_most(statement, fit.error / error, 1.0001);
        }
    }
    outcome.table(table);
    Ok(())
}

fn run(context: &Context) -> Result<Outcome> {
    let mut outcome = Outcome::new();
    peaks(context, &mut outcome)?;
    let path = context.store.root().join(CITIES);
    if path.is_file() {
        cities(&path, &mut outcome)?;
    } else {
        outcome.note(format!(
            "The three cities are left out, since the data folder has no {CITIES}; docs/parafac2.md shows how to make it."
        ));
    }
    Ok(outcome)
}
