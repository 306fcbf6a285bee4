"""What all estimators share: calls into Rust, fitted attributes, and model files."""

from __future__ import annotations

import inspect
import json
import sys
from os import PathLike
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _polyad
from ._arrays import Array, complete, floats, masked_as_nan
from ._isolation import isolate_methods, of_one_model

Self = TypeVar("Self", bound="Estimator")
# The key in a model file's metadata of the estimator that saved it.
ORIGIN = "python"


class NotEnoughMemory(MemoryError, ValueError):
    """The process has no room for a step of the work, which may be the fault of a parameter."""


def _plain(value: Any) -> Any:
    if isinstance(value, np.random.RandomState):
        return int(value.randint(2**31))
    if isinstance(value, np.ndarray | np.generic):
        return complete(value, "a parameter or a graph").tolist()
    if isinstance(value, range):
        return list(value)
    raise TypeError(f"{value!r} is not a number, a string or a list of them")


def send(target: _polyad.Native | None, name: str, params: dict[str, Any], /, **inputs: Any) -> Any:
    """Runs `name` in Rust. Arrays and bytes among the `inputs` are lent; the rest join `params`."""
    lent = {key: value for key, value in inputs.items() if isinstance(value, np.ndarray | bytes)}
    text = json.dumps(params | {key: inputs[key] for key in inputs.keys() - lent}, default=_plain)
    verbose = bool(params.get("verbose"))
    try:
        return (_polyad.run if target is None else target.call)(name, text, lent, verbose)
    finally:
        if verbose:
            print(file=sys.stderr)


def show_progress(stage: str, step: int, total: int, error: float | None) -> None:
    """Rust calls this a few times a second."""
    line = f"{stage}: {step}/{total}" + ("" if error is None else f", error {error:.6g}")
    print(f"\r{line:<60}", end="", file=sys.stderr, flush=True)


class Estimator(BaseEstimator):
    """An estimator whose model lives in Rust. What Rust tells of it are its fitted attributes.

    A fit that fails or is interrupted changes nothing, and threads may share an estimator.
    """

    # Its fit in Rust, and the kinds of model files that it opens.
    _method: ClassVar[str]
    _kinds: ClassVar[tuple[str, ...]] = ()
    _by_kind: ClassVar[dict[str, type[Estimator]]] = {}
    _by_name: ClassVar[dict[str, type[Estimator]]] = {}

    _native: _polyad.Native
    _metadata: dict[str, Any]
    # The fitted attributes that came with `_native`.
    _adopted: tuple[str, ...] = ()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith(f"{__package__}."):
            isolate_methods(cls)
        Estimator._by_name.setdefault(cls.__name__, cls)
        for kind in cls._kinds:
            Estimator._by_kind.setdefault(kind, cls)

    def _params(self) -> dict[str, Any]:
        return self.get_params()

    def _refuse_unused(self, reason: str, *names: str) -> None:
        """Refuses any of these parameters that was set, since `reason` leaves it without effect."""
        defaults = inspect.signature(type(self)).parameters
        for name in defaults.keys() & names:
            if not np.array_equal(getattr(self, name), defaults[name].default):
                raise ValueError(f"{name} has no effect with {reason}; leave it out")

    def _fit(self: Self, metadata: dict[str, Any] | None = None, /, **inputs: Any) -> Self:
        return self._adopt(send(None, self._method, self._params(), **inputs), metadata or {})

    def _adopt(self: Self, fit: dict[str, Any], metadata: dict[str, Any]) -> Self:
        for name in self._adopted:
            self.__dict__.pop(name, None)
        self._native = fit["model"]
        self._metadata = metadata
        found = fit["found"] | send(self._native, "attributes", {})
        self._adopted = tuple(f"{name}_" for name in found)
        for name, value in found.items():
            setattr(self, f"{name}_", value)
        return self

    def _call(self, name: str, /, **inputs: Any) -> Any:
        check_is_fitted(self)
        return send(self._native, name, {}, **inputs)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_native")

    def _checked(self, X: ArrayLike, *, reset: bool = False, **options: Any) -> Any:
        """`X` after scikit-learn's checks of its width and its column names.

        Masked entries become NaN where `ensure_all_finite` lets that pass, and are refused if not.
        """
        if not reset:
            check_is_fitted(self)
        takes_gaps = options.get("ensure_all_finite", True) is not True
        X = masked_as_nan(X) if takes_gaps else complete(X, "X")
        if "y" in options:
            options["y"] = (
                masked_as_nan(options["y"]) if takes_gaps else complete(options["y"], "y")
            )
        return validate_data(self, X, reset=reset, **options)

    def _rows(self, X: ArrayLike, *, reset: bool = False) -> Array:
        """Samples of any order in f64. A fit needs two."""
        x = self._checked(X, reset=reset, allow_nd=True, ensure_min_samples=1 + reset)
        return floats(x, np.float64)

    @of_one_model
    def save(self, path: str | PathLike[str]) -> None:
        """Writes a model file, which `polyad.load` and the `polyad` command open."""
        check_is_fitted(self)
        params = {
            name: value
            for name, value in self.get_params(deep=False).items()
            if not isinstance(value, Estimator)
        }
        origin = {"estimator": type(self).__name__, "params": params}
        names = getattr(self, "feature_names_in_", None)
        columns = {} if names is None else {"input_columns": names}
        self._native.save(
            path, json.dumps(self._metadata | columns | {ORIGIN: origin}, default=_plain)
        )


class Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """An estimator that maps rows to `n_components_` numbers."""

    n_components_: int

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def transform(self, X: ArrayLike) -> Array:
        """The `n_components_` numbers of each sample."""
        return self._call("transform", x=self._rows(X))


class Predictor(RegressorMixin, Estimator):
    """An estimator of numbers, which takes no gaps."""

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The R² of the predictions."""
        return super().score(X, complete(y, "y"), complete(sample_weight, "sample_weight"))


class Classifier(ClassifierMixin, Estimator):
    """An estimator of classes, which takes no gaps."""

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of the predictions that are right."""
        return super().score(X, complete(y, "y"), complete(sample_weight, "sample_weight"))


def load(path: str | PathLike[str]) -> Estimator:
    """Opens a model file from `save` or from the `polyad` command, as a fitted estimator."""
    native, kind, metadata = _polyad.load(path)
    origin, attributes = metadata.pop(ORIGIN, {}), send(native, "attributes", {})
    saved = Estimator._by_name.get(origin.get("estimator"))
    kinds = Estimator._by_kind
    cls = (
        saved
        if saved and kind in saved._kinds
        else kinds.get(attributes.get("method"), kinds[kind])
    )
    # A file of the command has no parameters but those that its model shows.
    shown = {name: value for name, value in attributes.items() if not isinstance(value, np.ndarray)}
    params = origin.get("params") or shown
    estimator = cls(**{name: params[name] for name in cls._get_param_names() if name in params})
    if "input_columns" in metadata:
        estimator.feature_names_in_ = np.array(metadata["input_columns"], dtype=object)
        estimator.n_features_in_ = len(metadata["input_columns"])
    return estimator._adopt({"model": native, "found": {}}, metadata)
