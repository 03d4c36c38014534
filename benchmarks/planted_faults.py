"""Plants small faults in the shipped rules, and counts those that verification catches.

    python benchmarks/planted_faults.py [--dialect D] [--seed N] [--rules N] [--faults N] [--show]

docs/verification.md gives the method and the result.
"""

from __future__ import annotations

import argparse
import itertools
import sys
from collections import Counter
from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

from shapewright import sizes
from shapewright.facts import UNKNOWN, Fact, Open, Record
from shapewright.graph import registry
from shapewright.language import syntax as s
from shapewright.language.library.ruleset import Entry
from shapewright.language.syntax.unit import Unit
from shapewright.verify import Oracle
from shapewright.verify.campaign import EXAMPLES, Campaign
from shapewright.verify.cases import Case, Ran, Verdict
from shapewright.verify.check import properties, spelling
from shapewright.verify.check.abstraction import Abstraction
from shapewright.verify.choices import Choices
from shapewright.verify.coverage.subject import Answer, Subject
from shapewright.verify.generate import data
from shapewright.verify.generate.candidates import Candidates
from shapewright.verify.generate.repair import is_small
from shapewright.verify.selection import Target, select

RANDOM_CASES = 600
OPERATORS = {
    **{"+": "-", "-": "+", "*": "+", "//": "*", "%": "//", "and": "or", "or": "and"},
    **{"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "=="},
}
CALLS = {"min": "max", "max": "min", "all": "any", "any": "all", "sum": "prod", "prod": "sum"}

UNTRUE = "is untrue"
BOLDER = "makes a new claim"
CHANGES = (UNTRUE, BOLDER)
LAXER = "only weakens a rejection"
VAGUER = "only loses precision"
SAME = "no difference found"


class Fault(NamedTuple):
    """`new` stands for `old`, a syntax node in `unit`."""

    kind: str
    unit: Unit
    old: Any
    new: Any
    text: str

    def __str__(self) -> str:
        line, column = self.old.at[:2]
        source = self.unit.source.text.split("\n")[line - 1].strip()
        return f"{self.unit.source.name}:{line}:{column}: {self.text} in `{source}`"


def possible_faults(entry: Entry) -> Iterator[Fault]:
    """In the rule's inputs, outputs and body, and in the definitions that those use."""
    rule = entry.rule
    pending, seen = [(entry.unit, (rule.inputs, rule.outputs, rule.statements))], set()
    while pending:
        unit, code = pending.pop()
        for node in _nodes(code):
            yield from (Fault(kind, unit, node, new, text) for kind, new, text in _changes(node))
            found = isinstance(node, s.FunctionCall) and unit.find(node.name)
            if found and id(found[1]) not in seen:
                seen.add(id(found[1]))
                pending.append((found[0], (found[1].body,)))


def _nodes(code: Any) -> Iterator[Any]:
    """All but the messages."""
    for node in s.children(code):
        yield node
        is_check = isinstance(node, s.Require | s.Equation)
        yield from _nodes(node._replace(message=None) if is_check else node)


def _changes(node: Any) -> Iterator[tuple[str, Any, str]]:
    match node:
        case s.Binary(operator) if operator in OPERATORS:
            other = OPERATORS[operator]
            yield "operator", node._replace(operator=other), f"{operator} becomes {other}"
        case s.FunctionCall(name) if name in CALLS:
            yield "operator", node._replace(name=CALLS[name]), f"{name} becomes {CALLS[name]}"
        case s.Literal(int(value)):
            for other in (value + 1, value - 1):
                yield "off by one", node._replace(value=other), f"{value} becomes {other}"
        case s.ListOf(items) | s.Subscript(_, items):
            for i, (a, b) in enumerate(itertools.pairwise(items)):
                if _bare(a) != _bare(b):
                    swapped = node._replace(items=(*items[:i], b, a, *items[i + 2 :]))
                    yield "exchange", swapped, f"items {i} and {i + 1} change places"


def _bare(node: Any) -> Any:
    """The node without its places."""
    if not isinstance(node, tuple):
        return node
    return tuple(map(_bare, node if type(node) is tuple else node[:-1]))


class FaultyUnit(Unit):
    """A file in which a name means what it did, but for the fault."""

    def __init__(self, unit: Unit, fault: Fault) -> None:
        super().__init__(unit.source, [FaultyUnit(other, fault) for other in unit.imports])
        self._unit, self._fault = unit, fault

    def _own(self, name: str) -> Any:
        return _changed(self._unit._own(name), self._fault)


def _changed(node: Any, fault: Fault) -> Any:
    if node is fault.old:
        return fault.new
    if not isinstance(node, tuple):
        return node
    parts = [_changed(part, fault) for part in node]
    return tuple(parts) if type(node) is tuple else node._make(parts)


def planted(entry: Entry, fault: Fault) -> Entry:
    names = ("inputs", "outputs", "statements")
    parts = {name: _changed(getattr(entry.rule, name), fault) for name in names}
    return Entry(FaultyUnit(entry.unit, fault), entry.rule.set(**parts))


class Reference:
    """Many cases with the kernel's verdicts, and what the original rule says of them.

    Some come from a plain random generator, and of those some are stretched past the verifier's
    sizes. The rest come from a longer verification of the original, under another seed.
    """

    def __init__(self, subject: Subject, definitions: list[Any], oracle: Oracle, seed: int) -> None:
        self.runs: list[tuple[Case, Ran, Abstraction, Answer]] = []
        self.rejected: list[Case] = []
        self.original, self._choose = subject, Choices(Random(f"reference {seed} {subject.op}"))
        self._valid: list[Case] = []
        self._draw(definitions, oracle)
        if self.runs:
            campaign = Campaign(subject, definitions, oracle, 2 * EXAMPLES, -1 - seed)
            list(campaign.flaws(shrink=False))
            for case in campaign.valid:
                self._take(case, oracle.run(case))

    def _draw(self, definitions: list[Any], oracle: Oracle) -> None:
        subject, choose, seen, losses = self.original, self._choose, set(), 0
        candidates = Candidates(subject, definitions, self._valid, choose)
        seeds = candidates.from_examples(12)
        for tries in range(3 * RANDOM_CASES):
            case, screened = seeds.pop() if seeds else candidates.candidate()
            if choose.chance(0.1):
                case = _stretched(choose, case)
                screened = subject.screen(case)
            if screened.unmet or not is_small(case) or case.key() in seen:
                continue
            seen.add(case.key())
            self._take(case, verdict := oracle.run(case))
            if not isinstance(verdict, Ran):
                losses += {"crash": 1, "hang": 25, "absent": 50}.get(verdict.kind, 0)
                self.rejected += [case] if screened.error else []
            valid = len(self._valid)
            if valid >= RANDOM_CASES or losses >= 50 or (tries > 200 and not valid):
                break

    def _take(self, case: Case, verdict: Verdict) -> None:
        if isinstance(verdict, Ran) and self._add(case, verdict, properties.in_full(case)):
            self._valid.append(case)
            self._add(case, verdict, properties.abstraction(self.original, case, self._choose))

    def _add(self, case: Case, ran: Ran, view: Abstraction) -> bool:
        answer, flaw = properties.judge(self.original, case, ran, view)
        self.runs += [] if flaw else [(case, ran, view, answer)]
        return not flaw

    def compare(self, faulty: Subject) -> tuple[str, str]:
        """What a fault does, and a case that shows it."""
        found = {SAME: ""}
        for case, ran, view, before in self.runs:
            after = faulty.answer(case, view.inputs)
            if (
                after.outputs == before.outputs
                and after.trial.conditions == before.trial.conditions
            ):
                continue
            shown = spelling.call(case, view.inputs)
            if properties.judge(faulty, case, ran, view)[1]:
                return UNTRUE, shown
            if after.outputs != before.outputs:
                says_more = not _covers(after.outputs, before.outputs)
                is_bolder = says_more and view == properties.in_full(case)
                found.setdefault(BOLDER if is_bolder else VAGUER, shown)
        for case in self.rejected:
            if len(found) == 1 and faulty.answer(case).outputs:
                return LAXER, spelling.call(case, case.inputs())
        return next((kind, found[kind]) for kind in (BOLDER, VAGUER, SAME) if kind in found)


def _stretched(choose: Choices, case: Case) -> Case:
    """The case with one number, wherever it stands as a size or an element, made larger."""
    old, new = choose.one(range(1, 8)), choose.one(range(8, 41))

    def swap(items: Any) -> Any:
        return tuple(new if type(x) is int and x == old else x for x in items)

    def change(_place: Any, fact: Any) -> Fact:
        if fact.value and "int" in fact.dtype and choose.chance(0.5):
            return data.holding(fact.dtype, fact.shape, swap(fact.value))
        return data.resized(choose, fact, swap(fact.shape))

    return case.mapped(change)


def _covers(vague: Any, exact: Any) -> bool:
    """Whether `vague` only leaves out some of what `exact` says."""
    if vague is UNKNOWN or vague is None or vague == exact:
        return True
    if isinstance(vague, sizes.Expr) and isinstance(exact, sizes.Expr | int):
        (least, most), (lo, hi) = sizes.bounds(vague), sizes.bounds(exact)
        return least <= lo and hi <= most
    if isinstance(vague, Open):
        return type(exact) is tuple
    if isinstance(vague, Record) and isinstance(exact, Record):
        return all(_covers(vague[name], exact.get(name)) for name in vague)
    if isinstance(vague, tuple) and isinstance(exact, tuple) and len(vague) == len(exact):
        return all(map(_covers, vague, exact))
    return False


def _shares(original: Subject, flaw: properties.Flaw) -> bool:
    """Whether the original rule has the flaw too, so that finding it is not finding the fault."""
    answer, own = properties.judge(original, flaw.case, flaw.ran, flaw.view)
    if own or not flaw.told_less:
        return bool(own)
    less = original.answer(flaw.case, flaw.told_less[0].inputs)
    return not less.outputs or bool(properties.lost_precision(answer, less))


def outcomes(target: Target, oracle: Oracle, random: Random, options: Any) -> Iterator[Any]:
    """Some faults of a rule, what became of each, and a case. Nothing if its kernel cannot run."""
    entry, op, last = target
    original, possible = Subject(entry, op), list(possible_faults(entry))
    found = oracle.definitions(op, entry.rule.since, last)
    definitions = [each.with_variables() for each in found if not each.obstacle]
    if len(possible) < options.faults or not definitions:
        return
    if any(p.held for p in definitions[0].inputs) and not original.reads_cells():
        return
    oracle.begin(op)
    reference = Reference(original, definitions, oracle, options.seed)
    for fault in random.sample(possible, options.faults) if reference.runs else ():
        faulty = Subject(planted(entry, fault), op)
        outcome, case = reference.compare(faulty)
        if outcome in CHANGES:
            campaign = Campaign(faulty, definitions, oracle, EXAMPLES, options.seed)
            flaws = campaign.flaws(shrink=False)
            is_caught = any(not _shares(original, flaw) for flaw in flaws)
            outcome += ": caught" if is_caught else ": missed"
        yield fault, outcome, case


def measure(dialect: str, options: argparse.Namespace, counts: Counter[str]) -> None:
    random = Random(f"{options.seed} {dialect}")
    by_rule: dict[int, list[Target]] = {}
    for target in select((), dialect, ()):
        by_rule.setdefault(id(target.entry), []).append(target)
    rules = random.sample(list(by_rule.values()), len(by_rule))
    with Oracle(dialect) as oracle:
        for target in map(random.choice, rules):
            for fault, outcome, case in outcomes(target, oracle, random, options):
                counts.update([outcome, "planted", f"planted: {dialect}", f"planted: {fault.kind}"])
                if outcome.endswith("missed") or options.show:
                    print(f"{outcome}: {target.op}: {fault}\n    {case}"[:600], flush=True)
            if counts[f"planted: {dialect}"] >= options.rules * options.faults:
                break


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rules", type=int, default=10, help="rules of each dialect")
    parser.add_argument("--faults", type=int, default=10, help="faults in each rule")
    parser.add_argument(
        "--show", action="store_true", help="list every fault, not only those missed"
    )
    parser.add_argument("--dialect", action="append", help="only this one; repeatable")
    options = parser.parse_args()
    counts: Counter[str] = Counter()
    for dialect in options.dialect or registry.names():
        measure(dialect, options, counts)
    for name, count in sorted(counts.items()):
        print(f"{count:5} {name}")
    caught, missed = (sum(counts[f"{c}: {end}"] for c in CHANGES) for end in ("caught", "missed"))
    share = caught / max(caught + missed, 1)
    print(f"caught {caught} of the {caught + missed} faults that change behaviour: {share:.1%}")
    return share < 0.95


if __name__ == "__main__":
    sys.exit(main())
