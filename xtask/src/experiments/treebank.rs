//! Parsing with spectral latent states, and compressing a treebank's grammar.

use std::f64::consts::LN_2;

use anyhow::Result;
use polyad_automata::{Grammar, SyntaxTree, Tree, Wta};
use polyad_tensor_core::Observer;

use crate::data::treebank;
use crate::measure::largest;
use crate::outcome::{Best, Cell, Outcome, Table, fixed, percent, scientific};
use crate::{Context, Experiment, Need};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "treebank",
    title: "Latent grammars and the singular value form on a treebank",
    protocol: "Grammars over tags are read off the 3,707 training trees. The limit on the latent states \
        of a label is chosen on the dev sentences; the baseline is the PCFG, decoded alike. The score \
        is labelled-bracket F1 on sentences of at most 25 words, with punctuation. The corpus's \
        brackets are themselves a parser's output, so scores are not comparable with the Penn \
        Treebank's. Then the PCFG, as an automaton on trees without inner labels, is brought to its \
        singular value form and truncated. Bits are -log2 |f| per tag on the test trees that it derives.",
    data: &[Need::Required(&treebank::SET)],
    run,
};

const MAX_WORDS: usize = 25;
/// What the full run chooses on the dev sentences. A quick run takes it as given.
const QUICK_STATES: usize = 8;
/// The weight on inner nodes that makes truncation favour large trees.
const BOOST: f64 = 2.4;

fn run(context: &Context) -> Result<Outcome> {
    let folder = context.folder(&treebank::SET)?;
    let short = |split| -> Result<Vec<SyntaxTree>> {
        Ok(treebank::read(&folder, split)?
            .into_iter()
            .filter(|tree| tree.words().count() <= MAX_WORDS)
            .collect())
    };
    let train = treebank::read(&folder, "train")?;
    let dev = short("dev")?;
    let test = short("test")?;
    context.status("fitting and parsing");
    let fit = if context.is_quick() {
        Grammar::params().states(QUICK_STATES).fit(&train)?
    } else {
        Grammar::params().fit_with_dev(&train, &dev)?
    };
    let [latent, pcfg] = fit.model.score(&test, &Observer::default())?;

    let mut outcome = Outcome::new();
    let mut table = Table::new(
        "The choice of the states; 1 is the PCFG.",
        ["states", "dev F1"],
    )
    .best_in_columns(Best::Highest, [1]);
    fit.candidates
        .iter()
        .for_each(|&(states, f1)| table.push([states.into(), fixed(f1, 1)]));
    if context.is_quick() {
        outcome.note(format!(
            "A quick run does not repeat the choice of {QUICK_STATES} states."
        ));
    } else {
        outcome.table(table);
    }
    let mut table = Table::new(
        format!("Parsing {} test sentences.", test.len()),
        ["grammar", "precision", "recall", "F1", "unparsed"],
    )
    .best_in_columns(Best::Highest, 1..=3);
    for (name, score) in [
        ("PCFG".to_owned(), pcfg),
        (format!("{} states", fit.states), latent),
    ] {
        table.push([
            name.into(),
            fixed(score.precision(), 1),
            fixed(score.recall(), 1),
            fixed(score.f1(), 1),
            score.unparsed.into(),
        ]);
    }
    outcome.table(table);
    outcome.at_least("test F1 with the states chosen on dev", latent.f1(), 83.0);
    outcome.at_least(
        "latent states beat the PCFG (points of F1)",
        latent.f1() - pcfg.f1(),
        5.0,
    );
    context.status("singular value form");
    compress(&fit.model, &test, context, &mut outcome)?;
    Ok(outcome)
}

fn compress(
    grammar: &Grammar,
    test: &[SyntaxTree],
    context: &Context,
    outcome: &mut Outcome,
) -> Result<()> {
    let pcfg = grammar.pcfg();
    let trees = Vec::from_iter(
        test.iter()
            .filter_map(|tree| grammar.binarize(tree))
            .filter(|tree| pcfg.log_value(tree).is_ok_and(|(sign, _)| sign > 0.0)),
    );
    let (form, values) = pcfg.singular_value_form()?;
    let boosted = if context.is_quick() {
        None
    } else {
        Some(
            pcfg.weigh_nodes(BOOST)?
                .minimize()?
                .weigh_nodes(BOOST.recip())?,
        )
    };
    let caption = format!(
        "Truncations on {} test trees. The boosted ones weigh each inner node by {BOOST} while they are cut.",
        trees.len()
    );
    let mut table = Table::new(
        caption,
        [
            "states",
            "relative l2 error",
            "bits",
            "negative",
            "boosted bits",
            "boosted negative",
        ],
    );
    // The Gramian of the singular value form is diagonal.
    let squares: f64 = form
        .root()
        .iter()
        .zip(&values)
        .map(|(root, value)| root * root * value)
        .sum();
    let mut errors = Vec::new();
    for states in context.full_or_quick(vec![10, 20, 40, 80], vec![10, 20]) {
        let model = form.leading(states)?;
        let error = (1.0 + (model.inner(&model)? - 2.0 * pcfg.inner(&model)?) / squares)
            .abs()
            .sqrt();
        let mut row = vec![states.into(), scientific(error, 1)];
        row.extend(bits(&model, &trees)?);
        if let Some(boosted) = &boosted {
            row.extend(bits(&boosted.leading(states)?, &trees)?);
        }
        table.push(row);
        errors.push(error);
    }
    table.push(
        [
            format!("{} (PCFG)", pcfg.states()).into(),
            scientific(0.0, 1),
        ]
        .into_iter()
        .chain(bits(pcfg, &trees)?),
    );
    outcome.table(table);
    outcome.note(format!(
        "The PCFG has {} binary rules, and its largest singular value is {:.6}.",
        pcfg.rules().count(),
        values[0]
    ));
    outcome.close_to(
        "the rank of the PCFG's singular value form",
        values.len() as f64,
        114.0,
        0.0,
    );
    outcome.at_most(
        "each doubling of the states cuts the l2 error (largest ratio)",
        largest(errors.windows(2).map(|pair| pair[1] / pair[0])),
        0.5,
    );
    Ok(())
}

/// The bits per tag, and the share of the trees whose value is negative.
fn bits(model: &Wta, trees: &[Tree]) -> Result<[Cell; 2]> {
    let values: Vec<_> = trees
        .iter()
        .map(|tree| model.log_value(tree))
        .collect::<Result<_, _>>()?;
    let tags: usize = trees.iter().map(|tree| tree.leaves().count()).sum();
    let negative = values.iter().filter(|&&(sign, _)| sign < 0.0).count();
    Ok([
        fixed(
            -values.iter().map(|&(_, log)| log).sum::<f64>() / LN_2 / tags as f64,
            3,
        ),
        percent(negative as f64 / trees.len() as f64, 0),
    ])
}
