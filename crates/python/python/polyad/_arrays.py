"""Whatever users pass, as the arrays that Rust borrows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sized
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy import sparse

Array = NDArray[Any]

# A tensor that stores one entry in so many is well filled.
FILL = 20
# A method that needs a dense tensor may have so many entries more than a well-filled one has.
SMALL = 2**26


def entries_of(x: Any) -> tuple[Array, Array, bool] | None:
    """Of a sparse array, a row of indices for each stored entry, their values, and whether the
    others are gaps. It may be SciPy's or pydata's, also within xarray. None for any other `x`.
    """
    if hasattr(x, "dims") and hasattr(x, "variable"):
        x = x.data
    if sparse.issparse(x):
        entries = x.tocoo()
        coords = entries.coords if entries.ndim != 2 else (entries.row, entries.col)
        return np.column_stack(coords), entries.data, False
    if not (hasattr(x, "fill_value") and hasattr(x, "asformat")):
        return None
    if x.fill_value != 0 and not np.isnan(x.fill_value):
        raise ValueError(
            f"the sparse array is filled with {x.fill_value}, but its absent entries must be 0, "
            "or NaN for gaps"
        )
    entries = x.asformat("coo")
    return entries.coords.T, entries.data, bool(np.isnan(x.fill_value))


def filled(shape: tuple[int, ...], indices: Array, values: Array, has_gaps: bool) -> Array:
    """The dense tensor of these entries, if it is small. With `has_gaps` the others are masked."""
    if math.prod(shape) > SMALL + FILL * len(values):
        raise ValueError(
            f"this needs a dense tensor, but a sparse one of shape {shape} with {len(values)} "
            "entries is too large for that; CP takes it as it is, and so does Tucker if it has "
            "no gaps"
        )
    dense = np.zeros(shape, values.dtype if values.dtype.kind in "fc" else float)
    np.add.at(dense, tuple(indices.T), values)
    if not has_gaps:
        return dense
    gaps = np.ones(shape, bool)
    gaps[tuple(indices.T)] = np.isnan(values)
    dense[gaps] = np.nan
    return np.ma.masked_array(dense, gaps) if gaps.any() else dense


def densified(x: Any) -> Any:
    """`x`, as a dense array if it is a small sparse one."""
    entries = entries_of(x)
    return x if entries is None else filled(x.shape, *entries)


def _is_dask_array(x: Any) -> bool:
    return hasattr(x, "__dask_graph__") and hasattr(x, "numblocks")


def _loaded(x: Any) -> Any:
    """The NumPy array behind a lazy one, such as Dask's or netCDF's, with its mask."""
    if isinstance(x, np.ndarray):
        return x
    if _is_dask_array(x):
        x = x.compute()
    if sparse.issparse(x):
        return x
    x = densified(x)
    if isinstance(getattr(x, "values", None), np.ma.MaskedArray):
        return x.values
    is_table = hasattr(x, "columns") or hasattr(x, "iloc")
    return np.asanyarray(x) if hasattr(x, "__array__") and not is_table else x


def has_masked(x: Any) -> bool:
    """Whether a NumPy or Dask array, or a nested list of arrays, has masked entries."""
    if isinstance(x, list | tuple):
        is_flat = set(map(type, x)) <= {bool, int, float, str, np.int64, np.float64, np.ndarray}
        return not is_flat and any(map(has_masked, x))
    if _is_dask_array(x):
        return bool(x.map_blocks(np.ma.getmaskarray, dtype=bool).any().compute())
    x = _loaded(x)
    return isinstance(x, np.ma.MaskedArray) and bool(np.ma.is_masked(x))


def masked_as_nan(x: Any) -> Any:
    """`x` with NaN for each masked entry. Without any, it keeps its type and is not copied."""
    x = _loaded(x)
    if not has_masked(x):
        return np.ma.getdata(x) if isinstance(x, np.ma.MaskedArray) else x
    if isinstance(x, list | tuple):
        return [masked_as_nan(item) for item in x]
    values = np.ma.getdata(x)
    if values.dtype.kind in "iub":
        values = values.astype(np.float64)
    return np.where(np.ma.getmaskarray(x), np.nan, values)


def complete(x: Any, what: str) -> Any:
    """`x`, which must have no masked entries. `what` is its name in the error."""
    x = _loaded(x)
    if has_masked(x):
        raise ValueError(
            f"there are masked entries in {what}, where this method takes no gaps; "
            "fill them, or leave their samples out"
        )
    return np.ma.getdata(x) if isinstance(x, np.ma.MaskedArray) else x


def floats(x: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """`x` in C order, as `dtype`, or else as f32 if it is and f64 if not. Copies if it must.

    Masked entries become NaN.
    """
    array = np.asarray(masked_as_nan(densified(x)))
    if array.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    is_single = array.dtype.kind == "f" and array.dtype.itemsize == 4
    return np.require(array, dtype or (np.float32 if is_single else np.float64), ["C", "A"])


def doubles(x: ArrayLike, what: str) -> Array:
    """`x` in f64, for an argument that cannot have gaps."""
    return floats(complete(x, what), np.float64)


def integers(x: ArrayLike, what: str) -> Array:
    array = np.asarray(complete(x, what))
    if array.size and array.dtype.kind not in "iub":
        raise TypeError(f"{what} must be integers, not {array.dtype}")
    return np.require(array, np.int64, ["C", "A"])


def bounds(items: Iterable[Sized]) -> Array:
    """Where each item starts once all are joined, and where the last ends."""
    return np.cumsum([0, *map(len, items)], dtype=np.int64)


def mask_of(mask: ArrayLike, x: Array) -> Array:
    """The flags of the observed entries of `x`. A flag that is itself masked is false."""
    flags = np.ma.asarray(_loaded(densified(mask))).filled(0)
    if flags.shape != x.shape:
        raise ValueError(f"the mask has shape {flags.shape}, but X has shape {x.shape}")
    if flags.dtype != bool and (others := flags[(flags != 0) & (flags != 1)]).size:
        raise ValueError(
            f"the mask holds {others[0]}, but must be true or 1 where an entry is observed and "
            "false or 0 where it is not; entries cannot be weighted"
        )
    return np.ascontiguousarray(flags, dtype=bool)
