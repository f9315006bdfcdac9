"""Rows of 1000 cells: normalise each, then apply an activation."""

from typing import Any

STEPS = 10


def start(xp: Any, X: Any, Y: Any, A: Any) -> Any:
    return X.reshape(-1, 1000) * 1.0


def step(xp: Any, state: Any, X: Any, Y: Any, A: Any) -> Any:
    D = state - xp.mean(state, axis=1, keepdims=True)
    D = D / xp.sqrt(xp.mean(D * D, axis=1, keepdims=True) + 1e-5)
    return D / (1.0 + xp.exp(0.0 - D))


def answer(xp: Any, state: Any) -> Any:
    return xp.sum(state * state)
