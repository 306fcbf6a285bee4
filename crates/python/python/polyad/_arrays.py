"""Whatever users pass, as the arrays that Rust borrows."""

from __future__ import annotations

from collections.abc import Iterable, Sized
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy import sparse

Array = NDArray[Any]


def floats(x: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """`x` in C order, as `dtype`, or else as f32 if it is and f64 if not. Copies if it must."""
    if sparse.issparse(x):
        raise TypeError("sparse input is not supported here; convert it with .toarray()")
    array = np.asarray(x)
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    is_single = array.dtype.kind == "f" and array.dtype.itemsize == 4
    return np.require(array, dtype or (np.float32 if is_single else np.float64), ["C", "A"])


def integers(x: ArrayLike, what: str) -> Array:
    array = np.asarray(x)
    if array.size and array.dtype.kind not in "iub":
        raise TypeError(f"{what} must be integers, not {array.dtype}")
    return np.require(array, np.int64, ["C", "A"])


def bounds(items: Iterable[Sized]) -> Array:
    """Where each item starts once all are joined, and where the last ends."""
    return np.cumsum([0, *map(len, items)], dtype=np.int64)


def mask_of(mask: ArrayLike | None, x: Array) -> Array | None:
    if mask is None:
        return None
    if np.shape(mask) != x.shape:
        raise ValueError(f"the mask has shape {np.shape(mask)}, but X has shape {x.shape}")
    return np.ascontiguousarray(np.asarray(mask) != 0)


def documents(x: Any) -> dict[str, Any]:
    """The parts of a matrix of counts, which stays sparse."""
    rows = sparse.csr_array(x)
    return {
        "words": integers(rows.indices, "indices"),
        "bounds": integers(rows.indptr, "indices"),
        "counts": floats(rows.data, np.float64),
        "vocabulary_size": rows.shape[1],
    }


def numbered(prefix: str, arrays: Iterable[ArrayLike], dtype: DTypeLike) -> dict[str, Array]:
    return {f"{prefix}{index}": floats(array, dtype) for index, array in enumerate(arrays)}
