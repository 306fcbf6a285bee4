//! Tensor trains.

use anyhow::Result;
use polyad_decomp::{TensorTrain, TensorTrainParams};
use polyad_io::Mode;
use polyad_io::plot::Chart;
use polyad_tensor_core::Real;

use super::shared::{self, ERROR, MAX_ERROR, RANKS, TENSOR, Target};
use super::{baseline, scores};
use crate::call::{Call, Optionally};
use crate::data::{Array, Dataset};
use crate::estimator::{Attribute, Estimator, Fit, Origin};
use crate::model::{Kind, Model, Verb};
use crate::param::{Param, Type, VERBOSE};
use crate::report::Report;
use crate::schema::Schema;
use crate::{charts, in_precision};

pub(crate) static TRAIN: Estimator = Estimator {
    name: "tt",
    command: "fit tt",
    class: "TensorTrain",
    about: "Tensor-train decomposition: a chain of three-way cores",
    ports: &[TENSOR],
    params: &[&[CUTS, MAX_ERROR, VERBOSE]],
    attributes: &[&[CORES, RANKS, ERROR]],
    kinds: &[
        Kind::of::<TensorTrain<f64>>(),
        Kind::of::<TensorTrain<f32>>(),
    ],
    fit,
};

const CUTS: Param = Param::new("ranks", "ranks", Type::Counts)
    .unset("the ranks that stand above the noise")
    .help(
        "The rank at each cut between two modes, with or without the 1s at the ends, or one rank \
         for all cuts. With a bound on the error, these ranks are upper limits.",
    );

const CORES: Attribute = Attribute::new("cores_", "list of ndarray", Origin::Numbered("core_"))
    .help("For each mode, a core of shape (rank before, size, rank after).");

fn fit(call: &Call) -> Result<Fit> {
    let (target, x) = Target::open(call)?;
    let entries = |sizes: &[usize]| sizes.iter().product::<usize>();
    let at_cut = |rank: usize, cut| {
        rank.min(entries(&x.shape()[..cut]))
            .min(entries(&x.shape()[cut..]))
    };
    let for_each_cut = |ranks: Vec<usize>| match ranks[..] {
        [rank] if x.shape().len() > 2 => {
            (1..x.shape().len()).map(|cut| at_cut(rank, cut)).collect()
        }
        _ => ranks,
    };
    let params = TensorTrain::params()
        .with(
            call.optional("ranks")?.map(for_each_cut),
            TensorTrainParams::ranks,
        )
        .with(call.optional("max_error")?, TensorTrainParams::max_error)
        .observer(call.observer.clone());
    in_precision!(target.precision, T => {
        let x = x.read::<T>()?;
        let fit = params.fit(x.view())?;
        let capped = call.is_given("max_error").then_some(fit.capped);
        let report = baseline::errors(fit.error, x.as_slice()).put("capped", capped);
        Ok(target.conclude::<T>(fit.model, report))
    })
}

impl<T: Real> Model for TensorTrain<T> {
    fn describe(&self, _: &Schema) -> Report {
        let ranks = Report::of("ranks", self.ranks());
        shared::describe::<T>("tt", &self.shape(), ranks, self.parameter_count())
    }

    fn verbs(&self) -> &'static [Verb] {
        &[Verb::Reconstruct, Verb::Score]
    }

    fn options(&self, _: Verb) -> &'static [&'static str] {
        &["missing"]
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let cut = |index: usize| Mode {
            name: Some(format!("cut_{index}")),
            labels: None,
        };
        let modes = schema.modes_of_order(self.cores().len()).into_iter();
        let core = |(index, mode): (usize, Mode)| {
            let core = Array::from(self.cores()[index].clone()).named(format!("core_{index}"));
            core.with_modes(vec![cut(index), mode, cut(index + 1)])
        };
        Ok(modes.enumerate().map(core).collect())
    }

    fn charts(&self, schema: &Schema) -> Result<Vec<Chart>> {
        let spectra = self.spectra()?.into_iter().enumerate();
        let spectra = spectra.map(|(cut, values)| (format!("cut {cut}"), values));
        let mut all = vec![charts::spectra("Singular values", spectra)];
        let modes = schema.modes_of_order(self.cores().len());
        // Only the cores at the ends are matrices.
        for index in [0, modes.len() - 1] {
            let matrix = self.cores()[index].view().unfold(1)?;
            all.extend(charts::of_factor(Array::factor(
                format!("core_{index}"),
                &matrix,
                modes[index].clone(),
            ))?);
        }
        Ok(all)
    }

    fn answer(&self, _: Verb, schema: &Schema, _: &Call) -> Result<Dataset<'static>> {
        Ok(shared::labelled(self.reconstruct()?, schema))
    }

    fn score(&self, schema: &Schema, call: &Call) -> Result<Report> {
        scores::score(self.reconstruct()?, schema, call)
    }
}
