//! Reading samples in batches, and the files of statistics that come of it.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use polyad_io::Metadata;
use polyad_io::plot::Chart;
use polyad_regression::{Error, Holrr, Pass, Ridge, Statistics, Stream};
use polyad_tensor_core::{Observer, Precision, Real, Tensor, TensorRef};

use super::args::Split;
use super::{INPUT_COLUMNS, RESPONSE_COLUMNS};
use crate::arrays::{BATCH_ENTRIES, Input, check_destination};
use crate::context::{Context, in_precision};
use crate::failure::Usage;
use crate::model::{Model, finish};
use crate::progress::watch;
use crate::report::Report;

#[derive(Args)]
pub(crate) struct AccumulateArgs {
    /// The inputs and the responses, as one or more pairs of files
    #[arg(value_name = "X Y", required = true)]
    files: Vec<PathBuf>,
    /// One weight for each sample; repeat it for each pair of files
    #[arg(long, value_name = "FILE")]
    weights: Vec<PathBuf>,
    /// The folds to keep apart for cross-validation; 1 is smallest, but then `fit` needs every
    /// parameter
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    folds: u16,
    /// How the samples are split
    #[arg(long, default_value = "auto", value_parser = splits())]
    split: Split,
    /// The statistics file to write
    #[arg(short, long)]
    output: PathBuf,
}

/// Forward folds have no meaning once files are merged.
fn splits() -> impl TypedValueParser<Value = Split> {
    let auto = PossibleValue::new("auto").help("Blocked for rows in time order, else shuffled");
    PossibleValuesParser::new([auto, "blocked".into(), "shuffled".into()])
        .try_map(|name| Split::from_str(&name, false))
}

impl AccumulateArgs {
    /// Sums what ridge and reduced-rank regression need, and if asked what `holrr` does.
    pub(crate) fn run(self, holrr: bool, context: &Context) -> Result<()> {
        check_destination(&self.output)?;
        let folds = self.split.folds(self.folds.into());
        let stream = if holrr {
            Holrr::params().folds(folds).stream()
        } else {
            Ridge::params().folds(folds).stream()
        };
        let mut stream = stream.for_merging();
        let (sources, metadata) = Samples::open_all(&self.files, &self.weights, context)?;
        accumulate(&mut stream, sources, context)?;
        finish(
            stream.statistics(),
            Report::default(),
            metadata,
            &self.output,
            context,
        )
    }
}

/// A pair of files of inputs and responses.
pub(super) struct Samples {
    name: String,
    x: Input,
    y: Input,
    weights: Option<Vec<f64>>,
}

impl Samples {
    /// Opens each pair of `files`, with the columns of all in the order of the first that names
    /// them.
    pub(super) fn open_all(
        files: &[PathBuf],
        weights: &[PathBuf],
        context: &Context,
    ) -> Result<(Vec<Self>, Metadata)> {
        let (pairs, []) = files.as_chunks::<2>() else {
            bail!(Usage("inputs and responses come in pairs: X Y".into()))
        };
        if !weights.is_empty() && weights.len() != pairs.len() {
            bail!(Usage("give --weights once for each pair of files".into()));
        }
        let (mut sources, mut names) = (Vec::new(), Metadata::new());
        for (i, [x, y]) in pairs.iter().enumerate() {
            let name = format!("{} and {}", x.display(), y.display());
            let (x, y) = (
                context.open(x)?.matching_columns(&names, INPUT_COLUMNS)?,
                context
                    .open_shaped(y)?
                    .matching_columns(&names, RESPONSE_COLUMNS)?,
            );
            for (input, key) in [(&x, INPUT_COLUMNS), (&y, RESPONSE_COLUMNS)] {
                if !names.contains_key(key) {
                    input.record_columns(&mut names, key);
                }
            }
            let weights = weights
                .get(i)
                .map(|path| context.open(path)?.read().map(Tensor::into_vec))
                .transpose()?;
            let counts = [
                ("responses", Some(y.rows())),
                ("weights", weights.as_ref().map(Vec::len)),
            ];
            if let Some((what, Some(found))) = counts
                .into_iter()
                .find(|(_, count)| count.is_some_and(|count| count != x.rows()))
            {
                return Err(Error::SampleCount {
                    what,
                    inputs: x.rows(),
                    found,
                })
                .context(name);
            }
            sources.push(Self {
                name,
                x,
                y,
                weights,
            });
        }
        Ok((sources, names))
    }

    pub(super) fn count(&self) -> usize {
        self.x.rows()
    }

    /// The entries of one input.
    pub(super) fn inputs(&self) -> usize {
        self.x.width()
    }

    pub(super) fn entries(&self) -> usize {
        self.count().saturating_mul(self.x.width() + self.y.width())
    }

    pub(super) fn precision(sources: &[Self], context: &Context) -> Precision {
        context.precision(
            &sources
                .iter()
                .flat_map(|source| [&source.x, &source.y])
                .collect::<Vec<_>>(),
        )
    }

