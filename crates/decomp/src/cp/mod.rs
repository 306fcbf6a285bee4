//! The canonical polyadic decomposition, also called PARAFAC.

mod constraint;
mod diagnostics;
mod fit;
mod params;
mod part;
mod poisson;
mod rank;
mod record;
mod slabs;
pub(crate) mod solve;
mod sparse;
mod weighted;

use std::ops::Range;

use polyad_tensor_core::{Matrix, MatrixRef, Real, Tensor, TensorRef, khatri_rao, vector};
use serde::{Deserialize, Serialize};

pub use constraint::Constraint;
pub use diagnostics::{CpEvidence, Divergence, SplitHalf, Unusual, leverage, unusual_samples};
pub use params::{CpFit, CpParams, CpSolver, CpStart};
pub use poisson::{PoissonFit, PoissonParams, PoissonRankCandidate, PoissonRankReport};
pub use rank::{RankCandidate, RankReport};
pub(crate) use solve::{
    RowSolver, contract_fast, damped_inverse, mttkrp, true_error, weighted_sweep,
};

use crate::data::{Data, Mask, with_data};
use crate::error::check_shape;
use crate::sign::fix_signs;
use crate::source::Source;
use crate::{Error, Result};

/// A tensor as a sum of rank-one components: `X̂ = Σᵣ λᵣ · aᵣ ⊗ bᵣ ⊗ ⋯`.
///
/// The weights `λ` are not negative, and the columns of each factor have unit length, unless its
/// rows [sum to one](Constraint::Simplex).
///
/// ```
/// use polyad_decomp::{Cp, tensor_core::Random};
///
/// let mut random = Random::new(1);
/// let factors = [9, 8, 7].map(|size| random.normal_matrix::<f64>(size, 3).unwrap());
/// let planted = Cp::new(vec![3.0, 2.0, 1.0], factors.to_vec())?;
///
/// let fit = Cp::params(3).fit(planted.reconstruct()?.view())?;
/// assert!(fit.error < 1e-10 && fit.model.factor_match(&planted)? > 0.999_999);
/// # Ok::<(), polyad_decomp::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(
    bound = "T: Real",
    try_from = "record::Record<T>",
    into = "record::Record<T>"
)]
pub struct Cp<T: Real = f64> {
    weights: Vec<T>,
    factors: Vec<Matrix<T>>,
    forms: Vec<Form>,
}

/// What a model keeps of the constraints on a mode.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Form {
    Free,
    /// New scores are kept from going negative.
    Nonnegative,
    /// The signs of the columns have a meaning, as they rise to a peak.
    Peaked,
    /// Rows sum to one, new ones too, and columns have any length.
    Simplex,
}

impl Form {
    fn is_nonnegative(self) -> bool {
        matches!(self, Self::Nonnegative | Self::Simplex)
    }
}

impl<T: Real> Cp<T> {
    /// Joins weights and one `Iₙ × rank` factor for each of at least two modes. The lengths of the
    /// columns move into the weights, and the sign of a negative weight into the last factor.
    ///
    /// # Errors
    /// [`Error::InvalidModel`] if the sizes do not agree or a number is not finite.
    pub fn new(weights: Vec<T>, factors: Vec<Matrix<T>>) -> Result<Self> {
        let model = Self {
            forms: vec![Form::Free; factors.len()],
            weights,
            factors,
        }
        .with_valid_parts()?;
        Self::from_columns(
            vector::cast(&model.weights),
            model.factors.iter().map(Matrix::cast).collect(),
        )
    }

    /// As [`new`](Self::new), for sizes that are known to agree.
    pub(crate) fn from_columns(mut weights: Vec<f64>, mut factors: Vec<Matrix>) -> Result<Self> {
        for factor in &mut factors {
            let lengths = normalize_columns(factor);
            weights
                .iter_mut()
                .zip(lengths)
                .for_each(|(weight, length)| *weight *= length);
        }
        let signs: Vec<f64> = weights
            .iter()
            .map(|&weight| if weight < 0.0 { -1.0 } else { 1.0 })
            .collect();
        factors
            .last_mut()
            .expect("a model has modes")
            .scale_columns(&signs);
        let weights: Vec<T> = weights
            .iter()
            .map(|weight| T::from_f64(weight.abs()))
            .collect();
        if weights.iter().any(|weight| !weight.is_finite()) {
            return Err(polyad_tensor_core::Error::Overflow {
                precision: T::PRECISION,
            }
            .into());
        }
        Ok(Self {
            forms: vec![Form::Free; factors.len()],
            weights,
            factors: factors.into_iter().map(Matrix::into_cast).collect(),
        })
    }

