"""A `.shp` file as pytest's tests: the examples of each rule, and each op against its kernel."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final

import pytest

from shapewright.errors import InputError
from shapewright.language.authoring.examples import failed_examples
from shapewright.language.library.ruleset import read_units
from shapewright.verify.running import Runner
from shapewright.verify.selection import Target, in_files

_RUNNER: Final = pytest.StashKey[Runner]()


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    return RuleFile.from_parent(parent, path=file_path) if file_path.suffix == ".shp" else None


class RuleFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            targets = in_files(read_units([self.path]), None)
        except InputError as error:
            raise self.CollectError(str(error)) from None
        for target in targets:
            rule = target.entry.rule
            name = target.op + (f"-{rule.since}" if rule.since > 1 else "")
            if rule.examples and target.op == rule.ops[0]:
                yield Examples.from_parent(self, name=f"{name}[examples]", target=target)
            yield Kernel.from_parent(self, name=f"{name}[kernel]", target=target)


class _RuleItem(pytest.Item):
    def __init__(self, *, target: Target, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.target = target

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, self.target.entry.rule.at[0] - 1, self.name


class Examples(_RuleItem):
    def runtest(self) -> None:
        if faults := list(failed_examples(self.target.entry)):
            pytest.fail("\n".join(map(str, faults)), pytrace=False)


class Kernel(_RuleItem):
    def runtest(self) -> None:
        try:
            report = _runner(self.config).run(self.target)
        except InputError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if report.failures:
            pytest.fail(str(report), pytrace=False)
        if not report.valid:
            pytest.skip(f"unverified: {report.reason}")


def _runner(config: pytest.Config) -> Runner:
    if _RUNNER not in config.stash:
        options = {name: config.getoption(f"shp_{name}") for name in ("seed", "examples")}
        runner = Runner(config.getoption("shp_oracle"), config.getoption("shp_library"), options)
        config.stash[_RUNNER] = runner
        config.add_cleanup(runner.close)
    return config.stash[_RUNNER]