    /// The inputs, responses and weights of all `sources`, one after another.
    #[allow(clippy::type_complexity, reason = "the doc names the three")]
    pub(super) fn read_all<T: Real>(
        sources: Vec<Self>,
    ) -> Result<(Tensor<T>, Tensor<T>, Vec<f64>)> {
        let (mut x, mut y, mut weights) = (None, None, Vec::new());
        for source in sources {
            weights.extend(source.weights.unwrap_or(vec![1.0; source.x.rows()]));
            x = Some(append(x, source.x.read()?, "inputs").with_context(|| source.name.clone())?);
            y = Some(
                append(y, source.y.read()?, "responses").with_context(|| source.name.clone())?,
            );
        }
        Ok((
            x.ok_or(Error::NoSamples)?,
            y.ok_or(Error::NoSamples)?,
            weights,
        ))
    }

    /// Adds all samples, which are the ones at `place` among those of all files.
    fn stream<T: Real>(
        mut self,
        sums: &mut impl Sums,
        place: Place,
        observer: &Observer,
    ) -> Result<()> {
        // With fewer rows than inputs, merging a batch would cost more than summing it.
        let (most, mut first) = (
            (BATCH_ENTRIES / (self.x.width() + self.y.width())).max(self.inputs()),
            0,
        );
        while first < self.count() {
            observer.report("reading samples", place.first + first, place.total, None)?;
            let rows = most.min(self.count() - first);
            let (x, y) = (self.x.next_batch::<T>(rows)?, self.y.next_batch::<T>(rows)?);
            let weights = self
                .weights
                .as_ref()
                .map(|weights| &weights[first..first + rows]);
            sums.add(place.first + first, x.view(), y.view(), weights)
                .map_err(|error| error.offset_by(first))
                .with_context(|| self.name.clone())?;
            first += rows;
        }
        Ok(())
    }
}

fn append<T: Real>(
    earlier: Option<Tensor<T>>,
    more: Tensor<T>,
    what: &'static str,
) -> Result<Tensor<T>> {
    let Some(earlier) = earlier else {
        return Ok(more);
    };
    let (&[count, ref expected @ ..], &[added, ref found @ ..]) = (earlier.shape(), more.shape())
    else {
        bail!(Error::NoSampleMode { what })
    };
    if expected != found {
        bail!(Error::SampleShape {
            what,
            expected: expected.to_vec(),
            found: found.to_vec()
        });
    }
    let (shape, mut entries) = ([&[count + added], found].concat(), earlier.into_vec());
    entries.extend(more.as_slice());
    Ok(Tensor::from_vec(&shape, entries)?)
}

/// Where the samples of one pair of files begin, and how many all files have.
#[derive(Clone, Copy)]
struct Place {
    first: usize,
    total: usize,
}

/// What takes the batches, in their order.
pub(super) trait Sums {
    /// Adds the batch that begins at sample `first`.
    fn add<T: Real>(
        &mut self,
        first: usize,
        x: TensorRef<'_, T>,
        y: TensorRef<'_, T>,
        weights: Option<&[f64]>,
    ) -> Result<(), Error>;
}

impl Sums for Pass {
    fn add<T: Real>(
        &mut self,
        first: usize,
        x: TensorRef<'_, T>,
        y: TensorRef<'_, T>,
        weights: Option<&[f64]>,
    ) -> Result<(), Error> {
        self.update(first, x, y, weights)
    }
}

impl Sums for Stream {
    fn add<T: Real>(
        &mut self,
        _: usize,
        x: TensorRef<'_, T>,
        y: TensorRef<'_, T>,
        weights: Option<&[f64]>,
    ) -> Result<(), Error> {
        self.update(x, y, weights)
    }
}

/// Adds the samples of all `sources`, holding one batch at a time.
pub(super) fn accumulate(
    sums: &mut impl Sums,
    sources: Vec<Samples>,
    context: &Context,
) -> Result<()> {
    let mut place = Place {
        first: 0,
        total: sources.iter().map(Samples::count).sum(),
    };
    watch(|observer| {
        for source in sources {
            let count = source.count();
            in_precision!(
                context.precision(&[&source.x, &source.y]),
                T => source.stream::<T>(sums, place, &observer)?
            );
            place.first += count;
        }
        Ok(())
    })
}

impl Model for Statistics {
    fn describe(&self) -> Report {
        Report::default()
            .put("method", "regression statistics")
            .shape("input_shape", self.input_shape().unwrap_or_default())
            .shape("response_shape", self.response_shape().unwrap_or_default())
            .put("samples", self.samples())
            .put("split", self.split().name())
            .put("folds", self.folds())
    }

    fn commands(&self) -> &'static str {
        "`merge` and `fit --from-stats`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        Err(self.unsupported("export"))
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        Err(self.unsupported("inspect --plot"))
    }
}
