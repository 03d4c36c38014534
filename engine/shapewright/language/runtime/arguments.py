"""Arguments that a node passes by name, where a rule decides which of them are its inputs.

A tensor that the rule lists as an attribute is its one element. A number that it lists as an input
is a scalar that holds `"number"`, so that type promotion can tell the two apart.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Final

from shapewright.facts import ANY_TENSOR, UNKNOWN, Fact
from shapewright.facts.variants import without_value
from shapewright.graph import Operand
from shapewright.language import syntax as s
from shapewright.sizes import Condition, Expr

NUMBER: Final = "number"
_NUMBER_TYPES: Final = {bool: "bool", int: "int64", float: "float64"}


class Dealt(tuple[Any, ...]):
    """Flat inputs that know which input of the signature each belongs to."""

    groups: list[Any]


class Binder:
    def __init__(self, rule: s.Rule) -> None:
        self._ports = {port.name: port.arity == "..." for port in rule.inputs}
        self._is_list = {
            each.name: any(isinstance(choice, s.ListKind) for choice in each.choices)
            for each in rule.attributes
        }

    def bind(
        self, attrs: Mapping[str, Any], inputs: Sequence[Fact | None]
    ) -> tuple[Mapping[str, Any], Sequence[Fact | None]]:
        """The rule's attributes and inputs.

        An input that no argument names takes the next tensor for which the rule has no name.
        """
        settings = {
            name: _listed(_element(attrs[name], inputs), is_list)
            for name, is_list in self._is_list.items()
            if name in attrs
        }
        operands = {name: found for name, value in attrs.items() if (found := _operands(value))}
        if not operands and self._ports.keys().isdisjoint(attrs):
            return {**attrs, **settings}, inputs
        used = {operand.position for found in operands.values() for operand in found}
        spare: list[Any] = [fact for i, fact in enumerate(inputs) if i not in used]
        spare += [
            attrs[name]
            for name, found in operands.items()
            if name not in self._ports and name not in settings and not found[0].is_number
        ]
        groups: list[Any] = []
        for name, is_variadic in self._ports.items():
            if name in attrs:
                value = attrs[name]
            elif is_variadic and not (spare and type(spare[0]) is tuple):
                value, spare = tuple(spare), []
            else:
                value = spare.pop(0) if spare else None
            if is_variadic:
                items = value if type(value) is tuple else (value,)
                groups.append(tuple([_tensor(item, inputs) for item in items]))
            else:
                groups.append(_tensor(value, inputs))
        dealt = Dealt([x for g in groups for x in (g if type(g) is tuple else (g,))])
        dealt.groups = groups
        return {**attrs, **settings}, dealt


def _operands(value: Any) -> list[Operand]:
    return [x for x in (value if type(value) is tuple else (value,)) if type(x) is Operand]


def _listed(value: Any, is_list: bool) -> Any:
    """A lone item stands for a list of one."""
    return (value,) if is_list and isinstance(value, int | float | Expr) else value


def _element(value: Any, inputs: Sequence[Fact | None]) -> Any:
    if type(value) is tuple:
        return tuple([_element(item, inputs) for item in value])
    if type(value) is not Operand:
        return value
    fact = _tensor(value, inputs)
    return fact.value[0] if fact and type(fact.value) is tuple and fact.shape == () else UNKNOWN


def _tensor(value: Any, inputs: Sequence[Fact | None]) -> Fact | None:
    if type(value) is Operand:
        fact = inputs[value.position]
        if fact and value.is_number:
            return fact._replace(shape=(), contents=NUMBER)
        if fact and value.is_overwritten:
            return fact._replace(value=None, contents=without_value(fact.contents))
        return fact
    if value is None or type(value) is Fact:
        return value
    if isinstance(value, Expr | Condition):
        return Fact("int64" if isinstance(value, Expr) else "bool", (), (value,), NUMBER)
    if type(value) not in _NUMBER_TYPES:
        return ANY_TENSOR
    return Fact(_NUMBER_TYPES[type(value)], (), (value,) if value == value else None, NUMBER)
