"""Automata on sequences of vectors, trees, graphs and pictures."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from ._alphabet import Alphabet
from ._arrays import Array, bounds, doubles
from ._base import Estimator
from ._calls import Data, classified, full_array
from ._modes import Mode, modes_of
from ._roles import Classifier, Predictor, Transformer, in_order_of
from ._sequences import listed
from ._tokens import OnTokens

__all__ = ["Grammar", "GraphClassifier", "PictureRegressor", "SecondOrderRNN", "SpectralWTA"]

Graph = tuple[Sequence[int], Iterable[Sequence[int]]]


def _sample_mode(X: Any) -> Mode:
    return next(iter(modes_of(X)), Mode())


def _vectors(X: Any, what: str) -> Data:
    """Sequences of vectors, from one padded array or from an array or a data frame for each."""
    if getattr(X, "ndim", 1) > 1:
        return full_array(X, what)
    items = list(X)
    columns = Mode()
    if items and all(hasattr(item, "columns") and hasattr(item, "iloc") for item in items):
        first = items[0].columns
        if any(set(item.columns) != set(first) for item in items):
            raise ValueError(f"the sequences in {what} do not all have the columns {list(first)}")
        items = [item if item.columns.equals(first) else item[first] for item in items]
        columns = modes_of(items[0])[1]
    steps = [doubles(item, what) for item in items]
    arrays = {"values": doubles(np.concatenate(steps), what), "bounds": bounds(steps)}
    return Data("ragged", arrays, modes=[_sample_mode(X), columns])


def _with_columns(table: Any, labels: Any) -> Any:
    """The columns of `table` that have these `labels`, if it has any labels for them."""
    columns = modes_of(table)[1:]
    if labels is None or len(columns) != 1 or columns[0].labels is None:
        return table
    own = Mode.from_json(columns[0].to_json()).labels.tolist()
    if lacking := [label for label in labels.tolist() if label not in own]:
        raise ValueError(f"y has no column {lacking[0]!r}, which the model was fitted on")
    return getattr(table, "iloc", table)[:, [own.index(label) for label in labels.tolist()]]


@dataclass(eq=False, repr=False)
class SecondOrderRNN(Transformer, Predictor):
    """A second-order RNN on sequences of vectors, by spectral learning and then L-BFGS.

    The next state is a bilinear function of the state and the input, and the output is a linear
    function of the state. There are no biases, so append a constant 1 to the inputs if the task
    needs them.

    Each sequence is an array or a data frame of shape (steps, features). `X` may also be one array
    of shape (sequences, steps, features), in which the shorter sequences are padded with NaN.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = [np.c_[rng.normal(size=n), np.ones(n)] for n in rng.integers(1, 6, size=200)]
    >>> model = polyad.SecondOrderRNN(2).fit(X, [steps[:, 0].sum() for steps in X])
    >>> model.run(np.ones((3, 2))).round(3).ravel()
    array([1., 2., 3.])
    """

    _name = "rnn2"

    rank: int | None = None
    _: KW_ONLY
    activation: str = "linear"
    recovery: str = "auto"
    max_iter: int = 1000
    random_state: int | None = 0
    verbose: bool = False

    @property
    def _n_features_out(self) -> int:
        return self.rank_

    @staticmethod
    def _examples(X: Any, y: Any) -> dict[str, Data]:
        y = y if hasattr(y, "ndim") else list(y)
        if getattr(y, "ndim", 1) == 1 and np.ndim(next(iter(y), 0)):
            y = list(in_order_of(X, y)[0])
            if np.ndim(y[0]) == 2:
                return {"X": _vectors(X, "X"), "y": _vectors(y, "y")}
        return {"X": _vectors(X, "X"), "y": full_array(y, "y")}

    def fit(self, X: Iterable[ArrayLike], y: Any) -> SecondOrderRNN:
        """Learns the network from the sequences `X` and their targets `y`.

        For each sequence, `y` holds either the outputs after its last step, or an array of shape
        (steps, outputs) with the outputs after every step.
        """
        return self._fit(**self._examples(X, y))

    def predict(self, X: Iterable[ArrayLike]) -> Any:
        """Returns the outputs after the last step, with a row for each sequence."""
        return self._predicted("predict", X=_vectors(X, "X"))

    def run(self, steps: ArrayLike) -> Array:
        """Runs the network on one sequence, and returns its outputs with a row for each step."""
        return self._ask("every_step", X=_vectors([steps], "steps"))["values"][0]

    def transform(self, X: Any) -> Any:
        """Returns the state after the last step, with a row for each sequence."""
        return self._transformed(_vectors(X, "X"))

    def evaluate(self, X: Iterable[ArrayLike], y: Any) -> dict[str, Any]:
        """Returns the relative squared error on `X` and `y`, in a dict; lower is better.

        `error` is the model's mean squared error divided by the mean square of `y`, so always
        predicting 0 scores 1. `baseline_error` is the same measure for the mean training output.
        """
        return self._ask("score", **self._examples(X, y))

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Returns the R² of the outputs after the last step of each sequence.

        If the columns of `y` have labels, they are matched to the outputs by those labels.
        """
        check_is_fitted(self)
        for outputs in self._schema["response_modes"][1:][-1:]:
            y = _with_columns(y, Mode.from_json(outputs).labels)
        return super().score(X, y, sample_weight)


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


