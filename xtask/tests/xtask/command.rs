//! `cargo xtask reproduce`, with no data.

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::server::{Reply, Server};

struct Finished {
    code: Option<i32>,
    stdout: String,
    stderr: String,
    target: TempDir,
}

fn reproduce(arguments: &[&str]) -> Finished {
    let target = TempDir::new().unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_xtask"))
        .arg("reproduce")
        .args(arguments)
        .env("CARGO_TARGET_DIR", target.path())
        .env_remove("POLYAD_DATA")
        .output()
        .unwrap();
    Finished {
        code: output.status.code(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
        target,
    }
}

impl Finished {
    fn file(&self, name: &str) -> String {
        fs::read_to_string(self.target.path().join("reproduce").join(name)).unwrap()
    }

    fn results(&self) -> Value {
        serde_json::from_str(&self.file("results.json")).unwrap()
    }

    /// The verdict on the first published claim that `experiment` measures.
    fn verdict_from(&self, experiment: &str) -> Value {
        let results = self.results();
        let mut claims = results["published_claims"].as_array().unwrap().iter();
        let is_measured = |claim: &&Value| {
            claim["experiments"]
                .as_array()
                .unwrap()
                .contains(&experiment.into())
        };
        claims.find(is_measured).unwrap()["verdict"].clone()
    }

    fn status_of(&self, name: &str) -> Value {
        let results = self.results();
        let mut experiments = results["experiments"].as_array().unwrap().iter();
        experiments
            .find(|experiment| experiment["name"] == name)
            .unwrap()["status"]
            .clone()
    }
}

#[test]
fn synthetic_parts_pass_and_the_rest_say_how_to_get_their_data() {
    let run = reproduce(&["--quick", "image-recovery", "topics"]);
    assert_eq!(run.code, Some(0), "{}{}", run.stdout, run.stderr);
    assert_eq!(run.status_of("image-recovery"), "passed");
    assert_eq!(run.status_of("topics"), "passed");
    assert_eq!(run.stderr, "", "progress belongs on a terminal");

    let page = run.file("report.html");
    let advice = "cargo xtask reproduce topics --download";
    assert!(run.stdout.replace('\n', " ").contains(advice) && page.contains(advice));
    assert!(page.contains("data:image/png;base64,") && !page.contains("<script"));

    // Under light noise RRR restores the discs better than HOLRR, which fails nothing.
    assert_eq!(run.verdict_from("image-recovery"), "does_not_hold");
    assert_eq!(run.results()["passed"], true);
    assert!(run.stdout.contains("does not hold"), "{}", run.stdout);
    assert!(page.find("class=claims").unwrap() < page.find("class=contents").unwrap());
    for lacking_or_not_chosen in ["topics", "dictionary"] {
        assert_eq!(run.verdict_from(lacking_or_not_chosen), "undecided");
    }
}

#[test]
fn a_named_experiment_without_its_data_fails() {
    let run = reproduce(&["meteo-uk"]);
    assert_eq!(run.code, Some(1));
    assert_eq!(run.status_of("meteo-uk"), "failed");
    assert!(run.stdout.contains("--download"), "{}", run.stdout);
}

#[test]
fn an_unknown_name_is_a_usage_error_that_lists_the_names() {
    let run = reproduce(&["nonesuch"]);
    assert_eq!(run.code, Some(2));
    for experiment in xtask::experiments::ALL {
        assert!(run.stderr.contains(experiment.name), "{}", run.stderr);
    }
}

#[test]
fn the_list_shows_missing_data_and_writes_nothing() {
    let run = reproduce(&["--list"]);
    assert_eq!(run.code, Some(0));
    assert!(run.stdout.contains("meteo-uk (missing)"), "{}", run.stdout);
    assert_eq!(fs::read_dir(run.target.path()).unwrap().count(), 0);
}

#[test]
fn a_download_shows_the_terms_and_reports_its_failure() {
    let server = Server::start(|_| Reply::NotFound);
    let run = reproduce(&["meteo-uk", "--download", "--mirror", &server.url("")]);
    assert_eq!(run.code, Some(1));
    assert!(
        run.stdout.contains("Open Government Licence"),
        "{}",
        run.stdout
    );
    assert!(run.stderr.contains("404"), "{}", run.stderr);
    assert_eq!(server.requests(), ["/meteo-uk/aberporthdata.txt"]);
}
