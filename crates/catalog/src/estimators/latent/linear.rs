//! Principal components and canonical correlations.

use anyhow::Result;
use polyad_io::plot::Chart;
use polyad_moments::{Cca, CcaParams, Moments, Pca, PcaParams};

use super::moments::{self, BATCHES};
use super::shared::{self, INVERTIBLE, MEAN, from_array};
use crate::call::{Call, Face, Optionally};
use crate::charts;
use crate::data::{Array, Dataset, per_component};
use crate::estimator::{Attribute, Estimator, Fit, Origin, Port};
use crate::estimators::samples::{self, SAMPLES, Samples, describe, per_input};
use crate::estimators::statistics::{self, FROM_STATS};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, Type};
use crate::report::Report;
use crate::schema::{Schema, flattened};

/// A file of fewer entries is read whole, and a larger one in batches.
const HELD_ENTRIES: usize = 1 << 24;

pub(crate) static PCA: Estimator = Estimator {
    name: "pca",
    command: "fit pca",
    class: "PCA",
    about: "Principal components, and whitening",
    ports: &[BATCHES, FROM_STATS],
    params: &[&[
        Param::new("n_components", "rank", Type::Other("int or float"))
            .unset("all that vary")
            .help("The number of components, or the share of the variance to keep, such as 0.95."),
        Param::switch("whiten", "whiten").help("Scale each coordinate to unit variance."),
    ]],
    attributes: &[&[
        shared::count("rank"),
        shared::components(Origin::Transposed("components")).help("The orthonormal directions."),
        MEAN,
        from_array("explained_variance_", "variances")
            .help("The variance along each component, in decreasing order."),
        Attribute::new("explained_variance_ratio_", "ndarray", Origin::Python)
            .help("Each component's share of the total variance."),
        Attribute::new("total_variance_", "float", Origin::Key("total_variance"))
            .help("The sum of the variances of all columns."),
    ]],
    kinds: &[Kind::of::<Pca>()],
    fit: fit_pca,
};

fn fit_pca(call: &Call) -> Result<Fit> {
    let params = Pca::params().whiten(call.get("whiten")?);
    let params = if call.params["n_components"].is_f64() {
        params.variance_share(call.get("n_components")?)
    } else {
        params.with(call.optional("n_components")?, PcaParams::rank)
    };
    let conclude = |model: Pca, count: u64| {
        let kept = model.variances().iter().sum::<f64>() / model.total_variance();
        let report = Report::of("samples", count).join(explained(&model, kept));
        Fit::new(model, report)
    };
    let is_python = call.face == Face::Python;
    let mut arrays = moments::open_all(call)?;
    // Samples keep small components that their covariance rounds away, and few samples are smaller
    // than it.
    let is_small = |x: &Array<'_>| x.rows() < x.width().max(HELD_ENTRIES / x.width().max(1));
    let (moments, modes) = match statistics::merged::<Moments>(call)? {
        Some((moments, names)) => (moments, names.modes),
        None if arrays.len() == 1 && (is_small(&arrays[0]) || is_python) => {
            let x = arrays.remove(0).read()?;
            // Python has looked for NaN, and another pass would show in so quick a fit.
            let x = if is_python { x } else { x.finite()? };
            let rows = x.rows()?;
            return Ok(conclude(params.fit(rows)?, rows.rows() as u64).of_samples(&x.modes));
        }
        None => moments::accumulate(arrays, call)?,
    };
    Ok(conclude(params.fit_moments(&moments)?, moments.count()).of_samples(&modes))
}

/// The share that is `kept`, beside what as many random directions keep on average.
fn explained(model: &Pca, kept: f64) -> Report {
    let by_chance = model.rank() as f64 / model.mean().len() as f64;
    Report::of("explained", kept).put("baseline_explained", by_chance)
}

impl Model for Pca {
    fn describe(&self, _: &Schema) -> Report {
        describe("pca", self.mean().len())
            .put("rank", self.rank())
            .put("whiten", self.whitens())
            .put("variances", self.variances())
            .put("total_variance", self.total_variance())
    }

