//! `fit gmm`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use clap::{Args, ValueEnum};
use polyad_io::Stored;
use polyad_io::plot::{Chart, Series};
use polyad_moments::{
    CovarianceKind, DiagonalMixture, Full, GaussianMixture, Mixture, MixtureFit, MixtureParams,
    MixtureStart, SphericalMixture, SphericalMixtureParams,
};
use polyad_tensor_core::Tensor;

use super::density::covariances;
use super::spread::Spread;
use super::unlabeled::{Files, leading, recorded_spectrum};
use super::{choices, describe, samples};
use crate::args::{Optionally, Reading};
use crate::arrays::{INPUT_COLUMNS, Output, columns};
use crate::automata::Sampling;
use crate::context::Context;
use crate::failure::Usage;
use crate::model::{Call, FIT, Model, Slices, factor_chart, finish_as, listed, named};
use crate::progress::watch;
use crate::report::Report;

/// The key in a model file's metadata that tells a mixture of `fit gmm` from one of `fit score`.
pub(crate) const CLUSTERS: &str = "clusters";

/// A mixture whose `predict` gives components, and not `log p` as that of a density does.
pub(crate) struct Clusters<Kind>(pub Mixture<Kind>);

choices!(StartArg => MixtureStart { Auto, Moments, KMeans, Random });

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Covariance {
    /// One variance for each component; for columns in the same units
    Spherical,
    /// One for each component and column
    #[value(alias = "diagonal")]
    Diag,
    /// A matrix for each component
    Full,
}

#[derive(Args)]
pub(crate) struct GmmArgs {
    #[command(flatten)]
    files: Files,
    /// The number of components [default: chosen by BIC]
    #[arg(long)]
    components: Option<usize>,
    /// The shape of the components
    #[arg(long, default_value = "spherical")]
    covariance: Covariance,
    /// One weight for each sample, which counts as so many copies of it
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// Take the columns as three views of these widths, independent given the component
    #[arg(long, value_delimiter = ',', value_name = "A,B,C")]
    views: Option<Vec<usize>>,
    /// Allow negative weights; there is then no EM
    #[arg(long, requires = "components", conflicts_with_all = ["views", "start", "restarts", "max_steps", "tolerance"])]
    signed: bool,
    /// Where EM begins; `auto` takes the best of the moments and several runs of k-means
    #[arg(long, default_value = "auto")]
    start: StartArg,
    /// Further k-means or random starts [default: for `auto` 2 to 17, by the size of the data]
    #[arg(long)]
    restarts: Option<usize>,
    /// The most steps of EM [default: 1000]
    #[arg(long)]
    max_steps: Option<usize>,
    /// Stop once EM raises the mean log-likelihood by less than this [default: 1e-6]
    #[arg(long)]
    tolerance: Option<f64>,
}

/// What a fit left out, and the counts that it tried.
pub(super) fn searched<Kind>(fit: &MixtureFit<Kind>) -> Report {
    let report = Report::default().put("strays", fit.strays);
    if fit.counts.is_empty() {
        return report;
    }
    report
        .put(
            "components_tried",
            Vec::from_iter(fit.counts.iter().map(|trial| trial.components)),
        )
        .put(
            "bic",
            Vec::from_iter(fit.counts.iter().map(|trial| trial.bic)),
        )
}

/// The chart of the criterion, if the fit chose the count.
fn recorded_criterion(call: &Call) -> Option<Chart> {
    let list = |key| {
        let entries = call.metadata.get(FIT)?.get(key)?.as_array()?;
        Some(entries.iter().filter_map(serde_json::Value::as_f64))
    };
    let line = Series::line("", list("components_tried")?.zip(list("bic")?));
    Some(
        Chart::new("BIC")
            .x_label("components")
            .series(line.markers()),
    )
}

fn quality(log_likelihood: f64, baseline: f64) -> Report {
    Report::default()
        .put("log_likelihood", log_likelihood)
        .put("baseline_log_likelihood", baseline)
}

