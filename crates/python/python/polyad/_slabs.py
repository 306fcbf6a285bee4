"""Tensors that are read slab by slab: Dask arrays, and memory maps too large for memory."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from . import _polyad
from ._arrays import _is_dask_array, floats
from ._calls import Data, array, parcels
from ._modes import modes_of
from ._partitions import check_sizes, merged

# The most entries of a memory map that are read at once.
SLAB = 1 << 22


def _entries(X: Any) -> Any:
    """The array behind the labels of xarray."""
    return X.data if hasattr(X, "dims") and hasattr(X, "chunks") and X.chunks else X


def _is_single(x: Any) -> bool:
    return bool(x.dtype.kind == "f" and x.dtype.itemsize == 4)


def is_beyond_memory(X: Any, has_gaps: bool = False) -> bool:
    """Whether `X` is a memory map or a Dask array that is too large to be read whole."""
    x = _entries(X)
    if not (isinstance(x, np.memmap) or _is_dask_array(x)):
        return False
    size = math.prod(map(float, x.shape)) * (4 if _is_single(x) else 8)
    return _polyad.is_beyond_memory(size, has_gaps)


def in_slabs(X: Any) -> Data:
    """A memory map or a Dask array as an input over which Rust asks for passes."""
    x = _entries(X)
    if _is_dask_array(x):
        check_sizes(x.shape)
        make_pass = partial(_over_chunks, x)
    elif isinstance(x, np.memmap):
        make_pass = partial(_over_halves, x, (0,) * x.ndim)
    else:
        raise TypeError("X must be a Dask array")
    fields = {"shape": x.shape, "is_single": _is_single(x), "entry_bytes": x.dtype.itemsize}
    return Data("slabs", {"make_pass": make_pass}, fields | {"has_gaps": False}, modes_of(X))


def _over_chunks(x: Any, request: bytes) -> bytes:
    import dask

    # One node of the graph, however many tasks start from it.
    shared = dask.delayed(request, pure=False)
    bounds = [np.cumsum([0, *sizes]).tolist() for sizes in x.chunks]
    answers = []
    for place, chunk in np.ndenumerate(x.to_delayed()):
        if all(sizes[at] for sizes, at in zip(x.chunks, place, strict=True)):
            start = [firsts[at] for firsts, at in zip(bounds, place, strict=True)]
            answers.append(dask.delayed(_answer)(shared, chunk, start))
    return merged(answers, _merge)


def _over_halves(x: Any, start: Sequence[int], request: bytes) -> bytes:
    """Halves `x` along the mode that runs slowest, so that its file is read from start to end."""
    if x.size <= SLAB:
        return _answer(request, x, start)
    mode = max(range(x.ndim), key=lambda mode: (x.shape[mode] > 1, abs(x.strides[mode])))
    middle = x.shape[mode] // 2
    first, second = np.split(x, [middle], mode)
    later = [at + middle * (place == mode) for place, at in enumerate(start)]
    return _merge(_over_halves(first, start, request), _over_halves(second, later, request))


def _answer(request: bytes, chunk: Any, start: Sequence[int]) -> bytes:
    if hasattr(chunk, "tocoo") or hasattr(chunk, "coords"):
        listed = chunk.tocoo() if hasattr(chunk, "tocoo") else chunk
        if getattr(listed, "fill_value", 0) != 0:
            raise ValueError("the absent entries of a sparse chunk must be zeros")
        coordinates = np.ascontiguousarray(np.transpose(listed.coords), np.int64)
        arrays = {"coordinates": coordinates, "values": floats(listed.data, np.float64)}
        data = Data("sparse", arrays, {"shape": listed.shape})
    else:
        data = array(chunk)
    return _polyad.answer_slab(request, parcels({"X": data}), list(start))


def _merge(*answers: bytes) -> bytes:
    return _polyad.merge_slabs(list(answers))
