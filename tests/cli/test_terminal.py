import contextlib
import io
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from click.testing import CliRunner

from shapewright.cli import main, screen

ROOT = Path(__file__).parents[2]
UNET = str(ROOT / "examples" / "unet.onnx")


@pytest.mark.parametrize(
    ("on_terminal", "no_color", "coloured"),
    [(True, "", True), (True, "1", False), (False, "", False)],
)
def test_colour_needs_a_terminal_and_no_objection(on_terminal, no_color, coloured):
    words = ["infer", UNET, "--input", "image=[1, 3, 250, 250]"]
    env = {"NO_COLOR": no_color, "TERM": "xterm"}
    result = CliRunner().invoke(main, words, color=on_terminal, env=env)
    assert ("\x1b[" in result.stdout, "\x1b[" in result.stderr) == (coloured, coloured)


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.shown = threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        if "thinking" in text:
            self.shown.set()
        return super().write(text)


def test_a_bar_shows_on_a_terminal_only_after_a_while(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    with contextlib.redirect_stderr(Terminal()) as terminal:
        monkeypatch.setattr(screen, "PATIENCE", 3600)
        with screen.working("thinking"):
            pass
        assert terminal.getvalue() == ""
        monkeypatch.setattr(screen, "PATIENCE", 0)
        with screen.working("thinking"):
            assert terminal.shown.wait(60)


def python(code, **options):
    command = [sys.executable, "-c", f"import sys; from shapewright.cli import main; {code}"]
    return subprocess.run(command, stderr=subprocess.PIPE, cwd=ROOT, **options)


def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = python(f"main(['infer', {UNET!r}, '--all'])", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_model_without_errors_loads_nothing_that_explains_or_colours():
    code = (
        f"main(['infer', {UNET!r}], standalone_mode=False);"
        "sys.exit(bool({'rich', 'shapewright.explain'} & set(sys.modules)))"
    )
    done = python(code, stdout=subprocess.DEVNULL)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("name", ["infer", "explain", "requires", "annotate", "draw"])
def test_help_has_examples_and_offers_json(run, name):
    text = run(name, "--help").stdout
    assert f"shapewright {name} " in text.partition("Examples:")[2]
    assert "--json" in text


def test_version(run):
    assert run("--version").stdout.split()[-1].count(".") == 2
