"""Tries each limit in a process of its own, under caps on memory and CPU time."""

import argparse
import multiprocessing
import re
import resource
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from waypost.daemon.serve.api import OPERATIONS

from .trials import TRIALS

MORE_MEMORY_BYTES = 384 << 20
"""Beyond what the process has once the input is made. With that, it about fits a Pi Zero 2 W."""
CPU_CAP_S = 60
NOISE_S = 0.25
STEEPEST_GROWTH = 8
"""From a quarter of the limit to all of it. Linear work gives 4, and quadratic work 16."""
REFUSED_WITHIN_S = 1
"""Beyond the time that the limit itself takes."""


class Cost(NamedTuple):
    cpu_s: float
    mib: float
    refusal: str | None


def _kib(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _measure(trial, size, folder, pipe):
    work = trial.prepare(size, folder)
    memory = (_kib("VmSize") << 10) + MORE_MEMORY_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + CPU_CAP_S,) * 2)
    Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak.
    began_s, began_kib = time.process_time(), _kib("VmRSS")
    refusal = work()
    pipe.send((time.process_time() - began_s, (_kib("VmHWM") - began_kib) / 1024, refusal))


def cost(trial, size):
    """None if the process died."""
    context = multiprocessing.get_context("fork")
    results, pipe = context.Pipe(duplex=False)
    with TemporaryDirectory() as folder:
        child = context.Process(target=_measure, args=(trial, size, Path(folder), pipe))
        child.start()
        child.join()
    return Cost(*results.recv()) if results.poll() else None


def fault(trial, quarter, whole, far):
    if None in (quarter, whole, far):
        return "it crashed, or passed a cap"
    if whole.refusal:
        return f"refused at the limit: {whole.refusal}"
    if whole.cpu_s > max(NOISE_S, STEEPEST_GROWTH * quarter.cpu_s):
        return f"a quarter of it takes only {quarter.cpu_s:.2f} s"
    if not re.search(trial.cause, far.refusal or ""):
        return f"above the limit: {far.refusal or 'not refused'}"
    return "refused slowly" if far.cpu_s > whole.cpu_s + REFUSED_WITHIN_S else None


def main():
    parser = argparse.ArgumentParser("python -m tests.limits", description=__doc__)
    parser.add_argument("words", nargs="*", help="only the trials with one of these in their name")
    words = parser.parse_args().words or [""]
    chosen = [each for each in TRIALS if any(word in each.name for word in words)]
    print(f"{'':28}{'limit':>12}{'CPU s':>7}{'MiB':>5}{'far above':>14}{'CPU s':>7}{'MiB':>5}")
    list(OPERATIONS)  # Imports them, so that no trial pays for that.
    faults = 0
    for trial in chosen:
        costs = [cost(trial, size) for size in (max(1, trial.limit // 4), trial.limit, trial.far)]
        whole, far = (f"{c.cpu_s:7.2f}{c.mib:5.0f}" if c else " " * 12 for c in costs[1:])
        found = fault(trial, *costs)
        faults += bool(found)
        print(
            f"{trial.name:28}{trial.limit:12,}{whole}{trial.far:14,}{far}", found or "", flush=True
        )
    print(f"{len(chosen)} limits, {faults} faults")
    return bool(faults)


sys.exit(main())
