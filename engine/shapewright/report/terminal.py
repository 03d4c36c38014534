"""Keeps text from a model or rule file from acting on the terminal."""

import re
from typing import Final

# Control characters other than tab and newline, the marks that reorder text, and lone surrogates.
_ACTIVE: Final = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with each character that a terminal would obey spelt as an escape."""
    return _ACTIVE.sub(lambda match: ascii(match.group())[1:-1], text)
