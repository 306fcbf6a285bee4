"""Times Polyad and a peer (tuned NumPy or scikit-learn) in turn, on the same arrays and threads.

Usage: python benches/peers/compare.py [JOB ...]
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tuned_numpy as peer
from scipy.sparse import csr_matrix
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from tuned_numpy import Array, Ranks

ROOT = Path(__file__).resolve().parents[2]
THREADS = "2"
ROUNDS = 3
REPEATS = 3


@dataclass
class Job:
    """The input arrays, the peer's fit of them, and the error of that fit."""

    arrays: dict[str, Array]
    fit: Callable[[], Any]
    error: Callable[[Any], float]
    rounds: int = ROUNDS
    repeats: int = REPEATS


def expand(core: Array, factors: list[Array]) -> Array:
    for mode, factor in enumerate(factors):
        core = peer.mode_product(core, factor, mode)
    return core


def planted(rng: np.random.Generator, shape: Ranks, ranks: Ranks) -> Array:
    factors = [rng.standard_normal(sizes) for sizes in zip(shape, ranks, strict=True)]
    return expand(rng.standard_normal(ranks), factors)


def noisy(rng: np.random.Generator, x: Array) -> Array:
    """Unit variance, and 10% noise."""
    return np.ascontiguousarray(x / x.std() + 0.1 * rng.standard_normal(x.shape))


def rms(x: Array) -> float:
    return float(np.linalg.norm(x) / np.sqrt(x.size))


def holrr(rng: np.random.Generator) -> Job:
    ranks = (20, 10, 10, 4)
    x = rng.standard_normal((2000, 200))
    y = noisy(rng, peer.mode_product(planted(rng, (200, 64, 64, 8), ranks), x, 0))
    return Job(
        {"x": x, "y": y},
        lambda: peer.holrr(x, y, ranks, 1.0),
        lambda model: rms(y - peer.predict(model, x)),
    )


def rbf_holrr(rng: np.random.Generator) -> Job:
    ranks, gamma = (20, 8, 8, 3), 0.02
    x = rng.standard_normal((2000, 50))
    y = noisy(rng, peer.mode_product(planted(rng, (50, 16, 16, 4), ranks), np.tanh(x), 0))
    return Job(
        {"x": x, "y": y},
        lambda: peer.kernel_holrr(x, y, ranks, 1.0, gamma),
        lambda model: rms(y - peer.predict(model, peer.rbf(x, x, gamma))),
    )


def tucker(rng: np.random.Generator) -> Job:
    x = noisy(rng, planted(rng, (300,) * 3, (20,) * 3))
    return Job(
        {"x": x},
        lambda: peer.st_hosvd(x, (20,) * 3),
        lambda model: rms(x - expand(*model)) / rms(x),
    )


def cp(rng: np.random.Generator) -> Job:
    def dense(factors: Any) -> Array:
        return np.einsum("ir,jr,kr->ijk", *factors, optimize=True)

    x = noisy(rng, dense(rng.standard_normal((3, 200, 32))))
    return Job(
        {"x": x},
        lambda: peer.cp_als(x, 32, 30),
        lambda model: rms(x - dense(model)) / rms(x),
    )


def stein(_: np.random.Generator) -> Job:
    """300 features and their classifier on MNIST, against logistic regression on the pixels."""

    def read(name: str, header: int) -> Array:
        with gzip.open(data("mnist", f"train-{name}-ubyte.gz")) as file:
            return np.frombuffer(file.read(), np.uint8, offset=header).astype(float)

    x, y = read("images-idx3", 16).reshape(-1, 784) / 255, read("labels-idx1", 8)
    fit = LogisticRegression().fit
    return Job({"x": x, "y": y}, lambda: fit(x, y), lambda model: 1 - model.score(x, y), 1, 1)


