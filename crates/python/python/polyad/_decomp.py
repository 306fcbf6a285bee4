"""Decompositions of one tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ._arrays import Array, complete, floats, has_masked, mask_of, numbered
from ._base import Estimator, send

Self = TypeVar("Self", bound="Decomposition")


def _widest(arrays: Sequence[ArrayLike]) -> Any:
    """The precision that rounds none of `arrays`."""
    return np.result_type(*(floats(array) for array in arrays))


class Decomposition(Estimator):
    def _tensor(self, X: ArrayLike, has_gaps: bool, *, reset: bool = False) -> Array:
        # Rust finds a NaN in the pass that it makes anyway, and says where it is.
        is_table = np.ndim(X) < 3 if hasattr(X, "ndim") else True
        if not (reset or is_table):
            return floats(X)
        finite = is_table and not has_gaps
        return floats(self._checked(X, reset=reset, allow_nd=True, ensure_all_finite=finite))

    def fit(self: Self, X: ArrayLike, y: None = None) -> Self:
        """Decomposes `X`, in f32 if it is f32. `y` is ignored."""
        return self._fit(x0=self._tensor(complete(X, "X"), False, reset=True))

    def reconstruct(self) -> Array:
        """The dense tensor of the model."""
        return self._call("reconstruct")

    @classmethod
    def _of(cls: type[Self], **parts: Array) -> Self:
        fitted = cls()._adopt(send(None, f"{cls._method}_of", {}, **parts), {})
        names = {"rank", "ranks"} & fitted.get_params().keys()
        return fitted.set_params(**{name: getattr(fitted, f"{name}_") for name in names})


class WithGaps(Decomposition):
    """A decomposition that fits around gaps: masked entries, and with `missing` also NaN."""

    missing: bool

    def fit(self, X: ArrayLike, y: None = None) -> Any:
        """Decomposes `X`, in f32 if it is f32. `y` is ignored."""
        missing = self.missing or has_masked(X)
        return self._fit(x0=self._tensor(X, missing, reset=True), missing=missing)


class Factored(TransformerMixin, WithGaps):
    factors_: list[Array]

    def fit(self, X: ArrayLike, y: None = None, *, mask: ArrayLike | None = None) -> Any:
        """Decomposes `X`, in f32 if it is f32. `mask` is true where an entry is observed."""
        missing = self.missing or has_masked(X)
        x = self._tensor(X, missing or mask is not None, reset=True)
        return self._fit(x0=x, mask=mask_of(mask, x), missing=missing)

    def transform(self, X: ArrayLike, mode: int = 0, *, mask: ArrayLike | None = None) -> Array:
        """The coordinates of new slices along `mode`. Gaps are given and treated as in `fit`."""
        check_is_fitted(self)
        missing = self.missing or has_masked(X)
        x = self._tensor(X, missing or mask is not None) if mode == 0 else floats(X)
        observed = mask_of(mask, x)
        if missing:
            observed = ~np.isnan(x) if observed is None else observed & ~np.isnan(x)
        x = floats(x, _widest([x, self.factors_[0]]))
        return self._call("transform", x=x, mask=observed, mode=mode)

    def fit_transform(
        self, X: ArrayLike, y: None = None, *, mask: ArrayLike | None = None
    ) -> Array:
        """Decomposes `X`, and gives the coordinates of its slices along mode 0."""
        return self.fit(X, mask=mask).transform(X, mask=mask)


class Tucker(Factored):
    """`X = core_ x factors_[0] x factors_[1] ...`, with orthonormal factors.

    The ranks are `ranks`, or small ones that meet the relative `max_error`, or else those above the
    noise. `max_iter=0` skips HOOI. Modes that are `uncompressed` get the identity for a factor, and
    with `missing` NaN is a gap, as masked entries are.

    Fitted: `core_`, `factors_`, `ranks_`, `error_`, `n_iter_`, `stop_`, and `empty_slices_`, the
    mode and index of each slice that has no reading and so got the mean row.
    """

    _method, _kinds = "tucker", ("tucker",)

    def __init__(
        self,
        ranks: Sequence[int] | None = None,
        max_error: float | None = None,
        max_iter: int | None = None,
        random_state: int | None = 0,
        *,
        tol: float = 1e-6,
        uncompressed: Sequence[int] = (),
        missing: bool = False,
        verbose: bool = False,
    ) -> None:
        self.ranks = ranks
        self.max_error = max_error
        self.max_iter = max_iter
        self.random_state = random_state
        self.tol = tol
        self.uncompressed = uncompressed
        self.missing = missing
        self.verbose = verbose

    def to_tensorly(self) -> Any:
        """The same model as a `TuckerTensor`."""
        from tensorly.tucker_tensor import TuckerTensor

        parts = self._call("attributes")
        return TuckerTensor((parts["core"], parts["factors"]))

    @classmethod
    def from_tensorly(cls, tucker: Any) -> Tucker:
        """The model of a pair `(core, factors)`, whose factors are made orthonormal."""
        core, factors = tucker
        dtype = _widest([core, *factors])
        return cls._of(x0=floats(core, dtype), **numbered("factor", factors, dtype))


class CP(Factored):
    """`X` as a sum of `rank` outer products of unit columns.

    Without a `rank`, it is the number of components that the data supports, up to `max_rank`.
    `init` is "auto", "random", "svd" or "gevd"; with "random" and `tol=0` the fit is plain ALS for
    exactly `max_iter` sweeps. With `missing` NaN is a gap, as masked entries are. `alpha` is a
    ridge, which takes the place of the shrinkage that is otherwise learnt.

    Fitted: `rank_`, `weights_`, `factors_`, `error_`, `n_iter_` and `stop_`. For a chosen rank,
    `rank_reason_` names the evidence and `candidates_` has the figures of each rank tried.
    `empty_slices_` has the mode and index of each slice that has no reading and so got the mean
    row. `penalty_` is positive if components had to be kept from growing without bound, and
    `diverging_` tells that two of them still cancel.
    """

    _method, _kinds = "cp", ("cp",)

    def __init__(
        self,
        rank: int | None = None,
        init: str = "auto",
        max_iter: int = 2000,
        tol: float = 1e-9,
        nonnegative: bool = False,
        random_state: int | None = 0,
        *,
        max_rank: int = 30,
        alpha: float = 0.0,
        n_restarts: int | None = None,
        missing: bool = False,
        verbose: bool = False,
    ) -> None:
        self.rank = rank
        self.init = init
        self.max_iter = max_iter
        self.tol = tol
        self.nonnegative = nonnegative
        self.random_state = random_state
        self.max_rank = max_rank
        self.alpha = alpha
        self.n_restarts = n_restarts
        self.missing = missing
        self.verbose = verbose

    def to_tensorly(self) -> Any:
        """The same model as a `CPTensor`."""
        from tensorly.cp_tensor import CPTensor

        parts = self._call("attributes")
        return CPTensor((parts["weights"], parts["factors"]))

    @classmethod
    def from_tensorly(cls, cp: Any) -> CP:
        """The model of a pair `(weights, factors)`."""
        weights, factors = cp
        dtype = _widest(factors if weights is None else [weights, *factors])
        weights = np.ones(np.shape(factors[0])[1]) if weights is None else weights
        return cls._of(x0=floats(weights, dtype), **numbered("factor", factors, dtype))


class TensorTrain(Decomposition):
    """`X` as a chain of three-way cores, by TT-SVD. The ranks are found as for `Tucker`.

    Fitted: `cores_`, `ranks_`, `error_`.
    """

    _method, _kinds = "tt", ("tensor-train",)

    def __init__(
        self,
        ranks: Sequence[int] | None = None,
        max_error: float | None = None,
        *,
        verbose: bool = False,
    ) -> None:
        self.ranks = ranks
        self.max_error = max_error
        self.verbose = verbose

    def to_tensorly(self) -> Any:
        """The same model as a `TTTensor`."""
        from tensorly.tt_tensor import TTTensor

        return TTTensor(self._call("attributes")["cores"])

    @classmethod
    def from_tensorly(cls, train: Any) -> TensorTrain:
        """The model of a list of cores."""
        return cls._of(**numbered("x", list(train), _widest(list(train))))


class SymmetricCP(Decomposition):
    """A symmetric `X` as a sum of powers of vectors, by "least_squares", "power" or "subspace".

    Fitted: `weights_`, `vectors_`, `error_`, `n_iter_`, `stop_`.
    """

    _method, _kinds = "symmetric", ("symmetric-cp",)

    def __init__(
        self,
        rank: int = 1,
        *,
        method: str = "least_squares",
        max_iter: int = 2000,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.rank = rank
        self.method = method
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose


class RobustPCA(WithGaps):
    """A matrix or tensor as a CP model of `rank`, plus sparse outliers and noise.

    Without a `rank`, it is the number of components that the data supports, up to `max_rank`. With
    `missing` NaN is a gap, as masked entries are.

    Fitted: `rank_`, `weights_`, `factors_`, `outliers_`, `noise_`, `error_`, `n_iter_`, `stop_`,
    and `rank_reason_`, `candidates_` and `empty_slices_` as for `CP`. The model file holds the part
    of low rank only.
    """

    _method, _kinds = "robust_pca", ("cp",)

    def __init__(
        self,
        rank: int | None = None,
        *,
        max_rank: int = 30,
        max_iter: int = 500,
        missing: bool = False,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.rank = rank
        self.max_rank = max_rank
        self.max_iter = max_iter
        self.missing = missing
        self.random_state = random_state
        self.verbose = verbose
