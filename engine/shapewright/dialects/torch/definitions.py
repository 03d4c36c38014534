"""What an op's schema says of it, for the generator of cases."""

from __future__ import annotations

import re
from typing import Any, Final

import torch

from shapewright.verify.definitions import Attribute, Definition, Parameter

FLOATS: Final = ("float32", "float64", "float16", "bfloat16")
DTYPES: Final = (*FLOATS, "int64", "int32", "int8", "uint8", "bool", "complex64", "complex128")

AUTOCAST: Final = Attribute("autocast", "type", allowed=("bfloat16", "float16"))
"""No argument of an op, but the state in which it runs."""

_KINDS: Final = {
    **dict.fromkeys(("int", "SymInt"), "int"),
    **{"float": "float", "bool": "bool", "str": "string", "ScalarType": "type"},
}
_SCALAR_KINDS: Final = {int: "int", float: "float", bool: "bool"}
_INDICES: Final = re.compile(
    r"index|indices|targets|zero_points|offsets|repeats|sorter|.*lengths|batch_sizes"
)
_ON_CLASSES: Final = re.compile(r"aten\.(nll|multi|multilabel)_(margin_)?loss")
_MASKS: Final = ("mask", "condition")


def definitions(op: str, overload: Any) -> list[Definition]:
    """One for each way to call it: with tensors of one dtype or of any, and each kind of number.

    Most kernels want one dtype, which random ones would seldom have.
    """
    schema = overload._schema
    if any(_parsed(each)[0] == "Storage" for each in schema.arguments):
        return [Definition(op, None, (), (), {}, {}, "it takes a storage")]
    takes_numbers = torch._C._should_allow_numbers_as_tensors(schema.name.partition("::")[2])
    ways = [(True, "int", False), (True, "float", False), (False, "float", False)]
    ways += [(False, "int", False), (False, "bool", False)]
    ways += [(False, kind, True) for kind in ("int", "float", "bool") if takes_numbers]
    found = [_definition(op, schema, *way) for way in ways]
    return [each for i, each in enumerate(found) if each not in found[:i]]


def _definition(op: str, schema: Any, is_tied: bool, scalar: str, is_wrapped: bool) -> Definition:
    inputs, attributes, types = [], {"autocast": AUTOCAST}, {}
    for argument in schema.arguments:
        name, (kind, is_list, is_optional) = argument.name, _parsed(argument)
        if kind == "Tensor" and is_wrapped and name in ("other", "src"):
            attributes[name] = Attribute(name, scalar, required=True)
        elif kind == "Tensor":
            key, types[key] = _type(op, name, is_tied)
            arity = "..." if is_list else "?" * is_optional
            inputs.append(Parameter(name, key, arity, mixed=is_list and not is_tied))
        elif kind in _KINDS or kind == "number":
            default = _default(argument, kind)
            attributes[name] = Attribute(
                name,
                _KINDS.get(kind) or _SCALAR_KINDS.get(type(default), scalar),
                is_list,
                required=not (argument.has_default_value() or is_optional),
                default=default,
                allowed=DTYPES if kind == "ScalarType" else (),
            )
    outputs = [
        Parameter(each.name or f"result{i or ''}", "", "..." * _parsed(each)[1])
        for i, each in enumerate(schema.returns)
    ]
    if len(inputs) == 1 and not inputs[0].arity:
        inputs, types = [inputs[0]._replace(type="T")], {"T": DTYPES}
    return Definition(op, None, tuple(inputs), tuple(outputs), attributes, types)


def _type(op: str, name: str, is_tied: bool) -> tuple[str, tuple[str, ...]]:
    if name == "offs":
        return f"type of {name}", ("int32",)
    if _INDICES.fullmatch(name) or (name == "target" and _ON_CLASSES.match(op)):
        return f"type of {name}", ("int64",) if is_tied else ("int64", "int32", "bool", "uint8")
    if name in _MASKS and is_tied:
        return f"type of {name}", ("bool",)
    return "T" if is_tied else f"type of {name}", DTYPES


def _parsed(argument: Any) -> tuple[str, bool, bool]:
    """The kind of its items, whether it is a list, and whether it may be None."""
    spelt = str(argument.real_type)
    return re.findall(r"\w+", spelt)[-1], "List[" in spelt, spelt.startswith("Optional[")


def _default(argument: Any, kind: str) -> Any:
    default = argument.default_value
    if kind == "ScalarType" and default is not None:
        return {4: "int64"}.get(default)
    if not isinstance(default, list):
        return default
    # `int[2] padding=0` is one number for all the axes.
    return tuple(default[:1] if argument.N and len(set(default)) == 1 else default)
