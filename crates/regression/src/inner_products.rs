//! The inner products of the samples, which a search can leave for the final fit.

use polyad_tensor_core::Matrix;

use crate::Result;

#[derive(Clone)]
pub(crate) struct SampleGram {
    /// The inner products of the samples `(x − center)·scales`, without their weights.
    pub matrix: Matrix,
    pub columns: Columns,
    /// The numbers of the samples in the caller's arrays.
    pub rows: Vec<usize>,
    pub intercept: bool,
}

/// What is known of each input.
#[derive(Clone, Default)]
pub(crate) struct Columns {
    pub center: Vec<f64>,
    pub scales: Vec<f64>,
    /// Of the scaled inputs.
    pub variances: Vec<f64>,
}

impl SampleGram {
    /// The inner products of the samples `rows` with the samples `columns`.
    pub(crate) fn between(&self, rows: &[usize], columns: &[usize]) -> Result<Matrix> {
        let places = |rows: &[usize]| {
            let place = |row: &usize| self.rows.partition_point(|other| other < row);
            Vec::from_iter(rows.iter().map(place))
        };
        let rows = places(rows);
        let columns = places(columns);
        let entry = |i: usize, j: usize| self.matrix[[rows[i], columns[j]]];
        Ok(Matrix::from_fn(rows.len(), columns.len(), entry)?)
    }
}
