"""Keeps one side of a benchmark from slowing the next."""

import time


def let_threads_rest() -> None:
    """The threads of MKL, OpenBLAS and OpenMP spin for up to 0.2 s after their work, each on a core."""
    time.sleep(0.3)
