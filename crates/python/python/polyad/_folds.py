"""scikit-learn's splitters, as the lists of folds that the catalog takes."""

from __future__ import annotations

from numbers import Number
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from ._roles import in_order_of


def lists_folds(cv: Any) -> bool:
    """Whether `cv` is a splitter or a list of splits, and not a number of folds."""
    return not (cv is None or isinstance(cv, Number | str))


def with_listed_folds(params: dict[str, Any], X: Any, y: Any, groups: Any) -> dict[str, Any]:
    """`params`, with the folds that a splitter in their `cv` makes of these samples."""
    if lists_folds(params["cv"]):
        y, groups = in_order_of(X, y, groups)
        folds = check_cv(params["cv"]).split(X, y, groups)
        rows = np.arange(X.shape[0] if hasattr(X, "shape") else len(X))
        # A fold may also be two masks.
        listed = [
            [rows[part] if np.asarray(part).dtype == bool else part for part in fold]
            for fold in folds
        ]
        return params | {"cv": listed}
    if groups is not None:
        raise ValueError("groups need a splitter that takes them, such as cv=GroupKFold()")
    return params
