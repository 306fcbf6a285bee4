"""scikit-learn's side of the jobs of `shapes.py`, with its default solvers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from tuned_numpy import Array

# A fit, and the error of what it returns.
Run = tuple[Callable[[], Any], Callable[[Any], float]]


def pca(_: str, x: Array, rank: int) -> Run:
    """The error is the share of the variance that is left."""
    from sklearn.decomposition import PCA

    def error(model: Any) -> float:
        return float(1 - model.transform(x).var(axis=0).sum() / x.var(axis=0).sum())

    return lambda: PCA(rank, random_state=0).fit(x), error


def ica(_: str, x: Array, truth: Array, rank: int) -> Run:
    """The error is minus the mean correlation of a true source with its best match."""
    from sklearn.decomposition import FastICA

    def error(model: Any) -> float:
        correlations = np.corrcoef(truth.T, model.transform(x).T)[:rank, rank:]
        return float(-np.abs(correlations).max(axis=1).mean())

    return lambda: FastICA(rank, random_state=0).fit(x), error


def mixture(_: str, x: Array, y: Array, rank: int) -> Run:
    """One start. The error is the mean of -log p."""
    from sklearn.mixture import GaussianMixture

    peer = GaussianMixture(rank, covariance_type="spherical", random_state=0)
    return lambda: peer.fit(x), lambda model: -model.score(x)


def cca(_: str, x: Array, y: Array, x_test: Array, y_test: Array, rank: int) -> Run:
    """The error is minus the mean correlation of a pair of variates, on held-out rows."""
    from sklearn.cross_decomposition import CCA

    def error(model: Any) -> float:
        left, right = model.transform(x_test, y_test)
        return float(-np.diag(np.corrcoef(left.T, right.T), rank).mean())

    return lambda: CCA(rank).fit(x, y), error


def regression(peer: Any, x: Array, y: Array, x_test: Array, y_test: Array) -> Run:
    """The error is the RMSE on held-out rows."""

    def error(model: Any) -> float:
        return float(np.sqrt(np.mean((model.predict(x_test).ravel() - y_test.ravel()) ** 2)))

    return lambda: peer.fit(x, y), error


def ridge(_: str, **arrays: Array) -> Run:
    from sklearn.linear_model import Ridge

    return regression(Ridge(), **arrays)


def ridge_cv(_: str, **arrays: Array) -> Run:
    """The peer tries its three default ridges."""
    from sklearn.linear_model import RidgeCV

    return regression(RidgeCV(), **arrays)
