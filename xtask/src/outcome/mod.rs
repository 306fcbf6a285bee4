//! What an experiment returns: tables, figures, notes, guards and evidence.
//!
//! A guard is a check of the project's own against regression, and fails the run if it is broken.
//! Evidence is a measurement for or against a claim of the talks, and never fails the run.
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
mod check;
mod gallery;
mod table;
pub(crate) mod talks;

use anyhow::Result;
use polyad_io::plot::{self, Chart};

pub use cell::{Cell, fixed, percent, scientific};
pub(crate) use check::{Bound, Check};
pub use gallery::{Gallery, Picture};
pub use table::{Best, Table};

use self::talks::Claim;
pub use crate::row;

/// The results of one experiment. They are shown in the order of their adding, the checks last.
#[derive(Debug, Default)]
pub struct Outcome {
    pub(crate) blocks: Vec<Block>,
    pub(crate) guards: Vec<Check>,
    pub(crate) evidence: Vec<Evidence>,
    /// The claims for which a measurement was not made in this run.
    pub(crate) left_out: Vec<&'static Claim>,
}

/// A measurement that agrees with a published claim if its check holds.
#[derive(Debug)]
pub(crate) struct Evidence {
    pub(crate) claim: &'static Claim,
    pub(crate) check: Check,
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

    /// Adds the guard `measured ≤ bound`. Like every guard, it fails on NaN and on infinity.
    pub fn at_most(&mut self, statement: impl Into<String>, measured: f64, bound: f64) {
        self.guard(statement.into(), measured, Bound::AtMost(bound));
    }

    /// Adds the guard `measured ≥ bound`.
    pub fn at_least(&mut self, statement: impl Into<String>, measured: f64, bound: f64) {
        self.guard(statement.into(), measured, Bound::AtLeast(bound));
    }

    /// Adds the guard `|measured − target| ≤ tolerance`.
    pub fn close_to(
        &mut self,
        statement: impl Into<String>,
        measured: f64,
        target: f64,
        tolerance: f64,
    ) {
        self.guard(
            statement.into(),
            measured,
            Bound::CloseTo { target, tolerance },
        );
    }

    /// Whether every guard holds. The talks' claims have no say in this.
    pub fn holds(&self) -> bool {
        self.guards.iter().all(Check::holds)
    }

    /// Records a measurement that agrees with `claim` if it keeps `bound`, and contradicts it
    /// otherwise. The bound is a rival's result, or one of those in [`talks`].
    pub(crate) fn evidence(
        &mut self,
        claim: &'static Claim,
        statement: impl Into<String>,
        measured: f64,
        bound: Bound,
    ) {
        let check = Check {
            statement: statement.into(),
            measured,
            bound,
        };
        self.evidence.push(Evidence { claim, check });
    }

    /// Records that a measurement for `claim` was not made, so that this run cannot confirm it.
    pub(crate) fn left_out(&mut self, claim: &'static Claim) {
        self.left_out.push(claim);
    }

    fn guard(&mut self, statement: String, measured: f64, bound: Bound) {
        self.guards.push(Check {
            statement,
            measured,
            bound,
        });
    }
}
