"""Finds dialects, by name or by what they can read.

The shipped ones are the sub-packages of `shapewright.dialects`. Others are entry points, which are
listed only when no shipped dialect answers: that takes a tenth of a whole command's time.
"""

from __future__ import annotations

import functools
import importlib
import os
from collections.abc import Callable, Mapping
from typing import Any, Final

from shapewright.errors import InputError, suggestion
from shapewright.facts import variants
from shapewright.graph.dialect import Dialect, Match

GROUP: Final = "shapewright.dialects"
"""Both the package of the shipped dialects and the entry point group of all others."""


def find(name: str) -> Dialect | None:
    """The installed dialect of this name, ready for use."""
    _declare_shipped()
    return _ready(name) if name in _shipped() or name in _plug_ins() else None


def require(name: str) -> Dialect:
    if dialect := find(name):
        return dialect
    known = names()
    raise InputError(
        f"{name!r} is not a dialect; they are {', '.join(known)}{suggestion(name, known)}"
    )


def named(name: str) -> Dialect:
    """The dialect that rules are written for. One that is not installed has only those rules."""
    return find(name) or Dialect(name)


def names() -> list[str]:
    """Those that are installed, the shipped ones first and by precedence."""
    shipped = sorted(_shipped(), key=lambda name: -_created(name).precedence)
    return list(dict.fromkeys([*shipped, *sorted(_plug_ins())]))


def best(match: Callable[[Dialect], Match]) -> Dialect | None:
    """The dialect that matches best. Of equals, one that the user installed wins."""
    matches = {name: match(_created(name)) for name in _shipped()}
    if max(matches.values()) < Match.NAME:
        matches = {name: match(_created(name)) for name in _plug_ins()} | matches
    name = max(matches, key=matches.__getitem__)
    return _ready(name) if matches[name] else None


@functools.cache
def _declare_shipped() -> None:
    """What a kind of variant does must not depend on which dialects a process has used."""
    for name in _shipped():
        variants.declare(_created(name).variant_kinds())


@functools.cache
def _ready(name: str) -> Dialect:
    _declare_shipped()
    dialect = _created(name)
    if name not in _shipped():
        variants.declare(dialect.variant_kinds())
    return dialect


@functools.cache
def _created(name: str) -> Dialect:
    if name in _shipped():
        dialect = importlib.import_module(f"{GROUP}.{name}").DIALECT
    else:
        try:
            dialect = _plug_ins()[name].load()
        except Exception as error:
            raise InputError(f"the plug-in for {name!r} cannot be loaded: {error}") from None
    if not isinstance(dialect, Dialect) or dialect.name != name:
        raise InputError(f"the plug-in for {name!r} must be a Dialect of that name")
    return dialect


@functools.cache
def _shipped() -> list[str]:
    entries = os.scandir(importlib.import_module(GROUP).__path__[0])
    return sorted(each.name for each in entries if os.path.isfile(f"{each.path}/__init__.py"))  # noqa: PTH113


@functools.cache
def _plug_ins() -> Mapping[str, Any]:
    from importlib.metadata import entry_points

    return {each.name: each for each in entry_points(group=GROUP)}
