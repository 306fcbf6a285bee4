//! Automata on strings.

use anyhow::Result;
use polyad_automata::{
    CircularWa, NeuralFit, NonlinearWa, OpenAlphabet, Rnn, SequenceModel, SpectralParams,
    Statistic, StochasticWa, Strings, WaFit,
};

use crate::object::{Object, model};
use crate::request::{Request, given};
use crate::value::{Value, fitted, map};

pub(crate) fn strings(r: &Request<'_>) -> Result<Strings> {
    let symbols = r.indices("symbols")?;
    Ok(Strings::from_iter(
        r.need("alphabet_size")?,
        r.runs(symbols.len())?.into_iter().map(|run| &symbols[run]),
    )?)
}

pub(crate) fn spectral(r: &Request<'_>) -> Result<SpectralParams> {
    let statistic = r.choice(
        "statistic",
        &[
            ("marked", Statistic::Marked),
            ("string", Statistic::String),
            ("prefix", Statistic::Prefix),
            ("substring", Statistic::Substring),
        ],
    )?;
    let params = given!(
        r,
        StochasticWa::params(),
        "rank" => rank,
        "refine" => refine,
        "backoff" => backoff,
        "context_length" => context_length,
        "n_contexts" => contexts
    );
    Ok(params
        .statistic(statistic)
        .seed(r.seed()?)
        .observer(r.observer()))
}

pub(crate) fn conclude(fit: WaFit) -> Value {
    fitted(
        fit.model,
        map!(
            "rank" => fit.rank,
            "candidates" => Value::json(fit.candidates)
        ),
    )
}

fn trained<M: Object + 'static>(fit: NeuralFit<M>) -> Value {
    fitted(
        fit.model,
        map!(
            "n_iter" => fit.epochs,
            "stop" => fit.stop,
            "held_out_perplexity" => fit.held_out_perplexity
        ),
    )
}

pub(crate) fn run(name: &str, r: &Request<'_>) -> Result<Option<Value>> {
    Ok(Some(match name {
        "wa" => conclude(spectral(r)?.fit(&strings(r)?)?),
        "nlwa" => trained(
            given!(
                r,
                NonlinearWa::params(),
                "n_states" => states,
                "max_iter" => max_epochs,
                "fine_tune" => fine_tune
            )
            .seed(r.seed()?)
            .observer(r.observer())
            .fit(&strings(r)?)?,
        ),
        "rnn" => trained(
            given!(
                r,
                Rnn::params(),
                "n_states" => states,
                "max_iter" => max_epochs
            )
            .seed(r.seed()?)
            .observer(r.observer())
            .fit(&strings(r)?)?,
        ),
        "circular" => {
            let fit = given!(
                r,
                CircularWa::params(),
                "n_states" => states,
                "max_iter" => max_steps
            )
            .seed(r.seed()?)
            .observer(r.observer())
            .fit(&strings(r)?, r.floats("y")?)?;
            fitted(
                fit.model,
                map!(
                    "rmse" => fit.rmse,
                    "n_iter" => fit.steps,
                    "stop" => fit.stop
                ),
            )
        }
        _ => return Ok(None),
    }))
}

macro_rules! sequence_model {
    ($type:ty, |$model:ident| $($key:literal => $value:expr),*) => {
        model!($type, |$model, r| {
            "attributes" => map!("n_symbols" => $model.alphabet_size(), "n_states" => $model.states(), $($key => $value),*),
            "score_samples" => OpenAlphabet($model).predict(&strings(r)?)?,
            "perplexity" => OpenAlphabet($model).score(&strings(r)?)?.perplexity,
            "transform" => $model.transform(&OpenAlphabet($model).known_suffixes(&strings(r)?)?)?,
            "next" => Value::list(strings(r)?.iter().map(|prefix| OpenAlphabet($model).known_distribution(prefix)).collect::<Result<Vec<_>, _>>()?),
            "sample" => Value::json(Vec::from_iter($model.sample(r.need("n_samples")?, r.need("max_length")?, r.seed()?)?.iter())),
        });
    };
}
sequence_model!(StochasticWa, |model|
    "singular_values" => model.singular_values(),
    "ngram_order" => model.backoff().map_or(0, |backoff| backoff.ngram.order()),
    "ngram_weight" => model.backoff().map_or(0.0, |backoff| backoff.weight)
);
sequence_model!(NonlinearWa, |model|);
sequence_model!(Rnn, |model|);

model!(CircularWa, |model, r| {
    "attributes" => map!(
        "n_symbols" => model.alphabet_size(),
        "n_states" => model.states(),
        "transitions" => Value::list(model.transitions())
    ),
    "predict" => model.predict(&strings(r)?)?,
});
