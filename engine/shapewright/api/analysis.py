"""A solved graph in the user's names: what every question and report is answered from.

None of this is public. `Result` and `Call` are the small faces that users see.
"""

from __future__ import annotations

import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from shapewright import sizes
from shapewright.api.names import SymbolNames, TensorNames, imported, tensor_name
from shapewright.api.premises import Request
from shapewright.errors import InputError, suggestion
from shapewright.facts import DEAD, Fact, Open, Shape, lattice
from shapewright.facts.origins import Origin, Placeholder, is_fed
from shapewright.facts.text import show
from shapewright.graph import INPUT, Model, Node
from shapewright.sizes import Condition, Expr, Symbol, Truth
from shapewright.solver import MainScope
from shapewright.solver.calls import SolvedCall
from shapewright.solver.outcome import Problem, once_each
from shapewright.solver.plan import sources
from shapewright.solver.scope import Scope


class GraphAnalysis(ABC):
    """The main graph, or a function's body at one call."""

    path: tuple[str, ...] = ()
    """The calling nodes, from the main graph's inwards."""

    def __init__(self, scope: Scope, names: TensorNames) -> None:
        self.scope, self.graph, self.names = scope, scope.plan.graph, names

    @property
    @abstractmethod
    def symbols(self) -> SymbolNames: ...

    @abstractmethod
    def name_of(self, symbol: Symbol) -> str: ...

    def find(self, name: str) -> tuple[str, Fact] | None:
        """A tensor's own name, for any that it has, and what is known of it."""
        found = self.names.find(name)
        if found is None or found[1] >= len(facts := self.outputs_of(found[0])):
            return None
        node, fact = self.graph.nodes[found[0]], facts[found[1]]
        if fact and fact.value and self.scope.context.follows_only_as_shape(node):
            fact = fact._replace(value=None)
        return tensor_name(node, found[1]), fact

    def require(self, name: str) -> tuple[str, Fact]:
        """Like `find`, for a name that came as an argument."""
        node, port = self.names.require(name)
        if found := self.find(name):
            return found
        raise InputError(f"{node!r} has no output {port}; it has {len(self.outputs_of(node))}")

    def nodes(self) -> Iterator[Node]:
        """In an order in which they can be computed."""
        return self.scope.plan.nodes()

    def outputs_of(self, node: str) -> Sequence[Fact]:
        outcome = self.scope.results[node]
        if not outcome.dead:
            return outcome.outputs
        used = [port + 1 for port in self.scope.plan.ports_used(node) if isinstance(port, int)]
        return [DEAD] * min(max([1, len(self.graph.nodes[node].outputs or ()), *used]), 2**16)

    def named_outputs(self, node: Node) -> Iterator[tuple[str, Fact]]:
        for port, fact in enumerate(self.outputs_of(node.name)):
            if fact and (name := tensor_name(node, port)):
                yield name, fact

    @functools.cached_property
    def facts(self) -> dict[str, Fact]:
        facts: dict[str, Fact] = {}
        results = self.scope.results
        for node in self.nodes():
            name, names = node.name, node.outputs
            outputs = results[name].outputs
            if len(outputs) != 1 or outputs[0] is None:
                facts.update(self.named_outputs(node))
            elif names is None:
                facts[f"{name}:0"] = outputs[0]
            elif names and names[0]:
                facts[names[0]] = outputs[0]
        return facts

    def calls(self, node: str) -> list[CallAnalysis]:
        made = [effect for effect in self.scope.results[node].effects if type(effect) is SolvedCall]
        return [CallAnalysis(call.scope, self, node) for call in dict.fromkeys(made)]

    def is_opaque(self, size: Any) -> bool:
        """A long formula of unknowns tells no more than one unknown does, so it is shown as one."""
        if not isinstance(size, Expr):
            return False
        if all(is_fed(s) or self.symbols.is_input_size(s) for s in size.symbols):
            return False
        return " if " in (text := show(size, self.name_of)) or len(text) > 40

    def axis_text(self, size: Any) -> str:
        text = show(size, self.name_of)
        return self.symbols.unknown(text) if self.is_opaque(size) else text

    def shape_text(self, shape: Shape) -> str:
        if isinstance(shape, Open):
            return show(shape, self.name_of)
        return f"[{', '.join(map(self.axis_text, shape))}]"


class CallAnalysis(GraphAnalysis):
    def __init__(self, scope: Scope, caller: GraphAnalysis, node: str) -> None:
        super().__init__(scope, TensorNames(Model("", scope.plan.graph, source=scope.function)))
        self._caller, self.path = caller, (*caller.path, node)

    @property
    def symbols(self) -> SymbolNames:
        return self._caller.symbols

    def name_of(self, symbol: Symbol) -> str:
        """Calls that share a solved body must not share the names of its unknowns."""
        name, caller = symbol.name, self._caller
        key: Hashable = None
        if type(name) is Origin and name.function == self.scope.function:
            key = (self.path, name)
        elif type(name) is Placeholder:
            passed_in = isinstance(caller, CallAnalysis) and symbol in caller._argument_symbols
            key = None if passed_in else (self.path, name)
        return caller.name_of(symbol) if key is None else self.symbols.unknown(key)

    @functools.cached_property
    def _argument_symbols(self) -> frozenset[Symbol]:
        arguments: Any = tuple(self.scope.arguments.values())
        return lattice.symbols_in(arguments)


