//! Fitting a Gaussian mixture by EM from k-means starts.

use polyad_optim::{k_means, nearest};
use polyad_tensor_core::{Matrix, MatrixRef, Observer, Random, Stop, vector};

use super::gaussian::claimed;
use crate::error::{check_not_negative, check_parameter, check_positive, check_supported};
use crate::{Error, Gaussian, GaussianMixture, Moments, Result, samples};

/// Starts are compared on this many samples, after this many steps of Lloyd's method and of EM.
const TRIAL_SAMPLES: usize = 10_000;
const TRIAL_STEPS: usize = 15;

/// The parameters of a mixture's fit. Start from [`GaussianMixture::params`].
#[derive(Debug, Clone)]
#[must_use]
pub struct GaussianMixtureParams {
    components: usize,
    ridge: f64,
    restarts: usize,
    max_steps: usize,
    tolerance: f64,
    seed: u64,
    observer: Observer,
}

/// A mixture, and how its fit went.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct GaussianMixtureFit {
    /// The mixture.
    pub model: GaussianMixture,
    /// The mean `log p` of the samples.
    pub log_likelihood: f64,
    /// The steps of EM on all samples.
    pub steps: usize,
    /// Why they stopped.
    pub stop: Stop,
}

impl GaussianMixture {
    /// The default parameters for this many `components`.
    pub fn params(components: usize) -> GaussianMixtureParams {
        GaussianMixtureParams {
            components,
            ridge: 1e-6,
            restarts: 4,
            max_steps: 100,
            tolerance: 1e-4,
            seed: 0,
            observer: Observer::default(),
        }
    }
}

impl GaussianMixtureParams {
    /// Each component's variances gain this share of the variances of all samples. Default: 1e-6.
    pub fn ridge(self, ridge: f64) -> Self {
        Self { ridge, ..self }
    }

    /// The further k-means starts, which are compared on up to 10,000 samples. Default: 4.
    pub fn restarts(self, restarts: usize) -> Self {
        Self { restarts, ..self }
    }

    /// The most steps of EM on all samples. Default: 100.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Stop once a step raises the mean `log p` by less than this. Default: 1e-4.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The seed of the starts. Default: 0.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sees the progress, and can cancel.
    pub fn observer(self, observer: Observer) -> Self {
        Self { observer, ..self }
    }

    /// Fits the rows of `x`, in at most `3·N·components·d²` flops a step.
    ///
    /// # Errors
    /// More components than samples; equal samples; an entry that is not finite; a parameter out of
    /// range.
    pub fn fit(&self, x: MatrixRef<'_>) -> Result<GaussianMixtureFit> {
        check_positive("the number of components", self.components)?;
        check_parameter(
            "the ridge",
            self.ridge,
            self.ridge >= 1e-10,
            "at least 1e-10",
        )?;
        check_not_negative("the tolerance", self.tolerance)?;
        let moments = Moments::of(2, x)?;
        check_supported(
            "components",
            self.components,
            x.rows(),
            "each needs samples of its own",
        )?;
        let variances = moments.covariance()?.diagonal();
        let largest = variances.iter().copied().fold(0.0, f64::max);
        if !largest.is_normal() {
            return Err(Error::Constant { what: "samples" });
        }
        let floor = Vec::from_iter(
            variances
                .iter()
                .map(|&variance| self.ridge * if variance > 0.0 { variance } else { largest }),
        );
        let some = samples::take(
            x,
            &samples::spread(x.rows(), TRIAL_SAMPLES.max(20 * self.components)),
        )?;
        let mut best: Option<GaussianMixtureFit> = None;
        for restart in 0..=self.restarts as u64 {
            let start = self.start(
                &some,
                &moments.mean()?,
                &floor,
                &mut Random::stream(self.seed, restart),
            )?;
            let trial = self.climb(
                start,
                some.view(),
                &floor,
                if self.restarts == 0 {
                    0
                } else {
                    TRIAL_STEPS.min(self.max_steps)
                },
            )?;
            best = best
                .filter(|best| best.log_likelihood >= trial.log_likelihood)
                .or(Some(trial));
        }
        let fit = self.climb(
            best.expect("there is a first start").model,
            x,
            &floor,
            self.max_steps,
        )?;
        let mut parts = Vec::from_iter(
            fit.model
                .weights()
                .iter()
                .copied()
                .zip(fit.model.components().iter().cloned()),
        );
        parts.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (weights, components) = parts.into_iter().unzip();
        Ok(GaussianMixtureFit {
            model: GaussianMixture::new(weights, components)?,
            ..fit
        })
    }

