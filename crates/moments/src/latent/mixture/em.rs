//! The two halves of a step of EM.

use polyad_tensor_core::linalg::{Cholesky, symmetric_eigen};
use polyad_tensor_core::parallel::{grain, reduce, steps};
use polyad_tensor_core::{Matrix, vector};

use super::density::Panel;
use super::kinds::Shape;
use super::rows::{Rows, Summed, add_powers, panel_rows};
use super::sample::Sample;
use super::{Model, ranges};
use crate::score::claimed;
use crate::{Error, Gaussian, LatentSums, Result, samples};

/// The least variance of a component, as a share of that of all rows. A matrix needs more, to keep
/// its digits when it is inverted.
const FLOOR: f64 = 1e-10;
const MATRIX_FLOOR: f64 = 1e-8;
/// The variance of a constant column, as a share of the mean of the others.
const CONSTANT_FLOOR: f64 = 1e-6;
/// So many columns of a view tell how often its values tie, unless all may have been rounded.
const SORTED_COLUMNS: usize = 128;

/// Means over the rows, under each component's posterior.
pub(super) struct Tally {
    /// Of 1.
    masses: Vec<f64>,
    /// Of the centred row.
    firsts: Matrix,
    /// Of its squared length in each view, or of its outer square.
    seconds: Matrix,
    /// The mean `log p`.
    pub log_likelihood: f64,
}

/// The numbers of a mixture, before they are held to their floors.
#[derive(Clone)]
pub(super) struct Numbers {
    pub weights: Vec<f64>,
    pub means: Matrix,
    /// A row for each component: its variance in each view, or its flattened covariance.
    pub spreads: Matrix,
}

/// Makes mixtures of one shape from their tallies.
#[derive(Debug, Clone)]
pub(super) struct Maximizer {
    pub shape: Shape,
    pub views: Vec<usize>,
    /// For each view: the variance of all rows, the least that a component may have, and the
    /// square of the share of its commonest value.
    pub variances: Vec<f64>,
    pub floors: Vec<f64>,
    pub ties: Vec<f64>,
    ridge: f64,
    population: f64,
}

fn shapes(count: usize, views: &[usize], is_full: bool) -> [[usize; 2]; 4] {
    let size: usize = views.iter().sum();
    let spreads = if is_full { size * size } else { views.len() };
    [[1, count], [count, size], [count, spreads], [1, 2]]
}

/// Adds a panel whose `shares` are its posteriors times its weights.
fn add_panel(
    panel: &Panel,
    shares: &Matrix,
    is_full: bool,
    [masses, firsts, seconds, _]: &mut [Matrix; 4],
) -> Result<()> {
    samples::add_to_rows(masses, 1.0, &samples::column_sums(shares));
    if is_full {
        for c in 0..shares.cols() {
            let (own, weights) = claimed(shares, c, 0.0);
            let rows = samples::take(panel.centered.view(), &own)?;
            add_powers(rows, &weights, firsts.row_mut(c), seconds.row_mut(c))?;
        }
    } else {
        let shares = shares.t();
        firsts
            .view_mut()
            .add_product(1.0, shares, panel.centered.view());
        seconds
            .view_mut()
            .add_product(1.0, shares, panel.squares.view());
    }
    Ok(())
}

/// The sums of a [`Tally`] about the centre of `model`. The last two are the log-likelihood of the
/// rows that have a density, and the weight of those that negative weights leave none.
pub(super) fn terms(model: &Model, rows: Rows<'_>) -> Result<Summed<4>> {
    samples::check_columns("samples", model.means.cols(), rows.x.cols())?;
    let density = model.density()?;
    let shapes = shapes(model.weights.len(), &model.views, model.is_full());
    rows.sum(shapes, |rows, weights, sums| {
        let panel = density.panel(rows)?;
        let mut found = density.expect(&panel)?;
        let [.., totals] = sums;
        let [log_likelihood, void_weight] = totals.as_mut_slice() else {
            unreachable!("there are two totals")
        };
        *log_likelihood += vector::dot(&found.logs, weights);
        if model.is_signed() {
            for (share, weight) in density.signed_shares(&found.posteriors).iter().zip(weights) {
                if *share > 0.0 {
                    *log_likelihood += weight * share.ln();
                } else {
                    *void_weight += weight;
                }
            }
        }
        found.posteriors.scale_rows(weights);
        add_panel(&panel, &found.posteriors, model.is_full(), sums)
    })
}

impl Tally {
    pub(super) fn of_sample(model: &Model, sample: &Sample) -> Result<Self> {
        Ok(Self::new(terms(model, sample.rows())?.means()))
    }

