"""Power iteration on the magnitudes of the square matrix."""

from typing import Any

STEPS = 30


def start(xp: Any, X: Any, Y: Any, A: Any) -> Any:
    return xp.abs(A), A[0] * 0.0 + 1.0


def step(xp: Any, state: Any, X: Any, Y: Any, A: Any) -> Any:
    M, v = state
    u = M @ v
    return M, u / xp.sqrt(xp.sum(u * u))


def answer(xp: Any, state: Any) -> Any:
    return xp.sum(state[1])
