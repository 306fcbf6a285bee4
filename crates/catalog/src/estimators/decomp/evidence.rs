//! The evidence for a model and for its rank, and what else a fit found out about its data.

use anyhow::Result;
use polyad_decomp::{
    Cp, CpEvidence, CpFit, EmptySlice, RankCandidate, RankReason, RankReport, SplitHalf,
};
use polyad_io::Mode;
use polyad_tensor_core::Real;
use serde_json::{Value, json};

use crate::call::Call;
use crate::estimator::{Attribute, Fit, Origin};
use crate::param::{Param, Type};
use crate::report::Report;

/// A report lists so many empty slices at most, and then gives their number.
const LISTED_SLICES: usize = 100;
/// The residuals of more samples than this would swell a model's file, and are not kept.
const RECORDED_SAMPLES: usize = 1_000_000;
/// The labels that stand for a component along one mode.
const LEADING_LABELS: usize = 5;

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

const HALVES: [(&str, SplitHalf); 4] = [
    ("auto", SplitHalf::IfCheap),
    ("skip", SplitHalf::Skip),
    ("brief", SplitHalf::Brief),
    ("full", SplitHalf::Full),
];

pub(super) const SPLIT_HALF: Param = Param::new("split_half", "split-half", Type::Choice(&HALVES))
    .default("auto")
    .help(
        "How thoroughly two random halves of the samples are fitted, to see whether they give the \
         same components. The automatic choice fits them briefly if that adds little time, and \
         otherwise skips them.",
    );

pub(super) const EXPLAINED: Attribute = Attribute::new(
    "explained_variance_ratio_",
    "ndarray of shape (rank,) or None",
    Origin::Key("explained_variance"),
)
.help(
    "Each component's sum of squares as a share of the data's, on the observed entries. \
     Components overlap, so the shares need not add up to what the model explains.",
);

pub(super) const OF_MODEL: &[Attribute] = &[
    EXPLAINED,
    Attribute::new(
        "core_consistency_",
        "float or None",
        Origin::Key("core_consistency"),
    )
    .help(
        "The core consistency (CORCONDIA), in per cent. A value near 100 supports the rank, and \
         one under 50 speaks against it.",
    ),
    Attribute::new("split_half_", "float or None", Origin::Key("split_half")).help(
        "The factor match score of separate fits to two halves of the samples, from 0 to 1. Above \
         about 0.95, the components do not depend on the samples at hand.",
    ),
];

pub(super) const OF_SAMPLES: &[Attribute] = &[
    Attribute::new(
        "residuals_",
        "ndarray of shape (samples,) or None",
        Origin::Array("residuals"),
    )
    .help(
        "Each sample's sum of squared residuals, or its deviance under the Poisson loss. It is \
         NaN for a sample without a reading.",
    ),
    Attribute::new(
        "leverage_",
        "ndarray of shape (samples,) or None",
        Origin::Array("leverage"),
    )
    .help(
        "The leverage of each sample, or slice along mode 0, from 0 to 1. A sample near 1 has a \
         component to itself.",
    ),
    Attribute::new(
        "unusual_samples_",
        "list of dict or None",
        Origin::Key("unusual_samples"),
    )
    .help("The index, label, leverage and residual of up to five samples that stand out most."),
];

pub(super) const EMPTY_SLICES: Attribute = Attribute::new(
    "empty_slices_",
    "list of dict or None",
    Origin::Key("empty_slices"),
)
.help(
    "The mode, index and label of each slice that has no reading, and so got the mean row of its \
     factor. At most 100 slices are listed.",
);

/// The evidence that `measure` finds with the halves that `call` asks for. A tolerance of 0 asks for
/// a set number of sweeps and nothing else, so there is then none unless the halves are named.
pub(super) fn gather(
    call: &Call,
    measure: impl FnOnce(SplitHalf) -> polyad_decomp::Result<CpEvidence>,
) -> Result<Option<CpEvidence>> {
    let halves = match call.choice(SPLIT_HALF.name, &HALVES)? {
        SplitHalf::IfCheap if call.get::<f64>("tol")? == 0.0 => return Ok(None),
        // Beside the search for a rank, brief fits are always cheap.
        SplitHalf::IfCheap if !call.is_given("rank") => SplitHalf::Brief,
        halves => halves,
    };
    Ok(Some(measure(halves)?))
}

