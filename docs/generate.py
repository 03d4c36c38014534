"""Writes specs/kernels.md and, given the output of `shapewright verify --json`, docs/ops.md.

python docs/generate.py [TF_JSON ONNX_JSON]
"""

from __future__ import annotations

import json
import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from shapewright.language.library.files import LIBRARY, shipped
from shapewright.language.library.ruleset import load_rules

ROOT = Path(__file__).parents[1]
TITLES = {"tf": "TensorFlow", "onnx": "ONNX"}

# ---------------------------------------------------------------- specs/kernels.md

KERNELS = """\
# Where kernels are peculiar

`python docs/generate.py` writes this page from the comments in [rules/](../rules).

- A **quirk** is something that a kernel does on an empty or malformed input and that the rule does
  not follow. [The promise](semantics.md#the-promise) does not cover such a run.
- **Differs** marks where two authorities disagree. The rules follow onnxruntime rather than ONNX's
  specification, and TensorFlow's own CPU kernels rather than oneDNN's.
"""

_BLOCK = re.compile(r"^(?:#.*\n)*(?P<word>op|def) (?P<name>\w+).*\n(?:[ }].*\n|\n(?=\n* ))*", re.M)
_REMARK = re.compile(r"# (Quirk|Differs): (.*(?:\n *#(?! Quirk:| Differs:).*)*)")


class Block(NamedTuple):
    """A rule or a definition, with the comment above it. A definition has no ops."""

    file: str
    name: str
    ops: tuple[str, ...]
    text: str


def blocks(file: str) -> Iterator[Block]:
    text = (LIBRARY / file).read_text("utf-8")
    rules = iter(shipped(file).module.rules)
    for found in _BLOCK.finditer(text):
        ops = next(rules).ops if found["word"] == "op" else ()
        yield Block(file, found["name"], ops, found[0])


def users(block: Block, library: list[Block]) -> set[str]:
    """The ops of a rule, or those whose rules come to call a definition."""
    if block.ops:
        return set(block.ops)
    files = {other.file for other in library}
    importers = {f for f in files if f'import "{block.file}"' in (LIBRARY / f).read_text("utf-8")}
    shadowing = {other.file for other in library if other.name == block.name}
    seeing = {block.file} | (importers - shadowing)
    call = re.compile(rf"\b{block.name}\(")
    callers = [b for b in library if b != block and b.file in seeing and call.search(b.text)]
    return {op for caller in callers for op in users(caller, library)}


def kernels_page() -> str:
    lines = [KERNELS]
    for dialect, title in TITLES.items():
        files = sorted(f"{dialect}/{path.name}" for path in (LIBRARY / dialect).glob("*.shp"))
        library = [block for file in files for block in blocks(file)]
        remarks: dict[tuple[str, str], set[str]] = defaultdict(set)
        for block in library:
            for kind, text in _REMARK.findall(block.text):
                sentence = re.sub(r"\s*\n *# *", " ", text)
                remarks[kind, sentence] |= users(block, library)
            for reason in re.findall(r'^  quirk "(.*?)"', block.text, re.M):
                remarks["Quirk", f"{reason}."] |= users(block, library)
        rows = sorted((", ".join(sorted(ops)), *remark) for remark, ops in remarks.items())
        lines += [f"## {title}\n", "| Ops | Kind | Remark |", "|---|---|---|"]
        lines += [*(f"| {' | '.join(row)} |" for row in rows), ""]
    return "\n".join(lines)


# ---------------------------------------------------------------- what the frameworks define

ACCELERATED = re.compile("TPU|Tpu|Xla|XLA|Mkl|SparseCore")
NO_KERNEL, KERNEL = "With no CPU kernel", "With a CPU kernel"


def tf_registry() -> dict[str, str]:
    """Each op that TensorFlow registers, and its group on the page if it has no rule."""
    import tensorflow as tf
    from tensorflow.core.framework.op_def_pb2 import OpList
    from tensorflow.python.client import pywrap_tf_session as c_api
    from tensorflow.python.framework.kernels import get_all_registered_kernels

    on_cpu = {k.op for k in get_all_registered_kernels().kernel if k.device_type == "CPU"}

    def group(op: str) -> str:
        if ACCELERATED.search(op):
            return "For TPUs, XLA or MKL"
        if not hasattr(tf.raw_ops, op):
            return "Not in `tf.raw_ops`: internal, or for TensorFlow's own tests"
        return KERNEL if op in on_cpu else NO_KERNEL

    registry = OpList.FromString(c_api.TF_GetBuffer(c_api.TF_GetAllOpList()))
    return {op.name: group(op.name) for op in registry.op}


def qualified(domain: str, name: str) -> str:
    return f"{domain}.{name}" if domain else name


def onnx_registry() -> dict[str, str]:
    """The same for ONNX and onnxruntime."""
    import onnx
    from onnxruntime.capi import _pybind_state as runtime

    on_cpu = {qualified(k.domain, k.op_name) for k in runtime.get_all_opkernel_def()}
    schemas = [*onnx.defs.get_all_schemas(), *runtime.get_all_operator_schema()]
    ops = {qualified(schema.domain, schema.name) for schema in schemas}
    return {op: KERNEL if op in on_cpu else NO_KERNEL for op in ops}


# ---------------------------------------------------------------- what the tests run in graphs


def tf_ancestors(fetches: Any) -> set[str]:
    import tensorflow as tf

    seen, pending = set(), [getattr(x, "op", x) for x in tf.nest.flatten(fetches)]
    while pending:
        if isinstance(op := pending.pop(), tf.Operation) and op not in seen:
            seen.add(op)
            pending += [*(tensor.op for tensor in op.inputs), *op.control_inputs]
    return {op.type for op in seen}


