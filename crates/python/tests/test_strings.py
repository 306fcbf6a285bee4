"""Tokens of every kind, and what is done with input of the wrong one."""

import dask.bag
import numpy as np
import pandas as pd
import polyad
import polyad.dask
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

SENTENCES = [["the", "cat"], ["the", "dog", "sat"], ["a", "cat", "sat"]] * 8
ESTIMATORS = [
    polyad.SpectralWA,
    lambda: polyad.NonlinearWA(2, max_iter=1, fine_tune=False),
    lambda: polyad.RNN(2, max_iter=1),
    lambda: polyad.CircularWA(1, max_iter=2),
]


def walks(seed):
    steps = np.random.default_rng(seed).random((40, 12)) < 0.3
    return steps.cumsum(axis=1) % 3


def scorer(make, sequences):
    model = make()
    if isinstance(model, polyad.CircularWA):
        return model.fit(sequences, np.ones(len(sequences))).predict
    return model.fit(sequences).score_samples


@pytest.mark.parametrize("names", [(80, 443, 65000), (-1, 0, 1), (7, 2**40, 2**70)])
def test_integers_far_apart_are_modelled_as_words_are(names, tmp_path):
    numbers = [[names[symbol] for symbol in walk] for walk in walks(len(str(names)))]
    words = [["abc"[names.index(number)] for number in walk] for walk in numbers]
    polyad.SpectralWA().fit(numbers).save(tmp_path / "m.polyad")
    model = polyad.load(tmp_path / "m.polyad")
    assert model.tokens_ == [*names, names[-1] + 1]
    assert {token for walk in model.sample(5) for token in walk} <= set(model.tokens_)
    assert_allclose(
        model.score_samples([*numbers, [names[0], 5]]),
        polyad.SpectralWA().fit(words).score_samples([*words, ["a", "unseen"]]),
    )
    with dask.config.set(scheduler="synchronous"):
        bag = dask.bag.from_sequence(numbers, npartitions=2)
        spread = polyad.dask.fit(polyad.SpectralWA(3), bag)
    assert_allclose(spread.perplexity(numbers), polyad.SpectralWA(3).fit(words).perplexity(words))


@pytest.mark.parametrize("make", ESTIMATORS[:3])
def test_an_unseen_integer_is_unlikely_and_no_error(make):
    model = make().fit(walks(0))
    seen, *unseen = model.score_samples([[0, 0], [0, 3], [0, -4], [0, 10**30]])
    assert len(set(unseen)) == 1 and -np.inf < unseen[0] < seen
    assert model.predict_proba([[0, 9]]).shape == (1, 4)
    assert_allclose(model.predict_proba([[0, 9]]).sum(), 1)
    assert_allclose(model.transform([[0, 9, 1]]), model.transform([[1]]))


def test_the_ngram_is_reported_and_belongs_to_every_probability():
    model = polyad.SpectralWA().fit(walks(1))
    assert model.ngram_order_ > 0 and 0 < model.ngram_weight_ < 1
    for alone in (polyad.SpectralWA(3), polyad.SpectralWA(backoff=False)):
        assert alone.fit(walks(1)).ngram_weight_ == 0
    nexts = model.predict_proba([[], [0], [0, 1]])
    assert_allclose(np.exp(model.score_samples([[0, 1]])), nexts[[0, 1, 2], [0, 1, 3]].prod())
    firsts = [(*walk, 3)[0] for walk in model.sample(4000, max_length=1)]
    assert_allclose(np.bincount(firsts, minlength=4) / 4000, nexts[0], atol=0.03)


@pytest.mark.parametrize("make", ESTIMATORS)
def test_input_of_another_kind_is_converted_or_refused(make):
    words = scorer(make, SENTENCES)
    letters = scorer(make, ["abba", "ab", "ba"] * 8)
    numbers = scorer(make, walks(2))
    for score, given, meant in [
        (words, ["the cat", "a"], [["the", "cat"], ["a"]]),
        (words, pd.DataFrame({"text": ["the cat"]}), [["the", "cat"]]),
        (words, pd.Series(SENTENCES), SENTENCES),
        (letters, [["a", "b"]], ["ab"]),
        (letters, np.array(["ab", "b"]), ["ab", "b"]),
        (numbers, np.array([[0.0, 1.0]]), [[0, 1]]),
        (numbers, [iter([False, True])], [[0, 1]]),
    ]:
        assert_allclose(score(given), score(meant))
    for score, given, cause in [
        (words, "the cat", "one string"),
        (words, ["the", "cat"], "must be a list"),
        (words, [["the cat"]], "split it"),
        (words, [[0, 1]], "must be strings"),
        (words, pd.DataFrame(SENTENCES[1:3]), "data frame of 3 columns"),
        (words, {"first": ["the"]}, "mapping"),
        (words, [{"the", "cat"}], "not this set"),
        (letters, [["ab", "ba"]], "reads characters"),
        (letters, [b"ab"], "must be strings"),
        (letters, ["ab", None], "missing"),
        (numbers, [0, 1, 2], "a single sequence"),
        (numbers, ["012"], "must be integers"),
        (numbers, [[0.5]], "bin measurements"),
        (numbers, [[1, np.nan]], "padding"),
        (numbers, [[[0, 1]]], "unhashable"),
        (numbers, sparse.eye(2), "sparse"),
    ]:
        with pytest.raises(TypeError, match=cause):
            score(given)


