"""Score functions, and the estimators built on their cross-moments with labels.

`score_model` is "gaussian", "mixture" (of `n_score_components`), "score_matching" or
"auto_encoder". `n_dimensions` keeps so many principal components. `fit` takes more inputs as
`X_unlabeled`.
"""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin, TransformerMixin

from ._arrays import Array, doubles, floats
from ._base import Estimator, Predictor, Transformer
from ._labels import Labelled, LabelledByClasses, LabelledByEither

Self = TypeVar("Self", bound="Supervised")


def _check_score_model(estimator: Any) -> None:
    if estimator.score_model != "mixture":
        estimator._refuse_unused(f"score_model={estimator.score_model!r}", "n_score_components")


class ScoreFunction(TransformerMixin, DensityMixin, Estimator):
    """A density, whose `transform` is its score `-∇ log p`.

    `alpha` is the ridge of any model but the auto-encoder, and 0 leaves each its own. `n_units` is
    the terms of the last two models, and `noise` the deviation by which an auto-encoder smooths.
    """

    _method, _kinds = "score", ("gaussian", "energy", "gaussian-mixture")

    def __init__(
        self,
        score_model: str = "gaussian",
        *,
        n_score_components: int = 1,
        alpha: float = 0.0,
        n_units: int | None = None,
        noise: float | None = None,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.score_model = score_model
        self.n_score_components = n_score_components
        self.alpha = alpha
        self.n_units = n_units
        self.noise = noise
        self.random_state = random_state
        self.verbose = verbose

    def _params(self) -> dict[str, Any]:
        _check_score_model(self)
        unused = {
            "gaussian": ("n_units", "noise"),
            "mixture": ("n_units", "noise"),
            "score_matching": ("noise",),
            "auto_encoder": ("alpha",),
        }
        self._refuse_unused(f"score_model={self.score_model!r}", *unused.get(self.score_model, ()))
        return self.get_params() | {"alpha": self.alpha or None}

    def fit(self, X: ArrayLike, y: None = None) -> ScoreFunction:
        """Learns the density of the rows of `X`."""
        return self._fit(x=self._rows(X, reset=True))

    def transform(self, X: ArrayLike) -> Array:
        """The score at each row."""
        return self._call("transform", x=self._rows(X))

    def score_samples(self, X: ArrayLike) -> Array:
        """`log p` at each row; for score matching and the auto-encoder, up to a constant."""
        return self._call("score_samples", x=self._rows(X))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())


class Supervised(Labelled):
    def _params(self) -> dict[str, Any]:
        _check_score_model(self)
        return self.get_params()

    def fit(
        self: Self, X: ArrayLike, y: ArrayLike, *, X_unlabeled: ArrayLike | None = None
    ) -> Self:
        """Fits labelled samples. The whitening and the score function also see `X_unlabeled`."""
        x, metadata, arrays = self._labelled(X, y)
        unlabeled = None if X_unlabeled is None else doubles(X_unlabeled, "X_unlabeled")
        return self._fit(metadata, x=floats(x, np.float64), unlabeled=unlabeled, **arrays)


class Directed(LabelledByEither, Supervised, Transformer):
    pass