def ops_run_in_graphs() -> dict[str, set[str]]:
    """Runs the graph tests of tests/rules, and notes what they ask the frameworks to compute."""
    import onnx
    import onnxruntime
    import pytest
    import tensorflow as tf

    ran: dict[str, set[str]] = {dialect: set() for dialect in TITLES}
    run, load = tf.compat.v1.Session.run, onnxruntime.InferenceSession

    def noting_run(session: Any, fetches: Any, *rest: Any, **named: Any) -> Any:
        ran["tf"] |= tf_ancestors(fetches)
        return run(session, fetches, *rest, **named)

    def noting_load(model: bytes, *rest: Any, **named: Any) -> Any:
        nodes = onnx.load_from_string(model).graph.node
        ran["onnx"] |= {qualified(node.domain, node.op_type) for node in nodes}
        return load(model, *rest, **named)

    folder = ROOT / "tests" / "rules"
    straight = [*folder.glob("test_tf_*.py"), *folder.glob("test_onnx_*.py")]
    with (
        mock.patch.object(tf.compat.v1.Session, "run", noting_run),
        mock.patch.object(onnxruntime, "InferenceSession", noting_load),
    ):
        failed = pytest.main(["-q", *map(str, straight)])
    # Its graphs have branches that no run takes, so this module keeps its own account.
    if failed or pytest.main(["-q", str(folder / "test_stateful.py")]):
        sys.exit("the graph tests fail, so they verify nothing")
    [stateful] = {m for name, m in sys.modules.items() if name.endswith("test_stateful")}
    ran["tf"] |= stateful.ops_verified_in_graphs()
    return ran


# ---------------------------------------------------------------- docs/ops.md

OPS = """\
# Ops

`make docs` writes this page, for {versions}.

{counts}

- **Verified**: [`shapewright verify`](verification.md) found no fault in any version of the rule
  that a kernel can run alone.
- **Verified in a graph**: a test in [tests/rules](../tests/rules) runs the op in a small graph, and
  compares what is inferred with the run.
- **Examples only**: only the rule's own examples check it, for the reason given.
- **Unchecked**: as that, but the rule has no example either.
- **Missing**: there is no rule, so the outputs are unknown. An ONNX op with a function body is
  inferred through the body.
"""
VERIFIED, IN_GRAPH, EXAMPLES, UNCHECKED, MISSING = STATUSES = (
    "Verified",
    "Verified in a graph",
    "Examples only",
    "Unchecked",
    "Missing",
)
Listing = dict[str, dict[str, list[str]]]
"""Ops by status, and then by group."""


def short_reason(reason: str) -> str:
    if "`given` is never met" in reason:
        return "Its hints leave no case that a kernel can run alone"
    gist = re.split(r", mostly|: ", reason)[0]
    return gist[0].upper() + gist[1:]


def listing(dialect: str, reports: list[Any], ran: set[str], registry: dict[str, str]) -> Listing:
    rules = load_rules(dialect)
    found: Listing = {status: defaultdict(list) for status in STATUSES}
    for op in sorted({*rules, *registry}):
        own = [report for report in reports if report["op"] == op]
        outcomes = {report["status"] for report in own}
        if op not in rules:
            status, group = MISSING, registry[op]
        elif not own or "failed" in outcomes:
            sys.exit(f"{op} fails verification, or the reports lack it")
        elif "passed" in outcomes or op in ran:
            status = VERIFIED if "passed" in outcomes else IN_GRAPH
            group = f"`{own[-1]['where'].partition(':')[0]}`"
        else:
            status = EXAMPLES if any(e.rule.examples for e in rules.versions(op)) else UNCHECKED
            group = short_reason(own[-1]["reason"])
        found[status][group].append(op)
    return found


def table(rows: Iterable[Iterable[object]]) -> str:
    head, *body = [f"| {' | '.join(map(str, row))} |" for row in rows]
    return "\n".join([head, "|---" * (head.count("|") - 1) + "|", *body])


def ops_page(reports: list[Any]) -> str:
    import onnx
    import onnxruntime
    import tensorflow as tf

    registries = {"tf": tf_registry(), "onnx": onnx_registry()}
    ran = ops_run_in_graphs()
    rows: list[list[object]] = [["", *STATUSES]]
    lines = []
    for dialect, title in TITLES.items():
        own = [report for report in reports if report["dialect"] == dialect]
        found = listing(dialect, own, ran[dialect], registries[dialect])
        rows.append([title, *(sum(map(len, groups.values())) for groups in found.values())])
        lines.append(f"## {title}\n")
        for status, groups in found.items():
            items = [f"- **{group}**: {', '.join(ops)}" for group, ops in sorted(groups.items())]
            wrapped = [textwrap.fill(item, 100, subsequent_indent="  ") for item in items]
            lines += [f"### {status}\n", *wrapped, ""] if items else []
    versions = ", ".join(f"{m.__name__} {m.__version__}" for m in (tf, onnx, onnxruntime))
    return "\n".join([OPS.format(versions=versions, counts=table(rows)), *lines])


def main(paths: list[str]) -> None:
    (ROOT / "specs" / "kernels.md").write_text(kernels_page(), "utf-8")
    if paths:
        reports = [rule for path in paths for rule in json.loads(Path(path).read_bytes())["rules"]]
        (ROOT / "docs" / "ops.md").write_text(ops_page(reports), "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
