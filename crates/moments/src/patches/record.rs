//! The serialised form of features of patches. Model files hold it, so no variant ever changes.

use polyad_tensor_core::{Matrix, memory};
use serde::{Deserialize, Serialize};

use super::layout::{Layout, Levels, Side};
use crate::error::check_model;
use crate::{Error, PatchFeatures, Result};

#[derive(Serialize, Deserialize)]
pub(super) enum Record {
    V1 {
        shape: Vec<usize>,
        channel_mode: Option<usize>,
        /// Along the rows and the columns, as is the grid. A signal has one row.
        patch: [usize; 2],
        grid: [usize; 2],
        centers: Vec<f64>,
        scales: Vec<f64>,
        filters: Matrix,
    },
}

impl From<PatchFeatures> for Record {
    fn from(
        PatchFeatures {
            layout,
            levels,
            filters,
        }: PatchFeatures,
    ) -> Self {
        Self::V1 {
            patch: [layout.rows.patch, layout.columns.patch],
            grid: [layout.rows.cells, layout.columns.cells],
            shape: layout.shape,
            channel_mode: layout.channel_mode,
            centers: levels.centers,
            scales: levels.scales,
            filters,
        }
    }
}

impl TryFrom<Record> for PatchFeatures {
    type Error = Error;

    fn try_from(record: Record) -> Result<Self> {
        let Record::V1 {
            shape,
            channel_mode,
            patch,
            grid,
            centers,
            scales,
            filters,
        } = record;
        let mut layout = Layout::new(&shape, channel_mode, Some(1), Some(1))?;
        layout.rows = Side::new(layout.rows.length, patch[0], Some(grid[0]))?;
        layout.columns = Side::new(layout.columns.length, patch[1], Some(grid[1]))?;
        memory::checked_len::<[f64; 2]>(&[grid[0], grid[1], filters.cols()])?;
        let valid = [centers.len(), scales.len()] == [layout.channels(); 2]
            && filters.rows() == layout.patch_len()
            && filters.cols() > 0;
        check_model(
            "features of patches",
            valid,
            &[&centers, &scales, filters.as_slice()],
        )?;
        Ok(Self {
            layout,
            levels: Levels { centers, scales },
            filters,
        })
    }
}
