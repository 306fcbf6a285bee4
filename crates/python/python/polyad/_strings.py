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
        """The natural log of each sequence's probability."""
        return self._predicted("log_density", X=self._later(X))

    def score(self, X: Sequences, y: None = None) -> float:
        """The mean of `score_samples`."""
        return float(self._ask("log_density", X=self._later(X))["values"].mean())

    def perplexity(self, X: Sequences) -> float:
        """The perplexity of a token, where the end of a sequence counts as one."""
        return self.evaluate(X)["perplexity"]

    def evaluate(self, X: Sequences, y: Any = None) -> dict[str, Any]:
        """The measures of `polyad score` on `X`, beside those of the training tokens' frequencies.

        `y` may hold the true probability of each sequence, as a PAutomaC solution does. Or, as
        SPiCe targets do, it may hold for each prefix a dict of the next tokens' true probabilities,
        in which None is the end.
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
        """For each prefix, the probability of each of `tokens_` and, last, of the end."""
        return self._predicted("probabilities", X=self._later(X))

    def predict_next(self, X: Sequences, k: int = 5) -> list[dict[Any, float]]:
        """For each prefix, the `k` likeliest next tokens, in order, with their probabilities.

        None is the end of the sequence.
        """
        rankings = self._ask("next", {"count": k}, X=self._later(X))
        tokens = [*self.tokens_, None]
        return [{tokens[symbol]: share for symbol, share in ranking} for ranking in rankings]

    def transform(self, X: Any) -> Any:
        """The state of the automaton or the network after each sequence."""
        return self._transformed(self._later(X))

    def sample(
        self, n_samples: int = 1, max_length: int = 10_000, random_state: int = 0
    ) -> list[Sequence[Any]]:
        """Draws sequences, and cuts each at `max_length`."""
        options = {"count": n_samples, "max_length": max_length, "random_state": random_state}
        return list(map(self._alphabet.decode, self._ask("sample", options)))


@dataclass(eq=False, repr=False)
class SpectralWA(SequenceModel):
    """A weighted automaton for the distribution of sequences, by spectral learning.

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

        `related` lists the samples of other tasks, in the same tokens, to share the states with.
        """
        return self._fit_strings(X, related)

    def to_dot(self, threshold: float = 0.01) -> str:
        """The automaton as a Graphviz graph, without transitions below `threshold` in magnitude."""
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
    """An automaton whose steps are small networks, from the Hankel matrix and then fine-tuned.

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
    """A simple recurrent network, which is the baseline of `NonlinearWA`.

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
        """Fits one value for each sequence."""
        return self._fit_strings(X, y=targets(X, y))

    def predict(self, X: Sequences) -> Any:
        """The value of each sequence."""
        return self._predicted("predict", X=self._later(X, is_open=False))

    def evaluate(self, X: Sequences, y: ArrayLike) -> dict[str, Any]:
        """The root mean squared error, beside that of the mean training value."""
        return self._ask("score", X=self._later(X, is_open=False), y=targets(X, y))
