//! What all decompositions share: their input, their parameters, and how they are described.

use anyhow::Result;
use polyad_io::{Mode, ReadOptions};
use polyad_tensor_core::{Precision, Real, Tensor};

use crate::call::Call;
use crate::data::{Array, Dataset};
use crate::estimator::{Attribute, Fit, Origin, Port};
use crate::model::Model;
use crate::param::{Param, Type};
use crate::report::Report;
use crate::schema::{Schema, of_order};

/// A smaller error than this is out of the reach of `f32`, or nearly.
const SINGLE_REACH: f64 = 1e-5;

pub(super) const TENSOR: Port = Port::new("X", "X").help("The tensor.");

pub(super) const MISSING: Param = Param::switch("missing", "missing").help(
    "Treat NaN as a gap. Masked entries, fill values and absent rows of a long table always are.",
);

pub(super) const MAX_ERROR: Param = Param::new("max_error", "max-error", Type::Number)
    .unset("no bound")
    .help("Choose the ranks so that the relative error is at most this.");

pub(super) const ERROR: Attribute = Attribute::new("error_", "float", Origin::Key("error"))
    .help("The norm of the residual over that of the tensor, on the observed entries.");

pub(super) const RANKS: Attribute = Attribute::new("ranks_", "list of int", Origin::Key("ranks"))
    .help("The ranks that were given or chosen.");

pub(super) const COMPONENTS: &[Attribute] = &[
    Attribute::new("rank_", "int", Origin::Key("rank")).help("The number of components."),
    Attribute::new(
        "weights_",
        "ndarray of shape (rank,)",
        Origin::Array("weights"),
    )
    .help("The size of each component, from the largest."),
];

pub(super) const FACTORS: Attribute =
    Attribute::new("factors_", "list of ndarray", Origin::Numbered("factor_"))
        .help("For each mode, a matrix with a row for each index and columns of unit length.");

/// The tensor of a fit, before its entries are read.
pub(super) struct Target {
    /// Its modes, as the model is to remember them.
    pub remembered: Vec<Mode>,
    /// One for each mode of the tensor.
    pub modes: Vec<Mode>,
    pub precision: Precision,
    /// Whether NaN is a gap.
    pub has_gaps: bool,
    entry_bytes: usize,
}

impl Target {
    /// The tensor of `call`, in a precision in which it can be fitted to any `max_error`.
    pub(super) fn open<'a>(call: &'a Call) -> Result<(Self, Array<'a>)> {
        let x = open(call, call.is_given(MISSING.name))?;
        let max_error = call
            .params
            .get(MAX_ERROR.name)
            .and_then(|error| error.as_f64());
        let precision = match (call.forced_precision, max_error) {
            (None, Some(error)) if error < SINGLE_REACH => Precision::Double,
            _ => call.precision(&[&x]),
        };
        let own_bytes = crate::in_precision!(x.precision(), T => size_of::<T>());
        let target = Self {
            remembered: x.modes.clone(),
            modes: of_order(&x.modes, x.shape().len()),
            precision,
            has_gaps: x.has_gaps || call.is_given(MISSING.name),
            entry_bytes: x.entry_bytes.unwrap_or(own_bytes),
        };
        Ok((target, x))
    }

    /// The fit of `model`, which remembers the labels of all modes. Its compression is in bytes.
    pub(super) fn conclude<T: Real>(self, model: impl Model, mut report: Report) -> Fit {
        if self.entry_bytes != size_of::<T>() {
            let in_numbers = model.describe(&Schema::default())["compression"].as_f64();
            let in_bytes =
                in_numbers.map(|ratio| ratio * self.entry_bytes as f64 / size_of::<T>() as f64);
            report = report.put("compression", in_bytes);
        }
        let mut fit = Fit::new(model, report);
        fit.schema.modes = self.remembered;
        fit
    }
}

/// The tensor of `call`. If it `takes_gaps`, the entries that a sparse file leaves out are gaps, and
/// not zeros.
pub(super) fn open<'a>(call: &'a Call, takes_gaps: bool) -> Result<Array<'a>> {
    let adjust = |options: ReadOptions| options.absent_as_gaps(takes_gaps);
    call.input("X")?.array_with(adjust, true)
}

/// Points to the parameter `missing` when a NaN stops a method that has it.
pub(super) fn suggest_missing(error: polyad_decomp::Error, call: &Call) -> anyhow::Error {
    match error {
        polyad_decomp::Error::Tensor(polyad_tensor_core::Error::NonFinite { value, .. })
            if value.is_nan() =>
        {
            anyhow::anyhow!("{error}; {} treats NaN as a gap", call.spell(MISSING.name))
        }
        error => error.into(),
    }
}

/// The start of a description, for a model with this many `parameters` of a tensor of this `shape`.
pub(super) fn describe<T: Real>(
    method: &str,
    shape: &[usize],
    ranks: Report,
    parameters: usize,
) -> Report {
    let entries: f64 = shape.iter().map(|&size| size as f64).product();
    Report::of("method", method)
        .put("precision", T::PRECISION.to_string())
        .put("shape", shape)
        .join(ranks)
        .put("parameters", parameters)
        .put("compression", entries / parameters as f64)
}

/// A model's dense tensor, under the labels of its training data.
pub(super) fn labelled<T: Real>(dense: Tensor<T>, schema: &Schema) -> Dataset<'static> {
    Array::from(dense).with_modes(schema.modes.clone()).into()
}
