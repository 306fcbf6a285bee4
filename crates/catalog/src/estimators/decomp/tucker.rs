//! Tucker.

use anyhow::Result;
use polyad_decomp::{Tucker, TuckerParams, TuckerStart};
use polyad_io::plot::Chart;
use polyad_tensor_core::{Matrix, Real, Tensor, TensorRef};

use super::baseline;
use super::scores::{self, Factored};
use super::shared::{self, ERROR, FACTORS, MAX_ERROR, MISSING, RANKS, TENSOR, Target};
use super::{evidence, preprocessing, sparse, streamed};
use crate::call::{Call, Optionally};
use crate::data::{AnyTensor, Array, Dataset};
use crate::estimator::{Attribute, Estimator, Fit, Origin};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, SEED, Type, VERBOSE};
use crate::report::Report;
use crate::schema::Schema;
use crate::{charts, in_precision};

pub(crate) static TUCKER: Estimator = Estimator {
    name: "tucker",
    command: "fit tucker",
    class: "Tucker",
    about: "Tucker decomposition: a small core and an orthonormal or non-negative factor for each mode",
    ports: &[TENSOR],
    params: &[PARAMS, preprocessing::PARAMS, &[MISSING, SEED, VERBOSE]],
    attributes: &[ATTRIBUTES, preprocessing::ATTRIBUTES, evidence::OF_SAMPLES],
    kinds: &[Kind::of::<Tucker<f64>>(), Kind::of::<Tucker<f32>>()],
    fit,
};

const STARTS: [(&str, TuckerStart); 4] = [
    ("auto", TuckerStart::Auto),
    ("hosvd", TuckerStart::Hosvd),
    ("sequential", TuckerStart::Sequential),
    ("randomized", TuckerStart::Randomized),
];

const PARAMS: &[Param] = &[
    Param::new("ranks", "ranks", Type::Counts)
        .unset("the ranks that stand above the noise")
        .help(
            "One rank for each mode, or one for all modes. With a bound on the error, these ranks \
             are upper limits.",
        ),
    MAX_ERROR,
    Param::new("uncompressed", "uncompressed", Type::Modes)
        .default("[]")
        .help("The modes that keep their size, with the identity for a factor."),
    Param::switch("nonnegative", "nonnegative")
        .help("Keep the core and the factors non-negative. The factors are then not orthonormal."),
    Param::new("init", "start", Type::Choice(&STARTS))
        .default("auto")
        .help("How the first factors are found."),
    Param::new("max_iter", "max-sweeps", Type::Count)
        .unset("100, or up to 2000 with gaps or non-negativity")
        .help("The most sweeps over the data. With 0 the start is kept."),
    Param::new("tol", "tolerance", Type::Number)
        .default("1e-6")
        .help("Stop once a sweep lowers the error by less than this share."),
];

const ATTRIBUTES: &[Attribute] = &[
    Attribute::new("core_", "ndarray", Origin::Array("core"))
        .help("The core, whose shape is the ranks."),
    FACTORS,
    RANKS,
    ERROR,
    Attribute::steps("sweeps"),
    Attribute::STOP,
    evidence::EMPTY_SLICES,
    streamed::PASSES,
];

fn fit(call: &Call) -> Result<Fit> {
    let (target, x) = Target::open_any(call)?;
    let for_each_mode = |ranks: Vec<usize>| match ranks[..] {
        [rank] => x.shape().iter().map(|&size| rank.min(size)).collect(),
        _ => ranks,
    };
    let params = Tucker::params()
        .with(
            call.optional("ranks")?.map(for_each_mode),
            TuckerParams::ranks,
        )
        .with(call.optional("max_error")?, TuckerParams::max_error)
        .with(
            call.modes("uncompressed", &target.modes)?,
            TuckerParams::uncompressed,
        )
        .nonnegative(call.get("nonnegative")?)
        .start(call.choice("init", &STARTS)?)
        .with(call.optional("max_iter")?, TuckerParams::max_sweeps)
        .tolerance(call.get("tol")?)
        .missing(target.has_gaps)
        .seed(call.seed()?)
        .observer(call.observer.clone());
    in_precision!(target.precision, T => solve::<T>(&params, target, x, call))
}

