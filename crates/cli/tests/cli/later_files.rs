//! A model reads later files in the way that it read its training files.

use polyad_tensor_core::Tensor;

use crate::shell::Shell;

#[test]
fn a_model_remembers_the_value_that_stands_for_a_gap() {
    let shell = Shell::new();
    let entry = |at: &[usize]| match (at[0] + 2 * at[1] + 3 * at[2]) % 7 {
        0 => 0.0,
        _ => at.iter().map(|&index| index as f64 + 1.0).product(),
    };
    shell.save("x.npy", &Tensor::from_fn(&[6, 5, 4], entry).unwrap());
    shell.run("fit cp x.npy --rank 1 --missing-value 0 -o model.polyad");
    let error = |line: &str| shell.json(line)["error"].as_f64().unwrap();
    assert!(error("score model.polyad x.npy") < 1e-2);
    assert!(error("score model.polyad x.npy --missing-value nan") > 0.1);

    // A score of 0 is no gap.
    shell.save("scores.npy", &Tensor::<f64>::zeros(&[1, 1]).unwrap());
    shell.run("transform model.polyad scores.npy --inverse -o back.npy");
    assert_eq!(shell.load("back.npy").view().norm(), 0.0);
}

#[test]
fn a_forecaster_remembers_the_columns_of_an_event_log() {
    let shell = Shell::new();
    let mut log = "date,clerk,shop\n".to_owned();
    for day in 1..=28 {
        for sale in 0..4 + day % 3 {
            let shop = ["north", "south"][sale % 2];
            log += &format!("2024-02-{day:02},clerk{sale},{shop}\n");
        }
    }
    shell.write("log.csv", log);
    shell.run("fit holrr --series log.csv --modes date,shop --lags 3 -o model.polyad");
    let forecast = shell.run("predict model.polyad log.csv");
    assert!(forecast.contains("2024-02-29"), "{forecast}");
    assert_eq!(
        forecast,
        shell.run("predict model.polyad log.csv --modes date,shop")
    );
}
