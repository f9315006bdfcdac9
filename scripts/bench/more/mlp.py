"""Training steps of a network with 32 hidden units and 8 outputs."""

from typing import Any

STEPS = 10


def start(xp: Any, X: Any, Y: Any, A: Any) -> Any:
    return A[0:64, 0:32] * 0.1, A[64:96, 0:8] * 0.1, A[0:1, 0:32] * 0.0


def step(xp: Any, state: Any, X: Any, Y: Any, A: Any) -> Any:
    W, V, b = state
    H = xp.clip(X @ W + b, 0.0, None)
    E = (H @ V - Y[:, 0:8]) / X.shape[0]
    D = (E @ V.T) * (H > 0.0)
    return W - 0.5 * (X.T @ D), V - 0.5 * (H.T @ E), b - 0.5 * xp.sum(D, axis=0)


def answer(xp: Any, state: Any) -> Any:
    return xp.sum(state[0] * state[0]) + xp.sum(state[1] * state[1])
