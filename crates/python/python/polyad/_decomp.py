"""Decompositions of one tensor."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _views
from ._arrays import Array, complete, has_masked, mask_of
from ._base import Estimator, model_data
from ._calls import Data, array, entry_weights
from ._modes import Mode, modes_of
from ._roles import Transformer
from ._slabs import in_slabs, is_beyond_memory
from ._sparse import has_column, listed, positions, row_value
from ._tensors import compute

__all__ = ["CP", "RobustPCA", "SymmetricCP", "TensorTrain", "Tucker"]

Self = TypeVar("Self", bound="Decomposition")


class Decomposition(Estimator):
    _keeps_samples = True

    def _in_slabs(self, X: Any) -> bool:
        return False

    def _slabs(self, X: Any, *, reset: bool) -> Data:
        data = in_slabs(X)
        if reset and X.ndim > 1:
            self.n_features_in_ = X.shape[1]
        return data

    def _listed(self, X: Any, *, reset: bool = False) -> Data | None:
        """`X` entry by entry, if it is sparse and this method can take it so."""
        return None

    def _not_whole(self, X: Any, mask: ArrayLike | None, *, reset: bool = False) -> Data | None:
        """`X` as an input, if it is sparse or is to be read in slabs."""
        if mask is not None:
            return None
        return self._slabs(X, reset=reset) if self._in_slabs(X) else self._listed(X, reset=reset)

    def _later(self, X: ArrayLike, mask: ArrayLike | None = None) -> Data:
        """Later data, which need not be samples along mode 0."""
        return self._not_whole(X, mask) or self._masked(array(X), X, mask)

    def _tensor(self, X: ArrayLike, mask: ArrayLike | None = None, *, reset: bool = False) -> Data:
        if data := self._not_whole(X, mask, reset=reset):
            return data
        takes_gaps = hasattr(self, "missing")
        if not takes_gaps:
            complete(X, "X")
        # In a tensor, Rust finds a NaN in the pass that it makes anyway, and says where it is.
        is_table = getattr(X, "ndim", 2) < 3
        if reset or is_table:
            expects_gaps = getattr(self, "missing", False) or mask is not None or has_masked(X)
            finite = is_table and not expects_gaps
            data = self._array(X, reset=reset, takes_gaps=True, ensure_all_finite=finite)
        else:
            data = array(X)
        return self._masked(data, X, mask)

    def _masked(self, data: Data, X: Any, mask: Any) -> Data:
        """`data` with a gap wherever `mask` is false."""
        data = replace(data, fields=data.fields | {"row_value": row_value(X)})
        if mask is None:
            return data
        if type(mask) is type(X) and hasattr(mask, "reindex_like"):
            mask = (mask.transpose(*X.dims) if hasattr(X, "dims") else mask).reindex_like(X)
        values = data.arrays["values"]
        observed = mask_of(mask, values)
        if not (getattr(self, "missing", False) or data.fields["has_gaps"]):
            for index in np.argwhere(np.isnan(values) & observed)[:1].tolist():
                raise ValueError(f"the entry at {index} is NaN, but the mask says it is observed")
        holed = {"values": np.where(observed, values, np.nan)}
        return replace(data, arrays=holed, fields=data.fields | {"has_gaps": True})

    def fit(self: Self, X: ArrayLike, y: None = None) -> Self:
        """Decomposes `X`, in f32 if it is f32. `y` is ignored."""
        return self._fit(X=self._tensor(X, reset=True))

    def reconstruct(self) -> Any:
        """The dense tensor that the model represents, with its value at every entry."""
        return self._predicted("reconstruct")

    def evaluate(self, X: ArrayLike) -> dict[str, Any]:
        """The errors of the model's tensor on the entries of `X` that are not gaps or NaN.

        The keys are those of `polyad score`. `X` has the shape or the labels of the training data.
        """
        check_is_fitted(self)
        return self._ask("score", X=self._later(X))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The share of the sum of squares of `X` that the model's tensor explains; 1 is best."""
        return 1 - self.evaluate(X)["error"] ** 2

    @classmethod
    def _of(cls: type[Self], parts: Sequence[ArrayLike]) -> Self:
        state = compute(cls._name, parts)
        ranks = {key: value for key, value in state["schema"]["params"].items() if "rank" in key}
        return cls(**ranks)._adopt(state)


