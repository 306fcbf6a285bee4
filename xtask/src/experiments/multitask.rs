//! Learning several distributions over strings together.

use anyhow::Result;
use polyad_automata::{Repair, SequenceModel, StochasticWa, Strings, Wa};
use polyad_tensor_core::{Matrix, Random};

use crate::data::treebank;
use crate::measure::{mean, median};
use crate::outcome::{Best, Outcome, Table, fixed, row};
use crate::{Context, Experiment, Need};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "multitask",
    title: "Learning related automata together",
    protocol: "Four distributions over 3 symbols have 5 states each. Related ones share all but \
               their terminal weights; unrelated ones share nothing. The target task has N \
               strings and the others 30,000 each. Every method chooses its rank on held-out \
               strings, and none backs off to an n-gram. The error is the l2 distance from the \
               target's distribution on strings up to length 7, over its norm there. \"Pooled\" \
               treats all strings as one sample.",
    data: &[Need::Optional(&treebank::SET, "the genres")],
    run,
};

const STATES: usize = 5;
const SYMBOLS: usize = 3;

/// Sparse transitions, whose weights from each state add up to 0.75.
fn transitions(random: &mut Random) -> Result<Vec<Matrix>> {
    let mut all = Matrix::from_fn(STATES, SYMBOLS * STATES, |_, _| random.uniform().powi(8))?;
    all.scale_rows(&Vec::from_iter(
        all.iter_rows().map(|row| 0.75 / row.iter().sum::<f64>()),
    ));
    Ok((0..SYMBOLS)
        .map(|symbol| {
            all.view()
                .columns(symbol * STATES..(symbol + 1) * STATES)
                .to_matrix()
        })
        .collect())
}

/// The errors alone, pooled, joint, and joint with the target projected on five states.
fn attempt(related: bool, count: usize, seed: u64) -> Result<[f64; 4]> {
    let random = &mut Random::new(seed);
    let shared = transitions(random)?;
    let mut plant = |_| {
        let own = if related {
            shared.clone()
        } else {
            transitions(random)?
        };
        let wa = Wa::new(
            (0..STATES).map(|state| f64::from(state == 0)).collect(),
            own,
            (0..STATES).map(|_| random.uniform()).collect(),
        )?;
        Ok(wa.scale(wa.total()?.recip())?)
    };
    let truths = (0..4).map(&mut plant).collect::<Result<Vec<_>>>()?;
    let draw = |task: usize| {
        StochasticWa::new(truths[task].clone(), Repair::Exact)?.sample(
            if task == 0 { count } else { 30_000 },
            1000,
            4 * seed + task as u64,
        )
    };
    let tasks = (0..4).map(draw).collect::<Result<Vec<_>, _>>()?;
    let words = Strings::up_to(SYMBOLS, 7)?;
    let exact = words
        .iter()
        .map(|word| truths[0].value(word))
        .collect::<Result<Vec<_>, _>>()?;
    let error = |model: StochasticWa| {
        let gaps = model
            .predict(&words)?
            .into_iter()
            .zip(&exact)
            .map(|(log, exact)| (log.exp() - exact).powi(2));
        Ok::<_, anyhow::Error>((mean(gaps) / mean(exact.iter().map(|exact| exact * exact))).sqrt())
    };
    let params = StochasticWa::params()
        .context_length(3)
        .contexts(40)
        .backoff(false);
    let joint = params.fit_tasks(&tasks)?.model;
    Ok([
        error(params.fit(&tasks[0])?.model)?,
        error(params.fit(&pooled(&tasks)?)?.model)?,
        error(joint.task(0)?)?,
        error(joint.projected_task(0, STATES.min(joint.rank()))?)?,
    ])
}

fn pooled(tasks: &[Strings]) -> Result<Strings> {
    Ok(Strings::from_iter(
        tasks[0].alphabet_size(),
        tasks.iter().flat_map(Strings::iter),
    )?)
}

