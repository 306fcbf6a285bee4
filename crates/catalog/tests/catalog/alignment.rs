//! Later data in any order of modes and labels gives the answer of the data in the model's order.

use polyad_catalog::{Array, Call, Dataset, Face, Fitted, Input, Verb, pair_rows, registry};
use polyad_io::{Labels, Mode};
use polyad_tensor_core::{Tensor, distance};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const SHAPE: [usize; 3] = [5, 4, 3];

fn mode(name: &str, labels: Labels) -> Mode {
    Mode {
        name: Some(name.to_owned()),
        labels: Some(labels),
    }
}

fn text(labels: &[&str]) -> Labels {
    Labels::Text(labels.iter().map(|&label| label.to_owned()).collect())
}

fn modes() -> Vec<Mode> {
    vec![
        mode("year", Labels::Integers((2001..=2005).collect())),
        mode("gas", text(&["NO2", "O3", "CO", "SO2"])),
        mode("height", Labels::Numbers(vec![0.1, 0.2, 0.3])),
    ]
}

fn readings() -> Tensor {
    let entry = |at: &[usize]| ((1 + at[0] * 12 + at[1] * 3 + at[2]) as f64).powi(2).sin();
    Tensor::from_fn(&SHAPE, entry).unwrap()
}

fn call(x: Tensor, modes: Vec<Mode>) -> Call<'static> {
    Call::new(Face::Python).with_input(Input::memory("X", Array::from(x).with_modes(modes)))
}

/// A model that holds the readings exactly.
fn model() -> Fitted {
    let call = call(readings(), modes()).with_param("ranks", SHAPE.to_vec());
    Fitted::fit(registry::find("tucker").unwrap(), call)
        .unwrap()
        .0
}

fn transform(model: &Fitted, call: Call) -> (Tensor, Vec<Mode>) {
    let Dataset::Array(array) = model.answer(Verb::Transform, call).unwrap() else {
        panic!("coordinates are an array");
    };
    let modes = array.modes.clone();
    (array.read().unwrap().into_tensor().unwrap(), modes)
}

fn refusal(call: Call) -> String {
    format!("{:#}", model().answer(Verb::Transform, call).err().unwrap())
}

fn shuffled(len: usize) -> impl Strategy<Value = Vec<usize>> {
    Just(Vec::from_iter(0..len)).prop_shuffle()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(16),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_order_of_modes_and_labels_gives_the_same_answer(
        order in shuffled(3),
        picks in (shuffled(SHAPE[0]), shuffled(SHAPE[1]), shuffled(SHAPE[2])),
    ) {
        let mut x = readings();
        let mut names = modes();
        for (mode, picks) in [&picks.0, &picks.1, &picks.2].into_iter().enumerate() {
            x = x.view().take(mode, picks).unwrap();
            names[mode].labels = names[mode].labels.as_ref().map(|labels| labels.select(picks));
        }
        let years = names[0].clone();
        let x = x.view().permute(&order).unwrap().to_tensor().unwrap();
        let names = Vec::from_iter(order.iter().map(|&mode| names[mode].clone()));

        let model = model();
        let score = model.score(call(x.clone(), names.clone())).unwrap();
        prop_assert!(score["error"].as_f64().unwrap() < 1e-12);
        let (plain, _) = transform(&model, call(readings(), Vec::new()));
        let (found, found_modes) = transform(&model, call(x, names));
        let expected = plain.view().take(0, &picks.0).unwrap();
        prop_assert!(distance(found.view(), expected.view()).unwrap() < 1e-12);
        prop_assert_eq!(&found_modes[0], &years);
    }

    #[test]
    fn paired_rows_have_the_same_labels(order in shuffled(12)) {
        let samples = Labels::Integers((10..22).collect());
        let found = Labels::Text(samples.select(&order).to_strings());
        let rows = pair_rows("X", Some(&samples), "y", Some(&found)).unwrap();
        let rows = rows.unwrap_or_else(|| (0..12).collect());
        prop_assert_eq!(found.select(&rows).to_strings(), samples.to_strings());
    }
}

#[test]
fn what_cannot_be_aligned_is_named() {
    let with_gases = |gases: &[&str]| {
        let mut names = modes();
        names[1] = mode("gas", text(gases));
        let picks = Vec::from_iter((0..gases.len()).map(|index| index % SHAPE[1]));
        refusal(call(readings().view().take(1, &picks).unwrap(), names))
    };
    let renamed = with_gases(&["NO2", "O3", "CO", "PM10"]);
    assert!(
        renamed.contains("\"SO2\"") && renamed.contains("\"PM10\""),
        "{renamed}"
    );
    assert!(with_gases(&["NO2", "CO", "SO2"]).contains("\"O3\""));
    assert!(with_gases(&["NO2", "O3", "CO", "SO2", "PM10"]).contains("\"PM10\""));
    assert!(with_gases(&["O3", "NO2", "CO", "SO2", "CO"]).contains("\"CO\" names more than one"));

    let mut names = modes();
    names[2] = Mode {
        name: Some("depth".to_owned()),
        labels: None,
    };
    assert!(refusal(call(readings(), names)).contains("no mode \"height\""));
}

#[test]
fn a_label_that_the_data_lacks_is_a_gap_only_if_gaps_are_taken() {
    let part = || {
        let mut names = modes();
        names[1] = mode("gas", text(&["SO2", "NO2"]));
        call(readings().view().take(1, &[3, 0]).unwrap(), names)
    };
    assert!(model().score(part()).is_err());
    let score = model().score(part().with_param("missing", true)).unwrap();
    assert_eq!(score["observed"], 30);
    assert!(score["error"].as_f64().unwrap() < 1e-12);
}

#[test]
fn numbers_match_however_they_are_spelt() {
    let mut names = modes();
    names[2] = mode("height", Labels::Numbers(vec![0.1 + 0.2, 0.2, 0.1]));
    names[0] = mode("year", text(&["2001.0", "2002", "2003", "2004", "2.005e3"]));
    let x = readings().view().take(2, &[2, 1, 0]).unwrap();
    assert!(
        model().score(call(x, names)).unwrap()["error"]
            .as_f64()
            .unwrap()
            < 1e-12
    );
}

#[test]
fn a_sample_without_a_partner_is_named_and_counted_rows_pair_by_place() {
    let pair = |x: &Labels, y: &Labels| pair_rows("x.csv", Some(x), "y.csv", Some(y));
    let error = pair(&text(&["a", "b"]), &text(&["b", "c"]))
        .unwrap_err()
        .to_string();
    assert!(error.contains("y.csv has no \"a\""), "{error}");
    let error = pair(&text(&["a"]), &text(&["a", "c"]))
        .unwrap_err()
        .to_string();
    assert!(error.contains("x.csv has no \"c\""), "{error}");
    let from = |first: i64| Labels::Integers((first..first + 3).collect());
    assert_eq!(pair(&from(0), &from(1)).unwrap(), None);
}
