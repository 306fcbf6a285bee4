//! The Tucker decomposition.

mod complete;
mod fill;
mod fit;
mod gaps;
mod hooi;
mod nonnegative;
mod params;
mod record;
mod slabs;
mod sparse;
mod spectra;
mod start;

use std::borrow::Cow;
use std::ops::Range;

use polyad_tensor_core::{Matrix, MatrixRef, Real, Tensor, TensorRef, mode_product, mode_products};
use serde::{Deserialize, Serialize};

pub use params::{TuckerFit, TuckerParams, TuckerStart};

use crate::basis::Keep;
use crate::data::{Mask, with_data};
use crate::error::check_shape;
use crate::sign::fix_signs;
use crate::source::Source;
use crate::target::is_resolved;
use crate::{Error, ModeBasis, Result};

/// A tensor as a small core times an orthonormal factor in each mode: `X̂ = S ×₀ U₀ ×₁ U₁ ⋯`.
///
/// A mode that is left uncompressed has no factor. In a [non-negative](TuckerParams::nonnegative)
/// model, the core and the factors have no negative entry, and the factors are not orthonormal.
///
/// ```
/// use polyad_decomp::{Tucker, tensor_core::Tensor};
///
/// let x = Tensor::from_fn(&[20, 20, 20], |i| 1.0 / (1 + i[0] + i[1] + i[2]) as f64)?;
/// let fit = Tucker::params().max_error(1e-6).fit(x.view())?;
/// assert!(fit.error <= 1e-6 && fit.model.parameter_count() < x.len() / 7);
///
/// // Two more slices along mode 0, in the coordinates of the other modes.
/// let new = Tensor::from_fn(&[2, 20, 20], |i| 1.0 / (21 + i[0] + i[1] + i[2]) as f64)?;
/// assert_eq!(
///     fit.model.transform(new.view(), 0)?.shape()[1..],
///     fit.model.ranks()[1..]
/// );
/// # Ok::<(), polyad_decomp::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(
    bound = "T: Real",
    try_from = "record::Record<T>",
    into = "record::Record<T>"
)]
pub struct Tucker<T: Real = f64> {
    core: Tensor<T>,
    factors: Vec<Option<Matrix<T>>>,
    form: Form,
}

/// What holds for the parts of a model.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Form {
    Orthonormal,
    /// With the norm of its tensor, which is not the core's.
    Nonnegative {
        norm: f64,
    },
}

impl<T: Real> Tucker<T> {
    /// Joins a core and one factor, or `None`, for each of its modes.
    ///
    /// # Errors
    /// [`Error::InvalidModel`] unless factor `n` has orthonormal columns, as many as mode `n` of
    /// the core has indices; an entry that is not finite.
    pub fn new(core: Tensor<T>, factors: Vec<Option<Matrix<T>>>) -> Result<Self> {
        check_parts(&core, &factors)?;
        for (mode, factor) in present(&factors) {
            if !is_orthonormal(factor)? {
                let reason = format!("the columns of factor {mode} are not orthonormal");
                return Err(invalid(reason));
            }
        }
        Ok(Self::orthonormal(core, factors))
    }

    /// Joins parts that are known to fit, with orthonormal factors.
    fn orthonormal(core: Tensor<T>, factors: Vec<Option<Matrix<T>>>) -> Self {
        Self {
            core,
            factors,
            form: Form::Orthonormal,
        }
    }

    /// Joins parts that are known to fit, in the form of this model.
    fn alike<U: Real>(
        &self,
        core: Tensor<U>,
        factors: Vec<Option<Matrix<U>>>,
    ) -> Result<Tucker<U>> {
        match self.form {
            Form::Orthonormal => Ok(Tucker::orthonormal(core, factors)),
            Form::Nonnegative { .. } => Tucker::new_nonnegative(core, factors),
        }
    }

    /// The closest tensor to `x` with the given orthonormal factors: its core is `x ×ₙ Uₙᵀ` over
    /// all `n`.
    ///
    /// # Errors
    /// As [`new`](Self::new); a factor whose rows do not match its mode.
    pub fn project(x: TensorRef<'_, T>, factors: Vec<Option<Matrix<T>>>) -> Result<Self> {
        Self::new(compress(x, present(&factors))?, factors)
    }

    /// The core `S`.
    pub fn core(&self) -> &Tensor<T> {
        &self.core
    }

    /// The `Iₙ × rₙ` factor of each mode, or `None` where it is uncompressed.
    pub fn factors(&self) -> &[Option<Matrix<T>>] {
        &self.factors
    }

    /// Takes the model apart into its core and its factors.
    pub fn into_parts(self) -> (Tensor<T>, Vec<Option<Matrix<T>>>) {
        (self.core, self.factors)
    }

    /// The shape of the core.
    pub fn ranks(&self) -> &[usize] {
        self.core.shape()
    }

    /// The shape of the tensor that this stands for.
    pub fn shape(&self) -> Vec<usize> {
        let sizes = self.factors.iter().zip(self.ranks());
        sizes
            .map(|(factor, &rank)| factor.as_ref().map_or(rank, Matrix::rows))
            .collect()
    }

