//! What holds for the table of every estimator.

use std::collections::HashSet;

use polyad_catalog::registry::ESTIMATORS;
use polyad_catalog::{Call, Face, Flag, is_usage};

#[test]
fn names_and_flags_are_distinct_and_relations_name_real_rows() {
    let mut estimators = HashSet::new();
    for estimator in ESTIMATORS {
        assert!(estimators.insert(estimator.name), "{}", estimator.name);
        let mut names = HashSet::new();
        let mut flags = HashSet::new();
        let mut related = Vec::new();
        for param in estimator.params() {
            assert!(
                names.insert(param.name),
                "{} {}",
                estimator.name,
                param.name
            );
            if let Flag::Own(flag) = param.flag {
                assert!(flags.insert(flag), "{} --{flag}", estimator.name);
            }
            related.extend(param.excludes.iter().chain(&param.requires));
        }
        for port in estimator.ports {
            names.insert(port.name);
            assert!(
                port.flag.is_none_or(|flag| flags.insert(flag)),
                "{}",
                estimator.name
            );
            related.extend(port.excludes.iter().chain(&port.requires));
        }
        // A row that estimators share may name one that only some of them have.
        let is_known = |name: &str| {
            let mut params = ESTIMATORS.iter().flat_map(|estimator| estimator.params());
            let mut ports = ESTIMATORS.iter().flat_map(|estimator| estimator.ports);
            params.any(|param| param.name == name) || ports.any(|port| port.name == name)
        };
        assert!(
            related.into_iter().all(|name: &&str| is_known(name)),
            "{}",
            estimator.name
        );
    }
}

#[test]
fn every_default_is_valid_and_an_unknown_key_is_refused() {
    for estimator in ESTIMATORS
        .iter()
        .filter(|estimator| !estimator.class.is_empty())
    {
        estimator.settle(&mut Call::new(Face::Python)).unwrap();
        let error = estimator
            .settle(&mut Call::new(Face::Python).with_param("rnak", 2))
            .unwrap_err();
        assert!(
            is_usage(&error) && error.to_string().contains("\"rnak\""),
            "{error}"
        );
    }
}
