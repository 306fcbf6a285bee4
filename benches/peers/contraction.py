"""Times Polyad and opt_einsum in turn on closed tensor networks: search and contraction together.

Usage: python benches/peers/contraction.py [NETWORK ...]
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import opt_einsum

ROOT = Path(__file__).resolve().parents[2]
THREADS = "2"
REPEATS = 3
# A step of the peer holds its operand, a transposed copy and its result.
COPIES = 3

Edges = list[tuple[int, int]]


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


# The edges, and the size of each.
NETWORKS = {
    "grid4": (grid(4), 2),
    "ring50": ([(v, (v + 1) % 50) for v in range(50)], 256),
    "grid10": (grid(10), 4),
    "grid20": (grid(20), 2),
    "cubic100": (cubic(100), 2),
    "cubic150": (cubic(150), 2),
}


def run_ours(arrays: dict[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        for key, array in arrays.items():
            np.save(Path(folder) / key, array)
        command = ["cargo", "run", "--quiet", "--release", "-p", "polyad-benches", "--"]
        return json.loads(subprocess.check_output([*command, "contraction", folder], cwd=ROOT))


def compare(name: str) -> str:
    edges, states = NETWORKS[name]
    vertices = range(max(map(max, edges)) + 1)
    indices = [[i for i, ends in enumerate(edges) if v in ends] for v in vertices]
    rng = np.random.default_rng(1)
    # At this scale the value is near 1.
    tensors = [2 * rng.random((states,) * len(own)) / states ** (len(own) / 2) for own in indices]
    entries = np.concatenate([tensor.ravel() for tensor in tensors])
    ours = run_ours({"x": edges, "states": [states], "entries": entries})
    row = f"| {name} | {ours['seconds']:.3g} s"

    terms = ",".join("".join(map(opt_einsum.get_symbol, own)) for own in indices) + "->"
    largest = int(opt_einsum.contract_path(terms, *tensors)[1].largest_intermediate)
    if COPIES * 8 * largest > os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"):
        return f"{row} | does not fit: 2^{math.log2(largest):.0f} entries | | |"
    seconds = math.inf
    for _ in range(REPEATS):
        start = time.perf_counter()
        value = float(opt_einsum.contract(terms, *tensors))
        seconds = min(seconds, time.perf_counter() - start)
    # OpenBLAS's threads spin for a while after their last product.
    time.sleep(0.5)
    gap = abs(ours["error"] / value - 1)
    return f"{row} | {seconds:.3g} s | {seconds / ours['seconds']:.1f} | {gap:.0e} |"


def main() -> None:
    threads = {"OPENBLAS_NUM_THREADS": THREADS, "RAYON_NUM_THREADS": THREADS}
    if not threads.items() <= os.environ.items():
        # OpenBLAS reads its thread count when NumPy is imported.
        sys.exit(subprocess.call([sys.executable, *sys.argv], env=os.environ | threads))
    print("| network | Polyad | opt_einsum | speed-up | relative difference |")
    print("|---|---|---|---|---|")
    for name in sys.argv[1:] or NETWORKS:
        print(compare(name), flush=True)


if __name__ == "__main__":
    main()
