"""The roles that scikit-learn knows: transformers, regressors and classifiers."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import (
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)

from . import _polyad, _views
from ._arrays import Array, complete
from ._base import Estimator
from ._calls import Data, classified, full_array, to_json
from ._modes import Mode, comparable, modes_of


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """An estimator that maps each sample to `_n_features_out` numbers."""

    n_components_: int
    # scikit-learn's own would come first, and knows no `predict`.
    set_output = Estimator.set_output

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def transform(self, X: ArrayLike) -> Any:
        """Returns the coordinates or features of the samples `X`, with a row for each."""
        return self._transformed(self._rows(X))

    def _transformed(self, x: Data, options: dict[str, Any] | None = None) -> Any:
        """The answer to `transform`, flat and with its rows' labels if a table was asked for."""
        answer = self._ask("transform", options, X=x)
        form = getattr(self, "_sklearn_output_config", {}).get(
            "transform", get_config()["transform_output"]
        )
        values = answer["values"]
        if form == "default":
            return values
        flat = values.reshape(len(values), -1)
        rows = self._modes_of(answer, x)[0]
        return _views.frame(flat, [rows, Mode()]) if form == "pandas" else flat


class Predictor(RegressorMixin, Estimator):
    """A regressor whose data must be complete."""

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Returns the R² of the predictions for `X` against `y`; 1 is best."""
        y, weights = in_order_of(X, y, sample_weight)
        return super().score(X, complete(y, "y"), complete(weights, "sample_weight"))


class Classifier(ClassifierMixin, Estimator):
    """A classifier whose data must be complete."""

    def _samples(self, X: Any) -> Data:
        """Later samples as an input."""
        return self._rows(X)

    @property
    def classes_(self) -> Array:
        """The labels of the classes, in the order of the columns of `predict_proba`."""
        return np.asarray(self._schema.get("classes") or range(self.report_["class_count"]))

    def predict(self, X: Any) -> Any:
        """Returns the likeliest class of each sample."""
        return self._predicted("predict", X=self._samples(X))

    def predict_proba(self, X: Any) -> Any:
        """Returns probabilities, with a row for each sample and a column for each of `classes_`."""
        return self._predicted("probabilities", X=self._samples(X))

    def evaluate(self, X: Any, y: ArrayLike) -> dict[str, Any]:
        """Returns the measures of `polyad score` on the samples `X` and their classes `y`.

        The baseline always predicts the commonest class of the training data.
        """
        return self._ask("score", X=self._samples(X), y=classified(y))

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Returns the accuracy: the share of the samples whose class is predicted correctly."""
        y, weights = in_order_of(X, y, sample_weight)
        return super().score(X, complete(y, "y"), complete(weights, "sample_weight"))


def in_order_of(X: Any, *others: Any) -> list[Any]:
    """Each of `others` with its rows paired with the samples of `X`, as a fit would pair them."""
    samples = next(iter(modes_of(X)), Mode())
    paired = []
    for other in others:
        own = comparable(samples, next(iter(modes_of(other)), Mode()))
        rows = None
        if samples.labels is not None and own.labels is not None:
            rows = _polyad.pair(to_json([samples.to_json(), own.to_json()]))
        paired.append(other if rows is None else np.asarray(other)[rows])
    return paired


def targets(X: Any, y: ArrayLike) -> Data:
    """One value for each of the strings or pictures `X`, in their order."""
    return full_array(in_order_of(X, y)[0], "y")
