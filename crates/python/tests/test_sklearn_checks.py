"""scikit-learn's own checks, on every regressor and transformer of rows."""

import polyad
from sklearn.utils.estimator_checks import parametrize_with_checks

# The checks fit a few dozen random samples, whose higher moments are noise, and are rightly
# refused. Estimators that can start elsewhere are checked from there.
ESTIMATORS = [
    polyad.Ridge(),
    polyad.Ridge(kernel="rbf", gamma=0.1, alpha=0.01),
    polyad.RRR(2),
    polyad.HOLRR(),
    polyad.HOLRRCV(),
    polyad.TwoLayerNetwork(init="random", max_iter=20),
    polyad.GLMMixture(),
    polyad.SteinClassifier(),
    polyad.PCA(),
    polyad.CCA(),
    polyad.ICA(),
    polyad.DictionaryLearning(2, init="random"),
    polyad.ScoreFunction(alpha=1e-6),
    polyad.SteinFeatures(),
    polyad.SteinSubspace(),
    polyad.GaussianMixture(),
    polyad.LatentDirichletAllocation(2, init="random"),
    polyad.TopicTree(1),
    polyad.CP(1),
    polyad.Tucker(max_error=1e-3),
]

# Each check that an estimator is known to fail, with the reason.
WORDING = "it refuses the input, but not in scikit-learn's words"
NO_SIGNAL = "the labels are random, and it refuses to give directions that are all noise"
EXCEPTIONS = {
    "HOLRR": {"check_fit2d_1sample": WORDING},
    "HOLRRCV": {
        "check_fit2d_1sample": WORDING,
        "check_sample_weight_equivalence_on_dense_data": "`cv` is a number, not a list of splits",
    },
    "LatentDirichletAllocation": {"check_fit2d_1feature": WORDING},
    "TopicTree": {
        "check_fit2d_1sample": WORDING,
        "check_fit2d_1feature": WORDING,
        "check_transformer_n_iter": "each split has steps of its own, so there is no one count",
    },
    "Tucker": {"check_transformer_n_iter": "a start that is exact needs no sweep"},
    "SteinSubspace": {
        f"check_{name}": NO_SIGNAL
        for name in """dict_unchanged dont_overwrite_parameters dtype_object estimators_dtypes
        estimators_fit_returns_self estimators_nan_inf estimators_overwrite_params
        f_contiguous_array_estimator fit2d_1feature fit2d_predict1d fit_check_is_fitted
        fit_idempotent fit_score_takes_y methods_sample_order_invariance methods_subset_invariance
        n_features_in n_features_in_after_fitting readonly_memmap_input""".split()
    },
}


@parametrize_with_checks(
    ESTIMATORS,
    expected_failed_checks=lambda estimator: EXCEPTIONS.get(type(estimator).__name__, {}),
)
def test_check(estimator, check):
    check(estimator)
