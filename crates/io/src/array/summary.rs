//! The line that says what was read.

use polyad_tensor_core::ShapeDisplay;

use crate::text::excerpt;
use crate::{Labels, Mode};

pub(super) fn describe(shape: &[usize], modes: &[Mode], gaps: Option<usize>) -> String {
    let mut line = format!("read {}", ShapeDisplay(shape));
    if modes.iter().any(|mode| *mode != Mode::default()) {
        let modes = Vec::from_iter(modes.iter().map(describe_mode));
        line += &format!(" ({})", modes.join("; "));
    }
    match gaps {
        None => line,
        Some(0) => line + ", no gaps",
        Some(1) => line + ", 1 gap",
        Some(gaps) => format!("{line}, {gaps} gaps"),
    }
}

/// The name of a mode, and its first and last label.
fn describe_mode(mode: &Mode) -> String {
    let range = mode
        .labels
        .as_ref()
        .filter(|labels| !labels.is_empty())
        .map(|labels| {
            let mut ends = labels.select(&[0, labels.len() - 1]).to_strings();
            if let Labels::Text(_) = labels {
                ends.iter_mut().for_each(|end| *end = excerpt(end));
            }
            ends.dedup();
            ends.join(" to ")
        });
    match (mode.name.as_ref().map(|name| name.escape_debug()), range) {
        (Some(name), Some(range)) => format!("{name}: {range}"),
        (Some(name), None) => name.to_string(),
        (None, range) => range.unwrap_or_else(|| "unlabelled".into()),
    }
}
