"""What an estimator's `_on_dask` tells `polyad.dask.fit`, and the helpers that such hooks share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

# The sums that one task merges.
FAN_IN = 4


@dataclass(frozen=True)
class Job:
    """A sum over data that stays on a cluster."""

    # For each partition, the arguments of `encode`, which may be delayed.
    parts: Sequence[tuple[Any, ...]]
    # Makes the inputs of one partition, by their ports. It runs on a worker, and so must pickle.
    encode: Callable[..., dict[str, Any]]
    # What the plan needs to know of all the data, as JSON.
    known: dict[str, Any] = field(default_factory=dict)
    # Inputs that were fetched to this process, for the step after each pass.
    sample: dict[str, Any] = field(default_factory=dict)
    # The number of each partition's first sample, if the sums depend on it.
    firsts: Sequence[int] | None = None


def check_sizes(sizes: Sequence[float]) -> None:
    if np.isnan(sizes).any():
        raise ValueError(
            "the sizes of the chunks are unknown, as they are after filtering; call "
            "compute_chunk_sizes() on each array first"
        )


def merged(sums: list[Any], merge: Callable[..., bytes]) -> bytes:
    """Computes the delayed `sums`, and merges them by a tree of tasks."""
    import dask

    while len(sums) > 1:
        groups = [sums[at : at + FAN_IN] for at in range(0, len(sums), FAN_IN)]
        sums = [dask.delayed(merge)(*group) for group in groups]
    return sums[0].compute()


def partitions(*arrays: Any) -> list[tuple[Any, ...]]:
    """The chunks of whole samples, cut alike."""
    import dask.array

    if not all(isinstance(array, dask.array.Array) for array in arrays):
        raise TypeError("X, and y or sample_weight where there is one, must be Dask arrays")
    # One array may be cut wherever it is; two must be cut alike.
    check_sizes([size for array in arrays for size in array.shape[len(arrays) == 1 :]])
    counts = [array.shape[0] for array in arrays]
    if len(set(counts)) > 1:
        raise ValueError(f"the arrays must have equally many samples, but have {counts}")
    rows = arrays[0].chunks[0]
    whole = [array.rechunk((rows, *array.shape[1:])) for array in arrays]
    chunks = zip(rows, *(array.to_delayed().ravel() for array in whole), strict=True)
    return [tuple(part) for size, *part in chunks if size != 0]


def fetch(rows: Any, *arrays: Any) -> tuple[Any, ...]:
    """These `rows` of each of the Dask `arrays`, in this process."""
    import dask

    return dask.compute(*(array[rows] for array in arrays))
