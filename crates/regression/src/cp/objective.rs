//! The mean loss on some samples, plus the ridge times the sum of the components' weights.
//!
//! The unknowns are the intercepts, and then the vectors of each component in turn. For `M` vectors
//! the penalty is written `ridge · Σₘ ‖vₘ‖ᴹ / M`, which is smooth. It is least where the vectors
//! are equally long, and there it is the ridge times the weight.

use polyad_tensor_core::parallel::{grain, reduce};
use polyad_tensor_core::{Matrix, Result, vector};

use super::component::{Component, contract_others, outer};
use super::data::Inputs;
use super::loss::Targets;

/// Weights on standard inputs.
#[derive(Debug, Clone)]
pub(super) struct Point {
    pub intercepts: Vec<f64>,
    pub components: Vec<Component>,
}

impl Point {
    pub(super) fn unknowns(&self) -> Vec<f64> {
        let mut unknowns = self.intercepts.clone();
        for component in &self.components {
            let length = component.balanced_length();
            let entries = component.vectors.iter().flatten();
            unknowns.extend(entries.map(|entry| entry * length));
        }
        unknowns
    }
}

/// The samples that are fitted.
#[derive(Clone, Copy)]
pub(super) struct Objective<'a> {
    pub inputs: &'a Inputs,
    pub targets: &'a Targets<'a>,
    pub rows: &'a [usize],
}

/// The loss of each fitted sample, and its gradient by the outputs.
pub(super) struct Residuals {
    pub losses: Vec<f64>,
    /// A row for each of all samples, which is zero for those that are not fitted.
    pub slopes: Matrix,
}

impl Residuals {
    pub(super) fn mean_loss(&self) -> f64 {
        self.losses.iter().sum::<f64>() / self.losses.len() as f64
    }
}

/// The mean loss and its derivatives, with a row for each component.
struct Derivatives {
    loss: f64,
    by_intercepts: Vec<f64>,
    /// By the vector of the outputs.
    by_outputs: Matrix,
    /// By the outer product of the other vectors.
    by_patterns: Matrix,
}