def _trees(X: Iterable[Any], alphabet: Alphabet | None = None) -> Data:
    """Binary trees over `alphabet`, or else over their own tokens."""
    trees = list(map(_postfix, listed(X)))
    nodes = [node for tree in trees for node in tree]
    alphabet = alphabet or Alphabet.of(set(nodes) - {None}, False)
    leaves = alphabet.symbols([node for node in nodes if node is not None])
    symbols = np.full(len(nodes), -1, np.int64)
    symbols[[node is not None for node in nodes]] = leaves
    arrays = {"symbols": symbols, "bounds": bounds(trees)}
    return Data("trees", arrays, alphabet.fields(), [_sample_mode(X)])


def _nested(postfix: list[int | None], tokens: list[Any]) -> Any:
    """The tree of pairs that has these symbols in post-order."""
    subtrees: list[Any] = []
    for symbol in postfix:
        if symbol is None:
            subtrees[-2:] = [tuple(subtrees[-2:])]
        else:
            subtrees.append(tokens[symbol])
    return subtrees[0]


@dataclass(eq=False, repr=False)
class SpectralWTA(OnTokens):
    """A weighted automaton on binary trees, by spectral learning.

    The automaton estimates the probability of each tree from a sample of trees. A tree is either
    a token, which is a leaf, or a pair of trees, as in `(("a", "b"), "c")`.

    Examples
    --------
    >>> model = polyad.SpectralWTA().fit(["a", ("a", "b"), ("a", "b"), ("a", "b")] * 50)
    >>> model.predict(["a", ("a", "b")]).round(2)
    array([0.25, 0.75])
    """

    _name = "wta"

    rank: int | None = None
    _: KW_ONLY
    random_state: int | None = 0
    verbose: bool = False

    def fit(self, X: Iterable[Any], y: None = None) -> SpectralWTA:
        """Learns the distribution of the trees `X`."""
        return self._fit(X=_trees(X))

    def predict(self, X: Iterable[Any]) -> Any:
        """Returns the value of each tree, which estimates its probability but can be negative."""
        return self._predicted("predict", X=_trees(X, self._alphabet))

    def log_value(self, X: Iterable[Any]) -> Any:
        """Returns a row for each tree: the sign of its value, and the natural log of the magnitude.

        Unlike `predict`, this does not round to 0 for a large tree.
        """
        return self._predicted("log_density", X=_trees(X, self._alphabet))

    def sample(
        self, n_samples: int = 1, max_length: int = 10_000, random_state: int = 0
    ) -> list[Any]:
        """Draws trees of at most `max_length` leaves, in proportion to their values."""
        options = {"count": n_samples, "max_length": max_length, "random_state": random_state}
        tokens = self.tokens_
        return [_nested(postfix, tokens) for postfix in self._ask("sample", options)]

    def evaluate(self, X: Iterable[Any]) -> dict[str, Any]:
        """Returns the loss on the trees `X`, in a dict; lower is better.

        `loss` is the squared l2 distance to the distribution of `X`, minus a constant.
        `baseline_loss` is the loss of an automaton with one state. `negative` and `zero` count the
        trees that get such values.
        """
        return self._ask("score", X=_trees(X, self._alphabet))

    def score(self, X: Iterable[Any], y: None = None) -> float:
        """Returns the negative of the loss that `evaluate` gives; higher is better."""
        return -self.evaluate(X)["loss"]


