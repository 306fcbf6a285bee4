"""The jobs: their arrays, their options, and the peers with the speed-up that we aim at."""

from __future__ import annotations

import csv
import gzip
import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tuned_numpy import Array, Ranks, expand, expand_cp, mode_order, mode_product

DATA = Path(os.environ.get("POLYAD_DATA", Path(__file__).parents[2] / "target/data")).resolve()
SWEEPS = 30
ENTRIES = 10_000_000

Arrays = dict[str, Array]
Edges = list[tuple[int, int]]


@dataclass
class Job:
    name: str
    title: str
    # Raises `FileNotFoundError` if it needs real data that is not there.
    arrays: Callable[[np.random.Generator], Arrays]
    # The `method` and its parameters, as both sides read them.
    options: dict[str, Any]
    aims: dict[str, float]
    # Those of the usual algorithm, and the factor on them when mode 0 is ten times as long.
    flops: float | None = None
    growth: float | None = None
    # A sparse job's arrays with a tenth of the entries, in the same shape.
    tenth: Callable[[Arrays], Arrays] | None = None
    # The share by which our error may be the worse one, or else the most that it may be.
    slack: float = 1e-4
    bound: float | None = None
    # If the peer is Polyad itself, the options in which it differs.
    twin: dict[str, Any] | None = None


def planted(rng: np.random.Generator, shape: Ranks, ranks: Ranks) -> Array:
    factors = [rng.standard_normal(sizes) for sizes in zip(shape, ranks, strict=True)]
    return expand(rng.standard_normal(ranks), factors)


def noisy(rng: np.random.Generator, x: Array) -> Array:
    """Unit variance, and 10% noise."""
    x = np.ascontiguousarray(x)
    x /= x.std()
    for block in x:
        block += 0.1 * rng.standard_normal(block.shape)
    return x


def times(shape: Ranks) -> str:
    is_cube = len(set(shape)) == 1
    return f"{shape[0]}{'  ²³⁴⁵⁶'[len(shape)]}" if is_cube else "×".join(map(str, shape))


def pines() -> Array:
    return np.ascontiguousarray(np.load(DATA / "tensors/Indian_pines_corrected.npy"), float)


def product(mode: int) -> Job:
    return Job(
        f"product-{mode}",
        f"300³ times 16×300, mode {mode}",
        lambda rng: {"x": rng.random((300,) * 3), "u": rng.standard_normal((16, 300))},
        {"method": "product", "mode": mode},
        {"NumPy": 1.2},
        2 * 16 * 300**3,
        10 if mode else None,
    )


def square(size: int) -> Job:
    return Job(
        "square",
        f"Product of two {size}×{size} matrices",
        lambda rng: {name: rng.standard_normal((size, size)) for name in "xy"},
        {"method": "square"},
        {"OpenBLAS": 0.95},
        2 * size**3,
    )


def holrr(
    name: str, samples: int, shape: Ranks, ranks: Ranks, gamma: float | None, aims: dict[str, float]
) -> Job:
    """`shape` is that of the coefficients."""

    def arrays(rng: np.random.Generator) -> Arrays:
        x = rng.standard_normal((samples, shape[0]))
        y = mode_product(planted(rng, shape, ranks), np.tanh(x) if gamma else x, 0)
        return {"x": x, "y": noisy(rng, y)}

    def flops(n: int) -> float:
        solving = n * (n + 2 * math.prod(shape[1:])) if gamma else 2 * n * shape[0]
        return (solving + n * sum(shape[1:])) * math.prod(shape[1:]) + (n**3 / 3 if gamma else 0)

    title = f"{'RBF ' * bool(gamma)}HOLRR, N = {samples}, {shape[0]} to {times(shape[1:])}"
    options = {"method": "holrr", "ranks": ranks, "gamma": gamma}
    growth = flops(10 * samples) / flops(samples) if samples == 2000 else None
    return Job(name, title, arrays, options, aims, flops(samples), growth)


