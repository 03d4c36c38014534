"""Compares a rule's signature with the op's own definition."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

from shapewright.facts import UNKNOWN
from shapewright.graph import registry
from shapewright.language import syntax as s
from shapewright.language.authoring import examples
from shapewright.language.syntax.names import CONSTANTS, dtype_variables
from shapewright.verify.check.spelling import literal
from shapewright.verify.coverage.subject import Subject
from shapewright.verify.definitions import Attribute, Definition


def disagreements(subject: Subject, definitions: Sequence[Definition]) -> Iterator[str]:
    """A rule that several ops share may name its inputs after any, and have spare attributes."""
    rule, latest = subject.rule, definitions[-1]
    shared = len(rule.ops) > 1
    has_named_ports = registry.named(rule.dialect).has_named_ports
    if has_named_ports:
        for what, ports, parameters in (
            ("inputs", rule.inputs, latest.inputs),
            ("outputs", rule.outputs, latest.outputs),
        ):
            ours, theirs = ([p.name + p.arity for p in ps] for ps in (ports, parameters))
            if ours != theirs and not (what == "inputs" and _may_differ(rule, latest)):
                yield f"the op's {what} are ({', '.join(theirs)}), not ({', '.join(ours)})"
    inferred = dtype_variables(rule.inputs)
    for declared in rule.attributes:
        stated = [d.attributes[declared.name] for d in definitions if declared.name in d.attributes]
        if not stated and not (declared.default and (shared or not has_named_ports)):
            yield f"the op has no attribute `{declared.name}`"
        elif stated and declared.name not in inferred:
            yield from _default_disagreements(subject, declared, stated[-1])


def _may_differ(rule: s.Rule, definition: Definition) -> bool:
    """Inputs go by position, so one list of them can stand for several, or serve several ops."""
    ours, theirs = ([port.arity for port in each.inputs] for each in (rule, definition))
    if len(rule.ops) == 1:
        return "..." in ours and theirs.count("...") > 1
    return ours == theirs or (any(ours) and (ours.count("") <= len(theirs) or "..." in theirs))


def _default_disagreements(
    subject: Subject, declared: s.Attribute, stated: Attribute
) -> Iterator[str]:
    if stated.default is None or stated.default is UNKNOWN or stated.kind == "function":
        return
    wanted = f"`{declared.name}` has the default {literal(stated.default)}"
    if declared.default is None:
        yield f"{wanted}, and none in the rule"
    elif all(n.name in CONSTANTS for n in s.walk((declared.default,)) if isinstance(n, s.Name)):
        ours = examples.evaluate(subject.unit, declared.default)
        if ours is not None and not _same(ours, stated.default):
            yield f"{wanted}, not {literal(ours)}"


def _same(a: Any, b: Any) -> bool:
    if type(a) is type(b) is tuple:
        return len(a) == len(b) and all(map(_same, a, b))
    if isinstance(a, int | float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-6)
    return bool(a == b)
