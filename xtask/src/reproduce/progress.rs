//! The progress bar.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar on standard error, if that is a terminal. It is wiped when it is dropped.
pub(super) fn bar(name: &'static str) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{spinner} {prefix:.bold} {bar:24} {elapsed} {wide_msg}")
            .expect("the template is well formed");
    let bar = ProgressBar::new(1)
        .with_style(style)
        .with_prefix(name)
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}
