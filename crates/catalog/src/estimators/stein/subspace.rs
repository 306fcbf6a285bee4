//! The directions on which the labels depend.

use anyhow::Result;
use polyad_io::plot::Chart;
use polyad_moments::{Subspace, SubspaceParams};

use super::labelled::{self, AS_CLASSES, Labelled, warn_unsupported};
use crate::call::{Call, Optionally};
use crate::charts;
use crate::data::{Array, Dataset};
use crate::estimator::{Attribute, Estimator, Fit, Origin};
use crate::estimators::samples::{self, per_input};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, Type};
use crate::report::Report;
use crate::schema::Schema;

pub(crate) static SUBSPACE: Estimator = Estimator {
    name: "subspace",
    command: "fit subspace",
    class: "SteinSubspace",
    about: "The directions of the inputs on which the labels depend",
    ports: labelled::PORTS,
    params: &[PARAMS, labelled::PARAMS],
    attributes: &[ATTRIBUTES],
    kinds: &[Kind::of::<Subspace>()],
    fit,
};

const PARAMS: &[Param] = &[
    Param::new("n_components", "rank", Type::Count)
        .python_default("1")
        .help("The number of directions."),
    // Its flag hides the global one of the same name.
    Param::new("order", "order", Type::Count)
        .default("3")
        .help("The highest order of the cross-moments, from 1 to 3."),
    AS_CLASSES,
];

const ATTRIBUTES: &[Attribute] = &[
    Attribute::new("n_components_", "int", Origin::Key("rank")).help("The number of directions."),
    Attribute::new("components_", "ndarray", Origin::Transposed("weights"))
        .help("A row for each direction, with its weights on the centred input."),
    Attribute::new("strengths_", "ndarray", Origin::Key("strengths")).help(
        "The strength of each direction in the moments, relative to their sampling noise. A \
         direction with a strength below 1 may be noise.",
    ),
];

fn fit(call: &Call) -> Result<Fit> {
    let data = Labelled::read(call)?;
    let rank = call.get("n_components")?;
    let params = Subspace::params(rank)
        .order(call.get("order")?)
        .score_model(data.score_model(call)?)
        .with(call.optional("n_dimensions")?, SubspaceParams::dimensions)
        .seed(call.seed()?)
        .observer(call.observer.clone());
    let model = match data.unlabeled() {
        Some(more) => params.fit_with_unlabeled(data.x.rows(), data.labels(), more)?,
        None => params.fit(data.x.rows(), data.labels())?,
    };
    let supported = model.supported();
    warn_unsupported(supported, rank, "directions", call);
    Ok(data.conclude(model, Report::of("supported", supported), call))
}

impl Model for Subspace {
    fn describe(&self, _: &Schema) -> Report {
        samples::describe("subspace", self.projection().inputs())
            .put("rank", self.strengths().len())
            .put("strengths", self.strengths())
    }

    fn verbs(&self) -> &'static [Verb] {
        &[Verb::Transform]
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let map = self.projection();
        let weights = Array::factor("weights", map.matrix(), schema.features(map.inputs()));
        Ok(vec![per_input("mean", map.mean(), schema), weights])
    }

    fn charts(&self, _: &Schema) -> Result<Vec<Chart>> {
        Ok(vec![charts::spectrum(
            "Strengths over the noise",
            self.strengths(),
        )])
    }

    fn answer(&self, _: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        samples::map(schema, call, |x| self.transform(x))
    }
}
