//! The known answers of the PAutomaC targets, and the largest alphabet of SPiCe.

use anyhow::Result;
use polyad_automata::{SequenceModel, StochasticWa};
use xtask::data::{Store, pautomac, spice};

fn problem(number: usize) -> Result<pautomac::Problem> {
    pautomac::Problem::read(&Store::from_env().folder(&pautomac::SET), number)
}

#[test]
#[ignore = "needs pautomac in POLYAD_DATA"]
fn each_target_has_mass_one_and_gives_its_solution_file() -> Result<()> {
    for number in pautomac::PROBLEMS {
        let problem = problem(number)?;
        assert!(
            (problem.target.total()? - 1.0).abs() < 1e-8,
            "problem {number}"
        );
        let values = problem
            .test
            .iter()
            .map(|string| problem.target.value(string))
            .collect::<Result<Vec<_>, _>>()?;
        let total: f64 = values.iter().sum();
        for (value, expected) in values.iter().zip(&problem.solution) {
            assert!(
                (value / total / expected - 1.0).abs() < 1e-8,
                "problem {number}"
            );
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs pautomac in POLYAD_DATA"]
fn targets_minimise_to_the_known_sizes() -> Result<()> {
    for (number, states) in [(3, 25), (7, 12), (12, 12), (14, 7), (24, 5), (45, 2)] {
        let target = problem(number)?.target;
        assert_eq!(target.minimize()?.states(), states, "problem {number}");
        assert_eq!(
            target.singular_value_form()?.0.states(),
            states,
            "problem {number}"
        );
    }
    Ok(())
}

#[test]
#[ignore = "needs pautomac in POLYAD_DATA"]
fn target_3_has_the_known_norm_and_singular_values() -> Result<()> {
    let target = problem(3)?.target;
    assert!((target.inner(&target)? - 0.020918538).abs() < 1e-9);
    for (value, expected) in target
        .singular_value_form()?
        .1
        .iter()
        .zip([0.19172144, 0.13993351, 0.09241148])
    {
        assert!((value - expected).abs() < 1e-8, "{value}, not {expected}");
    }
    Ok(())
}

#[test]
#[ignore = "needs spice in POLYAD_DATA"]
fn every_test_string_over_702_symbols_has_a_probability() -> Result<()> {
    let problem = spice::Problem::read(&Store::from_env().folder(&spice::SET), 13)?;
    let model = StochasticWa::params().rank(20).fit(&problem.train)?.model;
    assert_eq!(model.alphabet_size(), 702);
    assert!(
        model
            .predict(&problem.test)?
            .iter()
            .all(|log| log.is_finite())
    );
    Ok(())
}
