//! Filling the gaps in real readings.

use anyhow::Result;
use polyad_decomp::{Cp, Tucker};
use polyad_tensor_core::{Random, Tensor};

use crate::data::parking;
use crate::measure::{largest, mean, smallest};
use crate::outcome::{Outcome, Table, fixed, row};
use crate::{Context, Experiment, Need};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "parking",
    title: "Filling gaps in the car parks of Birmingham",
    protocol: "A seventh of the readings is missing from the start. A random fifth of the others \
        is hidden, one by one or as whole days of one car park, and filled by a fit with default \
        settings. The baseline is each car park's mean at each time of day.",
    data: &[Need::Required(&parking::SET)],
    run,
};

const HIDDEN: f64 = 0.2;
const CP_RANK: usize = 20;

/// `cars` with NaN in a random share of its runs of `run` entries.
fn hide(cars: &Tensor, run: usize) -> Tensor {
    let mut random = Random::new(0);
    let mut shown = cars.clone();
    for entries in shown.as_mut_slice().chunks_exact_mut(run) {
        if random.uniform() < HIDDEN {
            entries.fill(f64::NAN);
        }
    }
    shown
}

fn mean_day(shown: &Tensor) -> Result<Tensor> {
    let at_time = |index: &[usize]| {
        let days = (0..shown.shape()[1]).map(|day| shown[[index[0], day, index[2]]]);
        mean(days.filter(|count| !count.is_nan()))
    };
    Ok(Tensor::from_fn(shown.shape(), at_time)?)
}

fn run(context: &Context) -> Result<Outcome> {
    let cars = parking::read(&context.folder(&parking::SET)?)?;
    let patterns = [("whole days", cars.shape()[2]), ("single readings", 1)];
    let restarts = context.full_or_quick(None, Some(1));
    let mut outcome = Outcome::new();
    let mut table = Table::new(
        "The RMSE on the hidden readings, and the range of all values, in cars.",
        ["hidden", "model", "RMSE", "least", "most"],
    );
    for &(pattern, run) in context.progress(context.full_or_quick(&patterns[..], &patterns[..1])) {
        let shown = hide(&cars, run);
        let mut judge = |name: &str, filled: Tensor| {
            let entries = cars
                .as_slice()
                .iter()
                .zip(shown.as_slice())
                .zip(filled.as_slice());
            let hidden = entries.filter(|((truth, shown), _)| shown.is_nan() && !truth.is_nan());
            let rmse = mean(hidden.map(|((truth, _), guess)| (truth - guess).powi(2))).sqrt();
            let values = || filled.as_slice().iter().copied();
            table.push(row![
                pattern,
                name,
                fixed(rmse, 1),
                fixed(smallest(values()), 0),
                fixed(largest(values()), 0)
            ]);
            rmse
        };
        let baseline = judge("the mean day", mean_day(&shown)?);
        let cp = Cp::params(CP_RANK).missing(true);
        let cp = restarts.map_or(cp.clone(), |restarts| cp.restarts(restarts));
        let cp = judge("CP, rank 20", cp.fit(shown.view())?.model.reconstruct()?);
        let tucker = Tucker::params().missing(true).fit(shown.view())?;
        let tucker = judge("Tucker", tucker.model.reconstruct()?);
        outcome.at_most(
            format!(
                "{pattern}: CP and Tucker beat the mean day clearly (the larger ratio of errors)"
            ),
            cp.max(tucker) / baseline,
            0.8,
        );
    }
    outcome.table(table);
    Ok(outcome)
}
