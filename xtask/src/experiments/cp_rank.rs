//! Choosing the number of components of CP.

use anyhow::Result;
use polyad_decomp::{Cp, DEFAULT_MAX_RANK, RankReport};
use polyad_io::{ArrayFile, ReadOptions};
use polyad_tensor_core::{Matrix, Random, Tensor, vector};

use crate::data::amino;
use crate::measure::timed;
use crate::outcome::{Outcome, Table, percent, row};
use crate::{Context, Experiment, Need};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "cp-rank",
    title: "Choosing the rank of CP",
    protocol: "Planted tensors have the shapes 30×25×20 and 5×40×30, the ranks 2, 5 and 8, and \
        Gaussian noise of 10% or 50% of their norm. Their factors are normal, normal with weights \
        that fall from 1 to 0.2, or uniform from 0 to 1. The baseline takes the rank, among those \
        tried, that predicts hidden entries best.",
    data: &[Need::Optional(&amino::SET, "the amino acids")],
    run,
};

const SHAPES: [[usize; 3]; 2] = [[30, 25, 20], [5, 40, 30]];
const RANKS: [usize; 3] = [2, 5, 8];
const NOISES: [f64; 2] = [0.1, 0.5];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Factors {
    Normal,
    Graded,
    Uniform,
}

fn planted(
    shape: [usize; 3],
    rank: usize,
    factors: Factors,
    noise: f64,
    seed: u64,
) -> Result<Tensor> {
    let mut random = Random::new(seed);
    let mut entry = |_, _| match factors {
        Factors::Uniform => random.uniform(),
        Factors::Normal | Factors::Graded => random.normal(),
    };
    let drawn = shape
        .iter()
        .map(|&size| Matrix::from_fn(size, rank, &mut entry));
    let unit = Cp::new(vec![1.0; rank], drawn.collect::<Result<_, _>>()?)?;
    let lightest: f64 = if factors == Factors::Graded { 0.2 } else { 1.0 };
    let weights = (0..rank).map(|r| lightest.powf(r as f64 / (rank - 1) as f64));
    let mut x = Cp::new(weights.collect(), unit.factors().to_vec())?.reconstruct()?;
    let disturbance: Tensor = random.normal_tensor(&shape)?;
    let size = noise * x.view().norm() / disturbance.view().norm();
    vector::add_scaled(x.as_mut_slice(), size, disturbance.as_slice());
    Ok(x)
}

fn best_predictor(report: &RankReport) -> usize {
    let candidates = report.candidates.iter();
    let best = candidates.min_by(|a, b| a.hidden_error.total_cmp(&b.hidden_error));
    best.map_or(0, |candidate| candidate.fit.model.rank())
}

fn run(context: &Context) -> Result<Outcome> {
    let seeds: u64 = context.full_or_quick(5, 1);
    let shapes = context.full_or_quick(&SHAPES[..], &SHAPES[..1]);
    let params = Cp::params(DEFAULT_MAX_RANK);
    let mut outcome = Outcome::new();
    let mut table = Table::new(
        "The tensors whose planted rank is chosen.",
        ["factors", "noise", "tensors", "Polyad", "by hidden entries"],
    );
    let mut all = 0;
    let mut all_right = 0;
    for factors in context.progress([Factors::Normal, Factors::Graded, Factors::Uniform]) {
        for noise in NOISES {
            let count = shapes.len() * RANKS.len() * seeds as usize;
            let mut right = 0;
            let mut baseline_right = 0;
            for &shape in shapes {
                for (rank, seed) in RANKS
                    .iter()
                    .flat_map(|&rank| (0..seeds).map(move |seed| (rank, seed)))
                {
                    let report =
                        params.choose_rank(planted(shape, rank, factors, noise, seed)?.view())?;
                    right += usize::from(report.rank == rank);
                    baseline_right += usize::from(best_predictor(&report) == rank);
                }
            }
            let name = format!("{factors:?}").to_lowercase();
            table.push(row![name, percent(noise, 0), count, right, baseline_right]);
            all += count;
            all_right += right;
        }
    }
    outcome.table(table);
    outcome.at_least(
        "the share of planted ranks that is chosen",
        all_right as f64 / all as f64,
        0.9,
    );

    if context.has(&amino::SET) {
        let path = context
            .folder(&amino::SET)?
            .join(format!("{}:X", amino::FILE));
        let x: Tensor = ArrayFile::open(path, &ReadOptions::default())?.read()?;
        let (report, time) = timed(|| params.choose_rank(x.view()))?;
        let mut table = Table::new(
            "Mixtures of three amino acids.",
            ["rank", "reason", "by hidden entries", "time"],
        );
        table.push(row![
            report.rank,
            report.reason.to_string(),
            best_predictor(&report),
            time
        ]);
        outcome.table(table);
        outcome.close_to(
            "three amino acids are three components",
            report.rank as f64,
            3.0,
            0.0,
        );
    }
    Ok(outcome)
}
