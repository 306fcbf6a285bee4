//! CP (PARAFAC).

use anyhow::{Context as _, Result};
use polyad_decomp::{Cp, CpEvidence, CpFit, CpParams, CpSolver, CpStart, RankReport};
use polyad_io::plot::Chart;
use polyad_io::{Mode, RowValue};
use polyad_tensor_core::{Matrix, Precision, Real, Tensor, TensorRef, vector};

use super::baseline;
use super::evidence::findings;
use super::loss;
use super::scores::{self, Factored};
use super::shared::{self, COMPONENTS, ERROR, FACTORS, MISSING, TENSOR, Target};
use super::sparse::OnEntries;
use super::{constraints, evidence, poisson, preprocessing, sparse, streamed};
use crate::call::{Call, Optionally};
use crate::data::{Alignment, AnyTensor, Array, Dataset, Input, SparseArray, place_of};
use crate::estimator::{Attribute, Estimator, Fit, Origin, Port};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, SEED, Type, VERBOSE};
use crate::report::Report;
use crate::schema::Schema;
use crate::{charts, in_precision};

pub(crate) static CP: Estimator = Estimator {
    name: "cp",
    command: "fit cp",
    class: "CP",
    about: "CP (PARAFAC) decomposition: a sum of rank-one components",
    ports: &[TENSOR, WARM_START, FIXED, constraints::WEIGHTS],
    params: &[
        evidence::RANK,
        PARAMS,
        preprocessing::PARAMS,
        &[evidence::SPLIT_HALF, MISSING, SEED, VERBOSE],
    ],
    attributes: &[
        COMPONENTS,
        ATTRIBUTES,
        preprocessing::ATTRIBUTES,
        evidence::OF_MODEL,
        evidence::OF_SAMPLES,
        evidence::OF_RANK,
    ],
    kinds: KINDS,
    fit,
};

pub(super) const KINDS: &[Kind] = &[Kind::of::<Cp<f64>>(), Kind::of::<Cp<f32>>()];

const WARM_START: Port = Port::new("warm_start", "MODEL")
    .flag("warm-start")
    .requires("rank")
    .excludes(&["init"])
    .help("Start the fit from this CP model.");

const FIXED: Port = Port::new("fixed", "MODE=FILE")
    .flag("fixed")
    .repeated()
    .requires("rank")
    .help("Hold the factor of a mode at this matrix.");

const STARTS: [(&str, CpStart); 4] = [
    ("auto", CpStart::Auto),
    ("random", CpStart::Random),
    ("svd", CpStart::Svd),
    ("gevd", CpStart::Gevd),
];

const SOLVERS: [(&str, CpSolver); 4] = [
    ("auto", CpSolver::Auto),
    ("als", CpSolver::Als),
    ("extrapolated_als", CpSolver::ExtrapolatedAls),
    ("levenberg_marquardt", CpSolver::LevenbergMarquardt),
];

const PARAMS: &[Param] = &[
    loss::LOSS,
    Param::switch("nonnegative", "nonnegative").help("Keep all factors non-negative."),
    Param::new("nonnegative_modes", "nonnegative-modes", Type::Modes)
        .unset("none")
        .excludes(&["nonnegative"])
        .help("Keep the factors of these modes non-negative."),
    constraints::CONSTRAINTS,
    Param::new("alpha", "ridge", Type::Number)
        .default("0.0")
        .help(
            "The weight of a ridge penalty on the squared norms of the factors, in the units of \
             the data. It replaces the penalty and the shrinkage that the fit would choose by \
             itself.",
        ),
    Param::new("init", "start", Type::Choice(&STARTS))
        .default("auto")
        .help(
            "How the first factors are found. The automatic choice tries every kind of start, and \
             keeps the best fit.",
        ),
    Param::new("n_restarts", "restarts", Type::Count)
        .unset("6 with the automatic start, else 0")
        .help("The number of further random starts."),
    Param::new("solver", "solver", Type::Choice(&SOLVERS))
        .default("auto")
        .help(
            "The algorithm that improves each start. Only the automatic choice shrinks the factors \
             where there are gaps, and holds back components that cancel each other. From a random \
             start with a tolerance of 0, it too is plain least squares.",
        ),
    Param::new("max_iter", "max-sweeps", Type::Count)
        .default("2000")
        .help("The most sweeps from one start."),
    Param::new("tol", "tolerance", Type::Number)
        .default("1e-9")
        .help(
            "Stop once a sweep lowers the error by less than this share. With the default, a large \
         dense tensor also stops once several sweeps together gain next to nothing.",
        ),
];

