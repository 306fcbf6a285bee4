//! The directions of features, and their offsets.

use std::collections::BTreeSet;
use std::sync::Mutex;

use polyad_decomp::{SymmetricCp, SymmetricMethod, symmetrize};
use polyad_tensor_core::linalg::{Cholesky, symmetric_eigen};
use polyad_tensor_core::{Matrix, MatrixRef, Observer, Random, Tensor, mode_products, vector};
use rayon::prelude::*;

use crate::error::check_supported;
use crate::linear::orient;
use crate::score::Space;
use crate::{CrossMoments, Directions, Error, Labels, Projection, Reported, Result, SteinMoment};

/// A unit vector and its offset.
pub(super) type Direction = (Vec<f64>, f64);

/// The classes that have samples, or all outputs.
pub(super) fn present(y: Labels<'_>) -> Result<Vec<usize>> {
    Ok(match y {
        Labels::Classes(classes) => classes
            .iter()
            .fold(BTreeSet::new(), |mut seen, &class| {
                seen.insert(class as usize);
                seen
            })
            .into_iter()
            .collect(),
        Labels::Values(_) => (0..y.outputs(None)?).collect(),
    })
}

/// The power iterations of order 3 are counted into `report`.
pub(super) fn find(
    kind: Directions,
    count: usize,
    space: &Space,
    x: MatrixRef<'_>,
    y: Labels<'_>,
    present: &[usize],
    report: &Mutex<Reported<()>>,
) -> Result<Vec<Direction>> {
    let is_classes = matches!(y, Labels::Classes(_));
    match kind {
        Directions::Random => random(count, space, x),
        Directions::Pairs | Directions::SecondOrder if is_classes && space.is_gaussian => {
            let mut sums = CrossMoments::projected(2, space.whitening.clone())?;
            sums.update(x, y)?;
            of_classes(
                kind,
                count,
                &Classes::new(&sums, None)?,
                present,
                &space.observer,
            )
        }
        Directions::Pairs => Err(Error::Unsupported(
            "directions for pairs need classes, not numbers",
        )),
        Directions::SecondOrder | Directions::ThirdOrder => {
            let each = share(count, present.len(), space.dimension())?;
            // No score model fits inputs that fall into classes, and control variates turn its
            // misfit into bias.
            let params = SteinMoment::params(if kind == Directions::SecondOrder {
                2
            } else {
                3
            })
            .control_variates(!is_classes || kind == Directions::ThirdOrder);
            let moment = params
                .projection(space.whitening.clone())
                .seed(space.seed)
                .observer(space.observer.clone())
                .fit(&*space.score, x, y)?
                .moment;
            let mut sums = CrossMoments::projected(1, space.whitening.clone())?;
            sums.update(x, y)?;
            let shares = sums.cross(0)?;
            let firsts = sums.cross(1)?.into_matrix();
            let mean = sums.mean()?;
            deal(count, present, |&output| {
                let slice = moment.view().select(0, output)?;
                let vectors = if kind == Directions::SecondOrder {
                    let eigen = symmetric_eigen(slice.as_matrix(1)?)?;
                    let mut order = Vec::from_iter((0..space.dimension()).rev());
                    if !is_classes {
                        order.sort_by(|&a, &b| {
                            eigen.values[b].abs().total_cmp(&eigen.values[a].abs())
                        });
                    }
                    Matrix::from_fn(space.dimension(), each, |i, j| eigen.vectors[[i, order[j]]])?
                } else {
                    let params = SymmetricCp::params(each)
                        .method(SymmetricMethod::Power)
                        .restarts(7)
                        .max_steps(50)
                        .tolerance(1e-4);
                    let fit = params
                        .seed(space.seed)
                        .observer(space.observer.clone())
                        .fit(symmetrize(slice)?.view())?;
                    report
                        .lock()
                        .expect("counting cannot panic")
                        .include(fit.steps, fit.stop);
                    fit.model.vectors().clone()
                };
                let center =
                    Vec::from_iter(mean.iter().zip(firsts.row(output)).map(|(mean, first)| {
                        if is_classes {
                            mean + first / shares[[output]]
                        } else {
                            0.0
                        }
                    }));
                Ok((vectors, center))
            })
        }
    }
}

/// How many directions each of `groups` must give.
fn share(count: usize, groups: usize, dimensions: usize) -> Result<usize> {
    let advice = "each class, pair or output gives one for each dimension; ask for fewer \
                  features, keep more dimensions, or use pairs";
    check_supported("directions", count, groups * dimensions, advice)
        .map(|()| count.div_ceil(groups))
}

/// Lets the `groups` take turns. Each gives its directions as columns, and the point that they are
/// measured from.
fn deal<G: Sync>(
    count: usize,
    groups: &[G],
    solve: impl Fn(&G) -> Result<(Matrix, Vec<f64>)> + Sync,
) -> Result<Vec<Direction>> {
    let mut solved = groups[..groups.len().min(count)]
        .par_iter()
        .map(&solve)
        .collect::<Result<Vec<_>>>()?;
    solved
        .iter_mut()
        .for_each(|(vectors, _)| _ = orient(vectors));
    let direction = |index: usize| {
        let (vectors, center) = &solved[index % groups.len()];
        let mut u = vectors.view().column(index / groups.len());
        vector::normalize(&mut u);
        let offset = vector::dot(&u, center);
        (u, offset)
    };
    Ok((0..count).map(direction).collect())
}

