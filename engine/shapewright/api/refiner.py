"""A graph that is built and edited node by node, with its shapes kept up to date."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal

from shapewright.api import attributes
from shapewright.api.analysis import Analysis
from shapewright.api.handles import codec, holding
from shapewright.api.inference import Options, Task, prepare
from shapewright.api.names import TensorNames, imported, tensor_name
from shapewright.api.results import Result
from shapewright.api.shapes import ShapeLike, SizeNames
from shapewright.api.values import ValueLike
from shapewright.errors import InputError, ShapeError, suggestion
from shapewright.facts import ANY_LIST, DEAD, UNKNOWN, Fact, Record, Shape, lattice
from shapewright.facts.origins import is_named
from shapewright.gc_pause import gc_paused
from shapewright.graph import INPUT, Graph, Model, Node, Ref
from shapewright.language import RuleSet
from shapewright.language.runtime.trial import VALUE_LIMIT
from shapewright.solver import Claim, MainScope
from shapewright.solver.layered import Layered
from shapewright.solver.revision import revise


class Refiner(Result):
    """An immutable snapshot of a graph and its shapes. Each edit gives a new one.

    An edit that no run could survive raises ShapeError, and one that makes no sense InputError.

    With `strict`, every op needs a rule. Without `propagate_constants`, only the values of
    constants themselves are used. `value_limit` is the most elements that a computed tensor may
    have for its value to be followed. `version` is the producer version, or opset, of the nodes
    that are added; by default the latest.
    """

    changed: tuple[str, ...]
    """The tensors that are new, or differ, since the snapshot that this one was made from."""

    def __init__(
        self,
        rules: RuleSet,
        *,
        strict: bool = False,
        propagate_constants: bool = True,
        value_limit: int = VALUE_LIMIT,
        version: int | None = None,
    ) -> None:
        model = Model(rules.dialect, Graph({}), source="the graph")
        options = Options(strict, value_limit if propagate_constants else 0)
        task = Task(model, rules, {}, SizeNames(), options)
        self._start(task, task.solve(), version)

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
        options = Options(strict, value_limit if propagate_constants else 0)
        task = prepare(
            model, inputs, assume, rules, signature, tags, trust_annotations, options, values
        )
        nodes = task.model.graph.nodes.values()
        version = next((n.version for n in nodes if n.version and "." not in n.op), None)
        refiner = cls.__new__(cls)._start(task, task.solve(), version)
        # Every edit needs these indexes, so they are built with the model, not by the first edit.
        _ = refiner._analysis.scope.plan.consumers, refiner._analysis.names.find("")
        return refiner

    def _start(
        self, task: Task, scope: MainScope, version: int | None, names: TensorNames | None = None
    ) -> Refiner:
        super().__init__(Analysis(scope, task.options.strict, names))
        self._task, self._version, self.changed = task, version, ()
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

        Its tensors are `name:0`, `name:1` and so on, unless `outputs` names them, as in ONNX.
        """
        self._check_new(name, outputs or ())
        if (
            self._analysis.strict
            and op not in self._task.rules
            and op not in self._analysis.model.functions
        ):
            raise ShapeError(f"{op} {name!r}: the op has no rule", name)
        named = None if outputs is None else tuple(outputs)
        node = Node(name, op, version=self._version, outputs=named, device=device)
        return self._edit(*self._with_attrs(self._wired(node, inputs), attrs or {}, {}))

    def add_input(self, name: str, dtype: Any, shape: ShapeLike = None) -> Refiner:
        """Adds an input of the graph, in any dialect."""
        self._check_new(name, ())
        fact = Fact(attributes.dtype_name(dtype), self._shape(shape))
        return self._edit(Node(name, INPUT, attrs=Record({"fact": fact}), outputs=(name,)), {})

    def update_node(
        self,
        name: str,
        inputs: Sequence[str | None] | None = None,
        attrs: Mapping[str, Any] | None = None,
        *,
        mode: Literal["replace", "merge", "relax"] = "replace",
    ) -> Refiner:
        """Gives a node other inputs, or other values for some of its attributes.

        The mode says what becomes of the shapes that its outputs had. They are forgotten
        ("replace"), still hold ("merge"), or stay possible beside the new ones ("relax").
        """
        if name not in self._analysis.graph.nodes:
            raise InputError(
                f"there is no node {name!r}{suggestion(name, self._analysis.graph.nodes)}"
            )
        node, claims = self._analysis.graph.nodes[name], dict(self._task.claims.get(name, {}))
        before = dict(enumerate(map(_settled, self._analysis.outputs_of(name))))
        if mode == "replace":
            claims = {port: claim._replace(or_else=DEAD) for port, claim in claims.items()}
        elif mode == "merge":
            claims = {port: Claim((fact,)) for port, fact in before.items() if fact is not DEAD}
        elif mode == "relax":
            claims = {port: Claim(or_else=fact) for port, fact in before.items()}
        else:
            raise InputError(f"the mode must be 'replace', 'merge' or 'relax', not {mode!r}")
        node = node if inputs is None else self._wired(node, inputs)
        if mode == "replace" and "shape" in (attrs or {}) and self._is_input(node):
            claims = {}
        return self._edit(*self._with_attrs(node, attrs or {}, claims))

    def set_shape(self, tensor: str, shape: ShapeLike) -> Refiner:
        """Merges a shape into what is known of a tensor. It reaches producers as well."""
        return self._claim(tensor, Fact(shape=self._shape(shape)))

    def set_handle_contents(self, tensor: str, held: Iterable[tuple[Any, ShapeLike]]) -> Refiner:
        """Declares the dtype and shape of each tensor that a handle holds."""
        facts = [
            Fact(UNKNOWN if dtype is None else attributes.dtype_name(dtype), self._shape(shape))
            for dtype, shape in held
        ]
        return self._hold(tensor, facts)

    def set_handle_data(self, tensor: str, data: bytes) -> Refiner:
        """Like `set_handle_contents`, from a serialized `CppShapeInferenceResult.HandleData`."""
        return self._hold(tensor, codec().decode(data))

    def _shape(self, shape: ShapeLike) -> Shape:
        written: Shape = imported(self._task.names.shape(shape))
        return written

    def _hold(self, tensor: str, facts: Sequence[Fact]) -> Refiner:
        key = self._analysis.names.require(tensor)
        return self._claim(tensor, Fact(contents=holding(key, facts) if facts else UNKNOWN))

    def _claim(self, tensor: str, fact: Fact) -> Refiner:
        name, port = self._analysis.names.require(tensor)
        if self._analysis.scope.results[name].complete:
            self._analysis.require(tensor)
        claims = _with_claim(self._task.claims.get(name, {}), port, fact)
        return self._edit(self._analysis.graph.nodes[name], claims)

    def _check_new(self, name: str, outputs: Sequence[str]) -> None:
        for new in (name, *filter(None, outputs)):
            if new in self._analysis.graph.nodes or self._analysis.names.find(new):
                raise InputError(f"the graph already has a node or tensor named {new!r}")

    def _is_input(self, node: Node) -> bool:
        return self._analysis.scope.context.role(node.op) == "input"

    def _wired(self, node: Node, inputs: Sequence[str | None]) -> Node:
        if isinstance(inputs, str):
            raise InputError(f"the inputs of {node.name!r} must be a list of names")
        refs: list[Ref | None] = []
        controls = []
        for name in inputs:
            if name and name.startswith("^"):
                known = name[1:] in self._analysis.graph.nodes
                controls.append(name[1:] if known else self._analysis.names.require(name[1:])[0])
            else:
                refs.append(self._analysis.names.require(name) if name else None)
        return node._replace(inputs=tuple(refs), controls=tuple(controls))

    def _with_attrs(
        self, node: Node, attrs: Mapping[str, Any], claims: Mapping[int, Claim]
    ) -> tuple[Node, Mapping[int, Claim]]:
        entry = self._task.rules.find(node.op, node.version)
        given = dict(imported(Record(attributes.converted(attrs, entry, self._task.names))))
        # Names in an input's shape become a claim, which is where learning can reach them.
        if self._is_input(node) and lattice.symbols_in(shape := given.get("shape", ANY_LIST)):
            claims = _with_claim(claims, 0, Fact(shape=shape))
            given["shape"] = lattice.forget(shape, lambda _symbol: True)
        return node._replace(attrs=Record({**node.attrs, **given})), claims

    def _edit(self, node: Node, claims: Mapping[int, Claim]) -> Refiner:
        nodes, all_claims = Layered(self._analysis.graph.nodes), Layered(self._task.claims)
        nodes[node.name] = node
        if claims or node.name in all_claims:
            all_claims[node.name] = claims
        model = dataclasses.replace(
            self._analysis.model, graph=dataclasses.replace(self._analysis.graph, nodes=nodes)
        )
        task = self._task._replace(model=model, claims=all_claims)
        revised = revise(self._analysis.scope, model, all_claims, node.name)
        scope, reached = revised or (task.solve(self._analysis.scope.context), list(nodes))
        names = self._analysis.names.edited(model, node)
        edited = type(self).__new__(type(self))._start(task, scope, self._version, names)
        if not revised:
            known = {error.node for error in self.errors}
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


def _with_claim(claims: Mapping[int, Claim], port: int, fact: Fact) -> dict[int, Claim]:
    """Earlier claims stay as they are, so that two names for one axis are learned to be equal."""
    old = claims.get(port, Claim())
    return {**claims, port: old._replace(holds=(*old.holds, fact))}
