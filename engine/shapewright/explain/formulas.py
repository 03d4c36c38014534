"""Finds the formula by which a rule makes one size of its inputs' sizes.

The rule is applied again with a tracer symbol in the place of each size. Some sizes steer the
rule, as a permutation does: tracing one makes the result unknown, so it is left as it is.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import Any, Final, NamedTuple

from shapewright import sizes
from shapewright.explain.parts import Part
from shapewright.explain.places import Place, Spot, Visit
from shapewright.explain.probes import Probe, input_parts
from shapewright.facts import Open, lattice, reals
from shapewright.sizes import MAX_AXIS, Expr, Size, Symbol
from shapewright.solver.context import node_view

MAX_PROBES: Final = 48

_Key = tuple[int, Part]
_Probes = dict[frozenset[_Key], Probe]


class Formula(NamedTuple):
    """A size in terms of tracers, and the part of an input that each stands for."""

    size: Size
    sources: Mapping[Symbol, Spot]


class _Kind(NamedTuple):
    """What has been found of nodes that are alike."""

    probes: _Probes
    sizes: dict[Hashable, tuple[Size, dict[Symbol, _Key]] | None]


class Formulas:
    """Finds a formula once for all the nodes that are alike, as networks repeat themselves."""

    def __init__(self) -> None:
        self._kinds: dict[Hashable, _Kind] = defaultdict(lambda: _Kind({}, {}))
        self._visits: dict[Visit, tuple[_Kind, list[Place | None]]] = {}

    def of(self, spot: Spot) -> Formula | None:
        """None if no tracer reaches the size."""
        (probes, known), places = self._kind(spot.visit)
        key = (spot.place.port, spot.place.fact, spot.part)
        if key not in known:
            tracers = Tracers(spot, probes)
            size = tracers.traced_size()
            used = {
                t: k for k, t in tracers.tracers.items() if size is not None and t in size.symbols
            }
            known[key] = None if size is None else (size, used)
        if (found := known[key]) is None:
            return None
        sources = {t: Spot(p, part) for t, (i, part) in found[1].items() if (p := places[i])}
        return Formula(found[0], sources)

    def repeated(self, spot: Spot) -> Spot | None:
        """The input's part that this one repeats, if that has been found of a node like its own."""
        (visit, port), part = spot
        if not (outcome := visit.outcome).plain:
            return None
        (_, known), places = self._kind(visit)
        found = known.get((port, outcome.outputs[port], part))
        if not found or type(found[0]) is not Symbol:
            return None
        position, part = found[1][found[0]]
        return Spot(place, part) if (place := places[position]) else None

    def _kind(self, visit: Visit) -> tuple[_Kind, list[Place | None]]:
        if (seen := self._visits.get(visit)) is None:
            places = visit.inputs()
            seen = self._visits[visit] = self._kinds[_likeness(visit, places)], places
        return seen


def _likeness(visit: Visit, places: list[Place | None]) -> Hashable:
    """All that a probe sees of a node, and all that picks among its inputs' equal sizes."""
    node, scope = visit.node, visit.site.scope
    rule = scope.context.rule(node)
    view = rule and rule.node_fields and node_view(rule, node, scope.function, scope.context.rules)
    inputs: list[Any] = [place and place.fact for place in places]
    if len(places) > 1:
        visits = [place.visit for place in places if place]
        depths = [scope.plan.depths[each.name] for each in visits]
        ranks = {depth: rank for rank, depth in enumerate(sorted(depths))}
        inputs += zip(map(_is_stored, visits), map(ranks.get, depths), strict=True)
    return rule, view, node.attrs.key, len(node.captures), len(visit.site.path), *inputs


def _is_stored(visit: Visit) -> bool:
    return not visit.node.inputs and visit.role not in ("input", "parameter")