@pytest.mark.parametrize(
    "given",
    [pd.DataFrame(walks(3)), walks(3)[0], walks(3) / 7, ["the cat", ["the", "dog"]], b"ab"],
)
def test_a_fit_refuses_input_of_the_wrong_kind(given):
    with pytest.raises(TypeError):
        polyad.SpectralWA().fit(given)


def test_the_likeliest_tokens_are_those_of_the_distribution_and_can_be_scored():
    model = polyad.SpectralWA().fit(SENTENCES)
    prefixes = [["the"], ["the", "dog", "sat"]]
    tokens = [*model.tokens_, None]
    rankings = model.predict_next(prefixes, 2)
    for ranking, row in zip(rankings, model.predict_proba(prefixes), strict=True):
        assert_allclose(list(ranking.values()), np.sort(row)[:-3:-1])
        assert_allclose(list(ranking.values()), [row[tokens.index(token)] for token in ranking])
    assert next(iter(rankings[1])) is None
    assert model.evaluate(prefixes, rankings)["ndcg_at_5"] == pytest.approx(1)
    assert model.evaluate(prefixes, [{"unheard": 1.0}] * 2)["ndcg_at_5"] == 0
    own = np.exp(model.score_samples(SENTENCES[:3]))
    assert model.evaluate(SENTENCES[:3], own)["pautomac_excess_percent"] == pytest.approx(0)


def test_the_baseline_is_of_the_training_tokens_also_on_dask():
    texts = ["aab", "a"] * 4
    with dask.config.set(scheduler="synchronous"):
        spread = polyad.dask.fit(polyad.SpectralWA(2), dask.bag.from_sequence(texts, 3))
    # With one added to each count, "a", "b", the unseen and the end have 13, 5, 1 and 9.
    for model in (spread, polyad.SpectralWA(2).fit(texts), polyad.RNN(2, max_iter=1).fit(texts)):
        assert_allclose(model.evaluate(["b"])["baseline_perplexity"], 28 / np.sqrt(5 * 9))


def test_related_tasks_share_the_states_and_the_graph_names_the_tokens():
    texts = ["ab", "abab"] * 10
    joint = polyad.SpectralWA(3).fit(texts, related=[["a", "aba"] * 10])
    assert joint.report_["related"] == 1
    assert joint.score(texts) != polyad.SpectralWA(3).fit(texts).score(texts)
    assert '[label="b : ' in joint.to_dot() and " -> " not in joint.to_dot(1e99)
    with pytest.raises(ValueError, match="refin"):
        polyad.SpectralWA(3, True).fit(texts, related=[texts])


def test_a_format_is_kept_for_later_sequences_and_a_wrong_one_is_refused():
    model = polyad.SpectralWA(format="words").fit(map(" ".join, SENTENCES))
    assert_allclose(model.score_samples(["the"]), model.score_samples([["the"]]))
    assert model.score(SENTENCES) == polyad.SpectralWA().fit(SENTENCES).score(SENTENCES)
    with pytest.raises(ValueError, match="format"):
        polyad.SpectralWA(format="chars").fit(walks(0))


@pytest.mark.parametrize("name", [None, "id"])
def test_values_are_paired_with_sequences_by_label_and_answers_keep_the_labels(name):
    words = pd.Series(["a", "b", "ab", "aab"], pd.Index(list("wxyz"), name=name))
    values = pd.Series([2.0, 3, 6, 12], words.index)
    model = polyad.CircularWA(1).fit(words, values[::-1]).set_output(predict="pandas")
    assert model.evaluate(words, values[::-1])["rmse"] < 1e-6
    assert_allclose(model.predict(words[::-1])[values.index], values, atol=1e-6)
    assert model.to_xarray()["transitions"].sel(token="b").item() == pytest.approx(3)

    model = polyad.SpectralWA(2).fit(words).set_output(predict="pandas", transform="pandas")
    assert model.predict_proba(words).columns.tolist() == [*model.tokens_, "</s>"]
    for answer in (model.predict_proba, model.score_samples, model.transform):
        assert answer(words).index.equals(words.index)


def test_no_sequences_get_no_answers():
    model = polyad.SpectralWA(2).fit(SENTENCES)
    assert model.score_samples([]).shape == (0,)
    assert model.predict_proba([]).shape == (0, len(model.tokens_) + 1)