class Factored(Transformer, Decomposition):
    """A decomposition that fits around gaps, and gives coordinates to new slices."""

    factors_: list[Array]

    def _listed(self, X: Any, *, reset: bool = False) -> Data | None:
        params = self._params() if reset else self._fitted_params()
        data = listed(X, are_counts=params.get("loss") == "poisson")
        if data and reset:
            validate_data(self, X, skip_check_array=True)
        return data

    def _fitted_params(self) -> dict[str, Any]:
        check_is_fitted(self)
        return self._schema["params"]

    def fit(self: Self, X: ArrayLike, y: None = None, *, mask: ArrayLike | None = None) -> Self:
        """Decomposes `X`, in f32 if it is f32. `mask` is true where an entry is observed."""
        return self._fit(X=self._tensor(X, mask, reset=True))

    def transform(self, X: ArrayLike, mode: int | str = 0, *, mask: ArrayLike | None = None) -> Any:
        """The coordinates of new slices along `mode`. Gaps are given and treated as in `fit`."""
        data = self._tensor(X, mask) if mode == 0 else self._later(X, mask)
        return self._transformed(data, {"mode": mode, "missing": getattr(self, "missing", False)})

    def fit_transform(
        self, X: ArrayLike, y: None = None, *, mask: ArrayLike | None = None, **start: Any
    ) -> Any:
        """Decomposes `X`, and gives the coordinates of its slices along mode 0."""
        return self.fit(X, mask=mask, **start).transform(X, mask=mask)

    def evaluate(self, X: ArrayLike, *, new_samples: bool = False) -> dict[str, Any]:
        """The errors of the model's tensor on the entries of `X` that are not gaps or NaN.

        The keys are those of `polyad score`. `X` has the shape or the labels of the training data.
        With `new_samples`, it holds other samples, and each is compared with the nearest sample
        that the model can represent.
        """
        if not new_samples:
            return super().evaluate(X)
        return self._ask("score", {"new_samples": True}, X=self._tensor(X))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The share of the sum of squares of the samples `X` that the factors explain; 1 is best.

        The samples may be new: each gets its own coordinates, as in `transform`.
        """
        return 1 - self.evaluate(X, new_samples=True)["error"] ** 2

    def fill(self, X: ArrayLike, *, mask: ArrayLike | None = None) -> Any:
        """The training data `X` with its readings unchanged and the model's values in its gaps.

        If no reading is negative, no gap gets a negative value. A data frame gives a data frame,
        and a `DataArray` or a `LabelledTensor` gives a `DataArray`, in the order of the fit.
        """
        check_is_fitted(self)
        answer = self._ask("fill", X=self._later(X, mask))
        form = self._prediction_form()
        if form == "default" and not (hasattr(X, "dims") or hasattr(X, "iloc")):
            return answer["values"]
        is_frame = form == "pandas" or (form == "default" and hasattr(X, "iloc"))
        wrap = _views.frame if is_frame else _views.data_array
        return wrap(answer["values"], _views.modes_in(answer))

    def predict(self, X: Any) -> Any:
        """The model's values at listed positions, computed without forming the dense tensor.

        Parameters
        ----------
        X : DataFrame or array of int
            A frame with a column of labels under the name of each mode, or an array with a row of
            indices from 0 for each position. A model of a matrix also takes samples, as
            scikit-learn's transformers do, and gives the nearest samples that it can represent.
        """
        check_is_fitted(self)
        names = self.mode_names_ if len(self.mode_names_) == len(self.factors_) else []
        names = names or [None] * len(self.factors_)
        if self._are_samples(X):
            return self.inverse_transform(self.transform(X))
        values = self._ask("predict", X=positions(X, names))["values"]
        form = self._prediction_form()
        if form == "default":
            return values
        wrap = _views.frame if form == "pandas" else _views.data_array
        return wrap(values, modes_of(X)[:1] or [Mode()])

    def _are_samples(self, X: Any) -> bool:
        """Whether `X` is rows of a matrix like the training data, and not a list of positions."""
        if len(self.factors_) != 2 or has_column(X, self.mode_names_) or isinstance(X, tuple):
            return False
        if self._listed(X):
            return False
        rows = np.asarray(X)
        has_two_features = len(self.factors_[1]) == 2
        return rows.shape[1:] != (2,) or (has_two_features and rows.dtype.kind not in "iu")

    def inverse_transform(self, X: ArrayLike, mode: int | str = 0) -> Any:
        """The slices along `mode` that have the coordinates `X`."""
        return self._predicted(
            "inverse_transform", {"mode": mode}, X=array(complete(X, "X"), like=X)
        )


class Streamed(Factored):
    """A decomposition that reads a tensor in slabs if it is on a cluster, or too large."""

    def _in_slabs(self, X: Any) -> bool:
        return is_beyond_memory(X, self.missing)

    def _on_dask(self, X: Any, y: Any) -> None:
        self._fit(X=self._slabs(X, reset=True))


class Components(Factored):
    rank_: int
    weights_: Array

    @property
    def _n_features_out(self) -> int:
        return self.rank_


@dataclass(eq=False, repr=False)
class Tucker(Streamed):
    """A tensor as a small core, multiplied in each mode by a factor with orthonormal columns.

    Use it to compress or denoise a tensor, or to fill its gaps. Give the `ranks`, or `max_error` to
    get small ranks that meet a bound on the relative error. With neither, each mode keeps the
    singular values that stand above the noise. With `nonnegative`, the core and the factors are
    non-negative instead, and so are the coordinates that `transform` gives.

    Examples
    --------
    >>> x = np.einsum("i,j,k->ijk", [1.0, 2, 3], [1.0, -1], [2.0, 0, 1, 5])
    >>> model = polyad.Tucker(max_error=1e-6).fit(x)
    >>> model.ranks_, np.allclose(model.reconstruct(), x)
    ([1, 1, 1], True)
    """

    _name = "tucker"

    ranks: int | Sequence[int] | None = None
    max_error: float | None = None
    max_iter: int | None = None
    random_state: int | None = 0
    _: KW_ONLY
    tol: float = 1e-6
    uncompressed: Sequence[int | str] = ()
    nonnegative: bool = False
    init: str = "auto"
    center: int | str | Sequence[int | str] | None = None
    scale: int | str | Sequence[int | str] | None = None
    missing: bool = False
    verbose: bool = False

    @property
    def _n_features_out(self) -> int:
        return math.prod(self.ranks_[1:])

    def to_tensorly(self) -> Any:
        """The same model as a `TuckerTensor`, without any offsets and scales."""
        from tensorly.tucker_tensor import TuckerTensor

        check_is_fitted(self)
        return TuckerTensor((self.core_.copy(), [factor.copy() for factor in self.factors_]))

    @classmethod
    def from_tensorly(cls, tucker: Any) -> Tucker:
        """The model of a pair `(core, factors)`, whose factors are made orthonormal."""
        core, factors = tucker
        return cls._of([core, *factors])


@dataclass(eq=False, repr=False)
class CP(Streamed, Components):
    """A tensor as a sum of outer products of unit vectors, also known as PARAFAC.

    The components are usually unique, so they can be read as the sources of the data. If no rank is
    given, the fit chooses as many components as the data supports. A sparse tensor is never made
    dense unless it is small or well filled, and `loss="poisson"` suits counts of events.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"NO2": [1.0, 2, 3], "O3": [2.0, 4, 6]}, ["Oslo", "Alta", "Bodø"])
    >>> model = polyad.CP(1).fit(table)
    >>> list(model.mode_labels_[1]), round(model.score(table[["O3", "NO2"]]), 6)
    (['NO2', 'O3'], 1.0)
    """

    _name = "cp"

    rank: int | None = None
    init: str = "auto"
    max_iter: int = 2000
    tol: float = 1e-9
    nonnegative: bool = False
    random_state: int | None = 0
    _: KW_ONLY
    loss: str = "squares"
    nonnegative_modes: Sequence[int | str] | None = None
    constraints: Mapping[Any, Any] | None = None
    max_rank: int = 30
    alpha: float = 0.0
    n_restarts: int | None = None
    solver: str = "auto"
    center: int | str | Sequence[int | str] | None = None
    scale: int | str | Sequence[int | str] | None = None
    split_half: str = "auto"
    missing: bool = False
    verbose: bool = False

    def fit(
        self,
        X: ArrayLike,
        y: None = None,
        *,
        mask: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        warm_start: CP | None = None,
        fixed: Mapping[int | str, ArrayLike] | None = None,
    ) -> CP:
        """Decomposes `X`, in f32 if it is f32.

        Parameters
        ----------
        X : array-like
            The tensor, which may be sparse: SciPy's, pydata's or that of `from_table`. The labels
            of a table, of a data frame or of an xarray array are remembered.
        y : None
            It is ignored.
        mask : array-like of bool, optional
            True where an entry is observed.
        weights : array-like, optional
            A weight for each entry, such as one over the variance of its noise. It is broadcast to
            the shape of `X`, by the names of its modes if both are xarray's.
        warm_start : CP, optional
            A fitted model of the same rank to start from.
        fixed : dict, optional
            For each mode, by its name or its place, a matrix at which its factor is held.
        """
        start = None if warm_start is None else model_data(warm_start)
        factors = {
            mode: array(complete(rows, "fixed"), like=rows) for mode, rows in (fixed or {}).items()
        }
        return self._fit(
            X=self._tensor(X, mask, reset=True),
            weights=None if weights is None else entry_weights(weights, X),
            warm_start=start,
            fixed=factors,
        )

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The share of the sum of squares of the samples `X` that the factors explain; 1 is best.

        The samples may be new: each gets its own coordinates, as in `transform`. Under the Poisson
        loss, the score is the log-likelihood per event of the counts `X`, as in `evaluate`.
        """
        if self._fitted_params().get("loss") == "poisson":
            return self.evaluate(X)["log_likelihood"]
        return super().score(X)

    @property
    def diverging_(self) -> bool:
        return bool(self.report_.get("diverging"))

    def to_tensorly(self) -> Any:
        """The same model as a `CPTensor`, without any offsets and scales."""
        from tensorly.cp_tensor import CPTensor

        check_is_fitted(self)
        return CPTensor((self.weights_.copy(), [factor.copy() for factor in self.factors_]))

    @classmethod
    def from_tensorly(cls, cp: Any) -> CP:
        """The model of a pair `(weights, factors)`."""
        weights, factors = cp
        ones = np.ones(np.shape(factors[0])[1], np.float32)
        return cls._of([ones if weights is None else weights, *factors])