    /// `size` times the tensor of `factors`, of which those on the simplex stay as they are.
    fn with_forms(size: f64, mut factors: Vec<Matrix>, forms: Vec<Form>) -> Result<Self> {
        let rank = factors[0].cols();
        let mut shares = Vec::new();
        for mode in (0..forms.len()).filter(|&mode| forms[mode] == Form::Simplex) {
            let stand_in = Matrix::from_vec(1, rank, vec![1.0; rank])?;
            shares.push((mode, std::mem::replace(&mut factors[mode], stand_in)));
        }
        let mut model = Self::from_columns(vec![size; rank], factors)?;
        for (mode, factor) in shares {
            model.factors[mode] = factor.into_cast();
        }
        Ok(Self { forms, ..model })
    }

    fn with_valid_parts(self) -> Result<Self> {
        let reason = if self.factors.len() < 2 || self.forms.len() != self.factors.len() {
            "it needs one factor for each of at least two modes"
        } else if self.rank() == 0
            || self
                .factors
                .iter()
                .any(|factor| factor.cols() != self.rank() || factor.rows() == 0)
        {
            "every factor needs rows, and one column for each of at least one weight"
        } else if !(self.weights.iter().all(|weight| weight.is_finite())
            && self.factors.iter().all(Matrix::is_finite))
        {
            "a number is not finite"
        } else {
            return Ok(self);
        };
        Err(Error::InvalidModel {
            model: "CP decomposition",
            reason: reason.to_owned(),
        })
    }

    /// The number of components.
    pub fn rank(&self) -> usize {
        self.weights.len()
    }

    /// The weight `λ` of each component.
    pub fn weights(&self) -> &[T] {
        &self.weights
    }

    /// The norm of each component, which equals its weight unless the rows of a factor sum to one.
    pub fn component_norms(&self) -> Vec<f64> {
        let mut norms: Vec<f64> = vector::cast(&self.weights);
        for mode in (0..self.factors.len()).filter(|&mode| self.forms[mode] == Form::Simplex) {
            let lengths = self.factors[mode].column_norms();
            norms
                .iter_mut()
                .zip(lengths)
                .for_each(|(norm, length)| *norm *= length);
        }
        norms
    }

    /// The `Iₙ × rank` factor of each mode.
    pub fn factors(&self) -> &[Matrix<T>] {
        &self.factors
    }

    /// The modes that were fitted under the constraint of non-negativity.
    pub fn nonnegative_modes(&self) -> Vec<usize> {
        (0..self.factors.len())
            .filter(|&mode| self.forms[mode].is_nonnegative())
            .collect()
    }

    /// The shape of the tensor that this stands for.
    pub fn shape(&self) -> Vec<usize> {
        self.factors.iter().map(Matrix::rows).collect()
    }

    /// The number of weights and factor entries.
    pub fn parameter_count(&self) -> usize {
        self.rank() * (1 + self.shape().iter().sum::<usize>())
    }

    /// The Frobenius norm, computed without forming the dense tensor.
    pub fn norm(&self) -> f64 {
        let weights = self.component_norms();
        let unit = weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        let pairs = (0..self.rank()).flat_map(|r| (0..self.rank()).map(move |s| (r, s)));
        let cosines = self.cosines(self, None);
        unit * pairs
            .map(|(r, s)| weights[r] / unit * cosines[r][s] * (weights[s] / unit))
            .sum::<f64>()
            .max(0.0)
            .sqrt()
    }

