//! How the error of spectral learning falls as the sample of a planted automaton grows.

use anyhow::Result;
use polyad_automata::{Ngram, Repair, SequenceModel, Statistic, StochasticWa, Strings, Wa};
use polyad_io::plot::{Chart, Series};
use polyad_tensor_core::{Matrix, Random};

use crate::measure::{largest, log_slope};
use crate::outcome::{Best, Outcome, Table, fixed, talks};
use crate::{Context, Experiment};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "wa-synthetic",
    title: "Learning a planted probabilistic automaton",
    protocol: "A random automaton has 6 states and 4 symbols. Each state stops with probability \
        1/8, and otherwise takes one of three transitions. Spectral learning is given the rank, and \
        fills 200 rows and columns of the Hankel matrix with each of four statistics. The default, \
        with marked contexts, is also refined by EM. The baseline is a 3-gram with interpolated \
        Kneser-Ney smoothing. The excess is by how much a model's perplexity on 10,000 fresh strings \
        exceeds that of the planted automaton.",
    data: &[],
    run,
};

const STATES: usize = 6;
const SYMBOLS: usize = 4;
const STOP: f64 = 0.125;
/// So long that no string is cut short.
const MAX_LENGTH: usize = 1000;

const METHODS: [&str; 6] = [
    "string",
    "prefix",
    "substring",
    "marked",
    "refined",
    "3-gram",
];
const MARKED: usize = 3;
const REFINED: usize = 4;
const NGRAM: usize = 5;

/// One transition of each state leads to the next, so that all are reached.
fn plant(random: &mut Random) -> Result<StochasticWa> {
    let mut weights = vec![vec![0.0; STATES * STATES]; SYMBOLS];
    for from in 0..STATES {
        let shares = [(); 3].map(|()| 0.2 + random.uniform());
        let total: f64 = shares.iter().sum();
        let mut draw = |count: usize| (random.uniform() * count as f64) as usize;
        let targets = [(from + 1) % STATES, draw(STATES), draw(STATES)];
        for (to, share) in targets.into_iter().zip(shares) {
            weights[draw(SYMBOLS)][from * STATES + to] += (1.0 - STOP) * share / total;
        }
    }
    let transitions = weights
        .into_iter()
        .map(|entries| Matrix::from_vec(STATES, STATES, entries));
    let mut initial = vec![0.0; STATES];
    initial[0] = 1.0;
    let wa = Wa::new(
        initial,
        transitions.collect::<Result<_, _>>()?,
        vec![STOP; STATES],
    )?;
    Ok(StochasticWa::new(wa, Repair::Exact)?)
}

/// The perplexity on `test` of each of [`METHODS`].
fn perplexities(sample: &Strings, test: &Strings) -> Result<[f64; 6]> {
    let learn = |statistic, refine| -> Result<f64> {
        let params = StochasticWa::params().rank(STATES).contexts(200);
        let fit = params.statistic(statistic).refine(refine).fit(sample)?;
        Ok(fit.model.score(test)?.perplexity)
    };
    Ok([
        learn(Statistic::String, false)?,
        learn(Statistic::Prefix, false)?,
        learn(Statistic::Substring, false)?,
        learn(Statistic::Marked, false)?,
        learn(Statistic::Marked, true)?,
        Ngram::fit(3, sample)?
            .with_discount(0.75)?
            .score(test)?
            .perplexity,
    ])
}

fn run(context: &Context) -> Result<Outcome> {
    let planted = plant(&mut Random::new(0))?;
    let test = planted.sample(10_000, MAX_LENGTH, 1)?;
    let least = planted.score(&test)?.perplexity;
    let sizes = context.full_or_quick(vec![300, 3000, 30_000], vec![300, 10_000]);
    let caption = "The excess perplexity, in per cent.";
    let mut table = Table::new(caption, ["strings"].into_iter().chain(METHODS))
        .best_in_rows(Best::Lowest, 1..=METHODS.len());
    let mut rows = Vec::new();
    for &size in context.progress(&sizes) {
        context.status(format!("{size} strings"));
        let sample = planted.sample(size, MAX_LENGTH, size as u64)?;
        let excesses = perplexities(&sample, &test)?.map(|found| 100.0 * (found / least - 1.0));
        table.push(
            [size.into()]
                .into_iter()
                .chain(excesses.map(|excess| fixed(excess, 3))),
        );
        rows.push(excesses);
    }

    let mut outcome = Outcome::new();
    outcome.table(table);
    let line = |method: usize| {
        let points = sizes
            .iter()
            .zip(&rows)
            .map(|(&size, row)| (size as f64, row[method]));
        Series::line(METHODS[method], points).markers()
    };
    let chart = Chart::new("Error by sample size")
        .x_label("strings")
        .y_label("excess perplexity, %")
        .log_x()
        .log_y();
    outcome.chart(
        "The automata approach the planted one. The 3-gram cannot represent it.",
        &(0..METHODS.len()).map(line).fold(chart, Chart::series),
    )?;

    let slope = |statistic: usize| {
        log_slope(
            sizes
                .iter()
                .zip(&rows)
                .map(|(&size, row)| (size as f64, row[statistic])),
        )
    };
    outcome.evidence(
        &talks::SPECTRAL_IS_CONSISTENT,
        "strings: the log-log slope of the excess perplexity, for the worst statistic",
        largest((0..REFINED).map(slope)),
        talks::CONSISTENT,
    );

    let first = rows[0];
    let last = rows[rows.len() - 1];
    outcome.at_most(
        "every automaton's excess falls from the smallest sample to the largest (largest ratio)",
        largest((0..NGRAM).map(|method| last[method] / first[method])),
        0.25,
    );
    outcome.at_most(
        "marked contexts beat the 3-gram on the largest sample (ratio)",
        last[MARKED] / last[NGRAM],
        0.25,
    );
    outcome.at_most(
        "refining helps on the smallest sample (ratio)",
        first[REFINED] / first[MARKED],
        1.0,
    );
    Ok(outcome)
}
