//! Non-linear least squares on the values, over all weights.

use polyad_optim::{LeastSquares, Linearization};
use polyad_tensor_core::linalg::Cholesky;
use polyad_tensor_core::vector::{add_scaled, dot};
use polyad_tensor_core::{Matrix, MatrixMut, MatrixRef, Result, memory};

use super::magnitude::peak;
use super::necklaces::Necklace;

/// With at most so many weights, each step is solved by a factorization.
const FACTORED: usize = 400;
/// The rows of the Jacobian that are made dense at once.
const PANEL: usize = 256;

/// A point is the matrices, one after another.
pub(super) struct Traces<'a> {
    pub necklaces: &'a [Necklace],
    pub states: usize,
}

/// The slopes of one residual: a block of `states²` for each symbol in its word.
struct Row {
    symbols: Vec<u32>,
    slopes: Vec<f64>,
}

impl Row {
    /// Each block, and where its weights start.
    fn blocks(&self) -> impl Iterator<Item = (usize, &[f64])> {
        let area = self.slopes.len() / self.symbols.len();
        self.symbols
            .iter()
            .map(move |&symbol| symbol as usize * area)
            .zip(self.slopes.chunks(area))
    }

    fn add_to(&self, sum: &mut [f64], factor: f64) {
        self.blocks()
            .for_each(|(at, block)| add_scaled(&mut sum[at..][..block.len()], factor, block));
    }
}

pub(super) struct Near {
    rows: Vec<Row>,
    objective: f64,
    gradient: Vec<f64>,
    diagonal: Vec<f64>,
}

impl LeastSquares for Traces<'_> {
    type Local = Near;

    fn linearize(&self, point: &[f64]) -> Result<Near> {
        let n = self.states;
        let area = self.states * self.states;
        let lengths = || self.necklaces.iter().map(|necklace| necklace.word.len());
        // Two linearizations are held at once.
        memory::checked_len::<[f64; 2]>(&[
            lengths().map(|length| length.min(point.len() / area)).sum(),
            area,
        ])?;
        let mut prefixes = memory::zeros::<f64>(&[lengths().max().unwrap_or(0) + 1, area])?;
        let identity = Matrix::identity(n)?;
        prefixes[..area].copy_from_slice(identity.as_slice());
        let matrix = |symbol: u32| MatrixRef::new(n, n, &point[symbol as usize * area..][..area]);
        let mut near = Near {
            rows: Vec::new(),
            objective: 0.0,
            gradient: vec![0.0; point.len()],
            diagonal: vec![0.0; point.len()],
        };
        for Necklace {
            word,
            value,
            weight,
        } in self.necklaces
        {
            for (i, &symbol) in word.iter().enumerate() {
                let (before, after) = prefixes[i * area..][..2 * area].split_at_mut(area);
                MatrixMut::new(n, n, after)?
                    .assign_product(MatrixRef::new(n, n, before)?, matrix(symbol)?);
            }
            let trace: f64 = prefixes[word.len() * area..][..area]
                .iter()
                .step_by(n + 1)
                .sum();
            let mut symbols = word.clone();
            symbols.sort_unstable();
            symbols.dedup();
            // The slope of tr(P·M·S) in M is Pᵀ·Sᵀ.
            let mut slopes = vec![0.0; symbols.len() * area];
            let mut suffix = identity.clone();
            let mut next = identity.clone();
            for (i, &symbol) in word.iter().enumerate().rev() {
                let block =
                    &mut slopes[symbols.partition_point(|&other| other < symbol) * area..][..area];
                MatrixMut::new(n, n, block)?.add_product(
                    *weight,
                    MatrixRef::new(n, n, &prefixes[i * area..][..area])?.t(),
                    suffix.t(),
                );
                next.view_mut()
                    .assign_product(matrix(symbol)?, suffix.view());
                std::mem::swap(&mut suffix, &mut next);
            }
            let row = Row { symbols, slopes };
            let residual = weight * (trace - value);
            near.objective += residual * residual / 2.0;
            row.add_to(&mut near.gradient, residual);
            for (at, block) in row.blocks() {
                near.diagonal[at..]
                    .iter_mut()
                    .zip(block)
                    .for_each(|(sum, slope)| *sum += slope * slope);
            }
            near.rows.push(row);
        }
        Ok(near)
    }
}

impl Near {
    /// `JᵀJ + damping·I`, factored, unless it is large or rounding spoils it.
    fn factor(&self, damping: f64) -> Option<Cholesky> {
        let size = Some(self.gradient.len()).filter(|&size| size <= FACTORED)?;
        let mut gram = Matrix::zeros(size, size).ok()?;
        for rows in self.rows.chunks(PANEL) {
            let mut panel = Matrix::zeros(rows.len(), size).ok()?;
            rows.iter()
                .zip(panel.iter_rows_mut())
                .for_each(|(row, dense)| row.add_to(dense, 1.0));
            gram.view_mut().add_product(1.0, panel.t(), panel.view());
        }
        gram.add_diagonal(damping);
        Cholesky::new(gram).ok()
    }
}

impl Linearization for Near {
    fn objective(&self) -> f64 {
        self.objective
    }

    /// Weighted values are about 1 at most, so each residual is uncertain by about `ε`.
    fn noise(&self) -> f64 {
        f64::EPSILON * (self.objective + self.objective.sqrt())
    }

    fn gradient(&self) -> &[f64] {
        &self.gradient
    }

    fn largest_curvature(&self) -> f64 {
        peak(&self.diagonal)
    }

    fn curvature(&self, direction: &[f64]) -> Result<Vec<f64>> {
        let mut image = vec![0.0; direction.len()];
        for row in &self.rows {
            row.add_to(
                &mut image,
                row.blocks()
                    .map(|(at, block)| dot(block, &direction[at..][..block.len()]))
                    .sum(),
            );
        }
        Ok(image)
    }

    fn preconditioner(&self, damping: f64) -> Result<impl Fn(&[f64]) -> Result<Vec<f64>>> {
        let factor = self.factor(damping);
        Ok(move |v: &[f64]| {
            Ok(match &factor {
                Some(factor) => factor
                    .solve(Matrix::from_vec(v.len(), 1, v.to_vec())?)
                    .into_vec(),
                None => v
                    .iter()
                    .zip(&self.diagonal)
                    .map(|(v, curvature)| v / (curvature + damping))
                    .collect(),
            })
        })
    }
}