    /// The dense tensor.
    ///
    /// # Errors
    /// If it does not fit in memory.
    pub fn reconstruct(&self) -> Result<Tensor<T>> {
        let mut first = self.factors[0].clone();
        first.scale_columns(&self.weights);
        expand(
            &[first.view()]
                .into_iter()
                .chain(self.factors[1..].iter().map(Matrix::view))
                .collect::<Vec<_>>(),
        )
    }

    /// The scores of new slices along `mode`, one row for each, with the other factors held fixed.
    ///
    /// The weights stay with the fixed factors, so transforming the training data of a converged
    /// fit gives back the factor of `mode`, except for the shrinkage of a ridge, which is not
    /// applied here. If the rows of that factor were constrained to be non-negative or to sum to
    /// one, so are the scores.
    ///
    /// # Errors
    /// A size that differs from the model's in another mode; an entry that is not finite.
    pub fn transform(&self, x: TensorRef<'_, T>, mode: usize) -> Result<Matrix<T>> {
        self.scores(x, None, mode)
    }

    /// As [`transform`](Self::transform), from the entries where `observed`, in row-major order, is
    /// true.
    ///
    /// As in a fit, the scores of a slice with gaps are shrunk towards the mean row of the factor,
    /// the more so the fewer and noisier its readings are. A slice with no reading gets that row.
    ///
    /// # Errors
    /// As [`transform`](Self::transform); a mask whose length is not that of `x`.
    pub fn transform_masked(
        &self,
        x: TensorRef<'_, T>,
        observed: &[bool],
        mode: usize,
    ) -> Result<Matrix<T>> {
        self.scores(x, Some(observed), mode)
    }

    fn scores(
        &self,
        x: TensorRef<'_, T>,
        observed: Option<&[bool]>,
        mode: usize,
    ) -> Result<Matrix<T>> {
        check_shape(&self.shape(), x.shape(), Some(mode))?;
        let mask = Mask {
            observed,
            missing: false,
        };
        with_data(x, mask, |data| {
            let entries = data.x.to_contiguous()?;
            let data = Data {
                x: entries.view(),
                // Slices of zeros have no scale, so any will do.
                norm: if data.norm > 0.0 { data.norm } else { 1.0 },
                ..data
            };
            solve::scores(self, Source::Dense(data), mode)
        })
    }

    /// The slices along `mode` that have these `scores`, one row for each: the inverse of
    /// [`transform`](Self::transform) on what the model can represent.
    ///
    /// # Errors
    /// No such mode; no rows, or not one column for each component; a score that is not finite.
    pub fn inverse_transform(&self, scores: MatrixRef<'_, T>, mode: usize) -> Result<Tensor<T>> {
        check_shape(&self.shape(), &self.shape(), Some(mode))?;
        check_shape(&[scores.rows(), self.rank()], &scores.shape(), Some(0))?;
        scores.as_tensor()?.check_finite()?;
        let mut weighted = scores.try_to_matrix()?;
        weighted.scale_columns(&self.weights);
        let mut factors = Vec::from_iter(self.factors.iter().map(Matrix::view));
        factors[mode] = weighted.view();
        Ok(expand(&factors)?.into_finite()?)
    }

    /// The same model in another precision.
    ///
    /// # Errors
    /// A weight beyond the range of `U`.
    pub fn cast<U: Real>(&self) -> Result<Cp<U>> {
        let model = Cp {
            weights: vector::cast(&self.weights),
            factors: self.factors.iter().map(Matrix::cast).collect(),
            forms: self.forms.clone(),
        };
        model.with_valid_parts()
    }

    /// The model of `scale` times the tensor, for a positive `scale`.
    pub(crate) fn rescaled(&self, scale: f64) -> Result<Self> {
        let scaled = |weight: &T| T::from_f64(weight.to_f64() * scale);
        let model = Self {
            weights: self.weights.iter().map(scaled).collect(),
            ..self.clone()
        };
        model.with_valid_parts()
    }

