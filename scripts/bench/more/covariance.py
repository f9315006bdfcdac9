"""The covariance matrix of the columns."""

from typing import Any

STEPS = 10


def start(xp: Any, X: Any, Y: Any, A: Any) -> Any:
    return X[0, 0] * 0.0 + 1.0


def step(xp: Any, state: Any, X: Any, Y: Any, A: Any) -> Any:
    Z = X * state
    Z = Z - xp.mean(Z, axis=0)
    C = (Z.T @ Z) / X.shape[0]
    return 1.0 + xp.sum(C * C) / 100.0


def answer(xp: Any, state: Any) -> Any:
    return state
