"""What a program checks of its inputs before it runs, as nodes with no outputs."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Final

from shapewright import sizes
from shapewright.dialects.torch.arguments import Value
from shapewright.dialects.torch.graphs import MALFORMED, GraphBuilder
from shapewright.dialects.torch.records import Formulas, text, whole
from shapewright.errors import InputError
from shapewright.facts import UNKNOWN, Axis, Fact
from shapewright.sizes import MAX_AXIS, Expr

INPUT_CHECK: Final = "export.input"
GUARD: Final = "export.guard"

_MAX_GUARD_LENGTH: Final = 200
_SOURCE: Final = re.compile(r"L((?:\[[^\]]*\])+)(?:\.size\(\)\[(\d+)\])?")
_NOT_LINEAR: Final = re.compile(r"!=|//|%|\w\(|(?<!\(-1)[L)]\*")
_NO_MULTIPLE: Final = re.compile(r"\(L % \d+\) != \d+")


def add_ranges(
    builder: GraphBuilder, formulas: Formulas, ranges: Any, inputs: Mapping[Value, Fact]
) -> None:
    """torch traces with sizes of at least 2 but runs 0 and 1, so it checks no minimum below 3."""
    limits: dict[Axis, tuple[int, int]] = {}
    for formula, ends in ranges.items():
        least, most = whole(ends["min_val"] or 0), ends["max_val"]
        most = MAX_AXIS if most is None else min(whole(most), MAX_AXIS)
        limits[formulas[formula]] = least if least > 2 else 0, most
    for value, fact in inputs.items():
        axes = sizes_of(fact)
        if any(isinstance(axis, Expr) for axis in axes):
            ends = [limits.get(n if isinstance(n, Expr) else 0, (0, MAX_AXIS)) for n in axes]
            minima, maxima = zip(*ends, strict=True)
            arguments = {"self": value, "least": minima, "most": maxima, "exported": axes}
            builder.add(f"{value.name} range", INPUT_CHECK, arguments, [])


def sizes_of(fact: Fact) -> tuple[Axis, ...]:
    """The axes of a tensor that is an input, or the value of a number that is one."""
    found = fact.value or fact.shape
    return found if type(found) is tuple else ()


def add_guards(builder: GraphBuilder, guards: Any, root: Any, inputs: Sequence[Fact]) -> None:
    """Adds the conditions under which the program was traced. `inputs` are all the user's."""
    wanted = list(filter(_is_plain, map(text, guards)))
    try:
        by_path = dict(zip(_paths(root["signature"]), inputs, strict=True)) if wanted else {}
    except (*MALFORMED, RecursionError):
        return
    # The items of `*x` are the arguments `x_0` and so on. Some tracers only number the inputs.
    items = {re.sub(r"^(\['\w+)_(\d+)'\]", r"\1'][\2]", path): x for path, x in by_path.items()}
    by_path = {f"['flat_args'][{i}]": x for i, x in enumerate(inputs)} | items | by_path
    for i, guard in enumerate(dict.fromkeys(wanted)):
        condition = _condition(guard, by_path)
        if condition is not True:
            shown = _SOURCE.sub(_plain_source, guard)
            builder.add(f"guard {i + 1}", GUARD, {"condition": condition, "text": shown}, [])


def _is_plain(guard: str) -> bool:
    """The others mostly say that a size or stride was not 1, and can fill a megabyte."""
    if len(guard) > _MAX_GUARD_LENGTH:
        return False
    form = _SOURCE.sub("L", guard)
    return " == " in form or not _NOT_LINEAR.search(form) or bool(_NO_MULTIPLE.fullmatch(form))


def _plain_source(source: re.Match[str]) -> str:
    name = re.sub(r"^\['(\w+)'\]", r"\1", source[1])
    return f"{name}.size({source[2]})" if source[2] else name


def _condition(guard: str, inputs: Mapping[str, Fact]) -> sizes.Truth:
    """True for a guard that speaks of anything but the sizes of the inputs."""
    axes: dict[str, Any] = {}

    def named(source: re.Match[str]) -> str:
        fact = inputs[source[1]]
        axis = sizes_of(fact)[int(source[2] or 0)]
        if axis is UNKNOWN or bool(source[2]) == bool(fact.value):
            raise KeyError(source[0])
        axes[name := f"_{len(axes)}"] = axis
        return name

    try:
        return sizes.parse_condition(_SOURCE.sub(named, guard), axes.__getitem__)
    except (InputError, LookupError):
        return True


def _paths(signature: Any) -> Iterator[str]:
    """How a guard spells each leaf of the arguments of `forward`, as in `['cache'][0]`."""
    positional, keywords = json.loads(signature["in_spec"])[1]["children_spec"]
    trees = positional["children_spec"]
    for name, tree in zip(signature["forward_arg_names"][: len(trees)], trees, strict=True):
        yield from _leaves(tree, f"[{name!r}]")
    yield from _leaves(keywords, "")


def _leaves(tree: Any, path: str) -> Iterator[str]:
    if tree["type"] is None:
        yield path
    keys = json.loads(tree["context"]) if tree["type"] == "builtins.dict" else None
    is_sequence = tree["type"] in ("builtins.tuple", "builtins.list")
    for i, child in enumerate(tree["children_spec"]):
        yield from _leaves(
            child, path + (f"[{keys[i]!r}]" if keys else f"[{i}]" if is_sequence else "?")
        )
