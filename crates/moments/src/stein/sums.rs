//! What each pass of a cross-moment adds up.

use std::ops::Range;

use polyad_tensor_core::parallel::steps;
use polyad_tensor_core::passes::{Statistics, Update};
use polyad_tensor_core::{Matrix, MatrixRef, Random, record, vector};
use serde::{Deserialize, Serialize};

use super::controls::{Controls, evaluate};
use crate::error::{check_model, check_order};
use crate::sums::powers;
use crate::{CrossMoments, Error, Labels, Projection, Result, ScoreFunction, samples};

/// The entries of projected samples that are held at once.
const BLOCK: usize = 1 << 19;
/// The pairs of vectors on which the norm of a score is estimated.
const PROBES: usize = 2;

/// The mergeable sums of one pass of a [`SteinPlan`](crate::SteinPlan).
#[derive(Debug, Clone, PartialEq)]
pub struct SteinSums {
    pub(super) order: usize,
    pub(super) projection: Option<Projection>,
    pub(super) seed: u64,
    pub(super) pass: Pass,
    pub(super) count: u64,
    /// Of the first pass.
    pub(super) moments: CrossMoments,
    /// Of the others. Empty without samples.
    pub(super) sums: Vec<f64>,
}

/// Files hold these variants by their places.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Pass {
    /// The moments that give the linear control variate.
    Linear,
    /// `p·u⊗u`, where `p` is the given quadratics or else what the linear part leaves of `y`.
    Quadratic(Controls, Option<Matrix>),
    /// `r²·‖Sₘ/unitᵐ‖²` for each output, with no polynomial removed and then with each degree below
    /// the order.
    Variance(Controls),
    /// `r ⊗ Sₘ`, with these degrees removed.
    Moment(Controls, Vec<Option<usize>>),
}

record!(
    SteinSums {
        order: usize,
        projection: Option<Projection>,
        seed: u64,
        pass: Pass,
        count: u64,
        moments: CrossMoments,
        sums: Vec<f64>,
    }
    => |order, projection, seed, pass, count, moments, sums| {
        SteinSums {
            order,
            projection,
            seed,
            pass,
            count,
            moments,
            sums,
        }
        .checked()
    }
);

impl SteinSums {
    fn checked(self) -> Result<Self> {
        check_order(self.order, 3)?;
        let sums = |valid: bool, c: &Controls, size: usize, power: usize| {
            valid
                && size
                    .checked_pow(power as u32)
                    .and_then(|len| len.checked_mul(c.outputs()))
                    == Some(self.sums.len())
                || valid && self.count == 0 && self.sums.is_empty()
        };
        let valid = match &self.pass {
            Pass::Linear => self.sums.is_empty() && self.count == self.moments.count(),
            Pass::Quadratic(c, direction) => sums(c.is_valid(direction.as_ref()), c, c.size(), 2),
            Pass::Variance(c) => sums(c.is_valid(None), c, self.order + 1, 1),
            Pass::Moment(c, degrees) => sums(
                c.is_valid(None) && degrees.len() == c.outputs(),
                c,
                c.inputs(),
                self.order,
            ),
        };
        check_model("the sums of a cross-moment", valid, &[&self.sums]).map(|()| self)
    }

