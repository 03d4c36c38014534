"""Runs a measurement in a process of its own, and prints tables."""

import multiprocessing
import os
import platform
import signal
import subprocess
import sys
import time
from importlib import metadata
from pathlib import Path

MAXRSS_PER_MIB = 1 << 20 if sys.platform == "darwin" else 1 << 10


def isolated(function, *arguments, patience=300):
    """What the function returns in a forked process; None if it raises, crashes or hangs.

    A child's peak memory starts at its parent's, so the scripts keep heavy work out of the parent.
    """
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def work():
        signal.alarm(patience)
        sender.send(function(*arguments))

    child = context.Process(target=work)
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return None
    finally:
        child.join()


def process_cost(command, **settings):
    """Wall seconds, CPU seconds and peak MiB."""
    environment = {**os.environ, **settings}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=environment, stdout=quiet, stderr=quiet) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command[0]} fails on {command[-1]}")
    wall = time.perf_counter() - start
    return wall, used.ru_utime + used.ru_stime, used.ru_maxrss / MAXRSS_PER_MIB


def print_table(title, header, rows):
    """Prints Markdown, each row as soon as it is there."""
    print(f"### {title}\n\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print(flush=True)


def print_setting(*packages):
    processor = platform.machine()
    if (info := Path("/proc/cpuinfo")).exists():
        named = [line for line in info.read_text().splitlines() if line.startswith("model name")]
        processor = named[0].partition(": ")[2] if named else processor
    versions = ", ".join(f"{package} {metadata.version(package)}" for package in packages)
    print(f"{processor}, {os.cpu_count()} cores, {platform.system()}.")
    print(f"Python {platform.python_version()}, {versions}.\n", flush=True)
