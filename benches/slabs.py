"""Fits Tucker and CP to a file of 6 GB: in memory, under a limit of 1 GB, and on Dask.

Usage: python benches/slabs.py COMMAND [SLICES]

COMMAND is the path of `polyad`. The file has 1500 slices of 4 MB, and lies in the temporary folder.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import polyad
import polyad.dask
from distributed import Client, LocalCluster

SLICE, CHUNK, LIMIT, WORKERS = (1000, 500), (50, 250, 250), 10**9, 2
# The fits have a third of the planted components, so that they leave more than noise.
PLANTED, DECAY, NOISE, RANK = 30, 0.85, 0.1, 10
FITS = {
    "Tucker": (["tucker", "--ranks", str(RANK)], polyad.Tucker(RANK)),
    "CP": (["cp", "--rank", str(RANK)], polyad.CP(RANK)),
}


def write(path: Path, slices: int) -> None:
    """Components of falling weight, under uniform noise whose norm is `NOISE` times theirs."""
    rng = np.random.default_rng(0)
    weights = DECAY ** np.arange(PLANTED)
    first, second, third = (rng.standard_normal((size, PLANTED)) for size in (slices, *SLICE))
    width = NOISE * np.linalg.norm(weights) * np.sqrt(12)
    header = {"descr": "<f8", "fortran_order": False, "shape": (slices, *SLICE)}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for row in first * weights:
            ((second * row) @ third.T + width * (rng.random(SLICE) - 0.5)).tofile(file)


def by_command(line: list[str], limit: int | None) -> tuple[dict[str, Any], float]:
    """The report of the command under `ulimit -v`, and its peak of memory in MB."""
    cap = f"ulimit -v {limit // 1024}; " if limit else ""
    shell = ["sh", "-c", f'{cap}exec "$@"', "sh"]
    with subprocess.Popen(shell + line, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        report = json.load(process.stdout)
        return report, os.wait4(process.pid, 0)[2].ru_maxrss / 1000


def read_chunk(path: Path, block_info: Any) -> Any:
    spans = block_info[None]["array-location"]
    return np.array(np.load(path, mmap_mode="r")[tuple(slice(*span) for span in spans)])


def on_dask(estimator: Any, path: Path) -> tuple[dict[str, Any], float]:
    """The report of a fit on a local cluster, and the sum of the workers' peaks in MB."""
    chunks = da.core.normalize_chunks(CHUNK, np.load(path, mmap_mode="r").shape)
    x = da.map_blocks(read_chunk, path, chunks=chunks, dtype=float, meta=np.empty([0] * 3))
    cluster = LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        memory_limit=LIMIT // WORKERS,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        env={"RAYON_NUM_THREADS": "1"},
    )
    with cluster, Client(cluster) as client:
        report = polyad.dask.fit(estimator, x).report_
        peaks = client.run(lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return report, sum(peaks.values()) / 1000


def main(command: str, slices: str = "1500") -> None:
    print("| Fit | Where | Error | That of the mean | Passes | Time | Peak |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "x.npy")
        write(path, int(slices))
        for name, (words, estimator) in FITS.items():
            line = [command, "fit", *words, str(path), "--json", "--threads", "2"]
            line += ["-o", str(path.with_suffix(".polyad"))]
            errors = []
            for where in ["In memory", "Under 1 GB", "Dask"]:
                start = time.perf_counter()
                if where == "Dask":
                    report, peak = on_dask(estimator, path)
                else:
                    report, peak = by_command(line, None if where == "In memory" else LIMIT)
                errors.append(report["error"])
                print(
                    f"| {name} | {where} | {report['error']:.6f} | {report['baseline_error']:.3f} "
                    f"| {report.get('passes') or ''} | {time.perf_counter() - start:.0f} s "
                    f"| {peak:.0f} MB |",
                    flush=True,
                )
            if max(errors) > 1.01 * errors[0]:
                sys.exit(f"{name} in slabs is more than 1% worse than in memory")


if __name__ == "__main__":
    main(*sys.argv[1:])
