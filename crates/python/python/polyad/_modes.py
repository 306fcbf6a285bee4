"""The names and labels of modes, between pandas or xarray and the catalog."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import Array


@dataclass(frozen=True)
class Mode:
    """What one mode is called, and the label of each of its indices, as far as they are known."""

    name: str | None = None
    labels: Any = None
    # The length of pandas' default index, which counts from 0 where there are no labels.
    counted: int | None = None

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "labels": None if self.labels is None else _encode(self.labels)}

    @classmethod
    def from_json(cls, mode: dict[str, Any]) -> Mode:
        for kind, labels in (mode.get("labels") or {}).items():
            dtype: Any = {"text": object, "dates": "datetime64"}.get(kind)
            return cls(mode.get("name"), np.array(labels, dtype=dtype))
        return cls(mode.get("name"))


def modes_of(x: Any) -> list[Mode]:
    """The modes of a data frame, a series or a labelled array; none for any other `x`."""
    if hasattr(x, "dims") and hasattr(x, "coords"):
        indexes = getattr(x, "indexes", x.coords)
        # xarray calls a mode without a name `dim_0`.
        names = [None if re.fullmatch(r"dim_\d+", str(dim)) else str(dim) for dim in x.dims]
        return [Mode(name, indexes.get(dim)) for name, dim in zip(names, x.dims, strict=True)]
    if hasattr(x, "iloc"):
        return [_of_axis(axis) for axis in x.axes]
    if hasattr(x, "columns") and all(isinstance(name, str) for name in x.columns):
        return [Mode(), Mode(None, list(x.columns))]
    return []


def _of_axis(axis: Any) -> Mode:
    name = None if None in axis.names else " ".join(map(str, axis.names))
    is_default = getattr(axis, "start", None) == 0 and getattr(axis, "step", None) == 1
    return Mode(counted=len(axis)) if is_default and name is None else Mode(name, axis)


def comparable(first: Mode, other: Mode) -> Mode:
    """The samples of an `other` input, with the levels of their labels in the order of `first`'s.

    A default index beside the same numbers in another order is refused, since it may as well have
    been reset as have been kept.
    """
    for plain, shuffled in ((first, other), (other, first)):
        if plain.counted and shuffled.labels is not None and len(shuffled.labels) == plain.counted:
            numbers, places = np.asarray(shuffled.labels), np.arange(plain.counted)
            is_integer = numbers.dtype.kind in "iu"
            if is_integer and (numbers != places).any() and (np.sort(numbers) == places).all():
                raise ValueError(
                    "one input has the default index, and another has the same numbers in another "
                    "order; call sort_index() on it to pair the rows by label, or "
                    "reset_index(drop=True) to pair them by place"
                )
    levels, own = (list(getattr(mode.labels, "names", [])) for mode in (first, other))
    if levels != own and None not in levels and set(levels) == set(own):
        return _of_axis(other.labels.reorder_levels(levels))
    return other


def _encode(labels: Any) -> dict[str, list[Any]]:
    if hasattr(labels, "to_timestamp"):
        labels = labels.to_timestamp()
    if getattr(labels, "tz", None) is not None:
        # Hours are even in UTC when the clocks change, and days are even in local time.
        is_daily = len(set(labels.time)) == 1
        labels = labels.tz_localize(None) if is_daily else labels.tz_convert(None)
    values: Array = np.asarray(labels)
    if values.dtype == object and all(hasattr(value, "toordinal") for value in values):
        values = np.array([value.isoformat()[:19] for value in values], dtype="datetime64")
    if values.dtype.kind == "M" and not np.isnat(values).any():
        unit: Any = next(
            (unit for unit in "Ds" if (values == values.astype(f"M8[{unit}]")).all()), "ms"
        )
        return {"dates": np.datetime_as_string(values, unit).tolist()}
    if values.dtype.kind in "iu" and (values == values.astype(np.int64)).all():
        return {"integers": values.tolist()}
    if values.dtype.kind == "f" and np.isfinite(values).all():
        # By way of text, the 50.1 of a `float32` stays 50.1.
        return {"numbers": values.astype(str).astype(float).tolist()}
    return {"text": [_text(value) for value in values]}


def _text(label: Any) -> str:
    if isinstance(label, tuple):
        return " ".join(map(_text, label))
    return label.decode(errors="replace") if isinstance(label, bytes) else str(label)
