"""Long tables as labelled tensors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _views
from ._arrays import Array
from ._modes import modes_of

__all__ = ["LabelledTensor", "from_table"]


@dataclass(frozen=True, eq=False)
class LabelledTensor:
    """A tensor with named, labelled modes, which any estimator takes in place of an array.

    Attributes
    ----------
    values : ndarray
        The entries. Gaps are masked.
    dims : tuple of str
        The name of each mode.
    coords : dict of ndarray
        The labels along each mode, under its name.
    """

    values: Array
    dims: tuple[str, ...]
    coords: dict[str, Any]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @property
    def ndim(self) -> int:
        return self.values.ndim

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return self.values.astype(dtype or self.values.dtype, copy=bool(copy))

    def to_xarray(self) -> Any:
        """The same tensor as an `xarray.DataArray`, with NaN for a gap."""
        return _views.data_array(np.ma.filled(self.values, np.nan), modes_of(self))


def _codes(column: Any, name: str) -> tuple[Array, Any]:
    """The index of each row along the mode `name`, and that mode's labels."""
    import pandas

    if column.isna().any():
        raise ValueError(f"row {column.index[column.isna()][0]!r} has no {name!r}")
    if pandas.api.types.infer_dtype(column) == "string":
        column = column.str.strip().str.normalize("NFC")
    return pandas.factorize(column, sort=True)


def from_table(frame: Any, modes: Sequence[str], value: str | None = None) -> LabelledTensor:
    """The tensor of a long table, in which each row is one entry or one event.

    Parameters
    ----------
    frame : pandas.DataFrame
        The table. A level of its index counts as a column.
    modes : sequence of str
        The columns that become the modes, in this order. The labels of each are sorted.
    value : str, optional
        The column of values. An entry without a row, or with NaN, is then a gap, and one with two
        rows is an error. Without it the rows are counted.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"site": ["Oslo", "Alta", "Oslo"], "year": [2020, 2020, 2021]})
    >>> polyad.from_table(table, ["site", "year"]).values
    array([[1., 0.],
           [1., 1.]])
    """
    import pandas

    table = pandas.DataFrame(frame)
    names = [modes] if isinstance(modes, str) else list(modes)
    wanted = names + ([] if value is None else [value])
    table = table.reset_index(
        [name for name in table.index.names if name in wanted and name not in table]
    )
    for name in wanted:
        if name not in table or wanted.count(name) > 1:
            fault = "is named twice" if name in table else f"is not among {list(table.columns)}"
            raise ValueError(f"the column {name!r} {fault}")
    if table.empty or not names:
        raise ValueError("a tensor needs at least one mode and one row")
    codes, labels = zip(*(_codes(table[name], name) for name in names), strict=True)
    shape = tuple(map(len, labels))
    places = np.ravel_multi_index(codes, shape)
    coords = dict(zip(map(str, names), labels, strict=True))
    if value is None:
        counts = np.bincount(places, minlength=np.prod(shape)).astype(float)
        return LabelledTensor(counts.reshape(shape), tuple(coords), coords)
    if (repeated := pandas.Index(places).duplicated()).any():
        entry = table.loc[repeated, names].iloc[0].to_dict()
        raise ValueError(f"the entry {entry} has more than one row; add a mode, or aggregate them")
    values = np.full(shape, np.nan, np.float32 if table[value].dtype == np.float32 else float)
    values.flat[places] = table[value].to_numpy(values.dtype, na_value=np.nan)
    gaps = np.isnan(values)
    return LabelledTensor(
        np.ma.masked_array(values, gaps) if gaps.any() else values, tuple(coords), coords
    )
