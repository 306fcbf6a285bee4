//! A parameter of an estimator, from which come its flag, its help and its line in a docstring.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde_json::Value;

use crate::error::{Usage, WrongType};

/// One row of an estimator's table of parameters.
#[derive(Clone, Copy)]
pub struct Param {
    /// Its name in Python and in a model file.
    pub name: &'static str,
    /// How the command takes it.
    pub flag: Flag,
    /// The values that it takes.
    pub kind: Type,
    /// What it changes, in whole sentences that suit both faces.
    pub help: &'static str,
    /// What happens if it is left without a value.
    pub unset: Option<&'static str>,
    /// The parameter or input without which the command refuses it.
    pub requires: Option<&'static str>,
    /// The parameters and inputs beside which the command refuses it.
    pub excludes: &'static [&'static str],
    /// Another spelling of one of its choices, and that choice.
    pub alias: Option<(&'static str, &'static str)>,
    default: Option<&'static str>,
    python_default: Option<&'static str>,
}

/// How the command takes a parameter. Names are without their dashes.
#[derive(Clone, Copy, PartialEq)]
pub enum Flag {
    /// By a flag of the method. A switch that is on by default is turned off by `--no-NAME`, and
    /// one that may be unset has both flags.
    Own(&'static str),
    /// By a flag that every command has.
    Global(&'static str),
    /// Not at all, because it says how Python behaves or reads Python's objects.
    None,
}

/// The values of a parameter.
#[derive(Clone, Copy)]
pub enum Type {
    /// True or false.
    Switch,
    /// A whole number from 0.
    Count,
    /// A whole number from 1.
    Positive,
    /// A finite number.
    Number,
    /// Whole numbers from 0. One number is a list of one.
    Counts,
    /// Finite numbers.
    Numbers,
    /// A mode, by its name or its place; -1 is the last.
    Mode,
    /// Modes. One mode is a list of one.
    Modes,
    /// For some modes, a word or several, each with or without a number: `{"time": ["smooth:3"]}`.
    WordsByMode,
    /// One of these words, in which `-` and `_` are alike.
    Choice(&'static dyn Choices),
    /// Any JSON that the adapter can read, with its type as a docstring gives it. On the command
    /// line, what is not JSON is a string.
    Other(&'static str),
}

/// The words of a [`Type::Choice`], each beside what it stands for.
pub trait Choices: Sync {
    /// The words, as Python spells them.
    fn words(&self) -> Vec<&'static str>;
}

impl<T: Sync, const N: usize> Choices for [(&'static str, T); N] {
    fn words(&self) -> Vec<&'static str> {
        self.iter().map(|(word, _)| *word).collect()
    }
}

/// The seed of a randomised estimator.
pub(crate) const SEED: Param = Param {
    flag: Flag::Global("seed"),
    ..Param::new("random_state", "", Type::Count)
        .unset("0")
        .default("0")
        .help("The seed of everything random. One seed and one thread count give the same bits.")
};

/// Whether Python shows the progress of a fit. The command does so on a terminal.
pub(crate) const VERBOSE: Param =
    Param::switch("verbose", "").help("Show the progress of a fit on standard error.");

impl Param {
    /// A parameter that must be given. An empty `flag` keeps it from the command.
    pub(crate) const fn new(name: &'static str, flag: &'static str, kind: Type) -> Self {
        Self {
            name,
            flag: if flag.is_empty() {
                Flag::None
            } else {
                Flag::Own(flag)
            },
            kind,
            help: "",
            unset: None,
            requires: None,
            excludes: &[],
            alias: None,
            default: None,
            python_default: None,
        }
    }

    /// A switch that is off by default.
    pub(crate) const fn switch(name: &'static str, flag: &'static str) -> Self {
        Self::new(name, flag, Type::Switch).default("false")
    }

    pub(crate) const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    /// Gives it a default, written as JSON or as a bare word.
    pub(crate) const fn default(mut self, text: &'static str) -> Self {
        self.default = Some(text);
        self
    }

    /// Gives it another default in Python, where scikit-learn's habits ask for one.
    pub(crate) const fn python_default(mut self, text: &'static str) -> Self {
        self.python_default = Some(text);
        self
    }

    /// Lets it be left without a value, which is then the default unless another is given.
    pub(crate) const fn unset(mut self, meaning: &'static str) -> Self {
        self.unset = Some(meaning);
        self
    }

    pub(crate) const fn alias(mut self, spelling: &'static str, choice: &'static str) -> Self {
        self.alias = Some((spelling, choice));
        self
    }

    pub(crate) const fn requires(mut self, name: &'static str) -> Self {
        self.requires = Some(name);
        self
    }

    pub(crate) const fn excludes(self, excludes: &'static [&'static str]) -> Self {
        Self { excludes, ..self }
    }

    /// Its value when the command is not given one; null if it is then unset, or must be given.
    pub fn command_default(&self) -> Value {
        self.default.map_or(Value::Null, Self::parse)
    }

    /// Its value in Python's signature.
    pub fn signature_default(&self) -> Value {
        self.python_default
            .map_or_else(|| self.command_default(), Self::parse)
    }

    /// `text` as JSON, or else as a string.
    pub fn parse(text: &str) -> Value {
        serde_json::from_str(text).unwrap_or_else(|_| text.into())
    }

    /// `value` in its one spelling. Errors call the parameter `name`.
    pub fn check(&self, value: Value, name: &str) -> Result<Value> {
        if let Some((_, choice)) = self.alias.filter(|(spelling, _)| value == *spelling) {
            return Ok(choice.into());
        }
        let is_mode = |value: &Value| value.is_i64() || value.is_string();
        let all = |is_valid: fn(&Value) -> bool| {
            let items = value.as_array();
            items.is_some_and(|items| items.iter().all(is_valid))
        };
        let (is_valid, expected) = match self.kind {
            _ if value.is_null() && self.unset.is_some() => return Ok(value),
            _ if value.is_null() => bail!(Usage(format!("{name} must be given"))),
            Type::Other(_) => return Ok(value),
            Type::Counts | Type::Numbers | Type::Modes if !value.is_array() => {
                return self.check(Value::Array(vec![value]), name);
            }
            Type::WordsByMode => match words_by_mode(&value) {
                Some(words) => return Ok(words),
                None => (
                    false,
                    "a word or a list of words for each mode, as MODE=WORD or in a dict",
                ),
            },
            Type::Choice(choices) if value.is_string() => return choose(choices, &value, name),
            Type::Choice(_) => (false, "a string"),
            Type::Switch => (value.is_boolean(), "true or false"),
            Type::Count => (value.is_u64(), "a whole number from 0"),
            Type::Positive => (value.as_u64() > Some(0), "a whole number from 1"),
            Type::Number => (value.is_number(), "a finite number"),
            Type::Counts => (all(Value::is_u64), "a list of whole numbers from 0"),
            Type::Mode => (is_mode(&value), "the name or the place of a mode"),
            Type::Modes => (all(is_mode), "a list of names or places of modes"),
            Type::Numbers => (all(Value::is_number), "a list of finite numbers"),
        };
        let message = format!("{name} is {value}, but must be {expected}");
        match self.kind {
            _ if is_valid => Ok(value),
            Type::Count | Type::Positive if value.is_i64() => bail!(Usage(message)),
            Type::Counts if all(Value::is_i64) => bail!(Usage(message)),
            _ => bail!(WrongType(message)),
        }
    }
}

/// The map from modes to lists of words, from a list of `MODE=WORD` or from a map whose values are a
/// word, a list of them, or a map from words to numbers or switches.
fn words_by_mode(given: &Value) -> Option<Value> {
    let mut words: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for pair in given.as_array().into_iter().flatten() {
        let (mode, word) = pair.as_str()?.rsplit_once('=')?;
        words.entry(mode.trim()).or_default().push(word.to_owned());
    }
    for (mode, own) in given.as_object().into_iter().flatten() {
        let listed = match own {
            Value::Null => Vec::new(),
            Value::String(word) => vec![word.clone()],
            Value::Object(settings) => {
                let spell = |(word, setting): (&String, &Value)| match setting {
                    Value::Bool(is_on) => is_on.then(|| word.clone()),
                    Value::Null => Some(word.clone()),
                    number => Some(format!("{word}:{number}")),
                };
                settings.iter().filter_map(spell).collect()
            }
            list => serde_json::from_value(list.clone()).ok()?,
        };
        words.insert(mode, listed);
    }
    (given.is_array() || given.is_object()).then(|| serde_json::json!(words))
}

fn choose(choices: &dyn Choices, given: &Value, name: &str) -> Result<Value> {
    let plain = |word: &str| word.replace('-', "_");
    let words = choices.words();
    let wanted = given.as_str().map(plain);
    match words.iter().find(|word| Some(plain(word)) == wanted) {
        Some(&word) => Ok(word.into()),
        None => bail!(Usage(format!(
            "{name} is {given}, but must be one of {words:?}"
        ))),
    }
}

/// The word of `choices` that stands for `meaning`, as the command spells it.
pub(crate) fn word_for<T: PartialEq>(choices: &[(&str, T)], meaning: T) -> Option<String> {
    let found = choices.iter().find(|(_, other)| *other == meaning);
    found.map(|(word, _)| word.replace('_', "-"))
}
