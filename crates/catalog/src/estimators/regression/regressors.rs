//! Ridge, reduced-rank and higher-order low-rank regression: from samples, statistics or a cluster.

use std::marker::PhantomData;

use anyhow::{Result, bail, ensure};
use polyad_io::Metadata;
use polyad_regression::{Holrr, Params, Regressor, Ridge, Rrr, Statistics};
use polyad_tensor_core::passes::Step;
use polyad_tensor_core::{Precision, Real};

use super::findings::{self, CV_TABLE, Training, conclude, suggest, was_single};
use super::pairs::{self, INPUTS, Pair, RESPONSES, WEIGHTS, Whole};
use super::params::{ALPHA, MISSING, Method, RANK, RANKS, REFINE, SHARED};
use super::sums::{self, Sums};
use crate::call::{Call, Face};
use crate::data::Input;
use crate::estimator::{Attribute, Estimator, Fit, Origin};
use crate::estimators::statistics::{FROM_STATS, merged};
use crate::in_precision;
use crate::model::Kind;
use crate::passes::{Entry, Of, Summed};
use crate::schema::Schema;

/// Files with more entries than this are read in batches where the model allows it.
const STREAMED_ENTRIES: usize = 1 << 23;

pub(crate) static RIDGE: Estimator = Estimator {
    name: "ridge",
    command: "fit ridge",
    class: "Ridge",
    about: "Ridge regression: every response on its own",
    ports: &[INPUTS, RESPONSES, WEIGHTS, FROM_STATS, CV_TABLE],
    params: &[&[ALPHA, MISSING], SHARED],
    attributes: &[ATTRIBUTES, findings::ATTRIBUTES],
    kinds: &[Kind::of::<Regressor>()],
    fit: fit::<Ridge>,
};

pub(crate) static RRR: Estimator = Estimator {
    name: "rrr",
    command: "fit rrr",
    class: "RRR",
    about: "Reduced-rank regression: the responses share a few functions of the inputs",
    params: &[&[RANK, ALPHA, MISSING], SHARED],
    fit: fit::<Rrr>,
    ..RIDGE
};

pub(crate) static HOLRR: Estimator = Estimator {
    name: "holrr",
    command: "fit holrr",
    class: "HOLRR",
    about: "Higher-order low-rank regression: low rank in the inputs and in each response mode",
    params: &[RANKS, &[REFINE, ALPHA, MISSING], SHARED],
    fit: fit::<Holrr>,
    ..RIDGE
};

pub(crate) static HOLRR_CV: Estimator = Estimator {
    name: "holrr-cv",
    command: "",
    class: "HOLRRCV",
    params: &[&[REFINE, MISSING], SHARED],
    ..HOLRR
};

pub(crate) const SUMMED: [Entry; 4] = [
    (&RIDGE, &Of::<Plan<Ridge>>(PhantomData)),
    (&RRR, &Of::<Plan<Rrr>>(PhantomData)),
    (&HOLRR, &Of::<Plan<Holrr>>(PhantomData)),
    (&HOLRR_CV, &Of::<Plan<Holrr>>(PhantomData)),
];

const ATTRIBUTES: &[Attribute] = &[
    Attribute::new("coef_", "ndarray", Origin::Python)
        .help("The dense coefficients, with the flattened inputs last as in scikit-learn."),
    Attribute::new("intercept_", "ndarray", Origin::Array("intercept"))
        .help("The constant term, in the shape of one response."),
    Attribute::new("input_shape_", "list of int", Origin::Key("input_shape"))
        .help("The shape of one input."),
    Attribute::new("method_", "str", Origin::Key("method"))
        .help("The name of the method: ridge, rrr or holrr."),
];

fn fit<E: Method>(call: &Call) -> Result<Fit> {
    let params = E::builder(call)?;
    if let Some((statistics, names)) = merged(call)? {
        return from_statistics(&params, &statistics, names, None, call);
    }
    let mut names = Schema::default();
    let pairs = pairs::open(call, &mut names)?;
    let params = params.missing(pairs::have_gaps(&pairs, call));
    let precision = pairs::precision(&pairs, call);
    if should_stream(&pairs, call) {
        let statistics = sums::of_files(&params, pairs, call)?;
        return from_statistics(&params, &statistics, names, Some(precision), call);
    }
    in_precision!(precision, T => from_samples(&params, pairs::read::<T>(pairs)?, names, call))
}

