use polyad_tensor_core::linalg::Svd;
use polyad_tensor_core::parallel::steps;
use polyad_tensor_core::{Matrix, MatrixRef, linalg, record, vector};

use super::principal::{self, Accuracy, FEW_COLUMNS};
use super::projection::{NEGLIGIBLE, firm_factor, inverse_root};
use super::{Span, orient};
use crate::error::{
    check_model, check_not_negative, check_parameter, check_positive, check_supported,
};
use crate::{Error, Moments, Pca, Projection, Result, samples};

/// Canonical correlation analysis: the pairs of directions along which two views of the same
/// samples correlate most.
///
/// The directions come from the SVD of `(Cxx + ridge·I)^-½ · Cxy · (Cyy + ridge·I)^-½`.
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

    /// The amount added to the variance of each column. Default: 0. With 0, the fit still
    /// regularises if the samples are so few that correlations of 1 are certain: each variance is
    /// then multiplied by `1 + columns/samples`, counting the columns of both views.
    pub fn ridge(self, ridge: f64) -> Self {
        Self { ridge, ..self }
    }

    /// Fits paired rows. Constant and dependent columns are ignored. A view of more columns than
    /// rows is solved within the span of its rows.
    ///
    /// # Errors
    /// Rows that do not pair up; an entry that is not finite; a rank above that of a view.
    pub fn fit(&self, x: MatrixRef<'_>, y: MatrixRef<'_>) -> Result<Cca> {
        samples::check_count("rows of the second view", x.rows(), y.rows())?;
        [x, y].into_iter().try_for_each(samples::check)?;
        if x.rows() < x.cols().max(y.cols()) {
            self.check()?;
            let (first, left) = View::of_samples(x, self.ridge)?;
            let (second, right) = View::of_samples(y, self.ridge)?;
            let cross = left.t().matmul(right.view())?;
            let cross = samples::mapped(cross, |sum| sum / x.rows() as f64);
            return self.solve(first, second, cross.view(), x.rows() as u64);
        }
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

    /// Fits the moments of samples that hold both views side by side. The first `split` columns are
    /// the first view.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_moments(&self, moments: &Moments, split: usize) -> Result<Cca> {
        self.check()?;
        let mean = moments.mean()?;
        let covariance = moments.covariance()?;
        check_parameter(
            "the width of the first view",
            split as f64,
            (1..mean.len()).contains(&split),
            "between 0 and that of both",
        )?;
        let view = |range: std::ops::Range<usize>| {
            let rows = covariance.view().row_range(range.clone());
            View::Columns {
                mean: mean[range.clone()].to_vec(),
                covariance: rows.columns(range).to_matrix(),
            }
        };
        let second = split..mean.len();
        let rows = covariance.view().row_range(0..split);
        let cross = rows.columns(second.clone());
        self.solve(view(0..split), view(second), cross, moments.count())
    }

    fn check(&self) -> Result<()> {
        check_positive("the rank", self.rank.unwrap_or(1))?;
        check_not_negative("the ridge", self.ridge)
    }

    /// `cross` is the covariance between the coordinates of the views, over `count` samples.
    fn solve(&self, first: View, second: View, cross: MatrixRef<'_>, count: u64) -> Result<Cca> {
        let mut left = first.root(self.ridge, 0.0)?;
        let mut right = second.root(self.ridge, 0.0)?;
        let most = left.cols().min(right.cols());
        if self.ridge == 0.0 && count <= (left.cols() + right.cols()) as u64 {
            let share = (first.columns() + second.columns()) as f64 / count as f64;
            left = first.root(0.0, share)?;
            right = second.root(0.0, share)?;
        }
        let rank = self.rank.unwrap_or(most);
        check_supported(
            "pairs",
            rank,
            most,
            "one view varies in no more directions, so lower the rank",
        )?;
        let whitened = left.t().matmul(cross)?.view().matmul(right.view())?;
        let svd = leading_pairs(&whitened, rank)?;
        let x = first.then(left.view().matmul(svd.u.view().columns(0..rank))?)?;
        let mut a = x.matrix().clone();
        let mut b = right.view().matmul(svd.v.view().columns(0..rank))?;
        b.scale_columns(&orient(&mut a));
        Ok(Cca {
            x: Projection::new(x.mean().to_vec(), a)?,
            y: second.then(b)?,
            correlations: svd.values[..rank]
                .iter()
                .map(|value| value.min(1.0))
                .collect(),
        })
    }
}

