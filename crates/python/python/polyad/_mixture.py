"""Gaussian mixtures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin

from ._arrays import Array, doubles
from ._base import Estimator


def row_weights(sample_weight: ArrayLike, count: int) -> Array:
    """One weight for each of `count` rows. A single number serves for all."""
    weights = doubles(sample_weight, "sample_weight")
    if weights.ndim == 0:
        return np.full(count, weights.item())
    if weights.shape != (count,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {count} samples")
    return weights


class GaussianMixture(DensityMixin, Estimator):
    """Clusters as a mixture of Gaussians, by EM from the best of many starts.

    Parameters
    ----------
    n_components : int or None
        The number of clusters. With None, BIC chooses up to 100.
    covariance_type : "spherical", "diag" or "full"
        Whether a cluster has one variance, one for each column, or a covariance matrix. Only the
        last two are free of the columns' units.
    init_params : "auto", "moments", "kmeans" or "random"
        Where EM begins. "auto" compares the moments with several runs of k-means, and then tries
        to move clusters. "moments" alone needs a column for each cluster.
    n_init : int or None
        The number of k-means or random starts. With None, "auto" takes 3 to 18, the more the
        smaller the data, and the others take 1.
    views : three ints or None
        The widths of three runs of columns that are independent given the cluster. Spherical only.
    signed : bool
        Whether weights may be negative. There is then no EM. Spherical only.
    max_iter : int
        The most steps of EM on all samples. With 0, the result is the start.
    tol : float
        EM stops once its cycles raise the mean log-likelihood by less than this.

    Attributes
    ----------
    n_components_, weights_, means_, covariances_
        The mixture, in scikit-learn's shapes, with the heaviest cluster first.
    n_components_tried_, bic_
        The counts that were tried, and the criterion of each; lower is better. Both are empty if a
        count was given.
    n_strays_
        How many samples lay so far from all others that the fit left them out.
    spectrum_
        The eigenvalues of the second moment, if the moments were solved.
    n_iter_, stop_
        The steps of EM on all samples, and why they ended.
    """

    _method = "gmm"
    _kinds = ("spherical-mixture", "diagonal-mixture", "gaussian-mixture")
    # Tells the command that `predict` gives clusters, and not the density.
    _marks: ClassVar[dict[str, bool]] = {"clusters": True}

    def __init__(
        self,
        n_components: int | None = None,
        covariance_type: str = "spherical",
        *,
        init_params: str = "auto",
        n_init: int | None = None,
        views: Sequence[int] | None = None,
        signed: bool = False,
        max_iter: int = 1000,
        tol: float = 1e-6,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.init_params = init_params
        self.n_init = n_init
        self.views = views
        self.signed = signed
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> GaussianMixture:
        """Fits the rows of `X`. A row's weight counts as so many copies of it."""
        x = self._rows(X, reset=True)
        weights = {} if sample_weight is None else {"weights": row_weights(sample_weight, len(x))}
        return self._fit(dict(self._marks), x=x, **weights)

    def fit_predict(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Fits the rows of `X`, and gives the likeliest component of each."""
        return self.fit(X, y, sample_weight).predict(X)

    def predict_proba(self, X: ArrayLike) -> Array:
        """The posterior of each component."""
        return self._call("predict_proba", x=self._rows(X))

    def predict(self, X: ArrayLike) -> Array:
        """The likeliest component of each row."""
        return self.predict_proba(X).argmax(axis=1)

    def score_samples(self, X: ArrayLike) -> Array:
        """`log p` at each row."""
        return self._call("score_samples", x=self._rows(X))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def sample(self, n_samples: int = 1, random_state: int = 0) -> Array:
        """Draws rows."""
        return self._call("sample", n_samples=n_samples, random_state=random_state)

    def bic(self, X: ArrayLike) -> float:
        """The Bayesian information criterion on `X`; lower is better."""
        logs = self.score_samples(X)
        return float(self._call("n_parameters") * np.log(len(logs)) - 2 * logs.sum())

    def aic(self, X: ArrayLike) -> float:
        """Akaike's information criterion on `X`; lower is better."""
        return float(2 * self._call("n_parameters") - 2 * self.score_samples(X).sum())
