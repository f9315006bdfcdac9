"""Two tall products with 64 x 64 weights in each step."""

from typing import Any

STEPS = 5


def start(xp: Any, X: Any, Y: Any, A: Any) -> Any:
    return X * 1.0, A[0:64, 0:64] * 0.2


def step(xp: Any, state: Any, X: Any, Y: Any, A: Any) -> Any:
    Z, W = state
    return xp.tanh(Z @ W) @ W.T + X, W


def answer(xp: Any, state: Any) -> Any:
    return xp.sum(state[0] * state[0])