    /// The same tensor with its components sorted by falling weight, and with each column's largest
    /// entry positive. One mode is exempt and takes the signs: the last whose signs are free.
    pub fn canonical(mut self) -> Self {
        let mut order: Vec<usize> = (0..self.rank()).collect();
        order.sort_by(|&r, &s| {
            self.weights[s]
                .to_f64()
                .total_cmp(&self.weights[r].to_f64())
        });
        let reorder =
            |row: &mut [T]| row.copy_from_slice(&order.iter().map(|&r| row[r]).collect::<Vec<_>>());
        reorder(&mut self.weights);
        self.factors
            .iter_mut()
            .flat_map(Matrix::iter_rows_mut)
            .for_each(reorder);
        let signed: Vec<usize> = (0..self.factors.len())
            .filter(|&mode| self.forms[mode] == Form::Free)
            .collect();
        self.fix_signs(&signed);
        self
    }

    /// Moves the signs of all `modes` into the last of them.
    fn fix_signs(&mut self, modes: &[usize]) {
        let Some((&last, others)) = modes.split_last() else {
            return;
        };
        for &mode in others {
            let signs = fix_signs(&mut self.factors[mode]);
            self.factors[last].scale_columns(&signs);
        }
    }

    /// The columns of the factor of `mode`, as rows of unit length.
    fn directions(&self, mode: usize) -> Matrix<T> {
        let mut directions = self.factors[mode].t().to_matrix();
        if self.forms[mode] == Form::Simplex {
            directions.iter_rows_mut().for_each(|row| {
                vector::normalize(row);
            });
        }
        directions
    }

    /// For each pair of components, the product of their cosines in all modes but `skipped`.
    fn cosines(&self, other: &Self, skipped: Option<usize>) -> Vec<Vec<f64>> {
        let mut products = vec![vec![1.0; other.rank()]; self.rank()];
        for mode in (0..self.factors.len()).filter(|&mode| Some(mode) != skipped) {
            let a = self.directions(mode);
            let b = other.directions(mode);
            for (row, a) in products.iter_mut().zip(a.iter_rows()) {
                row.iter_mut()
                    .zip(b.iter_rows())
                    .for_each(|(product, b)| *product *= vector::dot(a, b));
            }
        }
        products
    }
}

/// Scales the columns to unit length and returns their lengths. A zero column becomes the first
/// axis.
pub(crate) fn normalize_columns(factor: &mut Matrix) -> Vec<f64> {
    let length = |r: usize| {
        factor
            .view()
            .columns(r..r + 1)
            .as_tensor()
            .map_or(0.0, |column| column.norm())
    };
    let lengths: Vec<f64> = (0..factor.cols()).map(length).collect();
    for (i, row) in factor.iter_rows_mut().enumerate() {
        row.iter_mut().zip(&lengths).for_each(|(entry, &length)| {
            *entry = if length > 0.0 {
                *entry / length
            } else {
                f64::from(i == 0)
            }
        });
    }
    lengths
}

/// Where to cut the modes so that the two products of sizes are closest. In a tie the left is
/// longer, which lets both passes stream whole rows.
fn balanced_split(shape: &[usize]) -> usize {
    let size = |sizes: &[usize]| {
        sizes
            .iter()
            .fold(1usize, |len, &size| len.saturating_mul(size))
    };
    (1..shape.len())
        .rev()
        .min_by_key(|&split| size(&shape[..split]).max(size(&shape[split..])))
        .unwrap_or(1)
}

/// `Σᵣ aᵣ ⊗ bᵣ ⊗ ⋯`, as one product of two Khatri-Rao halves.
pub(crate) fn expand<T: Real>(factors: &[MatrixRef<'_, T>]) -> Result<Tensor<T>> {
    let shape: Vec<usize> = factors.iter().map(|factor| factor.rows()).collect();
    polyad_tensor_core::memory::checked_len::<T>(&shape)?;
    let (left, right) = factors.split_at(balanced_split(&shape));
    Ok(khatri_rao(left)?
        .view()
        .matmul(khatri_rao(right)?.t())?
        .into_tensor(&shape)?)
}

/// The slices `range` of `mode` of [`expand`].
fn expand_part<T: Real>(
    factors: &[Matrix<T>],
    mode: usize,
    range: Range<usize>,
) -> Result<Tensor<T>> {
    let mut views: Vec<_> = factors.iter().map(Matrix::view).collect();
    views[mode] = views[mode].row_range(range);
    expand(&views)
}
