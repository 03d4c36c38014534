"""onnxruntime's CPU kernels, and ONNX's reference evaluator for the ops that have none.

A model has one node and declares no shape, so ONNX's own inference has nothing to go on.
"""

from __future__ import annotations

import collections
import re
import warnings
from collections.abc import Sequence
from typing import Any, Final

import numpy as np
import onnx
from onnx import helper, numpy_helper

from shapewright.errors import InputError
from shapewright.facts import UNKNOWN, Fact, Record
from shapewright.verify.cases import Case, Ran, Refused, Verdict, optional, sequence
from shapewright.verify.definitions import USUAL_DTYPES, Attribute, Definition, Parameter
from shapewright.verify.oracles.arrays import to_array, to_fact

_OLDEST: Final = 7
_IR_VERSION: Final = 10
_NUMPY_TYPES: Final = {
    "tensor(float)": "float32",
    "tensor(double)": "float64",
    **{f"tensor({name})": name for name in ("float16", "bool", "string")},
    **{f"tensor({u}int{n})": f"{u}int{n}" for u in ("", "u") for n in (8, 16, 32, 64)},
}
_KINDS: Final = {"graph": "function", "type_proto": "type", "sparse_tensor": "sparse tensor"}
_ARITIES: Final = {"Single": "", "Optional": "?", "Variadic": "..."}
_WRAPPING: Final = re.compile(
    r"^.*(Status Message: |\[\w+InferenceError\] |Error Message: )|^\[ONNXRuntimeError\] : \d+ : "
    r"|\S*/\w+\.(cc|h):\d+ ([^()]*\(.*?\)( const)?( \[with .*?\])? )?",
    re.DOTALL,
)


class OnnxKernels:
    def __init__(self, libraries: Sequence[str]) -> None:
        try:
            import onnxruntime
        except ImportError:
            raise InputError(
                "verifying ONNX rules needs the extra `ort`: pip install onnxruntime"
            ) from None
        if libraries:
            raise InputError("only TensorFlow's kernels can come from a library")
        self._runtime = onnxruntime
        onnxruntime.set_default_logger_severity(4)
        state = onnxruntime.capi.onnxruntime_pybind11_state
        self._kernels: dict[str, list[Any]] = collections.defaultdict(list)
        for kernel in state.get_all_opkernel_def():
            if kernel.provider == "CPUExecutionProvider":
                self._kernels[_qualified(kernel.domain, kernel.op_name)].append(kernel)
        self._schemas: dict[str, dict[int, Any]] = collections.defaultdict(dict)
        for schema in onnx.defs.get_all_schemas_with_history():
            self._schemas[_qualified(schema.domain, schema.name)][schema.since_version] = schema
        standard = set(self._schemas)
        for schema in state.get_all_operator_schema():
            op = _qualified(schema.domain, schema.name)
            if op not in standard or schema.since_version < min(self._schemas[op]):
                self._schemas[op][schema.since_version] = schema

    def define(self, op: str, first: int, last: int) -> list[Definition]:
        schemas = self._schemas.get(op, {})
        first = max(first, 1 if "." in op or last < _OLDEST else _OLDEST)
        found = []
        for version in sorted({first, *schemas}):
            since = max((v for v in schemas if v <= version), default=None)
            if since is not None and first <= version <= last:
                found.append(self._definition(op, version, schemas[since]))
        native = [d for d in found if self._served(op, d.version)]
        return native or found

    def _served(self, op: str, version: Any) -> list[Any]:
        since = max(v for v in self._schemas[op] if v <= version)
        ranges = [(k, *k.version_range) for k in self._kernels.get(op, ())]
        return [k for k, lo, hi in ranges if lo == since or lo <= version <= hi < 2**31 - 1]

    def _definition(self, op: str, version: int, schema: Any) -> Definition:
        kernels = self._served(op, version)
        stated = {c.type_param_str: c.allowed_type_strs for c in schema.type_constraints}
        inputs, outputs = (tuple(map(_parameter, ps)) for ps in (schema.inputs, schema.outputs))
        inputs = tuple(_packed(p, stated) for p in inputs)
        outputs = tuple(p._replace(wrapped=_all_are("optional", stated, p)) for p in outputs)
        types = {}
        for name, packed in [(parameter.type, parameter.packed) for parameter in inputs]:
            allowed = stated.get(name, [name])
            served = {t for k in kernels for t in k.type_constraints.get(name, allowed)}
            usable = [t for t in allowed if t in served or not kernels]
            usable = [t[len("seq(") : -1] for t in usable] if packed else usable
            types[name] = tuple(sorted({_NUMPY_TYPES[t] for t in usable if t in _NUMPY_TYPES}))
        attributes = {name: _attribute(a) for name, a in sorted(schema.attributes.items())}
        obstacle = ""
        if any(a.kind == "function" for a in attributes.values()):
            obstacle = "it takes a graph"
        elif lacking := [p for p in inputs if not types[p.type] and p.arity != "?"]:
            obstacle = f"its input `{lacking[0].name}` has no type that NumPy can supply"
        elif getattr(schema, "deprecated", False):
            obstacle = "it is deprecated"
        return Definition(op, version, inputs, outputs, attributes, types, obstacle)

    def has_state(self, op: str) -> bool:
        return False

    def prepare(self, op: str) -> None:
        pass

    def run(self, case: Case) -> Verdict:
        model, feeds = _model(case)
        options = self._runtime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.graph_optimization_level = self._runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 4
        options.enable_cpu_mem_arena = False
        session = None
        try:
            session = self._runtime.InferenceSession(
                model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
            )
            facts = map(_result, session.run(None, feeds), session.get_outputs())
            # onnxruntime hands back an optional as its bare item.
            wrapped = any(parameter.wrapped for parameter in case.definition.outputs)
            return Ran(tuple(map(optional, facts) if wrapped else facts))
        except Exception as error:
            text = str(error)
        if self._served(case.definition.op, case.definition.version):
            kind = "unsupported" if "NOT_IMPLEMENTED" in text else "invalid"
            return Refused(_WRAPPING.sub("", text), kind)
        verdict = _by_reference(model, feeds, text)
        # With a session, onnxruntime ran the op as a function of others, and refused these inputs.
        if session or _broadcasts_unchecked(case.definition):
            return verdict
        if isinstance(verdict, Ran) and _is_well_formed(model, feeds, verdict):
            return verdict._replace(lenient=False)
        return verdict


