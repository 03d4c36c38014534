"""Element types, by NumPy's names."""

from typing import Final

INTEGER_RANGES: Final[dict[str, tuple[int, int]]] = {
    **{f"int{n}": (-(2 ** (n - 1)), 2 ** (n - 1) - 1) for n in (2, 4, 8, 16, 32, 64)},
    **{f"uint{n}": (0, 2**n - 1) for n in (2, 4, 8, 16, 32, 64)},
}

FLOAT_BITS: Final[dict[str, int]] = {
    "float4_e2m1fn": 4,
    "float6_e2m3fn": 6,
    "float6_e3m2fn": 6,
    "float8_e4m3b11fnuz": 8,
    "float8_e4m3fn": 8,
    "float8_e4m3fnuz": 8,
    "float8_e5m2": 8,
    "float8_e5m2fnuz": 8,
    "float8_e8m0fnu": 8,
    "bfloat16": 16,
    "float16": 16,
    "float32": 32,
    "float64": 64,
}

BITS: Final[dict[str, int]] = {
    **{name: (hi - lo).bit_length() for name, (lo, hi) in INTEGER_RANGES.items()},
    **FLOAT_BITS,
    "bool": 8,
    "complex64": 64,
    "complex128": 128,
    "qint8": 8,
    "quint8": 8,
    "qint16": 16,
    "quint16": 16,
    "qint32": 32,
}
"""The width of one element, for the types that have a fixed one."""

DTYPES: Final = frozenset({*BITS, "string", "resource", "variant"})
