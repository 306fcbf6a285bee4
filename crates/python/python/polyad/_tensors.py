"""Products of tensors, in the layout and the order of TensorLy."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, floats, numbered
from ._base import send


def _operands(first: ArrayLike | None, matrices: Sequence[ArrayLike]) -> dict[str, Array]:
    if any(np.ndim(matrix) != 2 for matrix in matrices):
        raise ValueError("a matrix must have two modes")
    arrays = [floats(array) for array in ([] if first is None else [first]) + list(matrices)]
    return numbered("x", arrays, np.result_type(np.float32, *arrays))


def mode_product(tensor: ArrayLike, matrix: ArrayLike, mode: int) -> Array:
    """`y[.., j, ..] = sum over i of matrix[j, i] * tensor[.., i, ..]`, along `mode`."""
    return send(None, "mode_product", {"mode": mode}, **_operands(tensor, [matrix]))


def unfold(tensor: ArrayLike, mode: int) -> Array:
    """The matrix with a row for each index of `mode`, and the other modes in order."""
    return send(None, "unfold", {"mode": mode}, **_operands(tensor, []))


def khatri_rao(matrices: Sequence[ArrayLike]) -> Array:
    """The Kronecker products of the matching columns."""
    return send(None, "khatri_rao", {}, **_operands(None, matrices))
