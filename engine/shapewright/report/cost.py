"""A model's cost as JSON, and as tables with bars."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Final

from shapewright.api.cost import Cost, Figures, NotCounted
from shapewright.api.names import node_label
from shapewright.report.explanations import record_json
from shapewright.sizes import Size

MAX_ROWS: Final = 12
MAX_FORMULA: Final = 100
BAR: Final = 20

_TITLES: Final = ("multiply-adds", "parameters", "weight bytes", "peak activation bytes")
_OMITTED: Final = ("macs", "weights", "weights", "activations")


def cost_json(cost: Cost, depth: int) -> dict[str, Any]:
    def each(groups: Mapping[str, Figures]) -> dict[str, Any]:
        return {name: _figures_json(figures) for name, figures in groups.items()}

    nodes = each(cost.nodes)
    for omitted in cost.not_counted:
        if omitted.what == "macs":
            nodes[omitted.node]["macs"] = None
    return {
        "total": _figures_json(cost.total),
        "by_op": each(cost.by_op),
        "by_scope": each(cost.by_scope(depth)),
        "nodes": nodes,
        "not_counted": [record_json(omitted) for omitted in cost.not_counted],
    }


def _figures_json(figures: Figures) -> dict[str, Any]:
    return {key: x if isinstance(x, int) else str(x) for key, x in figures._asdict().items()}


def total_lines(cost: Cost, everything: bool) -> Iterator[str]:
    omitted = {each.what for each in cost.not_counted}
    yield "total"
    for title, size, what in zip(_TITLES, cost.total, _OMITTED, strict=True):
        text = f"{size:,}" if isinstance(size, int) else str(size)
        if len(text) > MAX_FORMULA and not everything:
            text = f"a formula of {len(text):,} characters; --all shows it"
        yield f"  {title:21}  {'at least ' * (what in omitted)}{text}"


def group_lines(title: str, groups: Mapping[str, Figures], everything: bool) -> Iterator[str]:
    """The figures must be numbers. A bar shows the share of multiply-adds, or else of weights."""
    rows: list[tuple[str, Any]] = [item for item in groups.items() if item[1][:3] != (0, 0, 0)]
    rows.sort(key=lambda row: (-row[1].macs, -row[1].weight_bytes))
    shown = rows if everything else rows[:MAX_ROWS]
    column = 0 if any(figures.macs for _, figures in rows) else 2
    whole = sum(figures[column] for _, figures in rows) or 1
    width = max([len(title) - 2, *[min(len(name or "(none)"), 48) for name, _ in shown]])
    if shown:
        yield f"{title:{width + 2}}  {'macs':>7}  {'params':>7}  {'weights':>9}  {'peak':>9}"
    for name, (macs, parameters, weights, peak) in shown:
        share = (macs, parameters, weights)[column] / whole
        numbers = (
            f"{count(macs):>7}  {count(parameters):>7}  {memory(weights):>9}  {memory(peak):>9}"
        )
        bar = f"{share:4.0%} {'#' * round(BAR * share)}".rstrip()
        yield f"  {name or '(none)':{width}}  {numbers}  {bar}"
    if len(rows) > len(shown):
        yield f"  and {len(rows) - len(shown):,} more; --all lists them"


def omission_lines(omissions: tuple[NotCounted, ...], everything: bool) -> Iterator[str]:
    alike: dict[Any, list[NotCounted]] = {}
    for each in omissions:
        op = each.op if each.what == "macs" else ""
        alike.setdefault(each if everything else (each.what, each.reason, op), []).append(each)
    if alike:
        yield "not counted"
    for first, *rest in alike.values():
        label = node_label(first.op, first.path or (first.node,))
        yield f"  {first.what} of {label}{f' and {len(rest):,} more' * bool(rest)}: {first.reason}"


def count(number: Size) -> str:
    return _scaled(number, 1000, ("", "k", "M", "G", "T", "P"))


def memory(number: Size) -> str:
    return _scaled(number, 1024, (" B", " KiB", " MiB", " GiB", " TiB", " PiB"))


def _scaled(number: Any, base: int, units: tuple[str, ...]) -> str:
    power = max(i for i in range(len(units)) if i == 0 or number >= base**i)
    return f"{number / base**power:.1f}{units[power]}" if power else f"{number}{units[0]}"
