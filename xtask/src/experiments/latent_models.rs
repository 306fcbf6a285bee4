//! Mixtures and independent components from moments, against EM.

use anyhow::Result;
use polyad_moments::{Ica, MixtureStart, Pca, SphericalMixture};
use polyad_tensor_core::{Matrix, Random};

use crate::measure::{largest, median, smallest, timed};
use crate::outcome::{Bound, Outcome, Table, fixed, row, talks};
use crate::recovery::{Tally, cosines, matching, on_sphere};
use crate::{Context, Experiment};

pub(super) const EXPERIMENT: Experiment = Experiment {
    name: "latent-models",
    title: "Latent variable models from moments",
    protocol: "A mixture has unit variance, means uniform on a sphere of radius R, and \
               Dirichlet(5) weights. A run succeeds if every mean is found within R/4; all starts \
               get up to 100 steps of EM. The three views have 20 columns each and 5 components, \
               with skewed noise. The sources are five Laplace and five uniform ones. The signed \
               mixture takes 0.15 of a narrow Gaussian out of a wide one, in 3 dimensions.",
    data: &[],
    run,
};

fn exponential(random: &mut Random) -> f64 {
    -(1.0 - random.uniform()).ln()
}

fn plant(size: usize, count: usize, radius: f64, random: &mut Random) -> Result<SphericalMixture> {
    let shares =
        Vec::from_iter((0..count).map(|_| (0..5).map(|_| exponential(random)).sum::<f64>()));
    Ok(SphericalMixture::new(
        shares
            .iter()
            .map(|share| share / shares.iter().sum::<f64>())
            .collect(),
        on_sphere(count, size, radius, random)?,
        vec![1.0; count],
    )?)
}

/// The largest distance from a planted mean to its match.
fn worst(truth: &Matrix, found: &SphericalMixture) -> f64 {
    let nearness = |i: usize, j: usize| {
        -truth
            .row(i)
            .iter()
            .zip(found.means().row(j))
            .map(|(a, b)| (a - b).powi(2))
            .sum::<f64>()
            .sqrt()
    };
    largest(
        matching(truth.rows(), found.means().rows(), nearness)
            .iter()
            .map(|pair| -pair.1),
    )
}

fn run(context: &Context) -> Result<Outcome> {
    let mut outcome = Outcome::new();
    starts(context, &mut outcome)?;
    consistency(context, &mut outcome)?;
    Ok(outcome)
}

fn starts(context: &Context, outcome: &mut Outcome) -> Result<()> {
    const STARTS: [(&str, MixtureStart); 4] = [
        ("default", MixtureStart::Auto),
        ("moments", MixtureStart::Moments),
        ("k-means", MixtureStart::KMeans),
        ("random", MixtureStart::Random),
    ];
    let (settings, runs) = context.full_or_quick(
        (vec![(50, 10, 2.5, 20_000), (100, 30, 6.0, 30_000)], 10),
        (vec![(50, 10, 6.0, 10_000)], 2),
    );
    let mut table = Table::new(
        format!("Successes in {runs} runs, and the mean steps and time."),
        ["d", "k", "R", "N", "start", "successes", "steps", "time"],
    );
    for (size, count, radius, samples) in context.progress(settings) {
        let mut tallies = [Tally::default(); 4];
        for seed in 0..runs as u64 {
            let truth = plant(size, count, radius, &mut Random::new(seed))?;
            let x = truth.sample(samples, 100 + seed)?;
            for (tally, (_, start)) in tallies.iter_mut().zip(STARTS) {
                let (fit, time) = timed(|| {
                    SphericalMixture::params(count)
                        .start(start)
                        .max_steps(100)
                        .seed(200 + seed)
                        .fit(x.view())
                })?;
                let succeeds = worst(truth.means(), &fit.model) < radius / 4.0;
                tally.add(succeeds, fit.steps, time);
            }
        }
        for (
            (name, _),
            Tally {
                successes,
                steps,
                time,
            },
        ) in STARTS.into_iter().zip(tallies)
        {
            table.push(row![
                size,
                count,
                fixed(radius, 1),
                samples,
                name,
                successes,
                steps / runs,
                time / runs as u32
            ]);
        }
        let [_, moments, k_means, random] = tallies.map(|tally| runs - tally.successes);
        outcome.evidence(
            &talks::BETTER_THAN_EM,
            format!("{count} Gaussians: failed runs of EM from the moments, against its best other start"),
            moments as f64,
            Bound::Below(k_means.min(random) as f64),
        );
        for ((name, _), Tally { successes, .. }) in STARTS.into_iter().zip(tallies).take(2) {
            outcome.at_least(
                format!(
                    "d = {size}, k = {count}, R = {radius}: the share of successes from the {name}"
                ),
                successes as f64 / runs as f64,
                0.9,
            );
        }
    }
    outcome.table(table);
    Ok(())
}

