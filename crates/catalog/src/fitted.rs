//! A fitted model with its names, its parameters and its baseline.

use anyhow::{Result, bail, ensure};
use polyad_io::plot::Chart;
use polyad_io::{Metadata, ModelFile};
use serde_json::json;

use crate::call::Call;
use crate::data::{Array, Dataset, Input};
use crate::error::Usage;
use crate::estimator::{Estimator, Fit};
use crate::estimators::offsets_and_scales;
use crate::model::{Model, OPTIONS, SPECIAL_OPTIONS, Verb};
use crate::report::{Report, listed_modes};
use crate::samples::Samples;
use crate::schema::Schema;
use crate::{charts, migration, page, registry};

/// What a model file holds, and what both faces work on.
pub struct Fitted {
    model: Box<dyn Model>,
    schema: Schema,
}

impl Estimator {
    /// Checks the parameters and the ports of `call`, and fills in the defaults.
    pub fn settle(&self, call: &mut Call) -> Result<()> {
        for input in &call.inputs {
            let is_known = self.ports.iter().any(|port| port.name == input.port);
            ensure!(
                is_known,
                Usage(format!("{} takes no {}", self.name, input.port))
            );
        }
        call.settle(self.params())
    }
}

impl Fitted {
    /// Fits `estimator`. Beside the model come the arrays of its output ports.
    pub fn fit(estimator: &Estimator, mut call: Call) -> Result<(Self, Vec<Array<'static>>)> {
        estimator.settle(&mut call)?;
        let fit = (estimator.fit)(&call)?;
        Ok(Self::conclude(estimator, fit, &call))
    }

    /// The model of a `fit` that the settled `call` led to, and the arrays of its output ports.
    pub fn conclude(estimator: &Estimator, fit: Fit, call: &Call) -> (Self, Vec<Array<'static>>) {
        let Fit {
            model,
            mut schema,
            outputs,
        } = fit;
        schema
            .estimator
            .get_or_insert_with(|| estimator.name.to_owned());
        let missing_value = call.inputs.iter().find_map(Input::missing_value);
        schema.missing_value = missing_value.filter(|value| value.is_finite());
        let replaced = std::mem::replace(&mut schema.params, call.params.clone());
        schema.params.extend(replaced);
        (Self { model, schema }, outputs)
    }

    /// The model in `file`, which any release or any program may have written.
    pub fn load(file: &ModelFile) -> Result<Self> {
        let mut schema = Schema::of(file)?;
        let fitting =
            |is_it: &dyn Fn(&Estimator) -> bool| registry::fitting(file).find(|&one| is_it(one));
        if let Some(estimator) = fitting(&|one| schema.estimator.as_deref() == Some(one.name)) {
            let model = registry::load(file, Some(estimator))?;
            return Ok(Self { model, schema });
        }
        let shown = registry::load(file, None)?
            .describe(&schema)
            .join(schema.report.clone());
        let command = format!("fit {}", shown["method"].as_str().unwrap_or_default());
        let is_saver = |one: &Estimator| migration::saved_by(file) == Some(one.class);
        let estimator = fitting(&|one| is_saver(one) && one.command == command)
            .or_else(|| fitting(&is_saver))
            .or_else(|| fitting(&|one| one.command == command))
            .or_else(|| fitting(&|_| true));
        schema.estimator = estimator.map(|estimator| estimator.name.to_owned());
        let table = estimator.map(Estimator::params).unwrap_or_default();
        let model = registry::load(file, estimator)?;
        schema.params = migration::recover_params(file, &table, &model.implied_params(), &shown);
        Ok(Self { model, schema })
    }