const ATTRIBUTES: &[Attribute] = &[
    FACTORS,
    Attribute::new("error_", "float or None", ERROR.origin).help(
        "The relative error: the norm of the residual over the norm of the tensor, on the observed \
         entries. It is None under the Poisson loss.",
    ),
    poisson::LOG_LIKELIHOOD,
    Attribute::new(
        "leading_labels_",
        "list of dict or None",
        Origin::Key("leading_labels"),
    )
    .help("For each component and each labelled mode, the five labels that weigh most."),
    Attribute::steps("sweeps"),
    Attribute::STOP,
    Attribute::new("agreement_", "float or None", Origin::Key("agreement")).help(
        "The mean factor match score between the best starts, from 0 to 1. Near 1, they found the \
         same components.",
    ),
    Attribute::new("diverging_", "bool", Origin::Python).help(
        "Whether two components cancel each other, so that neither can be interpreted alone.",
    ),
    Attribute::new("penalty_", "float or None", Origin::Key("penalty"))
        .help("The penalty that kept components from growing without bound, if one was needed."),
    evidence::EMPTY_SLICES,
    streamed::PASSES,
];

fn fit(call: &Call) -> Result<Fit> {
    if loss::asks_for_poisson(call) {
        return poisson::fit(call);
    }
    let (target, x) = Target::open_any(call)?;
    if target.row_value == Some(RowValue::Event) && !call.is_given("rank") {
        call.warn(format!(
            "least squares takes the uneven noise of counts for further components; for events, set {} to {}",
            call.spell(loss::LOSS.name),
            loss::POISSON
        ));
    }
    let mut params = constraints::constrain(params(call, &target)?, &target.modes, call)?;
    let mut precision = target.precision;
    for input in call.all(FIXED.name) {
        let key = input.key.as_deref().unwrap_or_default();
        let mode = place_of(&Param::parse(key), &target.modes)?;
        let factor = rows_like(input.array()?, &target.modes[mode])?;
        // A fixed factor becomes part of the model, whose precision must not round it.
        if call.precision(&[&factor]) == Precision::Double {
            precision = Precision::Double;
        }
        params = params.fixed(mode, factor.read::<f64>()?.rows()?);
    }
    if let Some(input) = call.all(WARM_START.name).next() {
        params = params.warm_start(&earlier_model(input, &target.modes)?);
    }
    in_precision!(precision, T => solve::<T>(&params, target, x, call))
}

fn params(call: &Call, target: &Target) -> Result<CpParams> {
    let start = call.choice("init", &STARTS)?;
    let tolerance = call.get("tol")?;
    let solver = match call.choice("solver", &SOLVERS)? {
        CpSolver::Auto if start == CpStart::Random && tolerance == 0.0 => CpSolver::Als,
        solver => solver,
    };
    if call.is_given("nonnegative") {
        call.refuse(&["nonnegative_modes"], "when all modes are non-negative")?;
    }
    if call
        .all(FIXED.name)
        .chain(call.all(WARM_START.name))
        .next()
        .is_some()
    {
        call.get::<usize>("rank")
            .context("the fit starts from given factors")?;
    }
    Ok(
        Cp::params(call.optional("rank")?.unwrap_or(call.get("max_rank")?))
            .start(start)
            .solver(solver)
            .nonnegative(call.get("nonnegative")?)
            .with(
                call.modes("nonnegative_modes", &target.modes)?,
                CpParams::nonnegative_modes,
            )
            .ridge(call.get("alpha")?)
            .with(call.optional("n_restarts")?, CpParams::restarts)
            .max_sweeps(call.get("max_iter")?)
            .with(
                call.is_given("tol").then_some(tolerance),
                CpParams::tolerance,
            )
            .missing(target.has_gaps)
            .seed(call.seed()?)
            .observer(call.observer.clone()),
    )
}

/// `factor` with its rows in the order of the labels of `mode`.
fn rows_like<'a>(factor: Array<'a>, mode: &Mode) -> Result<Array<'a>> {
    let rows = Mode {
        name: mode.name.clone().filter(|_| mode.labels.is_some()),
        labels: mode.labels.clone(),
    };
    factor.aligned(&[rows, Mode::default()], Alignment::default())
}

