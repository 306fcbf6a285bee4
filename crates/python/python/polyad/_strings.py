"""Automata on strings. A sequence is a string of characters, or a list of integers or of words."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeVar

from numpy.typing import ArrayLike

from ._alphabet import Alphabet
from ._calls import Data
from ._partitions import Job
from ._roles import Predictor, Transformer, in_order_of, targets
from ._sequences import join_surveys, sequences_of, survey
from ._tokens import OnTokens

__all__ = ["RNN", "CircularWA", "NonlinearWA", "SpectralWA"]

Self = TypeVar("Self", bound="SequenceModel")
Sequences = Iterable[Sequence[Any]]


@dataclass(eq=False, repr=False, kw_only=True)
class OnStrings(OnTokens):
    """An estimator on strings, with the parameters that all of them have."""

    format: str | None = None
    n_symbols: int | None = None
    random_state: int | None = 0
    verbose: bool = False

    def _fit_strings(self, X: Sequences, related: Iterable[Sequences] = (), **more: Data) -> Any:
        sequences, *tasks = (sequences_of(task, self.format) for task in [X, *related])
        alphabet = Alphabet.of(*survey(sequences), self.n_symbols)
        others = list(map(alphabet.encode, tasks))
        return self._fit(X=alphabet.encode(sequences), related=others, **more)

    def _later(self, X: Sequences, is_open: bool = True) -> Data:
        return self._alphabet.encode(X, is_open, self._schema["params"].get("format"))


class SequenceModel(Transformer, OnStrings):
    """A distribution over strings."""

    @property
    def _n_features_out(self) -> int:
        return self.n_states_

    def fit(self: Self, X: Sequences, y: None = None) -> Self:
        """Learns the distribution of the sequences `X`. `y` is ignored."""
        return self._fit_strings(X)

    def score_samples(self, X: Sequences) -> Any:
        """Returns the natural log of each sequence's probability."""
        return self._predicted("log_density", X=self._later(X))

    def score(self, X: Sequences, y: None = None) -> float:
        """Returns the mean log-probability of the sequences; higher is better."""
        return float(self._ask("log_density", X=self._later(X))["values"].mean())

    def perplexity(self, X: Sequences) -> float:
        """Returns the perplexity per token; lower is better.

        This is the exponential of the mean negative log-probability of a token. The end of each
        sequence counts as a token.
        """
        return self.evaluate(X)["perplexity"]

    def evaluate(self, X: Sequences, y: Any = None) -> dict[str, Any]:
        """Returns the perplexity, word error rate and log-likelihood on `X`, as a dict.

        The keys that start with `baseline_` score a model that knows only how frequent each token
        was in training.

        If `y` holds the true probability of each sequence, as a PAutomaC solution does, the
        PAutomaC score is added. If `X` holds prefixes, and `y` holds for each prefix a dict of the
        next tokens' true probabilities, as SPiCe targets do, the measure is NDCG@5. In such a dict,
        None is the end of the sequence.
        """
        if y is None or not any(isinstance(row, Mapping) for row in y):
            return self._ask("score", X=self._later(X), y=None if y is None else targets(X, y))
        symbols = {token: symbol for symbol, token in enumerate([*self.tokens_, None])}
        rows = [
            [(symbols.get(token, len(symbols)), share) for token, share in row.items()]
            for row in in_order_of(X, y)[0]
        ]
        truth = Data("rankings", {}, self._alphabet.fields() | {"rows": rows})
        return self._ask("score", X=self._later(X), y=truth)

    def predict_proba(self, X: Sequences) -> Any:
        """Returns the distribution of the next token, with a row for each prefix in `X`.

        The columns follow `tokens_`, and one more column holds the probability of the end.
        """
        return self._predicted("probabilities", X=self._later(X))

    def predict_next(self, X: Sequences, k: int = 5) -> list[dict[Any, float]]:
        """Returns the `k` likeliest next tokens after each prefix in `X`.

        Each prefix gets a dict from token to probability, with the likeliest token first. The key
        None is the end of the sequence.
        """
        rankings = self._ask("next", {"count": k}, X=self._later(X))
        tokens = [*self.tokens_, None]
        return [{tokens[symbol]: share for symbol, share in ranking} for ranking in rankings]

    def transform(self, X: Any) -> Any:
        """Returns the model's state vector after each sequence, with a row for each sequence."""
        return self._transformed(self._later(X))

    def sample(
        self, n_samples: int = 1, max_length: int = 10_000, random_state: int = 0
    ) -> list[Sequence[Any]]:
        """Draws `n_samples` random sequences, and cuts each off at `max_length` tokens."""
        options = {"count": n_samples, "max_length": max_length, "random_state": random_state}
        return list(map(self._alphabet.decode, self._ask("sample", options)))


