//! Counts that are values of graph weighted models, and the orders that make them cheap.

use anyhow::Result;
use polyad_automata::{Graph, Gwm};
use polyad_tensor_core::Tensor;
use polyad_tensor_core::network::{Search, Strategy};

use crate::Context;
use crate::measure::{largest, timed};
use crate::outcome::{Best, Outcome, Table, fixed, row};

/// The label of the matrix on an edge. The labels below it are degrees.
const EDGE: usize = 5;

#[derive(Clone, Copy)]
pub(super) enum Count {
    PerfectMatchings,
    Matchings,
    Colourings(usize),
    IndependentSets,
}

impl Count {
    pub(super) fn name(self) -> String {
        match self {
            Self::PerfectMatchings => "perfect matchings".to_owned(),
            Self::Matchings => "matchings".to_owned(),
            Self::Colourings(colours) => format!("{colours}-colourings"),
            Self::IndependentSets => "independent sets".to_owned(),
        }
    }

    /// The count in a graph whose labels are its degrees, from 1 to 4.
    pub(super) fn of(self, graph: &Graph) -> Result<f64> {
        let states = if let Self::Colourings(colours) = self {
            colours
        } else {
            2
        };
        let allowed = |label: usize, s: &[usize]| match self {
            Self::PerfectMatchings => s.iter().sum::<usize>() == 1,
            Self::Matchings => s.iter().sum::<usize>() <= 1,
            Self::Colourings(_) if label == EDGE => s[0] != s[1],
            Self::IndependentSets if label == EDGE => s != [1, 1],
            _ => s.iter().all(|&state| state == s[0]),
        };
        let tensor = |label| {
            Tensor::from_fn(&vec![states; if label == EDGE { 2 } else { label }], |s| {
                f64::from(allowed(label, s))
            })
        };
        let model = Gwm::new((0..=EDGE).map(tensor).collect::<Result<_, _>>()?)?;
        Ok(match self {
            Self::PerfectMatchings | Self::Matchings => model.value(graph)?,
            _ => model.value(&graph.subdivide(EDGE as u32))?,
        })
    }
}

/// A name, and a graph whose labels are its degrees.
type Named = (String, Graph);

fn grid(side: usize) -> Result<Named> {
    let cells = side * side;
    let edges = (0..cells).flat_map(|v| {
        [
            (v % side + 1 < side).then_some([v, v + 1]),
            (v + side < cells).then_some([v, v + side]),
        ]
    });
    Ok((
        format!("grid {side}x{side}"),
        Graph::by_degree(cells, &Vec::from_iter(edges.flatten()))?,
    ))
}

fn petersen() -> Result<Named> {
    let edges = (0..5).flat_map(|v| [[v, (v + 1) % 5], [v, v + 5], [v + 5, (v + 2) % 5 + 5]]);
    Ok((
        "Petersen".to_owned(),
        Graph::by_degree(10, &Vec::from_iter(edges))?,
    ))
}

/// A ring, with chords between the pairs of a shuffle by the Lehmer generator.
fn cubic150() -> Result<Named> {
    let mut ends = Vec::from_iter(0..150);
    let mut state = 1u64;
    for i in (1..150).rev() {
        state = 48_271 * state % 2_147_483_647;
        ends.swap(i, state as usize % (i + 1));
    }
    let edges = (0..150)
        .map(|v| [v, (v + 1) % 150])
        .chain(ends.as_chunks().0.iter().copied());
    Ok((
        "cubic150".to_owned(),
        Graph::by_degree(150, &Vec::from_iter(edges))?,
    ))
}

pub(super) fn run(context: &Context, outcome: &mut Outcome) -> Result<()> {
    context.status("counting");
    counts(outcome)?;
    orders(context, outcome)
}

fn counts(outcome: &mut Outcome) -> Result<()> {
    use Count::{Colourings, IndependentSets, PerfectMatchings};
    let known = [
        (PerfectMatchings, grid(4)?, 36.0),
        (PerfectMatchings, grid(6)?, 6728.0),
        (PerfectMatchings, grid(8)?, 12_988_816.0),
        (PerfectMatchings, grid(10)?, 258_584_046_368.0),
        (PerfectMatchings, petersen()?, 6.0),
        (Colourings(3), grid(3)?, 246.0),
        (Colourings(3), grid(4)?, 7812.0),
        (Colourings(3), grid(8)?, 40_724_629_633_188.0),
        (Colourings(3), petersen()?, 120.0),
        (Colourings(4), petersen()?, 12_960.0),
        (IndependentSets, grid(4)?, 1234.0),
        (IndependentSets, grid(8)?, 660_647_962_955.0),
        (IndependentSets, petersen()?, 76.0),
    ];
    let mut table = Table::new(
        "Counts by contraction.",
        ["count", "graph", "found", "known", "time"],
    );
    let mut gaps = Vec::new();
    for (count, (name, graph), expected) in known {
        let (found, time) = timed(|| count.of(&graph))?;
        table.push(row![
            count.name(),
            name,
            fixed(found, 0),
            fixed(expected, 0),
            time
        ]);
        gaps.push((found - expected).abs());
    }
    outcome.table(table);
    outcome.at_most(
        "every count is exact (largest difference)",
        largest(gaps),
        0.0,
    );
    Ok(())
}

fn orders(context: &Context, outcome: &mut Outcome) -> Result<()> {
    let caption = "Orders of contraction: log2 of the multiplications, and of the searched \
            order's largest tensor. The search shows its worst seed.";
    let mut table = Table::new(
        caption,
        [
            "network",
            "states",
            "row by row",
            "greedy",
            "searched",
            "width",
            "search time",
        ],
    )
    .best_in_rows(Best::Lowest, 2..=4);
    for ((name, graph), states, bound) in [
        (grid(10)?, 4, 32.0),
        (grid(20)?, 2, 32.0),
        (cubic150()?, 2, 29.0),
    ] {
        let network = graph.network(states)?;
        let simple = |strategy| {
            fixed(
                Search::default()
                    .strategy(strategy)
                    .plan(&network)
                    .log2_cost(),
                1,
            )
        };
        let search = |seed| timed(|| anyhow::Ok(Search::default().seed(seed).plan(&network)));
        let (mut worst, mut time) = search(0)?;
        for seed in 1..context.full_or_quick(3, 1) {
            let (plan, spent) = search(seed)?;
            if plan.log2_cost() > worst.log2_cost() {
                worst = plan;
                time = spent;
            }
        }
        outcome.at_most(
            format!("{name} gets a cheap order (log2 cost)"),
            worst.log2_cost(),
            bound,
        );
        table.push(row![
            name,
            states,
            simple(Strategy::Rows),
            simple(Strategy::Greedy),
            fixed(worst.log2_cost(), 1),
            fixed(worst.log2_width(), 0),
            time
        ]);
    }
    outcome.table(table);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cubic150_begins_with_its_known_chords() -> Result<()> {
        let graph = cubic150()?.1;
        assert_eq!(
            [58, 104, 94, 70].map(|vertex| graph.ports(vertex)[2]),
            [150, 150, 151, 151]
        );
        Ok(())
    }
}
