"""Runs Hypothesis outside a test: with no database, deadline or output."""

from __future__ import annotations

from collections.abc import Callable
from random import Random
from typing import Final, TypeVar

from hypothesis import Phase, Verbosity, find, settings
from hypothesis.errors import NoSuchExample
from hypothesis.strategies import SearchStrategy

T = TypeVar("T")

_SETTINGS: Final = settings(
    settings.get_profile("default"),
    database=None,
    deadline=None,
    phases=(Phase.generate, Phase.shrink),
    verbosity=Verbosity.quiet,
)


class Stop(BaseException):
    """Ends a search at once. Hypothesis would take an Exception for a failure to shrink."""


def search(values: SearchStrategy[T], test: Callable[[T], bool], seed: Random, tries: int) -> None:
    """Tests so many values, and from one that passes goes on to ever simpler ones that do."""

    def guarded(value: T) -> bool:
        try:
            return test(value)
        except Exception as error:
            raise Stop(error) from None

    try:
        find(values, guarded, settings=settings(_SETTINGS, max_examples=tries), random=seed)
    except (NoSuchExample, Stop) as end:
        if isinstance(end, Stop) and end.args:
            raise end.args[0] from None
