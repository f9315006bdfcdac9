#!/usr/bin/env python3
"""Times a search beside its peers, and checks that the answers agree.

It finds the top 10 of 64 queries, and of one, among the rows of a float32 matrix of 384 columns.
Each peer computes the product and then its top 10, both as Q @ X.T and as X @ Q.T, and the
faster way counts. A time includes fetching a sum of the results, and is the least of several.

The ratio is the fastest peer's time over ours, so above 1 is ahead.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

# A pinned core type would keep NumPy's OpenBLAS off its fastest kernel.
if not any(arg in ("tiny", "--size=tiny") for arg in sys.argv):
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("OPENBLAS_L2_SIZE", None)

import numpy as np

from resting import let_threads_rest

ITEMS = {"tiny": 3_000, "cpu": 200_000, "gpu": 2_000_000}
QUERIES = (64, 1)
COLUMNS = 384
K = 10
PASSES = 7

# Each pass prints the sum of the best scores, and then the nanoseconds that it took.
SCRIPT = """
X = readMatrix("{folder}/X.npy");
Q = readMatrix("{folder}/Q.npy")[0:{queries}, ];
for (pass in 1:{passes}) {{
    began = now();
    V, I = topK(Q @ t(X), {k}, 0);
    print(sum(V));
    print(now() - began);
    if (pass == {passes}) writeMatrix(as.si64(I), "{folder}/I{queries}.npy");
}}
"""

# A search returns the best scores along an axis, given the two factors.
Search = Callable[[Any, Any, int], Any]


def by_partition(xp: Any, left: Any, right: Any, axis: int) -> Any:
    scores = left @ right.T
    positions = xp.take(xp.argpartition(scores, -K, axis=axis), xp.arange(-K, 0), axis=axis)
    return xp.take_along_axis(scores, positions, axis=axis)


def load_peer(name: str, on_gpu: bool) -> tuple[Callable[[np.ndarray], Any], Search]:
    """Returns the peer's upload function and its search."""
    if name == "numpy":
        return np.asarray, partial(by_partition, np)
    if name == "torch":
        import torch

        return (
            lambda a: torch.from_numpy(a).to("cuda" if on_gpu else "cpu"),
            lambda left, right, axis: torch.topk(left @ right.T, K, dim=axis).values,
        )
    sys.exit(f"unknown peer {name!r}")


def time_peer(search: Search, items: Any, queries: Any) -> float:
    def total(left: Any, right: Any, axis: int) -> float:
        return float(search(left, right, axis).sum())

    ways = (partial(total, queries, items, 1), partial(total, items, queries, 0))
    return min(min(timeit.repeat(way, number=1, repeat=PASSES)) for way in ways)


def time_ours(binary: str, device: str, folder: str, queries: int) -> tuple[float, float, np.ndarray]:
    """Returns the seconds, the sum of the best scores, and their positions."""
    script = SCRIPT.format(folder=folder, queries=queries, passes=PASSES, k=K)
    let_threads_rest()
    words = subprocess.check_output([binary, f"--device={device}", "-e", script]).split()
    return min(float(w) for w in words[1::2]) / 1e9, float(words[-2]), np.load(f"{folder}/I{queries}.npy")


def is_right(scores: np.ndarray, total: float, positions: np.ndarray) -> bool:
    """Compares scores, since rounding may exchange two items that score nearly the same."""
    best = -np.sort(-np.partition(scores, -K, axis=1)[:, -K:], axis=1)
    different = all(len(set(row)) == K for row in positions.tolist())
    found = np.take_along_axis(scores, positions, axis=1)
    return (
        different and np.allclose(found, best, rtol=1e-4) and bool(np.isclose(total, best.sum(), rtol=1e-4))
    )


def main() -> int:
    p = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    p.add_argument("--binary", default="bin/daphne-lite")
    p.add_argument("--device", action="append", help="passed to the binary; may be repeated (default: host)")
    p.add_argument("--size", choices=ITEMS, default="cpu", help="gpu also puts PyTorch on the GPU")
    p.add_argument("--peers", default="numpy", help="some of numpy,torch")
    args = p.parse_args()
    rng = np.random.default_rng()
    items, queries = (rng.random((rows, COLUMNS), np.float32) for rows in (ITEMS[args.size], max(QUERIES)))
    items -= 0.5
    queries -= 0.5
    scores = queries @ items.T
    wrong = False
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder) / "X.npy", items)
        np.save(Path(folder) / "Q.npy", queries)
        for count in QUERIES:
            times = {}
            for peer in args.peers.split(","):
                upload, search = load_peer(peer, args.size == "gpu")
                times[peer] = time_peer(search, upload(items), upload(queries[:count]))
            cells = [f"{peer} {seconds * 1e3:.2f}" for peer, seconds in times.items()]
            for device in args.device or ["host"]:
                seconds, total, positions = time_ours(args.binary, device, folder, count)
                cells.append(f"ours/{device} {seconds * 1e3:.2f}  ratio {min(times.values()) / seconds:.3g}")
                if not is_right(scores[:count], total, positions):
                    cells.append("WRONG")
                    wrong = True
            print(f"top {K} of {count:2} in {len(items)}, ms:", "  ".join(cells), flush=True)
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
