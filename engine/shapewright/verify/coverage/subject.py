"""The rule under test: the ways to run it, and which of its branches have run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, Final, NamedTuple, TypeAlias

from shapewright.facts import UNKNOWN, Fact, Record
from shapewright.facts.dtypes import INTEGER_RANGES
from shapewright.facts.elements import Maybe
from shapewright.graph import registry
from shapewright.language import syntax as s
from shapewright.language.codegen.rules import CompiledRule, Linker, Outputs
from shapewright.language.library.ruleset import Entry
from shapewright.language.runtime.trial import (
    LATEST,
    MAX_STEPS,
    VALUE_LIMIT,
    Failure,
    NoGraph,
    Trial,
    Unreached,
)
from shapewright.language.syntax.unit import Unit
from shapewright.sizes import Condition, negate
from shapewright.verify.cases import Case
from shapewright.verify.choices import Choices
from shapewright.verify.coverage import hints
from shapewright.verify.coverage.features import Observation

_OBSERVED_ELEMENTS: Final = 12
_SCREENING_STEPS: Final = 50_000
"""A case that takes more is not mutated. If the kernel runs it, it is still judged in full."""


class CountingTrial(Trial):
    """Counts the checks that pass, which tells how near to valid a rejected case is."""

    passed = 0

    def __init__(self, value_limit: int = 0, max_steps: int = _SCREENING_STEPS) -> None:
        super().__init__(NoGraph(), value_limit)
        self.steps = MAX_STEPS - max_steps

    def admit(self, test: Maybe) -> bool:
        self.passed += 1
        return super().admit(test)

    def merge(self, a: Any, b: Any) -> Any:
        self.passed += 1
        return super().merge(a, b)


class _SteeredTrial(CountingTrial):
    """Takes one way at each fork that sizes decide, and keeps the condition for it."""

    def __init__(self, choose: Choices) -> None:
        super().__init__()
        self._choose = choose

    def branch(self, test: Maybe, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Any:
        test = self.decide(test)
        if isinstance(test, Condition) and (way := self._choose.below(4)) < 2:
            self.admit(negate(test) if way else test)
        return super().branch(test, then, otherwise)


class _ObservantTrial(CountingTrial):
    def __init__(self) -> None:
        super().__init__(_OBSERVED_ELEMENTS)
        self.observations: list[Observation] = []

    def observe(self, place: object, values: tuple[Any, ...]) -> None:
        self.observations.append((place, values))


class Answer(NamedTuple):
    """What a rule says: its outputs, or what it raised."""

    outputs: Outputs | None
    error: Exception | None
    trial: CountingTrial

    @property
    def unmet(self) -> hints.Unmet | None:
        return hints.unmet(self.error) if isinstance(self.error, Failure) else None


Screened: TypeAlias = tuple[Case, Answer]
"""A case, and what the rule and its hints say of it."""


class _Watcher(Linker):
    def __init__(self, unit: Unit) -> None:
        super().__init__()
        self.unit = unit
        self.arms: set[s.Span] = set()
        self.taken: set[s.Span] = set()

    def arm(self, unit: Unit, node: Any) -> Callable[[], object] | None:
        if unit is not self.unit:
            return None
        self.arms.add(node.at)
        return partial(self.taken.add, node.at)


_COUNTING: Final = Linker(reports_checks=True)
_OBSERVING: Final = Linker(reports_operands=True)


class Subject:
    def __init__(self, entry: Entry, op: str) -> None:
        self.entry, self.op, self.unit, self.rule = entry, op, entry.unit, entry.rule
        self._dialect = registry.named(entry.rule.dialect)
        self._watcher = _Watcher(entry.unit)
        self._watched = CompiledRule(entry.unit, entry.rule, self._watcher)
        self._hinted = CompiledRule(entry.unit, hints.with_hints(entry.rule), _COUNTING)
        self._early = None
        if hints.conditions(entry.rule):
            self._early = CompiledRule(entry.unit, hints.hints_alone(entry.rule), _COUNTING)

    def screen(self, case: Case, steering: Choices | None = None) -> Answer:
        """Whether the rule and its hints accept a case. No value is computed."""
        if self._early:
            answer = self._apply(self._early, case, case.inputs(), CountingTrial())
            if answer.unmet:
                return answer
        trial = _SteeredTrial(steering) if steering else CountingTrial()
        return self._apply(self._hinted, case, case.inputs(), trial)

    def answer(self, case: Case, inputs: Sequence[Fact | None] | None = None) -> Answer:
        """What the rule says of a case, or of what `inputs` tell of it."""
        inputs = case.inputs() if inputs is None else inputs
        return self._apply(self._watched, case, inputs, CountingTrial(VALUE_LIMIT, MAX_STEPS))

    def summary(self, tensor: Any) -> Record | None:
        """What the dialect's rules may say that a concrete tensor holds."""
        is_whole = tensor.dtype == "bool" or tensor.dtype in INTEGER_RANGES
        is_known = tensor.value and UNKNOWN not in tensor.value
        return self._dialect.summary(tensor.value) if is_whole and is_known else None

    def observed(self, case: Case) -> list[Observation]:
        """The values that meet in the rule on a case."""
        self._apply(self._observed, case, case.inputs(), trial := _ObservantTrial())
        return trial.observations

    @cached_property
    def _observed(self) -> CompiledRule:
        return CompiledRule(self.unit, self.rule, _OBSERVING)

    def unreached(self) -> list[int]:
        """The lines, in the rule's own file, of the branches that `answer` never took."""
        return sorted({at.line for at in self._watcher.arms - self._watcher.taken})

    @cached_property
    def strings(self) -> list[str]:
        return sorted({x for x in self._literals if isinstance(x, str)}) or ["a"]

    @cached_property
    def numbers(self) -> list[int]:
        """The small numbers in the rule, and their neighbours: where its limits are."""
        stated = [x for x in self._literals if type(x) is int and x <= 64] or [1]
        return sorted({x + step for x in stated for step in (-1, 0, 1) if x + step >= 0})

    @cached_property
    def _literals(self) -> list[Any]:
        return [node.value for node in self._syntax() if isinstance(node, s.Literal)]

    def reads_cells(self) -> bool:
        return any(
            isinstance(node, s.FunctionCall) and node.name == "read" for node in self._syntax()
        )

    def _syntax(self) -> Iterator[Any]:
        """The nodes of the rule, and of the definitions that it uses."""
        rule = self.rule
        parts = rule.inputs, rule.attributes, rule.outputs, rule.statements
        pending, seen = [(self.unit, (*parts, *hints.conditions(rule)))], set()
        while pending:
            unit, code = pending.pop()
            for node in s.walk(code):
                yield node
                if isinstance(node, s.FunctionCall) and node.name not in seen:
                    seen.add(node.name)
                    if found := unit.find(node.name):
                        pending.append((found[0], (found[1].body,)))

    def _apply(
        self, rule: CompiledRule, case: Case, inputs: Sequence[Fact | None], trial: CountingTrial
    ) -> Answer:
        node = None
        if rule.node_fields:
            version, outputs = case.definition.version or LATEST, case.outputs or UNKNOWN
            fields = {"name": self.op, "op": self.op, "outputs": outputs, "version": version}
            node = Record({**fields, "device": ""})
        try:
            return Answer(rule.apply(trial, case.attrs(), inputs, node), None, trial)
        except Unreached:
            return Answer(None, Failure("its outputs are dead"), trial)
        except Exception as error:
            # Whatever a rule raises is a finding, and must not end the run.
            return Answer(None, error, trial)
