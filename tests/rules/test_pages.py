"""The generated pages are in step with the rules. See docs/generate.py for how to write them."""

import re
import runpy
from pathlib import Path

import pytest

from shapewright.language import load_rules

ROOT = Path(__file__).parents[2]
GENERATOR = runpy.run_path(str(ROOT / "docs" / "generate.py"))
KERNELS = (ROOT / "specs" / "kernels.md").read_text("utf-8")


def test_the_page_of_kernels_is_current():
    assert GENERATOR["kernels_page"]() == KERNELS, "run `python docs/generate.py`"


def test_every_remark_is_on_the_page_of_kernels_beside_some_op():
    patterns = {"Quirk": r'^ *quirk "(.*?)"', "Differs": r"# Differs: (.*)"}
    for path in (ROOT / "rules").rglob("*.shp"):
        for kind, pattern in patterns.items():
            for start in re.findall(pattern, path.read_text("utf-8"), re.M):
                assert re.search(rf"\w \| {kind} \| {re.escape(start)}", KERNELS), path


@pytest.mark.parametrize(("dialect", "title"), GENERATOR["TITLES"].items())
def test_the_page_of_ops_counts_each_rule_and_names_the_unverified(dialect, title):
    page = (ROOT / "docs" / "ops.md").read_text("utf-8")
    section = page.partition(f"\n## {title}\n")[2].partition("\n## ")[0]

    def listed(label):
        items = re.findall(rf"^- {label}: (.*(?:\n  .*)*)", section, re.M)
        return " ".join(items).replace(",", " ").split()

    rules = load_rules(dialect)
    name = GENERATOR["rule_name"]
    names = {name(dialect, op, each.rule.since) for op in rules for each in rules.versions(op)}
    groups = [listed(status) for status in GENERATOR["STATUSES"][1:-1]]
    counts = [len(names.difference(*groups)), *map(len, groups)]
    assert f"| {title} | {' | '.join(map(str, counts))} |" in page
    assert names.issuperset(each for group in groups for each in group)
    assert not [op for label in GENERATOR["LISTED"] for op in listed(label) if op in rules]
