"""Builds a model tensor by tensor, with LiteRT's own schema, for its kernels to run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Final

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as objects
from flatbuffers import flexbuffers

from shapewright.dialects.tflite import MARK, schema
from shapewright.dialects.tflite.flatbuffer import VERSION
from shapewright.dialects.tflite.operators import OPERATORS

_OP_CODES: Final = {name: code for code, name in schema.OPS.items()}
_DTYPE_CODES: Final = {name: code for code, name in schema.DTYPES.items()}
_QUANTIZED: Final = ("int8", "uint8", "int16")
_FIRST_VERSIONS: Final = {"BROADCAST_TO": 2}


class ModelBuilder:
    def __init__(self) -> None:
        self.model = objects.ModelT()
        self.model.version, self.model.buffers = VERSION, [objects.BufferT()]
        self.model.operatorCodes, self.model.subgraphs = [], []
        self._codes: dict[str, int] = {}

    def subgraph(self, name: str = "") -> SubgraphBuilder:
        subgraph = SubgraphBuilder(self, len(self.model.subgraphs), name)
        self.model.subgraphs.append(subgraph.table)
        return subgraph

    def buffer(self, array: Any) -> int:
        buffer = objects.BufferT()
        buffer.data = np.frombuffer(array.tobytes(), np.uint8)
        self.model.buffers.append(buffer)
        return len(self.model.buffers) - 1

    def code(self, op: str) -> int:
        if op not in self._codes:
            code = objects.OperatorCodeT()
            code.builtinCode = _OP_CODES.get(op, _OP_CODES["CUSTOM"])
            code.deprecatedBuiltinCode = min(code.builtinCode, 127)
            code.customCode = None if op in _OP_CODES else op
            code.version = _FIRST_VERSIONS.get(op, 1)
            self._codes[op] = len(self.model.operatorCodes)
            self.model.operatorCodes.append(code)
        return self._codes[op]

    def serialized(self) -> bytes:
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), MARK)
        return bytes(builder.Output())


class SubgraphBuilder:
    """A tensor is its index in the subgraph, and None where an optional one is left out."""

    def __init__(self, owner: ModelBuilder, index: int, name: str) -> None:
        self.owner, self.index = owner, index
        self.table = table = objects.SubGraphT()
        table.name, table.tensors, table.operators = name, [], []
        table.inputs, table.outputs = [], []

    def tensor(self, dtype: str, signature: Sequence[int] | None = (), name: str = "") -> int:
        """A narrow integer is quantized with a scale of 1."""
        tensor = objects.TensorT()
        tensor.name, tensor.type = name, _DTYPE_CODES[dtype]
        tensor.hasRank = signature is not None
        tensor.shape = [abs(size) for size in signature or ()]
        tensor.shapeSignature = list(signature) if signature and -1 in signature else None
        if dtype in _QUANTIZED:
            tensor.quantization = objects.QuantizationParametersT()
            tensor.quantization.scale, tensor.quantization.zeroPoint = [1.0], [0]
        self.table.tensors.append(tensor)
        return len(self.table.tensors) - 1

    def input(self, dtype: str, signature: Sequence[int] | None, name: str = "") -> int:
        self.table.inputs.append(index := self.tensor(dtype, signature, name))
        return index

    def constant(self, array: Any, name: str = "") -> int:
        index = self.tensor(array.dtype.name, array.shape, name)
        self.table.tensors[index].buffer = self.owner.buffer(array)
        return index

    def sparse_constant(self, array: Any) -> int:
        """A constant in the sparse format, with every axis of it stored in full."""
        index = self.constant(array)
        self.table.tensors[index].sparsity = sparsity = objects.SparsityParametersT()
        sparsity.traversalOrder = list(range(array.ndim))
        sparsity.dimMetadata = [objects.DimensionMetadataT(denseSize=n) for n in array.shape]
        return index

    def strings(self, texts: Sequence[bytes]) -> int:
        """A constant vector: the count, where each string starts, the end, and then the bytes."""
        starts = np.cumsum([4 * (len(texts) + 2), *map(len, texts)])
        data = np.array([len(texts), *starts], "<i4").tobytes() + b"".join(texts)
        index = self.tensor("string", [len(texts)])
        self.table.tensors[index].buffer = self.owner.buffer(np.frombuffer(data, np.uint8))
        return index

    def state(self, dtype: str, shape: Sequence[int], name: str = "") -> int:
        index = self.tensor(dtype, shape, name)
        self.table.tensors[index].isVariable = True
        return index

    def add(
        self, op: str, inputs: Sequence[int | None], outputs: Sequence[int], /, **options: Any
    ) -> Any:
        """Options are named as in the schema, and the members of enumerations are given by name."""
        operator = objects.OperatorT()
        operator.opcodeIndex, operator.outputs = self.owner.code(op), list(outputs)
        operator.inputs = [-1 if index is None else index for index in inputs]
        if op not in _OP_CODES:
            operator.customOptions = list(flexbuffers.Dumps(options))
        elif op in OPERATORS and (kind := OPERATORS[op].options):
            table = _options(kind, options)
            if code := getattr(objects.BuiltinOptions, kind.__name__, None):
                operator.builtinOptionsType, operator.builtinOptions = code, table
            else:
                operator.builtinOptions2Type = getattr(objects.BuiltinOptions2, kind.__name__)
                operator.builtinOptions2 = table
        self.table.operators.append(operator)
        return operator


def _options(kind: type, values: Mapping[str, Any]) -> Any:
    table = getattr(objects, f"{kind.__name__}T")()
    for field in schema.fields(kind):
        if field.name in values:
            codes = {name: code for code, name in field.members.items()}
            value = values[field.name]
            value = list(value) if field.is_list else codes.get(value, value)
            setattr(table, field.accessor[0].lower() + field.accessor[1:], value)
    return table
