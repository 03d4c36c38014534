"""From a file or its bytes to a model."""

from pathlib import Path

from shapewright.dialects.tflite import signatures
from shapewright.dialects.tflite.flatbuffer import Flatbuffer, detecting_damage, within
from shapewright.dialects.tflite.graphs import GraphReader
from shapewright.errors import InputError
from shapewright.formats.files import blaming
from shapewright.formats.lazy import Functions
from shapewright.graph import Graph, Model
from shapewright.graph.dialect import ReadOptions


def read(source: Path | bytes, options: ReadOptions) -> Model:
    if options.tags:
        raise InputError("a TFLite model has no tags")
    with detecting_damage():
        file = Flatbuffer(source)
        index, signature = signatures.entry(file.model, options.signature)
        reader = GraphReader(file, options.value_limit)
        graph, refs = reader.graph(index, is_main=True)
        names = {name for node in graph.nodes.values() for name in node.outputs or ()}
        aliases = {
            key: refs[within(tensor, len(refs), "tensor")]
            for key, tensor in (signatures.keys(signature) if signature else ())
            if key not in names
        }
    indices = reader.indices

    def function(name: str) -> Graph | None:
        if name not in indices:
            return None
        with blaming(f"{options.name}: in the subgraph {name!r}"), detecting_damage():
            return reader.graph(indices[name], is_main=False)[0]

    others = [name for name, i in indices.items() if i != index]
    functions = Functions(others, function)
    return Model("tflite", graph, functions, aliases, options.name, options.signature)
