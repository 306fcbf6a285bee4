"""Stein features of the patches of images and signals, and a classifier on them."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeVar

from numpy.typing import ArrayLike

from ._labels import Labelled, LabelledByClasses, LabelledByEither
from ._partitions import partitions

__all__ = ["PatchClassifier", "PatchFeatures"]

Self = TypeVar("Self", bound="Patched")


@dataclass(eq=False, repr=False)
class Patched(Labelled):
    patch_size: int | None = None
    _: KW_ONLY
    n_filters: int | None = None
    grid: int | None = None
    channel_axis: int | str | None = None
    directions: str = "second_order"
    shrinkage: float = 0.1
    random_state: int | None = 0
    verbose: bool = False

    def fit(self: Self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learns the filters from labelled images or signals."""
        return self._fit(**self._labelled(X, y))


@dataclass(eq=False, repr=False)
class PatchFeatures(LabelledByEither, Patched):
    """Convolutional features, whose filters come from the cross-moments of patches and labels.

    `X` is `(n, length)` for signals and `(n, height, width)` for images, with any channels in one
    more axis. Float labels are treated as numbers, and all other labels as classes. A feature is
    the square root of the mean positive or negative response of one filter in one cell of a grid.

    Examples
    --------
    >>> images = np.random.default_rng(0).normal(size=(60, 8, 8))
    >>> model = polyad.PatchFeatures(3, n_filters=4, grid=2).fit(images, np.arange(60) % 2)
    >>> model.transform(images).shape
    (60, 32)
    """

    _name = "patch-features"

    _: KW_ONLY
    as_classes: bool = False

    def _on_dask(self, X: Any, y: Any) -> None:
        partitions(X, y)
        self.fit(*self._search_sample(X, y))


@dataclass(eq=False, repr=False)
class PatchClassifier(LabelledByClasses, Patched):
    """A classifier of images or signals, by ridge regression on `PatchFeatures`.

    The fit works on blocks of samples, and never holds the features of all samples in memory.

    Examples
    --------
    >>> signals = np.sin(np.outer([1, 2] * 20, np.arange(30)) + np.arange(40)[:, None])
    >>> polyad.PatchClassifier().fit(signals, ["slow", "fast"] * 20).predict(signals[:2]).tolist()
    ['slow', 'fast']
    """

    _name = "patch-classifier"

    _: KW_ONLY
    alpha: float | None = None
