//! Running one experiment, so that whatever happens to it the next can run.

use std::panic::{self, AssertUnwindSafe};
use std::time::Instant;

use anyhow::anyhow;

use super::{Options, progress};
use crate::data::{DataSet, Store};
use crate::report::{Ending, Run};
use crate::{Context, Experiment, Need};

pub(super) fn run(experiment: &'static Experiment, options: &Options, store: &Store) -> Run {
    let start = Instant::now();
    let mut used = Vec::new();
    let mut caveats = Vec::new();
    let mut lacking = None;
    for &need in experiment.data {
        match need {
            _ if store.has(need.set()) => {
                used.push(need.set());
                caveats.extend(alterations(need.set(), store));
            }
            Need::Optional(set, part) => {
                caveats.push(format!(
                    "Left out {part}: {}",
                    how_to_get(set, experiment, store)
                ));
            }
            Need::Required(set) => lacking = Some(how_to_get(set, experiment, store)),
        }
    }

    let ending = match lacking {
        None => execute(experiment, options.quick, store),
        Some(advice) if options.names.is_empty() => Ending::Skipped(advice),
        Some(advice) => Ending::Error(advice),
    };
    Run {
        experiment,
        ending,
        time: start.elapsed(),
        used,
        caveats,
    }
}

fn execute(experiment: &Experiment, quick: bool, store: &Store) -> Ending {
    let context = Context {
        quick,
        store: store.clone(),
        bar: progress::bar(experiment.name),
    };
    let result = panic::catch_unwind(AssertUnwindSafe(|| (experiment.run)(&context)));
    match result.unwrap_or_else(|_| Err(anyhow!("it panicked; standard error says where"))) {
        Ok(outcome) => Ending::Finished(outcome),
        Err(error) => Ending::Error(format!("{error:#}")),
    }
}

fn how_to_get(set: &DataSet, experiment: &Experiment, store: &Store) -> String {
    format!(
        "{}. Fetch it with `cargo xtask reproduce {} --download`, or name the folder that holds \
         `{}/` with `--data DIR` or `POLYAD_DATA`.",
        store.describe_missing(set),
        experiment.name,
        set.name
    )
}

fn alterations(set: &DataSet, store: &Store) -> Option<String> {
    let altered = store.altered(set);
    (!altered.is_empty()).then(|| {
        format!(
            "These {} files are not the copies that the guards were set for: {}. Delete them and \
             pass `--download` to get those.",
            set.name,
            altered.join(", ")
        )
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use anyhow::{Result, bail};

    use super::*;
    use crate::data::{DataFile, sha256};
    use crate::outcome::Outcome;
    use crate::report::Status;

    const TOY: DataSet = DataSet {
        name: "toy",
        title: "",
        credit: "",
        terms: "",
        homepage: "",
        files: || vec![DataFile::fetched("a.txt", &sha256(b"a"), [])],
    };

    fn guard(measured: f64) -> Result<Outcome> {
        let mut outcome = Outcome::new();
        outcome.at_most("small", measured, 1.0);
        Ok(outcome)
    }

    /// Runs an experiment, unnamed, on a store whose only file has `content`.
    fn run_on(
        content: Option<&str>,
        data: &'static [Need],
        body: fn(&Context) -> Result<Outcome>,
    ) -> Run {
        let root = tempfile::tempdir().unwrap();
        if let Some(content) = content {
            fs::create_dir(root.path().join("toy")).unwrap();
            fs::write(root.path().join("toy/a.txt"), content).unwrap();
        }
        let experiment = Box::leak(Box::new(Experiment {
            name: "trial",
            title: "",
            protocol: "",
            data,
            run: body,
        }));
        run(experiment, &Options::default(), &Store::new(root.path()))
    }

    #[test]
    fn a_broken_guard_an_error_and_a_panic_each_fail() {
        assert_eq!(run_on(None, &[], |_| guard(0.5)).status(), Status::Passed);
        assert_eq!(run_on(None, &[], |_| guard(1.5)).status(), Status::Failed);
        assert_eq!(
            run_on(None, &[], |_| bail!("broken")).status(),
            Status::Failed
        );
        assert_eq!(
            run_on(None, &[], |_| panic!("broken")).status(),
            Status::Failed
        );
    }

    #[test]
    fn missing_data_skips_an_experiment_or_a_part_of_it() {
        let whole = run_on(None, &[Need::Required(&TOY)], |_| guard(0.5));
        assert_eq!(whole.status(), Status::Skipped);

        let part = run_on(None, &[Need::Optional(&TOY, "the real part")], |_| {
            guard(0.5)
        });
        assert_eq!(part.status(), Status::Passed);
        assert!(part.caveats[0].starts_with("Left out the real part: the toy data is not in"));
        assert!(part.used.is_empty());
    }

    #[test]
    fn altered_data_is_used_and_pointed_out() {
        let caveats =
            |content| run_on(Some(content), &[Need::Required(&TOY)], |_| guard(0.5)).caveats;
        assert!(caveats("a").is_empty());
        assert!(caveats("b")[0].contains("a.txt"));
    }
}
