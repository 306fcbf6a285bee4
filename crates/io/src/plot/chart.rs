//! What a chart shows: its title, its axes and its series.

use serde::Serialize;

use super::axis::Scale;
use super::series::Series;

/// A line chart of 480 by 320 pixels, taller if its legend needs more than one row or its
/// ticks are rotated.
///
/// It is serialised, for another library to draw, as `title`, `x_label`, `y_label`, `x_scale` and
/// `y_scale` (`"linear"` or `"log"`), `x_ticks` (empty on an axis of numbers) and `series`.
#[derive(Debug, Clone, Serialize)]
pub struct Chart {
    pub(super) title: String,
    pub(super) x_label: String,
    pub(super) y_label: String,
    pub(super) x_scale: Scale,
    pub(super) y_scale: Scale,
    pub(super) x_ticks: Vec<String>,
    pub(super) series: Vec<Series>,
}

impl Chart {
    /// An empty chart with linear axes.
    pub fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            x_label: String::new(),
            y_label: String::new(),
            x_scale: Scale::Linear,
            y_scale: Scale::Linear,
            x_ticks: Vec::new(),
            series: Vec::new(),
        }
    }

    /// Names the horizontal axis.
    #[must_use]
    pub fn x_label(mut self, label: impl Into<String>) -> Self {
        self.x_label = label.into();
        self
    }

    /// Names the vertical axis.
    #[must_use]
    pub fn y_label(mut self, label: impl Into<String>) -> Self {
        self.y_label = label.into();
        self
    }

    /// Labels the horizontal axis: the points at `x = i` belong to label `i`, counted from 0.
    ///
    /// Up to 40 labels are all shown, rotated if need be. More are thinned evenly, and long ones
    /// are shortened. With no labels, the axis shows numbers.
    #[must_use]
    pub fn x_ticks(mut self, labels: Vec<String>) -> Self {
        if !labels.is_empty() {
            self.x_scale = Scale::Linear;
        }
        self.x_ticks = labels;
        self
    }

    /// Makes the horizontal axis logarithmic, unless it has [labels](Self::x_ticks).
    #[must_use]
    pub fn log_x(mut self) -> Self {
        if self.x_ticks.is_empty() {
            self.x_scale = Scale::Log;
        }
        self
    }

    /// Makes the vertical axis logarithmic.
    #[must_use]
    pub fn log_y(mut self) -> Self {
        self.y_scale = Scale::Log;
        self
    }

    /// Adds a line.
    #[must_use]
    pub fn series(mut self, series: Series) -> Self {
        self.series.push(series);
        self
    }
}
