//! Everything that a face gives to one fit or to one verb.

use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use polyad_io::{Metadata, Mode};
use polyad_tensor_core::{Observer, Precision};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::data::{Array, Input, Listener, Note, place_of};
use crate::error::{Usage, WrongType};
use crate::param::{Flag, Param, SEED};

/// Who makes a call, which decides how a message spells a parameter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Face {
    /// The `polyad` command.
    Command,
    /// The Python package.
    Python,
}

/// The parameters and the inputs of a fit, or the options and the inputs of a verb.
pub struct Call<'a> {
    /// Who calls.
    pub face: Face,
    /// The values that were given, under their names in Python.
    pub params: Metadata,
    /// The data.
    pub inputs: Vec<Input<'a>>,
    /// The output ports that the command was asked to write.
    pub wanted: Vec<&'static str>,
    /// The precision to compute in, if the user chose one.
    pub forced_precision: Option<Precision>,
    /// Sees the progress, and can cancel.
    pub observer: Observer,
    /// Receives each note as it is made.
    pub listener: Listener,
    table: Vec<&'static Param>,
}

impl<'a> Call<'a> {
    /// A call without parameters or inputs, which nobody watches.
    pub fn new(face: Face) -> Self {
        Self {
            face,
            params: Metadata::new(),
            inputs: Vec::new(),
            wanted: Vec::new(),
            forced_precision: None,
            observer: Observer::default(),
            listener: Arc::new(drop),
            table: Vec::new(),
        }
    }

    /// Adds a parameter.
    #[must_use]
    pub fn with_param(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.params.insert(name.to_owned(), value.into());
        self
    }

    /// Adds an input.
    #[must_use]
    pub fn with_input(mut self, input: Input<'a>) -> Self {
        self.inputs.push(input);
        self
    }

    /// Checks the parameters against `table`, and gives those that were left out their defaults.
    pub(crate) fn settle(&mut self, table: Vec<&'static Param>) -> Result<()> {
        self.table = table;
        for input in &mut self.inputs {
            input.listener = self.listener.clone();
        }
        let mut given = std::mem::take(&mut self.params);
        for param in &self.table {
            let value = given
                .remove(param.name)
                .unwrap_or_else(|| self.default(param));
            let value = param.check(value, &self.spell(param.name))?;
            self.params.insert(param.name.to_owned(), value);
        }
        match given.keys().next() {
            Some(name) => bail!(Usage(format!("there is no parameter {name:?}"))),
            None => Ok(()),
        }
    }

    fn default(&self, param: &Param) -> Value {
        match self.face {
            Face::Command => param.command_default(),
            Face::Python => param.signature_default(),
        }
    }

