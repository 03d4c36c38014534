"""Kernels for the verifier's tests."""

import os
import time

import numpy as np


def same(x):
    return x


def product(a, b):
    if a.ndim != 2 or b.ndim != 2:
        raise ValueError("both inputs must be matrices")
    return a @ b


def add(a, b):
    return a + b


def nonzero(x):
    found = np.flatnonzero(x)
    return found, found


def twice(x):
    return x * 2


def parse(text, mode):
    if mode != "csv" or text.ndim or text.item() != "1,2,3":
        raise ValueError("cannot parse this")
    return np.zeros(3, np.float32)


def fragile(x):
    if x.ndim == 3:
        os.abort()
    return x


def stuck(x):
    time.sleep(60)


def refuse(x):
    raise ValueError("never \x1b[31m")


def picture(data):
    if data.ndim or data.item() != b"\x89PNG":
        raise ValueError("this is no picture")
    return np.zeros((2, 2), np.uint8)


def head(x, count):
    if x.ndim != 1 or count.ndim or not 0 <= count <= 3 * len(x) + 17:
        raise ValueError("too many")
    return np.zeros(int(count))


def cell(x, state, weights, bias):
    (batch, inputs), (rows, cells) = x.shape, state.shape
    if (rows, weights.shape, bias.shape) != (batch, (inputs + cells, 4 * cells), (cells,)):
        raise ValueError("the shapes do not fit")
    return state


def padded(x, buffer):
    if x.ndim != 1 or buffer.ndim != 1:
        raise ValueError("both must be vectors")
    if len(buffer) != 7 * len(x) + 40:
        raise ValueError(f"the buffer must hold {7 * len(x) + 40}, and holds {len(buffer)}")
    return x


def tenth(x):
    return x * x.dtype.type(0.1)