def lda(_: np.random.Generator) -> Job:
    """20 topics of KOS. The error is the perplexity of alternate tokens of held-out documents."""
    document, word, count = np.loadtxt(data("kos", "docword.kos.txt.gz"), int, skiprows=3).T
    x = csr_matrix((count, (document - 1, word - 1)))
    is_held = np.arange(x.shape[0]) % 5 == 0
    train, test = x[~is_held], x[is_held].toarray()
    seen = np.diff((test.cumsum(axis=1) + 1) // 2, prepend=0)
    unigram = np.ravel(train.sum(axis=0)) + 0.5

    def perplexity(model: Any) -> float:
        topics = model.components_ / model.components_.sum(axis=1, keepdims=True)
        shares = model.transform(seen) @ (0.98 * topics + 0.02 * unigram / unigram.sum())
        return float(np.exp(-np.average(np.log(shares), weights=test - seen)))

    fit = LatentDirichletAllocation(20, max_iter=30, random_state=0).fit
    return Job({"x": x.toarray().astype(float)}, lambda: fit(train), perplexity, 1, 1)


def gmm(rng: np.random.Generator) -> Job:
    """30 clusters in 100 dimensions. The error is the mean of -log p."""
    means = rng.standard_normal((30, 100))
    means *= 6 / np.linalg.norm(means, axis=1, keepdims=True)
    x = means[rng.choice(30, 30_000, p=rng.dirichlet([5] * 30))]
    x += rng.standard_normal(x.shape)
    fit = GaussianMixture(30, covariance_type="spherical", n_init=10, random_state=0).fit
    return Job({"x": x}, lambda: fit(x), lambda model: -model.score(x), 1, 1)


def data(*names: str) -> Path:
    return Path(os.environ.get("POLYAD_DATA", ROOT / "target" / "data"), *names)


JOBS = {
    "holrr": holrr,
    "rbf-holrr": rbf_holrr,
    "tucker": tucker,
    "tucker-hooi": tucker,
    "cp": cp,
    "stein": stein,
    "lda": lda,
    "gmm": gmm,
}


def time_peer(job: Job) -> tuple[float, Any]:
    start = time.perf_counter()
    model = job.fit()
    return time.perf_counter() - start, model


def run_ours(name: str, folder: str) -> dict[str, Any]:
    command = ["cargo", "run", "--quiet", "--release", "-p", "polyad-benches", "--", name, folder]
    return json.loads(subprocess.check_output(command, cwd=ROOT))


def compare(name: str) -> str:
    job = JOBS[name](np.random.default_rng(1))
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder:
        for key, array in job.arrays.items():
            np.save(Path(folder) / key, array)
        for _ in range(job.rounds):
            ours.append(run_ours(name, folder))
            theirs += [time_peer(job) for _ in range(job.repeats)]
            # OpenBLAS's threads spin for a while after their last product.
            time.sleep(0.5)
    best = min(ours, key=lambda run: run["seconds"])
    seconds, model = min(theirs, key=lambda run: run[0])
    peak = max(run["peak_bytes"] or np.nan for run in ours)
    size = sum(array.nbytes for array in job.arrays.values())
    return (
        f"| {name} | {best['seconds']:.3f} s | {seconds:.3f} s "
        f"| {seconds / best['seconds']:.2f} | {peak / size:.2f} "
        f"| {best['error']:.6f} | {job.error(model):.6f} |"
    )


def main() -> None:
    threads = {"OPENBLAS_NUM_THREADS": THREADS, "RAYON_NUM_THREADS": THREADS}
    if not threads.items() <= os.environ.items():
        # OpenBLAS reads its thread count when NumPy is imported.
        sys.exit(subprocess.call([sys.executable, *sys.argv], env=os.environ | threads))
    print("| job | Polyad | peer | speed-up | peak / input | Polyad's error | the peer's |")
    print("|---|---|---|---|---|---|---|")
    for name in sys.argv[1:] or JOBS:
        print(compare(name), flush=True)


if __name__ == "__main__":
    main()