impl GmmArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let Ok(views) = self.views.clone().map(<[usize; 3]>::try_from).transpose() else {
            bail!(Usage("--views takes three widths".into()))
        };
        ensure!(
            self.covariance == Covariance::Spherical || views.is_none() && !self.signed,
            Usage("--views and --signed need --covariance spherical".into())
        );
        match self.covariance {
            Covariance::Spherical => {
                let params = SphericalMixture::params(self.components)
                    .signed(self.signed)
                    .with(views, SphericalMixtureParams::views);
                self.fit(params, context)
            }
            Covariance::Diag => self.fit(DiagonalMixture::params(self.components), context),
            Covariance::Full => self.fit(GaussianMixture::params(self.components), context),
        }
    }

    fn fit<Kind: CovarianceKind>(
        &self,
        params: MixtureParams<Kind>,
        context: &Context,
    ) -> Result<()>
    where
        Mixture<Kind>: Stored,
    {
        let params = params
            .start(self.start.into())
            .seed(context.seed)
            .with(self.restarts, MixtureParams::restarts)
            .with(self.max_steps, MixtureParams::max_steps)
            .with(self.tolerance, MixtureParams::tolerance);
        let (x, mut metadata) = self.files.read(context)?;
        let weights = self.weights(x.rows(), context)?;
        let fit = watch(|observer| params.observer(observer).fit_weighted(x.view(), &weights))?;
        let baseline = Spread::weighted(&x, &weights);
        baseline.record(&mut metadata);
        metadata.insert(CLUSTERS.to_owned(), true.into());
        let found = leading(&fit.spectrum, fit.model.weights().len())
            .put(
                "samples",
                weights.iter().filter(|&&weight| weight > 0.0).count(),
            )
            .join(searched(&fit))
            .put("steps", fit.steps)
            .put("stop", fit.stop.to_string())
            .join(quality(
                fit.log_likelihood,
                baseline.weighted_log_likelihood(&x, &weights),
            ));
        let clusters = Clusters(fit.model);
        finish_as(
            &clusters.0,
            clusters.describe(),
            found,
            metadata,
            &self.files.output,
            context,
        )
    }

    fn weights(&self, count: usize, context: &Context) -> Result<Vec<f64>> {
        let Some(path) = &self.weights else {
            return Ok(vec![1.0; count]);
        };
        let weights = samples::read(context.open(path)?).context("the weights")?;
        ensure!(
            weights.shape().contains(&1),
            "the weights have {} columns, but must be one number for each sample",
            weights.cols()
        );
        Ok(weights.into_vec())
    }
}

impl<Kind: CovarianceKind> Model for Clusters<Kind> {
    fn describe(&self) -> Report {
        let size = self.0.means().cols();
        let is_spherical = Kind::NAME == polyad_moments::Spherical::NAME;
        describe("gmm", size)
            .put("components", self.0.weights().len())
            .put("covariance", Kind::NAME)
            .put("views", is_spherical.then(|| self.0.views()))
            .put("weights", self.0.weights())
    }

    fn commands(&self) -> &'static str {
        "`predict`, `transform`, `score` and `sample`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        let mut arrays = vec![
            listed("weights", self.0.weights())?,
            named("means", self.0.means())?,
            named("variances", self.0.variances())?,
        ];
        if Kind::NAME == Full::NAME {
            arrays.push(covariances(&self.0.to_full()?)?);
        }
        Ok(arrays)
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        Ok(vec![factor_chart("Means", &self.0.means().t().to_matrix())])
    }

    fn search_chart(&self, call: &Call) -> Option<Chart> {
        recorded_criterion(call).or_else(|| recorded_spectrum(call))
    }

    fn predict(&self, input: &Path, _: usize, output: &Output, call: &Call) -> Result<()> {
        samples::write_labels(
            self.0
                .predict(samples::inputs(input, call)?.view())?
                .into_iter()
                .map(f64::from)
                .collect(),
            output,
            call,
        )
    }

    fn probabilities(&self, input: &Path, output: &Output, call: &Call) -> Result<()> {
        let x = samples::inputs(input, call)?;
        samples::write(self.0.transform(x.view())?, None, output)
    }

    fn transform(&self, slices: &Slices, output: &Output, call: &Call) -> Result<()> {
        samples::transform(slices, output, call, |x| self.0.transform(x.view()))
    }

    fn sample(&self, sampling: &Sampling, call: &Call) -> Result<()> {
        let output = Output::reserved(sampling.output.as_deref(), call.context)?;
        samples::write(
            self.0.sample(sampling.count.get(), call.context.seed)?,
            columns(call.metadata, INPUT_COLUMNS).as_deref(),
            &output,
        )
    }

    fn score(&self, inputs: &[PathBuf], reading: Reading, call: &Call) -> Result<Report> {
        let [x] = samples::scored(inputs, reading, "one file")?;
        let x = samples::inputs(x, call)?;
        let baseline = Spread::recorded_or(call.metadata, &x);
        Ok(quality(
            self.0.score(x.view())?,
            baseline.log_likelihood(&x),
        ))
    }
}
