"""Regression with tensor responses, and forecasts by regression on the windows of a series."""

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
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from . import _polyad, _views
from ._arrays import Array, complete, masked_as_nan
from ._base import Estimator
from ._calls import Data, array, full_array, parcels, progress, to_json
from ._folds import lists_folds, with_listed_folds
from ._modes import Mode
from ._partitions import Job, partitions

__all__ = ["HOLRR", "HOLRRCV", "RRR", "Forecaster", "Ridge"]

Self = TypeVar("Self", bound="Regressor")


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
        return with_listed_folds(self._params(), X, y, groups)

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

        Masked entries of `y` are gaps. `groups` is passed to the splitter in `cv`.
        """
        samples = self._samples(X, y, sample_weight, reset=True)
        return self._fit_as(self._name, self._params_on(X, y, groups), samples)

    def _adopt(self: Self, state: dict[str, Any]) -> Self:
        self.__dict__.pop("_sums", None)
        return super()._adopt(state)

    def _check_sums(self) -> None:
        if self.kernel != "linear" or self.missing or lists_folds(self.cv):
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
        """Adds a batch to the batches of earlier calls, and fits the model to all of them.

        Cross-validation keeps each batch within one fold, unless the batch holds most of the
        samples so far or the rows were sorted. A batch may have no gaps. A model that came from
        `fit`, `load` or `dask.fit` cannot be continued.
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
        if lists_folds(self.cv):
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
        """Predicts the responses to `X`, in f32 if both `X` and the training samples are f32."""
        return self._predicted("predict", X=self._array(X))

    def evaluate(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> dict[str, Any]:
        """The RMSE, MAE and R² of the predictions, and the RMSE of the mean training response.

        The keys are those of `polyad score`. Gaps in `y` are not scored.
        """
        return self._ask("score", {"missing": self.missing}, **self._samples(X, y, sample_weight))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The mean R² over the responses that are observed at least twice, or NaN if none is."""
        r2 = self.evaluate(X, y, sample_weight)["mean_r2"]
        return math.nan if r2 is None else r2

    @property
    def coef_(self) -> Array:
        check_is_fitted(self)
        return np.moveaxis(self._native.arrays(True)[-1]["values"], 0, -1)


@dataclass(eq=False, repr=False)
class Ridge(Regressor):
    """Ridge regression, or kernel ridge regression with a proper intercept.

    Inputs and responses may be tensors of any order. With `alpha=None`, cross-validation chooses
    the penalty.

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
    """`HOLRR` whose ranks and ridge are chosen together by cross-validation.

    One decomposition for each fold gives the error of every combination of ranks.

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


WINDOWS = ("lags", "horizon", "period", "tied", "intervals", "backtest", "coverage")
# The catalog has a forecaster for each regression.
REGRESSORS: dict[str, type[Regressor]] = {
    "ridge-forecaster": Ridge,
    "rrr-forecaster": RRR,
    "holrr-forecaster": HOLRR,
}
# What `HOLRRCV` leaves to the search, and `HOLRR` need not.
SEARCHED = {"ranks": None, "alpha": None, "subspaces": None}
REGRESSOR = {
    "name": "regressor",
    "kind": "Ridge, RRR, HOLRR or HOLRRCV",
    "default": None,
    "unset": "HOLRRCV()",
    "help": "The regression from past steps to future ones. Each window of the series is a sample.",
}


def _series(X: Any) -> Data:
    """`X` as an input, with the one column of dates of a data frame as its index."""
    dates = (
        X.select_dtypes(["datetime", "datetimetz"]).columns if hasattr(X, "select_dtypes") else []
    )
    X = X.set_index(dates[0]) if len(dates) == 1 else X
    # NumPy cannot convert pandas' own mark of a gap.
    has_na = hasattr(X, "iloc") and np.asarray(X).dtype == object
    return array(X.astype("Float64").to_numpy(float, na_value=np.nan) if has_na else X, like=X)


@dataclass(eq=False, repr=False)
class Forecaster(Estimator):
    """Predicts the next `horizon` steps of a tensor series from its season and its last steps.

    Parameters that are None are chosen from the series. NaN, masked entries and skipped dates are
    gaps. A series with dates is sorted by them. The dates of a later series then tell where in the
    season it lies, and its forecasts are labelled with the dates that follow.

    Examples
    --------
    >>> model = polyad.Forecaster(2, 3, regressor=polyad.Ridge(0.0)).fit(np.arange(20.0))
    >>> model.predict([7.0, 8.0]).round(6)
    array([ 9., 10., 11.])
    >>> weeks = np.arange(140) % 7 + np.random.default_rng(0).normal(0, 0.1, 140)
    >>> model = polyad.Forecaster(horizon=2).fit(weeks)
    >>> low, high = model.predict_interval(weeks, coverage=0.9)
    >>> model.period_, bool(low[1] < 1 < high[1])
    (7, True)
    """

    _name = "holrr-forecaster"
    _keeps_samples = True

    lags: int | None = None
    horizon: int = 1
    period: int | None = None
    regressor: Regressor | None = None
    _: KW_ONLY
    tied: bool | None = None
    intervals: bool = True
    backtest: bool = False
    coverage: float = 0.9

    @classmethod
    def _parameter_table(cls) -> list[dict[str, Any]]:
        return [*(row for row in super()._parameter_table() if row["name"] in WINDOWS), REGRESSOR]

    @classmethod
    def _with_params(cls, name: str, params: dict[str, Any]) -> Forecaster:
        own = {key: value for key, value in params.items() if key in WINDOWS}
        rest = {key: value for key, value in params.items() if key not in WINDOWS}
        if REGRESSORS[name] is not HOLRR or any(rest.get(key) is not None for key in SEARCHED):
            return cls(**own, regressor=REGRESSORS[name]._with_params(name, rest))
        search = HOLRRCV._with_params(name, {key: rest[key] for key in rest.keys() - SEARCHED})
        is_default = to_json(search._params()) == to_json(HOLRRCV()._params())
        return cls(**own, regressor=None if is_default else search)

    def _regressor(self) -> Regressor:
        if not isinstance(self.regressor, Regressor | None):
            raise TypeError(f"regressor is {self.regressor!r}, but must be {REGRESSOR['kind']}")
        return self.regressor or HOLRRCV()

    def _params(self, regressor_params: dict[str, Any] | None = None) -> dict[str, Any]:
        regressor = self._regressor()
        params = regressor_params or regressor._params()
        del params["missing"]
        searched = SEARCHED if isinstance(regressor, HOLRRCV) else {}
        return params | searched | {key: getattr(self, key) for key in WINDOWS}

    def fit(self, X: ArrayLike, y: None = None) -> Forecaster:
        """Fits every window of the series `X`, whose first mode is time. `y` is ignored."""
        series = _series(X)
        regressor = self._regressor()
        names = (name for name, cls in REGRESSORS.items() if isinstance(regressor, cls))
        windows = np.arange(len(series.arrays["values"]) + 1 - (self.lags or 1) - self.horizon)
        params = self._params(regressor._params_on(windows))
        return self._fit_as(next(names, self._name), params, {"X": series})

    def predict(self, X: ArrayLike, start: int | None = None) -> Any:
        """Forecasts the `horizon` steps that follow the series `X`.

        A seasonal model must know how many steps lie between the beginning of the training series
        and that of `X`. The dates of `X` tell this, or else `start` does. Without either, the
        offset is 0 if the period was given. If the period was found, `X` is aligned to the season
        by its values, and is refused if they leave its phase in doubt.
        """
        return self._predicted("predict", {"start": start}, X=_series(X))

    def predict_interval(
        self, X: ArrayLike, coverage: float = 0.9, *, start: int | None = None
    ) -> tuple[Any, Any]:
        """The lower and the upper ends of the prediction intervals, each shaped like the forecast.

        The intervals are expected to hold the share `coverage` of the future readings.
        """
        series = _series(X)
        bounds = self._ask("interval", {"start": start, "coverage": coverage}, X=series)["values"]
        forecast = self._ask("predict", {"start": start}, X=series)
        low = self._as_output(forecast | {"values": bounds[..., 1].copy()})
        high = self._as_output(forecast | {"values": bounds[..., 2].copy()})
        return low, high

    def plot_forecast(
        self, X: ArrayLike, *, coverage: float = 0.9, start: int | None = None
    ) -> Any:
        """A matplotlib figure of the past, forecast and band of the first 12 entries of `X`."""
        options = {"start": start, "coverage": coverage}
        return _views.figure(self._ask("plot", options, X=_series(X)))

    def evaluate(
        self, X: ArrayLike, start: int | None = None, *, coverage: float = 0.9
    ) -> dict[str, Any]:
        """The errors of the forecasts for every window of `X`, as `polyad score` gives them.

        The result also has the RMSE of three baselines (the last value, the last season and the
        seasonal mean), and the share of the readings within the intervals of this `coverage`.
        """
        return self._ask("score", {"start": start, "coverage": coverage}, X=_series(X))

    @staticmethod
    def _modes_of(answer: dict[str, Any], x: Data | None) -> list[Mode]:
        # A forecast is of other steps than its input.
        return _views.modes_in(answer)
