"""A forecaster needs no settings, takes gaps, keeps its phase, and is the same in both faces."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polyad
import pytest
import xarray as xr
from faces import ROOT, command, needs_command, run
from numpy.testing import assert_allclose, assert_array_equal

SITES = ["north", "<b>&south", "west"]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def seasonal(step="MS", period=12, count=132, seed=0):
    """A dated table with noise of 0.2, and the same without it."""
    rng = np.random.default_rng(seed)
    truth = 10 + 3 * rng.normal(size=(period, 3))[np.arange(count) % period]
    dates = pd.date_range("2001-01-01", periods=count, freq=step, name="date")
    return pd.DataFrame(truth + 0.2 * rng.normal(size=truth.shape), dates, SITES), truth


def rmse(found, truth):
    return np.sqrt(np.mean((np.asarray(found) - np.asarray(truth)) ** 2))


@needs_command
@pytest.mark.parametrize(
    ("step", "period"),
    [("MS", 12), ("ME", 12), ("QS", 4), ("B", 5), ("D", 7), ("h", 24), ("15min", 4)],
)
def test_the_command_continues_the_dates_past_gaps_and_skipped_rows(step, period):
    table, truth = seasonal(step, period, 150, seed=period)
    past = table[:144].mask(np.random.default_rng(1).random((144, 3)) < 0.1)
    past.drop(past.index[[30, 31, 77, 142]])[::-1].to_csv("s.csv")
    report = command("forecast", "s.csv", "--horizon", 6, "--interval", 0.9, "-o", "f.csv")
    found = pd.read_csv("f.csv", index_col=0, parse_dates=True)
    assert (report["period"], report["steps"]) == (period, 144)
    assert list(found.index) == list(table.index[144:])
    assert rmse(found[SITES], truth[144:]) < 0.2
    for site in SITES:
        assert (found[f"{site}_low"] < found[site]).all()
        assert (found[site] < found[f"{site}_high"]).all()


@needs_command
def test_every_layout_and_both_faces_give_one_forecast():
    table, _ = seasonal()
    table = table[sorted(SITES)].rename_axis(columns="site")
    table.iloc[[5, -1], 1] = np.nan
    table.to_csv("wide.csv")
    table.T.to_csv("turned.csv")
    table.fillna(-999).to_csv("marked.csv")
    table.stack().dropna().rename("value").reset_index().to_csv("long.csv", index=False)
    model = polyad.Forecaster(horizon=3).fit(table)
    expected = model.predict(table)
    for source in ["wide.csv", "turned.csv", "long.csv", "marked.csv --missing-value -999"]:
        assert_allclose(command("forecast", *source.split(), "--horizon", 3)["rows"], expected)
    for same in [table.astype("Float64"), table.reset_index(), xr.DataArray(table).T]:
        assert_allclose(polyad.Forecaster(horizon=3).fit(same).predict(same), expected)
    masked = np.ma.masked_equal(table.fillna(7).to_numpy(), 7)
    assert_allclose(model.predict(masked), expected)

    model.save("m.polyad")
    command("predict", "m.polyad", "wide.csv", "--interval", 0.8, "-o", "f.npy")
    assert_allclose(np.load("f.npy"), np.stack([expected, *model.predict_interval(table, 0.8)], -1))


@needs_command
def test_a_blank_line_in_one_column_is_a_gap_unless_all_lines_are_spaced():
    values = seasonal()[0]["north"].to_numpy(copy=True)
    Path("spaced.csv").write_text("\n\n".join(map(str, values)))
    assert command("forecast", "spaced.csv")["gaps"] == 0
    values[[40, 41, 100]] = np.nan
    cells = ["" if np.isnan(value) else str(value) for value in values]
    Path("s.csv").write_text("\n".join(["north", *cells[:70], "# moved", *cells[70:], "", ""]))
    expected = polyad.Forecaster().fit(values).predict(values)
    assert_allclose(command("forecast", "s.csv")["rows"], [expected])


@pytest.mark.parametrize("seed", range(3))
def test_undated_rows_are_put_in_their_phase_or_refused(seed):
    table, truth = seasonal(count=160, seed=seed)
    values = table.to_numpy()
    model = polyad.Forecaster().fit(values[:120])
    assert model.period_ == 12
    for first, last in [(0, 120), (119, 120), (55, 62), (127, 155)]:
        assert rmse(model.predict(values[first:last]), truth[last]) < 0.3
    with pytest.raises(ValueError, match="do not tell"):
        model.predict(values[130:131])
    assert rmse(model.predict(values[130:131], 130), truth[131]) < 0.3
    assert polyad.Forecaster(period=1).fit(values).period_ is None


def test_later_rows_have_their_gaps_on_the_training_calendar():
    table, _ = seasonal("D", 7)
    model = polyad.Forecaster(4, 2).fit(table).set_output(predict="pandas")
    # From Thursday to Tuesday without the weekend, which alone would pass for business days.
    recent = table["2001-05-03":"2001-05-08"]
    is_weekday = recent.index.day_of_week < 5
    blanked = recent.copy()
    blanked[~is_weekday] = np.nan
    forecast = model.predict(recent[is_weekday])
    pd.testing.assert_frame_equal(forecast, model.predict(blanked))
    for end in model.predict_interval(recent[is_weekday]):
        assert end.index.equals(forecast.index) and end.columns.equals(forecast.columns)


def test_tied_weights_are_the_rule_that_the_sites_share():
    rng = np.random.default_rng(0)
    rule = np.array([[0.7, 0.3], [-0.2, 0.5]])
    series = rng.normal(size=(80, 30, 2))
    for step in range(1, 80):
        series[step] += series[step - 1] @ rule
    model = polyad.Forecaster(1).fit(series)
    assert (model.tied_, model.site_mode_) == (True, 1)
    assert_allclose(model.tied_weights_[0, :, 0], rule, atol=0.08)
    assert model.to_xarray()["tied_weights"].shape == (1, 2, 1, 2)
    assert polyad.Forecaster(1, tied=False).fit(series).tied_weights_ is None
    assert polyad.Forecaster(1, regressor=polyad.Ridge(), tied=True).fit(series).tied_


@needs_command
def test_a_backtest_scores_a_fit_that_has_not_seen_its_steps():
    table, _ = seasonal(count=120)
    values = table.to_numpy()
    found = polyad.Forecaster(backtest=True).fit(table).backtest_
    early = polyad.Forecaster().fit(table[:96])
    forecasts = [early.predict(table[:origin])[0] for origin in range(96, 120)]
    assert (found["first_origin"], found["origins"]) == (96, 24)
    assert found["rmse"] == pytest.approx(rmse(forecasts, values[96:]))
    assert found["last_value_rmse"] == pytest.approx(rmse(values[95:-1], values[96:]))
    assert found["last_season_rmse"] == pytest.approx(rmse(values[84:-12], values[96:]))
    table.to_csv("s.csv")
    assert command("forecast", "s.csv", "--backtest")["backtest"] == pytest.approx(found)

    lags = early.lags_
    last_value = rmse(values[lags - 1 : -1], values[lags:])
    assert early.evaluate(table)["last_value_rmse"] == pytest.approx(last_value)


@needs_command
def test_a_plot_has_a_band_for_each_site_and_keeps_its_name_as_text():
    table, _ = seasonal()
    table.to_csv("s.csv")
    done = run("forecast", "s.csv", "--horizon", 4, "--plot", "f.svg")
    assert len(done.stdout.splitlines()) == 5 and "period" in done.stderr
    drawn = ElementTree.fromstring(Path("f.svg").read_text("utf-8"))
    assert {*SITES, "90% interval"} <= {text.strip() for text in drawn.itertext()}
    # One in each chart, and one in its legend.
    assert len(drawn.findall(".//{*}polygon")) == 6
    figure = polyad.Forecaster(horizon=4).fit(table).plot_forecast(table)
    assert [(axes.get_title(), len(axes.patches)) for axes in figure.axes] == [
        (site, 1) for site in SITES
    ]


def test_errors_name_their_cause():
    table, _ = seasonal()
    with pytest.raises(ValueError, match='"west" is never observed'):
        polyad.Forecaster().fit(table.assign(west=np.nan))
    with pytest.raises(ValueError, match="has 9 steps"):
        polyad.Forecaster(period=12).fit(table[:9])
    with pytest.raises(ValueError, match="no intervals"):
        polyad.Forecaster(intervals=False).fit(table).predict_interval(table)
    with pytest.raises(ValueError, match="between 0 and 1"):
        polyad.Forecaster().fit(table).predict_interval(table, 90)
    table.loc["2003-02-01", "north"] = np.inf
    with pytest.raises(ValueError, match='"north" is inf at 2003-02-01'):
        polyad.Forecaster().fit(table)


def test_a_file_of_release_1_has_neither_ties_nor_intervals():
    model = polyad.load(ROOT / "tests/models/forecaster-v1.polyad")
    assert (model.lags_, model.period_, model.tied_, model.intervals) == (2, 4, False, False)
    series = np.arange(14.0).reshape(7, 2)
    assert_array_equal(model.predict(series), model.predict(series, 0))
