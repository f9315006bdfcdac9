"""Conjugate gradients on the regularised normal equations of the square matrix."""

from typing import Any

STEPS = 20


def start(xp: Any, X: Any, Y: Any, A: Any) -> Any:
    r = A[0] * 1.0
    return r * 0.0, r, r * 1.0, xp.sum(r * r)


def step(xp: Any, state: Any, X: Any, Y: Any, A: Any) -> Any:
    x, r, p, old = state
    q = A.T @ (A @ p) + 100.0 * p
    a = old / xp.sum(p * q)
    r = r - a * q
    rr = xp.sum(r * r)
    return x + a * p, r, r + (rr / old) * p, rr


def answer(xp: Any, state: Any) -> Any:
    return xp.sum(state[0] * state[0])
