//! The Hessian of the objective by each vector alone, which is that of a ridge regression.
//!
//! Its inverse preconditions the descent, so that smooth images and spectra, whose entries are
//! strongly correlated, take about as few steps as white noise.

use polyad_tensor_core::linalg::Cholesky;
use polyad_tensor_core::{Matrix, Result, TensorRef, mode_vector_products, vector};

use super::component::Component;
use super::objective::{Objective, Point, Residuals};

/// The curvature is estimated from at most about so many samples.
const SAMPLES: usize = 4096;
/// The least damping of a block, as a share of its trace.
const LEAST_DAMPING: f64 = 1e-11;

/// The inverse of `ZᵀZ + damping · I`.
enum Block {
    Diagonal(Vec<f64>),
    /// `L⁻¹`, where `L · Lᵀ` is the block.
    Tall(Matrix),
    /// `L⁻¹ · Z`, where `L · Lᵀ = Z · Zᵀ + damping · I`, for Woodbury's identity.
    Wide {
        root: Matrix,
        damping: f64,
    },
}

impl Block {
    fn new(design: Matrix, damping: f64) -> Result<Self> {
        let trace = vector::dot(design.as_slice(), design.as_slice());
        let damping = damping.max(LEAST_DAMPING * trace).max(f64::MIN_POSITIVE);
        let factor = |mut gram: Matrix| {
            gram.add_diagonal(damping);
            Cholesky::new(gram)
        };
        Ok(if design.rows() >= design.cols() {
            let identity = Matrix::identity(design.cols())?;
            Self::Tall(factor(design.view().gram()?)?.solve_lower(identity))
        } else {
            let root = factor(design.t().gram()?)?.solve_lower(design);
            Self::Wide { root, damping }
        })
    }

    fn size(&self) -> usize {
        match self {
            Self::Diagonal(entries) => entries.len(),
            Self::Tall(root) | Self::Wide { root, .. } => root.cols(),
        }
    }

    /// Writes the solution for `slopes` over the zeros of `step`.
    fn solve(&self, slopes: &[f64], step: &mut [f64]) {
        let mut add_square = |root: &Matrix, scale: f64| {
            for row in root.iter_rows() {
                vector::add_scaled(step, scale * vector::dot(row, slopes), row);
            }
        };
        match self {
            Self::Diagonal(entries) => {
                for ((step, slope), entry) in step.iter_mut().zip(slopes).zip(entries) {
                    *step = slope / entry;
                }
            }
            Self::Tall(root) => add_square(root, 1.0),
            Self::Wide { root, damping } => {
                add_square(root, -damping.recip());
                vector::add_scaled(step, damping.recip(), slopes);
            }
        }
    }
}

/// One block for the intercepts and one for each vector, in the order of the unknowns.
pub(super) struct Curvature(Vec<Block>);

impl Curvature {
    pub(super) fn at(
        objective: Objective<'_>,
        point: &Point,
        residuals: &Residuals,
        ridge: f64,
    ) -> Result<Self> {
        let targets = objective.targets;
        let stride = objective.rows.len().div_ceil(SAMPLES);
        let rows = Vec::from_iter(objective.rows.iter().copied().step_by(stride));
        let share = (rows.len() as f64).recip();
        // The curvature by each output, if each of the rows scales the outputs by its score.
        let diagonal = |scores: &[f64], damping: f64| {
            let mut sums = vec![damping; targets.outputs()];
            for (&row, score) in rows.iter().zip(scores) {
                let slopes = residuals.slopes.row(row);
                for (output, sum) in sums.iter_mut().enumerate() {
                    *sum += share * score * score * targets.output_curvature(row, slopes, output);
                }
            }
            Block::Diagonal(sums)
        };
        let mut blocks = vec![diagonal(&vec![1.0; rows.len()], 1e-3 * share)];
        for component in &point.components {
            let order = component.vectors.len() as i32;
            let length = component.balanced_length();
            let others = length.powi(order - 1);
            let damping = ridge * length.powi(order - 2);
            let scale = |&row: &usize| {
                let slopes = residuals.slopes.row(row);
                (share * targets.curvature(row, slopes, &component.vectors[0])).sqrt()
            };
            let scales = Vec::from_iter(rows.iter().map(scale));
            for mode in 1..component.vectors.len() {
                let mut design = design(objective, component, mode, &rows)?;
                vector::scale(design.as_mut_slice(), others);
                if mode == 1 {
                    let scores = design.view().matvec(&component.vectors[1])?;
                    blocks.push(diagonal(&scores, damping));
                }
                design.scale_rows(&scales);
                blocks.push(Block::new(design, damping)?);
            }
        }
        Ok(Self(blocks))
    }

    /// The inverse Hessian times `gradient`.
    pub(super) fn solve(&self, gradient: &[f64]) -> Vec<f64> {
        let mut step = vec![0.0; gradient.len()];
        let mut start = 0;
        for block in &self.0 {
            let range = start..start + block.size();
            start = range.end;
            block.solve(&gradient[range.clone()], &mut step[range]);
        }
        step
    }
}

/// The inputs of `rows`, contracted with the vectors of `component` in every mode but `mode`.
fn design(
    objective: Objective<'_>,
    component: &Component,
    mode: usize,
    rows: &[usize],
) -> Result<Matrix> {
    let inputs = objective.inputs;
    let shape = [&[inputs.rows.rows()], &inputs.shape[..]].concat();
    let vectors = component
        .vectors
        .iter()
        .map(|entries| vector::cast(entries));
    let vectors: Vec<Vec<f32>> = vectors.collect();
    let others = (1..shape.len()).filter(|&other| other != mode);
    let others = Vec::from_iter(others.map(|other| (other, &vectors[other][..])));
    let all = mode_vector_products(TensorRef::new(&shape, inputs.rows.as_slice())?, &others)?;
    Ok(all.view().take(0, rows)?.into_matrix().into_cast())
}
