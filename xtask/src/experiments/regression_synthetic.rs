//! Planted low-rank regressions: error against sample size, and under structured noise.

use std::time::Duration;

use anyhow::Result;
use polyad_io::plot::{Chart, Series};
use polyad_regression::{Fit, Holrr, Kernel, Params, Ridge, Rrr, Subspaces};
use polyad_tensor_core::{Matrix, Random, Tensor, mode_product, mode_products, vector};

use crate::measure::{largest, log_slope, mean, smallest, timed};
use crate::outcome::{Best, Bound, Cell, Outcome, Table, fixed, row, talks};
use crate::{Context, Experiment};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "regression-synthetic",
    title: "Learning planted coefficients",
    protocol: "Responses are 10×10×10, and the coefficients have a Gaussian core of ranks \
               (6,4,4,8) and Gaussian factors, scaled to one unit of squared norm for each \
               response. They act on 10 standard normal inputs or, for quadratic data, on the 25 \
               products of 5, which the models see through the kernel (x·z)². There is no \
               intercept. Ridges and ranks are cross-validated, but under structured noise the \
               ranks are the true ones and the ridge is 0.001. Errors are RMSE on 200 new inputs \
               without noise; the baseline predicts zero.",
    data: &[],
    run,
};

const RANKS: [usize; 4] = [6, 4, 4, 8];
const SIDE: usize = 10;
const SIZES: [usize; 5] = [20, 40, 100, 400, 1600];
const NAMES: [&str; 5] = ["ridge", "RRR", "HOLRR", "fitted", "refined"];
const RIDGE: usize = 0;
const RRR: usize = 1;
const HOLRR: usize = 2;
const REFINED: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Data {
    Linear,
    Quadratic,
    /// White noise of deviation 0.1, plus noise in a fixed subspace of ranks (2,2,2).
    Structured,
}

/// A Gaussian core times Gaussian factors for the modes from `first` on, with mean square `power`.
fn low_rank(
    random: &mut Random,
    core: &[usize],
    first: usize,
    sizes: &[usize],
    power: f64,
) -> Result<Tensor> {
    let factor = |(mode, &size): (usize, &usize)| random.normal_matrix(size, core[mode]);
    let factors: Vec<Matrix> = (first..).zip(sizes).map(factor).collect::<Result<_, _>>()?;
    let x = mode_products(
        random.normal_tensor(core)?.view(),
        &(first..)
            .zip(factors.iter().map(Matrix::view))
            .collect::<Vec<_>>(),
    )?;
    let scale = (power * x.len() as f64).sqrt() / x.view().norm();
    Ok(x.rescale(scale)?)
}

type Estimator<'a> = dyn Fn() -> polyad_regression::Result<Fit> + 'a;

/// One estimator's results, or their means over seeds.
#[derive(Clone, Copy, Default)]
struct Errors {
    test: f64,
    /// Against the noisy training responses.
    train: f64,
    seconds: f64,
}

/// One kind of data at one noise and size.
struct Setting {
    data: Data,
    noise: f64,
    size: usize,
}

impl Setting {
    /// Training inputs and responses, then test ones.
    fn draw(&self, seed: u64) -> Result<[Tensor; 4]> {
        let mut random = Random::new(seed);
        let is_quadratic = self.data == Data::Quadratic;
        let (inputs, features) = if is_quadratic { (5, 25) } else { (10, 10) };
        let w = low_rank(
            &mut random,
            &RANKS,
            0,
            &[features, SIDE, SIDE, SIDE],
            1.0 / features as f64,
        )?;
        let mut sample = |count| -> Result<(Tensor, Tensor)> {
            let x: Tensor = random.normal_tensor(&[count, inputs])?;
            let feature = |i, j| {
                if is_quadratic {
                    x[[i, j / inputs]] * x[[i, j % inputs]]
                } else {
                    x[[i, j]]
                }
            };
            let y = mode_product(
                w.view(),
                Matrix::from_fn(count, features, feature)?.view(),
                0,
            )?;
            Ok((x, y))
        };
        let (fresh, truth) = sample(200)?;
        let (x, mut y) = sample(self.size)?;
        let white = if self.data == Data::Structured {
            0.1
        } else {
            self.noise
        };
        y.as_mut_slice()
            .iter_mut()
            .for_each(|value| *value += white * random.normal());
        if self.data == Data::Structured {
            vector::add_scaled(
                y.as_mut_slice(),
                self.noise,
                low_rank(&mut random, &[self.size, 2, 2, 2], 1, &[SIDE; 3], 1.0)?.as_slice(),
            );
        }
        Ok([x, y, fresh, truth])
    }

