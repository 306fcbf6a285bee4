"""Fits on a real cluster of two worker processes, against those on one machine."""

import os
from functools import partial

import cases
import dask
import dask.array as da
import dask.bag as db
import numpy as np
import polyad
import polyad.dask
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from sklearn.base import clone

NAMES = np.array(["odd", "even"])[cases.CLASSES]
FITS = [
    (polyad.HOLRR([1, 2, 1]), (cases.X + 1e3, cases.Y), "predict"),
    (polyad.SpectralWA(5), (cases.TEXTS,), "score_samples"),
    (polyad.SteinFeatures(), (cases.X, NAMES), "transform"),
    (polyad.PatchFeatures(n_filters=3), (cases.X, NAMES), "transform"),
    (
        polyad.SteinFeatures(4, directions="pairs", n_dimensions=3),
        (cases.X, cases.CLASSES),
        "transform",
    ),
    (polyad.GaussianMixture(3), (cases.CLUSTERS,), "score_samples"),
    (polyad.GaussianMixture(3, "full"), (cases.CLUSTERS,), "score_samples"),
    (polyad.LatentDirichletAllocation(2, max_iter=3), (cases.COUNTS,), "transform"),
]


@pytest.fixture
def client():
    """A cluster for each test, so that none waits for a worker that another has ended."""
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "processes": True,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


def pass_on(part, mark):
    """Ends its worker's process, unless another has ended before."""
    try:
        os.close(os.open(mark, os.O_CREAT | os.O_EXCL))
    except FileExistsError:
        return part
    os._exit(1)


def scatter(data, mark=None):
    """Five partitions, of which the fourth ends a worker if there is a `mark`."""
    count = data.shape[0] if hasattr(data, "shape") else len(data)
    parts = [data[at : at + count // 5] for at in range(0, count, count // 5)]
    tasks = [dask.delayed(part, traverse=False) for part in parts]
    if mark:
        tasks[3] = dask.delayed(partial(pass_on, mark=str(mark)))(tasks[3])
    if isinstance(data, list):
        return db.from_delayed(tasks)
    return da.concatenate(
        [
            da.from_delayed(task, part.shape, part.dtype)
            for task, part in zip(tasks, parts, strict=True)
        ]
    )


@pytest.mark.parametrize(
    ("estimator", "data", "method"), FITS, ids=lambda item: type(item).__name__
)
def test_the_fit_equals_that_on_one_machine_also_if_a_worker_dies(
    client, estimator, data, method, tmp_path
):
    client.wait_for_workers(2)
    before = set(client.nthreads())
    expected = getattr(clone(estimator).fit(*data), method)(data[0])
    for lost, mark in enumerate([None, tmp_path / "ended"]):
        spread = polyad.dask.fit(clone(estimator), scatter(data[0], mark), *map(scatter, data[1:]))
        assert_allclose(getattr(spread, method)(data[0]), expected, rtol=1e-8, atol=1e-8)
        assert len(before - set(client.nthreads())) == lost


def test_chunks_may_be_cut_any_way_and_ranks_are_chosen(client):
    x, y = da.from_array(cases.X, ((700, 0, 2300), 2)), da.from_array(cases.Y, (1000, 1, 2))
    assert polyad.dask.fit(polyad.HOLRRCV(), x, y).score(cases.X, cases.Y) > 0.99


def test_what_is_no_sum_is_refused(client):
    x = da.from_array(cases.X, (1000, 4))
    for estimator, data, error, message in [
        (polyad.CP(), (x,), TypeError, "no fit on Dask"),
        (polyad.HOLRR(), (cases.X, x), TypeError, "Dask arrays"),
        (polyad.HOLRR(), (x, x[:5]), ValueError, "equally many"),
        (polyad.Ridge(kernel="rbf"), (x, x), ValueError, "kernel"),
        (polyad.SpectralWA(), (db.from_sequence(cases.TEXTS),), ValueError, "needs a rank"),
        (polyad.GaussianMixture(2), (x * np.nan,), ValueError, "NaN"),
    ]:
        with pytest.raises(error, match=message):
            polyad.dask.fit(estimator, *data)


@pytest.mark.parametrize("kind", ["spherical", "diag", "full"])
def test_a_weighted_mixture_of_more_rows_than_its_sample_is_that_in_memory(kind):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5000, 3)) + 5 * np.eye(3)[rng.integers(3, size=5000)]
    weights = rng.random(5000)
    lazy = polyad.dask.fit(
        polyad.GaussianMixture(3, kind),
        dask.array.from_array(x, chunks=(1700, 2)),
        sample_weight=dask.array.from_array(weights, chunks=900),
    )
    local = polyad.GaussianMixture(3, kind).fit(x, sample_weight=weights)
    np.testing.assert_allclose(lazy.covariances_, local.covariances_, atol=1e-8)
