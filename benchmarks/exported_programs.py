"""Measures the whole command on PROGRAMS, which are .pt2 files, against a script that uses torch.

docs/performance.md gives the method.
"""

import sys
import tempfile
from pathlib import Path

import click

from measuring import print_setting, print_table, process_cost

EXAMPLE = Path(__file__).parents[1] / "examples" / "tagger.pt2"
TORCH_SCRIPT = """
import sys
import torch
for node in torch.export.load(sys.argv[1]).graph.nodes:
    if isinstance(value := node.meta.get("val"), torch.Tensor):
        print(node.name, value.dtype, list(value.shape))
"""


def rows(path):
    ours = [Path(sys.executable).with_name("shapewright"), "infer", "--all", path]
    script = min(process_cost([sys.executable, "-c", TORCH_SCRIPT, path]) for _ in range(3))
    first, warm = [], []
    for _ in range(5):
        with tempfile.TemporaryDirectory() as cache:
            for costs in (first, warm):
                costs.append(process_cost(ours, SHAPEWRIGHT_CACHE=cache))
    best = {"a torch script": script, "shapewright": min(warm), "shapewright, no cache": min(first)}
    for name, (wall, cpu, peak) in best.items():
        yield name, f"{wall:.2f}", f"{cpu:.2f}", f"{peak:.0f}"
    ratios = [f"**{theirs / own:.1f}**" for theirs, own in zip(script, min(warm), strict=True)]
    yield "**the script over shapewright**", *ratios


@click.command(help=__doc__)
@click.argument("programs", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(programs):
    print_setting("shapewright", "torch")
    for path in programs or [EXAMPLE]:
        title = "/".join(path.resolve().parts[-2:])
        print_table(title, ("command", "wall s", "CPU s", "peak MiB"), rows(path))


if __name__ == "__main__":
    main()