/// The model of a warm start, with its modes and their rows in the order of `modes`.
fn earlier_model(input: &Input, modes: &[Mode]) -> Result<Cp> {
    let file = input.model()?;
    let model: Cp = in_precision!(file.precision(), T => file.load::<Cp<T>>()?.cast()?);
    let own = Schema::of(&file)?.modes_of_order(model.factors().len());
    if own.len() != modes.len() {
        return Ok(model);
    }
    let order =
        crate::data::match_modes(modes, &own, Alignment::default()).context(input.name())?;
    let factor = |(mode, source): (&Mode, usize)| -> Result<Matrix> {
        let factor = Array::factor(input.name(), &model.factors()[source], own[source].clone());
        Ok(rows_like(factor, mode)?
            .read()?
            .into_tensor()?
            .into_matrix())
    };
    let factors = modes.iter().zip(order).map(factor).collect::<Result<_>>()?;
    Ok(Cp::new(model.weights().to_vec(), factors)?)
}

/// A fit, and what had to be measured on its data.
struct Solved<T: Real> {
    fit: CpFit<T>,
    search: Option<RankReport<T>>,
    errors: Report,
    evidence: Option<CpEvidence>,
    /// The core consistency of a fit that has no other evidence.
    consistency: Option<f64>,
    /// About the largest magnitude of an entry.
    size: f64,
}

impl<T: Real> Solved<T> {
    fn dense(params: &CpParams, x: Array<'_>, has_gaps: bool, call: &Call) -> Result<Self> {
        let x = x.read::<T>()?;
        let explain = |error| shared::suggest_missing(error, call);
        let search = (!call.is_given("rank")).then(|| params.choose_rank(x.view()));
        let search = search.transpose().map_err(explain)?;
        let fit = match &search {
            Some(search) => search.fit().clone(),
            None => params.fit(x.view()).map_err(explain)?,
        };
        let evidence =
            evidence::gather(call, |halves| params.evidence(&fit.model, x.view(), halves))?;
        let consistency = (evidence.is_none() && (!has_gaps || x.view().check_finite().is_ok()))
            .then(|| fit.model.core_consistency(x.view()));
        Ok(Self {
            errors: baseline::errors(fit.error, x.as_slice()),
            evidence,
            consistency: consistency.transpose()?.flatten(),
            size: size(x.as_slice()),
            fit,
            search,
        })
    }

    fn weighted(params: &CpParams, x: Array<'_>, weights: Array<'_>, call: &Call) -> Result<Self> {
        let x = x.read::<T>()?;
        let weights = weights.read::<T>()?;
        let explain = |error| shared::suggest_missing(error, call);
        let search =
            (!call.is_given("rank")).then(|| params.choose_rank_weighted(x.view(), weights.view()));
        let search = search.transpose().map_err(explain)?;
        let fit = match &search {
            Some(search) => search.fit().clone(),
            None => params
                .fit_weighted(x.view(), weights.view())
                .map_err(explain)?,
        };
        Ok(Self {
            errors: constraints::weighted_errors(fit.error, x.as_slice(), weights.as_slice()),
            evidence: evidence::gather(call, |halves| {
                params.evidence_weighted(&fit.model, x.view(), weights.view(), halves)
            })?,
            consistency: None,
            size: size(x.as_slice()),
            fit,
            search,
        })
    }

    fn sparse(params: &CpParams, listed: SparseArray, call: &Call) -> Result<Self> {
        let absent_are_gaps = listed.absent_are_gaps;
        let x = listed.tensor::<T>()?;
        drop(listed);
        let search = (!call.is_given("rank")).then(|| params.choose_rank_sparse(&x));
        let search = search.transpose()?;
        let fit = match &search {
            Some(search) => search.fit().clone(),
            None => params.fit_sparse(&x)?,
        };
        Ok(Self {
            errors: sparse::errors(fit.error, &x, absent_are_gaps),
            evidence: evidence::gather(call, |halves| {
                params.evidence_sparse(&fit.model, &x, halves)
            })?,
            consistency: None,
            size: size(x.values()),
            fit,
            search,
        })
    }
}

fn solve<T: Real>(
    params: &CpParams,
    target: Target,
    mut x: AnyTensor<'_>,
    call: &Call,
) -> Result<Fit> {
    let weights = constraints::weights(call, &target.modes)?;
    if weights.is_none()
        && let Some(slabs) = x.slabs::<T>(&call.observer)
    {
        call.refuse(
            &[evidence::SPLIT_HALF.name],
            "with a tensor that is read in slabs",
        )?;
        return streamed::cp(params, target, &*slabs, call);
    }
    let solved = match (x, weights) {
        (AnyTensor::Dense(x), None) => Solved::<T>::dense(params, x, target.has_gaps, call)?,
        (AnyTensor::Sparse(x), None) => Solved::sparse(params, x, call)?,
        (AnyTensor::Dense(x), Some(weights)) => Solved::weighted(params, x, weights, call)?,
        (AnyTensor::Sparse(x), Some(weights)) => {
            Solved::weighted(params, x.to_dense()?, weights, call)?
        }
    };
    let fit = solved.fit;
    let report = solved
        .errors
        .join(findings(&fit, solved.consistency, call))
        .join(evidence::of_empty_slices(&fit.empty_slices, &target.modes))
        .join(evidence::of_rank(solved.search.as_ref(), call));
    let vanished = vanished(&fit, solved.size);
    if vanished > 0 {
        call.warn(format!(
            "{vanished} of the components vanished; {} is in the units of the data, and {} needs data that is",
            call.spell("alpha"),
            call.spell("nonnegative")
        ));
    }
    let concluded = target.conclude::<T>(fit.model, report);
    Ok(evidence::record(concluded, solved.evidence))
}

