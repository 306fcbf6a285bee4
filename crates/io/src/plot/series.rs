//! One line, band or cloud of dots, and how it is drawn.

use plotters::style::RGBColor;
use serde::Serialize;

use super::canvas::{Canvas, Drawn, Point};
use super::palette;

/// One line, band or cloud of dots of a [`Chart`](crate::plot::Chart).
///
/// It is serialised as `name`, `points` (pairs of x and y), `markers` and `dashed`. Dots also have
/// the `names` of their first points. A band is `filled`, and its points are its outline.
#[derive(Debug, Clone, Serialize)]
pub struct Series {
    pub(super) name: String,
    pub(super) points: Vec<(f64, f64)>,
    pub(super) markers: bool,
    pub(super) dashed: bool,
    /// Dots have these, and a line does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) names: Option<Vec<String>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) filled: bool,
}

impl Series {
    /// A line through `points`, in their order. An empty `name` keeps it out of the legend.
    ///
    /// The line breaks at a point that is not finite, or not positive on a logarithmic axis.
    pub fn line(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self {
            name: name.into(),
            points: points.into_iter().collect(),
            markers: false,
            dashed: false,
            names: None,
            filled: false,
        }
    }

    /// The area between the lines `low` and `high`, in a tint of the colour of the series before it.
    pub fn band(
        name: impl Into<String>,
        low: impl IntoIterator<Item = (f64, f64)>,
        high: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        let back = Vec::from_iter(high).into_iter().rev();
        Self {
            filled: true,
            ..Self::line(name, low.into_iter().chain(back))
        }
    }

    /// A dot at each of the `points`, and no line.
    pub fn dots(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self {
            names: Some(Vec::new()),
            ..Self::line(name, points).markers()
        }
    }

    /// Makes it [dots](Self::dots), and writes these `names` beside the first of them.
    #[must_use]
    pub fn named(mut self, names: impl IntoIterator<Item = String>) -> Self {
        self.names = Some(names.into_iter().collect());
        self.markers()
    }

    /// Marks every point with a dot.
    #[must_use]
    pub fn markers(mut self) -> Self {
        self.markers = true;
        self
    }

    /// Dashes the line.
    #[must_use]
    pub fn dashed(mut self) -> Self {
        self.dashed = true;
        self
    }
}

/// The colour of the series at `index` among `all`.
pub(super) fn colour(all: &[Series], index: usize) -> RGBColor {
    palette::colour(index.saturating_sub(all[index].filled.into()), all.len())
}

/// Draws `points` in the manner of `series`.
pub(super) fn draw_line(
    canvas: &Canvas<'_>,
    series: &Series,
    points: &[Point],
    colour: RGBColor,
) -> Drawn {
    if series.names.is_some() {
        Ok(())
    } else if series.filled {
        canvas.tint(points, colour)
    } else if series.dashed {
        canvas.dashes(points, colour, 1.5)
    } else {
        canvas.line(points, colour, 1.8)
    }
}
