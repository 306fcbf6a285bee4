use polyad_decomp::leading_eigen;
use polyad_tensor_core::{Matrix, MatrixRef, Observer, record};

use super::{directions, kept_dimensions, neighbors};
use crate::error::{check_model, check_order};
use crate::linear::orient;
use crate::score::{Inputs, Space};
use crate::{Labels, Moments, Projection, Result, ScoreModel, SteinMoment, samples};

/// A subspace holds a direction if it leaves out less than this share of its squared length.
const HELD: f64 = 0.02;

/// The few directions of the inputs on which the labels depend, such as the span of a deep
/// network's first layer.
///
/// Every derivative of `E[y | x]` lies in that span, and so do the means of the derivatives, which
/// are the cross-moments. A wrong score function biases the moments of higher orders most. So the
/// directions of the first moment, which are the least-squares slopes or the linear discriminants,
/// come first unless the higher moments' directions predict better.
///
/// ```
/// use polyad_moments::{
///     Subspace,
///     tensor_core::{Matrix, Random},
/// };
///
/// let x: Matrix = Random::new(0).normal_matrix(10_000, 8)?;
/// let y = Vec::from_iter(
///     x.iter_rows()
///         .map(|x| (x[1].tanh() * x[4].tanh() + x[1]).tanh()),
/// );
/// let subspace = Subspace::params(2).fit(x.view(), &y)?;
/// let weights = subspace.projection().matrix();
/// assert!(
///     [1, 4]
///         .iter()
///         .all(|&input| weights[[input, 0]].hypot(weights[[input, 1]]) > 0.95)
/// );
/// # Ok::<(), polyad_moments::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Subspace {
    projection: Projection,
    strengths: Vec<f64>,
}

record!(
    Subspace { projection: Projection, strengths: Vec<f64> }
    => |projection: Projection, strengths: Vec<f64>| {
        check_model(
            "a subspace",
            strengths.len() == projection.outputs(),
            &[&strengths],
        )
        .map(|()| Subspace {
            projection,
            strengths,
        })
    }
);

/// The parameters of a subspace. Start from [`Subspace::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct SubspaceParams {
    rank: usize,
    order: usize,
    score: ScoreModel,
    dimensions: Option<usize>,
    seed: u64,
    observer: Observer,
}

impl Subspace {
    /// The default parameters for `rank` directions.
    pub fn params(rank: usize) -> SubspaceParams {
        SubspaceParams {
            rank,
            order: 3,
            score: ScoreModel::Gaussian,
            dimensions: None,
            seed: 0,
            observer: Observer::default(),
        }
    }

    /// The map to the subspace. Its outputs are uncorrelated, with unit variance.
    pub fn projection(&self) -> &Projection {
        &self.projection
    }

    /// The strength of each direction, divided by the strength that noise alone would reach. A
    /// direction below 1 may be noise.
    pub fn strengths(&self) -> &[f64] {
        &self.strengths
    }

    /// How many directions stand out of the noise.
    pub fn supported(&self) -> usize {
        self.strengths
            .iter()
            .filter(|&&strength| strength > 1.0)
            .count()
    }

    /// The coordinates of each row of `x`.
    ///
    /// # Errors
    /// As [`Projection::transform`].
    pub fn transform(&self, x: MatrixRef<'_>) -> Result<Matrix> {
        self.projection.transform(x)
    }
}

impl SubspaceParams {
    /// The highest order of the cross-moments, from 1 to 3. Default: 3.
    pub fn order(self, order: usize) -> Self {
        Self { order, ..self }
    }

    /// The score function of the inputs. Default: Gaussian.
    pub fn score_model(self, score: ScoreModel) -> Self {
        Self { score, ..self }
    }

    /// The number of principal components of the inputs to keep. Default: all, or one for every
    /// three labelled samples if these are too few to fit a weight for each column.
    pub fn dimensions(self, dimensions: usize) -> Self {
        Self {
            dimensions: Some(dimensions),
            ..self
        }
    }

