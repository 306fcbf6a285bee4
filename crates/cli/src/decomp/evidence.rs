//! What a fit found out about its data, as parts of a report.

use polyad_decomp::{EmptySlice, RankCandidate, RankReason, RankReport};
use polyad_tensor_core::Real;
use serde_json::{Value, json};

use crate::report::Report;

/// Why the rank was chosen, and the figures for each candidate. Both are null for a given rank.
pub(super) fn of_rank<T: Real>(report: Option<&RankReport<T>>) -> Report {
    if report.is_some_and(|report| report.reason == RankReason::Limit) {
        eprintln!("warning: the data has more components; try a higher --max-rank");
    }
    let rows = |report: &RankReport<T>| report.candidates.iter().map(row).collect::<Value>();
    Report::default()
        .put(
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
pub(super) fn of_empty_slices(slices: &[EmptySlice]) -> Report {
    let row = |slice: &EmptySlice| json!({"mode": slice.mode, "index": slice.index});
    let rows = (!slices.is_empty()).then(|| slices.iter().map(row).collect::<Value>());
    Report::default().put("empty_slices", rows)
}
