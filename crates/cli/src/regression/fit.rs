use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use polyad_io::Metadata;
use polyad_regression::{Holrr, Params, Ridge, Rrr};

use super::{INPUT_COLUMNS, RESPONSE_COLUMNS};
use crate::arrays::check_destination;
use crate::context::{Context, in_precision};
use crate::model::finish;
use crate::report::Report;

#[derive(Args)]
pub(crate) struct RidgeArgs {
    /// The inputs
    x: PathBuf,
    /// The responses
    y: PathBuf,
    /// The model file to write
    #[arg(short, long)]
    output: PathBuf,
    /// The weight of the penalty on the coefficients
    #[arg(long, allow_negative_numbers = true, default_value_t = 1.0)]
    ridge: f64,
    /// Fit no constant term
    #[arg(long)]
    no_intercept: bool,
}

#[derive(Args)]
pub(crate) struct RrrArgs {
    /// The rank of the coefficients
    #[arg(long)]
    rank: usize,
    #[command(flatten)]
    common: RidgeArgs,
}

#[derive(Args)]
pub(crate) struct HolrrArgs {
    /// The rank of the inputs, then of each response mode, as in 10,3,4,3
    #[arg(long, value_delimiter = ',', required = true)]
    ranks: Vec<usize>,
    #[command(flatten)]
    common: RidgeArgs,
}

impl RrrArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        self.common.fit(Rrr::params().rank(self.rank), context)
    }
}

impl HolrrArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        self.common.fit(Holrr::params().ranks(self.ranks), context)
    }
}

impl RidgeArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        self.fit(Ridge::params(), context)
    }

    fn fit<E>(&self, params: Params<E>, context: &Context) -> Result<()> {
        check_destination(&self.output, &[&self.x, &self.y])?;
        let params = params.ridge(self.ridge).intercept(!self.no_intercept);
        let (x, y) = (context.open(&self.x)?, context.open_shaped(&self.y)?);
        let mut metadata = Metadata::new();
        x.record_columns(&mut metadata, INPUT_COLUMNS);
        y.record_columns(&mut metadata, RESPONSE_COLUMNS);
        in_precision!(context.precision(&[&x, &y]), T => {
            let (x, y) = (x.read::<T>()?, y.read::<T>()?);
            let model = params.fit(x.view(), y.view())?.model;
            let score = model.score(x.view(), y.view())?;
            let found = Report::default().put("samples", x.shape()[0]).put("train_rmse", score.rmse).put("baseline_rmse", score.baseline_rmse);
            finish(&model, found, metadata, &self.output, context)
        })
    }
}
