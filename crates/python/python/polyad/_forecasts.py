"""Forecasts by regression on the windows of a series."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _views
from ._base import Estimator
from ._calls import Data, array, to_json
from ._modes import Mode
from ._regression import HOLRR, HOLRRCV, RRR, Regressor, Ridge

__all__ = ["Forecaster"]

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
    "help": "The regression from the last steps to the next. Its samples are the windows.",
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

    What is left as None is found from the series. NaN, masked entries and skipped dates are gaps.
    A series with dates is put in their order. The dates of a later series then tell its phase, and
    its forecasts carry theirs.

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
        """The steps after the series `X`.

        A seasonal model needs to know how many steps after the training series `X` begins. Dates
        tell that, or else `start` does. Without either it is 0 if the period was given. If the
        period was found, `X` is aligned by its values, or refused if they do not tell.
        """
        return self._predicted("predict", {"start": start}, X=_series(X))

    def predict_interval(
        self, X: ArrayLike, coverage: float = 0.9, *, start: int | None = None
    ) -> tuple[Any, Any]:
        """The lower and the upper ends of the intervals around `predict`, each in its form.

        They are expected to hold the share `coverage` of the later readings.
        """
        series = _series(X)
        bounds = self._ask("interval", {"start": start, "coverage": coverage}, X=series)["values"]
        forecast = self._ask("predict", {"start": start}, X=series)
        low = self._in_form(forecast | {"values": bounds[..., 1].copy()})
        high = self._in_form(forecast | {"values": bounds[..., 2].copy()})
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

        Beside them are those of the last value, the last season and the seasonal mean, and the
        share of the readings within the intervals of this `coverage`.
        """
        return self._ask("score", {"start": start, "coverage": coverage}, X=_series(X))

    @staticmethod
    def _modes_of(answer: dict[str, Any], x: Data | None) -> list[Mode]:
        # A forecast is of other steps than its input.
        return _views.modes_in(answer)
