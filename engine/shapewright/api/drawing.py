"""A picture of the main graph through Graphviz, with shapes on its edges, or else a page."""

from __future__ import annotations

import shutil
import subprocess
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final

from shapewright.api import diagnostics
from shapewright.api.diagnostics import Diagnostic
from shapewright.api.explanations import Explainer
from shapewright.api.names import tensor_name
from shapewright.api.page.contents import Contents
from shapewright.api.page.document import document
from shapewright.errors import InputError
from shapewright.formats.writing import write_file
from shapewright.gc_pause import gc_paused
from shapewright.graph import INPUT, Node
from shapewright.solver.plan import sources

MAX_NODES: Final = 600
MAX_SECONDS: Final = 120
MAX_LABEL: Final = 56
FORMATS: Final = (".svg", ".png", ".pdf", ".dot", ".gv", ".html")

# The fill and the line of each kind of node. A node that is marked also says why in words.
_COLOURS: Final = {
    "plain": ("#f6f8fa", "#8c959f"),
    "input": ("#ddf4ff", "#0969da"),
    "error": ("#ffebe9", "#cf222e"),
    "loss": ("#fff8c5", "#9a6700"),
    "rounding": ("#fff1e5", "#bc4c00"),
    "dead": ("#ffffff", "#afb8c1"),
}
_HEAD: Final = """digraph shapes {
  graph [bgcolor=white, pad=0.2, ranksep=0.25, nodesep=0.4];
  node [shape=box, style="rounded,filled", fontname=Helvetica, fontsize=11, margin="0.15,0.06"];
  edge [fontname=Helvetica, fontsize=10, color="#8c959f", fontcolor="#24292f", arrowsize=0.7];"""


@gc_paused()
def write_page(
    explainer: Explainer,
    errors: Sequence[Diagnostic],
    warnings: Sequence[Diagnostic],
    target: Path,
    around: str | None,
) -> Path:
    write_file(target, document(Contents(explainer).data(errors, warnings, around)))
    return target


def draw(explainer: Explainer, target: Path, around: str | None, radius: int) -> Path:
    suffix = target.suffix.lower()
    if suffix not in FORMATS:
        raise InputError(f"{target}: the name must end in one of {', '.join(FORMATS)}")
    data = "\n".join(_Picture(explainer, around, radius).lines()).encode() + b"\n"
    if suffix not in (".dot", ".gv"):
        if program := shutil.which("dot"):
            data = _rendered(program, data, suffix[1:])
        else:
            target = target.with_suffix(".dot")
            if target.exists():
                raise InputError(f"Graphviz is not installed; to replace {target}, name it")
    write_file(target, data)
    return target


