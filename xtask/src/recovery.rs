//! Planting directions, and telling how well they came back.

use std::time::Duration;

use anyhow::Result;
use polyad_moments::{Gaussian, GaussianMixture};
use polyad_tensor_core::{Matrix, Random, vector};

/// `count` rows, uniform on the sphere of this `radius`.
pub(crate) fn on_sphere(
    count: usize,
    size: usize,
    radius: f64,
    random: &mut Random,
) -> Result<Matrix> {
    let mut rows = random.normal_matrix(count, size)?;
    rows.iter_rows_mut()
        .for_each(|row| vector::scale(row, radius / vector::norm(row)));
    Ok(rows)
}

/// An equal mixture of Gaussians with means at this `radius`, and covariances of their own whose
/// variances are about 1.
pub(crate) fn clusters(
    count: usize,
    size: usize,
    radius: f64,
    random: &mut Random,
) -> Result<GaussianMixture> {
    let means = on_sphere(count, size, radius, random)?;
    let component = |mean: &[f64]| {
        let mut covariance = on_sphere(size, size, 0.7, random)?.view().gram()?;
        covariance.add_diagonal(0.5);
        Ok(Gaussian::new(mean.to_vec(), covariance)?)
    };
    Ok(GaussianMixture::new(
        vec![1.0 / count as f64; count],
        means.iter_rows().map(component).collect::<Result<_>>()?,
    )?)
}

/// The totals of one method's attempts to recover a planted model.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub successes: usize,
    pub steps: usize,
    pub time: Duration,
}

impl Tally {
    pub(crate) fn add(&mut self, succeeds: bool, steps: usize, time: Duration) {
        self.successes += usize::from(succeeds);
        self.steps += steps;
        self.time += time;
    }
}

/// For each of `count` true things a different one of `found`, and their `likeness`. The most alike
/// pair is taken first, so the best matching is no worse than this.
pub(crate) fn matching(
    count: usize,
    found: usize,
    likeness: impl Fn(usize, usize) -> f64,
) -> Vec<(usize, f64)> {
    let mut pairs = Vec::from_iter((0..count * found).map(|pair| {
        (
            pair / found,
            pair % found,
            likeness(pair / found, pair % found),
        )
    }));
    pairs.sort_by(|(.., a), (.., b)| b.total_cmp(a));
    let mut matches = vec![(usize::MAX, f64::NAN); count];
    for (i, j, likeness) in pairs {
        let (partner, _) = matches[i];
        if partner == usize::MAX && matches.iter().all(|&(taken, _)| taken != j) {
            matches[i] = (j, likeness);
        }
    }
    matches
}

/// The `|cos|` between each row of `truth` and its match among the rows of `found`.
pub(crate) fn cosines(truth: &Matrix, found: &Matrix) -> Vec<f64> {
    let cosine = |i, j| {
        (vector::dot(truth.row(i), found.row(j))
            / vector::norm(truth.row(i))
            / vector::norm(found.row(j)).max(f64::MIN_POSITIVE))
        .abs()
    };
    matching(truth.rows(), found.rows(), cosine)
        .into_iter()
        .map(|(_, cosine)| cosine)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_row_is_matched_twice() -> Result<()> {
        let found = Matrix::from_vec(2, 2, vec![-3.0, 4.0, 0.0, 2.0])?;
        assert_eq!(cosines(&Matrix::identity(2)?, &found), [0.6, 1.0]);
        assert_eq!(
            cosines(
                &Matrix::identity(2)?,
                &Matrix::from_vec(2, 2, vec![3.0, 4.0, 3.0, 4.0])?
            ),
            [0.6, 0.8]
        );
        Ok(())
    }
}
