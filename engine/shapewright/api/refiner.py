"""A graph that is built and edited node by node, with its shapes kept up to date."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal

from shapewright import sizes
from shapewright.api import attributes
from shapewright.api.analysis import Analysis
from shapewright.api.edits import Edit, NewNode, new_functions, read_shape
from shapewright.api.handles import codec, holding
from shapewright.api.inference import prepare
from shapewright.api.names import TensorNames, tensor_name
from shapewright.api.premises import Request
from shapewright.api.results import Result
from shapewright.api.shapes import ShapeLike, SizeNames
from shapewright.api.values import ValueLike
from shapewright.errors import InputError, ShapeError
from shapewright.facts import DEAD, UNKNOWN, Fact, Record, lattice
from shapewright.facts.origins import is_named
from shapewright.gc_pause import gc_paused
from shapewright.graph import INPUT, Graph, Model, Node
from shapewright.language import RuleSet
from shapewright.language.runtime.trial import VALUE_LIMIT
from shapewright.solver import Claim, Task
from shapewright.solver.incremental.snapshot import Snapshot


class Refiner(Result):
    """An immutable snapshot of a graph and its shapes. Each edit gives a new one.

    An edit that no run could survive raises ShapeError, and one that makes no sense InputError.

    With `strict`, every op needs a rule. Without `propagate_constants`, only the values of
    constants themselves are used. `value_limit` is the most elements that a computed tensor may
    have for its value to be followed. `version` is the producer version, or opset, of the nodes
    that are added; by default the latest. `assume` states conditions on the named sizes.
    """

    changed: tuple[str, ...]
    """The tensors that are new, or differ, since the snapshot that this one was made from."""

    def __init__(
        self,
        rules: RuleSet,
        *,
        assume: Iterable[str] = (),
        strict: bool = False,
        propagate_constants: bool = True,
        value_limit: int = VALUE_LIMIT,
        version: int | None = None,
    ) -> None:
        model = Model(rules.dialect, Graph({}), source="the graph")
        conditions = tuple(SizeNames([assume] if isinstance(assume, str) else assume).conditions)
        task = Task(model, rules, {}, conditions, value_limit if propagate_constants else 0)
        self._start(Snapshot.of(task), strict, version)

    @classmethod
    @gc_paused()
    def from_model(
        cls,
        model: Any,
        inputs: Mapping[str, ShapeLike] | None = None,
        *,
        assume: Iterable[str] = (),
        values: Mapping[str, ValueLike] | None = None,
        rules: RuleSet | Iterable[str | PathLike[str]] = (),
        signature: str | None = None,
        tags: Iterable[str] | None = None,
        strict: bool = False,
        trust_annotations: bool = False,
        propagate_constants: bool = True,
        value_limit: int = VALUE_LIMIT,
    ) -> Refiner:
        """Loads a model as `infer` does. Its own errors are in `errors`; only new ones raise."""
        limit = value_limit if propagate_constants else 0
        task = prepare(
            model, inputs, assume, values, rules, signature, tags, trust_annotations, limit
        ).task
        nodes = task.model.graph.nodes.values()
        version = next((n.version for n in nodes if n.version and "." not in n.op), None)
        refiner = cls.__new__(cls)._start(Snapshot.of(task), strict, version)
        # Every edit needs these indexes, so they are built with the model, not by the first edit.
        _ = refiner._analysis.scope.plan.consumers, refiner._analysis.names.find("")
        return refiner

    def _start(
        self,
        snapshot: Snapshot,
        strict: bool,
        version: int | None,
        names: TensorNames | None = None,
    ) -> Refiner:
        request = Request((), snapshot.task)
        super().__init__(Analysis(snapshot.scope, strict, names, request=request))
        self._snapshot, self._version, self.changed = snapshot, version, ()
        return self

    def add_node(
        self,
        name: str,
        op: str,
        inputs: Sequence[str | None] = (),
        attrs: Mapping[str, Any] | None = None,
        *,
        outputs: Sequence[str] | None = None,
        device: str = "",
    ) -> Refiner:
        """Adds a node whose inputs have been added. `"^name"` is a control input.

        Its tensors are `name:0`, `name:1` and so on, unless `outputs` names them.
        """
        # Pausing the collector starts with a pass of it, which one node does not repay.
        return self._with_nodes([NewNode(name, op, inputs, attrs, outputs, device)])

    @gc_paused()
    def add_nodes(self, nodes: Iterable[Sequence[Any] | Mapping[str, Any]]) -> Refiner:
        """Adds many nodes in one edit, in any order, so they may form a loop.

        Each is the arguments of `add_node`, as a tuple or as a mapping.
        """
        return self._with_nodes(list(map(NewNode.of, nodes)))

    def _with_nodes(self, wanted: Sequence[NewNode]) -> Refiner:
        edit = Edit(self._analysis)
        for new in wanted:
            outputs = None if new.outputs is None else tuple(new.outputs)
            edit.add(
                Node(new.name, new.op, version=self._version, outputs=outputs, device=new.device)
            )
        for new in wanted:
            edit.wire(new.name, new.inputs)
            edit.set_attrs(new.name, new.attrs or {})
        return self._apply(edit)

    def add_input(self, name: str, dtype: Any, shape: ShapeLike = None) -> Refiner:
        """Adds an input of the graph, in any dialect."""
        edit, fact = Edit(self._analysis), Fact(attributes.dtype_name(dtype), read_shape(shape))
        edit.add(Node(name, INPUT, attrs=Record({"fact": fact}), outputs=(name,)))
        return self._apply(edit)

    def add_function(self, name: str, body: Refiner, outputs: Sequence[str]) -> Refiner:
        """Adds a function, for nodes to call by an attribute or as their op.

        `body`'s inputs are its parameters, in the order in which they were added, and `outputs`
        are its results. The shapes in `body` count for nothing: each call brings its own.
        """
        functions = new_functions(self._analysis, name, body._analysis, outputs)
        return self._edited(self._snapshot.with_functions(functions))

    def remove_node(self, name: str) -> Refiner:
        """Removes a node that no other uses, and forgets all that it required."""
        node = Edit(self._analysis).take(name)
        for user in self._analysis.scope.plan.consumers.get(name, ())[:1]:
            raise InputError(f"{name!r} cannot be removed, since {user!r} uses it")
        snapshot = self._snapshot.without_node(name)
        return self._edited(snapshot, self._analysis.names.without(snapshot.task.model, node))

    def assume(self, *conditions: str) -> Refiner:
        """Takes more conditions on the named sizes to hold."""
        new = SizeNames(conditions).conditions
        known = [condition for condition, _ in self._analysis.requirements]
        if sizes.satisfiable([*new, *known]) is False:
            raise ShapeError(f"no run of the graph meets {' and '.join(conditions)}")
        return self._edited(self._snapshot.assuming(new))

    def update_node(
        self,
        name: str,
        inputs: Sequence[str | None] | None = None,
        attrs: Mapping[str, Any] | None = None,
        *,
        op: str | None = None,
        mode: Literal["replace", "merge", "relax"] = "replace",
    ) -> Refiner:
        """Gives a node other inputs, another op, or other values for some of its attributes.

        The mode says what becomes of the shapes that its outputs had. They are forgotten
        ("replace"), still hold ("merge"), or stay possible beside the new ones ("relax").
        """
        edit = Edit(self._analysis)
        node, claims = edit.take(name), edit.claims[name]
        before = dict(enumerate(map(_settled, self._analysis.outputs_of(name))))
        if mode == "replace":
            claims = {port: claim._replace(or_else=DEAD) for port, claim in claims.items()}
        elif mode == "merge":
            claims = {port: Claim((fact,)) for port, fact in before.items() if fact is not DEAD}
        elif mode == "relax":
            claims = {port: Claim(or_else=fact) for port, fact in before.items()}
        else:
            raise InputError(f"the mode must be 'replace', 'merge' or 'relax', not {mode!r}")
        if op is not None:
            edit.set_op(name, op)
        if inputs is not None:
            edit.wire(name, inputs)
        redeclared = mode == "replace" and "shape" in (attrs or {}) and edit.is_input(node)
        edit.claims[name] = {} if redeclared else claims
        edit.set_attrs(name, attrs or {})
        return self._apply(edit)

    def set_shape(self, tensor: str, shape: ShapeLike) -> Refiner:
        """Merges a shape into what is known of a tensor. It reaches producers as well."""
        return self._claim(tensor, Fact(shape=read_shape(shape)))

    def set_handle_contents(self, tensor: str, held: Iterable[tuple[Any, ShapeLike]]) -> Refiner:
        """Declares the dtype and shape of each tensor that a handle holds."""
        facts = [
            Fact(UNKNOWN if dtype is None else attributes.dtype_name(dtype), read_shape(shape))
            for dtype, shape in held
        ]
        return self._hold(tensor, facts)

    def set_handle_data(self, tensor: str, data: bytes) -> Refiner:
        """Like `set_handle_contents`, from a serialized `CppShapeInferenceResult.HandleData`."""
        return self._hold(tensor, *codec().decode(data))

    def _hold(self, tensor: str, facts: Sequence[Fact], kind: str | None = None) -> Refiner:
        return self._claim(tensor, holding(self._analysis, tensor, facts, kind))

    def _claim(self, tensor: str, fact: Fact) -> Refiner:
        name, port = self._analysis.names.require(tensor)
        if self._analysis.scope.results[name].complete:
            self._analysis.require(tensor)
        edit = Edit(self._analysis)
        edit.take(name)
        edit.claim(name, port, fact)
        return self._apply(edit)

    def _apply(self, edit: Edit) -> Refiner:
        nodes = list(edit.nodes.values())
        snapshot = self._snapshot.with_nodes(nodes, edit.claims)
        return self._edited(snapshot, self._analysis.names.extended(snapshot.task.model, nodes))

    def _edited(self, snapshot: Snapshot, names: TensorNames | None = None) -> Refiner:
        names = names or self._analysis.names.extended(snapshot.task.model, ())
        edited = type(self).__new__(type(self))
        edited._start(snapshot, self._analysis.strict, self._version, names)
        reached = snapshot.revised
        if reached is None:
            reached, known = snapshot.task.model.graph.nodes, {error.node for error in self.errors}
            for error in edited.errors:
                if error.node not in known:
                    raise ShapeError(str(error), error.node)
        edited.changed = tuple(sorted(edited._differences(self, reached)))
        return edited

    def _differences(self, old: Refiner, nodes: Iterable[str]) -> Iterable[str]:
        for name in nodes:
            before = old._analysis.outputs_of(name) if name in old._analysis.graph.nodes else ()
            for port, fact in enumerate(self._analysis.outputs_of(name)):
                tensor = tensor_name(self._analysis.graph.nodes[name], port)
                if tensor and (port >= len(before) or before[port] != fact):
                    yield tensor


def _settled(fact: Fact) -> Fact:
    """What can be kept of a fact across an edit, after which the engine's symbols mean others."""
    shape = lattice.forget(fact.shape, lambda symbol: not is_named(symbol))
    return fact if fact is DEAD else Fact(fact.dtype, shape)
