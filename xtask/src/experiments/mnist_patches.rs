//! Convolutional filters from cross-moments, on handwritten digits.

use std::ops::Range;

use anyhow::Result;
use polyad_moments::{Directions, Head, LinearClassifier, PatchClassifier, PatchFeatures};
use polyad_tensor_core::{Tensor, TensorRef};

use crate::data::mnist;
use crate::measure::{largest, timed};
use crate::outcome::{Best, Bound, Gallery, Outcome, Picture, Table, percent, row, talks};
use crate::{Context, Experiment, Need};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "mnist-patches",
    title: "Filters for handwritten digits",
    protocol: "The classifier on features of patches has its defaults, which were settled on the \
               last 10,000 training images, and chooses its ridge from the images that it is \
               fitted on. Random filters get the same cells and head, and the shrinkage with the \
               least error on those 10,000 after a fit on the first 5000. The baseline is ridge \
               regression on the pixels. A fit with few labels takes the first training images, \
               and sees no others.",
    data: &[Need::Required(&mnist::SET)],
    run,
};

#[derive(Clone, Copy)]
struct Digits<'a> {
    images: TensorRef<'a>,
    classes: &'a [u32],
}

impl Digits<'_> {
    fn part(self, rows: Range<usize>) -> Result<Self> {
        Ok(Self {
            images: self.images.slice(0, rows.clone())?,
            classes: &self.classes[rows],
        })
    }

    fn error(self, model: &PatchClassifier) -> Result<f64> {
        Ok(model.score(self.images, self.classes)?.error)
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let folder = context.folder(&mnist::SET)?;
    let known = mnist::read(&folder, "train")?;
    let held = mnist::read(&folder, "t10k")?;
    let [all, test] = [&known, &held].map(|(x, classes)| {
        let images = TensorRef::new(&[x.rows(), 28, 28], x.as_slice());
        images.map(|images| Digits { images, classes })
    });
    let all = all?;
    let count = all.classes.len();
    let test = test?.part(0..context.full_or_quick(held.1.len(), 2000))?;
    let learnt = context.full_or_quick(
        PatchFeatures::params(),
        PatchFeatures::params().filters(16).grid(4),
    );

    let random = learnt.clone().directions(Directions::Random);
    let few = all.part(0..context.full_or_quick(5000, 500))?;
    let validation = all.part(count - test.classes.len()..count)?;
    let mut tried = Vec::new();
    for shrinkage in context.full_or_quick(vec![0.1, 0.5, 1.0], vec![0.1, 1.0]) {
        context.status(format!("random filters, shrinkage {shrinkage}"));
        let params = PatchClassifier::params(random.clone().shrinkage(shrinkage));
        tried.push((
            validation.error(&params.fit(few.images, few.classes)?)?,
            shrinkage,
        ));
    }
    tried.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (_, shrinkage) = tried[0];
    let random = random.shrinkage(shrinkage);

    let mut outcome = Outcome::new();
    let mut table = Table::new(
        format!("The test error. The random filters have shrinkage {shrinkage}."),
        [
            "labels",
            "pixels",
            "random filters",
            "Stein filters",
            "features",
            "time to fit",
        ],
    )
    .best_in_rows(Best::Lowest, [1, 2, 3]);
    for (labels, bound) in
        context.full_or_quick(vec![(1000, 0.03), (count, 0.012)], vec![(1000, 0.05)])
    {
        context.status(format!("{labels} labels"));
        let train = all.part(0..labels)?;
        let fit = |features| PatchClassifier::params(features).fit(train.images, train.classes);
        let pixels = LinearClassifier::params().head(Head::Ridge);
        let pixels = pixels.fit(train.images.as_matrix(1)?, train.classes)?;
        let pixel_error = pixels.score(test.images.as_matrix(1)?, test.classes)?.error;
        let random_error = test.error(&fit(random.clone())?)?;
        let (model, time) = timed(|| fit(learnt.clone()))?;
        let error = test.error(&model)?;
        table.push(row![
            labels,
            percent(pixel_error, 2),
            percent(random_error, 2),
            percent(error, 2),
            model.features().count(),
            time
        ]);
        outcome.at_most(format!("the test error with {labels} labels"), error, bound);
        outcome.at_most("it is below that of random filters", error, random_error);
        outcome.evidence(
            &talks::DISCRIMINATIVE_FEATURES,
            format!("the test error of Stein filters with {labels} labels, against random filters"),
            error,
            Bound::Below(random_error),
        );
        if labels == count {
            outcome.gallery(gallery(model.features())?);
        }
    }
    outcome.table(table);
    Ok(outcome)
}

fn gallery(features: &PatchFeatures) -> Result<Gallery> {
    const SHOWN: usize = 10;
    let filters = features.filters()?.into_matrix();
    let picture = |weights: &[f64]| {
        let scale = 2.0 * largest(weights.iter().map(|weight| weight.abs()));
        let shades = weights.iter().map(|weight| 0.5 + weight / scale).collect();
        Picture::new(Tensor::from_vec(&features.patch(), shades)?.view())
    };
    let mut gallery = Gallery::new(
        "The strongest filters.",
        (1..=SHOWN).map(|rank| rank.to_string()),
    );
    gallery.push(
        "Stein",
        filters
            .iter_rows()
            .take(SHOWN)
            .map(picture)
            .collect::<Result<Vec<_>>>()?,
    );
    Ok(gallery)
}
