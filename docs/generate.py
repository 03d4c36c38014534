"""Writes specs/kernels.md and, given the output of `shapewright verify --json`, docs/ops.md.

    python docs/generate.py [REPORT.json]...

The reports must cover every shipped rule. Of two for one rule, the later counts.
"""

from __future__ import annotations

import contextlib
import functools
import json
import os
import pkgutil
import re
import sys
import textwrap
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import packages_distributions, version
from pathlib import Path
from typing import Any
from unittest import mock

from shapewright.language import syntax as s
from shapewright.language.library.files import LIBRARY, shipped
from shapewright.language.library.ruleset import load_rules
from shapewright.language.syntax.unit import Unit

ROOT = Path(__file__).parents[1]
TITLES = {"tf": "TensorFlow", "onnx": "ONNX", "torch": "PyTorch", "tflite": "TFLite"}


def table(rows: Iterable[Iterable[object]]) -> str:
    cells = ([str(cell).replace("|", r"\|") for cell in row] for row in rows)
    head, *body = [f"| {' | '.join(row)} |" for row in cells]
    return "\n".join([head, "|---" * (head.count("|") - 1) + "|", *body, ""])


def rule_name(dialect: str, op: str, since: int) -> str:
    """An op with several rules has the first version of each after its name."""
    return f"{op}-{max(since, 1)}" if len(load_rules(dialect).versions(op)) > 1 else op


# ---------------------------------------------------------------- specs/kernels.md

KERNELS = """\
# Where kernels are peculiar

`python docs/generate.py` writes this page from [rules/](../rules).

- A **quirk** is something that a kernel does on an empty or malformed input and that the rule does
  not follow. [The promise](semantics.md#the-promise) does not cover such a run, and verification
  leaves it out. Each is a `quirk` statement, which has the exact condition.
- **Differs** marks where two authorities disagree, and comes from a comment. The rules follow
  onnxruntime rather than ONNX's specification, and TensorFlow's own kernels rather than oneDNN's.

A number after an op, as in `Add-1`, picks the one of its rules that starts at that version.
"""

_DIFFERS = re.compile(r"# Differs: (.*(?:\n *#(?! Differs:).*)*)")


@functools.cache
def differences(unit: Unit) -> dict[s.Span, list[str]]:
    """The comments in or above each rule and definition, by its place."""
    places = sorted(each.at for each in (*unit.module.rules, *unit.module.definitions))
    found, text = defaultdict(list), unit.source.text
    for comment in _DIFFERS.finditer(text):
        line = text.count("\n", 0, comment.start()) + 1
        place = next(place for place in places if place.end_line >= line)
        found[place].append(re.sub(r"\s*\n *# *", " ", comment[1]))
    return found


def differences_of(unit: Unit, place: s.Span, code: Any) -> set[str]:
    """Those of a rule or definition, and of all the definitions that it comes to call."""
    calls = {node.name for node in s.walk(code) if isinstance(node, s.FunctionCall)}
    return set(differences(unit).get(place, ())).union(*(_of_callee(unit, n) for n in calls))


@functools.cache
def _of_callee(unit: Unit, name: str) -> set[str]:
    home = next((each for each in (unit, *unit.imports) if name in each.definitions), None)
    if home is None:
        return set()
    return differences_of(home, home.definitions[name].at, (home.definitions[name].body,))


def remarks(dialect: str) -> Iterator[tuple[str, str, s.Rule]]:
    """Each with its kind, and a rule that it concerns."""
    for path in (LIBRARY / dialect).glob("*.shp"):
        unit = shipped(f"{dialect}/{path.name}")
        for rule in unit.module.rules:
            code = (rule.inputs, rule.outputs, rule.statements)
            yield from (("Quirk", f"{each.reason.rstrip('.')}.", rule) for each in rule.quirks)
            yield from (("Differs", text, rule) for text in differences_of(unit, rule.at, code))


def names(dialect: str, rules: list[s.Rule]) -> Iterator[str]:
    """An op's plain name stands for all of its rules."""
    for op in sorted({op for rule in rules for op in rule.ops}):
        starts = sorted({rule.since for rule in rules if op in rule.ops})
        is_whole = len(starts) == len(load_rules(dialect).versions(op))
        yield from [op] if is_whole else [rule_name(dialect, op, since) for since in starts]


def kernels_page() -> str:
    parts = [KERNELS]
    for dialect, title in TITLES.items():
        rules = defaultdict(list)
        for kind, text, rule in remarks(dialect):
            rules[kind, text].append(rule)
        rows = sorted((", ".join(names(dialect, each)), *remark) for remark, each in rules.items())
        parts += [f"## {title}\n", table([("Ops", "Kind", "Remark"), *rows])]
    return "\n".join(parts)


# ---------------------------------------------------------------- what the frameworks define

KERNEL, CORE = LISTED = "With a CPU kernel", "In Core ATen"
"""The groups of ops without a rule that the page names. It counts the others."""

