//! `fit subspace`, and the projection that it finds.

use anyhow::Result;
use clap::Args;
use polyad_io::plot::Chart;
use polyad_moments::{Projection, Subspace, SubspaceParams};
use polyad_tensor_core::Tensor;

use super::labeled::{Labeled, LabeledArgs, warn_unsupported};
use super::{describe, samples};
use crate::args::Optionally;
use crate::arrays::Output;
use crate::context::Context;
use crate::model::{Call, Model, Slices, factor_chart, finish, listed, named, spectrum_chart};
use crate::progress::watch;
use crate::report::Report;

#[derive(Args)]
pub(crate) struct SubspaceArgs {
    #[command(flatten)]
    files: LabeledArgs,
    /// The number of directions
    #[arg(long)]
    rank: usize,
    /// The highest order of the cross-moments, from 1 to 3 [default: 3]
    // Text, as is the global flag that it hides.
    #[arg(long, value_parser = ["1", "2", "3"])]
    order: Option<String>,
}

impl SubspaceArgs {
    pub(crate) fn run(self, context: &Context) -> Result<()> {
        let Labeled {
            x,
            y,
            unlabeled,
            score,
            metadata,
            found,
        } = self.files.read(context)?;
        let params = Subspace::params(self.rank)
            .score_model(score)
            .seed(context.seed)
            .with(
                self.order.map(|order| order.parse()).transpose()?,
                SubspaceParams::order,
            )
            .with(self.files.dimensions, SubspaceParams::dimensions);
        let model = watch(|observer| match (params.observer(observer), &unlabeled) {
            (params, Some(more)) => params.fit_with_unlabeled(x.view(), y.view(), more.view()),
            (params, None) => params.fit(x.view(), y.view()),
        })?;
        let supported = model
            .strengths()
            .iter()
            .filter(|&&strength| strength > 1.0)
            .count();
        warn_unsupported(supported, self.rank, "directions");
        finish(
            &model,
            found.put("supported", supported),
            metadata,
            &self.files.output,
            context,
        )
    }
}

impl Model for Subspace {
    fn describe(&self) -> Report {
        describe("subspace", self.projection().inputs())
            .put("rank", self.strengths().len())
            .put("strengths", self.strengths())
    }

    fn commands(&self) -> &'static str {
        "`transform`"
    }

    fn arrays(&self, dense: bool) -> Result<Vec<(String, Tensor)>> {
        self.projection().arrays(dense)
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        let strengths = spectrum_chart(
            "Strengths over the noise",
            [(String::new(), self.strengths().to_vec())],
        );
        Ok([strengths]
            .into_iter()
            .chain(self.projection().charts()?)
            .collect())
    }

    fn transform(&self, slices: &Slices, output: &Output, call: &Call) -> Result<()> {
        Model::transform(self.projection(), slices, output, call)
    }
}

impl Model for Projection {
    fn describe(&self) -> Report {
        describe("projection", self.inputs()).put("rank", self.outputs())
    }

    fn commands(&self) -> &'static str {
        "`transform`"
    }

    fn arrays(&self, _: bool) -> Result<Vec<(String, Tensor)>> {
        Ok(vec![
            listed("mean", self.mean())?,
            named("weights", self.matrix())?,
        ])
    }

    fn charts(&self) -> Result<Vec<Chart>> {
        Ok(vec![factor_chart(
            "Weights of the directions",
            self.matrix(),
        )])
    }

    fn transform(&self, slices: &Slices, output: &Output, call: &Call) -> Result<()> {
        samples::transform(slices, output, call, |x| self.transform(x.view()))
    }
}
