"""Keeps Python's cycle collector from walking a large graph again and again while it grows."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def gc_paused() -> Iterator[None]:
    """Leaves the collector as it found it. Of several threads, the first one in resumes it."""
    if not gc.isenabled():
        yield
        return
    # A process that only infers would otherwise keep a hundred dead models between full passes.
    gc.collect(1)
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@contextmanager
def gc_skipped() -> Iterator[None]:
    """A pause with no pass at its end. It suits only a command, which owns its process."""
    with gc_paused():
        try:
            yield
        finally:
            # This moves everything to the oldest generation without looking at it.
            gc.freeze()
            gc.unfreeze()
