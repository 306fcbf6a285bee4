//! The slices that a fit works on: checked, at norm 1, and as small as they can be made.

use std::borrow::Cow;

use polyad_tensor_core::{Matrix, MatrixRef, Real, TensorRef, vector};
use rayon::prelude::*;

use crate::cp::solve::rows::damped_cholesky;
use crate::{Error, Result};

/// A side is compressed if that shortens it by this factor.
const WORTHWHILE: f64 = 1.5;
/// Beyond this size for each component, a Gram matrix costs more than the sweeps that it saves.
const LARGEST_GRAM: usize = 1000;

#[derive(Clone)]
pub(super) struct Slice {
    /// Zero in the gaps.
    pub values: Matrix,
    /// The places of the gaps among the entries, rising.
    pub gaps: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct Slices {
    pub each: Vec<Slice>,
    /// The caller's slices are these times `scale`.
    pub scale: f64,
    /// The sum of the squares of all readings.
    pub squares: f64,
    /// For a sketch `Xₖ·Q` that stands in for `Xₖ·Q·Qᵀ`, the orthonormal `Q`.
    pub basis: Option<Matrix>,
}

/// A power of two near the size of the largest slice, under which squares stay in range.
pub(super) fn unit<T: Real>(slices: &[MatrixRef<'_, T>]) -> f64 {
    let tensors = slices.iter().filter_map(|slice| slice.as_tensor().ok());
    let largest = |x: TensorRef<'_, T>| match x.norm() {
        norm if norm.is_finite() => norm,
        _ => {
            let sizes = x.iter().map(|entry| entry.to_f64().abs());
            sizes.filter(|size| size.is_finite()).fold(0.0, f64::max)
        }
    };
    let size = tensors.map(largest).fold(0.0, f64::max);
    size.log2().floor().clamp(-1020.0, 1020.0).exp2()
}

impl Slice {
    /// The slice, or what is wrong with it.
    fn new(mut values: Matrix, rank: usize, missing: bool) -> Result<Self, String> {
        let width = values.cols();
        let mut gaps = Vec::new();
        let is_plain = vector::norm(values.as_slice()).is_finite();
        let entries = if is_plain {
            &mut []
        } else {
            values.as_mut_slice()
        };
        for (place, entry) in entries.iter_mut().enumerate() {
            if missing && entry.is_nan() {
                gaps.push(place);
                *entry = 0.0;
            } else if !entry.is_finite() {
                let row = place / width;
                let column = place % width;
                return Err(format!("has {entry} in row {row}, column {column}"));
            }
        }
        let slice = Self { values, gaps };
        let empty = slice.gaps_by_row().filter(|gaps| gaps.len() == width);
        let rows = slice.values.rows() - empty.count();
        if rows < rank {
            return Err(format!(
                "is too short for rank {rank}: each component needs a row with readings, and it has {rows}"
            ));
        }
        Ok(slice)
    }

    /// The gaps of each row that has any.
    pub(super) fn gaps_by_row(&self) -> impl Iterator<Item = &[usize]> {
        let width = self.values.cols();
        self.gaps.chunk_by(move |a, b| a / width == b / width)
    }

    /// The entries, with `fills` in the gaps.
    pub(super) fn filled(&self, fills: &[f64]) -> Cow<'_, Matrix> {
        let mut values = Cow::Borrowed(&self.values);
        for (&gap, &fill) in self.gaps.iter().zip(fills) {
            values.to_mut().as_mut_slice()[gap] = fill;
        }
        values
    }

    fn is_tall(&self, rank: usize) -> bool {
        let complete = self.values.rows() - self.gaps_by_row().count();
        pays(complete, self.values.cols(), rank)
    }

    /// The rows with gaps, and below them a square in place of the complete rows.
    fn shortened(&self) -> Result<Self> {
        let width = self.values.cols();
        if self.gaps.is_empty() {
            return Ok(Self {
                values: square_root(self.values.view())?,
                gaps: Vec::new(),
            });
        }
        let mut complete = self.values.view().try_to_matrix()?;
        let mut kept = Vec::new();
        let mut gaps = Vec::new();
        for own in self.gaps_by_row() {
            let row = complete.row_mut(own[0] / width);
            gaps.extend(own.iter().map(|gap| kept.len() + gap % width));
            kept.extend_from_slice(row);
            row.fill(0.0);
        }
        kept.extend(square_root(complete.view())?.into_vec());
        let values = Matrix::from_vec(kept.len() / width, width, kept)?;
        Ok(Self { values, gaps })
    }
}

