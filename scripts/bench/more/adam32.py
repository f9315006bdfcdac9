"""Steps of the Adam optimiser in float32: three results from one pass."""

from typing import Any

STEPS = 10
TOLERANCE = 1e-4


def start(xp: Any, X: Any, Y: Any, A: Any) -> Any:
    W = xp.asarray(X, dtype=xp.float32)
    return W, xp.asarray(Y, dtype=xp.float32), W * 0.0, W * 0.0


def step(xp: Any, state: Any, X: Any, Y: Any, A: Any) -> Any:
    W, T, M, V = state
    G = xp.tanh(W) - T
    M = 0.9 * M + 0.1 * G
    V = 0.99 * V + 0.01 * G * G
    return W - 0.01 * M / (xp.sqrt(V) + 0.001), T, M, V


def answer(xp: Any, state: Any) -> Any:
    return xp.sum(xp.asarray(state[0], dtype=xp.float64) ** 2)
