import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from shapewright.cli import main

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run(monkeypatch):
    """Runs the command line from the project's root."""
    monkeypatch.chdir(ROOT)
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def golden():
    """Compares text with a file of tests/golden. With REGENERATE=1, writes the file first."""

    def compare(name, text):
        path = ROOT / "tests" / "golden" / name
        if os.environ.get("REGENERATE"):
            path.write_text(text, "utf-8")
        assert text == path.read_text("utf-8")

    return compare
