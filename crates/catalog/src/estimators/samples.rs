//! Samples of any order as the finite rows of a matrix, on their way into a model and out of it.

use anyhow::{Result, ensure};
use polyad_io::Mode;
use polyad_moments::{GaussianMixture, IndependentGaussian, MixtureFit};
use polyad_tensor_core::{Matrix, MatrixRef, Tensor, TensorRef};

use crate::call::Call;
use crate::data::{Alignment, Array, Dataset, Values};
use crate::estimator::{Fit, Port};
use crate::report::Report;
use crate::schema::Schema;

pub(super) const SAMPLES: Port = Port::new("X", "X").help("The samples.");

/// One finite row for each index of mode 0. Entries that Python lent in `f64` are not copied.
pub(super) struct Samples<'a>(Values<'a>);

impl<'a> Samples<'a> {
    /// The rows of `array`, with their entries in the order of the `expected` modes, if any.
    pub(super) fn of(array: Array<'a>, expected: &[Mode]) -> Result<Self> {
        let array = array.aligned(expected, Alignment::SAMPLES)?;
        Ok(Self(array.read()?.finite()?))
    }

    /// The `X` of a fit.
    pub(super) fn training(call: &'a Call) -> Result<Self> {
        Self::of(call.input("X")?.array()?, &[])
    }

    /// The `X` of a verb that takes no `y`, aligned to the model.
    pub(super) fn later(schema: &Schema, call: &'a Call) -> Result<Self> {
        Self::of(call.only_input()?.array()?, &schema.modes)
    }

    /// `X` and `y`, paired by the labels of their rows and aligned to `schema`. A fit gives the
    /// default schema.
    pub(super) fn paired(schema: &Schema, call: &'a Call) -> Result<(Self, Self)> {
        let x = call.input("X")?.array()?;
        let x = x.aligned(&schema.modes, Alignment::SAMPLES)?;
        let y = call.input("y")?.paired_with(&x, false)?;
        Ok((Self::of(x, &[])?, Self::of(y, &schema.response_modes)?))
    }

    pub(super) fn rows(&self) -> MatrixRef<'_> {
        self.0.rows().expect("any array has rows along mode 0")
    }

    pub(super) fn iter_rows(&self) -> impl Iterator<Item = &[f64]> {
        self.0.as_slice().chunks(self.rows().cols())
    }

    /// The samples in their own shape.
    pub(super) fn tensor(&self) -> TensorRef<'_> {
        self.0.view()
    }

    pub(super) fn modes(&self) -> &[Mode] {
        &self.0.modes
    }

    /// The entries, which must be one number for each sample.
    pub(super) fn single(&self) -> Result<&[f64]> {
        let columns = self.rows().cols();
        ensure!(
            columns == 1,
            "{} has {columns} columns, but this model takes one number for each sample",
            self.0.name
        );
        Ok(self.0.as_slice())
    }

    /// The answer with a row of `array` for each of these samples, under their labels.
    pub(super) fn answer(&self, array: impl Into<Array<'static>>) -> Dataset<'static> {
        array.into().for_samples(self.modes()).into()
    }
}

/// The answer of `map` to the `X` of a verb.
pub(super) fn map<Rows: Into<Array<'static>>>(
    schema: &Schema,
    call: &Call,
    map: impl FnOnce(MatrixRef<'_>) -> polyad_moments::Result<Rows>,
) -> Result<Dataset<'static>> {
    let x = Samples::later(schema, call)?;
    Ok(x.answer(map(x.rows())?))
}

/// Rows like those of the training data, such as random draws, under the names of its columns.
pub(super) fn like_training(rows: Matrix, schema: &Schema) -> Array<'static> {
    let modes = vec![Mode::default(), schema.features(rows.cols())];
    Array::from(rows).with_modes(modes)
}

/// A model's vector with an entry for each input, such as a mean.
pub(super) fn per_input(name: &str, entries: &[f64], schema: &Schema) -> Array<'static> {
    let modes = vec![schema.features(entries.len())];
    Array::vector(entries).named(name).with_modes(modes)
}

/// The start of the description of a model of samples with this many `inputs`.
pub(super) fn describe(method: &str, inputs: usize) -> Report {
    Report::of("method", method).put("inputs", inputs)
}

impl Fit {
    /// Remembers the `baseline` of a density.
    pub(super) fn with_baseline(mut self, baseline: &IndependentGaussian) -> Self {
        self.schema.baseline.means = Some(baseline.means().to_vec());
        self.schema.baseline.variances = Some(baseline.variances().to_vec());
        self
    }
}

/// The baseline of a density, from its training samples, unless its file has none.
pub(super) fn baseline(schema: &Schema) -> Option<IndependentGaussian> {
    let kept = schema.baseline.clone();
    IndependentGaussian::new(kept.means?, kept.variances?).ok()
}

/// A model's mean `log_likelihood` on `x`, beside that of its baseline.
pub(super) fn likelihoods(
    log_likelihood: f64,
    x: MatrixRef<'_>,
    schema: &Schema,
) -> Result<Report> {
    let baseline = baseline(schema).map(|baseline| baseline.log_likelihood(x, None));
    Ok(Report::of("log_likelihood", log_likelihood)
        .put("baseline_log_likelihood", baseline.transpose()?))
}

/// What the fit of a mixture left out, and the counts that it tried.
pub(super) fn searched<Kind>(fit: &MixtureFit<Kind>) -> Report {
    let report = Report::of("strays", fit.strays);
    if fit.counts.is_empty() {
        return report;
    }
    let trials = || fit.counts.iter();
    report
        .put(
            "components_tried",
            Vec::from_iter(trials().map(|trial| trial.components)),
        )
        .put("bic", Vec::from_iter(trials().map(|trial| trial.bic)))
}

/// The covariance matrices of a mixture, as one array.
pub(super) fn covariances(mixture: &GaussianMixture, schema: &Schema) -> Result<Array<'static>> {
    let parts = mixture.components();
    let size = mixture.means().cols();
    let entry = |i: &[usize]| parts[i[0]].covariance()[[i[1], i[2]]];
    let modes = vec![
        Mode::default(),
        schema.features(size),
        schema.features(size),
    ];
    let array = Array::from(Tensor::from_fn(&[parts.len(), size, size], entry)?);
    Ok(array.named("covariances").with_modes(modes).of_components())
}
