"""Rows of 3 cells: points that fall towards a sphere around their centre."""

from typing import Any

STEPS = 10


def start(xp: Any, X: Any, Y: Any, A: Any) -> Any:
    return X[:, 0:24].reshape(-1, 3) * 1.0


def step(xp: Any, state: Any, X: Any, Y: Any, A: Any) -> Any:
    D = state - xp.mean(state, axis=0)
    return state + 0.1 * D * (1.0 / xp.sqrt(xp.sum(D * D, axis=1, keepdims=True)) - 1.0)


def answer(xp: Any, state: Any) -> Any:
    return xp.sum(state * state)