    /// Adds the rows of `x` with their labels. Every call must be given the same `score`.
    ///
    /// # Errors
    /// Sizes that disagree; a number that is not finite; a class that the first pass did not see.
    pub fn update<'a>(
        &mut self,
        score: &dyn ScoreFunction,
        x: MatrixRef<'_>,
        y: impl Into<Labels<'a>>,
    ) -> Result<()> {
        let y = y.into();
        samples::check_width(
            x,
            self.projection
                .as_ref()
                .map_or(score.dimension(), Projection::inputs),
        )?;
        samples::check_columns(
            "projected samples",
            score.dimension(),
            self.projection
                .as_ref()
                .map_or(x.cols(), Projection::outputs),
        )?;
        y.check(x.rows())?;
        let mut next = self.clone();
        let outputs = match &self.pass {
            Pass::Linear => y.outputs(None)?,
            Pass::Quadratic(controls, _) | Pass::Variance(controls) | Pass::Moment(controls, _) => {
                samples::check_columns("samples", controls.inputs(), score.dimension())?;
                samples::check_columns(
                    "labels",
                    controls.outputs(),
                    y.outputs(Some(controls.outputs()))?,
                )
                .map(|()| controls.outputs())?
            }
        };
        for rows in Self::blocks(score, x.rows()) {
            let z = self.inputs(score, x, rows.clone())?;
            match (&self.pass, y) {
                (Pass::Linear, Labels::Classes(classes)) => {
                    next.moments.update(z.view(), &classes[rows])?
                }
                (Pass::Linear, Labels::Values(values)) => {
                    next.moments.update(z.view(), values.row_range(rows))?
                }
                _ => next.add(&self.terms(score, &z, y.rows(rows, outputs)?)?)?,
            }
        }
        *self = Self {
            count: self.count.saturating_add(x.rows() as u64),
            ..next
        };
        Ok(())
    }

    pub(super) fn blocks(
        score: &dyn ScoreFunction,
        count: usize,
    ) -> impl Iterator<Item = Range<usize>> + use<> {
        steps(
            0..count,
            (BLOCK / score.dimension().max(16)).next_multiple_of(8 * samples::PANEL),
        )
    }

    /// These `rows` as the score sees them: projected, and with its noise. Each row has the same
    /// noise in every pass.
    pub(super) fn inputs(
        &self,
        score: &dyn ScoreFunction,
        x: MatrixRef<'_>,
        rows: Range<usize>,
    ) -> Result<Matrix> {
        let x = x.row_range(rows.clone());
        let is_smoothed = score.draw_noise(&mut Random::new(0)).is_some();
        samples::map(x.rows(), score.dimension(), |panel| {
            let part = x.row_range(panel.clone());
            let mut z = self
                .projection
                .as_ref()
                .map_or_else(|| part.try_to_matrix(), |map| map.apply(part))?;
            for (row, index) in z.iter_rows_mut().zip(panel).filter(|_| is_smoothed) {
                // Shards all count their rows from 0, and rows can be equal, so both place and
                // entries pick the noise.
                let entries = (0..x.cols()).map(|j| x[[index, j]].to_bits());
                let seed = entries.fold(self.seed, |seed, bits| {
                    (seed ^ bits)
                        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
                        .rotate_left(29)
                });
                let noise = score.draw_noise(&mut Random::stream(
                    seed,
                    self.count.wrapping_add((rows.start + index) as u64),
                ));
                row.iter_mut()
                    .zip(noise.unwrap_or_default())
                    .for_each(|(entry, noise)| *entry += noise);
            }
            Ok(z)
        })
    }

    /// The labels of a block, less the polynomials of the last pass.
    pub(super) fn residuals(&self, z: &Matrix, y: &Matrix) -> Result<Matrix> {
        let Pass::Moment(controls, degrees) = &self.pass else {
            return Ok(y.clone());
        };
        let part =
            |rows: &Matrix, range: &Range<usize>| rows.view().row_range(range.clone()).to_matrix();
        samples::map(z.rows(), y.cols(), |rows| {
            controls.residuals(&part(z, &rows), part(y, &rows), degrees)
        })
    }

    fn terms(&self, score: &dyn ScoreFunction, z: &Matrix, y: Matrix) -> Result<Vec<f64>> {
        let outputs = y.cols();
        let panel =
            |rows: Range<usize>| [z, &y].map(|all| all.view().row_range(rows.clone()).to_matrix());
        match &self.pass {
            Pass::Quadratic(controls, direction) => {
                let [packed] = samples::sum(
                    z.rows(),
                    [powers::packed_shape(controls.size(), 2, outputs)],
                    |rows, [packed]| {
                        let [z, y] = panel(rows);
                        let u = controls.design(&z)?;
                        let weights = direction.as_ref().map_or_else(
                            || controls.residuals(&z, y, &vec![Some(1); outputs]),
                            |stack| evaluate(stack, &u),
                        )?;
                        Ok::<_, Error>(powers::add(packed, &u, &weights, 2)?)
                    },
                )?;
                Ok(powers::unpack(&packed, controls.size(), 2)?.into_vec())
            }
            Pass::Variance(controls) => {
                let [sums] =
                    samples::sum(z.rows(), [[self.order + 1, outputs]], |rows, [sums]| {
                        let [z, y] = panel(rows);
                        let norms = squared_norms(score, self.order, z.view(), controls.unit())?;
                        for (level, sum) in sums.iter_rows_mut().enumerate() {
                            let residuals = controls.residuals(
                                &z,
                                y.clone(),
                                &vec![level.checked_sub(1); outputs],
                            )?;
                            vector::add_scaled(
                                sum,
                                1.0,
                                &samples::mapped(residuals, |r| r * r).t().matvec(&norms)?,
                            );
                        }
                        Ok::<_, Error>(())
                    })?;
                Ok(sums.t().to_matrix().into_vec())
            }
            _ => Ok(score
                .dense(self.order, z.view(), self.residuals(z, &y)?.view())?
                .into_vec()),
        }
    }

    fn add(&mut self, terms: &[f64]) -> Result<()> {
        self.sums.resize(self.sums.len().max(terms.len()), 0.0);
        self.sums
            .iter_mut()
            .zip(terms)
            .for_each(|(sum, term)| *sum += term);
        Ok(samples::check_range(&self.sums)?)
    }

    /// Adds the samples of `other`.
    ///
    /// # Errors
    /// Sums that another plan, or another pass, started.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.check_same_pass(other)?;
        let mut next = Self {
            count: self.count.saturating_add(other.count),
            ..self.clone()
        };
        next.moments.merge(&other.moments)?;
        next.add(&other.sums).map(|()| *self = next)
    }

    pub(super) fn check_same_pass(&self, other: &Self) -> Result<()> {
        if (self.order, &self.projection, &self.pass)
            == (other.order, &other.projection, &other.pass)
        {
            Ok(())
        } else {
            Err(Error::Unsupported(
                "the sums are of different plans or passes",
            ))
        }
    }
}

