#!/usr/bin/env python3
"""Shows how each kind of operation scales with the number of ranks, in time and in memory.

An operation runs on one thread, then on each number of ranks with one thread each, and last on one
process with a thread for each of the most ranks. That process shows what the cores and their memory
allow. A speed-up is the warm time of the one thread over that of the ranks. "Held" is the most that any
rank held, as a multiple of an equal part of what one thread did. Every answer must be that of the
one thread, and no step may gather on one rank.
"""

import argparse
import json
import math
import re
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from compare import PASSES, SIZES, Timing, time_ours

# Each input is made only for the operations that name it.
INPUTS = {
    "X": "randUniform(n, 64, -1.0, 1.0, 1)",
    "Y": "randUniform(n, 64, -1.0, 1.0, 2)",
    "F": "randUniform(64, 64, -1.0, 1.0, 3)",
    "few": "randUniform(n, 1, 0, 999, 4)",
    "many": "randUniform(n, 1, 0, n - 1, 5)",
}

# Each leaves its result in R. The answer weighs the rows of that, so it depends on their order.
OPERATIONS = {
    "pipeline": "R = exp(X) * Y + 1.0;",
    "aggregate": "R = var(X, 1);",
    "scan": "R = cumSum(X);",
    "transposed-product": "R = t(X) @ Y;",
    "small-factor": "R = X @ F;",
    "slices": "R = X[1:n, ] - X[0:n - 1, ];",
    "randNormal": "R = randNormal(n, 64, 0.0, 1.0, 7);",
    "rand": "R = rand(n, 64, 0.0, 1.0, 1.0, 7);",
    "rand-sparse": "R = rand(n, 64, 0, 99, 0.1, 7);",
    "sample-all": "R = sample(16 * n, 16 * n, false, 7);",
    "sample-some": "R = sample(100 * 16 * n, 16 * n, false, 7);",
    "sample-floats": "R = sample(1.0, 16 * n, false, 7);",
    "scatter-few": "R = addToRows(fill(0.0, 1000, 64), few, X);",
    "scatter-many": "R = addToRows(Y, many, X);",
    "scatter-put": "R = Y; R[many, ] = X;",
    "top-k": "R, I = topK(X, 10, 1);",
    "qr": "R, U = qr(X);",
    "lstsq": "R = lstsq(X, Y[, 0:4]);",
}


class Run(NamedTuple):
    timing: Timing
    report: dict[str, Any]


def script_for(statement: str, rows: int) -> str:
    """Returns a script that prints what time_ours reads. The inputs and the answer are not timed."""
    names = set(re.findall(r"\w+", statement))
    inputs = "".join(f"{name} = {value};\n" for name, value in INPUTS.items() if name in names)
    return f"""n = {rows};
{inputs}for (pass in 1:{PASSES}) {{
    began = now();
    {statement}
    took = now() - began;
    print(sum(as.f64(R) * as.f64(R) * (seq(1.0, nrow(R), 1.0) % 7.0)));
    print(took);
}}
"""


def parse_args() -> argparse.Namespace:
    p = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    p.add_argument("names", nargs="*", default=list(OPERATIONS), help="some of " + ", ".join(OPERATIONS))
    p.add_argument("--binary", default="bin/daphne-lite")
    p.add_argument("--device", default="host")
    p.add_argument("--size", choices=SIZES, default="cpu")
    p.add_argument("--ranks", default="2,4,8,16", help="the numbers of ranks, ascending")
    p.add_argument("--launcher", default="mpirun", help="with any flags")
    p.add_argument("--timeout", type=int, default=300, help="seconds for one run")
    return p.parse_args()


def measure(name: str, folder: Path, args: argparse.Namespace) -> bool:
    """Prints the line of one operation, and returns whether it was divided and right."""
    script, report = folder / "operation.daph", folder / "report.json"
    script.write_text(script_for(OPERATIONS[name], rows=SIZES[args.size][0]))

    def run(*start: str) -> Run:
        flags = [f"--device={args.device}", f"--report={report}"]
        timing = time_ours([*start, *flags, str(script)], args.timeout)
        return Run(timing, json.loads(report.read_text()))

    on_ranks = [args.binary, "--distributed", "--num-threads=1"]
    counts = [int(count) for count in args.ranks.split(",")]
    alone = run(args.binary, "--num-threads=1")
    whole = max(device["peak_bytes"] for device in alone.report["devices"])
    parts, faults = [f"{name:18} {alone.timing.warm * 1e3:7.1f} ms"], []
    for count in counts:
        ranks = run(*shlex.split(args.launcher), "-np", str(count), *on_ranks)
        held = max(rank["peak_bytes"] for rank in ranks.report["ranks"]) / (whole / count)
        speed_up = alone.timing.warm / ranks.timing.warm
        parts.append(f"{count} ranks {ranks.timing.warm * 1e3:.0f} ms, {speed_up:.1f} times, held {held:.2f}")
        if not math.isclose(ranks.timing.answer, alone.timing.answer, rel_tol=2e-5):
            faults.append(f"WRONG on {count} ranks: {ranks.timing.answer:g}, not {alone.timing.answer:g}")
        if ranks.report.get("gathered"):
            faults.append(f"GATHERED on {count} ranks")
    threads = run(args.binary, f"--num-threads={counts[-1]}")
    parts.append(f"{counts[-1]} threads {alone.timing.warm / threads.timing.warm:.1f} times")
    print("; ".join(parts + faults), flush=True)
    return not faults


def main() -> int:
    args = parse_args()
    with tempfile.TemporaryDirectory() as folder:
        passed = [measure(name, Path(folder), args) for name in args.names]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
