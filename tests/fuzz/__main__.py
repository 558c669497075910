"""Runs one target under atheris, and keeps the shortest input for each place that fails."""

import argparse
import os
import resource
import signal
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path
from random import Random

import atheris

from . import FINDINGS, TARGETS, target

ROOT = Path(__file__).parents[2]
MAX_INPUT_BYTES = 24_000
MEMORY_CAP_BYTES = 1 << 30
INPUT_CAP_CPU_S = 5
"""Instrumented code is several times slower than the product."""


class TooSlow(BaseException):
    """Not an `Exception`, so that no parser can take it for bad input."""


def _too_slow(*_):
    raise TooSlow(f"one input took over {INPUT_CAP_CPU_S} s of CPU")


def _is_ours(filename):
    return Path(filename).is_relative_to(ROOT) and "site-packages" not in filename


class Campaign:
    def __init__(self, name, check, seconds):
        self._name, self._check, self._seconds = name, check, seconds
        self._shortest = {}
        self._runs = 0
        self._began_s, self._began_cpu_s = time.monotonic(), time.process_time()

    def __call__(self, data):
        self._runs += 1
        try:
            signal.setitimer(signal.ITIMER_PROF, INPUT_CAP_CPU_S)
            try:
                self._check(data)
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
        except (Exception, TooSlow) as error:  # noqa: BLE001 - whatever escapes is a finding
            self._keep(data, error)
        if time.process_time() - self._began_cpu_s >= self._seconds:
            self._finish()

    def _keep(self, data, error):
        frames = traceback.extract_tb(error.__traceback__)
        last = [each for each in frames if _is_ours(each.filename)][-1]
        place = "" if isinstance(error, TooSlow) else f"-{Path(last.filename).stem}-{last.lineno}"
        path = FINDINGS / self._name / f"{type(error).__name__}{place}"
        if path not in self._shortest:
            print(f"FINDING {path}", file=sys.stderr)
            traceback.print_exception(error, limit=-8)
        elif len(data) >= self._shortest[path]:
            return
        self._shortest[path] = len(data)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)

    def _finish(self):
        print(
            f"{self._name}: {self._runs:,} runs, {time.monotonic() - self._began_s:.0f} s, "
            f"{time.process_time() - self._began_cpu_s:.0f} s of CPU, "
            f"{len(self._shortest)} findings",
            flush=True,
        )
        os._exit(bool(self._shortest))  # libFuzzer never returns, and takes `exit` for a crash.


def _mutator(module, seeds):
    def mutate(data, max_bytes, number):
        random = Random(number)
        if hasattr(module, "reshape") and random.random() < 2 / 3:
            for each in data, random.choice(seeds):
                with suppress(Exception):  # Much of a corpus is too damaged to have a shape.
                    return module.reshape(each, random)[:max_bytes]
        return atheris.Mutate(data, max_bytes)

    return mutate


def fuzz(name, seconds):
    module = target(name)
    # It outlasts the run, so that the next one goes on from what this one reached.
    corpus = Path(tempfile.gettempdir(), f"waypost-fuzz-{os.getuid()}", name)
    corpus.mkdir(parents=True, exist_ok=True)
    seeds = list(module.seeds())
    for number, seed in enumerate(seeds):
        module.check(seed)  # So that no input's time is spent on instrumenting a late import.
        (corpus / f"seed-{number}").write_bytes(seed)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))
    signal.signal(signal.SIGPROF, _too_slow)
    flags = [str(corpus), f"-artifact_prefix={corpus}-", f"-max_len={MAX_INPUT_BYTES}"]
    campaign = Campaign(name, module.check, seconds)
    atheris.Setup([sys.argv[0], *flags], campaign, custom_mutator=_mutator(module, seeds))
    atheris.Fuzz()


parser = argparse.ArgumentParser("python -m tests.fuzz", description=__doc__)
parser.add_argument("target", choices=TARGETS)
parser.add_argument("--seconds", type=float, default=600, help="of CPU, however busy the machine")
options = parser.parse_args()
with atheris.instrument_imports(include=["waypost"]):
    fuzz(options.target, options.seconds)
