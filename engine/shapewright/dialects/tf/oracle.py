"""TensorFlow's CPU kernels. They run eagerly, which consults no shape function."""

from __future__ import annotations

import functools
import importlib.util
import os
import re
import sys
from collections.abc import Sequence
from typing import Any, Final

from shapewright.dialects.tf import confinement
from shapewright.dialects.tf.attributes import Attributes
from shapewright.dialects.tf.tensors import DTYPE_CODES, read_dtype
from shapewright.errors import InputError
from shapewright.facts import UNKNOWN, Fact, Open
from shapewright.verify.cases import MAX_SPELT, Case, Ran, Refused, Verdict
from shapewright.verify.definitions import Attribute, Definition, Parameter
from shapewright.verify.oracles.arrays import to_array, to_fact

_ENVIRONMENT: Final = {
    "TF_ENABLE_ONEDNN_OPTS": "0",
    "TF2_BEHAVIOR": "1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_NUM_INTEROP_THREADS": "1",
    "TF_NUM_INTRAOP_THREADS": "1",
    "CUDA_VISIBLE_DEVICES": "-1",
}
_HANDLES: Final = ("resource", "variant")
_DATA: Final = tuple(
    str(name) for name, code in DTYPE_CODES.items() if code <= 23 and name not in _HANDLES
)
_WRAPPING: Final = re.compile(
    r"^Graph execution.*?Node: 'y'\s*|\{\{.*?\}\}\s*|\s*\[Op:\w+\].*|\s*\[\[.*", re.DOTALL
)


class TensorFlowKernels:
    def __init__(self, libraries: Sequence[str]) -> None:
        for name, value in _ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        spec = importlib.util.find_spec("tensorflow")
        if spec is None:
            raise InputError(
                "verifying TensorFlow rules needs the extra `tf`: pip install tensorflow"
            )
        # The package's `__init__` builds the whole Python API, which is most of the import's cost.
        sys.modules["tensorflow"] = importlib.util.module_from_spec(spec)
        importlib.import_module("tensorflow.python.pywrap_tensorflow")
        from tensorflow.python import pywrap_tfe
        from tensorflow.python.eager import context, execute
        from tensorflow.python.framework import constant_op, dtypes, errors, kernels, load_library
        from tensorflow.python.framework import op_def_registry as registry

        self._native, self._contexts, self._execute = pywrap_tfe, context, execute
        self._constants, self._dtypes, self._errors = constant_op, dtypes, errors
        self._kernels, self._registry = kernels, registry
        for library in libraries:
            try:
                load_library.load_op_library(library)
            except (errors.OpError, OSError) as error:
                raise InputError(f"{library}: cannot load this library: {error}") from None

    @functools.cached_property
    def _context(self) -> Any:
        """Made on first use, since its threads would not survive a fork."""
        context = self._contexts.context()
        context.ensure_initialized()
        # Otherwise each call is wrapped in a graph, where shape functions may run.
        self._native.TFE_ContextSetRunEagerOpAsFunction(context._handle, False)
        return context

    def define(self, op: str, first: int, last: int) -> list[Definition]:
        proto = self._registry.get(op)
        if proto is None:
            return []
        registered = self._kernels.get_registered_kernels_for_op(op).kernel
        kernels = [k for k in registered if k.device_type in ("CPU", "DEFAULT") and not k.label]
        attributes = {attr.name: _attribute(attr, kernels) for attr in proto.attr}
        inputs, outputs = (
            tuple(_parameter(arg, attributes)._replace(mutable=arg.is_ref) for arg in args)
            for args in (proto.input_arg, proto.output_arg)
        )
        types = {
            p.type: attributes[p.type].allowed if p.type in attributes else (p.type,)
            for p in inputs + outputs
        }
        definition = Definition(op, None, inputs, outputs, attributes, types)
        return [definition._replace(obstacle=_obstacle(proto, definition, kernels))]

    def has_state(self, op: str) -> bool:
        """Graphs count too, so that `prepare` is called for them."""
        proto = self._registry.get(op)
        return proto is not None and (proto.is_stateful or _needs_graph(proto))

    def prepare(self, op: str) -> None:
        if (proto := self._registry.get(op)) and _needs_graph(proto):
            importlib.import_module("shapewright.dialects.tf.oracle_graph")

    def run(self, case: Case) -> Verdict:
        errors, definition = self._errors, case.definition
        proto = self._registry.get(definition.op)
        if escape := confinement.escape(case, proto.is_stateful):
            return Refused(escape, "unsupported")
        attrs = {n: self._attribute(definition.attributes[n], x) for n, x in case.attrs().items()}
        arrays = [self._array(fact) for _, fact in case.tensors()]
        try:
            if not _needs_graph(proto):
                return Ran(tuple(map(_fact, self._eagerly(case, attrs, arrays))))
            from shapewright.dialects.tf import oracle_graph

            results = oracle_graph.run(proto, case, attrs, arrays)
            return Ran(tuple(to_fact(array, str(read_dtype(code))) for code, array in results))
        except errors.OpError as error:
            lacking = isinstance(error, errors.UnimplementedError | errors.NotFoundError)
            message = _WRAPPING.sub("", error.message)
            if "resource using the wrong type" in message:
                return Refused("it takes a handle that is not a variable's", "absent")
            lacking = lacking or "OpKernel" in message
            return Refused(message, "unsupported" if lacking else "invalid")

    def _eagerly(self, case: Case, attrs: dict[str, Any], arrays: Sequence[Any]) -> Any:
        definition, context = case.definition, self._context
        stated = {name: a.default for name, a in definition.attributes.items()} | attrs
        count = sum(
            len(stated[p.type]) if p.mixed else stated[p.counter] if p.counter else 1
            for p in definition.outputs
        )
        inputs = []
        for array, ((i, _), fact) in zip(arrays, case.tensors(), strict=True):
            tensor = self._constants.convert_to_eager_tensor(array, context, self._dtype(fact))
            inputs.append(self._variable(tensor) if definition.inputs[i].held else tensor)
        flat = tuple(part for pair in attrs.items() for part in pair)
        op = definition.op.encode()
        return self._execute.execute(op, max(count, 0), inputs, flat, context) or ()

    def _variable(self, tensor: Any) -> Any:
        """A handle to a new variable, which lives as long as the handle does."""
        dtype = ("dtype", tensor.dtype.as_datatype_enum)
        attrs = (*dtype, "shape", None, "shared_name", self._contexts.anonymous_name())
        [handle] = self._execute.execute(b"VarHandleOp", 1, [], attrs, self._context)
        self._execute.execute(b"AssignVariableOp", 0, [handle, tensor], dtype, self._context)
        return handle

    def _dtype(self, fact: Fact) -> Any:
        return self._dtypes.as_dtype(DTYPE_CODES[fact.dtype])

    def _array(self, fact: Fact) -> Any:
        return to_array(fact, self._dtype(fact).as_numpy_dtype)

    def _attribute(self, attribute: Attribute, value: Any) -> Any:
        def convert(item: Any) -> Any:
            match attribute.kind:
                case "type":
                    return DTYPE_CODES[item]
                case "shape" if isinstance(item, Open):
                    return None
                case "shape":
                    return [-1 if size is UNKNOWN else size for size in item]
                case "tensor":
                    return self._array(item)
            return item

        return [convert(item) for item in value] if attribute.is_list else convert(value)