    fn row(&self, name: &str) -> Option<&'static Param> {
        self.table.iter().copied().find(|param| param.name == name)
    }

    /// The parameter `name` as this face's user writes it: `--max-rank` or `max_rank`.
    pub(crate) fn spell(&self, name: &str) -> String {
        match (self.face, self.row(name).map(|param| param.flag)) {
            (Face::Command, Some(Flag::Own(flag) | Flag::Global(flag))) => format!("--{flag}"),
            (Face::Command, None) => format!("--{}", name.replace('_', "-")),
            _ => name.to_owned(),
        }
    }

    /// The parameter `name`, unless it is unset.
    pub(crate) fn optional<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let value = self.params.get(name);
        let value = value.with_context(|| format!("{name} is not in the table of parameters"))?;
        serde::Deserialize::deserialize(value)
            .map_err(|error| WrongType(format!("{}: {error}", self.spell(name))).into())
    }

    /// The parameter `name`.
    pub(crate) fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let unset = || Usage(format!("{} must be given", self.spell(name))).into();
        self.optional(name)?.ok_or_else(unset)
    }

    /// What the word that was given for `name` stands for, unless it is unset.
    pub(crate) fn optional_choice<T: Clone>(
        &self,
        name: &str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>> {
        let given = self.optional::<String>(name)?;
        let found = choices
            .iter()
            .find(|(word, _)| Some(*word) == given.as_deref());
        Ok(found.map(|(_, meaning)| meaning.clone()))
    }

    /// What the word that was given for `name` stands for.
    pub(crate) fn choice<T: Clone>(&self, name: &str, choices: &[(&str, T)]) -> Result<T> {
        let unset = || Usage(format!("{} must be given", self.spell(name))).into();
        self.optional_choice(name, choices)?.ok_or_else(unset)
    }

    /// The places among `modes` of those that the parameter `name` lists, unless it is unset.
    pub(crate) fn modes(&self, name: &str, modes: &[Mode]) -> Result<Option<Vec<usize>>> {
        let places = |listed: Vec<Value>| listed.iter().map(|mode| place_of(mode, modes)).collect();
        self.optional(name)?.map(places).transpose()
    }

    pub(crate) fn seed(&self) -> Result<u64> {
        Ok(self.optional(SEED.name)?.unwrap_or(0))
    }

    /// Whether the parameter `name` differs from its default.
    pub(crate) fn is_given(&self, name: &str) -> bool {
        let differs = |param| {
            let value = &self.params[name];
            let default = self.default(param);
            *value != default && (!value.is_number() || value.as_f64() != default.as_f64())
        };
        self.row(name).is_some_and(differs)
    }

    /// Refuses any of these parameters that was given, since `reason` leaves it without effect.
    pub(crate) fn refuse(&self, names: &[&str], reason: &str) -> Result<()> {
        match names.iter().find(|name| self.is_given(name)) {
            Some(name) => {
                let name = self.spell(name);
                bail!(Usage(format!(
                    "{name} has no effect {reason}; leave it out"
                )))
            }
            None => Ok(()),
        }
    }

    /// The inputs at `port`, in their order.
    pub(crate) fn all(&self, port: &str) -> impl Iterator<Item = &Input<'a>> {
        self.inputs.iter().filter(move |input| input.port == port)
    }

    /// The one input at `port`.
    pub(crate) fn input(&self, port: &str) -> Result<&Input<'a>> {
        match self.all(port).collect::<Vec<_>>()[..] {
            [only] => Ok(only),
            [] if self.face == Face::Command && port == "y" => bail!(Usage(
                "this model takes two files: the inputs, and their responses or labels".into()
            )),
            [] => bail!(Usage(format!("this model also needs {port}"))),
            _ => bail!(Usage(format!("this model takes only one {port}"))),
        }
    }

    /// The input `X` of a verb that takes no `y`.
    pub(crate) fn only_input(&self) -> Result<&Input<'a>> {
        if self.all("y").next().is_some() {
            bail!(Usage(
                "this model is scored on one file, without labels".into()
            ));
        }
        self.input("X")
    }

    /// Single only if every one of `arrays` is, unless the user chose a precision.
    pub(crate) fn precision(&self, arrays: &[&Array<'_>]) -> Precision {
        let is_single = |array: &&Array<'_>| array.precision() == Precision::Single;
        match self.forced_precision {
            Some(precision) => precision,
            None if arrays.iter().all(is_single) => Precision::Single,
            None => Precision::Double,
        }
    }

    pub(crate) fn note(&self, text: String) {
        (self.listener)(Note::Info(text));
    }

    pub(crate) fn warn(&self, text: String) {
        (self.listener)(Note::Warning(text));
    }
}

/// Lets a builder take the parameters that are set, and keep its own defaults for the rest.
pub trait Optionally: Sized {
    /// Calls `setter` if there is a `value`.
    #[must_use]
    fn with<T>(self, value: Option<T>, setter: fn(Self, T) -> Self) -> Self {
        value.into_iter().fold(self, setter)
    }
}

impl<Builder> Optionally for Builder {}

/// Evaluates `$body` with `$t` as the scalar type of `$precision`.
#[macro_export]
macro_rules! in_precision {
    ($precision:expr, $t:ident => $body:expr) => {
        match $precision {
            polyad_tensor_core::Precision::Single => {
                type $t = f32;
                $body
            }
            polyad_tensor_core::Precision::Double => {
                type $t = f64;
                $body
            }
        }
    };
}
