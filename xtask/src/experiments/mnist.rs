//! Discriminative features on handwritten digits.

use anyhow::Result;
use polyad_moments::{
    Directions, Head, LinearClassifier, Nonlinearity, Pca, ScoreModel, SteinClassifier,
    SteinClassifierParams, SteinFeatures,
};
use polyad_tensor_core::{Matrix, MatrixRef, Random, Tensor};

use crate::data::mnist;
use crate::measure::{largest, mean, smallest, timed};
use crate::outcome::{Best, Bound, Gallery, Outcome, Picture, Table, percent, row, talks};
use crate::{Context, Experiment, Need};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "mnist",
    title: "Features for handwritten digits",
    protocol: "The last 10,000 training images validate. For each number of features, the \
               directions with the least validation error are fitted again on all training \
               images, and only then meet the test images; so are the baselines. The classifier \
               is linear in the features and in the whitened principal components. Random \
               features get the same whitening, non-linearity, posteriors and head.",
    data: &[Need::Required(&mnist::SET)],
    run,
};

#[derive(Clone, Copy)]
struct Digits<'a> {
    x: MatrixRef<'a>,
    y: &'a [u32],
}

impl Digits<'_> {
    fn part(self, rows: std::ops::Range<usize>) -> Self {
        Self {
            x: self.x.row_range(rows.clone()),
            y: &self.y[rows],
        }
    }

    fn error(self, model: &SteinClassifier) -> Result<f64> {
        Ok(model.score(self.x, self.y)?.error)
    }
}

struct Split<'a> {
    all: Digits<'a>,
    train: Digits<'a>,
    validation: Digits<'a>,
    test: Digits<'a>,
}

