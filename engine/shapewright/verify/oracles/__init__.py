"""The kernels that rules are checked against, behind a process of their own."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterable
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, Self

from shapewright.errors import InputError
from shapewright.language.runtime.trial import LATEST
from shapewright.verify.cases import Case, Refused, Verdict
from shapewright.verify.definitions import Definition


class Oracle:
    """The kernels of a dialect, by its name, or a Python function named as "module:function".

    A call that computes for `patience` seconds counts as a hang, and so does a function that
    takes so long. Use it in a `with` block.
    """

    def __init__(
        self, source: str, libraries: Iterable[str | os.PathLike[str]] = (), patience: float = 4
    ) -> None:
        if os.name != "posix":
            raise InputError("verification runs on Linux and macOS; on Windows, use WSL")
        self.source = source
        self._line, theirs = Pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__name__}.worker", str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **os.environ},
        )
        theirs.close()
        problem = self._ask((source, [str(Path(each).resolve()) for each in libraries], patience))
        if problem:
            self.close()
            raise InputError(problem)

    def definitions(self, op: str, first: int = 0, last: int = LATEST) -> list[Definition]:
        """The op's definitions between two versions, oldest first. None if the op is unknown."""
        return self.define(op, first, last) or []

    def define(self, op: str, first: int, last: int) -> list[Definition] | None:
        """As `Kernels.define`."""
        found: list[Definition] | Refused | None = self._ask(("define", (op, first, last)))
        if isinstance(found, Refused):
            return [Definition(op, None, (), (), {}, {}, f"it cannot be read: {found.message}")]
        return found

    def begin(self, op: str) -> None:
        """Clears what earlier calls have left behind, before a series of calls of this op."""
        self._ask(("begin", (op,)))

    def run(self, case: Case) -> Verdict:
        verdict: Verdict = self._ask(("run", (case,)))
        return verdict

    def _ask(self, request: Any) -> Any:
        try:
            self._line.send(request)
            return self._line.recv()
        except (EOFError, OSError):
            self.close()
            raise InputError(f"the process of the oracle {self.source!r} has ended") from None

    def close(self) -> None:
        self._line.close()
        self._process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
