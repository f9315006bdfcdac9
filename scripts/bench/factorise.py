#!/usr/bin/env python3
"""Times the factorisations beside SciPy and PyTorch, in both float types, and checks our answers.

direct   lu, cholesky, qr and triangular, which has as many right sides as rows; qr and lstsq of a tall matrix
spectra  eigen and svd, with their vectors
others   solve and triangular1, which have one right side; inverse, eigenvalues and singularValues

A time is the least of several, and includes waiting for the device. A ratio is the fastest
peer's time over ours, so above 1 is ahead. An error is a residual for a probe, as a multiple
of the side times the type's epsilon.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from statistics import geometric_mean
from typing import Any

# This comes before NumPy, since it frees OpenBLAS to use its fastest kernel.
from others import fastest  # isort: skip

import numpy as np

from resting import let_threads_rest

# For each size, the shapes for eigenvalues and singular values, and those for the rest.
SIZES = {
    "tiny": ("5,70,300x20", "5,70,300x20"),
    "cpu": ("256,512,1024,2048", "256,512,1024,2048,4096,20000x200"),
    "cores": ("2048", "4096"),
    "gpu": ("2048,8192", "2048,8192"),
}
SPECTRAL = ("eigen", "svd", "eigenvalues", "singularValues")
TALL = ("qr", "lstsq", "svd", "singularValues")
BARE = ("lu", "cholesky", "qr")
TYPES: dict[str, Any] = {"f64": np.float64, "f32": np.float32}
MOST_PASSES = 30
SLOW = 1.0  # seconds. A slower case of a peer is timed once, if a smaller one has warmed its code.
MOST_ERROR = 30
SHIFT = 10.0  # of the diagonal of A + t(A), which makes it positive definite


@dataclass(frozen=True)
class Operation:
    """The operands are A, which is general; S, which is positive definite; and the columns b and z."""

    group: str
    statement: str
    error: str


OPERATIONS = {
    "lu": Operation("direct", "d = det(A)", "abs(d / det(t(A)) - 1.0) / sqrt(as.f64(nrow(A)))"),
    "cholesky": Operation("direct", "L = cholesky(S)", "gap(L @ (t(L) @ z), S @ z)"),
    "qr": Operation("direct", "Q, R = qr(A)", "gap(Q @ (R @ z), A @ z) + gap(t(Q) @ (Q @ z), z)"),
    "triangular": Operation(
        "direct", "X = solveTriangular(S, A, true)", "gap(lowerTri(S, true, true) @ (X @ z), A @ z)"
    ),
    "lstsq": Operation("direct", "X = lstsq(A, b)", "gap(t(A) @ (A @ X), t(A) @ b)"),
    "eigen": Operation(
        "spectra", "w, V = eigen(S)", "gap(V @ (w * z), S @ (V @ z)) + gap(t(V) @ (V @ z), z)"
    ),
    "svd": Operation(
        "spectra",
        "U, w, V = svd(A)",
        "gap(U @ (w * z), A @ (V @ z)) + gap(t(U) @ (U @ z), z) + gap(t(V) @ (V @ z), z)",
    ),
    "solve": Operation("others", "X = solve(A, b)", "gap(A @ X, b) * size(b) / size(X)"),
    "triangular1": Operation(
        "others", "X = solveTriangular(S, b, true)", "gap(lowerTri(S, true, true) @ X, b)"
    ),
    "inverse": Operation("others", "X = inverse(A)", "gap(A @ (X @ z), z) * size(z) / size(X)"),
    "eigenvalues": Operation("others", "w = eigenvalues(S)", "abs(size(w) / size(S) - 1.0)"),
    "singularValues": Operation("others", "w = singularValues(A)", "abs(size(w) / size(A) - 1.0)"),
}


@dataclass(frozen=True)
class Operands:
    type: str
    rows: int
    cols: int

    @property
    def scale(self) -> float:
        """Gives A a determinant that is neither huge nor tiny."""
        return math.sqrt(12 * math.e / self.cols)

    @property
    def work(self) -> int:
        return self.rows * self.cols**2


@dataclass(frozen=True)
class Case:
    name: str
    on: Operands

    def __str__(self) -> str:
        return f"{self.name:14} {self.on.type} {self.on.rows:5} x {self.on.cols:<4}"

    @property
    def kind(self) -> tuple[str, str]:
        return self.name, self.on.type


def list_cases(args: argparse.Namespace) -> list[Case]:
    """Returns them with the small ones first, and with those on the same operands together."""
    spectral, direct = SIZES[args.size]
    cases = []
    for name, operation in OPERATIONS.items():
        if {name, operation.group}.isdisjoint(args.operations.split(",")):
            continue
        for shape in (args.sides or (spectral if name in SPECTRAL else direct)).split(","):
            rows, tall, cols = shape.partition("x")
            if name in TALL if tall else name != "lstsq":
                cases += [
                    Case(name, Operands(t, int(rows), int(cols or rows))) for t in args.types.split(",")
                ]
    return sorted(cases, key=lambda c: (c.on.work, c.on.type))


def is_first(case: Case, cases: list[Case]) -> bool:
    """Reports whether a case is the first of its kind, whose first pass may load or compile code."""
    return case == next(c for c in cases if c.kind == case.kind)


# A peer has a function for each operation, of A, S and b.
Functions = dict[str, Callable[[Any, Any, Any], Any]]


@dataclass(frozen=True)
class Peer:
    upload: Callable[[Any], Any]
    eye: Callable[[int], Any]
    convert: Callable[[Any, str], Any]
    wait: Callable[[], object]
    functions: Functions


def load_scipy(_on_gpu: bool) -> Peer:
    from scipy import linalg

    def least_squares(a: Any, b: Any) -> Any:
        gels = linalg.get_lapack_funcs("gels", (a,))  # by QR, which lstsq does not offer
        return gels(a, b, lwork=128 * a.shape[1])

    plain = {"check_finite": False}
    functions: Functions = {
        "lu": lambda a, s, b: linalg.lu_factor(a, **plain),
        "cholesky": lambda a, s, b: linalg.cholesky(s, lower=True, **plain),
        "qr": lambda a, s, b: linalg.qr(a, mode="economic", **plain),
        "triangular": lambda a, s, b: linalg.solve_triangular(s, a, lower=True, **plain),
        "lstsq": lambda a, s, b: least_squares(a, b),
        "eigen": lambda a, s, b: linalg.eigh(s, driver="evd", **plain),
        "svd": lambda a, s, b: linalg.svd(a, full_matrices=False, **plain),
        "solve": lambda a, s, b: linalg.lu_solve(linalg.lu_factor(a, **plain), b, **plain),
        "triangular1": lambda a, s, b: linalg.solve_triangular(s, b, lower=True, **plain),
        "inverse": lambda a, s, b: linalg.inv(a, **plain),
        "eigenvalues": lambda a, s, b: linalg.eigvalsh(s, driver="evd", **plain),
        "singularValues": lambda a, s, b: linalg.svdvals(a, **plain),
    }
    return Peer(
        np.asarray, partial(np.eye, dtype=np.float32), lambda x, t: x.astype(TYPES[t]), tuple, functions
    )


def load_torch(on_gpu: bool) -> Peer:
    import torch

    linalg, device = torch.linalg, "cuda" if on_gpu else "cpu"
    functions: Functions = {
        "lu": lambda a, s, b: linalg.lu_factor(a),
        "cholesky": lambda a, s, b: linalg.cholesky(s),
        "qr": lambda a, s, b: linalg.qr(a),
        "triangular": lambda a, s, b: linalg.solve_triangular(s, a, upper=False),
        "lstsq": lambda a, s, b: linalg.lstsq(a, b, driver="gels"),
        "eigen": lambda a, s, b: linalg.eigh(s),
        "svd": lambda a, s, b: linalg.svd(a, full_matrices=False),
        "solve": lambda a, s, b: linalg.solve(a, b),
        "triangular1": lambda a, s, b: linalg.solve_triangular(s, b, upper=False),
        "inverse": lambda a, s, b: linalg.inv(a),
        "eigenvalues": lambda a, s, b: linalg.eigvalsh(s),
        "singularValues": lambda a, s, b: linalg.svdvals(a),
    }
    return Peer(
        lambda x: torch.from_numpy(x).to(device),
        partial(torch.eye, device=device),
        lambda x, t: x.to(torch.float64 if t == "f64" else torch.float32),
        torch.cuda.synchronize if on_gpu else tuple,
        functions,
    )


PEERS = {"scipy": load_scipy, "torch": load_torch}


def make_operands(peer: Peer, cells: Any, on: Operands) -> tuple[Any, Any, Any]:
    """Returns A, S and b, as the script makes them."""
    a = peer.convert(cells[: on.rows * on.cols].reshape(on.rows, on.cols), on.type) * on.scale
    s = a + a.T + peer.eye(on.cols) * SHIFT if on.rows == on.cols else None
    return a, s, a[:, :1] + 1


def run_peer(peer: Peer, name: str, given: tuple[Any, Any, Any]) -> None:
    peer.functions[name](*given)
    peer.wait()


def time_peer(
    peer: Peer, cells: Any, cases: list[Case], args: argparse.Namespace
) -> Iterator[tuple[Case, float]]:
    """Yields the seconds of each case but those that would exceed the limit."""
    cells = peer.upload(cells)
    rates: dict[tuple[str, str], float] = {}  # seconds for a unit of work, in the last case of a kind
    for on, group in groupby(cases, lambda c: c.on):
        given = make_operands(peer, cells, on)
        peer.wait()
        for case in group:
            if rates.get(case.kind, 0) * on.work > args.limit:
                continue
            run = partial(run_peer, peer, case.name, given)
            times = [fastest(run, 1)]
            warming = is_first(case, cases)
            while (
                len(times) < MOST_PASSES and sum(times[1:]) < args.seconds and (warming or min(times) < SLOW)
            ):
                times.append(fastest(run, 1))
                warming = False
            rates[case.kind] = min(times) / on.work
            yield case, min(times)


PRELUDE = """
def size(X) {{ return sqrt(sum(as.f64(X) ^ 2.0)); }}
def gap(X, Y) {{ return size(X - Y) / size(Y); }}
cells = readMatrix("{folder}/cells.npy");
"""

# Each set of operands has a block to itself, so that its variables end with it.
BLOCK = """
if (true) {{
    A = reshape(as.{on.type}(cells[0:{on.rows} * {on.cols}, ]), {on.rows}, {on.cols}) * as.{on.type}({on.scale});
    b = A[, 0:1] + as.{on.type}(1);
    z = t(A[0:1, ]) + as.{on.type}(1);
    {symmetric}
    {timings}
}}
"""
SYMMETRIC = "S = A + t(A) + diagMatrix(fill(as.{on.type}({shift}), {on.cols}, 1));"

# This prints the least seconds and the error. Any first pass may compile kernels. A factorisation
# is computed even if nothing uses it, and now() waits for all that is pending.
TIMING = """
    least = 1e30; spent = 0.0; passes = 0; more = true;
    while (more) {{
        began = now();
        {operation.statement};
        took = as.f64(now() - began) / 1e9;
        least = min(least, took);
        passes = passes + 1;
        if (passes > 1) {{ spent = spent + took; }}
        more = passes < 2 || (passes < {most} && spent < {seconds});
        if (more == false) {{ print(least, false); print(" ", false); print({operation.error}); }}
    }}
