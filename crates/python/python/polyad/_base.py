"""What all estimators share: fits and verbs through the catalog, names, and model files."""

from __future__ import annotations

import inspect
import warnings
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _polyad, _views
from ._arrays import complete, densified, masked_as_nan
from ._calls import Data, array, parcels, progress, to_json
from ._docstrings import TABLES, documented
from ._isolation import isolate_methods, of_one_model
from ._modes import Mode, modes_of
from ._partitions import Job

Self = TypeVar("Self", bound="Estimator")


def _attribute(row: dict[str, Any], report: dict[str, Any], arrays: dict[str, Any]) -> Any:
    """The value of the fitted attribute that `row` of the catalog describes."""
    origin, key = row["origin"]["from"], row["origin"]["key"]
    if origin == "numbered":
        return [values for name, values in arrays.items() if name.rstrip("0123456789") == key]
    value = (report if origin == "key" else arrays).get(key)
    if value is None:
        return None
    if row["kind"].startswith("ndarray"):
        return np.asarray(value).T if origin == "transposed" else np.asarray(value)
    return value.item() if isinstance(value, np.ndarray) else value


class Estimator(BaseEstimator):
    """The base class of Polyad's estimators.

    The fitted model lives in Rust, and the catalog's tables define the parameters and attributes.
    A fit that fails or is interrupted changes nothing, and threads may share an estimator.
    """

    # Its name in the catalog.
    _name: ClassVar[str]
    # Whether its model has a row for each sample, and so remembers their labels.
    _keeps_samples: ClassVar[bool] = False
    _by_class: ClassVar[dict[str, type[Estimator]]] = {}

    _native: _polyad.Native
    _schema: dict[str, Any]
    mode_names_: list[str | None]
    mode_labels_: list[Any]
    report_: dict[str, Any]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith(f"{__package__}."):
            isolate_methods(cls)
            if "_name" in vars(cls):
                Estimator._by_class[cls.__name__] = cls
                attributes = TABLES[cls._name]["attributes"]
                cls.__doc__ = documented(cls.__doc__ or "", cls._parameter_table(), attributes)

    @classmethod
    def _parameter_table(cls) -> list[dict[str, Any]]:
        return TABLES[cls._name]["params"]

    @classmethod
    def _with_params(cls: type[Self], name: str, params: dict[str, Any]) -> Self:
        """The estimator that the catalog's estimator `name` with these `params` stands for."""
        defaults = inspect.signature(cls).parameters
        is_default = {key: to_json(params[key]) == to_json(defaults[key].default) for key in params}
        return cls(**{key: value for key, value in params.items() if not is_default[key]})

    def _params(self) -> dict[str, Any]:
        """The parameters as the catalog takes them. A subclass may have others of its own."""
        params = {row["name"]: getattr(self, row["name"]) for row in self._parameter_table()}
        return params | ({"verbose": bool(params["verbose"])} if "verbose" in params else {})

    def _fit(self: Self, **inputs: Any) -> Self:
        return self._fit_as(self._name, self._params(), inputs)

    def _fit_as(self: Self, name: str, params: dict[str, Any], inputs: dict[str, Any]) -> Self:
        sent = parcels(inputs, self._keeps_samples)
        with progress(params) as verbose:
            state, remarks = _polyad.fit(name, to_json(params), sent, verbose)
        for remark in remarks:
            warnings.warn(remark, stacklevel=2)
        return self._adopt(state)

    def _on_dask(self, X: Any, y: Any) -> Job | None:
        """The sum that fits this estimator on a cluster, or None if the hook has itself fitted it.

        A hook that takes weights has the further argument `sample_weight=None`.
        """
        raise TypeError(f"{type(self).__name__} is not a sum over samples, and has no fit on Dask")

    def _adopt(self: Self, state: dict[str, Any]) -> Self:
        self._native = state["model"]
        self._schema = state["schema"]
        self.report_ = state["report"]
        modes = [Mode.from_json(mode) for mode in self._schema["modes"]]
        self.mode_names_ = [mode.name for mode in modes]
        self.mode_labels_ = [mode.labels for mode in modes]
        self.__dict__.pop("feature_names_in_", None)
        if len(modes) == 2 and modes[1].labels is not None:
            self.n_features_in_ = len(modes[1].labels)
            if modes[1].labels.dtype == object:
                self.feature_names_in_ = modes[1].labels
        arrays = {item["name"]: item["values"] for item in state["arrays"]}
        shown = self.report_ | state["details"]
        for row in TABLES[self._schema["estimator"]]["attributes"]:
            if row["origin"]["from"] != "python":
                setattr(self, row["name"], _attribute(row, shown, arrays))
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Release 1 pickled a model's names apart from it.
        metadata = state.pop("_metadata", None)
        super().__setstate__(state)
        if metadata is not None:
            if "feature_names_in_" in state:
                metadata["input_columns"] = state["feature_names_in_"]
            metadata["python"] = {"estimator": type(self).__name__, "params": self._params()}
            self._adopt(self._native.under(to_json(metadata)))
            # Its model does not know what the fit found, nor any sums of `partial_fit`.
            self.__dict__.update({name: state[name] for name in state.keys() - {"_native"}})

    if TYPE_CHECKING:
        # The fitted attributes come from the catalog's table.
        def __getattr__(self, name: str) -> Any: ...

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_native")

    def _ask(self, verb: str, options: dict[str, Any] | None = None, /, **inputs: Any) -> Any:
        """The catalog's answer to `verb`. For an array it is its `values` and its `modes`."""
        check_is_fitted(self)
        known = [
            mode["name"] for key in ("modes", "response_modes") for mode in self._schema[key][1:]
        ]
        sent = parcels(inputs, self._keeps_samples, known)
        answer, remarks = self._native.answer(verb, to_json(options or {}), sent)
        # A score tells in its own keys what it left out.
        for remark in remarks if verb != "score" else ():
            warnings.warn(remark, stacklevel=2)
        return answer

    def _predicted(self, verb: str, options: dict[str, Any] | None = None, /, **inputs: Any) -> Any:
        """The array that answers `verb`, in the form that `set_output` chose for predictions."""
        answer = self._ask(verb, options, **inputs)
        if "classes" in answer:
            answer["values"] = np.asarray(answer["classes"])[answer["values"].astype(np.intp)]
        return self._as_output(answer, inputs.get("X"))

    def _prediction_form(self) -> str:
        """The form that `set_output` chose for predictions."""
        return getattr(self, "_sklearn_output_config", {}).get("predict", "default")

    def _as_output(self, answer: dict[str, Any], x: Data | None = None) -> Any:
        """The array of an `answer` about `x`, in the form that `set_output` chose."""
        form = self._prediction_form()
        if form == "default":
            return answer["values"]
        wrap = _views.frame if form == "pandas" else _views.data_array
        return wrap(answer["values"], self._modes_of(answer, x))

    @staticmethod
    def _modes_of(answer: dict[str, Any], x: Data | None) -> list[Mode]:
        """The modes of an `answer`, with the labels of the samples of `x` that Rust did not see."""
        rows, *later = _views.modes_in(answer)
        samples = Mode() if x is None else x.samples
        is_by_sample = samples.labels is not None and len(samples.labels) == len(answer["values"])
        # Only an array can have had its samples along another mode.
        is_moved = x is not None and x.kind == "array" and rows.name != samples.name
        return [samples if is_by_sample and not is_moved else rows, *later]

    def _checked(
        self, X: ArrayLike, *, reset: bool = False, takes_gaps: bool = False, **options: Any
    ) -> Any:
        """`X` after scikit-learn's checks, which take the `options`.

        Masked entries become NaN if the estimator `takes_gaps`, and are refused if not. Later data
        with labels is left to the catalog, which aligns it.
        """
        if not reset:
            check_is_fitted(self)
        takes_dense = get_tags(self).input_tags.sparse and not options.get("accept_sparse")
        values = densified(X) if takes_dense else X
        values = masked_as_nan(values) if takes_gaps else complete(values, "X")
        options = {"allow_nd": True, "ensure_all_finite": not takes_gaps} | options
        if not reset and any(mode.name or mode.labels is not None for mode in modes_of(X)[1:]):
            return check_array(values, estimator=self, input_name="X", **options)
        return validate_data(self, values, reset=reset, **options)

    def _array(self, X: ArrayLike, **options: Any) -> Data:
        """`X` as an input, after `_checked` with these `options`, in f32 if it is f32."""
        names = None if options.get("reset") else getattr(self, "feature_names_in_", None)
        frame: Any = X
        if names is not None and hasattr(X, "iloc") and set(names) < set(getattr(X, "columns", ())):
            # Further columns are left out before the checks, since they may hold anything.
            X = frame.loc[:, frame.columns.isin(names)]
        data = array(self._checked(X, **options), like=X)
        if options.get("reset") and len(data.modes) == 2 and (count := data.modes[1].counted):
            # A later frame may have these columns in another order.
            return replace(data, modes=[data.samples, Mode(None, np.arange(count))])
        return data

    def _rows(self, X: ArrayLike, *, reset: bool = False) -> Data:
        """Complete samples of any order. A fit needs two."""
        return self._array(X, reset=reset, ensure_min_samples=1 + reset)

    @of_one_model
    def set_output(self: Self, *, transform: str | None = None, predict: str | None = None) -> Self:
        """Chooses the type of what the estimator returns, which is an array by default.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            The type for `transform` and `fit_transform`, as in scikit-learn.
        predict : {"default", "pandas", "xarray"}, optional
            The type for predictions and reconstructions, which then carry their labels.
        """
        if predict not in (None, "default", "pandas", "xarray"):
            raise ValueError(f'predict is {predict!r}, but must be "default", "pandas" or "xarray"')
        chosen = {"transform": transform, "predict": predict}
        given = {method: form for method, form in chosen.items() if form is not None}
        self._sklearn_output_config: dict[str, str] = (
            getattr(self, "_sklearn_output_config", {}) | given
        )
        return self

    @of_one_model
    def to_xarray(self, dense: bool = False) -> Any:
        """Returns the model's arrays as an `xarray.Dataset`, with the names and labels of modes.

        These are the arrays that `polyad export` writes. The factor of mode `n` of a decomposition
        is the variable `factor_n`.

        Parameters
        ----------
        dense : bool, default=False
            Whether to include the dense coefficient tensor of a regression, which may be large.
        """
        check_is_fitted(self)
        arrays = self._native.arrays(dense)
        return _views.dataset(
            [(item["name"], item["values"], _views.modes_in(item)) for item in arrays]
        )

    @of_one_model
    def plot(self) -> Any:
        """Returns a matplotlib figure of the spectra, and of the factors against their labels."""
        check_is_fitted(self)
        return _views.figure(self._native.charts())

    @of_one_model
    def save_report(self, path: str | PathLike[str], title: str = "") -> None:
        """Writes the model's diagnostics and charts as one self-contained HTML page.

        It is the page of `polyad inspect --plot report.html`, under the given `title`.
        """
        check_is_fitted(self)
        self._native.save_page(path, title)

    @of_one_model
    def save(self, path: str | PathLike[str]) -> None:
        """Writes the fitted model to a file that `polyad.load` and the `polyad` command open.

        The file keeps the parameters, the labels and the report of the fit. If saving fails, an
        existing file at `path` stays as it was.
        """
        check_is_fitted(self)
        self._native.save(path)


def model_data(model: Any) -> Data:
    """A fitted `model` as the input of another fit."""
    if not isinstance(model, Estimator):
        raise TypeError(f"expected a fitted estimator of polyad, not {model!r}")
    check_is_fitted(model)
    return Data("model", {"file": model._native.to_bytes()})


def load(path: str | PathLike[str]) -> Any:
    """Opens a model file that an estimator's `save` or the `polyad` command wrote.

    Parameters
    ----------
    path : str or path-like
        The model file.

    Returns
    -------
    estimator
        A fitted estimator of the class that the file names, with its parameters and labels.
    """
    state = _polyad.load(path)
    name = state["schema"]["estimator"]
    cls = Estimator._by_class[TABLES[name]["class"]]
    return cls._with_params(name, state["schema"]["params"])._adopt(state)
