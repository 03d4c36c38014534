"""The root cause of an unknown.

A symbol names the node where it was born, but that node may only have been starved: of a rank,
of a value, or of what a handle holds. The search goes back until a node is itself to blame.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any, Final, Literal, NamedTuple, TypeAlias

from shapewright.explain.derivation import is_born_at
from shapewright.explain.formulas import Tracers
from shapewright.explain.parts import CONTENTS, RANK, VALUE, Part, is_vague
from shapewright.explain.places import Place, Site, Spot, Visit
from shapewright.explain.probes import Changes, Probe, input_parts
from shapewright.facts import UNKNOWN, Fact, Open, lattice
from shapewright.facts.dtypes import FLOAT_BITS, INTEGER_RANGES
from shapewright.facts.origins import Origin, Placeholder
from shapewright.sizes import Expr, Symbol
from shapewright.sizes.algebra.terms import order_of
from shapewright.solver.constraints.naming import MAX_NAMED_ELEMENTS
from shapewright.solver.loops.frames import TRIP_PORT
from shapewright.solver.plan import Frame

Kind: TypeAlias = Literal[
    "no rule",
    "not applied",
    "error",
    "input",
    "fed value",
    "data",
    "value",
    "branches",
    "loop",
    "state",
    "too large",
    "undecided",
]

MAX_GUESSES: Final = 16

_SAMPLE_SIZE: Final = 64
_HANDLES: Final = ("resource", "variant")


class Loss(NamedTuple):
    kind: Kind
    visit: Visit


class Losses:
    """`is_given` tells the input sizes, which are not unknowns."""

    def __init__(self, is_given: Callable[[Symbol], bool]) -> None:
        self._is_given = is_given
        self._roots: dict[Spot, Loss] = {}
        self._births: dict[tuple[Site, Symbol], Spot | Loss] = {}
        self._probe = functools.lru_cache(maxsize=8)(Probe)

    def of(self, spot: Spot, value: Any) -> list[Loss]:
        """Why an axis or a rank, which has this value, is unknown. Empty if it is known."""
        starts = [self._birth(spot.visit.site, symbol) for symbol in self._unknowns(value)]
        is_open = value is UNKNOWN or (spot.part == RANK and type(spot.place.fact.shape) is Open)
        return list(dict.fromkeys(map(self._root, starts or [spot] * is_open)))

    def of_shape(self, place: Place) -> list[Loss]:
        shape = place.fact.shape
        spots = [pair for pair in place.spots() if pair[0].part.kind == "axis"]
        spots = [(Spot(place, RANK), shape.length)] if isinstance(shape, Open) else spots
        return list(dict.fromkeys(loss for pair in spots for loss in self.of(*pair)))

    def _root(self, step: Spot | Loss) -> Loss:
        passed: dict[Spot, None] = {}
        while isinstance(step, Spot):
            spot = step
            if spot in passed:
                step = Loss("loop", spot.visit)
            else:
                passed[spot] = None
                step = self._roots.get(spot) or self._blame(spot)
        self._roots.update(dict.fromkeys(passed, step))
        return step

    def _unknowns(self, value: Any) -> list[Symbol]:
        return sorted((s for s in lattice.symbols_in(value) if not self._is_given(s)), key=order_of)

    def _birth(self, site: Site, symbol: Symbol) -> Spot | Loss:
        if (site, symbol) not in self._births:
            self._births[site, symbol] = _birth(site, symbol)
        return self._births[site, symbol]

    def _first_gap(self, spots: Iterable[Spot | None]) -> Spot | Loss | None:
        """Where the first of these that is not known goes back to."""
        for spot in filter(None, spots):
            fact, value = spot.place.fact, spot.value
            if spot.part.kind in ("axis", "rank") and isinstance(fact.shape, Open):
                if spot.part == RANK or value is UNKNOWN:
                    spot, value = Spot(spot.place, RANK), fact.shape.length
            elif spot.part.kind == "held":
                spot, value = Spot(spot.place, CONTENTS), fact.contents
            elif spot.part == VALUE:
                value = fact.value
            if unknowns := self._unknowns(value):
                return self._birth(spot.visit.site, unknowns[0])
            if _is_open(spot):
                return spot
        return None

    def _blame(self, spot: Spot) -> Spot | Loss:
        """The node's own fault, or else what it lacked."""
        visit = spot.visit
        for problem in visit.outcome.problems():
            if problem.kind == "error" or (problem.kind != "branch" and not problem.path):
                return Loss(problem.kind, visit)  # type: ignore[arg-type]
        if visit.role == "input":
            return Loss("fed value" if spot.part.kind == "element" else "input", visit)
        if visit.role == "parameter" and visit.site.caller:
            return self._first_gap([spot.argument()]) or Loss("loop", visit.site.caller)
        if visit.role == "merge":
            sources = [place for place in visit.inputs() if place and place.visit.role != "next"]
            heads = any(place and place.visit.role == "next" for place in visit.inputs())
            gap = self._first_gap(map(spot.within, sources))
            return gap or Loss("loop" if heads else "branches", visit)
        probe = self._probe(visit)
        if visit.bodies():
            gap = self._first_gap(spot.results())
            return gap or Loss("loop" if probe.loops else "branches", visit)
        if probe.reads and (spot.part.kind == "element" or is_vague(tuple(probe.reads.values()))):
            return Loss("data" if spot.part.kind == "element" else "state", visit)
        if visit.role == "variable":
            return Loss("data" if spot.part.kind == "element" else "state", visit)
        return self._made_by_rule(spot, probe) or self._starved(spot)

    def _made_by_rule(self, spot: Spot, probe: Probe) -> Spot | Loss | None:
        """An unknown that the rule asked for, or that joins the two ways of a test."""
        pending, seen = self._unknowns(probe.at(spot)), set()
        for symbol in pending:
            if symbol in seen:
                continue
            seen.add(symbol)
            if not probe.owns(symbol):
                if len(seen) > 1 and not is_born_at(symbol, spot.visit):
                    return self._birth(spot.visit.site, symbol)
            elif (test := probe.undecided.get(symbol.name)) is None:
                return None if self._is_too_large(spot) else Loss("data", spot.visit)
            else:
                pending += self._unknowns(test)
        return None

    def _starved(self, spot: Spot) -> Spot | Loss:
        visit = spot.visit
        places = list(filter(None, visit.inputs()))
        handles = [Spot(place, CONTENTS) for place in places if place.fact.dtype in _HANDLES]
        if gap := self._first_gap([*[Spot(place, RANK) for place in places], *handles]):
            return gap
        if self._is_too_large(spot):
            return Loss("too large", visit)
        if spot.part.kind == "element":
            values = [Spot(place, VALUE) for place in places if place.fact.dtype not in _HANDLES]
            small = [value for value in values if _is_small(value.place.fact)]
            on_data = any(_is_open(value) for value in values if value not in small)
            gap = None if on_data else self._first_gap(small)
            return gap or Loss("data" if on_data or not places else "value", visit)
        if gap := self._first_gap([*self._needed(spot, VALUE), *self._needed(spot, Part("axis"))]):
            return gap
        # A list of axes or sizes may be unknown even in its length.
        lists = [p for p in places if p.fact.dtype in INTEGER_RANGES and len(p.fact.shape) == 1]
        if gap := self._first_gap(Spot(place, Part("axis", 0)) for place in lists):
            return gap
        if (spot.part.kind == "held") != bool(handles):
            return Loss("state", visit)
        on_data = any(_is_open(Spot(place, VALUE)) for place in places)
        return Loss("data" if on_data and _is_never_known(spot) else "undecided", visit)

    def _needed(self, spot: Spot, wanted: Part) -> list[Spot]:
        """The unknown values, or axes, of the inputs that make a difference once they are known."""
        guesses: dict[tuple[int, Part], Any] = {}
        places = spot.visit.inputs()
        for (position, part), (source, value) in input_parts(spot.visit).items():
            fact = source.place.fact
            if wanted.kind == part.kind == "axis" and self._unknowns(value):
                guesses[position, part] = 1
            is_wanted = wanted == VALUE and part == RANK and _is_small(fact)
            if is_wanted and self._first_gap([Spot(source.place, VALUE)]):
                guesses[position, VALUE] = _guessed(fact)

        def outcome(changes: Changes) -> Any:
            probe = Probe(spot.visit, changes)
            return probe.outputs is None, probe.at(spot)

        whole = outcome(guesses)
        if whole == outcome({}):
            return []
        keys = list(guesses)[:MAX_GUESSES]
        needed = [key for key in keys if outcome(_without(guesses, key)) != whole] or keys
        return [Spot(place, part) for i, part in needed if (place := places[i])]

    @staticmethod
    def _is_too_large(spot: Spot) -> bool:
        return spot.part.position is not None and Tracers(spot).is_determined()


