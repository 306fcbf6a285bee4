"""What the estimators on strings and on trees share."""

from __future__ import annotations

from typing import Any

from sklearn.utils.validation import check_is_fitted

from ._alphabet import Alphabet
from ._base import Estimator


class OnTokens(Estimator):
    """An estimator whose model numbers its tokens."""

    n_symbols_: int

    @property
    def _alphabet(self) -> Alphabet:
        check_is_fitted(self)
        return Alphabet.from_schema(self._schema, self.n_symbols_)

    @property
    def tokens_(self) -> list[Any]:
        """The token of each symbol. Where they are names, the last stands for all unseen ones."""
        return self._alphabet.tokens or list(range(self.n_symbols_))
