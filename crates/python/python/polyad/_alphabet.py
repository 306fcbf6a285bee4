"""Tokens as symbols, with the alphabet kept in the metadata as the `polyad` command keeps it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from ._arrays import bounds, complete, integers

RESERVED = {"chars": "\ufffd", "words": "<unk>"}


def listed(sequences: Iterable[Sequence[Any]]) -> list[Sequence[Any]]:
    if isinstance(sequences, str):
        raise TypeError("expected a list of sequences, but found one string")
    all_ = list(sequences)
    complete([item for item in all_ if isinstance(item, np.ma.MaskedArray)], "the sequences")
    return all_


def survey(sequences: Iterable[Sequence[Any]]) -> tuple[set[Any], bool]:
    """The tokens, and whether every sequence is a string of characters."""
    tokens: set[Any] = set()
    is_text = True
    for sequence in listed(sequences):
        tokens.update(sequence)
        is_text &= isinstance(sequence, str)
    return tokens, is_text


@dataclass(frozen=True)
class Alphabet:
    """Integers are their own symbols. Strings are sorted, and one more stands for the unseen."""

    size: int
    tokens: list[str] | None = None
    format: str = "pautomac"

    @classmethod
    def of(cls, tokens: set[Any], is_text: bool, size: int | None = None) -> Alphabet:
        if all(isinstance(token, Integral) for token in tokens):
            return cls(size or int(max(tokens, default=0)) + 1)
        if not all(isinstance(token, str) for token in tokens):
            raise TypeError("tokens must be all integers or all strings")
        format = "chars" if is_text else "words"
        names = [*sorted(map(str, tokens - {RESERVED[format]})), RESERVED[format]]
        if size not in (None, len(names)):
            raise ValueError(
                f"n_symbols is {size}, but only an alphabet of integers can be sized; these tokens "
                f"make {len(names)} symbols"
            )
        return cls(len(names), names, format)

    def metadata(self) -> dict[str, Any]:
        return {"format": self.format} | ({} if self.tokens is None else {"tokens": self.tokens})

    def symbols(self, tokens: Iterable[Any]) -> Any:
        if self.tokens is None:
            return integers(list(tokens), "this model's tokens")
        places = {token: symbol for symbol, token in enumerate(self.tokens)}
        return integers([places.get(token, self.size - 1) for token in tokens], "symbols")

    def encode(self, sequences: Iterable[Sequence[Any]]) -> dict[str, Any]:
        all_ = listed(sequences)
        symbols = self.symbols(token for sequence in all_ for token in sequence)
        return {"symbols": symbols, "bounds": bounds(all_), "alphabet_size": self.size}

    def decode(self, symbols: list[int]) -> Sequence[Any]:
        if self.tokens is None:
            return symbols
        tokens = [self.tokens[symbol] for symbol in symbols]
        return "".join(tokens) if self.format == "chars" else tokens
