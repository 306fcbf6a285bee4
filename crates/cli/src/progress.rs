//! Notes on standard error, and a progress bar there if it is a terminal.

use std::ops::ControlFlow;
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};
use polyad_catalog::{Call, Note};
use polyad_tensor_core::Observer;

use crate::terminal::printable;

/// Runs `work` on `call`, and shows its progress and its notes meanwhile.
pub(crate) fn watch<'a, R>(mut call: Call<'a>, work: impl FnOnce(Call<'a>) -> R) -> R {
    let style = ProgressStyle::with_template("{prefix:20} {bar:30} {pos}/{len} {elapsed} {msg}")
        .expect("the template is valid");
    let bar = ProgressBar::no_length().with_style(style);
    let interrupted = bar.clone();
    call.listener = Arc::new(move |note| {
        let line = match note {
            Note::Info(text) => format!("note: {text}"),
            Note::Warning(text) => format!("warning: {text}"),
        };
        let print = || eprintln!("{}", printable(&line, &[]));
        // Suspending a bar draws it, also one that has nothing to show yet.
        if interrupted.length().is_some() {
            interrupted.suspend(print)
        } else {
            print()
        }
    });
    if !bar.is_hidden() {
        let shown = bar.clone();
        call.observer = Observer::new(move |progress| {
            shown.set_prefix(progress.stage);
            shown.set_length(progress.total as u64);
            shown.set_position(progress.step as u64);
            let error = progress.error.map(|error| format!("error {error:.6e}"));
            shown.set_message(error.unwrap_or_default());
            ControlFlow::Continue(())
        });
    }
    let result = work(call);
    bar.finish_and_clear();
    result
}
