//! One-month forecasts of the North American climate, beside the baselines.

use anyhow::Result;

use crate::data::ccds;
use crate::forecast::comparison::{Comparison, Tuned, errors_of, evidence};
use crate::forecast::standardise;
use crate::outcome::Outcome;
use crate::{Context, Experiment, Need};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "ccds",
    title: "Forecasting the North American climate",
    protocol: "17 monthly variables at 125 places, from 1990 to 2002. From three months, 6375 \
               inputs, a model forecasts the next, with only about 130 windows to learn from. The \
               splits are those of the British weather. The preprocessed series are used as \
               published; the raw ones are standardised over all months, and their errors cannot \
               be compared with the others.",
    data: &[Need::Required(&ccds::SET)],
    run,
};

const REFERENCES: [f64; 5] = [0.91368782, 0.88864968, 0.90197058, 0.89917734, 0.86743781];

fn run(context: &Context) -> Result<Outcome> {
    let folder = context.folder(&ccds::SET)?;
    let mut outcome = Outcome::new();
    let series = ccds::read_preprocessed(&folder)?;
    let comparison = Comparison::new(series.view(), 1)?;
    comparison.fixed(1000.0, &[10, 8, 10], REFERENCES, &mut outcome)?;

    let estimators: &[Tuned] = context.full_or_quick(
        &Tuned::ALL,
        &[Tuned::Ridge, Tuned::Rrr, Tuned::Holrr, Tuned::Default],
    );
    let interleaved: &[Tuned] = context.full_or_quick(&Tuned::ALL, &[]);
    let errors = comparison.tuned(
        context,
        "Preprocessed",
        estimators,
        interleaved,
        &mut outcome,
    )?;
    evidence(context, &errors, &mut outcome);
    outcome.at_most(
        "HOLRR beats climatology",
        errors_of(&errors, Tuned::Holrr).0,
        comparison.climatology()?,
    );

    outcome.at_most(
        "the default forecaster beats ridge by 2%",
        errors_of(&errors, Tuned::Default).0,
        0.98 * errors_of(&errors, Tuned::Ridge).0,
    );

    if !context.is_quick() {
        outcome.at_most(
            "quadratic HOLRR, all cross-validated, keeps its own interleaved RMSE",
            errors_of(&errors, Tuned::QuadraticHolrr).1,
            0.785,
        );
        let series = standardise(ccds::read_raw(&folder)?)?;
        let comparison = Comparison::new(series.view(), 1)?;
        let errors =
            comparison.tuned(context, "Raw", &Tuned::LINEAR, &Tuned::LINEAR, &mut outcome)?;
        outcome.at_most(
            "HOLRR beats climatology on the raw series too",
            errors_of(&errors, Tuned::Holrr).0,
            comparison.climatology()?,
        );
    }
    outcome.note(
        "Here the response ranks add next to nothing: cross-validation keeps them high, and plain \
         ridge regression is about as good. The default forecaster gains from the season, which it \
         finds, and from weights that all places share.",
    );
    Ok(outcome)
}
