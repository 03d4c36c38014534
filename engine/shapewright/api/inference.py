"""`shapewright.infer`: a model and what the user knows of its inputs, to a result."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shapewright import sizes
from shapewright.api.analysis import Analysis
from shapewright.api.default_shapes import resized
from shapewright.api.names import TensorNames, imported
from shapewright.api.premises import Request, premises
from shapewright.api.results import Result
from shapewright.api.shapes import ShapeLike, SizeNames
from shapewright.api.values import ValueLike, read_value
from shapewright.errors import InputError, suggestion
from shapewright.facts import UNKNOWN, Fact, Record, Shape, lattice, lists
from shapewright.formats import read_model
from shapewright.gc_pause import gc_paused
from shapewright.graph import INPUT, Model, Node, registry
from shapewright.language import RuleSet, load_rules
from shapewright.language.runtime.trial import VALUE_LIMIT
from shapewright.sizes import Condition, Expr, Size
from shapewright.solver import Claim, Task

if TYPE_CHECKING:
    from shapewright.api.cost import Cost


@gc_paused()
def infer(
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
) -> Result:
    """Infers the shape of every tensor of a model, given as a path, as bytes or as an object.

    `inputs` gives tensors their shapes, as in `{"x": "[batch, 4]"}`, and `assume` states
    conditions on the named sizes. `values` gives small inputs their values, as in
    `{"use_cache": True, "target": "[batch, -1]"}`. `rules` is a rule set, or `.shp` files to add to
    the shipped one. `signature` and `tags` pick from a model that has several. With `strict`, an op
    without a rule is an error. With `trust_annotations`, the shapes that the file records are
    taken to be true.

    Shape errors are in the result's `errors`. A model or argument that cannot be used raises
    InputError.
    """
    request = prepare(model, inputs, assume, values, rules, signature, tags, trust_annotations)
    file = Path(model) if isinstance(model, str | PathLike) else None
    return Result(Analysis(request.task.solve(), strict, file=file, request=request))


def cost(
    model: Any,
    inputs: Mapping[str, ShapeLike] | None = None,
    *,
    at: Mapping[str, int] | None = None,
    **options: Any,
) -> Cost:
    """`infer(model, inputs, **options).cost(at)`."""
    return infer(model, inputs, **options).cost(at)


def prepare(
    model: Any,
    inputs: Mapping[str, ShapeLike] | None,
    assume: Iterable[str],
    values: Mapping[str, ValueLike] | None,
    rules: RuleSet | Iterable[str | PathLike[str]],
    signature: str | None,
    tags: Iterable[str] | None,
    trust_annotations: bool,
    value_limit: int = VALUE_LIMIT,
) -> Request:
    if not isinstance(model, Model):
        tag_list = None if tags is None else [tags] if isinstance(tags, str) else list(tags)
        decoded = max(value_limit, VALUE_LIMIT)
        model = read_model(model, signature=signature, tags=tag_list, value_limit=decoded)
    if not isinstance(rules, RuleSet):
        paths = [rules] if isinstance(rules, str | PathLike) else rules
        rules = load_rules(model.dialect, *paths)
    if rules.dialect != model.dialect:
        raise InputError(f"{model.source} needs {model.dialect} rules, not {rules.dialect} ones")
    names = SizeNames([assume] if isinstance(assume, str) else assume)
    given = _assumed(model, inputs or {}, names)
    if registry.named(model.dialect).resizes_inputs:
        model = resized(model, given)
    shapes = {node: ports[0].shape for node, ports in given.items() if 0 in ports}
    model = registry.named(model.dialect).with_input_shapes(model, shapes) if shapes else model
    fed = _values(model, values or {}, names)
    relied_on = tuple(premises(model, given, fed, names.assumptions, trust_annotations))
    for node, port in fed:
        given.setdefault(node, {}).setdefault(port, Fact())
    conditions = (*names.conditions, *_emptied(model, given))
    model = _with_inputs(model, given)
    _check_names(names, model, [*fed.values(), *[f for ps in given.values() for f in ps.values()]])
    for (node, port), fact in model.graph.annotations.items() if trust_annotations else ():
        if isinstance(port, int):
            given.setdefault(node, {}).setdefault(port, fact)
    claims = {
        node: {i: Claim((fact,), fed=fed.get((node, i))) for i, fact in ports.items()}
        for node, ports in given.items()
    }
    return Request(relied_on, Task(model, rules, claims, conditions, value_limit))


def _assumed(
    model: Model, inputs: Mapping[str, ShapeLike], names: SizeNames
) -> dict[str, dict[int, Fact]]:
    tensors, assumed = TensorNames(model), dict[str, dict[int, Fact]]()
    for name, written in inputs.items():
        node, port = tensors.require(name)
        if port in assumed.get(node, ()):
            raise InputError(f"the shape of {name!r} is given twice")
        try:
            assumed.setdefault(node, {})[port] = Fact(shape=imported(names.shape(written)))
        except InputError as error:
            raise InputError(f"cannot read the shape {written!r} of {name!r}: {error}") from None
    return assumed


def _values(
    model: Model, values: Mapping[str, ValueLike], names: SizeNames
) -> dict[tuple[str, int], Fact]:
    tensors, fed = TensorNames(model), {}
    for name, written in values.items():
        if (ref := tensors.require(name)) in fed:
            raise InputError(f"the value of {name!r} is given twice")
        try:
            fed[ref] = read_value(written, names)
        except InputError as error:
            raise InputError(f"cannot read the value of {name!r}: {error}") from None
    return fed


def _emptied(model: Model, assumed: Mapping[str, Mapping[int, Fact]]) -> list[Condition]:
    """A name that the user only ever makes 0 is 0 on the other inputs too, as a whole cache is."""
    if not any(0 in fact.shape for ports in assumed.values() for fact in ports.values()):
        return []
    stated = lists.replacements(
        (node.attrs["fact"].shape, assumed.get(node.name, {}).get(0, Fact()).shape)
        for node in model.graph.nodes.values()
        if node.op == INPUT
    )
    tests = [sizes.equal(name, 0) for name, found in stated.items() if found == {0, UNKNOWN}]
    return [test for test in tests if isinstance(test, Condition)]


def _with_inputs(model: Model, assumed: Mapping[str, Mapping[int, Fact]]) -> Model:
    """The model in which the user's axes replace the names that its file declares."""
    nodes = model.graph.nodes
    changed = {}
    for node in map(nodes.__getitem__, assumed):
        given = assumed.get(node.name, {}).get(0)
        # A stored default that the user feeds is an input.
        if node.op == INPUT or (given and "declared" in node.attrs):
            changed[node.name] = _input(node, given.shape if given else ())
    if not changed:
        return model
    graph = dataclasses.replace(model.graph, nodes={**nodes, **changed})
    return dataclasses.replace(model, graph=graph)


def _input(node: Node, given: Shape) -> Node:
    fact: Fact = node.attrs.get("declared", node.attrs["fact"])
    if type(fact.shape) is tuple and type(given) is tuple and len(given) == len(fact.shape):
        shape: list[Any] = [
            UNKNOWN if isinstance(old, Expr) and new is not UNKNOWN else old
            for old, new in zip(fact.shape, given, strict=True)
        ]
        fact = fact._replace(shape=tuple(shape))
    return node._replace(op=INPUT, attrs=Record({"fact": fact}))


def _check_names(names: SizeNames, model: Model, given: list[Fact]) -> None:
    """An assumption about a name that no input has is a slip, even one that says nothing new."""
    if not names.assumptions:
        return
    facts = [node.attrs["fact"] for node in model.graph.nodes.values() if node.op == INPUT]
    known = {str(symbol.name) for symbol in lattice.symbols_in((*facts, *given))}

    def lookup(name: str) -> Size:
        if name not in known:
            raise InputError(f"no input has a size named {name!r}{suggestion(name, sorted(known))}")
        return names(name)

    for text in names.assumptions:
        sizes.parse_condition(text, lookup)
