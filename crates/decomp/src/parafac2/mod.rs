//! PARAFAC2: slices that share their columns, while their rows shift or differ in number.

mod coupling;
mod descent;
mod direct;
mod evidence;
mod fit;
mod params;
mod point;
mod problem;
mod project;
mod rank;
mod search;
mod sketch;
mod slices;

use polyad_tensor_core::{Matrix, record, vector};

pub use evidence::Parafac2Evidence;
pub use params::{Parafac2Fit, Parafac2Params};
pub use rank::Parafac2RankReport;

use crate::{Error, Result};

/// Slices `Xₖ ≈ Bₖ · diag(A[k]) · Cᵀ`, where `BₖᵀBₖ` is the same for all `k`.
///
/// Each slice has its own profiles `Bₖ`, such as the elution of each compound in one run of a
/// chromatograph. All slices share the loadings `C`, such as the compounds' spectra. The columns of
/// both have unit length, so the scores `A` carry the size of each component in each slice. Modes
/// 0, 1 and 2 are those of the slices, their rows and their columns.
///
/// ```
/// use polyad_decomp::{Parafac2, tensor_core::Matrix};
///
/// // Two overlapping peaks with their own spectra, which come later in each run.
/// let amounts = [[1.0, 2.0], [3.0, 1.0], [2.0, 2.5], [0.5, 3.0], [2.0, 0.5]];
/// let spectra = [[1.0, 0.0], [2.0, 1.0], [0.0, 3.0]];
/// let run = |k: usize| {
///     let peak = |time: usize, r: usize| (-0.1 * (time as f64 - (15 + 4 * r + k) as f64).powi(2)).exp();
///     Matrix::from_fn(40 + k, 3, |time, channel| {
///         (0..2).map(|r| amounts[k][r] * peak(time, r) * spectra[channel][r]).sum::<f64>()
///     })
/// };
/// let runs = (0..5).map(run).collect::<Result<Vec<_>, _>>()?;
/// let views = Vec::from_iter(runs.iter().map(Matrix::view));
/// let fit = Parafac2::params(2).fit(&views)?;
/// assert!(fit.error < 1e-6);
///
/// // The larger component is the second peak, of which run 0 has twice as much as run 1.
/// let scores = fit.model.scores();
/// assert!((scores[[0, 0]] / scores[[1, 0]] - 2.0).abs() < 1e-3);
/// assert_eq!(fit.model.profiles()[4].shape(), [44, 2]);
/// # Ok::<(), polyad_decomp::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Parafac2 {
    scores: Matrix,
    profiles: Vec<Matrix>,
    loadings: Matrix,
    /// The square `H` for which each profile is `Pₖ·H`, with orthonormal columns in `Pₖ`.
    blueprint: Matrix,
    /// Whether each mode is kept non-negative, also for new slices.
    nonnegative: [bool; 3],
}

record!(Parafac2 {
    scores: Matrix,
    profiles: Vec<Matrix>,
    loadings: Matrix,
    blueprint: Matrix,
    nonnegative: [bool; 3],
} => Parafac2::from_parts);

impl Parafac2 {
    /// The parameters of a fit with `rank` components.
    pub fn params(rank: usize) -> Parafac2Params {
        Parafac2Params::new(rank)
    }

    fn from_parts(
        scores: Matrix,
        profiles: Vec<Matrix>,
        loadings: Matrix,
        blueprint: Matrix,
        nonnegative: [bool; 3],
    ) -> Result<Self> {
        let rank = scores.cols();
        let is_factor = |factor: &Matrix| {
            let is_unit = |norm: f64| norm < 1.001;
            factor.cols() == rank
                && factor.rows() >= rank
                && factor.is_finite()
                && factor.column_norms().into_iter().all(is_unit)
        };
        let has_sign = |factor: &Matrix| factor.as_slice().iter().any(|&entry| entry < 0.0);
        let signs = [
            has_sign(&scores),
            profiles.iter().any(has_sign),
            has_sign(&loadings),
        ];
        let reason = if rank == 0 || profiles.is_empty() || profiles.len() != scores.rows() {
            "there must be a component, a slice, and a row of scores for each slice"
        } else if !scores.is_finite() {
            "a score is not finite"
        } else if blueprint.rows() != rank
            || !profiles
                .iter()
                .chain([&loadings, &blueprint])
                .all(is_factor)
        {
            "a factor has the wrong shape, or is not normalised"
        } else if (0..3).any(|mode| nonnegative[mode] && signs[mode]) {
            "an entry has the wrong sign"
        } else {
            return Ok(Self {
                scores,
                profiles,
                loadings,
                blueprint,
                nonnegative,
            });
        };
        Err(Error::InvalidModel {
            model: "PARAFAC2 decomposition",
            reason: reason.to_owned(),
        })
    }

    /// Settles the sign that all scores of a slice can exchange with its free profiles.
    fn with_first_scores_positive(mut self) -> Self {
        for (scores, profile) in self.scores.iter_rows_mut().zip(&mut self.profiles) {
            if scores[0] < 0.0 && !self.nonnegative[1] {
                vector::scale(scores, -1.0);
                vector::scale(profile.as_mut_slice(), -1.0);
            }
        }
        self
    }

    /// The number of components. A fit sorts them from the largest down.
    pub fn rank(&self) -> usize {
        self.scores.cols()
    }

    /// `A`, with a row for each slice.
    pub fn scores(&self) -> &Matrix {
        &self.scores
    }

    /// `Bₖ` for each slice, with a row for each of its rows.
    pub fn profiles(&self) -> &[Matrix] {
        &self.profiles
    }

    /// `C`, with a row for each column of the slices.
    pub fn loadings(&self) -> &Matrix {
        &self.loadings
    }

    /// The modes that were kept non-negative.
    pub fn nonnegative_modes(&self) -> Vec<usize> {
        (0..3).filter(|&mode| self.nonnegative[mode]).collect()
    }

    /// How far the profiles are from sharing one cross-product `BₖᵀBₖ`: the largest difference
    /// between the cosine of two profiles in one slice and the model's cosine for all slices. It is
    /// only rounding error, unless the profiles were kept non-negative.
    ///
    /// # Errors
    /// Too little memory.
    pub fn cross_product_deviation(&self) -> Result<f64> {
        let common = self.blueprint.t().matmul(self.blueprint.view())?;
        let mut largest = 0.0;
        for profile in &self.profiles {
            let mut own = profile.t().matmul(profile.view())?;
            own.add_scaled(-1.0, &common);
            let sizes = own.as_slice().iter().map(|entry| entry.abs());
            largest = sizes.fold(largest, f64::max);
        }
        Ok(largest)
    }

    /// The model's slices.
    ///
    /// # Errors
    /// Too little memory.
    pub fn reconstruct(&self) -> Result<Vec<Matrix>> {
        let slice = |k| Ok(self.weighted(k, 1.0).view().matmul(self.loadings.t())?);
        (0..self.profiles.len()).map(slice).collect()
    }

    /// `Bₖ · diag(A[k]) / unit`.
    fn weighted(&self, k: usize, unit: f64) -> Matrix {
        let scores = Vec::from_iter(self.scores.row(k).iter().map(|score| score / unit));
        point::scaled(&self.profiles[k], &scores)
    }
}