/// The moments of each class in the whitened coordinates, about the common mean and weighted by the
/// class's share.
pub(super) struct Classes {
    count: f64,
    mean: Vec<f64>,
    shares: Vec<f64>,
    firsts: Matrix,
    seconds: Tensor,
    /// How far the variance of each coordinate is from 1, if the whitening was shrunk.
    excess: Vec<f64>,
}

impl Classes {
    /// From `sums`, which are whitened already unless a `whitening` about their mean is given.
    pub(super) fn new(sums: &CrossMoments, whitening: Option<&Projection>) -> Result<Self> {
        let moment = |order| match whitening {
            Some(map) => Ok(mode_products(
                sums.cross(order)?.view(),
                &Vec::from_iter((1..=order).map(|mode| (mode, map.matrix().t()))),
            )?),
            None => sums.cross(order),
        };
        let mean = whitening.map_or_else(|| sums.mean(), |map| Ok(vec![0.0; map.outputs()]))?;
        Ok(Self {
            count: sums.count() as f64,
            mean,
            shares: sums.cross(0)?.into_vec(),
            firsts: moment(1)?.into_matrix(),
            seconds: moment(2)?,
            excess: Vec::new(),
        })
    }

    /// The same for a whitening that leaves the coordinates with these `variances`.
    pub(super) fn shrunken(self, variances: &[f64]) -> Self {
        let variances = variances.iter().take(self.dimension());
        let excess = variances.map(|variance| variance - 1.0).collect();
        Self { excess, ..self }
    }

    pub(super) fn dimension(&self) -> usize {
        self.mean.len()
    }

    /// The second moment of a class about the point `mean − shift`.
    fn second(&self, class: usize, shift: &[f64]) -> Result<Matrix> {
        let first = self.firsts.row(class);
        let share = self.shares[class];
        Ok(Matrix::from_fn(first.len(), first.len(), |i, j| {
            (self.seconds[[class, i, j]] + first[i] * shift[j] + shift[i] * first[j]) / share
                + shift[i] * shift[j]
        })?)
    }
}

/// With `C` the second moment of a class: under the Gaussian score its cross-moment is a multiple
/// of `C` less the covariance of all classes; and a pair's directions are the leading solutions of
/// `Cᵢ·v = λ·(Cⱼ + ridge·I)·v`.
pub(super) fn of_classes(
    kind: Directions,
    count: usize,
    moments: &Classes,
    classes: &[usize],
    observer: &Observer,
) -> Result<Vec<Direction>> {
    let size = moments.dimension();
    let mean = &moments.mean;
    if kind == Directions::SecondOrder {
        let each = share(count, classes.len(), size)?;
        return deal(count, classes, |&class| {
            let mut second = moments.second(class, mean)?;
            for (j, excess) in moments.excess.iter().enumerate() {
                second[[j, j]] -= excess;
            }
            let vectors = symmetric_eigen(second.view())?.vectors;
            let center = mean
                .iter()
                .zip(moments.firsts.row(class))
                .map(|(mean, first)| mean + first / moments.shares[class])
                .collect();
            Ok((
                Matrix::from_fn(size, each, |i, j| vectors[[i, size - 1 - j]])?,
                center,
            ))
        });
    }
    let pairs = Vec::from_iter(
        (1..classes.len())
            .flat_map(|gap| {
                (0..classes.len()).map(move |i| [classes[i], classes[(i + gap) % classes.len()]])
            })
            .take(count),
    );
    let each = share(count, pairs.len(), size)?;
    let origin = vec![0.0; size];
    deal(count, &pairs, |&[first, second]| {
        observer.report("pairs of classes", 0, 1, None)?;
        let own = moments.second(first, &origin)?;
        let mut other = moments.second(second, &origin)?;
        // A class of few samples is trusted less where it looks narrow.
        other.add_diagonal(0.1 + 20.0 / (moments.shares[second] * moments.count));
        let factor = Cholesky::new(other)?;
        let eigen = symmetric_eigen(
            factor
                .solve_lower(factor.solve_lower(own).t().to_matrix())
                .view(),
        )?;
        Ok((
            factor.solve_upper(eigen.vectors.view().columns(0..each).to_matrix()),
            mean.clone(),
        ))
    })
}

/// Each is offset by half the coordinate of a random sample.
fn random(count: usize, space: &Space, x: MatrixRef<'_>) -> Result<Vec<Direction>> {
    let mut random = Random::new(space.seed);
    let scale = |j: usize| {
        space
            .variances
            .as_ref()
            .map_or(1.0, |variances| variances[j] / variances[0])
    };
    let draw = |_| {
        let mut u = Vec::from_iter((0..space.dimension()).map(|j| scale(j) * random.normal()));
        vector::normalize(&mut u);
        let row = random.below(x.rows());
        let offset = vector::dot(
            &u,
            space.whitening.apply(x.row_range(row..row + 1))?.as_slice(),
        ) / 2.0;
        Ok((u, offset))
    };
    (0..count).map(draw).collect()
}
