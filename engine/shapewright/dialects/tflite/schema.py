"""The names and numbers of the file format, from the `tflite` package.

That package has the schema of TensorFlow 2.18. What LiteRT has added since is stated here.
"""

import functools
import re
from collections.abc import Mapping
from typing import Any, Final, NamedTuple

import tflite


def _members(enumeration: type) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if type(code) is int}


class StablehloCaseOptions:
    """Its one field is a vector of int32, like that of the table whose accessors it uses."""

    Init = tflite.ReshapeOptions.Init
    BranchSubgraphIndices = tflite.ReshapeOptions.NewShape
    BranchSubgraphIndicesAsNumpy = tflite.ReshapeOptions.NewShapeAsNumpy


OPS: Final = _members(tflite.BuiltinOperator) | {209: "STABLEHLO_CASE"}

DTYPES: Final = {code: name.lower() for code, name in _members(tflite.TensorType).items()} | {
    19: "int2",
    20: "uint4",
    21: "float8_e4m3fn",
    22: "float8_e5m2",
}


def _tables(union: type) -> dict[int, Any]:
    return {code: getattr(tflite, name) for code, name in _members(union).items() if code}


OPTIONS: Final = _tables(tflite.BuiltinOptions)
MORE_OPTIONS: Final = _tables(tflite.BuiltinOptions2) | {23: StablehloCaseOptions}
"""An operator has two unions of options, as the first is full."""

_ENUMERATIONS: Final = {
    "algorithm": _members(tflite.RngAlgorithm),
    "combiner": _members(tflite.CombinerType),
    "fused_activation_function": _members(tflite.ActivationFunctionType),
    "kernel_type": _members(tflite.LSTMKernelType),
    "mode": _members(tflite.MirrorPadMode),
    "padding": _members(tflite.Padding),
    "reduce_function": _members(tflite.ReduceWindowFunction),
    "type": _members(tflite.LSHProjectionType),
    "weights_format": _members(tflite.FullyConnectedOptionsWeightsFormat),
    **dict.fromkeys(("idx_out_type", "out_type", "output_type", "quantized_bias_type"), DTYPES),
    **dict.fromkeys(("in_data_type", "out_data_type", "key_dtype", "value_dtype"), DTYPES),
}
_NO_FIELD: Final = re.compile(r"_.*|Init|GetRootAs.*|.*(AsNumpy|Length|IsNone|HasIdentifier)")


class Field(NamedTuple):
    """One field of a table of options."""

    name: str
    """As in the schema: `stride_w`."""
    accessor: str
    """As in the generated code: `StrideW`."""
    is_list: bool
    members: Mapping[int, str]
    """The names of its numbers, if it is an enumeration."""


@functools.cache
def fields(table: type) -> tuple[Field, ...]:
    found = []
    for accessor, method in vars(table).items():
        if callable(method) and not _NO_FIELD.fullmatch(accessor):
            name = re.sub("(?<=.)(?=[A-Z])", "_", accessor).lower()
            is_list = hasattr(table, f"{accessor}AsNumpy")
            members = {} if is_list else _ENUMERATIONS.get(name, {})
            found.append(Field(name, accessor, is_list, members))
    return tuple(found)
