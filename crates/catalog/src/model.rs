//! What can be asked of a fitted model, whatever its kind.

use std::any::Any;

use anyhow::{Result, bail};
use polyad_io::plot::Chart;
use polyad_io::{Metadata, ModelFile, Stored};
use polyad_tensor_core::Precision;

use crate::call::Call;
use crate::data::{Array, Dataset};
use crate::param::{Param, SEED, Type};
use crate::report::Report;
use crate::schema::Schema;

/// A question to a model. Its data is at the port `X`, and any labels of that data at `y`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    /// Responses, classes, values or parses; for a distribution, the log of each probability.
    Predict,
    /// The probability of each class or component.
    Probabilities,
    /// The natural log of the density at each sample.
    LogDensity,
    /// The likeliest tokens after each prefix.
    Next,
    /// The outputs after each step of each sequence, or the profiles of each slice.
    EveryStep,
    /// A forecast with the ends of its intervals.
    Interval,
    /// Charts of a series, its forecast and the intervals.
    Plot,
    /// Coordinates, features, scores or states.
    Transform,
    /// The same for the second of two views.
    SecondView,
    /// The data that has these coordinates.
    InverseTransform,
    /// The dense tensor of a decomposition.
    Reconstruct,
    /// The data of a decomposition, with its estimates in the gaps.
    Fill,
    /// New data, drawn at random.
    Sample,
    /// The graph of an automaton.
    Graph,
    /// Measures of the model on data, beside a baseline.
    Score,
}

impl Verb {
    /// The command that asks it.
    pub fn command(self) -> &'static str {
        match self {
            Self::Predict => "predict",
            Self::Probabilities => "predict --probabilities",
            Self::LogDensity => "predict --log-density",
            Self::Next => "predict --next",
            Self::EveryStep => "predict --every-step",
            Self::Interval => "predict --interval",
            Self::Plot => "predict --plot",
            Self::Transform => "transform",
            Self::SecondView => "transform --second-view",
            Self::InverseTransform => "transform --inverse",
            Self::Reconstruct => "reconstruct",
            Self::Fill => "fill",
            Self::Sample => "sample",
            Self::Graph => "export -o FILE.dot",
            Self::Score => "score",
        }
    }
}

/// The share of later readings that the intervals of a forecast are to hold.
pub(crate) const COVERAGE: Param = Param::new("coverage", "interval", Type::Number).default("0.9");

/// The options of the verbs. Each face documents them where it takes them.
pub(crate) const OPTIONS: &[Param] = &[
    SEED,
    Param::new("count", "count", Type::Positive).unset("all"),
    Param::new("max_length", "max-length", Type::Positive).default("10000"),
    Param::new("threshold", "threshold", Type::Number).default("0.01"),
    Param::new("mode", "mode", Type::Mode).default("0"),
    Param::new("start", "start", Type::Count).unset("0"),
    COVERAGE,
    Param::switch("missing", "missing"),
    Param::switch("new_samples", "new-samples"),
];

/// The options that a model must list to be given them.
pub(crate) const SPECIAL_OPTIONS: [&str; 5] =
    ["mode", "start", "coverage", "missing", "new_samples"];

/// The adapter of one type of model.
pub(crate) trait Model: Save + Any + Send + Sync {
    /// What `fit` and `inspect` print first, beginning with the `method`.
    fn describe(&self, schema: &Schema) -> Report;

    /// What `inspect` prints of it beyond what `fit` does.
    fn details(&self, _schema: &Schema) -> Report {
        Report::default()
    }

    /// The leverage of each training sample, if it has scores for them.
    fn leverage(&self) -> Result<Option<Vec<f64>>> {
        Ok(None)
    }

    /// For a file without parameters, those that the model gives away but does not describe under
    /// the names of their flags.
    fn implied_params(&self) -> Report {
        Report::default()
    }

    /// The verbs that it answers.
    fn verbs(&self) -> &'static [Verb] {
        &[]
    }

    /// Which of [`SPECIAL_OPTIONS`] it takes with `verb`.
    fn options(&self, _verb: Verb) -> &'static [&'static str] {
        &[]
    }

    /// What `export` writes. With `dense`, also what is too large to write unasked.
    fn arrays(&self, _schema: &Schema, _dense: bool) -> Result<Vec<Array<'static>>> {
        bail!("these statistics have no arrays; they are for `merge` and `fit --from-stats`")
    }

    /// The arrays that Python's fitted attributes are taken from.
    fn attributes(&self, schema: &Schema) -> Result<Vec<Array<'static>>> {
        self.arrays(schema, false)
    }

    /// What is drawn before the factors among its arrays, such as a spectrum or a search.
    fn charts(&self, _schema: &Schema) -> Result<Vec<Chart>> {
        Ok(Vec::new())
    }

    /// Whether its own [`charts`](Self::charts) show this factor, which then gets no other.
    fn draws_by_itself(&self, _factor: &Array<'_>) -> bool {
        false
    }

    /// Answers one of its [`verbs`](Self::verbs) other than `Score`.
    fn answer(&self, verb: Verb, _schema: &Schema, _call: &Call) -> Result<Dataset<'static>> {
        bail!("this model has no `{}`", verb.command())
    }

    /// Answers [`Verb::Score`].
    fn score(&self, _schema: &Schema, _call: &Call) -> Result<Report> {
        bail!("this model has no `score`")
    }

    /// Adds the statistics in `other` to these.
    fn merge(&mut self, _other: &ModelFile) -> Result<()> {
        bail!("it holds a fitted model, and only statistics can be merged")
    }
}

/// What a model file can hold, behind a pointer.
pub(crate) trait Save {
    fn to_bytes(&self, metadata: &Metadata) -> Result<Vec<u8>>;
}

impl<M: Stored> Save for M {
    fn to_bytes(&self, metadata: &Metadata) -> Result<Vec<u8>> {
        Ok(polyad_io::model::to_bytes(self, metadata)?)
    }
}

/// A kind of model file at one precision, and how to load it.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    name: &'static str,
    precision: Precision,
    pub load: fn(&ModelFile) -> Result<Box<dyn Model>>,
}

impl Kind {
    pub(crate) const fn of<M: Model + Stored>() -> Self {
        Self {
            name: M::KIND,
            precision: M::PRECISION,
            load: |file| Ok(Box::new(file.load::<M>()?)),
        }
    }

    pub(crate) fn is_of(&self, file: &ModelFile) -> bool {
        self.name == file.kind() && self.precision == file.precision()
    }
}
