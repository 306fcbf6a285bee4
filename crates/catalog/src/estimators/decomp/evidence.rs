//! The choice of a CP rank, and what else a fit found out about its data.

use polyad_decomp::{EmptySlice, RankCandidate, RankReason, RankReport};
use polyad_io::Mode;
use polyad_tensor_core::Real;
use serde_json::{Value, json};

use crate::call::Call;
use crate::estimator::{Attribute, Origin};
use crate::param::{Param, Type};
use crate::report::Report;

pub(super) const RANK: &[Param] = &[
    Param::new("rank", "rank", Type::Count)
        .unset("as many as the data supports")
        .help("The number of components."),
    Param::new("max_rank", "max-rank", Type::Count)
        .default("30")
        .excludes(&["rank"])
        .help("The highest rank to choose when none is given."),
];

pub(super) const OF_RANK: &[Attribute] = &[
    Attribute::new("rank_reason_", "str or None", Origin::Key("rank_reason"))
        .help("The evidence that decided the rank, if it was chosen."),
    Attribute::new(
        "candidates_",
        "list of dict or None",
        Origin::Key("candidates"),
    )
    .help("The error, core consistency and other figures of each rank that was tried."),
];

pub(super) const EMPTY_SLICES: Attribute = Attribute::new(
    "empty_slices_",
    "list of dict or None",
    Origin::Key("empty_slices"),
)
.help("The mode, index and label of each slice that has no reading, and so got the mean row.");

/// Why the rank was chosen, and the figures for each candidate. Both are null for a given rank.
pub(super) fn of_rank<T: Real>(report: Option<&RankReport<T>>, call: &Call) -> Report {
    if report.is_some_and(|report| report.reason == RankReason::Limit) {
        call.warn(format!(
            "the data has more components; try a higher {}",
            call.spell("max_rank")
        ));
    }
    let rows = |report: &RankReport<T>| report.candidates.iter().map(row).collect::<Value>();
    Report::of(
        "rank_reason",
        report.map(|report| report.reason.to_string()),
    )
    .put("candidates", report.map(rows))
}

fn row<T: Real>(candidate: &RankCandidate<T>) -> Value {
    json!({
        "rank": candidate.fit.model.rank(),
        "error": candidate.fit.error,
        "gain": candidate.gain,
        "hidden_error": candidate.hidden_error,
        "core_consistency": candidate.core_consistency,
        "agreement": candidate.fit.agreement,
        "diverging": candidate.fit.divergence.is_some(),
    })
}

/// The slices that got the mean row, or null if there are none.
pub(super) fn of_empty_slices(slices: &[EmptySlice], modes: &[Mode]) -> Report {
    let row = |slice: &EmptySlice| {
        let labels = modes[slice.mode].labels.as_ref();
        let label = labels.and_then(|labels| labels.select(&[slice.index]).to_strings().pop());
        json!({"mode": slice.mode, "index": slice.index, "label": label})
    };
    let rows = (!slices.is_empty()).then(|| slices.iter().map(row).collect::<Value>());
    Report::of("empty_slices", rows)
}
