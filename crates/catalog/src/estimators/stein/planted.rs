//! What networks and mixtures of regressions share: a local search from the moments, for one
//! number a sample.

use polyad_io::Mode;
use polyad_moments::{Evidence, Score, Start};

use super::labelled::warn_unsupported;
use crate::call::Call;
use crate::data::Array;
use crate::estimator::{Attribute, Origin};
use crate::param::{Param, Type};
use crate::report::Report;
use crate::schema::Schema;

pub(super) const STARTS: [(&str, Start); 2] =
    [("moments", Start::Moments), ("random", Start::Random)];

pub(super) const START: Param = Param::new("init", "start", Type::Choice(&STARTS))
    .default("moments")
    .help(
        "Where the local search begins. If the moments do not clearly show every component, other \
         starts are tried too and the best fit is kept.",
    );

pub(super) const MAX_STEPS: Param = Param::new("max_iter", "max-steps", Type::Count).help(
    "The maximum number of steps of the local search. With 0, the directions are those of the \
     start.",
);

pub(super) const ATTRIBUTES: &[Attribute] = &[
    Attribute::new("strengths_", "ndarray or None", Origin::Key("strengths")).help(
        "The strength of each direction in the moments, relative to their sampling noise. A \
         direction with a strength below 1 may be noise.",
    ),
    Attribute::steps("steps"),
    Attribute::STOP,
];

/// What the moments showed of the `asked` components, with a warning if it is too little.
pub(super) fn evidence(
    evidence: Option<&Evidence>,
    asked: usize,
    what: &str,
    call: &Call,
) -> Report {
    let supported = evidence.map(Evidence::supported);
    warn_unsupported(supported.unwrap_or(asked), asked, what, call);
    Report::of("moment_order", evidence.map(|evidence| evidence.order))
        .put(
            "strengths",
            evidence.map(|evidence| evidence.strengths.clone()),
        )
        .put("supported", supported)
}

pub(super) fn errors(key: &str, score: Score) -> Report {
    Report::of(key, score.rmse).put("baseline_rmse", score.baseline_rmse)
}

/// One number for each sample, under the name of the training labels if they had one.
pub(super) fn predictions(labels: Vec<f64>, schema: &Schema) -> Array<'static> {
    let column = schema.response_modes.get(1).cloned();
    Array::vector(labels).with_modes([Mode::default()].into_iter().chain(column).collect())
}
