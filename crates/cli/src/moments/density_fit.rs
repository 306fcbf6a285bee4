//! `fit score`: a density, learnt without labels.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use polyad_io::{Metadata, Stored};
use polyad_moments::{
    AutoEncoder, Gaussian, GaussianMixture, GaussianMixtureParams, GaussianParams, ScoreMatching,
};
use polyad_tensor_core::Matrix;

use super::density::Density;
use super::gmm::searched;
use super::spread::Spread;
use super::{samples, spelt};
use crate::args::Optionally;
use crate::arrays::{INPUT_COLUMNS, check_destination};
use crate::context::Context;
use crate::failure::Usage;
use crate::model::finish;
use crate::progress::watch;
use crate::report::Report;

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Family {
    Gaussian,
    Mixture,
    ScoreMatching,
    AutoEncoder,
}

#[derive(Args)]
pub(crate) struct ScoreArgs {
    /// The samples
    x: PathBuf,
    /// The kind of density
    #[arg(long, default_value = "gaussian")]
    model: Family,
    /// The Gaussians of a mixture [default: chosen by BIC]
    #[arg(long)]
    components: Option<usize>,
    /// Further k-means starts of a mixture
    #[arg(long)]
    restarts: Option<usize>,
    /// Added to a Gaussian's variances, as a share to a mixture's, or as a penalty to score
    /// matching
    #[arg(long)]
    ridge: Option<f64>,
    /// The `log cosh` terms of score matching or of an auto-encoder
    #[arg(long)]
    units: Option<usize>,
    /// The highest power of each coordinate in score matching
    #[arg(long)]
    degree: Option<u32>,
    /// The deviation of an auto-encoder's noise
    #[arg(long)]
    noise: Option<f64>,
    /// The most steps of a mixture or of an auto-encoder
    #[arg(long)]
    max_steps: Option<usize>,
    /// The model file to write
    #[arg(short, long)]
    output: PathBuf,
}

impl ScoreArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        self.check_flags()?;
        check_destination(&self.output)?;
        let mut names = Metadata::new();
        let x = samples::read(samples::open(&self.x, INPUT_COLUMNS, &mut names, context)?)?;
        let found = Report::default().put("samples", x.rows());
        match self.model {
            Family::Gaussian => {
                let model = Gaussian::params()
                    .with(self.ridge, GaussianParams::ridge)
                    .fit(x.view())?;
                self.save(&model, &x, found, names, context)
            }
            Family::Mixture => {
                let params = GaussianMixture::params(self.components)
                    .seed(context.seed)
                    .with(self.ridge, GaussianMixtureParams::ridge)
                    .with(self.restarts, GaussianMixtureParams::restarts)
                    .with(self.max_steps, GaussianMixtureParams::max_steps);
                let fit = watch(|observer| params.observer(observer).fit(x.view()))?;
                self.save(
                    &fit.model,
                    &x,
                    found
                        .join(searched(&fit))
                        .put("steps", fit.steps)
                        .put("stop", fit.stop.to_string()),
                    names,
                    context,
                )
            }
            Family::ScoreMatching => {
                let params = ScoreMatching::params()
                    .seed(context.seed)
                    .with(self.ridge, ScoreMatching::ridge)
                    .with(self.units, ScoreMatching::units)
                    .with(self.degree, ScoreMatching::degree);
                self.save(
                    &watch(|observer| params.observer(observer).fit(x.view()))?,
                    &x,
                    found,
                    names,
                    context,
                )
            }
            Family::AutoEncoder => {
                let params = AutoEncoder::params()
                    .seed(context.seed)
                    .with(self.noise, AutoEncoder::noise)
                    .with(self.units, AutoEncoder::units)
                    .with(self.max_steps, AutoEncoder::max_steps);
                self.save(
                    &watch(|observer| params.observer(observer).fit(x.view()))?,
                    &x,
                    found,
                    names,
                    context,
                )
            }
        }
    }

    fn check_flags(&self) -> Result<()> {
        use Family::{AutoEncoder, Gaussian, Mixture, ScoreMatching};
        let flags: [(&str, bool, &[Family]); 7] = [
            ("components", self.components.is_some(), &[Mixture]),
            ("restarts", self.restarts.is_some(), &[Mixture]),
            (
                "ridge",
                self.ridge.is_some(),
                &[Gaussian, Mixture, ScoreMatching],
            ),
            ("units", self.units.is_some(), &[ScoreMatching, AutoEncoder]),
            ("degree", self.degree.is_some(), &[ScoreMatching]),
            ("noise", self.noise.is_some(), &[AutoEncoder]),
            (
                "max-steps",
                self.max_steps.is_some(),
                &[Mixture, AutoEncoder],
            ),
        ];
        for (flag, given, families) in flags {
            ensure!(
                !given || families.contains(&self.model),
                Usage(format!(
                    "--{flag} does not apply to --model {}",
                    spelt(self.model)
                ))
            );
        }
        Ok(())
    }

    fn save(
        &self,
        model: &(impl Density + Stored),
        x: &Matrix,
        found: Report,
        mut metadata: Metadata,
        context: &Context,
    ) -> Result<()> {
        let baseline = Spread::of(x);
        baseline.record(&mut metadata);
        finish(
            model,
            found.join(model.quality(x, &baseline, context.seed)?),
            metadata,
            &self.output,
            context,
        )
    }
}
