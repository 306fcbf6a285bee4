"""Topics of documents, by the method of moments."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeVar

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, check_non_negative

from ._arrays import complete, floats, integers
from ._calls import Data
from ._mixture import GaussianMixture
from ._modes import modes_of
from ._partitions import Job, partitions
from ._roles import Transformer

# Pickles of release 1 look for the mixture here.
__all__ = ["GaussianMixture", "LatentDirichletAllocation", "TopicTree"]

Self = TypeVar("Self", bound="OnDocuments")


def _texts(texts: Any) -> Data:
    return Data("texts", {}, {"texts": list(texts)}, modes_of(texts))


def _counted(x: Any, like: Any = None) -> dict[str, Data]:
    """The input for a matrix of counts, which stays sparse, with the labels of `like`."""
    rows = sparse.csr_array(complete(x, "the counts"))
    arrays = {
        "columns": integers(rows.indices, "indices"),
        "bounds": integers(rows.indptr, "indices"),
        "counts": floats(rows.data, np.float64),
    }
    return {"X": Data("counts", arrays, {"width": rows.shape[1]}, modes_of(like))}


class OnDocuments(Transformer):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags

    def _documents(self, X: Any, *, reset: bool = False) -> Data:
        is_flat = isinstance(X, list | tuple) or getattr(X, "ndim", None) == 1
        if is_flat and len(X) > 0 and all(isinstance(text, str) for text in X):
            return _texts(X)
        if not reset and sparse.issparse(X) and hasattr(self, "feature_names_in_"):
            # A sparse matrix cannot name its words, so a warning that it does not is no help.
            x = check_array(X, estimator=self, input_name="X", accept_sparse="csr")
        else:
            x = self._checked(X, reset=reset, accept_sparse="csr", allow_nd=False)
        check_non_negative(x, type(self).__name__)
        return _counted(x, X)["X"]

    def fit(self: Self, X: Any, y: None = None, *, vocabulary: Iterable[str] | None = None) -> Self:
        """Fits a list of texts, or a matrix of word counts with a row for each document.

        The counts may be sparse or fractional. Without a `vocabulary`, the words come from the
        texts or from the names of the columns. Later texts and data frames are matched to the same
        words. `y` is ignored.
        """
        words = None if vocabulary is None else _texts(vocabulary)
        return self._fit(X=self._documents(X, reset=True), vocabulary=words)

    def transform(self, X: Any) -> Any:
        """Each document's topic proportions, or in a single-topic model each topic's posterior."""
        return self._transformed(self._documents(X))

    def predict(self, X: Any) -> Any:
        """The main topic of each document."""
        return self._predicted("predict", X=self._documents(X)).astype(np.intp)

    def evaluate(self, X: Any) -> dict[str, Any]:
        """The held-out `perplexity`, and as a baseline that of the training word frequencies."""
        return self._ask("score", X=self._documents(X))

    def perplexity(self, X: Any) -> float:
        """Held-out perplexity; lower is better.

        Half of each document's tokens infer its topics, and the other half are scored.
        """
        return self.evaluate(X)["perplexity"]

    def score(self, X: Any, y: None = None) -> float:
        """The negative of `perplexity`, so that higher is better."""
        return -self.perplexity(X)


@dataclass(eq=False, repr=False)
class LatentDirichletAllocation(OnDocuments):
    """Documents as mixtures of topics, from the moments of their words and then by EM.

    Examples
    --------
    >>> texts = ["ant bee bee wasp", "ant ant wasp bee", "cod eel eel ray"] * 20
    >>> model = polyad.LatentDirichletAllocation(2, max_share=1).fit(texts)
    >>> model.predict(["A wasp!", "The eel and the ray"]).tolist()
    [0, 1]
    """

    _name = "lda"

    n_components: int = 10
    _: KW_ONLY
    concentration: float = 1.0
    init: str = "moments"
    max_iter: int = 10
    min_documents: int | None = None
    max_share: float | None = None
    random_state: int | None = 0
    verbose: bool = False

    def _on_dask(self, X: Any, y: Any) -> Job:
        return Job(partitions(X), _counted)


@dataclass(eq=False, repr=False)
class TopicTree(OnDocuments):
    """A hierarchy of topics, found by splitting the documents in two again and again.

    Each leaf of the binary tree is a topic, and each document has exactly one topic.

    Examples
    --------
    >>> counts = np.array([[3, 2, 0, 0], [2, 4, 0, 0], [0, 0, 1, 4]] * 20)
    >>> polyad.TopicTree(1).fit(counts).paths_
    [[False], [True]]
    """

    _name = "topic-tree"

    depth: int = 3
    _: KW_ONLY
    max_iter: int = 5
    min_documents: int | None = None
    max_share: float | None = None
    random_state: int | None = 0
    verbose: bool = False

    @property
    def paths_(self) -> list[list[bool]]:
        """The turns from the root to each leaf, true for right."""
        return [[turn == "R" for turn in path] for path in self.report_["paths"]]
