"""A peer's side of a job: prints its time, its peak memory and the error of its answer as JSON.

Usage: python peer.py PEER FOLDER. Peers are imported late, as no one environment has them all.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import sklearn_peer
import tuned_numpy as tuned
from sklearn_peer import Run
from tuned_numpy import Array, Ranks

# Runs are repeated until they have taken this long.
SECONDS = 1.0


class Sweep(NamedTuple):
    """What a fit returns if its fastest sweep counts, rather than its whole time."""

    seconds: float
    error: float


def rms(x: Array) -> float:
    return float(np.linalg.norm(x) / np.sqrt(x.size))


def product(_: str, x: Array, u: Array, mode: int) -> Run:
    return lambda: tuned.mode_product(x, u, mode), rms


def square(_: str, x: Array, y: Array) -> Run:
    return lambda: x @ y, rms


def holrr(peer: str, x: Array, y: Array, ranks: Ranks, gamma: float | None) -> Run:
    if peer == "Ridge":
        from sklearn.linear_model import Ridge

        # At full rank it fits the noise too, so its training error is no measure of ours.
        flat = y.reshape(len(y), -1)
        return lambda: Ridge(fit_intercept=False).fit(x, flat), lambda _: np.nan
    if gamma is None:
        return lambda: tuned.holrr(x, y, ranks, 1.0), lambda model: rms(y - tuned.predict(model, x))
    return (
        lambda: tuned.kernel_holrr(x, y, ranks, 1.0, gamma),
        lambda model: rms(y - tuned.predict(model, tuned.rbf(x, x, gamma))),
    )


def cp_regression(
    _: str, x: Array, y: Array, test_x: Array, test_y: Array, rank: int, ridge: float | None
) -> Run:
    """With the peer's default ridge, which is on another scale than ours. It cannot choose one."""
    from tensorly.regression import CPRegressor

    return (
        lambda: CPRegressor(rank, random_state=0, verbose=0).fit(x, y),
        lambda model: rms(test_y - model.predict(test_x)),
    )


def tucker(peer: str, x: Array, ranks: Ranks, hooi: bool) -> Run:
    def error(model: Any) -> float:
        return rms(x - tuned.expand(*model)) / rms(x)

    if peer == "NumPy":
        return lambda: tuned.st_hosvd(x, ranks), error
    if peer == "pyttb":
        import pyttb

        tensor = pyttb.tensor(x)
        return (
            lambda: pyttb.hosvd(tensor, 0, verbosity=0, ranks=list(ranks)),
            lambda model: error((model.core.data, model.factor_matrices)),
        )
    from tensorly import decomposition

    svd = "randomized_svd" if "randomized" in peer else "truncated_svd"
    return lambda: decomposition.tucker(x, ranks, svd=svd, random_state=0), error


def nonnegative_tucker(_: str, x: Array, ranks: Ranks) -> Run:
    """Hierarchical ALS for 300 sweeps. The peer's default of 100 stops short of its optimum."""
    from tensorly.decomposition import non_negative_tucker_hals

    return (
        lambda: non_negative_tucker_hals(x, list(ranks), n_iter_max=300, random_state=0),
        lambda model: rms(x - tuned.expand(*model)) / rms(x),
    )


def cp(peer: str, x: Array, start: Array, sweeps: int) -> Run:
    def factors() -> list[Array]:
        return np.split(start.copy(), np.cumsum(x.shape[:-1]))

    def error(weights: Any, found: Any) -> float:
        return rms(x - tuned.expand_cp([weights * found[0], *found[1:]])) / rms(x)

    rank = start.shape[1]
    if peer == "NumPy":
        return lambda: tuned.cp_als(x, factors(), sweeps), lambda model: error(1, model)
    if peer == "pyttb":
        import pyttb

        tensor = pyttb.tensor(x)
        return (
            lambda: pyttb.cp_als(
                tensor, rank, 0, sweeps, init=pyttb.ktensor(factors()), printitn=0
            ),
            lambda fit: error(fit[0].weights, fit[0].factor_matrices),
        )
    from tensorly.decomposition import parafac

    return (
        lambda: parafac(x, rank, sweeps, init=(np.ones(rank), factors()), tol=0),
        lambda model: error(*model),
    )


def default_cp(_: str, x: Array, rank: int, nonnegative: bool, sweeps: int) -> Run:
    """The peer's fastest setting that we know, for a given number of sweeps."""
    from tensorly.decomposition import non_negative_parafac_hals, parafac

    def fit() -> Any:
        if nonnegative:
            return non_negative_parafac_hals(x, rank, sweeps, "random", tol=1e-300, random_state=0)
        return parafac(x, rank, sweeps, tol=1e-300, linesearch=True, random_state=0)

    return fit, lambda model: rms(x - model.to_tensor()) / rms(x)


def sweep(_: str, at: Any, counts: Array, start: Array, shape: Ranks, sweeps: int) -> Run:
    """GenTen's own clock times the sweeps of its CP-ALS. The first, which sorts, does not count."""
    import pygenten

    tensor = pygenten.Sptensor(tuple(shape), at, counts)
    factors = np.split(start, np.cumsum(shape[:-1]))

    def fit() -> Sweep:
        init = pygenten.Ktensor(np.ones(start.shape[1]), factors)
        *_, history = pygenten.cp_als(tensor, init=init, maxiters=sweeps, tol=1e-300, printitn=0)
        steps = [history[i] for i in range(history.size())]
        ends = {step.iteration: step.cum_time for step in steps}
        return Sweep(min(ends[i + 1] - ends[i] for i in range(1, sweeps)), 1 - steps[-1].fit)

    return fit, lambda result: result.error


