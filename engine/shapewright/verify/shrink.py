"""Strategies for what is no larger than a counterexample, over which Hypothesis shrinks it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from random import Random
from typing import Any, Final, TypeVar

from hypothesis import strategies as st

from shapewright.verify.cases import Case
from shapewright.verify.check.properties import Flaw, judge
from shapewright.verify.choices import MOST_OPTIONS, Choices
from shapewright.verify.coverage.subject import Subject
from shapewright.verify.definitions import USUAL_DTYPES
from shapewright.verify.generate import data
from shapewright.verify.search import Stop, search

T = TypeVar("T")

_INDICES: Final = st.integers(0, MOST_OPTIONS - 1)
_TRIES: Final = 100
_MOST_TESTS: Final = 1000


def shrunk(subject: Subject, flaw: Flaw, reproduce: Callable[[Case], Flaw | None]) -> Flaw:
    """A flaw of the same kind on the simplest case, with no more hidden or spelt than it needs."""
    flaw = _simplest(flaw, _smaller(flaw.case), reproduce)
    if flaw.check == "monotone":
        return flaw

    def told(inputs: tuple[Any, ...]) -> Flaw | None:
        found = judge(subject, flaw.case, flaw.ran, flaw.view._replace(inputs=inputs))[1]
        if found and found.message == flaw.message and (is_partial or _said(found) == _said(flaw)):
            return found._replace(check=flaw.check)
        return None

    is_partial = flaw.check == "sound"
    forms = [
        [real and real._replace(value=None), real, fact and fact._replace(value=None), fact]
        for real, fact in zip(flaw.case.inputs(), flaw.view.inputs, strict=True)
    ]
    return _simplest(flaw, _each_of(forms), told)


def _said(flaw: Flaw) -> Any:
    return flaw.answer.outputs and [fact[:2] for fact in flaw.answer.outputs.facts]


def _simplest(flaw: Flaw, values: st.SearchStrategy[T], test: Callable[[T], Flaw | None]) -> Flaw:
    results: dict[object, Flaw | None] = {}
    simplest, tests = flaw, itertools.count()

    def fails(value: T) -> bool:
        nonlocal simplest
        if next(tests) == _MOST_TESTS:
            raise Stop
        if (key := value.key() if isinstance(value, Case) else value) not in results:
            results[key] = test(value)
        found = results[key]
        if found and found.kind() == flaw.kind():
            simplest = found
        return found is simplest

    search(values, fails, Random(0), _TRIES)
    return simplest


def _up_to(draw: st.DrawFn, options: Sequence[T]) -> T:
    """Simplest first. Most draws give the last, so that a search soon meets the case as it is."""
    return options[min(draw(_INDICES), len(options) - 1) if len(options) > 1 else 0]


@st.composite
def _each_of(draw: st.DrawFn, options: Sequence[Sequence[T]]) -> tuple[T, ...]:
    return tuple(_up_to(draw, each) for each in options)


@st.composite
def _smaller(draw: st.DrawFn, case: Case) -> Case:
    def size(n: int) -> int:
        # An empty tensor is no simpler than another, and often brings in a different fault.
        return _up_to(draw, (*range(1, min(n or 3, 9)), n))

    def value(x: Any) -> Any:
        if type(x) is tuple and len(x) <= 8:
            return tuple(map(value, x))
        return _up_to(draw, [n for n in (0, 1, -1, 2) if type(x) is int and abs(n) < abs(x)] + [x])

    def kept(items: Sequence[int]) -> list[int]:
        return [item for item in items if _up_to(draw, (False, True))]

    definition, choose = case.definition, Choices(Random(0))
    for name, setting in case.settings.items():
        is_kept = definition.attributes[name].required or kept([0])
        case = case.with_setting(name, value(setting) if is_kept else None)
    for i, (port, group) in enumerate(zip(definition.inputs, case.groups, strict=True)):
        least = min({"": 1, "?": 0}.get(port.arity, port.least), len(group))
        case = case.with_group(i, group[: _up_to(draw, range(least, len(group) + 1))])
    for name, (place, fact) in {definition.inputs[t[0][0]].type: t for t in case.tensors()}.items():
        usual = [dtype for dtype in USUAL_DTYPES if dtype in definition.types[name]]
        case = data.with_dtype(choose, case, place, _up_to(draw, [*usual, fact.dtype]))
    # What must agree changes together first: an axis of all tensors of a rank, and equal sizes.
    shapes = [fact.shape for _, fact in case.tensors()]
    axes = {rank: kept(range(rank)) for rank in sorted(set(map(len, shapes)))}
    sizes = {n: size(n) for n in sorted({n for shape in shapes for n in shape})}
    case = data.reshaped(choose, case, lambda s: [size(sizes[s[i]]) for i in kept(axes[len(s)])])
    return case.mapped(lambda _, f: f._replace(value=value(f.value)) if "int" in f.dtype else f)
