"""Everyday estimators at a tall and a wide shape, and default fits beside ones with more given."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from jobs import Arrays, Job, kos, noisy, pines, planted
from tuned_numpy import Array

TALL = (100_000, 100)
# This is 24 MB, and a matrix of its columns by its columns would be 7.2 GB.
VERY_WIDE = (100, 30_000)

Draw = Callable[[np.random.Generator, int, int], Arrays]


def spectrum(rng: np.random.Generator, rows: int, columns: int) -> Arrays:
    """Fifty directions of falling variance, and white noise."""
    scores = rng.standard_normal((rows, 50)) / np.arange(1, 51) ** 0.5
    return {"x": scores @ rng.standard_normal((50, columns)) + rng.standard_normal((rows, columns))}


def sources(rng: np.random.Generator, rows: int, columns: int) -> Arrays:
    truth = rng.laplace(size=(rows, 5))
    x = truth @ rng.standard_normal((5, columns)) + 0.1 * rng.standard_normal((rows, columns))
    return {"x": x, "truth": truth}


def clusters(rng: np.random.Generator, rows: int, columns: int) -> Arrays:
    means = 0.5 * rng.standard_normal((5, columns))
    classes = rng.integers(5, size=rows)
    return {"x": means[classes] + rng.standard_normal((rows, columns)), "y": classes.astype(float)}


def held_out(x: Array, y: Array, rows: int) -> Arrays:
    return {"x": x[:rows], "y": y[:rows], "x_test": x[rows:], "y_test": y[rows:]}


def views(rng: np.random.Generator, rows: int, columns: int) -> Arrays:
    """Two causes drive `x` and the 20 columns of `y`."""
    causes = rng.standard_normal((rows + 200, 2))

    def view(size: int) -> Array:
        return causes @ rng.standard_normal((2, size)) + rng.standard_normal((len(causes), size))

    return held_out(view(columns), view(20), rows)


def linear(responses: int) -> Draw:
    def draw(rng: np.random.Generator, rows: int, columns: int) -> Arrays:
        x = spectrum(rng, rows + 200, columns)["x"]
        y = x @ rng.standard_normal((columns, responses)) / columns**0.5
        return held_out(x, y + rng.standard_normal(y.shape), rows)

    return draw


def beside_sklearn(
    title: str, draw: Draw, shapes: list[tuple[int, int]], slack: float, **options: Any
) -> list[Job]:
    def job(rows: int, columns: int) -> Job:
        return Job(
            f"shape-{options['method']}-{rows}x{columns}",
            f"{title}, {rows}×{columns}",
            lambda rng: draw(rng, rows, columns),
            options,
            {"scikit-learn": 1},
            slack=slack,
        )

    return [job(*shape) for shape in shapes]


def pines_to(error: float, nonnegative: bool, sweeps: int) -> Job:
    """Polyad must end within 0.1% of `error`, the least known.

    TensorLy stalls above that. It gets the `sweeps` that bring it within 0.1% of where it stalls.
    """
    return Job(
        "default-cp" + "-nonnegative" * nonnegative,
        f"Default {'non-negative ' * nonnegative}CP, Indian Pines, rank 16",
        lambda _: {"x": pines()},
        {"method": "default_cp", "rank": 16, "nonnegative": nonnegative, "sweeps": sweeps},
        {"TensorLy": 10},
        bound=1.001 * error,
    )


SHAPES = [
    *beside_sklearn(
        "PCA(20)", spectrum, [(3000, 4000), TALL, VERY_WIDE], 1e-4, method="pca", rank=20
    ),
    # Two estimates from one sample differ by chance, so these have more slack.
    *beside_sklearn("ICA(5)", sources, [(300, 2000), TALL, VERY_WIDE], 1e-2, method="ica", rank=5),
    *beside_sklearn(
        "5 Gaussians", clusters, [(1000, 2000), TALL, VERY_WIDE], 1e-4, method="mixture", rank=5
    ),
    *beside_sklearn("CCA(2)", views, [(200, 2000), TALL, VERY_WIDE], 1e-2, method="cca", rank=2),
    *beside_sklearn("Ridge, chosen", linear(1), [(200, 50_000), TALL], 1e-2, method="ridge_cv"),
    *beside_sklearn(
        "Ridge to 100 responses",
        linear(100),
        [(5000, 2000), (2000, 2100), TALL],
        1e-4,
        method="ridge",
    ),
    Job(
        "default-tucker",
        "Tucker with no ranks, 2000×50×50",
        lambda rng: {"x": noisy(rng, planted(rng, (2000, 50, 50), (10, 10, 10)))},
        {"method": "tucker", "ranks": None, "hooi": True},
        {"Polyad, ranks given": 1 / 5},
        twin={"ranks": (10, 10, 10)},
    ),
    pines_to(0.06491, False, 600),
    pines_to(0.06913, True, 1000),
    Job(
        "default-lda",
        "LDA, KOS, 100 topics",
        kos,
        {"method": "lda", "topics": 100},
        {"Polyad, 10 topics": 1 / 15},
        twin={"topics": 10},
    ),
]
