//! A progress bar on standard error, drawn only on a terminal.

use std::ops::ControlFlow;

use indicatif::{ProgressBar, ProgressStyle};
use polyad_tensor_core::Observer;

/// Runs `work` with an observer that draws its progress.
pub(crate) fn watch<R>(work: impl FnOnce(Observer) -> R) -> R {
    let style = ProgressStyle::with_template("{prefix:20} {bar:30} {pos}/{len} {elapsed} {msg}")
        .expect("the template is valid");
    let bar = ProgressBar::no_length().with_style(style);
    if bar.is_hidden() {
        return work(Observer::default());
    }
    let shown = bar.clone();
    let result = work(Observer::new(move |progress| {
        shown.set_prefix(progress.stage);
        shown.set_length(progress.total as u64);
        shown.set_position(progress.step as u64);
        shown.set_message(
            progress
                .error
                .map_or(String::new(), |error| format!("error {error:.6e}")),
        );
        ControlFlow::Continue(())
    }));
    bar.finish_and_clear();
    result
}
