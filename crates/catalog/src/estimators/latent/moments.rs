//! Mergeable moments of samples, which are read in batches.

use anyhow::{Context as _, Result};
use polyad_io::{Mode, ModelFile};
use polyad_moments::{CrossMoments, Moments};

use crate::call::Call;
use crate::data::{Alignment, Array};
use crate::estimator::{Estimator, Fit, Port};
use crate::estimators::samples::{SAMPLES, describe, per_input};
use crate::model::{Kind, Model};
use crate::report::Report;
use crate::schema::Schema;

/// The entries that are held at a time.
const BATCH_ENTRIES: usize = 1 << 21;

pub(crate) static ACCUMULATE: Estimator = Estimator {
    name: "moments",
    command: "accumulate pca",
    class: "",
    about: "The mean and the covariance of samples, for `fit pca --from-stats`",
    ports: &[BATCHES],
    params: &[],
    attributes: &[],
    kinds: &[Kind::of::<Moments>()],
    fit: |call| {
        let (moments, modes) = accumulate(open_all(call)?, call)?;
        Ok(Fit::new(moments, Report::default()).of_samples(&modes))
    },
};

pub(super) const BATCHES: Port = SAMPLES
    .repeated()
    .help("The samples, in one or more files.");

pub(super) fn open_all<'a>(call: &'a Call) -> Result<Vec<Array<'a>>> {
    call.all("X").map(|input| input.array()).collect()
}

/// The moments of all `arrays`, and the modes of the first with labels, to which all are aligned.
pub(super) fn accumulate(arrays: Vec<Array<'_>>, call: &Call) -> Result<(Moments, Vec<Mode>)> {
    let is_labelled =
        |array: &&Array<'_>| array.modes.iter().skip(1).any(|mode| mode.labels.is_some());
    let first = arrays.iter().find(is_labelled).or(arrays.first());
    let modes = first.map(|array| array.modes.clone()).unwrap_or_default();
    let total = arrays
        .iter()
        .map(Array::rows)
        .fold(0, usize::saturating_add);
    let mut moments = Moments::new(2)?;
    for array in arrays {
        let mut array = array.aligned(&modes, Alignment::SAMPLES)?;
        let rows = (BATCH_ENTRIES / array.width()).max(1);
        for first in (0..array.rows()).step_by(rows) {
            call.observer
                .report("reading samples", moments.count() as usize, total, None)?;
            let batch = array.next_batch::<f64>(rows)?;
            moments.update(batch.rows()?).with_context(|| match first {
                0 => batch.name.clone(),
                _ => format!("{}, counting from row {first}", batch.name),
            })?;
        }
    }
    Ok((moments, modes))
}

impl Model for Moments {
    fn describe(&self, _: &Schema) -> Report {
        describe("moments", self.mean().map_or(0, |mean| mean.len())).put("samples", self.count())
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let covariance = Array::from(self.covariance()?).named("covariance");
        Ok(vec![per_input("mean", &self.mean()?, schema), covariance])
    }

    fn merge(&mut self, other: &ModelFile) -> Result<()> {
        Ok(self.merge(&other.load()?)?)
    }
}

impl Model for CrossMoments {
    fn describe(&self, _: &Schema) -> Report {
        describe("cross-moments", self.mean().map_or(0, |mean| mean.len()))
            .put("outputs", self.outputs())
            .put("samples", self.count())
    }

    fn arrays(&self, schema: &Schema, _: bool) -> Result<Vec<Array<'static>>> {
        let cross =
            |order| Some(Array::from(self.cross(order).ok()?).named(format!("cross_{order}")));
        let mut arrays = vec![per_input("mean", &self.mean()?, schema)];
        arrays.extend((0..=4).map_while(cross));
        Ok(arrays)
    }

    fn merge(&mut self, other: &ModelFile) -> Result<()> {
        Ok(self.merge(&other.load()?)?)
    }
}
