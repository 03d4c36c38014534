"""What a program records of its values: dtypes, and sizes as sympy spells them.

Python's parser reads a formula. Nothing is evaluated.
"""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Callable
from typing import Any, Final

from shapewright.facts import ANY_TENSOR, UNKNOWN, Axis, Fact, elements, lattice
from shapewright.sizes import Expr, Symbol, symbol

DTYPES: Final = {
    1: "uint8",
    2: "int8",
    3: "int16",
    4: "int32",
    5: "int64",
    6: "float16",
    7: "float32",
    8: "float64",
    10: "complex64",
    11: "complex128",
    12: "bool",
    13: "bfloat16",
    28: "uint16",
    29: "float8_e4m3fn",
    30: "float8_e5m2",
    31: "float8_e4m3fnuz",
    32: "float8_e5m2fnuz",
    33: "float8_e8m0fnu",
    34: "uint32",
    35: "uint64",
}
"""By the numbers of the schema's `ScalarType`."""

NUMBER_TYPES: Final = {"as_sym_int": "int64", "as_sym_float": "float64", "as_sym_bool": "bool"}

_MAX_LENGTH: Final = 3000
_NAME: Final = re.compile(r"[a-z]+[0-9]{1,9}")
_OPERATORS: Final[dict[object, Callable[[Any, Any], Any]]] = {
    **dict.fromkeys(("Add", ast.Add), elements.add),
    **dict.fromkeys(("Mul", ast.Mult), elements.multiply),
    **dict.fromkeys(("Pow", "PowByNatural", ast.Pow), elements.power),
    **dict.fromkeys(("FloorDiv", "CleanDiv", ast.FloorDiv), elements.floordiv),
    **dict.fromkeys(("Mod", "PythonMod"), elements.modulo),
    ast.Sub: elements.subtract,
    "Max": elements.maximum,
    "Min": elements.minimum,
}


class Formulas(dict[str, Axis]):
    """Sizes by their text. A symbol that no input has depends on data, and so is unknown."""

    def __init__(self) -> None:
        super().__init__()
        self._names: set[str] = set()
        self._is_closed = False
        self.traced: dict[str, int] = {}
        """What each symbol was in the example inputs."""

    def close(self) -> None:
        """Says that all the inputs have been read."""
        self._is_closed = True

    def __missing__(self, text: str) -> Axis:
        size: Axis = UNKNOWN
        try:
            if len(text) <= _MAX_LENGTH:
                size = elements.as_size(self._size(ast.parse(text, mode="eval").body))
        except (SyntaxError, ValueError, ArithmeticError, RecursionError, MemoryError):
            pass
        self[text] = size
        return size

    def _size(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(int(number)):
                return elements.tracked(int(number))
            case ast.Name(name) | ast.Call(ast.Name("Symbol"), [ast.Constant(str(name))]):
                return self._symbol(name)
            case ast.Call(ast.Name("Integer" | "Identity"), [inner]):
                return self._size(inner)
            case ast.UnaryOp(ast.USub(), inner):
                return elements.subtract(0, self._size(inner))
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](self._size(left), self._size(right))
            case ast.Call(ast.Name(name), [_, *_]) if name in _OPERATORS:
                return functools.reduce(_OPERATORS[name], map(self._size, node.args))
        return UNKNOWN

    def _symbol(self, name: str) -> Axis:
        if not self._is_closed and _NAME.fullmatch(name):
            self._names.add(name)
        return symbol(name) if name in self._names else UNKNOWN

    def size(self, record: Any) -> Axis:
        """A `SymInt` of the schema."""
        if "as_expr" not in record:
            return whole(record["as_int"])
        size = self[record["as_expr"]["expr_str"]]
        if not self._is_closed and (hint := record["as_expr"].get("hint")):
            for name, value in solved([(size, whole(hint["as_int"]))]).items():
                self.traced[str(name.name)] = int(value)
        return size

    def fact(self, graph: Any, kind: str, name: str) -> Fact:
        """What a graph records of the value that an argument of this kind names."""
        if kind in NUMBER_TYPES:
            record = graph["sym_int_values"].get(name) if kind == "as_sym_int" else None
            size = self.size(record) if record else UNKNOWN
            return Fact(NUMBER_TYPES[kind], (), None if size is UNKNOWN else (size,))
        if (meta := graph["tensor_values"].get(name)) is None:
            return ANY_TENSOR
        shape = tuple(map(self.size, meta["sizes"]))
        if any(type(size) is int and size < 0 for size in shape):
            raise ValueError(f"{name!r} has a negative size")
        return Fact(DTYPES.get(meta["dtype"], UNKNOWN), shape)


def solved(pairs: list[tuple[Any, Any]]) -> dict[Symbol, Any]:
    """The symbols of axes such as `s0` and `8 * s1 + 1`, in terms of what each axis is paired with.

    The first axis that is a symbol alone decides it.
    """
    found: dict[Symbol, Any] = {}
    for axis, given in sorted(pairs, key=lambda pair: type(pair[0]) is not Symbol):
        if isinstance(axis, Expr) and given is not UNKNOWN and len(axis.symbols) == 1:
            (unknown,) = axis.symbols
            start, then = (lattice.substitute(axis, {unknown: n}.__getitem__) for n in (0, 1))
            if type(start) is type(then) is int and axis == start + (then - start) * unknown:
                found.setdefault(unknown, (given - start) // (then - start))
    return found


def whole(value: Any) -> int:
    if type(value) is not int or value.bit_length() > 64:
        raise ValueError(f"{value!r:.40} is no 64-bit integer")
    return value


def text(value: Any) -> str:
    if type(value) is not str:
        raise ValueError(f"{value!r:.40} is no string")
    value.encode()  # JSON can spell half of a surrogate pair, which nothing can print.
    return value
