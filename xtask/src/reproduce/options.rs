//! The command line of `reproduce`.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;

use crate::data::{self, DataSet, Store};
use crate::{Experiment, experiments};

/// What to run, on which data, and where the report goes.
#[derive(Debug, Default, clap::Args)]
pub struct Options {
    /// The experiments to run [default: all whose data is there]
    #[arg(value_name = "NAME")]
    #[arg(value_parser = PossibleValuesParser::new(experiments::ALL.iter().map(|e| e.name)))]
    pub(super) names: Vec<String>,

    /// Use fewer seeds and smaller problems
    #[arg(long)]
    pub(super) quick: bool,

    /// List the experiments and their data, and run nothing
    #[arg(long, conflicts_with = "download")]
    pub(super) list: bool,

    /// The folder of the data sets [default: $POLYAD_DATA, or target/data]
    #[arg(long, value_name = "DIR")]
    pub(super) data: Option<PathBuf>,

    /// Fetch the missing data first
    #[arg(long)]
    pub(super) download: bool,

    /// Fetch from URL/SET/FILE instead of the usual addresses
    #[arg(long, value_name = "URL", env = "POLYAD_MIRROR")]
    pub(super) mirror: Option<String>,

    /// The folder for report.html and results.json [default: target/reproduce]
    #[arg(long, value_name = "DIR")]
    pub(super) out: Option<PathBuf>,
}

impl Options {
    /// The experiments named, or all of them, in the order of the report.
    pub(super) fn experiments(&self) -> Vec<&'static Experiment> {
        let chosen = |name| self.names.is_empty() || self.names.iter().any(|given| given == name);
        experiments::ALL
            .iter()
            .filter(|experiment| chosen(experiment.name))
            .collect()
    }

    /// The data of the experiments named, or all there is.
    pub(super) fn data_sets(&self) -> Vec<&'static DataSet> {
        let needs = Vec::from_iter(self.experiments().into_iter().flat_map(|e| e.data));
        let chosen =
            |name| self.names.is_empty() || needs.iter().any(|need| need.set().name == name);
        data::ALL
            .iter()
            .copied()
            .filter(|set| chosen(set.name))
            .collect()
    }

    pub(super) fn store(&self) -> Store {
        self.data.as_ref().map_or_else(Store::from_env, Store::new)
    }

    pub(super) fn out(&self) -> PathBuf {
        let default = || crate::target_folder().join("reproduce");
        self.out.clone().unwrap_or_else(default)
    }
}
