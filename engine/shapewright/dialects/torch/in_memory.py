"""An `ExportedProgram` in the form of the archive's JSON, so that one reader serves both.

torch's own serializer refuses some programs that run, such as those that round a symbolic float.
"""

from __future__ import annotations

import operator
from typing import Any, Final

import sympy
import torch
from torch.fx import Node
from torch.utils import _pytree

from shapewright.dialects.torch.records import DTYPES
from shapewright.dialects.torch.weights import Stored
from shapewright.errors import InputError

_CODES: Final = {name: code for code, name in DTYPES.items()}
_LITERALS: Final = {bool: "as_bool", int: "as_int", float: "as_float", str: "as_string"}
_NUMBERS: Final = {
    "as_sym_bool": (bool, torch.SymBool),
    "as_sym_int": (int, torch.SymInt),
    "as_sym_float": (float, torch.SymFloat),
}


def described(program: Any, value_limit: int) -> tuple[Any, Stored]:
    if not isinstance(program, torch.export.ExportedProgram):
        raise InputError(
            "this is a module, not a graph; pass `torch.export.export(model, example_inputs)`"
        )
    module = {
        "graph": _Graph(program.graph_module).body,
        "signature": {"input_specs": list(map(_spec, program.graph_signature.input_specs))},
        "module_call_graph": [{"signature": _signature(program.module_call_graph[0].signature)}],
    }
    ranges = {
        str(size): {"min_val": _limit(ends.lower), "max_val": _limit(ends.upper)}
        for size, ends in program.range_constraints.items()
    }
    constants = {
        name: tuple(tensor.flatten().tolist())
        for name, tensor in program.constants.items()
        if type(tensor) is torch.Tensor
        and tensor.dtype in (torch.int32, torch.int64, torch.bool)
        and not (tensor.is_meta or tensor.is_sparse)
        and tensor.numel() <= value_limit
    }
    places = {name: id(tensor) for name, tensor in program.state_dict.items()}
    whole = {"graph_module": module, "range_constraints": ranges}
    return whole | {"guards_code": program._guards_code}, Stored(constants, places)


def _spec(spec: Any) -> Any:
    role = spec.kind.name.lower().replace("constant_tensor", "tensor_constant")
    return {role: {f"{role}_name": spec.target}}


def _signature(signature: Any) -> Any:
    try:
        tree = _pytree.treespec_dumps(signature.in_spec)
    except (NotImplementedError, TypeError):
        return None  # An argument is of a class that has no serialized name.
    return {"in_spec": tree, "forward_arg_names": signature.forward_arg_names}


def _limit(end: Any) -> int | None:
    return int(end) if isinstance(end, sympy.Integer) else None


def _size(size: Any) -> Any:
    if isinstance(size, torch.SymInt):
        hint = {"as_int": int(size.node.hint)} if size.node.has_hint() else None
        return {"as_expr": {"expr_str": sympy.srepr(size.node.expr), "hint": hint}}
    return {"as_int": size}


def _code(dtype: Any) -> int:
    return _CODES.get(str(dtype).removeprefix("torch."), 0)


class _Graph:
    def __init__(self, module: Any) -> None:
        self._module = module
        self._values: dict[Node, Any] = {}
        self.body: Any = {"inputs": [], "nodes": [], "tensor_values": {}, "sym_int_values": {}}
        for node in module.graph.nodes:
            if node.op == "placeholder":
                self.body["inputs"].append(self._result(node, node.name, node.meta.get("val")))
            elif node.op == "output":
                self.body["outputs"] = [self._argument(node.args[0])]
            elif node.op == "call_function" and node.target is not operator.getitem:
                self.body["nodes"].append(self._node(node))

    def _node(self, node: Any) -> Any:
        target = node.target
        if isinstance(target, torch._ops.OpOverload):
            op, names = str(target), [each.name for each in target._schema.arguments]
        elif isinstance(target, torch._ops.HigherOrderOperator):
            op, names = f"higher_order.{target.name()}", []
        else:
            op, names = f"{target.__module__}.{target.__name__}", []
        pairs = [
            *zip([*names, *[""] * len(node.args)], node.args, strict=False),
            *node.kwargs.items(),
        ]
        inputs = [{"name": name, "arg": self._argument(value)} for name, value in pairs]
        value = node.meta.get("val")
        outputs = [] if value is None else [self._result(node, node.name, value)]
        return {
            "name": node.name,
            "target": op,
            "inputs": inputs,
            "outputs": outputs,
            "metadata": _metadata(node),
        }

    def _result(self, node: Any, name: str, value: Any) -> Any:
        """Records a value. `node` is the one that stands for it, if any does."""
        kind = next((kind for kind, types in _NUMBERS.items() if isinstance(value, types)), None)
        found: Any
        if isinstance(value, tuple | list):
            users = [u for u in node.users if u.target is operator.getitem] if node else []
            parts = {user.args[1] % len(value): user for user in reversed(users)}
            items = [
                self._result(parts.get(i), parts[i].name if i in parts else f"{name}_unused_{i}", x)
                for i, x in enumerate(value)
            ]
            self._values.update({user: items[user.args[1]] for user in users})
            found = {"as_arguments": items}
        elif isinstance(value, torch.Tensor):
            self.body["tensor_values"][name] = {
                "dtype": _code(value.dtype),
                "sizes": list(map(_size, value.shape)),
                "device": {"type": value.device.type},
            }
            found = {"as_tensor": {"name": name}}
        elif kind:
            if kind == "as_sym_int":
                self.body["sym_int_values"][name] = _size(value)
            found = {kind: {"as_name": name}}
        else:
            is_literal = value is None or isinstance(value, str)
            found = self._argument(value) if is_literal else {"as_custom_obj": {"name": name}}
        self._values[node] = found
        return found

    def _argument(self, value: Any) -> Any:
        if isinstance(value, Node) and value.op == "get_attr":
            value, name = operator.attrgetter(str(value.target))(self._module), value.name
            if isinstance(value, torch.fx.GraphModule):
                return {"as_graph": {"name": name, "graph": _Graph(value).body}}
        if isinstance(value, Node):
            return self._values.get(value, {"as_unknown": None})
        if isinstance(value, tuple | list):
            return {"as_arguments": list(map(self._argument, value))}
        if isinstance(value, torch.dtype):
            return {"as_scalar_type": _code(value)}
        kinds = {**_LITERALS, type(None): "as_none", complex: "as_complex"}
        return {kinds.get(type(value), "as_unknown"): value}


def _metadata(node: Any) -> dict[str, str]:
    modules = node.meta.get("nn_module_stack") or {}
    return {
        "nn_module_stack": ";".join(f"{k},{path},{kind}" for k, (path, kind) in modules.items())
    }
