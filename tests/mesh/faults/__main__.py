import statistics
from collections import Counter

import click

from tests.mesh.faults.story import Story
from tests.seeds import run_seeds, seeds_option


@click.command()
@seeds_option
@click.option("--trace", is_flag=True, help="Print every fault, fact and frame.")
def main(seeds, trace):
    """Run the mesh engine through seeded faults. Exits with 1 if any seed fails."""
    tally, waits_s = Counter(), []

    def play(seed):
        story = Story(seed, print if trace else None)
        try:
            story.run()
            waits_s.append(story.healed_in_s)
        finally:
            tally.update(story.world.tally)

    def summary():
        median_h, longest_h = statistics.median(waits_s) / 3600, max(waits_s) / 3600
        return f"last receipt after healing: median {median_h:.1f} h, longest {longest_h:.1f} h"

    run_seeds(seeds, play, tally, summary)


main()
