"""Every estimator of the registry means the same to the command and to Python."""

from dataclasses import dataclass, field
from pathlib import Path

import cases
import numpy as np
import pandas as pd
import polyad
import pytest
import xarray as xr
from faces import command, needs_command
from numpy.testing import assert_allclose, assert_equal
from polyad._docstrings import TABLES
from sklearn.base import clone


@dataclass
class Case:
    """One fit, as each face spells it."""

    estimator: object
    # What follows the estimator's command. It names the files.
    arguments: str
    # The arguments of `fit` and of `evaluate`, each under the name of its file.
    data: dict
    # The command that answers, and the same answer from a fitted estimator.
    question: str
    answer: object
    # The text of any file that is not the plain form of its data.
    texts: dict = field(default_factory=dict)
    # The answer in the JSON that the command prints.
    printed: object = lambda output: output["rows"]
    # Whether the model can be scored.
    has_score: bool = True


def labelled(x, **modes):
    return xr.DataArray(x, modes, list(modes), name="value")


def table(x, prefix):
    samples = pd.Index([f"s{row}" for row in range(len(x))], name="sample")
    x = np.reshape(x, (len(x), -1))
    return pd.DataFrame(x, samples, [f"{prefix}{column}" for column in range(x.shape[1])])


NOISE = 0.01 * np.random.default_rng(1).standard_normal(cases.CUBE.shape)
CUBE = labelled(
    cases.CUBE + NOISE, site=list("uvwxyz"), nm=np.arange(6) / 2, year=range(2001, 2007)
)
SYMMETRIC = labelled(cases.SYMMETRIC, a=list("pqrs"), b=list("pqrs"), c=list("pqrs"))


def decomposition(estimator, flags, x=CUBE):
    return Case(
        estimator, f"x.csv {flags}", {"x.csv": x}, "reconstruct", lambda model: model.reconstruct()
    )


def strings(estimator, flags, x=cases.TEXTS):
    return Case(
        estimator, f"x.txt {flags}", {"x.txt": x}, "predict x.txt", lambda m: m.score_samples(x)
    )


PAIR = {"x.csv": table(cases.X, "x"), "y.csv": table(cases.Y, "y")}
MONTHS = pd.date_range("2001-01-01", periods=60, freq="MS", name="month")


def regression(estimator, flags):
    x = PAIR["x.csv"]
    return Case(estimator, f"x.csv y.csv {flags}", PAIR, "predict x.csv", lambda m: m.predict(x))


def forecast(regressor, flags, **settings):
    series = PAIR["y.csv"][:60].set_index(MONTHS)
    return Case(
        polyad.Forecaster(horizon=3, regressor=regressor, **settings),
        f"--series y.csv --horizon 3 {flags}",
        {"y.csv": series},
        "predict y.csv",
        lambda model: model.predict(series),
    )


def lines(items):
    return "".join(f"{item}\n" for item in items)


WALKS = labelled(
    np.random.default_rng(2).standard_normal((60, 3, 2)),
    walk=[f"w{row:02}" for row in range(60)],
    step=[10, 20, 30],
    axis=["north", "west"],
)
ENDS = WALKS.prod("step").to_pandas().rename_axis(columns=None)
PICTURES = np.array(cases.PICTURES[::2])
# Those of `cases.GRAPHS`, whose vertices count from 1 across all graphs.
TU_FILES = {
    "tu/G_A.txt": lines(f"{3 * g + v}, {3 * g + v + 1}" for g in range(20) for v in (1, 2)),
    "tu/G_graph_indicator.txt": lines(np.repeat(range(1, 21), 3)),
    "tu/G_node_labels.txt": lines(label for labels, _ in cases.GRAPHS for label in labels),
    "tu/G_edge_labels.txt": lines([0, 1] * 20),
    "tu/G_graph_labels.txt": lines([5, -1] * 10),
}


def unlabelled(estimator, flags, x, verb="transform", method="transform"):
    """A fit of a table, or of texts."""
    file = "x.txt" if isinstance(x, list) else "x.csv"
    return Case(
        estimator,
        f"{file} {flags}",
        {file: x},
        f"{verb} {file}",
        lambda model: getattr(model, method)(x),
    )


