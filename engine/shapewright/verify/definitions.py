"""What an op's own framework says of it, in terms that belong to no framework."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Final, NamedTuple

USUAL_DTYPES: Final = ("float32", "int32", "int64")


class Parameter(NamedTuple):
    """An input or output. `arity` is "", "?" or "...", as in a rule.

    `type` is a key of `Definition.types`, `counter` the attribute that holds a variadic one's
    length, and the members of a `mixed` one may differ in dtype. The members of a `packed` one
    reach the op as one sequence. A `held` one is a handle, and a case has the tensor of the
    variable that it points to. A `mutable` one is the variable itself. A `wrapped` output is an
    optional.
    """

    name: str
    type: str
    arity: str = ""
    counter: str = ""
    least: int = 1
    mixed: bool = False
    packed: bool = False
    held: bool = False
    wrapped: bool = False
    mutable: bool = False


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

    def free(self) -> list[str]:
        implied = self.implied()
        return [name for name in self.attributes if name not in implied]

    def with_variables(self) -> Definition:
        """The op as it is run: each handle that it takes points to a variable.

        No definition ties a variable's dtype to an attribute, but the names are a custom.
        """
        if not any(parameter.type == "resource" for parameter in self.inputs):
            return self
        named = [a for n in ("dtype", "T") if (a := self.attributes.get(n)) and not a.is_list]
        name, dtypes = (named[0].name, named[0].allowed) if named else ("held", USUAL_DTYPES)
        inputs = [
            p._replace(type=name, held=True) if p.type == "resource" else p for p in self.inputs
        ]
        return self._replace(inputs=tuple(inputs), types={**self.types, name: dtypes})
