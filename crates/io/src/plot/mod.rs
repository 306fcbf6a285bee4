//! Line and scatter charts as SVG, and pages of them as HTML.
//!
//! ```
//! use polyad_io::plot::{Chart, Series};
//!
//! let errors = (1..=8).map(|rank| (f64::from(rank), 0.5f64.powi(rank)));
//! let svg = Chart::new("Error by rank")
//!     .x_label("rank")
//!     .log_y()
//!     .series(Series::line("Tucker", errors).markers())
//!     .to_svg()?;
//! assert!(svg.starts_with("<svg"));
//! # Ok::<(), polyad_io::Error>(())
//! ```

mod axis;
mod canvas;
mod figure;
mod labels;
mod legend;
mod page;
mod palette;
mod scatter;
mod ticks;

use serde::Serialize;

use crate::{ErrorKind, Result};
use axis::Scale;
use figure::Figure;
pub use page::Page;

/// One line, band or cloud of dots of a [`Chart`].
///
/// It is serialised as `name`, `points` (pairs of x and y), `markers` and `dashed`. Dots also have
/// the `names` of their first points. A band is `filled`, and its points are its outline.
#[derive(Debug, Clone, Serialize)]
pub struct Series {
    name: String,
    points: Vec<(f64, f64)>,
    markers: bool,
    dashed: bool,
    /// Dots have these, and a line does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    names: Option<Vec<String>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    filled: bool,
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

/// A line chart of 480 by 320 pixels, taller if its legend needs more than one row or its
/// ticks are rotated.
///
/// It is serialised, for another library to draw, as `title`, `x_label`, `y_label`, `x_scale` and
/// `y_scale` (`"linear"` or `"log"`), `x_ticks` (empty on an axis of numbers) and `series`.
#[derive(Debug, Clone, Serialize)]
pub struct Chart {
    title: String,
    x_label: String,
    y_label: String,
    x_scale: Scale,
    y_scale: Scale,
    x_ticks: Vec<String>,
    series: Vec<Series>,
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

    /// The chart as an `<svg>` element, to be saved as a file or set in HTML.
    ///
    /// # Errors
    /// [`ErrorKind::Encoding`] if the drawing library fails; no data is refused.
    pub fn to_svg(&self) -> Result<String> {
        grid(std::slice::from_ref(self), 1)
    }
}

/// Several charts as one `<svg>` element, at most `columns` to a row.
///
/// # Errors
/// As [`Chart::to_svg`].
pub fn grid(charts: &[Chart], columns: usize) -> Result<String> {
    let columns = columns.min(charts.len()).max(1);
    let figures: Vec<Figure<'_>> = charts.iter().map(Figure::new).collect();
    let row_height = |row: &[Figure<'_>]| row.iter().map(Figure::height).fold(0.0, f64::max);
    let height = figures.chunks(columns).map(row_height).sum();

    let svg = canvas::render(columns as f64 * figure::WIDTH, height, |canvas| {
        let mut top = 0.0;
        for row in figures.chunks(columns) {
            for (column, figure) in row.iter().enumerate() {
                figure.draw(&canvas.at((column as f64 * figure::WIDTH, top)))?;
            }
            top += row_height(row);
        }
        Ok(())
    });
    svg.map_err(|error| {
        let (what, cause) = ("chart", error.to_string());
        ErrorKind::Encoding { what, cause }.into()
    })
}
