"""Whether recorded shapes could make a runtime refuse to load a model that runs.

A runtime's optimizer folds what it can, and then infers shapes in every body, whether that runs or
not. The more numbers it is given, the further it gets.
"""

from __future__ import annotations

from typing import Any

from shapewright.facts import DEAD, Record
from shapewright.graph import Node
from shapewright.rewrite.bodies import is_fixed, subgraphs
from shapewright.solver.calls import SolvedCall
from shapewright.solver.outcome import Outcome
from shapewright.solver.scope import Scope


def trips_a_loader(main: Scope) -> bool:
    """Whether a body fails if it runs, or has a node that the optimizer mishandles."""
    scopes, seen = [main], {main}
    for scope in scopes:
        for node in scope.plan.graph.nodes.values():
            if scope is not main and (
                _reshapes_nothing(scope, node) or _is_measured_branch(scope, node)
            ):
                return True
            outcome = _undecided(scope, node) if any(subgraphs(node)) else scope.results[node.name]
            if any(problem.kind in ("error", "branch") for problem in outcome.problems()):
                return True
            called = dict.fromkeys(
                each.scope for each in outcome.effects if type(each) is SolvedCall
            )
            scopes += [each for each in called if each not in seen]
            seen.update(called)
    return False


def _reshapes_nothing(scope: Scope, node: Node) -> bool:
    shapes = [fact.shape for fact in scope.results[node.name].outputs]
    is_empty = any(type(shape) is tuple and 0 in shape for shape in shapes)
    return is_empty and type(scope.declared(node, "shaped_by")) is int


def _is_measured_branch(scope: Scope, node: Node) -> bool:
    """Whether it always takes one branch, and a constant is computed from what that gives.

    onnxruntime inlines the branch, folds a Shape of its result, and with that drops the result.
    """
    runs = scope.declared(node, "runs") if scope.declared(node, "branches") else None
    if type(runs) is not Record or not is_fixed(tuple(runs.values())):
        return False
    users = [scope.results[name] for name in scope.plan.consumers.get(node.name, ())]
    return any(is_fixed(fact.value) for user in users for fact in user.outputs if fact)


def _undecided(scope: Scope, node: Node) -> Outcome:
    """The node's outcome if nothing were known of its tests and counts."""
    own: list[Any] = [ref and scope.tensor(ref) for ref in node.inputs]
    captured = [scope.tensor(ref) for ref in node.captures]
    if any(fact is DEAD for fact in (*own, *captured)):
        return scope.results[node.name]
    inputs = (*[fact and fact._replace(value=None) for fact in own], *captured)
    return scope.context.apply(scope.context.rule(node), node, inputs, scope.function)
