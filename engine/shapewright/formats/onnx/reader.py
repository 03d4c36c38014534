"""From the bytes or the message of an ONNX model to a model."""

from pathlib import Path
from threading import Lock
from typing import Any

from shapewright.errors import InputError
from shapewright.formats.lazy import Functions
from shapewright.formats.onnx.dimensions import Dimensions
from shapewright.formats.onnx.graphs import GraphReader
from shapewright.formats.onnx.operators import Operators, qualified
from shapewright.formats.onnx.schema import messages, packed
from shapewright.formats.onnx.standard import standard_function
from shapewright.formats.onnx.tensors import Tensors
from shapewright.formats.wire import parse_for_reading
from shapewright.graph import Graph, Model


def parse(data: bytes) -> Any:
    """A message that is only good for `convert`."""
    return parse_for_reading(messages.ModelProto, packed("ModelProto"), data, _count_nodes)


def _count_nodes(message: Any) -> int:
    return len(message.graph.node)


def convert(message: Any, source: str, folder: Path | None, value_limit: int) -> Model:
    """`folder` is where external data may be read from."""
    if not message.HasField("graph"):
        raise InputError("the model has no graph: it is truncated, or of another format")
    operators = Operators(message.opset_import, {})
    # The opsets follow the graph in a file, so one that is cut just there still parses.
    if message.graph.node and not operators.opsets:
        raise InputError("the model imports no opset: it is truncated, or older than ONNX 1.0")
    opsets = operators.opsets
    local = _local_functions(message)
    reader = GraphReader(Tensors(value_limit, folder), Dimensions(message.graph.input), local)
    graph = reader.main(message.graph, operators)
    for name, proto in local.items():
        try:
            own = Operators(proto.opset_import, opsets)
            reader.add_function(name, proto, own, proto.attribute_proto[:])
        except InputError as error:
            raise InputError(f"in function {name!r}: {error}") from None
    lock = Lock()

    def function(name: str) -> Graph | None:
        with lock:
            if name not in reader.functions and (found := standard_function(name, opsets)):
                body, defaults = found
                reader.add_function(name, body, Operators(body.opset_import, opsets), defaults)
            return reader.functions.get(name)

    return Model("onnx", graph, Functions(tuple(reader.functions), function), source=source)


def _local_functions(message: Any) -> dict[str, Any]:
    functions = {}
    for proto in message.functions:
        name = qualified(proto.domain, proto.name, proto.overload)
        if name in functions:
            raise InputError(f"two functions are named {name!r}")
        functions[name] = proto
    return functions
