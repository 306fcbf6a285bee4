//! Symmetric tensors as sums of powers of vectors.

use std::collections::BTreeSet;

use anyhow::Result;
use polyad_decomp::{SymmetricCp, SymmetricCpParams, SymmetricMethod, symmetrize};
use polyad_io::Mode;
use polyad_io::plot::Chart;
use polyad_tensor_core::{Real, distance, vector};

use super::shared::{self, COMPONENTS, ERROR, TENSOR, Target};
use super::{baseline, scores};
use crate::call::{Call, Optionally};
use crate::data::{Alignment, Array, Dataset};
use crate::estimator::{Attribute, Estimator, Fit, Origin};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, SEED, Type, VERBOSE};
use crate::report::Report;
use crate::schema::Schema;
use crate::{charts, in_precision};

pub(crate) static SYMMETRIC: Estimator = Estimator {
    name: "symmetric",
    command: "fit symmetric",
    class: "SymmetricCP",
    about: "Decomposition of a symmetric tensor into powers of vectors",
    ports: &[TENSOR],
    params: &[PARAMS, &[SEED, VERBOSE]],
    attributes: &[
        COMPONENTS,
        &[VECTORS, ERROR, Attribute::steps("steps"), Attribute::STOP],
    ],
    kinds: &[
        Kind::of::<SymmetricCp<f64>>(),
        Kind::of::<SymmetricCp<f32>>(),
    ],
    fit,
};

const METHODS: [(&str, SymmetricMethod); 3] = [
    ("least_squares", SymmetricMethod::LeastSquares),
    ("power", SymmetricMethod::Power),
    ("subspace", SymmetricMethod::Subspace),
];

const PARAMS: &[Param] = &[
    Param::new("rank", "rank", Type::Count).python_default("1").help("The number of components."),
    Param::new("method", "solver", Type::Choice(&METHODS)).default("least_squares").help(
        "The algorithm that finds the components. The power method needs orthogonal components, \
         and the subspace method needs a tensor of order 4.",
    ),
    Param::switch("symmetrize", "symmetrize")
        .help(
            "Average the tensor over all permutations of its modes first, instead of refusing one \
             that is not symmetric.",
        ),
    Param::new("n_restarts", "restarts", Type::Count)
        .unset("as many as suit the method")
        .help("The number of further random starts for each component."),
    Param::new("max_iter", "max-steps", Type::Count)
        .default("2000")
        .help("The most steps from one start."),
];

const VECTORS: Attribute = Attribute::new(
    "vectors_",
    "ndarray of shape (size, rank)",
    Origin::Array("vectors"),
)
.help("The vector of each component, of unit length.");

fn fit(call: &Call) -> Result<Fit> {
    let (mut target, x) = Target::open(call)?;
    // All modes run over the same things, which must then be in one order.
    let like_first = |mode: &Mode| Mode {
        name: mode.name.clone(),
        labels: mode.labels.as_ref().and(x.modes[0].labels.clone()),
    };
    let modes = Vec::from_iter(x.modes.iter().map(like_first));
    let is_alike = |mode: &Mode| {
        let sorted = |mode: &Mode| {
            mode.labels
                .as_ref()
                .map(|labels| BTreeSet::from_iter(labels.to_strings()))
        };
        sorted(mode) == sorted(&x.modes[0])
    };
    let x = if x.modes.iter().all(is_alike) {
        x.aligned(&modes, Alignment::default())?
    } else {
        x
    };
    target.remembered.clone_from(&x.modes);
    in_precision!(target.precision, T => solve::<T>(target, x, call))
}

fn solve<T: Real>(target: Target, x: Array<'_>, call: &Call) -> Result<Fit> {
    let params = SymmetricCp::params(call.get("rank")?)
        .method(call.choice("method", &METHODS)?)
        .with(call.optional("n_restarts")?, SymmetricCpParams::restarts)
        .max_steps(call.get("max_iter")?)
        .seed(call.seed()?)
        .observer(call.observer.clone());
    let x = x.read::<T>()?.finite()?;
    let symmetric = call
        .is_given("symmetrize")
        .then(|| symmetrize(x.view()))
        .transpose()?;
    let fit = params.fit(
        symmetric
            .as_ref()
            .map_or(x.view(), |symmetric| symmetric.view()),
    )?;
    // The part of the input that is not symmetric is error too.
    let error = match fit.error.filter(|_| symmetric.is_none()) {
        Some(error) => error,
        None => {
            distance(x.view(), fit.model.reconstruct()?.view())?
                / x.view().norm().max(f64::MIN_POSITIVE)
        }
    };
    let report = baseline::errors(error, x.as_slice())
        .put("steps", fit.steps)
        .put("stop", fit.stop.to_string());
    Ok(target.conclude::<T>(fit.model, report))
}

impl<T: Real> Model for SymmetricCp<T> {
    fn describe(&self, _: &Schema) -> Report {
        let size = self.vectors().rows();
        let ranks =
            Report::of("rank", self.rank()).put("weights", vector::cast::<T, f64>(self.weights()));
        shared::describe::<T>(
            "symmetric",
            &vec![size; self.order()],
            ranks,
            self.rank() * (size + 1),
        )
    }

    fn verbs(&self) -> &'static [Verb] {
        &[Verb::Reconstruct, Verb::Score]
    }

    fn options(&self, _: Verb) -> &'static [&'static str] {
        &["missing"]
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let mode = schema.modes.first().cloned().unwrap_or_default();
        Ok(vec![
            Array::vector(self.weights())
                .named("weights")
                .of_components(),
            Array::factor("vectors", self.vectors(), mode),
        ])
    }

    fn charts(&self, _: &Schema) -> Result<Vec<Chart>> {
        let sizes = self.weights().iter().map(|weight| weight.to_f64().abs());
        Ok(vec![charts::spectrum(
            "Magnitudes of the weights",
            Vec::from_iter(sizes),
        )])
    }

    fn answer(&self, _: Verb, schema: &Schema, _: &Call) -> Result<Dataset<'static>> {
        Ok(shared::labelled(self.reconstruct()?, schema))
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        scores::score(self.reconstruct()?, schema, call)
    }
}