def _is_small(fact: Fact) -> bool:
    numbers: Any = fact.shape
    fixed = type(numbers) is tuple and all(type(size) is int for size in numbers)
    return fixed and math.prod(numbers) <= MAX_NAMED_ELEMENTS


def _is_never_known(spot: Spot) -> bool:
    """Whether an axis stays unknown even where all axes of the inputs are numbers."""
    numbers = {
        key: _SAMPLE_SIZE
        for key, (_, value) in input_parts(spot.visit).items()
        if key[1].kind == "axis" and isinstance(value, Expr)
    }
    probe = Probe(spot.visit, numbers)
    return spot.part.kind == "axis" and probe.outputs is not None and probe.at(spot) is UNKNOWN


def _guessed(fact: Fact) -> tuple[Any, ...]:
    shape: Any = fact.shape
    one = 1.0 if fact.dtype in FLOAT_BITS else True if fact.dtype == "bool" else 1
    return (one,) * math.prod(shape)


def _without(changes: Changes, key: tuple[int, Part]) -> Changes:
    return {other: value for other, value in changes.items() if other != key}


def _is_open(spot: Spot) -> bool:
    """Whether the part is unknown in a way that no symbol stands for."""
    fact = spot.place.fact
    if spot.part == RANK:
        return isinstance(fact.shape, Open)
    if spot.part == CONTENTS:
        return is_vague(fact.contents)
    if spot.part == VALUE:
        is_empty = type(fact.shape) is tuple and 0 in fact.shape
        return not is_empty and (type(fact.value) is not tuple or UNKNOWN in fact.value)
    return spot.value is UNKNOWN


