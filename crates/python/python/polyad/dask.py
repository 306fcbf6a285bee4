"""Fits on Dask arrays and bags.

Workers sum up their partitions, and a tree of tasks merges the sums. The client holds only the
plan and the merged sums, and takes the step to the next pass or to the model.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import dask
import dask.array
import dask.bag
import numpy as np

from ._alphabet import Alphabet
from ._arrays import complete, documents, doubles, integers
from ._base import Estimator, send
from ._isolation import all_or_nothing
from ._latent import LatentDirichletAllocation
from ._mixture import GaussianMixture, row_weights
from ._patches import PatchFeatures
from ._regression import Regressor, in_one_precision, precision_of
from ._sequences import survey
from ._stein import SteinFeatures
from ._strings import SpectralWA

__all__ = ["fit"]

Fitted = TypeVar("Fitted", bound=Estimator)
# The sums that one task merges.
FAN_IN = 4


def fit(estimator: Fitted, X: Any, y: Any = None, *, sample_weight: Any = None) -> Fitted:
    """Fits `estimator` on data that stays where it is, and returns it.

    | Estimator | `X` | `y` | Needs |
    |---|---|---|---|
    | `Ridge`, `RRR`, `HOLRR`, `HOLRRCV` | an array | an array | the linear kernel |
    | `SpectralWA` | a bag of sequences | | a rank, and no refining |
    | `SteinFeatures` | an array | classes | the Gaussian score; order 2 or pairs |
    | `PatchFeatures` | an array | an array | |
    | `GaussianMixture` | an array | | |
    | `LatentDirichletAllocation` | an array of counts, whose chunks may be sparse | | |

    `sample_weight`, a Dask array with a number for each row, is for mixtures.

    Mixtures and LDA take many passes, so persist their data first if it fits in the cluster.
    Stein features bring up to 10,000 random samples to this process: `SteinFeatures` to choose what
    was left open, and `PatchFeatures` to learn its filters.
    """
    return _fit(estimator, X, y, sample_weight)


@all_or_nothing
def _fit(estimator: Fitted, X: Any, y: Any, sample_weight: Any) -> Fitted:
    if sample_weight is not None and not isinstance(estimator, GaussianMixture):
        raise TypeError("on Dask only GaussianMixture takes sample_weight")
    params, metadata = estimator._params(), {}
    sample: dict[str, Any] = {}
    if isinstance(estimator, PatchFeatures):
        _partitions(X, y)
        return estimator.fit(*_sample(X, y, params))
    if isinstance(estimator, SpectralWA):
        if not isinstance(X, dask.bag.Bag):
            raise TypeError("the sequences must be a Dask bag")
        tokens, is_text = X.reduction(survey, _join_surveys).compute()
        alphabet = Alphabet.of(tokens, is_text, estimator.n_symbols)
        params, metadata = params | {"alphabet_size": alphabet.size}, alphabet.metadata()
        parts = [(part, dask.delayed(alphabet, traverse=False)) for part in X.to_delayed()]
        encode: Callable[..., dict[str, Any]] = _sequences
    elif isinstance(estimator, Regressor):
        parts, encode = _partitions(X, y), _responses
        firsts = np.cumsum([0, *filter(None, X.chunks[0])])[:-1].tolist()
        parts = [(*part, first) for part, first in zip(parts, firsts, strict=True)]
        params = params | {"n_samples": X.shape[0]}
        metadata = precision_of(X, y)
    elif isinstance(estimator, SteinFeatures):
        parts, encode = _partitions(X, y), _classes
        if y.dtype.kind == "f" or y.ndim > 1:
            raise TypeError("on Dask the labels must be classes, not floats")
        classes = dask.array.unique(y.map_blocks(complete, "y", dtype=y.dtype)).compute()
        parts = [(*part, classes) for part in parts]
        if estimator.n_components is None or estimator.shrinkage is estimator.n_dimensions is None:
            sample = _classes(*_sample(X, y, params), classes)
    elif isinstance(estimator, GaussianMixture):
        parts = _partitions(X) if sample_weight is None else _partitions(X, sample_weight)
        encode, metadata = _rows, dict(estimator._marks)
    elif isinstance(estimator, LatentDirichletAllocation):
        parts, encode = _partitions(X), documents
    else:
        raise TypeError(
            f"{type(estimator).__name__} is not a sum over samples, and has no fit on Dask"
        )

    state = send(None, f"plan_{estimator._method}", params)
    while not isinstance(state, dict):
        # One node of the graph, however many tasks start from it.
        empty = dask.delayed(send(state, "start", params), pure=False)
        sums = [dask.delayed(_update)(empty, encode, *part) for part in parts]
        while len(sums) > 1:
            sums = [
                dask.delayed(_merge)(*sums[at : at + FAN_IN]) for at in range(0, len(sums), FAN_IN)
            ]
        state = send(state, "step", params, sums=sums[0].compute(), **sample)
    for stale in ("_sums", "feature_names_in_"):
        estimator.__dict__.pop(stale, None)
    if not isinstance(estimator, SpectralWA):
        estimator.n_features_in_ = X.shape[1]
    return estimator._adopt(state, metadata)


def _partitions(*arrays: Any) -> list[tuple[Any, ...]]:
    """The chunks of whole samples, cut alike."""
    if not all(isinstance(array, dask.array.Array) for array in arrays):
        raise TypeError("X, and y or sample_weight where there is one, must be Dask arrays")
    # One array may be cut wherever it is; two must be cut alike.
    sizes = [size for array in arrays for size in array.shape[len(arrays) == 1 :]]
    if np.isnan(sizes).any():
        raise ValueError(
            "the sizes of the chunks are unknown, as they are after filtering; call "
            "compute_chunk_sizes() on each array first"
        )
    counts = [array.shape[0] for array in arrays]
    if len(set(counts)) > 1:
        raise ValueError(f"the arrays must have equally many samples, but have {counts}")
    rows = arrays[0].chunks[0]
    whole = [array.rechunk((rows, *array.shape[1:])) for array in arrays]
    chunks = zip(rows, *(array.to_delayed().ravel() for array in whole), strict=True)
    return [tuple(part) for size, *part in chunks if size != 0]


def _sample(X: Any, y: Any, params: dict[str, Any]) -> tuple[Any, Any]:
    """The labelled samples that a search on one machine would look at."""
    rows = send(
        None, "sample_rows", params, n_samples=X.shape[0], n_features=math.prod(X.shape[1:])
    )
    return dask.compute(X[rows], y[rows])


def _join_surveys(surveys: Any) -> tuple[set[Any], bool]:
    tokens, flags = zip(*surveys, strict=True)
    return set().union(*tokens), all(flags)


def _sequences(part: Sequence[Any], alphabet: Alphabet) -> dict[str, Any]:
    return alphabet.encode(part)


def _rows(x: Any, sample_weight: Any = None) -> dict[str, Any]:
    weights = {} if sample_weight is None else {"weights": row_weights(sample_weight, len(x))}
    return {"x": doubles(x, "X")} | weights


def _responses(x: Any, y: Any, first: int) -> dict[str, Any]:
    return in_one_precision(complete(x, "X"), complete(y, "y")) | {"first": first}


def _classes(x: Any, y: Any, classes: Any) -> dict[str, Any]:
    return _rows(x) | {"classes": integers(np.searchsorted(classes, y), "classes")}


def _update(empty: bytes, encode: Callable[..., dict[str, Any]], *part: Any) -> bytes:
    return send(None, "update", {}, sums=empty, **encode(*part))


def _merge(first: bytes, *others: bytes) -> bytes:
    return send(
        None, "merge", {}, sums=first, **{f"more{i}": sums for i, sums in enumerate(others)}
    )
