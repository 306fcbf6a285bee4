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
from scipy.sparse import coo_array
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
        (polyad.TensorTrain(), (x,), TypeError, "no fit on Dask"),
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


def planted(shape, seed=0):
    rng = np.random.default_rng(seed)
    x = np.einsum("ir,jr,kr->ijk", *(rng.random((size, 3)) ** 2 for size in shape))
    return x + 0.02 * rng.normal(size=shape)


DECOMPOSITIONS = [polyad.Tucker(3), polyad.CP(3), polyad.CP(2, nonnegative=True)]


def test_decompositions_match_those_in_memory_also_if_a_worker_dies(client, tmp_path):
    client.wait_for_workers(2)
    before = set(client.nthreads())
    x = planted((40, 30, 20))
    for estimator in DECOMPOSITIONS[:2]:
        chunks = scatter(x, tmp_path / "ended").rechunk({1: 16})
        spread = polyad.dask.fit(clone(estimator), chunks)
        assert spread.error_ == pytest.approx(clone(estimator).fit(x).error_, rel=0.01)
        assert spread.evaluate(x)["error"] == pytest.approx(spread.error_)
    assert len(before - set(client.nthreads())) == 1


@pytest.mark.parametrize("estimator", DECOMPOSITIONS, ids=str)
def test_chunks_of_a_tensor_may_be_sparse(estimator):
    x = planted((40, 30, 20), 1)
    x[x < 0.2] = 0
    x[:10, :15] = 0
    chunks = da.from_array(x, ((10, 0, 30), 15, 12)).map_blocks(coo_array, meta=x[:0, :0, :0])
    spread = polyad.dask.fit(clone(estimator), chunks)
    local = clone(estimator).fit(x)
    assert spread.error_ == pytest.approx(local.error_, rel=0.01)
    assert spread.report_["baseline_error"] == pytest.approx(local.report_["baseline_error"])


def test_a_tensor_in_chunks_has_no_gaps_and_a_failed_pass_changes_nothing():
    x = planted((40, 30, 20))
    model = polyad.dask.fit(polyad.Tucker(2), da.from_array(x, 16))
    error = model.error_
    x[33, 17, 2] = np.nan
    with pytest.raises(ValueError, match="33, 17, 2.*cannot have gaps"):
        polyad.dask.fit(model, da.from_array(x, 16))
    with pytest.raises(ValueError, match="leave out missing"):
        polyad.dask.fit(polyad.CP(2, missing=True), da.from_array(x, 16))

    def interrupt(chunk):
        raise KeyboardInterrupt

    with dask.config.set(scheduler="synchronous"), pytest.raises(KeyboardInterrupt):
        polyad.dask.fit(model, da.from_array(x, 16).map_blocks(interrupt, meta=x[:0]))
    assert model.error_ == error


@pytest.mark.parametrize("estimator", DECOMPOSITIONS[:2], ids=str)
def test_a_memory_map_beyond_memory_is_read_in_slabs(estimator, tmp_path, monkeypatch):
    x = np.asfortranarray(1000 * planted((40, 30, 20))).astype(np.int16)
    np.save(tmp_path / "x.npy", x)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    monkeypatch.setattr("polyad._polyad.is_beyond_memory", lambda *_: True)
    monkeypatch.setattr("polyad._slabs.SLAB", 7000)
    model = clone(estimator).fit(mapped)
    assert model.n_passes_ > 2
    assert model.error_ == pytest.approx(clone(estimator).fit(x).error_, rel=0.01)
    assert model.evaluate(mapped) == pytest.approx(model.evaluate(x))
    assert model.score(mapped) == pytest.approx(model.score(x))
    assert_allclose(model.transform(mapped, 1), model.transform(x, 1), atol=1e-8)