def cp_regression(name: str, ridge: float | None) -> Job:
    """A weight of rank 2 and unit norm, and noise of 0.1. The error is that on 1000 new images."""

    def arrays(rng: np.random.Generator) -> Arrays:
        weight = planted(rng, (32, 32), (2, 2))
        x = rng.standard_normal((1300, 32, 32))
        y = np.tensordot(x, weight / np.linalg.norm(weight)) + 0.1 * rng.standard_normal(1300)
        return {"x": x[:300], "y": y[:300], "test_x": x[300:], "test_y": y[300:]}

    title = f"CP regression, N = 300, 32², rank 2, ridge {'given' if ridge else 'chosen'}"
    options = {"method": "cp_regression", "rank": 2, "ridge": ridge}
    return Job(name, title, arrays, options, {"TensorLy": 10})


def tucker(
    name: str, shape: Ranks, ranks: Ranks, aims: dict[str, float], hooi: bool = False
) -> Job:
    def arrays(rng: np.random.Generator) -> Arrays:
        return {"x": pines() if "pines" in name else noisy(rng, planted(rng, shape, ranks))}

    flops, size = 0.0, float(math.prod(shape))
    for length, rank in ((shape[mode], ranks[mode]) for mode in mode_order(shape, ranks)):
        flops += size * (min(length, size / length) + 2 * rank)
        size *= rank / length
    what = "Indian Pines" if "pines" in name else times(shape)
    title = f"{'Default Tucker' if hooi else 'ST-HOSVD'}, {what} to {times(ranks)}"
    options = {"method": "tucker", "ranks": ranks, "hooi": hooi}
    growth = 10 if name == "tucker" else None
    return Job(name, title, arrays, options, aims, None if hooi else flops, growth)


def nonnegative_tucker() -> Job:
    """Oslo's trips by station, day of the week and hour."""

    def arrays(_: np.random.Generator) -> Arrays:
        from scipy.io import netcdf_file

        with netcdf_file(DATA / "bikes/oslo_bike.nc4", mmap=False) as file:
            return {"x": file.variables["Bike trips"][:].sum(axis=(1, 2), dtype=float)}

    title = "Non-negative Tucker, Oslo's bikes to 6×2×5"
    options = {"method": "nonnegative_tucker", "ranks": (6, 2, 5)}
    return Job("multiway-tucker", title, arrays, options, {"TensorLy": 10})


def cp(name: str, shape: Ranks, rank: int, aims: dict[str, float]) -> Job:
    """All start from the same factors, and so should end at the same error."""

    def arrays(rng: np.random.Generator) -> Arrays:
        truth, start = ([rng.standard_normal((size, rank)) for size in shape] for _ in range(2))
        x = pines() if "pines" in name else noisy(rng, expand_cp(truth))
        return {"x": x, "start": np.concatenate(start)}

    title = f"CP-ALS, {'Indian Pines' if 'pines' in name else times(shape)}, rank {rank}"
    flops, growth = 4 * SWEEPS * rank * math.prod(shape), 10 if name == "cp" else None
    return Job(name, title, arrays, {"method": "cp", "sweeps": SWEEPS}, aims, flops, growth)


def counted(events: Any) -> Arrays:
    """The distinct rows of `events`, and how often each occurs."""
    shape = events.max(axis=0) + 1
    cells, counts = np.unique(np.ravel_multi_index(events.T, shape), return_counts=True)
    at = np.stack(np.unravel_index(cells, shape), axis=1)
    return {"at": at.astype(np.int32), "counts": counts.astype(float)}


def flights(order: int) -> Any:
    """A row of indices for each flight that has a tail number."""
    with gzip.open(DATA / "flights/flights.csv.gz", "rt") as file:
        rows = [row for row in csv.DictReader(file) if row["tailnum"] != "NA"]
    labels = ([row[mode] for row in rows] for mode in ("date", "tailnum", "dest", "hour")[:order])
    return np.stack([np.unique(column, return_inverse=True)[1] for column in labels], axis=1)


def power_law(rng: np.random.Generator, shape: Ranks) -> Arrays:
    """`ENTRIES` counts. The `k`th most frequent index of a mode has a share like `1/k`."""
    events = ENTRIES + ENTRIES // 4
    ranks = (((size + 1.0) ** rng.random(events)).astype(int) - 1 for size in shape)
    modes = zip(shape, ranks, strict=True)
    found = counted(np.stack([rng.permutation(size)[rank] for size, rank in modes], axis=1))
    is_kept = rng.permutation(len(found["counts"])) < ENTRIES
    assert is_kept.sum() == ENTRIES
    return {name: array[is_kept] for name, array in found.items()}


