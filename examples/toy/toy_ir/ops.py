"""What each op computes. An op raises on inputs that it does not take."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def add(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.add(a, b, casting="no")


def matmul(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if weights.ndim != 2:
        raise ValueError("the weights must be a matrix")
    return np.matmul(x, weights, casting="no")


def mean(x: np.ndarray, axis: int = 0) -> np.ndarray:
    return (x.sum(axis) / max(x.shape[axis], 1)).astype(x.dtype)


def frame(x: np.ndarray, size: int, hop: int) -> np.ndarray:
    """Windows of `size` along the last axis, which start `hop` apart."""
    if size < 1 or hop < 1:
        raise ValueError("the size and the hop must be positive")
    return sliding_window_view(x, size, axis=-1)[..., ::hop, :]


def reshape(x: np.ndarray, shape: np.ndarray) -> np.ndarray:
    if shape.ndim != 1 or (shape < -1).any():
        raise ValueError("the shape must be a list of sizes, one of which may be -1")
    return x.reshape(shape.tolist())


def positive(x: np.ndarray) -> np.ndarray:
    """The elements above 0, as a vector."""
    return x[x > 0]


OPS = {op.__name__: op for op in (add, matmul, mean, frame, reshape, positive)}