def _needs_graph(proto: Any) -> bool:
    return bool(
        proto.HasField("deprecation")
        or any(arg.is_ref for arg in proto.input_arg)
        or any(attr.type == "tensor" for attr in proto.attr)
    )


def _fact(tensor: Any) -> Fact:
    dtype, shape = str(read_dtype(tensor.dtype.as_datatype_enum)), tensor._shape_tuple()
    if dtype in _HANDLES or tensor._num_elements() > MAX_SPELT:
        return Fact(dtype, shape)
    return to_fact(tensor.numpy(), dtype)._replace(shape=shape)


def _attribute(attr: Any, kernels: Sequence[Any]) -> Attribute:
    read = Attributes(MAX_SPELT).value
    kind = attr.type.removeprefix("list(").removesuffix(")").replace("func", "function")
    allowed = read(attr.allowed_values) if attr.HasField("allowed_values") else ()
    if kind == "type":
        served = {dtype for kernel in kernels for dtype in _served(kernel, attr.name)}
        allowed = tuple(t for t in allowed or _DATA if t in served and t in _DATA) or allowed
    default = read(attr.default_value) if attr.HasField("default_value") else None
    least = attr.minimum if attr.has_minimum else None
    is_list = attr.type.startswith("list")
    return Attribute(attr.name, kind, is_list, default is None, default, allowed, least)


def _served(kernel: Any, attribute: str) -> Sequence[Any]:
    for constraint in kernel.constraint:
        if constraint.name == attribute:
            return [read_dtype(code) for code in constraint.allowed_values.list.type]
    return _DATA


def _parameter(arg: Any, attributes: dict[str, Attribute]) -> Parameter:
    dtype = arg.type_attr or arg.type_list_attr or str(read_dtype(arg.type))
    length = arg.number_attr or arg.type_list_attr
    if not length:
        return Parameter(arg.name, dtype)
    least = attributes[length].least or 0
    return Parameter(arg.name, dtype, "...", arg.number_attr, least, bool(arg.type_list_attr))


def _obstacle(proto: Any, definition: Definition, kernels: Sequence[Any]) -> str:
    if not kernels:
        return "it has no CPU kernel"
    if any(a.kind == "function" for a in definition.attributes.values()):
        return "it takes a function"
    if proto.is_distributed_communication:
        return "it communicates with other devices"
    if way := confinement.way_out(definition):
        return f"it would reach outside the process, through `{way}`"
    references = [arg for arg in (*proto.input_arg, *proto.output_arg) if arg.is_ref]
    if any(arg.type == DTYPE_CODES["string"] for arg in references):
        return "it works on a handle"
    if references and not any(arg.is_ref for arg in proto.input_arg):
        return "it makes a variable"
    supplied = definition.with_variables()
    for verb, parameters in (("takes", supplied.inputs), ("gives", definition.outputs)):
        for parameter in parameters:
            if not set(supplied.types[parameter.type]) & set(_DATA):
                return f"it {verb} a {'handle' if parameter.type == 'resource' else 'variant'}"
    return ""
