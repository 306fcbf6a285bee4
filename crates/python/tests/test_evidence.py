"""The evidence for a model, and the page that shows it."""

from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import polyad
import pytest
import xarray as xr
from faces import ROOT, command, needs_command, run
from numpy.testing import assert_allclose

RNG = np.random.default_rng(0)
CLEAN = np.einsum("ir,jr,kr->ijk", *(RNG.random((size, 2)) for size in (30, 9, 8)))
NOISE = 0.01 * RNG.normal(size=CLEAN.shape)
NOISE[17] *= 5
MARKUP = '</text></svg></td><script>alert("&amp;")</script>'
X = xr.DataArray(
    CLEAN + NOISE,
    {"<i>run": [f"<b>{n}" for n in range(30)], "dye": [MARKUP, *"abcdefgh"], "time": range(8)},
)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, text):
        self.texts.append(text.strip())


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("kind", ["whole", "gaps", "weights"])
def test_the_figures_are_numpys(kind):
    rng = np.random.default_rng(1)
    weights = {
        "whole": np.ones(X.shape),
        "gaps": 1.0 * (rng.random(X.shape) < 0.8),
        "weights": rng.uniform(0.5, 2, X.shape),
    }[kind]
    given = {"whole": {}, "gaps": {"mask": weights > 0}, "weights": {"weights": weights}}[kind]
    model = polyad.CP(2, split_half="brief").fit(X, **given)
    weights /= weights[weights > 0].mean()

    parts = np.einsum("r,ir,jr,kr->rijk", model.weights_, *model.factors_)
    explained = (weights * parts**2).sum(axis=(1, 2, 3)) / (weights * X.values**2).sum()
    residuals = (weights * (X.values - parts.sum(axis=0)) ** 2).sum(axis=(1, 2))
    scores = model.factors_[0]
    assert_allclose(model.explained_variance_ratio_, explained, rtol=1e-5)
    assert_allclose(model.residuals_, residuals, rtol=1e-5)
    assert_allclose(model.leverage_, np.diag(scores @ np.linalg.pinv(scores)))
    assert model.core_consistency_ > 99 and model.split_half_ > 0.99
    assert model.unusual_samples_[0]["label"] == "<b>17"


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize("share", [0, 0.2])
def test_tucker_keeps_the_residual_of_each_sample(nonnegative, share):
    x = X.where(np.random.default_rng(2).random(X.shape) >= share)
    model = polyad.Tucker([2, 2, 2], nonnegative=nonnegative, missing=True).fit(x)
    squares = (x.values - np.asarray(model.reconstruct())) ** 2
    assert_allclose(model.residuals_, np.nansum(squares, axis=(1, 2)))
    assert model.unusual_samples_[0]["label"] == "<b>17"


def test_what_was_not_measured_is_none():
    timed = polyad.CP(2, init="random", tol=0, max_iter=5).fit(X)
    assert timed.residuals_ is None and timed.split_half_ is None
    assert polyad.CP(2, split_half="skip").fit(X).split_half_ is None
    assert polyad.CP(2, split_half="full").fit(X[:3]).split_half_ is None
    assert polyad.Tucker([2, 2, 2]).fit(X).leverage_.sum() == pytest.approx(2)
    assert polyad.Tucker([30, 2, 2], uncompressed=[0]).fit(X).leverage_ is None


def test_users_text_stays_text_on_the_page():
    polyad.CP().fit(X).save_report("page.html", MARKUP)
    page = Page("page.html")
    assert not page.tags & {"script", "b", "i", "link", "img"}
    assert not page.attributes & {"src", "href"}
    assert f"{MARKUP} (cp)" in page.texts
    for text in ["<b>17", "<i>run", "Split-half agreement", "Core consistency", "hidden error"]:
        assert text in page.texts


@needs_command
def test_the_command_gives_the_same():
    model = polyad.CP(2).fit(X)
    model.save("<b>.polyad")
    model.save_report("python.html", "<b>.polyad")
    inspected = command("inspect", "<b>.polyad", "--plot", "command.html")
    assert Path("command.html").read_bytes() == Path("python.html").read_bytes()
    assert inspected["samples"]["label"] == list(model.mode_labels_[0])
    assert_allclose(inspected["samples"]["residual"], model.residuals_)
    assert_allclose(inspected["samples"]["leverage"], model.leverage_)
    text = run("inspect", "<b>.polyad").stdout
    assert "<b>17" in text and "<b>29" not in text


@needs_command
@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/models/*.polyad")), ids=lambda p: p.stem)
def test_every_kept_model_that_has_charts_has_a_page(path):
    if run("inspect", path, "--plot", "m.svg").returncode != 0:
        pytest.skip("it has no charts")
    command("inspect", path, "--plot", "m.html")
    assert "svg" in Page("m.html").tags
