"""How estimators of labelled samples take their labels: as numbers, as classes, or as either."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import check_classification_targets

from ._arrays import Array, floats, integers
from ._base import Classifier, Estimator


def _classes(y: Array) -> tuple[Array, dict[str, Array]]:
    classes, indices = np.unique(y, return_inverse=True)
    return classes, {"classes": integers(indices, "classes")}


class Labelled(Estimator):
    """Its labels are numbers."""

    _has_vector_labels = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _labels(self, y: Array) -> tuple[dict[str, Any], dict[str, Array]]:
        """The metadata of the labels, and their array."""
        return {}, {"y": floats(y, np.float64)}

    def _labelled(
        self, X: ArrayLike, y: ArrayLike
    ) -> tuple[Array, dict[str, Any], dict[str, Array]]:
        """The checked samples of a fit, the metadata of their labels, and the labels' array."""
        options = {
            "allow_nd": True,
            "ensure_min_samples": 2,
            "multi_output": self._has_vector_labels,
        }
        x, labels = self._checked(X, y=y, reset=True, **options)
        return x, *self._labels(labels)


class LabelledByEither(Labelled):
    """Floats and vectors are numbers, and any other labels are classes."""

    _has_vector_labels = True

    def _labels(self, y: Array) -> tuple[dict[str, Any], dict[str, Array]]:
        is_numbers = y.dtype.kind == "f" or y.ndim > 1
        return super()._labels(y) if is_numbers else ({}, _classes(y)[1])


class LabelledByClasses(Classifier, Labelled):
    """Its labels are classes, which it predicts."""

    n_classes_: int

    def _labels(self, y: Array) -> tuple[dict[str, Any], dict[str, Array]]:
        check_classification_targets(y)
        classes, arrays = _classes(y)
        # The command knows classes as integers only, and sees any others as their places.
        return {"classes" if classes.dtype.kind in "iu" else "class_names": classes}, arrays

    @property
    def classes_(self) -> Array:
        """The labels, in the order of `predict_proba`."""
        places = np.arange(self.n_classes_)
        return np.asarray(self._metadata.get("classes", self._metadata.get("class_names", places)))

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each class. With `head="ridge"` they can leave [0, 1]."""
        return self._call("predict_proba", x=self._rows(X))

    def predict(self, X: ArrayLike) -> Array:
        """The likeliest class of each sample."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]
