"""Runs a simulation over a range of seeds, for the modules that do so from the command line."""

import signal
import time
import traceback

import click

_MOST_CPU_S = 60


def _seed_range(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


seeds_option = click.option("--seeds", type=_seed_range, default="0-19", metavar="FIRST[-LAST]")


def _give_up(signal_number, frame):
    raise TimeoutError(f"still running after {_MOST_CPU_S} s of CPU")


def run_seeds(seeds, play, tally, summary):
    """`play` takes a seed and adds to the tally. Exits with 1 if any seed fails."""
    signal.signal(signal.SIGVTALRM, _give_up)
    failed = []
    for seed in seeds:
        signal.setitimer(signal.ITIMER_VIRTUAL, _MOST_CPU_S)
        try:
            play(seed)
        except Exception:  # noqa: BLE001 - whatever the node raises is a finding
            failed.append(seed)
            print(f"seed {seed} failed; replay it with --seeds {seed} --trace")
            print(traceback.format_exc(limit=-3), flush=True)
        if seed % 50 == 49:
            print(f"up to seed {seed}: {len(failed)} failed", flush=True)
    for what, count in sorted(tally.items()):
        print(f"{count:10,} {what}")
    if len(failed) < len(seeds):
        print(summary())
    print(f"{len(seeds)} seeds, {time.process_time() / len(seeds):.2f} s of CPU each")
    raise SystemExit(f"failed: {failed}" if failed else 0)
