"""The immutable tree that a `.shp` file parses to.

A pattern is an expression read the other way round.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any, ClassVar, Final, NamedTuple, Self, TypeAlias, dataclass_transform

from pyrsistent import PClass, field


class Span(NamedTuple):
    """A stretch of text. Lines and columns count from 1, and the end is just past it."""

    line: int
    column: int
    end_line: int
    end_column: int

    def through(self, last: Span) -> Span:
        return Span(self.line, self.column, last.end_line, last.end_column)

    def down(self, lines: int) -> Span:
        return Span(self.line + lines, self.column, self.end_line + lines, self.end_column)

    def holds(self, inner: Span) -> bool:
        return self[:2] <= inner[:2] and inner[2:] <= self[2:]


NOWHERE: Final = Span(1, 1, 1, 1)


@dataclass_transform(frozen_default=True)
class Node(tuple[Any, ...]):
    """A named tuple of a subclass's annotated fields, of which the last is `at`.

    A `NamedTuple` can have no base class, and making so many dataclasses would slow every start.
    """

    _fields: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls) -> None:
        cls._fields = cls.__match_args__ = tuple(cls.__annotations__)  # type: ignore[attr-defined, misc]
        for i, name in enumerate(cls._fields):
            setattr(cls, name, property(itemgetter(i)))

    def __new__(cls, *fields: Any) -> Self:
        return tuple.__new__(cls, fields)

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self[:-1]))})"

    @classmethod
    def _make(cls, fields: Iterable[Any]) -> Self:
        return tuple.__new__(cls, fields)

    def _replace(self, **changes: Any) -> Self:
        return self._make(map(changes.get, self._fields, self))


class Name(Node):
    """A variable, a dtype, or one of `true`, `false`, `none`, `dead`, `?` and `_`."""

    name: str
    at: Span


class Literal(Node):
    value: int | float | str
    at: Span


class Run(Node):
    """`*items`, or in a pattern `*items: length`."""

    items: Expression
    length: Expression | None
    at: Span


class ListOf(Node):
    items: tuple[Expression | Run, ...]
    at: Span


class Generator(Node):
    pattern: Expression
    source: Expression
    test: Expression | None
    at: Span


class Comprehension(Node):
    item: Expression
    generators: tuple[Generator, ...]
    at: Span


class Subscript(Node):
    """An item of a list, or a tensor of a dtype: `s[0]`, `T[n, 3]`."""

    base: Expression
    items: tuple[Expression | Run, ...]
    at: Span


class Slice(Node):
    base: Expression
    start: Expression | None
    stop: Expression | None
    at: Span


class Field(Node):
    base: Expression
    name: str
    at: Span


class FunctionCall(Node):
    name: str
    arguments: tuple[Expression | Run, ...]
    at: Span


class Unary(Node):
    operator: str
    operand: Expression
    at: Span


class Binary(Node):
    operator: str
    left: Expression
    right: Expression
    at: Span


class If(Node):
    test: Expression
    then: Expression
    otherwise: Expression
    at: Span


class Arm(Node):
    pattern: Expression
    result: Expression
    at: Span


class Match(Node):
    subject: Expression
    arms: tuple[Arm, ...]
    at: Span


class Iterate(Node):
    pattern: Expression
    entry: Expression
    test: Expression
    step: Expression
    at: Span


class Setting(Node):
    name: str
    value: Expression
    at: Span


class RecordOf(Node):
    fields: tuple[Setting, ...]
    at: Span


class Update(Node):
    base: Expression
    fields: tuple[Setting, ...]
    at: Span


class Block(Node):
    statements: tuple[Statement, ...]
    result: Expression
    at: Span


Expression: TypeAlias = (
    Name
    | Literal
    | ListOf
    | Comprehension
    | Subscript
    | Slice
    | Field
    | FunctionCall
    | Unary
    | Binary
    | If
    | Match
    | Iterate
    | RecordOf
    | Update
    | Block
)

Message: TypeAlias = tuple[str | Expression, ...]
"""Text, and the expressions that stood in its braces."""


class Equation(Node):
    pattern: Expression
    value: Expression
    message: Message | None
    at: Span


class Require(Node):
    test: Expression
    message: Message | None
    at: Span


class Choose(Node):
    pattern: Expression
    options: Expression
    at: Span


class Effect(Node):
    action: Expression
    at: Span


class Definition(Node):
    name: str
    parameters: tuple[Name, ...]
    body: Expression
    name_at: Span
    at: Span


Statement: TypeAlias = Equation | Require | Choose | Effect | Definition


class Port(Node):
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
    at: Span


class Kind(Node):
    """A choice of an attribute's domain: `int`, `int >= 1`, or one dtype."""

    name: str
    least: Expression | None
    at: Span


class ListKind(Node):
    choices: tuple[Choice, ...]
    length: int | None
    at: Span


Choice: TypeAlias = Kind | ListKind | Literal


class Attribute(Node):
    name: str
    choices: tuple[Choice, ...]
    default: Expression | None
    at: Span


class Example(Node):
    op: str | None
    inputs: tuple[Port, ...]
    settings: tuple[Setting, ...]
    outputs: tuple[Port, ...]
    error: str | None
    has_arrow: bool
    """Without one, its result is yet to be written."""
    at: Span


class Quirk(Node):
    """Where the kernel departs from the rule, and why. With no `test` it excuses no case."""

    reason: str
    test: Expression | None
    at: Span


class Declaration(Node):
    """A property of the op other than its shapes, such as its cost."""

    name: str
    value: Expression
    at: Span


class Import(Node):
    path: str
    at: Span


class Rule(PClass):
    """What one or more ops do. `ops` are qualified by their domain."""

    ops: tuple[str, ...] = field()
    dialect: str = field()
    since: int = field()
    override: bool = field()
    role: str = field()
    inputs: tuple[Port, ...] = field()
    attributes: tuple[Attribute, ...] = field()
    outputs: tuple[Port, ...] = field()
    statements: tuple[Statement, ...] = field()
    givens: tuple[Expression, ...] = field()
    quirks: tuple[Quirk, ...] = field()
    declarations: tuple[Declaration, ...] = field()
    examples: tuple[Example, ...] = field()
    at: Span = field()


class Module(Node):
    imports: tuple[Import, ...]
    definitions: tuple[Definition, ...]
    rules: tuple[Rule, ...]
    at: Span

    @property
    def code(self) -> tuple[Any, ...]:
        """Its definitions and the parts of its rules, to `walk` over."""
        return (self.definitions, *[tuple(rule.serialize().values()) for rule in self.rules])


class Outline(Node):
    """What a file declares, and where."""

    imports: tuple[str, ...]
    definitions: tuple[tuple[str, int, int], ...]
    """Each one's name, and the lines from and before which it stands."""
    rules: tuple[tuple[str, int, int, str], ...]
    """The same for each op, and the `dialect` and `domain` lines that it stands under."""
    at: Span


def is_name(node: object, *names: str) -> bool:
    return isinstance(node, Name) and node.name in names


def children(node: Iterable[Any]) -> Iterator[Any]:
    """The syntax nodes directly inside a node, or inside a tuple of nodes."""
    for part in node:
        if type(part) is tuple:
            yield from children(part)
        elif isinstance(part, Node):
            yield part


def walk(node: Any) -> Iterator[Any]:
    """All the syntax nodes inside a node, or inside a tuple of nodes."""
    for child in children(node):
        yield child
        yield from walk(child)
