//! Spectral learning of linear second-order RNNs.

use anyhow::Result;
use polyad_automata::{Activation, Recovery, Rnn2, Sequences};
use polyad_tensor_core::{Matrix, Random, Tensor, vector};

use crate::measure::median;
use crate::outcome::{Best, Outcome, Table, fixed, row, scientific, talks};
use crate::{Context, Experiment};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "linear-2rnn",
    title: "Learning a linear second-order RNN",
    protocol: "The random task has 5 states, 3 standard normal inputs and 2 outputs, scaled to a \
               mean square of 1 at length 4. The addition task has inputs (u, v, 1) and the sum \
               of v − u for its output. There are N sequences of each of the lengths 2, 4 and 5, \
               with noise on their last outputs, and the rank is given. The score is the mean \
               squared error on 1000 clean sequences of length 6, over that of answering 0, which \
               is the baseline and scores 1.",
    data: &[],
    run,
};

#[derive(Clone, Copy, PartialEq)]
enum Task {
    Random,
    Addition,
}

impl Task {
    fn name(self) -> &'static str {
        if self == Self::Random {
            "random"
        } else {
            "addition"
        }
    }

    fn plant(self, random: &mut Random) -> Result<Rnn2> {
        if self == Self::Addition {
            // The first state stays 1, and the second is the sum.
            let weight = |i: &[usize]| match *i {
                [0, 0, 1] => -1.0,
                [0, 1, 1] | [0, 2, 0] | [1, 2, 1] => 1.0,
                _ => 0.0,
            };
            return Ok(Rnn2::new(
                vec![1.0, 0.0],
                Tensor::from_fn(&[2, 3, 2], weight)?,
                Matrix::from_vec(2, 1, vec![0.0, 1.0])?,
                Activation::Linear,
            )?);
        }
        let initial = random.normal_matrix(1, 5)?.into_vec();
        let transitions = Tensor::from_fn(&[5, 3, 5], |_| random.normal() / 15f64.sqrt())?;
        let with = |outputs: Matrix| {
            Rnn2::new(
                initial.clone(),
                transitions.clone(),
                outputs,
                Activation::Linear,
            )
        };
        let mut outputs = random.normal_matrix(5, 2)?;
        let mut words = Sequences::new(3)?;
        (0..81usize).try_for_each(|word| {
            words.push(
                Matrix::from_fn(4, 3, |t, k| f64::from(word / 3usize.pow(t as u32) % 3 == k))?
                    .view(),
            )
        })?;
        let norm = vector::norm(with(outputs.clone())?.predict(&words)?.as_slice());
        vector::scale(outputs.as_mut_slice(), 2f64.sqrt() / norm);
        Ok(with(outputs)?)
    }

    fn draw(self, lengths: &[usize], each: usize, random: &mut Random) -> Result<Sequences> {
        let mut sequences = Sequences::new(3)?;
        for &length in lengths.iter().cycle().take(each * lengths.len()) {
            sequences.push(
                Matrix::from_fn(length, 3, |_, k| {
                    if self == Self::Addition && k == 2 {
                        1.0
                    } else {
                        random.normal()
                    }
                })?
                .view(),
            )?;
        }
        Ok(sequences)
    }
}

fn noisy(mut outputs: Matrix, noise: f64, random: &mut Random) -> Matrix {
    outputs
        .as_mut_slice()
        .iter_mut()
        .for_each(|output| *output += noise * random.normal());
    outputs
}

fn run(context: &Context) -> Result<Outcome> {
    let mut outcome = Outcome::new();
    recoveries(context, &mut outcome)?;
    if !context.is_quick() {
        other_lengths(&mut outcome)?;
    }
    Ok(outcome)
}

