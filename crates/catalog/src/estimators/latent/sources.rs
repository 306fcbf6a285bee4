//! Independent components and dictionaries.

use anyhow::Result;
use polyad_io::plot::Chart;
use polyad_moments::{Dictionary, DictionaryParams, Ica, IcaParams, Moments};
use polyad_tensor_core::MatrixRef;

use super::shared::{self, INVERTIBLE, ITERATION, MEAN, STARTS};
use crate::call::{Call, Optionally};
use crate::data::{Array, Dataset};
use crate::estimator::{Attribute, Estimator, Fit, Origin};
use crate::estimators::samples::{self, SAMPLES, Samples, describe, per_input};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, SEED, Type, VERBOSE};
use crate::report::Report;
use crate::schema::Schema;

pub(crate) static ICA: Estimator = Estimator {
    name: "ica",
    command: "fit ica",
    class: "ICA",
    about: "Independent component analysis",
    ports: &[SAMPLES],
    params: &[&[
        Param::new("n_components", "rank", Type::Count)
            .unset("one for each direction that varies")
            .help("The number of sources."),
        Param::switch("refine", "refine")
            .default("true")
            .help("Polish the solution of the fourth cumulant on log cosh."),
        Param::new("max_iter", "max-steps", Type::Count)
            .default("200")
            .help("The most steps of each kind."),
        SEED,
        VERBOSE,
    ]],
    attributes: &[
        &[
            shared::count("rank"),
            shared::components(Origin::Transposed("unmixing"))
                .help("The weights that give each source from a centred sample."),
            Attribute::new("mixing_", "ndarray", Origin::Transposed("mixing"))
                .help("What each source adds to a sample, as a column."),
            MEAN,
        ],
        ITERATION,
    ],
    kinds: &[Kind::of::<Ica>()],
    fit: fit_ica,
};

fn fit_ica(call: &Call) -> Result<Fit> {
    let x = Samples::training(call)?;
    let fit = Ica::params()
        .with(call.optional("n_components")?, IcaParams::rank)
        .refine(call.get("refine")?)
        .max_steps(call.get("max_iter")?)
        .seed(call.seed()?)
        .observer(call.observer.clone())
        .fit(x.rows())?;
    let report = shared::iteration(
        &fit.spectrum,
        fit.model.mixing().rows(),
        fit.steps,
        fit.stop,
        call,
    )
    .put("samples", x.rows().rows())
    .join(shared::costly(call, || kurtoses(&fit.model, x.rows()))?);
    Ok(Fit::new(fit.model, report).of_samples(x.modes()))
}

/// How far the sources are from Gaussian, beside the columns that mix them.
fn kurtoses(model: &Ica, x: MatrixRef<'_>) -> Result<Report> {
    let of_column = |j: usize| {
        let moments = Moments::of(4, x.columns(j..j + 1)).ok()?;
        let central = |order| Some(moments.central(order).ok()?.as_slice()[0]);
        Some(central(4)? / central(2)?.powi(2) - 3.0).filter(|kurtosis| kurtosis.is_finite())
    };
    let size =
        |values: &[f64]| values.iter().map(|value| value.abs()).sum::<f64>() / values.len() as f64;
    let sources = model.score(x)?;
    let columns = Vec::from_iter((0..x.cols()).filter_map(of_column));
    Ok(Report::of("kurtoses", &sources[..])
        .put("mean_kurtosis", size(&sources))
        .put("baseline_mean_kurtosis", size(&columns)))
}

impl Model for Ica {
    fn describe(&self, _: &Schema) -> Report {
        describe("ica", self.mixing().cols()).put("rank", self.mixing().rows())
    }

