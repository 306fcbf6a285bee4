//! What an experiment returns: tables, figures, notes and checked claims.
//!
//! ```
//! use xtask::outcome::{Best, Outcome, Table, fixed, row};
//!
//! let mut table =
//!     Table::new("Test error.", ["method", "RMSE"]).best_in_columns(Best::Lowest, [1]);
//! table.push(row!["ridge", fixed(0.63, 2)]);
//!
//! let mut outcome = Outcome::new();
//! outcome.table(table);
//! outcome.at_most("ridge beats the mean", 0.63, 0.98);
//! assert!(outcome.holds());
//! ```

mod cell;
mod claim;
mod gallery;
mod table;

use anyhow::Result;
use polyad_io::plot::{self, Chart};

pub use cell::{Cell, fixed, percent, scientific};
pub(crate) use claim::{Bound, Claim};
pub use gallery::{Gallery, Picture};
pub use table::{Best, Table};

pub use crate::row;

/// The results of one experiment. They are shown in the order of their adding, the claims last.
#[derive(Debug, Default)]
pub struct Outcome {
    pub(crate) blocks: Vec<Block>,
    pub(crate) claims: Vec<Claim>,
}

#[derive(Debug)]
pub(crate) enum Block {
    Table(Table),
    Chart { caption: String, svg: String },
    Gallery(Gallery),
    Note(String),
}

impl Outcome {
    /// An outcome with nothing in it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a table.
    pub fn table(&mut self, table: Table) {
        self.blocks.push(Block::Table(table));
    }

    /// Adds a chart.
    ///
    /// # Errors
    /// As [`Chart::to_svg`].
    pub fn chart(&mut self, caption: impl Into<String>, chart: &Chart) -> Result<()> {
        self.blocks.push(Block::Chart {
            caption: caption.into(),
            svg: chart.to_svg()?,
        });
        Ok(())
    }

    /// Adds one figure of several charts, `columns` to a row.
    ///
    /// # Errors
    /// As [`plot::grid`].
    pub fn charts(
        &mut self,
        caption: impl Into<String>,
        charts: &[Chart],
        columns: usize,
    ) -> Result<()> {
        self.blocks.push(Block::Chart {
            caption: caption.into(),
            svg: plot::grid(charts, columns)?,
        });
        Ok(())
    }

    /// Adds a grid of pictures.
    pub fn gallery(&mut self, gallery: Gallery) {
        self.blocks.push(Block::Gallery(gallery));
    }

    /// Adds a paragraph of plain text.
    pub fn note(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Note(text.into()));
    }

    /// Claims that `measured ≤ bound`. Like every claim, it fails on NaN and on infinity.
    pub fn at_most(&mut self, statement: impl Into<String>, measured: f64, bound: f64) {
        self.claim(statement.into(), measured, Bound::AtMost(bound));
    }

    /// Claims that `measured ≥ bound`.
    pub fn at_least(&mut self, statement: impl Into<String>, measured: f64, bound: f64) {
        self.claim(statement.into(), measured, Bound::AtLeast(bound));
    }

    /// Claims that `|measured − target| ≤ tolerance`.
    pub fn close_to(
        &mut self,
        statement: impl Into<String>,
        measured: f64,
        target: f64,
        tolerance: f64,
    ) {
        self.claim(
            statement.into(),
            measured,
            Bound::CloseTo { target, tolerance },
        );
    }

    /// Whether every claim holds.
    pub fn holds(&self) -> bool {
        self.claims.iter().all(Claim::holds)
    }

    fn claim(&mut self, statement: String, measured: f64, bound: Bound) {
        self.claims.push(Claim {
            statement,
            measured,
            bound,
        });
    }
}