class Tracers:
    """`probes` has those that were made of nodes like this one, by the parts that they trace."""

    def __init__(self, spot: Spot, probes: _Probes | None = None) -> None:
        self.spot, self.value = spot, size_of(spot.value)
        self._probes = {} if probes is None else probes
        self.spots: dict[Symbol, Spot] = {}
        self.values: dict[Symbol, Size] = {}
        self.tracers: dict[_Key, Symbol] = {}
        for key, (source, value) in input_parts(spot.visit).items():
            if (tracer := _tracer(len(self.tracers), source.part, size_of(value))) is not None:
                self.tracers[key], self.spots[tracer] = tracer, source
                self.values[tracer] = size_of(value)

    def traced_size(self) -> Expr | None:
        probe = self._widest_probe()
        size = probe and size_of(probe.at(self.spot))
        if not (probe and isinstance(size, Expr)) or size.symbols.isdisjoint(self.spots):
            return None
        same = self._passed_on(size, probe)
        return size if same is None else same

    def is_determined(self) -> bool:
        """Whether the rule would give the size if its inputs' formulas were plain names."""
        # A name is taken not to overflow, so it cannot stand for data, which may.
        plain = {
            key: tracer
            for key, tracer in self.tracers.items()
            if isinstance(value := self.values[tracer], Expr) and reals.of_sizes(value)
        }
        size = Probe(self.spot.visit, plain).at(self.spot)
        return isinstance(size, Expr) and size.symbols <= self.values.keys()

    def _widest_probe(self) -> Probe | None:
        """Traces all at once, or else a growing set: halves of whatever spoils the result."""
        traced: dict[_Key, Symbol] = {}
        # Tracing the length of a vector hides its elements, so those get their turn first.
        pending = [sorted(self.tracers, key=lambda key: key[1].kind == "axis")]
        best = None
        for _ in range(MAX_PROBES):
            if not pending or not (keys := pending.pop()):
                break
            wider = traced | {key: self.tracers[key] for key in keys}
            if (probe := self._probes.get(parts := frozenset(wider))) is None:
                probe = self._probes[parts] = Probe(self.spot.visit, wider)
            if self._agrees(size_of(probe.at(self.spot))):
                traced, best = wider, probe
            elif len(keys) > 1:
                pending += reversed(_split(keys))
        return best

    def _agrees(self, size: Any) -> bool:
        if not isinstance(size, Expr):
            return type(size) is int and size == self.value
        given = sizes.symbols_of(self.value) | self.values.keys()
        if not size.symbols <= given:
            return False
        found = lattice.substitute(size, lambda symbol: self.values.get(symbol, symbol))
        return isinstance(found, int | Expr) and sizes.equal(found, self.value) is not False

    def _passed_on(self, size: Expr, probe: Probe) -> Symbol | None:
        """The tracer that the size merely repeats, if there is one."""
        equals = [tracer for tracer, value in self.values.items() if value == self.value]
        first = next((tracer for tracer in equals if tracer in size.symbols), None)
        if first is None:
            return None

        def settled(symbol: Symbol) -> Size:
            value = self.values.get(symbol, symbol)
            return first if value == self.value else value

        if lattice.substitute(size, settled) is not first:
            return None
        required, nearest = set(probe.conditions), sorted(equals, key=self._remoteness)
        best = next(t for t in nearest if t in size.symbols or sizes.equal(first, t) in required)
        # `1 + n` is not the constant 1 passed on, although `n` is 0.
        varied = any(not self._is_stored(t) for t in self.spots if t in size.symbols)
        return None if self._is_stored(best) and varied else best

    def _is_stored(self, tracer: Symbol) -> bool:
        return _is_stored(self.spots[tracer].visit)

    def _remoteness(self, tracer: Symbol) -> tuple[bool, int, int]:
        """Of equal sizes: not a constant's, then the most alike tensor's, then the earliest."""
        source = self.spots[tracer]
        own, theirs = self.spot.place.fact.shape, source.place.fact.shape
        ranked = not isinstance(own, Open) and not isinstance(theirs, Open)
        pairs = zip(own[::-1], theirs[::-1], strict=False) if ranked else ()
        depth = source.visit.site.scope.plan.depths[source.visit.name]
        return self._is_stored(tracer), -sum(a == b for a, b in pairs), depth


def size_of(value: Any) -> Any:
    """A float that is a whole number may be a size on its way through a cast."""
    return int(value) if type(value) is float and value.is_integer() else value


def _tracer(number: int, part: Part, value: Any) -> Symbol | None:
    """Its bounds start at the value, so that a rule's special cases for small sizes drop out."""
    if part.kind == "rank" or not (type(value) is int or isinstance(value, Expr)):
        return None
    lo, hi = sizes.bounds(value)
    if type(value) is int:
        if not 0 <= value < MAX_AXIS:
            return None
        hi = MAX_AXIS
    tracer = sizes.symbol(f"#{number:06}", lo, hi)
    return tracer if isinstance(tracer, Symbol) else None


def _split(keys: list[_Key]) -> list[list[_Key]]:
    """Between inputs if there are several, since the parts of one tend to act alike."""
    groups = [list(group) for _, group in itertools.groupby(keys, lambda k: (k[0], k[1].kind))]
    units = groups if len(groups) > 1 else [[key] for key in keys]
    half = len(units) // 2
    return [[key for unit in side for key in unit] for side in (units[:half], units[half:])]
