//! Latent variable models, on samples whose moments are exactly those of a planted model, and on
//! random ones.

mod clusters;
mod mixtures;
mod sources;
mod topics;

use polyad_moments::LatentSums;
use polyad_moments::tensor_core::Matrix;
use polyad_moments::tensor_core::passes::{Plan, Step, Update};

fn config(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        failure_persistence: None,
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        ..Default::default()
    }
}

#[track_caller]
fn assert_fails<T>(result: polyad_moments::Result<T>, cause: &str) {
    let message = result.err().expect("it should fail").to_string();
    assert!(message.contains(cause), "{message}");
}

/// For each row of `truth`, the nearest row of `found`; and the largest such distance.
fn nearest(truth: &Matrix, found: &Matrix) -> (Vec<usize>, f64) {
    let distance = |i: usize, j: usize| {
        truth
            .row(i)
            .iter()
            .zip(found.row(j))
            .map(|(a, b)| (a - b).powi(2))
            .sum::<f64>()
            .sqrt()
    };
    let matches = Vec::from_iter((0..truth.rows()).map(|i| {
        (0..found.rows())
            .min_by(|&a, &b| distance(i, a).total_cmp(&distance(i, b)))
            .unwrap()
    }));
    let worst = matches
        .iter()
        .enumerate()
        .map(|(i, &j)| distance(i, j))
        .fold(0.0, f64::max);
    (matches, worst)
}

fn through_json<T: serde::Serialize + serde::de::DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

/// Runs `plan` as a cluster would: each batch into its own sums, which travel both ways.
fn distributed<P: Plan<Statistics = LatentSums>, Batch: Copy>(
    mut plan: P,
    batches: &[Batch],
) -> P::Output
where
    LatentSums: Update<Batch, Error = polyad_moments::Error>,
{
    loop {
        let mut total = plan.start();
        for &batch in batches.iter().rev() {
            let mut sums = through_json(&plan.start());
            Update::update(&mut sums, batch).unwrap();
            total.merge(&through_json(&sums)).unwrap();
        }
        match plan.step(total).unwrap() {
            Step::Again(next) => plan = next,
            Step::Done(output) => return output,
        }
    }
}