/// A name, and how its features are made.
type Kind = (&'static str, Directions, Nonlinearity);
const STEIN: Kind = ("Stein", Directions::SecondOrder, Nonlinearity::Root);
const PAIRS: Kind = ("pairs", Directions::Pairs, Nonlinearity::Root);
const SPLIT: Kind = ("pairs, split", Directions::Pairs, Nonlinearity::Split);
const RANDOM: Kind = ("random", Directions::Random, Nonlinearity::Root);

fn classifier(
    count: usize,
    dimensions: usize,
    (_, directions, nonlinearity): Kind,
) -> SteinClassifierParams {
    SteinClassifier::params(
        SteinFeatures::params(count)
            .dimensions(dimensions)
            .directions(directions)
            .nonlinearity(nonlinearity),
    )
}

/// The softmax head, with a ridge of `60/N`. A search for it would add dozens of fits.
fn softmax(params: SteinClassifierParams, digits: Digits<'_>) -> Result<SteinClassifier> {
    let ridge = 60.0 / digits.y.len() as f64;
    Ok(params.ridge(ridge).fit(digits.x, digits.y)?)
}

fn run(context: &Context) -> Result<Outcome> {
    let folder = context.folder(&mnist::SET)?;
    let known = mnist::read(&folder, "train")?;
    let held = mnist::read(&folder, "t10k")?;
    let [all, test] = [&known, &held].map(|(x, y)| Digits { x: x.view(), y });
    let all = all.part(0..context.full_or_quick(all.y.len(), 6000).min(all.y.len()));
    let cut = all.y.len() * 5 / 6;
    let split = Split {
        all,
        train: all.part(0..cut),
        validation: all.part(cut..all.y.len()),
        test,
    };
    let mut outcome = Outcome::new();
    let parts = [all_labels, few_labels, score_models];
    for part in context.progress(&parts[..context.full_or_quick(3, 2)]) {
        part(context, &split, &mut outcome)?;
    }
    if context.is_quick() {
        outcome.left_out(&talks::SCORES_ARE_CRUCIAL);
    }
    Ok(outcome)
}

fn all_labels(context: &Context, split: &Split<'_>, outcome: &mut Outcome) -> Result<()> {
    let Split {
        all,
        train,
        validation,
        test,
    } = split;
    let headings = [
        "features",
        "count",
        "validation error",
        "test error",
        "time to fit",
    ];
    let mut table = Table::new(
        format!("{} labels, and the softmax head.", all.y.len()),
        headings,
    )
    .best_in_columns(Best::Lowest, [2, 3]);
    let (pixels, time) = timed(|| LinearClassifier::params().fit(all.x, all.y))?;
    table.push(row![
        "pixels",
        all.x.cols(),
        "",
        percent(pixels.score(test.x, test.y)?.error, 2),
        time
    ]);
    if !context.is_quick() {
        let (pca, time) = timed(|| Pca::params().rank(350).fit(all.x))?;
        let (head, more) =
            timed(|| LinearClassifier::params().fit(pca.transform(all.x)?.view(), all.y))?;
        table.push(row![
            "PCA",
            pca.rank(),
            "",
            percent(head.score(pca.transform(test.x)?.view(), test.y)?.error, 2),
            time + more
        ]);
    }

    for (count, kinds, bound) in context.full_or_quick(
        vec![(300, [STEIN, PAIRS], 0.026), (1800, [PAIRS, SPLIT], 0.02)],
        vec![(300, [STEIN, PAIRS], 0.045)],
    ) {
        context.status(format!("{count} features"));
        let tested = |kind| {
            timed(|| softmax(classifier(count, 50, kind), *all))
                .and_then(|(model, time)| Ok((test.error(&model)?, time)))
        };
        let (random, time) = tested(RANDOM)?;
        table.push(row![RANDOM.0, count, "", percent(random, 2), time]);
        let models = kinds
            .iter()
            .map(|&kind| softmax(classifier(count, 50, kind), *train))
            .collect::<Result<Vec<_>, _>>()?;
        let errors = [validation.error(&models[0])?, validation.error(&models[1])?];
        let chosen = usize::from(errors[1] < errors[0]);
        let (error, time) = tested(kinds[chosen])?;
        for (index, (name, ..)) in kinds.into_iter().enumerate() {
            table.push(row![
                name,
                count,
                percent(errors[index], 2),
                (index == chosen).then(|| percent(error, 2)),
                (index == chosen).then_some(time)
            ]);
        }
        outcome.at_most(
            format!("the test error with {count} features"),
            error,
            bound,
        );
        outcome.at_most("it is below that of as many random ones", error, random);
        outcome.evidence(
            &talks::DISCRIMINATIVE_FEATURES,
            format!("the test error of {count} features, against as many random ones"),
            error,
            Bound::Below(random),
        );
        if count == 300 {
            outcome.gallery(gallery(&models)?);
        }
    }
    if !context.is_quick() {
        context.status("the largest model");
        let (model, time) = timed(|| softmax(classifier(3600, 60, SPLIT).posteriors(100), *train))?;
        table.push(row![
            "pairs, split, 60 dimensions, 100 posteriors",
            3600,
            percent(validation.error(&model)?, 2),
            "",
            time
        ]);
    }
    outcome.table(table);
    Ok(())
}

/// The first ten features of each model. For Stein features, that is the best of each digit.
fn gallery(models: &[SteinClassifier]) -> Result<Gallery> {
    let mut gallery = Gallery::new(
        "Learnt directions, as weights on the pixels: the one in which each digit varies least, \
         and the one in which it varies most beside the next digit.",
        (0..10).map(|digit| digit.to_string()),
    );
    for (model, name) in models.iter().zip([STEIN.0, PAIRS.0]) {
        let weights = model.features().weights()?;
        let picture = |feature: usize| {
            let column = weights.view().column(feature);
            let scale = 2.0 * largest(column.iter().map(|weight| weight.abs()));
            Picture::new(
                Tensor::from_vec(
                    &[28, 28],
                    column.iter().map(|weight| 0.5 + weight / scale).collect(),
                )?
                .view(),
            )
        };
        gallery.push(name, (0..10).map(picture).collect::<Result<Vec<_>>>()?);
    }
    Ok(gallery)
}

/// 100 random images of each digit.
fn draw(train: Digits<'_>, seed: u64) -> Result<(Matrix, Vec<u32>)> {
    let mut rows = Vec::from_iter(0..train.y.len());
    let mut taken = [0; 10];
    Random::new(seed).shuffle(&mut rows);
    rows.retain(|&row| {
        taken[train.y[row] as usize % 10] += 1;
        taken[train.y[row] as usize % 10] <= 100
    });
    Ok((
        train.x.as_tensor()?.take(0, &rows)?.into_matrix(),
        rows.iter().map(|&row| train.y[row]).collect(),
    ))
}

/// The validation and the test error of a model of these labelled images.
type Errors<'a> = dyn Fn(MatrixRef<'_>, &[u32]) -> Result<[f64; 2]> + 'a;

