"""The shape of every tensor in a model, without running it."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from shapewright.errors import CopyWarning, InputError, RuleError, ShapeError, ShapewrightError

if TYPE_CHECKING:
    from shapewright.api.comparing import diff
    from shapewright.api.diagnostics import Diagnostic
    from shapewright.api.inference import cost, infer
    from shapewright.api.refiner import Refiner
    from shapewright.api.results import Result
    from shapewright.api.rewriting import annotate, resize, simplify
    from shapewright.api.tensors import Tensor
    from shapewright.api.variants import UNKNOWN, register_variant, register_variant_operation
    from shapewright.language import RuleSet, load_rules

__all__ = [
    "UNKNOWN",
    "CopyWarning",
    "Diagnostic",
    "InputError",
    "Refiner",
    "Result",
    "RuleError",
    "RuleSet",
    "ShapeError",
    "ShapewrightError",
    "Tensor",
    "annotate",
    "cost",
    "diff",
    "infer",
    "load_rules",
    "register_variant",
    "register_variant_operation",
    "resize",
    "simplify",
]

# Loaded on first use, so that the pytest plugin costs nothing in a project that does not use it.
_HOMES = {
    "UNKNOWN": "api.variants",
    "Diagnostic": "api.diagnostics",
    "Refiner": "api.refiner",
    "Result": "api.results",
    "RuleSet": "language",
    "Tensor": "api.tensors",
    "annotate": "api.rewriting",
    "cost": "api.inference",
    "diff": "api.comparing",
    "infer": "api.inference",
    "load_rules": "language",
    "register_variant": "api.variants",
    "register_variant_operation": "api.variants",
    "resize": "api.rewriting",
    "simplify": "api.rewriting",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'shapewright' has no attribute {name!r}")
    return getattr(importlib.import_module(f"shapewright.{_HOMES[name]}"), name)
