//! What all decompositions share: their input, their parameters, and how they are described.

use anyhow::Result;
use polyad_decomp::Preprocessing;
use polyad_io::{Mode, RowValue};
use polyad_tensor_core::{Precision, Real, Tensor};

use super::preprocessing::Request;
use crate::call::Call;
use crate::data::{AnyTensor, Array, Dataset, SparseArray, cells};
use crate::estimator::{Attribute, Fit, Origin, Port};
use crate::model::Model;
use crate::param::{Param, Type};
use crate::report::Report;
use crate::schema::{Schema, of_order};

/// A smaller error than this is out of the reach of `f32`, or nearly.
const SINGLE_REACH: f64 = 1e-5;

/// The key of a report that tells what the absent entries of a sparse tensor were, and its values.
pub(super) const ABSENT: &str = "absent";
pub(super) const GAPS: &str = "gaps";
const ZEROS: &str = "zeros";

pub(super) const TENSOR: Port = Port::new("X", "X").help("The tensor.");

pub(super) const MISSING: Param = Param::switch("missing", "missing").help(
    "Treat NaN, and the entries that a sparse tensor does not list, as gaps. Masked entries, fill \
     values and absent rows of a long table of values are always gaps.",
);

pub(super) const MAX_ERROR: Param = Param::new("max_error", "max-error", Type::Number)
    .unset("no bound")
    .help("Choose the ranks so that the relative error is at most this.");

pub(super) const ERROR: Attribute = Attribute::new("error_", "float", Origin::Key("error")).help(
    "The relative error: the norm of the residual over the norm of the tensor, on the observed \
     entries.",
);

pub(super) const RANKS: Attribute = Attribute::new("ranks_", "list of int", Origin::Key("ranks"))
    .help("The ranks that were given or chosen.");

pub(super) const COMPONENTS: &[Attribute] = &[
    Attribute::new("rank_", "int", Origin::Key("rank")).help("The number of components."),
    Attribute::new(
        "weights_",
        "ndarray of shape (rank,)",
        Origin::Array("weights"),
    )
    .help("The norm of each component, in falling order."),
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
    pub row_value: Option<RowValue>,
    counts_from_zero: bool,
    /// What there is to say of a sparse tensor.
    listing: Report,
    preprocessing: Option<Preprocessing>,
}

impl Target {
    /// The tensor of `call` as a dense one.
    pub(super) fn open<'a>(call: &'a Call) -> Result<(Self, Array<'a>)> {
        match Self::open_any(call)? {
            (target, AnyTensor::Dense(x)) => Ok((target, x)),
            (target, AnyTensor::Sparse(x)) => Ok((target.made_dense(&x), x.to_dense()?)),
        }
    }

    /// The tensor of `call`, which stays sparse unless a dense one serves it better. It is centred
    /// and scaled if the estimator has those parameters and they are given.
    pub(super) fn open_any<'a>(call: &'a Call) -> Result<(Self, AnyTensor<'a>)> {
        let (mut target, x) = Self::open_raw(call)?;
        let Some(request) = Request::of(call, &target.modes)? else {
            return Ok((target, x));
        };
        let (preprocessing, x) = request.fit(x, target.precision, call)?;
        target.has_gaps |= x.has_gaps;
        target.preprocessing = Some(preprocessing);
        Ok((target, AnyTensor::Dense(x)))
    }

    fn open_raw<'a>(call: &'a Call) -> Result<(Self, AnyTensor<'a>)> {
        let takes_gaps = call.is_given(MISSING.name);
        match call.input("X")?.any_tensor(|options| options, takes_gaps)? {
            AnyTensor::Dense(x) => {
                let mut target = Self::new(&x.modes, x.shape().len(), x.precision(), call);
                target.has_gaps = x.has_gaps || takes_gaps;
                target.entry_bytes = x.entry_bytes.unwrap_or(target.entry_bytes);
                target.row_value.clone_from(&x.row_value);
                Ok((target, AnyTensor::Dense(x)))
            }
            AnyTensor::Sparse(x) if x.suits_dense() => {
                let target = Self::of_sparse(&x, call).made_dense(&x);
                Ok((target, AnyTensor::Dense(x.to_dense()?)))
            }
            AnyTensor::Sparse(x) => Ok((Self::of_sparse(&x, call), AnyTensor::Sparse(x))),
        }
    }

    pub(super) fn of_sparse(x: &SparseArray, call: &Call) -> Self {
        Self {
            has_gaps: x.absent_are_gaps,
            row_value: x.row_value.clone(),
            counts_from_zero: x.counts_from_zero,
            listing: Report::of(ABSENT, if x.absent_are_gaps { GAPS } else { ZEROS }),
            ..Self::new(&x.modes, x.shape().len(), x.precision, call)
        }
    }

    fn made_dense(mut self, x: &SparseArray) -> Self {
        self.has_gaps |= x.has_gaps;
        self
    }

    /// A tensor without gaps, in a precision in which it can be fitted to any `max_error`.
    fn new(modes: &[Mode], order: usize, own: Precision, call: &Call) -> Self {
        let max_error = call.params.get(MAX_ERROR.name);
        let precision = match (
            call.forced_precision,
            max_error.and_then(|error| error.as_f64()),
        ) {
            (None, Some(error)) if error < SINGLE_REACH => Precision::Double,
            (forced, _) => forced.unwrap_or(own),
        };
        Self {
            remembered: modes.to_vec(),
            modes: of_order(modes, order),
            precision,
            has_gaps: false,
            entry_bytes: crate::in_precision!(own, T => size_of::<T>()),
            row_value: None,
            counts_from_zero: false,
            listing: Report::default(),
            preprocessing: None,
        }
    }

    /// The fit of `model`, which remembers the labels of all modes. Its compression is in bytes.
    pub(super) fn conclude<T: Real>(self, model: impl Model, mut report: Report) -> Fit {
        let learnt = self.preprocessing.as_ref();
        let beside = learnt.map_or(0, Preprocessing::parameter_count);
        if self.entry_bytes != size_of::<T>() || beside > 0 {
            let described = model.describe(&Schema::default());
            let own = described["parameters"].as_u64().unwrap_or(1) as usize;
            let bytes = own * size_of::<T>() + beside * size_of::<f64>();
            let in_bytes = |ratio| ratio * (own * self.entry_bytes) as f64 / bytes as f64;
            report = report.put(
                "compression",
                described["compression"].as_f64().map(in_bytes),
            );
            if beside > 0 {
                report = report.put("parameters", own + beside);
            }
        }
        let mut fit = Fit::new(model, self.listing.join(report));
        fit.schema.row_value = self.row_value;
        fit.schema.counts_from_zero = self.counts_from_zero;
        fit.schema.preprocessing = self.preprocessing;
        fit.schema.modes = self.remembered;
        fit
    }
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
    Report::of("method", method)
        .put("precision", T::PRECISION.to_string())
        .put("shape", shape)
        .join(ranks)
        .put("parameters", parameters)
        .put("compression", cells(shape) / parameters as f64)
}

/// A model's dense tensor, under the labels of its training data.
pub(super) fn labelled<T: Real>(dense: Tensor<T>, schema: &Schema) -> Dataset<'static> {
    Array::from(dense).with_modes(schema.modes.clone()).into()
}
