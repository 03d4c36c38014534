"""Reading sizes and conditions from text. Python's parser reads it; nothing is executed."""

import ast
import math
import re
from collections.abc import Callable
from fractions import Fraction
from functools import partial, reduce
from itertools import pairwise
from keyword import iskeyword
from typing import TypeVar

from shapewright.errors import InputError
from shapewright.sizes.algebra.floats import PRECISION, ROUNDINGS
from shapewright.sizes.algebra.logic import all_of, any_of, negate
from shapewright.sizes.algebra.reals import (
    integer_root,
    real,
    real_at_least,
    real_equal,
    to_integer,
)
from shapewright.sizes.algebra.terms import MAX_WEIGHT, Condition, Expr, Number, Size, Term, Truth

MAX_LENGTH = 10_000
MAX_DEPTH = 150
_MAX_BITS = 4096
_PLAIN_NAME = re.compile("[A-Za-z_][A-Za-z0-9_]{0,99}")
_PLAIN_NUMBER = re.compile("0|[1-9][0-9]{0,18}")

_Result = TypeVar("_Result", bound=Number | Truth)

_ARITHMETIC: dict[type[ast.operator], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
}
_RELATIONS: dict[type[ast.cmpop], Callable[[Number, Number], Truth]] = {
    ast.Eq: real_equal,
    ast.NotEq: lambda a, b: negate(real_equal(a, b)),
    ast.GtE: real_at_least,
    ast.LtE: lambda a, b: real_at_least(b, a),
    ast.Gt: lambda a, b: negate(real_at_least(b, a)),
    ast.Lt: lambda a, b: negate(real_at_least(a, b)),
}
_FUNCTIONS = ("min", "max")


def parse_size(text: str, lookup: Callable[[str], Size]) -> Size:
    """The size that a formula such as `(w + 1) // 2` stands for. Raises InputError."""
    # Nearly every axis that a user writes is a bare number or name.
    if _PLAIN_NUMBER.fullmatch(text):
        return int(text)
    if _PLAIN_NAME.fullmatch(text) and not iskeyword(text) and text not in _FUNCTIONS:
        return lookup(text)
    return _parse(text, _Reader(text, lookup).size)


def parse_condition(text: str, lookup: Callable[[str], Size]) -> Truth:
    """The condition that a text such as `1 <= seq <= 512` states. Raises InputError."""
    return _parse(text, _Reader(text, lookup).truth)


def _quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def _refusal(text: str, cause: str) -> InputError:
    return InputError(f"cannot read {_quoted(text)}: {cause}")


def _parse(text: str, read: Callable[[ast.expr], _Result]) -> _Result:
    if len(text) > MAX_LENGTH:
        raise _refusal(text, f"it is longer than {MAX_LENGTH} characters")
    if not text.strip():
        raise _refusal(text, "it is empty")
    too_deep = _refusal(text, f"it is nested more than {MAX_DEPTH} deep")
    try:
        tree = ast.parse(" ".join(text.split()), mode="eval").body
    except (SyntaxError, ValueError) as error:
        cause = error.msg if isinstance(error, SyntaxError) else str(error)
        lone_equals = text.count("=") == 1 and not set(text) & set("<>!")
        raise _refusal(text, "write == to compare" if lone_equals else cause) from None
    except (RecursionError, MemoryError):
        raise too_deep from None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            break
    if level:
        raise too_deep
    try:
        return read(tree)
    except ZeroDivisionError:
        raise _refusal(text, "it divides by zero, or is not finite") from None


