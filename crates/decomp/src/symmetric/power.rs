//! The robust tensor power method with deflation (Anandkumar, Ge, Hsu, Kakade and Telgarsky, 2014).

use polyad_tensor_core::{Matrix, MatrixRef, Random, vector};

use super::operator::apply;
use super::{Components, SymmetricCpParams, SymmetricOperator, column_dots};
use crate::Result;
use crate::cp::normalize_columns;

/// Convergence is at least quadratic, so these settle every start that will settle.
const TRIAL_STEPS: usize = 30;

pub(super) fn decompose(
    params: &SymmetricCpParams,
    operator: &dyn SymmetricOperator,
    epsilon: f64,
) -> Result<Components> {
    let mut deflated = Deflated {
        operator,
        weights: Vec::new(),
        rows: Vec::new(),
    };
    let mut random = Random::new(params.seed);
    let mut steps = 0;
    let mut converged = true;
    let tolerance = params.tolerance.max(20.0 * epsilon);
    for component in 0..params.rank {
        params
            .observer
            .report("power method", component, params.rank, None)?;
        let mut starts = random.normal_matrix(
            operator.size(),
            params
                .restarts
                .unwrap_or(9 + 2 * params.rank)
                .saturating_add(1),
        )?;
        normalize_columns(&mut starts);
        let (values, trial_steps) = deflated.iterate(
            &mut starts,
            TRIAL_STEPS.min(params.max_steps),
            tolerance.max(1e-4),
        )?;
        let best = (0..values.len())
            .max_by(|&a, &b| values[a].abs().total_cmp(&values[b].abs()))
            .unwrap_or(0);

        let mut vector = starts.view().columns(best..best + 1).to_matrix();
        let (value, taken) = deflated.iterate(&mut vector, params.max_steps, tolerance)?;
        converged &= taken < params.max_steps;
        steps += trial_steps + taken;
        deflated.weights.extend(value);
        deflated.rows.extend(vector.as_slice());
    }
    Components::from_rows(deflated.weights, deflated.rows, steps, converged)
}

/// The operator less the components found so far, which is never formed.
struct Deflated<'a> {
    operator: &'a dyn SymmetricOperator,
    weights: Vec<f64>,
    rows: Vec<f64>,
}

impl Deflated<'_> {
    fn apply(&self, z: &Matrix) -> Result<Matrix> {
        let mut image = apply(self.operator, z)?;
        let found = MatrixRef::new(self.weights.len(), z.rows(), &self.rows)?;
        let mut shares = found.matmul(z.view())?;
        shares
            .as_mut_slice()
            .iter_mut()
            .for_each(|share| *share = share.powi(self.operator.order() as i32 - 1));
        shares.scale_rows(&self.weights);
        image.view_mut().add_product(-1.0, found.t(), shares.view());
        Ok(image)
    }

    /// Iterates all columns of `z` at once until none moves by more than `tolerance`. Returns the
    /// value of the tensor at each, and the steps taken.
    fn iterate(
        &self,
        z: &mut Matrix,
        max_steps: usize,
        tolerance: f64,
    ) -> Result<(Vec<f64>, usize)> {
        let mut steps = 0;
        loop {
            let mut image = self.apply(z)?;
            let values = column_dots(&image, z);
            let lengths = normalize_columns(&mut image);
            // At a negative eigenvalue of even order the iterate flips its sign, and that is no
            // move.
            let is_odd = self.operator.order() % 2 == 1;
            image.scale_columns(
                &values
                    .iter()
                    .map(|&value| if is_odd || value >= 0.0 { 1.0 } else { -1.0 })
                    .collect::<Vec<_>>(),
            );
            let mut moves = image.clone();
            vector::add_scaled(moves.as_mut_slice(), -1.0, z.as_slice());
            // Deflation leaves rounding of the size of the largest weight, and a residual below
            // that is settled.
            let scale = |length: f64| {
                self.weights
                    .first()
                    .map_or(length, |first| first.abs().max(length))
            };
            let settled = moves
                .column_norms()
                .iter()
                .zip(lengths)
                .all(|(distance, length)| distance * length <= tolerance * scale(length));
            if settled || steps == max_steps {
                return Ok((values, steps));
            }
            (*z, steps) = (image, steps + 1);
        }
    }
}
