"""Which nodes may write to a cell, as told from their rules and without evaluating them."""

from __future__ import annotations

from typing import Any

from shapewright.errors import InputError
from shapewright.graph import AttrRef, FunctionRef, Node
from shapewright.solver.context import Context
from shapewright.solver.plan import Plan


def last_writer(context: Context, plan: Plan) -> str | None:
    """The last node that may write, whatever its inputs are and whichever branches it takes."""
    nodes: dict[Any, bool] = {}
    functions: dict[str, bool] = {}

    def writes(node: Node) -> bool:
        key = (node.op, node.version, node.attrs.key)
        if key not in nodes:
            rule = context.rule(node)
            own = rule.may_write if rule else body_writes(node.op)
            nodes[key] = own or any(map(leads_to_write, node.attrs.fields.values()))
        return nodes[key]

    def leads_to_write(attribute: Any) -> bool:
        if type(attribute) is FunctionRef:
            return body_writes(attribute.name) or leads_to_write(tuple(attribute.attrs.values()))
        if type(attribute) is tuple:
            return any(map(leads_to_write, attribute))
        return type(attribute) is AttrRef

    def body_writes(name: str) -> bool:
        if name not in functions:
            functions[name] = True  # As long as it is being looked into, for one that calls itself.
            body = context.model.functions.get(name)
            functions[name] = body is not None and any(map(writes, body.nodes.values()))
        return functions[name]

    backwards = list(plan.nodes())[::-1]
    try:
        return next((node.name for node in backwards if writes(node)), None)
    except (InputError, RecursionError):
        return backwards[0].name
