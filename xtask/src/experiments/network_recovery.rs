//! Recovering the weights of planted networks.

use std::sync::Arc;

use anyhow::Result;
use polyad_io::plot::{Chart, Series};
use polyad_moments::{Activation, Network, NetworkParams, Pca, ScoreModel, Start, Subspace};
use polyad_tensor_core::{Matrix, Random, linalg};

use crate::measure::{mean, median, smallest, timed};
use crate::outcome::{Best, Bound, Outcome, Table, fixed, row, talks};
use crate::recovery::{Tally, clusters, cosines, on_sphere};
use crate::{Context, Experiment, adam};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "network-recovery",
    title: "Recovering a network's weights from cross-moments",
    protocol: "A two-layer network has uniform directions, output weights of either sign from 0.7 \
               to 1.3, and noise of deviation 0.1. Tanh units have length 2 and biases within ±1; \
               ReLU units have length 1 and biases of either sign from 0.5 to 1. Inputs are \
               standard normal unless said otherwise. A run succeeds if every unit is found to a \
               cosine of 0.99 and the mean squared error is below 0.011. Random starts get the \
               same Levenberg-Marquardt as the tensor start; Adam gets 5000 batches of 128.",
    data: &[],
    run,
};

#[derive(Clone, Copy)]
struct Setting {
    name: &'static str,
    activation: Activation,
    bias: bool,
    size: usize,
    units: usize,
}

const TANH: Setting = Setting {
    name: "tanh, d = 20, k = 5",
    activation: Activation::Tanh,
    bias: true,
    size: 20,
    units: 5,
};
const RELU: Setting = Setting {
    name: "ReLU, d = 20, k = 5",
    activation: Activation::Relu,
    ..TANH
};
const UNBIASED: Setting = Setting {
    name: "ReLU without bias, d = 20, k = 5",
    bias: false,
    ..RELU
};
const WIDE: Setting = Setting {
    name: "tanh, d = 50, k = 10",
    size: 50,
    units: 10,
    ..TANH
};

impl Setting {
    fn plant(self, random: &mut Random) -> Result<Network> {
        let is_tanh = self.activation == Activation::Tanh;
        let weights = on_sphere(
            self.units,
            self.size,
            if is_tanh { 2.0 } else { 1.0 },
            random,
        )?;
        let mut signed = |low: f64, high: f64| {
            Vec::from_iter(
                (0..self.units)
                    .map(|_| random.normal().signum() * (low + (high - low) * random.uniform())),
            )
        };
        let biases = if self.bias {
            signed(if is_tanh { 0.0 } else { 0.5 }, 1.0)
        } else {
            vec![0.0; self.units]
        };
        Ok(Network::new(
            self.activation,
            weights,
            biases,
            signed(0.7, 1.3),
            0.0,
        )?)
    }

    fn draw(self, count: usize, seed: u64) -> Result<(Network, Matrix, Vec<f64>)> {
        let mut random = Random::new(seed);
        let truth = self.plant(&mut random)?;
        let x = random.normal_matrix(count, self.size)?;
        let y = labels(&truth, &x, &mut random)?;
        Ok((truth, x, y))
    }

    fn params(self, units: usize, seed: u64) -> NetworkParams {
        Network::params(units)
            .activation(self.activation)
            .bias(self.bias)
            .seed(1000 + seed)
    }
}

fn labels(truth: &Network, x: &Matrix, random: &mut Random) -> Result<Vec<f64>> {
    Ok(truth
        .predict(x.view())?
        .iter()
        .map(|y| y + 0.1 * random.normal())
        .collect())
}

/// The mean cosine of a fit's units, or 0 if it found the moments to be noise.
fn mean_cosine(
    truth: &Network,
    fit: polyad_moments::Result<polyad_moments::NetworkFit>,
) -> Result<f64> {
    let fit = fit?;
    if fit
        .evidence
        .is_some_and(|evidence| evidence.supported() == 0)
    {
        return Ok(0.0);
    }
    Ok(mean(cosines(truth.weights(), fit.model.weights())))
}

fn run(context: &Context) -> Result<Outcome> {
    let mut outcome = Outcome::new();
    for part in context.progress([moments_alone, starts, learnt_score, first_layer]) {
        part(context, &mut outcome)?;
    }
    Ok(outcome)
}

