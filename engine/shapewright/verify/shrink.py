"""Makes a counterexample smaller than hypothesis can.

Hypothesis shrinks the choices that led to a case, but not the earlier case that they changed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from random import Random
from typing import Any, Final

from shapewright.facts import Fact
from shapewright.verify.cases import Case
from shapewright.verify.check.abstraction import Abstraction
from shapewright.verify.check.properties import Flaw, judge
from shapewright.verify.choices import Choices
from shapewright.verify.coverage.subject import Subject
from shapewright.verify.generate import data

MAX_TRIES: Final = 150


def shrunk(flaw: Flaw, reproduce: Callable[[Case], Flaw | None]) -> Flaw:
    """The flaw on the simplest case found on which `reproduce` shows one of its kind."""
    tried = {flaw.case.key()}
    while True:
        for case in _simpler(flaw.case):
            if len(tried) > MAX_TRIES:
                return flaw
            if case.key() not in tried:
                tried.add(case.key())
                if (found := reproduce(case)) and found.kind() == flaw.kind():
                    flaw = found
                    break
        else:
            return flaw


def tidied(subject: Subject, flaw: Flaw) -> Flaw:
    """The flaw with no more view, and no more values, than it needs."""
    for i, real in enumerate(flaw.case.inputs()):
        if real is None or flaw.check == "monotone":
            continue
        told: Any = flaw.view.inputs[i]
        for fact in (real._replace(value=None), real, told._replace(value=None)):
            inputs = (*flaw.view.inputs[:i], fact, *flaw.view.inputs[i + 1 :])
            _, found = judge(subject, flaw.case, flaw.ran, Abstraction(inputs, flaw.view.numbers))
            same = found and found.message == flaw.message
            if found and same and (flaw.check == "sound" or _said(found) == _said(flaw)):
                flaw = found._replace(check=flaw.check)
                break
    return flaw


def _said(flaw: Flaw) -> Any:
    return flaw.answer.outputs and [fact[:2] for fact in flaw.answer.outputs.facts]


def _simpler(case: Case) -> Iterator[Case]:
    definition = case.definition
    for name in case.settings:
        if not definition.attributes[name].required:
            yield case.with_setting(name, None)
    for i, (parameter, group) in enumerate(zip(definition.inputs, case.groups, strict=True)):
        if len(group) > (parameter.least if parameter.arity == "..." else parameter.arity != "?"):
            yield case.with_group(i, group[:-1])
    shapes = [fact.shape for _, fact in case.tensors()]
    for rank in sorted({len(shape) for shape in shapes}, reverse=True):
        for axis in range(rank):
            yield _reshaped(case, [_without(s, axis) if len(s) == rank else s for s in shapes])
    # An empty tensor is no simpler than another, and often brings in a different fault.
    for old in sorted({n for shape in shapes for n in shape}, reverse=True):
        for new in (1, 2, old - 1) if old else (1, 2):
            if 0 < new < old or not old:
                yield _reshaped(case, [tuple(new if n == old else n for n in s) for s in shapes])
    for i, shape in enumerate(shapes):
        for axis, size in enumerate(shape):
            smaller = [(*shape[:axis], n, *shape[axis + 1 :]) for n in (1, size - 1) if size > 1]
            for other in (_without(shape, axis), *smaller):
                yield _reshaped(case, [*shapes[:i], other, *shapes[i + 1 :]])
    for name, value in case.settings.items():
        yield from (case.with_setting(name, other) for other in _nearer_zero(value))
    for place, fact in case.tensors():
        if fact.value and len(fact.value) <= 8:
            for value in _nearer_zero(fact.value):
                yield case.with_tensor(place, Fact(fact.dtype, fact.shape, value))


def _nearer_zero(x: Any) -> Iterator[Any]:
    if type(x) is int:
        yield from (n for n in (0, 1, -1, 2) if abs(n) < abs(x))
    elif type(x) is tuple:
        for i, item in enumerate(x):
            yield from ((*x[:i], other, *x[i + 1 :]) for other in _nearer_zero(item))


def _without(shape: tuple[int, ...], axis: int) -> tuple[int, ...]:
    return shape[:axis] + shape[axis + 1 :]


def _reshaped(case: Case, shapes: list[tuple[int, ...]]) -> Case:
    remaining, choose = iter(shapes), Choices(Random(0))
    return case.mapped(lambda _, fact: data.resized(choose, fact, next(remaining)))
