"""Automata on sequences of vectors, trees, graphs and pictures."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._alphabet import Alphabet
from ._arrays import Array, bounds, doubles, floats, integers
from ._base import Classifier, Estimator, Predictor
from ._sequences import listed
from ._strings import OnTokens

Graph = tuple[Sequence[int], Iterable[Sequence[int]]]


def _steps(sequences: Iterable[ArrayLike]) -> tuple[Array, Array]:
    arrays = [doubles(steps, "a sequence") for steps in sequences]
    return floats(np.concatenate(arrays)), bounds(arrays)


class SecondOrderRNN(Predictor):
    """A second-order RNN on sequences of vectors, by spectral learning and then L-BFGS.

    A `rank` of None is chosen on held-out sequences. `activation` is "linear", "tanh", "sigmoid" or
    "relu". Each sequence is an array of steps by entries.

    Fitted: `initial_`, `transitions_`, `outputs_`, `rank_`, `error_`, `singular_values_`.
    """

    _method, _kinds = "rnn2", ("rnn2",)

    def __init__(
        self,
        rank: int | None = None,
        *,
        activation: str = "linear",
        max_iter: int = 1000,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.rank = rank
        self.activation = activation
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Iterable[ArrayLike], y: Any) -> SecondOrderRNN:
        """Fits the last output of each sequence, or an array of steps by outputs for each."""
        x, ends = _steps(X)
        targets = list(y)
        if not (targets and np.ndim(targets[0]) == 2):
            return self._fit(x=x, bounds=ends, y=doubles(targets, "y"))
        steps, own = _steps(targets)
        if not np.array_equal(own, ends):
            raise ValueError("the outputs must have as many steps as their sequences")
        return self._fit({"fit": {"every_step": True}}, x=x, bounds=ends, steps=steps)

    def predict(self, X: Iterable[ArrayLike]) -> Array:
        """The last outputs of each sequence."""
        x, ends = _steps(X)
        return self._call("predict", x=x, bounds=ends)

    def run(self, steps: ArrayLike) -> Array:
        """The outputs after each step of one sequence."""
        return self._call("run", x=doubles(steps, "a sequence"))


def _postfix(tree: Any) -> list[Any]:
    """The leaves in post-order, with None for each inner node."""
    backwards, open_ = [], [tree]
    while open_:
        node = open_.pop()
        if isinstance(node, tuple | list):
            if len(node) != 2:
                raise ValueError(f"a node has {len(node)} children, but trees must be binary")
            open_.extend(node)
            node = None
        backwards.append(node)
    return backwards[::-1]


def _trees(trees: list[list[Any]], alphabet: Alphabet) -> dict[str, Any]:
    nodes = [node for tree in trees for node in tree]
    leaves = alphabet.symbols([node for node in nodes if node is not None])
    symbols = np.full(len(nodes), -1, np.int64)
    symbols[[node is not None for node in nodes]] = leaves
    return {"symbols": symbols, "bounds": bounds(trees), "alphabet_size": alphabet.size}


class SpectralWTA(OnTokens):
    """A weighted automaton on binary trees, by spectral learning.

    A tree is a token or a pair of trees.

    Fitted: `rank_`, `root_`, `leaves_`, `singular_values_`, `tokens_`.
    """

    _method, _kinds = "wta", ("wta",)

    def __init__(
        self,
        rank: int | None = None,
        *,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.rank = rank
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Iterable[Any], y: None = None) -> SpectralWTA:
        """Learns the distribution of the trees `X`."""
        trees = list(map(_postfix, listed(X)))
        alphabet = Alphabet.of({node for tree in trees for node in tree} - {None}, False)
        return self._fit(alphabet.metadata(), **_trees(trees, alphabet))

    def predict(self, X: Iterable[Any]) -> Array:
        """The value of each tree: about its probability, but it can be negative."""
        return self._call("predict", **_trees(list(map(_postfix, listed(X))), self._alphabet))

    def score(self, X: Iterable[Any], y: None = None) -> float:
        """Minus the squared distance from the distribution of `X`, up to a constant."""
        return -self._call("loss", **_trees(list(map(_postfix, listed(X))), self._alphabet))


class Grammar(Estimator):
    """A grammar over tags with up to `n_states` latent states a label, and its parser.

    Trees are text in Penn's brackets. `n_states=1` is the plain PCFG, and None is chosen on
    held-out trees.

    Fitted: `n_states_`, `tags_`, `labels_`.
    """

    _method, _kinds = "grammar", ("grammar",)

    def __init__(
        self,
        n_states: int | None = None,
        *,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.n_states = n_states
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Iterable[str], y: None = None) -> Grammar:
        """Reads the grammar off a treebank."""
        return self._fit(trees=X if isinstance(X, str) else "\n".join(X))

    def predict(self, X: Iterable[Sequence[str | tuple[str, str]]]) -> list[str | None]:
        """The parse of each sentence of tags, or of pairs `(word, tag)`; None if it has none."""
        pairs = [
            [(item, item) if isinstance(item, str) else item for item in words]
            for words in listed(X)
        ]
        return self._call("predict", sentences=pairs)

    def score(self, X: Iterable[str], y: None = None) -> float:
        """The F1 of labelled brackets on a treebank, in per cent."""
        return self._call("f1", trees=X if isinstance(X, str) else "\n".join(X))


def _graphs(graphs: Iterable[Graph]) -> list[Any]:
    return [
        (labels, [(*edge, 0) if len(edge) == 2 else edge for edge in edges])
        for labels, edges in graphs
    ]


class GraphClassifier(Classifier):
    """A graph weighted model for classes that are integers.

    A graph is a pair: the integer label of each vertex, and edges `(from, to)` or
    `(from, to, label)`.

    Fitted: `classes_`, `n_states_`, `n_iter_`.
    """

    _method, _kinds = "gwm", ("graph-classifier",)
    classes_: Array

    def __init__(
        self,
        n_states: int | None = None,
        *,
        max_iter: int | None = None,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.n_states = n_states
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Iterable[Graph], y: ArrayLike) -> GraphClassifier:
        """Fits one class for each graph."""
        return self._fit(graphs=_graphs(X), y=integers(y, "the classes"))

    def predict_proba(self, X: Iterable[Graph]) -> Array:
        """The probability of each of `classes_`."""
        return self._call("predict_proba", graphs=_graphs(X))

    def predict(self, X: Iterable[Graph]) -> Array:
        """The likeliest class of each graph."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


