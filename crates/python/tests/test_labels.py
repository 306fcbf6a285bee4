"""Labels from pandas and xarray, through decompositions and back."""

import numpy as np
import pandas as pd
import polyad
import pytest
import xarray as xr
from faces import command, needs_command, run
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

LABELS = {
    "day": pd.date_range("2020-01-30", periods=7),
    "gas": ["NO2", "O3", "$CO$", "=SO2"],
    "nm": np.float32([250.1, 260.1, 270.1, 280.1, 290.1]),
}
FACTORS = [np.random.default_rng(len(row)).uniform(1, 2, (len(row), 2)) for row in LABELS.values()]
X = xr.DataArray(np.einsum("ir,jr,kr->ijk", *FACTORS), LABELS, list(LABELS), name="level")
MIXED = X.isel(gas=[3, 0, 2, 1], nm=[4, 3, 2, 1, 0]).transpose("nm", "day", "gas")
factored = pytest.mark.parametrize(
    "model", [polyad.CP(2), polyad.Tucker(2), polyad.RobustPCA(2)], ids=repr
)


@factored
def test_later_data_is_aligned_and_coordinates_invert(model):
    model.fit(X)
    assert model.mode_names_ == list(LABELS)
    assert_allclose(model.transform(MIXED), model.transform(X.values), atol=1e-9)
    assert_allclose(
        model.transform(MIXED, "gas"), model.transform(X.values[:, [3, 0, 2, 1]], -2), atol=1e-9
    )
    assert_allclose(model.inverse_transform(model.transform(X)), X, rtol=1e-2)
    assert model.score(MIXED) == pytest.approx(model.score(X.values), abs=1e-12)
    with pytest.raises(ValueError, match='"O3".*"PM10"'):
        model.transform(X.assign_coords(gas=["NO2", "PM10", "$CO$", "=SO2"]))


@pytest.mark.parametrize("model", [polyad.CP(2), polyad.Tucker(2), polyad.TensorTrain(2)], ids=repr)
def test_the_arrays_in_xarray_multiply_out_to_the_data(model):
    parts = list(model.fit(X).to_xarray().values())
    hidden = {dim for part in parts for dim in part.dims} - set(LABELS)
    product = xr.dot(*parts, dim=hidden).transpose(*LABELS)
    assert_allclose(product, X, rtol=1e-6)
    assert list(product.nm) == [250.1, 260.1, 270.1, 280.1, 290.1]
    assert (product.day.values == LABELS["day"]).all()


def test_new_samples_are_scored_by_their_projections():
    model = polyad.CP(1).fit(X[:4])
    residual = X[4:] - model.inverse_transform(model.transform(X[4:]))
    assert model.score(MIXED[:, 4:]) == pytest.approx(1 - (residual**2).sum() / (X[4:] ** 2).sum())
    with pytest.raises(ValueError, match="2020-01-30"):
        model.evaluate(X[3:])


def test_outputs_carry_their_labels_when_asked():
    model = polyad.CP(2).set_output(transform="pandas", predict="xarray").fit(X)
    scores = model.transform(MIXED)
    assert list(scores.columns) == ["cp0", "cp1"] and (scores.index == LABELS["day"]).all()
    assert model.reconstruct().sel(gas="O3", nm=260.1)[2] == pytest.approx(X[2, 1, 1].item())
    assert model.inverse_transform(scores[2:4]).day.values[0] == LABELS["day"][2]
    flat = make_pipeline(polyad.Tucker(2)).set_output(transform="pandas").fit_transform(X)
    assert flat.shape == (7, 4)


def test_a_plot_has_the_labels_as_text():
    pytest.importorskip("matplotlib").use("agg")
    figure = polyad.CP(2).fit(X).plot()
    figure.canvas.draw()
    by_mode = {axes.get_xlabel(): axes for axes in figure.axes}
    assert [tick.get_text() for tick in by_mode["gas"].get_xticklabels()][2] == r"\$CO\$"
    assert_allclose(by_mode["nm"].lines[0].get_xdata(), LABELS["nm"])


def test_given_factors_and_masks_are_matched_by_label():
    spectra = pd.DataFrame(FACTORS[1], LABELS["gas"]).iloc[::-1]
    held = polyad.CP(2, nonnegative_modes=["day", -1]).fit(X, fixed={"gas": spectra})
    assert held.error_ < 1e-6 and held.report_["nonnegative_modes"] == [0, 2]
    first = polyad.CP(2).fit(X)
    assert polyad.CP(2, max_iter=1).fit(MIXED, warm_start=first).error_ < 1e-6
    spoilt = X.copy()
    spoilt[0, 1, 2] = 1e6
    mask = (spoilt < 1e5).isel(gas=[3, 0, 2, 1]).transpose("nm", "day", "gas")
    assert polyad.CP(2).fit(spoilt, mask=mask).evaluate(X)["error"] < 0.01