class Analysis(GraphAnalysis):
    """A whole model. `file` is where it was read from."""

    scope: MainScope

    def __init__(
        self,
        scope: MainScope,
        strict: bool = False,
        names: TensorNames | None = None,
        file: Path | None = None,
        request: Request | None = None,
    ) -> None:
        self.request = request
        self.model, self.strict, self.file = scope.context.model, strict, file
        super().__init__(scope, names or TensorNames(self.model))

    @functools.cached_property
    def input_nodes(self) -> list[Node]:
        ops = {node.op for node in self.graph.nodes.values()}
        fed = {op for op in ops if op == INPUT or self.scope.context.role(op) == "input"}
        return [node for node in self.graph.nodes.values() if node.op in fed]

    def is_input(self, name: str) -> bool:
        node = self.graph.nodes.get(name)
        return node is not None and self.scope.is_input(node)

    def __getstate__(self) -> dict[str, Any]:
        """Less what is derived, which a copy derives again when it is asked."""
        derived = functools.cached_property
        return {
            k: x for k, x in vars(self).items() if type(getattr(type(self), k, 0)) is not derived
        }

    @functools.cached_property
    def inputs(self) -> tuple[str, ...]:
        return tuple(tensor_name(node, 0) for node in self.input_nodes)

    @functools.cached_property
    def outputs(self) -> tuple[str, ...]:
        graph = self.graph
        if graph.returns:
            refs = [(graph.nodes[name], port) for name, port in graph.returns]
            return tuple(tensor_name(node, port) for node, port in refs if isinstance(port, int))
        used = set(itertools.chain.from_iterable(map(sources, graph.nodes.values())))
        ends = [node for node in self.nodes() if node.name not in used]
        return tuple(name for node in ends for name, _ in self.named_outputs(node))

    def name_of(self, symbol: Symbol) -> str:
        return symbol.name if isinstance(symbol.name, str) else self.symbols(symbol)

    @functools.cached_property
    def shape_symbols(self) -> list[Symbol]:
        """Those of all shapes, in the order of their first use."""
        found: dict[Symbol, None] = {}
        for shape in dict.fromkeys(f.shape for f in self.facts.values() if type(f.shape) is tuple):
            for axis in shape:
                found.update(dict.fromkeys(sorted(lattice.leaf_symbols(axis), key=repr)))
        return list(found)

    @functools.cached_property
    def symbols(self) -> SymbolNames:
        return SymbolNames(
            self.is_input, self.scope.births, functools.partial(getattr, self, "shape_symbols")
        )

    @functools.cached_property
    def input_sizes(self) -> dict[str, Symbol]:
        """By name, in alphabetical order."""
        conditions = tuple([condition for condition, _ in self.requirements])
        found = {*self.shape_symbols, *lattice.symbols_in(conditions)}
        given = sorted(filter(self.symbols.is_input_size, found), key=lambda s: (repr(s), -s.lo))
        return dict(sorted({self.name_of(symbol): symbol for symbol in given}.items()))

    def input_size(self, name: str) -> Symbol:
        known = self.input_sizes
        if name not in known:
            hint = suggestion(name, known) or f"; it has {', '.join(known) or 'none'}"
            raise InputError(f"{self.model.source} has no input size named {name!r}{hint}")
        return known[name]

    def typical_sizes(self, given: Mapping[str, int]) -> dict[str, int] | None:
        """Valid numbers for all input sizes, near 1 for a batch and near 128 for any other."""
        shapes = [self.outputs_of(node.name)[0].shape for node in self.input_nodes]
        firsts = [s[0] for s in shapes if type(s) is tuple and len(s) > 1]
        batches = {first.name for first in firsts if type(first) is Symbol}
        symbols = self.input_sizes
        start = {s.name: given.get(n, 1 if s.name in batches else 128) for n, s in symbols.items()}
        conditions: list[Truth] = [condition for condition, _ in self.requirements]
        conditions += [sizes.equal(symbols[name], value) for name, value in given.items()]
        below, above = sizes.nearest(conditions, start)
        # Where one size must rise and another fall, any that work will do.
        found = above or below or sizes.nearest(conditions, dict.fromkeys(start, 1))[1]
        if found is None:
            return None
        return {name: found.get(s.name, start[s.name]) for name, s in symbols.items()}

    @functools.cached_property
    def requirements(self) -> list[tuple[Condition, tuple[Condition, str]]]:
        """Each in its simplest form, with the condition and the node that it came from."""
        scope = self.scope
        unsolved = [(scope.knowledge.applied(c), node) for c, node in scope.conditions()]
        found = [
            (condition, (condition, node))
            for condition, node in (*scope.knowledge.constraints, *unsolved)
            if isinstance(condition, Condition)
            and all(map(self.symbols.is_input_size, condition.symbols))
        ]
        return sizes.simplest(found)

    def decide(self, condition: str | Truth) -> bool | None:
        scope = self.scope
        if isinstance(condition, str):
            shown = {self.name_of(symbol): symbol for symbol in self.shape_symbols}

            def lookup(name: str) -> Symbol:
                return shown[name] if name in shown else self.input_size(name)

            condition = sizes.parse_condition(condition, lookup)
        elif not isinstance(condition, bool | Condition):
            raise InputError(f"{condition!r} is not a condition")
        applied = scope.knowledge.applied
        known = [applied(c) for c, _ in (*scope.knowledge.constraints, *scope.conditions())]
        return sizes.decide(applied(imported(condition)), known)

    @functools.cached_property
    def problems(self) -> list[Problem]:
        return once_each(effect for effect in self.scope.effects() if type(effect) is Problem)

    @functools.cached_property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.kind == "error"]
