"""Regression and classification from tensor inputs, with weights of low CP rank."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ._arrays import Array, complete
from ._base import Estimator
from ._calls import Data, array, classified
from ._folds import with_listed_folds
from ._roles import Classifier, Predictor

__all__ = ["CPClassifier", "CPRegressor"]

Self = TypeVar("Self", bound="CPWeighted")


@dataclass(eq=False, repr=False)
class CPWeighted(Estimator):
    rank: int | None = None
    alpha: float | None = None
    _: KW_ONLY
    standardize: bool | None = None
    cv: Any = None
    split: str = "auto"
    max_iter: int = 1000
    tol: float = 1e-6
    random_state: int | None = 0
    verbose: bool = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _targets(self, y: ArrayLike) -> Data:
        """`y` as an input, after scikit-learn's checks."""
        raise NotImplementedError

    def fit(self: Self, X: ArrayLike, y: ArrayLike, *, groups: ArrayLike | None = None) -> Self:
        """Fits `y` to inputs of any order. `groups` is passed to the splitter in `cv`."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        targets = self._targets(y)
        inputs = {"X": self._rows(X, reset=True), "y": targets}
        params = with_listed_folds(self._params(), X, y, groups)
        return self._fit_as(self._name, params, inputs)

    @property
    def coef_(self) -> Array:
        check_is_fitted(self)
        weights = np.moveaxis(self._native.arrays(True)[-1]["values"], -1, 0)
        return weights if is_classifier(self) or self.report_["response_shape"] else weights[0]


@dataclass(eq=False, repr=False)
class CPRegressor(Predictor, CPWeighted):
    """Regression from images, spectra or other tensors to numbers, with weights of low CP rank.

    If the true weights are of low rank, it needs far fewer samples than a regression on the
    flattened inputs. Cross-validation chooses `rank` and `alpha` unless they are given.

    Examples
    --------
    >>> images = np.random.default_rng(0).normal(size=(150, 16, 16))
    >>> brightness = images[:, 4:9, 2:6].sum(axis=(1, 2))
    >>> model = polyad.CPRegressor(1).fit(images[:100], brightness[:100])
    >>> round(model.score(images[100:], brightness[100:]), 3)
    1.0
    """

    _name = "cp-regressor"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _targets(self, y: ArrayLike) -> Data:
        checked = check_array(complete(y, "y"), input_name="y", ensure_2d=False, allow_nd=True)
        return array(checked, np.float64, like=y)

    def predict(self, X: ArrayLike) -> Any:
        """The responses for new inputs."""
        return self._predicted("predict", X=self._rows(X))

    def evaluate(self, X: ArrayLike, y: ArrayLike) -> dict[str, Any]:
        """The RMSE, MAE and R² of the predictions, and the RMSE of the mean training response."""
        return self._ask("score", X=self._rows(X), y=self._targets(y))

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The mean R² of the responses."""
        if sample_weight is None:
            r2 = self.evaluate(X, y)["mean_r2"]
            return np.nan if r2 is None else r2
        return super().score(X, y, sample_weight)


@dataclass(eq=False, repr=False)
class CPClassifier(Classifier, CPWeighted):
    """Logistic regression from images, spectra or other tensors, with weights of low CP rank.

    With two classes the model has one output, the log-odds of the second class. With more, it has
    an output for each. Cross-validation chooses `rank` and `alpha` unless they are given.

    Examples
    --------
    >>> images = np.random.default_rng(0).normal(size=(40, 6, 8))
    >>> images[::2, 0] += 2
    >>> polyad.CPClassifier().fit(images, ["lit", "dark"] * 20).predict(images[:2]).tolist()
    ['lit', 'dark']
    """

    _name = "cp-classifier"

    def _targets(self, y: ArrayLike) -> Data:
        checked = validate_data(self, y=complete(y, "y"))
        check_classification_targets(checked)
        return classified(checked, like=y)