SPIKY = table(cases.SPIKY[:300] + 0.01 * cases.X[:300], "x")
PROSE = ["ant bee bee wasp", "ant ant wasp bee", "cod eel eel ray"] * 20


INPUTS = PAIR["x.csv"]
BENT = pd.Series(cases.BENT, INPUTS.index, name="y")[::-1].to_frame()
PETS = pd.Series(np.array(["cat", "dog"])[cases.CLASSES], INPUTS.index, name="pet")[::-1].to_frame()


def supervised(estimator, flags, y, verb):
    return Case(
        estimator,
        f"x.csv y.csv {flags}",
        {"x.csv": INPUTS, "y.csv": y},
        f"{verb} x.csv",
        lambda model: getattr(model, verb)(INPUTS),
        has_score=verb == "predict",
    )


CASES = {
    # Regression and forecasts
    "ridge": regression(polyad.Ridge(0.5, "rbf", 0.1), "--ridge 0.5 --kernel rbf --gamma 0.1"),
    "rrr": regression(
        polyad.RRR(1, None, alphas=[0.5, 2.5], cv=3), "--rank 1 --ridges 0.5,2.5 --folds 3"
    ),
    "holrr": regression(
        polyad.HOLRR([2, 2], None, fit_intercept=False), "--ranks 2,2 --no-intercept"
    ),
    "holrr-cv": regression(polyad.HOLRRCV(split="forward"), ""),
    "cp-regressor": Case(
        polyad.CPRegressor(2, cv=3),
        "x.csv y.csv --rank 2 --folds 3",
        {"x.csv": WALKS, "y.csv": WALKS.sum("step").to_pandas().rename_axis(columns=None)[::-1]},
        "predict x.csv",
        lambda model: model.predict(WALKS),
    ),
    "cp-classifier": supervised(polyad.CPClassifier(alpha=1e-3), "--ridge 1e-3", PETS, "predict"),
    "ridge-forecaster": forecast(
        polyad.Ridge(0.5),
        "--ridge 0.5 --lags 2 --period 12 --no-intervals",
        lags=2,
        period=12,
        intervals=False,
    ),
    "rrr-forecaster": forecast(
        polyad.RRR(1, None),
        "--rank 1 --tied --backtest --interval 0.8",
        tied=True,
        backtest=True,
        coverage=0.8,
    ),
    "holrr-forecaster": forecast(None, ""),
    # Decompositions
    "tucker": decomposition(polyad.Tucker([2, 2, 2], init="hosvd"), "--ranks 2,2,2 --start hosvd"),
    "tucker-nonnegative": decomposition(
        polyad.Tucker([2, 2, 2], nonnegative=True, scale=1), "--ranks 2,2,2 --nonnegative --scale 1"
    ),
    "cp-centred": decomposition(polyad.CP(1, center=0, scale=1), "--rank 1 --center 0 --scale 1"),
    "cp": decomposition(
        polyad.CP(2, tol=1e-7, n_restarts=1), "--rank 2 --tolerance 1e-7 --restarts 1"
    ),
    "parafac2": Case(
        polyad.PARAFAC2(2, n_restarts=1),
        "x.csv --rank 2 --restarts 1",
        {"x.csv": CUBE},
        "transform x.csv",
        lambda model: model.transform(CUBE),
    ),
    "tt": decomposition(polyad.TensorTrain([2, 2]), "--ranks 2,2"),
    "symmetric": decomposition(polyad.SymmetricCP(1), "--rank 1", SYMMETRIC),
    "robust-pca": decomposition(polyad.RobustPCA(2, random_state=3), "--rank 2 --seed 3"),
    # Strings
    "wa": strings(polyad.SpectralWA(4, n_contexts=50), "--rank 4 --contexts 50"),
    "nlwa": strings(
        polyad.NonlinearWA(3, max_iter=1, fine_tune=False),
        "--states 3 --max-epochs 1 --no-fine-tune",
    ),
    "rnn": strings(
        polyad.RNN(3, max_iter=1, format="words"),
        "--states 3 --max-epochs 1 --format words",
        [" ".join(text) for text in cases.TEXTS],
    ),
    "circular": Case(
        polyad.CircularWA(1, n_restarts=2),
        "x.txt y.npy --states 1 --restarts 2",
        {"x.txt": ["a", "b", "ab", "aab", "bb"], "y.npy": np.array([2, 3, 6, 12, 10.0])},
        "predict x.txt",
        lambda model: model.predict(["a", "b", "ab", "aab", "bb"]),
    ),
    # Trees, graphs, pictures and sequences of vectors
    "wta": Case(
        polyad.SpectralWTA(2),
        "trees.txt --rank 2",
        {"trees.txt": cases.TREES},
        "predict trees.txt",
        lambda model: model.log_value(cases.TREES),
        {"trees.txt": lines(cases.TREES).replace("'", "").replace(",", "")},
    ),
    "grammar": Case(
        polyad.Grammar(2),
        "bank.ptb --states 2",
        {"bank.ptb": cases.TREEBANK},
        "predict tags.txt",
        lambda model: np.array([f"(ROOT {tree})" for tree in model.predict([["NN", "VB", "NN"]])]),
        {"tags.txt": "NN VB NN\n"},
        lambda output: output["parses"],
    ),
    "rnn2": Case(
        polyad.SecondOrderRNN(2, recovery="least_squares", max_iter=50),
        "x.csv y.csv --rank 2 --recovery least-squares --max-steps 50",
        {"x.csv": WALKS, "y.csv": ENDS},
        "predict x.csv",
        lambda model: model.predict(WALKS),
    ),
    "picture": Case(
        polyad.PictureRegressor(2, max_iter=20, batch_size=8, learning_rate=0.1),
        "x.npy y.npy --states 2 --max-steps 20 --batch-size 8 --learning-rate 0.1",
        {"x.npy": PICTURES, "y.npy": PICTURES.mean(axis=(1, 2))},
        "predict x.npy",
        lambda model: model.predict(list(PICTURES)),
    ),
    "gwm": Case(
        polyad.GraphClassifier(2, max_iter=5),
        "tu --states 2 --max-epochs 5",
        {"tu/G_A.txt": cases.GRAPHS, "y.npy": [5, -1] * 10},
        "predict tu --probabilities",
        lambda model: model.predict_proba(cases.GRAPHS),
        TU_FILES,
    ),
    # Linear maps and latent variables
    "pca": unlabelled(polyad.PCA(0.9, whiten=True), "--rank 0.9 --whiten", SPIKY),
    "cca": Case(
        polyad.CCA(1, alpha=0.5),
        "x.csv y.csv --rank 1 --ridge 0.5",
        {"x.csv": SPIKY, "y.csv": table(cases.Y[:300, 0], "y")},
        "transform x.csv",
        lambda model: model.transform(SPIKY),
    ),
    "ica": unlabelled(polyad.ICA(3, refine=False), "--rank 3 --no-refine", SPIKY),
    "dictionary": unlabelled(
        polyad.DictionaryLearning(4, n_nonzero_coefs=2), "--atoms 4 --sparsity 2", SPIKY
    ),
    "gmm": unlabelled(
        polyad.GaussianMixture(3, "full", init_params="kmeans", n_restarts=1),
        "--components 3 --covariance full --start k-means --restarts 1",
        table(cases.CLUSTERS[:300], "x"),
        "predict",
        "predict",
    ),
    "lda": unlabelled(
        polyad.LatentDirichletAllocation(2, max_share=0.9), "--topics 2 --max-share 0.9", PROSE
    ),
    "topic-tree": unlabelled(
        polyad.TopicTree(1, min_documents=3),
        "--depth 1 --min-documents 3",
        PROSE,
        "predict",
        "predict",
    ),
    # Score functions
    "score": Case(
        polyad.ScoreFunction("mixture", n_score_components=2, alpha=0.1),
        "x.csv --model mixture --components 2 --ridge 0.1",
        {"x.csv": INPUTS},
        "transform x.csv",
        lambda model: model.transform(INPUTS),
    ),
    "stein-classifier": supervised(polyad.SteinClassifier(4), "--features 4", PETS, "predict"),
    "stein-features": supervised(
        polyad.SteinFeatures(2, nonlinearity="relu"),
        "--values --features 2 --nonlinearity relu",
        BENT,
        "transform",
    ),
    "patch-classifier": supervised(
        polyad.PatchClassifier(n_filters=3), "--patch auto --filters 3", PETS, "predict"
    ),
    "patch-features": supervised(
        polyad.PatchFeatures(2, as_classes=True),
        "--patch 2 --values --as-classes",
        PETS,
        "transform",
    ),
    "network": supervised(
        polyad.TwoLayerNetwork(1, activation="relu", bias=False),
        "--units 1 --activation relu --no-bias",
        BENT,
        "predict",
    ),
    "subspace": supervised(
        polyad.SteinSubspace(1, order=2), "--rank 1 --order 2", BENT, "transform"
    ),
    "glm-mixture": supervised(
        polyad.GLMMixture(2, tol=1e-4), "--components 2 --tolerance 1e-4", BENT, "predict"
    ),
}