fn run(context: &Context) -> Result<Outcome> {
    let (settings, seeds) = context.full_or_quick(
        (
            vec![(true, 300), (true, 3000), (true, 30_000), (false, 300)],
            20,
        ),
        (vec![(true, 300)], 5),
    );
    let headings = ["tasks", "N", "alone", "pooled", "joint", "joint, projected"];
    let mut outcome = Outcome::new();
    let mut table = Table::new(
        format!("The error, as the median of {seeds} targets."),
        headings,
    )
    .best_in_rows(Best::Lowest, 2..6);
    for (related, count) in context.progress(settings) {
        let runs = (0..seeds)
            .map(|seed| attempt(related, count, seed))
            .collect::<Result<Vec<_>>>()?;
        let errors = [0, 1, 2, 3].map(|method| median(runs.iter().map(|run| run[method])));
        table.push(
            row![if related { "related" } else { "unrelated" }, count]
                .into_iter()
                .chain(errors.map(|error| fixed(error, 4))),
        );
        if related && count < 30_000 {
            outcome.at_most(
                format!("related tasks cut the error at N = {count} (ratio)"),
                errors[2] / errors[0],
                if count <= 300 { 0.85 } else { 0.9 },
            );
        }
    }
    outcome.table(table);
    outcome.note(
        "A target with as many strings as its relatives gains only a few per cent, and one with \
         unrelated tasks loses unless it is projected.",
    );
    if context.has(&treebank::SET) && !context.is_quick() {
        genres(context, &mut outcome)?;
    }
    Ok(outcome)
}

fn genres(context: &Context, outcome: &mut Outcome) -> Result<()> {
    let folder = context.folder(&treebank::SET)?;
    let train = treebank::genres(&folder, "train")?;
    let test = treebank::genres(&folder, "test")?;
    let tags = Vec::from_iter(
        train
            .iter()
            .flat_map(|(_, sentences)| sentences.iter().flatten())
            .collect::<std::collections::BTreeSet<_>>(),
    );
    let encode = |sentences: &[Vec<String>]| {
        Strings::from_iter(
            tags.len() + 1,
            sentences.iter().map(|tokens| {
                Vec::from_iter(
                    tokens
                        .iter()
                        .map(|tag| tags.binary_search(&tag).unwrap_or(tags.len()) as u32),
                )
            }),
        )
    };
    let caption = "The genres of the treebank: the error rate of the next tag on a genre's test \
                   sentences, given 50 of its training sentences and all those of the others.";
    let mut table =
        Table::new(caption, ["genre", "alone", "pooled", "joint"]).best_in_rows(Best::Lowest, 1..4);
    let mut rows = Vec::new();
    for (target, (name, sentences)) in test.iter().enumerate() {
        context.status(name.as_str());
        let tasks = train
            .iter()
            .enumerate()
            .map(|(genre, (_, all))| {
                Ok(encode(all)?.filter(|index| genre != target || index * 50 % all.len() < 50))
            })
            .collect::<Result<Vec<_>>>()?;
        let params = StochasticWa::params()
            .context_length(2)
            .contexts(150)
            .backoff(false);
        let models = [
            params.fit(&tasks[target])?.model,
            params.fit(&pooled(&tasks)?)?.model,
            params.fit_tasks(&tasks)?.model.task(target)?,
        ];
        rows.push(
            models
                .iter()
                .map(|model| Ok(model.score(&encode(sentences)?)?.word_error_rate))
                .collect::<Result<Vec<_>>>()?,
        );
        table.push(
            [name.as_str().into()]
                .into_iter()
                .chain(rows[target].iter().map(|&rate| fixed(rate, 3))),
        );
    }
    let means = [0, 1, 2].map(|method| mean(rows.iter().map(|row| row[method])));
    table.push(
        ["mean".into()]
            .into_iter()
            .chain(means.map(|rate| fixed(rate, 3))),
    );
    outcome.table(table);
    outcome.note("Genres differ so little in their tags that simply pooling them does best.");
    outcome.at_most(
        "other genres help (error rate, joint against alone)",
        means[2],
        means[0],
    );
    Ok(())
}