def _treebank(X: Iterable[str]) -> Data:
    return Data("treebank", {}, {"text": X if isinstance(X, str) else "\n".join(listed(X))})


@dataclass(eq=False, repr=False)
class Grammar(Estimator):
    """A probabilistic context-free grammar (PCFG) with latent states, and its parser.

    The rules are read off a treebank, and spectral learning splits each label into latent states.
    The terminals are part-of-speech tags: the words are not used, and sentences must be tagged.

    A treebank is text in Penn Treebank brackets, as one string or as a string for each tree.

    Examples
    --------
    >>> model = polyad.Grammar(1).fit(["(S (NP (DT the) (NN cat)) (VP (VB sat)))"])
    >>> model.predict([[("a", "DT"), ("dog", "NN"), ("ran", "VB")]])
    ['(S (NP (DT a) (NN dog)) (VP (VB ran)))']
    """

    _name = "grammar"

    n_states: int | None = None
    _: KW_ONLY
    random_state: int | None = 0
    verbose: bool = False

    def fit(self, X: Iterable[str], y: None = None, *, dev: Iterable[str] | None = None) -> Grammar:
        """Learns the grammar from the treebank `X`. `y` is ignored.

        Unless `n_states` is set, it is chosen by parsing the treebank `dev` or, without one, a
        held-out tenth of the short trees of `X`.
        """
        return self._fit(X=_treebank(X), dev=None if dev is None else _treebank(dev))

    def predict(self, X: Iterable[Sequence[str | tuple[str, str]]]) -> list[str | None]:
        """Returns the parse of each sentence in Penn Treebank brackets, or None if it has no parse.

        A sentence is a list of tags, or a list of pairs `(word, tag)`.
        """
        pairs = [
            [(item, item) if isinstance(item, str) else item for item in words]
            for words in listed(X)
        ]
        return self._ask("predict", X=Data("sentences", {}, {"sentences": pairs}))

    def sample(
        self, n_samples: int = 1, max_length: int = 10_000, random_state: int = 0
    ) -> list[str]:
        """Draws trees of at most `max_length` words from the PCFG, without the latent states.

        The grammar knows no words, so each tag is repeated in the place of its word.
        """
        options = {"count": n_samples, "max_length": max_length, "random_state": random_state}
        return self._ask("sample", options)

    def evaluate(self, X: Iterable[str]) -> dict[str, Any]:
        """Parses the sentences of the treebank `X`, and compares the parses with its trees.

        Returns a dict with the `precision`, `recall` and `f1` of the labelled brackets, in per
        cent. `baseline_f1` is the F1 of the PCFG without latent states.
        """
        return self._ask("score", X=_treebank(X))

    def score(self, X: Iterable[str], y: None = None) -> float:
        """Returns the F1 of the labelled brackets on the treebank `X`, in per cent."""
        return self.evaluate(X)["f1"]