NO_KERNEL = "With no CPU kernel"


def tf_registry() -> dict[str, str]:
    """Each op that TensorFlow registers, and its group on the page if it has no rule."""
    import tensorflow as tf
    from tensorflow.core.framework.op_def_pb2 import OpList
    from tensorflow.python.client import pywrap_tf_session as c_api
    from tensorflow.python.framework.kernels import get_all_registered_kernels

    on_cpu = {k.op for k in get_all_registered_kernels().kernel if k.device_type == "CPU"}

    def group(op: str) -> str:
        if re.search("TPU|Tpu|Xla|XLA|Mkl|SparseCore", op):
            return "For TPUs, XLA or MKL"
        if not hasattr(tf.raw_ops, op):
            return "Not in `tf.raw_ops`: internal, or for TensorFlow's own tests"
        return KERNEL if op in on_cpu else NO_KERNEL

    registry = OpList.FromString(c_api.TF_GetBuffer(c_api.TF_GetAllOpList()))
    return {op.name: group(op.name) for op in registry.op}


def qualified(domain: str, name: str) -> str:
    return f"{domain}.{name}" if domain else name


def onnx_registry() -> dict[str, str]:
    import onnx
    from onnxruntime.capi import _pybind_state as runtime

    on_cpu = {qualified(k.domain, k.op_name) for k in runtime.get_all_opkernel_def()}
    schemas = [*onnx.defs.get_all_schemas(), *runtime.get_all_operator_schema()]
    ops = {qualified(schema.domain, schema.name) for schema in schemas}
    return {op: KERNEL if op in on_cpu else NO_KERNEL for op in ops}


def torch_registry() -> dict[str, str]:
    import torch

    def group(packet: str, overload: str = "default") -> str:
        tags = getattr(getattr(torch.ops.aten, packet), overload).tags
        return CORE if torch.Tag.core in tags else "Other overloads of ATen"

    names = [each.partition("::") for each in torch._C._dispatch_get_all_op_names()]
    return {f"aten.{name}": group(*name.split(".")) for space, _, name in names if space == "aten"}


def tflite_registry() -> dict[str, str]:
    """A test shows that each builtin op with a kernel has a rule."""
    from shapewright.dialects.tflite.schema import OPS

    return {op: NO_KERNEL for op in OPS.values() if op != "CUSTOM"}


REGISTRIES = {
    "tf": tf_registry,
    "onnx": onnx_registry,
    "torch": torch_registry,
    "tflite": tflite_registry,
}

# ---------------------------------------------------------------- what the tests run in graphs

Uses = Iterable[tuple[str, int | None]]
"""Ops, each with its version if that is known."""

GRAPH_TESTS = (
    "rules/test_tf_*.py",
    "rules/test_onnx_*.py",
    "dialects/torch/test_against_torch.py",
    "dialects/tflite/test_subgraphs.py",
)


def tf_uses(_session: Any, fetches: Any, *_: Any) -> Uses:
    import tensorflow as tf

    seen, pending = set(), [getattr(x, "op", x) for x in tf.nest.flatten(fetches)]
    while pending:
        if isinstance(op := pending.pop(), tf.Operation) and op not in seen:
            seen.add(op)
            pending += [*(tensor.op for tensor in op.inputs), *op.control_inputs]
    return [(op.type, None) for op in seen]


def onnx_uses(session: Any, *_: Any) -> Uses:
    import onnx

    model = onnx.load_from_string(session._model_bytes)
    opsets = {opset.domain: opset.version for opset in model.opset_import}
    return [(qualified(n.domain, n.op_type), opsets[n.domain]) for n in model.graph.node]


def torch_uses(_interpreter: Any, target: Any, *_: Any) -> Uses:
    space = getattr(target, "namespace", target.__module__)
    return [(f"{space}.{target.__name__.removesuffix('.default')}", None)]


def tflite_uses(interpreter: Any) -> Uses:
    return [(op["op_name"], None) for op in interpreter._get_ops_details()]


RUNNERS: dict[str, tuple[str, Callable[..., Uses]]] = {
    "tf": ("tensorflow.python.client.session.BaseSession.run", tf_uses),
    "onnx": ("onnxruntime.InferenceSession.run", onnx_uses),
    "torch": ("torch.fx.Interpreter.call_function", torch_uses),
    "tflite": ("ai_edge_litert.interpreter.Interpreter.invoke", tflite_uses),
}
"""The method that runs a graph, and the ops that a call of it runs."""


