#!/usr/bin/env python3
"""Times workloads on several ranks of one thread each, beside one process with as many threads,
and beside the same steps in mpi4py and NumPy.

The inputs, the passes and the check of the answers are those of compare.py. A ratio is the other's
warm time over that of our ranks, so above 1 is ahead. "Held" is the most that any rank held, as a
multiple of an equal part of what the one process did. The bytes and messages are those of one step,
over all the ranks.
"""

import argparse
import json
import math
import os
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from compare import PASSES, SIZES, load_twin, time_ours

HERE = Path(__file__).parent


def parse_args() -> argparse.Namespace:
    p = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    p.add_argument("names", nargs="*", default=["kmeans", "logreg", "softmax", "stencil"])
    p.add_argument("--binary", default="bin/daphne-lite")
    p.add_argument("--device", default="host", help="of both the ranks and the one process")
    p.add_argument("--size", choices=SIZES, default="cpu")
    p.add_argument("--ranks", type=int, default=8)
    p.add_argument("--launcher", default="mpirun", help="with any flags; it must be that of mpi4py's MPI")
    p.add_argument("--timeout", type=int, default=300, help="seconds for one run")
    return p.parse_args()


def total(report: dict[str, Any], field: str) -> int:
    return sum(int(rank[field]) for rank in report["ranks"])


def compare(name: str, folder: Path, args: argparse.Namespace) -> bool:
    """Prints the line of one workload, and returns whether the answers agree."""
    steps = load_twin(HERE / f"{name}.py").STEPS
    launch = [*shlex.split(args.launcher), "-np", str(args.ranks)]
    report_path = folder / "report.json"

    def ours(start: list[str], steps: int) -> tuple[Any, dict[str, Any]]:
        flags = [f"--device={args.device}", f"--report={report_path}"]
        inputs = [f'{key}="{folder}/{key}.npy"' for key in "XA"]
        timing = time_ours([*start, *flags, str(HERE / f"{name}.daph"), *inputs, f"steps={steps}"], args.timeout)
        return timing, json.loads(report_path.read_text())

    shard_above = "1KiB" if args.size == "tiny" else "1MiB"
    on_ranks = [*launch, args.binary, "--distributed", "--num-threads=1", f"--shard-above={shard_above}"]
    ranks, report = ours(on_ranks, steps)
    _, shorter = ours(on_ranks, 1)
    alone, alone_report = ours([args.binary, f"--num-threads={args.ranks}"], steps)
    peer_command = [sys.executable, str(HERE / "ranks_mpi4py.py"), name, str(folder), str(steps)]
    peer = time_ours([*launch, *peer_command], args.timeout)

    def each_step(field: str) -> float:
        return (total(report, field) - total(shorter, field)) / (PASSES * (int(steps) - 1))

    part = max(device["peak_bytes"] for device in alone_report["devices"]) / args.ranks
    held = max(rank["peak_bytes"] for rank in report["ranks"]) / part
    right = all(math.isclose(t.answer, peer.answer, rel_tol=2e-5) for t in (ranks, alone))
    print(
        f"{name:8} ms: ranks {ranks.warm * 1e3:.1f}, threads {alone.warm * 1e3:.1f}, mpi4py {peer.warm * 1e3:.1f};",
        f"ratios {alone.warm / ranks.warm:.2f} and {peer.warm / ranks.warm:.2f}; held {held:.2f};",
        f"{each_step('bytes_sent'):.0f} bytes in {each_step('messages_sent'):.1f} messages",
        "" if right else f"WRONG: {ranks.answer:g} and {alone.answer:g}, not {peer.answer:g}",
        flush=True,
    )
    return right


def main() -> int:
    args = parse_args()
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = "1"  # for the peer's ranks
    rows, side = SIZES[args.size]
    rng = np.random.default_rng()
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/X.npy", rng.uniform(-1, 1, (rows, 64)))
        np.save(f"{folder}/A.npy", rng.uniform(-1, 1, (side, side)))
        agreed = [compare(name, Path(folder), args) for name in args.names]
    return int(not all(agreed))


if __name__ == "__main__":
    sys.exit(main())
