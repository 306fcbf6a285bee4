//! The constraints of each mode, as the solvers apply them.
//!
//! A penalty on a column is multiplied by the lengths of its component's other columns. Otherwise
//! the fit would evade it by moving length to those.

use polyad_tensor_core::Matrix;

use super::bound;
use super::columns::Demands;
use super::smooth::Roughness;
use super::system::System;
use crate::cp::solve::role::Role;
use crate::{Constraint, CpParams, Result};

/// The passes over the columns in one update.
const COLUMN_PASSES: usize = 3;
/// Even without noise, entries below this share of the largest are set to zero in a sparse column.
const LEAST_THRESHOLD: f64 = 1e-7;

#[derive(Clone)]
pub(in crate::cp::solve) struct Rules {
    modes: Vec<Option<Rule>>,
}

#[derive(Clone)]
struct Rule {
    constraints: Vec<Constraint>,
    nonnegative: bool,
    /// The indices by rising position.
    order: Vec<usize>,
    roughness: Roughness,
    /// One for each component. All are zero until the noise is known.
    strengths: Vec<Strength>,
}

/// The weights of the penalties on a column whose partners have unit length.
#[derive(Clone, Copy, Default)]
struct Strength {
    smoothing: f64,
    threshold: f64,
}

/// The two penalties on a component, of degree 2 and 1 in each of its columns.
#[derive(Clone, Copy, Default)]
struct Penalty {
    roughness: f64,
    lasso: f64,
}

impl Rules {
    pub(in crate::cp::solve) fn new(params: &CpParams, shape: &[usize], roles: &[Role]) -> Self {
        let rule = |mode: usize| {
            let given = params.positions.iter().find(|(other, _)| *other == mode);
            let position =
                |index: usize| given.map_or(index as f64, |(_, positions)| positions[index]);
            let mut order = Vec::from_iter(0..shape[mode]);
            order.sort_by(|&i, &j| position(i).total_cmp(&position(j)));
            Rule {
                constraints: params.constraints_on(mode).collect(),
                nonnegative: roles[mode] == Role::Nonnegative,
                roughness: Roughness::new(&Vec::from_iter(
                    order.iter().map(|&index| position(index)),
                )),
                order,
                strengths: vec![Strength::default(); params.rank],
            }
        };
        Self {
            modes: (0..shape.len())
                .map(|mode| params.is_shaped(mode).then(|| rule(mode)))
                .collect(),
        }
    }

    fn constraints(&self) -> impl Iterator<Item = &Constraint> {
        self.modes
            .iter()
            .flatten()
            .flat_map(|rule| &rule.constraints)
    }

    /// Whether some factors are ruled out, beyond negative ones.
    pub(super) fn has_shape(&self) -> bool {
        use Constraint::{Orthogonal, Simplex, Unimodal};
        self.constraints()
            .any(|constraint| matches!(constraint, Unimodal | Orthogonal | Simplex))
    }

    pub(super) fn has_penalty(&self) -> bool {
        use Constraint::{Smooth, Sparse};
        self.constraints()
            .any(|constraint| matches!(constraint, Smooth(_) | Sparse(_)))
    }

    pub(in crate::cp::solve) fn binds(&self, mode: usize) -> bool {
        self.modes[mode].is_some()
    }

    /// Whether the lengths of the columns of `mode` are free to change.
    pub(in crate::cp::solve) fn is_scalable(&self, mode: usize) -> bool {
        self.modes[mode]
            .as_ref()
            .is_none_or(|rule| !rule.has(Constraint::Simplex))
    }

    /// Takes each factor to an allowed one nearby.
    pub(in crate::cp::solve) fn project(&self, factors: &mut [Matrix]) -> Result<()> {
        for (rule, factor) in self.modes.iter().zip(factors) {
            if let Some(rule) = rule {
                let unpenalized = vec![Strength::default(); factor.cols()];
                rule.improve(
                    factor,
                    &System::distance_from(factor)?,
                    &unpenalized,
                    Effort::Once,
                )?;
            }
        }
        Ok(())
    }

    /// Lowers `system` and the penalties over the allowed factors of `mode`, which it
    /// [binds](Self::binds).
    pub(in crate::cp::solve) fn improve(
        &self,
        mode: usize,
        factors: &mut [Matrix],
        system: &System,
        thorough: bool,
    ) -> Result<()> {
        let rule = self.modes[mode].as_ref().expect("the mode has a rule");
        let strengths = rule.strengths_beside(&partner_lengths(factors, mode));
        let effort = if thorough {
            Effort::Full
        } else {
            Effort::Sweep
        };
        rule.improve(&mut factors[mode], system, &strengths, effort)
    }

    /// The sum of all penalties.
    pub(in crate::cp::solve) fn penalty(&self, factors: &[Matrix]) -> f64 {
        let penalties = self.penalties(factors, None);
        penalties
            .iter()
            .map(|penalty| penalty.roughness + penalty.lasso)
            .sum()
    }

    /// The ridge on each column of `mode` that bounds the penalties of the other modes from above,
    /// and touches them at the present factors.
    pub(in crate::cp::solve) fn ridges(&self, factors: &[Matrix], mode: usize) -> Vec<f64> {
        let ridge = |(penalty, length): (Penalty, f64)| {
            (penalty.roughness + penalty.lasso / 2.0) / (length * length).max(f64::MIN_POSITIVE)
        };
        let penalties = self.penalties(factors, Some(mode));
        penalties
            .into_iter()
            .zip(factors[mode].column_norms())
            .map(ridge)
            .collect()
    }