impl Slices {
    pub(super) fn new<T: Real>(
        slices: &[MatrixRef<'_, T>],
        rank: usize,
        missing: bool,
    ) -> Result<Self> {
        let first = slices.first();
        let width = first
            .ok_or(Error::Unsupported("there are no slices"))?
            .cols();
        check_widths(slices, width, "the first has")?;
        let unit = unit(slices);
        let read = |(slice, given): (usize, &MatrixRef<'_, T>)| {
            let mut values = given.try_to_matrix()?.into_cast::<f64>();
            vector::scale(values.as_mut_slice(), unit.recip());
            Slice::new(values, rank, missing).map_err(|reason| Error::BadSlice { slice, reason })
        };
        let each: Vec<_> = slices.par_iter().enumerate().map(read).collect();
        let mut each = each.into_iter().collect::<Result<Vec<_>>>()?;
        let squares = |slice: &Slice| vector::norm(slice.values.as_slice()).powi(2);
        let norm = each.iter().map(squares).sum::<f64>().sqrt();
        if norm > 0.0 {
            each.par_iter_mut()
                .for_each(|slice| vector::scale(slice.values.as_mut_slice(), norm.recip()));
        }
        Ok(Self {
            squares: if norm > 0.0 { 1.0 } else { 0.0 },
            each,
            scale: unit * norm,
            basis: None,
        })
    }

    /// Another form of the same slices.
    pub(super) fn with(&self, each: Vec<Slice>) -> Self {
        Self {
            each,
            basis: None,
            ..*self
        }
    }

    pub(super) fn width(&self) -> usize {
        self.each[0].values.cols()
    }

    /// The rows of all slices.
    pub(super) fn rows(&self) -> usize {
        self.each.iter().map(|slice| slice.values.rows()).sum()
    }

    pub(super) fn gap_count(&self) -> usize {
        self.each.iter().map(|slice| slice.gaps.len()).sum()
    }

    /// One slice below the other.
    pub(super) fn stacked(&self) -> Result<Matrix> {
        stack(self.each.iter().map(|slice| &slice.values))
    }

    /// Slices with fewer rows and the same `XₖᵀXₖ`, on which alone a fit with free profiles
    /// depends. `None` if no slice is tall.
    pub(super) fn shortened(&self, rank: usize) -> Result<Option<Self>> {
        if !self.each.iter().any(|slice| slice.is_tall(rank)) {
            return Ok(None);
        }
        let shorten = |slice: &Slice| match slice.is_tall(rank) {
            true => slice.shortened(),
            false => Ok(slice.clone()),
        };
        let each = self.each.par_iter().map(shorten).collect::<Result<_>>()?;
        Ok(Some(self.with(each)))
    }

    /// The slices in an orthonormal basis of all their rows, if that is far smaller than the width.
    pub(super) fn narrowed(&self, rank: usize) -> Result<Option<Self>> {
        if self.gap_count() > 0 || !pays(self.width(), self.rows(), rank) {
            return Ok(None);
        }
        let root = square_root(self.stacked()?.t())?;
        let mut start = 0;
        let part = |slice: &Slice| {
            let rows = start..start + slice.values.rows();
            start = rows.end;
            Slice {
                values: root.t().row_range(rows).to_matrix(),
                gaps: Vec::new(),
            }
        };
        let each = self.each.iter().map(part).collect();
        Ok(Some(self.with(each)))
    }

    /// A first guess at the gaps of each slice: the mean reading of the column. A row without any
    /// reading gets zeros, which it then keeps.
    pub(super) fn first_fills(&self) -> Vec<Vec<f64>> {
        if self.gap_count() == 0 {
            return vec![Vec::new(); self.each.len()];
        }
        let width = self.width();
        let mut sums = vec![0.0; width];
        let mut counts = vec![self.rows(); width];
        for slice in &self.each {
            for row in slice.values.iter_rows() {
                vector::add_scaled(&mut sums, 1.0, row);
            }
            slice.gaps.iter().for_each(|gap| counts[gap % width] -= 1);
        }
        let guess = |gap: usize, is_empty: bool| match is_empty {
            true => 0.0,
            false => sums[gap % width] / counts[gap % width].max(1) as f64,
        };
        let of_slice = |slice: &Slice| {
            let rows = slice.gaps_by_row();
            rows.flat_map(|gaps| gaps.iter().map(|&gap| guess(gap, gaps.len() == width)))
                .collect()
        };
        self.each.iter().map(of_slice).collect()
    }
}

/// Checks that all `slices` have the `width` that `whose` introduces.
pub(super) fn check_widths<T: Real>(
    slices: &[MatrixRef<'_, T>],
    width: usize,
    whose: &str,
) -> Result<()> {
    match slices.iter().position(|slice| slice.cols() != width) {
        Some(slice) => Err(Error::BadSlice {
            slice,
            reason: format!(
                "has {} columns, but {whose} {width}; slices may differ only in their rows",
                slices[slice].cols()
            ),
        }),
        None => Ok(()),
    }
}

/// Matrices of one width, each below the last.
pub(super) fn stack<'a>(parts: impl Iterator<Item = &'a Matrix> + Clone) -> Result<Matrix> {
    let width = parts.clone().next().map_or(0, Matrix::cols);
    let mut all = Matrix::zeros(parts.clone().map(Matrix::rows).sum(), width)?;
    for (row, own) in all.iter_rows_mut().zip(parts.flat_map(Matrix::iter_rows)) {
        row.copy_from_slice(own);
    }
    Ok(all)
}

fn pays(long: usize, short: usize, rank: usize) -> bool {
    long as f64 >= WORTHWHILE * short as f64 && short <= LARGEST_GRAM.saturating_mul(rank)
}

/// A square `T` with `TᵀT = XᵀX`. It is `L⁻¹·XᵀX` for the Cholesky factor `L`, which is several
/// times cheaper than the triangle of a QR factorization, and stays right where `X` lacks rank.
fn square_root(x: MatrixRef<'_>) -> Result<Matrix> {
    let gram = x.gram()?;
    Ok(damped_cholesky(&gram, 1e-13)?.solve_lower(gram))
}
