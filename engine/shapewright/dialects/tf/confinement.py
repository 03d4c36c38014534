"""Keeps TensorFlow's kernels off the network, and their files inside the scratch folder.

A definition does not say what a string is for, so this goes by names and by the text.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, Final

from shapewright.verify.cases import Case
from shapewright.verify.definitions import Definition
from shapewright.verify.oracles.arrays import as_stored

_OUTWARD: Final = re.compile(
    r"(^|_)(address(es)?|(url|uri|host|hostname|server|endpoint|command|program)s?)$"
)
_OUTSIDE: Final = re.compile(rb"^[/~]|(^|/)\.\.(/|$)")


def way_out(definition: Definition) -> str:
    """A string that every call must give, and that names a peer or a program. Or else ""."""
    names = [p.name for p in definition.inputs if p.type == "string"]
    names += [a.name for a in definition.attributes.values() if a.kind == "string" and a.required]
    return next(filter(_OUTWARD.search, names), "")


def escape(case: Case, may_write: bool) -> str:
    """Why the case must not run, if it must not."""
    for name, text in _texts(case):
        if b"://" in text or (text and _OUTWARD.search(name)):
            return f"`{name}` may name something outside the process"
        if may_write and _OUTSIDE.search(text):
            return f"`{name}` may name a file outside the scratch folder"
    return ""


def _texts(case: Case) -> Iterator[tuple[str, bytes]]:
    named: list[tuple[str, Any]] = list(case.settings.items())
    named += [(case.definition.inputs[i].name, fact.value) for (i, _), fact in case.tensors()]
    for name, value in named:
        for item in value if type(value) is tuple else (value,):
            if type(item) is str:
                yield name, item.encode(errors="replace")
                if type(data := as_stored(item)) is bytes:
                    yield name, data
