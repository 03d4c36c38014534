"""How a size came to be: the nodes that made it, less those that only pass it on."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Final, Literal, NamedTuple, TypeAlias

from shapewright.explain.formulas import Formula, Formulas, size_of
from shapewright.explain.parts import CONTENTS, parts_of
from shapewright.explain.places import Place, Site, Spot, Visit
from shapewright.explain.probes import Probe, input_parts
from shapewright.facts import Cells, lattice
from shapewright.facts.origins import Origin
from shapewright.language.runtime.trial import Write
from shapewright.sizes import Condition, Expr, Size, Symbol
from shapewright.sizes.algebra.atoms import Quotient

MAX_PERTURBED: Final = 16
MAX_LOOKAHEAD: Final = 8

How: TypeAlias = Literal[
    "passed on", "input", "constant", "declared", "computed", "branches", "loop", "lost", "learned"
]


class Link(NamedTuple):
    """What one node did to make a size."""

    spot: Spot
    how: How
    sources: tuple[Spot, ...] = ()
    formula: Formula | None = None
    other: Visit | None = None
    """The node that takes its size from a constant, or that made the handle of a cell."""

    @property
    def is_worth_telling(self) -> bool:
        return not (self.formula and isinstance(self.formula.size, Symbol))

    def rounding(self) -> tuple[int, str] | None:
        """The number that a division here rounded, and which way."""
        result = self.spot.value
        if not self.formula or len(self.formula.sources) != 1 or type(result) is not int:
            return None
        (start,) = [size_of(spot.value) for spot in self.formula.sources.values()]
        size = self.formula.size
        terms = size.terms if isinstance(size, Expr) and type(start) is int else ()
        for atom in (atom for monomial, _ in terms for atom in monomial):
            if isinstance(atom, Quotient) and type(divisor := atom.parts[1]) is int:
                way = {0: "down", 1: "up"}.get(result - start // divisor)
                if start % divisor and way:
                    return start, way
        return None


class Derivations:
    """Remembers each link, as the axes of a graph share most of their stories."""

    def __init__(self) -> None:
        self._makers: dict[Spot, Link] = {}
        self._formulas = Formulas()

    def story(self, spot: Spot) -> Iterator[Link]:
        """Each link is followed by those of its sources, and none is told twice."""
        pending, told = [spot], set()
        while pending:
            link = self.maker(pending.pop())
            if link.spot not in told:
                told.add(link.spot)
                link = self.without_constants(link)
                if link.is_worth_telling:
                    yield link
                pending += reversed(link.sources)

    def maker(self, spot: Spot) -> Link:
        """The first link on the way back that does more than pass the size on."""
        passed: dict[Spot, None] = {}
        while spot not in self._makers:
            source = None if spot in passed else self._formulas.repeated(spot)
            if source is None:
                link = _link(spot, self._formulas)
                if link.how != "passed on" or spot in passed:
                    self._makers[spot] = link
                    break
                source = link.sources[0]
            passed[spot] = None
            spot = source
        link = self._makers[spot]
        for spot in reversed(passed):
            takes = link.how == "constant" and not link.other and _mixes(spot.visit)
            link = self._makers[spot] = link._replace(other=spot.visit) if takes else link
        return link

    def _is_constant(self, spot: Spot) -> bool:
        """Whether a few steps back show that only constants make the size."""
        links = [self.maker(spot)]
        for link in links:
            if link.how not in ("constant", "computed") or len(links) > MAX_LOOKAHEAD:
                return False
            links += map(self.maker, link.sources)
        return not lattice.leaf_symbols(spot.value)

    def without_constants(self, link: Link) -> Link:
        """A kernel's size or a padding is told as a number, and a size that came twice as one."""
        constants = [spot for spot in link.sources if self._is_constant(spot)]
        if link.formula is None:
            moving = tuple([spot for spot in link.sources if spot not in constants])
            return link._replace(sources=moving or link.sources)
        # If constants alone decide the size, they are its story, but for a start or a step.
        trivial = [spot for spot in constants if spot.value in (0, 1)]
        for fixed in (constants, trivial):
            if formula := self._folded(link.formula, fixed):
                return link._replace(sources=tuple(formula.sources.values()), formula=formula)
        return link

    def _folded(self, formula: Formula, fixed: list[Spot]) -> Formula | None:
        firsts: dict[Spot, Symbol] = {}
        new = {
            t: size_of(spot.value) if spot in fixed else firsts.setdefault(self.maker(spot).spot, t)
            for t, spot in formula.sources.items()
        }
        size = lattice.substitute(formula.size, lambda symbol: new.get(symbol, symbol))
        kept = {t: spot for t, spot in formula.sources.items() if t in lattice.leaf_symbols(size)}
        return Formula(size, kept) if kept else None


