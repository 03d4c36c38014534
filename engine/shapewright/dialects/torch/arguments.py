"""The arguments and results of a node, as the schema's `Argument` spells them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Final, NamedTuple

from shapewright.dialects.torch.records import DTYPES, NUMBER_TYPES, text, whole
from shapewright.facts import UNKNOWN, Fact


class Value(NamedTuple):
    """One that a graph has by name. `kind` says whether it is a tensor, or which number."""

    name: str
    kind: str = "as_tensor"


class Subgraph(NamedTuple):
    name: str
    graph: Any


_LITERALS: Final[dict[str, Callable[[Any], Any]]] = {
    "as_none": lambda _: None,
    "as_int": whole,
    "as_float": float,  # Infinities and NaN are written as strings.
    "as_bool": bool,
    "as_string": text,
    "as_operator": text,
    "as_scalar_type": lambda code: DTYPES.get(code, UNKNOWN),
    "as_device": lambda device: text(device["type"]),
    "as_complex": lambda _: Fact("complex128", (), None, "number"),
    "as_tensor": lambda tensor: Value(text(tensor["name"])),
    "as_custom_obj": lambda handle: Value(text(handle["name"]), "as_custom_obj"),
    "as_graph": lambda body: Subgraph(text(body["name"]), body["graph"]),
}
_LISTS: Final = {
    **{f"as_{kind}s": f"as_{kind}" for kind in ("int", "float", "bool", "string", "tensor")},
    **{f"{kind}s": kind for kind in (*NUMBER_TYPES, "as_optional_tensor")},
    "as_nested_tensors": "as_tensors",
    "as_int_lists": "as_ints",
    "as_float_lists": "as_floats",
    "as_arguments": "as_argument",
}
"""The last has items of any kind. Only a program in memory has one."""

PYTHON_MODULES: Final = ("operator", "math", "builtins", "torch", "functorch")
"""Those of the functions that have no schema. Rules call their arguments `a` to `d`."""

POSITIONS: Final = {
    "cond": ("pred", "true_fn", "false_fn", "operands"),
    "while_loop": ("cond_fn", "body_fn", "carried_inputs", "additional_inputs"),
    "scan": ("combine_fn", "init", "xs", "additional_inputs"),
    "associative_scan": ("combine_fn", "xs", "additional_inputs"),
    "map_impl": ("f", "xs", "pos_args"),
    "invoke_subgraph": ("subgraph", "identifier", "*args"),
    "hints_wrapper": ("subgraph", "args", "kwargs"),
    "wrap_with_set_grad_enabled": ("enabled", "subgraph", "*args"),
    "wrap_with_autocast": ("device_type", "dtype", "enabled", "cache_enabled", "subgraph", "*args"),
    "flex_attention": ("query", "key", "value", "score_mod", "block_mask"),
}
"""A higher-order op has no schema, so the file leaves the names of its arguments out."""


def decoded(argument: Any) -> Any:
    """A literal, a `Value`, a `Subgraph`, or a tuple of those. What no rule can use is unknown."""
    ((kind, content),) = argument.items()
    return _decoded(kind, content)


def _decoded(kind: str, content: Any) -> Any:
    if kind in _LITERALS:
        return _LITERALS[kind](content)
    if kind in _LISTS:
        return tuple([_decoded(_LISTS[kind], item) for item in content])
    if kind in NUMBER_TYPES and "as_name" in content:
        return Value(text(content["as_name"]), kind)
    is_union = kind in NUMBER_TYPES or kind in ("as_optional_tensor", "as_argument")
    return decoded(content) if is_union else UNKNOWN


def flattened(item: Any) -> Iterator[Any]:
    if type(item) is tuple:
        for inner in item:
            yield from flattened(inner)
    else:
        yield item


def mapped(change: Callable[[Any], Any], item: Any) -> Any:
    """A decoded argument, with `change` applied to all that `flattened` would give."""
    return tuple([mapped(change, x) for x in item]) if type(item) is tuple else change(item)


def by_name(op: str, inputs: Any) -> dict[str, Any]:
    """A node's arguments. One that is None is left out, as its default means the same."""
    if op.partition(".")[0] in PYTHON_MODULES:
        return dict(zip("abcd", [decoded(each["arg"]) for each in inputs], strict=False))
    named = {text(each["name"]): decoded(each["arg"]) for each in inputs if each["name"]}
    unnamed = [decoded(each["arg"]) for each in inputs if not each["name"]]
    names = POSITIONS.get(op.removeprefix("higher_order."), ())
    found = {}
    for i, value in enumerate(unnamed):
        name = names[i] if i < len(names) else f"arg{i}"
        if name == "*args":
            found["args"] = tuple(flattened(tuple(unnamed[i:])))
            break
        found[name] = value
    return {name: value for name, value in (found | named).items() if value is not None}


def op_name(target: str) -> str:
    """`aten.add.Tensor`, `aten.relu` for the default overload, or `operator.add`."""
    name = text(target).removeprefix("torch.ops.").removesuffix(".default")
    name = name.replace("torch._functorch.predispatch.", "functorch.")
    return name[1:] if name.startswith("_operator.") else name
