"""Which elements of a stored tensor are worth reading, and how their bytes become numbers."""

import struct
from collections.abc import Iterable, Sequence
from typing import Any, Final

from shapewright.errors import InputError
from shapewright.facts import UNKNOWN

MAX_RANK: Final = 254
"""TensorFlow's own limit, applied to both formats."""

MAX_NESTING: Final = 32
"""How deep attributes, types and subgraphs may lie inside one another."""

FEW: Final = 16
"""The most floats or strings that are read from one tensor."""

MAX_STRING_BYTES: Final = 256

_INTEGER_CODES: Final = {
    "bool": "?",
    "int8": "b",
    "uint8": "B",
    "int16": "h",
    "uint16": "H",
    "int32": "i",
    "uint32": "I",
    "int64": "q",
    "uint64": "Q",
}
_FLOAT_CODES: Final = {"bfloat16": "H", "float16": "e", "float32": "f", "float64": "d"}
_CODES: Final = _INTEGER_CODES | _FLOAT_CODES


def element_limits(value_limit: int) -> dict[Any, int]:
    """For each dtype that is ever decoded, the most elements that a decoded tensor has."""
    few = dict.fromkeys((*_FLOAT_CODES, "string"), min(FEW, value_limit))
    return dict.fromkeys(_INTEGER_CODES, value_limit) | few


def check_rank(rank: int) -> None:
    if rank > MAX_RANK:
        raise InputError(f"a shape has {rank} axes, and the limit is {MAX_RANK}")


def check_nesting(depth: int, what: str) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"{what} are nested more than {MAX_NESTING} deep")


def stored_shape(sizes: Sequence[int]) -> tuple[int, ...]:
    """The shape of a tensor that is in the file, which cannot have unknown axes."""
    if sizes and (len(sizes) > MAX_RANK or min(sizes) < 0):
        check_rank(len(sizes))
        raise InputError(f"a stored tensor has a negative size in its shape {list(sizes)}")
    return tuple(sizes)


def from_bytes(dtype: str, count: int, data: bytes) -> tuple[Any, ...] | None:
    """The elements in little-endian `data`, or None unless there are exactly `count`."""
    try:
        numbers = struct.unpack(f"<{count}{_CODES[dtype]}", data)
    except (struct.error, KeyError):
        return None
    if dtype in _INTEGER_CODES:
        return numbers
    if dtype == "bfloat16":
        numbers = struct.unpack(
            f"<{count}f", struct.pack(f"<{count}I", *(n << 16 for n in numbers))
        )
    return _without_nan(numbers)


def from_list(dtype: str, items: Sequence[Any]) -> tuple[Any, ...] | None:
    """The elements in a typed field. Both formats list narrow types in a field of int32."""
    if dtype in ("int32", "int64", "uint64"):
        return tuple(items)
    if dtype in ("float32", "float64"):
        return _without_nan(items)
    if dtype == "bool":
        return tuple(map(bool, items))
    if dtype == "string":
        return None if any(len(s) > MAX_STRING_BYTES for s in items) else tuple(map(text, items))
    width = struct.calcsize(f"<{_CODES[dtype]}")
    low_bytes = (n.to_bytes(9, "little", signed=True)[:width] for n in items)
    return from_bytes(dtype, len(items), b"".join(low_bytes))


def text(data: bytes) -> str:
    return data.decode(errors="replace")


def _without_nan(numbers: Iterable[float]) -> tuple[Any, ...]:
    # NaN differs from itself, so a fact that held one could be neither merged nor memoised.
    return tuple([n if n == n else UNKNOWN for n in numbers])
