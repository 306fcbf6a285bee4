"""Regression with tensor responses."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Number
from types import MethodType
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.model_selection import check_cv
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from . import _polyad
from ._arrays import Array, complete, masked_as_nan
from ._base import Estimator
from ._calls import Data, array, full_array, parcels, progress, to_json
from ._partitions import Job, partitions
from ._roles import in_order_of

__all__ = ["HOLRR", "HOLRRCV", "RRR", "Ridge"]

Self = TypeVar("Self", bound="Regressor")


def _lists_folds(cv: Any) -> bool:
    """Whether `cv` is a splitter or a list of splits, and not a number of folds."""
    return not (cv is None or isinstance(cv, Number | str))


def _weights(sample_weight: Any, count: int) -> Data | None:
    if sample_weight is None:
        return None
    is_scalar = isinstance(sample_weight, Number)
    weights = full_array(
        np.full(count, sample_weight) if is_scalar else sample_weight, "sample_weight"
    )
    if weights.arrays["values"].ndim != 1:
        raise ValueError("sample_weight must have one number for each sample")
    return weights


def _partition(x: Any, y: Any, sample_weight: Any = None) -> dict[str, Any]:
    weights = _weights(sample_weight, len(x))
    return {"X": array(complete(x, "X")), "y": array(complete(y, "y")), "sample_weight": weights}


class CannotContinueError(ValueError, AttributeError):
    """`partial_fit` is not available. As with `NotFittedError`, `hasattr` tells so beforehand."""


class _WhereSumsAreKept:
    """A method of the regressors that have the sums of all their samples, or have no samples."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        self.fn = fn

    def __get__(self, regressor: Regressor | None, owner: type) -> Callable[..., Any]:
        if regressor is None:
            return self.fn
        regressor._check_sums()
        return MethodType(self.fn, regressor)


