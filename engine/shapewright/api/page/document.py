"""Puts the template, the style, the scripts and a model's data into one file."""

from __future__ import annotations

import base64
import hashlib
import json
from importlib.resources import files
from string import Template
from typing import Any, Final

STYLES: Final = ("base", "overview", "nodes", "narrow")
SCRIPTS: Final = (
    *("elements", "fractions", "terms", "model", "sizes", "outline"),
    *("widgets", "controls", "overview", "details", "tree", "main"),
)
"""They share one global scope, and each uses only those before it."""


def document(data: Any) -> bytes:
    """The browser runs and applies only the assets, which it knows by their hashes."""
    style = "\n".join(_asset(f"{name}.css") for name in STYLES)
    scripts = [_asset(f"{name}.js") for name in SCRIPTS]
    page = Template(_asset("page.html")).substitute(
        style=style,
        style_hash=_hash(style),
        scripts="\n".join(f"<script>{script}</script>" for script in scripts),
        script_hashes=" ".join(map(_hash, scripts)),
        # With no `<`, no name can end the element that holds the data.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )
    return page.encode()


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
