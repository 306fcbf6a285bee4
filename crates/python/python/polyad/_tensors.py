"""Products of tensors, in the layout and the order of TensorLy."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _polyad
from ._arrays import Array, floats
from ._calls import to_json
from ._modes import modes_of

__all__ = ["khatri_rao", "mode_product", "unfold"]


def compute(name: str, operands: Sequence[ArrayLike], **fields: Any) -> dict[str, Any]:
    """Runs the operation `name` in Rust, in the precision that rounds none of the `operands`."""
    arrays = [floats(operand) for operand in operands]
    dtype = np.result_type(np.float32, *arrays)
    lent = {f"x{index}": floats(array, dtype) for index, array in enumerate(arrays)}
    return _polyad.compute(name, (to_json(fields), lent))


def _place(tensor: ArrayLike, mode: int | str) -> int:
    names, order = [own.name for own in modes_of(tensor)], np.ndim(tensor)
    if mode in names:
        return names.index(str(mode))
    if isinstance(mode, str) or not -order <= operator.index(mode) < order:
        raise ValueError(f"there is no mode {mode!r} in a tensor of order {order}")
    return mode % order


def mode_product(tensor: ArrayLike, matrix: ArrayLike, mode: int | str) -> Array:
    """Multiplies `tensor` by `matrix` along `mode` (the n-mode product).

    The result is `y[.., j, ..] = sum over i of matrix[j, i] * tensor[.., i, ..]`. A vector in place
    of the matrix removes the mode. `mode` is a position, negative from the end, or a name.

    Examples
    --------
    >>> polyad.mode_product(np.ones((2, 3, 4)), np.ones((5, 4)), -1).shape
    (2, 3, 5)
    """
    place = _place(tensor, mode)
    if np.ndim(matrix) == 1:
        return mode_product(tensor, floats(matrix)[None], place).squeeze(place)
    if np.ndim(matrix) != 2:
        raise ValueError("a matrix must have two modes, and a vector one")
    return compute("mode_product", [tensor, matrix], mode=place)["values"]


def unfold(tensor: ArrayLike, mode: int | str) -> Array:
    """Unfolds `tensor` into a matrix with a row for each index of `mode`.

    The columns run through the other modes in order, the last one fastest, as in TensorLy.

    Examples
    --------
    >>> polyad.unfold(np.ones((2, 3, 4)), 1).shape
    (3, 8)
    """
    return compute("unfold", [tensor], mode=_place(tensor, mode))["values"]


def khatri_rao(matrices: Sequence[ArrayLike]) -> Array:
    """Returns the Khatri-Rao product: column `r` is the Kronecker product of all columns `r`.

    Examples
    --------
    >>> polyad.khatri_rao([np.ones((2, 5)), np.ones((3, 5))]).shape
    (6, 5)
    """
    if any(np.ndim(matrix) != 2 for matrix in matrices):
        raise ValueError("a matrix must have two modes")
    return compute("khatri_rao", matrices)["values"]