    fn params<E>(&self, params: Params<E>) -> Params<E> {
        match self.data {
            Data::Linear => params.intercept(false),
            Data::Quadratic => params.intercept(false).kernel(Kernel::Polynomial {
                degree: 2,
                gamma: Some(1.0),
                coef0: 0.0,
            }),
            Data::Structured => params.intercept(false).ridge(1e-3),
        }
    }

    /// The baseline's test error, and the errors of each estimator.
    fn measure(&self, seed: u64) -> Result<(f64, Vec<Errors>)> {
        let [x, y, fresh, truth] = self.draw(seed)?;
        let x = x.view();
        let y = y.view();
        let is_given = self.data == Data::Structured;
        let rrr = self.params(if is_given {
            Rrr::params().rank(RANKS[0])
        } else {
            Rrr::params()
        });
        let holrr = || {
            self.params(if is_given {
                Holrr::params().ranks(RANKS)
            } else {
                Holrr::params()
            })
        };
        let fits: [&Estimator; 5] = [
            &|| self.params(Ridge::params()).fit(x, y),
            &|| rrr.fit(x, y),
            &|| holrr().subspaces(Subspaces::Responses).fit(x, y),
            &|| holrr().subspaces(Subspaces::Fitted).fit(x, y),
            &|| holrr().refine(true).fit(x, y),
        ];
        let errors = |fit: &Estimator| -> Result<Errors> {
            let (Fit { model, .. }, time) = timed(fit)?;
            Ok(Errors {
                test: model.score(fresh.view(), truth.view())?.rmse,
                train: model.score(x, y)?.rmse,
                seconds: time.as_secs_f64(),
            })
        };
        Ok((
            truth.view().norm() / (truth.len() as f64).sqrt(),
            fits.into_iter().map(errors).collect::<Result<_>>()?,
        ))
    }
}

/// A setting, and the means over its seeds.
struct Row {
    setting: Setting,
    baseline: f64,
    errors: Vec<Errors>,
}

impl Row {
    fn new(setting: Setting, seeds: u64) -> Result<Self> {
        let runs = (0..seeds)
            .map(|seed| setting.measure(seed))
            .collect::<Result<Vec<_>>>()?;
        let average = |e: usize, value: fn(Errors) -> f64| {
            mean(runs.iter().map(|(_, errors)| value(errors[e])))
        };
        let errors = |e| Errors {
            test: average(e, |x| x.test),
            train: average(e, |x| x.train),
            seconds: average(e, |x| x.seconds),
        };
        Ok(Self {
            setting,
            baseline: mean(runs.iter().map(|&(baseline, _)| baseline)),
            errors: (0..NAMES.len()).map(errors).collect(),
        })
    }

