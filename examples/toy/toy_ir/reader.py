"""Reads a program. It borrows Python's syntax, and is parsed but never executed.

x: float32[n, 3]            an input
shape = [-1]                a constant, of int64
y = mean(x, axis=0)         a node
y: float32[3] = ...         either of those, with a recorded type
return y                    the outputs
"""

from __future__ import annotations

import ast
from pathlib import Path
from typing import Any

from shapewright import InputError
from shapewright.extend import (
    CONSTANT,
    INPUT,
    UNKNOWN,
    Fact,
    Graph,
    Node,
    Record,
    parse_size,
    symbol,
)

DTYPES = ("float32", "float64", "int32", "int64")


def parse(path: Path) -> list[ast.stmt]:
    try:
        return ast.parse(path.read_bytes()).body
    except SyntaxError as error:
        raise InputError(f"line {error.lineno or 1}: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError):
        raise InputError("this is not a toy program") from None


def read(path: Path) -> Graph:
    reader = _Reader()
    for statement in parse(path):
        try:
            reader.add(statement)
        except (InputError, RecursionError) as error:
            raise InputError(f"line {statement.lineno}: {error}") from None
    return Graph(reader.nodes, returns=reader.returns, annotations=reader.annotations)


class _Reader:
    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.returns: tuple[tuple[str, int], ...] = ()
        self.annotations: dict[tuple[str, int], Fact] = {}
        self._sizes: dict[str, Any] = {}

    def add(self, statement: ast.stmt) -> None:
        match statement:
            case ast.AnnAssign(ast.Name(name), stated, None):
                fact = self._type(stated, is_input=True)
                self._define(Node(name, INPUT, attrs=Record({"fact": fact})))
            case ast.AnnAssign(ast.Name(name), stated, ast.expr() as value):
                self._define(self._node(name, value))
                self.annotations[name, 0] = self._type(stated, is_input=False)
            case ast.Assign([ast.Name(name)], value):
                self._define(self._node(name, value))
            case ast.Return(ast.expr() as value):
                self.returns = tuple(map(self._tensor, _items(value)))
            case _:
                raise InputError("expected an input, an assignment or `return`")

    def _define(self, node: Node) -> None:
        if node.name in self.nodes:
            raise InputError(f"{node.name!r} is defined twice")
        self.nodes[node.name] = node._replace(outputs=(node.name,))

    def _node(self, name: str, value: ast.expr) -> Node:
        match value:
            case ast.Call(ast.Name(op), arguments, keywords):
                attrs = Record({str(each.arg): _integer(each.value) for each in keywords})
                return Node(name, op, tuple(map(self._tensor, arguments)), attrs)
            case ast.List(items):
                fact = Fact("int64", (len(items),), tuple(map(_integer, items)))
                return Node(name, CONSTANT, attrs=Record({"fact": fact}))
        raise InputError("expected a call or a list")

    def _tensor(self, name: ast.expr) -> tuple[str, int]:
        if not isinstance(name, ast.Name) or name.id not in self.nodes:
            raise InputError(f"{ast.unparse(name)!r} is not a tensor")
        return name.id, 0

    def _type(self, stated: ast.expr, is_input: bool) -> Fact:
        match stated:
            case ast.Name(dtype) if dtype in DTYPES:
                return Fact(dtype)
            case ast.Subscript(ast.Name(dtype), axes) if dtype in DTYPES:
                return Fact(dtype, tuple(self._axis(axis, is_input) for axis in _items(axes)))
        raise InputError(f"{ast.unparse(stated)!r} is not a type")

    def _axis(self, axis: ast.expr, is_input: bool) -> Any:
        """An input names sizes. A recorded type can only use those names."""
        text = ast.unparse(axis)
        if is_input and isinstance(axis, ast.Name):
            return self._sizes.setdefault(text, symbol(text))
        if is_input and not text.isdecimal():
            raise InputError(f"an input's size is a name or a number, not {text!r}")
        try:
            return parse_size(text, self._sizes.__getitem__)
        except KeyError:
            return UNKNOWN


def _items(value: ast.expr) -> list[ast.expr]:
    return value.elts if isinstance(value, ast.Tuple) else [value]


def _integer(value: ast.expr) -> int:
    text = ast.unparse(value)
    if not text.removeprefix("-").isdecimal():
        raise InputError(f"{text!r} is not an integer")
    return int(text)
