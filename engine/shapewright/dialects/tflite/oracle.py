"""LiteRT's CPU kernels, with no delegate. Each call is a model of one op."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, Final

import numpy as np

from shapewright.dialects.tflite import schema
from shapewright.dialects.tflite.graphs import KEEP_OUTPUT_SHAPE
from shapewright.dialects.tflite.operators import OPERATORS, TYPES, Operator
from shapewright.dialects.tflite.options import field_value
from shapewright.errors import InputError
from shapewright.facts import Fact
from shapewright.verify.cases import MAX_SPELT, Case, Ran, Refused, Verdict
from shapewright.verify.definitions import Attribute, Definition, Parameter
from shapewright.verify.oracles.arrays import to_array, to_fact
from shapewright.verify.oracles.kernels import Kernels

_KINDS: Final = {bool: "bool", int: "int", float: "float", str: "string"}
_COUNTS: Final = ("num", "num_splits")
"""The options that give the length of a list of outputs."""

_COUNTS_ITS_INPUTS: Final = frozenset(
    {"RESHAPE", "PADV2", "LSH_PROJECTION", "TRANSPOSE_CONV", "DEPTHWISE_CONV_2D"}
    | {"CONV_3D", "CONV_3D_TRANSPOSE"}
)
"""The ops whose last input must be left out, rather than marked as absent."""

_REDUCTIONS: Final = {
    "STABLEHLO_SCATTER": "update_computation_subgraph_index",
    "STABLEHLO_REDUCE_WINDOW": "body_subgraph_index",
}
"""The ops whose subgraph only combines two elements, so that a sum can stand for any."""

_TABLE_TYPES: Final = {"key_dtype": "string", "value_dtype": "int64"}
_EMPTY_TABLE: Final = b"\x04\0\x04\0\x04\0\0\0"
_UNSUPPORTED: Final = re.compile(r"(?i)not (currently |yet )?supported|unsupported|only supports?")
_WRAPPING: Final = re.compile(r"\S*/\w+\.(cc|h):\d+ |Node number \d+ .*", re.DOTALL)


class LiteRtKernels(Kernels):
    def __init__(self, libraries: Sequence[str]) -> None:
        try:
            from shapewright.dialects.tflite import building
        except ImportError:
            raise InputError(
                "verifying TFLite rules needs the extra `litert`: pip install ai-edge-litert"
            ) from None
        if libraries:
            raise InputError("only the kernels that LiteRT ships can be run, and none of a library")
        self._builder = building.ModelBuilder

    def define(self, op: str, first: int, last: int) -> list[Definition]:
        if op not in OPERATORS:
            return []
        operator = OPERATORS[op]
        inputs, _, outputs = (side.split() for side in operator.signature.partition("->"))
        attributes = {each.name: each for each in _attributes(op, operator)}
        types = {port[0]: TYPES[port[0]] for port in inputs}
        obstacle = "" if operator.signature else "it calls a subgraph"
        ports = _parameters(inputs, "x"), _parameters(outputs, "y")
        return [Definition(op, None, *ports, attributes, types, obstacle)]

    def run(self, case: Case) -> Verdict:
        """Some kernels want their indices and sizes stored in the file, and some want them fed."""
        verdict = self._run(case, stores_integers=True)
        if isinstance(verdict, Refused) and any(_is_index(x) for _, x in case.tensors()):
            fed = self._run(case, stores_integers=False)
            return fed if isinstance(fed, Ran) else verdict
        return verdict

    def _run(self, case: Case, stores_integers: bool) -> Verdict:
        definition, builder = case.definition, self._builder()
        options = {name: each.default for name, each in definition.attributes.items()}
        options = {k: v for k, v in (options | case.attrs()).items() if v is not None}
        # An output is a scalar until its kernel resizes it.
        shape = options.get("output_shape", ())
        if min(shape, default=0) < 0:
            return Refused("a stored shape has no negative size", "unsupported")
        graph, feeds = builder.subgraph(), dict[int, Any]()
        inputs = _inputs(graph, case, feeds, stores_integers)
        outputs = [graph.tensor(dtype) for dtype in _output_dtypes(case, options)]
        if definition.op in KEEP_OUTPUT_SHAPE:
            for index in outputs:
                graph.table.tensors[index].shape = case.groups[0][0].shape
            graph.table.tensors[outputs[-1]].shape = shape
        if name := _REDUCTIONS.get(definition.op):
            options[name] = _sum(builder, case.groups[0][0].dtype)
        graph.add(definition.op, inputs, outputs, **options)
        graph.table.outputs = outputs
        try:
            running = interpreter(builder.serialized())
            running.allocate_tensors()
            for index, array in feeds.items():
                if array.size:
                    running.set_tensor(index, array)
            running.invoke()
        except (RuntimeError, ValueError) as error:
            message = _WRAPPING.sub("", str(error))
            return Refused(message, "unsupported" if _UNSUPPORTED.search(message) else "invalid")
        details = running.get_output_details()
        if any(size < 0 for each in details for size in each["shape"]):
            return Refused("an output has a negative size")
        dtypes = (schema.DTYPES[graph.table.tensors[index].type] for index in outputs)
        return Ran(tuple([_result(running, *each) for each in zip(details, dtypes, strict=True)]))


def _inputs(graph: Any, case: Case, feeds: dict[int, Any], stores_integers: bool) -> list[Any]:
    """Adds the tensors that the op reads, and puts the data of those that are fed in `feeds`."""

    def tensor(parameter: Parameter, fact: Any) -> Any:
        if parameter.name.startswith("state"):
            return graph.state(fact.dtype, fact.shape)
        if fact.dtype == "resource":
            return _table(graph, fact.shape, is_filled=op != "HASHTABLE_IMPORT")
        if op == "DENSIFY":
            return graph.sparse_constant(to_array(fact))
        if stores_integers and _is_index(fact):
            return graph.constant(to_array(fact))
        feeds[index := graph.input(fact.dtype, fact.shape)] = to_array(fact)
        return index

    op, inputs = case.definition.op, list[Any]()
    for parameter, group in zip(case.definition.inputs, case.groups, strict=True):
        inputs += [None] * (not group and parameter.arity == "?")
        members = [tensor(parameter, fact) for fact in group]
        inputs += [_variable(graph, each) for each in members] if parameter.held else members
    while inputs and inputs[-1] is None and op in _COUNTS_ITS_INPUTS:
        inputs.pop()
    return inputs


def _variable(graph: Any, value: int) -> Any:
    graph.add("VAR_HANDLE", [], [handle := graph.tensor("resource")], shared_name="variable")
    graph.add("ASSIGN_VARIABLE", [handle, value], [])
    return handle


def _table(graph: Any, shape: Sequence[int], is_filled: bool) -> Any:
    if shape != (1,):
        raise ValueError("a table's handle has the shape [1]")
    graph.add("HASHTABLE", [], [handle := graph.tensor("resource")], **_TABLE_TYPES)
    if is_filled:
        entries = [handle, graph.strings([b"key"]), graph.constant(np.ones(1, "int64"))]
        graph.add("HASHTABLE_IMPORT", entries, [])
    return handle


def _sum(builder: Any, dtype: Any) -> Any:
    """The index of a new subgraph that adds two scalars."""
    body = builder.subgraph()
    body.table.outputs = [body.tensor(dtype)]
    body.add("STABLEHLO_ADD", [body.input(dtype, ()), body.input(dtype, ())], body.table.outputs)
    return body.index


def interpreter(model: bytes, keeps_tensors: bool = False) -> Any:
    from ai_edge_litert import interpreter as runtime

    is_generative = b"odml." in model
    return runtime.InterpreterWithCustomOps(
        custom_op_registerers=[_register_generative_ops] * is_generative,
        model_content=model,
        num_threads=1,
        experimental_op_resolver_type=runtime.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        experimental_preserve_all_tensors=keeps_tensors,
    )


def _register_generative_ops(resolver: int) -> None:
    from ai_edge_litert import pywrap_genai_ops

    pywrap_genai_ops.GenAIOpsRegisterer(resolver)


def _is_index(fact: Any) -> bool:
    return fact.dtype in TYPES["J"] and 0 not in fact.shape


def _parameters(ports: Sequence[str], stem: str) -> tuple[Parameter, ...]:
    """The schema does not name an op's tensors, so they are numbered."""
    parts = (re.split(r"(?=[?!.]|$)", port, maxsplit=1) for port in ports)
    return tuple(
        Parameter(f"{'state' if mark == '!' else stem}{i}", kind, mark.strip("!"), held=kind == "V")
        for i, (kind, mark) in enumerate(parts)
    )