/// `‖Sₘ/unitᵐ‖²` at each row, estimated from `‖Sₘ(I, v, w)‖²` on fixed vectors of random signs.
fn squared_norms(
    score: &dyn ScoreFunction,
    order: usize,
    z: MatrixRef<'_>,
    unit: f64,
) -> Result<Vec<f64>> {
    let mut random = Random::new(0);
    let mut norms = vec![0.0; z.rows()];
    let probes = [1, 2 * PROBES, PROBES][order - 1];
    for _ in 0..probes {
        let [v, w] = [(); 2]
            .map(|()| Vec::from_iter((0..z.cols()).map(|_| random.normal().signum() / unit)));
        let half = |sign: f64| {
            score.contracted(
                order,
                z,
                &Vec::from_iter(v.iter().zip(&w).map(|(v, w)| (v + sign * w) / 2.0)),
            )
        };
        let mut images = if order == 3 {
            half(1.0)?
        } else {
            score.contracted(order, z, &v)?
        };
        if order == 3 {
            images.add_scaled(-1.0, &half(-1.0)?);
        }
        vector::scale(images.as_mut_slice(), unit.recip());
        norms
            .iter_mut()
            .zip(images.iter_rows())
            .for_each(|(norm, image)| *norm += vector::dot(image, image) / probes as f64);
    }
    Ok(norms)
}

impl Statistics for SteinSums {
    type Error = Error;

    fn merge(&mut self, other: &Self) -> Result<()> {
        Self::merge(self, other)
    }
}

impl Update<(&dyn ScoreFunction, MatrixRef<'_>, Labels<'_>)> for SteinSums {
    fn update(
        &mut self,
        (score, x, y): (&dyn ScoreFunction, MatrixRef<'_>, Labels<'_>),
    ) -> Result<()> {
        Self::update(self, score, x, y)
    }
}
