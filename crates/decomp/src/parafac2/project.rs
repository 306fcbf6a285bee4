//! Scores and profiles for new slices.

use polyad_tensor_core::linalg::{pseudo_inverse, qr, symmetric_eigen};
use polyad_tensor_core::{Matrix, MatrixRef, Observer, Real};
use rayon::prelude::*;

use super::point::{Point, cross, normalize, sum_signs, times};
use super::problem::Problem;
use super::search::{cut_off, final_goal};
use super::slices::{Slices, check_widths, stack};
use crate::{Error, Parafac2, Result};

impl Parafac2 {
    /// Fits new `slices` with this model's loadings, cross-product and constraints, and returns
    /// their model. Each slice is fitted by itself, and NaN is a gap.
    ///
    /// # Errors
    /// [`Error::BadSlice`] for a slice of another width than the model's, with fewer rows than the
    /// rank, or with an infinite entry.
    pub fn project<T: Real>(&self, slices: &[MatrixRef<'_, T>]) -> Result<Self> {
        check_widths(slices, self.loadings.rows(), "the model has")?;
        let inverse = pseudo_inverse(self.loadings.view())?;
        let one = |(slice, x): (usize, &MatrixRef<'_, T>)| {
            let data = Slices::new(&[*x], self.rank(), true).map_err(|error| match error {
                Error::BadSlice { reason, .. } => Error::BadSlice { slice, reason },
                error => error,
            });
            self.project_one(data?, &inverse)
        };
        let found: Vec<_> = slices.par_iter().enumerate().map(one).collect();
        let points = found.into_iter().collect::<Result<Vec<_>>>()?;
        Self::from_parts(
            stack(points.iter().map(|point| &point.scores))?,
            points
                .into_iter()
                .flat_map(|point| point.profiles)
                .collect(),
            self.loadings.clone(),
            self.blueprint.clone(),
            self.nonnegative,
        )
        .map(Self::with_first_scores_positive)
    }

    /// The scores of new `slices`, with a row for each.
    ///
    /// # Errors
    /// As [`project`](Self::project).
    pub fn transform<T: Real>(&self, slices: &[MatrixRef<'_, T>]) -> Result<Matrix> {
        Ok(self.project(slices)?.scores)
    }

    /// Starts from the least-squares profiles, which the pseudo-`inverse` of the loadings gives.
    fn project_one(&self, mut data: Slices, inverse: &Matrix) -> Result<Point> {
        let fills = data.first_fills();
        let mut profile = data.each[0].filled(&fills[0]).view().matmul(inverse.t())?;
        let mut scores = normalize(&mut profile);
        if self.nonnegative[1] {
            if !self.nonnegative[0] {
                let signs = sum_signs([&profile]);
                profile.scale_columns(&signs);
                scores
                    .iter_mut()
                    .zip(signs)
                    .for_each(|(score, sign)| *score *= sign);
            }
            cut_off(&mut profile);
        }
        if !self.nonnegative[0] && !self.nonnegative[1] {
            // The signs under which the profiles' cosines agree best with the model's.
            let agreement = times(cross(&profile)?, &cross(&self.blueprint)?);
            let leading = symmetric_eigen(agreement.view())?.vectors.view().column(0);
            scores
                .iter_mut()
                .zip(leading)
                .for_each(|(score, entry)| *score *= entry.signum());
        }
        let mut loadings = self.loadings.clone();
        if data.gap_count() == 0 {
            // Only the part of the slice within the span of the loadings counts.
            let span = qr(loadings.view())?;
            let values = data.each[0].values.view().matmul(span.q.view())?;
            data.squares = values.as_slice().iter().map(|entry| entry * entry).sum();
            data.each[0].values = values;
            loadings = span.r;
        }
        let problem = Problem {
            data: &data,
            nonnegative: self.nonnegative,
            learns_shared: false,
            observer: &Observer::default(),
        };
        let mut run = problem.start(Point {
            scores: Matrix::from_vec(1, self.rank(), scores)?,
            profiles: vec![profile],
            loadings,
            blueprint: self.blueprint.clone(),
            fills,
        })?;
        problem.advance(&mut run, final_goal(&Self::params(self.rank())))?;
        run.point.rescale(data.scale);
        Ok(run.point)
    }
}
