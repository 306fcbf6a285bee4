//! Weights that all sites share: `y[v, s] = Σ T[l, u, v] · x[l, u, s]`.
//!
//! Each pair of a window and a site is a sample of `T`, which is therefore cheap, and hardly
//! overfits.

use polyad_tensor_core::linalg::Cholesky;
use polyad_tensor_core::parallel::{for_rows, grain, reduce, steps};
use polyad_tensor_core::{Matrix, MatrixMut, MatrixRef, Real, Tensor, vector};
use serde::{Deserialize, Serialize};

use crate::Result;

/// The samples are thinned to this many, or to as many as this many products allow.
const MOST_SAMPLES: usize = 100_000;
const MOST_PRODUCTS: usize = 100_000_000;
/// But this many are kept for each input.
const SAMPLES_PER_INPUT: usize = 100;
/// The samples that are gathered at once.
const PANEL: usize = 512;

/// The part of a forecast in which each site follows its own past, by a rule that all share.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tied {
    /// A mode of one step, without time.
    site_mode: Option<usize>,
    /// A row for each lag, the latest first, and each variable; a column for each step ahead and
    /// each variable.
    weights: Matrix,
    /// What is taken off each entry of a step first.
    levels: Vec<f64>,
}

/// Which weights are tied, and how they are shrunk.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Ties {
    pub site_mode: Option<usize>,
    pub lags: usize,
    /// As a share of each input's own sum of squares.
    pub ridge: f64,
}

/// Where the sites, and the variables of a site, lie in a step.
pub(super) struct Layout {
    sites: Vec<usize>,
    variables: Vec<usize>,
}

impl Layout {
    /// With the sites along `site_mode`, or else with each entry as a site.
    pub(super) fn new(step_shape: &[usize], site_mode: Option<usize>) -> Self {
        let width: usize = step_shape.iter().product();
        let Some(mode) = site_mode else {
            return Self {
                sites: (0..width).collect(),
                variables: vec![0],
            };
        };
        let inner: usize = step_shape[mode + 1..].iter().product();
        let starts = (0..width).step_by(inner * step_shape[mode]);
        Self {
            sites: (0..step_shape[mode]).map(|site| site * inner).collect(),
            variables: starts.flat_map(|start| start..start + inner).collect(),
        }
    }

    /// Appends the last `lags` of `site` before step `origin`, the latest first.
    fn gather<T: Real>(
        &self,
        steps: &[T],
        levels: &[f64],
        site: usize,
        origin: usize,
        lags: usize,
        inputs: &mut Vec<f64>,
    ) {
        for step in (origin - lags..origin).rev() {
            let row = &steps[step * levels.len()..];
            for entry in self.variables.iter().map(|variable| site + variable) {
                inputs.push(row[entry].to_f64() - levels[entry]);
            }
        }
    }
}

/// The samples of tied weights in a series without gaps.
pub(super) struct Samples<'a, T: Real> {
    pub steps: &'a Tensor<T>,
    pub levels: &'a [f64],
    pub layout: Layout,
    pub lags: usize,
    pub horizon: usize,
}

/// The normal equations of some samples. Those of fewer lags are their leading rows and columns.
#[derive(Clone)]
pub(super) struct Sums {
    gram: Matrix,
    cross: Matrix,
    pub squares: f64,
}

