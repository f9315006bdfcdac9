#!/usr/bin/env python3
"""Times what the workloads leave out, each beside its peer in the same run.

products     matrix products, against NumPy's OpenBLAS
structured   t(X) @ X, X @ t(X) and products of blocks, against NumPy's
functions    elementwise functions, against NumPy's
sweeps       sorts, selections, counts and seeded draws, over shapes and skews, against NumPy's
sums         the sum of 4 GiB on all cores, against PyTorch's
files        loading each format at two sizes, against pandas, NumPy, safetensors and pyarrow
frames       loading tables of numbers and strings as frames, at two sizes, against pandas and pyarrow
interpreter  a scalar loop against CPython, and the start of an empty script
copies       the peer alone: plain CUDA copies of 1 GiB, to set beside BenchmarkTransfers

A ratio is the peer's time over ours, so above 1 is ahead. For AVX2 alone, set
DAPHNE_SIMD=avx2 and OPENBLAS_CORETYPE=Haswell.
"""

import argparse
import os
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

# A pinned core type would keep NumPy's OpenBLAS off its fastest kernel.
if "DAPHNE_SIMD" not in os.environ:
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("OPENBLAS_L2_SIZE", None)

import numpy as np

from resting import let_threads_rest

ROUNDS = 3
LOADS = 5  # of a file, by each side in turn
PAIRS = 9  # The two sides take turns, so that both meet the same noise. A ratio is their median.


def fastest(f: Callable[[], object], repeat: int = ROUNDS) -> float:
    return min(timeit.repeat(f, number=1, repeat=repeat))


def run(binary: str, *args: str) -> list[float]:
    """Returns the numbers that a script prints."""
    return [float(word) for word in subprocess.check_output([binary, "--device=host", *args]).split()]


def ours(binary: str, setup: str, statement: str, repeat: int) -> float:
    """Returns the least seconds of a statement that sets R."""
    let_threads_rest()
    loop = f"for (i in 1:{repeat}) {{ began = now(); {statement}; print(now() - began); n = nrow(R); }}"
    return min(run(binary, "-e", f"{setup} {loop}")) / 1e9


def products(binary: str, folder: Path) -> None:
    rng = np.random.default_rng()
    squares = [(n, n, n, "") for n in (256, 512, 1024, 2048, 4096)] + [(2048, 2048, 2048, t) for t in "AB"]
    tall = [(200_000, 64, 64, ""), (100_000, 256, 256, ""), (64, 200_000, 64, "A"), (256, 100_000, 256, "A")]
    for dtype in (np.float64, np.float32):
        for m, k, n, transposed in squares + tall:
            factors, names = [], []
            for name, shape in (("A", (m, k)), ("B", (k, n))):
                stored = rng.uniform(-1, 1, shape[::-1] if name == transposed else shape).astype(dtype)
                np.save(folder / f"{name}.npy", stored)
                factors.append(stored.T if name == transposed else stored)
                names.append(f"t({name})" if name == transposed else name)
            setup = " ".join(f'{name} = readMatrix("{folder / name}.npy");' for name in "AB")
            repeat = int(np.clip(4e9 / (m * k * n), 2, 200))
            theirs = partial(np.matmul, *factors, out=np.empty((m, n), dtype))
            statement = f"R = {' @ '.join(names)}"
            times = [(fastest(theirs, repeat), ours(binary, setup, statement, repeat)) for _ in range(PAIRS)]
            ratio = median(peer / mine for peer, mine in times)
            peer, mine = (2e-9 * m * k * n / min(side) for side in zip(*times))
            label = f"{dtype.__name__} {m}x{k}x{n} {statement[4:]}"
            print(f"{label:36} GFLOP/s: OpenBLAS {peer:.0f}  ours {mine:.0f}  ratio {ratio:.2f}", flush=True)


