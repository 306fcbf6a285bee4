"""Linear maps of rows, and sparse codes."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from ._arrays import Array, complete
from ._calls import Data, array, full_array
from ._roles import Transformer

__all__ = ["CCA", "ICA", "PCA", "DictionaryLearning"]

Self = TypeVar("Self", bound="Invertible")


class Invertible(Transformer):
    def fit(self: Self, X: ArrayLike, y: None = None) -> Self:
        """Fits the rows of `X`. `y` is ignored."""
        return self._fit(X=self._rows(X, reset=True))

    def inverse_transform(self, X: ArrayLike) -> Any:
        """Maps the coordinates or codes `X` back to samples."""
        return self._predicted("inverse_transform", X=full_array(X, "X"))

    def evaluate(self, X: ArrayLike) -> dict[str, Any]:
        """The measures that `polyad score` prints for the rows of `X`, beside their baseline."""
        return self._ask("score", X=self._rows(X))


@dataclass(eq=False, repr=False)
class PCA(Invertible):
    """Principal components: the orthonormal directions of greatest variance.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(200, 4)) * [9, 5, 0.1, 0.1]
    >>> polyad.PCA(0.95).fit_transform(x).shape
    (200, 2)
    """

    _name = "pca"

    n_components: int | float | None = None
    _: KW_ONLY
    whiten: bool = False

    @property
    def explained_variance_ratio_(self) -> Array:
        """Each component's share of the total variance."""
        return self.explained_variance_ / self.total_variance_

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The share of the variance of `X`, about the training mean, that the components keep."""
        return self.evaluate(X)["explained"]


@dataclass(eq=False, repr=False)
class ICA(Invertible):
    """Independent components of unit variance, from the fourth cumulant.

    Examples
    --------
    >>> sources = np.random.default_rng(0).laplace(size=(2000, 2))
    >>> found = polyad.ICA().fit_transform(sources @ [[1.0, 2], [3, 1]])
    >>> bool(abs(np.corrcoef(found.T, sources.T)[0, 2:]).max() > 0.99)
    True
    """

    _name = "ica"

    n_components: int | None = None
    _: KW_ONLY
    refine: bool = True
    max_iter: int = 200
    random_state: int | None = 0
    verbose: bool = False

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean magnitude of the excess kurtosis of the sources of `X`; 0 is Gaussian."""
        return self.evaluate(X)["mean_kurtosis"]


@dataclass(eq=False, repr=False)
class DictionaryLearning(Invertible):
    """A dictionary of atoms, such that each sample is a combination of a few of them.

    There may be more atoms than columns. `transform` gives the sparse codes.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x = rng.normal(size=(300, 1)) * rng.normal(size=(3, 5))[rng.integers(3, size=300)]
    >>> polyad.DictionaryLearning(3, n_nonzero_coefs=1).fit(x).error_ < 1e-6
    True
    """

    _name = "dictionary"

    n_components: int = 1
    _: KW_ONLY
    n_nonzero_coefs: int | None = None
    init: str = "moments"
    max_iter: int = 20
    random_state: int | None = 0
    verbose: bool = False

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The share of the sum of squares of `X` that its codes explain; 1 is best."""
        return 1 - self.evaluate(X)["error"] ** 2


@dataclass(eq=False, repr=False)
class CCA(Transformer):
    """Canonical correlation analysis: the directions along which two views of samples agree most.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(100, 3))
    >>> polyad.CCA().fit(x, x[:, 0] - x[:, 2]).correlations_.round(6)
    array([1.])
    """

    _name = "cca"

    n_components: int | None = None
    _: KW_ONLY
    alpha: float = 0.0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _second(self, y: ArrayLike) -> Data:
        if y is None:
            raise ValueError("CCA requires y to be passed, but the target y is None")
        values = check_array(complete(y, "y"), ensure_2d=False, allow_nd=True, input_name="y")
        return array(values, like=y)

    def fit(self, X: ArrayLike, y: ArrayLike) -> CCA:
        """Fits the paired rows of two views."""
        return self._fit(X=self._rows(X, reset=True), y=self._second(y))

    def transform(self, X: ArrayLike, y: ArrayLike | None = None) -> Any:
        """The canonical variates of `X`, or with `y` of both views, in the row order of `X`."""
        x = self._rows(X)
        first = self._transformed(x)
        if y is None:
            return first
        return first, self._ask("second_view", X=x, y=self._second(y))["values"]

    def fit_transform(self, X: ArrayLike, y: ArrayLike) -> Any:
        """Fits both views, and gives the variates of both, as scikit-learn does."""
        return self.fit(X, y).transform(X, y)

    def evaluate(self, X: ArrayLike, y: ArrayLike) -> dict[str, Any]:
        """The `correlations` of the pairs of variates, and the correlation expected by chance."""
        return self._ask("score", X=self._rows(X), y=self._second(y))

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The mean correlation of the pairs of variates."""
        return float(np.mean(self.evaluate(X, y)["correlations"]))
