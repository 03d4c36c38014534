"""The table of builtins. Each takes the trial, then the arguments of the call."""

from collections.abc import Callable
from typing import Any, Final, TypeVar

BUILTINS: Final[dict[str, Callable[..., Any]]] = {}

_Function = TypeVar("_Function", bound=Callable[..., Any])


def builtin(function: _Function) -> _Function:
    """Registers a function under its own name, less the underscore that avoids Python's."""
    BUILTINS[function.__name__.rstrip("_")] = function
    return function
