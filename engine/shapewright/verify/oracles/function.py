"""A Python function on NumPy arrays, as the kernel of every op that is verified."""

from __future__ import annotations

import importlib
import sys
from pathlib import Path

from shapewright.errors import InputError
from shapewright.facts import Fact
from shapewright.verify.cases import Case, Ran, Verdict
from shapewright.verify.oracles.arrays import to_array, to_fact
from shapewright.verify.oracles.kernels import Kernels


class FunctionKernel(Kernels):
    """The function takes the inputs by position and the attributes by name."""

    def __init__(self, reference: str) -> None:
        module, _, name = reference.partition(":")
        if not module or not name:
            raise InputError(f"the oracle {reference!r} must be written as module:function")
        sys.path.insert(0, str(Path.cwd()))
        try:
            self._function = getattr(importlib.import_module(module), name)
        except Exception as error:
            raise InputError(f"cannot load the oracle {reference!r}: {error}") from None

    def has_state(self, op: str) -> bool:
        return True

    def run(self, case: Case) -> Verdict:
        arrays = [None if fact is None else to_array(fact) for fact in case.inputs()]
        attrs = {
            name: to_array(value) if isinstance(value, Fact) else value
            for name, value in case.attrs().items()
        }
        results = self._function(*arrays, **attrs)
        return Ran(tuple(map(to_fact, results if isinstance(results, tuple | list) else [results])))
