"""PyTorch's eager CPU kernels."""

from __future__ import annotations

import importlib
import operator
import runpy
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Final

from shapewright.dialects.torch.arguments import POSITIONS, PYTHON_MODULES
from shapewright.errors import InputError
from shapewright.facts import UNKNOWN, Fact
from shapewright.facts.dtypes import DTYPES
from shapewright.verify.cases import MAX_SPELT, Case, Ran, Refused, Verdict
from shapewright.verify.definitions import Attribute, Definition
from shapewright.verify.oracles.kernels import Kernels

try:
    import torch
except ImportError:
    raise InputError("verifying PyTorch rules needs the extra `torch`: pip install torch") from None

from shapewright.dialects.torch.definitions import definitions

_CHECKS: Final = {"input": ("least", "most"), "guard": ("condition", "text")}
_NOT_ALONE: Final[dict[str, tuple[Mapping[str, Sequence[str]], str]]] = {
    "higher_order": (POSITIONS, "it takes a graph"),
    "functorch": ({}, "it works only within `torch.vmap`"),
    "export": (_CHECKS, "it stands for what an exported program checks of its inputs"),
}
"""By domain: the arguments of its ops, and why no kernel runs them alone."""
_NUMBER_TYPES: Final = {bool: "bool", int: "int64", float: "float64", complex: "complex128"}
_UNARY: Final = {
    *("neg", "pos", "abs", "trunc", "floor", "ceil", "round", "not_"),
    *("sym_not", "sym_int", "sym_float", "_sym_sqrt"),
}


class TorchKernels(Kernels):
    """A library is a shared object, or a Python file that defines ops with `torch.library`."""

    def __init__(self, libraries: Sequence[str]) -> None:
        torch.set_num_threads(1)
        warnings.simplefilter("ignore")
        if libraries:
            # The first call of a `custom_op` would import it, and take as long as a hang.
            importlib.import_module("torch._dynamo")
        for path in libraries:
            try:
                # What a file defines lives only as long as its `Library` objects.
                _LOADED.append(
                    (runpy.run_path if path.endswith(".py") else torch.ops.load_library)(path)
                )
            except Exception as error:
                raise InputError(f"cannot load the library {path}: {error}") from None

    def define(self, op: str, first: int, last: int) -> list[Definition]:
        domain, _, name = op.partition(".")
        if domain in _NOT_ALONE:
            arguments, obstacle = _NOT_ALONE[domain]
            attributes = {each: Attribute(each, "") for each in arguments.get(name, ())}
            return [Definition(op, None, (), (), attributes, {}, obstacle)]
        if domain in PYTHON_MODULES:
            return list(_on_numbers(op, name))
        try:
            return definitions(op, _overload(op))
        except AttributeError:
            return []

    def run(self, case: Case) -> Verdict:
        op, settings = case.definition.op, dict(case.settings)
        domain, _, name = op.partition(".")
        if domain in PYTHON_MODULES:
            numbers = [settings[key] for key in case.definition.attributes]
            return Ran((_fact(getattr(__import__(domain), name)(*numbers)),))
        overload, lowered = _overload(op), settings.pop("autocast", None)
        given = {
            key: _dtype(value) if case.definition.attributes[key].kind == "type" else value
            for key, value in settings.items()
        }
        for parameter, group in zip(case.definition.inputs, case.groups, strict=True):
            tensors = list(map(_tensor, group))
            given[parameter.name] = (
                tensors if parameter.arity == "..." else next(iter(tensors), None)
            )
        positional, named = [], {}
        for each in overload._schema.arguments:
            if not each.kwarg_only:
                positional.append(given.get(each.name, _usual(each)))
            elif each.name in given or not each.has_default_value():
                named[each.name] = given.get(each.name)
        try:
            with torch.autocast("cpu", _dtype(lowered or "bfloat16"), enabled=bool(lowered)):
                results = overload(*positional, **named)
        except NotImplementedError as error:
            return Refused(str(error), "unsupported")
        return Ran(tuple(map(_fact, _flat(results))) if overload._schema.returns else ())


_LOADED: Final[list[object]] = []


def _overload(op: str) -> Any:
    if op.startswith("quantized_decomposed."):
        importlib.import_module("torch.ao.quantization.fx._decomposed")
    return operator.attrgetter(op if op.count(".") == 2 else f"{op}.default")(torch.ops)


def _on_numbers(op: str, name: str) -> Iterator[Definition]:
    """Python's functions on numbers have no schema."""
    if name == "sym_sum":
        yield Definition(op, None, (), (), {"a": Attribute("a", "int", True, True)}, {})
        return
    names = "a" if name in _UNARY else "abc" if name == "sym_ite" else "ab"
    for kinds in (
        "int int int",
        "float int int",
        "int float float",
        "bool bool bool",
        "bool int int",
    ):
        pairs = zip(names, kinds.split(), strict=False)
        yield Definition(
            op, None, (), (), {n: Attribute(n, k, required=True) for n, k in pairs}, {}
        )


def _usual(argument: Any) -> Any:
    """What a positional argument is if a case leaves it out."""
    kind = str(argument.real_type)
    if kind == "Device":
        return torch.device("cpu")
    return argument.default_value


def _dtype(name: str) -> Any:
    return getattr(torch, name)


def _tensor(fact: Any) -> Any:
    """Where no data is given: zeros for integers, else ones."""
    dtype = _dtype(fact.dtype)
    if fact.value is None:
        return torch.full(fact.shape, int("int" not in fact.dtype), dtype=dtype)
    return torch.tensor(fact.value, dtype=dtype).reshape(fact.shape)


def _flat(results: Any) -> list[Any]:
    return (
        [x for each in results for x in _flat(each)]
        if isinstance(results, tuple | list)
        else [results]
    )


def _fact(result: Any) -> Fact | None:
    if result is None:
        return None
    if not isinstance(result, torch.Tensor):
        return Fact(_NUMBER_TYPES[type(result)], (), None if type(result) is complex else (result,))
    dtype = str(result.dtype).removeprefix("torch.")
    is_spelt = 0 < result.numel() <= MAX_SPELT and not result.is_complex()
    value = tuple(result.flatten().tolist()) if is_spelt else None
    return Fact(dtype if dtype in DTYPES else UNKNOWN, tuple(result.shape), value)
