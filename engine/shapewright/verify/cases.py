"""One concrete call of an op, and what a kernel makes of it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any, Final, NamedTuple, TypeAlias

from shapewright.facts import DEAD, Cell, Cells, Fact, Record, lattice
from shapewright.verify.definitions import Definition

MAX_SPELT: Final = 256
"""The most elements that a case or a verdict spells out for one tensor."""

Place: TypeAlias = tuple[int, int]
"""An input of the definition, and a member of it."""


def sequence(tensors: tuple[Fact, ...]) -> Fact:
    """A sequence as the rules describe it: its item is what all share, and lists them."""
    item = functools.reduce(lattice.relax, tensors)._replace(contents=tensors) if tensors else DEAD
    return Fact(
        "variant", (), None, Record({"kind": "sequence", "length": len(tensors), "item": item})
    )


def optional(item: Fact | None) -> Fact:
    held = Record({"kind": "optional", "present": item is not None, "item": item or DEAD})
    return Fact("variant", (), None, held)


def variable(key: Any, tensor: Fact) -> Fact:
    """A handle to a variable. Its elements may change, so nothing is told of them."""
    cell = Cell(key, (tensor._replace(value=None),), True)
    return Fact("resource", (), None, Cells((cell,)))


def stored(fact: Fact) -> Fact:
    """The tensor in a variable, or else the fact itself."""
    match fact.contents:
        case Cells((Cell(initial=(Fact() as tensor,)),)):
            return tensor
    return fact


class Case(NamedTuple):
    """`groups` has the tensors of each of the definition's inputs: none, one or several.

    Their dtypes and shapes are concrete. One without a value is filled by the oracle.
    `outputs` is the number of outputs, where a node may choose it.
    """

    definition: Definition
    settings: Record
    groups: tuple[tuple[Fact, ...], ...]
    outputs: int | None = None

    def key(self) -> tuple[Any, ...]:
        return self.definition.version, self.settings, self.groups, self.outputs

    def inputs(self) -> list[Fact | None]:
        """The inputs as a node lists them, with None for an optional one that is skipped."""
        flat: list[Fact | None] = []
        for parameter, group in zip(self.definition.inputs, self.groups, strict=True):
            if parameter.packed:
                flat.append(sequence(group))
            elif parameter.held:
                flat += [variable(f"{parameter.name}{j or ''}", x) for j, x in enumerate(group)]
            else:
                flat += group if group or parameter.arity == "..." else (None,)
        while flat and flat[-1] is None:
            flat.pop()
        return flat

    def attrs(self) -> dict[str, Any]:
        """The settings, and the attributes that the inputs imply."""
        attrs, declared = dict(self.settings.fields), self.definition.attributes
        for parameter, group in zip(self.definition.inputs, self.groups, strict=True):
            if parameter.counter:
                attrs[parameter.counter] = len(group)
            if parameter.type in declared and parameter.mixed:
                attrs[parameter.type] = tuple(fact.dtype for fact in group)
            elif parameter.type in declared and group:
                attrs[parameter.type] = group[0].dtype
            elif parameter.type in declared:
                attrs.setdefault(parameter.type, self.definition.types[parameter.type][0])
        return attrs

    def tensors(self) -> Iterator[tuple[Place, Any]]:
        for i, group in enumerate(self.groups):
            for j, fact in enumerate(group):
                yield (i, j), fact

    def is_empty(self) -> bool:
        return any(0 in fact.shape for _, fact in self.tensors())

    def mapped(self, change: Callable[[Place, Any], Fact]) -> Case:
        groups = tuple(
            tuple([change((i, j), fact) for j, fact in enumerate(group)])
            for i, group in enumerate(self.groups)
        )
        return self._replace(groups=groups)

    def with_tensor(self, place: Place, fact: Fact) -> Case:
        (i, j), group = place, self.groups[place[0]]
        return self.with_group(i, (*group[:j], fact, *group[j + 1 :]))

    def with_group(self, index: int, group: tuple[Fact, ...]) -> Case:
        return self._replace(groups=(*self.groups[:index], group, *self.groups[index + 1 :]))

    def with_setting(self, name: str, value: Any) -> Case:
        """None leaves the attribute out."""
        fields = {**self.settings.fields, name: value}
        return self._replace(settings=Record({k: v for k, v in fields.items() if v is not None}))


class Ran(NamedTuple):
    """The kernel's outputs. A `lenient` kernel does not check its inputs."""

    outputs: tuple[Fact | None, ...]
    lenient: bool = False


class Refused(NamedTuple):
    """`kind` is "invalid", or one that gives no verdict: "unsupported", "crash" or "hang".

    It is "absent" if it turns out that no case can run, and then the message says why.
    """

    message: str
    kind: str = "invalid"


Verdict: TypeAlias = Ran | Refused
