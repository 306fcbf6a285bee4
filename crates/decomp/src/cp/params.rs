//! The parameters of a CP fit, and its result.

mod constraints;

use polyad_tensor_core::{Matrix, MatrixRef, Observer, Real, Stop, memory};

use super::{Constraint, Divergence};
use crate::error::{check_mode, check_parameter, check_shape, check_tolerance};
use crate::{Cp, EmptySlice, Error, Result};

/// Where a CP fit starts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CpStart {
    /// Tries all the other starts that apply, and keeps the best. A large tensor is compressed
    /// first.
    #[default]
    Auto,
    /// Random factors.
    Random,
    /// The leading singular vectors of each unfolding, with random columns where they are too few.
    Svd,
    /// The eigenvectors of a pencil of two slices (Jennrich's method), which is exact without
    /// noise. It needs three modes, of which two, or two groups, are as large as the rank;
    /// [`Svd`](Self::Svd) stands in where it does not apply.
    Gevd,
}

/// The optimiser of a CP fit.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CpSolver {
    /// Extrapolated ALS, then Levenberg-Marquardt if progress is slow and that method applies. With
    /// gaps, the rows of the factors are shrunk towards their mean by variational EM. Components
    /// that would grow without bound are held back by a penalty. The other solvers are plain least
    /// squares.
    #[default]
    Auto,
    /// Plain alternating least squares; hierarchical in non-negative modes.
    Als,
    /// ALS that also tries a longer step along the last sweep's direction.
    ExtrapolatedAls,
    /// Damped Gauss-Newton on all factors at once, which crosses the swamps where nearly parallel
    /// columns stall ALS. It needs a tensor without gaps, and no non-negative mode.
    LevenbergMarquardt,
}

/// The parameters of a CP decomposition. Start from [`Cp::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct CpParams {
    pub(super) rank: usize,
    pub(super) start: CpStart,
    pub(super) solver: CpSolver,
    pub(super) restarts: Option<usize>,
    pub(super) warm_start: Option<Cp>,
    pub(super) fixed: Vec<(usize, Matrix)>,
    /// `None` stands for all modes.
    pub(super) nonnegative: Option<Vec<usize>>,
    pub(super) constraints: Vec<(usize, Constraint)>,
    pub(super) positions: Vec<(usize, Vec<f64>)>,
    pub(super) ridge: f64,
    pub(super) max_sweeps: usize,
    /// Whether the fit only has to tell the least error of its rank, roughly.
    pub(super) is_brief: bool,
    pub(super) tolerance: f64,
    /// Whether a large fit may end above the tolerance, once more sweeps no longer matter.
    pub(super) stops_early: bool,
    pub(super) seed: u64,
    pub(super) missing: bool,
    pub(super) observer: Observer,
}

/// A CP decomposition, and how its fit went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct CpFit<T: Real = f64> {
    /// The decomposition, in [canonical](Cp::canonical) form. Fixed factors keep their order and
    /// signs instead.
    pub model: Cp<T>,
    /// `‖X − X̂‖/‖X‖` over the observed entries.
    pub error: f64,
    /// The number of sweeps and Levenberg-Marquardt steps that led to the model.
    pub sweeps: usize,
    /// Why the fit stopped.
    pub stop: Stop,
    /// The mean [factor match](Cp::factor_match) between the model and the results of the other
    /// starts, if there were any. Near 1, all starts found the same components.
    pub agreement: Option<f64>,
    /// A warning: two large components cancel, so they should not be interpreted.
    pub divergence: Option<Divergence>,
    /// The weight `μ` of the penalty `μ·Σ λᵣ²` that kept components from growing without bound, or
    /// 0 if none did.
    pub penalty: f64,
    /// The slices without an observed entry. Each got the mean row of its factor.
    pub empty_slices: Vec<EmptySlice>,
}

impl Cp {
    /// The default parameters for `rank` components, which may exceed the size of any mode.
    pub fn params(rank: usize) -> CpParams {
        CpParams {
            rank,
            start: CpStart::Auto,
            solver: CpSolver::Auto,
            restarts: None,
            warm_start: None,
            fixed: Vec::new(),
            nonnegative: Some(Vec::new()),
            constraints: Vec::new(),
            positions: Vec::new(),
            ridge: 0.0,
            max_sweeps: 2000,
            is_brief: false,
            tolerance: 1e-9,
            stops_early: true,
            seed: 0,
            missing: false,
            observer: Observer::default(),
        }
    }
}

impl CpParams {
    /// How the first factors are found. Default: [`CpStart::Auto`].
    pub fn start(self, start: CpStart) -> Self {
        Self { start, ..self }
    }

    /// The optimiser. Default: [`CpSolver::Auto`].
    pub fn solver(self, solver: CpSolver) -> Self {
        Self { solver, ..self }
    }

    /// How many further random starts to try. Default: 6 with [`CpStart::Auto`], or 2 for a sparse
    /// tensor of over 50,000 entries; otherwise none.
    pub fn restarts(self, restarts: usize) -> Self {
        Self {
            restarts: Some(restarts),
            ..self
        }
    }