"""


def write_script(folder: str, cases: list[Case], seconds: float) -> str:
    script = PRELUDE.format(folder=folder)
    timing = partial(TIMING.format, most=MOST_PASSES, seconds=seconds)
    for on, group in groupby(cases, lambda c: c.on):
        timings = (timing(operation=OPERATIONS[c.name]) for c in group)
        symmetric = SYMMETRIC.format(on=on, shift=SHIFT) if on.rows == on.cols else ""
        script += BLOCK.format(on=on, symmetric=symmetric, timings="".join(timings))
    return script


def time_ours(
    command: list[str], env: dict[str, str], cases: list[Case]
) -> Iterator[tuple[Case, float, float]]:
    """Yields the seconds and the error of each case."""
    with subprocess.Popen(command, env=os.environ | env, stdout=subprocess.PIPE, text=True) as process:
        for case, line in zip(cases, process.stdout or ()):
            seconds, residual = map(float, line.split())
            yield case, seconds, residual / (case.on.cols * float(np.finfo(TYPES[case.on.type]).eps))
    if process.returncode != 0:
        sys.exit(f"{command[0]} failed")


def compare(label: str, results: Iterator[tuple[Case, float, float]], peers: dict[Case, float]) -> bool:
    """Prints each ratio and a summary of each set, and reports whether all answers are right."""
    right = True
    ratios: dict[str, dict[Case, float]] = {}
    for case, seconds, error in results:
        line = f"{case}  ms: {label} {seconds * 1e3:.3f}  error {error:.1g}"
        if case in peers:
            ratios.setdefault(OPERATIONS[case.name].group, {})[case] = peers[case] / seconds
            line += f"  peer {peers[case] * 1e3:.3f}  ratio {peers[case] / seconds:.2f}"
        if not error <= MOST_ERROR:
            line += "  WRONG"
            right = False
        print(line, flush=True)
    for group, by_case in ratios.items():
        worst = min(by_case, key=by_case.__getitem__)
        print(
            f"{label}, {group}: geometric mean {geometric_mean(by_case.values()):.2f}"
            f"  worst {by_case[worst]:.2f} ({' '.join(str(worst).split())})",
            flush=True,
        )
    return right


def parse_arguments() -> argparse.Namespace:
    p = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    p.add_argument("--binary", default="bin/daphne-lite")
    p.add_argument("--device", action="append", default=[], help="may be repeated (default: host)")
    p.add_argument(
        "--bare",
        action="append",
        default=[],
        metavar="DEVICE",
        help=f"a device to time without cuSOLVER, on only {', '.join(BARE)} at the largest shape",
    )
    p.add_argument("--size", choices=SIZES, default="cpu", help="gpu also puts PyTorch on the GPU")
    p.add_argument("--sides", help="in place of those of the size, such as 512,1000,20000x200")
    p.add_argument("--operations", default="direct,spectra", help="some of the sets, or of their members")
    p.add_argument("--types", default="f64,f32")
    p.add_argument("--peers", default="scipy,torch", help="some of these, or none")
    p.add_argument("--seconds", type=float, default=0.15, help="for which a quick case is repeated")
    p.add_argument(
        "--limit", type=float, default=60, help="a peer skips a case if a smaller one foretells more seconds"
    )
    return p.parse_args()


def main() -> int:
    args = parse_arguments()
    cases = list_cases(args)
    if not cases:
        sys.exit("no operation is chosen")
    cells = np.random.default_rng(1).random(max(c.on.rows * c.on.cols for c in cases), np.float32)
    cells -= 0.5
    peers: dict[Case, float] = {}
    for name in [] if args.peers == "none" else args.peers.split(","):
        for case, seconds in time_peer(PEERS[name](args.size == "gpu"), cells, cases, args):
            print(f"{case}  ms: {name} {seconds * 1e3:.3f}", flush=True)
            peers[case] = min(seconds, peers.get(case, seconds))
        let_threads_rest()

    bare = [c for c in cases if c.name in BARE and c.on.work == cases[-1].on.work]
    devices = args.device or ([] if args.bare else ["host"])
    runs = [(device, device, dict[str, str](), cases) for device in devices]
    runs += [(f"bare {device}", device, {"DAPHNE_CUSOLVER": "off"}, bare) for device in args.bare]
    right = True
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/cells.npy", cells[:, None])
        for label, device, env, chosen in runs:
            command = [args.binary, f"--device={device}", "-e", write_script(folder, chosen, args.seconds)]
            right &= compare(label, time_ours(command, env, chosen), peers)
    return int(not right)


if __name__ == "__main__":
    sys.exit(main())
