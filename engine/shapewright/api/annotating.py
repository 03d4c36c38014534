"""The shapes that may be written into a model, and the warnings that go with them."""

from __future__ import annotations

import dataclasses
import functools
import warnings
from collections.abc import Container
from pathlib import Path
from typing import Any, NamedTuple

from shapewright.api.analysis import Analysis
from shapewright.api.names import tensor_name
from shapewright.errors import CopyWarning, InputError
from shapewright.facts import Record
from shapewright.graph import INPUT, Model, Node, registry
from shapewright.graph.dialect import ReadOptions, Shapes
from shapewright.rewrite.bodies import makes_up_shapes, scopes_of
from shapewright.rewrite.loading import trips_a_loader


class Copy(NamedTuple):
    model: Any
    """Of the kind that the original was given as."""
    warnings: list[str]


def annotated(analysis: Analysis, source: Any, target: Path | None) -> Copy:
    """`source` is what the analysis was read from. A path needs a `target`."""
    request, model = analysis.request, analysis.model
    if request is None or source is None:
        raise InputError("only a model that `infer` read from a path can be annotated")
    if (fed := with_defaults_fed(model)) is not model:
        analysis = Analysis(request.solve(fed), request=request)
    dialect, shapes = registry.require(model.dialect), shapes_of(analysis)
    if target is not None:
        copy, objections = target, dialect.annotate(source, target, shapes) or ()
    else:
        draft = dialect.draft(source, ReadOptions())
        draft.record(shapes)
        copy, objections = draft.finish(None)
    return Copy(copy, [*reliances(analysis), *objections])


def shapes_of(analysis: Analysis) -> Shapes:
    signature, is_input_size = analysis.model.signature, analysis.symbols.is_input_size
    stated = {
        tensor_name(analysis.graph.nodes[name], port): claim.holds[0]
        for name, claims in analysis.scope.assumed.items()
        for port, claim in claims.items()
        if claim.holds
    }
    trips = functools.partial(trips_a_loader, analysis.scope)
    return Shapes(analysis.facts, analysis.name_of, signature, is_input_size, stated, trips)


def defaults(model: Model) -> list[Node]:
    """The stored tensors in whose place a caller may feed another."""
    return [node for node in model.graph.nodes.values() if node.attrs.get("overridable") is True]


def with_defaults_fed(model: Model, but: Container[str] = ()) -> Model:
    fed = {
        node.name: node._replace(op=INPUT, attrs=Record({"fact": node.attrs["declared"]}))
        for node in defaults(model)
        if node.name not in but
    }
    graph = dataclasses.replace(model.graph, nodes={**model.graph.nodes, **fed})
    return dataclasses.replace(model, graph=graph) if fed else model


def reliances(analysis: Analysis) -> list[str]:
    premises = [*analysis.request.premises] if analysis.request else []
    premises += dict.fromkeys(
        f"{node.op} {node.name!r} making a trip, for the shape of what it collects"
        for scope in scopes_of(analysis.scope)
        for node in scope.noted.values()
        if type(node) is Node and makes_up_shapes(scope, node)
    )
    return [f"the copy relies on {each}, which the file cannot enforce" for each in premises]


def issued(copy: Copy) -> Any:
    """The model, once its warnings have gone to whoever called the public function."""
    for text in copy.warnings:
        warnings.warn(text, CopyWarning, stacklevel=3)
    return copy.model
