//! How fast cross-moments approach the derivatives that they estimate.

use std::f64::consts::FRAC_PI_2;

use anyhow::Result;
use polyad_io::plot::{Chart, Series};
use polyad_moments::{
    AutoEncoder, Gaussian, GaussianMixture, ScoreFunction, ScoreMatching, SteinMoment,
};
use polyad_tensor_core::{Random, Tensor, distance, vector};

use crate::measure::{largest, log_slope, mean, smallest};
use crate::outcome::{Best, Outcome, Table, fixed, talks};
use crate::recovery::clusters;
use crate::{Context, Experiment};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "stein-identity",
    title: "Stein's identity under each score model",
    protocol: "Inputs come from a mixture of two Gaussians in 3 dimensions, and y = 2 + sin(u·x), \
               whose mean derivatives are known exactly. Each score model is learnt once, from \
               50,000 unlabelled samples. The error is the distance of the cross-moment from the \
               mean derivative, whose norm is at most 1. \"Plain\" is the true score without \
               control variates.",
    data: &[],
    run,
};

const DIRECTION: [f64; 3] = [0.8, -0.6, 0.0];
const MODELS: [&str; 6] = [
    "true",
    "plain",
    "mixture",
    "score matching",
    "auto-encoder",
    "Gaussian",
];

/// `E[∇ᵐ sin(u·x)]`. Under a Gaussian, the mean of a sine is that at the mean, damped by the
/// variance.
fn derivative(inputs: &GaussianMixture, order: usize) -> Result<Tensor> {
    let mut size = 0.0;
    for (weight, component) in inputs.weights().iter().zip(inputs.components()) {
        let variance = vector::dot(
            &component.covariance().view().matvec(&DIRECTION)?,
            &DIRECTION,
        );
        size += weight
            * (vector::dot(component.mean(), &DIRECTION) + order as f64 * FRAC_PI_2).sin()
            * (-variance / 2.0).exp();
    }
    Ok(Tensor::from_fn(&vec![3; order], |index| {
        size * index.iter().map(|&i| DIRECTION[i]).product::<f64>()
    })?)
}

fn run(context: &Context) -> Result<Outcome> {
    let inputs = clusters(2, 3, 2.0, &mut Random::new(0))?;
    let unlabeled = inputs.sample(context.full_or_quick(50_000, 20_000), 0)?;
    let mixture = GaussianMixture::params(2)
        .tolerance(1e-7)
        .fit(unlabeled.view())?
        .model;
    let matched = ScoreMatching::params().units(120).fit(unlabeled.view())?;
    let denoiser = AutoEncoder::params()
        .units(32)
        .noise(0.3)
        .max_steps(context.full_or_quick(3000, 1000))
        .fit(unlabeled.view())?;
    let gaussian = Gaussian::params().fit(unlabeled.view())?;
    let scores: [&dyn ScoreFunction; 6] =
        [&inputs, &inputs, &mixture, &matched, &denoiser, &gaussian];

    let (sizes, seeds) = context.full_or_quick(
        (vec![300, 1000, 3000, 10_000, 30_000], 4),
        (vec![300, 1000, 10_000], 4),
    );
    let headings = ["order", "N"]
        .into_iter()
        .chain(MODELS)
        .chain(["reported noise"]);
    let mut table = Table::new(
        format!(
            "The error, as the mean of {seeds} seeds, and the noise level that the estimator \
             reports for the true score."
        ),
        headings,
    )
    .best_in_rows(Best::Lowest, 2..8);
    let mut charts = Vec::new();
    let mut slopes = Vec::new();
    let mut ratios = Vec::new();
    let mut last_rows = Vec::new();
    for order in context.progress([1, 2, 3]) {
        let truth = derivative(&inputs, order)?;
        let mut rows = Vec::new();
        for &size in &sizes {
            let mut row = [0.0; 7];
            for seed in 1..=seeds {
                let x = inputs.sample(size, seed * size as u64)?;
                let y = Vec::from_iter(
                    x.iter_rows()
                        .map(|x| 2.0 + vector::dot(x, &DIRECTION).sin()),
                );
                for (model, score) in scores.into_iter().enumerate() {
                    let found = SteinMoment::params(order)
                        .control_variates(model != 1)
                        .seed(seed)
                        .fit(score, x.view(), &y)?;
                    row[model] +=
                        distance(found.moment.view().select(0, 0)?, truth.view())? / seeds as f64;
                    row[6] += if model == 0 {
                        found.noise[0] / seeds as f64
                    } else {
                        0.0
                    };
                }
            }
            table.push(
                [order.into(), size.into()]
                    .into_iter()
                    .chain(row.map(|error| fixed(error, 4))),
            );
            rows.push(row);
        }
        let points = |model: usize| {
            sizes
                .iter()
                .zip(&rows)
                .map(move |(&size, row)| (size as f64, row[model]))
        };
        let ideal = Series::line(
            "1/√N",
            points(0).map(|(size, _)| (size, rows[0][0] * (sizes[0] as f64 / size).sqrt())),
        )
        .dashed();
        let chart = Chart::new(format!("Order {order}"))
            .x_label("labelled samples")
            .y_label("error")
            .log_x()
            .log_y();
        charts.push(
            (0..MODELS.len())
                .map(|model| Series::line(MODELS[model], points(model)).markers())
                .chain([ideal])
                .fold(chart, Chart::series),
        );
        slopes.push(log_slope(points(0)));
        ratios.push(mean(rows.iter().map(|row| row[6] / row[0])));
        last_rows.push(rows[rows.len() - 1]);
    }

    let mut outcome = Outcome::new();
    outcome.table(table);
    outcome.charts(
        "The true score follows the 1/√N line. A learnt one levels off at the error of its \
         density.",
        &charts,
        2,
    )?;
    outcome.note(
        "The Gaussian score cannot represent these inputs. The auto-encoder gives the moments of \
         smoothed inputs, which differ from these however well it is trained.",
    );
    outcome.evidence(
        &talks::STEIN_IDENTITY,
        "the log-log slope of the distance between the two sides, at the worst order",
        largest(slopes.iter().copied()),
        talks::CONSISTENT,
    );
    outcome.close_to(
        "the error falls as 1/√N (mean log-log slope)",
        mean(slopes),
        -0.5,
        0.1,
    );
    outcome.close_to(
        "the reported noise is about the error (mean ratio)",
        mean(ratios),
        1.0,
        0.35,
    );
    outcome.at_most(
        "control variates lower the error at every order (largest ratio)",
        largest(last_rows.iter().map(|row| row[0] / row[1])),
        0.7,
    );
    outcome.at_least(
        "at order 3 the Gaussian score is worse than every learnt one (least ratio)",
        smallest([2, 3, 4].map(|model| last_rows[2][5] / last_rows[2][model])),
        1.5,
    );
    Ok(outcome)
}
