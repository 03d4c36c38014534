"""The first draft of a rule: the op's signature, with nothing claimed of its outputs' shapes."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterator
from typing import Any, Final

from shapewright.errors import InputError
from shapewright.facts import UNKNOWN, Open
from shapewright.facts.dtypes import DTYPES
from shapewright.language.format import formatted
from shapewright.language.syntax.names import CONSTANTS, KINDS
from shapewright.language.syntax.parser import written
from shapewright.language.syntax.source import Source
from shapewright.report.usage import Usage
from shapewright.verify.definitions import Attribute, Definition, Parameter

_RESERVED: Final = frozenset({*CONSTANTS, "node", "_"})
_MAX_SHOWN: Final = 60


def skeleton(usage: Usage, definition: Definition | None, override: bool) -> str:
    """Without a `definition`, the signature is the one that the model shows."""
    domain, _, op = usage.op.rpartition(".") if usage.dialect.has_opsets else ("", "", usage.op)
    if not (_is_spellable(op) and domain.isprintable()):
        raise InputError(f"the op {usage.op!r} has a name that a rule cannot spell")
    draft = _Draft(definition or usage.definition())
    remarks = []
    if override:
        remarks.append("This replaces the shipped rule.")
    if definition is None:
        remarks.append(
            "The signature is what the model shows. The op may have more inputs, outputs and"
            " attributes, and defaults for them."
        )
        if len({port[0] for port in usage.ports if isinstance(port, tuple)}) > 1:
            remarks.append("The model names the outputs, but does not tell their order.")
    notes = ["Say what is known of each output, as in `y: T[n, *rest]`, and add examples."]
    notes += _notes(usage, draft) if definition is None else []
    since = f" since {definition.version}" if definition and definition.version else ""
    lines = [
        f"dialect {usage.dialect.name}",
        *([f"domain {_literal(domain)}"] if domain else []),
        "",
        *_comment(" ".join(remarks)),
        f"{'override ' * override}op {written(op)}({draft.taken()}){since} -> ({draft.given()}) {{",
        *[line for note in notes for line in _comment(note)],
        "}",
    ]
    return formatted(Source("the skeleton", "\n".join(lines)))


class _Draft:
    """Attributes and outputs keep their real names. The other names give way to them."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.attributes = {
            name: attribute
            for name, attribute in definition.attributes.items()
            if _is_spellable(name) and name not in _RESERVED
        }
        # An input may be named like a dtype, which it then hides.
        self.hidden = DTYPES & {port.name for port in definition.inputs}
        self.names = {*(_RESERVED - self.hidden), *self.attributes}
        self.dtypes: dict[str, str] = {}
        for port in (*definition.inputs, *definition.outputs):
            if port.type in self.attributes and not port.mixed:
                self.dtypes[port.type] = written(port.type)
        for port in definition.inputs:
            if port.type.isidentifier() and not (port.mixed or port.packed or port.type in DTYPES):
                self.dtypes[port.type] = self.dtypes.get(port.type) or self.fresh(port.type)

    def fresh(self, name: str) -> str:
        name = name if _is_spellable(name) else "x"
        while name in self.names:
            name += "_"
        self.names.add(name)
        return written(name)

    def taken(self) -> str:
        inputs = self.definition.inputs
        names = [self.fresh(port.name) for port in inputs]
        ports = []
        for name, port in zip(names, inputs, strict=True):
            pattern = self.dtype(port)
            if port.arity != "..." or port.packed:
                pattern += f"[*{self.fresh(port.name + '_shape')}]"
            ports.append(name + self.arity(port) + (pattern and f": {pattern}"))
        implied = {port.type for port in inputs if not port.mixed and port.arity != "..."}
        listed = [_attribute(a) for name, a in self.attributes.items() if name not in implied]
        return ", ".join(ports) + ("; " + ", ".join(listed) if listed else "")

    def given(self) -> str:
        ports, seen = [], set()
        for port in self.definition.outputs:
            name = port.name if _is_spellable(port.name) else "y"
            while name in seen:
                name += "_"
            seen.add(name)
            arity = self.arity(port) if port.arity == "..." else ""
            ports.append(f"{written(name)}{arity}: {self.dtype(port)}[*?]")
        return ", ".join(ports)

    def dtype(self, port: Parameter) -> str:
        if port.mixed or port.packed or port.type in self.hidden:
            return ""
        return port.type if port.type in DTYPES else self.dtypes.get(port.type, "")

    def arity(self, port: Parameter) -> str:
        if port.counter in self.attributes:
            return f"...({written(port.counter)})"
        if port.mixed and port.type in self.attributes:
            return f"...(len({written(port.type)}))"
        return "" if port.packed else port.arity


def _is_spellable(name: str) -> bool:
    return bool(name) and name.isprintable() and "`" not in name


def _attribute(attribute: Attribute) -> str:
    text = written(attribute.name)
    if attribute.kind in KINDS:
        domain = attribute.kind
        allowed = [_literal(choice) for choice in attribute.allowed]
        if domain == "string" and allowed and all(allowed):
            domain = " | ".join(map(str, allowed))
        elif domain == "int" and attribute.least is not None and not attribute.is_list:
            domain += f" >= {attribute.least}"
        text += f": [{domain}]" if attribute.is_list else f": {domain}"
    if attribute.required:
        return text
    return f"{text} = {_literal(attribute.default, attribute.kind == 'type') or 'none'}"


def _literal(value: Any, is_dtype: bool = False) -> str | None:
    """None for a value that the language cannot spell."""
    if type(value) is str:
        if is_dtype:
            return value if value in DTYPES else None
        escaped = value.replace("\\", "\\\\").replace('"', '\\"')
        return f'"{escaped}"' if value.isprintable() else None
    if type(value) is float:
        # Attributes are float32s, whose digits past the seventh are noise.
        return repr(float(f"{value:.7g}")) if math.isfinite(value) else None
    if type(value) is tuple:
        items = ["?" if item is UNKNOWN else _literal(item, is_dtype) for item in value]
        return f"[{', '.join(map(str, items))}]" if all(items) else None
    if type(value) is Open:
        return "[*?]"
    return str(value).lower() if type(value) in (int, bool) else None


def _notes(usage: Usage, draft: _Draft) -> Iterator[str]:
    for name, attribute in draft.definition.attributes.items():
        spelt = [_literal(value, attribute.kind == "type") for value in usage.values(name)]
        if name not in draft.attributes:
            yield f"The attribute {_shortened(ascii(name))} has a name that a rule cannot use."
        elif values := " or ".join(dict.fromkeys(filter(None, spelt))):
            yield f"In the model, {_shortened(name)} is {_shortened(values)}."


def _shortened(text: str) -> str:
    return text if len(text) <= _MAX_SHOWN else text[: _MAX_SHOWN - 3] + "..."


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(text, 96)]
