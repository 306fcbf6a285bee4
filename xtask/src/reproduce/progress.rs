//! The progress bars.

use std::sync::LazyLock;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// A bar on standard error, if that is a terminal. It is wiped when it is dropped.
pub(super) fn bar(name: &'static str) -> ProgressBar {
    let style =
        ProgressStyle::with_template("{spinner} {prefix:.bold} {bar:24} {elapsed} {wide_msg}")
            .expect("the template is well formed");
    let bar = BARS
        .add(ProgressBar::new(1))
        .with_style(style)
        .with_prefix(name)
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}

/// Hides the bars while `print` writes.
pub(super) fn suspend<T>(print: impl FnOnce() -> T) -> T {
    BARS.suspend(print)
}
