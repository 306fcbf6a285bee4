//! The record of a run, and its three forms: text, HTML and JSON.

mod html;
mod json;
mod markup;
pub(crate) mod terminal;
mod verdict;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt, fs};

use anyhow::{Context, Result};

use crate::Experiment;
use crate::data::DataSet;
use crate::outcome::{Block, Check, Evidence, Outcome};

/// All the experiments of one command.
pub(crate) struct Report {
    pub(crate) runs: Vec<Run>,
    quick: bool,
    /// Those of each experiment.
    threads: usize,
}

/// What became of one experiment.
pub(crate) struct Run {
    pub(crate) experiment: &'static Experiment,
    pub(crate) ending: Ending,
    pub(crate) time: Duration,
    /// The data sets that were there for it.
    pub(crate) used: Vec<&'static DataSet>,
    /// What was missing from its data, or unusual about it.
    pub(crate) caveats: Vec<String>,
}

pub(crate) enum Ending {
    Finished(Outcome),
    /// With the cause.
    Error(String),
    /// With the way to get the data.
    Skipped(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Status {
    Passed,
    Failed,
    Skipped,
}

impl Report {
    pub(crate) fn new(quick: bool, threads: usize) -> Self {
        Self {
            runs: Vec::new(),
            quick,
            threads,
        }
    }

    /// The names of the experiments that failed.
    pub(crate) fn failed(&self) -> Vec<&'static str> {
        self.with(Status::Failed)
            .map(|run| run.experiment.name)
            .collect()
    }

    /// Writes `report.html` and `results.json` into `folder`, and returns their paths.
    pub(crate) fn save(&self, folder: &Path) -> Result<[PathBuf; 2]> {
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let save = |name: &str, text: String| -> Result<PathBuf> {
            let path = folder.join(name);
            polyad_io::write_atomically(&path, |out| out.write_all(text.as_bytes()))?;
            Ok(path)
        };
        Ok([
            save("report.html", html::page(self).to_string())?,
            save("results.json", format!("{:#}\n", json::results(self)))?,
        ])
    }

    fn with(&self, status: Status) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(move |run| run.status() == status)
    }

    /// What decides the exit status, counted in a line.
    fn guards_line(&self) -> String {
        let counts = [Status::Passed, Status::Failed, Status::Skipped]
            .map(|status| format!("{} {status}", self.with(status).count()));
        let guards = tally(self.runs.iter().flat_map(Run::guards));
        format!(
            "Guards against regression: {guards} passed. Experiments: {}.",
            counts.join(", ")
        )
    }

    /// What the times depend on.
    fn conditions(&self) -> String {
        format!(
            "Polyad {} · {} run · {} build · {} {} · threads per experiment: {}",
            env!("CARGO_PKG_VERSION"),
            if self.quick { "quick" } else { "full" },
            PROFILE,
            env::consts::OS,
            env::consts::ARCH,
            self.threads
        )
    }
}

const PROFILE: &str = if cfg!(debug_assertions) {
    "dev"
} else {
    "release"
};

impl Run {
    pub(crate) fn status(&self) -> Status {
        match &self.ending {
            Ending::Finished(outcome) if outcome.holds() => Status::Passed,
            Ending::Finished(_) | Ending::Error(_) => Status::Failed,
            Ending::Skipped(_) => Status::Skipped,
        }
    }

    fn outcome(&self) -> Option<&Outcome> {
        match &self.ending {
            Ending::Finished(outcome) => Some(outcome),
            Ending::Error(_) | Ending::Skipped(_) => None,
        }
    }

    fn blocks(&self) -> &[Block] {
        self.outcome().map_or(&[], |outcome| &outcome.blocks)
    }

    fn guards(&self) -> &[Check] {
        self.outcome().map_or(&[], |outcome| &outcome.guards)
    }

    fn evidence(&self) -> &[Evidence] {
        self.outcome().map_or(&[], |outcome| &outcome.evidence)
    }

