import logging
import statistics
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from tests.daemon.alerts.pleas.story import Story
from tests.seeds import run_seeds, seeds_option


@click.command()
@seeds_option
@click.option("--trace", is_flag=True, help="Print every event and text.")
def main(seeds, trace):
    """Throw pleas at real cores, among all that could block them. Exits with 1 if one is."""
    logging.disable()
    tally, waits_s = Counter(), []

    def play(seed):
        with TemporaryDirectory() as folder:
            story = Story(seed, Path(folder), print if trace else None)
            story.run()
        tally.update(story.tally)
        waits_s.extend(story.waits_s)

    def summary():
        median_s, longest_s = statistics.median(waits_s or [0]), max(waits_s or [0])
        return f"until the owner was told: median {median_s:.1f} s, longest {longest_s:.1f} s"

    run_seeds(seeds, play, tally, summary)


main()
