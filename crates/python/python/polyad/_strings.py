"""Automata on strings. A sequence is a string of characters, or a list of integers or of words."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ._alphabet import Alphabet
from ._arrays import Array, doubles
from ._base import Estimator, Predictor
from ._sequences import sequences_of, survey

Self = TypeVar("Self", bound="OnTokens")
Sequences = Iterable[Sequence[Any]]


class OnTokens(Estimator):
    n_symbols_: int

    @property
    def _alphabet(self) -> Alphabet:
        check_is_fitted(self)
        return Alphabet.from_metadata(self._metadata, self.n_symbols_)

    @property
    def tokens_(self) -> list[Any]:
        """The token of each symbol. Where they are names, the last stands for all unseen ones."""
        return self._alphabet.tokens or list(range(self.n_symbols_))

    def _fit_strings(self: Self, X: Sequences, **more: Array) -> Self:
        sequences = sequences_of(X)
        alphabet = Alphabet.of(*survey(sequences), getattr(self, "n_symbols", None))
        return self._fit(alphabet.metadata(), **alphabet.encode(sequences), **more)


class SequenceModel(TransformerMixin, OnTokens):
    def fit(self: Self, X: Sequences, y: None = None) -> Self:
        """Learns the distribution of the sequences `X`."""
        return self._fit_strings(X)

    def _read(self, name: str, X: Sequences) -> Any:
        return self._call(name, **self._alphabet.encode(X, is_open=True))

    def score_samples(self, X: Sequences) -> Array:
        """The natural log of each sequence's probability."""
        return self._read("score_samples", X)

    def score(self, X: Sequences, y: None = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def perplexity(self, X: Sequences) -> float:
        """The perplexity of a token, where the end of a sequence counts as one."""
        return self._read("perplexity", X)

    def predict_proba(self, X: Sequences) -> Array:
        """For each prefix, the probability of each of `tokens_` and, last, of the end."""
        return np.array(self._read("next", X))

    def transform(self, X: Sequences) -> Array:
        """The state of the automaton or the network after each sequence."""
        return self._read("transform", X)

    def sample(
        self, n_samples: int = 1, max_length: int = 10_000, random_state: int = 0
    ) -> list[Sequence[Any]]:
        """Draws sequences, and cuts each at `max_length`."""
        drawn = self._call(
            "sample", n_samples=n_samples, max_length=max_length, random_state=random_state
        )
        return list(map(self._alphabet.decode, drawn))


class SpectralWA(SequenceModel):
    """A weighted automaton, by spectral learning.

    A `rank` of None is chosen on held-out tokens. The automaton then shares each prediction with a
    Kneser-Ney n-gram, as far as that helps those tokens, unless `backoff` is false. A given `rank`
    gives the automaton alone. `refine` raises the likelihood by EM. `statistic` is "marked",
    "string", "prefix" or "substring". `n_symbols` makes the alphabet the integers from 0 to below
    it; without it, integers that are negative or far apart are only names, as words are.

    Fitted: `rank_`, `singular_values_`, `candidates_`, `tokens_`, and `ngram_order_` and
    `ngram_weight_`, which are 0 if there is no n-gram.
    """

    _method, _kinds = "wa", ("wa",)

    def __init__(
        self,
        rank: int | None = None,
        refine: bool = False,
        *,
        backoff: bool = True,
        statistic: str = "marked",
        context_length: int = 5,
        n_contexts: int = 2000,
        n_symbols: int | None = None,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.rank = rank
        self.refine = refine
        self.backoff = backoff
        self.statistic = statistic
        self.context_length = context_length
        self.n_contexts = n_contexts
        self.n_symbols = n_symbols
        self.random_state = random_state
        self.verbose = verbose


class NonlinearWA(SequenceModel):
    """An automaton whose steps are small networks, from the Hankel matrix and then fine-tuned.

    Fitted: `held_out_perplexity_`, `n_iter_`, `stop_`, `tokens_`.
    """

    _method, _kinds = "nlwa", ("nlwa",)

    def __init__(
        self,
        n_states: int = 32,
        *,
        fine_tune: bool = True,
        max_iter: int | None = None,
        n_symbols: int | None = None,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.n_states = n_states
        self.fine_tune = fine_tune
        self.max_iter = max_iter
        self.n_symbols = n_symbols
        self.random_state = random_state
        self.verbose = verbose


class RNN(SequenceModel):
    """A simple recurrent network: the baseline of `NonlinearWA`, with the same attributes."""

    _method, _kinds = "rnn", ("rnn",)

    def __init__(
        self,
        n_states: int = 32,
        *,
        max_iter: int | None = None,
        n_symbols: int | None = None,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.n_states = n_states
        self.max_iter = max_iter
        self.n_symbols = n_symbols
        self.random_state = random_state
        self.verbose = verbose


class CircularWA(Predictor, OnTokens):
    """A function of circular strings: the trace of a product of matrices.

    Fitted: `transitions_`, `n_states_`, `rmse_`, `n_iter_`, `stop_`.
    """

    _method, _kinds = "circular", ("circular",)

    def __init__(
        self,
        n_states: int | None = None,
        *,
        max_iter: int = 200,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.n_states = n_states
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Sequences, y: ArrayLike) -> CircularWA:
        """Fits one value for each sequence."""
        return self._fit_strings(X, y=doubles(y, "y"))

    def predict(self, X: Sequences) -> Array:
        """The value of each sequence."""
        return self._call("predict", **self._alphabet.encode(X))
