"""An editable install finds every folder, and a wheel only those that pyproject.toml lists."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_folder_of_code_or_rules_is_packaged():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    found = {
        ".".join([package, *path.parent.relative_to(ROOT / folder).parts])
        for package, folder in settings["package-dir"].items()
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".py", ".shp", ".lark", ".js")
    }
    assert found == set(settings["packages"])
