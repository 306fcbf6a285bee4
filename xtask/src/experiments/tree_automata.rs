//! How the error of spectral learning on trees falls as the sample of a planted grammar grows.

use anyhow::Result;
use polyad_automata::{Tree, TreeCounts, Wta};
use polyad_io::plot::{Chart, Series};
use polyad_tensor_core::{Matrix, Random, Tensor};
use rayon::prelude::*;

use crate::measure::{largest, log_slope, median};
use crate::outcome::{Best, Outcome, Table, fixed, talks};
use crate::{Context, Experiment};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "tree-automata",
    title: "Learning a planted tree automaton",
    protocol: "A random grammar has 3 states and 4 symbols. Each state branches with probability 0.4, \
        into a pair drawn from Dirichlet(0.1), and otherwise emits from 0.7 of its own symbol and 0.3 \
        of Dirichlet(1). The learner sees trees without states. The error is the exact l2 distance \
        over all trees, relative to the target's norm, as the median of 5 targets. The baseline is \
        the grammar of one state with the sample's relative frequencies.",
    data: &[],
    run,
};

const STATES: usize = 3;
const SYMBOLS: usize = 4;
const BRANCHING: f64 = 0.4;
/// So many that no tree is drawn anew.
const MAX_LEAVES: usize = 10_000;
const SIZES: [usize; 3] = [1000, 10_000, 100_000];
const METHODS: [&str; 3] = ["rank 3", "rank chosen", "one state"];

/// A draw from the symmetric Dirichlet distribution, for a `concentration` of at most 1.
fn dirichlet(size: usize, concentration: f64, random: &mut Random) -> Vec<f64> {
    // Jöhnk's method: an exponential times a Beta(c, 1 − c) has the distribution Gamma(c).
    let gamma = |_| loop {
        let [x, y] =
            [concentration, 1.0 - concentration].map(|shape| random.uniform().powf(shape.recip()));
        if x + y <= 1.0 {
            break -(1.0 - random.uniform()).ln() * x / (x + y);
        }
    };
    let draws = Vec::from_iter((0..size).map(gamma));
    let total: f64 = draws.iter().sum();
    draws.iter().map(|draw| draw / total).collect()
}

fn plant(random: &mut Random) -> Result<Wta> {
    let pairs = (0..STATES).flat_map(|_| dirichlet(STATES * STATES, 0.1, random));
    let tensor = Tensor::from_vec(&[STATES; 3], pairs.map(|share| BRANCHING * share).collect())?;
    let noise = [(); STATES].map(|()| dirichlet(SYMBOLS, 1.0, random));
    let leaves = Matrix::from_fn(SYMBOLS, STATES, |symbol, state| {
        (1.0 - BRANCHING) * (0.7 * f64::from(symbol == state) + 0.3 * noise[state][symbol])
    })?;
    Ok(Wta::new(dirichlet(STATES, 1.0, random), tensor, leaves)?)
}

/// The error of each of [`METHODS`].
fn errors(target: &Wta, trees: &[Tree]) -> Result<[f64; 3]> {
    let mut counts = TreeCounts::new(SYMBOLS);
    trees.iter().try_for_each(|tree| counts.update(tree))?;
    let norm = target.inner(target)?.sqrt();
    let error = |model: Wta| model.distance(target).map(|distance| distance / norm);
    Ok([
        error(Wta::params().rank(STATES).fit_counts(&counts)?.model)?,
        error(Wta::params().fit(SYMBOLS, trees)?.model)?,
        error(counts.baseline()?)?,
    ])
}

/// The largest difference on `trees` after learning from exact statistics.
fn exact_error(target: &Wta, trees: &[Tree]) -> Result<f64> {
    let model = Wta::params()
        .fit_counts(&TreeCounts::expected(target)?)?
        .model;
    let gaps = trees
        .iter()
        .map(|tree| Ok((model.value(tree)? - target.value(tree)?).abs()));
    Ok(largest(gaps.collect::<Result<Vec<_>>>()?))
}

fn run(context: &Context) -> Result<Outcome> {
    let trial = |seed: u64| -> Result<(f64, Vec<[f64; 3]>)> {
        let target = plant(&mut Random::stream(seed, 1))?;
        let trees = target.sample(SIZES[2], MAX_LEAVES, seed)?;
        Ok((
            exact_error(&target, &trees[..1000])?,
            SIZES
                .iter()
                .map(|&size| errors(&target, &trees[..size]))
                .collect::<Result<_>>()?,
        ))
    };
    let trials: Vec<_> = (0..context.full_or_quick(5, 3))
        .into_par_iter()
        .map(trial)
        .collect::<Result<_>>()?;
    let error =
        |size: usize, method: usize| median(trials.iter().map(|(_, errors)| errors[size][method]));
    let curve = |method: usize| [0, 1, 2].map(|size| (SIZES[size] as f64, error(size, method)));

    let mut table = Table::new(
        "The relative l2 error over all trees.",
        ["trees"].into_iter().chain(METHODS),
    )
    .best_in_rows(Best::Lowest, 1..=3);
    for (row, size) in SIZES.into_iter().enumerate() {
        table.push(
            [size.into()]
                .into_iter()
                .chain((0..3).map(|method| fixed(error(row, method), 4))),
        );
    }
    let mut outcome = Outcome::new();
    outcome.table(table);
    let chart = Chart::new("Error by sample size")
        .x_label("trees")
        .y_label("relative error")
        .log_x()
        .log_y();
    let lines = (0..3).map(|method| Series::line(METHODS[method], curve(method)).markers());
    outcome.chart(
        "The automata approach the target, which one state cannot represent.",
        &lines.fold(chart, Chart::series),
    )?;
    outcome.evidence(
        &talks::SPECTRAL_IS_CONSISTENT,
        "trees: the log-log slope of the error",
        log_slope(curve(0)),
        talks::CONSISTENT,
    );
    outcome.at_most(
        "exact statistics give the target back (largest difference on a tree)",
        largest(trials.iter().map(|&(difference, _)| difference)),
        1e-10,
    );
    outcome.at_most(
        "the error at 100,000 trees, given the rank",
        error(2, 0),
        0.01,
    );
    outcome.at_most(
        "the same with the rank chosen on held-out trees",
        error(2, 1),
        0.02,
    );
    outcome.close_to(
        "the error falls as the root of the sample size (slope)",
        log_slope(curve(0)),
        -0.5,
        0.2,
    );
    outcome.at_most(
        "the automaton beats one state (ratio)",
        error(2, 0) / error(2, 2),
        0.2,
    );
    Ok(outcome)
}