    /// The penalties on each component, from all modes but `skipped`.
    fn penalties(&self, factors: &[Matrix], skipped: Option<usize>) -> Vec<Penalty> {
        let mut penalties = vec![Penalty::default(); factors[0].cols()];
        for (mode, rule) in self.modes.iter().enumerate() {
            let Some(rule) = rule.as_ref().filter(|_| Some(mode) != skipped) else {
                continue;
            };
            let strengths = rule.strengths_beside(&partner_lengths(factors, mode));
            for (r, (penalty, strength)) in penalties.iter_mut().zip(strengths).enumerate() {
                let values = rule.column(&factors[mode], r);
                penalty.roughness += strength.smoothing * rule.roughness.of(&values);
                penalty.lasso +=
                    2.0 * strength.threshold * values.iter().map(|value| value.abs()).sum::<f64>();
            }
        }
        penalties
    }

    /// Sets the strengths of `mode` from its `system` at a fit without penalties, whose readings
    /// have the variance `noise`.
    pub(super) fn set_strengths(
        &mut self,
        mode: usize,
        system: &System,
        factors: &[Matrix],
        noise: f64,
    ) {
        let Some(rule) = &mut self.modes[mode] else {
            return;
        };
        let size = rule.order.len() as f64;
        let partners = partner_lengths(factors, mode).into_iter().enumerate();
        for (r, partners) in partners.filter(|(_, partners)| partners.powi(2).is_normal()) {
            let column = system.column(&factors[mode], r, &rule.order);
            let curvature = column.curvatures.iter().sum::<f64>() / size;
            let largest = column
                .pulls
                .iter()
                .fold(0.0, |largest: f64, pull| largest.max(pull.abs()));
            for constraint in &rule.constraints {
                match *constraint {
                    Constraint::Smooth(given) => {
                        let weight = given.unwrap_or_else(|| {
                            rule.roughness.likeliest_weight(&column, curvature, noise)
                        });
                        rule.strengths[r].smoothing = weight * curvature / (partners * partners);
                    }
                    Constraint::Sparse(given) => {
                        // The largest of so many draws of noise (Donoho and Johnstone, 1994).
                        let universal = (2.0 * size.ln() * noise * curvature).sqrt();
                        let share =
                            given.unwrap_or((universal / largest).clamp(LEAST_THRESHOLD, 0.5));
                        rule.strengths[r].threshold = if largest > 0.0 {
                            share * largest / partners
                        } else {
                            0.0
                        };
                    }
                    _ => {}
                }
            }
        }
    }
}

/// How far to go towards the best allowed factor.
#[derive(Clone, Copy, PartialEq)]
enum Effort {
    /// The columns do not interact, so one pass is exact.
    Once,
    /// Most of what one sweep can gain.
    Sweep,
    Full,
}

impl Rule {
    fn has(&self, constraint: Constraint) -> bool {
        self.constraints.contains(&constraint)
    }

    fn column(&self, factor: &Matrix, r: usize) -> Vec<f64> {
        self.order.iter().map(|&index| factor[[index, r]]).collect()
    }

    /// The strengths for columns whose partners have these products of `lengths`.
    fn strengths_beside(&self, lengths: &[f64]) -> Vec<Strength> {
        let scaled = |(strength, length): (&Strength, &f64)| Strength {
            smoothing: strength.smoothing * length * length,
            threshold: strength.threshold * length,
        };
        self.strengths.iter().zip(lengths).map(scaled).collect()
    }

    fn improve(
        &self,
        factor: &mut Matrix,
        system: &System,
        strengths: &[Strength],
        effort: Effort,
    ) -> Result<()> {
        match (
            self.has(Constraint::Simplex),
            self.has(Constraint::Orthogonal),
            effort,
        ) {
            (true, _, Effort::Once) => bound::simplex(factor, system, 0, 0.0),
            (true, _, Effort::Sweep) => bound::simplex(factor, system, 10, 1e-2),
            (true, _, Effort::Full) => bound::simplex(factor, system, 20_000, 1e-30),
            (_, true, _) if self.nonnegative => bound::disjoint(factor, system),
            (_, true, _) => bound::orthogonal(factor, system)?,
            (_, _, Effort::Once) => self.pass(factor, system, strengths),
            _ => (0..COLUMN_PASSES).for_each(|_| self.pass(factor, system, strengths)),
        }
        Ok(())
    }

    /// Hierarchical ALS: each column in turn becomes the best that is allowed.
    fn pass(&self, factor: &mut Matrix, system: &System, strengths: &[Strength]) {
        for (r, strength) in strengths.iter().enumerate() {
            let demands = Demands {
                nonnegative: self.nonnegative,
                unimodal: self.has(Constraint::Unimodal),
                threshold: strength.threshold,
                smoothing: (strength.smoothing > 0.0)
                    .then_some((&self.roughness, strength.smoothing)),
            };
            let values = demands.solve(
                &system.column(factor, r, &self.order),
                self.column(factor, r),
            );
            for (&index, value) in self.order.iter().zip(values) {
                factor[[index, r]] = value;
            }
        }
    }
}

/// For each component, the product of the lengths of its columns outside `mode`.
fn partner_lengths(factors: &[Matrix], mode: usize) -> Vec<f64> {
    let mut products = vec![1.0; factors[0].cols()];
    for factor in factors[..mode].iter().chain(&factors[mode + 1..]) {
        let pairs = products.iter_mut().zip(factor.column_norms());
        pairs.for_each(|(product, length)| *product *= length);
    }
    products
}
