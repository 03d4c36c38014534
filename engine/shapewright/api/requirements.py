"""The conditions on a model's input sizes with the nodes that impose them, and sizes that work."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from shapewright import sizes
from shapewright.api.analysis import Analysis
from shapewright.api.conditions import linked
from shapewright.api.nonempty import NonEmpty
from shapewright.api.sizing import size_number
from shapewright.explain.blame import imposing_node
from shapewright.explain.places import Site
from shapewright.graph import INPUT
from shapewright.sizes import Condition
from shapewright.solver import ASSUMED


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


def requirements(analysis: Analysis, non_empty: bool = False) -> tuple[Requirement, ...]:
    found = (NonEmpty(analysis) if non_empty else analysis).requirements
    return tuple(
        Requirement(sizes.to_text(condition, analysis.name_of), *_imposer(analysis, *source))
        for condition, source in found
    )


def _imposer(
    analysis: Analysis, condition: Condition, step: str
) -> tuple[str, str, tuple[str, ...]]:
    if step == ASSUMED:
        return "", "", ()
    visit = imposing_node(Site(analysis.scope), step, condition)
    op = "input" if visit.node.op == INPUT else visit.node.op
    return visit.path[0], op, visit.path if visit.site.caller else ()


def nearest(analysis: Analysis, start: Mapping[str, int]) -> Nearest:
    conditions = [condition for condition, _ in analysis.requirements]
    symbols = analysis.input_sizes
    for name, value in start.items():
        analysis.input_size(name)
        size_number(name, value)
    origin = {symbols[name].name: value for name, value in start.items()}
    bearing = linked(origin, conditions)
    reached = {*origin, *[symbol.name for c in bearing for symbol in sizes.symbols_of(c)]}
    # An empty input meets most conditions, and is not what anyone is looking for.
    kept = [s for s in symbols.values() if s.name in reached and origin.get(s.name) != 0]
    bearing += NonEmpty(analysis).lower_bounds(kept)
    names = {**dict.fromkeys(start), **{n: None for n, s in symbols.items() if s.name in reached}}
    below, above = (
        None if values is None else {name: values[symbols[name].name] for name in names}
        for values in sizes.nearest(bearing, origin)
    )
    return Nearest(below, above)
