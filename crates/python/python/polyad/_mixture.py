"""Gaussian mixtures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin

from ._arrays import Array, doubles
from ._base import Estimator
from ._calls import Data, array, full_array
from ._partitions import Job, partitions


def _weights(sample_weight: ArrayLike | None, count: int) -> Data | None:
    """One weight for each of `count` rows. A single number serves for all."""
    if sample_weight is None:
        return None
    weights = doubles(sample_weight, "sample_weight")
    if weights.shape not in ((), (count,)):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {count} samples")
    return array(np.broadcast_to(weights, count), like=sample_weight)


def _batch(x: Any, sample_weight: Any = None) -> dict[str, Any]:
    return {"X": full_array(x, "X"), "sample_weight": _weights(sample_weight, len(x))}


@dataclass(eq=False, repr=False)
class GaussianMixture(DensityMixin, Estimator):
    """Clusters as a mixture of Gaussians, by EM from the best of many starts.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(90, 2))
    >>> x[:30] += 10
    >>> polyad.GaussianMixture(2).fit(x).predict([[0, 0], [10, 10]]).tolist()
    [0, 1]
    """

    _name = "gmm"

    n_components: int | None = None
    covariance_type: str = "spherical"
    _: KW_ONLY
    init_params: str = "auto"
    n_restarts: int | None = None
    n_init: int | None = None
    views: Sequence[int] | None = None
    signed: bool = False
    max_iter: int = 1000
    tol: float = 1e-6
    random_state: int | None = 0
    verbose: bool = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn's checks take whatever has `predict_proba` and sparse input for a classifier.
        tags.input_tags.sparse = False
        return tags

    @property
    def n_components_tried_(self) -> Array:
        """The numbers of clusters that were tried. It is empty if the number was given."""
        return np.array(self.report_.get("components_tried", []), dtype=np.intp)

    @property
    def bic_(self) -> Array:
        """The BIC of each number of clusters that was tried; lower is better."""
        return np.array(self.report_.get("bic", []), dtype=float)

    def fit(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> GaussianMixture:
        """Fits the rows of `X`. A row of weight 3 counts as three copies of that row."""
        x = self._rows(X, reset=True)
        return self._fit(X=x, sample_weight=_weights(sample_weight, len(x.arrays["values"])))

    def _on_dask(self, X: Any, y: Any, sample_weight: Any = None) -> Job:
        return Job(partitions(X) if sample_weight is None else partitions(X, sample_weight), _batch)

    def fit_predict(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Any:
        """Fits the rows of `X`, and gives the likeliest component of each."""
        return self.fit(X, y, sample_weight).predict(X)

    def predict_proba(self, X: ArrayLike) -> Any:
        """The probability that each row came from each component."""
        return self._predicted("probabilities", X=self._rows(X))

    def predict(self, X: ArrayLike) -> Any:
        """The likeliest component of each row."""
        return self._predicted("predict", X=self._rows(X)).astype(np.intp)

    def score_samples(self, X: ArrayLike) -> Any:
        """The natural log of the density at each row."""
        return self._predicted("log_density", X=self._rows(X))

    def evaluate(self, X: ArrayLike) -> dict[str, Any]:
        """The mean `log_likelihood`, and as a baseline that of independent Gaussian columns."""
        return self._ask("score", X=self._rows(X))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def sample(self, n_samples: int = 1, random_state: int = 0) -> Any:
        """Draws `n_samples` random rows from the mixture."""
        return self._predicted("sample", {"count": n_samples, "random_state": random_state})

    def bic(self, X: ArrayLike) -> float:
        """The Bayesian information criterion on `X`; lower is better."""
        logs = self.score_samples(X)
        return float(self.report_["parameters"] * np.log(len(logs)) - 2 * logs.sum())

    def aic(self, X: ArrayLike) -> float:
        """Akaike's information criterion on `X`; lower is better."""
        return float(-2 * self.score_samples(X).sum() + 2 * self.report_["parameters"])
