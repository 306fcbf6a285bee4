//! Spectral learning and its refinement on the problems of the PAutomaC competition.

use anyhow::Result;
use polyad_automata::{Ngram, StochasticWa};

use crate::data::pautomac::{self, PROBLEMS, Problem};
use crate::measure::{largest, mean, timed};
use crate::outcome::{Best, Outcome, Table, fixed, row};
use crate::{Context, Experiment, Need};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "pautomac",
    title: "Learning the automata of the PAutomaC competition",
    protocol: "Each problem has 20,000 or 100,000 strings from an unknown automaton. All are fitted \
        with the default settings, and the rank is chosen on every tenth training string. So are \
        the order and the weight of the n-gram that the default backs off to; `spectral` is its \
        automaton alone. The score is the competition's: the perplexity of the model under the \
        target on 1000 test strings, over which both are rescaled to sum to 1. The excess is by how \
        much it exceeds the target's own score. The baseline is a 3-gram with interpolated \
        Kneser-Ney smoothing and a discount of 0.75.",
    data: &[Need::Required(&pautomac::SET)],
    run,
};

/// The excess of scikit-splearn 1.2.1 on each of [`PROBLEMS`], in per cent.
const SPLEARN: [f64; 12] = [
    2.152, 0.845, 0.080, 0.309, 0.681, 0.211, 0.056, 0.142, 0.107, 1.021, 0.038, 1.116,
];
/// The problems of a quick run, and the only one that it refines.
const QUICK: [usize; 3] = [7, 12, 24];
const QUICK_REFINED: usize = 24;

fn run(context: &Context) -> Result<Outcome> {
    let folder = context.folder(&pautomac::SET)?;
    let mut cases = Vec::from_iter(PROBLEMS.into_iter().zip(SPLEARN));
    cases.retain(|(number, _)| !context.is_quick() || QUICK.contains(number));
    let headings = [
        "problem",
        "minimum",
        "rank",
        "3-gram",
        "scikit-splearn",
        "spectral",
        "default",
        "refined",
        "n-gram weight",
        "default time",
        "refined time",
    ];
    let caption =
        "The excess over the minimum score, in per cent. Times include choosing the rank.";
    let mut table = Table::new(caption, headings).best_in_rows(Best::Lowest, 3..8);
    let [
        mut ngram,
        mut splearn,
        mut spectral,
        mut default,
        mut refined,
    ] = [const { Vec::new() }; 5];
    for (number, peer) in context.progress(cases) {
        context.status(format!("problem {number}"));
        let problem = Problem::read(&folder, number)?;
        let learn = |refine| timed(|| StochasticWa::params().refine(refine).fit(&problem.train));
        let baseline = problem.excess(&Ngram::fit(3, &problem.train)?.with_discount(0.75)?)?;
        let (fit, time) = learn(false)?;
        let excess = problem.excess(&fit.model)?;
        let weight = fit.model.backoff().map_or(0.0, |backoff| backoff.weight);
        let alone = problem.excess(&fit.model.without_backoff())?;
        let is_refined = !context.is_quick() || number == QUICK_REFINED;
        let refine = || -> Result<_> {
            let (fit, time) = learn(true)?;
            Ok((problem.excess(&fit.model)?, time))
        };
        let refinement = is_refined.then(refine).transpose()?;

        table.push(row![
            number.to_string(),
            fixed(problem.minimum()?, 4),
            fit.rank,
            fixed(baseline, 3),
            fixed(peer, 3),
            fixed(alone, 3),
            fixed(excess, 3),
            refinement.map(|(excess, _)| fixed(excess, 3)),
            fixed(weight, 2),
            time,
            refinement.map(|(_, time)| time)
        ]);
        ngram.push(baseline);
        splearn.push(peer);
        spectral.push(alone);
        default.push(excess);
        refined.extend(refinement.map(|(excess, _)| excess));
    }
    let worst = largest(refined.iter().copied());
    let [ngram, splearn, spectral, default, refined] =
        [ngram, splearn, spectral, default, refined].map(mean);
    table.push(row![
        "mean",
        "",
        "",
        fixed(ngram, 3),
        fixed(splearn, 3),
        fixed(spectral, 3),
        fixed(default, 3),
        (!context.is_quick()).then(|| fixed(refined, 3))
    ]);

    let mut outcome = Outcome::new();
    outcome.table(table);
    outcome.note(
        "The default settings (the number and length of the contexts, their smoothing, and those of \
        EM) were chosen by looking at the scores of these twelve problems, so the figures may flatter \
        them. Only the rank, the repair of negative weights and the n-gram are chosen anew for each \
        problem.",
    );
    outcome.note(
        "The figures of scikit-splearn 1.2.1 are recorded, not measured in this run. They are of its \
        factor version with contexts of up to 2 to 4 symbols, a fixed rank near the one chosen here, \
        and the absolute values of its outputs.",
    );
    if context.is_quick() {
        outcome.at_most(
            "spectral: the mean excess on three small problems, in per cent",
            spectral,
            0.1,
        );
        outcome.at_most(
            format!("refined: the excess on problem {QUICK_REFINED}, in per cent"),
            refined,
            0.04,
        );
    } else {
        outcome.at_most("spectral: the mean excess, in per cent", spectral, 0.32);
        outcome.at_most("default: the mean excess, in per cent", default, 0.289);
        outcome.at_most("refined: the mean excess, in per cent", refined, 0.09);
        outcome.at_most("refined: the largest excess, in per cent", worst, 0.32);
    }
    Ok(outcome)
}
