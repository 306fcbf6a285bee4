use polyad_decomp::Tucker;
use polyad_tensor_core::{Matrix, MatrixRef, Real, Tensor, mode_product, mode_products};

use crate::Result;
use crate::map::Map;

/// `W = core ×₀ input_factor ×₁ U₁ ⋯ ×ₚ Uₚ`, kept in that form.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Coefficients {
    /// `None` stands for the identity.
    pub input_factor: Option<Matrix>,
    /// The core and the response factors; mode 0 has no factor here.
    pub tucker: Tucker,
}

impl Coefficients {
    /// The coefficients `tucker ×₀ map`.
    pub(crate) fn new(map: Map<'_>, tucker: Tucker) -> Result<Self> {
        let (mut core, mut factors) = tucker.into_parts();
        let outputs = core.len() / core.shape()[0];
        let [rows, cols] = map.shape();
        let input_factor = match factors[0].take() {
            Some(basis) => Some(map.apply(basis)?),
            // Without a limit on the rank, two parts are kept only if that is smaller.
            None if cols * (rows + outputs) < rows * outputs => Some(map.into_matrix()?),
            None => {
                core = map.apply_to_slices(core)?;
                None
            }
        };
        Ok(Self {
            input_factor,
            tucker: Tucker::new(core, factors)?,
        })
    }

    /// The size of mode 0.
    pub(crate) fn inputs(&self) -> usize {
        self.input_factor
            .as_ref()
            .map_or(self.tucker.ranks()[0], Matrix::rows)
    }

    /// `W ×₀ rows`. The small product with the core is in `f64`, the expansion in `T`.
    pub(crate) fn apply<T: Real>(&self, rows: MatrixRef<'_>) -> Result<Tensor<T>> {
        let scores = self
            .input_factor
            .as_ref()
            .map(|factor| rows.matmul(factor.view()))
            .transpose()?;
        self.expand(mode_product(
            self.tucker.core().view(),
            scores.as_ref().map_or(rows, Matrix::view),
            0,
        )?)
    }

    /// The dense `W`.
    pub(crate) fn to_dense(&self) -> Result<Tensor> {
        let core = self.tucker.core();
        match &self.input_factor {
            Some(factor) => self.expand(mode_product(core.view(), factor.view(), 0)?),
            None => self.expand(core.clone()),
        }
    }

    fn expand<T: Real>(&self, cores: Tensor) -> Result<Tensor<T>> {
        let factors = self.tucker.factors().iter().enumerate();
        let factors: Vec<(usize, Matrix<T>)> = factors
            .filter_map(|(mode, u)| Some((mode, u.as_ref()?.cast())))
            .collect();
        let products: Vec<_> = factors.iter().map(|(mode, u)| (*mode, u.view())).collect();
        let cores = cores.into_cast();
        Ok(if products.is_empty() {
            cores
        } else {
            mode_products(cores.view(), &products)?
        })
    }
}
