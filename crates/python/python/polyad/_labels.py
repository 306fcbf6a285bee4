"""How estimators of labelled samples take their labels: as numbers, as classes, or as either."""

from __future__ import annotations

import json
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from . import _polyad
from ._arrays import Array, complete
from ._calls import Data, array, classified, to_json
from ._partitions import fetch
from ._roles import Classifier, Transformer


class Labelled(Transformer):
    """Its labels are numbers."""

    _has_vector_labels = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _labels(self, checked: Array, y: ArrayLike) -> Data:
        """`y` as an input, given what scikit-learn's checks made of it."""
        return array(checked, np.float64, like=y)

    def _labelled(self, X: ArrayLike, y: ArrayLike) -> dict[str, Data]:
        """The checked samples and labels of a fit, by their ports."""
        checked = validate_data(self, y=complete(y, "y"), multi_output=self._has_vector_labels)
        return {"X": self._rows(X, reset=True), "y": self._labels(checked, y)}


class LabelledByEither(Labelled):
    """Floats and vectors are numbers, and any other labels are classes."""

    _has_vector_labels = True

    def _takes_for_numbers(self, y: Any) -> bool:
        return not self.as_classes and (y.dtype.kind == "f" or y.ndim > 1)

    def _labels(self, checked: Array, y: ArrayLike) -> Data:
        is_numbers = self._takes_for_numbers(checked)
        return super()._labels(checked, y) if is_numbers else classified(checked, like=y)

    def _search_sample(self, X: Any, y: Any) -> tuple[Any, ...]:
        """The rows of two Dask arrays that a search on one machine would look at."""
        seed = json.loads(to_json(self.random_state)) or 0
        return fetch(_polyad.search_rows(X.shape[0], math.prod(X.shape[1:]), seed), X, y)


class LabelledByClasses(Classifier, Labelled):
    """Its labels are classes, which it predicts."""

    def _labels(self, checked: Array, y: ArrayLike) -> Data:
        check_classification_targets(checked)
        return classified(checked, like=y)
