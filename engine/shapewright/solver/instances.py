"""A function's body as one caller's attributes make it."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Callable, Mapping
from typing import Any, Final, NamedTuple

from shapewright.facts import Fact, Record
from shapewright.graph import WHOLE, AttrRef, FunctionRef, Graph, Node, Ref
from shapewright.language.runtime.trial import Overrun
from shapewright.solver.context import Context
from shapewright.solver.evaluation import Evaluator
from shapewright.solver.outcome import Outcome
from shapewright.solver.plan import Frame, members

MAX_LIST_PARAMETER: Final = 10_000

_SETTLED: Final = frozenset({int, float, bool, str, Fact})
"""The kinds of attribute that cannot refer to the caller's."""


class Instance(NamedTuple):
    graph: Graph
    """With one parameter, input or result for each member of a list."""
    ports: Mapping[str, int]
    """Where each of the function's named results starts among all."""


def instantiate(context: Context, graph: Graph, attrs: Mapping[str, Any]) -> Instance:
    given = {**graph.defaults, **attrs}
    graph = _with_attributes(graph, given)
    if graph.lists is None:
        return Instance(graph, {name: i for i, name in enumerate(graph.return_names)})
    lengths = {name: _length(graph, attr, given.get(attr)) for name, attr in graph.lists.items()}
    return _with_members(context, _with_parameters(graph, lengths), lengths)


def _with_attributes(graph: Graph, given: Mapping[str, Any]) -> Graph:
    """An attribute that the caller lacks is left out."""

    def filled(value: Any) -> Any:
        if type(value) is AttrRef:
            return given.get(value.name)
        if type(value) is FunctionRef:
            return value._replace(attrs=all_filled(value.attrs))
        return tuple(map(filled, value)) if type(value) is tuple else value

    def all_filled(attrs: Record) -> Record:
        if _SETTLED.issuperset(map(type, attrs.fields.values())):
            return attrs
        if attrs not in done:
            fields = {name: filled(value) for name, value in attrs.fields.items()}
            done[attrs] = Record({k: value for k, value in fields.items() if value is not None})
        return done[attrs]

    done: dict[Record, Record] = {}
    nodes = dict(graph.nodes)
    for name, node in graph.nodes.items():
        if (attrs := all_filled(node.attrs)) is not node.attrs:
            nodes[name] = node._replace(attrs=attrs)
    return dataclasses.replace(graph, nodes=nodes)


def _length(graph: Graph, attr: str, value: Any) -> int:
    length = len(value) if type(value) is tuple else value
    if type(length) is not int or not 0 <= length <= MAX_LIST_PARAMETER:
        raise Overrun(f"`{attr}` must give the length of a list that {graph.name!r} takes")
    return length


def _member_names(parameter: str, lengths: Mapping[str, int]) -> list[str]:
    if parameter not in lengths:
        return [parameter]
    return [f"{parameter}[{i}]" for i in range(lengths[parameter])]


def _with_parameters(graph: Graph, lengths: Mapping[str, int]) -> Graph:
    """Each list parameter becomes its members. The nodes that use it are left to be rewired."""
    nodes = {
        member: node._replace(name=member)
        for name, node in graph.nodes.items()
        for member in _member_names(name, lengths)
    }
    parameters = [member for name in graph.parameters for member in _member_names(name, lengths)]
    return dataclasses.replace(graph, nodes=nodes, parameters=tuple(parameters))


def _with_members(context: Context, graph: Graph, lengths: Mapping[str, int]) -> Instance:
    """Only a node's rule knows how long its lists are, so the body is evaluated on unknowns."""

    def of_parameter(ref: Ref) -> list[Ref]:
        name, port = ref
        if name not in lengths:
            return [ref]
        names = _member_names(name, lengths) if _is_whole(ref) else [f"{name}[{port}]"]
        return [(member, 0) for member in names]

    def of_node(ref: Ref) -> list[Ref]:
        name, port = ref
        if isinstance(port, int) or port[1] != WHOLE:
            return [ref]
        count = _count(evaluator.results.get(name), port[0])
        if count is None:
            raise Overrun(f"it is not known how many tensors {name!r} gives as {port[0]!r}")
        return [(name, (port[0], i)) for i in range(count)]

    nodes = {name: _rewired(node, of_parameter) for name, node in graph.nodes.items()}
    evaluator = Evaluator(context, context.plan(dataclasses.replace(graph, nodes=nodes)), {}, {})
    for step in evaluator.plan.steps:
        rewired = {node.name: _rewired(nodes[node.name], of_node) for node in members(step)}
        if isinstance(step, Frame) and any(nodes[name] != rewired[name] for name in rewired):
            raise Overrun(f"a loop in {graph.name!r} takes a whole list of tensors")
        nodes |= rewired
        evaluator.results[step.name] = evaluator.evaluate(rewired.get(step.name, step))
    results = [[m for each in of_parameter(ref) for m in of_node(each)] for ref in graph.returns]
    starts = itertools.accumulate(map(len, results), initial=0)
    returns = tuple(itertools.chain.from_iterable(results))
    body = dataclasses.replace(graph, nodes=nodes, returns=returns, return_names=(), lists=None)
    return Instance(body, dict(zip(graph.return_names, starts, strict=False)))


def _is_whole(ref: Ref) -> bool:
    return not isinstance(ref[1], int) and ref[1][1] == WHOLE


def _rewired(node: Node, expand: Callable[[Ref], list[Ref]]) -> Node:
    return node._replace(inputs=tuple(m for ref in node.inputs if ref for m in expand(ref)))


def _count(outcome: Outcome | None, port: str) -> int | None:
    if outcome is None or not outcome.complete or port not in outcome.ports:
        return None
    starts = [*outcome.ports.values(), len(outcome.outputs)]
    position = list(outcome.ports).index(port)
    return starts[position + 1] - starts[position]
