//! A cross-moment as passes over the samples.

use polyad_tensor_core::passes::{Plan, Step};
use polyad_tensor_core::{Matrix, Tensor, memory};

use super::controls::{Controls, Descent};
use super::sums::Pass;
use crate::error::check_order;
use crate::{CrossMoments, Error, Result, SteinMoment, SteinMomentParams, SteinSums};

/// The steps towards the quadratic control variate. For Gaussian inputs the first nearly reaches
/// it.
const DESCENT_STEPS: usize = 3;

/// Computes a [`SteinMoment`] in passes, for samples that come in batches or lie in several places.
///
/// ```
/// use polyad_moments::tensor_core::{Matrix, Random, passes};
/// use polyad_moments::{Gaussian, Labels, ScoreFunction, SteinMoment};
///
/// let (x, score): (Matrix, _) = (
///     Random::new(0).normal_matrix(100, 2)?,
///     Gaussian::standard(2)?,
/// );
/// let y = Vec::from_iter(x.iter_rows().map(|x| x[0].sin()));
/// let batches = || {
///     [0..30, 30..100].map(|rows| {
///         (
///             &score as &dyn ScoreFunction,
///             x.view().row_range(rows.clone()),
///             Labels::from(&y[rows]),
///         )
///     })
/// };
/// let params = SteinMoment::params(3);
/// let entry = [0, 0, 0, 0];
/// assert!(
///     (passes::run(params.plan()?, batches)?.moment[entry]
///         - params.fit(&score, x.view(), &y)?.moment[entry])
///         .abs()
///         < 1e-12
/// );
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct SteinPlan {
    empty: SteinSums,
    /// The degrees below this may be removed.
    degrees: usize,
    descent: Option<Descent>,
    noise: Vec<f64>,
}

impl SteinMomentParams {
    /// Starts a fit in passes, and returns the plan of its first pass.
    ///
    /// # Errors
    /// An order that is not 1, 2 or 3.
    pub fn plan(&self) -> Result<SteinPlan> {
        check_order(self.order, 3)?;
        let empty = SteinSums {
            order: self.order,
            projection: self.projection.clone(),
            seed: self.seed,
            pass: Pass::Linear,
            count: 0,
            moments: CrossMoments::new(2)?,
            sums: Vec::new(),
        };
        Ok(SteinPlan {
            empty,
            degrees: if self.control_variates { self.order } else { 0 },
            descent: None,
            noise: Vec::new(),
        })
    }
}

impl SteinPlan {
    pub(super) fn is_last(&self) -> bool {
        matches!(self.empty.pass, Pass::Moment(..))
    }

    pub(super) fn conclude(&self, sums: &SteinSums) -> Result<SteinMoment> {
        let Pass::Moment(controls, degrees) = self.empty.pass.clone() else {
            unreachable!("only the last pass concludes")
        };
        let moment = Tensor::from_vec(
            &[
                &[controls.outputs()][..],
                &vec![controls.inputs(); sums.order],
            ]
            .concat(),
            sums.sums.clone(),
        )?;
        Ok(SteinMoment {
            moment: moment.rescale(1.0 / sums.count as f64)?,
            noise: self.noise.clone(),
            degrees,
            controls,
        })
    }

    fn after_linear(&mut self, sums: &SteinSums) -> Result<Pass> {
        let controls = Controls::new(&sums.moments)?;
        memory::checked_len::<[f64; 4]>(
            &[
                &[controls.outputs()][..],
                &vec![controls.inputs(); sums.order],
            ]
            .concat(),
        )?;
        // A polynomial with nearly as many terms as there are samples would take the signal with
        // it.
        let size = controls.size() as u64;
        self.degrees = self.degrees.min(
            [1, size, size * (size + 1) / 2]
                .iter()
                .filter(|&&terms| sums.count >= 2 * terms)
                .count(),
        );
        Ok(if self.degrees == 3 {
            Pass::Quadratic(controls, None)
        } else {
            Pass::Variance(controls)
        })
    }

    fn after_quadratic(&mut self, mut controls: Controls, sums: &SteinSums) -> Result<Pass> {
        let means = Matrix::from_vec(
            controls.outputs() * controls.size(),
            controls.size(),
            sums.sums
                .iter()
                .map(|sum| sum / sums.count as f64)
                .collect(),
        )?;
        let descent = match &mut self.descent {
            Some(descent) => {
                descent.step(&means);
                descent
            }
            none => none.insert(Descent::new(means)?),
        };
        if descent.steps < DESCENT_STEPS {
            return Ok(Pass::Quadratic(controls, Some(descent.direction.clone())));
        }
        controls.quadratic = Some(descent.solution.clone());
        Ok(Pass::Variance(controls))
    }

    fn after_variance(&mut self, controls: Controls, sums: &SteinSums) -> Result<Pass> {
        let choose = |squares: &[f64]| {
            let level = (0..=self.degrees)
                .rev()
                .min_by(|&a, &b| squares[a].total_cmp(&squares[b]))
                .unwrap_or(0);
            (
                level.checked_sub(1),
                (0..sums.order).fold(squares[level].sqrt() / sums.count as f64, |noise, _| {
                    noise * controls.unit()
                }),
            )
        };
        let (degrees, noise) = sums.sums.chunks_exact(sums.order + 1).map(choose).unzip();
        self.noise = noise;
        crate::samples::check_range(&self.noise)?;
        Ok(Pass::Moment(controls, degrees))
    }
}

impl Plan for SteinPlan {
    type Statistics = SteinSums;
    type Output = SteinMoment;

    fn start(&self) -> SteinSums {
        self.empty.clone()
    }

    fn step(mut self, sums: SteinSums) -> Result<Step<Self, SteinMoment>> {
        self.empty.check_same_pass(&sums)?;
        if sums.count == 0 {
            return Err(Error::NoSamples);
        }
        self.empty.pass = match self.empty.pass.clone() {
            Pass::Linear => self.after_linear(&sums)?,
            Pass::Quadratic(controls, _) => self.after_quadratic(controls, &sums)?,
            Pass::Variance(controls) => self.after_variance(controls, &sums)?,
            Pass::Moment(..) => return self.conclude(&sums).map(Step::Done),
        };
        Ok(Step::Again(self))
    }
}
