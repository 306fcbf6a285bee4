"""What holds for every estimator, and planted answers for those that no peer has."""

import pickle

import cases
import numpy as np
import polyad
import pytest
from faces import COMMAND, command, needs_command
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

every_case = pytest.mark.parametrize("case", cases.CASES, ids=lambda case: type(case[0]).__name__)


def fitted(kind):
    estimator, data, *_ = next(case for case in cases.CASES if type(case[0]) is kind)
    return clone(estimator).fit(*data), *data


def test_every_estimator_has_a_case():
    exported = {name for name in polyad.__all__ if hasattr(getattr(polyad, name), "fit")}
    assert exported == {type(case[0]).__name__ for case in cases.CASES}


@every_case
def test_clones_pickles_and_files_answer_alike(case, tmp_path):
    estimator, data, method, arguments = case
    with pytest.raises(NotFittedError):
        getattr(estimator, method)(*arguments)
    model = clone(estimator).fit(*data)
    model.save(tmp_path / "model.polyad")
    copies = [
        clone(model).fit(*data),
        pickle.loads(pickle.dumps(model)),
        polyad.load(tmp_path / "model.polyad"),
    ]
    for copy in copies:
        assert type(copy) is type(model)
        assert_array_equal(getattr(copy, method)(*arguments), getattr(model, method)(*arguments))
    if COMMAND.exists():
        assert "method" in command("inspect", tmp_path / "model.polyad")


@needs_command
def test_files_cross_between_python_and_the_command(tmp_path):
    x, y, text, path = (tmp_path / name for name in ("x.npy", "y.npy", "text.txt", "model.polyad"))
    np.save(x, cases.X)
    np.save(y, cases.Y)
    command("fit", "holrr", x, y, "--ranks", "1,1,1", "--ridge", 1, "-o", path)
    loaded, (own, *_) = polyad.load(path), fitted(polyad.HOLRR)
    assert loaded.get_params() == own.get_params()
    assert_allclose(loaded.predict(cases.X), own.predict(cases.X), atol=1e-12)

    text.write_text("".join(f"{line}\n" for line in cases.TEXTS))
    own, _ = fitted(polyad.SpectralWA)
    own.save(path)
    assert_allclose(
        np.ravel(command("predict", path, text)["rows"]), own.score_samples(cases.TEXTS)
    )
    command("fit", "wa", text, "-o", path)
    assert_allclose(polyad.load(path).score_samples(["abq"]), own.score_samples(["abq"]))


def test_the_calls_of_the_design_work_as_written():
    mask = np.random.default_rng(0).random(cases.CUBE.shape) < 0.9
    holed = np.where(mask, cases.CUBE, np.nan)
    tucker = polyad.Tucker(ranks=None, max_error=1e-8, max_iter=0, random_state=0).fit(cases.CUBE)
    assert tucker.core_.shape == (2, 2, 2) and tucker.error_ < 1e-8 and tucker.n_iter_ == 0
    cp = polyad.CP(2, init="auto", nonnegative=False, random_state=0).fit(holed, None, mask=mask)
    assert_allclose(cp.reconstruct(), cases.CUBE, atol=1e-6)
    assert polyad.CP(1, init="random", max_iter=7, tol=0).fit(cases.CUBE).n_iter_ == 7
    searched = polyad.HOLRRCV().fit(cases.X, cases.Y)
    assert (
        searched.score(cases.X, cases.Y) > 0.99
        and len(searched.ranks_) == 3
        and searched.alpha_ > 0
    )
    whole, batched = (
        polyad.HOLRR((1, 1, 1), alpha=1.0, kernel="linear", gamma=None, fit_intercept=True)
        for _ in "ab"
    )
    for rows in (slice(1000), slice(1000, None)):
        batched.partial_fit(cases.X[rows], cases.Y[rows])
    assert_allclose(batched.coef_, whole.fit(cases.X, cases.Y).coef_, atol=1e-10)
    assert_allclose(
        np.exp(polyad.SpectralWA(rank=None, refine=False).fit(cases.TEXTS).score_samples(["abc"])),
        cases.TEXTS.count("abc") / 300,
        rtol=1e-3,
    )
    mixture = polyad.GaussianMixture(3, covariance_type="spherical").fit(cases.CLUSTERS)
    assert sorted(mixture.means_.argmax(axis=1)) == [0, 1, 2]
    assert_allclose(mixture.weights_, 1 / 3, atol=0.03)
    assert_allclose(
        np.sort(
            polyad.LatentDirichletAllocation(2).fit(cases.COUNTS).components_[:, :5].sum(axis=1)
        ),
        [0, 1],
        atol=0.05,
    )


def test_structured_models_learn_their_cases():
    for kind in (
        polyad.CircularWA,
        polyad.SecondOrderRNN,
        polyad.GraphClassifier,
        polyad.TwoLayerNetwork,
    ):
        model, x, y = fitted(kind)
        assert model.score(x, y) > 0.99
    assert fitted(polyad.Grammar)[0].score(cases.TREEBANK) == 100
    assert_allclose(
        fitted(polyad.SpectralWTA)[0].predict(["a", "b"]),
        [cases.TREES.count("a") / 200, 0],
        atol=1e-6,
    )
    sums = [steps[:, :1].cumsum(axis=0) for steps in cases.STEPS]
    assert_allclose(polyad.SecondOrderRNN(2).fit(cases.STEPS, sums).run(np.ones((9, 2)))[-1], 9)
    assert set(fitted(polyad.SpectralWA)[0].sample(20)) <= set(cases.TEXTS)


def test_pipelines_and_searches():
    pipeline = make_pipeline(StandardScaler(), polyad.HOLRR())
    grid = {"holrr__ranks": [(1, 1, 1)], "holrr__alpha": [1.0, 1e6]}
    assert GridSearchCV(pipeline, grid).fit(cases.X, cases.Y).best_params_["holrr__alpha"] == 1
    features = make_pipeline(polyad.SteinFeatures(2), LogisticRegression())
    assert features.fit(cases.X, cases.CLASSES).score(cases.X, cases.CLASSES) > 0.9
    assert GridSearchCV(polyad.SpectralWA(), {"rank": [1, 6]}, cv=2).fit(
        cases.TEXTS
    ).best_params_ == {"rank": 6}
    texts = ["cat dog dog cat pet", "bond fund stock fund"] * 20
    topics = make_pipeline(CountVectorizer(), polyad.LatentDirichletAllocation(2)).fit_transform(
        texts
    )
    assert topics[0].argmax() != topics[1].argmax()