    fn cells(&self, cell: impl Fn(&Errors) -> Cell) -> Vec<Cell> {
        let name = match self.setting.data {
            Data::Linear => "linear",
            Data::Quadratic => "quadratic",
            Data::Structured => "structured noise",
        };
        row![name, fixed(self.setting.noise, 1), self.setting.size]
            .into_iter()
            .chain(self.errors.iter().map(cell))
            .collect()
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let linear = SIZES.map(|size| (Data::Linear, 1.0, size)).into_iter();
    let other_noises = [(0.1, 20), (0.1, 100), (3.0, 20), (3.0, 100)]
        .map(|(noise, size)| (Data::Linear, noise, size));
    let quadratic = SIZES[..3].iter().map(|&size| (Data::Quadratic, 1.0, size));
    let structured = SIZES[1..4]
        .iter()
        .map(|&size| (Data::Structured, 1.0, size));
    let seeds = context.full_or_quick(5, 1);
    let mut rows = Vec::new();
    for (data, noise, size) in context.progress(
        linear
            .chain(other_noises)
            .chain(quadratic)
            .chain(structured)
            .collect::<Vec<_>>(),
    ) {
        // One draw of the noise's subspace varies a lot, and those fits are cheap.
        rows.push(Row::new(
            Setting { data, noise, size },
            if data == Data::Structured { 20 } else { seeds },
        )?);
    }

    let mut outcome = Outcome::new();
    let headings = || ["data", "noise", "N"].into_iter().chain(NAMES);
    let caption = format!(
        "Test RMSE, as the mean of {seeds} seeds (20 under structured noise). HOLRR is as \
         published; \"fitted\" and \"refined\" are its options."
    );
    let mut errors = Table::new(caption, headings().chain(["zero"]));
    let mut times = Table::new("Fitting times, search included.", headings());
    for row in &rows {
        errors.push(
            row.cells(|errors| fixed(errors.test, 4))
                .into_iter()
                .chain([fixed(row.baseline, 3)]),
        );
        times.push(row.cells(|errors| Duration::from_secs_f64(errors.seconds).into()));
    }
    outcome.table(errors.best_in_rows(Best::Lowest, 3..3 + NAMES.len()));
    outcome.charts("Under noise of deviation 1.", &charts(&rows), 2)?;
    outcome.table(times);
    evidence(&rows, &mut outcome);
    check(&rows, &mut outcome);
    Ok(outcome)
}

/// The rows of `data` under noise of deviation 1, by rising size.
fn curve(rows: &[Row], data: Data) -> impl Iterator<Item = &Row> {
    rows.iter()
        .filter(move |row| row.setting.data == data && row.setting.noise == 1.0)
}

/// The squared error on new noisy responses, less that on the training ones.
fn gap(errors: &Errors) -> f64 {
    1.0 + errors.test.powi(2) - errors.train.powi(2)
}

fn charts(rows: &[Row]) -> Vec<Chart> {
    let chart = |title, label, data, value: fn(&Errors) -> f64| {
        let line = |e: usize| {
            Series::line(
                NAMES[e],
                curve(rows, data).map(|row| (row.setting.size as f64, value(&row.errors[e]))),
            )
            .markers()
        };
        (0..NAMES.len()).map(line).fold(
            Chart::new(title)
                .x_label("samples")
                .y_label(label)
                .log_x()
                .log_y(),
            Chart::series,
        )
    };
    vec![
        chart("Linear data", "test RMSE", Data::Linear, |errors| {
            errors.test
        }),
        chart(
            "Test less training error, linear data",
            "difference of mean squares",
            Data::Linear,
            gap,
        ),
        chart("Quadratic data", "test RMSE", Data::Quadratic, |errors| {
            errors.test
        }),
        chart(
            "Structured noise",
            "test RMSE",
            Data::Structured,
            |errors| errors.test,
        ),
    ]
}

fn evidence(rows: &[Row], outcome: &mut Outcome) {
    for (noise, data) in [("white", Data::Linear), ("structured", Data::Structured)] {
        let large = curve(rows, data).filter(|row| row.setting.size >= 100);
        outcome.evidence(
            &talks::HOLRR_IS_CONSISTENT,
            format!("{noise} noise: the log-log slope of HOLRR's error from N = 100 on"),
            log_slope(large.map(|row| (row.setting.size as f64, row.errors[HOLRR].test))),
            talks::CONSISTENT,
        );
    }
    // Structured noise already counts against consistency, and is not the talk's model of noise.
    let white = rows
        .iter()
        .filter(|row| row.setting.data != Data::Structured);
    let ratio =
        |row: &Row| row.errors[HOLRR].test / smallest([RIDGE, RRR].map(|e| row.errors[e].test));
    outcome.evidence(
        &talks::SAMPLE_EFFICIENCY,
        "white noise: HOLRR's error over the better of ridge and RRR, in the worst setting",
        largest(white.map(ratio)),
        Bound::Below(1.0),
    );
}

fn check(rows: &[Row], outcome: &mut Outcome) {
    let at = |data, size, e: usize| {
        curve(rows, data)
            .find(|row| row.setting.size == size)
            .map_or(
                Errors {
                    test: f64::NAN,
                    ..Errors::default()
                },
                |row| row.errors[e],
            )
    };
    let slope =
        (at(Data::Linear, 1600, HOLRR).test / at(Data::Linear, 100, HOLRR).test).ln() / 16f64.ln();
    outcome.close_to(
        "under white noise HOLRR's error falls as 1/√N (log-log slope)",
        slope,
        -0.5,
        0.08,
    );
    let gaps = [HOLRR, RIDGE].map(|e| gap(&at(Data::Linear, 40, e)));
    outcome.at_most(
        "its gap between test and training error is a fraction of ridge's (N = 40)",
        gaps[0] / gaps[1],
        0.3,
    );
    let white = rows
        .iter()
        .filter(|row| row.setting.data != Data::Structured);
    outcome.at_most(
        "under white noise HOLRR always beats RRR (largest ratio)",
        largest(white.map(|row| row.errors[HOLRR].test / row.errors[RRR].test)),
        1.0,
    );
    outcome.at_most(
        "structured noise, N = 100: refined HOLRR (test RMSE)",
        at(Data::Structured, 100, REFINED).test,
        0.18,
    );
    outcome.at_least(
        "there the published subspaces lose to ridge (ratio)",
        at(Data::Structured, 100, HOLRR).test / at(Data::Structured, 100, RIDGE).test,
        1.0,
    );
}
