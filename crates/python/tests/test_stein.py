"""Stein features with nothing set, of rows and of patches, and the names of their data."""

import numpy as np
import pandas as pd
import polyad
import pytest
from faces import command, needs_command, run
from numpy.testing import assert_allclose
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

DIGITS = datasets.load_digits()


def linear(*steps):
    return make_pipeline(*steps, LogisticRegression(max_iter=1000))


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine])
def test_defaults_keep_up_with_logistic_regression(load):
    x, y = load(return_X_y=True)
    baseline = cross_val_score(linear(StandardScaler()), x, y, cv=3).mean()
    for model in polyad.SteinClassifier(), linear(polyad.SteinFeatures()):
        assert cross_val_score(model, x, y, cv=3).mean() > baseline - 0.02


def test_the_reported_choice_gives_the_same_model():
    x = np.random.default_rng(0).standard_normal((400, 4))
    y = x[:, 0] * x[:, 1] > 0
    chosen = polyad.SteinClassifier().fit(x, y)
    given = polyad.SteinClassifier(
        chosen.n_components_ - chosen.n_linear_, shrinkage=chosen.shrinkage_, alpha=chosen.alpha_
    )
    assert_allclose(given.fit(x, y).predict_proba(x), chosen.predict_proba(x))


def test_a_score_model_that_the_directions_ignore_is_refused():
    model = polyad.SteinFeatures(2, directions="pairs", score_model="score_matching")
    with pytest.raises(ValueError, match="no score function"):
        model.fit(DIGITS.data, DIGITS.target)


def test_patches_of_small_digits_beat_their_pixels():
    train, test = slice(600), slice(600, None)
    images, pixels, y = DIGITS.images, DIGITS.data, DIGITS.target
    baseline = linear(StandardScaler()).fit(pixels[train], y[train]).score(pixels[test], y[test])
    model = polyad.PatchClassifier().fit(images[train], y[train])
    assert model.filters_.shape == (32, 3, 3, 1)
    assert model.score(images[test], y[test]) > baseline + 0.03


def test_the_rows_of_an_image_can_be_its_channels():
    images, y = DIGITS.images[:100], DIGITS.target[:100]
    last = polyad.PatchFeatures(channel_axis=-1).fit(images.transpose(0, 2, 1), y)
    first = polyad.PatchFeatures(channel_axis=1).fit(images, y)
    assert (last.channel_axis_, last.patch_shape_) == (2, [3])
    assert_allclose(last.transform(images.transpose(0, 2, 1)), first.transform(images))


X = pd.DataFrame(
    np.random.default_rng(0).standard_normal((300, 3)), [f"s{n}" for n in range(300)], list("abc")
)
IS_FAR = (abs(X["b"]) > 0.7).astype(int).to_numpy()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.to_csv("x.csv")
    return tmp_path


@needs_command
@pytest.mark.parametrize("names", [["cat, wild", "=dog"], [False, True], [1.0, 2.0], ["1", "3a"]])
def test_the_command_answers_and_scores_in_the_classes_of_python(folder, names):
    y = pd.Series(np.array(names)[IS_FAR], X.index)
    model = polyad.SteinClassifier(2).fit(X, y[::-1])
    model.save("m.polyad")
    rows = command("predict", "m.polyad", "x.csv")["rows"]
    assert [repr(label) for (label,) in rows] == list(map(repr, model.predict(X).tolist()))
    command("predict", "m.polyad", "x.csv", "-o", "p.csv")
    assert command("score", "m.polyad", "x.csv", "p.csv")["error"] == 0
    assert model.evaluate(X, y)["error"] == pytest.approx(1 - model.score(X, y[::-1]))
    assert model.score(X, y) > 0.9
    as_array = run("predict", "m.polyad", "x.csv", "-o", "p.npy")
    assert (
        ("write them to .csv" in as_array.stderr)
        == (as_array.returncode == 1)
        == isinstance(names[0], str)
    )


@needs_command
@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("names", [["near by", "off"], [False, True]])
def test_the_command_fits_a_file_of_named_classes(folder, header, index, names):
    y = pd.Series(np.array(names)[IS_FAR], X.index, name="place")
    (y[::-1] if index else y).to_csv("y.csv", header=header, index=index, sep=";")
    command("fit", "stein", "x.csv", "y.csv", "--features", 2, "-o", "m.polyad")
    model = polyad.load("m.polyad")
    assert list(map(repr, model.classes_.tolist())) == list(map(repr, names))
    assert_allclose(model.predict_proba(X), polyad.SteinClassifier(2).fit(X, y).predict_proba(X))


@needs_command
def test_a_gap_or_a_slip_is_no_class(folder):
    for cells, cause in [
        (["cat", "dog"] * 149 + ['""', "cat"], "empty"),
        ([0, 1] * 149 + ["l", 0], '"l"'),
    ]:
        (folder / "y.csv").write_text("\n".join(map(str, cells)))
        assert cause in run("fit", "stein", "x.csv", "y.csv", "-o", "m.polyad").stderr


def test_samples_follow_the_columns_of_a_given_score_function():
    y = X["b"] ** 2
    for density in polyad.ScoreFunction().fit(X), polyad.GaussianMixture(1).fit(X):
        model = polyad.SteinSubspace(1).fit(X[list("cab")], y, score_function=density)
        assert model.to_xarray()["weights"].to_pandas()[0].abs().idxmax() == "b"
        assert model.feature_names_in_.tolist() == list("abc")
    with pytest.raises(ValueError, match="n_dimensions"):
        polyad.SteinSubspace(1, n_dimensions=2).fit(X, y, score_function=density)


def test_unlabeled_samples_are_matched_by_name():
    more = X * [1, 2, 3]
    plain, swapped = (
        polyad.SteinFeatures(2).fit(X, IS_FAR, X_unlabeled=more[list(columns)])
        for columns in ("abc", "cab")
    )
    assert_allclose(swapped.components_, plain.components_)


@needs_command
def test_both_faces_give_the_posteriors_of_regressions(folder):
    y = X["a"].where(IS_FAR == 1, X["c"]).rename("y") + 0.1 * np.sin(np.arange(300))
    y[::-1].to_csv("y.csv")
    model = polyad.GLMMixture(2).fit(X, y)
    model.save("m.polyad")
    printed = command("predict", "m.polyad", "x.csv", "--probabilities", "--labels", "y.csv")
    assert_allclose(printed["rows"], model.posteriors(X, y))
