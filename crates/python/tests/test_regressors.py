"""Regressors round nothing, skip gaps, lose no batch, and use the folds that they report."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pandas as pd
import polyad
import polyad.dask
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.model_selection import GroupKFold, TimeSeriesSplit


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def linear(rng, count=120):
    x = rng.normal(size=(count, 3))
    return x, x @ rng.normal(size=(3, 4)) + 0.1 * rng.normal(size=(count, 4))


def on_dask(model, x, y):
    return polyad.dask.fit(model, da.from_array(x, (70, -1)), da.from_array(y, (70, -1)))


def in_batches(model, x, y, count=5):
    for batch in zip(np.array_split(x, count), np.array_split(y, count), strict=True):
        model.partial_fit(*batch)
    return model


WAYS = [lambda model, x, y: model.fit(x, y), in_batches, on_dask]


@pytest.mark.parametrize("fit", WAYS)
def test_single_precision_rounds_no_other_array(rng, fit):
    small = rng.integers(100, size=(150, 1)).astype(np.float32)
    large = 1.7e9 + small.astype(np.float64)
    for x, y in [(small, large), (large, small)]:
        model = fit(polyad.Ridge(0.0), x, y)
        assert_allclose(model.predict(x), y, rtol=0, atol=1e-4)
        assert model.score(x, y, np.ones(150, np.float32)) > 1 - 1e-9
    assert fit(polyad.Ridge(), small, small).predict(small).dtype == np.float32


def test_masked_responses_are_gaps_in_fit_and_score(rng):
    x, y = linear(rng)
    hidden = rng.random(y.shape) < 0.2
    masked = np.ma.array(np.where(hidden, -999, y), mask=hidden)
    holed = np.where(hidden, np.nan, y)
    weights = rng.random(len(x))
    model = polyad.Ridge().fit(x, masked)
    told = polyad.Ridge(missing=True).fit(x, holed)
    assert_allclose(model.coef_, told.coef_)
    columns = zip(y.T, model.predict(x).T, ~hidden.T, strict=True)
    expected = np.mean([r2_score(a, b, sample_weight=weights * seen) for a, b, seen in columns])
    assert model.score(x, masked, weights) == pytest.approx(expected)
    assert told.score(x, holed, weights) == pytest.approx(expected)
    with pytest.raises(ValueError, match="NaN"):
        model.score(x, holed)
    for fit in (in_batches, on_dask):
        with pytest.raises(ValueError, match="masked"):
            fit(polyad.Ridge(), x, masked)


def test_partial_fit_continues_or_refuses(rng, tmp_path):
    x, y = linear(rng)
    whole = polyad.Ridge().fit(x, y)
    started = polyad.Ridge().partial_fit(x[:50], y[:50])
    started.save(tmp_path / "m.polyad")
    for model in (whole, on_dask(polyad.Ridge(), x, y), polyad.load(tmp_path / "m.polyad")):
        with pytest.raises(ValueError, match="cannot continue"):
            model.partial_fit(x[:2], y[:2])
    with pytest.raises(ValueError, match="NaN"):
        started.partial_fit(x, y * np.nan)
    resumed = pickle.loads(pickle.dumps(started)).partial_fit(x[50:], y[50:])
    assert_allclose(resumed.coef_, whole.coef_)


def test_threads_lose_no_batch(rng):
    x, y = linear(rng, 400)
    model = polyad.Ridge()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(model.partial_fit, np.split(x, 40), np.split(y, 40)))
    assert_allclose(model.coef_, polyad.Ridge().fit(x, y).coef_)


@pytest.mark.parametrize("fit", WAYS[1:])
@pytest.mark.parametrize(("split", "cv"), [("auto", 5), ("blocked", 5), ("forward", 4)])
def test_a_series_has_the_same_folds_however_it_is_fitted(rng, fit, split, cv):
    x = rng.normal(size=(300, 12)).cumsum(0)
    y = rng.normal(size=(300, 2)).cumsum(0)
    local = polyad.HOLRRCV(split=split, cv=cv).fit(x, y)
    model = fit(polyad.HOLRRCV(split=split, cv=cv), x, y)
    assert (model.split_, model.n_splits_) == (split.replace("auto", "blocked"), cv)
    assert model.cv_rmse_ == pytest.approx(local.cv_rmse_)


@pytest.mark.parametrize("fit", WAYS)
def test_sorted_rows_are_shuffled_and_copies_do_not_leak(rng, fit):
    x, y = linear(rng)
    order = np.argsort(y[:, 2])
    assert fit(polyad.HOLRRCV(), x[order], y[order]).split_ == "shuffled"
    x = np.tile(rng.normal(size=(50, 70)), (3, 1))
    y = np.tile(rng.normal(size=(50, 4)), (3, 1))
    model = fit(polyad.HOLRRCV(), x, y)
    assert model.cv_rmse_ > 0.9 * model.cv_baseline_rmse_


def frames(rng):
    x, y = linear(rng)
    names = pd.Index([f"s{row}" for row in range(len(x))], name="sample")
    return pd.DataFrame(x, names, list("abc")), pd.DataFrame(y, names, list("tuvw"))


def test_rows_and_columns_are_matched_by_label(rng):
    x, y = frames(rng)
    weights = pd.Series(rng.random(len(x)), x.index)
    plain = polyad.Ridge().fit(x.values, y.values, weights.values)
    model = polyad.Ridge().fit(x, y[::-1], weights.sample(frac=1, random_state=0))
    predicted = model.set_output(predict="pandas").predict(x[list("cab")])
    expected = pd.DataFrame(plain.predict(x.values), x.index, y.columns)
    pd.testing.assert_frame_equal(predicted, expected)
    assert model.score(x, y.iloc[::-1, ::-1]) == pytest.approx(r2_score(y, expected))

    stream = polyad.Ridge().partial_fit(x[:50], y[:50])
    stream.partial_fit(x.iloc[50:, ::-1], y.iloc[50:, ::-1])
    assert_allclose(stream.coef_, polyad.Ridge().fit(x, y).coef_)
    with pytest.raises(ValueError, match='no column "t"'):
        stream.partial_fit(x, y.rename(columns={"t": "z"}))


@pytest.mark.parametrize("cv", [GroupKFold(3), TimeSeriesSplit(3)])
def test_a_splitter_is_honoured_exactly_and_not_saved(rng, cv, tmp_path):
    x, y = linear(rng)
    groups = rng.integers(7, size=len(x)) if isinstance(cv, GroupKFold) else None
    model = polyad.Ridge(alphas=[30.0], cv=cv, store_cv_results=True).fit(x, y, groups=groups)
    errors = [
        polyad.Ridge(30.0).fit(x[train], y[train]).predict(x[test]) - y[test]
        for train, test in cv.split(x, y, groups)
    ]
    assert model.cv_rmse_ == pytest.approx(np.sqrt(np.mean(np.concatenate(errors) ** 2)))
    assert model.cv_results_[0, -1] == pytest.approx(model.cv_rmse_)
    model.save(tmp_path / "m.polyad")
    assert polyad.load(tmp_path / "m.polyad").cv is None


def test_weights_may_be_one_number_or_on_dask(rng):
    x, y = linear(rng)
    assert_allclose(polyad.Ridge(4.0).fit(x, y, 2).coef_, polyad.Ridge(2.0).fit(x, y).coef_)
    weights = rng.random(len(x))
    lazy = [da.from_array(array, 50) for array in (x, y, weights)]
    spread = polyad.dask.fit(polyad.Ridge(), *lazy[:2], sample_weight=lazy[2])
    assert_allclose(spread.coef_, polyad.Ridge().fit(x, y, weights).coef_)


@pytest.mark.parametrize("step", ["MS", "QE", "B", "D", "W", "6h"])
def test_dates_order_a_series_and_tell_its_phase(rng, step):
    dates = pd.date_range("2001-01-01", periods=75, freq=step)
    values = rng.normal(size=(73, 2)) + np.arange(73)[:, None] % 7
    series = pd.DataFrame(values, dates[:73], ["north", "south"])
    plain = polyad.Forecaster(2, 2, 7, polyad.Ridge()).fit(values[10:])
    model = clone(plain).fit(series[10:][::-1]).set_output(predict="pandas")
    for first, last in [(10, 73), (71, 73), (0, 5)]:
        forecast = model.predict(series.iloc[first:last, ::-1])
        assert_allclose(forecast, plain.predict(values[first:last], (first - 10) % 7))
        assert list(forecast.index) == list(dates[last : last + 2])
        assert list(forecast.columns) == ["north", "south"]
    assert model.evaluate(series[30:], 20) == plain.evaluate(values[30:], 20)
    with pytest.raises(ValueError, match="start contradicts"):
        model.predict(series[30:], start=0)
    with pytest.raises(ValueError, match="steps of the training series"):
        model.predict(series[:70:5])
    values[40] = np.nan
    skipping = series.drop(dates[40])
    assert_allclose(model.fit(skipping).predict(skipping), plain.fit(values).predict(values))
