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
mod chart;
mod figure;
mod labels;
mod legend;
mod page;
mod palette;
mod scatter;
mod series;
mod ticks;

use crate::{ErrorKind, Result};
pub use chart::Chart;
use figure::Figure;
pub use page::Page;
pub use series::Series;

impl Chart {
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

    let svg = canvas::render(columns as f64 * canvas::WIDTH, height, |canvas| {
        let mut top = 0.0;
        for row in figures.chunks(columns) {
            for (column, figure) in row.iter().enumerate() {
                figure.draw(&canvas.at((column as f64 * canvas::WIDTH, top)))?;
            }
            top += row_height(row);
        }
        Ok(())
    });
    svg.map_err(|error| {
        let what = "chart";
        let cause = error.to_string();
        ErrorKind::Encoding { what, cause }.into()
    })
}
