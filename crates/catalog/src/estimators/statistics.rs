//! Fits from files of mergeable statistics, whatever their kind.

use anyhow::{Context as _, Result};
use polyad_io::Stored;

use crate::call::Call;
use crate::estimator::Port;
use crate::model::Model;
use crate::schema::Schema;

pub(super) const FROM_STATS: Port = Port::new("statistics", "STATS")
    .flag("from-stats")
    .repeated()
    .instead()
    .help("Fit from statistics that `accumulate` or `merge` wrote.");

/// The union of the statistics at [`FROM_STATS`], with their names, unless there are none.
pub(super) fn merged<S: Model + Stored>(call: &Call) -> Result<Option<(S, Schema)>> {
    let mut inputs = call.all(FROM_STATS.name);
    let Some(first) = inputs.next() else {
        return Ok(None);
    };
    let file = first.model()?;
    let mut total: S = file.load()?;
    let mut names = Schema::of(&file)?;
    for input in inputs {
        let file = input.model()?;
        let failure = || format!("cannot merge {}", input.name());
        names.merge(&Schema::of(&file)?).with_context(failure)?;
        total.merge(&file).with_context(failure)?;
    }
    Ok(Some((total, names)))
}
