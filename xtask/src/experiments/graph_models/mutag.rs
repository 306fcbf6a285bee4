//! Counting in molecules, and classifying them.

use anyhow::Result;
use polyad_automata::{Graph, GraphClassifier, GraphClassifierParams, LabeledGraph};

use super::counting::Count;
use crate::measure::{largest, mean, smallest, timed};
use crate::outcome::{Best, Outcome, Table, fixed, percent, row};
use crate::{Context, data};

const FOLDS: usize = 10;
/// Each count in the first molecule, and summed over all.
const KNOWN: [(Count, [f64; 2]); 2] = [
    (Count::IndependentSets, [3391.0, 7_571_433.0]),
    (Count::Matchings, [4239.0, 10_520_004.0]),
];

pub(super) fn run(context: &Context, outcome: &mut Outcome) -> Result<()> {
    let (graphs, classes) = data::mutag::read(&context.folder(&data::mutag::SET)?)?;
    let mut table = Table::new(
        "Counts in MUTAG.",
        ["count", "first molecule", "known", "all molecules", "known"],
    );
    let mut gaps = Vec::new();
    for (count, known) in KNOWN {
        let found = first_and_total(count, &graphs)?;
        table.push(row![
            count.name(),
            fixed(found[0], 0),
            fixed(known[0], 0),
            fixed(found[1], 0),
            fixed(known[1], 0)
        ]);
        gaps.extend([0, 1].map(|i| (found[i] - known[i]).abs()));
    }
    outcome.table(table);
    outcome.at_most(
        "every count in MUTAG is exact (largest difference)",
        largest(gaps),
        0.0,
    );

    let caption = "MUTAG, over ten folds. One state is logistic regression on the counts of \
            atoms and bonds, and one molecule is worth 0.5 points.";
    let mut table = Table::new(
        caption,
        [
            "model",
            "accuracy",
            "worst seed",
            "best seed",
            "time of ten fits",
        ],
    )
    .best_in_columns(Best::Highest, [1]);
    let majority = largest(
        classes
            .iter()
            .map(|class| mean(classes.iter().map(|other| f64::from(other == class)))),
    );
    table.push(row!["majority class", percent(majority, 1)]);
    for (name, states) in [("1 state", 1), ("4 states", 4)] {
        context.status(format!("MUTAG, {name}"));
        let params = GraphClassifier::params()
            .states(states)
            .max_epochs(context.full_or_quick(40, 4));
        let seeds = context.full_or_quick(3, 1);
        let (runs, time) = timed(|| {
            (0..seeds)
                .map(|seed| accuracy(&params.clone().seed(seed.into()), &graphs, &classes))
                .collect::<Result<Vec<_>>>()
        })?;
        let runs = || runs.iter().copied();
        table.push(row![
            name,
            percent(mean(runs()), 1),
            percent(smallest(runs()), 1),
            percent(largest(runs()), 1),
            time / seeds
        ]);
        outcome.at_least(
            format!("on MUTAG, the model of {name} beats the majority class (gain in accuracy)"),
            mean(runs()) - majority,
            0.1,
        );
    }
    outcome.table(table);
    Ok(())
}

fn first_and_total(count: Count, graphs: &[LabeledGraph]) -> Result<[f64; 2]> {
    let each = graphs.iter().map(|graph| {
        count.of(&Graph::by_degree(
            graph.vertex_labels().len(),
            graph.edges(),
        )?)
    });
    let each = each.collect::<Result<Vec<_>>>()?;
    Ok([each[0], each.iter().sum()])
}

/// The share of molecules that the model of the other folds gets right.
fn accuracy(
    params: &GraphClassifierParams,
    graphs: &[LabeledGraph],
    classes: &[i64],
) -> Result<f64> {
    let fold_of = |graph: usize| {
        classes[..graph]
            .iter()
            .filter(|&&class| class == classes[graph])
            .count()
            % FOLDS
    };
    let mut right = 0.0;
    for fold in 0..FOLDS {
        let part = |held_out: bool| -> (Vec<_>, Vec<_>) {
            (0..graphs.len())
                .filter(|&graph| (fold_of(graph) == fold) == held_out)
                .map(|graph| (graphs[graph].clone(), classes[graph]))
                .unzip()
        };
        let (train_graphs, train_classes) = part(false);
        let (test_graphs, test_classes) = part(true);
        right += params
            .fit(&train_graphs, &train_classes)?
            .model
            .score(&test_graphs, &test_classes)?
            .accuracy
            * test_classes.len() as f64;
    }
    Ok(right / graphs.len() as f64)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    #[ignore = "needs POLYAD_DATA"]
    fn the_molecules_have_their_known_counts() -> Result<()> {
        let (graphs, classes) =
            data::mutag::read(&Path::new(&std::env::var("POLYAD_DATA")?).join("mutag"))?;
        assert_eq!((graphs.len(), classes.iter().sum::<i64>()), (188, 125 - 63));
        assert_eq!(
            graphs
                .iter()
                .map(|graph| graph.edges().len())
                .sum::<usize>(),
            3721
        );
        for (count, known) in KNOWN {
            assert_eq!(first_and_total(count, &graphs)?, known);
        }
        Ok(())
    }
}