    fn verbs(&self) -> &'static [Verb] {
        INVERTIBLE
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let inputs = schema.features(self.mixing().cols());
        let mut unmixing = Array::factor("unmixing", self.unmixing().matrix(), inputs.clone());
        // Charts and tables show one factor for each mode.
        unmixing.component_mode = None;
        let mean = per_input("mean", self.unmixing().mean(), schema);
        Ok(vec![
            mean,
            unmixing,
            Array::loadings("mixing", self.mixing(), inputs),
        ])
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        Ok(shared::spectrum_chart(schema))
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        match verb {
            Verb::Transform => samples::map(schema, call, |x| self.transform(x)),
            _ => shared::inverse(schema, call, |x| self.reconstruct(x)),
        }
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        kurtoses(self, Samples::later(schema, call)?.rows())
    }
}

pub(crate) static DICTIONARY: Estimator = Estimator {
    name: "dictionary",
    command: "fit dictionary",
    class: "DictionaryLearning",
    about: "Overcomplete dictionary for sparse codes",
    ports: &[SAMPLES],
    params: &[&[
        Param::new("n_components", "atoms", Type::Count)
            .python_default("1")
            .help("The number of atoms, which may exceed that of the columns."),
        Param::new("n_nonzero_coefs", "sparsity", Type::Count)
            .unset("a quarter of the atoms or of the columns")
            .help("The most atoms in a code."),
        Param::new("init", "start", Type::Choice(&STARTS))
            .default("moments")
            .help("Where the atoms start. The moments compete with the principal directions."),
        Param::new("max_iter", "max-steps", Type::Count)
            .default("20")
            .help("The most steps of sparse coding and least squares."),
        SEED,
        VERBOSE,
    ]],
    attributes: &[
        &[
            shared::count("atom_count"),
            shared::components(Origin::Array("atoms")).help("The atoms, of unit length."),
            Attribute::new("n_nonzero_coefs_", "int", Origin::Key("sparsity"))
                .help("The most atoms in a code."),
            Attribute::new("error_", "float", Origin::Key("error"))
                .help("The norm of what the codes miss of the training samples, over theirs."),
        ],
        ITERATION,
    ],
    kinds: &[Kind::of::<Dictionary>()],
    fit: fit_dictionary,
};

fn fit_dictionary(call: &Call) -> Result<Fit> {
    let x = Samples::training(call)?;
    let atoms = call.get("n_components")?;
    let fit = Dictionary::params(atoms)
        .with(
            call.optional("n_nonzero_coefs")?,
            DictionaryParams::sparsity,
        )
        .start(call.choice("init", &STARTS)?)
        .max_steps(call.get("max_iter")?)
        .seed(call.seed()?)
        .observer(call.observer.clone())
        .fit(x.rows())?;
    let report = shared::iteration(&fit.spectrum, atoms, fit.steps, fit.stop, call)
        .put("samples", x.rows().rows())
        .put("error", fit.error)
        .join(shared::costly(call, || errors(&fit.model, x.rows()))?);
    Ok(Fit::new(fit.model, report).of_samples(x.modes()))
}

/// The error of the codes, beside that of keeping as many of each sample's largest entries.
fn errors(model: &Dictionary, x: MatrixRef<'_>) -> Result<Report> {
    Ok(Report::of("error", model.score(x)?).put("baseline_error", model.baseline_score(x)?))
}

impl Model for Dictionary {
    fn describe(&self, _: &Schema) -> Report {
        describe("dictionary", self.atoms().cols())
            .put("atom_count", self.atoms().rows())
            .put("sparsity", self.sparsity())
    }

    fn implied_params(&self) -> Report {
        Report::of("n_components", self.atoms().rows())
    }

    fn verbs(&self) -> &'static [Verb] {
        INVERTIBLE
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let inputs = schema.features(self.atoms().cols());
        Ok(vec![Array::loadings("atoms", self.atoms(), inputs)])
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        Ok(shared::spectrum_chart(schema))
    }

    fn answer(&self, verb: Verb, schema: &Schema, call: &Call) -> Result<Dataset<'static>> {
        match verb {
            Verb::Transform => samples::map(schema, call, |x| self.transform(x)),
            _ => shared::inverse(schema, call, |x| self.reconstruct(x)),
        }
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        errors(self, Samples::later(schema, call)?.rows())
    }
}
