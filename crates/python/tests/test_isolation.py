"""An estimator holds one whole model, fitted with the settings that it shows."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import cases
import dask.array as da
import numpy as np
import pandas as pd
import polyad
import polyad.dask
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone


@pytest.fixture
def hasty_threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.parametrize(
    ("estimator", "data"), [case[:2] for case in cases.CASES], ids=lambda item: type(item).__name__
)
def test_a_fit_that_is_interrupted_at_its_end_changes_nothing(estimator, data, monkeypatch):
    adopt = type(estimator)._adopt

    def interrupted(*args):
        adopt(*args)
        raise KeyboardInterrupt

    for model in (clone(estimator), clone(estimator).fit(*data)):
        before = dict(vars(model))
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(type(estimator), "_adopt", interrupted)
            model.fit(*data)
        assert vars(model).keys() == before.keys()
        assert all(vars(model)[name] is value for name, value in before.items())


def test_a_failed_fit_keeps_the_names_and_the_classes():
    x = pd.DataFrame(cases.X, columns=list("abcd"))
    model = polyad.SteinClassifier(4).fit(x, np.array(["no", "yes"])[cases.CLASSES])
    expected = model.predict(x)
    with pytest.raises(ValueError):
        model.fit(x[list("dcb")], np.full(len(x), "all"))
    assert_array_equal(model.predict(x), expected)


def test_a_new_fit_leaves_no_attribute_of_the_old():
    model = pickle.loads(pickle.dumps(polyad.ScoreFunction("mixture").fit(cases.CLUSTERS)))
    assert hasattr(model, "weights_")
    assert not hasattr(model.set_params(score_model="gaussian").fit(cases.CLUSTERS), "weights_")


def test_a_prediction_during_a_fit_is_of_one_model(hasty_threads):
    # The same rule under two numberings, so that one model's classes make the other's wrong.
    x = cases.X[:300]
    labellings = [np.array(names)[cases.CLASSES[:300]] for names in (["a", "b"], ["z", "y"])]
    answers = [polyad.SteinClassifier(4).fit(x, y).predict(x).tolist() for y in labellings]
    model = polyad.SteinClassifier(4).fit(x, labellings[0])
    with ThreadPoolExecutor(4) as threads:
        fits = threads.submit(lambda: [model.fit(x, y) for y in labellings * 10])
        while not fits.done():
            assert model.predict(x).tolist() in answers
        assert fits.result()[0] is model


def test_batches_from_several_threads_all_count(hasty_threads):
    model = polyad.Ridge()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(model.partial_fit, np.split(cases.X, 20), np.split(cases.Y, 20)))
    assert_allclose(model.coef_, polyad.Ridge().fit(cases.X, cases.Y).coef_, atol=1e-10)


@pytest.mark.parametrize(
    ("estimator", "data", "name"),
    [
        (polyad.ScoreFunction(n_units=3), (cases.X,), "n_units"),
        (polyad.ScoreFunction("auto_encoder", alpha=0.1), (cases.X,), "alpha"),
        (polyad.SteinSubspace(n_score_components=2), (cases.X, cases.BENT), "n_score_components"),
        (polyad.SpectralWA(n_symbols=9), (cases.TEXTS,), "n_symbols"),
    ],
)
def test_a_setting_without_effect_is_refused(estimator, data, name):
    with pytest.raises(ValueError, match=name):
        estimator.fit(*data)


def test_a_mixture_of_scores_takes_its_ridge():
    plain, wide = (polyad.ScoreFunction("mixture", alpha=alpha).fit(cases.X) for alpha in (0, 1))
    assert_allclose(np.diag(wide.covariances_[0]), 2 * np.diag(plain.covariances_[0]), rtol=1e-3)


def test_unknown_chunk_sizes_are_refused_with_the_remedy():
    x = da.from_array(cases.X, (1000, 4))
    kept = x[x[:, 0] > 0]
    with pytest.raises(ValueError, match=r"compute_chunk_sizes\(\)"):
        polyad.dask.fit(polyad.Ridge(), kept, kept[:, 0])
    # One array needs no sizes.
    mean = polyad.dask.fit(polyad.GaussianMixture(1), kept).means_[0]
    assert_allclose(mean, kept.mean(axis=0).compute())
