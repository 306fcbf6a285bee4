//! Automata on circular strings: minimising disguised ones, and learning planted ones.

use anyhow::Result;
use polyad_automata::{CircularWa, Strings};
use polyad_tensor_core::{Matrix, Random, vector};

use crate::Context;
use crate::measure::{largest, median};
use crate::outcome::{Best, Bound, Outcome, Table, row, scientific, talks};

const SYMBOLS: usize = 2;
const TRAINING_LENGTH: usize = 7;
const TEST_LENGTH: usize = 10;

pub(super) fn run(context: &Context, outcome: &mut Outcome) -> Result<()> {
    let all = Strings::up_to(SYMBOLS, TEST_LENGTH)?;
    let training = all.filter(|index| (1..=TRAINING_LENGTH).contains(&all.get(index).len()));
    let test = all.filter(|index| all.get(index).len() == TEST_LENGTH);
    context.status("circular strings");
    minimization(context.full_or_quick(50, 10), &test, outcome)?;
    exact_learning(context.full_or_quick(20, 3), &training, &test, outcome)?;
    noisy_learning(context.full_or_quick(10, 3), &training, &test, outcome)
}

/// Entries of variance `1/states`, so that values are of order 1 at every length.
fn plant(states: usize, random: &mut Random) -> Result<CircularWa> {
    let draw = |_| {
        Matrix::from_fn(states, states, |_, _| {
            random.normal() / (states as f64).sqrt()
        })
    };
    Ok(CircularWa::new(
        (0..SYMBOLS).map(draw).collect::<Result<_, _>>()?,
    )?)
}

/// The function of `blocks`, with noise above them and a basis of this condition number.
fn disguise(blocks: &[&CircularWa], condition: f64, random: &mut Random) -> Result<CircularWa> {
    let sum = blocks[1..]
        .iter()
        .try_fold(blocks[0].clone(), |sum, block| sum.sum(block))?;
    let owner = Vec::from_iter(
        blocks
            .iter()
            .enumerate()
            .flat_map(|(i, block)| vec![i; block.states()]),
    );
    let n = owner.len();
    let u: Matrix = random.orthonormal(n, n)?;
    let v: Matrix = random.orthonormal(n, n)?;
    let rotate = |q: &Matrix, m: Matrix| q.view().matmul(m.view())?.view().matmul(q.t());
    let change = |m: &Matrix| {
        let m = rotate(
            &u,
            Matrix::from_fn(n, n, |i, j| {
                if owner[i] < owner[j] {
                    random.normal()
                } else {
                    m[[i, j]]
                }
            })?,
        )?;
        rotate(
            &v,
            Matrix::from_fn(n, n, |i, j| {
                m[[i, j]] * condition.powf((i as f64 - j as f64) / (n - 1) as f64)
            })?,
        )
    };
    Ok(CircularWa::new(
        sum.transitions()
            .iter()
            .map(change)
            .collect::<Result<_, _>>()?,
    )?)
}

fn relative_error(model: &CircularWa, truth: &CircularWa, test: &Strings) -> Result<f64> {
    let values = truth.predict(test)?;
    Ok(model.score(test, &values)? * (values.len() as f64).sqrt() / vector::norm(&values))
}

