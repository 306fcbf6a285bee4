"""Constraints and weights of CP, as the two faces spell them."""

import numpy as np
import pandas as pd
import polyad
import pytest
import xarray as xr
from faces import ROOT, command, needs_command
from numpy.testing import assert_allclose

RNG = np.random.default_rng(0)
TIMES = np.arange(24.0)
PEAKS = np.exp(-(((TIMES[:, None] - [8, 14]) / 4) ** 2))
CLEAN = np.einsum("ir,jr,kr->ijk", RNG.dirichlet([1, 1], 7), PEAKS, RNG.random((5, 2)))
RUNS = xr.DataArray(
    CLEAN + 0.03 * RNG.normal(size=CLEAN.shape),
    {"run": list("abcdefg"), "time": TIMES, "mass": range(50, 55)},
    name="value",
)


def is_unimodal(factor):
    tops = factor.argmax(axis=0)
    rises = np.diff(factor, axis=0) * np.where(np.arange(1, len(factor))[:, None] <= tops, 1, -1)
    return (rises >= 0).all()


@pytest.mark.parametrize(
    "constraints",
    [
        {1: "unimodal"},
        {"time": "Unimodal"},
        {-2: ["unimodal", "smooth"]},
        {"time": ("non-negative", "unimodal", "smooth:3")},
        {"time": {"unimodal": True, "smooth": 3, "orthogonal": False}},
    ],
)
def test_every_spelling_gives_peaks(constraints):
    assert not is_unimodal(polyad.CP(2).fit(RUNS).factors_[1])
    assert is_unimodal(polyad.CP(2, constraints=constraints).fit(RUNS).factors_[1])


@pytest.mark.parametrize("labels", [TIMES, pd.date_range("2020", periods=24, freq="MS")])
def test_numbers_and_dates_order_a_mode(labels):
    order = RNG.permutation(24)
    shuffled = RUNS.assign_coords(time=labels).isel(time=order)
    model = polyad.CP(2, constraints={"time": "unimodal"}).fit(shuffled)
    assert is_unimodal(model.factors_[1][np.argsort(order)])


def test_a_kept_model_gives_shares():
    model = polyad.load(ROOT / "tests/models/cp-constrained-v1.polyad")
    assert_allclose(model.factors_[0].sum(axis=1), 1)
    assert_allclose(model.transform(RUNS).sum(axis=1), 1)
    assert is_unimodal(model.factors_[1])


def test_weights_go_by_label_and_broadcast():
    spoilt = RUNS.copy()
    spoilt[2, :, 1] += RNG.normal(size=24)
    weights = xr.ones_like(RUNS[:, 0, :].drop_vars("time"))
    weights[2, 1] = 1e-4
    plain = polyad.CP(2).fit(spoilt.values, weights=weights.values[:, None, :])
    labelled = polyad.CP(2).fit(spoilt, weights=weights.T[::-1, ::-1])
    assert_allclose(labelled.reconstruct(), plain.reconstruct(), atol=1e-9)
    assert abs(plain.reconstruct() - CLEAN).max() < 0.1

    full = np.broadcast_to(weights.values[:, None, :], CLEAN.shape)
    spread = np.sum(full * (spoilt.values - np.average(spoilt, weights=full)) ** 2)
    baseline = np.sqrt(spread / np.sum(full * spoilt.values**2))
    assert plain.report_["baseline_error"] == pytest.approx(baseline)


@pytest.mark.parametrize(
    ("settings", "data", "message"),
    [
        ({"constraints": {1: "monotone"}}, {}, "one of nonnegative"),
        ({"constraints": {1: "unimodal:2"}}, {}, "take a number"),
        ({"constraints": {"day": "smooth"}}, {}, "day"),
        ({"constraints": "unimodal"}, {}, "for each mode"),
        ({"constraints": {0: ["simplex", "orthogonal"]}}, {}, "contradicts"),
        ({"constraints": {0: "smooth"}, "loss": "poisson"}, {}, "Poisson"),
        ({}, {"weights": -np.ones(CLEAN.shape)}, "not negative"),
        ({}, {"weights": np.ones(3)}, "shape"),
    ],
)
def test_what_cannot_be_is_refused(settings, data, message):
    with pytest.raises((ValueError, TypeError), match=message):
        polyad.CP(2, **settings).fit(RUNS, **data)


@needs_command
def test_the_command_fits_the_same(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    weights = RUNS.copy(data=RNG.uniform(0.5, 2, CLEAN.shape))
    RUNS.to_dataframe().to_csv("x.csv")
    weights.to_dataframe()[::-1].to_csv("w.csv")
    flags = "--constraints time=unimodal,time=smooth:3 --constraints run=simplex --weights w.csv"
    command(*f"fit cp x.csv --rank 2 {flags} -o m.polyad".split())
    constraints = {"time": ["unimodal", "smooth:3"], "run": ["simplex"]}
    expected = polyad.CP(2, constraints=constraints).fit(RUNS, weights=weights)
    found = polyad.load("m.polyad")
    assert found.constraints == constraints
    assert_allclose(found.reconstruct(), expected.reconstruct(), atol=1e-6)
