//! Recovering planted mixtures of linear regressions and of logistic classifiers.

use anyhow::Result;
use polyad_moments::{GlmMixture, Link, Start};
use polyad_tensor_core::{Matrix, Random, vector};

use crate::measure::{largest, mean, median, smallest, timed};
use crate::outcome::{Outcome, Table, fixed, row, talks};
use crate::recovery::{cosines, matching, on_sphere};
use crate::{Context, Experiment};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "glm-mixture",
    title: "Mixtures of regressions and of classifiers",
    protocol: "Inputs are standard normal, and components equally likely, with uniform directions \
               and biases within ±0.5. Linear ones have length 1 and noise of deviation 0.1; \
               logistic ones have length 5. A run succeeds if EM finds every component to a \
               cosine of 0.99. The bias error is the mean over the components. Cosines, errors \
               and steps are medians over the seeds. The baseline is a single component.",
    data: &[],
    run,
};

/// The link, the dimensions, the components and the samples.
type Setting = (Link, usize, usize, usize);
const SETTINGS: [Setting; 4] = [
    (Link::Linear, 20, 3, 10_000),
    (Link::Logistic, 10, 3, 30_000),
    (Link::Linear, 20, 5, 30_000),
    (Link::Linear, 20, 8, 100_000),
];

/// What one seed gave. Pairs are of the tensor start and the random one.
struct Run {
    cosine: f64,
    bias_error: f64,
    gain: f64,
    successes: [bool; 2],
    steps: [usize; 2],
    times: [std::time::Duration; 2],
}

fn attempt((link, size, components, count): Setting, seed: u64) -> Result<Run> {
    let mut random = Random::new(seed);
    let truth = on_sphere(
        components,
        size,
        if link == Link::Linear { 1.0 } else { 5.0 },
        &mut random,
    )?;
    let biases = Vec::from_iter((0..components).map(|_| random.uniform() - 0.5));
    let x: Matrix = random.normal_matrix(count, size)?;
    let label = |x: &[f64]| {
        let c = random.below(components);
        let t = vector::dot(truth.row(c), x) + biases[c];
        if link == Link::Linear {
            t + 0.1 * random.normal()
        } else {
            f64::from(random.uniform() * (1.0 + (-t).exp()) < 1.0)
        }
    };
    let y = Vec::from_iter(x.iter_rows().map(label));
    let params = GlmMixture::params(components).link(link).seed(1000 + seed);
    let fit = |start| timed(|| params.clone().start(start).fit(x.view(), &y));
    let fits = [fit(Start::Moments)?, fit(Start::Random)?];
    let model = &fits[0].0.model;
    let matches = matching(components, components, |i, j| {
        vector::dot(truth.row(i), model.coefficients().row(j))
    });
    Ok(Run {
        cosine: mean(cosines(
            &truth,
            params.max_steps(0).fit(x.view(), &y)?.model.coefficients(),
        )),
        bias_error: mean(
            matches
                .iter()
                .zip(&biases)
                .map(|(&(found, _), bias)| (model.biases()[found] - bias).abs()),
        ),
        gain: fits[0].0.log_likelihood
            - GlmMixture::params(1)
                .link(link)
                .fit(x.view(), &y)?
                .log_likelihood,
        successes: fits
            .each_ref()
            .map(|(fit, _)| smallest(cosines(&truth, fit.model.coefficients())) > 0.99),
        steps: fits.each_ref().map(|(fit, _)| fit.steps),
        times: fits.each_ref().map(|(_, time)| *time),
    })
}

fn run(context: &Context) -> Result<Outcome> {
    let (settings, seeds) = context.full_or_quick((&SETTINGS[..], 3), (&SETTINGS[..1], 3));
    let headings = [
        "components",
        "d",
        "k",
        "N",
        "cosine before EM",
        "bias error",
        "nats over baseline",
        "successes",
        "steps",
        "time",
    ];
    let mut table = Table::new(
        format!(
            "{seeds} seeds. The last three columns give the tensor start, and then a random one."
        ),
        headings,
    );
    let mut outcome = Outcome::new();
    let mut all_cosines = Vec::new();
    let mut all_errors = Vec::new();
    for &setting in context.progress(settings) {
        let runs = (0..seeds)
            .map(|seed| attempt(setting, seed))
            .collect::<Result<Vec<_>>>()?;
        let (link, size, components, count) = setting;
        let middle = |of: &dyn Fn(&Run) -> f64| median(runs.iter().map(of));
        let both = |text: &dyn Fn(usize) -> String| format!("{} / {}", text(0), text(1));
        all_cosines.push(middle(&|run| run.cosine));
        all_errors.push(middle(&|run| run.bias_error));
        table.push(row![
            if link == Link::Linear {
                "linear"
            } else {
                "logistic"
            },
            size,
            components,
            count,
            fixed(middle(&|run| run.cosine), 3),
            fixed(middle(&|run| run.bias_error), 4),
            fixed(middle(&|run| run.gain), 3),
            both(&|arm| runs
                .iter()
                .filter(|run| run.successes[arm])
                .count()
                .to_string()),
            both(&|arm| format!("{:.0}", middle(&|run| run.steps[arm] as f64))),
            both(&|arm| format!("{:.2} s", middle(&|run| run.times[arm].as_secs_f64())))
        ]);
    }
    outcome.table(table);
    outcome.note(
        "The tensor start halves the steps of EM. With three components a random start succeeds \
         as often, and is no slower, since the moments take time of their own.",
    );
    let statement = "the mean cosine before EM, in the worst setting";
    let worst = smallest(all_cosines);
    outcome.evidence(&talks::GLM_MIXTURES, statement, worst, talks::RECOVERED);
    outcome.at_least(statement, worst, 0.98);
    outcome.at_most(
        "the error of the biases after EM, in the worst setting",
        largest(all_errors),
        0.1,
    );
    Ok(outcome)
}