def rules_run_in_graphs() -> set[tuple[str, str, int]]:
    """Runs the graph tests, and notes the rules of what they have the frameworks compute."""
    import pytest

    ran = set()

    def note(dialect: str, uses: Uses) -> None:
        entries = [(op, load_rules(dialect).find(op, number)) for op, number in uses]
        ran.update((dialect, op, entry.rule.since) for op, entry in entries if entry)

    def noting(dialect: str, run: Callable[..., Any]) -> Callable[..., Any]:
        def method(*arguments: Any, **named: Any) -> Any:
            result = run(*arguments, **named)
            note(dialect, RUNNERS[dialect][1](*arguments))
            return result

        return method

    tests = [str(path) for pattern in GRAPH_TESTS for path in (ROOT / "tests").glob(pattern)]
    with contextlib.ExitStack() as patches:
        patches.enter_context(mock.patch.dict(os.environ, ARCHITECTURES="all"))
        for dialect, (name, _) in RUNNERS.items():
            patches.enter_context(mock.patch(name, noting(dialect, pkgutil.resolve_name(name))))
        failed = pytest.main(["-q", *tests])
    # Its graphs have branches that no run takes, so this module keeps its own account.
    if failed or pytest.main(["-q", str(ROOT / "tests" / "rules" / "test_stateful.py")]):
        sys.exit("the graph tests fail, so they verify nothing")
    [stateful] = {m for name, m in sys.modules.items() if name.endswith("test_stateful")}
    note("tf", [(op, None) for op in stateful.ops_verified_in_graphs()])
    return ran


# ---------------------------------------------------------------- docs/ops.md

OPS = """\
# Ops

`shapewright rules --dialect NAME` lists the ops that have a rule. This page counts the rules, and
names each that [verification](verification.md) cannot check, under the reason. `make docs` writes
it, for {versions}.

{counts}
- **Verified**: `shapewright verify` ran the op's kernel alone, and found no fault.
- **In a graph**: a test runs the op in a small graph, and compares what is inferred with the run.
- **Examples only**: only the rule's own examples check it.
- **Unchecked**: the rule has no example either.
- **No rule**: the outputs of such an op are unknown. An ONNX op with a function body is inferred
  through the body.

A number after an op, as in `Cast-1`, picks the one of its rules that starts at that version.
"""
VERIFIED, IN_GRAPH, EXAMPLES, UNCHECKED, NO_RULE = STATUSES = (
    "Verified",
    "In a graph",
    "Examples only",
    "Unchecked",
    "No rule",
)
PACKAGES = ("tensorflow", "onnx", "onnxruntime", "torch", "ai_edge_litert")


def statuses(dialect: str, reports: dict[Any, Any], ran: set[Any]) -> Iterator[tuple[str, ...]]:
    """For each rule: why it is not verified, its status and its name."""
    rules = load_rules(dialect)
    for op in sorted(rules):
        for rule in (entry.rule for entry in rules.versions(op)):
            report = reports.get(key := (dialect, op, rule.since))
            if not report or report["status"] == "failed":
                sys.exit(f"{op} fails verification, or the reports lack it")
            status = IN_GRAPH if key in ran else EXAMPLES if rule.examples else UNCHECKED
            gist = re.split(r", mostly|: ", report["reason"])[0]
            name = rule_name(dialect, op, rule.since)
            yield gist[:1].upper() + gist[1:], status if gist else VERIFIED, name


def item(label: str, ops: list[str]) -> str:
    return textwrap.fill(f"- {label}: {', '.join(ops)}", 100, subsequent_indent="  ")


def ops_page(reports: dict[Any, Any]) -> str:
    ran = rules_run_in_graphs()
    rows: list[list[object]] = [["", *STATUSES]]
    lines = []
    for dialect, title in TITLES.items():
        unverified: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        missing, counts = defaultdict(list), Counter[str]()
        for reason, status, name in statuses(dialect, reports, ran):
            counts[status] += 1
            unverified[reason][status].append(name)
        for op, group in sorted(REGISTRIES[dialect]().items()):
            if op not in load_rules(dialect):
                counts[NO_RULE] += 1
                missing[group].append(op)
        rows.append([title, *(counts[status] for status in STATUSES)])
        lines.append(f"## {title}\n")
        for reason in sorted(filter(None, unverified)):
            groups = [(each, unverified[reason][each]) for each in STATUSES]
            lines += [f"**{reason}**\n", *(item(*group) for group in groups if group[1]), ""]
        lines.append(f"**{NO_RULE}**\n")
        for group, ops in sorted(missing.items()):
            lines.append(item(group, ops if group in LISTED else [f"{len(ops):,} ops"]))
        lines.append("")
    installed = packages_distributions()
    versions = ", ".join(f"{name} {version(installed[name][0])}" for name in PACKAGES)
    return "\n".join([OPS.format(versions=versions, counts=table(rows)), *lines])


def main(paths: list[str]) -> None:
    (ROOT / "specs" / "kernels.md").write_text(kernels_page(), "utf-8")
    if paths:
        rules = [rule for path in paths for rule in json.loads(Path(path).read_bytes())["rules"]]
        reports = {(rule["dialect"], rule["op"], rule["since"]): rule for rule in rules}
        (ROOT / "docs" / "ops.md").write_text(ops_page(reports), "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