    /// Why there is no outcome.
    fn reason(&self) -> Option<String> {
        match &self.ending {
            Ending::Finished(_) => None,
            Ending::Error(cause) => Some(format!("Failed: {cause}")),
            Ending::Skipped(advice) => Some(format!("Skipped: {advice}")),
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Skipped => "skipped",
        })
    }
}

/// How many of `checks` hold: "7 of 8".
fn tally<'a>(checks: impl IntoIterator<Item = &'a Check>) -> String {
    let holds = Vec::from_iter(checks.into_iter().map(Check::holds));
    format!(
        "{} of {}",
        holds.iter().filter(|&&holds| holds).count(),
        holds.len()
    )
}

#[cfg(test)]
mod tests {
    use polyad_io::plot::{Chart, Series};
    use polyad_tensor_core::TensorRef;

    use super::*;
    use crate::outcome::talks;
    use crate::outcome::{Bound, Gallery, Picture, Table, fixed, row};

    const TAG: &str = "<blink a=\"b\">&";

    /// A report with [`TAG`] in every place that takes text, one guard that fails, and one
    /// claim that does not hold.
    fn report() -> Result<Report> {
        let mut outcome = Outcome::new();
        let mut table = Table::new(TAG, [TAG, "x"]);
        table.push(row![TAG, fixed(0.123456, 2)]);
        outcome.table(table);
        let mut gallery = Gallery::new(TAG, [TAG]);
        gallery.push(
            TAG,
            [Picture::new(TensorRef::new(&[1, 1], &[0.5])?)?.label(TAG)],
        );
        outcome.gallery(gallery);
        outcome.chart(
            TAG,
            &Chart::new(TAG).series(Series::line(TAG, [(0.0, 1.0), (1.0, 2.0)])),
        )?;
        outcome.note(TAG);
        outcome.at_most(TAG, f64::NAN, 1.0);
        outcome.evidence(&talks::HOLRR_IS_CONSISTENT, TAG, 2.0, Bound::Below(1.0));

        let run = |ending| Run {
            experiment: &Experiment {
                name: TAG,
                title: TAG,
                protocol: TAG,
                data: &[],
                run: |_| Ok(Outcome::new()),
            },
            ending,
            time: Duration::ZERO,
            used: Vec::new(),
            caveats: vec![TAG.into()],
        };
        let mut report = Report::new(false, 2);
        let endings = [
            Ending::Finished(outcome),
            Ending::Error(TAG.into()),
            Ending::Skipped(TAG.into()),
        ];
        report.runs.extend(endings.map(run));
        Ok(report)
    }

    #[test]
    fn the_page_escapes_all_text() -> Result<()> {
        let page = html::page(&report()?).to_string();
        assert!(page.contains("&lt;blink a=&quot;b&quot;&gt;&amp;"));
        assert!(!page.contains("<blink"));
        Ok(())
    }

    #[test]
    fn json_keeps_full_precision_and_failures() -> Result<()> {
        let results = json::results(&report()?);
        let first = &results["experiments"][0];
        assert_eq!(results["passed"], false);
        assert_eq!(first["tables"][0]["rows"][0][1], 0.123456);
        assert_eq!(first["claims"][0]["holds"], false);
        assert_eq!(first["claims"][0]["bound"]["at_most"], 1.0);
        assert_eq!(results["experiments"][2]["status"], "skipped");

        let published = &results["published_claims"][0];
        assert_eq!(published["verdict"], "does_not_hold");
        assert_eq!(published["evidence"][0]["bound"]["below"], 1.0);
        assert_eq!(first["claims"].as_array().map(Vec::len), Some(1));
        Ok(())
    }

    #[test]
    fn guards_and_claims_are_counted_apart() -> Result<()> {
        let report = report()?;
        assert_eq!(
            report.guards_line(),
            "Guards against regression: 0 of 1 passed. Experiments: 0 passed, 2 failed, 1 skipped."
        );
        assert!(report.claims_line().contains(" 0 holding, 1 not holding,"));
        Ok(())
    }
}