/// Adds any `evidence` to what `fit` reports and remembers.
pub(super) fn record(mut fit: Fit, evidence: Option<CpEvidence>) -> Fit {
    let Some(evidence) = evidence else {
        return fit;
    };
    let figures = Report::of("explained_variance", evidence.explained_variance)
        .put("core_consistency", evidence.core_consistency)
        .put("split_half", evidence.split_half);
    fit.schema.report = fit.schema.report.join(figures);
    with_residuals(fit, evidence.residuals)
}

/// Makes `fit` remember the residual of each sample.
pub(super) fn with_residuals(mut fit: Fit, residuals: Vec<f64>) -> Fit {
    let residuals = residuals.into_iter();
    fit.schema.sample_residuals = (residuals.len() <= RECORDED_SAMPLES).then(|| {
        residuals
            .map(|sum| sum.is_finite().then_some(sum))
            .collect()
    });
    fit
}

/// Why the rank was chosen, and the figures for each candidate. Both are null for a given rank.
pub(super) fn of_rank<T: Real>(report: Option<&RankReport<T>>, call: &Call) -> Report {
    if report.is_some_and(|report| report.reason == RankReason::Limit) {
        warn_of_limit(call);
    }
    let rows = |report: &RankReport<T>| report.candidates.iter().map(row).collect::<Value>();
    Report::of(
        "rank_reason",
        report.map(|report| report.reason.to_string()),
    )
    .put("candidates", report.map(rows))
}

pub(super) fn warn_of_limit(call: &Call) {
    call.warn(format!(
        "the data has more components; try a higher {}",
        call.spell("max_rank")
    ));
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
    let listed = slices.iter().take(LISTED_SLICES);
    let rows = (!slices.is_empty()).then(|| listed.map(row).collect::<Value>());
    let count = (slices.len() > LISTED_SLICES).then_some(slices.len());
    Report::of("empty_slices", rows).put("empty_slice_count", count)
}

/// For each component and each labelled mode, the labels with the largest entries in magnitude. It
/// is null if no mode has labels.
pub(super) fn of_leading_labels<T: Real>(model: &Cp<T>, modes: &[Mode]) -> Report {
    let mut rows = Vec::new();
    for component in 0..model.rank() {
        for (place, (factor, mode)) in model.factors().iter().zip(modes).enumerate() {
            let labels = mode.labels.as_ref();
            let Some(labels) = labels.filter(|labels| labels.len() == factor.rows()) else {
                continue;
            };
            let size = |index: usize| factor[[index, component]].to_f64().abs();
            let by_size = |a: &usize, b: &usize| size(*b).total_cmp(&size(*a)).then(a.cmp(b));
            let mut indices = Vec::from_iter(0..factor.rows());
            if indices.len() > LEADING_LABELS {
                indices.select_nth_unstable_by(LEADING_LABELS, by_size);
                indices.truncate(LEADING_LABELS);
            }
            indices.sort_by(by_size);
            // A label that has next to no part in the component would only mislead.
            let least = size(indices[0]) / 100.0;
            indices.retain(|&index| size(index) > least);
            rows.push(json!({
                "component": component,
                "mode": mode.name.clone().unwrap_or(place.to_string()),
                "labels": labels.select(&indices).to_strings(),
            }));
        }
    }
    Report::of("leading_labels", (!rows.is_empty()).then_some(rows))
}

/// How the fit went, with a warning if components cancel.
pub(super) fn findings<T: Real>(fit: &CpFit<T>, consistency: Option<f64>, call: &Call) -> Report {
    if let Some([r, s]) = fit.divergence.map(|pair| pair.components) {
        call.warn(format!(
            "components {r} and {s} cancel each other, so they mean nothing apart; the data has fewer components, or needs {}",
            call.spell("nonnegative")
        ));
    }
    Report::of("sweeps", fit.sweeps)
        .put("stop", fit.stop.to_string())
        .put("explained_variance", Value::Null)
        .put("core_consistency", consistency)
        .put("split_half", Value::Null)
        .put("agreement", fit.agreement)
        .put(
            "diverging",
            fit.divergence.map(|pair| pair.components.to_vec()),
        )
        .put("penalty", (fit.penalty > 0.0).then_some(fit.penalty))
}
