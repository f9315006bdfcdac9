"""Multiplicative updates of a non-negative factorisation of rank 10."""

from typing import Any

STEPS = 10


def start(xp: Any, X: Any, Y: Any, A: Any) -> Any:
    return xp.abs(X), xp.abs(Y[:, 0:10]), xp.abs(A[0:10, 0:64])


def step(xp: Any, state: Any, X: Any, Y: Any, A: Any) -> Any:
    V, W, H = state
    H = H * (W.T @ V) / ((W.T @ W) @ H + 1e-9)
    return V, W * (V @ H.T) / (W @ (H @ H.T) + 1e-9), H


def answer(xp: Any, state: Any) -> Any:
    return xp.sum(state[1] * state[1])
