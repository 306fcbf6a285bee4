use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use polyad_decomp::{DEFAULT_MAX_RANK, RobustPca};
use polyad_io::{check_array_path, save_array};

use super::{COLUMNS, Files, errors, evidence, suggest_missing};
use crate::args::Optionally;
use crate::arrays::{check_destination, columns};
use crate::context::{Context, in_precision};
use crate::failure::Usage;
use crate::model::finish;
use crate::progress::watch;

#[derive(Args)]
pub(crate) struct RobustArgs {
    #[command(flatten)]
    files: Files,
    /// The rank of a matrix, or the CP rank of a tensor [default: as many components as the data
    /// supports]
    #[arg(long)]
    rank: Option<usize>,
    /// The highest rank to choose when --rank is left out
    #[arg(long, default_value_t = DEFAULT_MAX_RANK, conflicts_with = "rank")]
    max_rank: usize,
    /// Treat NaN as a gap
    #[arg(long)]
    missing: bool,
    /// The most steps [default: 500]
    #[arg(long)]
    max_steps: Option<usize>,
    /// Also write the outliers, as an array with 0 elsewhere
    #[arg(long, value_name = "FILE")]
    outliers: Option<PathBuf>,
}

impl RobustArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        if let Some(path) = &self.outliers {
            if *path == self.files.output {
                bail!(Usage("--outliers and --output name the same file".into()));
            }
            check_array_path(path)?;
            check_destination(path)?;
        }
        let params = RobustPca::params(self.rank.unwrap_or(self.max_rank))
            .missing(self.missing)
            .seed(context.seed)
            .with(self.max_steps, RobustPca::max_steps);
        let (input, precision, metadata) = self.files.open(None, context)?;
        in_precision!(
            precision,
            T => {
                let mut x = input.read::<T>()?;
                let (fit, report) = watch(|observer| {
                    let params = params.observer(observer);
                    if self.rank.is_some() {
                        return Ok((params.fit(x.view())?, None));
                    }
                    let report = params.choose_rank(x.view())?;
                    Ok((report.fit, Some(report.evidence)))
                })
                .map_err(suggest_missing)?;
                if let Some(path) = &self.outliers {
                    save_array(
                        path,
                        fit.outliers.view(),
                        columns(&metadata, COLUMNS).as_deref(),
                    )?;
                }
                x.as_mut_slice()
                    .iter_mut()
                    .zip(fit.outliers.as_slice())
                    .filter(|(_, outlier)| **outlier != 0.0)
                    .for_each(|(entry, _)| *entry = T::NAN);
                let found = errors(fit.error, x.view())
                    .put("outlier_count", fit.outlier_count)
                    .put("noise", fit.noise)
                    .put("steps", fit.steps)
                    .put("stop", fit.stop.to_string())
                    .join(evidence::of_empty_slices(&fit.empty_slices))
                    .join(evidence::of_rank(report.as_ref()));
                finish(&fit.model, found, metadata, &self.files.output, context)
            }
        )
    }
}