/// About the largest magnitude among `entries`. A few of them tell it well enough.
fn size<T: Real>(entries: &[T]) -> f64 {
    let sample = entries.iter().step_by(entries.len() / 1000 + 1);
    sample.fold(0.0, |size: f64, value| size.max(value.to_f64().abs()))
}

/// The number of components that are next to nothing beside the residual of data of this `size`.
fn vanished<T: Real>(fit: &CpFit<T>, size: f64) -> usize {
    let is_nothing = |weight: &&T| weight.to_f64() < 1e-9 * fit.error * size;
    fit.model.weights().iter().filter(is_nothing).count()
}

impl<T: Real> Model for Cp<T> {
    fn describe(&self, _: &Schema) -> Report {
        let ranks = Report::of("rank", self.rank())
            .put("weights", vector::cast::<T, f64>(self.weights()))
            .put("nonnegative_modes", self.nonnegative_modes());
        shared::describe::<T>("cp", &self.shape(), ranks, self.parameter_count())
    }

    fn details(&self, schema: &Schema) -> Report {
        evidence::of_leading_labels(self, &schema.modes_of_order(self.order()))
    }

    fn leverage(&self) -> Result<Option<Vec<f64>>> {
        Ok(Some(Cp::leverage(self)?))
    }

    fn verbs(&self) -> &'static [Verb] {
        scores::VERBS
    }

    fn options(&self, verb: Verb) -> &'static [&'static str] {
        scores::options(verb)
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let mut arrays = vec![
            Array::vector(self.weights())
                .named("weights")
                .of_components(),
        ];
        let modes = schema.modes_of_order(self.order());
        for (index, (factor, mode)) in self.factors().iter().zip(modes).enumerate() {
            arrays.push(Array::factor(format!("factor_{index}"), factor, mode));
        }
        Ok(arrays)
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        let weights = charts::spectrum("Weights", vector::cast(self.weights()));
        let (title, key) = match loss::is_poisson_model(schema) {
            true => ("Held-out log-likelihood", "held_out_log_likelihood"),
            false => ("Relative error", "error"),
        };
        let search = charts::of_search(title, &schema.report, "rank", key);
        Ok([weights].into_iter().chain(search).collect())
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        Factored::answer(self, verb, schema, call)
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        if loss::is_poisson_model(schema) {
            return poisson::score(&self.double()?, schema, call);
        }
        Factored::score(self, schema, call)
    }
}

impl<T: Real> Factored<T> for Cp<T> {
    type Double = Cp;

    fn double(&self) -> polyad_decomp::Result<Cp> {
        self.cast()
    }

    fn sizes(&self) -> Vec<usize> {
        self.shape()
    }

    fn dense(&self) -> polyad_decomp::Result<Tensor<T>> {
        self.reconstruct()
    }

    fn project_sparse(&self, x: &SparseArray, mode: usize, schema: &Schema) -> Result<Tensor> {
        match loss::is_poisson_model(schema) {
            true => poisson::project(&self.double()?, x, mode),
            false => OnEntries::project(&self.double()?, x, mode),
        }
    }

    fn slice_mode(_: usize) -> usize {
        0
    }

    fn coordinates<U: Real>(
        &self,
        x: TensorRef<'_, U>,
        observed: Option<&[bool]>,
        mode: usize,
    ) -> polyad_decomp::Result<Tensor<U>> {
        let model = self.cast::<U>()?;
        let scores = match observed {
            Some(observed) => model.transform_masked(x, observed, mode)?,
            None => model.transform(x, mode)?,
        };
        let shape = scores.shape();
        Ok(scores.into_tensor(&shape)?)
    }

    fn slices<U: Real>(&self, scores: TensorRef<'_, U>, mode: usize) -> Result<Tensor<U>> {
        Ok(self
            .cast::<U>()?
            .inverse_transform(scores.as_matrix(1)?, mode)?)
    }
}