    fn start(
        &self,
        x: &Matrix,
        mean: &[f64],
        floor: &[f64],
        random: &mut Random,
    ) -> Result<GaussianMixture> {
        let points = samples::shifted(x.view(), mean)?;
        let mut centers = k_means(&points, self.components, TRIAL_STEPS, random)?;
        let labels = nearest(points.view(), &centers)?;
        samples::add_to_rows(&mut centers, 1.0, mean);
        let assign = |rows: std::ops::Range<usize>| {
            Ok((
                Matrix::from_fn(rows.len(), self.components, |i, c| {
                    f64::from(labels[rows.start + i] == c)
                })?,
                Vec::new(),
            ))
        };
        Ok(step(
            x.view(),
            &Vec::from_iter(centers.iter_rows()),
            assign,
            floor,
        )?
        .0)
    }

    fn climb(
        &self,
        mut model: GaussianMixture,
        x: MatrixRef<'_>,
        floor: &[f64],
        max_steps: usize,
    ) -> Result<GaussianMixtureFit> {
        let (mut before, mut steps) = (f64::NEG_INFINITY, 0);
        loop {
            self.observer.report("EM", steps, max_steps, None)?;
            let means = Vec::from_iter(model.components().iter().map(Gaussian::mean));
            let (next, log_likelihood) =
                step(x, &means, |rows| model.expect(x.row_range(rows)), floor)?;
            let is_settled = log_likelihood - before <= self.tolerance;
            if is_settled || steps == max_steps {
                return Ok(GaussianMixtureFit {
                    model,
                    log_likelihood,
                    steps,
                    stop: if is_settled {
                        Stop::Converged
                    } else {
                        Stop::Limit
                    },
                });
            }
            (model, before, steps) = (next, log_likelihood, steps + 1);
        }
    }
}

/// The likeliest mixture given the posteriors that `expect` gives, and the mean of its
/// log-densities. Each component's sums are taken about its row of `centers`.
fn step(
    x: MatrixRef<'_>,
    centers: &[&[f64]],
    expect: impl Fn(std::ops::Range<usize>) -> Result<(Matrix, Vec<f64>)> + Sync,
    floor: &[f64],
) -> Result<(GaussianMixture, f64)> {
    let size = x.cols() + 1;
    let [grams, total] = samples::sum(
        x.rows(),
        [[centers.len(), size * size], [1, 1]],
        |rows, [grams, total]| {
            let (posteriors, densities) = expect(rows.clone())?;
            total[[0, 0]] += densities.iter().sum::<f64>();
            for (c, (gram, center)) in grams.iter_rows_mut().zip(centers).enumerate() {
                let (own, shares) = claimed(&posteriors, c);
                let mut u = samples::with_ones(&samples::shifted(
                    samples::take(x.row_range(rows.clone()), &own)?.view(),
                    center,
                )?)?;
                u.scale_rows(&Vec::from_iter(shares.iter().map(|share| share.sqrt())));
                vector::add_scaled(gram, 1.0, u.view().gram()?.as_slice());
            }
            Ok::<_, Error>(())
        },
    )?;
    let component = |(gram, center): (&[f64], &&[f64])| {
        let moment = |i: usize, j: usize| gram[i * size + j] / gram[0].max(1e-10);
        let covariance = Matrix::from_fn(size - 1, size - 1, |i, j| {
            moment(i + 1, j + 1) - moment(0, i + 1) * moment(0, j + 1)
                + if i == j { floor[i] } else { 0.0 }
        })?;
        Gaussian::new(
            (1..size).map(|i| center[i - 1] + moment(0, i)).collect(),
            covariance,
        )
    };
    let components = grams
        .iter_rows()
        .zip(centers)
        .map(component)
        .collect::<Result<_>>()?;
    let weights = grams
        .iter_rows()
        .map(|gram| gram[0] / x.rows() as f64)
        .collect();
    Ok((
        GaussianMixture::new(weights, components)?,
        total[[0, 0]] / x.rows() as f64,
    ))
}
