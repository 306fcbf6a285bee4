"""Linear maps of rows, and sparse codes."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, doubles, floats
from ._base import Transformer

Self = TypeVar("Self", bound="Invertible")


class Invertible(Transformer):
    def fit(self: Self, X: ArrayLike, y: None = None) -> Self:
        """Fits the rows of `X`. `y` is ignored."""
        return self._fit(x=self._rows(X, reset=True))

    def inverse_transform(self, X: ArrayLike) -> Array:
        """The samples of these coordinates."""
        return self._call("inverse_transform", x=doubles(X, "X"))


class PCA(Invertible):
    """Principal components. By default, all whose variance is not zero.

    Fitted: `components_`, `mean_`, `explained_variance_`, `explained_variance_ratio_`.
    """

    _method, _kinds = "pca", ("pca",)
    explained_variance_: Array
    total_variance_: float

    def __init__(
        self,
        n_components: int | None = None,
        *,
        whiten: bool = False,
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten

    @property
    def explained_variance_ratio_(self) -> Array:
        """Each component's share of the total variance."""
        return self.explained_variance_ / self.total_variance_


class ICA(Invertible):
    """Independent components of unit variance, from the fourth cumulant.

    Fitted: `components_`, `mixing_`, `mean_`, `spectrum_`, `n_iter_`, `stop_`.
    """

    _method, _kinds = "ica", ("ica",)

    def __init__(
        self,
        n_components: int | None = None,
        *,
        max_iter: int = 200,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose


class DictionaryLearning(Invertible):
    """Atoms, possibly more than columns, of which `n_nonzero_coefs` make up each sample.

    `init` is "random", or "moments", which compete with a start at the principal directions.

    Fitted: `components_`, `error_`, `spectrum_`, `n_iter_`, `stop_`.
    """

    _method, _kinds = "dictionary", ("dictionary",)

    def __init__(
        self,
        n_components: int = 1,
        *,
        n_nonzero_coefs: int | None = None,
        init: str = "moments",
        max_iter: int = 20,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_nonzero_coefs = n_nonzero_coefs
        self.init = init
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose


class CCA(Transformer):
    """Canonical correlation analysis, with the ridge `alpha` on each view's covariance.

    With 0, only so few samples that correlations of 1 would be certain get a ridge.

    Fitted: `correlations_`, `x_rotations_`, `y_rotations_`.
    """

    _method, _kinds = "cca", ("cca",)

    def __init__(
        self,
        n_components: int | None = None,
        *,
        alpha: float = 0.0,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> CCA:
        """Fits the paired rows of two views."""
        x, second = self._checked(X, y=y, reset=True, multi_output=True, ensure_min_samples=2)
        return self._fit(x=floats(x, np.float64), y=floats(second, np.float64))

    def transform(self, X: ArrayLike, y: ArrayLike | None = None) -> Any:
        """The variates of `X`, or those of both views."""
        first = self._call("transform", x=self._rows(X))
        return first if y is None else (first, self._call("transform_y", x=doubles(y, "y")))

    def fit_transform(self, X: ArrayLike, y: ArrayLike) -> Any:
        """Fits both views, and gives the variates of both, as scikit-learn does."""
        return self.fit(X, y).transform(X, y)
