//! `fit stein`, and its features as a model of their own.

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use polyad_io::plot::Chart;
use polyad_moments::{
    Directions, Head, Nonlinearity, SteinClassifier, SteinClassifierParams, SteinFeatures,
    SteinFeaturesParams,
};
use polyad_tensor_core::Tensor;

use super::classes::Classes;
use super::labeled::{Labeled, LabeledArgs};
use super::{choices, classifier, describe, samples, spelt};
use crate::args::Optionally;
use crate::arrays::Output;
use crate::context::Context;
use crate::failure::Usage;
use crate::model::{Call, Model, Slices, factor_chart, finish, listed, named};
use crate::progress::watch;
use crate::report::Report;

choices!(DirectionsArg => Directions { SecondOrder, ThirdOrder, Pairs, Random });
choices!(NonlinearityArg => Nonlinearity { Root, Split, Absolute, Square, Relu, Tanh });
choices!(HeadArg => Head { Softmax, Ridge });

#[derive(Args)]
pub(crate) struct SteinArgs {
    #[command(flatten)]
    files: LabeledArgs,
    /// The number of features
    #[arg(long)]
    features: usize,
    /// Take the labels as numbers, and fit the features without a classifier
    #[arg(long, conflicts_with_all = ["head", "ridge", "posteriors", "max_steps"])]
    values: bool,
    /// Where the features' directions come from
    #[arg(long, default_value = "second-order")]
    directions: DirectionsArg,
    /// The function of each direction [default: root]
    #[arg(long)]
    nonlinearity: Option<NonlinearityArg>,
    /// The linear classifier on the features [default: softmax]
    #[arg(long)]
    head: Option<HeadArg>,
    /// The penalty on its weights [default: chosen from the samples]
    #[arg(long)]
    ridge: Option<f64>,
    /// Add the posteriors of a Gaussian mixture of K components to the features
    #[arg(long, value_name = "K")]
    posteriors: Option<usize>,
    /// The most steps of the softmax head
    #[arg(long)]
    max_steps: Option<usize>,
}

impl SteinArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        ensure!(
            !self.values || self.directions != DirectionsArg::Pairs,
            Usage("--directions pairs needs classes, not --values".into())
        );
        let Labeled {
            x,
            y,
            unlabeled,
            score,
            mut metadata,
            found,
        } = self.files.read(context)?;
        let found = found.put("directions", spelt(Directions::from(self.directions)));
        let features = SteinFeatures::params(self.features)
            .directions(self.directions.into())
            .score_model(score)
            .seed(context.seed)
            .with(
                self.nonlinearity.map(Into::into),
                SteinFeaturesParams::nonlinearity,
            )
            .with(self.files.dimensions, SteinFeaturesParams::dimensions);
        if self.values {
            let model = watch(|observer| match (features.observer(observer), &unlabeled) {
                (params, Some(more)) => params.fit_with_unlabeled(x.view(), y.view(), more.view()),
                (params, None) => params.fit(x.view(), y.view()),
            })?;
            return finish(&model, found, metadata, &self.files.output, context);
        }
        let labels = samples::single(&y).context("without --values, each label is a class")?;
        let classes = Classes::of(labels)?;
        classes.record(&mut metadata);
        let classes = classes.encode(labels)?;
        let model = watch(|observer| {
            let params = SteinClassifier::params(features.observer(observer))
                .with(self.head.map(Into::into), SteinClassifierParams::head)
                .with(self.ridge, SteinClassifierParams::ridge)
                .with(self.posteriors, SteinClassifierParams::posteriors)
                .with(self.max_steps, SteinClassifierParams::max_steps);
            match &unlabeled {
                Some(more) => params.fit_with_unlabeled(x.view(), &classes, more.view()),
                None => params.fit(x.view(), &classes),
            }
        })?;
        let found = found.join(classifier::errors(
            "train_error",
            model.score(x.view(), &classes)?,
        ));
        finish(&model, found, metadata, &self.files.output, context)
    }
}

impl Model for SteinFeatures {
    fn describe(&self) -> Report {
        describe("stein", self.whitening().inputs())
            .put("dimensions", self.whitening().outputs())
            .put("features", self.count())
            .put("nonlinearity", spelt(self.nonlinearity()))
    }

    fn commands(&self) -> &'static str {
        "`transform`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        Ok(vec![
            listed("mean", self.whitening().mean())?,
            named("whitening", self.whitening().matrix())?,
            named("weights", &self.weights()?)?,
            listed("offsets", self.offsets())?,
        ])
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        Ok(vec![factor_chart(
            "Weights of the features",
            &self.weights()?,
        )])
    }

    fn transform(&self, slices: &Slices, output: &Output, call: &Call) -> Result<()> {
        samples::transform(slices, output, call, |x| self.transform(x.view()))
    }
}
