//! The ticks of an axis whose places have names: which are shown, and which way up.

use super::canvas::{shorten, text_width};
use super::ticks::Tick;

/// Up to this many labels are all shown, in a smaller font if need be.
const ALL_SHOWN: usize = 40;
const SMALLEST_FONT: f64 = 7.0;
/// Thinned labels stay level if at least this many fit so.
const FEWEST_LEVEL: usize = 7;
/// The most pixels that a rotated label takes.
const LONGEST: f64 = 120.0;
/// The pixels between level labels, and between rotated ones that are thinned.
const GAP: f64 = 6.0;

/// How the labels of the horizontal ticks are set.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    pub(super) font: f64,
    /// The length of the longest, if they are rotated.
    pub(super) rotated: Option<f64>,
}

/// The ticks of `labels` whose places are `pitch` pixels apart, in a font of at most `font`. A
/// level label may reach `overhang` pixels to the right of the last place.
pub(super) fn lay_out(
    labels: &[String],
    pitch: f64,
    overhang: f64,
    font: f64,
) -> (Vec<Tick>, Setting) {
    let widths = labels.iter().map(|label| text_width(label, font));
    let widest = widths.fold(0.0, f64::max);
    let stride_for = |room: f64| round_stride(room / pitch);
    let is_few = labels.len() <= ALL_SHOWN && pitch >= SMALLEST_FONT;

    let level_stride = stride_for(widest + GAP);
    let is_level = if is_few {
        level_stride == 1 && widest / 2.0 <= overhang
    } else {
        labels.len().div_ceil(level_stride) >= FEWEST_LEVEL
    };
    let (stride, font) = match (is_level, is_few) {
        (true, _) => (level_stride, font),
        (false, true) => (1, font.min(pitch.floor())),
        (false, false) => (stride_for(font + GAP), font),
    };
    let longest = if is_level { widest } else { LONGEST };
    let tick = |(place, label): (usize, &String)| Tick {
        value: place as f64,
        label: shorten(label, font, longest),
    };
    let ticks = Vec::from_iter(labels.iter().enumerate().step_by(stride).map(tick));
    let lengths = ticks.iter().map(|tick| text_width(&tick.label, font));
    let rotated = (!is_level).then(|| lengths.fold(0.0, f64::max));
    (ticks, Setting { font, rotated })
}

/// The least of 1, 2, 5, 10, 20 and so on that reaches `least`. Labels that count, such as
/// wavelengths or years, then stay as round as the first.
fn round_stride(least: f64) -> usize {
    let decades = (0..usize::MAX.ilog10()).map(|power| 10usize.pow(power));
    let mut strides = decades.flat_map(|decade| [decade, 2 * decade, 5 * decade]);
    strides
        .find(|&stride| stride as f64 >= least)
        .unwrap_or(usize::MAX)
}