/// At least `rank` leading singular pairs.
fn leading_pairs(cross: &Matrix, rank: usize) -> Result<Svd> {
    if cross.rows().min(cross.cols()) > FEW_COLUMNS.max(4 * rank) {
        let right = principal::axes(cross.clone(), rank, NEGLIGIBLE, Accuracy::Full)?.vectors;
        if right.cols() == rank {
            let mut svd = linalg::svd(cross.view().matmul(right.view())?.view())?;
            svd.v = right.view().matmul(svd.v.view())?;
            return Ok(svd);
        }
    }
    Ok(linalg::svd(cross.view())?)
}

/// The coordinates in which a view is solved.
enum View {
    Columns {
        mean: Vec<f64>,
        covariance: Matrix,
    },
    /// Along the principal axes of few rows. Without a ridge, the columns were standardised.
    Axes {
        map: Projection,
        variances: Vec<f64>,
    },
}

const CONSTANT: Error = Error::Constant {
    what: "samples of one view",
};

impl View {
    /// Also returns the centred coordinates of the rows.
    fn of_samples(x: MatrixRef<'_>, ridge: f64) -> Result<(Self, Matrix)> {
        if x.rows() >= x.cols() {
            let moments = Moments::of(2, x)?;
            let mean = moments.mean()?;
            let centered = samples::shifted(x, &mean)?;
            let covariance = moments.covariance()?;
            return Ok((Self::Columns { mean, covariance }, centered));
        }
        let span = if ridge == 0.0 {
            Span::standardized(x)
        } else {
            let pca = Pca::params().fit(x);
            pca.map(|pca| Span::of_components(&pca, pca.rank(), x.rows() as u64))
        };
        let span = span.map_err(|error| match error {
            Error::Constant { .. } => CONSTANT,
            error => error,
        })?;
        let variances = span.variances.clone();
        let map = span.into_projection()?;
        let coordinates = map.transform(x)?;
        Ok((Self::Axes { map, variances }, coordinates))
    }

    fn columns(&self) -> usize {
        match self {
            Self::Columns { mean, .. } => mean.len(),
            Self::Axes { map, .. } => map.inputs(),
        }
    }

    /// What whitens the coordinates once each column's variance has grown by `ridge`, or else by
    /// this `share` of itself.
    fn root(&self, ridge: f64, share: f64) -> Result<Matrix> {
        let root = match self {
            Self::Columns { covariance, .. } => {
                let mut grown = covariance.clone();
                (0..grown.rows()).for_each(|j| grown[[j, j]] *= 1.0 + share);
                grown.add_diagonal(ridge);
                match firm_factor(&grown) {
                    Some(factor) => factor.solve_upper(Matrix::identity(grown.rows())?),
                    None => inverse_root(&grown)?,
                }
            }
            Self::Axes { variances, .. } => {
                let mut root = Matrix::identity(variances.len())?;
                for (j, variance) in variances.iter().enumerate() {
                    root[[j, j]] = (variance + ridge + share).sqrt().recip();
                }
                root
            }
        };
        (root.cols() > 0).then_some(root).ok_or(CONSTANT)
    }

    /// The map from samples to the variates that have these `weights` on the coordinates.
    fn then(self, weights: Matrix) -> Result<Projection> {
        match self {
            Self::Columns { mean, .. } => Projection::new(mean, weights),
            Self::Axes { map, .. } => map.then(weights.view()),
        }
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

    /// The map from the second view to its variates, which have unit variance if there is no ridge.
    pub fn y(&self) -> &Projection {
        &self.y
    }

    /// The correlation of each pair of variates on the training samples, in descending order. A
    /// ridge shrinks the correlations.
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
        let a = units(self.x.transform(x)?)?;
        let b = units(self.y.transform(y)?)?;
        Ok(a.iter_rows()
            .zip(b.iter_rows())
            .map(|(a, b)| vector::dot(a, b))
            .collect())
    }
}
