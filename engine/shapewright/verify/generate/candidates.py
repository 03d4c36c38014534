"""Where the next case comes from: a fresh draw, or a change to one that the kernel has run."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Final, NamedTuple

from shapewright.facts import Fact
from shapewright.verify.cases import Case
from shapewright.verify.choices import Choices
from shapewright.verify.coverage import features
from shapewright.verify.coverage.subject import Screened, Subject
from shapewright.verify.definitions import Definition
from shapewright.verify.generate.mutation import Mutator
from shapewright.verify.generate.numbers import numbers
from shapewright.verify.generate.refusals import as_suggested
from shapewright.verify.generate.repair import Repairer
from shapewright.verify.generate.sampling import Sampler
from shapewright.verify.generate.solving import fitted, solved

_MAX_DRAWS: Final = 8


class Corpus(NamedTuple):
    """The valid cases so far.

    Kernels skip checks on empty tensors, so those would lead to little else: `nonempty` has none.
    Each of the `novel` was the first to show one of the `features`.
    """

    valid: tuple[Case, ...] = ()
    nonempty: tuple[Case, ...] = ()
    novel: tuple[Case, ...] = ()
    features: frozenset[Hashable] = frozenset()

    def with_case(self, case: Case, path: Iterable[Hashable]) -> Corpus:
        """`path` has the arms of the rule that the case takes."""
        valid = (*self.valid, case)
        if case.is_empty():
            return self._replace(valid=valid)
        shown = self.features.union(path, features.of_case(case))
        novel = self.novel if shown == self.features else (*self.novel, case)
        return Corpus(valid, (*self.nonempty, case), novel, shown)


class Candidates:
    """Makes the cases of one try. They follow from the corpus and the choices alone."""

    def __init__(
        self, subject: Subject, definitions: Sequence[Definition], corpus: Corpus, choose: Choices
    ) -> None:
        self._subject, self._corpus, self._choose = subject, corpus, choose
        self._drawer = Sampler(subject, definitions, choose)
        self._mutator = Mutator(self._drawer)
        self._repairer = Repairer(self._drawer, self._mutator)

    def from_examples(self, times: int) -> list[Screened]:
        """Each as it stands too, since it may be the rule that is wrong to reject it."""
        cases = [c for i in range(times) for c in self._drawer.from_examples(alike=i % 2 == 1)]
        unchanged = [(case, self._subject.screen(case)) for case in cases]
        corrected = [self._repairer.repaired(case, 4) for case, said in unchanged if said.error]
        return unchanged + corrected

    def candidate(self) -> Screened:
        """A case that is meant to be valid."""
        choose, valid = self._choose, self._corpus.valid
        if not valid or not choose.chance(0.75):
            return self._repairer.repaired(self._drawer.case(), 10 if valid else 30)
        case = self.parent()
        for _ in range(choose.one((1, 1, 2, 3))):
            case = self._mutator.mutated(case)
        if choose.chance(0.1):
            case = solved(self._drawer, case) or case
        return self._repairer.repaired(case, choose.one((0, 8)))

    def with_more_inputs(self) -> Screened:
        """A valid case, and an optional input that it lacked, or two that may go together."""
        choose, case = self._choose, self.parent()
        inputs, types = case.definition.inputs, case.definition.types
        absent = [i for i, p in enumerate(inputs) if p.arity == "?" and not case.groups[i]]
        if not (absent := [i for i in absent if types[inputs[i].type]]):
            return self.candidate()
        first = choose.below(len(absent))
        added = absent[first : first + choose.one((1, 1, 2))]
        for i in added:
            case = case.with_group(i, (Fact(self._drawer.dtype_in(case, i), ()),))
        self._drawer.like(case)
        found = fitted(self._drawer, case, [(i, 0) for i in added])
        return self._repairer.repaired(found, 4) if found else self.candidate()

    def with_other_setting(self) -> Screened:
        """A valid case with one attribute drawn again, until the rule accepts it."""
        case = self.parent()
        attributes = case.definition.attributes
        names = sorted((self._drawer.declared.keys() & attributes) - case.definition.implied())
        if not names:
            return self.candidate()
        attribute = attributes[self._choose.one(names)]
        self._drawer.like(case)
        for _ in range(_MAX_DRAWS):
            other = case.with_setting(attribute.name, self._drawer.setting(attribute))
            if other != case and (screened := self._subject.screen(other)).outputs:
                return other, screened
        return self._repairer.repaired(other, 8)

    def at_an_edge(self, case: Case, a: int, b: int) -> Screened:
        """A case in which two numbers, which met in the rule on this one, may be nearly equal."""
        found = numbers(case)
        pairs = [(a, b), (b, a)]
        pairs += [pair for pair in pairs if pair[0] in found] * 3
        case = self._mutator.aimed(case, *self._choose.one(pairs))
        return self._repairer.repaired(case, self._choose.one((0, 6)))

    def corrected(self, case: Case, message: str) -> Screened:
        other = as_suggested(self._choose, case, message) or self._mutator.mutated(case)
        return self._repairer.hinted(other)

    def perturbed(self, case: Case) -> Screened:
        return self._repairer.hinted(self._mutator.perturbed(case))

    def probe(self) -> Screened | None:
        """A case next to a valid one, if the rule rejects it."""
        if not self._corpus.nonempty:
            return None
        case = self._mutator.mutated(self.parent())
        if self._choose.chance(0.3):
            case = self._mutator.mutated(case)
        screened = self._subject.screen(case)
        return (case, screened) if screened.error else None

    def parent(self) -> Case:
        corpus = self._corpus
        cases = self._choose.one((*[corpus.novel] * 4, *[corpus.nonempty] * 5, corpus.valid))
        return self._choose.one(cases or corpus.valid)