/// Whether the files are large, and statistics can stand in for their samples.
fn should_stream(pairs: &[Pair<'_>], call: &Call) -> bool {
    let count: usize = pairs.iter().map(|pair| pair.x.rows()).sum();
    let is_large = |pair: &Pair<'_>| {
        count >= pair.x.width()
            && count.saturating_mul(pair.x.width() + pair.y.width()) > STREAMED_ENTRIES
    };
    let needs_samples = call.is_given("kernel")
        || pairs::have_gaps(pairs, call)
        || call.params["split"] == "shuffled"
        || call.params["cv"].is_array();
    pairs.first().is_some_and(is_large)
        && !needs_samples
        && call.inputs.iter().all(Input::can_stream)
}

fn from_samples<E, T: Real>(
    params: &Params<E>,
    samples: Whole<'_, T>,
    names: Schema,
    call: &Call,
) -> Result<Fit> {
    let x = samples.x.view();
    let y = samples.y.view();
    let fit = match &samples.weights {
        Some(weights) => params.fit_weighted(x, y, weights),
        None => params.fit(x, y),
    };
    let fit = fit.map_err(|error| suggest(error, call))?;
    let weights = samples.weights.clone().unwrap_or(vec![1.0; x.shape()[0]]);
    let score = (call.face == Face::Command).then(|| fit.model.score_weighted(x, y, &weights));
    let training = Training {
        names,
        precision: Some(T::PRECISION),
        samples: weights.iter().filter(|&&weight| weight > 0.0).count() as u64,
        errors: score
            .transpose()?
            .map(|score| (score.rmse, score.baseline_rmse)),
    };
    conclude(fit, training, call)
}

fn from_statistics<E>(
    params: &Params<E>,
    statistics: &Statistics,
    names: Schema,
    precision: Option<Precision>,
    call: &Call,
) -> Result<Fit> {
    let fit = params.fit_statistics(statistics)?;
    let errors = (call.face == Face::Command).then(|| statistics.rmse(&fit.model));
    let training = Training {
        names,
        precision,
        samples: statistics.samples(),
        errors: errors.transpose()?,
    };
    conclude(fit, training, call)
}

/// A pass over a known number of `samples`, or else a stream.
///
/// What is known is a schema: the names to which batches are aligned, and the precision of the
/// samples so far. The step of a stream is given the last batch, which can add to both.
struct Plan<E> {
    empty: Sums,
    known: Schema,
    method: PhantomData<E>,
}

fn schema_of(known: &Metadata) -> Result<Schema> {
    Ok(serde_json::from_value(known.clone().into())?)
}

impl<E: Method> Summed for Plan<E> {
    type Sums = Sums;

    fn plan(call: &Call, known: &Metadata) -> Result<Self> {
        ensure!(
            !call.is_given("kernel"),
            "sums do not keep the samples that a kernel needs"
        );
        let params = E::builder(call)?;
        let empty = match known.get("samples").and_then(|count| count.as_u64()) {
            Some(count) => Sums::Pass(Box::new(params.pass(count as usize))),
            None => Sums::Stream(Box::new(params.stream())),
        };
        Ok(Self {
            empty,
            known: schema_of(known)?,
            method: PhantomData,
        })
    }

    fn start(&self) -> Result<Sums> {
        Ok(self.empty.clone())
    }

    fn update(sums: &mut Sums, batch: &Call, first: usize) -> Result<()> {
        for mut pair in pairs::open(batch, &mut schema_of(&batch.params)?)? {
            let rows = 0..pair.x.rows();
            sums.add(&mut pair, rows, first, batch)?;
        }
        Ok(())
    }

    fn merge(sums: &mut Sums, other: &Sums) -> Result<()> {
        match (sums, other) {
            (Sums::Pass(pass), Sums::Pass(more)) => Ok(pass.merge(more)?),
            _ => bail!("only the sums of a pass can be merged"),
        }
    }

    fn step(&self, sums: Sums, call: &Call) -> Result<Step<Self, Fit>> {
        let mut known = self.known.clone();
        let statistics = match sums.finish() {
            Step::Done(statistics) => statistics,
            Step::Again(empty) => {
                return Ok(Step::Again(Self {
                    empty,
                    known,
                    ..*self
                }));
            }
        };
        let last = pairs::precision(&pairs::open(call, &mut known)?, call);
        let precision = if was_single(&known) {
            last
        } else {
            Precision::Double
        };
        from_statistics(
            &E::builder(call)?,
            &statistics,
            known,
            Some(precision),
            call,
        )
        .map(Step::Done)
    }
}