class PictureRegressor(Predictor):
    """A function of pictures of any size, which are matrices of integers.

    Fitted: `tiles_`, `borders_`, `rmse_`, `n_iter_`.
    """

    _method, _kinds = "picture", ("picture",)

    def __init__(
        self,
        n_states: int = 4,
        *,
        max_iter: int = 2000,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.n_states = n_states
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    @staticmethod
    def _cells(X: Iterable[ArrayLike], palette: Any) -> tuple[list[int], dict[str, Array]]:
        pictures = [integers(picture, "the cells") for picture in X]
        if any(picture.ndim != 2 for picture in pictures):
            raise ValueError("a picture must have two modes")
        rows = [picture.ravel() for picture in pictures]
        cells = np.concatenate(rows)
        palette = np.unique(cells) if palette is None else np.asarray(palette)
        if unseen := set(np.setdiff1d(cells, palette).tolist()):
            raise ValueError(f"the colours {sorted(unseen)} were not in the training pictures")
        heights = integers([len(picture) for picture in pictures], "heights")
        colours = integers(np.searchsorted(palette, cells), "colours")
        return palette.tolist(), {"cells": colours, "heights": heights, "bounds": bounds(rows)}

    def fit(self, X: Iterable[ArrayLike], y: ArrayLike) -> PictureRegressor:
        """Fits one value for each picture."""
        palette, cells = self._cells(X, None)
        return self._fit({"palette": palette}, **cells, y=doubles(y, "y"))

    def predict(self, X: Iterable[ArrayLike]) -> Array:
        """The value of each picture."""
        colours = range(len(self._call("attributes")["tiles"]))
        return self._call("predict", **self._cells(X, self._metadata.get("palette", colours))[1])
