"""Tokens as symbols, with the alphabet kept in the metadata as the `polyad` command keeps it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from numbers import Integral, Real
from typing import Any

import numpy as np

from ._arrays import Array, bounds
from ._sequences import distinct, sequences_of

# The format of the command's files of integers.
NUMBERS = "pautomac"
RESERVED = {"chars": "\ufffd", "words": "<unk>"}
# Integers are names if they span more than this, and more than `SPARSE` for each that occurs.
ALWAYS_NUMBERED = 16
SPARSE = 4


def _integer(token: Any) -> int:
    """A token that must be whole, though it may be a float, as `np.loadtxt` gives."""
    if isinstance(token, Integral | np.bool_):
        return int(token)
    if isinstance(token, Real) and float(token).is_integer():
        return int(float(token))
    raise TypeError(
        f"tokens must be all integers or all strings, but one is {token!r}; bin measurements "
        "first, as with np.digitize, and leave out padding"
    )


def _has_space(text: str) -> bool:
    return any(map(str.isspace, text))


@dataclass(frozen=True)
class Alphabet:
    """Small integers are their own symbols. Other tokens are names: they are sorted, and one more
    stands for the unseen.
    """

    size: int
    tokens: list[Any] | None = None
    format: str = NUMBERS

    @classmethod
    def of(cls, tokens: set[Any], is_text: bool, size: int | None = None) -> Alphabet:
        if not tokens or not all(isinstance(token, str) for token in tokens):
            return cls._of_integers(sorted(map(_integer, tokens)), size)
        format = "chars" if is_text else "words"
        names = [*sorted(map(str, tokens - {RESERVED[format]})), RESERVED[format]]
        if size not in (None, len(names)):
            raise ValueError(
                f"n_symbols is {size}, but only an alphabet of integers can be sized; these tokens "
                f"make {len(names)} symbols"
            )
        return cls(len(names), names, format)

    @classmethod
    def _of_integers(cls, rising: list[int], size: int | None) -> Alphabet:
        if size or not rising:
            return cls(size or 1)
        span = rising[-1] + 1
        if rising[0] >= 0 and span <= max(ALWAYS_NUMBERED, SPARSE * len(rising)):
            return cls(span)
        return cls(len(rising) + 1, [*rising, span])

    @classmethod
    def from_metadata(cls, metadata: dict[str, Any], size: int) -> Alphabet:
        tokens = metadata.get("tokens")
        format = metadata.get("format", NUMBERS)
        return cls(size, list(map(int, tokens)) if tokens and format == NUMBERS else tokens, format)

    def metadata(self) -> dict[str, Any]:
        names = {} if self.tokens is None else {"tokens": list(map(str, self.tokens))}
        return {"format": self.format} | names

    def symbols(self, tokens: list[Any], is_open: bool = False) -> Array:
        """The symbol of each token. If `is_open`, an integer beyond the alphabet is `size`."""
        found = distinct([tokens])
        if self.tokens is None:
            table = {token: self._numbered(token, is_open) for token in found}
        else:
            places = {name: symbol for symbol, name in enumerate(self.tokens)}
            names = self._names(found, places)
            table = {token: places.get(name, self.size - 1) for token, name in names.items()}
        return np.fromiter(map(table.__getitem__, tokens), np.int64, len(tokens))

    def _numbered(self, token: Any, is_open: bool) -> int:
        number = self._number(token)
        if 0 <= number < self.size:
            return number
        if is_open:
            return self.size
        raise ValueError(
            f"symbol {number} is outside the alphabet, whose {self.size} symbols count from 0"
        )

    @staticmethod
    def _number(token: Any) -> int:
        if isinstance(token, str):
            raise TypeError(f"this model's tokens must be integers, but one is {token!r}")
        return _integer(token)

    def _names(self, tokens: set[Any], known: dict[Any, int]) -> dict[Any, Any]:
        """Each token as this alphabet spells it. One that it could never hold is refused."""
        if self.format == NUMBERS:
            return {token: self._number(token) for token in tokens}
        names = {token: token for token in tokens}
        for token in tokens - known.keys():
            if not isinstance(token, str):
                # The command reads a file of numbers as words.
                if not all(name.lstrip("-").isdecimal() for name in list(known)[:-1]):
                    raise TypeError(f"this model's tokens must be strings, but one is {token!r}")
                names[token] = token = str(_integer(token))
            if self.format == "chars" and len(token) != 1:
                raise TypeError(
                    f"this model reads characters, but one token is {token!r}; pass each "
                    "sequence as one string"
                )
            if len(token.split()) > 1 and not any(map(_has_space, known)):
                raise TypeError(
                    f"this model reads words, but one token is {token!r}; split it into words"
                )
        return names

    def _split(self, sequences: list[Sequence[Any]]) -> list[Sequence[Any]]:
        """The sequences of a model of words, with each string among them cut into its tokens."""
        texts = [sequence for sequence in sequences if isinstance(sequence, str) and sequence]
        if not texts or self.tokens is None:
            return sequences
        words = self.tokens[:-1]
        has_spaces = any(map(_has_space, texts))
        if all(len(word) == 1 for word in words) and (" " in words or not has_spaces):
            return sequences
        # Strings without a space may as well be the words of one sequence.
        if not has_spaces or any(map(_has_space, words)):
            raise TypeError(
                "the tokens are words, so each sequence must be a list of them, but one is the "
                f"string {texts[0][:40]!r}"
            )
        return [item.split() if isinstance(item, str) else item for item in sequences]

    def encode(self, samples: Iterable[Any], is_open: bool = False) -> dict[str, Any]:
        """What Rust takes for the sequences `samples`."""
        sequences = sequences_of(samples)
        if self.format in ("words", "commas"):
            sequences = self._split(sequences)
        return {
            "symbols": self.symbols(list(chain.from_iterable(sequences)), is_open),
            "bounds": bounds(sequences),
            "alphabet_size": self.size + is_open,
        }

    def decode(self, symbols: list[int]) -> Sequence[Any]:
        if self.tokens is None:
            return symbols
        tokens = [self.tokens[symbol] for symbol in symbols]
        return "".join(tokens) if self.format == "chars" else tokens
