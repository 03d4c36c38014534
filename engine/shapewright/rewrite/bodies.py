"""A graph or function with all its solved calls, as an edit must be right in each of them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final

from shapewright.facts import ANY_LIST, ANY_TENSOR, DEAD, UNKNOWN, Fact, Record
from shapewright.facts.elements import is_size
from shapewright.graph import CONSTANT, INPUT, NO_ATTRS, FunctionRef, Graph, Node, Ref
from shapewright.sizes import Condition, Expr, bounds
from shapewright.solver.calls import SolvedCall
from shapewright.solver.outcome import Outcome
from shapewright.solver.scope import Scope

_EXACT: Final = frozenset({"bool", *[f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)]})


@dataclass(frozen=True)
class Varied:
    """A size or an element that differs between the calls of a body, with what it is in each."""

    by_call: tuple[Any, ...]


class Body:
    """Tensors go by name, and "" is an input that is left out."""

    def __init__(self, graph: Graph, scopes: Sequence[Scope]) -> None:
        self.graph, self.name, self.scopes = graph, graph.name, scopes
        self.nodes = [graph.nodes[step.name] for step in scopes[0].plan.steps]
        """In an order in which they can be computed."""
        self.position = {node.name: i for i, node in enumerate(self.nodes)}
        self.refs = {
            name: (node.name, port)
            for node in self.nodes
            for port, name in enumerate(node.outputs or ())
            if name
        }
        self.parameters = self.names([(name, 0) for name in graph.parameters])
        self.results = self.names(graph.returns)
        self.fact = functools.cache(self._fact)
        self.known = functools.cache(self._known)

    def names(self, refs: Sequence[Ref | None]) -> list[str]:
        nodes: Any = self.graph.nodes
        return [nodes[ref[0]].outputs[ref[1]] if ref else "" for ref in refs]

    def reads(self, node: Node) -> list[str]:
        """Its inputs, and what its bodies capture."""
        return list(filter(None, self.names((*node.inputs, *node.captures))))

    def made(self, node: Node) -> list[str]:
        return list(filter(None, node.outputs or ()))

    @functools.cached_property
    def used(self) -> set[str]:
        return {*self.results, *[name for node in self.nodes for name in self.reads(node)]}

    def producer(self, tensor: str) -> Node:
        return self.graph.nodes[self.refs[tensor][0]]

    def ready(self, tensor: str) -> int:
        """The position of its node."""
        return self.position[self.refs[tensor][0]]

    def is_stored(self, tensor: str) -> bool:
        node = self.producer(tensor)
        return node.op != INPUT and not node.inputs and not any(subgraphs(node))

    def declared(self, node: Node, name: str) -> Any:
        """What the node's rule declares in every call in which it can run, or else None."""
        scopes = [scope for scope in self.scopes if not scope.results[node.name].failed()]
        found = {scope.declared(scope.plan.graph.nodes[node.name], name) for scope in scopes}
        return found.pop() if len(found) == 1 and UNKNOWN not in found else None

    def fails(self, node: Node) -> bool:
        """A body that has such a node is solved all the same, if no result needs the node."""
        return all(scope.results[node.name].failed() for scope in self.scopes)

    def never_calls(self, node: Node) -> bool:
        runs = self.declared(node, "runs") if any(subgraphs(node)) else None
        return type(runs) is Record and all(times == 0 for times in runs.values())

    def tried(
        self, node: Node, change: Callable[[int, Fact], Fact], bare: bool = False
    ) -> Iterator[tuple[Scope, Outcome]]:
        """What its rule makes of other inputs in each call. `change` also gets each position."""
        for i, scope in enumerate(self.scopes):
            own = scope.plan.graph.nodes[node.name]
            facts = [scope.tensor(ref) if ref else None for ref in node.inputs]
            inputs = tuple([f and _in_call(change(at, f), i) for at, f in enumerate(facts)])
            own = own._replace(attrs=NO_ATTRS) if bare else own
            yield scope, scope.context.apply(scope.context.rule(own), own, inputs, scope.function)

    def _fact(self, tensor: str) -> Fact:
        facts = [scope.tensor(self.refs[tensor]) for scope in self.scopes]
        if any(fact is None or fact is DEAD for fact in facts):
            return ANY_TENSOR
        if len(facts) == 1:
            return facts[0]
        dtypes, shapes, values, contents = zip(*facts, strict=True)
        shape = _joint(shapes)
        return Fact(
            _shared(dtypes), ANY_LIST if shape is None else shape, _joint(values), _shared(contents)
        )

    def _known(self, tensor: str) -> Fact | None:
        """The fact of an integer or boolean tensor, if it is all there is to know of it."""
        dtype, shape, value, _ = self.fact(tensor)
        if dtype not in _EXACT or type(value) is not tuple or not is_fixed(shape):
            return None
        kinds = (bool, Condition, Varied) if dtype == "bool" else (int, Expr, Varied)
        return Fact(dtype, shape, value) if all(isinstance(x, kinds) for x in value) else None


