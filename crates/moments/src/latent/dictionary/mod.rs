//! Overcomplete dictionaries.

mod params;

pub use params::{DictionaryFit, DictionaryParams};
use polyad_tensor_core::{Matrix, MatrixRef, record, vector};

use crate::error::check_model;
use crate::{Result, samples};

/// A residual below this share of its sample needs no further atom.
const EXACT: f64 = 1e-7;

/// A dictionary of unit vectors, or atoms, such that each sample is a combination of a few of them:
/// `x ≈ code·atoms`. There may be more atoms than dimensions.
///
/// If the entries of the codes are independent, the fourth cumulant of `x` is `Σ κ·atom^⊗4`.
///
/// ```
/// use polyad_moments::{
///     Dictionary,
///     tensor_core::{Matrix, Random},
/// };
///
/// // Six atoms in five dimensions, each in a tenth of the samples.
/// let mut random = Random::new(0);
/// let atoms: Matrix = random.normal_matrix(6, 5)?;
/// let codes = Matrix::from_fn(20_000, 6, |_, _| {
///     if random.uniform() < 0.1 {
///         random.normal()
///     } else {
///         0.0
///     }
/// })?;
/// let x = codes.view().matmul(atoms.view())?;
/// let model = Dictionary::params(6).sparsity(2).fit(x.view())?.model;
/// assert!(model.score(x.view())? < 0.15);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Dictionary {
    atoms: Matrix,
    sparsity: usize,
}

record!(
    Dictionary { atoms: Matrix, sparsity: usize }
    => |atoms: Matrix, sparsity| {
        let valid = atoms
            .iter_rows()
            .all(|atom| (vector::norm(atom) - 1.0).abs() < 1e-9);
        check_model(
            "a dictionary",
            valid && (1..=atoms.rows().min(atoms.cols())).contains(&sparsity),
            &[],
        )
        .map(|()| Dictionary { atoms, sparsity })
    }
);

impl Dictionary {
    /// The dictionary whose atoms are the rows of `atoms`, scaled to unit length. A code uses at
    /// most `sparsity` atoms.
    ///
    /// # Errors
    /// An atom that is 0 or not finite; a sparsity of 0, or above the number of atoms or of
    /// dimensions.
    pub fn new(mut atoms: Matrix, sparsity: usize) -> Result<Self> {
        let is_valid = atoms
            .iter_rows_mut()
            .all(|atom| vector::normalize(atom).is_normal());
        check_model(
            "a dictionary",
            is_valid && (1..=atoms.rows().min(atoms.cols())).contains(&sparsity),
            &[],
        )
        .map(|()| Self { atoms, sparsity })
    }

    /// A unit row for each atom.
    pub fn atoms(&self) -> &Matrix {
        &self.atoms
    }

    /// The most atoms in a code.
    pub fn sparsity(&self) -> usize {
        self.sparsity
    }

    /// Orthogonal matching pursuit that takes the atom which lowers the residual most, on inner
    /// products alone.
    fn encode(&self, x: MatrixRef<'_>, gram: &Matrix) -> Result<Matrix> {
        let mut codes = x.matmul(self.atoms.t())?;
        let count = self.atoms.rows();
        // Row `t` holds every atom's coordinate along direction `t` of the span so far.
        let mut coordinates: Matrix = Matrix::zeros(self.sparsity, count)?;
        for (code, sample) in codes.iter_rows_mut().zip(x.to_matrix().iter_rows()) {
            let mut dots = code.to_vec();
            let mut left = vec![1.0; count];
            let mut taken = Vec::<(usize, f64)>::new();
            let enough = EXACT * EXACT * vector::dot(sample, sample);
            for t in 0..self.sparsity {
                let gains = Vec::from_iter(
                    dots.iter()
                        .zip(&left)
                        .map(|(dot, &left)| if left > 1e-8 { dot * dot / left } else { 0.0 }),
                );
                let best = samples::arg_max(&gains);
                if gains[best] <= enough {
                    break;
                }
                let length = f64::sqrt(left[best]);
                let mut row = gram.row(best).to_vec();
                (0..t).for_each(|s| {
                    vector::add_scaled(&mut row, -coordinates[[s, best]], coordinates.row(s))
                });
                vector::scale(&mut row, length.recip());
                taken.push((best, dots[best] / length));
                vector::add_scaled(&mut dots, -taken[t].1, &row);
                left.iter_mut()
                    .zip(&row)
                    .for_each(|(left, along)| *left -= along * along);
                coordinates.row_mut(t).copy_from_slice(&row);
            }
            code.fill(0.0);
            for (t, &(atom, along)) in taken.iter().enumerate().rev() {
                code[atom] =
                    (along - vector::dot(coordinates.row(t), code)) / coordinates[[t, atom]];
            }
        }
        Ok(codes)
    }

    /// The sparse code of each row of `x`, with a column for each atom.
    ///
    /// # Errors
    /// A wrong number of columns; an entry that is not finite.
    pub fn transform(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        samples::check_width(x, self.atoms.cols())?;
        let gram = self.atoms.t().gram()?;
        samples::map(x.rows(), self.atoms.rows(), |rows| {
            self.encode(x.row_range(rows), &gram)
        })
    }

    /// Reconstructs samples from their `codes`.
    ///
    /// # Errors
    /// Not one finite column for each atom.
    pub fn reconstruct(&self, codes: MatrixRef<'_>) -> Result<Matrix> {
        samples::check_width(codes, self.atoms.rows())?;
        samples::map(codes.rows(), self.atoms.cols(), |rows| {
            Ok(codes.row_range(rows).matmul(self.atoms.view())?)
        })
    }

    /// The relative error `‖x − x̂‖/‖x‖` of the sparse codes.
    ///
    /// # Errors
    /// As [`transform`](Self::transform).
    pub fn score(&self, x: MatrixRef<'_>) -> Result<f64> {
        let fitted = self.reconstruct(self.transform(x)?.view())?;
        let x = x.as_tensor()?;
        Ok(polyad_tensor_core::distance(fitted.view().as_tensor()?, x)?
            / x.norm().max(f64::MIN_POSITIVE))
    }

    /// The relative error of the baseline, which keeps the `sparsity` largest entries of each
    /// sample and sets the others to 0.
    ///
    /// # Errors
    /// As [`transform`](Self::transform).
    pub fn baseline_score(&self, x: MatrixRef<'_>) -> Result<f64> {
        samples::check_width(x, self.atoms.cols())?;
        let norm = x.as_tensor()?.norm().max(f64::MIN_POSITIVE);
        let dropped = x.cols().saturating_sub(self.sparsity);
        let missed = |i: usize| {
            let mut row = x.t().column(i);
            row.select_nth_unstable_by(dropped, |a, b| a.abs().total_cmp(&b.abs()));
            let shares = row[..dropped].iter().map(|entry| (entry / norm).powi(2));
            shares.sum::<f64>()
        };
        Ok((0..x.rows()).map(missed).sum::<f64>().abs().sqrt())
    }
}
