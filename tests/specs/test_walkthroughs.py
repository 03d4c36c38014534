"""The README and the authoring pages print what they show. REGENERATE=1 rewrites their output."""

import os
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"```(\w+)(?: title=(\S+))?\n(.*?)```", re.DOTALL)


@pytest.mark.parametrize(
    ("name", "statuses"),
    [
        ("README.md", [0, 1]),
        ("docs/commands.md", [1, 0, 0, 1, 0]),
        ("docs/rewriting.md", [1, 0, 0]),
        ("docs/pytorch.md", [0, 0]),
        ("docs/tutorial.md", [0, 0, 0, 0, 1, 0, 0, 0, 0]),
        ("docs/authoring.md", [2, 0, 1, 0, 0, 2, 0]),
    ],
)
def test_page(name, statuses, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")
    found = []

    def output(line):
        program, *words = shlex.split(line)
        if program == "cat":
            return Path(*words).read_text("utf-8")
        words, target = (words[:-2], words[-1]) if ">" in words else (words, None)
        result = run(*words)
        found.append(result.exit_code)
        if target:
            Path(target).write_text(result.stdout, "utf-8")
        return result.stderr if target else result.output

    def replay(block):
        language, title, body = block.groups()
        if title:
            Path(title).write_text(body, "utf-8")
        if language != "console":
            return block.group()
        lines = re.findall(r"^\$ (.*)", body, re.MULTILINE)
        return "```console\n" + "".join(f"$ {line}\n{output(line)}" for line in lines) + "```"

    page = ROOT / name
    replayed = BLOCK.sub(replay, page.read_text("utf-8"))
    assert found == statuses
    if os.environ.get("REGENERATE"):
        page.write_text(replayed, "utf-8")
    assert replayed == page.read_text("utf-8")