def test_a_long_table_is_a_tensor_with_gaps_or_counts():
    rows = X.to_dataframe().reset_index().sample(frac=1, random_state=0)
    tensor = polyad.from_table(rows[5:], list(LABELS), "level")
    assert np.ma.count_masked(tensor.values) == 5
    assert polyad.CP(2).fit(tensor).evaluate(X)["error"] < 0.01
    assert polyad.from_table(rows.set_index("gas"), ["gas", "nm"]).values.tolist() == [[7] * 5] * 4
    for modes, cause in [(["day", "gas"], "more than one row"), (["site"], "'site' is not among")]:
        with pytest.raises(ValueError, match=cause):
            polyad.from_table(rows, modes, "level")


@needs_command
def test_the_command_exports_the_labels_that_python_saved(tmp_path):
    model = polyad.CP(2).fit(X)
    model.save(tmp_path / "m.polyad")
    command("export", tmp_path / "m.polyad", "-o", tmp_path / "f.csv")
    gases = pd.read_csv(tmp_path / "f.csv").query("mode == 'gas'")
    assert list(gases.label[::2]) == ["NO2", "O3", "$CO$", "'=SO2"]
    assert_allclose(gases.value, model.factors_[1].ravel())


def test_compression_counts_the_bytes_of_the_data():
    video = np.arange(240, dtype=np.uint8).reshape(4, 6, 10)
    ratios = [polyad.Tucker(2).fit(x).report_["compression"] for x in (video, video / 1)]
    assert ratios == [240 / 48 / 8, 240 / 48]


def test_products_take_vectors_and_modes_from_the_end_or_by_name():
    vector = np.arange(4.0)
    assert_allclose(polyad.mode_product(X, vector, "gas"), np.einsum("ijk,j->ik", X, vector))
    assert_allclose(polyad.unfold(X.values, -1), polyad.unfold(X.values, 2))
    with pytest.raises(ValueError, match="no mode -4"):
        polyad.unfold(X, -4)


def linear_table():
    x = pd.DataFrame(np.random.default_rng(0).standard_normal((36, 3)))
    return x, x @ [1.0, 2, 3]


def test_a_shuffled_default_index_is_refused_and_default_columns_are_aligned():
    x, y = linear_table()
    model = polyad.Ridge(1e-9).fit(x, y)
    assert_allclose(model.predict(x[[2, 0, 1]]), y)
    assert_allclose(model.predict(x.set_axis(list("abc"), axis=1)), y)
    shuffled = y.sample(frac=1, random_state=0)
    for call in (model.fit, model.score, polyad.TwoLayerNetwork().fit):
        with pytest.raises(ValueError, match="sort_index"):
            call(x, shuffled)


@needs_command
def test_rows_with_two_levels_of_labels_are_paired_by_their_names(tmp_path):
    rows = pd.MultiIndex.from_product([list("abcdef")] * 2, names=["site", "plot"])
    x, y = (part.set_axis(rows) for part in linear_table())
    x = x.add_prefix("x")
    model = polyad.Ridge(1e-9).fit(x, y.swaplevel())
    assert_allclose(model.coef_, [1, 2, 3])
    assert_allclose(model.predict(x.assign(remark="none")), y)
    files = [tmp_path / name for name in ("x.csv", "y.csv")]
    x.to_csv(files[0])
    y[::-1].rename("y").to_csv(files[1])
    assert (
        command("fit", "ridge", *files, "--ridge", 1e-9, "-o", tmp_path / "m")["train_rmse"] < 1e-6
    )
    y.swaplevel().rename("y").to_csv(files[1])
    assert "one order" in run("fit", "ridge", *files, "-o", tmp_path / "m").stderr


@pytest.mark.parametrize(
    "model", [polyad.CP(2), polyad.Tucker(2), polyad.PCA(2), polyad.ICA(2)], ids=repr
)
def test_coordinates_are_inverted_by_the_names_of_their_columns(model):
    scores = model.set_output(transform="pandas").fit_transform(linear_table()[0])
    assert_allclose(
        model.inverse_transform(scores.iloc[:, ::-1]), model.inverse_transform(scores.values)
    )


def test_a_column_of_dates_orders_a_series():
    rising = pd.DataFrame(
        {"day": pd.date_range("2020-01-01", periods=30), "level": np.arange(30.0)}
    )
    model = polyad.Forecaster(1, regressor=polyad.Ridge(1e-9)).fit(rising[::-1])
    forecast = model.set_output(predict="pandas").predict(rising[::-1])
    assert forecast.loc["2020-01-31", "level"] == pytest.approx(30)


def test_rows_are_paired_by_labels_that_differ_only_in_their_thirteenth_digit():
    times = 1_700_000_000 + np.arange(1, 5) / 1000
    x = pd.DataFrame({"a": [1.0, 2.0, 4.0, 8.0]}, index=times)
    y = (3 * x["a"]).iloc[::-1]
    assert np.ravel(polyad.Ridge(1e-9).fit(x, y).predict(x)) == pytest.approx(3 * x["a"].values)
