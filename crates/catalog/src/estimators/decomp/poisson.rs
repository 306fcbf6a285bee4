//! CP of counts, under the Poisson loss.

use anyhow::{Context as _, Result, bail, ensure};
use polyad_decomp::{Cp, PoissonParams, PoissonRankReport, RankReason};
use polyad_io::ReadOptions;
use polyad_tensor_core::{Matrix, Real, SparseTensor, Tensor};
use serde_json::{Value, json};

use super::loss::{LOSS, POISSON};
use super::preprocessing::{CENTER, SCALE};
use super::shared::{MISSING, Target};
use super::sparse::OnEntries;
use super::{evidence, later};
use crate::call::{Call, Optionally};
use crate::data::{AnyTensor, SparseArray};
use crate::error::Usage;
use crate::estimator::{Attribute, Fit, Origin};
use crate::in_precision;
use crate::report::Report;
use crate::schema::Schema;

pub(super) const LOG_LIKELIHOOD: Attribute = Attribute::new(
    "log_likelihood_",
    "float or None",
    Origin::Key("log_likelihood"),
)
.help("Under the Poisson loss, the mean natural log of the probability of a training event.");

pub(super) fn fit(call: &Call) -> Result<Fit> {
    let others = [
        "nonnegative_modes",
        "constraints",
        "alpha",
        "init",
        "solver",
        MISSING.name,
    ];
    call.refuse(&others, "with the Poisson loss")?;
    call.refuse(
        &[CENTER, SCALE],
        "with the Poisson loss, which needs counts",
    )?;
    if let Some(input) = call.inputs.iter().find(|input| input.port != "X") {
        let name = call.spell(&input.port);
        bail!(Usage(format!(
            "{name} does not go with the Poisson loss; leave it out"
        )));
    }
    let max_steps = call.is_given("max_iter").then(|| call.get("max_iter"));
    let tolerance = call.is_given("tol").then(|| call.get("tol"));
    let params = Cp::poisson(call.optional("rank")?.unwrap_or(call.get("max_rank")?))
        .with(call.optional("n_restarts")?, PoissonParams::restarts)
        .with(max_steps.transpose()?, PoissonParams::max_steps)
        .with(tolerance.transpose()?, PoissonParams::tolerance)
        .seed(call.seed()?)
        .observer(call.observer.clone());
    let adjust = |options: ReadOptions| options.counts(true);
    let x = call.input("X")?.any_tensor(adjust, false)?;
    let x = x.into_sparse(false)?;
    let target = Target::of_sparse(&x, call);
    in_precision!(target.precision, T => solve::<T>(&params, target, &counts(&x)?, call))
}

/// The tensor of `x`, which must have no gaps.
fn counts<T: Real>(x: &SparseArray) -> Result<SparseTensor<T>> {
    ensure!(
        !x.absent_are_gaps,
        "{}: its absent entries are gaps, but the Poisson loss needs every count",
        x.name
    );
    if let Some((index, _)) = x.iter().find(|(_, count)| count.is_nan()) {
        bail!(
            "{}: the entry at {index:?} is NaN or a gap, but the Poisson loss needs every count",
            x.name
        );
    }
    x.tensor()
}

fn solve<T: Real>(
    params: &PoissonParams,
    target: Target,
    x: &SparseTensor<T>,
    call: &Call,
) -> Result<Fit> {
    let (fit, search) = if call.is_given("rank") {
        (params.fit_sparse(x)?, evidence::of_rank::<T>(None, call))
    } else {
        let search = params.choose_rank(x)?;
        let evidence = of_rank(&search, call)?;
        (search.fit, evidence)
    };
    let report = Report::of(LOSS.name, POISSON)
        .put("events", fit.events as u64)
        .put("component_events", component_events(&fit.model))
        .put("log_likelihood", fit.log_likelihood)
        .put("baseline_log_likelihood", fit.baseline_log_likelihood)
        .put("sweeps", fit.steps)
        .put("stop", fit.stop.to_string())
        .join(search);
    let found = evidence::gather(call, |halves| params.evidence(&fit.model, x, halves))?;
    let mut concluded = evidence::record(target.conclude::<T>(fit.model, report), found);
    concluded.schema.baseline.marginals = Some(fit.baseline.factors().iter().map(runs).collect());
    Ok(concluded)
}