def structured(binary: str, folder: Path) -> None:
    def heads(x: np.ndarray, down: int, across: int) -> np.ndarray:
        return x.reshape(down, -1, across, x.shape[1] // across).transpose(0, 2, 1, 3)

    def blocks(down: int, across: int) -> tuple[str, Callable[[np.ndarray], object]]:
        statement = f"blockMatMul(X, X, {down}, {across}, false, true)"
        return statement, lambda x: heads(x, down, across) @ heads(x, down, across).swapaxes(2, 3)

    columns = ("t(X) @ X", lambda x: x.T @ x)
    rows = ("X @ t(X)", lambda x: x @ x.T)
    cases = [(shape, *columns) for shape in ((200_000, 64), (100_000, 128), (50_000, 256), (4000, 2000))]
    cases += [(shape, *rows) for shape in ((2000, 2000), (4000, 100), (300, 20_000))]
    cases += [((4096, 384), *blocks(32, 12)), ((400_000, 4), *blocks(100_000, 1))]
    for dtype in (np.float64, np.float32):
        for shape, statement, theirs in cases:
            x = np.random.default_rng().uniform(-1, 1, shape).astype(dtype)
            np.save(folder / "X.npy", x)
            peer = fastest(partial(theirs, x), 5)
            mine = ours(binary, f'X = readMatrix("{folder}/X.npy");', f"R = {statement}", 5)
            label = f"{dtype.__name__} {shape[0]}x{shape[1]} {statement}"
            print(f"{label:60} ms: NumPy {peer * 1e3:.1f}  ours {mine * 1e3:.1f}  ratio {peer / mine:.2f}")


def functions(binary: str, folder: Path) -> None:
    for dtype in (np.float64, np.float32):
        x = np.random.default_rng().uniform(0.01, 0.99, (20_000, 64)).astype(dtype)
        np.save(folder / "X.npy", x)
        for name in ("exp", "ln", "pow", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"):
            operands = 2 if name == "pow" else 1
            peer = fastest(partial(getattr(np, name.replace("ln", "log")), *[x] * operands, out=np.empty_like(x)))
            statement = f"R = {name}({', '.join('X' * operands)})"
            mine = ours(binary, f'X = readMatrix("{folder}/X.npy");', statement, 7)
            label = f"{dtype.__name__} {name}"
            print(f"{label:12} ms: NumPy {peer * 1e3:.2f}  ours {mine * 1e3:.2f}  ratio {peer / mine:.2f}")


def sweeps(binary: str, folder: Path) -> None:
    def compare(label: str, x: np.ndarray, statement: str, peer: Callable[[], object]) -> None:
        np.save(folder / "X.npy", x)
        theirs, mine = fastest(peer), ours(binary, f'X = readMatrix("{folder}/X.npy");', statement, ROUNDS)
        print(f"{label:32} ms: NumPy {theirs * 1e3:.1f}  ours {mine * 1e3:.1f}  ratio {theirs / mine:.2f}")

    def top_three(x: np.ndarray) -> np.ndarray:
        return np.argpartition(x, -3, axis=1)[:, -3:]

    rng, cells = np.random.default_rng(), 1 << 22
    for cols in (4, 64, 1024, 1 << 16, cells):
        for kind, values in (("uniform", rng.random(cells)), ("skewed", rng.zipf(2, cells).astype(float))):
            x = values.reshape(-1, cols)
            compare(f"sort rows of {cols}, {kind}", x, "R = sort(X, 0)", partial(np.sort, x, axis=1))
            compare(f"top 3 of {cols}, {kind}", x, "R, I = topK(X, 3, 0)", partial(top_three, x))
            compare(f"median of {cols}, {kind}", x, "R = median(X, 0)", partial(np.median, x, axis=1))
    for bins in (2, 1 << 10, 1 << 20):
        for kind, keys in (("uniform", rng.integers(bins, size=cells)), ("skewed", rng.zipf(2, cells) % bins)):
            statement = f"R = ctable(X, fill(0, {cells}, 1), 1, {bins}, 1)"
            compare(f"count {bins} keys, {kind}", keys[:, None], statement, partial(np.bincount, keys, minlength=bins))
    unused = np.zeros((1, 1))
    compare("seeded rand", unused, f"R = rand({cells}, 1, 0.0, 1.0, 1, i)", partial(rng.random, cells))
    compare("seeded sample", unused, f"R = sample({cells}, {cells}, true, i)", partial(rng.integers, cells, size=cells))
    compare("seeded sample, all different", unused, f"R = sample({cells}, {cells}, false, i)", partial(rng.permutation, cells))


def sums(binary: str, _: Path) -> None:
    import torch

    rows, cols = 8 << 20, 64
    peer = fastest(torch.rand(rows, cols, dtype=torch.float64).sum, 7)
    mine = ours(binary, f"X = rand({rows}, {cols}, 0.0, 1.0, 1, 1);", "R = fill(sum(X), 1, 1)", 7)
    print(f"sum, GB/s: PyTorch {rows * cols * 8e-9 / peer:.0f}  ours {rows * cols * 8e-9 / mine:.0f}")


def compare_loads(
    binary: str,
    builtin: str,
    folder: Path,
    name: str,
    save: Callable[[Path], object],
    load: Callable[[Path], object],
) -> None:
    path = folder / name
    save(path)
    code = f'began = now(); R = {builtin}("{path}"); print(now() - began); print(nrow(R));'
    times = [(fastest(partial(load, path), 1), run(binary, "-e", code)[0] / 1e9) for _ in range(LOADS)]
    peer, mine = (min(side) for side in zip(*times))
    size = path.stat().st_size / 1e6
    print(
        f"{name} of {size:.0f} MB, ms: peer {peer * 1e3:.0f}  ours {mine * 1e3:.0f}  ratio {peer / mine:.2f}",
        flush=True,
    )
    path.unlink()


def files(binary: str, folder: Path) -> None:
    import pandas
    import pyarrow
    from pyarrow import parquet
    from safetensors.numpy import load_file, save_file

    compare = partial(compare_loads, binary, "readMatrix", folder)

    def load_member(path: Path) -> object:
        with np.load(path) as archive:
            return archive["x"]

    def compare_all(rows: int) -> None:
        x = np.random.default_rng().uniform(-1, 1, (rows, 50))
        table = pyarrow.table({f"col_{j}": column for j, column in enumerate(x.T)})
        np.savetxt(folder / "sample.csv", x[:10_000], fmt="%.7f", delimiter=",")
        text = (folder / "sample.csv").read_bytes() * (rows // 10_000)
        compare("x.csv", lambda path: path.write_bytes(text), partial(pandas.read_csv, header=None))
        compare("x.npy", partial(np.save, arr=x), np.load)
        halves = x.astype(np.float16)
        compare("float16.npy", partial(np.save, arr=halves), lambda path: np.load(path).astype(np.float32))
        compare("x.npz", partial(np.savez, x=x), load_member)
        compare("compressed.npz", partial(np.savez_compressed, x=x.round(2)), load_member)
        compare("x.safetensors", partial(save_file, {"x": x}), load_file)
        for method in ("snappy", "zstd"):
            compare(f"{method}.parquet", partial(parquet.write_table, table, compression=method), parquet.read_table)

    compare_all(100_000)
    compare_all(1_000_000)


def frames(binary: str, folder: Path) -> None:
    import pandas
    from pyarrow import parquet

    compare = partial(compare_loads, binary, "readFrame", folder)
    rng = np.random.default_rng()
    for rows in (200_000, 2_000_000):
        numbers = pandas.DataFrame(rng.uniform(-1, 1, (rows, 10)).round(7)).add_prefix("x")
        mixed = numbers.iloc[:, :4].assign(
            day=(np.datetime64("2020-01-01") + rng.integers(2000, size=rows)).astype(str),
            city=rng.choice(["Lima", "Oslo", "New York, NY", "Kyoto"], rows),
            count=rng.integers(100_000, size=rows),
        )
        named = mixed.assign(name=[f"customer-{i}" for i in rng.permutation(rows)])
        wide = pandas.DataFrame(rng.integers(1000, size=(rows // 100, 1000))).add_prefix("x")
        for name, table in (("numbers", numbers), ("mixed", mixed), ("named", named), ("wide", wide)):
            compare(f"{name}.csv", partial(table.to_csv, index=False), pandas.read_csv)
            compare(f"{name}.parquet", table.to_parquet, parquet.read_table)


def count() -> int:
    total = 0
    for i in range(1, 10_000_001):
        total = total + i * i % 7
    return total


def interpreter(binary: str, _: Path) -> None:
    loop = "s = 0; for (i in 1:10000000) s = s + (i * i) % 7; print(s);"
    peer = fastest(count)
    mine = fastest(partial(run, binary, "-e", loop))
    print(f"ten million steps, ms: CPython {peer * 1e3:.0f}  ours {mine * 1e3:.0f}  ratio {peer / mine:.2f}")
    print(f"an empty script, ms: {fastest(partial(run, binary, '-e', ''), 20) * 1e3:.1f}")


def copies(_binary: str, _folder: Path) -> None:
    import cupy
    import cupyx

    size = 1 << 30
    runtime = cupy.cuda.runtime
    device = cupy.empty(size, np.uint8)

    def copy(to: int, origin: int) -> None:
        runtime.memcpy(to, origin, size, runtime.memcpyDefault)
        runtime.deviceSynchronize()

    for name, host in (("pageable", np.empty(size, np.uint8)), ("pinned", cupyx.empty_pinned(size, np.uint8))):
        host.fill(1)
        ends = (device.data.ptr, host.ctypes.data)
        up, down = (size / 1e9 / fastest(partial(copy, *way)) for way in (ends, ends[::-1]))
        print(f"{name} memory, GB/s: up {up:.1f}  down {down:.1f}")


def main() -> None:
    parts = {f.__name__: f for f in (products, structured, functions, sweeps, sums, files, frames, interpreter, copies)}
    p = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    p.add_argument("parts", nargs="+", choices=parts)
    p.add_argument("--binary", default="bin/daphne-lite")
    args = p.parse_args()
    for part in args.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[part](args.binary, Path(folder))


if __name__ == "__main__":
    main()