class SteinFeatures(Directed):
    """Features along the directions in which the label's derivatives are large.

    Labels that are floats are numbers, and any others are classes. `directions` is "second_order",
    "third_order", "pairs" or "random"; `nonlinearity` is "root", "split", "absolute", "square",
    "relu" or "tanh". Pair and random directions use no `score_model`.

    With no `n_components`, cross-validation chooses the number of features, and the whitened input
    follows them as the last `n_linear_` columns. It also chooses `shrinkage`, which runs from 0,
    an exact whitening of the leading principal components, to 1, which only standardises the
    columns. With `n_dimensions`, the default is 0.

    Fitted: `components_`, the directions as weights on the centred input; `n_components_`,
    `n_linear_`, `n_dimensions_`, `shrinkage_`.
    """

    _method, _kinds = "stein_features", ("stein-features",)

    def __init__(
        self,
        n_components: int | None = None,
        *,
        directions: str = "second_order",
        nonlinearity: str = "root",
        score_model: str = "gaussian",
        n_score_components: int = 1,
        n_dimensions: int | None = None,
        shrinkage: float | None = None,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.directions = directions
        self.nonlinearity = nonlinearity
        self.score_model = score_model
        self.n_score_components = n_score_components
        self.n_dimensions = n_dimensions
        self.shrinkage = shrinkage
        self.random_state = random_state
        self.verbose = verbose


class SteinSubspace(Directed):
    """The directions on which the labels depend, such as a deep network's first layer.

    Linear discriminants, or the least-squares slopes, lead unless higher moments predict better.

    Fitted: `components_`, and `strengths_`, of which one below 1 may be noise.
    """

    _method, _kinds = "subspace", ("subspace",)

    def __init__(
        self,
        n_components: int = 1,
        *,
        score_model: str = "gaussian",
        n_score_components: int = 1,
        n_dimensions: int | None = None,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.score_model = score_model
        self.n_score_components = n_score_components
        self.n_dimensions = n_dimensions
        self.random_state = random_state
        self.verbose = verbose


class SteinClassifier(LabelledByClasses, Supervised):
    """A "softmax" or "ridge" `head` on `SteinFeatures`, and on `n_posteriors` of a mixture.

    The head also sees the whitened input. Cross-validation chooses `n_components`, `shrinkage` and
    the head's ridge `alpha` unless they are given. Where features do not help, none is used, which
    leaves logistic regression on the standardised columns.

    Fitted: `classes_`, `alpha_`, and the attributes of `SteinFeatures`.
    """

    _method, _kinds = "stein_classifier", ("stein-classifier",)

    def __init__(
        self,
        n_components: int | None = None,
        *,
        directions: str = "second_order",
        nonlinearity: str = "root",
        head: str = "softmax",
        alpha: float | None = None,
        n_posteriors: int = 0,
        score_model: str = "gaussian",
        n_score_components: int = 1,
        n_dimensions: int | None = None,
        shrinkage: float | None = None,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.directions = directions
        self.nonlinearity = nonlinearity
        self.head = head
        self.alpha = alpha
        self.n_posteriors = n_posteriors
        self.score_model = score_model
        self.n_score_components = n_score_components
        self.n_dimensions = n_dimensions
        self.shrinkage = shrinkage
        self.random_state = random_state
        self.verbose = verbose


class Planted(Predictor, Supervised):
    def predict(self, X: ArrayLike) -> Array:
        """The mean label of each sample."""
        return self._call("predict", x=self._rows(X))


class TwoLayerNetwork(Planted):
    """A network of "tanh", "sigmoid" or "relu" units, from "moments" or a "random" `init`.

    Moments that are in doubt compete with a linear start and random ones.

    Fitted: `weights_`, `biases_`, `output_weights_`, `intercept_`, `strengths_`, `n_iter_`,
    `stop_`.
    """

    _method, _kinds = "network", ("network",)

    def __init__(
        self,
        n_units: int = 1,
        *,
        activation: str = "tanh",
        bias: bool = True,
        init: str = "moments",
        max_iter: int = 200,
        score_model: str = "gaussian",
        n_score_components: int = 1,
        n_dimensions: int | None = None,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.n_units = n_units
        self.activation = activation
        self.bias = bias
        self.init = init
        self.max_iter = max_iter
        self.score_model = score_model
        self.n_score_components = n_score_components
        self.n_dimensions = n_dimensions
        self.random_state = random_state
        self.verbose = verbose


class GLMMixture(Planted):
    """A mixture of "linear" regressions or "logistic" classifiers. `init` is as for networks.

    Fitted: `weights_`, `coef_`, `intercept_`, `deviations_`, `strengths_`, `n_iter_`, `stop_`.
    """

    _method, _kinds = "glm_mixture", ("glm-mixture",)

    def __init__(
        self,
        n_components: int = 1,
        *,
        link: str = "linear",
        init: str = "moments",
        max_iter: int = 300,
        score_model: str = "gaussian",
        n_score_components: int = 1,
        n_dimensions: int | None = None,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.link = link
        self.init = init
        self.max_iter = max_iter
        self.score_model = score_model
        self.n_score_components = n_score_components
        self.n_dimensions = n_dimensions
        self.random_state = random_state
        self.verbose = verbose

    def posteriors(self, X: ArrayLike, y: ArrayLike) -> Array:
        """The probability that each labelled sample came from each component."""
        return self._call("posteriors", x=self._rows(X), y=doubles(y, "y"))
