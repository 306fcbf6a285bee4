"""Topics, by the method of moments."""

from __future__ import annotations

from typing import Any, TypeVar

from sklearn.utils.validation import check_non_negative

from ._arrays import Array, documents
from ._base import Transformer

Self = TypeVar("Self", bound="OnCounts")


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
