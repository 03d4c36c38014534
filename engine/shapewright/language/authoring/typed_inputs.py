"""Applies one rule to tensors and attributes that a user has typed."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Final, NamedTuple

from shapewright import sizes
from shapewright.errors import InputError, RuleError, suggestion
from shapewright.facts import DEAD, UNKNOWN, Fact, Record, lists
from shapewright.facts.origins import is_named
from shapewright.facts.text import show
from shapewright.language import syntax as s
from shapewright.language.authoring import examples
from shapewright.language.check import check_sample
from shapewright.language.codegen.rules import Outputs
from shapewright.language.library.misuse import diagnosed
from shapewright.language.library.ruleset import Entry
from shapewright.language.runtime.trial import (
    LATEST,
    MISUSES,
    Caveat,
    Failure,
    RuleFault,
    Unreached,
)
from shapewright.language.syntax.builder import parse_expression, parse_sample
from shapewright.language.syntax.names import CONSTANTS, dtype_variables
from shapewright.language.syntax.source import Source, refuse
from shapewright.language.syntax.unit import Unit

_WORD: Final = re.compile(r"[^\W\d]\w*")
_PYTHON_WORDS: Final = {"True": True, "False": False, "None": None}


class Output(NamedTuple):
    name: str
    fact: Fact
    when: str | None = None
    """The condition under which it is computed, unless it always is."""


class Outcome(NamedTuple):
    outputs: Sequence[Output] = ()
    requires: Sequence[str] = ()
    warnings: Sequence[str] = ()
    error: Failure | None = None


def try_rule(
    entry: Entry,
    op: str,
    samples: Sequence[str],
    settings: Mapping[str, str],
    outputs: int | None = None,
    version: int | None = None,
) -> Outcome:
    """Raises InputError for text that cannot be read, and for a rule that cannot be applied."""
    inputs = [_tensor(entry, f"input {i}", text) for i, text in enumerate(samples, 1)]
    attrs = Record({name: _attribute(entry, name, text) for name, text in settings.items()})
    read = sorted({a.name for a in entry.rule.attributes} | dtype_variables(entry.rule.inputs))
    warnings = [
        f"the rule does not read the attribute {name!r}{suggestion(name, read)}"
        for name in settings
        if name not in read
    ]
    version = LATEST if version is None else version
    try:
        results, trial = examples.run_alone(entry.compiled, op, attrs, inputs, outputs, version)
    except Unreached:
        return Outcome([Output(port.name, DEAD) for port in entry.rule.outputs], (), warnings)
    except Failure as failure:
        return Outcome(warnings=warnings, error=failure)
    except MISUSES as error:
        cause = diagnosed(error, entry, attrs.fields, inputs)
        lead = (
            "" if isinstance(cause, RuleFault) else f"{cause.where}: the rule cannot be applied: "
        )
        raise InputError(f"{lead}{cause}") from None
    warnings += [effect.text for effect in trial.effects if type(effect) is Caveat]
    if not results.complete:
        warnings.append("the number of outputs is unknown")
    stated = [c for c in trial.conditions if all(map(is_named, sizes.symbols_of(c)))]
    requires = dict.fromkeys(show(part) for each in stated for part in sizes.conjuncts(each))
    return Outcome(list(_named(entry.rule, results)), list(requires), warnings)


def _named(rule: s.Rule, results: Outputs) -> Iterator[Output]:
    starts = [*results.ports.values(), len(results.facts)]
    for port, start, end in zip(rule.outputs, starts, starts[1:], strict=False):
        for i in range(start, end):
            name = f"{port.name}[{i - start}]" if port.arity == "..." else port.name
            when = results.when[i] if i < len(results.when) else True
            fact = DEAD if when is False else examples.anonymous(results.facts[i])
            yield Output(name, fact, None if isinstance(when, bool) else show(when))


@contextlib.contextmanager
def _reading(source: Source) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Unreached:
        raise InputError(
            f"{source.name}: {source.text!r} reads a field of something dead"
        ) from None
    except (Failure, *MISUSES) as error:
        raise InputError(f"{source.name}: cannot use {source.text!r}: {error}") from None


def _checked(unit: Unit, source: Source, node: Any) -> Any:
    refuse(fault._replace(source=source) for fault in check_sample(unit, node))
    return node


def _tensor(entry: Entry, name: str, text: str) -> Fact | None:
    source = Source(name, text.strip())
    with _reading(source):
        port = _checked(entry.unit, source, parse_sample(source))
        fact = examples.sample(entry.unit, port, entry.rule.dialect)
        for axis in lists.known_items(fact.shape) if fact and fact is not DEAD else ():
            if axis is not UNKNOWN and not _is_axis(axis):
                raise ValueError(f"{show(axis)} is not a size; write ? for an unknown one")
    return fact


def _is_axis(axis: object) -> bool:
    if type(axis) is not int and not isinstance(axis, sizes.Expr):
        return False
    least, most = sizes.bounds(axis)
    return most >= 0 and least <= sizes.MAX_AXIS and show(axis) != "None"


def _attribute(entry: Entry, name: str, text: str) -> Any:
    """An expression, but for words and whatever else can only be meant as a string."""
    choices = next((_choices(a) for a in entry.rule.attributes if a.name == name), ())
    source = Source(f"attribute {name}", text.strip())
    if _are_strings(choices) and not source.text.startswith('"'):
        return text
    if source.text in _PYTHON_WORDS:
        return _PYTHON_WORDS[source.text]
    if _WORD.fullmatch(source.text):
        return CONSTANTS.get(source.text, source.text)
    with _reading(source):
        try:
            node = parse_expression(source)
        except RuleError:
            if choices or source.text.startswith(("[", "(", '"')):
                raise
            return text
        if isinstance(node, s.ListOf) and any(_are_strings(_members(c)) for c in choices):
            items = [s.Literal(*item) if isinstance(item, s.Name) else item for item in node.items]
            node = node._replace(items=tuple(items))
        return examples.evaluate(entry.unit, _checked(entry.unit, source, node))


def _choices(attribute: s.Attribute) -> Sequence[s.Choice]:
    """Its domain. If it states none, a literal default tells the kind."""
    default = attribute.default
    return attribute.choices or ((default,) if isinstance(default, s.Literal) else ())


def _members(choice: s.Choice) -> Sequence[s.Choice]:
    return choice.choices if isinstance(choice, s.ListKind) else ()


def _are_strings(choices: Sequence[s.Choice]) -> bool:
    def is_string(choice: s.Choice) -> bool:
        if isinstance(choice, s.Literal):
            return isinstance(choice.value, str)
        return isinstance(choice, s.Kind) and choice.name == "string"

    return bool(choices) and all(map(is_string, choices))
