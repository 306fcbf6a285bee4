//! The constraints that the parameters put on each mode.

use crate::cp::constraint::Constraint;
use crate::error::check_mode;
use crate::{CpParams, CpSolver, Error, Result};

impl CpParams {
    /// Adds a `constraint` on the factor of `mode`. The result satisfies it exactly, also with gaps
    /// and with weights.
    ///
    /// The constrained fit starts from fits that drop every constraint but non-negativity. After a
    /// penalty has shaped the columns, the sizes of the components are fitted again without the
    /// penalty.
    ///
    /// ```
    /// use polyad_decomp::tensor_core::{Random, Tensor};
    /// use polyad_decomp::{Constraint, Cp};
    ///
    /// // One peak in much noise.
    /// let mut random = Random::new(0);
    /// let peak = |time: usize| (-0.02 * (time as f64 - 20.0).powi(2)).exp();
    /// let x = Tensor::from_fn(&[4, 40, 3], |i| peak(i[1]) + 0.3 * random.normal())?;
    ///
    /// let params = Cp::params(1).constrain(1, Constraint::Unimodal);
    /// let fit = params.constrain(1, Constraint::Smooth(None)).fit(x.view())?;
    /// let profile = fit.model.factors()[1].as_slice();
    /// assert!(profile[..18].is_sorted() && profile[22..].iter().rev().is_sorted());
    /// # Ok::<(), polyad_decomp::Error>(())
    /// ```
    pub fn constrain(mut self, mode: usize, constraint: Constraint) -> Self {
        self.constraints.push((mode, constraint));
        self
    }

    /// Where the indices of `mode` lie, such as their times or wavelengths. The positions give the
    /// order in which a column is unimodal, and the spacing at which it is smooth. Default: 0, 1, 2
    /// and so on.
    pub fn positions(mut self, mode: usize, positions: impl Into<Vec<f64>>) -> Self {
        self.positions.retain(|(other, _)| *other != mode);
        self.positions.push((mode, positions.into()));
        self
    }

    pub(in crate::cp) fn constraints_on(
        &self,
        mode: usize,
    ) -> impl Iterator<Item = Constraint> + Clone {
        let own = self
            .constraints
            .iter()
            .filter(move |(other, _)| *other == mode);
        own.map(|&(_, constraint)| constraint)
    }

    pub(in crate::cp) fn has(&self, mode: usize, constraint: Constraint) -> bool {
        self.constraints.contains(&(mode, constraint))
    }

    pub(in crate::cp) fn is_nonnegative(&self, mode: usize) -> bool {
        let modes = self.nonnegative.as_ref();
        modes.is_none_or(|modes| modes.contains(&mode))
            || self.has(mode, Constraint::Nonnegative)
            || self.has(mode, Constraint::Simplex)
    }

    /// Whether `mode` has a constraint other than non-negativity.
    pub(in crate::cp) fn is_shaped(&self, mode: usize) -> bool {
        self.constraints_on(mode)
            .any(|constraint| constraint != Constraint::Nonnegative)
    }

    pub(in crate::cp) fn has_shaped_mode(&self) -> bool {
        self.constraints
            .iter()
            .any(|&(mode, _)| self.is_shaped(mode))
    }

    /// These parameters with no constraint but non-negativity.
    pub(in crate::cp) fn relaxed(&self) -> Self {
        let modes = self.constraints.iter().map(|&(mode, _)| mode);
        let signed = modes.filter(|&mode| self.is_nonnegative(mode));
        Self {
            constraints: signed.map(|mode| (mode, Constraint::Nonnegative)).collect(),
            ..self.clone()
        }
    }

    pub(in crate::cp) fn check_constraints(&self, shape: &[usize]) -> Result<()> {
        for &(mode, constraint) in &self.constraints {
            check_mode(mode, shape.len())?;
            constraint.check_strength()?;
            let refuse = |reason: String| {
                Err(Error::Constraint {
                    mode,
                    constraint,
                    reason,
                })
            };
            if self.fixed_factor(mode).is_some() {
                return refuse("its factor is fixed".to_owned());
            }
            for other in self.constraints_on(mode) {
                if let Some(reason) = constraint.conflict(other) {
                    return refuse(format!("that contradicts its being {other}; {reason}"));
                }
            }
            if constraint == Constraint::Orthogonal && self.rank > shape[mode] {
                let size = shape[mode];
                return refuse(format!(
                    "its {size} indices cannot hold {} orthogonal columns",
                    self.rank
                ));
            }
            let is_scaled =
                |mode| self.fixed_factor(mode).is_some() || self.has(mode, Constraint::Simplex);
            if constraint == Constraint::Simplex && (0..shape.len()).all(is_scaled) {
                return refuse(
                    "no other mode is free to carry the sizes of the components".to_owned(),
                );
            }
        }
        if self.solver == CpSolver::LevenbergMarquardt && !self.constraints.is_empty() {
            return Err(Error::Unsupported(
                "Levenberg-Marquardt takes no constraints; use ALS",
            ));
        }
        for (mode, positions) in &self.positions {
            check_mode(*mode, shape.len())?;
            let mut sorted = positions.clone();
            sorted.sort_by(f64::total_cmp);
            let is_step = |pair: &[f64]| (pair[1] - pair[0]).is_normal();
            if sorted.len() != shape[*mode] || !sorted.windows(2).all(is_step) {
                return Err(Error::Positions {
                    mode: *mode,
                    size: shape[*mode],
                });
            }
        }
        Ok(())
    }
}
