"""From the bytes or the message of an ONNX model to a model."""

from pathlib import Path
from threading import Lock
from typing import Any

from shapewright.dialects.onnx.default_graphs import with_default_graphs
from shapewright.dialects.onnx.dimensions import Dimensions
from shapewright.dialects.onnx.files import encoding_of
from shapewright.dialects.onnx.graphs import GraphReader
from shapewright.dialects.onnx.operators import Operators, qualified
from shapewright.dialects.onnx.schema import TENSOR_FIELDS, messages, packed, packed_with_nodes
from shapewright.dialects.onnx.standard import standard_function
from shapewright.dialects.onnx.tensors import Tensors
from shapewright.errors import InputError
from shapewright.formats import protobuf
from shapewright.formats.lazy import Functions
from shapewright.formats.weights import skeleton
from shapewright.graph import Graph, Model
from shapewright.graph.dialect import ReadOptions


def read(source: Any, options: ReadOptions) -> Model:
    options.refuse_signatures("an ONNX model")
    folder = source.parent if isinstance(source, Path) else None
    return convert(_message(source, options.value_limit), options.name, folder, options.value_limit)


def _message(source: Any, value_limit: int) -> Any:
    """One that is only good for `convert`."""
    if isinstance(source, Path) and encoding_of(source) != "protobuf":
        from shapewright.dialects.onnx.encodings import load_text

        return load_text(source)
    if not isinstance(source, Path | bytes):
        return source
    data = skeleton(source, messages.ModelProto, TENSOR_FIELDS, value_limit)
    is_large = len(data) >= protobuf.MANY_NODES
    return protobuf.parse_binary(packed_with_nodes() if is_large else packed("ModelProto"), data)


def convert(message: Any, source: str, folder: Path | None, value_limit: int) -> Model:
    """`folder` is where external data may be read from."""
    if not message.HasField("graph"):
        raise InputError("the model has no graph: it is truncated, or of another format")
    message = with_default_graphs(message)
    operators = Operators(message.opset_import, {})
    # The opsets follow the graph in a file, so one that is cut just there still parses.
    if message.graph.node and not operators.opsets:
        raise InputError("the model imports no opset: it is truncated, or older than ONNX 1.0")
    opsets = operators.opsets
    local = _local_functions(message)
    reader = GraphReader(Tensors(value_limit, folder), Dimensions(message.graph.input), local)
    graph = reader.main(message.graph, operators, message.ir_version >= 4)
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
