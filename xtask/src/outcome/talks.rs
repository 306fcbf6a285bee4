//! The claims of the two talks whose methods Polyad implements.
//!
//! No verdict is recorded here: experiments measure evidence, and the report draws the verdicts.
//! The talks give no thresholds, so all experiments read their words by the same few bounds.

use super::Bound;

/// "Consistent": the log-log slope of the error against the sample size. The error must fall at
/// least half as fast as the `1/√N` of an ordinary estimator.
pub(crate) const CONSISTENT: Bound = Bound::AtMost(-0.25);
/// "Recovered" from a finite sample: the mean cosine between planted and estimated directions.
pub(crate) const RECOVERED: Bound = Bound::AtLeast(0.95);
/// "Learnt" from a finite sample: the relative squared error. A cosine of 0.95 leaves about this.
pub(crate) const LEARNT: Bound = Bound::AtMost(0.1);
/// "Recovered" from data without noise: the relative error.
pub(crate) const EXACT: Bound = Bound::AtMost(1e-6);

/// A talk, and what it claims.
pub(crate) struct Talk {
    pub(crate) speaker: &'static str,
    pub(crate) title: &'static str,
    pub(crate) claims: &'static [Claim],
}

/// A published claim. It may turn out false without failing the run.
#[derive(Debug, PartialEq)]
pub(crate) struct Claim {
    pub(crate) statement: &'static str,
    pub(crate) checked_by: CheckedBy,
}

#[derive(Debug, PartialEq)]
pub(crate) enum CheckedBy {
    /// The names of the experiments that must all give evidence before the claim can hold.
    Experiments(&'static [&'static str]),
    /// No experiment measures the claim. The text says what checks it instead, if anything does.
    NoExperiment(&'static str),
}

impl Claim {
    const fn measured(statement: &'static str, experiments: &'static [&'static str]) -> Self {
        Self {
            statement,
            checked_by: CheckedBy::Experiments(experiments),
        }
    }

    const fn unmeasured(statement: &'static str, remark: &'static str) -> Self {
        Self {
            statement,
            checked_by: CheckedBy::NoExperiment(remark),
        }
    }

    pub(crate) fn experiments(&self) -> &'static [&'static str] {
        match self.checked_by {
            CheckedBy::Experiments(names) => names,
            CheckedBy::NoExperiment(_) => &[],
        }
    }
}

pub(crate) const HOLRR_IS_CONSISTENT: Claim = Claim::measured(
    "HOLRR is statistically consistent.",
    &["regression-synthetic"],
);
pub(crate) const SAMPLE_EFFICIENCY: Claim = Claim::measured(
    "Using the tensor structure of the responses improves sample efficiency.",
    &["regression-synthetic"],
);
pub(crate) const IMAGES: Claim = Claim::measured(
    "Using the tensor structure generalises better when an image is reconstructed from noisy \
     measurements.",
    &["image-recovery"],
);
pub(crate) const FORECASTS: Claim = Claim::measured(
    "Using the tensor structure generalises better in forecasts of CCDS and METEO-UK.",
    &["meteo-uk", "ccds"],
);
pub(crate) const SPECTRAL_IS_CONSISTENT: Claim = Claim::measured(
    "Spectral learning of weighted automata is consistent.",
    &["wa-synthetic", "tree-automata"],
);
pub(crate) const VECTOR_SEQUENCES: Claim = Claim::measured(
    "Spectral learning extends to linear second-order RNNs over continuous vectors.",
    &["linear-2rnn"],
);
pub(crate) const NONLINEAR_AUTOMATA: Claim = Claim::measured(
    "On the Penn Treebank, non-linear automata beat spectral learning and EM, and in perplexity \
     an RNN too.",
    &["penn-treebank"],
);
pub(crate) const CIRCULAR_MINIMISATION: Claim = Claim::measured(
    "Graph weighted models over circular strings can be minimised.",
    &["graph-models"],
);

