"""What inference found, by tensor name."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from shapewright import sizes
from shapewright.api.handles import Held, codec, held_tensors
from shapewright.api.layouts import LayoutLike, Stored, load_layout, store
from shapewright.api.names import SymbolNames, TensorNames, node_label, tensor_name
from shapewright.api.tensors import Tensor
from shapewright.api.views import GraphView
from shapewright.errors import InputError, ShapeError
from shapewright.facts import DEAD, UNKNOWN, Fact, lattice
from shapewright.facts.origins import is_named
from shapewright.facts.text import show
from shapewright.graph import INPUT, Node, registry
from shapewright.graph.dialect import Shapes
from shapewright.sizes import Condition, Symbol
from shapewright.solver import MainScope
from shapewright.solver.outcome import Problem, once_each

if TYPE_CHECKING:
    from shapewright.api.explanations import Cause, Explainer, Explanation
    from shapewright.api.requirements import Nearest, Requirement

MAX_TRACED_ERRORS: Final = 20


class Diagnostic(NamedTuple):
    """An error or a warning. Inside a function, `node` is the outermost call and `path` goes on."""

    node: str
    op: str
    message: str
    rule: str = ""
    """The file and line of the rule that raised it."""
    path: tuple[str, ...] = ()
    trace: tuple[str, ...] = ()
    """Lines that tell where the sizes in an error came from."""

    def __str__(self) -> str:
        return f"{node_label(self.op, self.path or (self.node,))}: {self.message}"


class Result(GraphView):
    """Every tensor of a model by name, in an order in which they can be computed."""

    def __init__(
        self,
        scope: MainScope,
        strict: bool = False,
        names: TensorNames | None = None,
        file: Path | None = None,
    ) -> None:
        self._model, self._strict, self._file = scope.context.model, strict, file
        super().__init__(scope, names or TensorNames(self._model))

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
        ends = [node for node in self._nodes() if not consumers.get(node.name)]
        return tuple(name for node in ends for name, _ in self._named_outputs(node))

    @functools.cached_property
    def requires(self) -> tuple[str, ...]:
        """Conditions on the input sizes that every successful run meets, as Python text."""
        return tuple(sizes.to_text(c, self._name_of) for c, _ in self._requirements)

    @functools.cached_property
    def requirements(self) -> tuple[Requirement, ...]:
        """The conditions of `requires`, each with a node that imposes it."""
        from shapewright.api.requirements import requirements

        return requirements(self)

    def nearest(self, start: Mapping[str, int]) -> Nearest:
        """The input sizes that meet `requires` and are closest to `start`, below and above it.

        Raises ShapeError if the model has an error, as no sizes are valid then.
        """
        from shapewright.api.requirements import nearest

        self._refuse_errors()
        return nearest(self, start)

    def explain(self, tensor: str, axis: int | None = None) -> tuple[Explanation, ...]:
        """How each axis of a tensor, or just one, came to be."""
        return self._explainer.explain(tensor, axis)

    @functools.cached_property
    def causes(self) -> tuple[Cause, ...]:
        """The root causes of all unknown axes and ranks. The one that costs most comes first."""
        return self._explainer.causes()

    def annotate(self, target: str | PathLike[str]) -> None:
        """Writes a copy of the model's file that records these shapes.

        Raises ShapeError if the model has an error, as the shapes then describe no run.
        """
        if self._file is None:
            raise InputError("only a model that `infer` read from a path can be annotated")
        self._refuse_errors()
        shapes = Shapes(self._facts, self._name_of)
        registry.require(self._model.dialect).annotate(self._file, Path(target), shapes)

    def draw(self, target: str | PathLike[str], around: str | None = None, radius: int = 3) -> Path:
        """Draws the graph, or the nodes within `radius` edges of a tensor.

        Gives the path that it wrote, which ends in `.dot` if Graphviz is not installed.
        """
        from shapewright.api.drawing import draw

        return draw(self, Path(target), around, radius)

    @functools.cached_property
    def errors(self) -> tuple[Diagnostic, ...]:
        """Each independent reason why no run can succeed."""
        errors = [self._diagnostic(problem) for problem in self._errors]
        for i, problem in enumerate(self._errors[:MAX_TRACED_ERRORS]):
            errors[i] = errors[i]._replace(trace=self._explainer.trace(problem))
        return (*errors, *(self._missing_rules() if self._strict else ()))

    @functools.cached_property
    def warnings(self) -> tuple[Diagnostic, ...]:
        leads = {
            "branch": "fails if it runs: ",
            "not applied": "its outputs are unknown: ",
            "caveat": "what it holds is unknown: ",
        }
        others = [self._diagnostic(p, leads[p.kind]) for p in self._problems if p.kind in leads]
        return (*(() if self._strict else self._missing_rules()), *others, *self._stale())

    def handle_contents(self, name: str) -> tuple[Held, ...]:
        """The dtype and shape of each tensor that a handle holds. Empty if nothing is known."""
        return tuple(map(Held.of, self._held(name)))

    def handle_data(self, name: str) -> bytes:
        """The contents as TensorFlow's serialized `CppShapeInferenceResult.HandleData`."""
        return codec().encode(self._held(name))

    def stored(self, layout: LayoutLike = "identity") -> dict[str, Stored]:
        """How a device with this layout stores the inputs, outputs and variables.

        Raises ShapeError if the layout cannot store one of them.
        """
        arrange, role = load_layout(layout), self._scope.context.role
        roles = {op: role(op) for op in {node.op for node in self._graph.nodes.values()}}
        variables = [tensor_name(n, 0) for n in self._nodes() if roles[n.op] == "variable"]
        found = {}
        for name in (*self.inputs, *self.outputs, *variables):
            tensor = self[name]
            if tensor.dtype == "resource" and len(held := self._held(name)) == 1:
                tensor = Tensor(name, held[0], self._name_of)
            if tensor.dtype != "resource" and not tensor.dead:
                found[name] = store(tensor, arrange)
        return found

    def _refuse_errors(self) -> None:
        for error in self.errors[:1]:
            raise ShapeError(str(error), error.node)

    @functools.cached_property
    def _explainer(self) -> Explainer:
        from shapewright.api.explanations import Explainer

        return Explainer(self)

    def _held(self, name: str) -> tuple[Fact, ...]:
        return held_tensors(self._tensor(name)._fact, self._scope.context.cells)

    def _tensor(self, name: str) -> Tensor:
        """Like indexing, for a name that came as an argument."""
        node, port = self._tensor_names.require(name)
        if name not in self:
            raise InputError(f"{node!r} has no output {port}; it has {len(self._outputs(node))}")
        return self[name]

    def _name_of(self, symbol: Symbol) -> str:
        return symbol.name if isinstance(symbol.name, str) else self._symbols(symbol)

    @functools.cached_property
    def _input_nodes(self) -> list[Node]:
        ops = {node.op for node in self._model.graph.nodes.values()}
        fed = {op for op in ops if op == INPUT or self._scope.context.role(op) == "input"}
        return [node for node in self._model.graph.nodes.values() if node.op in fed]

    @functools.cached_property
    def _symbols(self) -> SymbolNames:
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
    def _requirements(self) -> list[tuple[Condition, tuple[Condition, str]]]:
        """Each in its simplest form, with the condition and the node that it came from."""
        scope = self._scope
        unsolved = [(scope.knowledge.applied(c), node) for c, node in scope.conditions()]
        found = [
            (condition, (condition, node))
            for condition, node in (*scope.knowledge.lessons, *unsolved)
            if isinstance(condition, Condition)
            and all(map(self._symbols.is_input_size, condition.symbols))
        ]
        return sizes.simplest(found)

    @functools.cached_property
    def _problems(self) -> list[Problem]:
        effects = [effect for effect in self._scope.effects() if type(effect) is Problem]
        return once_each(effects)

    @functools.cached_property
    def _errors(self) -> list[Problem]:
        return [problem for problem in self._problems if problem.kind == "error"]

    def _diagnostic(self, problem: Problem, lead: str = "") -> Diagnostic:
        failure, path = problem.failure, problem.path
        message = lead + failure.text(self._name_of)
        return Diagnostic(path[0], problem.op, message, failure.where, path if path[1:] else ())

    def _stale(self) -> list[Diagnostic]:
        """One warning for all the file's annotations that the inferred facts contradict."""
        stale = []
        for ref, claim in self._graph.annotations.items():
            found = self._scope.tensor(ref) if ref[0] in self._graph.nodes else DEAD
            needed: list[Condition] = []
            try:
                claim = lattice.substitute(claim, self._scope.knowledge.resolve)
                lattice.merge(claim._replace(contents=UNKNOWN), found, needed.append)
                agrees = not any(all(map(is_named, c.symbols)) for c in needed)
            except lattice.Contradiction:
                agrees = False
            if not agrees:
                stale.append((ref[0], claim, found))
        if not stale:
            return []
        name, claim, found = min(
            stale, key=lambda item: (self._scope.plan.depths[item[0]], item[0])
        )
        more = f" (and {len(stale) - 1} more)" if stale[1:] else ""
        message = (
            f"ignored the file's annotation {show(claim)} of {show(found, self._name_of)}{more}"
        )
        return [Diagnostic(name, self._graph.nodes[name].op, message)]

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
