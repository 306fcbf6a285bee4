//! A scratch folder in which `polyad` runs.

use std::path::PathBuf;
use std::process::{Command, Output};

use polyad_io::{ArrayFile, ReadOptions, save_array};
use polyad_tensor_core::{Real, Tensor, distance};
use serde_json::Value;

pub(crate) struct Shell(tempfile::TempDir);

impl Shell {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub(crate) fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub(crate) fn save<T: Real>(&self, name: &str, array: &Tensor<T>) {
        save_array(self.path(name), array.view(), None).unwrap();
    }

    pub(crate) fn open(&self, name: &str) -> ArrayFile {
        // The table of a search lists a grid, and so has the shape of a long table.
        ArrayFile::open(self.path(name), &ReadOptions::default().long(false)).unwrap()
    }

    pub(crate) fn load(&self, name: &str) -> Tensor {
        self.open(name).read().unwrap()
    }

    fn output(&self, line: &str) -> Output {
        Command::new(env!("CARGO_BIN_EXE_polyad"))
            .args(line.split_whitespace())
            .current_dir(self.0.path())
            .output()
            .unwrap()
    }

    /// The exit code and the standard error of `script`, in which `$POLYAD` is the command.
    #[cfg(unix)]
    pub(crate) fn script(&self, script: &str) -> (Option<i32>, String) {
        let output = Command::new("sh")
            .args(["-c", script])
            .env("POLYAD", env!("CARGO_BIN_EXE_polyad"))
            .current_dir(self.0.path())
            .output()
            .unwrap();
        let message = String::from_utf8_lossy(&output.stderr).into_owned();
        (output.status.code(), message)
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub(crate) fn run(&self, line: &str) -> String {
        let output = self.output(line);
        assert!(
            output.status.success(),
            "{line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    /// The standard error of a command that must succeed.
    #[track_caller]
    pub(crate) fn notes(&self, line: &str) -> String {
        let output = self.output(line);
        let notes = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{line}: {notes}");
        notes
    }

    #[track_caller]
    pub(crate) fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"))).unwrap()
    }

    /// Checks that a command exits with `code`, prints no result, and names `cause`.
    #[track_caller]
    pub(crate) fn fails(&self, line: &str, code: i32, cause: &str) {
        let output = self.output(line);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(code) && message.contains(cause),
            "{line}: {:?}, {message}",
            output.status
        );
        assert!(output.stdout.is_empty());
    }
}

#[track_caller]
pub(crate) fn assert_near(found: &Tensor, expected: &Tensor, tolerance: f64) {
    let gap = distance(found.view(), expected.view()).unwrap() / expected.view().norm();
    assert!(gap <= tolerance, "relative difference {gap:e}");
}
