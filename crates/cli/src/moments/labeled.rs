//! What the estimators from cross-moments share: their files, their score function, and their
//! evidence.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use clap::Args;
use polyad_io::{Metadata, ModelFile, Stored};
use polyad_moments::{
    DiagonalMixture, Energy, Error, Evidence, Gaussian, GaussianMixture, Score, ScoreModel,
    SphericalMixture, Start,
};
use polyad_tensor_core::Matrix;

use super::density_fit::Family;
use super::{choices, samples, spelt};
use crate::arrays::{INPUT_COLUMNS, RESPONSE_COLUMNS, check_destination};
use crate::context::Context;
use crate::failure::Usage;
use crate::report::Report;

#[derive(Args)]
pub(super) struct LabeledArgs {
    /// The inputs
    x: PathBuf,
    /// The labels
    y: PathBuf,
    /// More inputs, for the whitening and the score function
    #[arg(long, value_name = "FILE")]
    unlabeled: Option<PathBuf>,
    /// The density that the score function is learnt from
    #[arg(long, default_value = "gaussian")]
    score: Family,
    /// The components of `--score mixture`
    #[arg(long, value_name = "K", required_if_eq("score", "mixture"))]
    score_components: Option<usize>,
    /// Take the score function from a model that `fit score` wrote
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["score", "score_components", "dimensions"])]
    score_file: Option<PathBuf>,
    /// Keep only so many principal components of the inputs
    #[arg(long)]
    pub dimensions: Option<usize>,
    /// The model file to write
    #[arg(short, long)]
    pub output: PathBuf,
}

/// The content of the files of a fit.
pub(super) struct Labeled {
    pub x: Matrix,
    pub y: Matrix,
    pub unlabeled: Option<Matrix>,
    pub score: ScoreModel,
    pub metadata: Metadata,
    /// The start of what the fit reports.
    pub found: Report,
}

impl LabeledArgs {
    pub(super) fn read(&self, context: &Context) -> Result<Labeled> {
        Ok(self.read_with_shape(context)?.0)
    }

    /// Also gives the shape of the inputs before each sample was flattened.
    pub(super) fn read_with_shape(&self, context: &Context) -> Result<(Labeled, Vec<usize>)> {
        check_destination(&self.output)?;
        let mut metadata = Metadata::new();
        let score = match (&self.score_file, self.score, self.score_components) {
            (Some(path), ..) => given(path, &mut metadata)?,
            (_, Family::Mixture, Some(components)) => ScoreModel::Mixture(components),
            (_, Family::Gaussian, None) => ScoreModel::Gaussian,
            (_, Family::ScoreMatching, None) => ScoreModel::ScoreMatching,
            (_, Family::AutoEncoder, None) => ScoreModel::AutoEncoder,
            _ => bail!(Usage("--score-components goes with --score mixture".into())),
        };
        let input = samples::open(&self.x, INPUT_COLUMNS, &mut metadata, context)?;
        let name = input.name();
        let x = input.read()?;
        let shape = x.shape().to_vec();
        let x = samples::flatten(x).context(name)?;
        let mut read =
            |path: &Path, key| samples::read(samples::open(path, key, &mut metadata, context)?);
        let y = read(&self.y, RESPONSE_COLUMNS)?;
        ensure!(
            x.rows() == y.rows(),
            Error::CountMismatch {
                what: "labels",
                expected: x.rows(),
                found: y.rows()
            }
        );
        let unlabeled = self
            .unlabeled
            .as_deref()
            .map(|path| read(path, INPUT_COLUMNS))
            .transpose()?;
        let family = if self.score_file.is_some() {
            "file".to_owned()
        } else {
            spelt(self.score)
        };
        let found = Report::default()
            .put("samples", x.rows())
            .put("unlabeled", unlabeled.as_ref().map(Matrix::rows))
            .put("score", family);
        let files = Labeled {
            x,
            y,
            unlabeled,
            score,
            metadata,
            found,
        };
        Ok((files, shape))
    }
}

/// The score function in a model file, whose order of columns the inputs then follow.
fn given(path: &Path, names: &mut Metadata) -> Result<ScoreModel> {
    let file = ModelFile::open(path)?;
    if let Some(columns) = file.metadata().get(INPUT_COLUMNS) {
        names.insert(INPUT_COLUMNS.to_owned(), columns.clone());
    }
    Ok(ScoreModel::Given(match file.kind() {
        Gaussian::KIND => Arc::new(file.load::<Gaussian>()?),
        GaussianMixture::KIND => Arc::new(file.load::<GaussianMixture>()?),
        SphericalMixture::KIND => Arc::new(file.load::<SphericalMixture>()?.to_full()?),
        DiagonalMixture::KIND => Arc::new(file.load::<DiagonalMixture>()?.to_full()?),
        Energy::KIND => Arc::new(file.load::<Energy>()?),
        kind => bail!(
            "{} holds a {kind:?}, but --score-file needs a model of `fit score` or `fit gmm`",
            path.display()
        ),
    }))
}

choices!(StartArg => Start { Moments, Random });

/// The flags of the local search that follows the moments.
#[derive(Args)]
pub(super) struct SearchArgs {
    /// Where the local search begins; moments that are in doubt compete with other starts
    #[arg(long, default_value = "moments")]
    start: StartArg,
    /// Its most steps; 0 keeps the directions of the start
    #[arg(long)]
    pub max_steps: Option<usize>,
    /// Stop once a step gains less than this
    #[arg(long)]
    pub tolerance: Option<f64>,
}

impl SearchArgs {
    pub(super) fn start(&self) -> Start {
        self.start.into()
    }
}

/// Warns on standard error if fewer of `what` stand out of the noise than were `asked` for.
pub(super) fn warn_unsupported(supported: usize, asked: usize, what: &str) {
    if supported < asked {
        eprintln!(
            "warning: the moments support {supported} of the {asked} {what}, so the others may be \
             wrong; ask for fewer, or bring more samples"
        );
    }
}

/// What the moments showed of the components that were `asked` for, with a warning if it is too
/// little.
pub(super) fn evidence(evidence: Option<&Evidence>, asked: usize, what: &str) -> Report {
    let supported = evidence.map(Evidence::supported);
    warn_unsupported(supported.unwrap_or(asked), asked, what);
    Report::default()
        .put("moment_order", evidence.map(|evidence| evidence.order))
        .put(
            "strengths",
            evidence.map(|evidence| evidence.strengths.clone()),
        )
        .put("supported", supported)
}

pub(super) fn errors(key: &str, score: Score) -> Report {
    Report::default()
        .put(key, score.rmse)
        .put("baseline_rmse", score.baseline_rmse)
}
