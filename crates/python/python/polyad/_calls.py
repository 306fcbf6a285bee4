"""Parameters and inputs on their way to Rust, and what comes back from it meanwhile."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.utils.validation import column_or_1d

from ._arrays import complete, floats, has_masked, integers
from ._modes import Mode, comparable, modes_of


class NotEnoughMemory(MemoryError, ValueError):
    """The process has no room for a step of the work, which may be the fault of a parameter."""


@dataclass(frozen=True)
class Data:
    """One input: arrays or bytes to lend, further fields, and the names of its modes."""

    kind: str
    arrays: dict[str, Any]
    fields: dict[str, Any] = field(default_factory=dict)
    modes: list[Mode] = field(default_factory=list)

    @property
    def samples(self) -> Mode:
        return self.modes[0] if self.modes else Mode()


def array(x: ArrayLike, dtype: DTypeLike | None = None, *, like: Any = None) -> Data:
    """`x` as an input, with the labels and the mask of `like` if `x` was converted from that."""
    source = x if like is None else like
    own_type = getattr(source, "dtype", None)
    is_number = isinstance(own_type, np.dtype) and own_type.kind in "biuf"
    fields = {
        "has_gaps": has_masked(source),
        "entry_bytes": np.dtype(own_type).itemsize if is_number else None,
    }
    return Data("array", {"values": floats(x, dtype)}, fields, modes_of(source))


def full_array(x: ArrayLike, what: str) -> Data:
    """`x` in f64, for an input that cannot have gaps. `what` is its name in the error."""
    return array(complete(x, what), np.float64, like=x)


def entry_weights(weights: Any, X: Any) -> Data:
    """A weight for each entry of `X`. Rust aligns labelled weights, and refuses another shape."""
    if hasattr(weights, "expand_dims") and hasattr(X, "dims"):
        weights = weights.expand_dims({dim: X[dim] for dim in X.dims if dim not in weights.dims})
    elif not modes_of(weights):
        weights = np.broadcast_to(complete(weights, "weights"), np.shape(X))
    return array(weights)


def classified(y: ArrayLike, *, like: Any = None) -> Data:
    """One class for each sample, with the labels of `like` if `y` was converted from that."""
    classes, indices = np.unique(column_or_1d(complete(y, "y")), return_inverse=True)
    modes = modes_of(y if like is None else like)
    return Data("classes", {"indices": integers(indices, "y")}, {"classes": classes}, modes)


def _plain(value: Any) -> Any:
    if isinstance(value, np.random.RandomState):
        return int(value.randint(2**31))
    if isinstance(value, np.ndarray | np.generic):
        return complete(value, "a parameter or a graph").tolist()
    if isinstance(value, range):
        return list(value)
    raise TypeError(f"{value!r} is not a number, a string or a list of them")


def to_json(value: Any) -> str:
    return json.dumps(value, default=_plain)


def parcels(
    inputs: Mapping[str, Any], keeps_samples: bool = False, known: Sequence[str | None] = ()
) -> list[tuple[str, dict[str, Any]]]:
    """What Rust takes for `inputs`. A port has None, a `Data`, or a list or a dict of them.

    The labels of the samples can be many. They are left out unless the model `keeps_samples`, or
    they differ between the inputs, which must then be paired by them. `known` are the names of
    a fitted model's later modes.
    """
    listed: list[tuple[str, str | None, Data]] = []
    for port, given in inputs.items():
        if isinstance(given, dict):
            listed += [(port, str(key), data) for key, data in given.items()]
        elif given is not None:
            listed += [
                (port, None, data) for data in (given if isinstance(given, list) else [given])
            ]
    for place, (port, key, data) in enumerate(listed):
        if port in ("y", "sample_weight") and data.modes and isinstance(inputs.get("X"), Data):
            modes = [comparable(inputs["X"].samples, data.samples), *data.modes[1:]]
            listed[place] = port, key, replace(data, modes=modes)
    samples = [data.samples.labels for *_, data in listed if data.samples.labels is not None]
    is_paired = all(np.array_equal(labels, samples[0]) for labels in samples[1:])
    # A first mode under one of these names is out of its place, and is not that of the samples.
    later = {*known, *(mode.name for *_, data in listed for mode in data.modes[1:])} - {None}
    sent = []
    for port, key, data in listed:
        modes = data.modes
        if is_paired and not keeps_samples and modes and modes[0].name not in later:
            modes = [replace(modes[0], labels=None), *modes[1:]]
        header = {
            "port": port,
            "key": key,
            "kind": data.kind,
            "modes": [mode.to_json() for mode in modes],
        }
        sent.append((to_json(header | data.fields), data.arrays))
    return sent


def show_progress(stage: str, step: int, total: int, error: float | None) -> None:
    """Rust calls this a few times a second."""
    line = f"{stage}: {step}/{total}" + ("" if error is None else f", error {error:.6g}")
    print(f"\r{line:<60}", end="", file=sys.stderr, flush=True)


@contextmanager
def progress(params: Mapping[str, Any]) -> Iterator[bool]:
    """Tells whether to show progress, and ends its line."""
    verbose = bool(params.get("verbose"))
    try:
        yield verbose
    finally:
        if verbose:
            print(file=sys.stderr)
