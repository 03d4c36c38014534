"""Persistent sets of rules, and loading them."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from pyrsistent import PMap, pmap

from shapewright.errors import RuleError, suggestion
from shapewright.graph import registry
from shapewright.language import syntax as s
from shapewright.language.codegen.rules import CompiledDeclaration, CompiledRule
from shapewright.language.library.files import (
    LIBRARY,
    Excerpt,
    ShippedRules,
    ShippedUnit,
    link,
    reserved_versions,
)
from shapewright.language.syntax.source import Fault, Source, refuse
from shapewright.language.syntax.unit import Unit


class Entry:
    """A rule, with the file that it stands in."""

    def __init__(self, unit: Unit, rule: s.Rule) -> None:
        self.unit, self.rule = unit, rule
        self.declarations = {each.name: each for each in rule.declarations}
        self._declared: dict[str, CompiledDeclaration] = {}

    @functools.cached_property
    def compiled(self) -> CompiledRule:
        return CompiledRule(self.unit, self.rule)

    def declaration(self, name: str) -> CompiledDeclaration:
        if name not in self._declared:
            compiled = CompiledDeclaration(self.unit, self.rule, self.declarations[name])
            self._declared.setdefault(name, compiled)
        return self._declared[name]

    def always_declares(self, name: str) -> bool:
        """Whether it is declared `true`, which takes no compiling to find out."""
        value = self.declarations[name].value
        return type(value) is s.Name and value.name == "true"

    def __reduce__(self) -> tuple[Any, ...]:
        return Entry, (self.unit, self.rule)

    def fault(self, message: str, related: Fault | None = None) -> Fault:
        return Fault(self.unit.source, self.rule.at, message, related)


class RuleSet:
    """The rules of one dialect. It is immutable, and threads can share it.

    A rule of the shipped library is parsed only when one of its ops is first asked for.
    """

    def __init__(
        self,
        dialect: str,
        library: Mapping[str, Sequence[Excerpt]],
        added: PMap[str, tuple[Entry, ...]] | None = None,
    ) -> None:
        self.dialect = dialect
        self._library = library
        self._added = added or pmap()
        self._lenders = registry.named(dialect).borrows
        self._found = functools.lru_cache(maxsize=4096)(self._find)

    def __contains__(self, op: object) -> bool:
        is_borrowed = isinstance(op, str) and self._borrowed(op)
        return op in self._added or op in self._library or bool(is_borrowed)

    def __iter__(self) -> Iterator[str]:
        """The names of the ops, in order."""
        return iter(sorted({*self._library, *self._added}))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.dialect, self._added)

    def __len__(self) -> int:
        return len({*self._library, *self._added})

    def versions(self, op: str) -> tuple[Entry, ...]:
        """All the rules for an op, oldest first."""
        if op in self._added:
            return self._added[op]
        own = _oldest_first([_shipped_entry(*place) for place in self._library.get(op, ())])
        return own or self._borrowed(op)

    def name_in_rule(self, op: str) -> str:
        """An op as its rule calls it, which for a borrowed rule is without the prefix."""
        for prefix, lender in self._lenders.items():
            if any(entry.rule.dialect == lender for entry in self.versions(op)):
                return op.removeprefix(prefix)
        return op

    def _borrowed(self, op: str) -> tuple[Entry, ...]:
        for prefix, lender in self._lenders.items():
            if op.startswith(prefix):
                return installed_rules(lender).versions(op.removeprefix(prefix))
        return ()

    def find(self, op: str, version: int | None = None) -> Entry | None:
        """The rule for an op at this opset or producer version; by default the latest."""
        return self._found(op, version)

    def _find(self, op: str, version: int | None) -> Entry | None:
        entries = [e for e in self.versions(op) if version is None or e.rule.since <= version]
        return entries[-1] if entries else None

    def with_units(self, units: Iterable[Unit]) -> RuleSet:
        """This set and the rules of these files for its dialect. Raises RuleError on any fault."""
        from shapewright.language.check import check

        new = self._not_held(units)
        rules, conflicts = self.extended(new)
        faults = [fault for unit in new for fault in check(unit)]
        refuse(faults + conflicts)
        return rules

    def _not_held(self, units: Iterable[Unit]) -> list[Unit]:
        """The author of an installed dialect names its files to check them."""
        held = {entry.unit.source.text for entries in self._added.values() for entry in entries}
        return [unit for unit in with_imports(units) if unit.source.text not in held]

    def extended(self, units: Iterable[Unit]) -> tuple[RuleSet, list[Fault]]:
        """The same with no check of the files, and the faults of ops that have two rules."""
        rules, conflicts = self, []
        prefixes = {lender: prefix for prefix, lender in self._lenders.items()} | {self.dialect: ""}
        for unit in self._not_held(units):
            for rule in unit.module.rules:
                entry = Entry(unit, rule)
                prefix = prefixes.get(rule.dialect)
                for name in () if prefix is None else rule.ops:
                    op = f"{prefix}{name}"
                    kept = _beside(rule, name, rules.versions(op))
                    conflicts += _conflicts(op, entry, kept)
                    added = rules._added.set(op, _oldest_first([*kept, entry]))
                    rules = RuleSet(self.dialect, self._library, added)
        return rules, conflicts


def _beside(rule: s.Rule, op: str, existing: Sequence[Entry]) -> Sequence[Entry]:
    """The rules of an op that a further one leaves in force."""
    if rule.override:
        return [entry for entry in existing if entry.rule.since < rule.since]
    reserved = reserved_versions(rule.dialect, op) if existing else None
    if reserved is None or rule.since in reserved:
        return existing
    # The library takes over again at its next reserved version.
    end = min((version for version in reserved if version > rule.since), default=math.inf)
    lost = [e for e in existing if e.unit.is_shipped and rule.since <= e.rule.since < end]
    kept = [entry for entry in existing if entry not in lost]
    if lost and end < math.inf and all(entry.rule.since != end for entry in kept):
        kept.append(Entry(lost[-1].unit, lost[-1].rule.set(since=end)))
    return kept


def _unpickled(dialect: str, added: PMap[str, tuple[Entry, ...]]) -> RuleSet:
    return RuleSet(dialect, installed_rules(dialect)._library, added)


def load_rules(dialect: str, *paths: str | PathLike[str], text: str | None = None) -> RuleSet:
    """The rules that come with a dialect, and those for it in the given files or folders.

    `text` is the content of one more file, whose imports are looked for in the current folder.
    A dialect that is not installed needs only a file that names it.
    """
    units = read_units(paths)
    if text is not None:
        units.append(link(Source.of("<text>", text, Path())))
    named = dialects_in(units)
    if dialect not in named:
        registry.require(dialect)
    refuse([fault for name in named if name != dialect for fault in _slips(name, dialect, units)])
    rules = installed_rules(dialect)
    return rules.with_units(units) if units else rules


def dialects_in(units: Iterable[Unit]) -> list[str]:
    """Those that the files, or the user's files that they import, have rules for."""
    rules = [rule for unit in with_imports(units) for rule in unit.module.rules]
    return list(dict.fromkeys(rule.dialect for rule in rules))


