"""A pytest plugin that collects `.shp` files: `pytest --shp`, or `shp = true` in its settings.

Every pytest run imports this module, so it imports nothing of the engine until it is asked to.
"""

from __future__ import annotations

from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("shapewright")
    group.addoption("--shp", action="store_true", help="collect .shp files, and verify their rules")
    group.addoption("--shp-examples", type=int, default=100, help="valid cases per rule")
    group.addoption("--shp-seed", type=int, default=0, help="another seed gives other cases")
    group.addoption("--shp-oracle", metavar="MODULE:FUNCTION", help="a Python function as kernel")
    group.addoption(
        "--shp-library", action="append", default=[], metavar="SO", help="custom TensorFlow kernels"
    )
    parser.addini("shp", "collect .shp files, and verify their rules", type="bool", default=False)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    config = parent.config
    if file_path.suffix != ".shp" or not (config.getoption("shp") or config.getini("shp")):
        return None
    from shapewright.verify.collection import RuleFile

    return RuleFile.from_parent(parent, path=file_path)
