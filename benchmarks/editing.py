"""Times the diagnostics after an edit in the largest rule file, against `shapewright check`.

    python benchmarks/editing.py [FILE]

docs/editors.md gives the method and the result. It reads the server's CPU time from Linux's /proc.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from editor_client import COMMAND, Editor
from measuring import print_table, process_cost
from shapewright.language.library.files import LIBRARY
from shapewright.language.syntax.drafts import Draft
from shapewright.language.syntax.source import Source

RUNS = 5


def cpu_seconds(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def edits(source):
    """Each declaration in turn gains a line, and then another that is half written."""
    lines = source.text.split("\n")
    for part in Draft(source).parts:
        for declaration in (*part.module.definitions, *part.module.rules):
            end = declaration.at.end_line
            for line in ("# edited", "def half("):
                yield "\n".join([*lines[:end], f"  {line}", *lines[end:]]), "half" in line
            yield source.text, False


def after_edits(path):
    """Wall and CPU seconds from each edit to its diagnostics."""
    source, editor, costs = Source.read(path), Editor(path.parent), []
    editor.write(path.as_uri(), source.text)
    for text, is_faulty in edits(source):
        start, spent = time.perf_counter(), cpu_seconds(editor.pid)
        if bool(editor.write(path.as_uri(), text)) != is_faulty:
            raise SystemExit("the diagnostics are wrong")
        costs.append((time.perf_counter() - start, cpu_seconds(editor.pid) - spent))
    editor.leave()
    return costs


def checks(path):
    """The same for a first `check`, and for a second one, which finds the file parsed."""
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as cache:
            command = [*COMMAND, "check", str(path)]
            yield [process_cost(command, SHAPEWRIGHT_CACHE=cache)[:2] for _ in range(2)]


def main():
    largest = max(LIBRARY.rglob("*.shp"), key=lambda path: path.stat().st_size)
    path = Path(sys.argv[1]).resolve() if sys.argv[1:] else largest
    (cold, warm), edited = zip(*checks(path), strict=True), after_edits(path)
    rows = {
        "`check`, with an empty parse cache": map(statistics.median, zip(*cold, strict=True)),
        "`check`, a second time": map(statistics.median, zip(*warm, strict=True)),
        f"the median of {len(edited)} edits": map(statistics.median, zip(*edited, strict=True)),
        "the slowest edit": map(max, zip(*edited, strict=True)),
    }
    costs = {name: tuple(cost) for name, cost in rows.items()}
    whole = next(iter(costs.values()))[1]
    print_table(
        f"{path.parent.name}/{path.name}",
        ["", "wall ms", "CPU ms", "share of the first, in CPU"],
        [
            [name, f"{wall * 1000:,.0f}", f"{cpu * 1000:,.0f}", f"{cpu / whole:.0%}"]
            for name, (wall, cpu) in costs.items()
        ],
    )


if __name__ == "__main__":
    main()