    /// The model file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.model.to_bytes(&self.schema.to_metadata()?)
    }

    /// The same model, as it loads from a file with this `metadata`.
    pub fn under(&self, metadata: &Metadata) -> Result<Self> {
        Self::load(&ModelFile::from_bytes(self.model.to_bytes(metadata)?)?)
    }

    /// What it remembers beside its numbers.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The estimator that fitted it. A few kinds of model have none, and only the library fits them.
    pub fn estimator(&self) -> Option<&'static Estimator> {
        registry::find(self.schema.estimator.as_deref()?).ok()
    }

    /// What `fit` prints: the model, and what the fit found.
    pub fn report(&self) -> Report {
        self.model
            .describe(&self.schema)
            .join(self.schema.report.clone())
    }

    /// What the model itself adds to its report in `inspect`.
    pub fn details(&self) -> Report {
        let samples = self.samples().ok().flatten();
        let unusual = samples.map(|samples| samples.pointed_out());
        self.model
            .details(&self.schema)
            .join(unusual.unwrap_or_default())
    }

    fn samples(&self) -> Result<Option<Samples>> {
        let leverage = self.model.leverage()?;
        Ok(leverage.map(|leverage| Samples::new(leverage, &self.schema)))
    }

    /// What `inspect --json` adds to the summary: the figures of every training sample.
    pub fn listed_samples(&self) -> Result<Report> {
        Ok(self
            .samples()?
            .map(|samples| samples.listed())
            .unwrap_or_default())
    }

    /// What `inspect` prints: the report, and then whatever the model has of names and parameters.
    pub fn summary(&self) -> Report {
        let schema = &self.schema;
        let names = [
            ("modes", listed_modes(&schema.modes).into()),
            (
                "response_modes",
                listed_modes(&schema.response_modes).into(),
            ),
            ("classes", json!(schema.classes)),
            ("palette", json!(schema.palette)),
            ("format", json!(schema.alphabet.format)),
            ("tokens", json!(schema.alphabet.tokens)),
            ("token_counts", json!(schema.baseline.token_counts)),
            ("mean_value", json!(schema.baseline.mean_value)),
            ("missing_value", json!(schema.missing_value)),
            ("params", json!(schema.params)),
        ];
        let names = names
            .into_iter()
            .map(|(key, value)| (key.to_owned(), value));
        let mut summary = self.report().join(self.details());
        for (key, value) in names.chain(schema.other.clone()) {
            if !value.is_null() {
                summary.0.entry(key).or_insert(value);
            }
        }
        summary
    }

    /// What `export` writes. With `dense`, also what is too large to write unasked.
    pub fn arrays(&self, dense: bool) -> Result<Vec<Array<'static>>> {
        let mut arrays = self.model.arrays(&self.schema, dense)?;
        arrays.extend(offsets_and_scales(&self.schema)?);
        Ok(arrays)
    }

    /// The arrays that Python's fitted attributes are taken from.
    pub fn attributes(&self) -> Result<Vec<Array<'static>>> {
        let mut arrays = self.model.attributes(&self.schema)?;
        arrays.extend(offsets_and_scales(&self.schema)?);
        arrays.extend(self.samples()?.into_iter().flat_map(Samples::into_arrays));
        Ok(arrays)
    }

    /// Its spectra, its search and its factors.
    pub fn charts(&self) -> Result<Vec<Chart>> {
        let mut charts = self.model.charts(&self.schema)?;
        for array in self.undrawn_arrays()? {
            charts.extend(charts::of_factor(array)?);
        }
        ensure!(!charts.is_empty(), "this model has nothing to plot");
        Ok(charts)
    }

    /// The arrays that the model's own charts do not show.
    fn undrawn_arrays(&self) -> Result<Vec<Array<'static>>> {
        let mut arrays = self.arrays(false)?;
        arrays.retain(|array| !self.model.draws_by_itself(array));
        Ok(arrays)
    }

    /// One HTML page of its figures and charts, with a `name` for it, such as that of its file.
    pub fn page(&self, name: &str) -> Result<String> {
        page::write(
            name,
            page::Contents {
                summary: self.summary(),
                charts: self.model.charts(&self.schema)?,
                arrays: self.undrawn_arrays()?,
                samples: self.samples()?,
            },
        )
    }

    /// The verbs that it answers.
    pub fn verbs(&self) -> &'static [Verb] {
        self.model.verbs()
    }

    /// Its answer to `verb`.
    pub fn answer(&self, verb: Verb, mut call: Call) -> Result<Dataset<'static>> {
        self.admit(verb, &mut call)?;
        self.model.answer(verb, &self.schema, &call)
    }

    /// Its measures on the data of `call`, beside those of its baseline.
    pub fn score(&self, mut call: Call) -> Result<Report> {
        self.admit(Verb::Score, &mut call)?;
        self.model.score(&self.schema, &call)
    }

    fn admit(&self, verb: Verb, call: &mut Call) -> Result<()> {
        if !self.verbs().contains(&verb) {
            let mut commands = Vec::from_iter(self.verbs().iter().map(|verb| verb.command()));
            let is_summed = |one: &Estimator| one.command.starts_with("accumulate");
            if self.estimator().is_some_and(is_summed) {
                commands.extend(["merge", "fit --from-stats"]);
            }
            bail!(
                "`{}` does not apply to this kind of model, which is for `{}`",
                verb.command(),
                [&commands[..], &["inspect"]].concat().join("`, `")
            );
        }
        call.settle(OPTIONS.iter().collect())?;
        // The inverse transform takes scores, which are not in the units of the data.
        if verb != Verb::InverseTransform {
            for input in &mut call.inputs {
                input.usual_missing_value = self.schema.missing_value;
            }
        }
        let taken = self.model.options(verb);
        let refused = Vec::from_iter(
            SPECIAL_OPTIONS
                .into_iter()
                .filter(|name| !taken.contains(name)),
        );
        call.refuse(&refused, "on this model")
    }

    /// Adds the statistics in `other` to these.
    pub fn merge(&mut self, other: &ModelFile) -> Result<()> {
        self.schema.merge(&Schema::of(other)?)?;
        self.model.merge(other)
    }
}
