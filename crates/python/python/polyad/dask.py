"""Fits on Dask arrays and bags.

Each worker reduces its partitions to sums, and a tree of tasks merges the sums. The client holds
only the merged sums, from which it computes the model or plans the next pass over the data.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import dask
import dask.array

from . import _polyad
from ._base import Estimator
from ._calls import parcels, progress, to_json
from ._isolation import all_or_nothing
from ._partitions import merged

__all__ = ["fit"]

Fitted = TypeVar("Fitted", bound=Estimator)


def fit(estimator: Fitted, X: Any, y: Any = None, *, sample_weight: Any = None) -> Fitted:
    """Fits `estimator` on Dask data, which stays on the workers, and returns the estimator.

    | Estimator | `X` | `y` | Requires |
    |---|---|---|---|
    | `Ridge`, `RRR`, `HOLRR`, `HOLRRCV` | an array | an array | the linear kernel |
    | `SpectralWA` | a bag of sequences | | a rank, and no refining |
    | `SteinFeatures` | an array | classes | Gaussian score; second-order or pair directions |
    | `PatchFeatures` | an array | an array | |
    | `GaussianMixture` | an array | | |
    | `LatentDirichletAllocation` | an array of counts, whose chunks may be sparse | | |
    | `Tucker`, `CP` | a tensor, in dense or sparse chunks along any modes | | no gaps |

    `sample_weight`, a Dask array with a number for each row, is for regressors and mixtures.

    Mixtures, LDA and decompositions take several passes, so persist data that fits in the cluster.
    `SteinFeatures` fetches up to 10,000 random samples to this process to choose the parameters
    that were not given, and `PatchFeatures` does so to learn its filters.
    """
    return _fit(estimator, X, y, sample_weight)


@all_or_nothing
def _fit(estimator: Fitted, X: Any, y: Any, sample_weight: Any) -> Fitted:
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    if weights and "sample_weight" not in inspect.signature(estimator._on_dask).parameters:
        raise TypeError(f"on Dask {type(estimator).__name__} takes no sample_weight")
    job = estimator._on_dask(X, y, **weights)
    if job is None:
        return estimator
    name = estimator._name
    params = estimator._params()
    firsts = job.firsts or [0] * len(job.parts)
    state: Any = _polyad.plan(name, to_json(params), to_json(job.known))
    with progress(params) as verbose:
        while not isinstance(state, dict):
            # One node of the graph, however many tasks start from it.
            empty = dask.delayed(state.start(), pure=False)
            sums = [
                dask.delayed(_update)(name, empty, first, job.encode, *part)
                for first, part in zip(firsts, job.parts, strict=True)
            ] or [empty]
            state = state.step(merged(sums, partial(_merge, name)), parcels(job.sample), verbose)
    if isinstance(X, dask.array.Array):
        estimator.n_features_in_ = X.shape[1]
    return estimator._adopt(state)


def _update(
    name: str, empty: bytes, first: int, encode: Callable[..., dict[str, Any]], *part: Any
) -> bytes:
    return _polyad.update(name, empty, parcels(encode(*part)), first)


def _merge(name: str, first: bytes, *others: bytes) -> bytes:
    return _polyad.merge(name, first, list(others))
