"""Regression with tensor responses."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_array
from sklearn.utils.metaestimators import available_if

from ._arrays import Array, floats
from ._base import Estimator, send

Self = TypeVar("Self", bound="Regressor")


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
        responses = floats(
            check_array(y, ensure_2d=False, allow_nd=True, ensure_all_finite=False, input_name="y")
        )
        if weights is not None and np.ndim(weights := np.asarray(weights)) != 1:
            raise ValueError("sample_weight must have one number for each sample")
        return {
            "x": floats(x, responses.dtype),
            "y": responses,
            "weights": None if weights is None else floats(weights, np.float64),
        }

    def fit(self: Self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits responses `y` of any order to inputs of any order, in f32 if `y` is f32."""
        self._fit(**self._samples(X, y, sample_weight, reset=True))
        self.__dict__.pop("_sums", None)
        return self

    def _is_linear(self) -> bool:
        return self.kernel == "linear" and not self.missing

    @available_if(_is_linear)
    def partial_fit(
        self: Self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Adds a batch to those of earlier calls, and fits them all. `fit` starts afresh."""
        plan, sums = send(None, "plan_regression", {}), self.__dict__.get("_sums")
        samples = self._samples(X, y, sample_weight, reset=not self.__sklearn_is_fitted__())
        sums = send(None, "update", {}, sums=sums or send(plan, "start", self._params()), **samples)
        self._adopt(send(plan, "step", self._params(), sums=sums), {})
        self._sums = sums
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The responses for new inputs."""
        return self._call("predict", x=floats(self._checked(X, allow_nd=True)))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The mean R² of all responses."""
        predicted = self.predict(X)
        flat = (np.asarray(array).reshape(len(predicted), -1) for array in (y, predicted))
        return float(r2_score(*flat, sample_weight=sample_weight))

    @property
    def coef_(self) -> Array:
        """The dense coefficients, with the flattened inputs last as in scikit-learn."""
        return np.moveaxis(self._call("coefficients"), 0, -1)


class Ridge(Regressor):
    """Ridge regression, or kernel ridge regression with a proper intercept.

    `kernel` is "linear", "rbf", "poly" or "precomputed", with scikit-learn's `gamma`, `degree` and
    `coef0`; `n_landmarks` approximates it. With `missing`, NaN in `y` is a gap. An `alpha` or an
    RBF `gamma` of None is cross-validated.

    Fitted: `coef_`, `intercept_`, `alpha_`, `gamma_`, and `cv_rmse_` after a search.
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
        standardize: bool = False,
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
        standardize: bool = False,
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
        standardize: bool = False,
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

    `alphas` replaces the default grid. `cv` is the number of folds, which are "blocked", "shuffled"
    or "forward".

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
        standardize: bool = False,
        n_landmarks: int | None = None,
        missing: bool = False,
        cv: int | None = None,
        split: str = "blocked",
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
        return super()._params() | {"cv": self.cv or (None if self.split == "blocked" else 5)}


class Forecaster(Estimator):
    """Predicts the next `horizon` steps of a tensor series from the last `lags`.

    `regressor` is one of Polyad's, by default `HOLRRCV()`. A `period` removes a seasonal mean.

    Fitted: `ranks_`, `alpha_`, `season_`.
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
        return self._fit(x=floats(X))

    def predict(self, X: ArrayLike, start: int = 0) -> Array:
        """The steps after `X`, which begins `start` steps after the training series did."""
        return self._call("predict", x=floats(X), start=start)
