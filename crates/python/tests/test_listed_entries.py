"""Sparse tensors, counts and values at listed positions, in both faces."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import polyad
import pytest
from faces import ROOT, command, needs_command, run
from scipy import sparse

MODES = ["who", "what", "day"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blocks(seed, shape=(40, 36, 30)):
    """A tensor of rank 2 that is a hundredth filled, and a little noise on its entries."""
    rng = np.random.default_rng(seed)
    factors = [rng.uniform(1, 2, (n, 2)) * (rng.random((n, 2)) < 0.2) for n in shape]
    x = np.einsum("ir,jr,kr->ijk", *factors)
    return x * rng.uniform(0.95, 1.05, shape)


def log(seed, events=3000):
    """Events of two kinds, each with its own people and things."""
    rng = np.random.default_rng(seed)
    kind = rng.integers(2, size=events)
    return pd.DataFrame(
        {
            "who": [f"p{n:02}" for n in 20 * kind + rng.integers(20, size=events)],
            "note": "plain",
            "what": [f"t{n}" for n in 3 * kind + rng.integers(3, size=events)],
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(9, size=events), "D"),
        }
    )


def ratings(seed):
    """A matrix of rank 1, of which a thirtieth is rated, as training and held-out rows."""
    rng = np.random.default_rng(seed)
    x = np.outer(rng.uniform(1, 2, 600), rng.uniform(1, 2, 500))
    user, film = np.nonzero(rng.random(x.shape) < 1 / 30)
    rows = pd.DataFrame({"user": 1000 + 7 * user, "film": [f"f{n}" for n in film]})
    rows = rows.assign(stars=x[user, film], time=rng.random(len(rows)))
    rows = rows.sample(frac=1, random_state=seed)
    return rows[300:], rows[:300]


def save_tns(path, x, first=1):
    at = np.argwhere(x)
    np.savetxt(path, np.c_[at + first, x[tuple(at.T)]], fmt="%.17g")


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("model", [polyad.CP(2), polyad.Tucker(2)], ids=["cp", "tucker"])
def test_the_verbs_give_on_sparse_data_what_they_give_on_dense(model, seed):
    x = blocks(seed)
    model.fit(sparse.coo_array(x))
    assert model.report_["absent"] == "zeros"
    for new_samples in False, True:
        dense = model.evaluate(x, new_samples=new_samples)
        listed = model.evaluate(sparse.coo_array(x), new_samples=new_samples)
        assert listed == pytest.approx(dense | {"unseen_entries": 0}, rel=1e-5)
    assert model.report_["baseline_error"] == pytest.approx(dense["baseline_error"])
    for mode in range(3):
        found = model.transform(sparse.coo_array(x), mode)
        np.testing.assert_allclose(found, model.transform(x, mode), atol=1e-8)
    at = np.random.default_rng(seed).integers(30, size=(20, 3))[[*range(20), 3, 3]]
    np.testing.assert_allclose(model.predict(at), model.reconstruct()[tuple(at.T)], atol=1e-12)
    with pytest.raises(ValueError, match="index 40 is out of range"):
        model.predict([[40, 0, 0]])


@pytest.mark.parametrize("form", ["csr", "csc", "lil", "dok", "bsr", "coo"])
def test_every_format_of_scipy_is_taken_in_its_precision(form):
    x = blocks(0).reshape(40, -1).astype(np.float32)
    model = polyad.CP(2).fit(sparse.coo_matrix(x).asformat(form))
    assert model.weights_.dtype == np.float32 and model.evaluate(x)["error"] < 0.05


def test_a_method_without_a_sparse_path_takes_only_a_small_tensor():
    x = blocks(0)
    np.testing.assert_allclose(
        polyad.TensorTrain(2).fit(sparse.coo_array(x)).reconstruct(),
        polyad.TensorTrain(2).fit(x).reconstruct(),
    )
    vast = sparse.eye_array(100_000).tocsr()
    for model in polyad.TensorTrain(2), polyad.PCA(2), polyad.Tucker(2, missing=True):
        with pytest.raises(ValueError, match="too large"):
            model.fit(vast)


@pytest.mark.parametrize("seed", range(2))
def test_the_likelihood_of_later_events_is_that_of_the_expected_counts(seed):
    model = polyad.CP(loss="poisson", max_rank=4).fit(polyad.from_table(log(seed), MODES))
    later = log(seed + 10, 200)
    expected = model.predict(later)
    later = pd.concat([later, later[:3].assign(who="stranger")])
    score = model.evaluate(polyad.from_table(later, MODES[::-1]))
    assert (score["events"], score["unseen_events"]) == (200, 3)
    assert score["log_likelihood"] == pytest.approx(np.log(expected / 3000).mean())
    assert score["baseline_log_likelihood"] == pytest.approx(-np.log(40 * 6 * 9), abs=0.05)
    assert score["log_likelihood"] > score["baseline_log_likelihood"] + 0.6
    with pytest.raises(ValueError, match="stranger"):
        model.predict(later)


def test_the_scores_of_new_counts_have_the_highest_likelihood():
    model = polyad.CP(2, loss="poisson").fit(polyad.from_table(log(0), MODES))
    later = log(1, 500)
    counts = polyad.from_table(later, MODES)
    scores = model.transform(counts, "day")
    ratios = counts.values / model.inverse_transform(scores, "day")
    gradient = np.einsum("ijk,ir,jr->kr", ratios - 1, *model.factors_[:2])
    np.testing.assert_allclose(gradient, 0, atol=1e-4)
    later = pd.concat([later, later[:2].assign(what="new")])
    with pytest.warns(UserWarning, match='2 of the events.*"new"'):
        np.testing.assert_allclose(model.transform(polyad.from_table(later, MODES), "day"), scores)


@pytest.mark.parametrize("option", [{"alpha": 1.0}, {"missing": True}, {"solver": "als"}])
def test_an_option_of_least_squares_is_refused_by_name(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} has no effect with the Poisson"):
        polyad.CP(1, loss="poisson", **option).fit(np.ones((2, 2)))


def test_the_kept_model_of_counts_has_its_baseline():
    model = polyad.load(ROOT / "tests/models/cp-poisson-v1.polyad")
    score = model.evaluate(polyad.from_table(log(5), MODES))
    assert model.loss == "poisson"
    assert score["log_likelihood"] > score["baseline_log_likelihood"] + 0.6


@needs_command
def test_the_command_counts_a_log_as_python_does():
    events = log(0)
    events.to_csv("log.csv", index=False)
    events.groupby(MODES).size().rename("n").to_csv("counts.csv")
    flags = ["--modes", ",".join(MODES), "--loss", "poisson", "--rank", 2, "-o", "m.polyad"]
    model = polyad.CP(2, loss="poisson").fit(polyad.from_table(events, MODES))
    for data in ["counts.csv", "--value", "n"], ["log.csv"]:
        report = command("fit", "cp", *data, *flags)
        assert report["log_likelihood"] == pytest.approx(model.log_likelihood_)
    things = [row["labels"] for row in model.leading_labels_ if row["mode"] == "what"]
    assert sorted(map(sorted, things)) == [["t0", "t1", "t2"], ["t3", "t4", "t5"]]
    assert command("inspect", "m.polyad")["leading_labels"] == model.leading_labels_

    later = pd.concat([log(1, 50), events[:1].assign(who="stranger")])
    later[later.columns[::-1]].to_csv("later.csv", index=False)
    expected = model.evaluate(polyad.from_table(later, MODES))
    assert command("score", "m.polyad", "later.csv") == pytest.approx(expected)
    assert "stranger" in run("score", "m.polyad", "later.csv").stderr


@needs_command
def test_held_out_ratings_are_predicted_in_the_order_of_their_rows():
    training, held_out = ratings(0)
    training.to_csv("training.csv", index=False)
    held_out.to_csv("held.csv", index=False)
    flags = ["--modes", "user,film", "--value", "stars", "--rank", 1, "-o", "m.polyad"]
    assert command("fit", "cp", "training.csv", *flags)["absent"] == "gaps"
    found = pd.read_csv(io.StringIO(run("predict", "m.polyad", "held.csv").stdout))
    assert found[["user", "film"]].values.tolist() == held_out[["user", "film"]].values.tolist()
    np.testing.assert_allclose(found.value, held_out.stars, rtol=1e-3)
    score = command("score", "m.polyad", "held.csv")
    assert score["observed"] == 300 and score["error"] < 1e-3 and score["baseline_error"] > 0.2

    model = polyad.CP(1).fit(polyad.from_table(training, ["user", "film"], "stars"))
    predicted = model.set_output(predict="pandas").predict(held_out)
    pd.testing.assert_series_equal(predicted, held_out.stars, check_names=False, rtol=1e-3)
    model.save("python.polyad")
    assert command("score", "python.polyad", "held.csv") == pytest.approx(score, abs=1e-4)


@needs_command
@pytest.mark.parametrize("first", [0, 1])
def test_later_tns_files_count_as_the_first_did(first):
    x = blocks(1)
    x[0, 0, 0] = x[-1, -1, -1] = 1e-3
    save_tns("x.tns", x, first)
    command("fit", "cp", "x.tns", "--rank", 2, "-o", "m.polyad")
    dense = polyad.load("m.polyad").reconstruct()
    at = np.argwhere(x[1:-1, 1:-1, 1:-1])[[9, 2, 9, 5]] + 1
    for columns in at + first, np.c_[at + first, np.arange(4)]:
        np.savetxt("at.tns", columns, fmt="%d")
        rows = command("predict", "m.polyad", "at.tns")["rows"]
        np.testing.assert_allclose(rows, np.c_[at + first, dense[tuple(at.T)]])


@needs_command
def test_a_vast_tensor_is_never_dense():
    Path("x.tns").write_text("1 1 1 2\n5 5 5 1\n50000 50000 50000 4\n")
    command("fit", "cp", "x.tns", "--rank", 2, "-o", "m.polyad")
    assert command("score", "m.polyad", "x.tns")["error"] == pytest.approx(21**-0.5, rel=1e-4)
    command("inspect", "m.polyad", "--plot", "m.svg")
    assert Path("m.svg").stat().st_size < 1e6
    assert "`predict`" in run("reconstruct", "m.polyad").stderr
    assert "too large" in run("fit", "tt", "x.tns", "-o", "t.polyad").stderr


@needs_command
@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("1 1 0.5\n2 2 1\n1 1 2\n", [], "line 3: line 1 has the same indices"),
        ("1 1 -1\n2 2 1\n1 1 2\n", ["--loss", "poisson"], "line 3: line 1 has the same indices"),
        ("1 1 0.5\n2 2 1\n", ["--loss", "poisson"], "count"),
        ("2\n2 2\n1 1 1\n3 1 1\n", [], "line 4: expected an index from 1 to 2"),
    ],
)
def test_bad_entries_are_named(text, flags, cause):
    Path("x.tns").write_text(text)
    done = run("fit", "cp", "x.tns", "--rank", 1, *flags, "-o", "m.polyad")
    assert done.returncode == 1 and cause in done.stderr


def test_an_event_without_a_label_is_skipped_but_a_value_is_not():
    rows = pd.DataFrame({"site": ["a", None, "b"], "day": [1, 1, 2], "level": [1.0, 2, 3]})
    with pytest.warns(UserWarning, match="skipped 1 events"):
        assert polyad.from_table(rows, ["site", "day"]).values.tolist() == [[1, 0], [0, 1]]
    with pytest.raises(ValueError, match="has no 'site'"):
        polyad.from_table(rows, ["site", "day"], "level")


def test_each_component_of_counts_tells_its_events():
    counts = np.zeros((4, 4))
    counts[:2, :2] = 100
    counts[2, 3] = 250
    events = polyad.CP(2, loss="poisson").fit(counts).report_["component_events"]
    assert events == pytest.approx([250, 400], abs=1)


def test_least_squares_on_events_points_to_the_poisson_loss():
    with pytest.warns(UserWarning, match="set loss to poisson"):
        polyad.CP(max_rank=2).fit(polyad.from_table(log(0), MODES))