impl<T: Real> Samples<'_, T> {
    /// The sums over the forecasts from the steps `origins`, of the series itself.
    pub(super) fn sums(&self, origins: &[usize]) -> Result<Sums> {
        let values = self.steps.as_slice();
        self.sums_of(origins, |origin, ahead, entry| {
            values[(origin + ahead) * self.levels.len() + entry].to_f64() - self.levels[entry]
        })
    }

    /// The same for a `target(origin, ahead, entry)` whose level is 0.
    pub(super) fn sums_of(
        &self,
        origins: &[usize],
        target: impl Fn(usize, usize, usize) -> f64 + Sync,
    ) -> Result<Sums> {
        let Layout { sites, variables } = &self.layout;
        let inputs = self.lags * variables.len();
        let outputs = self.horizon * variables.len();
        let stride = self.stride(inputs, outputs);
        let part = |range| {
            let mut sums = Sums {
                gram: Matrix::zeros(inputs, inputs)?,
                cross: Matrix::zeros(inputs, outputs)?,
                squares: 0.0,
            };
            for panel in steps(range, PANEL) {
                let mut x = Vec::with_capacity(panel.len() * inputs);
                let mut y = Vec::with_capacity(panel.len() * outputs);
                for sample in panel.clone().map(|number| number * stride) {
                    let origin = origins[sample / sites.len()];
                    let site = sites[sample % sites.len()];
                    self.layout.gather(
                        self.steps.as_slice(),
                        self.levels,
                        site,
                        origin,
                        self.lags,
                        &mut x,
                    );
                    for ahead in 0..self.horizon {
                        y.extend(
                            variables
                                .iter()
                                .map(|variable| target(origin, ahead, site + variable)),
                        );
                    }
                }
                sums.squares += vector::dot(&y, &y);
                let x = Matrix::from_vec(panel.len(), inputs, x)?;
                let y = Matrix::from_vec(panel.len(), outputs, y)?;
                sums.gram.add_scaled(1.0, &x.view().gram()?);
                sums.cross.view_mut().add_product(1.0, x.t(), y.view());
            }
            Ok(sums)
        };
        let count = (origins.len() * sites.len()).div_ceil(stride);
        let merge = |sums: Result<Sums>, more: Result<Sums>| Ok(sums?.plus(&more?));
        reduce(
            count,
            grain(20 * (inputs + outputs)).max(PANEL),
            part,
            merge,
        )
    }

    /// Every so many samples are used.
    fn stride(&self, inputs: usize, outputs: usize) -> usize {
        let sites = self.layout.sites.len();
        let affordable = (MOST_PRODUCTS / (inputs * (inputs + outputs))).min(MOST_SAMPLES);
        let least = self.steps.shape()[0] * sites / affordable.max(SAMPLES_PER_INPUT * inputs);
        coprime_from(least, sites)
    }
}

/// The first stride from `least` that meets every one of `size` places in turn.
pub(super) fn coprime_from(least: usize, size: usize) -> usize {
    let shares = |stride: usize, divisor: usize| {
        stride.is_multiple_of(divisor) && size.is_multiple_of(divisor)
    };
    let is_coprime = |&stride: &usize| !(2..=stride).any(|divisor| shares(stride, divisor));
    (least.max(1)..).find(is_coprime).unwrap_or(1)
}

impl Sums {
    pub(super) fn plus(mut self, other: &Self) -> Self {
        self.gram.add_scaled(1.0, &other.gram);
        self.cross.add_scaled(1.0, &other.cross);
        self.squares += other.squares;
        self
    }

    /// The weights of the first `inputs`, under a positive `ridge`.
    pub(super) fn solve(&self, inputs: usize, ridge: f64) -> Result<Matrix> {
        let mut gram = self
            .gram
            .view()
            .row_range(0..inputs)
            .columns(0..inputs)
            .to_matrix();
        for input in 0..inputs {
            let squares = gram[[input, input]];
            gram[[input, input]] += if squares.is_normal() {
                ridge * squares
            } else {
                1.0
            };
        }
        Ok(Cholesky::new(gram)?.solve(self.cross.view().row_range(0..inputs).to_matrix()))
    }