def _rendered(program: str, text: bytes, kind: str) -> bytes:
    try:
        done = subprocess.run(
            [program, f"-T{kind}"], input=text, capture_output=True, timeout=MAX_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"Graphviz took over {MAX_SECONDS} s; draw a part with --around") from None
    except OSError as error:
        raise InputError(f"cannot run {program}: {error.strerror}") from None
    if done.returncode:
        raise InputError(f"Graphviz failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


class _Picture:
    def __init__(self, explainer: Explainer, around: str | None, radius: int) -> None:
        analysis = self.analysis = explainer.analysis
        self.explainer, self.plan = explainer, analysis.scope.plan
        self.nodes = self._worth_drawing()
        self.centre = None
        shown = set(self.nodes)
        if around is not None:
            self.centre = analysis.names.require(analysis.require(around)[0])[0]
            self.nodes.setdefault(self.centre, analysis.graph.nodes[self.centre])
            shown = self._near(self.centre, radius)
        if len(shown) > MAX_NODES:
            way = "a smaller --radius" if around else "--around TENSOR"
            raise InputError(
                f"a picture holds at most {MAX_NODES} nodes, not {len(shown):,}; use {way}"
            )
        self.ids = {name: f"n{i}" for i, name in enumerate(n for n in self.nodes if n in shown)}
        self.marks = self._marks()

    def _worth_drawing(self) -> dict[str, Node]:
        """Less the weights, and all else that is computed from constants alone and is in order."""
        analysis, found = self.analysis, {}
        kept = {node.name for node in analysis.input_nodes} | {p.path[0] for p in analysis.problems}
        for node in analysis.nodes():
            shapes = [fact.shape for _, fact in analysis.named_outputs(node)]
            fixed = all(type(s) is tuple and all(type(n) is int for n in s) for s in shapes)
            if node.name in kept or not fixed or any(name in found for name in sources(node)):
                found[node.name] = node
        return found or {node.name: node for node in analysis.nodes()}

    def _near(self, centre: str, radius: int) -> set[str]:
        found = ring = {centre}
        for _ in range(min(radius, len(self.nodes))):
            near = [(*sources(self.nodes[n]), *self.plan.consumers.get(n, ())) for n in ring]
            ring = {name for names in near for name in names if name in self.nodes} - found
            found = found | ring
        return found

    def _marks(self) -> dict[str, tuple[str, str]]:
        """The kind of mark on a node, and its words. A later one takes an earlier one's place."""
        analysis = self.analysis
        marks = {node.name: ("input", "") for node in analysis.input_nodes}
        marks |= {name: ("dead", "never runs") for name in self.ids if self._is_dead(name)}
        for problem in analysis.errors:
            if problem.path[0] in self.ids:
                roundings = self.explainer.roundings(problem)
                marks |= {name: ("rounding", words) for name, words in roundings.items()}
        causes, errors = self.explainer.causes(), diagnostics.errors(analysis)
        marks |= {cause.node: ("loss", cause.message) for cause in reversed(causes)}
        return marks | {error.node: ("error", error.message) for error in reversed(errors)}

    def _is_dead(self, name: str) -> bool:
        return self.analysis.scope.results[name].dead

    def lines(self) -> Iterator[str]:
        yield _HEAD
        for name in self.ids:
            yield self._node(self.nodes[name])
        for name in self.ids:
            yield from self._edges(self.nodes[name])
        yield "}"

    def _node(self, node: Node) -> str:
        kind, words = self.marks.get(node.name, ("plain", ""))
        fill, line = _COLOURS[kind]
        rows = [
            f"<b>{_text('input' if node.op == INPUT else node.op)}</b>",
            f'<font point-size="9" color="#57606a">{_text(node.name)}</font>',
            *[
                f'<font point-size="10" color="{line}">{_text(row)}</font>'
                for row in textwrap.wrap(words, 40, max_lines=4, placeholder=" ...")
            ],
        ]
        width = 2 if node.name == self.centre or kind == "error" else 1
        style = f'fillcolor="{fill}", color="{line}", penwidth={width}'
        return f"  {self.ids[node.name]} [label=<{'<br/>'.join(rows)}>, {style}];"

    def _edges(self, node: Node) -> Iterator[str]:
        """Its inputs, and a stub wherever the graph goes on outside the picture, or ends."""
        own, scope = self.ids[node.name], self.analysis.scope
        for i, ref in enumerate(dict.fromkeys(filter(None, (*node.inputs, *node.captures)))):
            if ref[0] in self.nodes:
                start = self.ids.get(ref[0], f"{own}_in{i}")
                if ref[0] not in self.ids:
                    yield _stub(start, "...")
                yield self._edge(start, own, ref[0], scope.position(ref))
        for name in dict.fromkeys(node.controls):
            if name in self.ids:
                yield f"  {self.ids[name]} -> {own} [style=dotted];"
        users = [self.analysis.graph.nodes[n] for n in self.plan.consumers.get(node.name, ())]
        refs = [(ref, user) for user in users for ref in (*user.inputs, *user.captures) if ref]
        used = [(scope.position(r), u.name in self.ids) for r, u in refs if r[0] == node.name]
        for port in range(len(self.analysis.outputs_of(node.name))):
            name = tensor_name(node, port)
            if name in self.analysis.outputs or (
                (port, False) in used and (port, True) not in used
            ):
                yield _stub(f"{own}_out{port}", name if name in self.analysis.outputs else "...")
                yield self._edge(own, f"{own}_out{port}", node.name, port)

    def _edge(self, start: str, end: str, node: str, port: int | None) -> str:
        facts = self.analysis.outputs_of(node)
        if port is None or self._is_dead(node) or facts[port].dtype == "dead":
            return f"  {start} -> {end} [style=dashed];"
        shape = _text(self.analysis.shape_text(facts[port].shape))
        return f"  {start} -> {end} [label=< {shape} >];"


def _stub(identifier: str, words: str) -> str:
    return f'  {identifier} [label=<{_text(words)}>, shape=plain, style="", fontcolor="#57606a"];'


def _text(text: str) -> str:
    """Text for an HTML-like label, in which Graphviz also gives a backslash a meaning."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text) or " "
    if len(text) > MAX_LABEL:
        text = f"{text[: MAX_LABEL // 2 - 2]}...{text[-MAX_LABEL // 2 + 1 :]}"
    return "".join(f"&#{ord(c)};" if c in "&<>\"'" else c for c in text.replace("\\", "\\\\"))
