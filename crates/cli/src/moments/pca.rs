use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use polyad_io::plot::Chart;
use polyad_moments::{Moments, Pca, PcaParams};
use polyad_tensor_core::Tensor;

use super::{describe, samples, sums};
use crate::args::{Optionally, Reading};
use crate::arrays::{Output, check_destination};
use crate::context::Context;
use crate::model::{Call, Model, Slices, factor_chart, finish, listed, named, spectrum_chart};
use crate::report::Report;
use crate::statistics;

/// A file of fewer entries is read whole, and a larger one in batches.
const HELD_ENTRIES: usize = 1 << 24;

#[derive(Args)]
pub(crate) struct PcaArgs {
    /// The samples, in one or more files
    #[arg(value_name = "X", required_unless_present = "from_stats")]
    files: Vec<PathBuf>,
    /// Fit from files that `accumulate pca` or `merge` wrote
    #[arg(long, value_name = "STATS", num_args = 1.., conflicts_with = "files")]
    from_stats: Vec<PathBuf>,
    /// The number of components [default: all that vary]
    #[arg(long)]
    rank: Option<usize>,
    /// Let `transform` scale each component to unit variance
    #[arg(long)]
    whiten: bool,
    /// The model file to write
    #[arg(short, long)]
    output: PathBuf,
}

impl PcaArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        check_destination(&self.output)?;
        let params = Pca::params()
            .whiten(self.whiten)
            .with(self.rank, PcaParams::rank);
        let summed = |moments: Moments, names| {
            params
                .fit_moments(&moments)
                .map(|model| (model, moments.count(), names))
        };
        let (mut inputs, names) = sums::open_all(&self.files, context)?;
        let (model, count, names) = match &inputs[..] {
            [] => {
                let (moments, names) = statistics::load(&self.from_stats, Moments::merge)?;
                summed(moments, names)?
            }
            // Samples keep small components that their covariance rounds away, and few samples
            // are smaller than it.
            [only] if only.rows() < only.width().max(HELD_ENTRIES / only.width().max(1)) => {
                let x = samples::read(inputs.remove(0))?;
                (params.fit(x.view())?, x.rows() as u64, names)
            }
            _ => summed(sums::accumulate(2, inputs)?, names)?,
        };
        let kept = model.variances().iter().sum::<f64>() / model.total_variance();
        finish(
            &model,
            Report::default()
                .put("samples", count)
                .join(explained(&model, kept)),
            names,
            &self.output,
            context,
        )
    }
}

/// The share that is `kept`, beside what as many random directions keep on average.
fn explained(model: &Pca, kept: f64) -> Report {
    Report::default().put("explained", kept).put(
        "baseline_explained",
        model.rank() as f64 / model.mean().len() as f64,
    )
}

impl Model for Pca {
    fn describe(&self) -> Report {
        describe("pca", self.mean().len())
            .put("rank", self.rank())
            .put("whiten", self.whitens())
            .put("variances", self.variances())
    }

    fn commands(&self) -> &'static str {
        "`transform` and `score`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        Ok(vec![
            listed("mean", self.mean())?,
            named("components", self.components())?,
            listed("variances", self.variances())?,
        ])
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        Ok(vec![
            spectrum_chart("Variances", [(String::new(), self.variances().to_vec())]),
            factor_chart("Components", self.components()),
        ])
    }

    fn transform(&self, slices: &Slices, output: &Output, call: &Call) -> Result<()> {
        samples::transform(slices, output, call, |x| self.transform(x.view()))
    }

    fn score(&self, inputs: &[PathBuf], reading: Reading, call: &Call) -> Result<Report> {
        let [x] = samples::scored(inputs, reading, "one file")?;
        Ok(explained(
            self,
            self.score(samples::inputs(x, call)?.view())?,
        ))
    }
}
