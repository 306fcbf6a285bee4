"""PARAFAC2: every form of slices gives one model, and their labels travel."""

import numpy as np
import pandas as pd
import polyad
import pytest
from faces import command, needs_command
from numpy.testing import assert_allclose

COLUMNS = ["blue", "green", "red", "violet", "yellow"]


def runs():
    """Two peaks that shift, in frames of unequal length whose clocks start at different times."""
    rng = np.random.default_rng(0)
    spectra = rng.random((5, 2))
    frames = {}
    for k in range(6):
        scans = np.arange(20 + k)
        peaks = np.exp(-0.2 * (scans[:, None] - np.array([6, 9]) - k) ** 2)
        values = peaks * rng.uniform(0.3, 2, 2) @ spectra.T
        values += 1e-3 * rng.normal(size=values.shape)
        frames[f"run{k}"] = pd.DataFrame(values, pd.Index(scans + 0.5 + k, name="time"), COLUMNS)
    return frames


RUNS = runs()
LONG = pd.concat(RUNS, names=["run"]).rename_axis(columns="colour").stack().rename("signal")


@pytest.fixture(scope="module")
def model():
    return polyad.PARAFAC2(2).fit(RUNS)


def assert_same(found, model):
    assert_allclose(found.scores_, model.scores_, atol=1e-4)
    assert_allclose(found.loadings_, model.loadings_, atol=1e-4)
    for own, expected in zip(found.profiles_, model.profiles_, strict=True):
        assert_allclose(own, expected, atol=1e-4)


def test_the_factors_give_the_slices(model):
    scores, profiles, loadings = model.factors_
    for k, (found, run) in enumerate(zip(model.reconstruct(), RUNS.values(), strict=True)):
        assert_allclose(found, profiles[k] * scores[k] @ loadings.T)
        assert_allclose(found, run, atol=0.01)
    assert model.score(RUNS) == pytest.approx(1 - model.error_**2)
    assert polyad.PARAFAC2().fit(RUNS).rank_ == 2


def test_lists_padded_arrays_and_long_tables_agree(model):
    arrays = [run.to_numpy() for run in RUNS.values()]
    padded = [np.pad(x, [(0, 25 - len(x)), (0, 0)], constant_values=np.nan) for x in arrays]
    shuffled = [run if k != 2 else run[COLUMNS[::-1]] for k, run in enumerate(RUNS.values())]
    table = polyad.from_table(LONG.reset_index(), ["run", "time", "colour"], "signal")
    stacked = pd.concat(RUNS)
    for slices in (arrays, np.array(padded), shuffled, table, stacked, stacked.groupby(level=0)):
        assert_same(polyad.PARAFAC2(2).fit(slices), model)
        assert_allclose(model.transform(slices), model.scores_, atol=1e-4)


def test_labels_reach_every_answer(model, tmp_path):
    model.save(tmp_path / "model.polyad")
    loaded = polyad.load(tmp_path / "model.polyad").set_output(transform="pandas", predict="pandas")
    assert loaded.row_labels_[3].tolist() == RUNS["run3"].index.tolist()
    later = {"late": RUNS["run3"][COLUMNS[::-1]]}
    assert loaded.transform(later).index.tolist() == ["late"]
    pd.testing.assert_frame_equal(
        loaded.reconstruct(later)[0], RUNS["run3"], atol=0.01, check_column_type=False
    )
    assert_allclose(loaded.profiles(later)[0], model.profiles_[3], atol=1e-4)
    assert loaded.to_xarray()["profiles_3"]["time_run3"][0] == 3.5


def test_gaps_are_masked_or_asked_for(model):
    holed = [run.mask(np.eye(len(run), 5, -5, dtype=bool)) for run in RUNS.values()]
    with pytest.raises(ValueError, match="slice 0 has NaN in row 5, column 0; missing"):
        polyad.PARAFAC2(2).fit(holed)
    masked = polyad.PARAFAC2(2).fit([np.ma.masked_invalid(run.to_numpy()) for run in holed])
    assert_same(polyad.PARAFAC2(2, missing=True).fit(holed), masked)
    assert_allclose(masked.scores_, model.scores_, atol=0.05)


def test_a_lone_matrix_is_one_new_slice(model):
    assert_allclose(model.transform(RUNS["run2"].to_numpy()), model.scores_[2:3], atol=1e-4)
    framed = polyad.PARAFAC2(2).set_output(transform="pandas").fit(RUNS)
    assert_allclose(framed.transform(RUNS["run2"][COLUMNS[::-1]]), model.scores_[2:3], atol=1e-4)


@pytest.mark.parametrize("share", [0, 0.2])
def test_the_evidence_is_that_of_the_readings(share, tmp_path):
    rng = np.random.default_rng(1)
    slices = [run.mask(rng.random(run.shape) < share).to_numpy() for run in RUNS.values()]
    model = polyad.PARAFAC2(2, missing=True).fit(slices)
    scores, profiles, loadings = model.factors_
    parts = [
        np.einsum("r,ir,jr->rij", *own, loadings) for own in zip(scores, profiles, strict=True)
    ]
    pairs = list(zip(parts, slices, strict=True))
    explained = sum((part[:, ~np.isnan(x)] ** 2).sum(axis=1) for part, x in pairs)
    total = sum(np.nansum(x**2) for x in slices)
    assert_allclose(model.explained_variance_ratio_, explained / total)
    assert_allclose(model.residuals_, [np.nansum((x - part.sum(axis=0)) ** 2) for part, x in pairs])
    assert_allclose(model.leverage_, np.diag(scores @ np.linalg.pinv(scores)))
    model.save_report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    for text in ("<th>explained variance", "<h2>Profiles", "Residual against leverage"):
        assert text in page


def test_errors_name_the_slice():
    with pytest.raises(ValueError, match=r'slice odd has 4 columns.* run0 has 5.*"yellow"'):
        polyad.PARAFAC2(2).fit(RUNS | {"odd": RUNS["run0"][COLUMNS[:4]]})
    with pytest.raises(ValueError, match="slice short is too short for rank 2"):
        polyad.PARAFAC2(2).fit(RUNS | {"short": RUNS["run0"].iloc[:1]})


@needs_command
def test_the_command_takes_folders_archives_and_long_tables(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs").mkdir()
    for name, run in RUNS.items():
        run.to_csv(f"runs/{name}.csv")
    np.savez("runs.npz", **RUNS)
    LONG.to_csv("long.csv")
    for source in ("runs", "runs/*.csv", "runs.npz", "long.csv"):
        command("fit", "parafac2", source, "--rank", 2, "-o", "model.polyad")
        found = polyad.load("model.polyad")
        assert_same(found, model)
        assert found.mode_labels_[0].tolist() == list(RUNS)
    command("reconstruct", "model.polyad", "-o", "back.csv")
    assert_allclose(pd.read_csv("back.csv", index_col=[0, 1, 2])["value"], LONG, atol=0.01)
    command("predict", "model.polyad", "runs", "-o", "back.npz")
    assert_allclose(np.load("back.npz")["run4"], RUNS["run4"], atol=0.01)
    command("export", "model.polyad", "-o", "factors.csv")
    assert {"run", "colour", "time_run5"} <= set(pd.read_csv("factors.csv")["mode"])
    command("inspect", "model.polyad", "--plot", "model.svg")
    assert "profiles of component 1" in (tmp_path / "model.svg").read_text()
