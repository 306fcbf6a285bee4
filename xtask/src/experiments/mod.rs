//! The experiments, one to a file.

mod ccds;
mod cp_rank;
mod cp_regression;
mod decompositions;
mod dictionary;
mod flights;
mod glm_mixture;
mod graph_models;
mod image_recovery;
mod latent_models;
mod linear_2rnn;
mod meteo_uk;
mod mnist;
mod mnist_patches;
mod multitask;
mod network_recovery;
mod parafac2;
mod parking;
mod pautomac;
mod penn_treebank;
mod regression_synthetic;
mod robust_pca;
mod stein_identity;
mod topics;
mod tree_automata;
mod treebank;
mod wa_synthetic;

use crate::Experiment;

/// Every experiment, in the order of the report.
pub const ALL: &[Experiment] = &[
    decompositions::EXPERIMENT,
    cp_rank::EXPERIMENT,
    parafac2::EXPERIMENT,
    parking::EXPERIMENT,
    flights::EXPERIMENT,
    image_recovery::EXPERIMENT,
    cp_regression::EXPERIMENT,
    regression_synthetic::EXPERIMENT,
    meteo_uk::EXPERIMENT,
    ccds::EXPERIMENT,
    wa_synthetic::EXPERIMENT,
    pautomac::EXPERIMENT,
    penn_treebank::EXPERIMENT,
    linear_2rnn::EXPERIMENT,
    tree_automata::EXPERIMENT,
    treebank::EXPERIMENT,
    graph_models::EXPERIMENT,
    multitask::EXPERIMENT,
    stein_identity::EXPERIMENT,
    network_recovery::EXPERIMENT,
    glm_mixture::EXPERIMENT,
    mnist::EXPERIMENT,
    mnist_patches::EXPERIMENT,
    latent_models::EXPERIMENT,
    topics::EXPERIMENT,
    dictionary::EXPERIMENT,
    robust_pca::EXPERIMENT,
];

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data;

    #[test]
    fn names_are_distinct_and_data_is_registered() {
        for (i, experiment) in ALL.iter().enumerate() {
            let name = experiment.name;
            assert!(ALL[..i].iter().all(|other| other.name != name), "{name}");
            for need in experiment.data {
                assert!(
                    data::ALL.iter().any(|set| set.name == need.set().name),
                    "{name}"
                );
            }
        }
    }
}
