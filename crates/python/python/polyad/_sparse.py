"""Sparse tensors and lists of positions, on their way to Rust."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._arrays import complete, entries_of, floats, integers
from ._calls import Data
from ._modes import Mode, modes_of
from ._tables import LabelledTensor, codes_of, with_columns


def listed(x: Any, *, are_counts: bool = False) -> Data | None:
    """`x` as an input that is given entry by entry, or None if it is dense.

    If the values of a table `are_counts`, an entry without a row is 0.
    """
    if isinstance(x, LabelledTensor):
        has_gaps = x.value_name is not None and not are_counts
        if has_gaps and x.is_filled:
            return None
        indices, values = x.indices, x.data
    elif entries := entries_of(x):
        indices, values, has_gaps = entries
    else:
        return None
    fields = {"shape": x.shape, "has_gaps": has_gaps, "row_value": row_value(x)}
    arrays = {"indices": integers(indices, "the indices"), "values": floats(values)}
    return Data("sparse", arrays, fields, modes_of(x))


def row_value(x: Any) -> Any:
    """What each row gave its entry, if `x` comes from a long table."""
    if not isinstance(x, LabelledTensor):
        return None
    return "event" if x.value_name is None else {"column": x.value_name}


def has_column(x: Any, names: Sequence[str | None]) -> bool:
    """Whether `x` is a table with a column, or a level of its index, of one of these `names`."""
    own = [*getattr(x, "columns", ()), *getattr(getattr(x, "index", None), "names", ())]
    return any(name is not None and str(name) in names for name in own)


def positions(x: Any, names: Sequence[str | None]) -> Data:
    """The rows of a table of labels, or of an array of indices, in modes of these `names`."""
    if entries_of(x) or isinstance(x, LabelledTensor):
        raise TypeError(
            "predict takes positions, and not a sparse tensor; pass a row of indices for each, "
            "such as np.column_stack(X.nonzero()), or a table of labels"
        )
    if has_column(x, names):
        table = with_columns(x, [str(name) for name in names])
        codes, labels = zip(*(codes_of(table[name], str(name)) for name in names), strict=True)
        indices = np.column_stack(codes)
        modes = list(map(Mode, names, labels))
    else:
        # NumPy's `nonzero` and SciPy's `coords` are a tuple with an array for each mode.
        is_by_mode = isinstance(x, tuple) and all(isinstance(along, np.ndarray) for along in x)
        indices = np.column_stack(x) if is_by_mode else np.asarray(complete(x, "the positions"))
        modes = [Mode()] * len(names)
        if indices.dtype.kind == "f" and (indices % 1 == 0).all():
            indices = indices.astype(np.int64)
        if hasattr(x, "columns") and any(names):
            raise ValueError(
                f"the table needs the columns {list(names)}, but has {list(x.columns)}"
            )
    if indices.ndim != 2 or indices.shape[1] != len(names):
        raise ValueError(
            f"the positions have shape {indices.shape}, but need a column for each of the "
            f"model's {len(names)} modes"
        )
    if indices.dtype.kind in "iu" and (indices < 0).any():
        raise ValueError(f"the index {indices.min()} is out of range; indices count from 0")
    return Data("positions", {"indices": integers(indices, "the positions")}, modes=modes)
