//! What the estimators from cross-moments share: their inputs, their labels and their score function.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use polyad_io::{Mode, Stored};
use polyad_moments::{
    DiagonalMixture, Energy, Error, Gaussian, GaussianMixture, Labels, ScoreModel, SphericalMixture,
};
use polyad_tensor_core::MatrixRef;

use super::score::{FAMILIES, Family};
use crate::call::{Call, Face};
use crate::data::{Alignment, Classified, Input};
use crate::estimator::{Fit, Port};
use crate::estimators::classes;
use crate::estimators::samples::{SAMPLES, Samples};
use crate::model::Model;
use crate::param::{Param, SEED, Type, VERBOSE, word_for};
use crate::report::Report;
use crate::schema::Schema;

pub(super) const LABELS: Port = Port::new("y", "LABELS").help("The label of each sample.");
pub(super) const UNLABELED: Port = Port::new("X_unlabeled", "FILE").flag("unlabeled").help(
    "Further samples without labels, which help to learn the whitening and the score \
     function.",
);
pub(super) const GIVEN_SCORE: Port = Port::new("score_function", "MODEL")
    .flag("score-file")
    .help("Take the score function from a model of `fit score` or `fit gmm`.");
pub(super) const PORTS: &[Port] = &[SAMPLES, LABELS, UNLABELED, GIVEN_SCORE];

pub(super) const PARAMS: &[Param] = &[
    Param::new("score_model", "score", Type::Choice(&FAMILIES))
        .default("gaussian")
        .help("The density that the score function is learnt from."),
    Param::new("n_score_components", "score-components", Type::Count)
        .default("1")
        .help("The number of Gaussians, if the score function is learnt from a mixture."),
    Param::new("n_dimensions", "dimensions", Type::Count)
        .unset("as many as suit the data")
        .help("Reduce the samples to this many principal components first."),
    SEED,
    VERBOSE,
];

/// For the estimators that take either kind of label.
pub(super) const AS_CLASSES: Param = Param::switch("as_classes", "as-classes")
    .requires("values")
    .help("Treat the labels as classes, even where they would otherwise be treated as numbers.");

/// The data of a fit.
pub(super) struct Labelled<'a> {
    pub x: Samples<'a>,
    y: Known<'a>,
    unlabeled: Option<Samples<'a>>,
    /// The score function that came as a model, if one did.
    given: Option<ScoreModel>,
    /// The modes of the samples, or of that model if only it has labels.
    modes: Vec<Mode>,
}

enum Known<'a> {
    Numbers(Samples<'a>),
    Classes(Classified),
}

impl<'a> Labelled<'a> {
    /// The inputs of `call`, whose labels are numbers unless they come as classes.
    pub(super) fn read(call: &'a Call) -> Result<Self> {
        Self::read_as(
            call.is_given(AS_CLASSES.name) || call.input("y")?.is_classes(),
            call,
        )
    }

    /// The same, for labels that `are_classes` or not.
    pub(super) fn read_as(are_classes: bool, call: &'a Call) -> Result<Self> {
        let given = call.all(GIVEN_SCORE.name).next().map(given).transpose()?;
        let (given, expected) = given.unzip();
        let expected = expected.unwrap_or_default();
        let x = call
            .input("X")?
            .array()?
            .aligned(&expected, Alignment::SAMPLES)?;
        let y = if are_classes {
            Known::Classes(classes::paired(&x.modes, call)?)
        } else {
            Known::Numbers(Samples::of(call.input("y")?.paired_with(&x, false)?, &[])?)
        };
        let x = Samples::of(x, &[])?;
        let has_labels = |modes: &[Mode]| modes.iter().skip(1).any(|mode| mode.labels.is_some());
        let inherits = has_labels(&expected) && !has_labels(x.modes());
        let modes = if inherits {
            expected
        } else {
            x.modes().to_vec()
        };
        let more = |input: &'a Input| Samples::of(input.array()?, &modes);
        let unlabeled = call.all(UNLABELED.name).next().map(more).transpose()?;
        let expected = x.rows().rows();
        let found = match &y {
            Known::Numbers(y) => y.rows().rows(),
            Known::Classes(y) => y.indices.len(),
        };
        ensure!(
            found == expected,
            Error::CountMismatch {
                what: "labels",
                expected,
                found
            }
        );
        // A file does not say whether its whole numbers are classes.
        if let (Known::Classes(y), Face::Command) = (&y, call.face) {
            let count = y.classes.names().len();
            ensure!(
                count <= (found / 2).max(2),
                "the {found} labels have {count} different values, which are too many to be \
                 classes; --values takes them as numbers"
            );
        }
        Ok(Self {
            x,
            y,
            unlabeled,
            given,
            modes,
        })
    }

