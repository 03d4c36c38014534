"""ONNX's own text syntax (`.onnxtxt`), through the parser of the onnx package."""

import re
from itertools import accumulate
from typing import Any, Final

from google.protobuf.message import DecodeError
from onnx import parser

from shapewright.errors import InputError

_MAX_BRACKETS: Final = 128
_TOKEN: Final = re.compile(r'"(?:[^"\\]|\\.)*+"?|#.*|[(){}]')
_DEPTH_CHANGE: Final = {"(": 1, "{": 1, ")": -1, "}": -1}


def parse_model(source: str) -> Any:
    # The parser recurses in native code, where running out of stack ends the process.
    depths = accumulate(_DEPTH_CHANGE.get(token, 0) for token in _TOKEN.findall(source))
    if max(depths, default=0) > _MAX_BRACKETS:
        raise InputError(f"brackets are nested more than {_MAX_BRACKETS} deep")
    try:
        return parser.parse_model(source)
    except (parser.ParseError, DecodeError, ValueError, IndexError, RuntimeError) as error:
        (cause, *_) = (*error.args, "")
        words = (cause.decode(errors="replace") if isinstance(cause, bytes) else str(cause)).split()
        raise InputError(f"not valid ONNX text: {' '.join(words)[:300]}") from None
