//! Predicting events with a CP model of their counts.

use anyhow::Result;
use polyad_decomp::Cp;
use polyad_tensor_core::{HoldOut, Repeats, SparseTensor};

use crate::data::flights;
use crate::outcome::{Outcome, Table, fixed, row};
use crate::{Context, Experiment, Need};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "flights",
    title: "A Poisson model of a year of flights",
    protocol: "The flights that have a tail number are counted by date, aircraft and destination. \
        Every fifth is held out, and the others are fitted with default settings. The baseline \
        takes the three modes as independent, with the marginals of the training flights.",
    data: &[Need::Required(&flights::SET)],
    run,
};

/// The rank that the guards are about.
const RANK: usize = 16;

fn run(context: &Context) -> Result<Outcome> {
    let log = flights::read(&context.folder(&flights::SET)?)?;
    let count = |events: &[[usize; 3]]| {
        let ones = vec![1.0; events.len()];
        SparseTensor::<f64>::new(&log.shape, events.as_flattened(), &ones, Repeats::Sum)
    };
    let split = HoldOut::periodic(log.events.iter().copied(), 5);
    let training = count(&split.rest)?;
    let held_out = count(&split.held_out)?;

    let mut outcome = Outcome::new();
    let mut table = Table::new(
        "The log-likelihood per flight; higher is better.",
        [
            "rank",
            "steps",
            "training",
            "held out",
            "independent modes, held out",
        ],
    );
    for &rank in context.progress(context.full_or_quick(&[4, RANK, 64][..], &[RANK][..])) {
        let fit = Cp::poisson(rank).fit_sparse(&training)?;
        let score = fit.model.log_likelihood(&held_out)?;
        let baseline = fit.baseline.log_likelihood(&held_out)?;
        table.push(row![
            rank,
            fit.steps,
            fixed(fit.log_likelihood, 2),
            fixed(score, 2),
            fixed(baseline, 2)
        ]);
        if rank == RANK {
            outcome.at_least(
                "rank 16 predicts held-out flights as well as plain EM does",
                score,
                -16.35,
            );
            outcome.at_least(
                "rank 16 beats independent modes clearly (nats a flight)",
                score - baseline,
                1.0,
            );
        }
    }
    outcome.table(table);
    Ok(outcome)
}
