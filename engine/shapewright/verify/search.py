"""Lets hypothesis make the choices of a test, and shrink those on which it fails."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from random import Random
from typing import Final

from hypothesis import Phase, Verbosity, find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample

from shapewright.verify.check.properties import Flaw
from shapewright.verify.choices import Choices

_SOURCES: Final = st.randoms(use_true_random=False)
_SETTINGS: Final = settings(
    settings.get_profile("default"),
    database=None,
    deadline=None,
    phases=(Phase.generate, Phase.shrink),
    verbosity=Verbosity.quiet,
)


class _Stop(BaseException):
    """Passes through hypothesis, which would take an Exception for a failure to shrink."""


def search(
    test: Callable[[Choices], Flaw | None],
    is_done: Callable[[], bool],
    seed: Random,
    tries: int,
    max_shrinks: int,
) -> Flaw | None:
    """The simplest flaw of the kind that `test` shows first, in so many tries or until done.

    Hypothesis replays choices, so the same ones must always lead `test` the same way.
    """
    found: Flaw | None = None
    error: Exception | None = None
    shrinks = 0

    def fails(source: Random) -> bool:
        nonlocal found, error, shrinks
        try:
            flaw = test(Choices(source))
        except Exception as raised:
            error = raised
            raise _Stop from None
        failed = flaw is not None and flaw.kind() == (found or flaw).kind()
        found = flaw if failed else found
        shrinks += found is not None
        if shrinks > max_shrinks or (not found and is_done()):
            raise _Stop
        return failed

    with contextlib.suppress(NoSuchExample, _Stop):
        find(_SOURCES, fails, settings=settings(_SETTINGS, max_examples=tries), random=seed)
    if error:
        raise error
    return found
