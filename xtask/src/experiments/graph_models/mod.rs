//! Graph weighted models: what they count, and what they learn.

mod circles;
mod counting;
mod mutag;
mod pictures;

use anyhow::Result;

use crate::outcome::Outcome;
use crate::{Context, Experiment, Need, data};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "graph-models",
    title: "Counting and learning with graph weighted models",
    protocol: "Tensors of zeros and ones count matchings, colourings and independent sets, and the \
        counts are held against their known values. Orders of contraction are compared by their \
        multiplications and by their largest tensor; cubic150 is a ring of 150 vertices with 75 \
        pseudo-random chords. On MUTAG, the k-th molecule of each class is in fold k mod 10, and \
        each fold is predicted by a model of the other nine.",
    data: &[Need::Optional(&data::mutag::SET, "the molecules")],
    run,
};

fn run(context: &Context) -> Result<Outcome> {
    let mut outcome = Outcome::new();
    counting::run(context, &mut outcome)?;
    circles::run(context, &mut outcome)?;
    pictures::run(context, &mut outcome)?;
    if context.has(&data::mutag::SET) {
        mutag::run(context, &mut outcome)?;
    }
    Ok(outcome)
}