def poisson(_: str, at: Any, counts: Array, shape: Ranks, rank: int) -> Run:
    """Twenty rounds of multiplicative updates. The error is the mean of -log p of the events."""
    import pyttb

    tensor = pyttb.sptensor(at.astype(int), counts[:, None], tuple(shape))

    def fit() -> Any:
        np.random.seed(0)
        return pyttb.cp_apr(tensor, rank, algorithm="mu", maxiters=20, printitn=0)[0]

    def error(model: Any) -> float:
        factors = model.factor_matrices
        total = np.prod([factor.sum(axis=0) for factor in factors], axis=0) @ model.weights
        rows = [factor[index] for factor, index in zip(factors, at.T, strict=True)]
        shares = np.prod(rows, axis=0) @ model.weights / total
        return float(-np.average(np.log(shares), weights=counts))

    return fit, error


def parafac2(peer: str, x: Array, lengths: Ranks, rank: int, nonnegative: bool) -> Run:
    """One start, with the peer's default settings."""
    slices = np.split(x, np.cumsum(lengths[:-1]))

    def error(found: list[Array]) -> float:
        return rms(x - np.concatenate(found)) / rms(x)

    if peer == "MatCoupLy":
        from matcouply.decomposition import parafac2_aoadmm

        return (
            lambda: parafac2_aoadmm(slices, rank, non_negative=nonnegative, random_state=0),
            lambda model: error(model.to_matrices()),
        )
    from tensorly import decomposition
    from tensorly.parafac2_tensor import parafac2_to_slices

    return (
        lambda: decomposition.parafac2(slices, rank, random_state=0),
        lambda model: error(parafac2_to_slices(model)),
    )


def wa(_: str, problem: str, rank: int, length: int) -> Run:
    """The error is the competition's score."""
    from splearn import Spectral
    from splearn.datasets.base import load_data_sample

    train, test = (load_data_sample(f"{problem}.{part}").data for part in ("train", "test"))
    peer = Spectral(rank=rank, lrows=length, lcolumns=length, version="factor", mode_quiet=True)

    def score(model: Any) -> float:
        target, values = np.loadtxt(f"{problem}_solution.txt")[1:], np.abs(model.predict(test))
        return float(np.exp(-target @ np.log(np.maximum(values / values.sum(), 1e-300))))

    return lambda: peer.set_params(partial=True, sparse=True).fit(train), score


def lda(_: str, x: Array, topics: int) -> Run:
    """The error is the perplexity of alternate tokens of held-out documents."""
    from scipy.sparse import csr_matrix
    from sklearn.decomposition import LatentDirichletAllocation

    is_held = np.arange(len(x)) % 5 == 0
    train, test = csr_matrix(x[~is_held]), x[is_held]
    seen = np.diff((test.cumsum(axis=1) + 1) // 2, prepend=0)
    unigram = np.ravel(train.sum(axis=0)) + 0.5

    def perplexity(model: Any) -> float:
        words = model.components_ / model.components_.sum(axis=1, keepdims=True)
        shares = model.transform(seen) @ (0.98 * words + 0.02 * unigram / unigram.sum())
        return float(np.exp(-np.average(np.log(shares), weights=test - seen)))

    peer = LatentDirichletAllocation(topics, max_iter=30, random_state=0)
    return lambda: peer.fit(train), perplexity


def gmm(_: str, x: Array) -> Run:
    """Ten starts. The error is the mean of -log p."""
    from sklearn.mixture import GaussianMixture

    mixture = GaussianMixture(30, covariance_type="spherical", n_init=10, random_state=0)
    return lambda: mixture.fit(x), lambda model: -model.score(x)


def stein(_: str, x: Array, y: Array) -> Run:
    """Logistic regression on the pixels."""
    from sklearn.linear_model import LogisticRegression

    return lambda: LogisticRegression().fit(x, y), lambda model: 1 - model.score(x, y)


def contraction(_: str, x: Array, entries: Array, states: int) -> Run:
    """The value takes the place of the error."""
    import opt_einsum

    indices = [np.flatnonzero((x == v).any(axis=1)) for v in range(int(x.max()) + 1)]
    flat = np.split(entries, np.cumsum([states ** len(own) for own in indices])[:-1])
    tensors = [part.reshape([states] * len(own)) for part, own in zip(flat, indices, strict=True)]
    terms = ",".join("".join(map(opt_einsum.get_symbol, own)) for own in indices) + "->"
    return lambda: opt_einsum.contract(terms, *tensors), float


def peak_bytes() -> int | None:
    """Only Linux tells."""
    status = Path("/proc/self/status")
    return 1024 * int(status.read_text().split("VmHWM:")[1].split()[0]) if status.exists() else None


def main(peer: str, folder: Path) -> None:
    options = json.loads((folder / "job.json").read_text())
    arrays = {path.stem: np.load(path) for path in folder.glob("*.npy")}
    methods = globals() | vars(sklearn_peer)
    fit, error = methods[options.pop("method")](peer, **arrays, **options)
    times: list[float] = []
    while sum(times) < SECONDS:
        start = time.perf_counter()
        model = fit()
        times.append(time.perf_counter() - start)
    seconds = model.seconds if isinstance(model, Sweep) else min(times)
    print(json.dumps({"seconds": seconds, "peak_bytes": peak_bytes(), "error": error(model)}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