    pub(super) fn of_pass(model: &Model, sums: &LatentSums) -> Result<Self> {
        let shapes = shapes(model.weights.len(), &model.views, model.is_full());
        sums.means(shapes).map(Self::new)
    }

    fn new([masses, firsts, seconds, totals]: [Matrix; 4]) -> Self {
        let &[log_likelihood, void_weight] = totals.as_slice() else {
            unreachable!("there are two totals")
        };
        Self {
            masses: masses.into_vec(),
            firsts,
            seconds,
            log_likelihood: if void_weight > 0.0 {
                f64::NEG_INFINITY
            } else {
                log_likelihood
            },
        }
    }
}

impl Model {
    pub(super) fn numbers(&self) -> Result<Numbers> {
        let spreads = if self.is_full() {
            let parts = self.components.iter();
            let entries = parts.flat_map(|part| part.covariance().as_slice()).copied();
            Matrix::from_vec(
                self.weights.len(),
                self.means.cols().pow(2),
                entries.collect(),
            )?
        } else {
            self.variances.clone()
        };
        Ok(Numbers {
            weights: self.weights.clone(),
            means: self.means.clone(),
            spreads,
        })
    }
}

impl Numbers {
    /// The mean of the components' spreads.
    pub(super) fn pooled(&self) -> Result<Vec<f64>> {
        Ok(self.spreads.t().matvec(&self.weights)?)
    }
}

impl Maximizer {
    /// For rows like those of `sample`. `views` are given only for a spherical mixture.
    pub(super) fn new(
        sample: &Sample,
        shape: Shape,
        views: Option<[usize; 3]>,
        ridge: f64,
    ) -> Result<Self> {
        let size = sample.x.cols();
        let views = match (views, shape) {
            (Some(views), _) => views.to_vec(),
            (None, Shape::Spherical) => vec![size],
            (None, _) => vec![1; size],
        };
        samples::check_columns("samples", views.iter().sum(), size)?;
        let mut variances = Vec::new();
        let mut roundings = Vec::new();
        let mut ties = Vec::new();
        let columns = sample.variances();
        for range in ranges(&views) {
            let variance = columns[range.clone()].iter().sum::<f64>() / range.len() as f64;
            let mut shares = Vec::new();
            let mut rounding = f64::INFINITY;
            for column in range.map(|j| sample.column(j)) {
                shares.push(column.tied_share());
                if column.resolution() > 0.0 {
                    // A value that was rounded to a step stands for a uniform spread over it.
                    rounding = rounding.min(column.resolution().powi(2) / 12.0);
                }
                if shares.len() >= SORTED_COLUMNS && rounding <= FLOOR * variance {
                    break;
                }
            }
            variances.push(variance);
            roundings.push(rounding.min(variance));
            ties.push(vector::dot(&shares, &shares) / shares.len() as f64);
        }
        samples::check_range(&variances)?;
        let typical = variances.iter().sum::<f64>() / views.len() as f64;
        if !(FLOOR * typical).is_normal() {
            return Err(Error::Constant { what: "samples" });
        }
        let least = if shape == Shape::Full {
            MATRIX_FLOOR
        } else {
            FLOOR
        };
        let floor = |(variance, rounding): (&f64, f64)| {
            if (least * variance).is_normal() {
                rounding.max(least * variance)
            } else {
                CONSTANT_FLOOR * typical
            }
        };
        Ok(Self {
            shape,
            views,
            floors: variances.iter().zip(roundings).map(floor).collect(),
            variances,
            ties,
            ridge,
            population: sample.population,
        })
    }

    /// Where the variance of a view lies in a row of spreads.
    pub(super) fn place(&self, view: usize) -> usize {
        match self.shape {
            Shape::Full => view * (self.views.len() + 1),
            _ => view,
        }
    }

    /// The fewest rows that determine a component's covariance.
    pub(super) fn fewest_rows(&self) -> f64 {
        match self.shape {
            Shape::Full => self.views.len() as f64 + 1.0,
            _ => 2.0,
        }
    }

    /// The moments of each component, from a `tally` about `center`.
    pub(super) fn moments(&self, tally: Tally, center: &[f64]) -> Numbers {
        let reciprocals = Vec::from_iter(tally.masses.iter().map(|mass| mass.max(1e-100).recip()));
        let mut means = tally.firsts;
        let mut spreads = tally.seconds;
        means.scale_rows(&reciprocals);
        spreads.scale_rows(&reciprocals);
        for (mean, spread) in means.iter_rows().zip(spreads.iter_rows_mut()) {
            if self.shape == Shape::Full {
                for (row, entry) in spread.chunks_exact_mut(mean.len()).zip(mean) {
                    vector::add_scaled(row, -entry, mean);
                }
            } else {
                for (variance, range) in spread.iter_mut().zip(ranges(&self.views)) {
                    let mean = &mean[range];
                    *variance = (*variance - vector::dot(mean, mean)) / mean.len() as f64;
                }
            }
        }
        samples::add_to_rows(&mut means, 1.0, center);
        Numbers {
            weights: tally.masses,
            means,
            spreads,
        }
    }

