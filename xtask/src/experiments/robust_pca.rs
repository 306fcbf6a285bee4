//! Separating a part of low rank from gross outliers.

use std::time::Duration;

use anyhow::Result;
use polyad_decomp::{Cp, RobustPca};
use polyad_tensor_core::{Random, Tensor, distance};

use crate::measure::{largest, mean, timed};
use crate::outcome::{Gallery, Outcome, Picture, Table, fixed, percent, row, scientific, talks};
use crate::{Context, Experiment};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "robust-pca",
    title: "Robust PCA of matrices and tensors",
    protocol: "The low-rank part has standard normal factors. A share of the entries gains an outlier, uniform within ten \
        times their mean magnitude. Noise is relative to that magnitude too, and gaps fall at random. The error \
        is the relative distance from the low-rank part. The baseline is the least-squares fit of the same rank.",
    data: &[],
    run,
};

/// The shape, the rank, and the shares of outliers, noise and gaps.
type Setting = (&'static [usize], usize, f64, f64, f64);
const SETTINGS: [Setting; 7] = [
    (&[400, 400], 5, 0.3, 0.0, 0.0),
    (&[40, 40, 40], 4, 0.3, 0.0, 0.0),
    (&[1000, 150], 3, 0.3, 0.0, 0.0),
    (&[400, 400], 5, 0.5, 0.0, 0.0),
    (&[400, 400], 5, 0.2, 0.01, 0.0),
    (&[400, 400], 5, 0.2, 0.0, 0.3),
    (&[40, 40, 40], 4, 0.2, 0.01, 0.3),
];

/// What one seed gave.
struct Run {
    error: f64,
    /// The error of plain CP on the same data.
    least_squares_error: f64,
    steps: usize,
    time: Duration,
}

fn run(context: &Context) -> Result<Outcome> {
    let (settings, seeds) = context.full_or_quick((&SETTINGS[..], 2), (&SETTINGS[..2], 1));
    let mut table = Table::new(
        format!("The largest error of {seeds} seeds."),
        [
            "shape",
            "rank",
            "outliers",
            "noise",
            "gaps",
            "robust",
            "least squares",
            "steps",
            "time",
        ],
    );
    let mut outcome = Outcome::new();
    for &(shape, rank, share, noise, gaps) in context.progress(settings) {
        let attempt = |seed| {
            let random = &mut Random::new(seed);
            let low: Tensor = Cp::new(
                vec![1.0; rank],
                shape
                    .iter()
                    .map(|&size| random.normal_matrix(size, rank))
                    .collect::<Result<_, _>>()?,
            )?
            .reconstruct()?;
            let unit = mean(low.as_slice().iter().map(|entry| entry.abs()));
            let x = Tensor::from_fn(shape, |index| {
                let outlier = if random.uniform() < share {
                    20.0 * random.uniform() - 10.0
                } else {
                    0.0
                };
                if random.uniform() < gaps {
                    f64::NAN
                } else {
                    low[index] + unit * (outlier + noise * random.normal())
                }
            })?;
            let error = |model: Cp| {
                Ok::<_, anyhow::Error>(
                    distance(model.reconstruct()?.view(), low.view())? / low.view().norm(),
                )
            };
            let (fit, time) = timed(|| RobustPca::params(rank).missing(true).fit(x.view()))?;
            Ok(Run {
                error: error(fit.model)?,
                least_squares_error: error(
                    Cp::params(rank)
                        .missing(true)
                        .restarts(0)
                        .tolerance(1e-5)
                        .fit(x.view())?
                        .model,
                )?,
                steps: fit.steps,
                time,
            })
        };
        let runs = (0..seeds).map(attempt).collect::<Result<Vec<_>>>()?;
        let error = largest(runs.iter().map(|run| run.error));
        let name = polyad_tensor_core::ShapeDisplay(shape).to_string();
        table.push(row![
            name.as_str(),
            rank,
            percent(share, 0),
            fixed(noise, 2),
            percent(gaps, 0),
            scientific(error, 1),
            scientific(largest(runs.iter().map(|run| run.least_squares_error)), 1),
            runs[0].steps,
            runs[0].time
        ]);
        if noise == 0.0 && gaps == 0.0 {
            let statement = format!(
                "the relative error for {name} with {} outliers",
                percent(share, 0)
            );
            outcome.evidence(&talks::ROBUST_PCA, statement, error, talks::EXACT);
        }
        if share == 0.3 {
            outcome.at_most(format!("{name} with 30% outliers"), error, 1e-6);
        }
    }
    outcome.table(table);
    weak_components(context, &mut outcome)?;
    picture(&mut outcome)?;
    Ok(outcome)
}

/// Three components of unequal weight under noise of deviation 0.02.
struct Graded {
    shape: &'static [usize],
    strongest: f64,
    share: f64,
    /// The outliers are uniform in this range.
    range: [f64; 2],
}

impl Graded {
    /// The errors of the robust fit and of least squares.
    fn errors(&self, seed: u64) -> Result<[f64; 2]> {
        let mut random = Random::new(seed);
        let factors = self.shape.iter().map(|&size| random.normal_matrix(size, 3));
        let factors = factors.collect::<Result<_, _>>()?;
        let low: Tensor = Cp::new(vec![self.strongest, 1.0, 1.0], factors)?.reconstruct()?;
        let [least, most] = self.range;
        let x = Tensor::from_fn(self.shape, |index| {
            let outlier = least + (most - least) * random.uniform();
            low[index] + 0.02 * random.normal() + f64::from(random.uniform() < self.share) * outlier
        })?;
        let error = |model: Cp| -> Result<f64> {
            Ok(distance(model.reconstruct()?.view(), low.view())? / low.view().norm())
        };
        let plain = Cp::params(3).restarts(0).tolerance(1e-5).fit(x.view())?;
        Ok([
            error(RobustPca::params(3).fit(x.view())?.model)?,
            error(plain.model)?,
        ])
    }
}

fn weak_components(context: &Context, outcome: &mut Outcome) -> Result<()> {
    const CUBE: &[usize] = &[30, 30, 30];
    const MATRIX: &[usize] = &[150, 80];
    let graded = |shape, strongest, share, range| Graded {
        shape,
        strongest,
        share,
        range,
    };
    let settings = [
        graded(CUBE, 5.0, 0.0, [0.0, 0.0]),
        graded(CUBE, 5.0, 0.3, [-50.0, 50.0]),
        graded(CUBE, 5.0, 0.3, [0.0, 50.0]),
        graded(MATRIX, 5.0, 0.0, [0.0, 0.0]),
        graded(MATRIX, 5.0, 0.3, [-50.0, 50.0]),
        graded(MATRIX, 5.0, 0.3, [0.0, 50.0]),
        graded(MATRIX, 100.0, 0.05, [50.0, 50.0]),
    ];
    let seeds = context.full_or_quick(20, 1);
    let mut table = Table::new(
        format!(
            "Rank 3 with two weights of 1, under noise of 0.02: the seeds, of {seeds}, with an error below 0.01."
        ),
        [
            "shape",
            "strongest weight",
            "outliers",
            "from",
            "to",
            "robust",
            "least squares",
        ],
    );
    let mut fewest = seeds as usize;
    for setting in context.progress(&settings[..]) {
        let errors = (0..seeds).map(|seed| setting.errors(seed));
        let errors = errors.collect::<Result<Vec<_>>>()?;
        let [robust, plain] =
            [0, 1].map(|method| errors.iter().filter(|pair| pair[method] < 0.01).count());
        table.push(row![
            polyad_tensor_core::ShapeDisplay(setting.shape).to_string(),
            fixed(setting.strongest, 0),
            percent(setting.share, 0),
            fixed(setting.range[0], 0),
            fixed(setting.range[1], 0),
            robust,
            plain
        ]);
        fewest = fewest.min(robust);
    }
    outcome.table(table);
    outcome.at_least(
        "weak components are kept (the least share of seeds)",
        fewest as f64 / seeds as f64,
        0.95,
    );
    Ok(())
}

/// A woven cloth of rank 2, with a ring drawn on it and specks.
fn picture(outcome: &mut Outcome) -> Result<()> {
    let mut random = Random::new(0);
    let cloth = |i: &[usize]| 0.45 + 0.25 * (i[0] as f64 / 4.0).sin() * (i[1] as f64 / 7.0).cos();
    let is_ring = |i: &[usize]| ((i[0] as f64 - 48.0).hypot(i[1] as f64 - 48.0) - 32.0).abs() < 1.5;
    let x = Tensor::from_fn(&[96, 96], |i| {
        if is_ring(i) {
            1.0
        } else if random.uniform() < 0.1 {
            random.uniform()
        } else {
            cloth(i)
        }
    })?;
    let fit = RobustPca::params(2).fit(x.view())?;
    let parts = [
        x.clone(),
        fit.model.reconstruct()?,
        Tensor::from_fn(x.shape(), |i| 0.5 + fit.outliers[i])?,
        Cp::params(2).fit(x.view())?.model.reconstruct()?,
    ];
    let mut gallery = Gallery::new(
        "A pattern of rank 2, with a ring and specks on it.",
        ["data", "low rank", "outliers", "least squares"],
    );
    gallery.push(
        "",
        parts
            .iter()
            .map(|part| Picture::new(part.view()))
            .collect::<Result<Vec<_>>>()?,
    );
    outcome.gallery(gallery);
    outcome.at_most(
        "the pattern comes back (distance)",
        distance(parts[1].view(), Tensor::from_fn(x.shape(), cloth)?.view())?,
        1e-6,
    );
    Ok(())
}
