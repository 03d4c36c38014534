"""Runs a rule on tensors that are spelt out: the `example` lines of a rule."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from shapewright import sizes
from shapewright.errors import suggestion
from shapewright.facts import DEAD, UNKNOWN, Fact, Open, Record, lattice, lists
from shapewright.facts.dtypes import DTYPES
from shapewright.facts.origins import is_named
from shapewright.facts.text import show
from shapewright.graph import registry
from shapewright.language import syntax as s
from shapewright.language.codegen.program import places_of
from shapewright.language.codegen.rules import LINKER, CompiledRule, Outputs
from shapewright.language.library.ruleset import Entry
from shapewright.language.runtime import operators as ops
from shapewright.language.runtime.trial import (
    LATEST,
    MISUSES,
    VALUE_LIMIT,
    Failure,
    NoGraph,
    Trial,
    Unreached,
)
from shapewright.language.syntax.names import CONSTANTS
from shapewright.language.syntax.source import Fault
from shapewright.language.syntax.unit import Unit


def run_alone(
    rule: CompiledRule,
    op: str,
    attrs: Record,
    inputs: Sequence[Fact | None],
    outputs: int | None = None,
    version: int = LATEST,
) -> tuple[Outputs, Trial]:
    """Applies a rule outside any graph, as a node with so many outputs."""
    trial = Trial(NoGraph(), VALUE_LIMIT)
    fields = {"name": op, "op": op, "outputs": outputs or UNKNOWN, "version": version}
    node = Record({**fields, "device": ""})
    return rule.apply(trial, attrs.fields, inputs, node), trial


def evaluate(unit: Unit, node: s.Expression) -> Any:
    """The value of an expression in which every free name is a size of at least 1."""
    names = sorted({n.name for n in s.walk((node,)) if isinstance(n, s.Name)} - CONSTANTS.keys())
    parameters = tuple(s.Name(name, node.at) for name in names)
    trial = Trial(NoGraph(), VALUE_LIMIT, depth=-1)
    function = LINKER.compile(unit, s.Definition("", parameters, node, node.at, node.at))
    return function(trial, *[sizes.symbol(name, 1) for name in names])


def sample(unit: Unit, port: s.Port, dialect: str) -> Fact | None:
    """The tensor that a sample spells. A bare value, `= [2, 3]`, gives its shape and dtype."""
    dtype, shape, value, holds = (
        UNKNOWN if part is None else evaluate(unit, part)
        for part in (port.dtype, port.shape, port.value, port.holds)
    )
    if dtype is None or isinstance(dtype, Fact):
        return dtype
    if dtype is not UNKNOWN and dtype not in DTYPES:
        raise TypeError(f"`{show(dtype)}` is not a dtype{suggestion(show(dtype), DTYPES)}")
    if port.value is None:
        return Fact(dtype, ops.as_list(shape), None, holds)
    nested, flat = unnested(value)
    if dtype is UNKNOWN:
        dtype = _natural_dtype(lists.known_items(flat), dialect)
    shape = nested if shape is UNKNOWN else shape
    return ops.with_value(Fact(dtype, shape, None, holds), flat)


def unnested(value: Any) -> tuple[tuple[Any, ...], Any]:
    if isinstance(value, Open):
        return (value.length,), value
    if type(value) is not tuple:
        return (), (value,)
    rows = [unnested(row) for row in value]
    return (len(rows), *(rows[0][0] if rows else ())), lists.concat([flat for _, flat in rows])


def _natural_dtype(items: Sequence[Any], dialect: str) -> str:
    for kind, dtype in ((str, "string"), (float, "float32"), (bool | sizes.Condition, "bool")):
        if any(isinstance(item, kind) for item in items):
            return dtype
    return registry.named(dialect).integer


def failed_examples(entry: Entry) -> Iterator[Fault]:
    """A fault for each example of the rule that does not hold."""
    for example in entry.rule.examples:
        related = None
        try:
            problem = example_problem(entry, example)
        except (Failure, *MISUSES) as error:
            problem = f"the example cannot be run: {error}"
            inside = [place for place in places_of(error) if not example.at.holds(place[1])]
            related = Fault(*inside[-1], "it fails here") if inside else None
        except Unreached:
            problem = "the example cannot be run: it reads a field of something dead"
        if problem:
            yield Fault(entry.unit.source, example.at, problem, related)


def example_problem(entry: Entry, example: s.Example) -> str | None:
    """Why an example does not hold. Raises whatever the rule or a sample does."""
    unit, rule, found = entry.unit, entry.rule, example_result(entry, example)
    if isinstance(found, Failure):
        if example.error is not None and example.error in str(found):
            return None
        return f"the rule rejects this: {found}"
    # A node may leave out its last outputs, and so may an example.
    if example.has_arrow and example.error is None and len(example.outputs) <= len(found):
        pairs = zip(example.outputs, found, strict=False)
        if all(_agrees(port, sample(unit, port, rule.dialect), fact) for port, fact in pairs):
            return None
    lead = "" if example.has_arrow else "this example has no result yet; "
    return f"{lead}the rule gives {', '.join(map(spelt, found)) or 'no outputs'}"


def example_result(entry: Entry, example: s.Example) -> list[Fact] | Failure:
    """What the rule makes of an example's inputs."""
    unit, rule = entry.unit, entry.rule
    inputs = [sample(unit, port, rule.dialect) for port in example.inputs]
    attrs = Record({setting.name: evaluate(unit, setting.value) for setting in example.settings})
    op, count = example.op or rule.ops[0], len(example.outputs)
    try:
        outputs, _ = run_alone(entry.compiled, op, attrs, inputs, count)
    except Unreached:
        return [DEAD] * (count or len(rule.outputs))
    except Failure as failure:
        return failure
    return [
        DEAD if i < len(outputs.when) and outputs.when[i] is False else anonymous(fact)
        for i, fact in enumerate(outputs.facts)
    ]


def anonymous(fact: Fact) -> Fact:
    """The fact with `?` for each size that only the rule has a name for."""
    return lattice.forget(fact, lambda symbol: not is_named(symbol))  # type: ignore[no-any-return]


def spelt(fact: Fact) -> str:
    """A tensor as a sample would spell it."""
    value = "" if fact.value is None else f" = {show(fact.value)}"
    return (
        show(fact) + value + ("" if fact.contents is UNKNOWN else f" holds {show(fact.contents)}")
    )


def _agrees(port: s.Port, expected: Fact | None, found: Fact) -> bool:
    """Whether every part that the sample states is exactly what was found."""
    if expected is None or expected is DEAD or found is DEAD:
        return expected is found
    stated = {
        "dtype": port.dtype,
        "shape": port.shape or port.value,
        "value": port.value,
        "contents": port.holds,
    }
    return all(
        _trimmed(getattr(expected, part)) == _trimmed(getattr(found, part))
        for part, written in stated.items()
        if written
    )


def _trimmed(part: Any) -> str:
    """The text of a part, in which `[?, *?]` and `[*?]` read the same."""
    text = show(part)
    while (shorter := text.replace("?, *?", "*?").replace("*?, ?", "*?")) != text:
        text = shorter
    return text