fn recoveries(context: &Context, outcome: &mut Outcome) -> Result<()> {
    let guarded = [
        (Task::Random, 0.0, 200, Some(1e-10)),
        (Task::Random, 0.1, 1000, Some(5e-4)),
    ];
    let others = [
        (Task::Random, 0.0, 100, None),
        (Task::Addition, 0.0, 100, None),
        (Task::Addition, 0.1, 1000, None),
    ];
    let (settings, seeds) =
        context.full_or_quick(([&guarded[..], &others].concat(), 5), (guarded.to_vec(), 1));
    let headings = [
        "task",
        "noise",
        "N",
        "least squares",
        "IHT",
        "TIHT",
        "ALS",
        "refined",
    ];
    let mut table = Table::new(
        format!(
            "The score of each spectral estimate, and of the default fit, as the median of \
             {seeds} targets."
        ),
        headings,
    )
    .best_in_rows(Best::Lowest, 3..8);
    for (task, noise, count, bound) in context.progress(settings) {
        let mut scores = [const { Vec::new() }; 5];
        for seed in 0..seeds {
            let random = &mut Random::new(seed);
            let truth = task.plant(random)?;
            let train = task.draw(&[2, 4, 5], count, random)?;
            let test = task.draw(&[6], 1000, random)?;
            let targets = noisy(truth.predict(&train)?, noise, random);
            let params = Rnn2::params().rank(truth.states());
            let spectral = [
                Recovery::LeastSquares,
                Recovery::Iht,
                Recovery::Tiht,
                Recovery::Als,
            ]
            .map(|recovery| params.clone().recovery(recovery).max_steps(0));
            for (scores, params) in scores.iter_mut().zip(spectral.into_iter().chain([params])) {
                scores.push(
                    params
                        .fit(&train, targets.view())?
                        .model
                        .score(&test, truth.predict(&test)?.view())?,
                );
            }
        }
        let scores = scores.map(median);
        table.push(
            row![task.name(), fixed(noise, 1), count]
                .into_iter()
                .chain(scores.map(|score| scientific(score, 1))),
        );
        if let Some(bound) = bound {
            let [_, _, tiht, _, refined] = scores;
            let setting = format!("the random task with noise {noise} and N = {count}");
            outcome.evidence(
                &talks::VECTOR_SEQUENCES,
                format!("{setting}: the score of TIHT, unrefined"),
                tiht,
                talks::LEARNT,
            );
            outcome.at_most(setting, refined, bound * context.full_or_quick(1.0, 2.0));
        }
    }
    outcome.table(table);
    Ok(())
}

fn other_lengths(outcome: &mut Outcome) -> Result<()> {
    let seeds = 3;
    let mut table = Table::new(
        format!(
            "Sequences as they come, with noise 0.1: the score at the longest length, as the \
             median of {seeds} targets."
        ),
        ["task", "training sequences", "score"],
    );
    for task in [Task::Random, Task::Addition] {
        for (name, lengths, each) in [
            (
                "3000 of lengths 1 to 10, last outputs",
                Vec::from_iter(1..=10),
                300,
            ),
            ("500 of length 50, outputs at every step", vec![50], 500),
        ] {
            let attempt = |seed| {
                let random = &mut Random::new(seed);
                let truth = task.plant(random)?;
                let train = task.draw(&lengths, each, random)?;
                let test = task.draw(&lengths[lengths.len() - 1..], 1000, random)?;
                let params = Rnn2::params().rank(truth.states());
                let mut steps = Sequences::new(truth.outputs().cols())?;
                (0..train.len()).try_for_each(|index| {
                    steps.push(noisy(truth.run(train.get(index))?, 0.1, random).view())
                })?;
                let fit = if lengths.len() == 1 {
                    params.fit(&train, &steps)?
                } else {
                    params.fit(&train, noisy(truth.predict(&train)?, 0.1, random).view())?
                };
                Ok(fit.model.score(&test, truth.predict(&test)?.view())?)
            };
            let score = median((0..seeds).map(attempt).collect::<Result<Vec<_>>>()?);
            table.push(row![task.name(), name, scientific(score, 1)]);
            outcome.at_most(format!("{}: {name}", task.name()), score, 0.02);
        }
    }
    outcome.table(table);
    Ok(())
}
