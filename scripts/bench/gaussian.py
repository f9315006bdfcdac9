#!/usr/bin/env python3
"""Times examples/gaussian beside scikit-learn, and checks that they agree to 1e-8.

Both fit a process with a fixed kernel to a CSV file of 8 features, in float64, and predict means
and variances at half as many other points. Our time runs from the files to a file of predictions.
That of scikit-learn starts and ends with arrays. A time is the least of several.

The ratio is scikit-learn's time over ours, so above 1 is ahead.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

# A pinned core type would keep NumPy's OpenBLAS off its fastest kernel.
if not any(arg in ("tiny", "--size=tiny") for arg in sys.argv):
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("OPENBLAS_L2_SIZE", None)

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.preprocessing import StandardScaler

from resting import let_threads_rest

POINTS = {"tiny": (200,), "cpu": (500, 4_000), "gpu": (4_000, 12_000)}
FEATURES, LENGTH, NOISE = 8, 2.5, 0.05
TOLERANCE = 1e-8

# The means and the variances side by side, and the log likelihood.
Answer = tuple[np.ndarray, float]


def by_peer(x: np.ndarray, y: np.ndarray, at: np.ndarray) -> Answer:
    scaler = StandardScaler().fit(x)
    process = GaussianProcessRegressor(RBF(LENGTH), alpha=NOISE, optimizer=None, normalize_y=True)
    process.fit(scaler.transform(x), y)
    mean, deviation = process.predict(scaler.transform(at), return_std=True)
    return np.column_stack([mean, deviation**2]), process.log_marginal_likelihood_value_


def run_ours(binary: str, device: str, folder: Path, passes: int) -> tuple[float, Answer]:
    files = [f"-train={folder}/train.csv", f"-at={folder}/at.csv", f"-out={folder}/out.npy"]
    settings = ["-target=y", f"-length={LENGTH}", f"-noise={NOISE}", f"-repeat={passes}"]
    let_threads_rest()
    likelihood, *times = subprocess.check_output([binary, f"-device={device}", *files, *settings]).splitlines()
    seconds = min(float(line.split()[0]) for line in times) / 1e3
    return seconds, (np.load(folder / "out.npy"), float(likelihood.split()[-1]))


def main() -> int:
    p = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    p.add_argument("--binary", default="bin/gaussian")
    p.add_argument("--device", action="append", help="passed to the binary; may be repeated (default: host)")
    p.add_argument("--size", choices=POINTS, default="cpu")
    args = p.parse_args()
    passes = 1 if args.size == "tiny" else 5
    rng = np.random.default_rng()
    names = ",".join(f"x{j}" for j in range(FEATURES))
    wrong = False
    for points in POINTS[args.size]:
        x, at = (rng.normal(10, np.arange(1, FEATURES + 1), (n, FEATURES)) for n in (points, points // 2))
        y = 5 * np.sin(x[:, 0]) + x[:, 1] * x[:, 2] / 20 + rng.normal(size=points)
        expected, likelihood = by_peer(x, y, at)
        peer = min(timeit.repeat(partial(by_peer, x, y, at), number=1, repeat=passes))
        cells = [f"scikit-learn {peer * 1e3:.1f}"]
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            np.savetxt(folder / "train.csv", np.c_[y, x], delimiter=",", header=f"y,{names}", comments="")
            np.savetxt(folder / "at.csv", at, delimiter=",", header=names, comments="")
            for device in args.device or ["host"]:
                seconds, ours = run_ours(args.binary, device, folder, passes)
                difference = np.abs(ours[0] - expected).max()
                cells.append(f"ours/{device} {seconds * 1e3:.1f}  ratio {peer / seconds:.3g}")
                cells.append(f"largest difference {difference:.1e}")
                if not (difference <= TOLERANCE and abs(ours[1] - likelihood) <= 1e-5):  # It has six decimals.
                    cells.append("WRONG")
                    wrong = True
        print(f"{points:5} points, ms:", "  ".join(cells), flush=True)
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
