"""General operations on lists, numbers, tensors and the host. None is one op's shape function."""

from shapewright.language.runtime.builtins import host, lists, numbers, tensors, variants
from shapewright.language.runtime.builtins.registry import BUILTINS

__all__ = ["BUILTINS", "host", "lists", "numbers", "tensors", "variants"]
