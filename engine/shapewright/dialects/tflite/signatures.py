"""The entry points of a model. Each is a subgraph, with keys for its inputs and outputs."""

from collections.abc import Iterator
from typing import Any

from shapewright.dialects.tflite.flatbuffer import text, within
from shapewright.errors import InputError, suggestion


def signatures(model: Any) -> dict[str, Any]:
    tables = (model.SignatureDefs(i) for i in range(model.SignatureDefsLength()))
    return {text(table.SignatureKey()): table for table in tables}


def entry(model: Any, key: str | None) -> tuple[int, Any]:
    """The subgraph that a key names, or else the first, and its signature if it has one."""
    known, count = signatures(model), model.SubgraphsLength()
    if not count:
        raise InputError("the model has no subgraph")
    if key is None:
        return 0, next((each for each in known.values() if each.SubgraphIndex() == 0), None)
    if key not in known:
        listed = ", ".join(map(repr, sorted(known))) or "none"
        raise InputError(f"there is no signature {key!r}; it has {listed}{suggestion(key, known)}")
    return within(known[key].SubgraphIndex(), count, "subgraph"), known[key]


def keys(signature: Any) -> Iterator[tuple[str, int]]:
    """Each key with the index of its tensor. The inputs come last."""
    outputs = (signature.Outputs(i) for i in range(signature.OutputsLength()))
    inputs = (signature.Inputs(i) for i in range(signature.InputsLength()))
    for ports in (outputs, inputs):
        yield from ((text(port.Name()), port.TensorIndex()) for port in ports)
