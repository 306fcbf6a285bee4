//! Latent variable models.

use anyhow::{Result, ensure};
use polyad_moments::{Counts, Dictionary, Ica, TopicTree, Topics, TopicsFit, TopicsParams};

use crate::object::model;
use crate::request::{Request, given};
use crate::stein::STARTS;
use crate::value::{Value, fitted, map};

/// From the parts of a CSR matrix.
pub(crate) fn counts(r: &Request<'_>) -> Result<Counts> {
    let (words, values, mut counts) = (
        r.indices("words")?,
        r.floats::<f64>("counts")?,
        Counts::new(r.need("vocabulary_size")?)?,
    );
    ensure!(words.len() == values.len(), "the sparse matrix is damaged");
    for run in r.runs(words.len())? {
        counts.push_fractional(run.map(|entry| (words[entry], values[entry])))?;
    }
    Ok(counts)
}

pub(crate) fn topics(r: &Request<'_>) -> Result<TopicsParams> {
    Ok(given!(
        r,
        Topics::params(r.need("n_components")?),
        "concentration" => concentration,
        "max_iter" => max_steps
    )
    .start(r.choice("init", &STARTS)?)
    .seed(r.seed()?)
    .observer(r.observer()))
}

pub(crate) fn conclude_topics(fit: TopicsFit) -> Value {
    fitted(
        fit.model,
        map!("spectrum" => fit.spectrum, "n_from_moments" => fit.from_moments, "n_iter" => fit.steps),
    )
}

pub(crate) fn run(name: &str, r: &Request<'_>) -> Result<Option<Value>> {
    Ok(Some(match name {
        "gmm" | "plan_gmm" => crate::mixture::run(name, r)?,
        "lda" => conclude_topics(topics(r)?.fit(&counts(r)?)?),
        "topic_tree" => fitted(
            given!(
                r,
                TopicTree::params(r.need("depth")?),
                "max_iter" => max_steps
            )
            .seed(r.seed()?)
            .observer(r.observer())
            .fit(&counts(r)?)?,
            map!(),
        ),
        "ica" => {
            let fit = given!(
                r,
                Ica::params(),
                "n_components" => rank,
                "max_iter" => max_steps
            )
            .seed(r.seed()?)
            .observer(r.observer())
            .fit(r.matrix("x")?)?;
            fitted(
                fit.model,
                map!(
                    "spectrum" => fit.spectrum,
                    "n_iter" => fit.steps,
                    "stop" => fit.stop
                ),
            )
        }
        "dictionary" => {
            let params = given!(
                r,
                Dictionary::params(r.need("n_components")?),
                "n_nonzero_coefs" => sparsity,
                "max_iter" => max_steps
            )
            .start(r.choice("init", &STARTS)?);
            let fit = params
                .seed(r.seed()?)
                .observer(r.observer())
                .fit(r.matrix("x")?)?;
            fitted(
                fit.model,
                map!(
                    "error" => fit.error,
                    "spectrum" => fit.spectrum,
                    "n_iter" => fit.steps,
                    "stop" => fit.stop
                ),
            )
        }
        _ => return Ok(None),
    }))
}

model!(Topics, |model, r| {
    "attributes" => map!(
        "n_components" => model.weights().len(),
        "components" => model.topics().to_matrix(),
        "weights" => model.weights(),
        "concentration" => model.concentration()
    ),
    "transform" => model.transform(&counts(r)?)?,
    "perplexity" => model.score(&counts(r)?)?.perplexity,
});

model!(TopicTree, |model, r| {
    "attributes" => map!(
        "components" => model.leaves().topics().to_matrix(),
        "weights" => model.leaves().weights(),
        "paths" => Value::json(model.paths())
    ),
    "transform" => model.leaves().transform(&counts(r)?)?,
    "perplexity" => model.leaves().score(&counts(r)?)?.perplexity,
});

model!(Ica, |model, r| {
    "attributes" => map!(
        "n_components" => model.mixing().rows(),
        "components" => model.unmixing().matrix().t().to_matrix(),
        "mixing" => model.mixing().t().to_matrix(),
        "mean" => model.unmixing().mean()
    ),
    "transform" => model.transform(r.matrix("x")?)?,
    "inverse_transform" => model.reconstruct(r.matrix("x")?)?,
});

model!(Dictionary, |model, r| {
    "attributes" => map!(
        "n_components" => model.atoms().rows(),
        "components" => model.atoms(),
        "n_nonzero_coefs" => model.sparsity()
    ),
    "transform" => model.transform(r.matrix("x")?)?,
    "inverse_transform" => model.reconstruct(r.matrix("x")?)?,
});
