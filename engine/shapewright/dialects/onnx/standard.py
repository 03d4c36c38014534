"""The bodies by which the ONNX standard defines some of its ops."""

from collections.abc import Mapping
from typing import Any

from shapewright.dialects.onnx.schema import messages


def standard_function(op: str, opsets: Mapping[str, int]) -> tuple[Any, list[Any]] | None:
    """The FunctionProto that defines `op`, and its default attributes.

    A body that is built anew for each node, from the types of its inputs, is not given.
    """
    domain, _, name = op.rpartition(".")
    if domain not in opsets or (domain and not domain.startswith("ai.onnx.")):
        return None
    from onnx import defs

    opset = opsets[domain]
    if not 0 < opset < 2**31 or not defs.has(name, opset, domain):
        return None
    schema: Any = defs.get_schema(name, opset, domain)
    versions = schema.function_opset_versions
    if not versions:
        return None
    # A body written in a later opset still defines this version of the op.
    version = max((each for each in versions if each <= opset), default=min(versions))
    body = messages.FunctionProto.FromString(schema.get_function_with_opset_version(version))
    defaults = [each.default_value for each in schema.attributes.values()]
    return body, [each for each in defaults if each.name]
