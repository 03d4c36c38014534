"""A rule's hints, which are its `given`s and the opposites of its quirks, as
requirements that say how to meet them.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Final, NamedTuple

from shapewright.language import syntax as s
from shapewright.language.runtime.trial import Failure
from shapewright.language.syntax.names import bound_names

_MARK: Final = "\0given"
_OPPOSITES: Final = {"!=": "==", "not in": "in"}


class Unmet(NamedTuple):
    """A hint that does not hold. It would if this `part` of `name` were one of `options`.

    `part` is a field of an input, or "" for a plain name. `name` is "" if no remedy is known.
    """

    name: str
    part: str
    options: Any


def unmet(failure: Failure) -> Unmet | None:
    if failure.parts and type(failure.parts[0]) is str and failure.parts[0] == _MARK:
        return Unmet(*failure.parts[1:])
    return None


def with_hints(rule: s.Rule) -> s.Rule:
    """The rule that also requires each hint, as soon as the names in it are bound."""
    known = _signature_names(rule)
    news = []
    for statement in rule.statements:
        news.append(_bound_by(statement) - known)
        known |= news[-1]
    due: list[list[s.Statement]] = [[] for _ in range(len(news) + 1)]
    for hint in conditions(rule):
        after = [i + 1 for i, names in enumerate(news) if names & _free_names(hint)]
        due[max(after, default=0)].append(_requirement(hint))
    statements = list(due[0])
    for statement, requirements in zip(rule.statements, due[1:], strict=True):
        statements += [statement, *requirements]
    return rule.set(statements=tuple(statements))


def hints_alone(rule: s.Rule) -> s.Rule:
    """A rule that requires only the hints on attributes and whole inputs, and has no patterns."""
    later = _pattern_names(rule).union(*map(_bound_by, rule.statements))
    later -= {attribute.name for attribute in rule.attributes} - _pattern_names(rule)
    bare = {"dtype": None, "shape": None, "value": None, "holds": None}
    return rule.set(
        inputs=tuple(port._replace(**bare) for port in rule.inputs),
        attributes=tuple(
            a._replace(choices=(), default=a.default or s.Name("none", a.at))
            for a in rule.attributes
        ),
        outputs=(),
        statements=tuple(_requirement(h) for h in conditions(rule) if not _free_names(h) & later),
    )


def conditions(rule: s.Rule) -> list[s.Expression]:
    """What a case must meet, in the smallest parts, so that each can have its own remedy."""
    stated = [(test, True) for test in rule.givens]
    stated += [(quirk.test, False) for quirk in rule.quirks if quirk.test]
    return [part for test, wanted in stated for part in _conjuncts(test, wanted)]


def _conjuncts(test: s.Expression, wanted: bool) -> list[s.Expression]:
    match test:
        case s.Unary("not", operand):
            return _conjuncts(operand, not wanted)
        case s.Binary(operator, left, right) if operator == ("and" if wanted else "or"):
            return _conjuncts(left, wanted) + _conjuncts(right, wanted)
        case s.Binary(operator) if not wanted and operator in _OPPOSITES:
            return [test._replace(operator=_OPPOSITES[operator])]
    return [test if wanted else s.Unary("not", test, test.at)]


def _requirement(hint: Any) -> s.Require:
    remedy: tuple[Any, ...] = ("", "", "")
    if isinstance(hint, s.Binary) and hint.operator in ("in", "=="):
        options = hint.right if hint.operator == "in" else s.ListOf((hint.right,), hint.at)
        match hint.left:
            case s.Name(name):
                remedy = (name, "", options)
            case s.Field(s.Name(name), part):
                remedy = (name, part, options)
    return s.Require(hint, (_MARK, *remedy), hint.at)


def _free_names(hint: s.Expression) -> set[str]:
    nodes = list(s.walk((hint,)))
    own = _names_in(node.pattern for node in nodes if isinstance(node, s.Generator))
    return {node.name for node in nodes if isinstance(node, s.Name | s.FunctionCall)} - own


def _names_in(patterns: Iterable[Any]) -> set[str]:
    return {name for pattern in patterns for name in bound_names(pattern)}


def _pattern_names(rule: s.Rule) -> set[str]:
    return _names_in(p for i in rule.inputs for p in (i.dtype, i.shape, i.value, i.holds))


def _signature_names(rule: s.Rule) -> set[str]:
    return {part.name for part in rule.inputs + rule.attributes} | _pattern_names(rule)


def _bound_by(statement: s.Statement) -> set[str]:
    if isinstance(statement, s.Definition):
        return {statement.name}
    return _names_in([statement.pattern]) if isinstance(statement, s.Equation | s.Choose) else set()
