"""The generated pages are in step with the rules. `make docs` writes them anew."""

import re
import runpy
from pathlib import Path

import pytest

from shapewright.language import load_rules

ROOT = Path(__file__).parents[2]
GENERATOR = runpy.run_path(str(ROOT / "docs" / "generate.py"))


def sections(text, level):
    _, *parts = re.split(rf"^{'#' * level} (.*)\n", text, flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def test_the_page_of_kernels_is_current():
    assert (ROOT / "specs" / "kernels.md").read_text("utf-8") == GENERATOR["kernels_page"]()


def test_every_remark_is_on_the_page_of_kernels_beside_some_op():
    page = (ROOT / "specs" / "kernels.md").read_text("utf-8")
    for path in (ROOT / "rules").rglob("*.shp"):
        for kind, start in re.findall(r"# (Quirk|Differs): (.*)", path.read_text("utf-8")):
            assert re.search(rf"\w \| {kind} \| {re.escape(start)}", page), path


@pytest.mark.parametrize(("dialect", "title"), GENERATOR["TITLES"].items())
def test_the_page_of_ops_lists_and_counts_each_rule_once(dialect, title):
    page = (ROOT / "docs" / "ops.md").read_text("utf-8")
    listed = {
        status: re.sub(r"- \*\*.*?\*\*:|,", " ", text, flags=re.S).split()
        for status, text in sections(sections(page, 2)[title], 3).items()
    }
    counts = [str(len(listed.get(status, []))) for status in GENERATOR["STATUSES"]]
    assert f"| {title} | {' | '.join(counts)} |" in page
    rules = load_rules(dialect)
    assert not [op for op in listed.pop("Missing") if op in rules]
    assert sorted(op for ops in listed.values() for op in ops) == sorted(rules)