class _Reader:
    def __init__(self, text: str, lookup: Callable[[str], Size]) -> None:
        self._text, self._lookup = " ".join(text.split()), lookup

    def _source(self, node: ast.expr) -> str:
        return _quoted(ast.get_source_segment(self._text, node) or self._text)

    def size(self, node: ast.expr) -> Size:
        if isinstance(number := self.number(node), int | Expr):
            return number
        if any(isinstance(part, ast.Div) for part in ast.walk(node)):
            raise _refusal(self._text, "sizes are whole numbers: write // to divide")
        raise _refusal(self._text, f"{self._source(node)} is not a size: it may not be whole")

    def number(self, node: ast.expr) -> Number:
        return self._small(self._number(node))

    def _number(self, node: ast.expr) -> Number:
        match node:
            case ast.Constant(value=int(number)) if not isinstance(number, bool):
                return number
            case ast.Constant(value=float(decimal)) if math.isfinite(decimal):
                return real("+", Fraction(repr(decimal)), 0)
            case ast.Name(id=name) if name not in _FUNCTIONS:
                return self._lookup(name)
            case ast.UnaryOp(op=ast.USub()):
                return real("-", 0, self.number(node.operand))
            case ast.UnaryOp(op=ast.UAdd()):
                return self.number(node.operand)
            case ast.BinOp(op=ast.FloorDiv()):
                return self.size(node.left) // self.size(node.right)
            case ast.BinOp(op=ast.Mod()):
                return self.size(node.left) % self.size(node.right)
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                return real(_ARITHMETIC[type(node.op)], *map(self.number, (node.left, node.right)))
            case ast.Call(func=ast.Name(id="min" | "max" as name), args=[_, _, *_], keywords=[]):
                return reduce(
                    lambda a, b: self._small(real(name, a, b)), map(self.number, node.args)
                )
            case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]):
                if name in ROUNDINGS:
                    return to_integer(name, self.number(argument))
                if name == "isqrt":
                    return integer_root(self.size(argument))
                if name in ("sqrt", *PRECISION):
                    return real(name, self.number(argument))
            case ast.IfExp():
                return self._conditional(node)
        raise _refusal(
            self._text,
            f"{self._source(node)} is not a size: use whole numbers, names, + - * // %, "
            "min(a, b), max(a, b) and `a if condition else b`",
        )

    def truth(self, node: ast.expr, is_test: bool = False) -> Truth:
        """In the test of a conditional, a bare name holds unless it is 0."""
        match node:
            case ast.Name() if is_test:
                return negate(real_equal(self.number(node), 0))
            case ast.Constant(value=bool(value)):
                return value
            case ast.UnaryOp(op=ast.Not()):
                return negate(self.truth(node.operand, is_test))
            case ast.BoolOp():
                return self._small(self._junction(node, is_test))
            case ast.Compare() if all(type(op) in _RELATIONS for op in node.ops):
                sides = pairwise(map(self.number, [node.left, *node.comparators]))
                links = [_RELATIONS[type(op)](*ab) for op, ab in zip(node.ops, sides, strict=True)]
                return self._small(all_of(links))
        raise _refusal(
            self._text,
            f"{self._source(node)} is not a condition: compare sizes with "
            "== != < <= > >=, and join with and, or, not",
        )

    def _conditional(self, node: ast.IfExp) -> Number:
        truth = self.truth(node.test, is_test=True)
        chosen, other = _defined(self.number, node.body), _defined(self.number, node.orelse)
        if chosen is not None and other is not None:
            return real("if", truth, chosen, other)
        if chosen is not None and truth is not False:
            return chosen
        if other is not None and truth is not True:
            return other
        raise ZeroDivisionError

    def _junction(self, node: ast.BoolOp, is_test: bool) -> Truth:
        parts = [_defined(partial(self.truth, is_test=is_test), value) for value in node.values]
        join = all_of if isinstance(node.op, ast.And) else any_of
        joined = join(part for part in parts if part is not None)
        if None in parts and joined is join(()):
            raise ZeroDivisionError
        return joined

    def _small(self, term: _Result) -> _Result:
        if isinstance(term, Term):
            large = term.weight > MAX_WEIGHT
        else:
            large = max(map(int.bit_length, term.as_integer_ratio())) > _MAX_BITS
        if large:
            kind = "condition" if isinstance(term, Condition) else "formula"
            raise _refusal(self._text, f"the {kind} is too large")
        return term


def _defined(read: Callable[[ast.expr], _Result], node: ast.expr) -> _Result | None:
    """None for a part that divides by zero, which is no fault where that part is not reached."""
    try:
        return read(node)
    except ZeroDivisionError:
        return None
