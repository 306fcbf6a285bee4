"""Mixtures and topics, by the method of moments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from numpy.typing import ArrayLike
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_non_negative

from ._arrays import Array, documents
from ._base import Estimator, Transformer

Self = TypeVar("Self", bound="OnCounts")


class GaussianMixture(DensityMixin, Estimator):
    """A mixture of "spherical" Gaussians from moments and then EM, or of "full" ones from k-means.

    For spherical ones, `init_params` is "moments", which needs a dimension for each component,
    "kmeans" or "random". `views` gives the widths of three views that are independent given the
    component, and `signed` allows negative weights.

    Fitted: `weights_`, `means_`, `covariances_`, `spectrum_`, `n_iter_`, `stop_`.
    """

    _method, _kinds = "gmm", ("spherical-mixture", "gaussian-mixture")

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "spherical",
        *,
        init_params: str = "moments",
        views: Sequence[int] | None = None,
        signed: bool = False,
        max_iter: int = 100,
        tol: float = 1e-4,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.init_params = init_params
        self.views = views
        self.signed = signed
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.verbose = verbose

    def _params(self) -> dict[str, Any]:
        if self.covariance_type == "full" and self.init_params != "kmeans":
            self._refuse_unused("full covariances, which start from k-means", "init_params")
        return self.get_params()

    def fit(self, X: ArrayLike, y: None = None) -> GaussianMixture:
        """Fits the rows of `X`."""
        return self._fit(x=self._rows(X, reset=True))

    def predict_proba(self, X: ArrayLike) -> Array:
        """The posterior of each component."""
        return self._call("predict_proba", x=self._rows(X))

    def predict(self, X: ArrayLike) -> Array:
        """The likeliest component of each row."""
        return self.predict_proba(X).argmax(axis=1)

    def score_samples(self, X: ArrayLike) -> Array:
        """`log p` at each row."""
        return self._call("score_samples", x=self._rows(X))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def sample(self, n_samples: int = 1, random_state: int = 0) -> Array:
        """Draws rows."""
        return self._call("sample", n_samples=n_samples, random_state=random_state)


class OnCounts(Transformer):
    components_: Array

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _counts(self, X: Any, reset: bool = False) -> dict[str, Any]:
        x = self._checked(X, reset=reset, accept_sparse="csr")
        check_non_negative(x, type(self).__name__)
        return documents(x)

    def fit(self: Self, X: Any, y: None = None) -> Self:
        """Fits counts of words, a row for each document, which may be sparse or fractional."""
        return self._fit(**self._counts(X, reset=True))

    def transform(self, X: Any) -> Array:
        """Each document's proportions of the topics, or the posterior of its single one."""
        return self._call("transform", **self._counts(X))

    def perplexity(self, X: Any) -> float:
        """Held-out perplexity; lower is better.

        Half of each document's tokens infer its topics, and the other half are scored.
        """
        return self._call("perplexity", **self._counts(X))

    def score(self, X: Any, y: None = None) -> float:
        """Minus the perplexity."""
        return -self.perplexity(X)


class LatentDirichletAllocation(OnCounts):
    """LDA from "moments" or a "random" `init`, and then `max_iter` steps of EM.

    `concentration` is about how many topics a document has, and 0 for exactly one.

    Fitted: `components_`, whose rows sum to 1, `weights_`, `spectrum_`, `n_iter_`, and
    `n_from_moments_`, the topics that began at the moments and not at random.
    """

    _method, _kinds = "lda", ("topics",)

    def __init__(
        self,
        n_components: int = 10,
        *,
        concentration: float = 1.0,
        init: str = "moments",
        max_iter: int = 10,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.concentration = concentration
        self.init = init
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose


class TopicTree(OnCounts):
    """Single topics as the leaves of a binary tree of this `depth`.

    Fitted: `components_`, `weights_`, and `paths_`, the turns to each leaf.
    """

    _method, _kinds = "topic_tree", ("topic-tree",)

    def __init__(
        self,
        depth: int = 3,
        *,
        max_iter: int = 5,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.depth = depth
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose
