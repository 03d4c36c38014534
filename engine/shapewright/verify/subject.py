"""The rule under test: the ways to run it, and which of its branches have run."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Final, NamedTuple

from shapewright.facts import UNKNOWN, Fact, Record
from shapewright.facts.elements import Maybe
from shapewright.language import syntax as s
from shapewright.language.compile import CompiledRule, Linker, Outputs
from shapewright.language.examples import NoGraph
from shapewright.language.ruleset import Entry
from shapewright.language.trial import LATEST, VALUE_LIMIT, Failure, Trial, Unreached
from shapewright.language.units import Unit
from shapewright.verify import hints
from shapewright.verify.cases import Case


class CountingTrial(Trial):
    """Counts the checks that pass, which tells how near to valid a rejected case is."""

    passed = 0

    def admit(self, test: Maybe) -> bool:
        self.passed += 1
        return super().admit(test)

    def merge(self, a: Any, b: Any) -> Any:
        self.passed += 1
        return super().merge(a, b)


class Answer(NamedTuple):
    """What a rule says: its outputs, or what it raised."""

    outputs: Outputs | None
    error: Exception | None
    trial: CountingTrial

    @property
    def unmet(self) -> hints.Unmet | None:
        return hints.unmet(self.error) if isinstance(self.error, Failure) else None


class _Watcher(Linker):
    def __init__(self, unit: Unit) -> None:
        super().__init__()
        self.unit = unit
        self.arms: set[s.At] = set()
        self.taken: set[s.At] = set()

    def arm(self, unit: Unit, node: Any) -> Callable[[], object] | None:
        if unit is not self.unit:
            return None
        self.arms.add(node.at)
        return lambda: self.taken.add(node.at)


_COUNTING: Final = Linker(reports_checks=True)


class Subject:
    def __init__(self, entry: Entry, op: str) -> None:
        self.entry, self.op, self.unit, self.rule = entry, op, entry.unit, entry.rule
        self._watcher = _Watcher(entry.unit)
        self._watched = CompiledRule(entry.unit, entry.rule, self._watcher)
        self._hinted = CompiledRule(entry.unit, hints.with_hints(entry.rule), _COUNTING)
        self._early = None
        if entry.rule.givens:
            self._early = CompiledRule(entry.unit, hints.hints_alone(entry.rule), _COUNTING)

    def screen(self, case: Case) -> Answer:
        """Whether the rule and its hints accept a case. No value is computed."""
        if self._early:
            answer = self._apply(self._early, case, case.inputs(), 0)
            if answer.unmet:
                return answer
        return self._apply(self._hinted, case, case.inputs(), 0)

    def answer(self, case: Case, inputs: Sequence[Fact | None] | None = None) -> Answer:
        """What the rule says of a case, or of what `inputs` tell of it."""
        inputs = case.inputs() if inputs is None else inputs
        return self._apply(self._watched, case, inputs, VALUE_LIMIT)

    def unreached(self) -> list[int]:
        """The lines, in the rule's own file, of the branches that `answer` never took."""
        return sorted({line for line, _ in self._watcher.arms - self._watcher.taken})

    def syntax(self) -> Iterator[Any]:
        """The nodes of the rule, and of the definitions that it uses."""
        rule = self.rule
        parts = (rule.inputs, rule.attributes, rule.outputs, rule.statements, rule.givens)
        pending, seen = [(self.unit, parts)], set()
        while pending:
            unit, code = pending.pop()
            for node in s.walk(code):
                yield node
                if isinstance(node, s.Call) and node.name not in seen:
                    seen.add(node.name)
                    if found := unit.find(node.name):
                        pending.append((found[0], (found[1].body,)))  # type: ignore[arg-type]

    def _apply(
        self, rule: CompiledRule, case: Case, inputs: Sequence[Fact | None], value_limit: int
    ) -> Answer:
        trial, node = CountingTrial(NoGraph(), value_limit), None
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