/// The number of events that each component accounts for, which is the sum of its entries.
fn component_events<T: Real>(model: &Cp<T>) -> Vec<u64> {
    let events = |(component, weight): (usize, &T)| {
        let total = |factor: &Matrix<T>| {
            factor
                .iter_rows()
                .map(|row| row[component].to_f64())
                .sum::<f64>()
        };
        (weight.to_f64() * model.factors().iter().map(total).product::<f64>()).round() as u64
    };
    model.weights().iter().enumerate().map(events).collect()
}

fn of_rank<T: Real>(search: &PoissonRankReport<T>, call: &Call) -> Result<Report> {
    let reason = if search.candidates.is_empty() {
        "the events are too few to hold any out".to_owned()
    } else if search.rank == call.get::<usize>("max_rank")? {
        evidence::warn_of_limit(call);
        RankReason::Limit.to_string()
    } else {
        "it predicts held-out events best".to_owned()
    };
    let rows = search.candidates.iter().map(|candidate| {
        json!({
            "rank": candidate.rank,
            "held_out_log_likelihood": candidate.held_out_log_likelihood,
        })
    });
    Ok(Report::of("rank_reason", reason).put("candidates", rows.collect::<Value>()))
}

/// A marginal as runs of equal shares, so that the empty slices of a vast mode take no room.
fn runs<T: Real>(marginal: &Matrix<T>) -> Vec<(usize, f64)> {
    let total: f64 = marginal.as_slice().iter().map(|share| share.to_f64()).sum();
    let runs = marginal.as_slice().chunk_by(|a, b| a == b);
    runs.map(|run| (run.len(), run[0].to_f64() / total))
        .collect()
}

/// The model of independent modes that was kept beside a model of this `shape`.
fn baseline(schema: &Schema, shape: &[usize]) -> Result<Option<Cp>> {
    let Some(marginals) = &schema.baseline.marginals else {
        return Ok(None);
    };
    let size = |runs: &Vec<(usize, f64)>| {
        let lengths = runs.iter().map(|&(length, _)| length);
        lengths.fold(0, usize::saturating_add)
    };
    ensure!(
        marginals.iter().map(size).eq(shape.iter().copied()),
        "the baseline in the model's file does not have the model's shape"
    );
    let factor = |runs: &Vec<(usize, f64)>| {
        let shares = runs
            .iter()
            .flat_map(|&(length, share)| std::iter::repeat_n(share, length));
        Matrix::from_vec(size(runs), 1, shares.collect())
    };
    let factors = marginals.iter().map(factor).collect::<Result<_, _>>()?;
    Ok(Some(Cp::new(vec![1.0], factors)?))
}

/// The scores of the slices of the counts `x` along `mode`.
pub(super) fn project(model: &Cp, x: &SparseArray, mode: usize) -> Result<Tensor> {
    let scores = model.transform_counts(&counts(x)?, mode);
    let scores = scores.context(x.name.clone())?;
    let shape = scores.shape();
    Ok(scores.into_tensor(&shape)?)
}

/// The log-likelihood per event of later counts, beside that of independent modes.
pub(super) fn score(model: &Cp, schema: &Schema, call: &Call) -> Result<Report> {
    let is_new = call.is_given("new_samples");
    let later = later::tensor(schema, &model.shape(), call, is_new.then_some(0))?;
    let x = AnyTensor::into_sparse(later.x, false)?;
    let counts = counts::<f64>(&x)?;
    let measure = |model: &Cp| -> Result<f64> {
        let found = match is_new {
            true => model
                .of_samples(project(model, &x, 0)?)?
                .log_likelihood(&counts),
            false => model.log_likelihood(&counts),
        };
        found.context(x.name.clone())
    };
    let baseline = baseline(schema, &model.shape())?;
    Ok(Report::of("log_likelihood", measure(model)?)
        .put(
            "baseline_log_likelihood",
            baseline.as_ref().map(measure).transpose()?,
        )
        .put("events", counts.values().iter().sum::<f64>() as u64)
        .put(
            "unseen_events",
            later.unseen.map(|unseen| unseen.total as u64),
        ))
}
