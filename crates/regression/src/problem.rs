//! The reduction that serves every estimator.
//!
//! Whiten the inputs into features `f(x)` with `Σ f fᵀ` plus the ridge's share equal to the
//! identity, and let `Z = Σ f(x) ⊗ y`. A model `A ×₀ f(x)` then has the objective
//! `‖Y‖² − ‖Z‖² + ‖Z − A‖²`, so low-rank regression is exactly a Tucker approximation of `Z`.

use polyad_decomp::{ModeBasis, Tucker, leading_eigen};
use polyad_tensor_core::{Matrix, Tensor, TensorRef};

use crate::kernel::Features;
use crate::map::Map;
use crate::model::Coefficients;
use crate::params::{Choice, Settings};

use crate::responses::Responses;
use crate::{Error, Regressor, Result, Subspaces};

const REFINING_SWEEPS: usize = 5;

pub(crate) struct Problem<'a> {
    /// `f(x) = mapᵀ (φ(x) − center)`.
    pub features: Features,
    pub map: Map<'a>,
    pub center: Vec<f64>,
    pub z: Tensor,
    pub responses: Responses,
    /// Of ridge regression, if `z` is only the coefficients of `map`, which does not whiten.
    pub objective: Option<f64>,
}

impl Problem<'_> {
    /// The approximation `A` of `Z`, given the bases that are `known` already, with their modes.
    pub(crate) fn solve(
        &self,
        choice: &Choice,
        known: Vec<(usize, Matrix)>,
        refine: bool,
    ) -> Result<Tucker> {
        let z = self.z.view();
        let mut factors = vec![None; self.z.order()];
        known
            .into_iter()
            .for_each(|(mode, basis)| factors[mode] = Some(basis));
        for (mode, (factor, &rank)) in factors.iter_mut().zip(&choice.ranks).enumerate() {
            if mode == 0 {
                *factor = Some(
                    ModeBasis::new(z, 0, rank.min(z.shape()[0]).min(z.len() / z.shape()[0]))?
                        .vectors,
                );
            } else if rank < z.shape()[mode] && factor.is_none() {
                *factor = Some(response_basis(
                    z,
                    &self.responses,
                    choice.subspaces,
                    mode,
                    rank,
                )?);
            }
        }
        let sweeps = if refine { REFINING_SWEEPS } else { 0 };
        Ok((0..sweeps).try_fold(Tucker::project(z, factors)?, |tucker, _| tucker.refine(z))?)
    }

    /// The objective of a projection of `Z`.
    pub(crate) fn objective(&self, solution: &Tucker) -> f64 {
        self.objective
            .unwrap_or_else(|| (self.responses.squares - solution.norm().powi(2)).max(0.0))
    }

    pub(crate) fn into_model(
        self,
        solution: Tucker,
        settings: &Settings,
        ridge: f64,
        input_shape: &[usize],
    ) -> Result<Regressor> {
        let model = Regressor {
            method: settings.method,
            ridge,
            intercept: settings.intercept,
            input_shape: input_shape.to_vec(),
            coefficients: Coefficients::new(self.map, solution)?,
            features: self.features,
            center: self.center,
            mean: self.responses.mean,
        };
        model.checked()
    }
}

/// The `rank` leading directions of a response mode.
pub(crate) fn response_basis(
    z: TensorRef<'_>,
    responses: &Responses,
    subspaces: Subspaces,
    mode: usize,
    rank: usize,
) -> Result<Matrix> {
    match (subspaces, &responses.grams[mode - 1]) {
        (Subspaces::Fitted, _) => Ok(ModeBasis::new(z, mode, rank)?.vectors),
        (Subspaces::Responses, Some(gram)) => Ok(leading_eigen(gram.view(), rank)?.vectors),
        (Subspaces::Responses, None) => Err(Error::Unsupported(
            "these statistics were accumulated for another method, and lack what HOLRR's \
             published subspaces need; use the fitted subspaces",
        )),
    }
}
