"""Rows of 100 cells: softmax regression on 10 classes, in float32."""

from typing import Any

STEPS = 20
TOLERANCE = 1e-3


def start(xp: Any, X: Any, Y: Any, A: Any) -> Any:
    F = xp.asarray(X.reshape(-1, 100), dtype=xp.float32)
    T = xp.asarray(F[:, 0:10] >= xp.amax(F[:, 0:10], axis=1, keepdims=True), dtype=xp.float32)
    return F, T, xp.asarray(A[0:100, 0:10], dtype=xp.float32) * 0.01


def step(xp: Any, state: Any, X: Any, Y: Any, A: Any) -> Any:
    F, T, W = state
    S = F @ W
    E = xp.exp(S - xp.amax(S, axis=1, keepdims=True))
    return F, T, W - (F.T @ (E / xp.sum(E, axis=1, keepdims=True) - T)) / F.shape[0]


def answer(xp: Any, state: Any) -> Any:
    return xp.sum(state[2] * state[2])
