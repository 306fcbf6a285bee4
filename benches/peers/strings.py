"""Times Polyad and scikit-splearn in turn on PAutomaC problems, at the same rank.

Usage: POLYAD_DATA=DIR python benches/peers/strings.py
"""

import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np
from splearn import Spectral
from splearn.datasets.base import load_data_sample

ROOT = Path(__file__).resolve().parents[2]
# The rank, and the longest context of the peer.
PROBLEMS = {1: (30, 4), 3: (25, 4), 12: (12, 3), 26: (70, 4)}


def compare(number: int, rank: int, length: int) -> str:
    problem = Path(os.environ["POLYAD_DATA"]).resolve() / "pautomac" / f"{number}.pautomac"
    command = ["cargo", "run", "--quiet", "--release", "-p", "polyad-benches", "--", "wa"]
    ours = json.loads(subprocess.check_output([*command, str(problem), str(rank)], cwd=ROOT))

    train, test = (load_data_sample(f"{problem}.{part}").data for part in ("train", "test"))
    peer = Spectral(rank=rank, lrows=length, lcolumns=length, version="factor", mode_quiet=True)
    start = time.perf_counter()
    peer.set_params(partial=True, sparse=True).fit(train)
    seconds = time.perf_counter() - start
    target, values = np.loadtxt(f"{problem}_solution.txt")[1:], np.abs(peer.predict(test))
    score = np.exp(-target @ np.log(np.maximum(values / values.sum(), 1e-300)))
    return (
        f"| {number} | {ours['seconds']:.3f} s | {seconds:.2f} s "
        f"| {seconds / ours['seconds']:.0f} | {ours['error']:.4f} | {score:.4f} |"
    )


if __name__ == "__main__":
    print("| problem | Polyad | scikit-splearn | speed-up | Polyad's score | its score |")
    print("|---|---|---|---|---|---|")
    for number, (rank, length) in PROBLEMS.items():
        print(compare(number, rank, length), flush=True)
