"""Choosing a MetaGraph by its tags, and cutting its graph down to one signature."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Final

from shapewright.dialects.tf.graphs import tensor_ref
from shapewright.dialects.tf.tensors import read_dtype, read_shape
from shapewright.errors import InputError, suggestion
from shapewright.facts import ANY_LIST, Fact, Record
from shapewright.formats.lazy import Annotations
from shapewright.graph import INPUT, Graph, Model, Node, Ref

PLACEHOLDERS: Final = frozenset({"Placeholder", "PlaceholderV2"})
"""The ops by which a GraphDef declares its inputs."""

_DEFAULT_SIGNATURE: Final = "serving_default"
_DEFAULT_TAGS: Final = frozenset({"serve"})
_SPARSE_PARTS: Final = ("indices", "values", "dense_shape")


def choose_meta_graph(meta_graphs: Sequence[Any], tags: Sequence[str] | None) -> Any:
    """The MetaGraph with exactly these tags. With none given: the only one, or that for serving."""
    if not meta_graphs:
        raise InputError("the SavedModel holds no graph")
    if not tags and len(meta_graphs) == 1:
        return meta_graphs[0]
    wanted = frozenset(tags or _DEFAULT_TAGS)
    for meta_graph in meta_graphs:
        if wanted == frozenset(meta_graph.meta_info_def.tags):
            return meta_graph
    known = [",".join(sorted(each.meta_info_def.tags)) for each in meta_graphs]
    asked = ",".join(sorted(wanted))
    raise InputError(
        f"no graph has the tags {asked!r}; the sets of tags are {_listed(known)}"
        + suggestion(asked, known)
    )


def apply_signature(model: Model, signatures: Mapping[str, Any], name: str | None) -> Model:
    """Name the tensors of a signature. One that is asked for by name also cuts the graph."""
    # Keys such as `__saved_model_init_op` hold bookkeeping, not something to call.
    known = sorted(key for key in signatures if not key.startswith("__"))
    if name is not None and name not in known:
        there = f"the signatures are {_listed(known)}" if known else "the model has none"
        raise InputError(f"no signature is named {name!r}; {there}{suggestion(name, known)}")
    chosen = name if name is not None else known[0] if len(known) == 1 else _DEFAULT_SIGNATURE
    if chosen not in known:
        return model
    graph, signature = model.graph, signatures[chosen]
    inputs, outputs = list(_tensors(signature.inputs)), list(_tensors(signature.outputs))
    aliases = {key: ref for key, ref, _ in outputs + inputs if ref[0] in graph.nodes}
    results = {key: ref for key, ref, _ in outputs if ref[0] in graph.nodes}
    graph = replace(graph, returns=tuple(results.values()), return_names=tuple(results))
    if name is not None:
        for key, (node, _), _ in inputs + outputs:
            if node not in graph.nodes:
                raise InputError(f"{key!r} of signature {name!r} is {node!r}, which is no node")
        graph, moved = _cut(graph, {ref: fact for _, ref, fact in inputs})
        aliases = {key: moved.get(ref, ref) for key, ref in aliases.items()}
    return replace(model, graph=graph, aliases=aliases, signature=name)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names))


def _tensors(infos: Mapping[str, Any]) -> Iterator[tuple[str, Ref, Fact]]:
    for key in sorted(infos):
        yield from _components(key, infos[key])


def _components(key: str, info: Any) -> Iterator[tuple[str, Ref, Fact]]:
    match info.WhichOneof("encoding"):
        case "name":
            shape = read_shape(info.tensor_shape) if info.HasField("tensor_shape") else ANY_LIST
            yield key, tensor_ref(info.name), Fact(read_dtype(info.dtype), shape)
        case "coo_sparse":
            for part in _SPARSE_PARTS:
                name = getattr(info.coo_sparse, f"{part}_tensor_name")
                dtype = read_dtype(info.dtype) if part == "values" else "int64"
                yield f"{key}.{part}", tensor_ref(name), Fact(dtype)
        case "composite_tensor":
            for index, component in enumerate(info.composite_tensor.components):
                yield from _components(f"{key}.{index}", component)


def _cut(graph: Graph, fed: Mapping[Ref, Fact]) -> tuple[Graph, dict[Ref, Ref]]:
    """What the graph's results need when `fed` is given, and where those tensors are now."""
    needed = _needed(graph, fed)
    declared = {name for name, _ in fed if graph.nodes[name].op in PLACEHOLDERS}
    kept = needed | declared
    nodes = {name: node for name, node in graph.nodes.items() if name in kept}
    moved: dict[Ref, Ref] = {}
    for (name, port), fact in fed.items():
        if name in declared:
            nodes[name] = nodes[name]._replace(controls=())
        elif port == 0 and name not in needed:
            nodes[name] = Node(name, INPUT, attrs=Record({"fact": fact}))
        else:
            # The node still runs for its other outputs, so the fed tensor needs one of its own.
            tensor = f"{name}:{port}" + (" (fed)" if name in needed else "")
            nodes[tensor] = Node(tensor, INPUT, attrs=Record({"fact": fact}), outputs=(tensor,))
            moved[name, port] = (tensor, 0)
    if moved:
        for name, node in nodes.items():
            inputs = tuple(ref and moved.get(ref, ref) for ref in node.inputs)
            nodes[name] = node._replace(inputs=inputs)
    returns = tuple(moved.get(ref, ref) for ref in graph.returns)
    annotations = Annotations(
        lambda: {ref: fact for ref, fact in graph.annotations.items() if ref[0] in needed}
    )
    return replace(graph, nodes=nodes, returns=returns, annotations=annotations), moved


def _needed(graph: Graph, fed: Mapping[Ref, Fact]) -> set[str]:
    needed: set[str] = set()
    pending = [ref[0] for ref in graph.returns if ref not in fed]
    while pending:
        name = pending.pop()
        if name not in needed and (node := graph.nodes.get(name)):
            needed.add(name)
            pending += (ref[0] for ref in node.inputs if ref and ref not in fed)
            pending += node.controls
    return needed
