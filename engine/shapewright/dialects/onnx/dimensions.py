"""The sizes that the `dim_param` names of a model's inputs stand for."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from keyword import iskeyword
from typing import Any, Final

from shapewright.dialects.onnx.schema import checked_text
from shapewright.errors import InputError
from shapewright.facts import UNKNOWN, Axis
from shapewright.sizes import Size, parse_size, symbol

# What exporters write for "any size". Two such axes need not be equal.
_NO_NAME: Final = re.compile(r"\W*|\s*(-\d+|None)\s*")
# A hyphen without spaces joins words; reading it as a minus would invent a relation.
_OPERATOR: Final = re.compile(r"[+*%]|//|\s-\s|\b(min|max|floor|ceil|round|isqrt)\(|\sif\s")
_RESERVED: Final = ("min", "max")


class Dimensions:
    """Gives each name in the inputs' shapes its own symbol, and reads formulas over them."""

    def __init__(self, inputs: Iterable[Any]) -> None:
        self._symbols: dict[str, Size] = {}
        self._sizes: dict[str, Axis] = {}
        self._formulas: set[str] = set()
        self.spellings: dict[str, str] = {}
        """The names that had to be changed, by the identifier that each became."""
        texts = dict.fromkeys(text for each in inputs for text in _dim_params(each.type))
        # Identifiers and formulas come first, so that only other names ever get a suffix.
        odd = [text for text in texts if not self._read(text)]
        for text in odd:
            identifier = self._fresh(_identifier(text))
            self.spellings[identifier] = text
            self._sizes[text] = self._declare(identifier)

    def size(self, text: str) -> Axis:
        """What `text` means anywhere in the model: unknown, unless it is made of input sizes."""
        if text not in self._sizes:
            self._sizes[text] = self._derived(text) if isinstance(text, str) else UNKNOWN
        return self._sizes[text]

    def declared(self, text: str) -> Axis:
        """What `text` means on an input. No runtime checks a formula, so it binds nothing."""
        return UNKNOWN if text in self._formulas else self.size(text)

    def has_formula(self, value_info: Any) -> bool:
        """Whether an input's type is also an annotation, to be checked like any other."""
        formulas = self._formulas
        return bool(formulas) and not formulas.isdisjoint(_dim_params(value_info.type))

    def _read(self, text: str) -> bool:
        if _NO_NAME.fullmatch(text):
            self._sizes[text] = UNKNOWN
        elif _identifier(text) == text:
            self._sizes[text] = self._declare(text)
        elif _is_formula(text):
            self._formulas.add(text)
            self._sizes[text] = parse_size(text, self._declare)
        return text in self._sizes

    def _declare(self, identifier: str) -> Size:
        return self._symbols.setdefault(identifier, symbol(identifier))

    def _fresh(self, stem: str) -> str:
        identifier, number = stem, 1
        while identifier in self._symbols:
            number += 1
            identifier = f"{stem}_{number}"
        return identifier

    def _derived(self, text: str) -> Axis:
        try:
            return parse_size(text, self._declared) if _OPERATOR.search(text) else UNKNOWN
        except InputError:
            return UNKNOWN

    def _declared(self, identifier: str) -> Size:
        if identifier not in self._symbols:
            raise InputError(f"no input has a size named {identifier!r}")
        return self._symbols[identifier]


def _dim_params(proto: Any) -> Iterator[str]:
    while proto.HasField("optional_type"):
        proto = proto.optional_type.elem_type
    for tensor in (proto.tensor_type, proto.sparse_tensor_type):
        yield from [checked_text(dim.dim_param) for dim in tensor.shape.dim[:]]


def _is_formula(text: str) -> bool:
    if not _OPERATOR.search(text):
        return False
    try:
        size = parse_size(text, symbol)
    except InputError:
        return False
    return not isinstance(size, int) or size >= 0


def _identifier(text: str) -> str:
    """The Python identifier nearest to `text`, which is `text` itself if that will do."""
    # Python reads identifiers in this normal form, and formulas in the output are Python.
    name = unicodedata.normalize("NFKC", text)
    if not name.isidentifier():
        words = "".join(each if f"_{each}".isidentifier() else " " for each in name).split()
        name = "_".join(words)
    if not name.isidentifier():
        name = f"dim_{name}"
    return f"{name}_" if iskeyword(name) or name in _RESERVED else name
