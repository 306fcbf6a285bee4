//! Stein cross-moments `E[y ⊗ Sₘ(x)]`.

mod controls;
mod operator;
mod plan;
mod sums;

pub use operator::SteinOperator;
pub use plan::SteinPlan;
use polyad_tensor_core::passes::{Plan, Step};
use polyad_tensor_core::{Matrix, MatrixRef, Observer, Tensor};
pub use sums::SteinSums;

use self::controls::Controls;
use crate::score::Space;
use crate::{Labels, Projection, Result, ScoreFunction};

/// The cross-moment `E[y ⊗ Sₘ(x)]`, which by Stein's identity is the mean `m`-th derivative of
/// `E[y | x]`.
///
/// `Sₘ` is uncorrelated with every polynomial of degree below `m`. So the least-squares fit of such
/// a polynomial is first subtracted from `y`, which keeps the moment's expectation and removes much
/// of its noise. Each output uses the degree that leaves the least noise.
///
/// ```
/// use polyad_moments::{
///     Gaussian, SteinMoment,
///     tensor_core::{Matrix, Random},
/// };
///
/// let x: Matrix = Random::new(0).normal_matrix(20_000, 3)?;
/// let y = Vec::from_iter(x.iter_rows().map(|x| 50.0 + 9.0 * x[2] + x[0] * x[1]));
/// let found = SteinMoment::params(2).fit(&Gaussian::standard(3)?, x.view(), &y)?;
/// assert!((found.moment[[0, 0, 1]] - 1.0).abs() < 0.06 && found.noise[0] < 0.06);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SteinMoment {
    /// The cross-moment, as a tensor `outputs × d × ⋯ × d`.
    pub moment: Tensor,
    /// For each output, an estimate of the norm of the sampling error in its slice of the moment.
    pub noise: Vec<f64>,
    /// For each output, the degree of the polynomial that was removed, if one was.
    pub degrees: Vec<Option<usize>>,
    controls: Controls,
}

/// The parameters of a cross-moment. Start from [`SteinMoment::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct SteinMomentParams {
    order: usize,
    control_variates: bool,
    projection: Option<Projection>,
    seed: u64,
    observer: Observer,
}

impl SteinMoment {
    /// The default parameters for an `order` of 1, 2 or 3.
    pub fn params(order: usize) -> SteinMomentParams {
        SteinMomentParams {
            order,
            control_variates: true,
            projection: None,
            seed: 0,
            observer: Observer::default(),
        }
    }

    /// The moment in the coordinates of `space`.
    pub(crate) fn within(
        space: &Space,
        order: usize,
        x: MatrixRef<'_>,
        y: Labels<'_>,
    ) -> Result<Self> {
        Self::params(order)
            .projection(space.whitening.clone())
            .seed(space.seed)
            .observer(space.observer.clone())
            .fit(&*space.score, x, y)
    }

    /// The deviation of the noise in `moment(v, …, v)` of an `output`, for a unit vector `v` in
    /// whitened coordinates.
    pub(crate) fn deviation(&self, output: usize) -> f64 {
        let order = self.moment.order() - 1;
        let size = self.moment.shape()[1];
        self.noise[output]
            * (0..order)
                .map(|k| (k + 1) as f64 / (size + k) as f64)
                .product::<f64>()
                .sqrt()
    }

    /// The labels `y` of a panel `z`, less the polynomials that were removed.
    pub(crate) fn residuals(&self, z: &Matrix, y: Matrix) -> Result<Matrix> {
        self.controls.residuals(z, y, &self.degrees)
    }
}

impl SteinMomentParams {
    /// Whether to remove polynomials of lower degree from the labels. Default: true.
    pub fn control_variates(self, control_variates: bool) -> Self {
        Self {
            control_variates,
            ..self
        }
    }

    /// Projects the samples first. The score function and the moment then refer to the projected
    /// samples.
    pub fn projection(self, projection: Projection) -> Self {
        Self {
            projection: Some(projection),
            ..self
        }
    }

    /// The seed of the noise that a [smoothed score](ScoreFunction::draw_noise) adds to the
    /// samples. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees the progress, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// The moment of the rows of `x`. It takes three passes, or seven at order 3, and about `N·dᵐ`
    /// flops for each output.
    ///
    /// # Errors
    /// An order that is not 1, 2 or 3; sizes that disagree; a number that is not finite; equal
    /// samples; a moment too large for memory.
    pub fn fit<'a>(
        &self,
        score: &dyn ScoreFunction,
        x: MatrixRef<'_>,
        y: impl Into<Labels<'a>>,
    ) -> Result<SteinMoment> {
        let last = self.last_pass(score, x, y.into())?;
        last.plan.conclude(&last.run(score, x)?)
    }

    /// The moment as an operator that never forms the tensor, for a label of one number per sample.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn operator<'a>(
        &self,
        score: &'a dyn ScoreFunction,
        x: MatrixRef<'a>,
        y: &'a [f64],
    ) -> Result<SteinOperator<'a>> {
        Ok(SteinOperator::new(
            score,
            x,
            y,
            self.last_pass(score, x, y.into())?.plan.start(),
        ))
    }

    /// Runs every pass but the one that sums the moment.
    fn last_pass<'a>(
        &self,
        score: &dyn ScoreFunction,
        x: MatrixRef<'_>,
        y: Labels<'a>,
    ) -> Result<Pending<'a>> {
        let mut pending = Pending {
            plan: self.plan()?,
            y,
        };
        for pass in 0.. {
            self.observer.report(
                "cross-moment",
                pass,
                if self.order == 3 { 7 } else { 3 },
                None,
            )?;
            if pending.plan.is_last() {
                break;
            }
            let sums = pending.run(score, x)?;
            let Step::Again(plan) = pending.plan.step(sums)? else {
                unreachable!("only the last pass concludes")
            };
            pending = Pending { plan, y };
        }
        Ok(pending)
    }
}

struct Pending<'a> {
    plan: SteinPlan,
    y: Labels<'a>,
}

impl Pending<'_> {
    fn run(&self, score: &dyn ScoreFunction, x: MatrixRef<'_>) -> Result<SteinSums> {
        let mut sums = self.plan.start();
        sums.update(score, x, self.y).map(|()| sums)
    }
}
