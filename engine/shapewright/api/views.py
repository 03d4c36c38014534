"""The tensors of one solved graph by name: the main graph, or a function's body at one call."""

from __future__ import annotations

import functools
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

from shapewright.api.names import SymbolNames, TensorNames, tensor_name
from shapewright.api.tensors import Tensor
from shapewright.facts import DEAD, Fact, Open, Shape, lattice
from shapewright.facts.origins import Origin, Placeholder
from shapewright.facts.text import show
from shapewright.graph import Model, Node
from shapewright.sizes import Expr, Symbol
from shapewright.solver import calls
from shapewright.solver.plan import members
from shapewright.solver.scope import Scope


class GraphView(Mapping[str, Tensor]):
    """Iterates in an order in which the tensors can be computed."""

    def __init__(self, scope: Scope, names: TensorNames) -> None:
        self._scope, self._graph, self._tensor_names = scope, scope.plan.graph, names

    def __getitem__(self, name: str) -> Tensor:
        found = self._tensor_names.find(name) if isinstance(name, str) else None
        if found is None or found[1] >= len(facts := self._outputs(found[0])):
            raise KeyError(name)
        name = tensor_name(self._graph.nodes[found[0]], found[1])
        return Tensor(name, facts[found[1]], self._name_of)

    def __iter__(self) -> Iterator[str]:
        return iter(self._facts)

    def __len__(self) -> int:
        return len(self._facts)

    def calls(self, node: str) -> tuple[Call, ...]:
        """The functions that a node calls, with their tensors at this call site.

        A branch that cannot be taken is left out. For a loop, the facts hold on every trip.
        """
        if node not in self._graph.nodes:
            node = self._tensor_names.require(node)[0]
        made = [e for e in self._scope.results[node].effects if type(e) is calls.Call]
        return tuple(Call(call.scope, self, node) for call in dict.fromkeys(made))

    @property
    @abstractmethod
    def _symbols(self) -> SymbolNames: ...

    @abstractmethod
    def _name_of(self, symbol: Symbol) -> str: ...

    def _axis_text(self, size: Any) -> str:
        """A long formula of unknowns tells no more than one unknown does, so it is shown as one."""
        text = show(size, self._name_of)
        tangled = isinstance(size, Expr) and (" if " in text or len(text) > 40)
        if tangled and not all(map(self._symbols.is_input_size, size.symbols)):
            return self._symbols.unknown(text)
        return text

    def _shape_text(self, shape: Shape) -> str:
        if isinstance(shape, Open):
            return show(shape, self._name_of)
        return f"[{', '.join(map(self._axis_text, shape))}]"

    def _nodes(self) -> Iterator[Node]:
        return (node for step in self._scope.plan.steps for node in members(step))

    def _outputs(self, node: str) -> Sequence[Fact]:
        outcome = self._scope.results[node]
        if not outcome.dead:
            return outcome.outputs
        used = [port + 1 for port in self._scope.plan.ports_used(node) if isinstance(port, int)]
        return [DEAD] * min(max([1, len(self._graph.nodes[node].outputs or ()), *used]), 2**16)

    def _named_outputs(self, node: Node) -> Iterator[tuple[str, Fact]]:
        for port, fact in enumerate(self._outputs(node.name)):
            if fact and (name := tensor_name(node, port)):
                yield name, fact

    @functools.cached_property
    def _facts(self) -> dict[str, Fact]:
        facts: dict[str, Fact] = {}
        results = self._scope.results
        for node in self._nodes():
            outcome = results[node.name]
            if outcome.dead or len(outcome.outputs) != 1:
                facts.update(self._named_outputs(node))
            elif (fact := outcome.outputs[0]) and (name := tensor_name(node, 0)):
                facts[name] = fact
        return facts


class Call(GraphView):
    """The tensors inside a function, at one call site."""

    def __init__(self, scope: Scope, caller: GraphView, node: str) -> None:
        super().__init__(scope, TensorNames(Model("", scope.plan.graph, source=scope.function)))
        self._caller = caller
        self.function: str = scope.function
        self.path: tuple[str, ...] = (*(caller.path if isinstance(caller, Call) else ()), node)
        """The calling nodes, from the main graph's inwards."""

    @property
    def _symbols(self) -> SymbolNames:
        return self._caller._symbols

    def _name_of(self, symbol: Symbol) -> str:
        """Calls that share a solved body must not share the names of its unknowns."""
        name, caller = symbol.name, self._caller
        key: Hashable = None
        if type(name) is Origin and name.function == self.function:
            key = (self.path, name)
        elif type(name) is Placeholder:
            passed_in = isinstance(caller, Call) and symbol in caller._argument_symbols
            key = None if passed_in else (self.path, name)
        return caller._name_of(symbol) if key is None else self._symbols.unknown(key)

    @functools.cached_property
    def _argument_symbols(self) -> frozenset[Symbol]:
        arguments: Any = tuple(self._scope.arguments.values())
        return lattice.symbols_in(arguments)

    def __repr__(self) -> str:
        return f"<Call of {self.function!r} at {' > '.join(self.path)}>"
