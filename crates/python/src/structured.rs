//! Automata on sequences of vectors, trees, graphs and pictures.

use anyhow::{Result, ensure};
use polyad_automata::{
    Activation, Grammar, GraphClassifier, LabeledGraph, Picture, PictureModel, Rnn2, Sequences,
    SyntaxTree, TaggedWord, Targets, Tree, Wta,
};
use polyad_io::treebank::parse_treebank;

use crate::object::model;
use crate::request::{Request, given};
use crate::value::{Value, fitted, map};

pub(crate) const ACTIVATIONS: [(&str, Activation); 4] = [
    ("linear", Activation::Linear),
    ("tanh", Activation::Tanh),
    ("sigmoid", Activation::Sigmoid),
    ("relu", Activation::Relu),
];

fn sequences(r: &Request<'_>, name: &str) -> Result<Sequences> {
    let steps = r.matrix(name)?;
    let mut sequences = Sequences::new(steps.cols())?;
    r.runs(steps.rows())?
        .into_iter()
        .try_for_each(|run| sequences.push(steps.row_range(run)))?;
    Ok(sequences)
}

/// Each is in post-order, with −1 for an inner node.
fn trees(r: &Request<'_>) -> Result<Vec<Tree>> {
    let steps = r.whole("symbols")?;
    r.runs(steps.len())?
        .into_iter()
        .map(|run| {
            Ok(Tree::from_postfix(steps[run].iter().map(|&step| {
                (step >= 0).then(|| u32::try_from(step).unwrap_or(u32::MAX))
            }))?)
        })
        .collect()
}

fn treebank(r: &Request<'_>) -> Result<Vec<SyntaxTree>> {
    Ok(parse_treebank(&r.need::<String>("trees")?)?)
}

fn graphs(r: &Request<'_>) -> Result<Vec<LabeledGraph>> {
    type Graph = (Vec<i64>, Vec<(usize, usize, i64)>);
    r.need::<Vec<Graph>>("graphs")?
        .into_iter()
        .map(|(labels, edges)| {
            Ok(LabeledGraph::new(
                labels,
                edges
                    .into_iter()
                    .map(|(from, to, label)| ([from, to], label)),
            )?)
        })
        .collect()
}

fn pictures(r: &Request<'_>) -> Result<Vec<Picture>> {
    let (cells, heights) = (r.indices("cells")?, r.indices("heights")?);
    ensure!(!heights.contains(&0), "a picture has no rows");
    r.runs(cells.len())?
        .into_iter()
        .zip(heights)
        .map(|(run, height)| {
            Ok(Picture::new(
                height as usize,
                run.len() / height as usize,
                cells[run].to_vec(),
            )?)
        })
        .collect()
}

pub(crate) fn run(name: &str, r: &Request<'_>) -> Result<Option<Value>> {
    Ok(Some(match name {
        "rnn2" => {
            let params = given!(r, Rnn2::params(), "rank" => rank, "max_iter" => max_steps)
                .activation(r.choice("activation", &ACTIVATIONS)?)
                .seed(r.seed()?)
                .observer(r.observer());
            let steps = r.has("steps").then(|| sequences(r, "steps")).transpose()?;
            let fit = params.fit(
                &sequences(r, "x")?,
                steps.as_ref().map_or_else(
                    || r.matrix("y").map(Targets::Last),
                    |steps| Ok(Targets::Steps(steps)),
                )?,
            )?;
            fitted(
                fit.model,
                map!(
                    "error" => fit.error,
                    "singular_values" => fit.singular_values,
                    "n_iter" => fit.steps,
                    "stop" => fit.stop
                ),
            )
        }
        "wta" => {
            let fit = given!(r, Wta::params(), "rank" => rank)
                .seed(r.seed()?)
                .observer(r.observer())
                .fit(r.need("alphabet_size")?, &trees(r)?)?;
            fitted(fit.model, map!("singular_values" => fit.singular_values))
        }
        "grammar" => {
            let fit = given!(r, Grammar::params(), "n_states" => states)
                .seed(r.seed()?)
                .observer(r.observer())
                .fit(&treebank(r)?)?;
            fitted(fit.model, map!("n_states" => fit.states))
        }
        "gwm" => {
            let fit = given!(
                r,
                GraphClassifier::params(),
                "n_states" => states,
                "max_iter" => max_epochs
            )
            .seed(r.seed()?)
            .observer(r.observer())
            .fit(&graphs(r)?, r.whole("y")?)?;
            fitted(fit.model, map!("n_iter" => fit.epochs))
        }
        "picture" => {
            let fit = given!(
                r,
                PictureModel::params(),
                "n_states" => states,
                "max_iter" => max_steps
            )
            .seed(r.seed()?)
            .observer(r.observer())
            .fit(&pictures(r)?, r.floats("y")?)?;
            fitted(fit.model, map!("rmse" => fit.rmse, "n_iter" => fit.steps))
        }
        _ => return Ok(None),
    }))
}

model!(Rnn2, |model, r| {
    "attributes" => map!(
        "rank" => model.states(),
        "initial" => model.initial(),
        "transitions" => model.transitions(),
        "outputs" => model.outputs()
    ),
    "predict" => model.predict(&sequences(r, "x")?)?,
    "transform" => model.transform(&sequences(r, "x")?)?,
    "run" => model.run(r.matrix("x")?)?,
});

model!(Wta, |model, r| {
    "attributes" => map!(
        "rank" => model.states(),
        "n_symbols" => model.alphabet_size(),
        "root" => model.root(),
        "leaves" => model.leaves()
    ),
    "predict" => trees(r)?
        .iter()
        .map(|tree| model.value(tree))
        .collect::<Result<Vec<_>, _>>()?,
    "loss" => model.loss(&trees(r)?)?,
});

model!(Grammar, |model, r| {
    "attributes" => map!(
        "tags" => Value::json(model.tags()),
        "labels" => Value::json(model.labels())
    ),
    "predict" => {
        let sentence = |pairs: Vec<(String, String)>| {
            Vec::from_iter(
                pairs
                    .into_iter()
                    .map(|(word, tag)| TaggedWord { tag, word }),
            )
        };
        let parses = model.parse_all(
            &Vec::from_iter(r.need::<Vec<_>>("sentences")?.into_iter().map(sentence)),
            &r.observer(),
        )?;
        Value::json(Vec::from_iter(
            parses
                .iter()
                .map(|parse| parse.as_ref().map(ToString::to_string)),
        ))
    },
    "f1" => model.score(&treebank(r)?, &r.observer())?[0].f1(),
});

model!(GraphClassifier, |model, r| {
    "attributes" => map!(
        "n_states" => model.states(),
        "classes" => Value::Whole(model.classes().to_vec())
    ),
    "predict_proba" => model.probabilities(&graphs(r)?)?,
});

model!(PictureModel, |model, r| {
    "attributes" => map!(
        "n_states" => model.states(),
        "tiles" => model.tiles(),
        "borders" => model.borders()
    ),
    "predict" => model.predict(&pictures(r)?)?,
});
