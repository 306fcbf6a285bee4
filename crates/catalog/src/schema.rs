//! What a model remembers beside its numbers. `docs/formats.md` lists the keys.

use anyhow::{Result, bail};
use polyad_decomp::Preprocessing;
use polyad_io::sequences::Alphabet;
use polyad_io::{Labels, Metadata, Mode, ReadOptions, RowValue};
use serde::{Deserialize, Serialize};

use crate::data::Classes;
use crate::report::Report;

/// The metadata of a model file, typed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Schema {
    /// The name in the registry of the estimator that fitted the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimator: Option<String>,
    /// The parameters of the fit, under their names in Python.
    pub params: Metadata,
    /// The modes of the training data. Only a decomposition keeps the labels of mode 0.
    pub modes: Vec<Mode>,
    /// For PARAFAC2, the mode of each slice's own rows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub slice_rows: Vec<Mode>,
    /// The modes of the responses, or of a second view.
    pub response_modes: Vec<Mode>,
    /// What each row gave its entry, if a decomposition or a forecaster was fitted to a long table.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row_value: Option<RowValue>,
    /// Whether it was fitted to a `.tns` file whose indices count from 0, as later ones then do.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub counts_from_zero: bool,
    /// The value that stood for a gap in the training files, as it then does in later files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing_value: Option<f64>,
    /// The offsets and scales of a decomposition, whose model is that of the tensor they leave.
    #[serde(with = "crate::packed", skip_serializing_if = "Option::is_none")]
    pub preprocessing: Option<Preprocessing>,
    /// The first few dates of the training series' calendar, which tell its start and its step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calendar: Option<Labels>,
    /// The label of each class, rising.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub classes: Option<Classes>,
    /// How strings are spelt.
    #[serde(flatten)]
    pub alphabet: Tokens,
    /// The colours of pictures, rising.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub palette: Option<Vec<i64>>,
    /// The simple model of the training data that scores are set beside.
    #[serde(flatten)]
    pub baseline: Baseline,
    /// What a decomposition left of each training sample. One without a reading has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample_residuals: Option<Vec<Option<f64>>>,
    /// What the fit found.
    #[serde(rename = "fit")]
    pub report: Report,
    /// What a program that saved the model by itself put beside it.
    #[serde(flatten)]
    pub other: Metadata,
}

/// The alphabet of a model of strings or trees.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    /// The format of the training file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub format: Option<String>,
    /// The token of each symbol, unless the symbols are their own numbers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<Vec<String>>,
}

impl Tokens {
    /// The alphabet of a model of `size` symbols.
    pub fn of_size(&self, size: usize) -> Result<Alphabet> {
        let metadata = serde_json::from_value(serde_json::to_value(self)?)?;
        Ok(Alphabet::from_metadata(&metadata, size)?)
    }
}

impl From<&Alphabet> for Tokens {
    fn from(alphabet: &Alphabet) -> Self {
        let tokens = (0..alphabet.size()).map(|symbol| alphabet.token(symbol).into_owned());
        Self {
            format: Some(alphabet.format().name().to_owned()),
            tokens: alphabet.has_names().then(|| tokens.collect()),
        }
    }
}

/// What a baseline needs of the training data, where the model does not hold it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    /// The mean of each column.
    #[serde(rename = "baseline_means", skip_serializing_if = "Option::is_none")]
    pub means: Option<Vec<f64>>,
    /// The variance of each column.
    #[serde(rename = "baseline_variances", skip_serializing_if = "Option::is_none")]
    pub variances: Option<Vec<f64>>,
    /// For each mode, the share of the events at each index, as runs: a length and a share.
    #[serde(rename = "baseline_marginals", skip_serializing_if = "Option::is_none")]
    pub marginals: Option<Vec<Vec<(usize, f64)>>>,
    /// The mean of the values of strings or pictures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean_value: Option<f64>,
    /// The count of each token, with the end of a string last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_counts: Option<Vec<u64>>,
}

impl Schema {
    /// The modes of a training tensor of this `order`, of which any may be without a name.
    pub fn modes_of_order(&self, order: usize) -> Vec<Mode> {
        of_order(&self.modes, order)
    }

    /// The one mode that a sample's `len` entries form when they are laid out flat.
    pub fn features(&self, len: usize) -> Mode {
        flattened(&self.modes, len)
    }

    /// The `options` that read a later file as the tensor that the training file was read as.
    pub(crate) fn like_training(&self, options: ReadOptions) -> ReadOptions {
        let names: Option<_> = self.modes.iter().map(|mode| mode.name.clone()).collect();
        options
            .like(names.unwrap_or_default(), self.row_value.clone())
            .from_zero(self.counts_from_zero)
    }

    /// Takes the names of `other`, whose statistics are to be merged with those of this schema.
    pub(crate) fn merge(&mut self, other: &Self) -> Result<()> {
        let is_labelled = |modes: &[Mode]| modes.iter().any(|mode| mode.labels.is_some());
        let spelt = |modes: &[Mode]| {
            let labels = modes.iter().filter_map(|mode| mode.labels.as_ref());
            Vec::from_iter(labels.flat_map(Labels::to_keys))
        };
        for (own, theirs, what) in [
            (&mut self.modes, &other.modes, "input"),
            (&mut self.response_modes, &other.response_modes, "response"),
        ] {
            if !is_labelled(own) {
                own.clone_from(theirs);
            }
            let expected = spelt(own);
            let found = spelt(theirs);
            let clash = expected.iter().zip(&found).find(|(a, b)| a != b);
            if let Some((expected, found)) = clash {
                bail!(
                    "its {what} columns differ from those before it: {found:?} is in the place of {expected:?}"
                );
            }
        }
        Ok(())
    }
}

/// `modes` if there are `order` of them. Otherwise they are those of a table whose rows were given
/// a shape, and only the first applies.
pub(crate) fn of_order(modes: &[Mode], order: usize) -> Vec<Mode> {
    let kept = if modes.len() == order { order } else { 1 };
    let mut modes = Vec::from_iter(modes.iter().take(kept).cloned());
    modes.resize(order, Mode::default());
    modes
}

/// `modes` without the labels of the samples, which a model of samples does not remember.
pub(crate) fn without_samples(modes: &[Mode]) -> Vec<Mode> {
    let samples = modes.first().map(|samples| Mode {
        name: samples.name.clone(),
        labels: None,
    });
    samples
        .into_iter()
        .chain(modes.iter().skip(1).cloned())
        .collect()
}

/// All of `modes` but the first as one mode of size `len`, with labels like `Oslo/NO2`.
pub(crate) fn flattened(modes: &[Mode], len: usize) -> Mode {
    let later = modes.get(1..).unwrap_or_default();
    let size = |size: usize, mode: &Mode| size.checked_mul(mode.labels.as_ref()?.len());
    let is_labelled = later.iter().try_fold(1, size) == Some(len);
    let names: Option<Vec<&str>> = later.iter().map(|mode| mode.name.as_deref()).collect();
    let join = |heads: Labels, tails: Labels| {
        let tails = tails.to_strings();
        let row = |head: String| tails.iter().map(move |tail| format!("{head}/{tail}"));
        Labels::Text(heads.to_strings().into_iter().flat_map(row).collect())
    };
    let labels = later
        .iter()
        .filter(|_| is_labelled)
        .filter_map(|mode| mode.labels.clone());
    Mode {
        name: names
            .filter(|names| !names.is_empty())
            .map(|names| names.join("/")),
        labels: labels.reduce(join),
    }
}
