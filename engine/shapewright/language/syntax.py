"""The immutable objects that a `.shp` file parses to.

Declarations are pyrsistent classes. Expressions are named tuples, of which a library has many
thousands. A pattern is an expression read the other way round.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Final, NamedTuple, TypeAlias

from pyrsistent import PClass, field, pvector

At: TypeAlias = tuple[int, int]
"""A line and a column, both from 1."""

# Spelt as unions of their classes, these recursive types take mypy exponential time.
Expression: TypeAlias = tuple[Any, ...]
Statement: TypeAlias = tuple[Any, ...]
Choice: TypeAlias = tuple[Any, ...]


class Name(NamedTuple):
    """A variable, a dtype, or one of `true`, `false`, `none`, `dead`, `?` and `_`."""

    name: str
    at: At


class Literal(NamedTuple):
    value: int | float | str
    at: At


class Run(NamedTuple):
    """`*items`, or in a pattern `*items: length`."""

    items: Expression
    length: Expression | None
    at: At


class ListOf(NamedTuple):
    items: tuple[Expression | Run, ...]
    at: At


class Generator(NamedTuple):
    pattern: Expression
    source: Expression
    test: Expression | None
    at: At


class Comprehension(NamedTuple):
    item: Expression
    generators: tuple[Generator, ...]
    at: At


class Subscript(NamedTuple):
    """An item of a list, or a tensor of a dtype: `s[0]`, `T[n, 3]`."""

    base: Expression
    items: tuple[Expression | Run, ...]
    at: At


class Slice(NamedTuple):
    base: Expression
    start: Expression | None
    stop: Expression | None
    at: At


class Field(NamedTuple):
    base: Expression
    name: str
    at: At


class Call(NamedTuple):
    name: str
    arguments: tuple[Expression | Run, ...]
    at: At


class Unary(NamedTuple):
    operator: str
    operand: Expression
    at: At


class Binary(NamedTuple):
    operator: str
    left: Expression
    right: Expression
    at: At


class If(NamedTuple):
    test: Expression
    then: Expression
    otherwise: Expression
    at: At


class Arm(NamedTuple):
    pattern: Expression
    result: Expression
    at: At


class Match(NamedTuple):
    subject: Expression
    arms: tuple[Arm, ...]
    at: At


class Iterate(NamedTuple):
    pattern: Expression
    entry: Expression
    test: Expression
    step: Expression
    at: At


class Setting(NamedTuple):
    name: str
    value: Expression
    at: At


class RecordOf(NamedTuple):
    fields: tuple[Setting, ...]
    at: At


class Update(NamedTuple):
    base: Expression
    fields: tuple[Setting, ...]
    at: At


class Block(NamedTuple):
    statements: tuple[Statement, ...]
    result: Expression
    at: At


Message: TypeAlias = tuple[str | Expression, ...]
"""Text, and the expressions that stood in its braces."""


class Equation(NamedTuple):
    pattern: Expression
    value: Expression
    message: Message | None
    at: At


class Require(NamedTuple):
    test: Expression
    message: Message | None
    at: At


class Choose(NamedTuple):
    pattern: Expression
    options: Expression
    at: At


class Effect(NamedTuple):
    action: Expression
    at: At


class Definition(NamedTuple):
    name: str
    parameters: tuple[str, ...]
    body: Expression
    at: At


STATEMENTS: Final = (Equation, Require, Choose, Effect, Definition)


class Port(NamedTuple):
    """An input or output of a signature, or a tensor of an example (which has no name).

    `arity` is "", "?" or "...". An input's parts are patterns.
    """

    name: str
    arity: str
    number: Expression | None
    dtype: Expression | None
    shape: ListOf | None
    value: Expression | None
    holds: Expression | None
    when: Expression | None
    at: At


class Kind(NamedTuple):
    """A choice of an attribute's domain: `int`, `int >= 1`, or one dtype."""

    name: str
    least: Expression | None
    at: At


class ListKind(NamedTuple):
    choices: tuple[Choice, ...]
    length: int | None
    at: At


class Attribute(NamedTuple):
    name: str
    choices: tuple[Choice, ...]
    default: Expression | None
    at: At


class Example(NamedTuple):
    op: str | None
    inputs: tuple[Port, ...]
    settings: tuple[Setting, ...]
    outputs: tuple[Port, ...]
    error: str | None
    at: At


class Quirk(NamedTuple):
    """Where the kernel departs from the rule, and why. With no `test` it excuses no case."""

    reason: str
    test: Expression | None
    at: At


class Declaration(NamedTuple):
    """A property of the op other than its shapes, such as its cost."""

    name: str
    value: Expression
    at: At


class Import(NamedTuple):
    path: str
    at: At


class Rule(PClass):
    """What one or more ops do. `ops` are qualified by their domain."""

    ops = field(tuple)
    dialect = field(str)
    since = field(int)
    override = field(bool)
    role = field(str)
    inputs = field(tuple)
    attributes = field(tuple)
    outputs = field(tuple)
    statements = field(tuple)
    givens = field(tuple)
    quirks = field(tuple)
    declarations = field(tuple)
    examples = field(tuple)
    at = field(tuple)
    end = field(int)
    """The last line."""


class Module(PClass):
    """One file: persistent vectors of `Import`, `Definition` and `Rule`."""

    imports = field(factory=pvector)
    definitions = field(factory=pvector)
    rules = field(factory=pvector)


def children(node: Any) -> Iterator[Any]:
    """The syntax nodes directly inside a node, or inside a tuple of nodes."""
    for part in node:
        if type(part) is tuple:
            yield from children(part)
        elif isinstance(part, tuple):
            yield part


def walk(node: Any) -> Iterator[Any]:
    """All the syntax nodes inside a node, or inside a tuple of nodes."""
    for child in children(node):
        yield child
        yield from walk(child)
