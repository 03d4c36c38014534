"""The process in which kernels run.

It loads a framework once and then serves from a fork of itself, so that a kernel that crashes
or hangs costs a new fork and not a new import.
"""

from __future__ import annotations

import contextlib
import os
import resource
import signal
import sys
import tempfile
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any, Final, Protocol

from shapewright.errors import InputError
from shapewright.verify.cases import Case, Refused, Verdict
from shapewright.verify.definitions import Definition

MAX_MEMORY: Final = 3 * 2**30
_DONE: Final = 77


class Kernels(Protocol):
    def define(self, op: str, first: int, last: int) -> list[Definition]: ...
    def run(self, case: Case) -> Verdict: ...


def _load(source: str, libraries: Sequence[str]) -> Kernels:
    if source == "tf":
        from shapewright.verify.oracles.tf import TensorFlowKernels

        return TensorFlowKernels(libraries)
    if source == "onnx":
        from shapewright.verify.oracles.onnx import OnnxKernels

        return OnnxKernels(libraries)
    from shapewright.verify.oracles.function import FunctionKernel

    return FunctionKernel(source)


def _serve(kernels: Kernels, line: Connection, patience: float) -> None:
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    while True:
        method, arguments = line.recv()
        # The timer's signal kills the process, which no Python handler could do inside a kernel.
        signal.setitimer(signal.ITIMER_REAL, patience)
        try:
            answer: Any = getattr(kernels, method)(*arguments)
        except Exception as error:
            answer = Refused(f"{type(error).__name__}: {error}")
        signal.setitimer(signal.ITIMER_REAL, 0)
        line.send(answer)


def _supervise(kernels: Kernels, line: Connection, patience: float) -> None:
    while True:
        if (child := os.fork()) == 0:
            try:
                _serve(kernels, line, patience)
            except (EOFError, ConnectionError):
                os._exit(_DONE)
            finally:
                os._exit(1)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status == _DONE:
            return
        hung = status == -signal.SIGALRM
        line.send(Refused(*(("it hangs", "hang") if hung else ("it crashes", "crash"))))


def main(descriptor: int) -> None:
    line = Connection(descriptor)
    source, libraries, patience = line.recv()
    try:
        kernels = _load(source, libraries)
    except InputError as error:
        line.send(str(error))
        return
    line.send(None)
    # A framework's kernels write files under whatever names they are given.
    with tempfile.TemporaryDirectory() as scratch:
        if ":" not in source:
            os.chdir(scratch)
        _supervise(kernels, line, patience)
    os._exit(0)


if __name__ == "__main__":
    main(int(sys.argv[1]))