def learned_constraints(spot: Spot) -> list[tuple[Condition, Visit]]:
    """What other nodes require of a size that was unknown where it first appeared."""
    visit, (kind, position) = spot.visit, spot.part
    scope = visit.site.scope
    names: set[Any] = {(scope.function, visit.name, spot.place.port, kind, position or 0, False)}
    claim = scope.assumed.get(visit.name, {}).get(spot.place.port)
    declared = [visit.node.attrs.get("fact"), *(claim.holds if claim else ())]
    for fact in filter(None, declared):
        names |= {symbol.name for symbol in lattice.leaf_symbols(parts_of(fact).get(spot.part))}
    return [
        (condition, Visit(visit.site, node))
        for condition, node in scope.knowledge.constraints
        if any(symbol.name in names for symbol in condition.symbols)
    ]


def is_born_at(symbol: Symbol, visit: Visit) -> bool:
    name = symbol.name
    return type(name) is Origin and name[:2] == (visit.site.scope.function, visit.name)


def _mixes(visit: Visit) -> bool:
    return len(visit.node.inputs) > 1 and not visit.bodies()


def _link(spot: Spot, formulas: Formulas) -> Link:
    visit = spot.visit
    role = visit.role
    if role == "input":
        return Link(spot, "input")
    if role == "parameter":
        link = _either(spot, [spot.argument()], "loop")
        return link if link.how == "passed on" else _unchanged(spot, visit.site.caller) or link
    if role in ("merge", "leave"):
        sources = [spot.within(place) for place in visit.inputs()]
        heads = any(source and source.visit.role == "next" for source in sources)
        return _either(spot, sources, "loop" if heads or role == "leave" else "branches")
    if not visit.outcome.plain:
        if visit.bodies():
            return _called(spot)
        symbols = lattice.leaf_symbols(spot.value)
        if symbols and all(is_born_at(symbol, visit) for symbol in symbols):
            return Link(spot, "lost")
        if learned_constraints(spot) and Probe(visit).at(spot) != spot.value:
            return Link(spot, "learned")
    if not visit.node.inputs:
        return Link(spot, "declared" if role == "variable" else "constant")
    return _computed(spot, formulas)


def _either(spot: Spot, options: list[Spot | None], how: How) -> Link:
    """A size that is one of several. If they are all the same, the first will do."""
    sources = [option for option in options if option]
    if sources and all(source.value == spot.value for source in sources):
        first = min(sources, key=lambda source: source.visit.role == "next")
        return Link(spot, "passed on", (first,))
    known = [source for source in sources if _corresponds(source, spot)]
    return Link(spot, how, tuple(known[::-1] if how == "loop" else known))


def _corresponds(source: Spot, spot: Spot) -> bool:
    """The leaves of two contents are paired by position, which takes as many in both."""
    theirs, own = parts_of(source.place.fact), parts_of(spot.place.fact)
    return source.part in theirs and (source.part.kind != "held" or len(theirs) == len(own))


