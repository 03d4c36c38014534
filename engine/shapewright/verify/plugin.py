"""A pytest plugin that collects `.shp` files: `pytest --shp`, or `shp = true` in its settings.

Every pytest run imports this module, whatever its version. So until it is asked to, it imports
nothing of the engine, and adds no hook whose arguments have changed between versions.
"""

from __future__ import annotations

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("shapewright")
    group.addoption("--shp", action="store_true", help="collect .shp files, and verify their rules")
    group.addoption("--shp-examples", type=int, default=100, help="valid cases per rule")
    group.addoption("--shp-seed", type=int, default=0, help="another seed gives other cases")
    group.addoption("--shp-oracle", metavar="MODULE:FUNCTION", help="a Python function as kernel")
    group.addoption(
        "--shp-library", action="append", default=[], metavar="SO", help="custom kernels"
    )
    parser.addini("shp", "collect .shp files, and verify their rules", type="bool", default=False)


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("shp") or config.getini("shp"):
        if not hasattr(pytest, "StashKey"):
            raise pytest.UsageError("collecting .shp files needs pytest 7 or later")
        config.pluginmanager.import_plugin("shapewright.verify.collection")
