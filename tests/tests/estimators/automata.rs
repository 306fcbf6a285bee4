//! Automata. Each row spells a string, a tree, a graph or a picture by the signs of its entries.

use anyhow::Result;
use polyad_automata::*;
use polyad_tensor_core::Matrix;

use crate::case::{Case, inputs, labelled, labels};

fn rows() -> Matrix {
    labelled(120, 4, |x, _| {
        x[..4]
            .iter()
            .map(|&x| if x > 0.0 { 1.5 } else { 0.5 })
            .product()
    })
}

/// The signs of each row's inputs.
fn words(rows: &Matrix) -> Result<Vec<Vec<u32>>> {
    anyhow::ensure!(inputs(rows).to_matrix().is_finite(), "NaN is no symbol");
    Ok(rows
        .iter_rows()
        .map(|row| {
            row[..row.len() - 1]
                .iter()
                .map(|&x| u32::from(x > 0.0))
                .collect()
        })
        .collect())
}

fn strings(rows: &Matrix) -> Result<Strings> {
    Ok(Strings::from_iter(2, words(rows)?)?)
}

fn trees(rows: &Matrix) -> Result<Vec<Tree>> {
    let comb = |word: &Vec<u32>| {
        word.iter().fold(Tree::leaf(0), |tree, &symbol| {
            tree.join(&Tree::leaf(symbol))
        })
    };
    Ok(words(rows)?.iter().map(comb).collect())
}

fn treebank(rows: &Matrix) -> Result<Vec<SyntaxTree>> {
    let comb = |word: &Vec<u32>| {
        word.iter().fold("(T w)".into(), |tree, symbol| {
            format!("(S {tree} (T{symbol} w))")
        })
    };
    let trees = words(rows)?
        .into_iter()
        .map(|word| polyad_io::treebank::parse_treebank(&comb(&word)));
    Ok(trees.collect::<Result<Vec<_>, _>>()?.concat())
}

fn cycles(rows: &Matrix) -> Result<Vec<Graph>> {
    words(rows)?
        .iter()
        .map(|word| Ok(Graph::cycle(word)?))
        .collect()
}

fn molecules(rows: &Matrix) -> Result<Vec<LabeledGraph>> {
    let path = |word: &Vec<u32>| {
        Ok(LabeledGraph::new(
            word.iter().map(|&symbol| symbol.into()).collect(),
            (1..word.len()).map(|v| ([v - 1, v], 0)),
        )?)
    };
    words(rows)?.iter().map(path).collect()
}

fn pictures(rows: &Matrix) -> Result<Vec<Picture>> {
    words(rows)?
        .into_iter()
        .map(|cells| Ok(Picture::new(2, cells.len() / 2, cells)?))
        .collect()
}

/// Each row's inputs are one step.
fn steps(rows: &Matrix) -> Result<Sequences> {
    let mut sequences = Sequences::new(rows.cols() - 1)?;
    (0..rows.rows()).try_for_each(|i| sequences.push(inputs(rows).row_range(i..i + 1)))?;
    Ok(sequences)
}

fn likelihoods(model: &impl SequenceModel, rows: &Matrix) -> Result<Vec<f64>> {
    Ok(model.predict(&strings(rows)?)?)
}

