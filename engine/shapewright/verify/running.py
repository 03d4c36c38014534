"""Verifies many rules, in one process or in several."""

from __future__ import annotations

import contextlib
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from os import PathLike
from typing import Any

from shapewright.errors import InputError
from shapewright.verify.campaign import EXAMPLES, verify_rule
from shapewright.verify.oracles import Oracle
from shapewright.verify.results import RuleReport
from shapewright.verify.selection import Target, select


class Runner(contextlib.ExitStack):
    """Starts each oracle when it is first needed, and stops them all on leaving.

    `options` are those of `verify_rule`.
    """

    def __init__(self, oracle: str | None, libraries: Sequence[str], options: dict[str, Any]):
        super().__init__()
        self._source, self._libraries, self._options = oracle, libraries, options
        self._oracles: dict[str, Oracle] = {}

    def run(self, target: Target) -> RuleReport:
        entry, op, last = target
        source = self._source or entry.rule.dialect
        if source not in self._oracles:
            self._oracles[source] = self.enter_context(Oracle(source, self._libraries))
        return verify_rule(entry, op, self._oracles[source], last_version=last, **self._options)


_job: dict[str, Any] = {}
"""In a process of the pool, its targets and its runner. The oracles end when the process does."""


def _start(selection: tuple[Any, ...], settings: tuple[Any, ...]) -> None:
    _job.update(targets=select(*selection), runner=Runner(*settings))


def _run(index: int) -> Any:
    return _job["runner"].run(_job["targets"][index])


def verify(
    *rules: str | PathLike[str],
    dialect: str | None = None,
    ops: Sequence[str] = (),
    oracle: str | None = None,
    libraries: Sequence[str | PathLike[str]] = (),
    seed: int = 0,
    examples: int = EXAMPLES,
    jobs: int = 1,
    ignore_given: bool = False,
    progress: Callable[[RuleReport, int], None] | None = None,
) -> list[RuleReport]:
    """Checks the rules in these files and folders, or else the shipped ones, against kernels.

    `progress` is called with each report as it is ready, and the number that there will be.
    With `ignore_given`, only a `quirk` can leave a case out.
    The reports depend on the seed, but not on `jobs` or on which other rules are verified.
    """
    if examples < 1 or jobs < 1:
        raise InputError("`examples` and `jobs` must be at least 1")
    if oracle is not None and ":" not in oracle:
        raise InputError(f"the oracle {oracle!r} must be written as module:function")
    selection = (rules, dialect, (ops,) if isinstance(ops, str) else ops, ignore_given)
    options = {"seed": seed, "examples": examples}
    settings = (oracle, [str(library) for library in libraries], options)
    targets, reports = select(*selection), []
    with contextlib.ExitStack() as stack:
        results: Iterator[RuleReport]
        if jobs == 1 or len(targets) == 1:
            results = map(stack.enter_context(Runner(*settings)).run, targets)
        else:
            context = multiprocessing.get_context("spawn")
            pool = ProcessPoolExecutor(jobs, context, _start, (selection, settings))
            stack.callback(pool.shutdown, cancel_futures=True)
            results = pool.map(_run, range(len(targets)))
        for report in results:
            reports.append(report)
            if progress:
                progress(report, len(targets))
    return reports
