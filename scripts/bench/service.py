#!/usr/bin/env python3
"""Times examples/search beside FAISS's flat index, and checks that the answers are exact.

Both find the top 10 by inner product among the same vectors of 384 dimensions, whose cells are
float16 values. Our time is that of an HTTP request on loopback, until its answer has been decoded.
FAISS is called in this process. Each client asks again as soon as it has its answer, and the two
sides take turns for some rounds. Before that, the service has some of its vectors deleted and added anew.

The ratios are FAISS's times over ours, so above 1 is ahead.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple

# It comes before NumPy and FAISS, because it decides OpenBLAS's settings.
from search import COLUMNS, ITEMS, K, is_right

# isort: split
import faiss
import numpy as np

from resting import let_threads_rest

ROUNDS = 4
CHANGED = 100  # Vectors.


class Load(NamedTuple):
    clients: int
    vectors: int  # In a request.
    requests: int  # By each client in a round.


LOADS = (Load(1, 1, 100), Load(8, 1, 15), Load(1, 64, 25))

# A client gives the seconds that each of some requests took, and the last one's scores and ids.
Outcome = tuple[list[float], np.ndarray, np.ndarray]
Client = Callable[[np.ndarray], Outcome]


@contextmanager
def serving(binary: str, device: str, file: Path) -> Iterator[str]:
    """Runs the service on a free port, and gives its address."""
    command = [binary, f"-device={device}", f"-file={file}", "-address=127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            line = process.stdout.readline() if process.stdout else ""
            if "http://" not in line:
                sys.exit(f"{binary} did not start on {device}")
            yield line.split("http://")[1].strip()
        finally:
            process.kill()  # Stopping it gently would save the index.


def post(connection: HTTPConnection, path: str, body: str) -> Any:
    connection.request("POST", path, body.encode())
    response = connection.getresponse()
    if response.status != 200:
        sys.exit(f"{path}: {response.status} {response.read().decode()}")
    return json.load(response)


def ask_ours(address: str, requests: np.ndarray) -> Outcome:
    seconds = []
    with closing(HTTPConnection(address)) as connection:
        for body in [json.dumps({"vectors": queries.tolist(), "k": K}) for queries in requests]:
            began = time.perf_counter()
            matches = post(connection, "/query", body)["matches"]
            seconds.append(time.perf_counter() - began)
    scores, ids = (np.array([[m[key] for m in row] for row in matches]) for key in ("score", "id"))
    return seconds, scores, ids


def ask_faiss(index: Any, requests: np.ndarray) -> Outcome:
    seconds = []
    for queries in requests:
        began = time.perf_counter()
        scores, ids = index.search(queries, K)
        seconds.append(time.perf_counter() - began)
    return seconds, scores, ids


def compare(load: Load, rounds: int, sides: dict[str, Client], items: np.ndarray) -> bool:
    """Prints the line of one load, and returns whether all the answers that it checked were right."""
    rng = np.random.default_rng()
    times: dict[str, list[float]] = defaultdict(list)
    right = True
    for _ in range(rounds):
        requests = rng.standard_normal((load.clients, load.requests, load.vectors, COLUMNS), np.float32)
        expected = [queries @ items.T for queries in requests[:, -1]]
        for who, client in sides.items():
            let_threads_rest()
            with ThreadPoolExecutor(load.clients) as pool:
                outcomes = list(pool.map(client, requests))
            for (seconds, scores, ids), all_scores in zip(outcomes, expected):
                times[who] += seconds
                right = right and is_right(all_scores, scores.sum(), ids)
    percentiles = {who: np.percentile(seconds, (50, 99)) * 1e3 for who, seconds in times.items()}
    cells = [f"{who} {p[0]:.1f}/{p[1]:.1f}" for who, p in percentiles.items()]
    peer = percentiles.pop("faiss")
    cells += [f"ratio {peer[0] / p[0]:.3g}/{peer[1] / p[1]:.3g}" for p in percentiles.values()]
    title = f"{load.clients} clients, {load.vectors:2} vectors each, p50/p99 ms:"
    print(title, "  ".join(cells), "" if right else "WRONG", flush=True)
    return right


def main() -> int:
    p = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    p.add_argument("--binary", default="bin/search")
    p.add_argument("--device", action="append", help="passed to the binary; may be repeated (default: host)")
    p.add_argument("--size", choices=ITEMS, default="cpu")
    args = p.parse_args()
    rng = np.random.default_rng()
    halves = rng.standard_normal((ITEMS[args.size], COLUMNS), np.float32).astype(np.float16)
    ids = np.arange(len(halves))
    changed = rng.choice(ids, CHANGED, replace=False)
    items = halves.astype(np.float32)
    items[changed] *= -2  # They score high, so answers would show a change that was lost.
    flat = faiss.IndexFlatIP(COLUMNS)
    flat.add(items)
    sides: dict[str, Client] = {"faiss": partial(ask_faiss, flat)}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as servers:
        file = Path(folder) / "index.npz"
        np.savez(file, vectors=halves, ids=ids)
        for device in args.device or ["host"]:
            address = servers.enter_context(serving(args.binary, device, file))
            with closing(HTTPConnection(address)) as connection:
                request = {"ids": changed.tolist()}
                post(connection, "/delete", json.dumps(request))
                post(connection, "/add", json.dumps(request | {"vectors": items[changed].tolist()}))
            sides[f"ours/{device}"] = partial(ask_ours, address)
        if args.size == "tiny":
            results = [compare(load._replace(requests=1), 1, sides, items) for load in LOADS]
        else:
            results = [compare(load, ROUNDS, sides, items) for load in LOADS]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
