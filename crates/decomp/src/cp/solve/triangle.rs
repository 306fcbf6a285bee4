//! Symmetric matrices as their lower triangles, row by row.
//!
//! The outer product of an entrywise product of rows is the entrywise product of their outer
//! products. So with a triangle in place of each row of the factors, the contraction that gives the
//! right-hand side of a slice gives its normal matrix.

use polyad_tensor_core::Matrix;

use crate::Result;

/// The entries in the triangle of a matrix with `rank` rows.
pub(super) fn len(rank: usize) -> usize {
    rank * (rank + 1) / 2
}

/// Writes the triangle of `row·rowᵀ`, plus `covariance` if there is one.
pub(super) fn write_square(row: &[f64], covariance: Option<&Matrix>, mut triangle: &mut [f64]) {
    for (r, &entry) in row.iter().enumerate() {
        let (line, rest) = triangle.split_at_mut(r + 1);
        for (s, product) in line.iter_mut().enumerate() {
            *product = entry * row[s] + covariance.map_or(0.0, |covariance| covariance[[r, s]]);
        }
        triangle = rest;
    }
}

/// The triangle of the outer product of each row of `factor` with itself.
pub(super) fn squares(factor: &Matrix) -> Result<Matrix> {
    let mut squares = Matrix::zeros(factor.rows(), len(factor.cols()))?;
    for (triangle, row) in squares.iter_rows_mut().zip(factor.iter_rows()) {
        write_square(row, None, triangle);
    }
    Ok(squares)
}

/// The symmetric matrix of `triangle`.
pub(super) fn unpack(triangle: &[f64], rank: usize) -> Result<Matrix> {
    Ok(Matrix::from_fn(rank, rank, |r, s| {
        triangle[len(r.max(s)) + r.min(s)]
    })?)
}
