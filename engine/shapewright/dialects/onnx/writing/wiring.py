"""Which node of a graph or function reads which tensor, by name and through its subgraphs."""

import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from typing import Any

from shapewright.dialects.onnx.writing.traversal import subgraphs


def results(body: Any) -> list[str]:
    """A function lists names where a graph lists descriptions."""
    return [getattr(each, "name", each) for each in body.output]


def defined(body: Any) -> Iterator[str]:
    yield from (getattr(each, "name", each) for each in body.input)
    yield from (tensor.name for tensor in getattr(body, "initializer", ()))
    yield from (each.values.name for each in getattr(body, "sparse_initializer", ()))
    for node in body.node:
        yield from filter(None, node.output)


def reads(node: Any) -> set[str]:
    """Its inputs, and the outer tensors that its subgraphs use."""
    return set(node.input).union(*[used(g).difference(defined(g)) for g in subgraphs(node)])


def used(body: Any) -> set[str]:
    return set(results(body)).union(*map(reads, body.node))


def redirect(node: Any, changed: Mapping[str, Any], name_of: Callable[[Any], str] = str) -> None:
    """Makes a node and its subgraphs read other tensors in the place of the `changed` ones."""
    for position, name in enumerate(node.input):
        if name in changed:
            node.input[position] = name_of(changed[name])
    for graph in subgraphs(node):
        outer = used(graph).difference(defined(graph))
        visible = {name: changed[name] for name in outer if name in changed}
        for inner in graph.node if visible else ():
            redirect(inner, visible, name_of)
        for info in graph.output:
            if info.name in visible:
                info.name = name_of(visible[info.name])


def rename(nodes: Sequence[Any], names: Mapping[str, str]) -> None:
    for node in nodes if names else ():
        redirect(node, names)
        node.output[:] = [names.get(name, name) for name in node.output]


def in_order(nodes: Sequence[Any]) -> Iterator[Any]:
    """Each node as early as it is listed, but after those that it reads."""
    makers = {name: i for i, node in enumerate(nodes) for name in node.output if name}
    needs = {i: [makers[x] for x in reads(node) if x in makers] for i, node in enumerate(nodes)}
    sorter, ready = TopologicalSorter(needs), list[int]()
    sorter.prepare()
    while sorter.is_active():
        for position in sorter.get_ready():
            heapq.heappush(ready, position)
        sorter.done(position := heapq.heappop(ready))
        yield nodes[position]