    pub(super) fn labels(&self) -> Labels<'_> {
        match &self.y {
            Known::Numbers(y) => y.rows().into(),
            Known::Classes(y) => Labels::Classes(&y.indices),
        }
    }

    pub(super) fn numbers(&self) -> Result<&Samples<'a>> {
        match &self.y {
            Known::Numbers(y) => Ok(y),
            Known::Classes(_) => bail!("the labels must be numbers"),
        }
    }

    pub(super) fn classes(&self) -> Result<&Classified> {
        match &self.y {
            Known::Classes(y) => Ok(y),
            Known::Numbers(_) => bail!("the labels must be classes"),
        }
    }

    pub(super) fn unlabeled(&self) -> Option<MatrixRef<'_>> {
        self.unlabeled.as_ref().map(Samples::rows)
    }

    /// The score function that was given, or else the one to learn.
    pub(super) fn score_model(&self, call: &Call) -> Result<ScoreModel> {
        let Some(given) = &self.given else {
            return score_model(call);
        };
        let unused = ["score_model", "n_score_components", "n_dimensions"];
        call.refuse(&unused, "with a given score function")?;
        Ok(given.clone())
    }

    /// The fit of `model`, which remembers the names of this data and reports what was `found`.
    pub(super) fn conclude(&self, model: impl Model, found: Report, call: &Call) -> Fit {
        let family = call
            .choice("score_model", &FAMILIES)
            .unwrap_or(Family::Gaussian);
        let score = self
            .given
            .as_ref()
            .map_or(word_for(&FAMILIES, family), |_| Some("file".into()));
        let report = Report::of("samples", self.x.rows().rows())
            .put("unlabeled", self.unlabeled().map(|more| more.rows()))
            .put("score", score);
        Fit::new(model, report.join(found))
            .of_samples(&self.modes)
            .with_responses(match &self.y {
                Known::Numbers(y) => y.modes(),
                Known::Classes(y) => &y.modes,
            })
    }
}

/// The score function that the parameters ask to learn.
pub(super) fn score_model(call: &Call) -> Result<ScoreModel> {
    let family = call.choice("score_model", &FAMILIES)?;
    let components = call.get("n_score_components")?;
    if family != Family::Mixture {
        let reason = format!("without {} mixture", call.spell("score_model"));
        call.refuse(&["n_score_components"], &reason)?;
    } else if components == 1 {
        let name = call.spell("n_score_components");
        call.warn(format!(
            "a mixture of one component is a Gaussian; {name} gives it more"
        ));
    }
    Ok(match family {
        Family::Gaussian => ScoreModel::Gaussian,
        Family::Mixture => ScoreModel::Mixture(components),
        Family::ScoreMatching => ScoreModel::ScoreMatching,
        Family::AutoEncoder => ScoreModel::AutoEncoder,
    })
}

/// The score function of a fitted model, and the modes of its samples.
fn given(input: &Input) -> Result<(ScoreModel, Vec<Mode>)> {
    let file = input.model()?;
    let score = ScoreModel::Given(match file.kind() {
        Gaussian::KIND => Arc::new(file.load::<Gaussian>()?),
        GaussianMixture::KIND => Arc::new(file.load::<GaussianMixture>()?),
        SphericalMixture::KIND => Arc::new(file.load::<SphericalMixture>()?.to_full()?),
        DiagonalMixture::KIND => Arc::new(file.load::<DiagonalMixture>()?.to_full()?),
        Energy::KIND => Arc::new(file.load::<Energy>()?),
        kind => bail!(
            "{} holds a {kind:?}, not a density such as those of `fit score` and `fit gmm`",
            input.name()
        ),
    });
    Ok((score, Schema::of(&file)?.modes))
}

/// Warns if fewer of `what` stand out of the noise than were `asked` for.
pub(super) fn warn_unsupported(supported: usize, asked: usize, what: &str, call: &Call) {
    if supported < asked {
        call.warn(format!(
            "the moments support {supported} of the {asked} {what}, so the others may be wrong; \
             ask for fewer, or bring more samples"
        ));
    }
}
