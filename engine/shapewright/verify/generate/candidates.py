"""Where the next case comes from: a fresh draw, or a change to one that the kernel has run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from shapewright.facts import Fact
from shapewright.verify.cases import Case
from shapewright.verify.choices import Choices
from shapewright.verify.coverage.subject import Screened, Subject
from shapewright.verify.definitions import Definition
from shapewright.verify.generate import numbers
from shapewright.verify.generate.mutation import Mutator
from shapewright.verify.generate.repair import Repairer
from shapewright.verify.generate.sampling import Sampler
from shapewright.verify.generate.solving import solved

_MAX_DRAWS: Final = 8


class Candidates:
    """Its cases follow from the `valid` ones and the choices alone."""

    def __init__(
        self,
        subject: Subject,
        definitions: Sequence[Definition],
        valid: Sequence[Case],
        choose: Choices,
    ) -> None:
        self._subject, self._valid, self._choose = subject, valid, choose
        self._sampler = Sampler(subject, definitions, choose)
        self._mutator = Mutator(self._sampler)
        self._repairer = Repairer(self._sampler, self._mutator)

    def parent(self) -> Case:
        """Kernels skip checks on empty tensors, so those would lead to little else."""
        return min(self._choose.several(self._valid, 3), key=Case.is_empty)

    def from_examples(self, times: int) -> list[Screened]:
        """Each as it stands too, since it may be the rule that is wrong to reject it."""
        cases = [c for i in range(times) for c in self._sampler.from_examples(alike=i % 2 == 1)]
        unchanged = [(case, self._subject.screen(case)) for case in cases]
        return unchanged + [self._repairer.repaired(c, 4) for c, said in unchanged if said.error]

    def candidate(self) -> Screened:
        """A case that is meant to be valid."""
        choose = self._choose
        if not self._valid or not choose.chance(0.75):
            return self._repairer.repaired(self._sampler.case(), 10 if self._valid else 30)
        case = self.parent()
        for _ in range(choose.one((1, 1, 2, 3))):
            case = self._mutator.mutated(case)
        if choose.chance(0.1):
            case = solved(self._sampler, case) or case
        return self._repairer.repaired(case, choose.one((0, 8)))

    def with_more_inputs(self) -> Screened | None:
        """A valid case and an optional input that it lacked, or two, in shapes that fit."""
        choose, sampler, case = self._choose, self._sampler, self.parent()
        inputs, types = enumerate(case.definition.inputs), case.definition.types
        absent = [i for i, p in inputs if p.arity == "?" and types[p.type] and not case.groups[i]]
        added = absent[choose.below(len(absent)) :][: choose.one((1, 1, 2))]
        sampler.like(case)
        for rank in choose.shuffled(range(6)) if added else ():
            for i in added:
                case = case.with_group(i, (Fact(sampler.dtype_in(case, i), sampler.shape(rank)),))
            if found := solved(sampler, case, [(i, 0) for i in added]):
                return self._repairer.repaired(found, 4)
        return None

    def with_other_setting(self) -> Screened | None:
        """A valid case with one attribute drawn again, until the rule accepts it."""
        case = self.parent()
        if not (attribute := self._sampler.attribute(case.definition)):
            return None
        self._sampler.like(case)
        for _ in range(_MAX_DRAWS):
            other = case.with_setting(attribute.name, self._sampler.setting(attribute))
            if other != case and (screened := self._subject.screen(other)).outputs:
                return other, screened
        return self._repairer.repaired(other, 8)

    def at_a_boundary(self, case: Case, a: int, b: int) -> Screened:
        """A case in which two numbers, which met in the rule on this one, may be nearly equal."""
        other = numbers.converged(self._choose, case, a, b) or self._mutator.mutated(case)
        return self._repairer.repaired(other, self._choose.one((0, 6)))

    def corrected(self, case: Case, message: str) -> Screened:
        other = numbers.as_suggested(self._choose, case, message)
        return self._repairer.hinted(other or self._mutator.mutated(case))

    def perturbed(self, case: Case) -> Screened:
        return self._repairer.hinted(self._mutator.perturbed(case))

    def probe(self) -> Screened | None:
        """A case next to a valid one, if the rule rejects it."""
        case = self._mutator.mutated(self.parent())
        if self._choose.chance(0.3):
            case = self._mutator.mutated(case)
        screened = self._subject.screen(case)
        return (case, screened) if screened.error else None