def write(name, data):
    if name.endswith(".npy"):
        np.save(name, data)
    elif isinstance(data, xr.DataArray):
        data.to_dataframe().to_csv(name)
    elif isinstance(data, pd.DataFrame | pd.Series):
        data.to_csv(name)
    else:
        Path(name).write_text("".join(f"{line}\n" for line in data))


def plain(value):
    """Parameters as values that compare, with those of an estimator among them."""
    if hasattr(value, "get_params"):
        return type(value), {key: plain(item) for key, item in value.get_params(False).items()}
    return list(value) if isinstance(value, tuple) else value


def assert_same(found, expected):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for key in expected:
            assert_same(found[key], expected[key])
    elif isinstance(expected, np.ndarray) and expected.dtype.kind == "f":
        assert_allclose(np.reshape(found, expected.shape), expected, rtol=1e-6, atol=1e-9)
    elif isinstance(expected, np.ndarray):
        assert np.ravel(found).tolist() == expected.ravel().tolist()
    elif expected is None:
        assert found is None
    else:
        assert found == pytest.approx(expected, rel=1e-6, abs=1e-9)


def test_every_class_has_a_command_or_is_a_search_that_one_makes():
    commands = {row["class"] for row in TABLES.values() if row["command"]}
    assert {row["class"] for row in TABLES.values()} - commands <= {"HOLRRCV"}
    assert all(row["class"] or row["command"].startswith("accumulate") for row in TABLES.values())