    /// Starts from `model`. If it has fewer components than the rank, the rest start small and
    /// random.
    pub fn warm_start<T: Real>(self, model: &Cp<T>) -> Self {
        let model = Cp {
            weights: polyad_tensor_core::vector::cast(&model.weights),
            factors: model.factors.iter().map(Matrix::cast).collect(),
            forms: model.forms.clone(),
        };
        Self {
            warm_start: Some(model),
            ..self
        }
    }

    /// Fixes the `Iₙ × rank` factor of `mode`, up to the lengths of its columns. At least one mode
    /// must stay free.
    pub fn fixed<T: Real>(mut self, mode: usize, factor: MatrixRef<'_, T>) -> Self {
        self.fixed.retain(|&(other, _)| other != mode);
        self.fixed.push((mode, factor.to_matrix().into_cast()));
        self
    }

    /// Whether every free factor must be non-negative. Default: false.
    pub fn nonnegative(self, nonnegative: bool) -> Self {
        Self {
            nonnegative: (!nonnegative).then(Vec::new),
            ..self
        }
    }

    /// Makes only the factors of `modes` non-negative.
    pub fn nonnegative_modes(self, modes: impl Into<Vec<usize>>) -> Self {
        Self {
            nonnegative: Some(modes.into()),
            ..self
        }
    }

    /// Adds `ridge · Σ ‖Aₙ‖²` to the squared error, over the free factors with the weights spread
    /// evenly among them. A positive ridge takes the place of the shrinkage and the penalty that
    /// [`CpSolver::Auto`] learns. Default: 0.
    pub fn ridge(self, ridge: f64) -> Self {
        Self { ridge, ..self }
    }

    /// The most sweeps and steps from one start. Holding back components that diverge takes
    /// more. Default: 2000.
    pub fn max_sweeps(self, max_sweeps: usize) -> Self {
        Self { max_sweeps, ..self }
    }

    /// Stop once a sweep lowers the error by less than this share of it; 0 runs all sweeps.
    ///
    /// By default the share is 1e-9, and [`CpSolver::Auto`] also stops on a large dense tensor
    /// without gaps once several sweeps together gain next to nothing.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self {
            tolerance,
            stops_early: false,
            ..self
        }
    }

    /// The seed of the starts. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Whether NaN marks a gap, instead of being an error, and whether the absent entries of a sparse
    /// tensor are gaps, instead of zeros. Default: false.
    pub fn missing(self, missing: bool) -> Self {
        Self { missing, ..self }
    }

    /// An observer that sees the error after each sweep, and can cancel the fit.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Whether the fit guards against what plain least squares does in gaps and without an optimum.
    pub(super) fn is_guarded(&self) -> bool {
        self.solver == CpSolver::Auto && self.ridge == 0.0 && !self.is_brief
    }

    /// Whether a large fit ends once it creeps. The other solvers are plain, and cross swamps slowly.
    pub(super) fn may_stop_early(&self) -> bool {
        self.stops_early && self.solver == CpSolver::Auto
    }

    /// Checks that there is room for the 16 copies of the factors, or of their Gram matrices, that
    /// the solvers may hold.
    pub(crate) fn check_size(&self, shape: &[usize]) -> Result<()> {
        let rows = shape.iter().sum();
        memory::checked_len::<[f64; 16]>(&[self.rank, self.rank.max(rows)])?;
        Ok(())
    }

    pub(crate) fn check(&self, shape: &[usize]) -> Result<()> {
        if self.rank == 0 {
            return Err(Error::ZeroRank);
        }
        check_tolerance(self.tolerance)?;
        check_parameter(
            "the ridge",
            self.ridge,
            self.ridge >= 0.0,
            "finite and not negative",
        )?;
        self.nonnegative
            .iter()
            .flatten()
            .try_for_each(|&mode| check_mode(mode, shape.len()))?;
        for (mode, factor) in &self.fixed {
            check_mode(*mode, shape.len())?;
            let expected = [shape[*mode], self.rank];
            if factor.shape() != expected {
                return Err(Error::FactorShape {
                    mode: *mode,
                    expected,
                    found: factor.shape(),
                });
            }
            if !factor.is_finite() || factor.column_norms().contains(&0.0) {
                return Err(Error::Unsupported(
                    "a fixed factor must be finite, and have no zero column",
                ));
            }
        }
        if !shape.is_empty() && self.fixed.len() == shape.len() {
            return Err(Error::Unsupported(
                "every factor is fixed; leave at least one mode free",
            ));
        }
        self.check_constraints(shape)?;
        let Some(model) = &self.warm_start else {
            return Ok(());
        };
        if model.rank() > self.rank {
            return Err(Error::Unsupported(
                "the warm start has more components than the rank",
            ));
        }
        check_shape(&model.shape(), shape, None)
    }

    pub(super) fn fixed_factor(&self, mode: usize) -> Option<&Matrix> {
        self.fixed
            .iter()
            .find(|(other, _)| *other == mode)
            .map(|(_, factor)| factor)
    }
}