    fn verbs(&self) -> &'static [Verb] {
        INVERTIBLE
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let inputs = schema.features(self.mean().len());
        Ok(vec![
            per_input("mean", self.mean(), schema),
            Array::factor("components", self.components(), inputs),
            per_component("variances", self.variances()),
        ])
    }

    fn charts(&self, _: &Schema) -> Result<Vec<Chart>> {
        Ok(vec![charts::spectrum("Variances", self.variances())])
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        match verb {
            Verb::Transform => samples::map(schema, call, |x| self.transform(x)),
            _ => shared::inverse(schema, call, |x| self.reconstruct(x)),
        }
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        let kept = self.score(Samples::later(schema, call)?.rows())?;
        Ok(explained(self, kept))
    }
}

pub(crate) static CCA: Estimator = Estimator {
    name: "cca",
    command: "fit cca",
    class: "CCA",
    about: "Canonical correlations between two views of the same samples",
    ports: &[
        SAMPLES,
        Port::new("y", "Y").help("The second view of the same samples."),
    ],
    params: &[&[
        Param::new("n_components", "rank", Type::Count)
            .unset("all")
            .help("The number of pairs of canonical variates."),
        Param::new("alpha", "ridge", Type::Number)
            .default("0.0")
            .help(
                "The ridge that is added to the variance of each column. With 0, a ridge is still \
                 added if the samples are so few that correlations of 1 would be certain.",
            ),
    ]],
    attributes: &[&[
        shared::count("rank"),
        from_array("correlations_", "correlations")
            .help("The correlation of each pair of variates, in decreasing order."),
        from_array("x_rotations_", "x_weights")
            .help("The weights of the first view, with a column for each pair of variates."),
        from_array("y_rotations_", "y_weights")
            .help("The weights of the second view, with a column for each pair of variates."),
    ]],
    kinds: &[Kind::of::<Cca>()],
    fit: fit_cca,
};

fn fit_cca(call: &Call) -> Result<Fit> {
    let (x, y) = Samples::paired(&Schema::default(), call)?;
    let ridge = call.get("alpha")?;
    let model = Cca::params()
        .ridge(ridge)
        .with(call.optional("n_components")?, CcaParams::rank)
        .fit(x.rows(), y.rows())?;
    // About the largest correlation that a search finds between independent views.
    let root = |size: usize| (size as f64).sqrt();
    let count = x.rows().rows();
    let chance = (root(x.rows().cols()) + root(y.rows().cols())) / root(count);
    let report = Report::of("baseline_correlation", chance.min(1.0))
        .put("ridge", ridge)
        .put("samples", count);
    Ok(Fit::new(model, report)
        .of_samples(x.modes())
        .with_responses(y.modes()))
}

impl Model for Cca {
    fn describe(&self, _: &Schema) -> Report {
        describe("cca", self.x().inputs())
            .put("second_inputs", self.y().inputs())
            .put("rank", self.correlations().len())
            .put("correlations", self.correlations())
    }

    fn verbs(&self) -> &'static [Verb] {
        &[Verb::Transform, Verb::SecondView, Verb::Score]
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let mut arrays = Vec::new();
        for (name, view, modes) in [
            ("x", self.x(), &schema.modes),
            ("y", self.y(), &schema.response_modes),
        ] {
            let mode = flattened(modes, view.inputs());
            let mean = Array::vector(view.mean()).named(format!("{name}_mean"));
            arrays.push(mean.with_modes(vec![mode.clone()]));
            arrays.push(Array::factor(
                format!("{name}_weights"),
                view.matrix(),
                mode,
            ));
        }
        arrays.push(per_component("correlations", self.correlations()));
        Ok(arrays)
    }

    fn charts(&self, _: &Schema) -> Result<Vec<Chart>> {
        Ok(vec![charts::spectrum("Correlations", self.correlations())])
    }

    /// The second view is `X`, or else `y`, whose rows then follow those of `X`.
    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        let y = match (verb, call.all("y").next()) {
            (Verb::Transform, _) => return self.x().answer(verb, schema, call),
            (_, Some(_)) => Samples::paired(schema, call)?.1,
            (_, None) => Samples::of(call.input("X")?.array()?, &schema.response_modes)?,
        };
        Ok(y.answer(self.y().transform(y.rows())?))
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        let (x, y) = Samples::paired(schema, call)?;
        let chance = (x.rows().rows() as f64).sqrt().recip();
        Ok(Report::of("correlations", self.score(x.rows(), y.rows())?)
            .put("baseline_correlation", chance))
    }
}
