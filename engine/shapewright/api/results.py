"""What inference found, by tensor name."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from shapewright import sizes
from shapewright.api.names import SymbolNames, TensorNames, tensor_name
from shapewright.api.tensors import Tensor
from shapewright.facts import DEAD, Fact, lattice
from shapewright.facts.origins import is_named
from shapewright.graph import INPUT, Node
from shapewright.sizes import Condition
from shapewright.solver import MainScope
from shapewright.solver.outcome import Problem, once_each
from shapewright.solver.plan import members


class Diagnostic(NamedTuple):
    """An error or a warning. Inside a function, `node` is the outermost call and `path` goes on."""

    node: str
    op: str
    message: str
    rule: str = ""
    """The file and line of the rule that raised it."""
    path: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.op} {' > '.join(map(repr, self.path or (self.node,)))}: {self.message}"


class Result(Mapping[str, Tensor]):
    """Every tensor of a model by name, in an order in which they can be computed."""

    def __init__(self, scope: MainScope, strict: bool = False) -> None:
        self._scope, self._strict = scope, strict
        self._model = scope.context.model
        self._tensor_names = TensorNames(self._model)

    def __getitem__(self, name: str) -> Tensor:
        found = self._tensor_names.find(name) if isinstance(name, str) else None
        if found is None or found[1] >= len(facts := self._outputs(found[0])):
            raise KeyError(name)
        name = tensor_name(self._model.graph.nodes[found[0]], found[1])
        return Tensor(name, facts[found[1]], lambda symbol: self._name_of(symbol))

    def __iter__(self) -> Iterator[str]:
        return iter(self._facts)

    def __len__(self) -> int:
        return len(self._facts)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names of the tensors that a run is fed."""
        return tuple(tensor_name(node, 0) for node in self._input_nodes)

    @functools.cached_property
    def outputs(self) -> tuple[str, ...]:
        """The names of the outputs that the file declares, or else of those that nothing uses."""
        graph, consumers = self._model.graph, self._scope.plan.consumers
        if graph.returns:
            refs = [(graph.nodes[name], port) for name, port in graph.returns]
            return tuple(tensor_name(node, port) for node, port in refs if isinstance(port, int))
        ends = [node for node in self._nodes() if node.name not in consumers]
        return tuple(name for node in ends for name, _ in self._named_outputs(node))

    @functools.cached_property
    def requires(self) -> tuple[str, ...]:
        """Conditions on the input sizes that every successful run meets, as Python text."""
        return tuple(sizes.to_text(c, self._name_of) for c, _ in self._requirements)

    @functools.cached_property
    def errors(self) -> tuple[Diagnostic, ...]:
        """Each independent reason why no run can succeed."""
        errors = [self._diagnostic(p) for p in self._problems if p.kind == "error"]
        return (*errors, *(self._missing_rules() if self._strict else ()))

    @functools.cached_property
    def warnings(self) -> tuple[Diagnostic, ...]:
        leads = {"branch": "fails if it runs: ", "not applied": "its outputs are unknown: "}
        others = [self._diagnostic(p, leads[p.kind]) for p in self._problems if p.kind in leads]
        return (*(() if self._strict else self._missing_rules()), *others)

    def _nodes(self) -> Iterator[Node]:
        return (node for step in self._scope.plan.steps for node in members(step))

    def _outputs(self, node: str) -> Sequence[Fact]:
        outcome = self._scope.results[node]
        if not outcome.dead:
            return outcome.outputs
        used = [p + 1 for p in self._scope.plan.ports_used.get(node, ()) if isinstance(p, int)]
        return [DEAD] * min(
            max([1, len(self._model.graph.nodes[node].outputs or ()), *used]), 2**16
        )

    def _named_outputs(self, node: Node) -> Iterator[tuple[str, Fact]]:
        for port, fact in enumerate(self._outputs(node.name)):
            if name := tensor_name(node, port):
                yield name, fact

    @functools.cached_property
    def _facts(self) -> dict[str, Fact]:
        return dict(pair for node in self._nodes() for pair in self._named_outputs(node))

    @functools.cached_property
    def _input_nodes(self) -> list[Node]:
        ops = {node.op for node in self._model.graph.nodes.values()}
        fed = {op for op in ops if op == INPUT or self._scope.context.role(op) == "input"}
        return [node for node in self._model.graph.nodes.values() if node.op in fed]

    @functools.cached_property
    def _name_of(self) -> SymbolNames:
        """Numbers the symbols of all shapes at once, so a name never depends on who asks first."""
        symbols: dict[Any, None] = {}
        for shape in dict.fromkeys(f.shape for f in self._facts.values() if type(f.shape) is tuple):
            for axis in shape:
                symbols.update(dict.fromkeys(sorted(lattice.leaf_symbols(axis), key=repr)))
        taken = [symbol.name for symbol in symbols if is_named(symbol)]
        name_of = SymbolNames({node.name for node in self._input_nodes}, taken)
        for symbol in symbols:
            name_of(symbol)
        return name_of

    @functools.cached_property
    def _requirements(self) -> list[tuple[Condition, str]]:
        scope = self._scope
        unsolved = [(scope.knowledge.applied(c), node) for c, node in scope.conditions()]
        found = [
            (condition, node)
            for condition, node in (*scope.knowledge.lessons, *unsolved)
            if isinstance(condition, Condition)
            and all(map(self._name_of.is_input_size, condition.symbols))
        ]
        return sizes.simplest(found)

    @functools.cached_property
    def _problems(self) -> list[Problem]:
        effects = [effect for effect in self._scope.effects() if type(effect) is Problem]
        return once_each(effects)

    def _diagnostic(self, problem: Problem, lead: str = "") -> Diagnostic:
        failure, path = problem.failure, problem.path
        message = lead + failure.text(self._name_of)
        return Diagnostic(path[0], problem.op, message, failure.where, path if path[1:] else ())

    def _missing_rules(self) -> list[Diagnostic]:
        """One for each op."""
        missing = [problem for problem in self._problems if problem.kind == "no rule"]
        counts = Counter(problem.op for problem in missing)
        firsts = {problem.op: problem for problem in reversed(missing)}
        found = []
        for op, count in counts.items():
            nodes = "this node" if count == 1 else f"this node and {count - 1} more"
            message = f"the op has no rule, so nothing is inferred for {nodes}"
            found.append(self._diagnostic(firsts[op])._replace(message=message))
        return found
