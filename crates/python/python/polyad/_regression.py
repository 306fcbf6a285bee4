"""Regression with tensor responses."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from ._arrays import Array, complete, doubles, floats, has_masked, masked_as_nan
from ._base import Estimator, send

Self = TypeVar("Self", bound="Regressor")
# The key in a model file's metadata of the precision in which it was fitted.
PRECISION = "precision"


def in_one_precision(x: ArrayLike, y: ArrayLike) -> dict[str, Any]:
    """Inputs and responses in f32 if both are, and otherwise in f64, so that neither is rounded."""
    inputs = floats(x)
    responses = floats(y)
    dtype = np.result_type(inputs, responses)
    return {"x": floats(inputs, dtype), "y": floats(responses, dtype)}


def precision_of(*arrays: Any) -> dict[str, Any]:
    """The metadata of a model of these arrays."""
    return {PRECISION: "f32" if all(array.dtype == np.float32 for array in arrays) else "f64"}


def _for_prediction(x: ArrayLike, metadata: dict[str, Any]) -> Array:
    """Inputs in f32 must not round the predictions of responses that had more digits."""
    return floats(x, None if metadata.get(PRECISION) == "f32" else np.float64)


def _weights(sample_weight: ArrayLike | None) -> Array | None:
    if sample_weight is None:
        return None
    weights = doubles(sample_weight, "sample_weight")
    if weights.ndim != 1:
        raise ValueError("sample_weight must have one number for each sample")
    return weights


def _r2_with_gaps(actual: Array, predicted: Array, weights: Array | None) -> float:
    """The mean R² of the columns that are observed at least twice, over their observed entries."""
    if actual.shape != predicted.shape or (weights is not None and len(weights) != len(actual)):
        raise ValueError(f"y and sample_weight do not fit predictions of shape {predicted.shape}")
    if np.isinf(actual).any():
        raise ValueError("y contains infinity")
    entry_weights = ~np.isnan(actual) * (1.0 if weights is None else weights[:, None])
    scored = np.count_nonzero(entry_weights, axis=0) >= 2
    if not scored.any():
        raise ValueError("no response is observed twice, so there is no R²")
    entry_weights = entry_weights[:, scored]
    actual = np.nan_to_num(actual[:, scored])
    mean = np.average(actual, axis=0, weights=entry_weights)
    residual = np.sum(entry_weights * (actual - predicted[:, scored]) ** 2, axis=0)
    total = np.sum(entry_weights * (actual - mean) ** 2, axis=0)
    # As in scikit-learn, a constant response scores 1 if it is met exactly, and 0 if not.
    unexplained = np.divide(residual, total, out=np.sign(residual), where=total > 0)
    return float(1 - unexplained.mean())


class CannotContinueError(ValueError, AttributeError):
    """`partial_fit` is not available. As with `NotFittedError`, `hasattr` tells so beforehand."""


class _WhereSumsAreKept:
    """A method of the regressors that have the sums of all their samples, or have no samples."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        self.fn = fn

    def __get__(self, regressor: Regressor | None, owner: type) -> Callable[..., Any]:
        if regressor is None:
            return self.fn
        if regressor.kernel != "linear" or regressor.missing:
            raise CannotContinueError("partial_fit needs the linear kernel, and takes no gaps")
        regressor._check_sums()
        return MethodType(self.fn, regressor)