fn moments_alone(context: &Context, outcome: &mut Outcome) -> Result<()> {
    let seeds = context.full_or_quick(3, 1);
    let mut table = Table::new(
        format!("The mean cosine from the moments alone, as the median of {seeds} seeds."),
        ["network", "N = 3000", "30,000", "random directions"],
    );
    for setting in context.full_or_quick(vec![TANH, RELU, UNBIASED, WIDE], vec![TANH, UNBIASED]) {
        let cosine = |count, start| {
            let one = |seed| {
                setting.draw(count, seed).and_then(|(truth, x, y)| {
                    mean_cosine(
                        &truth,
                        setting
                            .params(setting.units, seed)
                            .start(start)
                            .max_steps(0)
                            .fit(x.view(), &y),
                    )
                })
            };
            Ok::<_, anyhow::Error>(median((0..seeds).map(one).collect::<Result<Vec<_>>>()?))
        };
        let found = [
            cosine(3000, Start::Moments)?,
            cosine(30_000, Start::Moments)?,
            cosine(3000, Start::Random)?,
        ];
        table.push(
            [setting.name.into()]
                .into_iter()
                .chain(found.map(|cosine| fixed(cosine, 3))),
        );
        let statement = format!(
            "{}: the mean cosine from the moments of 30,000 samples",
            setting.name
        );
        outcome.evidence(&talks::FIRST_LAYER, &statement, found[1], talks::RECOVERED);
        outcome.at_least(statement, found[1], 0.98);
    }
    outcome.table(table);
    Ok(())
}

fn starts(context: &Context, outcome: &mut Outcome) -> Result<()> {
    const ARMS: [&str; 5] = [
        "tensor start",
        "random start",
        "random start, wider",
        "Adam",
        "Adam, wider",
    ];
    let mut table = Table::new(
        "Successes, and the mean time of a run. A wider network has half as many units again.",
        [
            "network",
            "N",
            "method",
            "successes",
            "runs",
            "steps",
            "time",
        ],
    );
    for (setting, count, runs) in context.full_or_quick(
        vec![(RELU, 100_000, [20, 10, 4, 5, 5]), (TANH, 30_000, [2; 5])],
        vec![(RELU, 20_000, [2, 1, 1, 1, 1])],
    ) {
        context.status(setting.name);
        let mut tallies = [Tally::default(); ARMS.len()];
        for seed in 0..runs[0] as u64 {
            let (truth, x, y) = setting.draw(count, seed)?;
            for (arm, tally) in tallies.iter_mut().enumerate() {
                if seed >= runs[arm] as u64 {
                    continue;
                }
                let units = if ARMS[arm].ends_with("wider") {
                    (3 * setting.units).div_ceil(2)
                } else {
                    setting.units
                };
                let ((model, steps), time) = timed(|| match arm {
                    0..3 => Ok(setting
                        .params(units, seed)
                        .start(if arm == 0 {
                            Start::Moments
                        } else {
                            Start::Random
                        })
                        .fit(x.view(), &y)
                        .map(|fit| (fit.model, fit.steps))?),
                    _ => adam::train(units, setting.activation, &x, &y, 1000 + seed)
                        .map(|model| (model, 0)),
                })?;
                let succeeds = smallest(cosines(truth.weights(), model.weights())) > 0.99
                    && model.score(x.view(), &y)?.rmse.powi(2) < 0.011;
                tally.add(succeeds, steps, time);
            }
        }
        for (
            (name, runs),
            Tally {
                successes,
                steps,
                time,
            },
        ) in ARMS.into_iter().zip(runs).zip(tallies)
        {
            table.push(row![
                setting.name,
                count,
                name,
                successes,
                runs,
                (steps > 0).then(|| steps / runs),
                time / runs as u32
            ]);
        }
        outcome.at_least(
            format!(
                "{}: the share of runs in which the tensor start succeeds",
                setting.name
            ),
            tallies[0].successes as f64 / runs[0] as f64,
            0.9,
        );
    }
    outcome.table(table);
    outcome.note(
        "The tensor start wins for ReLU at the exact width. For tanh, and against a wider \
         network, random starts succeed about as often; the tensor start only takes fewer steps.",
    );
    Ok(())
}

