"""Stein features of the patches of images and signals, and a classifier on them."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import floats
from ._base import Transformer
from ._labels import Labelled, LabelledByClasses, LabelledByEither

Self = TypeVar("Self", bound="Patched")


class Patched(Labelled):
    channel_axis: int | None

    def fit(self: Self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learns the filters from labelled images or signals."""
        x, metadata, labels = self._labelled(X, y)
        axis: Any = self.channel_axis
        mode = axis + x.ndim if isinstance(axis, int | np.integer) and -x.ndim <= axis < 0 else axis
        return self._fit(metadata, x=floats(x, np.float64), channel_mode=mode, **labels)


class PatchFeatures(LabelledByEither, Patched, Transformer):
    """Convolutional features, whose filters come from the cross-moments of patches and labels.

    `X` is `(n, length)` for signals and `(n, height, width)` for images, with any channels in one
    more axis. Labels that are floats are numbers, and any others are classes. A feature is the root
    of the mean positive or negative response of one filter in one cell of a grid.

    Parameters
    ----------
    patch_size : int, optional
        The side of a patch. By default about a quarter of each side, from 3 to 7 for images and to
        25 for signals.
    n_filters : int, optional
        By default 32, or as many as differ.
    grid : int, optional
        The cells along each side. With 1, the place of a pattern is forgotten. By default up to 6,
        or 1 if that predicts better.
    channel_axis : int, optional
        1 or -1. By default the last of four axes, unless the shape is like `(n, 3, 32, 32)`; of
        three axes, one that has at most 4 entries where the other has four times as many.
    directions : {"second_order", "random"}
        Random filters are the baseline.
    shrinkage : float
        How far the whitening of the patches moves each variance to their mean, from 0 to 1.

    Attributes
    ----------
    filters_ : array of shape (n_filters_, *patch_shape_, channels)
        The weights on a patch less the median of each channel, the strongest filter first.
    n_components_, n_filters_, patch_shape_, grid_shape_, channel_axis_
        The number of features, and what was given or followed from the shape of `X`.
    """

    _method, _kinds = "patch_features", ("patch-features",)

    def __init__(
        self,
        patch_size: int | None = None,
        *,
        n_filters: int | None = None,
        grid: int | None = None,
        channel_axis: int | None = None,
        directions: str = "second_order",
        shrinkage: float = 0.1,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.patch_size = patch_size
        self.n_filters = n_filters
        self.grid = grid
        self.channel_axis = channel_axis
        self.directions = directions
        self.shrinkage = shrinkage
        self.random_state = random_state
        self.verbose = verbose


class PatchClassifier(LabelledByClasses, Patched):
    """Ridge regression on `PatchFeatures`, which never holds the features of all samples.

    It has the parameters and attributes of `PatchFeatures`, and `classes_`. `alpha` is the ridge,
    as a share of the features' mean variance; by default generalised cross-validation chooses it,
    and `alpha_` tells it.
    """

    _method, _kinds = "patch_classifier", ("patch-classifier",)

    def __init__(
        self,
        patch_size: int | None = None,
        *,
        n_filters: int | None = None,
        grid: int | None = None,
        channel_axis: int | None = None,
        directions: str = "second_order",
        shrinkage: float = 0.1,
        alpha: float | None = None,
        random_state: int | None = 0,
        verbose: bool = False,
    ) -> None:
        self.patch_size = patch_size
        self.n_filters = n_filters
        self.grid = grid
        self.channel_axis = channel_axis
        self.directions = directions
        self.shrinkage = shrinkage
        self.alpha = alpha
        self.random_state = random_state
        self.verbose = verbose
