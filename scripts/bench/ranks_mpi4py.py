"""The peer of ranks.py: one rank of a workload in mpi4py and NumPy. It prints as the scripts do."""

import sys
import time
from typing import Any

import numpy as np
from mpi4py import MPI

from compare import PASSES

WORLD = MPI.COMM_WORLD


def my_rows(rows: int) -> slice:
    return slice(rows * WORLD.rank // WORLD.size, rows * (WORLD.rank + 1) // WORLD.size)


def summed(part: Any) -> Any:
    total = np.empty_like(part)
    WORLD.Allreduce(np.ascontiguousarray(part), total)
    return total


def kmeans(X: Any, whole: Any, steps: int) -> float:
    C = np.array(whole[0:16])
    for _ in range(steps):
        D = (X @ C.T) * -2.0 + np.sum(C * C, axis=1)
        P = (D <= np.amin(D, axis=1, keepdims=True)).astype(np.float64)
        C = summed(P.T @ X) / summed(np.sum(P, axis=0))[:, None]
    return float(np.sum(C * C))


def logreg(X: Any, whole: Any, steps: int) -> float:
    y = (X[:, 0] + X[:, 1] > 0.0).astype(np.float64)
    w = np.zeros(X.shape[1])
    for _ in range(steps):
        p = 1.0 / (1.0 + np.exp(0.0 - X @ w))
        w = w - summed((p - y) @ X) / len(whole)
    return float(np.sum(w * w))


def softmax(X: Any, whole: Any, steps: int) -> float:
    Z = X * 1.0
    for _ in range(steps):
        E = np.exp(Z - np.amax(Z, axis=1, keepdims=True))
        Z = X + 8.0 * E / np.sum(E, axis=1, keepdims=True)
    return float(WORLD.allreduce(np.sum(Z * Z)))


def stencil(A: Any, whole: Any, steps: int) -> float:
    """Keeps a halo row on each side that has a neighbour."""
    above, below = WORLD.rank > 0, WORLD.rank < WORLD.size - 1
    up = WORLD.rank - 1 if above else MPI.PROC_NULL
    down = WORLD.rank + 1 if below else MPI.PROC_NULL
    G = np.pad(A, ((int(above), int(below)), (0, 0)))
    for _ in range(steps):
        WORLD.Sendrecv(G[1], up, recvbuf=G[-1], source=down)
        WORLD.Sendrecv(G[-2], down, recvbuf=G[0], source=up)
        G[1:-1, 1:-1] = 0.25 * (G[:-2, 1:-1] + G[2:, 1:-1] + G[1:-1, :-2] + G[1:-1, 2:])
    mine = G[int(above) : len(G) - int(below)]
    return float(WORLD.allreduce(np.sum(mine * mine)))


def main() -> None:
    name, folder, steps = sys.argv[1:]
    workload = {f.__name__: f for f in (kmeans, logreg, softmax, stencil)}[name]
    whole = np.load(f"{folder}/{'A' if name == 'stencil' else 'X'}.npy", mmap_mode="r")
    mine = np.array(whole[my_rows(len(whole))])
    for _ in range(PASSES):
        WORLD.Barrier()
        began = time.perf_counter_ns()
        answer = workload(mine, whole, int(steps))
        WORLD.Barrier()
        if WORLD.rank == 0:
            print(answer, time.perf_counter_ns() - began)


if __name__ == "__main__":
    main()
