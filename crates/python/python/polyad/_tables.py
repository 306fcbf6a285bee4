"""Long tables as labelled tensors."""

from __future__ import annotations

import json
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from . import _polyad, _views
from ._arrays import FILL, Array, filled
from ._modes import Mode, modes_of

__all__ = ["LabelledTensor", "from_table"]


@dataclass(frozen=True, eq=False)
class LabelledTensor:
    """A tensor with named, labelled modes, which any estimator takes in place of an array.

    `from_table` makes it. It stores only the entries that the table lists, and `CP` and `Tucker`
    fit a sparse one without making it dense.

    Attributes
    ----------
    indices : ndarray of shape (entries, modes)
        The position of each listed entry.
    data : ndarray of shape (entries,)
        The value of each listed entry.
    coords : dict of ndarray
        The labels along each mode, keyed by the mode's name.
    value_name : str or None
        The column that the values came from; unlisted entries are then gaps. None means that the
        values are counts of rows, and unlisted entries are 0.
    """

    indices: Array
    data: Array
    coords: dict[str, Any]
    value_name: str | None

    @property
    def dims(self) -> tuple[str, ...]:
        """The name of each mode."""
        return tuple(self.coords)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.coords.values()))

    @property
    def ndim(self) -> int:
        return len(self.coords)

    @property
    def is_filled(self) -> bool:
        """Whether so many entries are listed that estimators treat the tensor as dense."""
        return math.prod(self.shape) <= FILL * len(self.data)

    @cached_property
    def values(self) -> Array:
        """The dense tensor, with its gaps masked. It is an error if that is too large."""
        return filled(self.shape, self.indices, self.data, self.value_name is not None)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self.values.astype(dtype or self.values.dtype, copy=bool(copy))

    def to_xarray(self) -> Any:
        """The same tensor as an `xarray.DataArray`, with NaN for a gap."""
        return _views.data_array(np.ma.filled(self.values, np.nan), modes_of(self))


def codes_of(column: Any, name: str) -> tuple[Array, Any]:
    """The index of each row along the mode `name`, and that mode's labels."""
    import pandas

    if column.isna().any():
        raise ValueError(f"row {column.index[column.isna()][0]!r} has no {name!r}")
    if pandas.api.types.infer_dtype(column) == "string":
        column = column.str.strip().str.normalize("NFC")
    return pandas.factorize(column, sort=True)


def _with_skipped(codes: Array, labels: Any) -> tuple[Array, Any]:
    """The `codes` and `labels` of a mode, once it has the few numbers or dates that it skips."""
    import pandas

    if getattr(labels, "tz", None) is not None or isinstance(labels, pandas.PeriodIndex):
        return codes, labels
    places, found = _polyad.add_skipped(json.dumps(Mode(None, labels).to_json()["labels"]))
    if places[-1] < len(labels):
        return codes, labels
    all_labels = Mode.from_json({"labels": json.loads(found)}).labels
    return np.asarray(places)[codes], pandas.Index(all_labels)


def with_columns(frame: Any, wanted: list[str]) -> Any:
    """`frame` as a table with the `wanted` columns, for which levels of its index may stand."""
    import pandas

    table = pandas.DataFrame(frame)
    table = table.reset_index(
        [name for name in table.index.names if name in wanted and name not in table]
    )
    for name in wanted:
        if name not in table or wanted.count(name) > 1:
            fault = "is named twice" if name in table else f"is not among {list(table.columns)}"
            raise ValueError(f"the column {name!r} {fault}")
    return table


def from_table(frame: Any, modes: Sequence[str], value: str | None = None) -> LabelledTensor:
    """Builds a labelled tensor from an event log or a long table of values.

    Parameters
    ----------
    frame : pandas.DataFrame
        The table, with a row for each event or entry. A level of its index counts as a column.
    modes : sequence of str
        The columns that become the modes, in this order. The labels of each are sorted, and a few
        dates or numbers from 0 or 1 that no row has still get their slices. An event with a missing
        label is skipped with a warning, whereas a value must have all of its labels.
    value : str, optional
        The column of values. An entry without a row, or with NaN, is then a gap, and an entry with
        two rows is an error. By default the rows are events, and each entry counts its rows.

    Returns
    -------
    LabelledTensor
        The tensor, which any estimator takes in place of an array.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"site": ["Oslo", "Alta", "Oslo"], "year": [2020, 2020, 2021]})
    >>> polyad.from_table(table, ["site", "year"]).values
    array([[1., 0.],
           [1., 1.]])
    """
    import pandas

    names = [modes] if isinstance(modes, str) else list(modes)
    table = with_columns(frame, names + ([] if value is None else [value]))
    if value is None and (unlabelled := table[names].isna().any(axis=1)).any():
        warnings.warn(f"skipped {unlabelled.sum()} events with a missing label", stacklevel=2)
        table = table[~unlabelled]
    if table.empty or not names:
        raise ValueError("a tensor needs at least one mode and one row")
    axes = [_with_skipped(*codes_of(table[name], name)) for name in names]
    codes, labels = zip(*axes, strict=True)
    indices = np.column_stack(codes)
    coords = dict(zip(map(str, names), labels, strict=True))
    if value is None:
        counts = pandas.DataFrame(indices).value_counts(sort=False)
        indices = counts.index.to_frame().to_numpy()
        return LabelledTensor(indices, counts.to_numpy(float), coords, None)
    for row in np.flatnonzero(pandas.DataFrame(indices).duplicated())[:1]:
        entry = table[names].iloc[row].to_dict()
        raise ValueError(
            f"row {table.index[row]}: the entry {entry} has more than one row; "
            "add a mode, or aggregate them"
        )
    dtype = np.float32 if table[value].dtype == np.float32 else float
    values = table[value].to_numpy(dtype, copy=True, na_value=np.nan)
    return LabelledTensor(indices, values, coords, str(value))
