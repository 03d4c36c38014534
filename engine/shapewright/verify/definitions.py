"""What an op's own framework says of it, in terms that belong to no framework."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Final, NamedTuple

USUAL_DTYPES: Final = ("float32", "int32", "int64")


class Parameter(NamedTuple):
    """An input or output. `arity` is "", "?" or "...", as in a rule.

    `type` is a key of `Definition.types`, `counter` the attribute that holds a variadic one's
    length, and the members of a `mixed` one may differ in dtype. The members of a `packed` one
    reach the op as one sequence.
    """

    name: str
    type: str
    arity: str = ""
    counter: str = ""
    least: int = 1
    mixed: bool = False
    packed: bool = False


class Attribute(NamedTuple):
    """`kind` is a kind of the rule language, such as "int". `default` is None if none is stated.

    `least` bounds a number, or the length of a list.
    """

    name: str
    kind: str
    is_list: bool = False
    required: bool = False
    default: Any = None
    allowed: tuple[Any, ...] = ()
    least: int | None = None


class Definition(NamedTuple):
    """One version of an op. `obstacle` says why its kernel cannot run alone, if it cannot.

    `types` gives the dtypes for which a kernel exists.
    """

    op: str
    version: int | None
    inputs: tuple[Parameter, ...]
    outputs: tuple[Parameter, ...]
    attributes: Mapping[str, Attribute]
    types: Mapping[str, tuple[str, ...]]
    obstacle: str = ""

    def implied(self) -> set[str]:
        """The attributes that follow from the inputs: their dtypes and counts."""
        return {n for p in self.inputs for n in (p.type, p.counter)} & self.attributes.keys()