def _broadcasts_unchecked(definition: Definition) -> bool:
    """Before opset 7, neither the evaluator nor strict inference checks how operands broadcast."""
    is_early = "." not in definition.op and (definition.version or 0) < _OLDEST
    return is_early and (len(definition.inputs) > 1 or any(p.arity for p in definition.inputs))


def _by_reference(model: Any, feeds: dict[str, Any], refusal: str) -> Verdict:
    from onnx.reference import ReferenceEvaluator

    try:
        evaluator = ReferenceEvaluator(model)
    except NotImplementedError:
        lacking = "NOT_IMPLEMENTED" in refusal or "not a registered" in refusal
        if lacking and model.graph.node[0].op_type in refusal:
            return Refused("it has no CPU kernel", "absent")
        return Refused(_WRAPPING.sub("", refusal))
    except RuntimeError as error:
        if "No implementation" not in str(error):
            raise
        return Refused("it has no CPU kernel", "absent")
    with warnings.catch_warnings(action="ignore"):
        results: Any = evaluator.run(None, feeds)
    # NumPy widens to float64 of its own accord, so that dtype is no evidence.
    facts = [_fact(result) for result in results]
    facts = [Fact(UNKNOWN, f.shape) if f and f.dtype == "float64" else f for f in facts]
    return Ran(tuple(facts), lenient=True)


def _is_well_formed(model: Any, feeds: dict[str, Any], ran: Ran) -> bool:
    """Whether ONNX's strict inference takes these inputs, and agrees with the results' shapes."""
    if any(isinstance(feed, list) for feed in feeds.values()):
        return False
    graph = model.graph
    del graph.input[:]
    graph.initializer.extend(numpy_helper.from_array(feed, name) for name, feed in feeds.items())
    try:
        inferred = onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)
    except (onnx.shape_inference.InferenceError, ValueError):
        return False
    shapes = [output.type.tensor_type.shape.dim for output in inferred.graph.output]
    stated = [tuple(d.dim_value if d.HasField("dim_value") else None for d in s) for s in shapes]
    return all(
        fact and fact.shape == shape for fact, shape in zip(ran.outputs, stated, strict=True)
    )


def _result(result: Any, output: Any) -> Any:
    """A dtype that NumPy lacks comes back as bytes."""
    is_disguised = output.type.startswith("tensor(") and output.type not in _NUMPY_TYPES
    return Fact(UNKNOWN, result.shape) if is_disguised and result is not None else _fact(result)