/// The error of the moments alone, and of a baseline, for one seed and this many samples.
type Attempt = fn(usize, &mut Random) -> Result<[f64; 2]>;

fn spherical(count: usize, random: &mut Random) -> Result<[f64; 2]> {
    let truth = plant(20, 5, 3.0, random)?;
    against_k_means(
        SphericalMixture::params(5),
        truth.means(),
        &truth.sample(count, 7)?,
    )
}

fn three_views(count: usize, random: &mut Random) -> Result<[f64; 2]> {
    let means = on_sphere(5, 60, 4.0, random)?;
    let x = Matrix::from_fn(count, 60, |i, j| {
        means[[i % 5, j]] + (exponential(random) - 1.0) * [0.3, 2.5][usize::from(j % 10 == 0)]
    })?;
    against_k_means(SphericalMixture::params(5).views([20; 3]), &means, &x)
}

fn signed(count: usize, _: &mut Random) -> Result<[f64; 2]> {
    let truth = SphericalMixture::new(
        vec![1.15, -0.15],
        Matrix::from_fn(2, 3, |c, j| f64::from(c == 1 && j == 0))?,
        vec![2.0, 0.8],
    )?;
    against_k_means(
        SphericalMixture::params(2).signed(true),
        truth.means(),
        &truth.sample(5 * count, count as u64)?,
    )
}

fn against_k_means(
    params: polyad_moments::SphericalMixtureParams,
    means: &Matrix,
    x: &Matrix,
) -> Result<[f64; 2]> {
    let baseline = SphericalMixture::params(means.rows())
        .start(MixtureStart::KMeans)
        .max_steps(0)
        .fit(x.view())?
        .model;
    Ok([
        worst(
            means,
            &params
                .start(MixtureStart::Moments)
                .max_steps(0)
                .fit(x.view())?
                .model,
        ),
        worst(means, &baseline),
    ])
}

fn sources(count: usize, random: &mut Random) -> Result<[f64; 2]> {
    let mixing = random.normal_matrix(10, 10)?;
    let x = Matrix::from_fn(count, 10, |_, j| {
        if j < 5 {
            exponential(random) - exponential(random)
        } else {
            4.0 * random.uniform()
        }
    })?
    .view()
    .matmul(mixing.view())?;
    let error = |rows: &Matrix| (1.0 - smallest(cosines(&mixing, rows)).powi(2)).sqrt();
    Ok([
        error(Ica::params().fit(x.view())?.model.mixing()),
        error(&Pca::params().fit(x.view())?.components().t().to_matrix()),
    ])
}

fn consistency(context: &Context, outcome: &mut Outcome) -> Result<()> {
    let (sizes, seeds) = context.full_or_quick(([3000, 50_000], 3), ([1500, 30_000], 1));
    let headings = [
        "model".into(),
        "error".into(),
        format!("N = {}", sizes[0]),
        format!("N = {}", sizes[1]),
        "baseline".into(),
        "its error".to_owned(),
    ];
    let mut table = Table::new(
        format!(
            "The worst component without EM, as the median of {seeds} seeds. The baseline has the \
             larger sample, and the signed mixture five times as many."
        ),
        headings,
    );
    let models: [(&str, &str, &str, Attempt); 4] = [
        ("spherical", "distance", "k-means", spherical),
        ("three views", "distance", "k-means", three_views),
        ("signed", "distance", "k-means", signed),
        ("ICA", "sine", "PCA", sources),
    ];
    for (name, measure, baseline, attempt) in models {
        let errors = |size| {
            (0..seeds)
                .map(|seed| attempt(size, &mut Random::new(seed)))
                .collect::<Result<Vec<_>>>()
                .map(|runs| [0, 1].map(|arm| median(runs.iter().map(|run| run[arm]))))
        };
        let few = errors(sizes[0])?;
        let many = errors(sizes[1])?;
        table.push(row![
            name,
            measure,
            fixed(few[0], 4),
            fixed(many[0], 4),
            baseline,
            fixed(many[1], 4)
        ]);
        outcome.at_most(
            format!("{name}: the error falls as samples grow (ratio)"),
            many[0] / few[0],
            0.6,
        );
    }
    outcome.table(table);
    Ok(())
}
