"""Score functions, and the estimators built on their cross-moments with labels."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import DensityMixin

from ._arrays import Array, complete, integers
from ._base import Estimator, model_data
from ._calls import Data, full_array
from ._labels import Labelled, LabelledByClasses, LabelledByEither
from ._partitions import Job, partitions
from ._roles import Predictor, Transformer

__all__ = [
    "GLMMixture",
    "ScoreFunction",
    "SteinClassifier",
    "SteinFeatures",
    "SteinSubspace",
    "TwoLayerNetwork",
]

Self = TypeVar("Self", bound="Supervised")


@dataclass(eq=False, repr=False)
class ScoreFunction(DensityMixin, Transformer):
    """A density, whose `transform` is its score `-∇ log p`.

    With an `alpha` of 0, each kind of density uses its own default ridge. A fitted model has only
    the attributes that apply to its kind of density.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(3, 0.5, size=(5000, 2))
    >>> polyad.ScoreFunction().fit(X).transform([[3.5, 2.5]]).round()
    array([[ 2., -2.]])
    """

    _name = "score"

    score_model: str = "gaussian"
    _: KW_ONLY
    n_score_components: int | None = 1
    n_restarts: int | None = None
    alpha: float = 0.0
    n_units: int | None = None
    degree: int = 2
    noise: float | None = None
    max_iter: int | None = None
    random_state: int | None = 0
    verbose: bool = False

    # The catalog has None for a ridge that is left to the model, and for a count without a mixture.
    def _params(self) -> dict[str, Any]:
        has_count = self.score_model == "mixture" or self.n_score_components != 1
        count = self.n_score_components if has_count else None
        return super()._params() | {"alpha": self.alpha or None, "n_score_components": count}

    @classmethod
    def _with_params(cls, name: str, params: dict[str, Any]) -> ScoreFunction:
        count = {} if params.get("score_model") == "mixture" else {"n_score_components": 1}
        return super()._with_params(name, params | count | {"alpha": params.get("alpha") or 0.0})

    def _adopt(self, state: dict[str, Any]) -> ScoreFunction:
        super()._adopt(state)
        for name in [name for name, value in vars(self).items() if value is None]:
            if name.endswith("_"):
                delattr(self, name)
        return self

    @property
    def _n_features_out(self) -> int:
        return self.report_["inputs"]

    @property
    def n_iter_(self) -> int:
        """The number of steps that the fit took. A solution in closed form counts as one step."""
        return self.report_.get("steps", 1)

    def fit(self, X: ArrayLike, y: None = None) -> ScoreFunction:
        """Learns the density of the rows of `X`. `y` is ignored."""
        return self._fit(X=self._rows(X, reset=True))

    def score_samples(self, X: ArrayLike) -> Any:
        """`log p` at each row; for score matching and the auto-encoder, up to a constant."""
        return self._predicted("log_density", X=self._rows(X))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def evaluate(self, X: ArrayLike) -> dict[str, Any]:
        """The mean log-likelihood of `X`, or its score-matching loss if `p` is not normalised.

        The baseline is an independent Gaussian for each training column.
        """
        return self._ask("score", X=self._rows(X))

    def posteriors(self, X: ArrayLike) -> Any:
        """For a mixture, the probability that each row came from each component."""
        return self._predicted("probabilities", X=self._rows(X))

    def sample(self, n_samples: int = 1) -> Any:
        """New rows from a Gaussian or a mixture, drawn with `random_state`."""
        return self._predicted("sample", {"count": n_samples, "random_state": self.random_state})


@dataclass(eq=False, repr=False)
class Supervised(Labelled):
    _: KW_ONLY
    score_model: str = "gaussian"
    n_score_components: int = 1
    n_dimensions: int | None = None
    random_state: int | None = 0
    verbose: bool = False

    def fit(
        self: Self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        X_unlabeled: ArrayLike | None = None,
        score_function: Estimator | None = None,
    ) -> Self:
        """Fits labelled samples. The whitening and the score function also see `X_unlabeled`.

        A fitted `ScoreFunction` or `GaussianMixture` may be given as the `score_function`, which
        is then not learnt. The columns of `X` are matched by name to the columns of that model.
        """
        more = None if X_unlabeled is None else full_array(X_unlabeled, "X_unlabeled")
        given = None if score_function is None else model_data(score_function)
        return self._fit(**self._labelled(X, y), X_unlabeled=more, score_function=given)


@dataclass(eq=False, repr=False)
class Featured(Supervised):
    n_components: int | None = None
    _: KW_ONLY
    directions: str = "second_order"
    nonlinearity: str = "root"
    shrinkage: float | None = None


def _partition(classes: Array, x: Any, y: Any) -> dict[str, Data]:
    indices = {"indices": integers(np.searchsorted(classes, y), "y")}
    return {"X": full_array(x, "X"), "y": Data("classes", indices, {"classes": classes})}


@dataclass(eq=False, repr=False)
class SteinFeatures(LabelledByEither, Featured):
    """Features along the directions in which the label's derivatives are large.

    Float labels are treated as numbers, and all other labels as classes.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(2000, 3))
    >>> abs(polyad.SteinFeatures(1).fit(X, X[:, 1] ** 2).components_).round()
    array([[0., 1., 0.]])
    """

    _name = "stein-features"

    _: KW_ONLY
    as_classes: bool = False

    def _on_dask(self, X: Any, y: Any) -> Job:
        import dask.array

        parts = partitions(X, y)
        if self._takes_for_numbers(y):
            raise TypeError("on Dask the labels must be classes, not floats")
        classes = dask.array.unique(y.map_blocks(complete, "y", dtype=y.dtype)).compute()
        is_open = self.n_components is None or self.shrinkage is self.n_dimensions is None
        sample = _partition(classes, *self._search_sample(X, y)) if is_open else {}
        return Job([(classes, *part) for part in parts], _partition, sample=sample)


@dataclass(eq=False, repr=False)
class SteinClassifier(LabelledByClasses, Featured):
    """A linear classifier on `SteinFeatures`, on the whitened input, and on a mixture's posteriors.

    Cross-validation chooses `n_components`, `shrinkage` and `alpha` unless they are given. Where
    features do not help, none is used, which leaves logistic regression on standardised columns.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(400, 2))
    >>> y = np.where(X[:, 0] * X[:, 1] > 0, "same", "unlike")
    >>> polyad.SteinClassifier(4).fit(X, y).predict([[1, 1], [1, -1]]).tolist()
    ['same', 'unlike']
    """

    _name = "stein-classifier"

    _: KW_ONLY
    head: str = "softmax"
    alpha: float | None = None
    n_posteriors: int = 0
    max_iter: int = 30


@dataclass(eq=False, repr=False)
class SteinSubspace(LabelledByEither, Supervised):
    """The directions on which the labels depend, such as a deep network's first layer.

    Float labels are treated as numbers, and all other labels as classes. The first directions are
    the linear discriminants or the least-squares slopes, unless directions from higher moments
    predict the labels better.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(2000, 3))
    >>> abs(polyad.SteinSubspace(1).fit(X, np.cos(X[:, 2])).components_).round()
    array([[0., 0., 1.]])
    """

    _name = "subspace"

    n_components: int = 1
    _: KW_ONLY
    order: int = 3
    as_classes: bool = False


class Planted(Predictor, Supervised):
    def predict(self, X: ArrayLike) -> Any:
        """The expected label of each sample under the model."""
        return self._predicted("predict", X=self._rows(X))

    def evaluate(self, X: ArrayLike, y: ArrayLike) -> dict[str, Any]:
        """The RMSE of the predictions, and for a mixture also the mean log-likelihood.

        The baseline is a model of the training labels that ignores the inputs.
        """
        return self._ask("score", X=self._rows(X), y=full_array(y, "y"))


@dataclass(eq=False, repr=False)
class TwoLayerNetwork(Planted):
    """A regression network with one hidden layer, whose fit starts from the cross-moments.

    `transform` gives the values of the hidden units.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(1000, 3))
    >>> abs(polyad.TwoLayerNetwork(1).fit(X, np.tanh(2 * X[:, 0])).weights_).round(1)
    array([[2., 0., 0.]])
    """

    _name = "network"

    n_units: int = 1
    _: KW_ONLY
    activation: str = "tanh"
    bias: bool = True
    init: str = "moments"
    max_iter: int = 200
    tol: float = 5e-5

    @property
    def _n_features_out(self) -> int:
        return self.n_units_


@dataclass(eq=False, repr=False)
class GLMMixture(Planted):
    """A mixture of regressions or classifiers. `transform` gives each component's mean label.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(2000, 3))
    >>> y = np.where(np.arange(2000) % 4, X[:, 0], X[:, 1]) + 0.1 * X[:, 2][::-1]
    >>> polyad.GLMMixture(2).fit(X, y).weights_.round(2)
    array([0.75, 0.25])
    """

    _name = "glm-mixture"

    n_components: int = 1
    _: KW_ONLY
    link: str = "linear"
    init: str = "moments"
    max_iter: int = 300
    tol: float = 1e-7

    @property
    def deviations_(self) -> Array:
        """The standard deviation of each regression's noise. Logistic components have none."""
        return np.asarray(self.report_["deviations"] or [])

    def posteriors(self, X: ArrayLike, y: ArrayLike) -> Any:
        """The probability that each labelled sample came from each component."""
        return self._predicted("probabilities", X=self._rows(X), y=full_array(y, "y"))