@needs_command
@pytest.mark.parametrize("name", [name for name, row in TABLES.items() if row["class"]])
def test_a_model_is_the_same_whichever_face_fits_it_and_whichever_loads_it(
    name, tmp_path, monkeypatch
):
    case = CASES[name]
    monkeypatch.chdir(tmp_path)
    for file, data in case.data.items():
        if file not in case.texts:
            write(file, data)
    for file, text in case.texts.items():
        Path(file).parent.mkdir(exist_ok=True)
        Path(file).write_text(text)
    own = clone(case.estimator).fit(*case.data.values())
    own.save("python.polyad")
    paths = ["python.polyad"]
    if TABLES[name]["command"]:
        command(*TABLES[name]["command"].split(), *case.arguments.split(), "-o", "command.polyad")
        paths.append("command.polyad")

    verb, *arguments = case.question.split()
    names = ["params", "modes", "response_modes", "classes", "tokens", "token_counts"]
    inspected = command("inspect", "python.polyad")
    for path in paths:
        loaded = polyad.load(path)
        assert loaded._schema["estimator"] == name
        assert plain(loaded) == plain(own)
        assert_equal([loaded.mode_names_, loaded.mode_labels_], [own.mode_names_, own.mode_labels_])
        assert_equal(getattr(loaded, "classes_", None), getattr(own, "classes_", None))
        summary = command("inspect", path)
        assert [summary.get(key) for key in names] == [inspected.get(key) for key in names]
        assert_same(case.answer(loaded), case.answer(own))
        assert_same(case.printed(command(verb, path, *arguments)), case.answer(own))
        assert hasattr(own, "evaluate") == case.has_score
        if case.has_score:
            scores = own.evaluate(*case.data.values())
            assert_same(loaded.evaluate(*case.data.values()), scores)
            assert_same(command("score", path, *case.data), scores)
