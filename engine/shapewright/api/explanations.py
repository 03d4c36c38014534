"""Why a tensor has its shape, why a size is unknown, and where the sizes in an error came from."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any, Final, NamedTuple

from shapewright import sizes
from shapewright.api.analysis import Analysis, CallAnalysis, GraphAnalysis
from shapewright.api.names import nested_path, node_label, tensor_name
from shapewright.errors import InputError
from shapewright.explain import blame
from shapewright.explain.derivation import Derivations, Link, learned_constraints
from shapewright.explain.formulas import size_of
from shapewright.explain.losses import Kind, Loss, Losses
from shapewright.explain.parts import RANK, Part
from shapewright.explain.places import Place, Site, Spot, Visit
from shapewright.facts import DEAD, Open
from shapewright.graph import CONSTANT, INPUT
from shapewright.sizes.algebra.atoms import Extreme
from shapewright.sizes.algebra.terms import Symbol
from shapewright.solver import ASSUMED
from shapewright.solver.outcome import Problem

MAX_STEPS: Final = 100
MAX_FORMULA: Final = 72
MAX_LISTED_INPUTS: Final = 4

_REASONS: Final[dict[Kind, tuple[str, str]]] = {
    "no rule": (
        "the op has no rule",
        "Write one and pass it with --rules, or state the shape with --input '{tensor}=[...]'.",
    ),
    "not applied": (
        "its rule could not be applied",
        "See the warning, or state the shape with --input '{tensor}=[...]'.",
    ),
    "error": ("it has an error", "Fix the error first."),
    "input": ("its shape is not declared", "Declare it with --input '{tensor}=[...]'."),
    "fed value": (
        "a size depends on the values that it is fed",
        "Give its value with --value, as a number or as a name.",
    ),
    "data": (
        "a size depends on the data",
        "Only a run can tell. To name the size, give its tensor a shape with --input.",
    ),
    "value": (
        "its value decides a size, and cannot be followed",
        "Compute the size with integers, or give its tensor a shape with --input.",
    ),
    "branches": (
        "its branches differ",
        "Decide the condition with --input, --assume or --value, or give the branches one shape.",
    ),
    "loop": (
        "a size changes in a loop, or depends on how often it runs",
        "If you know the final shape, state it with --input.",
    ),
    "state": (
        "it uses shared state whose shape is not declared, or differs between writers or runs",
        "Declare the state's shape in the model, or state what is read with --input.",
    ),
    "too large": (
        "the formula for a size is too large to keep",
        "Give some input sizes as numbers with --input.",
    ),
    "undecided": (
        "its rule leaves the shape open for these inputs",
        "Give the input sizes as numbers, or state the shape with --input.",
    ),
}


class Step(NamedTuple):
    """What one node did to make a size. Inside a function, `path` is as in a Diagnostic."""

    size: str
    formula: str
    """In terms of the sizes of later steps; "" if there is none."""
    message: str
    node: str
    op: str
    path: tuple[str, ...] = ()


class Cause(NamedTuple):
    """A node at which sizes are lost."""

    kind: str
    message: str
    advice: str
    tensors: tuple[str, ...]
    """The tensors of the main graph whose shapes it leaves partly unknown."""
    node: str
    op: str
    path: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{node_label(self.op, self.path or (self.node,))}: {self.message}"


class Explanation(NamedTuple):
    """How one axis came to be. `axis` is None for a rank that is unknown."""

    axis: int | None
    size: str
    steps: tuple[Step, ...]
    causes: tuple[Cause, ...]
    """Empty if the size is known."""


class Explainer:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis, self.main = analysis, Site(analysis.scope)
        self.derivations, self.losses = Derivations(), Losses(analysis.symbols.is_input_size)

    def explain(self, tensor: str, axis: int | None) -> tuple[Explanation, ...]:
        if self.analysis.require(tensor)[1] is DEAD:
            return ()
        node, port = self.analysis.names.require(tensor)
        place = Place(Visit(self.main, node), port)
        shape = place.fact.shape
        if isinstance(shape, Open):
            causes = tuple(map(self.cause, self.losses.of_shape(place)))
            return (Explanation(None, "?", (), causes),)
        if axis is not None and not -len(shape) <= axis < len(shape):
            raise InputError(f"{tensor!r} has no axis {axis}; its rank is {len(shape)}")
        axes = range(len(shape)) if axis is None else [axis % len(shape)]
        return tuple(self._explanation(Spot(place, Part("axis", i))) for i in axes)

    def causes(self) -> tuple[Cause, ...]:
        return tuple(sorted(map(self.cause, self._costs), key=lambda cause: -len(cause.tensors)))

    def trace(self, problem: Problem) -> tuple[str, ...]:
        """A line for each size that an error is about, or else for each input of its node."""
        visit = blame.failing_node(self.main, problem)
        if visit is None or visit.role == "input":
            return ()
        spots = blame.sides(visit)
        if not spots:
            places = list(dict.fromkeys(filter(None, visit.inputs())))[:MAX_LISTED_INPUTS]
            return tuple(f"{self._tensor(place)!r} is {self._shown(place)}" for place in places)
        stories = [self._story(spot) for spot in spots]
        lines: list[str] = []
        for spot, story in zip(spots, stories, strict=True):
            lines += self._side(spot, story, _parting(story, stories))
        return tuple(dict.fromkeys(lines))

    def roundings(self, problem: Problem) -> dict[str, str]:
        """What each node of the main graph that led to an error by rounding did."""
        visit = blame.failing_node(self.main, problem)
        stories = [self._story(spot) for spot in (blame.sides(visit) if visit else ())]
        links = filter(None, [_parting(story, stories) for story in stories])
        return {link.spot.visit.path[0]: _rounds(link) for link in links}

    def _explanation(self, spot: Spot) -> Explanation:
        steps = tuple(map(self.step, self._story(spot)))
        causes = tuple(map(self.cause, self.losses.of(spot, spot.value)))
        return Explanation(spot.part.position, self._size(spot), steps, causes)

    def _story(self, spot: Spot) -> list[Link]:
        return list(itertools.islice(self.derivations.story(spot), MAX_STEPS))

    def step(self, link: Link) -> Step:
        visit = link.spot.visit
        # What only narrows a name is left to `requires`.
        learned = [] if isinstance(link.spot.value, Symbol) else self._constraints(link.spot)
        message = "; ".join([self._maker(link), *learned])
        if link.rounding():
            message += f" {_rounds(link)}"
        return Step(self._size(link.spot), self._formula(link), message, *_located(visit))

    def _side(self, spot: Spot, story: list[Link], rounding: Link | None) -> Iterator[str]:
        first, where = story[0], f"{_part(spot.part)} of {self._tensor(spot.place)!r}"
        is_source = first.how in ("input", "constant") and first.spot == spot
        origin = self._maker(first) if is_source else self._from(where, first)
        yield f"{self._size(spot)} is {origin}"
        if rounding:
            yield f"  {_label(rounding.spot.visit)} {_rounds(rounding)}"
        for link in story:
            if link.how in ("input", "learned"):
                yield from (f"  {each}" for each in self._constraints(link.spot))

    def _from(self, where: str, link: Link) -> str:
        formula = self._formula(link)
        return f"{where}, from {self._maker(link)}{f' as {formula}' if formula else ''}"

    def _maker(self, link: Link) -> str:
        spot, label = link.spot, _label(link.spot.visit)
        if link.how in ("input", "constant"):
            text = f"{_part(spot.part)} of the {link.how} {self._tensor(spot.place)!r}"
            return f"{text}, through {_label(link.other)}" if link.other else text
        if link.how == "declared":
            return f"the shape that {_label(link.other or spot.visit)} declares"
        endings = {"branches": ", by branch", "loop": ", in a loop", "lost": ", as an unknown"}
        return label + endings.get(link.how, "")

    def _constraints(self, spot: Spot) -> list[str]:
        """The last two, which include the one that settled the size."""
        view, found = self.view(spot.visit.site), []
        for condition, visit in learned_constraints(spot)[-2:]:
            text = sizes.to_text(condition, view.name_of)
            if visit.name == ASSUMED:
                found.append(f"{text} is assumed")
            else:
                imposer = blame.imposing_node(*visit, condition)
                found.append(f"{_label(imposer)} requires {text}")
        return found

    def _formula(self, link: Link) -> str:
        if link.formula is None or link.how != "computed":
            return ""
        size, sources = link.formula

        view = self.view(link.spot.visit.site)
        operands = {str(tracer.name): spot for tracer, spot in sources.items()}
        outline = sizes.to_text(size, lambda s: str(s.name) if s in sources else view.name_of(s))

        def operand(match: re.Match[str]) -> str:
            spot = operands[match[0]]
            text = self._size(spot)
            before, after = outline[: match.start()], outline[match.end() :]
            starts = not before or before.endswith(("(", ", ", " + "))
            ends = not after or after.startswith((")", ",", " + ", " - "))
            is_atom = " " not in text or isinstance(spot.value, Extreme)
            is_clear = is_atom or (starts and ends and " if " not in text)
            return text if is_clear else f"({text})"

        text = re.sub("#[0-9]+", operand, outline)
        return text if text != self._size(link.spot) and len(text) <= MAX_FORMULA else ""

    @functools.cached_property
    def _costs(self) -> dict[Loss, list[str]]:
        costs: dict[Loss, list[str]] = {}
        by_shape: dict[Any, list[Loss]] = {}
        for node in self.analysis.nodes():
            for place in Visit(self.main, node.name).outputs():
                name, shape = tensor_name(node, place.port), place.fact.shape
                if name and place.fact is not DEAD:
                    if isinstance(shape, Open) or shape not in by_shape:
                        by_shape[shape] = self.losses.of_shape(place)
                    for loss in by_shape[shape]:
                        costs.setdefault(loss, []).append(name)
        return costs

    def cause(self, loss: Loss) -> Cause:
        message, advice = _REASONS[loss.kind]
        tensors = tuple(self._costs.get(loss, ()))
        outermost = self.analysis.graph.nodes[loss.visit.path[0]]
        advice = advice.format(tensor=tensors[0] if tensors else tensor_name(outermost, 0))
        return Cause(loss.kind, message, advice, tensors, *_located(loss.visit))

    def view(self, site: Site) -> GraphAnalysis:
        view: GraphAnalysis = self.analysis
        for inner in reversed(list(site.outwards())):
            if inner.caller:
                view = CallAnalysis(inner.scope, view, inner.caller.name)
        return view

    def _size(self, spot: Spot) -> str:
        return self.view(spot.visit.site).axis_text(size_of(spot.value))

    def _shown(self, place: Place) -> str:
        shape = self.view(place.visit.site).shape_text(place.fact.shape)
        return f"{place.fact.dtype}{shape}" if isinstance(place.fact.dtype, str) else shape

    @staticmethod
    def _tensor(place: Place) -> str:
        return tensor_name(place.visit.node, place.port) or place.visit.name


def _parting(story: list[Link], stories: list[list[Link]]) -> Link | None:
    """Where a size that has a source in common with another was rounded, and the other was not."""
    others = {link.spot for other in stories if other is not story for link in other}
    if others.isdisjoint(link.spot for link in story):
        return None
    return next((link for link in story if link.spot not in others and link.rounding()), None)


def _located(visit: Visit) -> tuple[str, str, tuple[str, ...]]:
    return visit.path[0], _op(visit), nested_path(visit.path)


def _op(visit: Visit) -> str:
    return {INPUT: visit.role, CONSTANT: "constant"}.get(visit.node.op, visit.node.op)


def _label(visit: Visit) -> str:
    return node_label(_op(visit), visit.path)


def _part(part: Part) -> str:
    if part == RANK or part.kind == "held":
        return "the rank" if part == RANK else "a size in the contents"
    return f"{part.kind} {part.position}"


def _rounds(link: Link) -> str:
    start, way = link.rounding() or (0, "")
    return f"rounds {way}, from {start} to {link.spot.value}"