class Regressor(RegressorMixin, Estimator):
    _method = "regression"
    _estimator: ClassVar[str]
    kernel: str
    missing: bool
    n_landmarks: int | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.input_tags.three_d_array = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _params(self) -> dict[str, Any]:
        return self.get_params() | {"method": self._estimator}

    def _samples(
        self, X: ArrayLike, y: ArrayLike | None, weights: ArrayLike | None, reset: bool
    ) -> dict[str, Any]:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        x = self._checked(X, reset=reset, allow_nd=True)
        # Rust finds a NaN among the responses, which can be large, in a pass that it makes anyway.
        responses = check_array(
            masked_as_nan(y),
            ensure_2d=False,
            allow_nd=True,
            ensure_all_finite=False,
            input_name="y",
        )
        return in_one_precision(x, responses) | {"weights": _weights(weights)}

    def fit(self: Self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits responses `y` of any order to inputs of any order, in f32 if both are f32.

        Masked entries of `y` are gaps.
        """
        samples = self._samples(X, y, sample_weight, reset=True)
        missing = self.missing or has_masked(y)
        self._fit(precision_of(samples["y"]), missing=missing, **samples)
        self.__dict__.pop("_sums", None)
        return self

    def _check_sums(self) -> None:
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
        is_first = not self.__sklearn_is_fitted__()
        batch = self._samples(X, complete(y, "y"), sample_weight, reset=is_first)
        params = self._params()
        plan = send(None, "plan_regression", {})
        earlier = send(plan, "start", params) if is_first else self._sums
        sums = send(None, "update", {}, sums=earlier, **batch)
        was_single = is_first or self._metadata.get(PRECISION) == "f32"
        metadata = precision_of(batch["y"]) if was_single else self._metadata
        self._adopt(send(plan, "step", params, sums=sums), metadata)
        self._sums: bytes = sums
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The responses for new inputs, in f32 if these and the training samples are."""
        x = self._checked(X, allow_nd=True)
        return self._call("predict", x=_for_prediction(x, self._metadata))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The mean R² of all responses. It skips the gaps that `fit` would."""
        x = floats(self._checked(X, allow_nd=True), np.float64)
        predicted = self._call("predict", x=x).reshape(len(x), -1)
        actual = floats(y, np.float64).reshape(len(x), -1)
        weights = _weights(sample_weight)
        if (self.missing or has_masked(y)) and np.isnan(actual).any():
            return _r2_with_gaps(actual, predicted, weights)
        return float(r2_score(actual, predicted, sample_weight=weights))

    @property
    def coef_(self) -> Array:
        """The dense coefficients, with the flattened inputs last as in scikit-learn."""
        return np.moveaxis(self._call("coefficients"), 0, -1)


class Ridge(Regressor):
    """Ridge regression, or kernel ridge regression with a proper intercept.

    `kernel` is "linear", "rbf", "poly" or "precomputed", with scikit-learn's `gamma`, `degree` and
    `coef0`; `n_landmarks` approximates it. With `missing`, NaN in `y` is a gap. An `alpha` or an
    RBF `gamma` of None is cross-validated. So is a `standardize` of None, where the inputs' scales
    differ widely and no `alpha` or `gamma` is given in their units.

    Fitted: `coef_`, `intercept_`, `alpha_`, `gamma_`, `standardized_`; after a search `cv_rmse_`,
    and the `split_` and `n_splits_` of its folds.
    """

    _estimator, _kinds = "ridge", ("regressor", "ridge")

    def __init__(
        self,
        alpha: float | None = 1.0,
        kernel: str = "linear",
        gamma: float | None = None,
        fit_intercept: bool = True,
        *,
        degree: int = 3,
        coef0: float = 1.0,
        standardize: bool | None = None,
        n_landmarks: int | None = None,
        missing: bool = False,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.fit_intercept = fit_intercept
        self.degree = degree
        self.coef0 = coef0
        self.standardize = standardize
        self.n_landmarks = n_landmarks
        self.missing = missing
        self.random_state = random_state
        self.verbose = verbose


class RRR(Regressor):
    """Reduced-rank regression: `Ridge` whose coefficients have a low `rank`, chosen if None."""

    _estimator, _kinds = "rrr", ("regressor", "rrr")

    def __init__(
        self,
        rank: int | None = None,
        alpha: float | None = 1.0,
        kernel: str = "linear",
        gamma: float | None = None,
        fit_intercept: bool = True,
        *,
        degree: int = 3,
        coef0: float = 1.0,
        standardize: bool | None = None,
        n_landmarks: int | None = None,
        missing: bool = False,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.rank = rank
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.fit_intercept = fit_intercept
        self.degree = degree
        self.coef0 = coef0
        self.standardize = standardize
        self.n_landmarks = n_landmarks
        self.missing = missing
        self.random_state = random_state
        self.verbose = verbose


class HOLRR(Regressor):
    """Higher-order low-rank regression: `Ridge` with low `ranks` in inputs and response modes.

    Ranks of None are cross-validated. `subspaces` is "responses" or "fitted"; `refine` adds HOOI.

    Fitted: as `Ridge`, and `ranks_`.
    """

    _estimator, _kinds = "holrr", ("regressor", "holrr")

    def __init__(
        self,
        ranks: Sequence[int] | None = None,
        alpha: float | None = 1.0,
        kernel: str = "linear",
        gamma: float | None = None,
        fit_intercept: bool = True,
        *,
        degree: int = 3,
        coef0: float = 1.0,
        standardize: bool | None = None,
        n_landmarks: int | None = None,
        missing: bool = False,
        subspaces: str | None = None,
        refine: bool = False,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.ranks = ranks
        self.alpha = alpha
        self.kernel = kernel
        self.gamma = gamma
        self.fit_intercept = fit_intercept
        self.degree = degree
        self.coef0 = coef0
        self.standardize = standardize
        self.n_landmarks = n_landmarks
        self.missing = missing
        self.subspaces = subspaces
        self.refine = refine
        self.random_state = random_state
        self.verbose = verbose


class HOLRRCV(Regressor):
    """`HOLRR` with the ranks and the ridge chosen together, from one decomposition a fold.

    `alphas` replaces the default grid. `cv` is the number of folds. Their `split` is "blocked",
    "shuffled", "forward", or "auto": shuffled if the rows were sorted, and otherwise blocked.

    Fitted: as `HOLRR`.
    """

    _estimator, _kinds = "holrr", ("regressor",)

    def __init__(
        self,
        alphas: Sequence[float] | None = None,
        kernel: str = "linear",
        gamma: float | None = None,
        fit_intercept: bool = True,
        *,
        degree: int = 3,
        coef0: float = 1.0,
        standardize: bool | None = None,
        n_landmarks: int | None = None,
        missing: bool = False,
        cv: int | None = None,
        split: str = "auto",
        refine: bool = False,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.alphas = alphas
        self.kernel = kernel
        self.gamma = gamma
        self.fit_intercept = fit_intercept
        self.degree = degree
        self.coef0 = coef0
        self.standardize = standardize
        self.n_landmarks = n_landmarks
        self.missing = missing
        self.cv = cv
        self.split = split
        self.refine = refine
        self.random_state = random_state
        self.verbose = verbose

    def _params(self) -> dict[str, Any]:
        return super()._params() | {"cv": self.cv or (None if self.split == "auto" else 5)}


class Forecaster(Estimator):
    """Predicts the next `horizon` steps of a tensor series from the last `lags`.

    `regressor` is one of Polyad's, by default `HOLRRCV()`. A `period` removes a seasonal mean.

    Fitted: `ranks_`, `alpha_`, `season_`, and `cv_rmse_` after a search.
    """

    _method, _kinds = "forecaster", ("forecaster",)

    def __init__(
        self,
        lags: int = 1,
        horizon: int = 1,
        period: int | None = None,
        regressor: Regressor | None = None,
    ) -> None:
        self.lags = lags
        self.horizon = horizon
        self.period = period
        self.regressor = regressor

    def _params(self) -> dict[str, Any]:
        own = {"lags": self.lags, "horizon": self.horizon, "period": self.period}
        return (self.regressor or HOLRRCV())._params() | own

    def fit(self, X: ArrayLike, y: None = None) -> Forecaster:
        """Fits every window of the series `X`, whose first mode is time."""
        series = floats(complete(X, "the series"))
        return self._fit(precision_of(series), x=series)

    def predict(self, X: ArrayLike, start: int = 0) -> Array:
        """The steps after `X`, which begins `start` steps after the training series did."""
        check_is_fitted(self)
        return self._call("predict", x=_for_prediction(X, self._metadata), start=start)