@dataclass(eq=False, repr=False)
class TensorTrain(Decomposition):
    """A tensor as a chain of three-way cores, one for each mode, fitted by TT-SVD.

    Its size grows only linearly with the number of modes, so it suits tensors with very many. The
    ranks are given or chosen as for `Tucker`.

    Examples
    --------
    >>> x = np.add.outer(np.add.outer(np.arange(4.0), np.arange(5)), np.arange(6))
    >>> [core.shape for core in polyad.TensorTrain(max_error=1e-8).fit(x).cores_]
    [(1, 4, 2), (2, 5, 2), (2, 6, 1)]
    """

    _name = "tt"

    ranks: int | Sequence[int] | None = None
    max_error: float | None = None
    _: KW_ONLY
    verbose: bool = False

    def to_tensorly(self) -> Any:
        """The same model as a `TTTensor`."""
        from tensorly.tt_tensor import TTTensor

        check_is_fitted(self)
        return TTTensor([core.copy() for core in self.cores_])

    @classmethod
    def from_tensorly(cls, train: Any) -> TensorTrain:
        """The model of a list of cores."""
        return cls._of(list(train))


@dataclass(eq=False, repr=False)
class SymmetricCP(Decomposition):
    """A symmetric tensor, such as a moment, as a weighted sum of powers of unit vectors.

    Examples
    --------
    >>> v = np.array([0.6, 0.8])
    >>> model = polyad.SymmetricCP(1).fit(5 * np.einsum("i,j,k->ijk", v, v, v))
    >>> model.weights_.round(6), model.vectors_.round(6).ravel()
    (array([5.]), array([0.6, 0.8]))
    """

    _name = "symmetric"

    rank: int = 1
    _: KW_ONLY
    method: str = "least_squares"
    symmetrize: bool = False
    n_restarts: int | None = None
    max_iter: int = 2000
    random_state: int | None = 0
    verbose: bool = False


@dataclass(eq=False, repr=False)
class RobustPCA(Components):
    """A matrix or a tensor as a CP model, plus sparse outliers and noise.

    The outliers may have any size, and do not pull the model towards them. They are in `outliers_`,
    and `reconstruct` gives the part of low rank. If no rank is given, the fit chooses as many
    components as the data supports.

    Examples
    --------
    >>> x = np.outer(np.arange(1.0, 21), np.arange(1.0, 11))
    >>> x[3, 4] += 500
    >>> np.argwhere(abs(polyad.RobustPCA(1).fit(x).outliers_) > 1)
    array([[3, 4]])
    """

    _name = "robust-pca"

    rank: int | None = None
    _: KW_ONLY
    max_rank: int = 30
    max_iter: int = 500
    missing: bool = False
    random_state: int | None = 0
    verbose: bool = False