fn minimization(runs: usize, test: &Strings, outcome: &mut Outcome) -> Result<()> {
    let caption = format!(
        "Minimising 9 states on circular strings, in {runs} runs. The diagonal blocks are A, 0, \
         B, A, 0, of sizes 2, 1, 3, 2, 1, with noise above them and a change of basis. A run \
         succeeds with 7 states and a relative error below 1e-6 at length 10. The baseline is the \
         Hankel rank: the states of an ordinary automaton of the same function."
    );
    let mut table = Table::new(
        caption,
        [
            "condition number",
            "successes",
            "median error",
            "median Hankel rank",
        ],
    );
    let zero = CircularWa::new(vec![Matrix::zeros(1, 1)?; SYMBOLS])?;
    for condition in [1, 10, 100, 1000] {
        let mut errors = Vec::new();
        let mut ranks = Vec::new();
        for seed in 0..runs as u64 {
            let mut random = Random::new(seed);
            let a = plant(2, &mut random)?;
            let b = plant(3, &mut random)?;
            let model = disguise(&[&a, &zero, &b, &a, &zero], condition as f64, &mut random)?;
            ranks.push(model.hankel_rank()? as f64);
            errors.push(match model.minimize() {
                Ok(minimal) if minimal.states() == 7 => {
                    relative_error(&minimal, &a.sum(&b)?.sum(&a)?, test)?
                }
                _ => f64::INFINITY,
            });
        }
        let successes = errors.iter().filter(|&&error| error < 1e-6).count();
        table.push(row![
            condition,
            successes,
            scientific(median(errors), 1),
            median(ranks) as usize
        ]);
        // The claim is about exact arithmetic, so it is judged where rounding matters least.
        if condition == 1 {
            outcome.evidence(
                &talks::CIRCULAR_MINIMISATION,
                "the runs that reach the minimal 7 states, in an orthonormal basis",
                successes as f64,
                Bound::AtLeast(runs as f64),
            );
        }
        if condition <= 100 {
            outcome.at_least(
                format!(
                    "circular minimisation takes 9 states to 7 at condition number {condition} \
                     (runs)"
                ),
                successes as f64,
                runs as f64,
            );
        }
    }
    outcome.table(table);
    Ok(())
}

fn exact_learning(
    runs: u64,
    training: &Strings,
    test: &Strings,
    outcome: &mut Outcome,
) -> Result<()> {
    let error = |seed| {
        let mut random = Random::new(seed);
        let a = plant(2, &mut random)?;
        let b = plant(3, &mut random)?;
        let truth = a.sum(&b)?.sum(&a)?;
        let spectral = CircularWa::params().states(7).max_steps(0).restarts(0);
        relative_error(
            &spectral.fit(training, &truth.predict(training)?)?.model,
            &truth,
            test,
        )
    };
    let worst = largest((0..runs).map(error).collect::<Result<Vec<_>>>()?);
    outcome.at_most(
        format!(
            "exact values give the blocks A, B, A back without a polish (worst error of {runs})"
        ),
        worst,
        1e-6,
    );
    Ok(())
}

fn noisy_learning(
    runs: u64,
    training: &Strings,
    test: &Strings,
    outcome: &mut Outcome,
) -> Result<()> {
    let caption = format!(
        "Learning 3 states on circular strings from noisy values of all words of up to 7 symbols \
         out of 2: relative error at length 10, median of {runs}. The baseline has one state, and \
         so only counts the symbols."
    );
    let mut table = Table::new(
        caption,
        [
            "noise",
            "one state",
            "spectral start",
            "polished",
            "one random start",
        ],
    )
    .best_in_rows(Best::Lowest, 1..=4);
    let single = CircularWa::params().states(3).restarts(0);
    let methods = [
        CircularWa::params().states(1),
        single.clone().max_steps(0),
        single.clone(),
        single.spectral(false),
    ];
    for noise in [1e-4, 1e-2] {
        let mut errors = methods.each_ref().map(|_| Vec::new());
        for seed in 0..runs {
            let mut random = Random::new(seed);
            let truth = plant(3, &mut random)?;
            let values = Vec::from_iter(
                truth
                    .predict(training)?
                    .iter()
                    .map(|value| value + noise * random.normal()),
            );
            for (method, errors) in methods.iter().zip(&mut errors) {
                errors.push(relative_error(
                    &method.fit(training, &values)?.model,
                    &truth,
                    test,
                )?);
            }
        }
        let medians = errors.map(median);
        table.push(
            [scientific(noise, 0)]
                .into_iter()
                .chain(medians.map(|error| scientific(error, 1))),
        );
        let [_, spectral, polished, ..] = medians;
        outcome.at_most(
            format!(
                "the polished error on circular strings is of the order of the noise, {noise:e}"
            ),
            polished,
            3.0 * noise,
        );
        outcome.at_most(
            format!("polishing improves the spectral start at noise {noise:e} (ratio)"),
            polished / spectral,
            0.7,
        );
    }
    outcome.table(table);
    Ok(())
}
