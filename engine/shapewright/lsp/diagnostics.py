"""What `check` finds in a file, worked out anew only for the declarations that an edit bears on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shapewright.language import syntax as s
from shapewright.language.authoring.examples import example_result, failed_examples, spelt
from shapewright.language.authoring.review import conflicts
from shapewright.language.check.rules import Findings, concluded, examine
from shapewright.language.library.ruleset import Entry
from shapewright.language.runtime.trial import MISUSES, Failure, Unreached
from shapewright.language.syntax.drafts import Part
from shapewright.language.syntax.source import Fault, Lint
from shapewright.lsp.workspace import Document, Key, key_of


class Report(NamedTuple):
    document: Document
    faults: Sequence[Fault]
    runnable: Sequence[Part]
    """The declarations that have no static fault, and call nothing that has one."""

    @property
    def stopping(self) -> list[Fault]:
        return [fault for fault in self.faults if not isinstance(fault, Lint)]


class _Sound(NamedTuple):
    """The findings of a declaration that has no fault, wherever it comes to stand."""

    findings: Findings
    settled: Sequence[tuple[str, s.Span]]
    """Each place as the text of its part, and a span that counts lines from that part's."""


class Diagnoser:
    def __init__(self) -> None:
        self._reports: dict[Key, Report] = {}
        self._sound: dict[Key, dict[object, _Sound]] = {}
        self._passed: dict[Key, set[object]] = {}

    def faults(self, document: Document) -> list[Fault]:
        """Syntax errors, static faults and failing examples, in the order of their places."""
        report = self._report(document)
        found = [*report.faults, *conflicts([document.unit]), *self._failures(report)]
        return sorted([f for f in found if f.source == document.source], key=lambda f: f.at)

    def hints(self, document: Document) -> Iterator[tuple[s.Span, str]]:
        """Each example that has no result yet, and the text that would finish it."""
        for rule in [r for part in self._report(document).runnable for r in part.module.rules]:
            entry = Entry(document.unit, rule)
            for example in rule.examples:
                if result := _missing_result(entry, example):
                    yield example.at, f" {result}" if example.has_arrow else f" -> {result}"

    def _report(self, document: Document) -> Report:
        key = key_of(document.source)
        if key not in self._reports or self._reports[key].document is not document:
            self._reports[key] = self._static(document)
        return self._reports[key]

    def _static(self, document: Document) -> Report:
        draft, imports = document.draft, [*document.import_faults, *self._imported(document)]
        # What is half written would give faults that say nothing, and so would its callers.
        whole = [p for p in draft.parts if not any(each.fault for each in draft.needed_by(p))]
        findings = self._findings(document, whole)
        static = concluded(document.unit, findings)
        faulty = {draft.part_at(f.at.line).line for f in static if not isinstance(f, Lint)}
        runnable = [
            part
            for part, found in zip(whole, findings, strict=True)
            if not imports
            and all(isinstance(fault, Lint) for fault in found.faults)
            and faulty.isdisjoint(each.line for each in draft.needed_by(part))
        ]
        return Report(document, [*draft.faults, *imports, *static], runnable)

    def _imported(self, document: Document) -> Iterator[Fault]:
        for at, other, _ in document.links:
            faults = other.draft.faults if other.unit.is_shipped else self._report(other).stopping
            if faults:
                yield Fault(document.source, at, "this file has a fault", faults[0])

    def _findings(self, document: Document, parts: Sequence[Part]) -> list[Findings]:
        draft, source = document.draft, document.source
        # A field is judged against all those that the file's records have.
        fields = frozenset().union(*[part.fields for part in draft.parts])
        lines = {part.text: part.line for part in draft.parts}
        before, found = self._sound.get(key_of(source), {}), []
        kept: dict[object, _Sound] = {}
        for part in parts:
            key = _inputs(document, part), fields
            if sound := before.get(key):
                settled = {(source, at.down(lines[text])) for text, at in sound.settled}
                found.append(sound.findings._replace(settled=settled))
                kept[key] = sound
                continue
            found.append(findings := examine(document.unit, part.module))
            if not (findings.faults or findings.unlike):
                own = [(draft.part_at(at.line), at) for of, at in findings.settled if of == source]
                kept[key] = _Sound(findings, [(p.text, at.down(-p.line)) for p, at in own])
        # While a definition is half written, what is known of its callers is kept for later.
        self._sound[key_of(source)] = before | kept if draft.faults else kept
        return found

    def _failures(self, report: Report) -> list[Fault]:
        document, failures = report.document, []
        before, passed = self._passed.get(key_of(document.source), set()), set[object]()
        for part in report.runnable:
            key = _inputs(document, part)
            rules = () if key in before else part.module.rules
            failed = [f for rule in rules for f in failed_examples(Entry(document.unit, rule))]
            failures += failed
            passed.update(() if failed else [key])
        self._passed[key_of(document.source)] = before | passed if report.faults else passed
        return failures


def _inputs(document: Document, part: Part) -> object:
    """All that the meaning of a declaration depends on."""
    texts = [each.text for each in document.draft.needed_by(part)]
    return part.header, *texts, *document.imported


def _missing_result(entry: Entry, example: s.Example) -> str | None:
    if example.outputs or example.error is not None:
        return None
    try:
        result = example_result(entry, example)
    except (Failure, Unreached, *MISUSES):
        return None
    if isinstance(result, Failure):
        return 'error "{}"'.format(str(result).replace("\\", "\\\\").replace('"', '\\"'))
    return ", ".join(map(spelt, result)) or None
