//! Second-order RNNs and vector-valued automata, against planted models.

mod multitask;
mod rnn2;

fn config(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        failure_persistence: None,
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        ..Default::default()
    }
}

#[track_caller]
fn assert_fails<T>(result: polyad_automata::Result<T>, cause: &str) {
    let message = result.err().expect("it should fail").to_string();
    assert!(message.contains(cause), "{message}");
}