def _slips(name: str, wanted: str, units: Iterable[Unit]) -> list[Fault]:
    """Rules for a misspelt dialect would be left out in silence."""
    if not (hint := suggestion(name, [wanted])) or registry.find(name):
        return []
    entries = [Entry(unit, rule) for unit in with_imports(units) for rule in unit.module.rules]
    return [e.fault(f"{name!r} is not a dialect{hint}") for e in entries if e.rule.dialect == name]


def rule_files(paths: Iterable[str | PathLike[str]]) -> list[Path]:
    """The files named, and all the `.shp` files below the folders named, each once."""
    found: dict[str, Path] = {}
    for path in map(Path, paths):
        files = sorted(path.rglob("*.shp")) if os.path.isdir(path) else [path]  # noqa: PTH112
        if not files:
            raise RuleError(f"{path}: there is no .shp file in this folder")
        for file in files:
            found.setdefault(os.path.realpath(file), file)
    return list(found.values())


def read_units(paths: Iterable[str | PathLike[str]]) -> list[Unit]:
    """The parsed `rule_files`. One error shows the faults of them all."""
    units, errors = [], []
    for file in rule_files(paths):
        try:
            units.append(link(Source.read(file)))
        except RuleError as error:
            errors.append(str(error))
    if errors:
        raise RuleError("\n".join(errors))
    return units


def _oldest_first(entries: Iterable[Entry]) -> tuple[Entry, ...]:
    return tuple(sorted(entries, key=lambda entry: entry.rule.since))


def with_imports(units: Iterable[Unit]) -> list[Unit]:
    """The units, each once and after the user's files that it imports."""
    found: dict[object, Unit] = {}

    def visit(unit: Unit) -> None:
        for other in unit.imports:
            if not other.is_shipped:
                visit(other)
        folder = unit.source.folder
        key = folder and folder.resolve(), unit.source.text, len(unit.module.rules)
        found.setdefault(key, unit)

    for unit in units:
        visit(unit)
    return list(found.values())


def _conflicts(op: str, entry: Entry, existing: Iterable[Entry]) -> list[Fault]:
    message = f"`{op}` already has a rule; write `override op` to replace it"
    return [
        entry.fault(message, other.fault("the other rule is here"))
        for other in existing
        if other.rule.since == entry.rule.since
    ]


@functools.cache
def installed_rules(dialect: str) -> RuleSet:
    """Those in the dialect's own folder. Only the shipped ones are taken without a check."""
    folder = registry.named(dialect).rules
    if folder is None or not folder.is_relative_to(LIBRARY):
        return RuleSet(dialect, {}).with_units(read_units([folder] if folder else []))
    return RuleSet(dialect, ShippedRules(folder))


@functools.cache
def _shipped_entry(unit: ShippedUnit, start: int, stop: int, header: str) -> Entry:
    return Entry(unit, unit.alone(start, stop, header).rules[0])