fn learnt_score(context: &Context, outcome: &mut Outcome) -> Result<()> {
    const SCORES: [&str; 3] = ["Gaussian", "learnt mixture", "true mixture"];
    let (sizes, seeds) =
        context.full_or_quick((vec![3000, 30_000, 300_000], 3), (vec![3000, 100_000], 1));
    let setting = Setting {
        size: 8,
        units: 3,
        ..TANH
    };
    let caption = format!(
        "Inputs from a mixture of 3 Gaussians in 8 dimensions, 3 tanh units, and 100,000 \
         unlabelled samples: 1 − cosine from the moments alone, as the median of {seeds} seeds."
    );
    let mut table =
        Table::new(caption, ["N"].into_iter().chain(SCORES)).best_in_rows(Best::Lowest, 1..4);
    let mut rows = Vec::new();
    for &count in &sizes {
        let mut errors = [const { Vec::new() }; 3];
        for seed in 0..seeds {
            let mut random = Random::new(seed);
            let truth = setting.plant(&mut random)?;
            let inputs = clusters(3, setting.size, 2.5, &mut random)?;
            let x = inputs.sample(count, 100 + seed)?;
            let unlabeled = inputs.sample(100_000, 200 + seed)?;
            let y = labels(&truth, &x, &mut random)?;
            for (errors, score) in errors.iter_mut().zip([
                ScoreModel::Gaussian,
                ScoreModel::Mixture(3),
                ScoreModel::Given(Arc::new(inputs)),
            ]) {
                errors.push(
                    1.0 - mean_cosine(
                        &truth,
                        setting
                            .params(3, seed)
                            .score_model(score)
                            .max_steps(0)
                            .fit_with_unlabeled(x.view(), &y, unlabeled.view()),
                    )?,
                );
            }
        }
        rows.push(errors.map(median));
        table.push(
            [count.into()]
                .into_iter()
                .chain(rows[rows.len() - 1].map(|error| fixed(error, 5))),
        );
    }
    outcome.table(table);
    let line = |score: usize| {
        Series::line(
            SCORES[score],
            sizes
                .iter()
                .zip(&rows)
                .map(|(&count, row)| (count as f64, row[score])),
        )
        .markers()
    };
    let chart = Chart::new("Directions under mixture inputs")
        .x_label("labelled samples")
        .y_label("1 − cosine")
        .log_x()
        .log_y();
    outcome.chart(
        "A score that is learnt without labels removes the bias of the Gaussian one.",
        &(0..3).map(line).fold(chart, Chart::series),
    )?;
    let first = rows[0];
    let last = rows[rows.len() - 1];
    let [gaussian, learnt, _] = last;
    outcome.evidence(
        &talks::SCORES_ARE_CRUCIAL,
        "1 − cosine on the most samples with a learnt score, against the Gaussian score",
        learnt,
        Bound::Below(gaussian),
    );
    outcome.at_most(
        "the learnt score's error falls from the fewest samples to the most (ratio)",
        last[1] / first[1],
        0.1,
    );
    outcome.at_least(
        "the Gaussian score's error stays (ratio)",
        last[0] / first[0],
        0.3,
    );
    outcome.at_least(
        "at the end it is many times that of the learnt score (ratio)",
        last[0] / last[1],
        10.0,
    );
    Ok(())
}

fn first_layer(context: &Context, outcome: &mut Outcome) -> Result<()> {
    let mut table = Table::new(
        "Three tanh layers of 4, 4 and 1 units on 20 inputs: the cosine of the largest angle to \
         the span of the first.",
        ["N", "cross-moments", "PCA"],
    );
    let mut random = Random::new(0);
    let first = Setting { units: 4, ..TANH }.plant(&mut random)?;
    let rest = Setting {
        size: 4,
        units: 4,
        ..TANH
    }
    .plant(&mut random)?;
    let span = linalg::qr(first.weights().t())?.q;
    let cosine = |columns: &Matrix| {
        Ok::<_, anyhow::Error>(smallest(
            linalg::svd(
                span.t()
                    .matmul(linalg::qr(columns.view())?.q.view())?
                    .view(),
            )?
            .values,
        ))
    };
    let mut last = f64::NAN;
    for count in context.full_or_quick(vec![10_000, 100_000], vec![30_000]) {
        let x = random.normal_matrix(count, 20)?;
        let y = labels(&rest, &first.transform(x.view())?, &mut random)?;
        last = cosine(Subspace::params(4).fit(x.view(), &y)?.projection().matrix())?;
        table.push(row![
            count,
            fixed(last, 4),
            fixed(
                cosine(Pca::params().rank(4).fit(x.view())?.components())?,
                4
            )
        ]);
    }
    outcome.table(table);
    outcome.at_least(
        "a deeper network's first layer is found (cosine)",
        last,
        0.98,
    );
    Ok(())
}
