"""Labels, texts and baselines of linear maps and latent variable models."""

from pathlib import Path

import cases
import dask.array as da
import numpy as np
import pandas as pd
import polyad
import polyad.dask
import pytest
from faces import command, needs_command
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn import decomposition
from sklearn.feature_extraction.text import CountVectorizer

MODELS = Path(__file__).parents[3] / "tests/models"
SAMPLES = [f"s{row}" for row in range(300)]
FRAME = pd.DataFrame(cases.SPIKY[:300] + cases.CLUSTERS[:300], SAMPLES, list("abcd"))
TEXTS = ["ant bee bee wasp", "ant ant wasp bee", "cod eel eel ray"] * 20


@pytest.mark.parametrize("share", [0.3, 0.8, 0.99])
def test_a_share_of_variance_keeps_the_components_that_scikit_learn_keeps(share):
    x = cases.X * [4, 3, 2, 1]
    assert polyad.PCA(share).fit(x).n_components_ == decomposition.PCA(share).fit(x).n_components_


@pytest.mark.parametrize(
    "model", [polyad.PCA(), polyad.ICA(), polyad.DictionaryLearning(4, n_nonzero_coefs=4)]
)
def test_columns_are_aligned_and_the_way_back_restores_the_labels(model):
    model.set_output(transform="pandas", predict="pandas").fit(FRAME)
    restored = model.inverse_transform(model.transform(FRAME[list("dbca")]))
    pd.testing.assert_frame_equal(restored, FRAME, check_index_type=False, check_column_type=False)
    with pytest.raises(ValueError, match='no column "c"'):
        model.evaluate(FRAME[list("abd")])


def test_the_second_view_is_aligned_by_its_columns_and_its_rows():
    x = FRAME[["a", "b"]]
    y = FRAME[["c", "d"]]
    shuffled = y[["d", "c"]][::-1]
    model = polyad.CCA().fit(x, y[::-1])
    expected = polyad.CCA().fit_transform(x.to_numpy(), y.to_numpy())
    assert_allclose(model.transform(x, shuffled), expected)
    assert_allclose(model.evaluate(x, shuffled)["correlations"], model.correlations_)


def test_weights_are_paired_by_label():
    weights = pd.Series(np.arange(300.0), SAMPLES)
    model = polyad.GaussianMixture(1).fit(FRAME, sample_weight=weights[::-1])
    assert_allclose(model.means_[0], np.average(FRAME, axis=0, weights=weights))


def test_the_baseline_of_a_mixture_is_that_of_its_weighted_samples_also_on_dask():
    x = cases.CLUSTERS[:400] + 1e6
    weights = np.arange(400) % 3
    copies = np.repeat(x, weights, axis=0)
    baseline = stats.norm(copies.mean(axis=0), copies.std(axis=0))
    chunked = {"X": da.from_array(x, (150, 4)), "sample_weight": da.from_array(weights, 150)}
    for model in (
        polyad.GaussianMixture(3).fit(x, sample_weight=weights),
        polyad.dask.fit(polyad.GaussianMixture(3), **chunked),
    ):
        for scores, rows in [(model.report_, copies), (model.evaluate(x + 50), x + 50)]:
            expected = baseline.logpdf(rows).sum(axis=1).mean()
            assert scores["baseline_log_likelihood"] == pytest.approx(expected)


def test_texts_and_frames_are_counted_by_the_words_of_the_model():
    vectorizer = CountVectorizer().fit(TEXTS)
    words = vectorizer.get_feature_names_out()
    counts = vectorizer.transform(TEXTS)
    later = pd.DataFrame({"ray": [2, 0, 0], "yak": [5, 1, 0], "ant": [1, 3, 0]})
    texts = ["Ray, ray,\nyak and ant", "ant ant ant", ""]
    plain = polyad.LatentDirichletAllocation(2).fit(counts)
    expected = plain.transform(vectorizer.transform(texts))
    for model in (
        polyad.LatentDirichletAllocation(2, max_share=1).fit(TEXTS),
        polyad.LatentDirichletAllocation(2).fit(pd.DataFrame(counts.toarray(), columns=words)),
        polyad.LatentDirichletAllocation(2).fit(counts, vocabulary=words),
    ):
        assert list(model.feature_names_in_) == list(words)
        assert_allclose(model.transform(later), expected)
        assert_allclose(model.transform(texts), expected)
        with pytest.raises(ValueError, match="none of its columns"):
            model.transform(later[["yak"]])
    with pytest.raises(ValueError, match="no words to read it by"):
        plain.transform(texts)


def test_a_file_without_parameters_gives_those_that_its_model_shows():
    mixture = polyad.load(MODELS / "diagonal-mixture-v1.polyad")
    assert (mixture.covariance_type, mixture.views) == ("diag", None)
    assert mixture.evaluate(mixture.means_)["baseline_log_likelihood"] is None
    for kind in ("dictionary", "topics"):
        model = polyad.load(MODELS / f"{kind}-v1.polyad")
        assert model.n_components == len(model.components_)


@needs_command
def test_the_command_has_the_verbs_of_python(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.rename_axis("sample").to_csv("x.csv")
    assert command("fit", "pca", "x.csv", "--rank", 0.999, "-o", "m.polyad")["rank"] == 4
    command("transform", "m.polyad", "x.csv", "-o", "z.csv")
    command("transform", "m.polyad", "z.csv", "--inverse", "-o", "back.csv")
    pd.testing.assert_frame_equal(pd.read_csv("back.csv"), pd.read_csv("x.csv"))
    command("fit", "gmm", "x.csv", "--components", 2, "-o", "m.polyad")
    logs = command("predict", "m.polyad", "x.csv", "--log-density")["rows"]
    assert_allclose(np.ravel(logs), polyad.GaussianMixture(2).fit(FRAME).score_samples(FRAME))


@pytest.mark.filterwarnings("error")
def test_sparse_counts_are_scored_without_a_warning_about_the_names_of_their_words():
    counts = sparse.csr_array(np.random.default_rng(0).poisson(2, (40, 6)))
    model = polyad.LatentDirichletAllocation(2).fit(counts, vocabulary=list("abcdef"))
    assert model.perplexity(counts) == pytest.approx(6, rel=0.1)
    with pytest.raises(ValueError, match="5"):
        model.perplexity(counts[:, :5])