    /// The Frobenius norm, which is the core's if the factors are orthonormal.
    pub fn norm(&self) -> f64 {
        match self.form {
            Form::Orthonormal => self.core.view().norm(),
            Form::Nonnegative { norm } => norm,
        }
    }

    /// The number of entries in the core and the factors.
    pub fn parameter_count(&self) -> usize {
        self.core.len()
            + present(&self.factors)
                .map(|(_, u)| u.rows() * u.cols())
                .sum::<usize>()
    }

    /// The dense tensor.
    ///
    /// # Errors
    /// If it does not fit in memory.
    pub fn reconstruct(&self) -> Result<Tensor<T>> {
        Ok(mode_products(
            self.core.view(),
            &present(&self.factors).collect::<Vec<_>>(),
        )?)
    }

    /// For each slice of `x` along mode 0, the sum of its squared differences from the model's.
    /// NaN is a gap, and a slice of nothing but gaps gets NaN.
    ///
    /// # Errors
    /// A shape that differs from the model's; an infinite entry.
    pub fn residuals(&self, x: TensorRef<'_, T>) -> Result<Vec<f64>> {
        check_shape(&self.shape(), x.shape(), None)?;
        let mask = Mask {
            observed: None,
            missing: true,
        };
        with_data(x, mask, |data| {
            let mut model = Cow::Borrowed(self);
            if data.scale != 1.0 {
                model.to_mut().core = self.core.clone().rescale(data.scale.recip())?;
            }
            let squares = data.residuals(|samples| model.part(0, samples))?;
            Ok(squares
                .iter()
                .map(|sum| sum * data.scale * data.scale)
                .collect())
        })
    }

    /// The coordinates of new slices along `mode`: `x` compressed in every other mode.
    ///
    /// The result has the model's ranks, but the size of `x` in `mode`. For the training data it is
    /// `S ×ₙ Uₙ` plus what that factor discards. A non-negative model gives the non-negative
    /// coordinates whose slices are nearest to those of `x`.
    ///
    /// # Errors
    /// A size that differs from the model's in another mode; an entry that is not finite.
    pub fn transform(&self, x: TensorRef<'_, T>, mode: usize) -> Result<Tensor<T>> {
        check_shape(&self.shape(), x.shape(), Some(mode))?;
        x.check_finite()?;
        let others = present(&self.factors).filter(|&(other, _)| other != mode);
        self.coordinates(compress(x, others)?, mode)
    }

    /// As [`transform`](Self::transform), from the entries where `observed`, in row-major order, is
    /// true.
    ///
    /// As in a fit, the gaps of a slice are filled from the model, with shrinkage towards the mean
    /// slice. A slice with no reading gets the coordinates of that mean.
    ///
    /// # Errors
    /// As [`transform`](Self::transform); a mask whose length is not that of `x`.
    pub fn transform_masked(
        &self,
        x: TensorRef<'_, T>,
        observed: &[bool],
        mode: usize,
    ) -> Result<Tensor<T>> {
        check_shape(&self.shape(), x.shape(), Some(mode))?;
        let mask = Mask {
            observed: Some(observed),
            missing: false,
        };
        with_data(x, mask, |data| {
            let Some(observed) = data.observed else {
                return self.transform(x, mode);
            };
            let completed = complete::complete(self, data, observed, mode)?;
            Ok(self
                .transform(completed.view(), mode)?
                .rescale(data.scale)?)
        })
    }

    /// The slices along `mode` that have these `coordinates`: the inverse of
    /// [`transform`](Self::transform) on what the model can represent.
    ///
    /// # Errors
    /// A size that differs from the model's rank in another mode; an entry that is not finite.
    pub fn inverse_transform(
        &self,
        coordinates: TensorRef<'_, T>,
        mode: usize,
    ) -> Result<Tensor<T>> {
        check_shape(self.ranks(), coordinates.shape(), Some(mode))?;
        coordinates.check_finite()?;
        let others = Vec::from_iter(present(&self.factors).filter(|&(other, _)| other != mode));
        Ok(mode_products(coordinates, &others)?.into_finite()?)
    }

    /// The same model in another precision.
    ///
    /// # Errors
    /// An entry of the core beyond the range of `U`.
    pub fn cast<U: Real>(&self) -> Result<Tucker<U>> {
        let factors = self
            .factors
            .iter()
            .map(|factor| factor.as_ref().map(Matrix::cast));
        self.alike(self.core.cast().into_finite()?, factors.collect())
    }

    /// For each mode, the norms of the core's slices. After an orthonormal fit these are the
    /// singular values of the model's unfolding, in the modes that are compressed.
    pub fn spectra(&self) -> Vec<Vec<f64>> {
        let core = self.core.view();
        let norms = |mode| {
            (0..self.ranks()[mode])
                .filter_map(|i| Some(core.select(mode, i).ok()?.norm()))
                .collect()
        };
        (0..core.order()).map(norms).collect()
    }