fn solve<T: Real>(
    params: &TuckerParams,
    target: Target,
    mut x: AnyTensor<'_>,
    call: &Call,
) -> Result<Fit> {
    if let Some(slabs) = x.slabs::<T>(&call.observer) {
        return streamed::tucker(params, target, &*slabs, call);
    }
    let fit_dense = |x: Array<'_>| -> Result<_> {
        let x = x.read::<T>()?;
        let fit = params
            .fit(x.view())
            .map_err(|error| shared::suggest_missing(error, call))?;
        // Without scores for the samples there is no leverage to go with their residuals.
        let has_scores = fit.model.factors()[0].is_some();
        let residuals = has_scores
            .then(|| fit.model.residuals(x.view()))
            .transpose()?;
        Ok((baseline::errors(fit.error, x.as_slice()), fit, residuals))
    };
    let (errors, fit, residuals) = match x {
        AnyTensor::Dense(x) => fit_dense(x)?,
        AnyTensor::Sparse(x) if x.absent_are_gaps => fit_dense(x.to_dense()?)?,
        AnyTensor::Sparse(x) => {
            let x = x.tensor::<T>()?;
            let fit = params.fit_sparse(&x)?;
            (sparse::errors(fit.error, &x, false), fit, None)
        }
    };
    let report = errors
        .put("sweeps", fit.sweeps)
        .put("stop", fit.stop.to_string())
        .join(evidence::of_empty_slices(&fit.empty_slices, &target.modes))
        .put("capped", call.is_given("max_error").then_some(fit.capped));
    let concluded = target.conclude::<T>(fit.model, report);
    Ok(concluded.with(residuals, evidence::with_residuals))
}

impl<T: Real> Model for Tucker<T> {
    fn describe(&self, _: &Schema) -> Report {
        let ranks = Report::of("ranks", self.ranks()).put("nonnegative", self.is_nonnegative());
        shared::describe::<T>("tucker", &self.shape(), ranks, self.parameter_count())
    }

    fn leverage(&self) -> Result<Option<Vec<f64>>> {
        let scores = self.factors()[0].as_ref().map(Matrix::view);
        Ok(scores.map(polyad_decomp::leverage).transpose()?)
    }

    fn verbs(&self) -> &'static [Verb] {
        scores::VERBS
    }

    fn options(&self, verb: Verb) -> &'static [&'static str] {
        scores::options(verb)
    }

    /// With `dense`, a mode that is not compressed has the identity for a factor.
    fn arrays(&self, schema: &Schema, dense: bool) -> Result<Vec<Array<'static>>> {
        let mut core = Array::from(self.core().clone()).named("core");
        let mut factors = Vec::new();
        for (index, mode) in schema.modes_of_order(self.order()).into_iter().enumerate() {
            let identity = || Matrix::<T>::identity(self.ranks()[index]);
            let factor = match &self.factors()[index] {
                Some(factor) => factor,
                None if dense => &identity()?,
                None => {
                    core.modes[index] = mode;
                    continue;
                }
            };
            let mut factor = Array::factor(format!("factor_{index}"), factor, mode);
            factor.modes[1].name = Some(format!("component_{index}"));
            core.modes[index] = factor.modes[1].clone();
            factors.push(factor);
        }
        Ok([core].into_iter().chain(factors).collect())
    }

    fn attributes(&self, schema: &Schema) -> Result<Vec<Array<'static>>> {
        self.arrays(schema, true)
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        let modes = schema.modes_of_order(self.order()).into_iter();
        let names = modes
            .enumerate()
            .map(|(index, mode)| mode.name.unwrap_or(format!("mode {index}")));
        let spectra = names.zip(self.spectra()).zip(self.factors());
        let compressed =
            spectra.filter_map(|(spectrum, factor)| factor.as_ref().and(Some(spectrum)));
        let title = match self.is_nonnegative() {
            true => "Norms of the core's slices",
            false => "Singular values",
        };
        Ok(vec![charts::spectra(title, compressed)])
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        Factored::answer(self, verb, schema, call)
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        Factored::score(self, schema, call)
    }
}

impl<T: Real> Factored<T> for Tucker<T> {
    type Double = Tucker;

    fn double(&self) -> polyad_decomp::Result<Tucker> {
        self.cast()
    }

    fn sizes(&self) -> Vec<usize> {
        self.shape()
    }

    fn dense(&self) -> polyad_decomp::Result<Tensor<T>> {
        self.reconstruct()
    }

    fn slice_mode(mode: usize) -> usize {
        mode
    }

    fn coordinates<U: Real>(
        &self,
        x: TensorRef<'_, U>,
        observed: Option<&[bool]>,
        mode: usize,
    ) -> polyad_decomp::Result<Tensor<U>> {
        let model = self.cast::<U>()?;
        match observed {
            Some(observed) => model.transform_masked(x, observed, mode),
            None => model.transform(x, mode),
        }
    }

    fn slices<U: Real>(&self, coordinates: TensorRef<'_, U>, mode: usize) -> Result<Tensor<U>> {
        // A table, such as that of pandas, holds the coordinates of each slice flat.
        let mut shape = self.ranks().to_vec();
        shape[mode] = coordinates.shape().first().copied().unwrap_or(1);
        let folded = coordinates.reshape(&shape).ok();
        let coordinates = folded
            .filter(|_| mode == 0 && coordinates.order() == 2)
            .unwrap_or(coordinates);
        Ok(self.cast::<U>()?.inverse_transform(coordinates, mode)?)
    }
}
