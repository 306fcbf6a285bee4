//! Five-month forecasts of British weather, beside the baselines.

use anyhow::Result;

use crate::data::meteo_uk;
use crate::forecast::comparison::{Comparison, Tuned, errors_of, evidence};
use crate::forecast::standardise;
use crate::outcome::Outcome;
use crate::{Context, Experiment, Need};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "meteo-uk",
    title: "Forecasting British weather",
    protocol: "Five monthly variables at the Met Office stations that have no gap from 1960 to 2000, \
        each series standardised over all its months. From three months, a model forecasts the \
        next five, as a tensor of horizon × station × variable. The chronological split tests on \
        the last fifth of the windows; the interleaved figure is the mean of ten splits that each \
        test on every tenth window. Cross-validation sees the training windows alone, in five blocks.",
    data: &[Need::Required(&meteo_uk::SET)],
    run,
};

const HORIZON: usize = 5;
const REFERENCES: [f64; 5] = [0.62954136, 0.62217353, 0.63726633, 0.62304184, 0.63438849];

fn run(context: &Context) -> Result<Outcome> {
    let weather = meteo_uk::read(&context.folder(&meteo_uk::SET)?)?;
    let series = standardise(weather.series)?;
    let comparison = Comparison::new(series.view(), HORIZON)?;
    let mut outcome = Outcome::new();
    outcome.note(format!(
        "{} stations are complete: {}.",
        weather.stations.len(),
        weather.stations.join(", ")
    ));
    comparison.fixed(100.0, &[10, 3, 4, 3], REFERENCES, &mut outcome)?;

    let errors = comparison.tuned(
        context,
        "METEO-UK",
        context.full_or_quick(&Tuned::ALL[..], &Tuned::LINEAR),
        context.full_or_quick(&Tuned::ALL, &[]),
        &mut outcome,
    )?;
    evidence(context, &errors, &mut outcome);
    let (seasonal, _) = errors_of(&errors, Tuned::SeasonalHolrr);
    outcome.at_most(
        "seasonal HOLRR, all cross-validated, keeps its own test RMSE",
        seasonal,
        0.598,
    );
    outcome.at_most(
        "seasonal HOLRR beats climatology",
        seasonal,
        comparison.climatology()?,
    );
    outcome.at_most(
        "the default forecaster beats HOLRR as published",
        errors_of(&errors, Tuned::Default).0,
        errors_of(&errors, Tuned::Holrr).0,
    );
    outcome.at_most(
        "HOLRR beats ridge",
        errors_of(&errors, Tuned::Holrr).0,
        errors_of(&errors, Tuned::Ridge).0,
    );
    outcome.note(
        "Climatology, the usual weather for the time of year, beats every model that has to infer the \
         calendar month from three months of weather. The seasonal model is told the month too, and \
         gains only a little on it: at this range there is not much else to predict.",
    );
    Ok(outcome)
}
