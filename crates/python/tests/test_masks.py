"""No estimator reads what lies beneath a mask, locally or on Dask."""

import cases
import dask.array as da
import numpy as np
import polyad
import polyad.dask
import pytest
from numpy.testing import assert_array_equal
from polyad._arrays import floats, has_masked
from sklearn.base import clone


def hidden(data, beneath, seed):
    """`data` with one entry masked, which holds `beneath`. `None` if it holds no array."""
    if isinstance(data, list) and isinstance(data[-1], np.ndarray):
        return [*data[:-1], hidden(data[-1], beneath, seed)]
    if isinstance(data, list) and isinstance(data[0], int | float):
        data = np.array(data)
    if not isinstance(data, np.ndarray):
        return None
    mask = np.zeros(data.shape, bool)
    mask.flat[np.random.default_rng(seed).integers(data.size)] = True
    return np.ma.array(np.where(mask, np.array(beneath).astype(data.dtype), data), mask=mask)


def outcome(call, *args):
    """The answer, or else the refusal, which must name the gap."""
    try:
        return call(*args)
    except ValueError as refusal:
        assert "masked" in str(refusal) or "NaN" in str(refusal)
        return "refused"


@pytest.mark.parametrize(
    ("estimator", "data", "method", "args"), cases.CASES, ids=lambda item: type(item).__name__
)
def test_what_is_masked_changes_no_answer(estimator, data, method, args):
    def fit_and_answer(*data):
        return getattr(clone(estimator).fit(*data), method)(*args)

    fitted = clone(estimator).fit(*data)
    calls = [(fit_and_answer, data), (getattr(fitted, method), args)]
    if hasattr(fitted, "score"):
        calls.append((fitted.score, data))
    for seed, (call, given) in enumerate(calls):
        for place, item in enumerate(given):
            forms = [hidden(item, beneath, seed) for beneath in (0, 7)]
            if forms[0] is not None:
                answers = [
                    outcome(call, *given[:place], form, *given[place + 1 :]) for form in forms
                ]
                assert_array_equal(*answers)


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
def test_masks_are_found_in_every_container(dtype):
    class Variable:
        """An array on disk, as netCDF's are."""

        def __array__(self, dtype=None, copy=None):
            return x

    x = np.ma.masked_equal(np.random.default_rng(0).integers(4, size=(6, 5)).astype(dtype), 0)
    expected = np.where(x.mask, np.nan, x.data)
    for form in (x, list(x), da.from_array(x, (4, 2)), Variable()):
        assert has_masked(form)
        assert_array_equal(floats(form), expected)
    assert floats(x).dtype == ("f4" if dtype == "f4" else "f8")
    assert not has_masked(np.ma.array(x.data)) and not has_masked(da.from_array(x.data))


def test_masked_chunks_are_refused_where_there_are_no_gaps():
    def spread(array):
        return da.from_array(array, (1000, 2)[: array.ndim])

    for estimator, *data in [
        (polyad.GaussianMixture(3), hidden(cases.CLUSTERS, 0, 0)),
        (polyad.SteinFeatures(2), hidden(cases.X, 0, 1), cases.CLASSES),
        (polyad.SteinFeatures(2), cases.X, hidden(cases.CLASSES, 0, 2)),
        (polyad.LatentDirichletAllocation(2), hidden(cases.COUNTS.toarray(), 0, 3)),
    ]:
        with pytest.raises(ValueError, match="masked"):
            polyad.dask.fit(estimator, *map(spread, data))
    with pytest.raises(ValueError, match="masked"):
        polyad.SpectralWA().fit([np.ma.masked_equal([1, 2, 0], 0)] * 9)


@pytest.mark.parametrize("weight", [0.5, 2, -1, np.nan])
def test_a_mask_of_weights_is_refused(weight):
    mask = np.ones(cases.CUBE.shape)
    mask[0, 0, 0] = 0
    assert polyad.CP(2).fit(cases.CUBE, mask=mask).error_ < 1e-3
    mask[1, 2, 3] = weight
    with pytest.raises(ValueError, match="cannot be weighted"):
        polyad.CP(2).fit(cases.CUBE, mask=mask)
