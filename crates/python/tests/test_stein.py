"""Stein features with nothing set, of rows and of patches, on scikit-learn's small data sets."""

import numpy as np
import polyad
import pytest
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
