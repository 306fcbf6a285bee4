//! `fit stein`, and its features as a model of their own.

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use polyad_io::Metadata;
use polyad_io::plot::Chart;
use polyad_moments::{
    Directions, Head, Nonlinearity, PatchClassifier, PatchClassifierParams, PatchFeaturesParams,
    ScoreModel, SteinClassifier, SteinClassifierParams, SteinFeatures, SteinFeaturesParams,
};
use polyad_tensor_core::{Matrix, Tensor};

use super::classes::Classes;
use super::labeled::{Labeled, LabeledArgs};
use super::patches::PatchArgs;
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
    /// The number of features [default: chosen by cross-validation]
    #[arg(long)]
    features: Option<usize>,
    /// From 0, an exact whitening, to 1, which only standardises the columns [default: chosen by
    /// cross-validation; 0 with --dimensions or --score-file; 0.1 with --patch]
    #[arg(long)]
    shrinkage: Option<f64>,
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
    #[command(flatten)]
    patches: PatchArgs,
}

impl SteinArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        ensure!(
            !self.values || self.directions != DirectionsArg::Pairs,
            Usage("--directions pairs needs classes, not --values".into())
        );
        let patches = self.patches.params();
        let is_filter = matches!(
            self.directions,
            DirectionsArg::SecondOrder | DirectionsArg::Random
        );
        ensure!(
            patches.is_none() || is_filter,
            Usage("--patch takes --directions second-order or random".into())
        );
        let (mut files, shape) = self.files.read_with_shape(context)?;
        files.found = files
            .found
            .put("directions", spelt(Directions::from(self.directions)));
        match patches {
            Some(params) => self.fit_patches(params, files, &shape, context),
            None => self.fit_rows(files, context),
        }
    }

    fn fit_patches(
        &self,
        params: PatchFeaturesParams,
        files: Labeled,
        shape: &[usize],
        context: &Context,
    ) -> Result<()> {
        let Labeled {
            x,
            y,
            mut metadata,
            found,
            ..
        } = files;
        let images = x.into_tensor(shape)?;
        let features = params
            .directions(self.directions.into())
            .with(self.shrinkage, PatchFeaturesParams::shrinkage)
            .seed(context.seed);
        if self.values {
            let model = watch(|observer| features.observer(observer).fit(images.view(), y.view()))?;
            return finish(&model, found, metadata, &self.files.output, context);
        }
        let classes = encode(&y, &mut metadata)?;
        let model = watch(|observer| {
            PatchClassifier::params(features.observer(observer))
                .with(self.ridge, PatchClassifierParams::ridge)
                .fit(images.view(), &classes)
        })?;
        let errors = classifier::errors("train_error", model.score(images.view(), &classes)?);
        finish(
            &model,
            found.join(errors),
            metadata,
            &self.files.output,
            context,
        )
    }

    fn fit_rows(&self, files: Labeled, context: &Context) -> Result<()> {
        let Labeled {
            x,
            y,
            unlabeled,
            score,
            mut metadata,
            found,
            ..
        } = files;
        let uses_score = matches!(
            self.directions,
            DirectionsArg::SecondOrder | DirectionsArg::ThirdOrder
        );
        ensure!(
            uses_score || matches!(score, ScoreModel::Gaussian),
            Usage("pair and random directions use no score function; leave out --score and --score-file".into())
        );
        let features = SteinFeatures::params(self.features)
            .directions(self.directions.into())
            .score_model(score)
            .seed(context.seed)
            .with(
                self.nonlinearity.map(Into::into),
                SteinFeaturesParams::nonlinearity,
            )
            .with(self.shrinkage, SteinFeaturesParams::shrinkage)
            .with(self.files.dimensions, SteinFeaturesParams::dimensions);
        if self.values {
            let model = watch(|observer| match (features.observer(observer), &unlabeled) {
                (params, Some(more)) => params.fit_with_unlabeled(x.view(), y.view(), more.view()),
                (params, None) => params.fit(x.view(), y.view()),
            })?;
            return finish(&model, found, metadata, &self.files.output, context);
        }
        let classes = encode(&y, &mut metadata)?;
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

/// The class of each label. The labels go to the `metadata`.
fn encode(y: &Matrix, metadata: &mut Metadata) -> Result<Vec<u32>> {
    let labels = samples::single(y).context("without --values, each label is a class")?;
    let classes = Classes::of(labels)?;
    classes.record(metadata);
    classes.encode(labels)
}

impl Model for SteinFeatures {
    fn describe(&self) -> Report {
        describe("stein", self.whitening().inputs())
            .put("dimensions", self.whitening().outputs())
            .put("shrinkage", self.shrinkage())
            .put("features", self.count())
            .put("linear_features", self.linear())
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