fn few_labels(context: &Context, split: &Split<'_>, outcome: &mut Outcome) -> Result<()> {
    let draws = (0..context.full_or_quick(3, 1))
        .map(|seed| draw(split.train, seed))
        .collect::<Result<Vec<_>>>()?;
    let caption = format!(
        "1000 labels and all training images without theirs: 300 features in 30 dimensions and \
         the ridge head, as the mean of {} draws.",
        draws.len()
    );
    let mut table = Table::new(
        caption,
        ["features", "posteriors", "validation error", "test error"],
    )
    .best_in_columns(Best::Lowest, [2, 3]);
    let mut measure = |name: &str, posteriors: usize, errors: &Errors<'_>| {
        context.status(format!("1000 labels, {name}"));
        let runs = draws
            .iter()
            .map(|(x, y)| errors(x.view(), y))
            .collect::<Result<Vec<_>>>()?;
        let [validation, test] = [0, 1].map(|part| mean(runs.iter().map(|run| run[part])));
        table.push(row![
            name,
            posteriors,
            percent(validation, 2),
            percent(test, 2)
        ]);
        Ok::<_, anyhow::Error>(test)
    };
    let pixels = measure("pixels", 0, &|x, y| {
        let model = LinearClassifier::params().head(Head::Ridge).fit(x, y)?;
        Ok([
            model.score(split.validation.x, split.validation.y)?.error,
            model.score(split.test.x, split.test.y)?.error,
        ])
    })?;
    let mut errors = Vec::new();
    for (kind, posteriors) in context.full_or_quick(
        vec![(RANDOM, 60), (STEIN, 60), (RANDOM, 0), (STEIN, 0)],
        vec![(RANDOM, 60), (STEIN, 60)],
    ) {
        let (name, ..) = kind;
        errors.push(measure(name, posteriors, &|x, y| {
            let model = classifier(300, 30, kind)
                .posteriors(posteriors)
                .head(Head::Ridge)
                .fit_with_unlabeled(x, y, split.all.x)?;
            Ok([split.validation.error(&model)?, split.test.error(&model)?])
        })?);
    }
    outcome.table(table);
    let random = errors[0];
    let stein = errors[1];
    outcome.note(format!(
        "With 1000 labels, the Stein features' test error of {} belongs beside the {} of random \
         features, not only beside the {} of the pixels. Random features share the whitening, the \
         non-linearity and the posteriors, so only the gain over them is due to the learnt directions.",
        percent(stein, 2),
        percent(random, 2),
        percent(pixels, 2),
    ));
    outcome.evidence(
        &talks::DISCRIMINATIVE_FEATURES,
        "the test error with 1000 labels, against random features with the same posteriors",
        stein,
        Bound::Below(random),
    );
    outcome.at_most(
        "the test error with 1000 labels",
        stein,
        context.full_or_quick(0.051, 0.07),
    );
    outcome.at_most(
        "it is below that of random features with the same posteriors",
        stein,
        random,
    );
    Ok(())
}

fn score_models(context: &Context, split: &Split<'_>, outcome: &mut Outcome) -> Result<()> {
    let labelled = split.train.part(0..split.train.y.len() / 5);
    let unlabeled = split
        .train
        .part(split.train.y.len() / 5..split.train.y.len())
        .x;
    let caption = format!(
        "The validation error by score model: {} labels, 200 features in 30 dimensions, and the \
         ridge head.",
        labelled.y.len()
    );
    let mut table =
        Table::new(caption, ["score", "order 2", "order 3"]).best_in_columns(Best::Lowest, [1, 2]);
    let error = |score: &ScoreModel, directions| {
        let features = SteinFeatures::params(200)
            .dimensions(30)
            .score_model(score.clone())
            .directions(directions);
        let model = SteinClassifier::params(features)
            .head(Head::Ridge)
            .fit_with_unlabeled(labelled.x, labelled.y, unlabeled)?;
        split.validation.error(&model)
    };
    let mut best_error = |name: &str, score: ScoreModel| -> Result<f64> {
        context.status(name);
        let second = error(&score, Directions::SecondOrder)?;
        let third = error(&score, Directions::ThirdOrder)?;
        table.push(row![name, percent(second, 2), percent(third, 2)]);
        Ok(smallest([second, third]))
    };
    let gaussian = best_error("Gaussian", ScoreModel::Gaussian)?;
    let richer = smallest([
        best_error("mixture of 10", ScoreModel::Mixture(10))?,
        best_error("score matching", ScoreModel::ScoreMatching)?,
        best_error("auto-encoder", ScoreModel::AutoEncoder)?,
    ]);
    let random = error(&ScoreModel::Gaussian, Directions::Random)?;
    table.push(row!["random directions", percent(random, 2)]);
    outcome.table(table);
    outcome.evidence(
        &talks::SCORES_ARE_CRUCIAL,
        "the validation error of the best richer score model, against the Gaussian score",
        richer,
        Bound::Below(gaussian),
    );
    Ok(())
}