@dataclass(eq=False, repr=False)
class GraphClassifier(Classifier):
    """A graph weighted model that classifies labelled graphs.

    With one state, the model is logistic regression on the counts of the labels. With more, it
    also sees which labels are neighbours, at a cost that is exponential in the treewidth.

    A graph is a pair of lists. The first has the integer label of each vertex. The second has each
    undirected edge once, as `(from, to)` or `(from, to, label)`, with vertices counted from 0.

    Examples
    --------
    >>> water, ozone = ([1, 8, 1], [(0, 1), (1, 2)]), ([8, 8, 8], [(0, 1), (1, 2)])
    >>> model = polyad.GraphClassifier(1).fit([water, ozone] * 5, ["liquid", "gas"] * 5)
    >>> model.predict([([8, 8], [(0, 1)]), water]).tolist()
    ['gas', 'liquid']
    """

    _name = "gwm"

    n_states: int | None = None
    _: KW_ONLY
    max_iter: int | None = None
    random_state: int | None = 0
    verbose: bool = False

    @property
    def classes_(self) -> Array:
        """The labels of the classes, in the order of the columns of `predict_proba`."""
        return np.asarray(self.report_["classes"])

    def _samples(self, X: Iterable[Graph]) -> Data:
        graphs = [
            (labels, [(*edge, 0) if len(edge) == 2 else edge for edge in edges])
            for labels, edges in X
        ]
        return Data("graphs", {}, {"graphs": graphs}, [_sample_mode(X)])

    def fit(self, X: Iterable[Graph], y: ArrayLike) -> GraphClassifier:
        """Learns from the graphs `X` and their classes `y`, which are numbers or names."""
        classes = classified(y)
        check_classification_targets(y)
        return self._fit(X=self._samples(X), y=classes)


def _pictures(X: Any) -> Data:
    if getattr(X, "ndim", 1) == 3:
        return full_array(X, "the pictures")
    pictures = [doubles(picture, "the pictures") for picture in X]
    if any(picture.ndim != 2 for picture in pictures):
        raise ValueError("a picture must have two modes")
    cells = [picture.ravel() for picture in pictures]
    arrays = {"values": np.concatenate(cells), "bounds": bounds(cells)}
    return Data("ragged", arrays, {"heights": list(map(len, pictures))}, [_sample_mode(X), Mode()])


@dataclass(eq=False, repr=False)
class PictureRegressor(Predictor):
    """A function of pictures of any size, which are matrices of integers.

    The distinct integers of the training pictures are the colours. Each colour has a tensor, its
    tile, and the value of a picture is the contraction of the tiles of its cells. The cost is
    exponential in the shorter side of a picture. The values to be learnt should be of order 1.

    Examples
    --------
    >>> X = np.random.default_rng(0).integers(2, size=(40, 2, 2))
    >>> model = polyad.PictureRegressor(1, max_iter=500).fit(X, 0.5 ** X.sum(axis=(1, 2)))
    >>> model.predict([[[1, 0, 1]]]).round(2)
    array([0.25])
    """

    _name = "picture"

    n_states: int = 4
    _: KW_ONLY
    max_iter: int = 2000
    batch_size: int = 32
    learning_rate: float = 0.01
    random_state: int | None = 0
    verbose: bool = False

    def fit(self, X: Iterable[ArrayLike], y: ArrayLike) -> PictureRegressor:
        """Learns the function from the pictures `X` and their values `y`, one number each."""
        return self._fit(X=_pictures(X), y=full_array(y, "y"))

    def predict(self, X: Iterable[ArrayLike]) -> Any:
        """Returns the predicted value of each picture."""
        return self._predicted("predict", X=_pictures(X))

    def evaluate(self, X: Iterable[ArrayLike], y: ArrayLike) -> dict[str, Any]:
        """Returns the root mean squared error on `X` and `y`, in a dict.

        `rmse` is the model's error, and `baseline_rmse` is the error of always predicting the mean
        training value.
        """
        return self._ask("score", X=_pictures(X), y=full_array(y, "y"))