def _called(spot: Spot) -> Link:
    results = spot.results()
    if not Probe(spot.visit).loops:
        if len(results) == 1 and results[0].part in parts_of(results[0].place.fact):
            return Link(spot, "passed on", (results[0],))
        return _either(spot, list(results), "branches") if results else _related(spot, "computed")
    # A rule may solve its body more than once, and the last time is the one that gave the result.
    return _either(spot, [results[-1]], "loop") if results else _related(spot, "loop")


def _unchanged(spot: Spot, caller: Visit | None) -> Link | None:
    """A formula that a loop carries, though not from its entry, and that the loop was given."""
    if caller and isinstance(spot.value, Expr):
        for source, value in input_parts(caller).values():
            if value == spot.value:
                return Link(spot, "passed on", (source,))
    return None


def _computed(spot: Spot, formulas: Formulas) -> Link:
    is_size = isinstance(size_of(spot.value), (int, Expr))
    if is_size and (formula := formulas.of(spot)):
        how: How = "passed on" if isinstance(formula.size, Symbol) else "computed"
        return Link(spot, how, tuple(formula.sources.values()), formula)
    if spot.visit.outcome.reads:
        return _read(spot)
    if lattice.leaf_symbols(spot.value):
        return _related(spot, "computed")
    return Link(spot, "computed", _perturbed(spot))


def _related(spot: Spot, how: How) -> Link:
    """Where no formula can be had, the inputs' sizes that speak of the same symbols."""
    value, found = spot.value, dict[Any, Spot]()
    for source, other in input_parts(spot.visit).values():
        if lattice.leaf_symbols(other) & lattice.leaf_symbols(value):
            found.setdefault(other, source)
    if value in found and how == "computed":
        return Link(spot, "passed on", (found[value],))
    return Link(spot, how, tuple(found.values()))


def _perturbed(spot: Spot) -> tuple[Spot, ...]:
    """The axes and floats of the inputs that change the size when they are doubled."""
    numbers = [
        (key, source, value)
        for key, (source, value) in input_parts(spot.visit).items()
        if type(value) is (int if source.part.kind == "axis" else float)
    ]
    found = []
    for key, source, value in numbers[:MAX_PERTURBED]:
        other = Probe(spot.visit, {key: 2 * value}).at(spot)
        if isinstance(other, int | float) and other != spot.value:
            found.append(source)
    return tuple(found)


def _read(spot: Spot) -> Link:
    """A size from a cell is a writer's, or else was declared with the handle."""
    keys = {cell.key for cell, _ in spot.visit.outcome.reads}
    handles = [p for p in spot.visit.inputs() if p and type(p.fact.contents) is Cells]
    if not any(cell.lasting and cell.initial for cell, _ in spot.visit.outcome.reads):
        for writer in _writers(spot.visit.site, keys):
            if writer != spot.visit and (source := _written(writer, spot.value)):
                return Link(spot, "passed on", (source,))
    return Link(spot, "declared", other=_handle_maker(handles[0]).visit if handles else None)


def _writers(site: Site, keys: set[Any]) -> Iterator[Visit]:
    for outer in site.outwards():
        for name in outer.scope.plan.graph.nodes:
            effects = outer.scope.results[name].effects
            if any(type(effect) is Write and effect.cell.key in keys for effect in effects):
                yield Visit(outer, name)


def _written(writer: Visit, size: Size) -> Spot | None:
    """The data comes after a writer's handle and index."""
    parts = reversed(input_parts(writer).values())
    return next((s for s, value in parts if s.part.kind == "axis" and value == size), None)


def _handle_maker(place: Place) -> Place:
    seen = {place}
    while True:
        argument = Spot(place, CONTENTS).argument() if place.visit.role == "parameter" else None
        earlier = [argument.place] if argument else place.visit.inputs()
        held = place.fact.contents
        source = next((p for p in earlier if p and p not in seen and p.fact.contents == held), None)
        if source is None:
            return place
        seen.add(place := source)
