use polyad_tensor_core::parallel::steps;
use polyad_tensor_core::{Matrix, MatrixRef, linalg, record, vector};

use super::orient;
use super::projection::inverse_root;
use crate::error::{
    check_model, check_not_negative, check_parameter, check_positive, check_supported,
};
use crate::{Error, Moments, Projection, Result, samples};

/// Canonical correlation analysis: the pairs of directions along which two views of the same
/// samples correlate most.
///
/// They come from the SVD of `(Cxx + ridge·I)^-½ · Cxy · (Cyy + ridge·I)^-½`.
///
/// ```
/// use polyad_moments::{
///     Cca,
///     tensor_core::{Matrix, Random},
/// };
///
/// let mut random = Random::new(0);
/// let x: Matrix = random.normal_matrix(500, 3)?;
/// let y = Matrix::from_fn(500, 2, |i, j| {
///     if j == 0 {
///         x[[i, 0]] - x[[i, 2]]
///     } else {
///         random.normal()
///     }
/// })?;
/// let cca = Cca::params().fit(x.view(), y.view())?;
/// assert!(cca.correlations()[0] > 0.999 && cca.correlations()[1] < 0.2);
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Cca {
    x: Projection,
    y: Projection,
    correlations: Vec<f64>,
}

record!(
    Cca { x: Projection, y: Projection, correlations: Vec<f64> }
    => |x: Projection, y: Projection, correlations: Vec<f64>| {
        check_model(
            "canonical directions",
            [x.outputs(), y.outputs()] == [correlations.len(); 2],
            &[&correlations],
        )
        .map(|()| Cca { x, y, correlations })
    }
);

/// The parameters of CCA. Start from [`Cca::params`].
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct CcaParams {
    rank: Option<usize>,
    ridge: f64,
}

impl CcaParams {
    /// The number of pairs. Default: all.
    pub fn rank(self, rank: usize) -> Self {
        Self {
            rank: Some(rank),
            ..self
        }
    }

    /// Added to the variance of each column. Default: 0, with which only so few samples that
    /// correlations of 1 are certain get a ridge: each variance grows by the ratio of columns to
    /// samples.
    pub fn ridge(self, ridge: f64) -> Self {
        Self { ridge, ..self }
    }

    /// Fits paired rows. Constant and dependent columns are ignored.
    ///
    /// # Errors
    /// Rows that do not pair up; an entry that is not finite; a rank above that of a view.
    pub fn fit(&self, x: MatrixRef<'_>, y: MatrixRef<'_>) -> Result<Cca> {
        samples::check_count("rows of the second view", x.rows(), y.rows())?;
        [x, y].into_iter().try_for_each(samples::check)?;
        let mut moments = Moments::new(2)?;
        for rows in steps(0..x.rows(), 32 * samples::PANEL) {
            moments.update(
                samples::beside(&[
                    &x.row_range(rows.clone()).try_to_matrix()?,
                    &y.row_range(rows).try_to_matrix()?,
                ])?
                .view(),
            )?;
        }
        self.fit_moments(&moments, x.cols())
    }

    /// Fits the moments of both views side by side, of which the first has `split` columns.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_moments(&self, moments: &Moments, split: usize) -> Result<Cca> {
        check_positive("the rank", self.rank.unwrap_or(1))?;
        check_not_negative("the ridge", self.ridge)?;
        let (mean, covariance) = (moments.mean()?, moments.covariance()?);
        check_parameter(
            "the width of the first view",
            split as f64,
            (1..mean.len()).contains(&split),
            "between 0 and that of both",
        )?;
        let root = |range: std::ops::Range<usize>, share: f64| {
            let mut own = covariance
                .view()
                .row_range(range.clone())
                .columns(range)
                .to_matrix();
            (0..own.rows()).for_each(|j| own[[j, j]] *= 1.0 + share);
            own.add_diagonal(self.ridge);
            let root = inverse_root(&own)?;
            if root.cols() == 0 {
                Err(Error::Constant {
                    what: "samples of one view",
                })
            } else {
                Ok(root)
            }
        };
        let mut left = root(0..split, 0.0)?;
        let mut right = root(split..mean.len(), 0.0)?;
        let most = left.cols().min(right.cols());
        if self.ridge == 0.0 && moments.count() <= (left.cols() + right.cols()) as u64 {
            let share = mean.len() as f64 / moments.count() as f64;
            left = root(0..split, share)?;
            right = root(split..mean.len(), share)?;
        }
        let cross = covariance
            .view()
            .row_range(0..split)
            .columns(split..mean.len());
        let svd = linalg::svd(left.t().matmul(cross)?.view().matmul(right.view())?.view())?;
        let rank = self.rank.unwrap_or(most);
        check_supported(
            "pairs",
            rank,
            most,
            "one view varies in no more directions, so lower the rank",
        )?;
        let (mut a, mut b) = (
            left.view().matmul(svd.u.view().columns(0..rank))?,
            right.view().matmul(svd.v.view().columns(0..rank))?,
        );
        b.scale_columns(&orient(&mut a));
        Ok(Cca {
            x: Projection::new(mean[..split].to_vec(), a)?,
            y: Projection::new(mean[split..].to_vec(), b)?,
            correlations: svd.values[..rank]
                .iter()
                .map(|value| value.min(1.0))
                .collect(),
        })
    }
}

impl Cca {
    /// The default parameters.
    pub fn params() -> CcaParams {
        CcaParams::default()
    }

    /// The map from the first view to its variates, which have unit variance if there is no ridge.
    pub fn x(&self) -> &Projection {
        &self.x
    }

    /// The same for the second view.
    pub fn y(&self) -> &Projection {
        &self.y
    }

    /// The correlation of each pair, falling. A ridge shrinks them.
    pub fn correlations(&self) -> &[f64] {
        &self.correlations
    }

    /// The correlation of each pair on other samples, or 0 where a variate is constant.
    ///
    /// # Errors
    /// As [`Projection::transform`]; rows that do not pair up.
    pub fn score(&self, x: MatrixRef<'_>, y: MatrixRef<'_>) -> Result<Vec<f64>> {
        samples::check_count("rows of the second view", x.rows(), y.rows())?;
        let units = |variates: Matrix| {
            let mut rows =
                samples::shifted(variates.view(), &Moments::of(1, variates.view())?.mean()?)?
                    .t()
                    .to_matrix();
            rows.iter_rows_mut()
                .for_each(|row| _ = vector::normalize(row));
            Ok::<_, Error>(rows)
        };
        let (a, b) = (units(self.x.transform(x)?)?, units(self.y.transform(y)?)?);
        Ok(a.iter_rows()
            .zip(b.iter_rows())
            .map(|(a, b)| vector::dot(a, b))
            .collect())
    }
}
