//! Dots, and the names beside some of them.

use plotters::style::RGBColor;
use rustc_hash::FxHashSet;

use super::canvas::{Anchor, Canvas, Drawn, Point, shorten, text_width};

const FONT: f64 = 11.0;
const LONGEST: f64 = 150.0;
/// The pixels from a dot to its name.
const GAP: f64 = 6.0;
/// Of the dots within one square of so many pixels, one is drawn.
const GRAIN: f64 = 2.0;
const LEADER: RGBColor = RGBColor(0x9a, 0xa0, 0xa8);

/// The dots of one chart, whose names keep clear of each other.
pub(super) struct Scatter {
    /// The top left and the bottom right of the axes.
    frame: [Point; 2],
    /// The left end, the right end and the height of each name and each named dot.
    taken: Vec<(f64, f64, f64)>,
}

impl Scatter {
    pub(super) fn new(frame: [Point; 2]) -> Self {
        Self {
            frame,
            taken: Vec::new(),
        }
    }

    /// Draws those `dots` that are on the scale. The first ones get these `names`.
    pub(super) fn draw(
        &mut self,
        canvas: &Canvas<'_>,
        dots: &[Option<Point>],
        names: &[String],
        colour: RGBColor,
    ) -> Drawn {
        let mut covered = FxHashSet::default();
        for &(x, y) in dots.iter().flatten() {
            if covered.insert(((x / GRAIN) as i32, (y / GRAIN) as i32)) {
                canvas.dot((x, y), colour)?;
            }
        }
        let [(_, top), (right, bottom)] = self.frame;
        let named = dots.iter().zip(names);
        let named = Vec::from_iter(named.filter_map(|(dot, name)| Some(((*dot)?, name))));
        self.taken
            .extend(named.iter().map(|&((x, y), _)| (x - 3.0, x + 3.0, y)));
        for ((x, y), name) in named {
            let name = shorten(name, FONT, LONGEST);
            let width = text_width(&name, FONT);
            let (side, anchor) = match x + GAP + width <= right {
                true => (1.0, Anchor::Start),
                false => (-1.0, Anchor::End),
            };
            let near = x + side * GAP;
            let start = near.min(near + side * width);
            let is_free = |height: &f64| {
                let clashes = |&(from, to, other): &(f64, f64, f64)| {
                    from < start + width && start < to && (other - height).abs() < FONT
                };
                (top..=bottom - FONT / 2.0).contains(height) && !self.taken.iter().any(clashes)
            };
            let shifts = (0..12).map(|step| f64::from(step) * FONT / 2.0);
            let mut heights = shifts.flat_map(|shift| [y - shift, y + shift]);
            let height = heights.find(is_free).unwrap_or(y);
            if height != y {
                canvas.line(&[(x, y), (near - side, height)], LEADER, 0.8)?;
            }
            canvas.text(&name, (near, height), FONT, anchor)?;
            self.taken.push((start, start + width, height));
        }
        Ok(())
    }
}
