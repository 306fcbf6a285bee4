//! The command on real data, against the figures of independent implementations.

use xtask::data::{Store, meteo_uk};
use xtask::forecast::{Windows, standardise};

use crate::shell::Shell;

#[test]
#[ignore = "needs POLYAD_DATA"]
fn weather_forecasts_have_the_reference_errors() {
    let weather = meteo_uk::read(&Store::from_env().folder(&meteo_uk::SET))
        .unwrap()
        .series;
    let split = Windows::new(standardise(weather).unwrap().view(), 3, 5)
        .unwrap()
        .chronological()
        .unwrap();
    let shell = Shell::new();
    shell.save("x.npy", &split.train.x);
    shell.save("y.npy", &split.train.y);
    shell.save("new.npy", &split.test.x);
    for (method, expected) in [
        ("ridge", 0.62954136),
        ("rrr --rank 10", 0.62217353),
        ("holrr --ranks 10,3,4,3", 0.63726633),
    ] {
        shell.run(&format!("fit {method} x.npy y.npy --ridge 100 -o m.polyad"));
        shell.run("predict m.polyad new.npy -o p.npy");
        let error = split.rmse(&shell.load("p.npy")).unwrap();
        assert!((error - expected).abs() < 1e-6, "{method}: {error}");
    }
}