@dataclass(eq=False, repr=False)
class Regressor(RegressorMixin, Estimator):
    _: KW_ONLY
    degree: int = 3
    coef0: float = 1.0
    standardize: bool | None = None
    n_landmarks: int | None = None
    missing: bool = False
    alphas: Sequence[float] | None = None
    cv: Any = None
    split: str = "auto"
    store_cv_results: bool = False
    random_state: int | None = 0
    verbose: bool = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.input_tags.three_d_array = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _params_on(self, X: Any, y: Any = None, groups: Any = None) -> dict[str, Any]:
        """The parameters, with the folds that a splitter makes of these samples."""
        if _lists_folds(self.cv):
            y, groups = in_order_of(X, y, groups)
            folds = check_cv(self.cv).split(X, y, groups)
            rows = np.arange(X.shape[0] if hasattr(X, "shape") else len(X))
            # A fold may also be two masks.
            listed = [
                [rows[part] if np.asarray(part).dtype == bool else part for part in fold]
                for fold in folds
            ]
            return self._params() | {"cv": listed}
        if groups is not None:
            raise ValueError("groups need a splitter that takes them, such as cv=GroupKFold()")
        return self._params()

    def _samples(self, X: Any, y: Any, sample_weight: Any, reset: bool = False) -> dict[str, Any]:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        x = self._array(X, reset=reset)
        # Rust finds a NaN among the responses, which can be large, in a pass that it makes anyway.
        unchecked = {"ensure_2d": False, "allow_nd": True, "ensure_all_finite": False}
        responses = array(check_array(masked_as_nan(y), input_name="y", **unchecked), like=y)
        weights = _weights(sample_weight, len(x.arrays["values"]))
        return {"X": x, "y": responses, "sample_weight": weights}

    def fit(
        self: Self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fits responses `y` of any order to inputs of any order, in f32 if both are f32.

        Masked entries of `y` are gaps. `groups` go to the splitter in `cv`.
        """
        samples = self._samples(X, y, sample_weight, reset=True)
        return self._fit_as(self._name, self._params_on(X, y, groups), samples)

    def _adopt(self: Self, state: dict[str, Any]) -> Self:
        self.__dict__.pop("_sums", None)
        return super()._adopt(state)

    def _check_sums(self) -> None:
        if self.kernel != "linear" or self.missing or _lists_folds(self.cv):
            raise CannotContinueError(
                "partial_fit needs the linear kernel and a number for cv, and takes no gaps"
            )
        attributes = self.__dict__
        if "_native" in attributes and "_sums" not in attributes:
            raise CannotContinueError(
                "partial_fit cannot continue a model from fit, load or dask.fit, which keep no "
                "sums of their samples; give every batch to partial_fit, starting from "
                "sklearn.clone(model)"
            )

    @_WhereSumsAreKept
    def partial_fit(
        self: Self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Adds a batch to those of earlier calls, and fits them all. It takes no gaps.

        A search keeps each batch within one fold, but for one that holds most of the samples so
        far, and for rows that were sorted. It refuses to go on after `fit`, `load` or `dask.fit`.
        """
        # A fit may have ended since the method was looked up.
        self._check_sums()
        complete(y, "y")
        is_first = not self.__sklearn_is_fitted__()
        batch = parcels(self._samples(X, y, sample_weight, reset=is_first))
        known = to_json({"precision": "f32"} if is_first else self._schema)
        params = self._params()
        plan = _polyad.plan(self._name, to_json(params), known)
        sums = _polyad.update(self._name, plan.start() if is_first else self._sums, batch, 0, known)
        with progress(params) as verbose:
            state: Any = plan.step(sums, batch, verbose)
        self._adopt(state)
        self._sums: bytes = sums
        return self

    def _on_dask(self, X: Any, y: Any, sample_weight: Any = None) -> Job:
        if _lists_folds(self.cv):
            raise TypeError("on Dask cv must be a number of folds")
        has_weights = not (sample_weight is None or isinstance(sample_weight, Number))
        parts = (
            partitions(X, y, sample_weight)
            if has_weights
            else [(*part, sample_weight) for part in partitions(X, y)]
        )
        known = {
            "samples": X.shape[0],
            "precision": "f32" if X.dtype == y.dtype == np.float32 else "f64",
        }
        firsts = np.cumsum([0, *filter(None, X.chunks[0])])[:-1].tolist()
        return Job(parts, _partition, known, firsts=firsts)

    def predict(self, X: ArrayLike) -> Any:
        """The responses for new inputs, in f32 if these and the training samples are."""
        return self._predicted("predict", X=self._array(X))

    def evaluate(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> dict[str, Any]:
        """The errors of the predictions, as `polyad score` gives them, without the gaps of `y`."""
        return self._ask("score", {"missing": self.missing}, **self._samples(X, y, sample_weight))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The mean R² of the responses that are observed twice or more, and NaN if none is."""
        r2 = self.evaluate(X, y, sample_weight)["mean_r2"]
        return math.nan if r2 is None else r2

    @property
    def coef_(self) -> Array:
        check_is_fitted(self)
        return np.moveaxis(self._native.arrays(True)[-1]["values"], 0, -1)


@dataclass(eq=False, repr=False)
class Ridge(Regressor):
    """Ridge regression, or kernel ridge regression with a proper intercept.

    Inputs and responses may have any order. What is left as None is cross-validated.

    Examples
    --------
    >>> model = polyad.Ridge(0.0).fit([[0.0], [1.0], [2.0]], [1.0, 3.0, 5.0])
    >>> model.predict([[4.0]]).round(6)
    array([9.])
    """

    _name = "ridge"

    alpha: float | None = 1.0
    kernel: str = "linear"
    gamma: float | None = None
    fit_intercept: bool = True


@dataclass(eq=False, repr=False)
class RRR(Regressor):
    """Reduced-rank ridge regression, whose responses share a few functions of the inputs.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(40, 5))
    >>> polyad.RRR(1).fit(x, np.outer(x[:, 0], [1, 2, 3])).ranks_
    [1, 3]
    """

    _name = "rrr"

    rank: int | None = None
    alpha: float | None = 1.0
    kernel: str = "linear"
    gamma: float | None = None
    fit_intercept: bool = True


@dataclass(eq=False, repr=False)
class HOLRR(Regressor):
    """Higher-order low-rank regression: ridge regression with a low rank in every mode.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(40, 5))
    >>> y = np.einsum("n,j,k->njk", x[:, 0], [1, 2, 3], [1, -1])
    >>> polyad.HOLRR([1, 1, 1], alpha=1e-6).fit(x, y).score(x, y) > 0.999
    True
    """

    _name = "holrr"

    ranks: Sequence[int] | None = None
    alpha: float | None = 1.0
    kernel: str = "linear"
    gamma: float | None = None
    fit_intercept: bool = True
    _: KW_ONLY
    subspaces: str | None = None
    refine: bool = False


@dataclass(eq=False, repr=False)
class HOLRRCV(Regressor):
    """`HOLRR` with the ranks and the ridge chosen together, from one decomposition a fold.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(40, 5))
    >>> y = np.einsum("n,j,k->njk", x[:, 0], [1, 2, 3], [1, -1])
    >>> polyad.HOLRRCV().fit(x, y).ranks_
    [1, 1, 1]
    """

    _name = "holrr-cv"

    alphas: Sequence[float] | None = None
    kernel: str = "linear"
    gamma: float | None = None
    fit_intercept: bool = True
    _: KW_ONLY
    refine: bool = False