    /// The likeliest mixture for components with these moments.
    pub(super) fn maximize(&self, mut numbers: Numbers) -> Result<Model> {
        // A component of too few rows would be flat, and borrows the variances of the others.
        let pooled = numbers.pooled()?;
        for (weight, spread) in numbers.weights.iter().zip(numbers.spreads.iter_rows_mut()) {
            let lacking = (1.0 - weight * self.population / self.fewest_rows()).max(0.0);
            for (view, variance) in self.variances.iter().enumerate() {
                let place = self.place(view);
                spread[place] += lacking * pooled[place] + self.ridge * variance;
            }
        }
        self.assemble(numbers)
    }

    /// The moments of each component if the rows of `sample` have these `posteriors`.
    pub(super) fn given(&self, sample: &Sample, mut posteriors: Matrix) -> Result<Numbers> {
        let is_full = self.shape == Shape::Full;
        let center = sample.x.row(samples::arg_max(&sample.weights));
        let shapes = shapes(posteriors.cols(), &self.views, is_full);
        posteriors.scale_rows(&sample.weights);
        let height = panel_rows(sample.x.cols(), &shapes);
        let part = |range| {
            let mut sums = samples::zeros(shapes)?;
            for rows in steps(range, height) {
                let panel = sample.x.view().row_range(rows.clone()).try_to_matrix()?;
                let shares = posteriors.view().row_range(rows).to_matrix();
                let panel = Panel::new(panel, center, &self.views)?;
                add_panel(&panel, &shares, is_full, &mut sums)?;
            }
            Ok(sums)
        };
        let least = grain(sample.x.cols()).max(2 * height);
        let sums = reduce(sample.x.rows(), least, part, |first: Result<_>, second| {
            Ok(samples::added(first?, &second?))
        })?;
        Ok(self.moments(Tally::new(sums), center))
    }

    /// The likeliest mixture if each row belongs to its label, of `count`.
    pub(super) fn labelled(
        &self,
        sample: &Sample,
        labels: &[usize],
        count: usize,
    ) -> Result<Model> {
        let posteriors = Matrix::from_fn(labels.len(), count, |i, c| f64::from(labels[i] == c))?;
        self.maximize(self.given(sample, posteriors)?)
    }

    /// The mixture of these `numbers`, with no variance below its floor.
    pub(super) fn assemble(&self, mut numbers: Numbers) -> Result<Model> {
        let weights = samples::normalized(numbers.weights);
        for spread in numbers.spreads.iter_rows_mut() {
            for (view, floor) in self.floors.iter().enumerate() {
                let variance = &mut spread[self.place(view)];
                // The margin lets a matrix pass the quick test of `lifted`.
                *variance = variance.max(*floor) * (1.0 + 1e-11);
            }
        }
        if self.shape != Shape::Full {
            return Model::along_axes(weights, numbers.means, numbers.spreads, self.views.clone());
        }
        let parts = numbers.means.iter_rows().zip(numbers.spreads.iter_rows());
        let components = parts
            .map(|(mean, spread)| Gaussian::new(mean.to_vec(), self.lifted(spread)?))
            .collect::<Result<_>>()?;
        Model::of_gaussians(weights, components)
    }

    /// The likeliest covariance that is nowhere below the floors: in their units, it has no
    /// eigenvalue under 1.
    fn lifted(&self, spread: &[f64]) -> Result<Matrix> {
        let size = self.floors.len();
        let units = Vec::from_iter(self.floors.iter().map(|floor| floor.sqrt()));
        let mut covariance = Matrix::from_vec(size, size, spread.to_vec())?;
        let excess = Matrix::from_fn(size, size, |i, j| {
            covariance[[i, j]] / units[i] / units[j] - f64::from(i == j)
        })?;
        if Cholesky::new(excess.clone()).is_err() {
            let eigen = symmetric_eigen(excess.view())?;
            let first = eigen.values.partition_point(|&value| value >= 0.0);
            let deficits = Matrix::from_fn(size - first, size, |k, i| {
                (-eigen.values[first + k]).sqrt() * eigen.vectors[[i, first + k]] * units[i]
            })?;
            covariance.add_scaled(1.0, &deficits.view().gram()?);
        }
        Ok(covariance)
    }
}
