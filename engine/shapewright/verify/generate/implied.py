"""The definition that a rule implies, for a kernel that has none of its own."""

from __future__ import annotations

from typing import Any

from shapewright.facts.dtypes import DTYPES
from shapewright.language import syntax as s
from shapewright.language.syntax.names import KINDS
from shapewright.verify.definitions import USUAL_DTYPES, Attribute, Definition, Parameter


def definition_of(rule: s.Rule, op: str) -> Definition:
    attributes = {each.name: _attribute_of(each) for each in rule.attributes}
    types: dict[str, tuple[str, ...]] = {}
    inputs = []
    for port in rule.inputs:
        name = port.dtype.name if isinstance(port.dtype, s.Name) else f"type of {port.name}"
        unnamed = ("int64",) if port.value else ("float32",) if not port.dtype else USUAL_DTYPES
        stated = attributes[name].allowed if name in attributes else ()
        types.setdefault(name, (name,) if name in DTYPES else stated or unnamed)
        inputs.append(Parameter(port.name, name, port.arity))
    outputs = tuple(Parameter(port.name, "", port.arity) for port in rule.outputs)
    return Definition(op, None, tuple(inputs), outputs, attributes, types)


def _attribute_of(attribute: s.Attribute) -> Attribute:
    """Always required, so that the function needs no defaults of its own."""
    shown: Any = attribute.choices or (attribute.default,)
    is_list = isinstance(shown[0], s.ListKind | s.ListOf)
    shown = (shown[0][0] if is_list else shown) or (None,)
    kind = "int"
    match shown[0]:
        case s.Literal(value):
            kind = {str: "string", int: "int", float: "float"}[type(value)]
        case s.Name("true" | "false"):
            kind = "bool"
        case s.Kind(name) if name in KINDS and len(shown) == 1:
            kind = name
        case s.Kind(name) | s.Name(name) if name in DTYPES:
            kind = "type"
    allowed: tuple[Any, ...] = tuple(
        c.name for c in shown if isinstance(c, s.Kind) and c.name in DTYPES
    )
    allowed = (allowed or USUAL_DTYPES) if kind == "type" else ()
    if isinstance(shown[0], s.Literal) and attribute.choices:
        allowed = tuple(c.value for c in shown if isinstance(c, s.Literal))
    return Attribute(attribute.name, kind, is_list, required=True, allowed=allowed)
