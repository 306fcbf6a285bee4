"""The same numbers as TensorLy and scikit-learn."""

import cases
import numpy as np
import polyad
import pytest
import tensorly as tl
from numpy.testing import assert_allclose
from sklearn import cross_decomposition, decomposition, kernel_ridge, linear_model
from tensorly import random as tl_random

rng = np.random.default_rng(1)
TENSOR = rng.standard_normal((3, 4, 1, 5))
X, Y = cases.X[:80] + 2, cases.Y[:80].reshape(80, -1)


@pytest.mark.parametrize("mode", range(4))
def test_products_and_unfoldings(mode):
    matrix = rng.standard_normal((2, TENSOR.shape[mode]))
    assert_allclose(polyad.unfold(TENSOR, mode), tl.unfold(TENSOR, mode))
    assert_allclose(
        polyad.mode_product(TENSOR, matrix, mode), tl.tenalg.mode_dot(TENSOR, matrix, mode)
    )
    assert_allclose(
        polyad.khatri_rao([matrix.T, Y[:3, :2]]), tl.tenalg.khatri_rao([matrix.T, Y[:3, :2]])
    )


@pytest.mark.parametrize(
    ("estimator", "draw", "expand"),
    [
        (polyad.CP(3), lambda: tl_random.random_cp((4, 5, 6), 3, random_state=0), tl.cp_to_tensor),
        (
            polyad.Tucker([2, 3, 2]),
            lambda: tl_random.random_tucker((4, 5, 6), [2, 3, 2], random_state=0),
            tl.tucker_to_tensor,
        ),
        (
            polyad.TensorTrain([2, 3]),
            lambda: tl_random.random_tt((4, 5, 6), [1, 2, 3, 1], random_state=0),
            tl.tt_to_tensor,
        ),
    ],
)
def test_decompositions_convert_both_ways(estimator, draw, expand):
    theirs = draw()
    converted = type(estimator).from_tensorly(theirs)
    assert_allclose(converted.reconstruct(), expand(theirs), atol=1e-12)
    assert converted.get_params() == estimator.get_params()
    assert_allclose(expand(estimator.fit(expand(theirs)).to_tensorly()), expand(theirs), atol=1e-8)


@pytest.mark.parametrize("intercept", [False, True])
def test_ridge(intercept):
    weights = rng.random(80)
    ours, theirs = (
        kind(3.0, fit_intercept=intercept).fit(X, Y, weights)
        for kind in (polyad.Ridge, linear_model.Ridge)
    )
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-10)
    assert_allclose(ours.predict(cases.X), theirs.predict(cases.X), atol=1e-10)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_kernel_ridge(kernel):
    params = {"alpha": 0.5, "kernel": kernel, "gamma": 0.3, "degree": 2, "coef0": 1.5}
    ours, theirs = polyad.Ridge(fit_intercept=False, **params), kernel_ridge.KernelRidge(**params)
    assert_allclose(ours.fit(X, Y).predict(cases.X), theirs.fit(X, Y).predict(cases.X), atol=1e-8)


@pytest.mark.parametrize("whiten", [False, True])
def test_pca(whiten):
    ours, theirs = (kind(3, whiten=whiten).fit(Y) for kind in (polyad.PCA, decomposition.PCA))
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)
    assert_allclose(ours.transform(Y), theirs.transform(Y), atol=1e-9)


def test_cca():
    ours = polyad.CCA(2).fit(X, Y)
    theirs = cross_decomposition.CCA(2, tol=1e-16, max_iter=10**5).fit_transform(X, Y)
    for pair in range(2):
        correlations = np.corrcoef(
            [variates[:, pair] for variates in (*theirs, *ours.transform(X, Y))]
        )
        assert_allclose(correlations[0, 1], ours.correlations_[pair], atol=1e-8)
        assert_allclose(np.abs([correlations[0, 2], correlations[1, 3]]), 1, atol=1e-8)