    /// The sum of the squared errors of `weights` on these samples.
    pub(super) fn error(&self, weights: &Matrix) -> Result<f64> {
        let inputs = weights.rows();
        let gram = self.gram.view().row_range(0..inputs).columns(0..inputs);
        let mut slope = gram.matmul(weights.view())?.into_vec();
        vector::add_scaled(
            &mut slope,
            -2.0,
            &self.cross.as_slice()[..weights.as_slice().len()],
        );
        // The difference of squares tells nothing below its rounding.
        Ok((self.squares + vector::dot(&slope, weights.as_slice())).max(1e-12 * self.squares))
    }
}

impl Tied {
    pub(super) fn new(ties: Ties, sums: &Sums, levels: &[f64]) -> Result<Self> {
        Ok(Self {
            site_mode: ties.site_mode,
            weights: sums.solve(sums.gram.rows(), ties.ridge)?,
            levels: levels.to_vec(),
        })
    }

    /// The mode of the series along which the sites lie. The entries of its other modes but time are
    /// the variables of a site. With `None`, each entry is a site, with one variable.
    pub fn site_mode(&self) -> Option<usize> {
        self.site_mode.map(|mode| mode + 1)
    }

    /// The weights, with a row for each lag and variable, the latest lag first, and a column for
    /// each step ahead and variable. They apply to the series less its season and its mean.
    pub fn weights(&self) -> &Matrix {
        &self.weights
    }

    pub(super) fn lags(&self, horizon: usize) -> usize {
        self.weights.rows() * horizon / self.weights.cols()
    }

    /// Adds `sign` times its part to `forecasts`, of which the first is from step `origin` of `steps`
    /// and each other from the next.
    pub(super) fn add_to<T: Real>(
        &self,
        forecasts: &mut Tensor<T>,
        sign: f64,
        steps: &[T],
        origin: usize,
    ) {
        let layout = Layout::new(&forecasts.shape()[2..], self.site_mode);
        let horizon = forecasts.shape()[1];
        let lags = self.lags(horizon);
        let width = self.levels.len();
        let work = layout.sites.len() * (10 * self.weights.rows() + self.weights.as_slice().len());
        for_rows(
            forecasts.as_mut_slice(),
            horizon * width,
            grain(work),
            |windows, forecasts| {
                let mut parts = vec![0.0; layout.sites.len() * self.weights.cols()];
                let mut inputs = Vec::new();
                for (window, forecast) in windows.zip(forecasts.chunks_exact_mut(horizon * width)) {
                    inputs.clear();
                    for &site in &layout.sites {
                        layout.gather(
                            steps,
                            &self.levels,
                            site,
                            origin + window,
                            lags,
                            &mut inputs,
                        );
                    }
                    self.apply(&inputs, &mut parts);
                    let mut parts = parts.iter();
                    for &site in &layout.sites {
                        for step in forecast.chunks_exact_mut(width) {
                            for (variable, part) in layout.variables.iter().zip(&mut parts) {
                                step[site + variable] += T::from_f64(sign * part);
                            }
                        }
                    }
                }
            },
        );
    }

    fn apply(&self, inputs: &[f64], outputs: &mut [f64]) {
        let sites = inputs.len() / self.weights.rows();
        let inputs =
            MatrixRef::new(sites, self.weights.rows(), inputs).expect("each site has its inputs");
        let outputs =
            MatrixMut::new(sites, self.weights.cols(), outputs).expect("each site has its outputs");
        outputs.assign_product(inputs, self.weights.view());
    }

    /// Whether it can serve forecasts of `shape`.
    pub(super) fn is_valid(&self, shape: &[usize]) -> bool {
        let step_shape = &shape[1..];
        if self.site_mode.is_some_and(|mode| mode >= step_shape.len()) {
            return false;
        }
        let variables = Layout::new(step_shape, self.site_mode).variables.len();
        self.levels.len() == step_shape.iter().product()
            && self.weights.cols() == shape[0] * variables
            && self.weights.rows() > 0
            && self.weights.rows().is_multiple_of(variables)
            && self.weights.is_finite()
            && self.levels.iter().all(|level| level.is_finite())
    }
}