def sparse_cp(source: str, order: int, rank: int) -> Job:
    """Both start from the same factors, and so should end at the same error."""
    is_real = source == "flights"
    shape = ((365, 4043, 104, 20) if is_real else (100_000, 100_000, 100_000, 1000))[:order]

    def arrays(rng: np.random.Generator) -> Arrays:
        entries = counted(flights(order)) if is_real else power_law(rng, shape)
        return entries | {"start": rng.random((sum(shape), rank))}

    def tenth(whole: Arrays) -> Arrays:
        return {name: whole[name][::10] for name in ("at", "counts")}

    title = f"Sparse sweep, {'flights' if is_real else 'power law'}, order {order}, rank {rank}"
    options = {"method": "sweep", "shape": shape, "sweeps": 5 if is_real else 3 if rank < 64 else 2}
    name = f"sparse-{source}-{order}-{rank}"
    return Job(name, title, arrays, options, {"GenTen": 4}, tenth=None if is_real else tenth)


def poisson() -> Job:
    """Every fifth flight is left out, as in the experiment `flights`."""

    def arrays(_: np.random.Generator) -> Arrays:
        return counted(np.delete(flights(3), np.s_[4::5], axis=0))

    options = {"method": "poisson", "shape": (365, 4043, 104), "rank": 16}
    return Job("sparse-poisson", "Poisson CP, flights, rank 16", arrays, options, {"pyttb": 20})


def parafac2(name: str, peer: str, nonnegative: bool) -> Job:
    """The stations of Oslo, Bergen and Trondheim, one city below the other, by the same hours."""

    def arrays(_: np.random.Generator) -> Arrays:
        cities = np.load(DATA / "bikes/three_cities.npz")
        return {
            "x": np.concatenate([cities[city] for city in ("oslo", "bergen", "trondheim")]) * 1.0
        }

    options = {
        "method": "parafac2",
        "lengths": (259, 106, 69),
        "rank": 4,
        "nonnegative": nonnegative,
    }
    title = f"{'Non-negative ' * nonnegative}PARAFAC2, three cities, rank 4"
    return Job(name, title, arrays, options, {peer: 10})


def wa(number: int, rank: int, length: int) -> Job:
    """`length` is that of the peer's longest context."""
    problem = DATA / f"pautomac/{number}.pautomac"

    def arrays(_: np.random.Generator) -> Arrays:
        Path(f"{problem}.train").stat()
        return {}

    options = {"method": "wa", "problem": str(problem), "rank": rank, "length": length}
    title = f"Spectral WA, PAutomaC {number}, rank {rank}"
    return Job(f"wa-{number}", title, arrays, options, {"scikit-splearn": 20})


def kos(_: np.random.Generator) -> Arrays:
    document, word, count = np.loadtxt(DATA / "kos/docword.kos.txt.gz", int, skiprows=3).T
    x = np.zeros((document.max(), word.max()))
    x[document - 1, word - 1] = count
    return {"x": x}


def mnist(_: np.random.Generator) -> Arrays:
    def read(name: str, header: int) -> Array:
        with gzip.open(DATA / f"mnist/train-{name}-ubyte.gz") as file:
            return np.frombuffer(file.read(), np.uint8, offset=header).astype(float)

    return {"x": read("images-idx3", 16).reshape(-1, 784) / 255, "y": read("labels-idx1", 8)}


def clusters(rng: np.random.Generator) -> Arrays:
    means = rng.standard_normal((30, 100))
    means *= 6 / np.linalg.norm(means, axis=1, keepdims=True)
    x = means[rng.choice(30, 30_000, p=rng.dirichlet([5] * 30))]
    return {"x": x + rng.standard_normal(x.shape)}


def grid(side: int) -> Edges:
    cells = side * side
    across = [(v, v + 1) for v in range(cells) if (v + 1) % side]
    return sorted(across + [(v, v + side) for v in range(cells - side)])


