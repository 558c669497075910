import signal
import statistics
import time
import traceback
from collections import Counter

import click

from tests.mesh.faults.story import Story

_MOST_CPU_S = 60


def _seed_range(text):
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def _give_up(signal_number, frame):
    raise TimeoutError(f"still running after {_MOST_CPU_S} s of CPU")


@click.command()
@click.option("--seeds", type=_seed_range, default="0-19", metavar="FIRST[-LAST]")
@click.option("--trace", is_flag=True, help="Print every fault, fact and frame.")
def main(seeds, trace):
    """Run the mesh engine through seeded faults. Exits with 1 if any seed fails."""
    signal.signal(signal.SIGVTALRM, _give_up)
    tally, waits_s, failed = Counter(), [], []
    for seed in seeds:
        signal.setitimer(signal.ITIMER_VIRTUAL, _MOST_CPU_S)
        story = Story(seed, print if trace else None)
        try:
            story.run()
            waits_s.append(story.healed_in_s)
        except Exception:  # noqa: BLE001 - whatever the engine raises is a finding
            failed.append(seed)
            print(f"seed {seed} failed; replay it with --seeds {seed} --trace")
            print(traceback.format_exc(limit=-3), flush=True)
        tally += story.world.tally
        if seed % 50 == 49:
            print(f"up to seed {seed}: {len(failed)} failed", flush=True)
    for what, count in sorted(tally.items()):
        print(f"{count:10,} {what}")
    if waits_s:
        median_h, longest_h = statistics.median(waits_s) / 3600, max(waits_s) / 3600
        print(f"last receipt after healing: median {median_h:.1f} h, longest {longest_h:.1f} h")
    print(f"{len(seeds)} seeds, {time.process_time() / len(seeds):.2f} s of CPU each")
    raise SystemExit(f"failed: {failed}" if failed else 0)


main()