def _attributes(op: str, operator: Operator) -> Iterator[Attribute]:
    for name, sample in operator.custom_options.items():
        yield Attribute(name, _KINDS.get(type(sample), "int"), type(sample) is tuple, True)
    if "output_dtype" in operator.signature:
        yield Attribute("output_dtype", "type", required=True, allowed=TYPES["T"])
    if op in KEEP_OUTPUT_SHAPE:
        yield Attribute("output_shape", "int", is_list=True, required=True)
    if op == "READ_VARIABLE":
        yield Attribute("output_dtype", "type", required=True, allowed=TYPES["V"])
        yield Attribute("output_signature", "shape", required=True)
    if operator.options:
        defaults = operator.options()
        defaults.Init(_EMPTY_TABLE, 4)
        for field in schema.fields(operator.options):
            if field.name != _REDUCTIONS.get(op):
                yield _attribute(field, field_value(defaults, field))


def _attribute(field: schema.Field, default: Any) -> Attribute:
    """The schema's default is often of no use, as a stride of 0, so a rule need not repeat it."""
    name = field.name
    if "_subgraph_ind" in name:
        return Attribute(name.replace("_index", "").replace("_indices", "s"), "function")
    if field.members is schema.DTYPES:
        allowed = (_TABLE_TYPES[name],) if name in _TABLE_TYPES else TYPES["J"]
        return Attribute(name, "type", required=name != "quantized_bias_type", allowed=allowed)
    if field.is_list:
        return Attribute(name, "float" if name == "boundaries" else "int", is_list=True)
    stated = None if default == 0 and type(default) is int else default
    return Attribute(
        name, _KINDS[type(default)], default=stated, allowed=(*field.members.values(),)
    )


def _output_dtypes(case: Case, options: dict[str, Any]) -> Iterator[str]:
    inputs = case.definition.inputs
    dtypes = {inputs[i].type: fact.dtype for (i, _), fact in case.tensors()}
    for parameter in case.definition.outputs:
        kind = parameter.type
        dtype = options.get(kind) or dtypes.get(kind) or TYPES[kind][0]
        if parameter.arity == "...":
            yield from [dtype] * min(max(options.get(name, 0) for name in _COUNTS), 64)
        elif not (parameter.arity and options["merge_outputs"]):
            yield dtype


def _result(running: Any, details: Any, stated: str) -> Fact:
    shape = tuple(details["shape"].tolist())
    if stated == "resource":
        return Fact(stated, shape)
    if 0 < math.prod(shape) <= MAX_SPELT:
        return to_fact(running.get_tensor(details["index"]))
    return to_fact(np.zeros(0, details["dtype"]))._replace(shape=shape, value=None)
