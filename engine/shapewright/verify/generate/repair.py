"""Turns a case that a rule rejects into a nearby one that it accepts."""

from __future__ import annotations

import math
from typing import Any, Final

from shapewright.language import syntax as s
from shapewright.language.authoring.examples import unnested
from shapewright.language.runtime.trial import MISUSES, Failure
from shapewright.verify.cases import Case, Place
from shapewright.verify.coverage.hints import Unmet, conditions
from shapewright.verify.coverage.subject import Answer, Screened
from shapewright.verify.generate import data
from shapewright.verify.generate.mutation import Mutator
from shapewright.verify.generate.sampling import Sampler
from shapewright.verify.generate.solving import solved

MAX_ELEMENTS: Final = 200_000


def is_small(case: Case) -> bool:
    return all(
        len(f.shape) <= 8 and math.prod(n or 1 for n in f.shape) <= MAX_ELEMENTS
        for _, f in case.tensors()
    )


class Repairer:
    """Climbs towards acceptance: by a hint's remedy, by what clashed, by solving, or by chance."""

    def __init__(self, sampler: Sampler, mutator: Mutator) -> None:
        self.sampler, self.mutator = sampler, mutator
        self.subject, self.choose = sampler.subject, sampler.choose

    def repaired(self, case: Case, steps: int) -> Screened:
        """The best case found."""
        answer = self.subject.screen(case)
        solve_at = 2 + self.choose.below(10)
        for step in range(steps):
            if not isinstance(answer.error, Failure):
                break
            remedy = self._remedied(case, answer.unmet) if answer.unmet else None
            other = remedy or (solved(self.sampler, case) if step % 12 == solve_at else None)
            other = other or (self._refitted(case) if step % 4 == 0 else None)
            other = other or self._unclashed(case, answer.error) or self.mutator.mutated(case)
            if is_small(other):
                found = self.subject.screen(other)
                if remedy or found.outputs or _progress(found) >= _progress(answer):
                    case, answer = other, found
        return case, answer

    def hinted(self, case: Case) -> Screened:
        """The case with the remedies of its hints, whether or not the rule then accepts it."""
        answer = self.subject.screen(case)
        for _ in conditions(self.subject.rule):
            other = answer.unmet and self._remedied(case, answer.unmet)
            if other and is_small(other):
                case, answer = other, self.subject.screen(other)
        return case, answer

    def _remedied(self, case: Case, unmet: Unmet) -> Case | None:
        if type(unmet.options) is not tuple or not unmet.options:
            return None
        name, part, option = unmet.name, unmet.part, self.choose.one(unmet.options)
        if not part and name in case.definition.free():
            return case.with_setting(name, option)
        for place, fact in case.tensors():
            port = self.sampler.port(place[0])
            if port and (aim := _aim(port, name, part, option)):
                try:
                    case = self._assigned(case, place, fact, *aim)
                except MISUSES:
                    return None
                if port.arity != "...":
                    return case
        return None

    def _assigned(self, case: Case, place: Place, fact: Any, part: str, wanted: Any) -> Case:
        if part == "dtype":
            return data.with_dtype(self.choose, case, place, wanted)
        if part == "shape":
            if any(type(n) is not int or n < 0 for n in wanted):
                raise ValueError("no tensor has this shape")
            return data.with_shape(self.choose, case, place, fact, wanted)
        shape, items = unnested(wanted)
        if len(items) == math.prod(fact.shape):
            shape = fact.shape
        elif len(items) == 1 and self.choose.chance(0.5):
            shape = ()
        return case.with_tensor(place, data.holding(fact.dtype, shape, items))

    def _refitted(self, case: Case) -> Case | None:
        """Lets the rule size one tensor, as where a gradient must follow a change of its input."""
        places = [place for place, fact in case.tensors() if fact.shape]
        return solved(self.sampler, case, [self.choose.one(places)]) if len(places) > 1 else None

    def _unclashed(self, case: Case, failure: Failure) -> Case | None:
        """Where two numbers or two shapes had to be equal, puts one in the place of the other."""
        choose = self.choose
        if len(failure.clash) != 2 or choose.chance(0.25):
            return None
        old, new = choose.shuffled(failure.clash)
        options = []
        for place, fact in case.tensors():
            shape = fact.shape
            if type(old) is type(new) is int and new >= 0:
                axes = [i for i, n in enumerate(shape) if n == old]
                options += [(place, fact, (*shape[:i], new, *shape[i + 1 :])) for i in axes]
                if len(shape) == old and new <= 6:
                    options.append((place, fact, (*shape, *self.sampler.shape(new))[:new]))
            elif (
                shape == old and type(new) is tuple and all(type(n) is int and n >= 0 for n in new)
            ):
                options.append((place, fact, new))
        return data.with_shape(choose, case, *choose.one(options)) if options else None


def _progress(answer: Answer) -> int:
    return answer.trial.passed if isinstance(answer.error, Failure) else -1


def _aim(port: s.Port, name: str, part: str, option: Any) -> tuple[str, Any] | None:
    """The part of this input that a hint speaks of, and what it must be."""
    if part:
        return (part, option) if port.name == name and part != "contents" else None
    for field, pattern in (("dtype", port.dtype), ("shape", port.shape), ("value", port.value)):
        match pattern:
            case s.Name(bound) | s.ListOf((s.Run(s.Name(bound)),)) if bound == name:
                return field, option
            case s.ListOf((s.Name(bound),)) if bound == name:
                return field, (option,)
    return None