@dataclass(eq=False, repr=False)
class SpectralWA(SequenceModel):
    """A weighted automaton for the distribution of sequences, by spectral learning.

    The model gives the probability of a sequence, predicts the next token, and draws new
    sequences. A sequence is a string of characters, or a list of words or of integers.

    The automaton comes from an SVD of the Hankel matrix, which counts how often each left context
    is followed by each right context. By default, its number of states is chosen on held-out
    tokens, and its predictions are mixed with those of an n-gram if that helps.

    Examples
    --------
    >>> model = polyad.SpectralWA().fit(["ab", "abab", "ab", "ababab"] * 20)
    >>> list(model.predict_next(["aba"], 1)[0])
    ['b']
    """

    _name = "wa"

    rank: int | None = None
    refine: bool = False
    _: KW_ONLY
    backoff: bool = True
    statistic: str = "marked"
    context_length: int = 5
    n_contexts: int = 2000

    def fit(self, X: Sequences, y: None = None, *, related: Iterable[Sequences] = ()) -> SpectralWA:
        """Learns the distribution of the sequences `X`. `y` is ignored.

        `related` lists samples from related sources, which use the same tokens. The states are
        then learnt from all samples together, but the model is still the distribution of `X`.
        """
        return self._fit_strings(X, related)

    def to_dot(self, threshold: float = 0.01) -> str:
        """Returns the automaton as a graph in Graphviz's DOT language.

        Transitions whose weights are below `threshold` in magnitude are left out, and so is the
        n-gram.
        """
        if threshold < 0:
            raise ValueError(f"threshold is {threshold}, but must not be negative")
        return self._ask("graph", {"threshold": threshold})

    def _adopt(self, state: dict[str, Any]) -> SpectralWA:
        report = state["report"]
        self.candidates_ = [list(row.values()) for row in report.get("candidates") or []]
        self.ngram_order_ = report["ngram_order"] or 0
        self.ngram_weight_ = report["ngram_weight"] or 0.0
        return super()._adopt(state)

    def _on_dask(self, X: Any, y: Any) -> Job:
        import dask.bag

        if not isinstance(X, dask.bag.Bag):
            raise TypeError("the sequences must be a Dask bag")
        bag = X.map_partitions(sequences_of, self.format)
        tokens, is_text = bag.reduction(survey, join_surveys).compute()
        alphabet = Alphabet.of(tokens, is_text, self.n_symbols)
        shared = dask.delayed(alphabet, traverse=False)
        return Job([(part, shared) for part in bag.to_delayed()], _batch, alphabet.fields())


def _batch(sequences: Sequences, alphabet: Alphabet) -> dict[str, Data]:
    return {"X": alphabet.encode(sequences)}


@dataclass(eq=False, repr=False)
class NonlinearWA(SequenceModel):
    """A distribution over sequences, by an automaton whose transitions are small neural networks.

    An auto-encoder factorises the Hankel matrix, and its codes become the states. The transitions
    are fitted to those states, and then all weights are fine-tuned for likelihood.

    Examples
    --------
    >>> model = polyad.NonlinearWA(2, max_iter=1).fit(["ab", "abab"] * 10)
    >>> model.transform(["a", "ab", "aba"]).shape
    (3, 2)
    """

    _name = "nlwa"

    n_states: int = 32
    _: KW_ONLY
    fine_tune: bool = True
    max_iter: int | None = None


@dataclass(eq=False, repr=False)
class RNN(SequenceModel):
    """A distribution over sequences, by a simple recurrent network.

    It is trained for likelihood from random weights, and serves as a baseline for `NonlinearWA`.

    Examples
    --------
    >>> polyad.RNN(2, max_iter=1, format="words").fit(["to be", "not to be"] * 10).tokens_
    ['be', 'not', 'to', '<unk>']
    """

    _name = "rnn"

    n_states: int = 32
    _: KW_ONLY
    max_iter: int | None = None


@dataclass(eq=False, repr=False)
class CircularWA(Predictor, OnStrings):
    """A function of circular strings: the trace of a product of matrices, one for each token.

    Rotating a string does not change its value. The matrices are fitted by least squares to
    strings with known values, and then apply to strings of any length but 0. A trace has no free
    scale, so do not rescale the values.

    Examples
    --------
    >>> model = polyad.CircularWA(1).fit(["a", "b", "ab", "aab"], [2, 3, 6, 12])
    >>> model.predict(["abab"]).round(3)
    array([36.])
    """

    _name = "circular"

    n_states: int | None = None
    _: KW_ONLY
    max_iter: int = 200
    n_restarts: int = 8

    def fit(self, X: Sequences, y: ArrayLike) -> CircularWA:
        """Learns the function from the sequences `X` and their values `y`, one number each."""
        return self._fit_strings(X, y=targets(X, y))

    def predict(self, X: Sequences) -> Any:
        """Returns the predicted value of each sequence."""
        return self._predicted("predict", X=self._later(X, is_open=False))

    def evaluate(self, X: Sequences, y: ArrayLike) -> dict[str, Any]:
        """Returns the root mean squared error on `X` and `y`, in a dict.

        `rmse` is the model's error, and `baseline_rmse` is the error of always predicting the mean
        training value.
        """
        return self._ask("score", X=self._later(X, is_open=False), y=targets(X, y))
