//! A spherical mixture from its first three moments (Hsu and Kakade, 2013).
//!
//! The `k` centred means span `k − 1` directions, and in all others the covariance is the mean
//! variance. A constant coordinate restores the rank that centring takes.

use polyad_tensor_core::linalg::{Eigen, symmetric_eigen};
use polyad_tensor_core::{Matrix, Observer, vector};

use super::Model;
use super::rows::{Rows, Summed};
use super::sketch::Sketch;
use super::term::Term;
use crate::error::check_supported;
use crate::latent::whitening::Whitening;
use crate::linear::principal::FEW_COLUMNS;
use crate::linear::solve;
use crate::sums::powers;
use crate::{LatentSums, Projection, Result, SphericalMixture, samples};

#[derive(Debug, Clone)]
pub(super) struct Skew {
    /// Of the means' coordinates after a constant, which are white already.
    whitening: Whitening,
    projection: Projection,
    /// The magnitude of the means' variance along each of their directions.
    squares: Vec<f64>,
    /// The mean variance of the components.
    variance: f64,
}

fn shapes(rank: usize) -> [[usize; 2]; 2] {
    [powers::packed_shape(rank, 3, 1), [1, rank]]
}

/// With `u` a constant and the projected sample: the sums of `u⊗u⊗u`, and of `u` times the variance
/// in the other directions.
pub(super) fn terms(projection: &Projection, squares: &[f64], rows: Rows<'_>) -> Result<Summed<2>> {
    samples::check_columns("samples", projection.inputs(), rows.x.cols())?;
    samples::check_columns("scales", projection.outputs(), squares.len())?;
    let others = rows.x.cols() as f64 - squares.len() as f64;
    rows.sum(
        shapes(squares.len() + 1),
        |mut centered, weights, [packed, spreads]| {
            samples::add_to_rows(&mut centered, -1.0, projection.mean());
            let z = centered.view().matmul(projection.matrix().view())?;
            let rests = Matrix::from_fn(1, z.rows(), |_, i| {
                let within = z
                    .row(i)
                    .iter()
                    .zip(squares)
                    .map(|(z, square)| z * z * square);
                weights[i] * (vector::dot(centered.row(i), centered.row(i)) - within.sum::<f64>())
            })?;
            let u = samples::with_ones(&z)?;
            powers::add(
                packed,
                &u,
                &Matrix::from_vec(u.rows(), 1, weights.to_vec())?,
                3,
            )?;
            spreads
                .view_mut()
                .add_product(1.0 / others, rests.view(), u.view());
            Ok(())
        },
    )
}

fn check_dimensions(count: usize, most: usize) -> Result<()> {
    let advice = "each needs a dimension of its own; ask for fewer, or leave the start open";
    check_supported("components", count, most, advice)
}

impl Skew {
    /// For at least two components. Also returns the eigenvalues of the covariance, less the mean
    /// variance.
    pub(super) fn new(
        mean: Vec<f64>,
        covariance: &Matrix,
        count: usize,
        signed: bool,
    ) -> Result<(Self, Vec<f64>)> {
        let size = mean.len();
        if size > FEW_COLUMNS && !signed {
            return Self::of_sketch(Sketch::of_covariance(mean, covariance, count)?, count);
        }
        check_dimensions(count, size - usize::from(signed))?;
        let eigen = symmetric_eigen(covariance.view())?;
        // A negative weight makes a direction narrower than the noise, which is then the closest
        // run of eigenvalues.
        let run = |first: usize| &eigen.values[first..=first + size - count];
        let first = (if signed { 0 } else { count - 1 }..count)
            .min_by(|&a, &b| {
                (run(a)[0] - run(a)[size - count]).total_cmp(&(run(b)[0] - run(b)[size - count]))
            })
            .unwrap_or(0);
        let variance = run(first).iter().sum::<f64>() / run(first).len() as f64;
        let own = Vec::from_iter((0..first).chain(first + size - count + 1..size));
        Self::along(mean, &eigen, &own, variance, count, signed)
    }

    /// The same for positive weights, from the leading axes alone.
    pub(super) fn of_sketch(sketch: Sketch, count: usize) -> Result<(Self, Vec<f64>)> {
        check_dimensions(count, sketch.mean.len())?;
        let own = Vec::from_iter(0..sketch.eigen.values.len().min(count - 1));
        let variance = sketch.noise(count);
        Self::along(sketch.mean, &sketch.eigen, &own, variance, count, false)
    }

    /// Given which eigenvectors of the covariance are the means' `own`, and the `variance` along
    /// the others.
    fn along(
        mean: Vec<f64>,
        eigen: &Eigen,
        own: &[usize],
        variance: f64,
        count: usize,
        signed: bool,
    ) -> Result<(Self, Vec<f64>)> {
        let spectrum = Vec::from_iter(eigen.values.iter().map(|value| value - variance));
        let usable = own
            .iter()
            .filter(|&&j| spectrum[j].abs() > 1e-11 * eigen.values[0])
            .count();
        check_supported(
            "components",
            count,
            usable + 1,
            "the second moment has no more eigenvalues above the noise, so ask for fewer",
        )?;
        let squares = Vec::from_iter(own.iter().map(|&j| spectrum[j].abs()));
        let matrix = Matrix::from_fn(mean.len(), count - 1, |i, j| {
            eigen.vectors[[i, own[j]]] / squares[j].sqrt()
        })?;
        let signs = [1.0]
            .into_iter()
            .chain(own.iter().map(|&j| spectrum[j].signum()))
            .collect();
        let whitening =
            Whitening::new(&Eigen::new(signs, Matrix::identity(count)?), count, signed)?;
        Ok((
            Self {
                whitening,
                projection: Projection::new(mean, matrix)?,
                squares,
                variance: variance.max(1e-10 * eigen.values[0]),
            },
            spectrum,
        ))
    }

    pub(super) fn term(&self) -> Term {
        Term::Skew(self.projection.clone(), self.squares.clone())
    }

    pub(super) fn solve(&self, sums: &LatentSums, seed: u64, observer: &Observer) -> Result<Model> {
        let count = self.squares.len() + 1;
        let [packed, spreads] = sums.means(shapes(count))?;
        let mut cube = powers::unpack(&packed, count, 3)?.reshape(&[count; 3])?;
        let noise = Matrix::from_fn(count, count, |i, j| {
            if i == j && i > 0 {
                self.squares[i - 1].recip()
            } else {
                0.0
            }
        })?;
        powers::add_placements(cube.as_mut_slice(), -1.0, &noise, spreads.as_slice());
        let found = self.whitening.decompose(&cube, seed, observer)?;

        // The spreads are `Σ w·σ²·a`.
        let scaled = solve(
            &found.vectors.t().gram()?,
            found.vectors.view().matmul(spreads.t())?.view(),
        )?;
        let typical = self.variance;
        let variances = scaled
            .as_slice()
            .iter()
            .zip(&found.weights)
            .map(|(scaled, weight)| (scaled / weight).clamp(typical / 100.0, 100.0 * typical))
            .collect();
        let mut coordinates = found.vectors.view().columns(1..count).to_matrix();
        coordinates.scale_columns(&self.squares);
        let mut means = coordinates.view().matmul(self.projection.matrix().t())?;
        samples::add_to_rows(&mut means, 1.0, self.projection.mean());
        SphericalMixture::new(samples::normalized(found.weights), means, variances)
            .map(SphericalMixture::cast)
    }
}