def cubic(size: int) -> Edges:
    """A ring, with chords between the pairs of a shuffle by the Lehmer generator."""
    ends, state = list(range(size)), 1
    for i in range(size - 1, 0, -1):
        state = 48271 * state % (2**31 - 1)
        j = state % (i + 1)
        ends[i], ends[j] = ends[j], ends[i]
    ring = [(v, (v + 1) % size) for v in range(size)]
    return ring + list(zip(ends[::2], ends[1::2], strict=True))


def network(name: str, what: str, edges: Edges, states: int) -> Job:
    """The search for an order counts too."""

    def arrays(rng: np.random.Generator) -> Arrays:
        # At this scale the value is near 1.
        degrees = np.bincount(np.ravel(edges))
        tensors = [2 * rng.random(states**degree) / states ** (degree / 2) for degree in degrees]
        return {"x": np.array(edges, float), "entries": np.concatenate(tensors)}

    options = {"method": "contraction", "states": states}
    return Job(name, f"Contraction of {what}, {states} states", arrays, options, {"opt_einsum": 1})


NUMPY, OTHERS = {"NumPy": 1.0}, {"pyttb": 1.0, "TensorLy": 1.0}
cube = partial(tucker, shape=(300,) * 3, ranks=(20,) * 3)
JOBS = [
    square(1500),
    *map(product, range(3)),
    holrr("holrr", 2000, (200, 64, 64, 8), (20, 10, 10, 4), None, {"NumPy": 1.7, "Ridge": 1}),
    holrr("rbf-holrr", 2000, (50, 16, 16, 4), (20, 8, 8, 3), 0.02, {"NumPy": 1.5}),
    cube("tucker", aims={"NumPy": 1.4, "pyttb": 5}),
    cube("tucker-default", aims={"TensorLy": 50, "TensorLy, randomized": 10}, hooi=True),
    cp("cp", (200,) * 3, 32, {"NumPy": 2.2, "pyttb": 3, "TensorLy": 4.5}),
    wa(1, 30, 4),
    wa(3, 25, 4),
    wa(12, 12, 3),
    wa(26, 70, 4),
    Job("lda", "LDA, KOS, 20 topics", kos, {"method": "lda", "topics": 20}, {"scikit-learn": 50}),
    holrr("holrr-5", 5000, (30, 8, 8, 8, 3), (5, 3, 3, 3, 2), None, NUMPY),
    tucker("tucker-4", (70,) * 4, (8,) * 4, NUMPY),
    tucker("tucker-5", (28,) * 5, (5,) * 5, NUMPY),
    tucker("tucker-6", (16,) * 6, (4,) * 6, NUMPY),
    tucker("tucker-thin", (1000, 1000, 3), (20, 20, 2), NUMPY),
    tucker("tucker-long", (50_000, 20, 20), (10, 5, 5), NUMPY),
    tucker("tucker-small", (20,) * 3, (4,) * 3, NUMPY),
    tucker("tucker-pines", (145, 145, 200), (30, 30, 10), NUMPY),
    nonnegative_tucker(),
    cp("cp-4", (40,) * 4, 16, OTHERS),
    cp("cp-5", (16,) * 5, 8, OTHERS),
    cp("cp-6", (10,) * 6, 8, OTHERS),
    cp("cp-thin", (1000, 1000, 3), 16, NUMPY),
    cp("cp-long", (20_000, 20, 20), 16, NUMPY),
    cp("cp-small", (20,) * 3, 4, NUMPY),
    cp("cp-pines", (145, 145, 200), 16, NUMPY),
    *(
        sparse_cp(source, order, rank)
        for source in ("flights", "power")
        for order in (3, 4)
        for rank in (16, 64)
    ),
    cp_regression("regression-cp", None),
    cp_regression("regression-cp-ridge", 3e-3),
    poisson(),
    parafac2("multiway-parafac2", "TensorLy", False),
    parafac2("multiway-parafac2-nonnegative", "MatCoupLy", True),
    Job("gmm", "30 Gaussians in 100 dimensions", clusters, {"method": "gmm"}, {"scikit-learn": 1}),
    Job("stein", "Stein classifier, MNIST", mnist, {"method": "stein"}, {"scikit-learn": 1}),
    network("ring", "a ring of 50", [(v, (v + 1) % 50) for v in range(50)], 256),
    network("grid", "a 10×10 grid", grid(10), 4),
    network("cubic", "a cubic graph of 100", cubic(100), 2),
]