pub(crate) const TENSOR_RECOVERY: Claim = Claim::measured(
    "The spectral decomposition of a tensor recovers its components.",
    &["decompositions"],
);
pub(crate) const STEIN_IDENTITY: Claim = Claim::measured(
    "Cross-moments with a score function are mean derivatives: `E[y ⊗ Sₘ(x)] = E[∇ᵐ G(x)]`.",
    &["stein-identity"],
);
pub(crate) const GLM_MIXTURES: Claim = Claim::measured(
    "The third cross-moment decomposes into the weight vectors of a mixture of GLMs.",
    &["glm-mixture"],
);
pub(crate) const FIRST_LAYER: Claim = Claim::measured(
    "The third cross-moment decomposes into the first-layer weights of a neural network.",
    &["network-recovery"],
);
pub(crate) const SCORES_ARE_CRUCIAL: Claim = Claim::measured(
    "Score functions of a generative model of the inputs are crucial for learning conditional \
     models.",
    &["network-recovery", "mnist"],
);
pub(crate) const DISCRIMINATIVE_FEATURES: Claim = Claim::measured(
    "Decomposing the cross-moments gives discriminative features.",
    &["mnist", "mnist-patches"],
);
pub(crate) const BETTER_THAN_EM: Claim = Claim::measured(
    "Tensor decomposition performs better than EM and variational Bayes.",
    &["latent-models", "topics"],
);
pub(crate) const DICTIONARIES: Claim = Claim::measured(
    "Non-convex methods learn overcomplete dictionaries.",
    &["dictionary"],
);
pub(crate) const ROBUST_PCA: Claim = Claim::measured(
    "Non-convex robust PCA recovers a low-rank matrix, and extends to tensors.",
    &["robust-pca"],
);

/// Both talks, with their claims in the order of the report.
pub(crate) const TALKS: &[Talk] = &[
    Talk {
        speaker: "Guillaume Rabusseau",
        title: "Machine Learning with Tensors for Structured Data",
        claims: &[
            HOLRR_IS_CONSISTENT,
            SAMPLE_EFFICIENCY,
            IMAGES,
            FORECASTS,
            SPECTRAL_IS_CONSISTENT,
            VECTOR_SEQUENCES,
            NONLINEAR_AUTOMATA,
            CIRCULAR_MINIMISATION,
            Claim::unmeasured(
                "For matrix responses, the loss of HOLRR is at most 3 times the least possible.",
                "`cargo test` checks this theorem, in `holrr_is_within_p_plus_one_of_the_optimum`.",
            ),
            Claim::unmeasured(
                "A low multilinear rank gives a tighter generalisation bound.",
                "The bound itself is not measured.",
            ),
            Claim::unmeasured(
                "A function has a Hankel matrix of finite rank exactly if a weighted automaton \
                 computes it.",
                "`cargo test` checks the construction, in `exact_hankel_blocks_return_the_automaton`.",
            ),
            Claim::unmeasured(
                "Weighted automata generalise hidden Markov models.",
                "`cargo test` checks this theorem, in `imported_hmms_match_the_forward_algorithm`.",
            ),
            Claim::unmeasured(
                "On discrete symbols, weighted automata and linear second-order RNNs are equivalent.",
                "`cargo test` checks this theorem, in `one_hot_inputs_compute_the_automaton`.",
            ),
            Claim::unmeasured(
                "Graph weighted models include the automata on strings, trees and circular strings.",
                "`cargo test` checks this theorem, in `a_path_has_the_value_of_its_string`, \
                 `a_tree_has_the_value_of_its_tree_automaton` and \
                 `a_cycle_has_the_trace_of_its_matrices`.",
            ),
        ],
    },
    Talk {
        speaker: "Anima Anandkumar",
        title: "Tensor Methods for Feature Learning",
        claims: &[
            TENSOR_RECOVERY,
            STEIN_IDENTITY,
            GLM_MIXTURES,
            FIRST_LAYER,
            SCORES_ARE_CRUCIAL,
            DISCRIMINATIVE_FEATURES,
            BETTER_THAN_EM,
            DICTIONARIES,
            ROBUST_PCA,
            Claim::unmeasured(
                "Non-convex robust PCA has the guarantees of convex relaxation, at a lower cost.",
                "No convex method is compared.",
            ),
            Claim::unmeasured(
                "Score matching works for models that are not normalised.",
                "`cargo test` checks this, in `score_matching_recovers_a_double_well`.",
            ),
            Claim::unmeasured(
                "A denoising auto-encoder approximates the score function.",
                "`cargo test` checks this, in \
                 `an_auto_encoder_learns_the_score_of_the_smoothed_density`.",
            ),
            Claim::unmeasured(
                "Tensor decomposition scales to large data sets, and is embarrassingly parallel.",
                "The benchmarks in `docs/performance.md` measure large inputs and threads.",
            ),
        ],
    },
];

/// The claims of both talks.
pub(crate) fn claims() -> impl Iterator<Item = &'static Claim> {
    TALKS.iter().flat_map(|talk| talk.claims)
}