pub(crate) fn cases() -> Vec<Case> {
    vec![
        Case::new(
            "spectral WA",
            rows(),
            None,
            |rows, observer| {
                Ok(StochasticWa::params()
                    .observer(observer)
                    .fit(&strings(rows)?)?
                    .model)
            },
            likelihoods,
        ),
        Case::new(
            "refined WA",
            rows(),
            None,
            |rows, observer| {
                Ok(StochasticWa::params()
                    .refine(true)
                    .observer(observer)
                    .fit(&strings(rows)?)?
                    .model)
            },
            likelihoods,
        ),
        Case::new(
            "EM",
            rows(),
            None,
            |rows, observer| Ok(Em::params(3).observer(observer).fit(&strings(rows)?)?.model),
            likelihoods,
        ),
        Case::new(
            "multitask WA",
            rows(),
            None,
            |rows, observer| {
                Ok(StochasticWa::params()
                    .rank(3)
                    .observer(observer)
                    .fit_tasks(&[strings(rows)?, strings(rows)?.filter(|i| i < 30)])?
                    .model)
            },
            |model, rows| likelihoods(&model.task(1)?, rows),
        ),
        Case::new(
            "non-linear WA",
            rows(),
            None,
            |rows, observer| {
                Ok(NonlinearWa::params()
                    .states(2)
                    .max_epochs(2)
                    .observer(observer)
                    .fit(&strings(rows)?)?
                    .model)
            },
            likelihoods,
        ),
        Case::new(
            "RNN",
            rows(),
            None,
            |rows, observer| {
                Ok(Rnn::params()
                    .states(2)
                    .max_epochs(2)
                    .observer(observer)
                    .fit(&strings(rows)?)?
                    .model)
            },
            likelihoods,
        ),
        Case::new(
            "tree automaton",
            rows(),
            None,
            |rows, observer| {
                Ok(Wta::params()
                    .observer(observer)
                    .fit(2, &trees(rows)?)?
                    .model)
            },
            |model, rows| {
                trees(rows)?
                    .iter()
                    .map(|tree| Ok(model.value(tree)?))
                    .collect()
            },
        ),
        Case::new(
            "grammar",
            rows(),
            None,
            |rows, observer| {
                Ok(Grammar::params()
                    .states(2)
                    .observer(observer)
                    .fit(&treebank(rows)?)?
                    .model)
            },
            |model, rows| {
                Ok(model
                    .score(&treebank(rows)?, &Default::default())?
                    .map(|score| score.f1())
                    .to_vec())
            },
        ),
        Case::new(
            "graph classifier",
            rows(),
            None,
            |rows, observer| {
                let classes =
                    Vec::from_iter(labels(rows).iter().map(|&value| i64::from(value > 1.0)));
                Ok(GraphClassifier::params()
                    .states(2)
                    .max_epochs(5)
                    .observer(observer)
                    .fit(&molecules(rows)?, &classes)?
                    .model)
            },
            |model, rows| Ok(model.probabilities(&molecules(rows)?)?.into_vec()),
        ),
        Case::new(
            "second-order RNN",
            rows(),
            1,
            |rows, observer| {
                Ok(Rnn2::params()
                    .rank(1)
                    .observer(observer)
                    .fit(
                        &steps(rows)?,
                        rows.view().columns(rows.cols() - 1..rows.cols()),
                    )?
                    .model)
            },
            |model, rows| Ok(model.predict(&steps(rows)?)?.into_vec()),
        ),
        Case::new(
            "circular WA",
            rows(),
            1,
            |rows, observer| {
                Ok(CircularWa::params()
                    .states(1)
                    .observer(observer)
                    .fit(&strings(rows)?, &labels(rows))?
                    .model)
            },
            |model, rows| Ok(model.predict(&strings(rows)?)?),
        ),
        Case::new(
            "graph weighted model",
            rows(),
            1,
            |rows, observer| {
                Ok(Gwm::params(1)
                    .observer(observer)
                    .fit(&[2, 2], &cycles(rows)?, &labels(rows))?
                    .model)
            },
            |model, rows| Ok(model.predict(&cycles(rows)?)?),
        ),
        Case::new(
            "picture model",
            rows(),
            1,
            |rows, observer| {
                Ok(PictureModel::params()
                    .states(2)
                    .max_steps(30)
                    .observer(observer)
                    .fit(&pictures(rows)?, &labels(rows))?
                    .model)
            },
            |model, rows| Ok(model.predict(&pictures(rows)?)?),
        ),
    ]
}