impl Objective<'_> {
    /// The sizes of the vectors of a component.
    pub(super) fn shape(&self) -> Vec<usize> {
        [&[self.targets.outputs()], &self.inputs.shape[..]].concat()
    }

    /// The intercepts among `unknowns`, and the vectors of each component.
    fn split<'u>(&self, unknowns: &'u [f64]) -> (&'u [f64], Vec<Vec<&'u [f64]>>) {
        let shape = self.shape();
        let (intercepts, rest) = unknowns.split_at(shape[0]);
        let vectors = |mut entries: &'u [f64]| {
            let take = |&size: &usize| entries.split_off(..size);
            shape.iter().filter_map(take).collect()
        };
        let components = rest.chunks_exact(shape.iter().sum()).map(vectors);
        (intercepts, components.collect())
    }

    pub(super) fn point(&self, unknowns: &[f64]) -> Point {
        let (intercepts, components) = self.split(unknowns);
        let component =
            |vectors: Vec<&[f64]>| Component::of(vectors.into_iter().map(Vec::from).collect());
        Point {
            intercepts: intercepts.to_vec(),
            components: components.into_iter().map(component).collect(),
        }
    }

    /// A row for each of `components`: its vector of the outputs, and the product of its others.
    fn sides(&self, components: &[Vec<&[f64]>]) -> Result<(Matrix, Matrix)> {
        let mut loadings = Matrix::zeros(components.len(), self.targets.outputs())?;
        let mut patterns = Matrix::zeros(components.len(), self.inputs.rows.cols())?;
        for (r, vectors) in components.iter().enumerate() {
            loadings.row_mut(r).copy_from_slice(vectors[0]);
            patterns.row_mut(r).copy_from_slice(&outer(&vectors[1..]));
        }
        Ok((loadings, patterns))
    }

    /// The inner product of each of all samples with each row of `patterns`.
    pub(super) fn scores(&self, patterns: &Matrix) -> Result<Matrix> {
        let scores = self.inputs.rows.view().matmul(patterns.cast().t())?;
        Ok(scores.into_cast())
    }

    /// For each column of `shares`, the mean over the fitted samples of the input times its share.
    pub(super) fn cross_moment(&self, shares: &Matrix) -> Result<Matrix> {
        let sums = shares.cast().t().matmul(self.inputs.rows.view())?;
        let mut moment: Matrix = sums.into_cast();
        vector::scale(moment.as_mut_slice(), (self.rows.len() as f64).recip());
        Ok(moment)
    }

    /// The residuals of `outputs` that still lack their `intercepts`.
    fn compare(&self, outputs: &Matrix, intercepts: &[f64]) -> Result<Residuals> {
        let mut slopes = Matrix::zeros(outputs.rows(), outputs.cols())?;
        let loss = |&row: &usize| {
            let sums = outputs.row(row).iter().zip(intercepts);
            let own = slopes.row_mut(row);
            for (slope, (output, intercept)) in own.iter_mut().zip(sums) {
                *slope = output + intercept;
            }
            self.targets.loss(row, own)
        };
        let losses = self.rows.iter().map(loss).collect();
        Ok(Residuals { losses, slopes })
    }

    pub(super) fn residuals(&self, point: &Point) -> Result<Residuals> {
        let unknowns = point.unknowns();
        let (intercepts, components) = self.split(&unknowns);
        if components.is_empty() {
            let zeros = Matrix::zeros(self.inputs.rows.rows(), intercepts.len())?;
            return self.compare(&zeros, intercepts);
        }
        let (loadings, patterns) = self.sides(&components)?;
        let outputs = if loadings.cols() > loadings.rows() {
            self.scores(&patterns)?.view().matmul(loadings.view())?
        } else {
            self.scores(&loadings.t().matmul(patterns.view())?)?
        };
        self.compare(&outputs, intercepts)
    }

    /// The objective under `ridge` at `unknowns`, and its gradient.
    pub(super) fn evaluate(&self, unknowns: &[f64], ridge: f64) -> Result<(f64, Vec<f64>)> {
        let (intercepts, components) = self.split(unknowns);
        let (loadings, patterns) = self.sides(&components)?;
        let found = self.derivatives(intercepts, &loadings, &patterns)?;
        let mut value = found.loss;
        let mut gradient = found.by_intercepts;
        for (r, vectors) in components.iter().enumerate() {
            let order = vectors.len() as i32;
            for (mode, entries) in vectors.iter().enumerate() {
                let mut slopes = match mode {
                    0 => found.by_outputs.row(r).to_vec(),
                    _ => contract_others(found.by_patterns.row(r), &vectors[1..], mode - 1),
                };
                let length = vector::norm(entries);
                value += ridge * length.powi(order) / f64::from(order);
                vector::add_scaled(&mut slopes, ridge * length.powi(order - 2), entries);
                gradient.extend(slopes);
            }
        }
        Ok((value, gradient))
    }

    /// The products with the inputs have a column for each output or each component, whichever
    /// are fewer.
    fn derivatives(
        &self,
        intercepts: &[f64],
        loadings: &Matrix,
        patterns: &Matrix,
    ) -> Result<Derivatives> {
        if let [intercept] = intercepts {
            return self.of_one_output(*intercept, loadings, patterns);
        }
        let share = (self.rows.len() as f64).recip();
        let residuals;
        let by_patterns;
        let mut by_outputs;
        if loadings.cols() > loadings.rows() {
            let scores = self.scores(patterns)?;
            residuals = self.compare(&scores.view().matmul(loadings.view())?, intercepts)?;
            by_patterns = self.cross_moment(&residuals.slopes.view().matmul(loadings.t())?)?;
            by_outputs = scores.t().matmul(residuals.slopes.view())?;
            vector::scale(by_outputs.as_mut_slice(), share);
        } else {
            let weights = loadings.t().matmul(patterns.view())?;
            residuals = self.compare(&self.scores(&weights)?, intercepts)?;
            let by_weights = self.cross_moment(&residuals.slopes)?;
            by_patterns = loadings.view().matmul(by_weights.view())?;
            by_outputs = patterns.view().matmul(by_weights.t())?;
        }
        let shares = vec![share; residuals.slopes.rows()];
        Ok(Derivatives {
            loss: residuals.mean_loss(),
            by_intercepts: residuals.slopes.t().matvec(&shares)?,
            by_outputs,
            by_patterns,
        })
    }

    /// In one pass, which uses each sample twice while it is in the cache.
    fn of_one_output(
        &self,
        intercept: f64,
        loadings: &Matrix,
        patterns: &Matrix,
    ) -> Result<Derivatives> {
        struct Sums {
            loss: f64,
            slope: f64,
            by_weights: Vec<f64>,
        }
        let width = patterns.cols();
        let mut weights = vec![0.0; width];
        for (pattern, &loading) in patterns.iter_rows().zip(loadings.as_slice()) {
            vector::add_scaled(&mut weights, loading, pattern);
        }
        let weights: Vec<f32> = vector::cast(&weights);
        let sum = |range: std::ops::Range<usize>| {
            let mut loss = 0.0;
            let mut slope = 0.0;
            let mut by_weights = vec![0.0; width];
            for &row in &self.rows[range] {
                let input = self.inputs.rows.row(row);
                let mut output = [intercept + vector::dot(input, &weights)];
                loss += self.targets.loss(row, &mut output);
                slope += output[0];
                vector::add_scaled(&mut by_weights, output[0] as f32, input);
            }
            Sums {
                loss,
                slope,
                by_weights: vector::cast(&by_weights),
            }
        };
        let merge = |mut left: Sums, right: Sums| {
            left.loss += right.loss;
            left.slope += right.slope;
            vector::add_scaled(&mut left.by_weights, 1.0, &right.by_weights);
            left
        };
        let sums = reduce(self.rows.len(), grain(width.div_ceil(8)), sum, merge);
        let share = (self.rows.len() as f64).recip();
        let mut by_outputs = Matrix::zeros(patterns.rows(), 1)?;
        let mut by_patterns = Matrix::zeros(patterns.rows(), width)?;
        for (r, pattern) in patterns.iter_rows().enumerate() {
            by_outputs[[r, 0]] = share * vector::dot(pattern, &sums.by_weights);
            let scale = share * loadings[[r, 0]];
            vector::add_scaled(by_patterns.row_mut(r), scale, &sums.by_weights);
        }
        Ok(Derivatives {
            loss: share * sums.loss,
            by_intercepts: vec![share * sums.slope],
            by_outputs,
            by_patterns,
        })
    }
}