    /// The relative error of a model that is the projection of `source` on its factors.
    fn projection_error(&self, source: &Source<'_, T>, max_error: Option<f64>) -> Result<f64> {
        let squared = 1.0 - (self.norm() / source.norm()).powi(2);
        self.error_given(squared, source, max_error)
    }

    /// The relative error, whose square is `squared` but for the rounding of a difference.
    fn error_given(
        &self,
        squared: f64,
        source: &Source<'_, T>,
        max_error: Option<f64>,
    ) -> Result<f64> {
        if source.norm() > 0.0 && is_resolved::<T>(squared, max_error) {
            return Ok(squared.sqrt());
        }
        let exact = source.error_by_parts(|mode, range| self.part(mode, range))?;
        Ok(exact.unwrap_or(squared.max(0.0).sqrt().max(least_error::<T>())))
    }

    /// The slices of the model in this `range` of `mode`.
    fn part(&self, mode: usize, range: Range<usize>) -> Result<Tensor<T>> {
        let core = self.core.view();
        let core = if self.factors[mode].is_some() {
            core
        } else {
            core.slice(mode, range.clone())?
        };
        let factors = present(&self.factors).map(|(n, u)| {
            (
                n,
                if n == mode {
                    u.row_range(range.clone())
                } else {
                    u
                },
            )
        });
        Ok(mode_products(core, &factors.collect::<Vec<_>>())?)
    }

    /// The same tensor, from a [canonical](Self::canonical) model. A mode cannot use a higher rank
    /// than the product of the others, so its further components are zero, and are left out.
    fn without_idle_components(mut self) -> Result<Self> {
        for (mode, factor) in self.factors.iter_mut().enumerate() {
            let Some(factor) = factor else { continue };
            let usable = self.core.len() / factor.cols();
            if usable < factor.cols() {
                *factor = factor.view().columns(0..usable).to_matrix();
                self.core = self.core.view().slice(mode, 0..usable)?.to_tensor()?;
            }
        }
        Ok(self)
    }

    /// The same tensor, with each factor rotated to the singular vectors of the core's unfolding.
    fn canonical(mut self) -> Result<Self> {
        let norm = self.norm();
        for (mode, factor) in self.factors.iter_mut().enumerate() {
            let Some(factor) = factor else { continue };
            let mut rotation =
                ModeBasis::of(self.core.view(), mode, Keep::Rank(factor.cols()), norm)?.vectors;
            *factor = factor.view().matmul(rotation.view())?;
            rotation.scale_columns(&fix_signs(factor));
            self.core = mode_product(self.core.view(), rotation.t(), mode)?;
        }
        Ok(self)
    }
}

fn invalid(reason: String) -> Error {
    Error::InvalidModel {
        model: "Tucker decomposition",
        reason,
    }
}

/// Checks that the core is finite, and that the factors have the shapes that it needs.
fn check_parts<T: Real>(core: &Tensor<T>, factors: &[Option<Matrix<T>>]) -> Result<()> {
    if factors.len() != core.order() {
        return Err(invalid(format!(
            "a core of order {} has {} factors",
            core.order(),
            factors.len()
        )));
    }
    core.view().check_finite()?;
    for (mode, factor) in present(factors) {
        let rank = core.shape()[mode];
        let [rows, cols] = factor.shape();
        if cols != rank {
            return Err(invalid(format!(
                "factor {mode} has {cols} columns, but the core has rank {rank} there"
            )));
        }
        if rows < cols {
            return Err(invalid(format!("factor {mode} has more columns than rows")));
        }
    }
    Ok(())
}

/// The factors that exist, with their modes.
fn present<T: Real>(
    factors: &[Option<Matrix<T>>],
) -> impl Iterator<Item = (usize, MatrixRef<'_, T>)> {
    factors
        .iter()
        .enumerate()
        .filter_map(|(mode, factor)| Some((mode, factor.as_ref()?.view())))
}

fn views<T: Real>(factors: &[Option<Matrix<T>>]) -> Vec<Option<MatrixRef<'_, T>>> {
    let views = factors.iter();
    views
        .map(|factor| factor.as_ref().map(Matrix::view))
        .collect()
}

/// The least relative error that a difference of squares can tell from none.
fn least_error<T: Real>() -> f64 {
    8.0 * T::EPSILON.sqrt()
}

/// Multiplies `x` by the transpose of each factor.
pub(crate) fn compress<'a, T: Real>(
    x: TensorRef<'_, T>,
    factors: impl Iterator<Item = (usize, MatrixRef<'a, T>)>,
) -> Result<Tensor<T>> {
    Ok(mode_products(
        x,
        &factors.map(|(mode, u)| (mode, u.t())).collect::<Vec<_>>(),
    )?)
}

/// The tolerance admits factors that were once rounded to `f32`.
fn is_orthonormal<T: Real>(u: MatrixRef<'_, T>) -> Result<bool> {
    let mut gram = u.gram()?;
    gram.add_diagonal(-T::ONE);
    Ok(gram
        .as_slice()
        .iter()
        .all(|entry| entry.to_f64().abs() < 1e-3))
}
