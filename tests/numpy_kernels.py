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
