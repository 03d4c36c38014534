"""Facts to and from NumPy arrays."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np

from shapewright.facts import Fact
from shapewright.verify.cases import MAX_SPELT


def to_array(fact: Any, dtype: Any = None) -> Any:
    """The tensor's data. Where none is given: zeros for integers, else ones."""
    if fact.dtype == "string":
        dtype, filler = object, "1"
    else:
        dtype, filler = dtype or fact.dtype, "0" if "int" in fact.dtype else "1"
    if fact.value is None:
        return np.full(fact.shape, filler if dtype is object else int(filler)).astype(dtype)
    if dtype is object:
        return np.array(list(map(as_stored, fact.value)), object).reshape(fact.shape)
    data = np.array(fact.value)
    return data.astype(dtype).reshape(fact.shape)


def as_stored(text: str) -> str | bytes:
    """Binary data, which a rule's strings cannot hold, is written as "base64:..."."""
    return base64.b64decode(text[7:]) if text.startswith("base64:") else text


def to_fact(array: Any, dtype: str | None = None) -> Fact:
    array = np.asarray(array)
    dtype = dtype or ("string" if array.dtype.kind in "OSUT" else array.dtype.name)
    if array.size > MAX_SPELT or array.dtype.kind not in "biufOSUT":
        return Fact(dtype, array.shape)
    items = array.ravel().tolist()
    if dtype == "string":
        items = [x.decode(errors="replace") if type(x) is bytes else str(x) for x in items]
    return Fact(dtype, array.shape, tuple(items))
