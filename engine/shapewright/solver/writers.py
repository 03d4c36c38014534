"""Which nodes may write to a cell, as told from their rules and without evaluating them."""

from __future__ import annotations

from typing import Any

from shapewright.errors import InputError
from shapewright.graph import AttrRef, FunctionRef, Node
from shapewright.solver.context import Context
from shapewright.solver.plan import Plan


def last_writer(context: Context, plan: Plan) -> str | None:
    """The last node that may write, whatever its inputs are and whichever branches it takes."""
    nodes, writers = list(plan.nodes()), _Writers(context)
    try:
        return next((node.name for node in reversed(nodes) if writers.node(node)), None)
    except (InputError, RecursionError):
        return nodes[-1].name


class _Writers:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._nodes: dict[Any, bool] = {}
        self._functions: dict[str, bool] = {}

    def node(self, node: Node) -> bool:
        key = (node.op, node.version, node.attrs.key)
        if key not in self._nodes:
            rule = self._context.rule(node)
            itself = rule.may_write if rule else self._function(node.op)
            self._nodes[key] = itself or any(map(self._attribute, node.attrs.fields.values()))
        return self._nodes[key]

    def _attribute(self, value: Any) -> bool:
        if type(value) is FunctionRef:
            return self._function(value.name) or self._attribute(tuple(value.attrs.values()))
        if type(value) is tuple:
            return any(map(self._attribute, value))
        # The caller may pass any function.
        return type(value) is AttrRef

    def _function(self, name: str) -> bool:
        if name not in self._functions:
            # One that calls itself is taken to write.
            self._functions[name] = True
            body = self._context.model.functions.get(name)
            self._functions[name] = body is not None and any(map(self.node, body.nodes.values()))
        return self._functions[name]
