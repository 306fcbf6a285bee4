//! What the measurements of a run say about the claims of the talks.

use std::fmt;

use super::{Report, Run};
use crate::outcome::talks::{CheckedBy, Claim};
use crate::outcome::{Check, talks};

#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verdict {
    /// Every measurement was made, and agrees with the claim.
    Holds,
    /// A measurement contradicts the claim.
    DoesNotHold,
    /// Some or all of the measurements were not made in this run, and none contradicts the claim.
    Undecided,
    NoExperiment,
}

impl Verdict {
    pub(super) const ALL: [Self; 4] = [
        Self::Holds,
        Self::DoesNotHold,
        Self::Undecided,
        Self::NoExperiment,
    ];
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Holds => "holds",
            Self::DoesNotHold => "does not hold",
            Self::Undecided => "undecided",
            Self::NoExperiment => "no experiment",
        })
    }
}

/// All that one run found out about one claim.
pub(super) struct Finding<'a> {
    pub(super) claim: &'static Claim,
    pub(super) measurements: Vec<Measurement<'a>>,
    /// The claim's experiments that did not run, or that left out a part on which it depends.
    pub(super) missing: Vec<&'static str>,
}

pub(super) struct Measurement<'a> {
    pub(super) experiment: &'static str,
    pub(super) check: &'a Check,
}

impl<'a> Finding<'a> {
    pub(super) fn new(claim: &'static Claim, report: &'a Report) -> Self {
        let mut measurements = Vec::new();
        let mut missing = claim.experiments().to_vec();
        for run in &report.runs {
            let experiment = run.experiment.name;
            for evidence in run.evidence().iter().filter(|e| e.claim == claim) {
                let check = &evidence.check;
                measurements.push(Measurement { experiment, check });
            }
            if is_complete(run, claim) {
                missing.retain(|&name| name != experiment);
            }
        }
        Self {
            claim,
            measurements,
            missing,
        }
    }

    pub(super) fn checks(&self) -> impl Iterator<Item = &Check> {
        self.measurements
            .iter()
            .map(|measurement| measurement.check)
    }

    pub(super) fn verdict(&self) -> Verdict {
        match self.claim.checked_by {
            CheckedBy::NoExperiment(_) => Verdict::NoExperiment,
            _ if !self.checks().all(Check::holds) => Verdict::DoesNotHold,
            _ if self.missing.is_empty() => Verdict::Holds,
            _ => Verdict::Undecided,
        }
    }

    /// Why measurements are lacking, if any are.
    pub(super) fn remark(&self) -> Option<String> {
        match self.claim.checked_by {
            CheckedBy::NoExperiment(remark) => Some(remark.to_owned()),
            _ if self.missing.is_empty() => None,
            _ => Some(format!(
                "Not run, or run only in part: `{}`.",
                self.missing.join("`, `")
            )),
        }
    }
}

/// Whether `run` made all of its measurements for `claim`.
fn is_complete(run: &Run, claim: &Claim) -> bool {
    run.outcome().is_some_and(|outcome| {
        outcome
            .evidence
            .iter()
            .any(|evidence| evidence.claim == claim)
            && !outcome.left_out.contains(&claim)
    })
}

impl Report {
    /// What the run found out about each claim of the talks.
    pub(super) fn findings(&self) -> impl Iterator<Item = Finding<'_>> {
        talks::claims().map(|claim| Finding::new(claim, self))
    }

    /// The verdicts on the talks' claims, counted in a sentence.
    pub(super) fn claims_line(&self) -> String {
        let verdicts = Vec::from_iter(self.findings().map(|finding| finding.verdict()));
        let [hold, refuted, undecided, unmeasured] =
            Verdict::ALL.map(|kind| verdicts.iter().filter(|&&verdict| verdict == kind).count());
        let caveat = if self.quick {
            " A quick run has smaller problems, so a full run may give other verdicts."
        } else {
            ""
        };
        format!(
            "The talks' {} claims: {hold} holding, {refuted} not holding, {undecided} undecided in \
             this run, {unmeasured} without an experiment.{caveat}",
            verdicts.len()
        )
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::experiments;
    use crate::outcome::talks::{self, FORECASTS};
    use crate::outcome::{Bound, Outcome};
    use crate::report::Ending;

    /// An outcome that measures `error` where the claim needs less than 1.
    fn measuring(error: f64) -> Outcome {
        let mut outcome = Outcome::new();
        outcome.evidence(&FORECASTS, "error", error, Bound::Below(1.0));
        outcome
    }

    /// The verdict on the forecasts, if their experiments end in these ways.
    fn verdict(endings: impl IntoIterator<Item = Ending>) -> Verdict {
        let mut report = Report::new(false, 1);
        for (name, ending) in FORECASTS.experiments().iter().zip(endings) {
            report.runs.push(Run {
                experiment: experiments::ALL.iter().find(|e| e.name == *name).unwrap(),
                ending,
                time: Duration::ZERO,
                used: Vec::new(),
                caveats: Vec::new(),
            });
        }
        Finding::new(&FORECASTS, &report).verdict()
    }

    #[test]
    fn one_contrary_measurement_refutes_a_claim_and_fails_nothing() {
        let both = |errors: [f64; 2]| verdict(errors.map(measuring).map(Ending::Finished));
        assert_eq!(both([0.5, 0.9]), Verdict::Holds);
        for contrary in [1.0, 1.5, f64::NAN] {
            assert_eq!(both([0.5, contrary]), Verdict::DoesNotHold);
            let alone = verdict([Ending::Finished(measuring(contrary))]);
            assert_eq!(alone, Verdict::DoesNotHold);
            assert!(measuring(contrary).holds());
        }
    }

    #[test]
    fn a_claim_with_a_missing_measurement_is_undecided() {
        let agreeing = || Ending::Finished(measuring(0.5));
        let mut partial = measuring(0.5);
        partial.left_out(&FORECASTS);
        for other in [
            Ending::Skipped(String::new()),
            Ending::Error(String::new()),
            Ending::Finished(Outcome::new()),
            Ending::Finished(partial),
        ] {
            assert_eq!(verdict([agreeing(), other]), Verdict::Undecided);
        }
        assert_eq!(verdict([agreeing()]), Verdict::Undecided);
        assert_eq!(verdict([]), Verdict::Undecided);
    }

    #[test]
    fn every_claim_is_in_the_manual_and_names_experiments_that_exist() {
        let manual = std::fs::read_to_string(crate::workspace().join("docs/results.md")).unwrap();
        for claim in talks::claims() {
            assert!(manual.contains(claim.statement), "{}", claim.statement);
            for name in claim.experiments() {
                assert!(experiments::ALL.iter().any(|e| e.name == *name), "{name}");
            }
        }
    }
}
