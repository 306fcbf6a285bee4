"""Labels, baselines and samples of the models on vectors, trees, graphs and pictures."""

import numpy as np
import pandas as pd
import polyad
import pytest
import xarray as xr
from faces import command, needs_command
from numpy.testing import assert_allclose

rng = np.random.default_rng(0)
NAMES = [f"s{row}" for row in range(200)]
FRAMES = pd.Series(
    [pd.DataFrame({"u": rng.normal(size=n), "one": 1.0}) for n in rng.integers(1, 6, size=200)],
    NAMES,
)
SUMS = FRAMES.map(lambda steps: steps.u.sum())
TOTALS = pd.DataFrame({"sum": SUMS, "twice": 2 * SUMS})


@pytest.fixture(scope="module")
def summing():
    return polyad.SecondOrderRNN(2).fit(FRAMES, TOTALS[::-1]).set_output(predict="pandas")


def test_sequences_and_their_outputs_are_matched_by_label(summing):
    swapped = FRAMES.map(lambda steps: steps[["one", "u"]] if len(steps) > 1 else steps)[::-1]
    pd.testing.assert_frame_equal(summing.predict(swapped), TOTALS[::-1], atol=1e-6)
    assert summing.evaluate(swapped, TOTALS[["twice", "sum"]])["error"] < 1e-12
    assert summing.score(swapped, TOTALS[["twice", "sum"]]) == pytest.approx(1)
    running = FRAMES.map(lambda steps: np.outer(steps.u.cumsum(), [1, 2]))
    assert summing.evaluate(swapped, running)["error"] < 1e-12
    with pytest.raises(ValueError, match='"u".*"v"'):
        summing.predict([FRAMES["s0"].rename(columns={"u": "v"})])


def test_a_padded_array_may_have_any_steps_and_any_order_of_modes():
    steps = np.stack([frame.reindex(range(5)) for frame in FRAMES])
    x = xr.DataArray(steps, {"walk": NAMES, "t": range(5), "entry": ["u", "one"]})
    model = polyad.SecondOrderRNN(2).fit(x, SUMS)
    mixed = x.isel(t=[4, 0, 3, 1, 2], entry=[1, 0]).transpose("entry", "walk", "t")
    assert_allclose(model.predict(mixed).ravel(), SUMS, atol=1e-6)
    longer = xr.DataArray(np.ones((1, 7, 2)), {"walk": ["new"], "t": range(7), "entry": x.entry})
    assert_allclose(model.predict(longer), [[7]], atol=1e-6)


@needs_command
def test_the_command_gives_every_step_of_a_model_of_last_outputs(summing, tmp_path):
    summing.save(tmp_path / "m.polyad")
    np.save(tmp_path / "x.npy", np.ones((1, 3, 2)))
    rows = command("predict", tmp_path / "m.polyad", tmp_path / "x.npy", "--every-step")["rows"]
    assert_allclose(rows, [[1, 2, 2, 4, 3, 6]], atol=1e-6)


def test_baselines_are_those_of_the_training_data(summing):
    far = TOTALS + 100
    expected = np.square(far - TOTALS.mean()).values.sum() / np.square(far).values.sum()
    assert summing.evaluate(FRAMES, far)["baseline_error"] == pytest.approx(expected)

    # Of the nodes, a quarter branch, half are "a" and a quarter are "b".
    automaton = polyad.SpectralWTA().fit(["a", ("a", "b")] * 20)
    losses = [automaton.evaluate([tree])["baseline_loss"] for tree in ["a", "b", ("a", "a")]]
    assert_allclose(np.subtract(losses, losses[0]), -2 * (np.array([1 / 2, 1 / 4, 1 / 16]) - 1 / 2))


def test_samples_are_in_the_form_that_fit_takes():
    trees = ["a", ("a", "b"), (("a", "b"), "c")]
    assert set(polyad.SpectralWTA().fit(trees * 30).sample(50)) == set(trees)
    bank = ["(S (NP (D D) (N N)) (V V))", "(S (N N) (V V))"]
    grammar = polyad.Grammar().fit(bank * 30, dev=bank)
    assert set(grammar.sample(50)) == set(bank) and grammar.report_["candidates"]


@pytest.mark.parametrize("classes", [["wet", "dry"], [2.0, 1.0], [True, False], [7, -3]])
def test_graphs_keep_the_names_of_their_classes(classes, tmp_path):
    graphs = pd.Series([([1, 8, 1], [(0, 1), (1, 2)]), ([8, 8], [(0, 1)])] * 6, NAMES[:12])[1:]
    y = pd.Series(classes * 6, NAMES[:12])[1:]
    polyad.GraphClassifier(1).fit(graphs, y[::-1]).save(tmp_path / "m.polyad")
    model = polyad.load(tmp_path / "m.polyad").set_output(predict="pandas")
    assert model.predict(graphs).to_dict() == y.to_dict()
    assert model.predict_proba(graphs).columns.size == 2
    assert model.classes_.tolist() == sorted(classes)
    scores = model.evaluate(graphs, y[::-1])
    assert scores["accuracy"] == 1 and scores["baseline_accuracy"] == 6 / 11
    assert model.evaluate(graphs, ["other"] * 11)["accuracy"] == 0


@pytest.mark.parametrize("y, cause", [([0.5, 1.5], "continuous"), (["wet"] * 2, "of class wet")])
def test_graphs_need_two_classes(y, cause):
    with pytest.raises(ValueError, match=cause):
        polyad.GraphClassifier(1).fit([([1], []), ([2], [])], y)


def test_pictures_are_paired_with_their_values_by_label():
    pictures = pd.Series([rng.integers(2, size=(2, 1 + n % 2)) for n in range(40)], NAMES[:40])
    values = pictures.map(lambda picture: 0.5 ** picture.sum())
    model = polyad.PictureRegressor(1, max_iter=500).fit(pictures, values[::-1])
    assert model.evaluate(pictures[::-1], values)["rmse"] < 1e-3
    assert list(model.set_output(predict="pandas").predict(pictures[5:]).index) == NAMES[5:40]
