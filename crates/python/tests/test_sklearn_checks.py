"""scikit-learn's own checks, on every regressor and transformer of rows."""

import polyad
from sklearn.utils.estimator_checks import parametrize_with_checks

ESTIMATORS = [
    polyad.Ridge(),
    polyad.Ridge(kernel="rbf", gamma=0.1, alpha=0.01),
    polyad.RRR(2),
    polyad.HOLRR(),
    polyad.HOLRRCV(),
    polyad.CPRegressor(),
    polyad.CPClassifier(),
    polyad.TwoLayerNetwork(),
    polyad.GLMMixture(),
    polyad.SteinClassifier(),
    polyad.PCA(),
    polyad.CCA(),
    polyad.ICA(),
    polyad.DictionaryLearning(2),
    polyad.ScoreFunction(),
    polyad.SteinFeatures(),
    polyad.PatchFeatures(),
    polyad.PatchClassifier(),
    polyad.SteinSubspace(),
    polyad.GaussianMixture(),
    polyad.GaussianMixture(2, "diag"),
    polyad.GaussianMixture(2, "full"),
    polyad.LatentDirichletAllocation(2, init="random"),
    polyad.TopicTree(1),
    polyad.CP(1),
    polyad.Tucker(max_error=1e-3),
]

# Each check that an estimator is known to fail, with the reason.
WORDING = "it refuses the input, but not in scikit-learn's words"
EXCEPTIONS = {
    "HOLRR": {"check_fit2d_1sample": WORDING},
    "HOLRRCV": {"check_fit2d_1sample": WORDING},
    "LatentDirichletAllocation": {"check_fit2d_1feature": WORDING},
    "TopicTree": {
        "check_fit2d_1sample": WORDING,
        "check_fit2d_1feature": WORDING,
        "check_transformer_n_iter": "the documents of the check have no split, and so no step",
    },
    "Tucker": {"check_transformer_n_iter": "a start that is exact needs no sweep"},
}


@parametrize_with_checks(
    ESTIMATORS,
    expected_failed_checks=lambda estimator: EXCEPTIONS.get(type(estimator).__name__, {}),
)
def test_check(estimator, check):
    check(estimator)