class Bodies(dict[str, Body]):
    """By name, the main graph and those of the file's functions whose every call was solved."""

    def __init__(
        self, main: Scope, spared: Callable[[Scope, Node], bool] = lambda *_: False
    ) -> None:
        """The bodies of a node that is `spared` count as not solved."""
        super().__init__(_solved(main, spared))
        self._are_pure: dict[str, bool] = {}

    def is_pure(self, body: Body, node: Node) -> bool:
        """Whether all it does in a successful run is to compute outputs from its inputs."""
        if body.fails(node):
            return True
        if node.op in self and body.scopes[0].context.rule(node) is None:
            return self._is_pure_body(node.op)
        inner = body.never_calls(node) or all(self._is_pure_body(f) for _, f in subgraphs(node))
        return is_source(node) or (inner and body.declared(node, "pure") is True)

    def _is_pure_body(self, name: str) -> bool:
        if name in self and name not in self._are_pure:
            self._are_pure[name] = all(self.is_pure(self[name], n) for n in self[name].nodes)
        return self._are_pure.get(name, False)


def is_fixed(items: Any) -> bool:
    """Whether a shape or a value has only whole numbers."""
    return type(items) is tuple and all(isinstance(item, int) for item in items)


def is_whole(items: Any) -> bool:
    """Whether a shape or a value has a number or a formula for each item."""
    return type(items) is tuple and UNKNOWN not in items


def is_source(node: Node) -> bool:
    return node.op in (INPUT, CONSTANT)


def subgraphs(node: Node) -> Iterator[tuple[str, str]]:
    """Each attribute that holds a function, with that function's name."""
    for attribute, value in node.attrs.fields.items():
        for item in value if type(value) is tuple else (value,):
            if type(item) is FunctionRef:
                yield attribute, item.name


def called(scope: Scope, node: Node) -> list[Scope]:
    return [
        effect.scope for effect in scope.results[node.name].effects if type(effect) is SolvedCall
    ]


def scopes_of(main: Scope) -> list[Scope]:
    """It, and every call that it leads to."""
    found, seen = [main], {main}
    for scope in found:
        for node in scope.noted.values():
            calls = dict.fromkeys(called(scope, node)) if type(node) is Node else ()
            found += [each for each in calls if each not in seen]
            seen.update(calls)
    return found


def makes_up_shapes(scope: Scope, node: Node) -> bool:
    """Whether a loop may collect no rows, of a shape that its body does not state.

    A runtime then gives them what its own inference finds, and any edit may change that.
    """
    loop: Any = scope.declared(node, "repeats") if any(subgraphs(node)) else None
    runs = scope.declared(node, "runs") if type(loop) is Record else None
    for attribute, times in runs.items() if type(runs) is Record else ():
        stated = node.attrs[attribute].stated.get("outputs", ())
        rows = [row for i, row in enumerate(stated) if any(i == at for at, *_ in loop["stacks"])]
        may_skip = not is_size(times) or bounds(times)[0] < 1
        if may_skip and not all(is_fixed(row.shape) for row in rows):
            return True
    return False


def _solved(main: Scope, spared: Callable[[Scope, Node], bool]) -> dict[str, Body]:
    model = main.context.model
    own = {name: model.functions[name] for name in model.functions} | {"": model.graph}
    calls: dict[str, list[Scope]] = {}
    unsolved: set[str] = set()
    for scope in scopes_of(main) if own.keys() - {""} else ():
        calls.setdefault(scope.function, []).append(scope)
        for node in scope.plan.graph.nodes.values():
            if is_unsolved(scope, node) or spared(scope, node):
                unsolved.update(_callees(node, own))
    calls[""] = [main]
    lost = [*unsolved, *(own.keys() - calls.keys())]
    while lost:
        calls.pop(name := lost.pop(), None)
        if graph := own.pop(name, None):
            lost += [callee for node in graph.nodes.values() for callee in _callees(node, own)]
    return {name: Body(graph, calls[name]) for name, graph in own.items()}


def is_unsolved(scope: Scope, node: Node) -> bool:
    problems = scope.results[node.name].problems()
    return any(
        problem.kind in ("not applied", "no rule") and not problem.path for problem in problems
    )


def _callees(node: Node, functions: Mapping[str, Graph]) -> list[str]:
    return [name for name in (node.op, *[name for _, name in subgraphs(node)]) if name in functions]


def _shared(options: Sequence[Any]) -> Any:
    return options[0] if options.count(options[0]) == len(options) else UNKNOWN


def _joint(lists: Sequence[Any]) -> tuple[Any, ...] | None:
    if any(type(each) is not tuple or len(each) != len(lists[0]) for each in lists):
        return None
    return tuple(
        [
            _shared(items) if UNKNOWN in items or len(set(items)) == 1 else Varied(items)
            for items in zip(*lists, strict=True)
        ]
    )


def _in_call(fact: Fact, call: int) -> Fact:
    def own(items: Any) -> Any:
        if type(items) is not tuple:
            return items
        return tuple([item.by_call[call] if type(item) is Varied else item for item in items])

    return fact._replace(shape=own(fact.shape), value=own(fact.value))