def _birth(site: Site, symbol: Symbol) -> Spot | Loss:
    name: Any = symbol.name
    sites = list(site.outwards())
    if type(name) is Placeholder:
        # Only a loop's rule passes unknowns of its own to a function.
        callers = [outer.caller for outer in reversed(sites) if outer.caller]
        return Loss("loop", callers[min(name.depth, len(callers) - 1)])
    assert type(name) is Origin
    home = next(outer for outer in sites if outer.scope.function == name.function)
    if name.port == TRIP_PORT:
        return Loss("loop", _carrier(home, name, symbol))
    visit = Visit(home, name.node)
    # A node may have thousands of outputs, and the symbol is nearly always in the one it names.
    is_there = name.port in range(len(outputs := visit.outcome.outputs)) and outputs[name.port]
    for port in chain([name.port] if is_there else (), range(len(outputs))):
        for spot, value in Place(visit, port).spots() if outputs[port] else ():
            if name in {each.name for each in lattice.leaf_symbols(value)}:
                return spot
    return Loss("undecided", visit)


def _carrier(site: Site, origin: Origin, symbol: Symbol) -> Visit:
    """The node at the head or the exit of a dataflow loop that shows one of its symbols."""
    plan = site.scope.plan
    frames = [step for step in plan.steps if type(step) is Frame]
    for frame in frames:
        frames += [step for step in frame.steps if type(step) is Frame]
    frame = next(f for f in frames if origin.node in (f.name, *f.exits))
    visits = [Visit(site, name) for name in (*frame.exits, *frame.back_edges)]
    showing = (v for v in visits if symbol in lattice.symbols_in(v.outcome.outputs))
    return next(showing, visits[0] if visits else Visit(site, next(iter(frame.nodes))))
