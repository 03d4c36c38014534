"""The conditions on a model's input sizes with the nodes that impose them, and sizes that work."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from shapewright import sizes
from shapewright.errors import InputError, suggestion
from shapewright.explain.blame import imposing_node
from shapewright.explain.places import Site
from shapewright.facts import lattice
from shapewright.graph import INPUT
from shapewright.sizes import MAX_AXIS, Condition, Symbol
from shapewright.solver import ASSUMED

if TYPE_CHECKING:
    from shapewright.api.results import Result


class Requirement(NamedTuple):
    """A condition that every successful run meets. `node` is "" for one that the user assumed."""

    condition: str
    node: str
    op: str
    path: tuple[str, ...] = ()


class Nearest(NamedTuple):
    """The closest sizes that meet the requirements. None means that the search found none."""

    below: dict[str, int] | None
    above: dict[str, int] | None


def requirements(result: Result) -> tuple[Requirement, ...]:
    pairs = zip(result.requires, result._requirements, strict=True)
    return tuple(Requirement(text, *_imposer(result, *tag)) for text, (_, tag) in pairs)


def _imposer(result: Result, condition: Condition, step: str) -> tuple[str, str, tuple[str, ...]]:
    if step == ASSUMED:
        return "", "", ()
    visit = imposing_node(Site(result._scope), step, condition)
    op = "input" if visit.node.op == INPUT else visit.node.op
    return visit.path[0], op, visit.path if visit.site.caller else ()


def nearest(result: Result, start: Mapping[str, int]) -> Nearest:
    conditions = [condition for condition, _ in result._requirements]
    symbols = _input_sizes(result, conditions)
    for name, value in start.items():
        if name not in symbols:
            hint = suggestion(name, symbols) or f"; it has {', '.join(symbols) or 'none'}"
            raise InputError(f"{result._model.source} has no input size named {name!r}{hint}")
        if type(value) is not int or not 0 <= value <= MAX_AXIS:
            raise InputError(f"{name} must be a size from 0 to 2^31 - 1, not {value!r}")
    linked = _linked({symbols[name].name for name in start}, conditions)
    bearing = [c for c in conditions if any(symbol.name in linked for symbol in c.symbols)]
    origin = {symbols[name].name: value for name, value in start.items()}
    # A name is at least 1 even where no condition speaks of it.
    spoken = {symbol.name for condition in bearing for symbol in condition.symbols}
    bearing += [
        sizes.at_least(sizes.symbol(symbol.name), int(symbol.lo))  # type: ignore[misc]
        for symbol in symbols.values()
        if symbol.name in origin and symbol.name not in spoken
    ]
    names = {**dict.fromkeys(start), **{n: None for n, s in symbols.items() if s.name in linked}}
    below, above = (
        None if values is None else {name: values[symbols[name].name] for name in names}
        for values in sizes.nearest(bearing, origin)
    )
    return Nearest(below, above)


def _input_sizes(result: Result, conditions: list[Condition]) -> dict[str, Symbol]:
    shapes = tuple({fact.shape for fact in result._facts.values()})
    found = lattice.symbols_in(shapes) | lattice.symbols_in(tuple(conditions))
    given = sorted(filter(result._symbols.is_input_size, found), key=lambda s: (repr(s), -s.lo))
    return dict(sorted({result._name_of(symbol): symbol for symbol in given}.items()))


def _linked(names: set[Any], conditions: list[Condition]) -> set[Any]:
    """The names, and all that a chain of conditions ties to them."""
    groups = [{symbol.name for symbol in condition.symbols} for condition in conditions]
    while (wider := names.union(*[group for group in groups if group & names])) != names:
        names = wider
    return names
