"""Goes through a model once, in its file's order, and notes what each node takes."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, Final, Literal, NamedTuple

from shapewright import sizes
from shapewright.costs.order import file_order
from shapewright.costs.runs import bodies, node_runs
from shapewright.errors import InputError
from shapewright.facts import DEAD, UNKNOWN, Cells, Fact
from shapewright.facts.dtypes import BITS
from shapewright.graph import CONSTANT, INPUT, Node
from shapewright.sizes import Expr, Size, Symbol
from shapewright.solver.scope import Scope

MAX_NODES: Final = 1_000_000
"""Counting the nodes of a function once for each call site."""

_NOT_PARAMETERS: Final = ("bool", "int32", "int64", "string")

Weights = tuple[Hashable, ...]
"""The stored tensors from which a constant is computed."""


@dataclasses.dataclass(slots=True)
class Line:
    """One node at one call site. A weight is put down to the first node that applies it."""

    path: tuple[str, ...]
    node: Node
    name_scope: str | None = None
    macs: Size = 0
    parameters: Size = 0
    weight_bytes: Size = 0
    live_bytes: Size = 0


class Omission(NamedTuple):
    line: Line
    what: Literal["macs", "weights", "activations"]
    reason: str


class Ledger:
    """`is_given` tells the symbols that a figure may be in terms of."""

    def __init__(self, scope: Scope, is_given: Callable[[Symbol], bool]) -> None:
        self._is_given = is_given
        self.lines: list[Line] = []
        self.omissions: list[Omission] = []
        self._weights: dict[Hashable, tuple[Fact, Line]] = {}
        self._users: dict[Hashable, Line] = {}
        self._graph(scope, (), 1, 0, {})
        for key, (fact, line) in self._weights.items():
            self._add_weight(fact, line, self._users.get(key, line))

    def _graph(
        self,
        scope: Scope,
        path: tuple[str, ...],
        times: Any,
        outside: Size,
        given: Mapping[str, Weights | None],
    ) -> None:
        """`outside` is what the callers keep alive, and `given` their constant arguments."""
        runs = node_runs(scope)
        nodes = [node for node in file_order(scope.plan.graph.nodes) if runs[node.name] != 0]
        nodes.sort(key=lambda node: not scope.is_input(node))
        if len(self.lines) + len(nodes) > MAX_NODES:
            raise InputError(f"cost counts at most {MAX_NODES:,} nodes, with those of all calls")
        last_uses = _last_uses(scope, nodes)
        constants = {name: weights for name, weights in given.items() if weights is not None}
        name_scopes = scope.plan.graph.name_scopes or {}
        live, expiring = outside, dict[int, list[Size]]()
        for i, node in enumerate(nodes):
            line = Line((*path, node.name), node, name_scopes.get(node.name))
            self.lines.append(line)
            inputs = [ref and constants.get(ref[0]) for ref in (*node.inputs, *node.captures)]
            count = _times(times, runs[node.name])
            self._count_macs(scope, line, count)
            called = bodies(scope, node)
            for body, calls in called:
                # A node's own leading inputs, such as a condition, are not passed on.
                passed = zip(body.plan.graph.parameters[::-1], inputs[::-1], strict=False)
                self._graph(body, line.path, _times(count, calls), live, dict(passed))
            if stored := self._stored(scope, line):
                constants[node.name] = stored
            elif _is_constant(scope, node, constants) and not called:
                constants[node.name] = tuple({key: 0 for keys in inputs for key in keys or ()})
            elif not (path and node.op == INPUT):
                self._apply(() if called else inputs, line)
                for port, fact in enumerate(scope.results[node.name].outputs):
                    size = self._activation(fact, line)
                    expiring.setdefault(last_uses.get((node.name, port), i), []).append(size)
                    live += size
            line.live_bytes = live
            for size in expiring.pop(i, ()):
                live -= size

    def _count_macs(self, scope: Scope, line: Line, times: Any) -> None:
        node = line.node
        if node.op in (INPUT, CONSTANT):
            return
        entry = scope.context.rules.find(node.op, node.version)
        macs = scope.declared(node, "macs")
        problems = {p.kind for p in scope.results[node.name].problems() if not p.path}
        if "no rule" in problems:
            reason = "the op has no rule"
        elif "not applied" in problems:
            reason = "its rule could not be applied"
        elif (
            macs is None and entry and not (entry.unit.is_shipped or entry.declarations.get("runs"))
        ):
            reason = "its rule declares no `macs`"
        elif macs is None or macs == 0:
            return
        elif not self._is_formula(macs):
            reason = "the count does not follow from the input sizes"
        elif not self._is_formula(times):
            reason = "how often it runs does not follow from the input sizes"
        else:
            line.macs = macs * times
            return
        self.omissions.append(Omission(line, "macs", reason))

    def _stored(self, scope: Scope, line: Line) -> Weights:
        """Notes the tensor that the node stores, if it is a constant or a variable."""
        node, outputs = line.node, scope.results[line.node.name].outputs
        if node.inputs or node.captures or not outputs or scope.is_input(node):
            return ()
        fact, key = outputs[0], (scope.function, node.attrs.get("tied_to", node.name))
        if scope.context.role(node.op) == "variable" and type(fact.contents) is Cells:
            cell = fact.contents.members[0]
            held = scope.context.read(cell)
            fact = held[0] if type(held) is tuple and held else Fact()
            self._weights.setdefault(cell.key, (fact, line))
            return (cell.key,)
        if not any(type(value) is Fact for value in node.attrs.values()):
            return ()
        self._weights.setdefault(key, (fact, line))
        return (key,)

    def _apply(self, inputs: Sequence[Weights | None], line: Line) -> None:
        for key in [key for keys in inputs for key in keys or ()]:
            if key not in self._users or (line.macs != 0 and self._users[key].macs == 0):
                self._users[key] = line

    def _add_weight(self, fact: Fact, home: Line, user: Line) -> None:
        if (size := self._bytes(fact)) is None:
            self.omissions.append(Omission(home, "weights", _why_unsized(fact)))
            return
        user.weight_bytes += size
        if home.node.attrs.get("is_parameter", fact.dtype not in _NOT_PARAMETERS):
            user.parameters += _elements(fact)

    def _activation(self, fact: Fact | None, line: Line) -> Size:
        if fact is None or fact is DEAD or fact.dtype == "resource":
            return 0
        if (size := self._bytes(fact)) is None:
            self.omissions.append(Omission(line, "activations", _why_unsized(fact)))
        return 0 if size is None else size

    def _bytes(self, fact: Fact) -> Size | None:
        if fact.dtype == "string" and type(fact.value) is tuple and UNKNOWN not in fact.value:
            return sum(len(text.encode(errors="replace")) for text in fact.value)
        sized = type(fact.shape) is tuple and all(map(self._is_formula, fact.shape))
        if not sized or fact.dtype not in BITS:
            return None
        return sizes.ceildiv(_elements(fact) * BITS[str(fact.dtype)], 8)

    def _is_formula(self, size: Any) -> bool:
        return type(size) is int or (
            isinstance(size, Expr) and all(map(self._is_given, size.symbols))
        )


def _elements(fact: Fact) -> Size:
    axes: Any = fact.shape
    count: Size = math.prod(axes)
    return count


def _why_unsized(fact: Fact) -> str:
    if fact.dtype is UNKNOWN or fact.dtype in BITS:
        return "a shape or dtype does not follow from the input sizes"
    return f"a {fact.dtype} has no fixed size"


def _times(a: Any, b: Any) -> Any:
    return 0 if a == 0 or b == 0 else UNKNOWN if UNKNOWN in (a, b) else a * b


def _is_constant(scope: Scope, node: Node, constants: Mapping[str, Weights]) -> bool:
    """Whether a runtime can compute the node from the weights, ahead of all runs."""
    refs = [ref for ref in (*node.inputs, *node.captures) if ref]
    return node.name in constants or (bool(refs) and all(ref[0] in constants for ref in refs))


def _last_uses(scope: Scope, nodes: Sequence[Node]) -> dict[tuple[str, int | None], int]:
    """By node and port, the position of the last node that needs a tensor."""

    def uses() -> Iterator[tuple[Any, int]]:
        for i, node in enumerate(nodes):
            yield from ((ref, i) for ref in (*node.inputs, *node.captures) if ref)
        yield from ((ref, len(nodes)) for ref in scope.plan.graph.returns)

    return {(ref[0], scope.position(ref)): i for ref, i in uses()}
