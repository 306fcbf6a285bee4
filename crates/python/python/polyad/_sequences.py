"""Whatever users pass for a sample of sequences, as a list of them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np
from scipy import sparse

from ._arrays import complete


def listed(samples: Iterable[Any]) -> list[Any]:
    """The items of a collection. Of a data frame they are the cells of its only column."""
    if isinstance(samples, str | bytes):
        raise TypeError("expected a list of sequences, but found one string; put it in a list")
    if isinstance(samples, Mapping):
        raise TypeError("expected a list of sequences, but found a mapping; pass its values()")
    if sparse.issparse(samples):
        raise TypeError("expected a list of sequences, but found a sparse matrix")
    if hasattr(samples, "columns"):
        table = np.asarray(samples)
        if table.shape[1] != 1:
            raise TypeError(
                f"expected a list of sequences, but found a data frame of {table.shape[1]} "
                "columns; pass the column of sequences, or to_numpy() if each row is one, or "
                "groupby(key)[column].agg(list) if each row is a token"
            )
        samples = table[:, 0]
    items = list(samples)
    complete([item for item in items if isinstance(item, np.ma.MaskedArray)], "the sequences")
    return items


def sequences_of(samples: Iterable[Any], format: str | None = None) -> list[Sequence[Any]]:
    """Each sequence as a string or a list. In a `format` of words or commas, strings are split."""
    sequences = map(_sequence, listed(samples))
    if format == "words":
        return [item.split() if isinstance(item, str) else item for item in sequences]
    if format == "commas":
        return [_between_commas(item) if isinstance(item, str) else item for item in sequences]
    return list(sequences)


def _between_commas(text: str) -> list[str]:
    return [token.strip() for token in text.split(",") if token.strip()]


def _sequence(item: Any) -> Sequence[Any]:
    if isinstance(item, str | list | tuple):
        return item
    if isinstance(item, np.ndarray) and item.ndim == 1:
        return item.tolist()
    if isinstance(item, Set | Mapping | np.ndarray) or hasattr(item, "columns"):
        raise TypeError(
            f"a sequence must be a string or a flat list of tokens, not this {type(item).__name__}"
        )
    if not isinstance(item, Iterable):
        raise TypeError(
            f"expected a list of sequences, but it holds {item!r}; put a single sequence in a "
            "list, and leave out missing ones"
        )
    return list(item)


def distinct(sequences: Iterable[Sequence[Any]]) -> set[Any]:
    """The tokens that occur."""
    try:
        return set().union(*sequences)
    except TypeError as error:
        raise TypeError(f"tokens must be integers or strings, but one is of an {error}") from None


def survey(samples: Iterable[Any]) -> tuple[set[Any], bool]:
    """The tokens, and whether every sequence is a string of characters."""
    sequences = sequences_of(samples)
    return distinct(sequences), all(isinstance(sequence, str) for sequence in sequences)


def join_surveys(surveys: Iterable[tuple[set[Any], bool]]) -> tuple[set[Any], bool]:
    tokens, flags = zip(*surveys, strict=True)
    return set().union(*tokens), all(flags)
