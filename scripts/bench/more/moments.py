"""Column statistics: standardise, then take the skewness and the kurtosis."""

from typing import Any

STEPS = 10


def start(xp: Any, X: Any, Y: Any, A: Any) -> Any:
    return X[0, 0] * 0.0


def step(xp: Any, state: Any, X: Any, Y: Any, A: Any) -> Any:
    Z = X + state * 0.001
    Z = Z - xp.mean(Z, axis=0)
    Z = Z / xp.sqrt(xp.mean(Z * Z, axis=0))
    return xp.mean(xp.mean(Z * Z * Z, axis=0) + xp.mean(Z * Z * Z * Z, axis=0))


def answer(xp: Any, state: Any) -> Any:
    return state
