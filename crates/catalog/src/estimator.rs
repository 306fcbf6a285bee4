//! The description of one estimator, from which both faces build theirs.

use anyhow::Result;
use polyad_io::Mode;
use polyad_io::sequences::Alphabet;

use crate::call::Call;
use crate::data::Array;
use crate::model::{Kind, Model};
use crate::param::Param;
use crate::report::Report;
use crate::schema::{Schema, without_samples};

/// One way to fit a model.
pub struct Estimator {
    /// Its name in the registry and in model files, which never changes.
    pub name: &'static str,
    /// The words of its command, such as `fit cp`, or none. Estimators may share a command: the
    /// first in the registry that takes all the flags that were given is then the one.
    pub command: &'static str,
    /// Its class in Python, or none.
    pub class: &'static str,
    /// One line for the command's help.
    pub about: &'static str,
    /// Its data, and the flags that stand for no parameter.
    pub ports: &'static [Port],
    /// Its fitted attributes in Python.
    pub attributes: &'static [&'static [Attribute]],
    /// Its table of parameters, in groups that estimators can share.
    pub(crate) params: &'static [&'static [Param]],
    /// The kinds of model that it fits.
    pub(crate) kinds: &'static [Kind],
    pub(crate) fit: fn(&Call) -> Result<Fit>,
}

impl Estimator {
    /// Its parameters.
    pub fn params(&self) -> Vec<&'static Param> {
        self.params.iter().copied().flatten().collect()
    }
}

/// A place where data enters a fit or, beside the model, leaves it.
#[derive(Clone, Copy)]
pub struct Port {
    /// The argument of `fit` in Python, or the name of the output.
    pub name: &'static str,
    /// The flag of the command without its dashes, or none for a positional argument.
    pub flag: Option<&'static str>,
    /// What the command's help calls the file. `KEY=FILE` takes a key, and with an empty
    /// placeholder the flag takes no file and only tells estimators of one command apart.
    pub placeholder: &'static str,
    /// What it holds, in whole sentences.
    pub help: &'static str,
    /// Whether the flag may be repeated, or the positional arguments given again in their order.
    pub is_repeated: bool,
    /// Whether the flag takes the place of the positional arguments.
    pub replaces_positional: bool,
    /// Whether the fit writes it.
    pub is_output: bool,
    /// The parameter without which the command refuses it.
    pub requires: Option<&'static str>,
    /// The parameters and inputs beside which the command refuses it.
    pub excludes: &'static [&'static str],
}

impl Port {
    /// A positional argument.
    pub(crate) const fn new(name: &'static str, placeholder: &'static str) -> Self {
        Self {
            name,
            flag: None,
            placeholder,
            help: "",
            is_repeated: false,
            replaces_positional: false,
            is_output: false,
            requires: None,
            excludes: &[],
        }
    }

    pub(crate) const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    pub(crate) const fn flag(mut self, flag: &'static str) -> Self {
        self.flag = Some(flag);
        self
    }

    pub(crate) const fn repeated(mut self) -> Self {
        self.is_repeated = true;
        self
    }

    pub(crate) const fn instead(mut self) -> Self {
        self.replaces_positional = true;
        self
    }

    pub(crate) const fn output(mut self) -> Self {
        self.is_output = true;
        self
    }

    pub(crate) const fn requires(mut self, name: &'static str) -> Self {
        self.requires = Some(name);
        self
    }

    pub(crate) const fn excludes(self, excludes: &'static [&'static str]) -> Self {
        Self { excludes, ..self }
    }
}

/// A fitted attribute in Python.
#[derive(Clone, Copy, serde::Serialize)]
pub struct Attribute {
    /// Its name, with the final underscore.
    pub name: &'static str,
    /// Its type, as a docstring gives it. A list from a report becomes an array if this begins
    /// with `ndarray`, and an array of one entry a number if it is `float`.
    pub kind: &'static str,
    /// Where its value comes from.
    pub origin: Origin,
    /// What it holds, in whole sentences.
    pub help: &'static str,
}

/// Where the value of an [`Attribute`] comes from. It is `None` if there is no such thing.
#[derive(Clone, Copy, serde::Serialize)]
#[serde(tag = "from", content = "key", rename_all = "snake_case")]
pub enum Origin {
    /// This key of what `inspect` prints.
    Key(&'static str),
    /// This array of the model, or output of the fit.
    Array(&'static str),
    /// That array, transposed.
    Transposed(&'static str),
    /// The list of the arrays whose names are this and a number.
    Numbered(&'static str),
    /// A property of the class, or scikit-learn.
    Python,
}

impl Attribute {
    pub(crate) const fn new(name: &'static str, kind: &'static str, origin: Origin) -> Self {
        Self {
            name,
            kind,
            origin,
            help: "",
        }
    }

    pub(crate) const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    /// `n_iter_`, from the `key` under which the fit reports its steps.
    pub(crate) const fn steps(key: &'static str) -> Self {
        Self::new("n_iter_", "int", Origin::Key(key)).help("The number of steps that the fit took.")
    }

    pub(crate) const STOP: Self =
        Self::new("stop_", "str", Origin::Key("stop")).help("Why the fit stopped.");

    /// The attributes of Python's `OnTokens`, for a model that describes its `alphabet_size`.
    pub(crate) const ALPHABET: &[Self] = &[
        Self::new("n_symbols_", "int", Origin::Key("alphabet_size")).help("The number of symbols."),
        Self::new("tokens_", "list", Origin::Python).help(
            "The token of each symbol. Where they are names, the last stands for all unseen ones.",
        ),
    ];
}

/// What an adapter's fit gives.
pub struct Fit {
    pub(crate) model: Box<dyn Model>,
    /// What the model is to remember. The estimator and the parameters are added to it, unless
    /// it sets them itself.
    pub(crate) schema: Schema,
    /// The arrays for the output ports, under their names.
    pub(crate) outputs: Vec<Array<'static>>,
}

impl Fit {
    pub(crate) fn new(model: impl Model, report: Report) -> Self {
        Self {
            model: Box::new(model),
            schema: Schema {
                report,
                ..Schema::default()
            },
            outputs: Vec::new(),
        }
    }

    /// Remembers the `modes` of the training samples, but not the samples' own labels.
    pub(crate) fn of_samples(mut self, modes: &[Mode]) -> Self {
        self.schema.modes = without_samples(modes);
        self
    }

    /// The same for their responses.
    pub(crate) fn with_responses(mut self, modes: &[Mode]) -> Self {
        self.schema.response_modes = without_samples(modes);
        self
    }

    /// Remembers how the training strings or trees were spelt.
    pub(crate) fn over(mut self, alphabet: &Alphabet) -> Self {
        self.schema.alphabet = alphabet.into();
        self
    }
}
