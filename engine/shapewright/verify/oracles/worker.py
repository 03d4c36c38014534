"""The process in which kernels run.

It loads a framework once and then serves from a fork of itself, so that a kernel that crashes
or hangs costs a new fork and not a new import.
"""

from __future__ import annotations

import contextlib
import os
import resource
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Final

from shapewright.errors import InputError
from shapewright.graph import registry
from shapewright.verify.cases import Case, Refused, Verdict
from shapewright.verify.oracles.kernels import Kernels

MAX_MEMORY: Final = 3 * 2**30
_DONE: Final = 77
_IDLE_SECONDS: Final = 0.3
_SLOWEST_MACHINE: Final = 15
"""How many seconds may pass for each that a call computes, so that load changes no verdict."""


def _load(source: str, libraries: Sequence[str]) -> Kernels:
    if dialect := registry.find(source):
        kernels: Kernels = dialect.oracle(libraries)
        return kernels
    from shapewright.verify.oracles.function import FunctionKernel

    return FunctionKernel(source)


class _Server:
    """`scratch` is the folder in which a framework's kernels run. A function has none."""

    def __init__(
        self, kernels: Kernels, line: Connection, patience: float, scratch: Path | None
    ) -> None:
        self._kernels, self._line, self._patience, self._scratch = kernels, line, patience, scratch
        self._next_op, self._tell_next_op = Pipe(duplex=False)
        self._has_state = False
        self._watched_call: object = None

    def supervise(self) -> None:
        while True:
            if (child := os.fork()) == 0:
                try:
                    self._serve()
                except (EOFError, ConnectionError):
                    os._exit(_DONE)
                finally:
                    os._exit(1)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            if status == _DONE:
                return
            if self._next_op.poll():
                self._kernels.prepare(self._next_op.recv())
                self._line.send(None)
            elif -status in (signal.SIGALRM, signal.SIGPROF):
                self._line.send(Refused("it hangs", "hang"))
            else:
                self._line.send(Refused("it crashes", "crash"))

    def _serve(self) -> None:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
        threading.Thread(target=self._watch, daemon=True).start()
        while True:
            method, arguments = self._line.recv()
            self._set_timers(self._patience)
            try:
                handlers: Any = {"define": self._kernels.define, "begin": self._begin}
                answer = handlers.get(method, self._run)(*arguments)
            except Exception as error:
                answer = Refused(f"{type(error).__name__}: {error}")
            self._set_timers(0)
            self._line.send(answer)

    def _set_timers(self, seconds: float) -> None:
        """Their signals kill the process, which no Python handler could do inside a kernel."""
        signal.setitimer(signal.ITIMER_PROF, seconds)
        signal.setitimer(signal.ITIMER_REAL, seconds * (_SLOWEST_MACHINE if self._scratch else 1))

    def _begin(self, op: str) -> None:
        if self._has_state or self._kernels.has_state(op):
            self._tell_next_op.send(op)
            os._exit(0)

    def _run(self, case: Case) -> Verdict:
        has_state = self._kernels.has_state(case.definition.op)
        self._has_state |= has_state
        if self._scratch:
            _enter_empty(self._scratch)
            self._watched_call = object() if has_state else None
        try:
            return self._kernels.run(case)
        finally:
            self._watched_call = None

    def _watch(self) -> None:
        """Ends a call that waits for another op, as it would for ever."""
        while True:
            call, work = self._watched_call, time.process_time() - time.thread_time()
            time.sleep(_IDLE_SECONDS)
            idle = time.process_time() - time.thread_time() - work < 1e-4
            if idle and call and call is self._watched_call:
                os.kill(os.getpid(), signal.SIGALRM)


def _enter_empty(folder: Path) -> None:
    """Kernels write files under whatever names they are given, and others read them."""
    if not folder.is_dir() or any(folder.iterdir()):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    os.chdir(folder)


def main(descriptor: int) -> None:
    line = Connection(descriptor)
    source, libraries, patience = line.recv()
    try:
        kernels = _load(source, libraries)
    except InputError as error:
        line.send(str(error))
        return
    line.send(None)
    with tempfile.TemporaryDirectory() as scratch:
        _Server(
            kernels, line, patience, None if ":" in source else Path(scratch, "run")
        ).supervise()
    os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]))