    /// The seed with which the score function is fitted. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees the progress, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Fits the rows of `x` and their labels.
    ///
    /// # Errors
    /// A rank above the number of directions that vary; constant labels; as
    /// [`SteinMomentParams::fit`](crate::SteinMomentParams::fit).
    pub fn fit<'a>(&self, x: MatrixRef<'_>, y: impl Into<Labels<'a>>) -> Result<Subspace> {
        self.solve(Inputs { x, unlabeled: None }, y.into())
    }

    /// Like [`fit`](Self::fit), but the score function also learns from the `unlabeled` samples.
    ///
    /// # Errors
    /// As [`fit`](Self::fit).
    pub fn fit_with_unlabeled<'a>(
        &self,
        x: MatrixRef<'_>,
        y: impl Into<Labels<'a>>,
        unlabeled: MatrixRef<'_>,
    ) -> Result<Subspace> {
        self.solve(
            Inputs {
                x,
                unlabeled: Some(unlabeled),
            },
            y.into(),
        )
    }

    fn solve(&self, inputs: Inputs<'_>, y: Labels<'_>) -> Result<Subspace> {
        check_order(self.order, 3)?;
        crate::samples::check(inputs.x)?;
        y.check(inputs.x.rows()).and_then(|()| y.check_varied())?;
        let space = Space::new(
            &self.score,
            kept_dimensions(self.dimensions, inputs),
            inputs,
            self.seed,
            &self.observer,
        )?;
        directions::check_width("directions", self.rank, &space)?;
        let moments = (1..=self.order)
            .map(|order| SteinMoment::within(&space, order, inputs.x, y))
            .collect::<Result<Vec<_>>>()?;
        let moments = Vec::from_iter(&moments);
        let (mut basis, mut strengths) = directions::subspace(&moments, self.rank)?;
        if let Some(linear) = self.missed_by(&basis, moments[0], inputs.x, y)? {
            let (led, led_strengths) = directions::subspace_around(&moments, self.rank, &linear)?;
            let rows = samples::spread(inputs.x.rows(), neighbors::MOST_SAMPLES);
            let z = space
                .whitening
                .apply(samples::take(inputs.x, &rows)?.view())?;
            let is_better = neighbors::predicts_better(
                &z.view().matmul(basis.view())?,
                &z.view().matmul(led.view())?,
                &standardized(y, &rows)?,
            )?;
            if !is_better {
                (basis, strengths) = (led, led_strengths);
            }
        }
        let mut matrix = space.whitening.then(basis.view())?.matrix().clone();
        orient(&mut matrix);
        Ok(Subspace {
            projection: Projection::new(space.whitening.mean().to_vec(), matrix)?,
            strengths,
        })
    }

    /// The directions of the `first` moment, if `basis` misses one. Of more samples than neighbours
    /// can judge, only directions that stand out of the noise count.
    fn missed_by(
        &self,
        basis: &Matrix,
        first: &SteinMoment,
        x: MatrixRef<'_>,
        y: Labels<'_>,
    ) -> Result<Option<Matrix>> {
        let (linear, strengths) = directions::subspace(&[first], self.rank.min(y.outputs(None)?))?;
        let least = if x.rows() > neighbors::MOST_SAMPLES {
            1.0
        } else {
            1e-6 * strengths[0]
        };
        let count = strengths
            .iter()
            .take_while(|&&strength| strength > least)
            .count();
        let linear = match y {
            Labels::Classes(classes) if count > 0 => discriminants(first, classes, count)?,
            _ => linear.view().columns(0..count).to_matrix(),
        };
        let lengths = basis.t().matmul(linear.view())?.column_norms();
        let is_missed = lengths.iter().any(|length| length * length < 1.0 - HELD);
        Ok(is_missed.then_some(linear))
    }
}

/// The leading `count` directions of the `first` moment of `classes`, in the order of linear
/// discriminants: each class's mean counts by its size.
fn discriminants(first: &SteinMoment, classes: &[u32], count: usize) -> Result<Matrix> {
    let mut rows = first.moment.clone().into_matrix();
    let mut sizes = vec![0.0f64; rows.rows()];
    classes
        .iter()
        .for_each(|&class| sizes[class as usize] += 1.0);
    rows.scale_rows(&Vec::from_iter(
        sizes.iter().map(|size| size.max(1.0).sqrt().recip()),
    ));
    Ok(leading_eigen(rows.view().gram()?.view(), count)?.vectors)
}

/// The labels of these `rows`, with numbers in units of their deviations.
fn standardized(y: Labels<'_>, rows: &[usize]) -> Result<Matrix> {
    match y {
        Labels::Classes(classes) => {
            let some = Vec::from_iter(rows.iter().map(|&row| classes[row]));
            Labels::Classes(&some).rows(0..rows.len(), y.outputs(None)?)
        }
        Labels::Values(values) => {
            let mut some = samples::take(values, rows)?;
            let mean = Moments::of(1, some.view())?.mean()?;
            samples::add_to_rows(&mut some, -1.0, &mean);
            let norms = some.column_norms().into_iter();
            some.scale_columns(&Vec::from_iter(norms.map(|norm| norm.max(1e-300).recip())));
            Ok(some)
        }
    }
}
