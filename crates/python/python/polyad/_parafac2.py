"""PARAFAC2, whose data is a list of matrices."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from . import _views
from ._arrays import Array
from ._calls import Data, array
from ._modes import Mode
from ._roles import Transformer
from ._sparse import listed, row_value

__all__ = ["PARAFAC2"]


def _slices(X: Any) -> Data:
    """A three-way array as it is, or else the matrices of a list or of a mapping from names."""
    if data := listed(X):
        return data
    if hasattr(X, "columns") and getattr(getattr(X, "index", None), "nlevels", 1) == 2:
        X = {name: frame.droplevel(0) for name, frame in X.groupby(level=0, sort=False)}
    elif hasattr(type(X), "ngroups"):
        X = dict(iter(X))
    if getattr(X, "ndim", 1) > 1:
        data = array(X, np.float64)
        data.fields["row_value"] = row_value(X)
        return data
    is_named = isinstance(X, Mapping) or hasattr(X, "iloc")
    names = np.fromiter(X.keys(), object) if is_named else None
    if names is not None and not any(isinstance(name, str | tuple) for name in names):
        names = np.array(names.tolist())
    parts = [array(item, np.float64) for item in (X.values() if isinstance(X, Mapping) else X)]
    for index, part in enumerate(parts):
        if not part.arrays["values"].size:
            raise ValueError(f"X: slice {index if names is None else names[index]} is empty")
    fields = {
        "slice_modes": [[mode.to_json() for mode in part.modes] for part in parts],
        "has_gaps": [part.fields["has_gaps"] for part in parts],
    }
    arrays = {f"x{index}": part.arrays["values"] for index, part in enumerate(parts)}
    return Data("slices", arrays, fields, [Mode(None, names)])


@dataclass(eq=False, repr=False)
class PARAFAC2(Transformer):
    """Slices as `B_k @ diag(A[k]) @ C.T`, where `B_k.T @ B_k` is the same for all of them.

    The slices are matrices that share their columns. Their rows may shift and differ in number, as
    in chromatograms, batches and the visits of patients. `A` holds the scores of the slices, `B_k`
    the profiles of slice `k`, and `C` the loadings of the columns.

    Give the slices as a list or a dict of arrays or frames, as the groups of a frame or the outer
    level of its index, as a three-way array in which rows of NaN pad the shorter slices, or as the
    result of `from_table`.

    Examples
    --------
    >>> peak = np.array([1.0, 2, 2])
    >>> runs = [np.outer(np.pad(size * peak, (size, 1)), [0.6, 0.8]) for size in (1, 2, 4)]
    >>> model = polyad.PARAFAC2(1).fit(runs)
    >>> amounts, profiles, spectra = model.factors_
    >>> amounts.round(6).ravel().tolist(), [len(profile) for profile in profiles]
    ([3.0, 6.0, 12.0], [5, 6, 8])
    """

    _name = "parafac2"
    _keeps_samples = True

    rank: int | None = None
    nonnegative: bool = False
    _: KW_ONLY
    max_rank: int = 30
    nonnegative_modes: int | str | Sequence[int | str] | None = None
    n_restarts: int | None = None
    max_iter: int = 5000
    tol: float = 1e-8
    missing: bool = False
    random_state: int | None = 0
    verbose: bool = False

    @property
    def factors_(self) -> list[Any]:
        return [self.scores_, self.profiles_, self.loadings_]

    @property
    def row_labels_(self) -> list[Array | None]:
        return [Mode.from_json(mode).labels for mode in self._schema.get("slice_rows", [])]

    @property
    def _n_features_out(self) -> int:
        return self.rank_

    def fit(self, X: Any, y: None = None) -> PARAFAC2:
        """Decomposes the slices `X`, in f64. `y` is ignored."""
        return self._fit(X=_slices(X))

    def transform(self, X: Any) -> Any:
        """The scores of the slices `X`, a row for each. Gaps are treated as in `fit`."""
        return self._transformed(_slices(X), {"missing": self.missing})

    def profiles(self, X: Any) -> list[Any]:
        """The profiles `B_k` of the slices `X`, which go with their scores from `transform`."""
        return self._matrices("every_step", X)

    def reconstruct(self, X: Any = None) -> list[Any]:
        """The model's nearest approximation to the slices `X`, or to the training slices."""
        return self._matrices("reconstruct" if X is None else "predict", X)

    def evaluate(self, X: Any) -> dict[str, Any]:
        """The relative error of `reconstruct(X)`, under the keys of `polyad score`."""
        return self._ask("score", {"missing": self.missing}, X=_slices(X))

    def score(self, X: Any, y: None = None) -> float:
        """The share of the sum of squares of the slices `X` that the model explains; 1 is best."""
        return 1 - self.evaluate(X)["error"] ** 2

    def _matrices(self, verb: str, X: Any) -> list[Any]:
        """The matrix of each slice, in the form that `set_output` chose for predictions."""
        check_is_fitted(self)
        answers = self._ask(verb, {"missing": self.missing}, X=None if X is None else _slices(X))
        return [self._in_form(answer) for answer in answers]

    def _in_form(self, answer: dict[str, Any]) -> Any:
        form = self._prediction_form()
        if form == "default":
            return answer["values"]
        wrap = _views.frame if form == "pandas" else _views.data_array
        return wrap(answer["values"], _views.modes_in(answer))
