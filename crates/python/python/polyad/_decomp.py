"""Decompositions of one tensor."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin

from ._arrays import Array, floats, mask_of, numbered
from ._base import Estimator, send

Self = TypeVar("Self", bound="Decomposition")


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
        return self._fit(x0=self._tensor(X, getattr(self, "missing", False), reset=True))

    def reconstruct(self) -> Array:
        """The dense tensor of the model."""
        return self._call("reconstruct")

    @classmethod
    def _of(cls: type[Self], **parts: Array) -> Self:
        fitted = cls()._adopt(send(None, f"{cls._method}_of", {}, **parts), {})
        names = {"rank", "ranks"} & fitted.get_params().keys()
        return fitted.set_params(**{name: getattr(fitted, f"{name}_") for name in names})


class Factored(TransformerMixin, Decomposition):
    missing: bool
    factors_: list[Array]

    def fit(self, X: ArrayLike, y: None = None, *, mask: ArrayLike | None = None) -> Any:
        """Decomposes `X`, in f32 if it is f32. `mask` is true where an entry is observed."""
        x = self._tensor(X, self.missing or mask is not None, reset=True)
        return self._fit(x0=x, mask=mask_of(mask, x))

    def transform(self, X: ArrayLike, mode: int = 0) -> Array:
        """The coordinates of new slices along `mode`."""
        x = self._tensor(X, False) if mode == 0 else floats(X)
        return self._call("transform", x=floats(x, self._dtype()), mode=mode)

    def _dtype(self) -> Any:
        return self.factors_[0].dtype if hasattr(self, "factors_") else None


class Tucker(Factored):
    """`X = core_ x factors_[0] x factors_[1] ...`, with orthonormal factors.

    The ranks are `ranks`, or small ones that meet the relative `max_error`, or else those above the
    noise. `max_iter=0` skips HOOI. Modes that are `uncompressed` get the identity for a factor, and
    with `missing` NaN is a gap.

    Fitted: `core_`, `factors_`, `ranks_`, `error_`, `n_iter_`, `stop_`.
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
        return cls._of(x0=floats(core), **numbered("factor", factors, floats(core).dtype))


class CP(Factored):
    """`X` as a sum of `rank` outer products of unit columns.

    `init` is "auto", "random", "svd" or "gevd"; with "random" and `tol=0` the fit is plain ALS for
    exactly `max_iter` sweeps. `alpha` is a ridge, and with `missing` NaN is a gap.

    Fitted: `weights_`, `factors_`, `error_`, `n_iter_`, `stop_`, and `diverging_`, which tells that
    two components grow and cancel.
    """

    _method, _kinds = "cp", ("cp",)

    def __init__(
        self,
        rank: int = 1,
        init: str = "auto",
        max_iter: int = 2000,
        tol: float = 1e-9,
        nonnegative: bool = False,
        random_state: int | None = 0,
        *,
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
        dtype = floats(factors[0]).dtype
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
        return cls._of(**numbered("x", list(train), floats(train[0]).dtype))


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


class RobustPCA(Decomposition):
    """A matrix or tensor as a CP model of `rank`, plus sparse outliers and noise.

    Fitted: `weights_`, `factors_`, `outliers_`, `noise_`, `error_`, `n_iter_`, `stop_`. The model
    file holds the part of low rank only.
    """

    _method, _kinds = "robust_pca", ("cp",)

    def __init__(
        self,
        rank: int = 1,
        *,
        max_iter: int = 500,
        missing: bool = False,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.rank = rank
        self.max_iter = max_iter
        self.missing = missing
        self.random_state = random_state
        self.verbose = verbose
