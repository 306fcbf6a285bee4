"""Fits HOLRR on a local Dask cluster, from four times as much data as its workers may hold.

Usage: python benches/cluster.py [WORKERS ...]
"""

import sys
import time
from typing import Any

import dask.array as da
import numpy as np
import polyad
import polyad.dask
from distributed import Client, LocalCluster

SAMPLES, ROWS, INPUTS, RESPONSE = 200_000, 1000, 20, (32, 32, 4)
NOISE = 1.0


def responses(x: Any, block_id: tuple[int, ...]) -> Any:
    """One input drives one pattern, under uniform noise of deviation `NOISE`."""
    pattern = np.einsum("i,j,k->ijk", *(np.cos(np.arange(size)) for size in RESPONSE))
    y = np.random.default_rng(block_id[0]).random((len(x), *RESPONSE))
    y -= 0.5
    y *= NOISE * np.sqrt(12)
    for sample, weight in zip(y, x[:, 0], strict=True):
        sample += weight * pattern
    return y


def run(workers: int) -> str:
    x = da.random.default_rng(0).standard_normal((SAMPLES, INPUTS), chunks=(ROWS, INPUTS))
    chunks = (ROWS, *RESPONSE)
    y = x.map_blocks(responses, dtype=float, chunks=chunks, new_axis=[2, 3], meta=np.empty([0] * 4))
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        memory_limit=y.nbytes // (4 * workers),
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        env={"RAYON_NUM_THREADS": "1"},
    )
    with cluster, Client(cluster) as client:
        client.run(lambda: polyad.dask.__name__)
        start = time.perf_counter()
        model = polyad.dask.fit(polyad.HOLRR([1, 1, 1, 1]), x, y)
        seconds = time.perf_counter() - start
        sent = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
    fresh = np.random.default_rng(1).standard_normal((ROWS, INPUTS))
    truth = responses(fresh, (SAMPLES,))
    rmse, baseline = (
        np.sqrt(np.mean((truth - guess) ** 2)) for guess in (model.predict(fresh), model.intercept_)
    )
    return (
        f"| {workers} | {y.nbytes / 1e9:.1f} GB | {seconds:.1f} s "
        f"| {sum(sent.values()) / 1e6:.0f} MB | {rmse:.4f} | {baseline:.4f} |"
    )


if __name__ == "__main__":
    print("| Workers | Data | Time | Sent by workers | Test RMSE | That of the mean |")
    print("|---|---|---|---|---|---|")
    for count in map(int, sys.argv[1:] or (1, 2, 4)):
        print(run(count), flush=True)
