"""The qualified names of ops, and the opset that each is used in."""

from collections.abc import Iterable, Mapping
from typing import Any

from shapewright.dialects.onnx.schema import checked_text
from shapewright.errors import InputError


def qualified(domain: str, op_type: str, overload: str) -> str:
    """`Conv`, `com.microsoft.Attention`, or `local.Block:2` for an overload of a function."""
    domain, op_type, overload = map(checked_text, (_canonical(domain), op_type, overload))
    if not op_type:
        raise InputError("a node or a function has no op type")
    name = f"{domain}.{op_type}" if domain else op_type
    return f"{name}:{overload}" if overload else name


def _canonical(domain: str) -> str:
    return "" if domain == "ai.onnx" else domain


class Operators(dict[tuple[str, str, str], tuple[str, int | None]]):
    """From a node's domain, op type and overload to its op and version."""

    def __init__(self, imports: Iterable[Any], inherited: Mapping[str, int]) -> None:
        super().__init__()
        # Of two imports of one domain, the highest counts.
        ascending = sorted(
            (each.version, _canonical(checked_text(each.domain))) for each in imports
        )
        self.opsets = {**inherited, **{domain: version for version, domain in ascending}}

    def __missing__(self, key: tuple[str, str, str]) -> tuple[str, int | None]:
        self[key] = found = (qualified(*key), self.opsets.get(_canonical(key[0])))
        return found
