"""A small fit of every estimator, and what to ask of it."""

import itertools

import numpy as np
import polyad
from scipy import sparse

rng = np.random.default_rng(0)
X = rng.standard_normal((3000, 4))
Y = np.einsum("ni,j,k->njk", X[:, :1], [1.0, 2, 3], [1.0, -1]) + 0.1 * rng.standard_normal(
    (3000, 3, 2)
)
CLASSES = (X[:, 0] * X[:, 1] > 0).astype(int)
BENT = np.tanh(2 * X[:, 0]) + 0.05 * rng.standard_normal(3000)
CUBE = np.einsum("ir,jr,kr->ijk", *rng.standard_normal((3, 6, 2)))
SYMMETRIC = np.einsum("ir,jr,kr->ijk", *[rng.standard_normal((4, 2))] * 3)
CLUSTERS = X + 8 * np.eye(4)[rng.integers(3, size=3000)]
SPIKY = (X * (rng.random(X.shape) < 0.2)) @ rng.standard_normal((4, 4))
COUNTS = sparse.csr_array(
    rng.poisson(3 * np.kron(np.eye(2), np.ones(5))[rng.integers(2, size=300)] + 0.1)
)
TEXTS = ["ab" * n + "c" * (n % 2) for n in rng.integers(4, size=300)]
WORDS = [list(word) for n in range(1, 6) for word in itertools.product([0, 1], repeat=n)]
STEPS = [np.c_[rng.standard_normal(n), np.ones(n)] for n in rng.integers(1, 6, size=200)]
TREES = [[("a", "b"), "a", (("a", "b"), "b")][n] for n in rng.integers(3, size=200)]
TREEBANK = [
    "(S (NP (DT the) (NN cat)) (VP (VB sat)))",
    "(S (NP (NN Tom)) (VP (VB saw) (NP (NN Ann))))",
]
GRAPHS = [([0, n % 2, 1], [(0, 1), (1, 2, 1)]) for n in range(20)]
PICTURES = [rng.integers(2, size=(2, 2 + n % 2)) * 7 for n in range(30)]

# The estimator, what it fits, the method to call, and its arguments.
CASES = [
    (polyad.Tucker([2, 2, 2]), (CUBE,), "reconstruct", ()),
    (polyad.CP(2), (CUBE.astype(np.float32),), "transform", (CUBE,)),
    (polyad.PARAFAC2(2, n_restarts=0), (list(CUBE),), "transform", (CUBE,)),
    (polyad.TensorTrain([2, 2]), (CUBE,), "reconstruct", ()),
    (polyad.SymmetricCP(2), (SYMMETRIC,), "reconstruct", ()),
    (polyad.RobustPCA(2), (CUBE,), "reconstruct", ()),
    (polyad.Ridge(kernel="rbf", gamma=0.1), (X[:50], Y[:50]), "predict", (X,)),
    (polyad.RRR(1), (X, Y), "predict", (X,)),
    (polyad.HOLRR([1, 1, 1]), (X, Y), "predict", (X,)),
    (polyad.HOLRRCV(split="shuffled"), (X, Y), "predict", (X,)),
    (polyad.CPRegressor(), (X[:200].reshape(-1, 2, 2), Y[:200]), "predict", (X.reshape(-1, 2, 2),)),
    (polyad.CPClassifier(), (X[:200], X[:200, 0] > 0), "predict_proba", (X,)),
    (polyad.Forecaster(2, 3, 1, regressor=polyad.Ridge()), (Y[:60],), "predict", (Y,)),
    (polyad.SpectralWA(), (TEXTS,), "score_samples", (TEXTS,)),
    (polyad.NonlinearWA(4, max_iter=1), (WORDS,), "predict_proba", (WORDS,)),
    (polyad.RNN(4, max_iter=1), (TEXTS,), "transform", (TEXTS,)),
    (polyad.CircularWA(1), (WORDS, [2.0 ** sum(word) for word in WORDS]), "predict", (WORDS,)),
    (
        polyad.SecondOrderRNN(2),
        (STEPS, [steps[:, 0].sum() for steps in STEPS]),
        "predict",
        (STEPS,),
    ),
    (polyad.SpectralWTA(), (TREES,), "predict", (TREES,)),
    (polyad.Grammar(1), (TREEBANK,), "predict", ([["DT", "NN", "VB"]],)),
    (polyad.GraphClassifier(1), (GRAPHS, [5, -1] * 10), "predict", (GRAPHS,)),
    (
        polyad.PictureRegressor(2, max_iter=20),
        (PICTURES, [picture.mean() for picture in PICTURES]),
        "predict",
        (PICTURES,),
    ),
    (polyad.PCA(2), (X,), "transform", (X,)),
    (polyad.CCA(), (X, Y[:, 0]), "transform", (X,)),
    (polyad.ICA(), (SPIKY,), "transform", (X,)),
    (polyad.DictionaryLearning(4), (SPIKY,), "transform", (X,)),
    (polyad.ScoreFunction("score_matching", n_units=5), (X,), "transform", (X,)),
    (polyad.SteinFeatures(4), (X, CLASSES), "transform", (X,)),
    (
        polyad.PatchFeatures(n_filters=3),
        (X.reshape(-1, 2, 2), CLASSES),
        "transform",
        (X.reshape(-1, 2, 2),),
    ),
    (polyad.PatchClassifier(n_filters=3), (X, CLASSES), "predict", (X,)),
    (polyad.SteinSubspace(1), (X, BENT), "transform", (X,)),
    (polyad.SteinClassifier(4), (X, np.array(["no", "yes"])[CLASSES]), "predict", (X,)),
    (polyad.TwoLayerNetwork(1), (X, BENT), "predict", (X,)),
    (
        polyad.GLMMixture(2),
        (X, np.where(rng.random(3000) < 0.5, X[:, 0], X[:, 1])),
        "predict",
        (X,),
    ),
    (polyad.GaussianMixture(3), (CLUSTERS,), "predict_proba", (X,)),
    (polyad.GaussianMixture(None, "diag"), (CLUSTERS,), "predict_proba", (X,)),
    (polyad.GaussianMixture(3, "full"), (CLUSTERS,), "score_samples", (X,)),
    (polyad.LatentDirichletAllocation(2), (COUNTS,), "transform", (COUNTS,)),
    (polyad.TopicTree(1), (COUNTS,), "transform", (COUNTS,)),
]
