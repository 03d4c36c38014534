"""Checks rules against real kernels. See docs/verification.md.

The names load on first use, because pytest imports this package in every run, for its plugin.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shapewright.verify.campaign import verify_rule
    from shapewright.verify.definitions import Definition
    from shapewright.verify.oracles import Oracle
    from shapewright.verify.results import Finding, RuleReport
    from shapewright.verify.running import verify

__all__ = ["Definition", "Finding", "Oracle", "RuleReport", "verify", "verify_rule"]

_HOMES = {
    "Definition": "definitions",
    "Finding": "results",
    "Oracle": "oracles",
    "RuleReport": "results",
    "verify": "running",
    "verify_rule": "campaign",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
