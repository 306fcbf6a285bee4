"""With nothing set, each estimator takes small real tables, and is as good as the simplest peer."""

import numpy as np
import polyad
import pytest
from sklearn import datasets, mixture
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import ShuffleSplit, cross_val_score
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline


def table(name):
    return getattr(datasets, f"load_{name}")(return_X_y=True)


def held_out(model, x, y, splits=3):
    folds = ShuffleSplit(splits, test_size=0.3, random_state=0)
    return cross_val_score(model, x, y, cv=folds, error_score="raise").mean()


@pytest.mark.parametrize("kind", ["spherical", "diag", "full"])
@pytest.mark.parametrize(("name", "count"), [("iris", 2), ("wine", 4), ("breast_cancer", 2)])
def test_a_mixture_is_as_likely_as_several_starts_of_scikit_learn(name, count, kind):
    x, _ = table(name)
    peer = mixture.GaussianMixture(count, covariance_type=kind, n_init=4, random_state=0).fit(x)
    model = polyad.GaussianMixture(count, kind).fit(x)
    assert model.score(x) > peer.score(x) - 0.005
    assert model.covariances_.shape == peer.covariances_.shape
    assert model.bic(x) - model.aic(x) == pytest.approx(peer.bic(x) - peer.aic(x))


@pytest.mark.parametrize("seed", range(5))
def test_full_covariances_find_the_species_of_iris(seed):
    x, species = table("iris")
    labels = polyad.GaussianMixture(3, "full", random_state=seed).fit_predict(x)
    assert adjusted_rand_score(labels, species) > 0.9


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_a_subspace_keeps_what_linear_discriminants_keep(name):
    x, y = table(name)
    after = LinearDiscriminantAnalysis()
    model = make_pipeline(polyad.SteinSubspace(y.max()), after)
    peer = make_pipeline(LinearDiscriminantAnalysis(), NearestCentroid())
    assert held_out(model, x, y, splits=1) > held_out(peer, x, y, splits=1) - 0.025


@pytest.mark.parametrize("activation", ["tanh", "relu"])
@pytest.mark.parametrize("name", ["iris", "wine", "diabetes"])
def test_a_network_is_no_worse_than_a_line(name, activation):
    x, y = table(name)
    model = polyad.TwoLayerNetwork(activation=activation)
    assert held_out(model, x, y) > held_out(LinearRegression(), x, y) - 0.02


@pytest.mark.parametrize("name", ["iris", "diabetes"])
def test_more_regressions_than_the_moments_show_are_fitted(name):
    x, y = table(name)
    assert (
        polyad.GLMMixture(2).fit(x, y).score(x, y) > LinearRegression().fit(x, y).score(x, y) - 0.05
    )


@pytest.mark.parametrize(("name", "atoms"), [("iris", 2), ("iris", 8), ("wine", 13), ("digits", 9)])
def test_a_dictionary_codes_as_well_as_the_svd(name, atoms):
    x, _ = table(name)
    model = polyad.DictionaryLearning(atoms).fit(x)
    values = np.linalg.svd(x, compute_uv=False)
    assert model.error_ <= np.linalg.norm(values[model.n_nonzero_coefs_ :]) / np.linalg.norm(values)


@pytest.mark.parametrize("seed", range(3))
def test_more_columns_than_samples_give_what_they_share(seed):
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=220)
    x, y = (np.outer(shared, rng.normal(size=n)) + rng.normal(size=(220, n)) for n in (35, 25))
    few, others = slice(20), slice(20, None)
    variates = polyad.CCA().fit(x[few], y[few]).transform(x[others], y[others])
    assert np.corrcoef(variates[0][:, 0], variates[1][:, 0])[0, 1] > 0.8
    subspace = polyad.SteinSubspace().fit(x[few], shared[few])
    assert abs(np.corrcoef(subspace.transform(x[others])[:, 0], shared[others])[0, 1]) > 0.8
    for model in (polyad.TwoLayerNetwork(), polyad.GLMMixture()):
        assert model.fit(x[few], shared[few]).score(x[others], shared[others]) > 0.7
    assert polyad.ICA().fit(x[few]).n_components_ == 10
    independent = -0.5 * (
        np.log(2 * np.pi * x[few].var(0)) + (x[others] - x[few].mean(0)) ** 2 / x[few].var(0)
    )
    assert polyad.ScoreFunction().fit(x[few]).score(x[others]) > independent.sum(1).mean()
