"""Tells whose fault it is when a rule cannot be applied: the rule's, or the model's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from shapewright.facts import Fact, lists
from shapewright.facts.text import show
from shapewright.language.check import attribute_faults
from shapewright.language.codegen.program import places_of
from shapewright.language.library.ruleset import Entry
from shapewright.language.runtime.trial import Failure, Overrun, RuleFault
from shapewright.language.syntax.source import Place


def diagnosed(
    error: Exception, entry: Entry, attrs: Mapping[str, Any], inputs: Sequence[Fact | None]
) -> Failure:
    """What to say of one of the `MISUSES`. It is a `RuleFault` unless there is another cause."""
    if isinstance(error, Overrun | RecursionError):
        return Failure(str(error), where=entry.compiled.where)
    places = places_of(error) or [(entry.unit.source, entry.rule.at)]
    own = [place for place in places if place[0].name == entry.unit.source.name]
    lines = [f"{source.name}:{at.line}" for source, at in (*own[-1:], places[-1])]
    where = ", in ".join(dict.fromkeys(lines))
    for cause in _causes(error, entry, attrs, inputs, places[-1]):
        return Failure(cause, where=where)
    return RuleFault(f"the rule has a fault at {where}: {error}", where=where)


def _causes(
    error: Exception,
    entry: Entry,
    attrs: Mapping[str, Any],
    inputs: Sequence[Fact | None],
    place: Place,
) -> Iterator[str]:
    """The values of the model that are of the wrong kind for that place of the rule."""
    source, at = place
    for name in [each.name for each in entry.rule.attributes if not each.choices]:
        for fault in attribute_faults(entry.unit, entry.rule, name, attrs.get(name)):
            if fault.source.name == source.name and (at.holds(fault.at) or fault.at.holds(at)):
                value = repr(attrs[name]) if type(attrs[name]) is str else show(attrs[name])
                yield f"the attribute `{name}` is {value}, but {fault.message}"
    for position, fact in enumerate(inputs):
        elements = lists.known_items(fact.value or ()) if fact else ()
        if any(type(x) is str and str(error).endswith(f"found {x!r}") for x in elements):
            yield f"input {position} holds text, where a number is needed"
