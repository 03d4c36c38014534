"""Measures how long a page takes to write, to open and to answer. docs/page.md gives the method."""

import tempfile
import time
from pathlib import Path

import click

import shapewright
import synthetic
from browsing import CHROMIUM, chromium
from measuring import isolated, print_setting, print_table
from shapewright.gc_pause import gc_paused

ROUNDS = 3


def outputs(n):
    """Three nodes feed all the others. Past 4,096 outputs, a node's shapes would be unknown."""
    graph, nodes = synthetic.start()
    for part in "abc":
        synthetic.add(nodes, part, "Unpack", "x0").attr["num"].i = n // 3
        for i in range(n // 3):
            synthetic.add(nodes, f"{part}{i}", "Relu", f"{part}:{i}")
    return graph


GRAPHS = {
    "a chain": (synthetic.chain, 1000),
    "repeated blocks": (synthetic.blocks, 1000),
    "a node with many inputs": (synthetic.wide, 1000),
    "nodes with many outputs": (outputs, 1000),
    "calls of different functions": (synthetic.calls, 333),
    "`While` loops": (synthetic.functional_loops, 83),
}
ACTIONS = {
    "a new size": """box = document.querySelector("#sizes input"); box.value = 77;
        box.dispatchEvent(new Event("input", {bubbles: true}))""",
    "a search": """box = document.querySelector("#search"); box.value = "1";
        box.dispatchEvent(new Event("input", {bubbles: true}))""",
    "an origin": """document.querySelector(".outputs .axis, #rows .axis").click()""",
}


@gc_paused()
def writing(build, n, path):
    """The CPU seconds from a GraphDef's bytes to its page. A small one first compiles the rules."""
    shapewright.infer(build(16)).draw(path)
    data, start = build(n).SerializeToString(), time.process_time()
    shapewright.infer(data).draw(path)
    return time.process_time() - start


def answering(browser, path):
    """The CPU milliseconds of the page's main thread, up to the next frame."""
    page = browser.new_page()
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def spent():
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

    page.goto(path.as_uri())
    marks = [0, spent()]
    for action in ACTIONS.values():
        page.evaluate(f"() => {{ let box; {action} }}")
        marks.append(spent())
    page.close()
    return [1000 * (marks[i + 1] - marks[i]) for i in range(len(marks) - 1)]


def written(folder):
    for i, (name, (build, n)) in enumerate(GRAPHS.items()):
        path = folder / f"{i}.html"
        rounds = [[isolated(writing, build, k * n, path) for k in (1, 10)] for _ in range(ROUNDS)]
        small, large = map(min, zip(*rounds, strict=True))
        size = path.stat().st_size / 2**20
        yield name, f"{small:.2f}", f"{large:.2f}", f"**{large / small:.1f}**", f"{size:.1f}"


def opened(folder):
    with chromium() as browser:
        for i, name in enumerate(GRAPHS):
            rounds = [answering(browser, folder / f"{i}.html") for _ in range(ROUNDS)]
            yield name, *[f"{min(each):.0f}" for each in zip(*rounds, strict=True)]


@click.command(help=__doc__)
def main():
    print_setting("shapewright", "playwright")
    with tempfile.TemporaryDirectory() as scratch:
        header = ("graph", "1,000 nodes, s", "10,000 nodes, s", "ratio", "MiB")
        print_table("Writing a page", header, written(Path(scratch)))
        if CHROMIUM:
            header = ("graph", "opening", *ACTIONS)
            print_table("A page of 10,000 nodes, ms", header, opened(Path(scratch)))


if __name__ == "__main__":
    main()
