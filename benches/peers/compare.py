"""Runs Polyad and its peers in turn, each in a process of its own, and prints Markdown tables.

`cargo xtask bench-peers` installs the peers and calls this.
"""

import argparse
import fnmatch
import json
import math
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import chart
import numpy as np
from jobs import ENTRIES, JOBS, Arrays, Job
from shapes import SHAPES

THREADS, ROUNDS = 2, 2
# A peer that takes longer runs once.
SLOW = 3.0
# These methods report a value instead of an error, and the values must agree.
VALUES = ("square", "product", "contraction")
COLUMNS = ["Job", "Polyad", "MB", "Of peak", "Peer", "Its time", "Its MB", "Speed-up", "Aim"]
SCALING = ["Job", "`f32`", "Two threads", "One core busy", "Tenfold: flops", "time", "memory"]
SPARSE = ["Job", "Bytes an entry", "Copies of the factors", "Time for ten times the entries"]
ERRORS = ["Job", "Polyad's error", "Peer", "Its error"]
# What keeps Polyad, OpenBLAS and NumPy from AVX-512.
AVX2 = {
    "POLYAD_SIMD": "avx2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}

Result = dict[str, Any]


def run(*command: object, threads: int = THREADS) -> Result:
    names = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS")
    env = os.environ | dict.fromkeys(names, str(threads))
    env |= {"PYTHONWARNINGS": "ignore", "OMP_PROC_BIND": "false"}
    return json.loads(subprocess.check_output(list(map(str, command)), env=env).splitlines()[-1])


def processor() -> str:
    """Linux tells its model. Other systems tell at least its family."""
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.processor()


def save(path: Path, array: Any) -> None:
    """Waits for the disk, which would otherwise be busy during the first run."""
    with path.open("wb") as file:
        np.save(file, array)
        file.flush()
        os.fsync(file.fileno())


def print_head(columns: list[str]) -> None:
    print_row(*columns)
    print("|---" * len(columns) + "|")


def best(results: list[Result]) -> Result:
    return min(results, key=lambda result: result["seconds"])


def duration(result: Result) -> str:
    seconds = result["seconds"]
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def megabytes(result: Result) -> str:
    return f"{result['peak_bytes'] / 1e6:.0f}" if result["peak_bytes"] else ""


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def is_as_good(job: Job, ours: float, theirs: float) -> bool:
    if job.options["method"] in VALUES:
        return math.isclose(ours, theirs, rel_tol=1e-9)
    if job.bound:
        return ours <= job.bound
    return math.isnan(theirs) or ours <= theirs + job.slack * abs(theirs)


class Bench:
    def __init__(self, ours: Path, splearn: Path) -> None:
        self.ours, self.pythons = ours, {"scikit-splearn": splearn}
        core = run(ours, "peak")
        self.peak = THREADS * core["flops"]
        self.instructions = core["instructions"]
        self.worse: list[str] = []
        self.speed_ups: dict[str, float] = {}
        self.error_rows: list[list[str]] = []
        self.sparse_rows: list[list[str]] = []

    def run_peer(self, peer: str, job: Job, folder: Path) -> Result:
        if not job.twin:
            python = self.pythons.get(peer, sys.executable)
            return run(python, Path(__file__).with_name("peer.py"), peer, folder)
        (folder / "job.json").write_text(json.dumps(job.options | job.twin))
        result = run(self.ours, folder)
        (folder / "job.json").write_text(json.dumps(job.options))
        return result

    def compare(self, job: Job, folder: Path) -> Result:
        own: list[Result] = []
        others: dict[str, list[Result]] = {peer: [] for peer in job.aims}
        # The largest jobs repeat a sweep instead.
        for _ in range(1 if job.tenth else ROUNDS):
            if not own or own[0]["seconds"] < SLOW:
                own.append(run(self.ours, folder))
            for peer, results in others.items():
                if not results or results[0]["seconds"] < SLOW:
                    results.append(self.run_peer(peer, job, folder))
        ours = best(own)
        share = f"{job.flops / ours['seconds'] / self.peak:.0%}" if job.flops else ""
        left = [job.title, duration(ours), megabytes(ours), share]
        for peer, aim in job.aims.items():
            theirs = best(others[peer])
            ratio = theirs["seconds"] / ours["seconds"]
            shown = f"{ratio:.2f}" if ratio < 10 else f"{ratio:.0f}"
            verdict = f"{aim:.2g}" + ("" if ratio >= aim else ", missed")
            print_row(*left, peer, duration(theirs), megabytes(theirs), shown, verdict)
            left = [""] * len(left)
            if peer == "NumPy" and aim > 1:
                self.speed_ups[job.title] = ratio
            if job.name.startswith(("multiway", "shape", "default")):
                errors = [f"{result['error']:.6f}" for result in (ours, theirs)]
                self.error_rows.append([job.title, errors[0], peer, errors[1]])
            if not is_as_good(job, ours["error"], theirs["error"]):
                self.worse.append(f"{job.name}: {ours['error']} against {peer}'s {theirs['error']}")
        return ours

    def shrink(self, job: Job, folder: Path, whole: Result, tenth: Arrays) -> None:
        """With the shape and the rank fixed, what memory a fit gains is that of the entries."""
        for key, array in tenth.items():
            save(folder / f"{key}.npy", array)
        small = run(self.ours, folder)
        memory = ["", ""]
        if whole["fit_bytes"]:
            each = (whole["fit_bytes"] - small["fit_bytes"]) / (0.9 * ENTRIES)
            copies = (whole["fit_bytes"] - each * ENTRIES) / (folder / "start.npy").stat().st_size
            memory = [f"{each:.1f}", f"{copies:.1f}"]
        self.sparse_rows.append([job.title, *memory, f"{whole['seconds'] / small['seconds']:.1f}"])

    def scale(self, job: Job, folder: Path) -> None:
        rounds = [
            [
                run(self.ours, folder),
                run(self.ours, folder, "f32"),
                run(self.ours, folder, threads=1),
            ]
            for _ in range(ROUNDS)
        ]
        plain, single, alone = (best(list(results)) for results in zip(*rounds, strict=True))
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
            try:
                busy = run(self.ours, folder, "median")
            finally:
                spinner.kill()
        ratios = [
            a["seconds"] / b["seconds"] for a, b in [(plain, single), (alone, plain), (busy, plain)]
        ]
        tenfold = [""] * 3
        if job.growth:
            large = run(self.ours, folder, "tenfold")
            growths = (large[key] / plain[key] for key in ("seconds", "peak_bytes") if plain[key])
            tenfold = [f"{growth:.1f}" for growth in (job.growth, *growths)]
        print_row(job.title, *(f"{ratio:.2f}" for ratio in ratios), *tenfold)


def main() -> None:
    parser = argparse.ArgumentParser(prog="cargo xtask bench-peers")
    parser.add_argument("ours", type=Path)
    parser.add_argument("splearn", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--scaling", action="store_true")
    parser.add_argument("--avx2", action="store_true")
    parser.add_argument("--chart", type=Path)
    args = parser.parse_args()
    jobs = JOBS + SHAPES
    known = [job.name for job in jobs]
    if unknown := [name for name in args.names if not fnmatch.filter(known, name)]:
        parser.error(f"there is no job {', '.join(unknown)}; the jobs are {', '.join(known)}")
    chosen = [match for name in args.names for match in fnmatch.filter(known, name)]
    usual = [job.name for job in jobs if not args.scaling or job.aims.get("NumPy", 0) > 1]
    if args.avx2:
        os.environ.update(AVX2)
    bench, columns = Bench(args.ours, args.splearn), SCALING if args.scaling else COLUMNS
    print(f"{processor()}, with {bench.instructions}.", end=" ")
    print(f"The peak of {THREADS} threads is {bench.peak / 1e9:.0f} GFLOP/s.\n")
    print_head(columns)
    for job in (job for job in jobs if job.name in (chosen or usual)):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            try:
                arrays = job.arrays(np.random.default_rng(1))
            except FileNotFoundError as error:
                print(f"skipped {job.name}, whose data is missing: {error}", file=sys.stderr)
                continue
            tenth = job.tenth(arrays) if job.tenth else None
            while arrays:
                key, array = arrays.popitem()
                save(folder / f"{key}.npy", array)
            (folder / "job.json").write_text(json.dumps(job.options))
            if args.scaling:
                bench.scale(job, folder)
                continue
            ours = bench.compare(job, folder)
            if tenth:
                bench.shrink(job, folder, ours, tenth)
    for head, rows in ((SPARSE, bench.sparse_rows), (ERRORS, bench.error_rows)):
        if rows:
            print()
            print_head(head)
        for row in rows:
            print_row(*row)
    if args.chart and bench.speed_ups:
        args.chart.write_text(chart.bars("Speed-up over tuned NumPy", bench.speed_ups), "utf-8")
    if bench.worse:
        sys.exit("\n".join(["Polyad's answer is worse:", *bench.worse]))


if __name__ == "__main__":
    main()
