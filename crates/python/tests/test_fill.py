"""`fill` keeps the readings and puts the model's estimates in the gaps, in both faces."""

import numpy as np
import pandas as pd
import polyad
import pytest
import xarray as xr
from faces import command, needs_command, run

MODELS = [
    polyad.CP(2, missing=True),
    polyad.CP(2, missing=True, center=0, scale=1),
    polyad.Tucker(2, missing=True),
    polyad.RobustPCA(2, missing=True),
]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def planted(seed=0):
    """A signed tensor of rank 2, and a noisy copy with gaps."""
    rng = np.random.default_rng(seed)
    truth = np.einsum("ir,jr,kr->ijk", *(rng.normal(size=(size, 2)) for size in (12, 9, 8)))
    noisy = truth + 1e-3 * rng.normal(size=truth.shape)
    return truth, np.where(rng.random(truth.shape) < 0.1, np.nan, noisy)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_readings_stay_and_gaps_get_the_estimates(model, dtype):
    x = planted()[1].astype(dtype)
    gaps = np.isnan(x)
    filled = model.fit(x).fill(x)
    assert filled.dtype == dtype and (filled[gaps] < 0).any()
    np.testing.assert_array_equal(filled[~gaps], x[~gaps])
    np.testing.assert_allclose(filled[gaps], model.reconstruct()[gaps], atol=1e-5)


def test_amounts_get_no_negative_estimate():
    truth = np.add.outer(np.arange(12.0), np.arange(10.0)) - 1
    x = np.where(truth < 0, np.nan, truth)
    model = polyad.Tucker(2, missing=True).fit(x)
    assert model.reconstruct()[0, 0] < -0.5
    with pytest.warns(UserWarning, match="1 of the 1 gaps got 0"):
        np.testing.assert_array_equal(model.fill(x), truth.clip(0))


def test_a_mask_and_a_masked_array_mark_the_gaps():
    truth, x = planted(1)
    observed = ~np.isnan(x)
    model = polyad.CP(2, missing=True).fit(x)
    spoilt = np.where(observed, x, 999)
    np.testing.assert_allclose(model.fill(spoilt, mask=observed), truth, atol=0.01)
    np.testing.assert_allclose(model.fill(np.ma.masked_equal(spoilt, 999)), truth, atol=0.01)


def test_labels_come_back_with_their_values_in_any_order():
    truth, x = planted(2)
    coords = {"site": list("abcdefghijkl"), "day": range(9), "hour": range(8)}
    data = xr.DataArray(x, coords)
    model = polyad.CP(2, missing=True).fit(data)
    filled = model.fill(data[::-1].transpose("hour", "site", "day"))
    xr.testing.assert_allclose(filled, xr.DataArray(truth, coords), atol=0.01)

    rows = data.to_series().dropna().rename("level").reset_index()
    xr.testing.assert_allclose(model.fill(polyad.from_table(rows, list(coords), "level")), filled)

    without_days = data.drop_vars("day")
    xr.testing.assert_allclose(model.fill(without_days), filled)

    frame = data.isel(hour=0).to_pandas()
    table = polyad.CP(2, missing=True).fit(frame).fill(frame[::-1])
    pd.testing.assert_frame_equal(table.where(frame.notna()), frame, check_column_type=False)
    assert table.notna().all().all()


def test_data_without_gaps_gets_a_warning():
    truth = planted()[0]
    with pytest.warns(UserWarning, match="has no gaps to fill"):
        np.testing.assert_array_equal(polyad.CP(2).fit(truth).fill(truth), truth)


@needs_command
def test_a_long_table_gets_the_same_rows_and_skipped_dates_in_both_faces():
    days = pd.date_range("2024-03-01", periods=9)
    data = xr.DataArray(
        planted(4)[1], {"site": list("abcdefghijkl"), "day": days, "hour": range(8)}
    )
    rows = data.to_series().dropna().rename("level").reset_index()
    rows = rows[(rows["day"] != days[4]) & (rows["hour"] != 2)]
    rows.to_csv("x.csv", index=False)
    command("fit", "cp", "x.csv", "--rank", 2, "-o", "m.polyad")
    command("fill", "m.polyad", "x.csv", "-o", "filled.csv")
    written = pd.read_csv("filled.csv", parse_dates=["day"])
    assert list(written) == list(rows) and len(written) == data.size

    table = polyad.from_table(rows, data.dims, "level")
    filled = polyad.CP(2).fit(table).fill(table)
    assert (filled["day"] == days).all() and filled.shape == data.shape
    np.testing.assert_allclose(written["level"], filled.values.ravel(), atol=1e-6)


def test_other_data_and_counts_are_refused():
    x = planted()[1]
    with pytest.raises(ValueError, match="fitted on, which has shape"):
        polyad.CP(2, missing=True).fit(x).fill(x[:5])
    with pytest.raises(ValueError, match="no gaps to fill"):
        polyad.CP(1, loss="poisson").fit(np.ones((3, 3))).fill(np.ones((3, 3)))


@needs_command
def test_the_command_remembers_what_stands_for_a_gap():
    truth, x = planted(3)
    np.save("x.npy", np.nan_to_num(x, nan=-999))
    command("fit", "tucker", "x.npy", "--missing-value=-999", "-o", "m.polyad")
    command("fill", "m.polyad", "x.npy", "-o", "filled.npy")
    np.testing.assert_allclose(np.load("filled.npy"), truth, atol=0.01)
    np.testing.assert_array_equal(np.load("filled.npy"), polyad.load("m.polyad").fill(x))
    assert run("fill", "m.polyad", "x.npy", "-o", "x.npy").returncode != 0

    score = command("score", "m.polyad", "x.npy")
    assert score["baseline_rmse"] == pytest.approx(np.nanstd(x))
