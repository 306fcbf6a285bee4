//! Samples summed up in batches, and the files of statistics that come of it.

use std::ops::Range;

use anyhow::{Context as _, Result, bail, ensure};
use polyad_io::ModelFile;
use polyad_regression::{Error, Holrr, Params, Pass, Ridge, Statistics, Stream};
use polyad_tensor_core::passes::Step;
use serde::{Deserialize, Serialize};

use super::pairs::{self, INPUTS, Pair, RESPONSES, WEIGHTS};
use super::params::SPLITS;
use crate::call::Call;
use crate::error::Usage;
use crate::estimator::{Estimator, Fit};
use crate::in_precision;
use crate::model::{Kind, Model};
use crate::param::{Param, Type};
use crate::report::Report;
use crate::schema::Schema;

/// The entries that a batch from a file holds.
const BATCH_ENTRIES: usize = 1 << 21;

/// Forward folds have no meaning once files are merged.
const MERGEABLE: [(&str, ()); 3] = [("auto", ()), ("blocked", ()), ("shuffled", ())];

pub(crate) static RIDGE: Estimator = Estimator {
    name: "ridge-statistics",
    command: "accumulate ridge",
    class: "",
    about: "The statistics for `fit ridge` and `fit rrr`",
    ports: &[INPUTS, RESPONSES, WEIGHTS],
    params: &[&[
        Param::new("cv", "folds", Type::Positive).default("5").help(
            "The number of folds whose statistics are kept apart for cross-validation. One fold \
             takes the least space, but the fit must then be given every parameter.",
        ),
        Param::new("split", "split", Type::Choice(&MERGEABLE))
            .default("auto")
            .help(
                "How the samples are split. Auto is blocked for rows in time order, else shuffled.",
            ),
    ]],
    attributes: &[],
    kinds: &[Kind::of::<Statistics>()],
    fit: |call| accumulate(Ridge::params(), call),
};

pub(crate) static RRR: Estimator = Estimator {
    name: "rrr-statistics",
    command: "accumulate rrr",
    ..RIDGE
};

pub(crate) static HOLRR: Estimator = Estimator {
    name: "holrr-statistics",
    command: "accumulate holrr",
    about: "The statistics for `fit holrr`, which also serve `fit ridge` and `fit rrr`",
    fit: |call| accumulate(Holrr::params(), call),
    ..RIDGE
};

fn accumulate<E>(params: Params<E>, call: &Call) -> Result<Fit> {
    let count = u16::try_from(call.get::<u64>("cv")?);
    let count = count.map_err(|_| Usage(format!("--folds must be at most {}", u16::MAX)))?;
    let folds = call.choice("split", &SPLITS)?(count.into());
    let mut names = Schema::default();
    let mut sums = Sums::Stream(Box::new(params.folds(folds).stream().for_merging()));
    sums.add_files(pairs::open(call, &mut names)?, call)?;
    let Step::Done(statistics) = sums.finish() else {
        bail!("a stream takes one pass")
    };
    Ok(Fit::new(statistics, Report::default())
        .of_samples(&names.modes)
        .with_responses(&names.response_modes))
}

/// What takes the batches. Pickled estimators hold these variants by their places.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Sums {
    /// What release 1 kept between calls of `partial_fit`.
    Statistics(Statistics),
    /// Batches in their order, of which it is not known how many there will be.
    Stream(Box<Stream>),
    /// Batches in any order, of a known number of samples.
    Pass(Box<Pass>),
}

impl Sums {
    /// Adds the samples of all `pairs`, holding one batch at a time.
    pub(super) fn add_files(&mut self, pairs: Vec<Pair<'_>>, call: &Call) -> Result<()> {
        let total = pairs.iter().map(|pair| pair.x.rows()).sum();
        let mut first = 0;
        for mut pair in pairs {
            // With fewer rows than inputs, merging a batch would cost more than summing it.
            let most = (BATCH_ENTRIES / (pair.x.width() + pair.y.width())).max(pair.x.width());
            for start in (0..pair.x.rows()).step_by(most) {
                call.observer
                    .report("reading samples", first + start, total, None)?;
                let rows = start..pair.x.rows().min(start + most);
                let added = self.add(&mut pair, rows, first, call);
                added.with_context(|| pair.name())?;
            }
            first += pair.x.rows();
        }
        Ok(())
    }

    /// Adds the next `rows` of `pair`, whose row 0 is sample `first` of all.
    pub(super) fn add(
        &mut self,
        pair: &mut Pair<'_>,
        rows: Range<usize>,
        first: usize,
        call: &Call,
    ) -> Result<()> {
        let weights = pair.weights.as_ref().map(|weights| &weights[rows.clone()]);
        let added = in_precision!(call.precision(&[&pair.x, &pair.y]), T => {
            let x = pair.x.next_batch::<T>(rows.len())?;
            let y = pair.y.next_batch::<T>(rows.len())?;
            match self {
                Self::Statistics(sums) => sums.update_with(x.view(), y.view(), weights, None),
                Self::Stream(stream) => stream.update(x.view(), y.view(), weights),
                Self::Pass(pass) => pass.update(first + rows.start, x.view(), y.view(), weights),
            }
        });
        Ok(added.map_err(|error| error.offset_by(rows.start))?)
    }

    /// The statistics, or the empty sums of a pass that must see all samples again.
    pub(super) fn finish(self) -> Step<Self, Statistics> {
        match self {
            Self::Statistics(statistics) => Step::Done(statistics),
            Self::Stream(stream) => Step::Done(stream.statistics().clone()),
            Self::Pass(pass) => match pass.finish() {
                Step::Again(next) => Step::Again(Self::Pass(Box::new(next))),
                Step::Done(statistics) => Step::Done(statistics),
            },
        }
    }
}

/// Reads the files of `call` in batches: once, or twice if their rows are sorted or have copies.
pub(super) fn of_files<E>(
    params: &Params<E>,
    pairs: Vec<Pair<'_>>,
    call: &Call,
) -> Result<Statistics> {
    let samples = pairs.iter().map(|pair| pair.x.rows()).sum();
    let parts = params.statistics().folds();
    ensure!(parts <= samples, Error::TooManyFolds { parts, samples });
    let mut sums = Sums::Pass(Box::new(params.pass(samples)));
    sums.add_files(pairs, call)?;
    loop {
        match sums.finish() {
            Step::Again(next) => sums = next,
            Step::Done(statistics) => return Ok(statistics),
        }
        sums.add_files(pairs::open(call, &mut Schema::default())?, call)?;
    }
}

impl Model for Statistics {
    fn describe(&self, _: &Schema) -> Report {
        Report::of("method", "regression statistics")
            .put("input_shape", self.input_shape().unwrap_or_default())
            .put("response_shape", self.response_shape().unwrap_or_default())
            .put("samples", self.samples())
            .put("split", self.split().name())
            .put("folds", self.folds())
    }

    fn merge(&mut self, other: &ModelFile) -> Result<()> {
        Ok(Self::merge(self, &other.load()?)?)
    }
}