def _fact(result: Any) -> Any:
    if result is None:
        return None
    if isinstance(result, list):
        return sequence(tuple(map(_fact, result)))
    if isinstance(result, dict):
        return _map(result)
    return to_fact(result)


def _map(result: dict[Any, float]) -> Fact:
    """onnxruntime hands back Python's numbers, which do not tell the dtype of the items."""
    key = {int: "int64", str: "string"}.get(type(next(iter(result), None)), UNKNOWN)
    return Fact("variant", (), None, Record({"kind": "map", "key": key, "item": Fact(UNKNOWN, ())}))


def _qualified(domain: str, name: str) -> str:
    return f"{domain}.{name}" if domain else name


def _parameter(formal: Any) -> Parameter:
    ours = hasattr(formal, "type_str")
    name, homogeneous = (
        (formal.type_str, formal.is_homogeneous) if ours else (formal.typeStr, formal.isHomogeneous)
    )
    arity = _ARITIES[formal.option.name]
    return Parameter(formal.name, name, arity, mixed=arity == "..." and not homogeneous)


def _all_are(kind: str, types: dict[str, Any], parameter: Parameter) -> bool:
    return all(name.startswith(f"{kind}(") for name in types.get(parameter.type, [parameter.type]))


def _packed(parameter: Parameter, types: dict[str, Any]) -> Parameter:
    if parameter.arity or not _all_are("seq", types, parameter):
        return parameter
    return parameter._replace(arity="...", least=0, packed=True)


def _attribute(attribute: Any) -> Attribute:
    plural = attribute.type.name.lower()
    kind = plural.removesuffix("s")
    proto = getattr(attribute, "default_value", None)
    if proto is None:
        proto = onnx.AttributeProto.FromString(attribute._default_value)
    default = helper.get_attribute_value(proto) if proto.type else None
    items = default if isinstance(default, list) else [default]
    items = [item.decode() if isinstance(item, bytes) else item for item in items]
    default = tuple(items) if isinstance(default, list) else items[0]
    name, allowed = attribute.name, USUAL_DTYPES if kind == "type_proto" else ()
    return Attribute(
        name, _KINDS.get(kind, kind), kind != plural, attribute.required, default, allowed
    )


def _model(case: Case) -> tuple[Any, dict[str, Any]]:
    definition, inputs = case.definition, case.inputs()
    domain, _, op = definition.op.rpartition(".")
    names = ["" if fact is None else f"x{i}" for i, fact in enumerate(inputs)]
    feeds = {name: _feed(fact) for name, fact in zip(names, inputs, strict=True) if name}
    outputs = [f"y{i}" for i in range(case.outputs or 1)]
    node = helper.make_node(op, names, outputs, domain=domain)
    for name, value in case.settings.items():
        node.attribute.append(_setting(definition.attributes[name], value))
    declared = [_declared(name, feed) for name, feed in feeds.items()]
    graph = helper.make_graph([node], op, declared, [onnx.ValueInfoProto(name=y) for y in outputs])
    opsets = [
        helper.make_opsetid(d, v) for d, v in {"": 21, domain: definition.version or 1}.items()
    ]
    return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION), feeds


def _feed(fact: Any) -> Any:
    if fact.contents is UNKNOWN:
        return to_array(fact)
    held = fact.contents
    return list(map(to_array, held["item"].contents)) if held["length"] else []


def _declared(name: str, feed: Any) -> Any:
    if not isinstance(feed, list):
        return helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(feed.dtype), None
        )
    code = helper.np_dtype_to_tensor_dtype(feed[0].dtype) if feed else onnx.TensorProto.FLOAT
    return helper.make_tensor_sequence_value_info(name, code, None)


def _setting(attribute: Attribute, value: Any) -> Any:
    if attribute.kind == "type":
        code = helper.np_dtype_to_tensor_dtype(np.dtype(value))
        return helper.make_attribute(attribute.name, helper.make_tensor_type_proto(code, None))
    items = list(value) if attribute.is_list else [value]
    if attribute.kind == "tensor":
        items = [numpy_helper.from_array(to_array(item)) for item in items]
    elif attribute.kind in ("int", "float"):
        items = list(map(int if attribute.kind == "int" else float, items))
    kind = getattr(onnx.AttributeProto, attribute.kind.upper() + "S" * attribute.is_list)
    value = items if attribute.is_list else items[0]
    return helper.make_attribute(attribute.name, value, attr_type=kind)
