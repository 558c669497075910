"""The demo."""

from pathlib import Path

import click

from ...providers.contract.errors import Refusal
from .agent import pull_with_progress
from .output import say

_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


@click.command()
@click.option("--part", type=click.Choice(["mail", "agent"]), help="Play only this part.")
@click.option("--model", default=_MODEL, show_default=True, help="For the agent's part.")
def demo(part: str | None, model: str) -> None:
    """Watch three real daemons carry mail over virtual radios."""
    import trio

    if part != "agent":
        trio.run(_play, None)
    if part != "mail":
        click.secho(f"\nThe agent's part needs the model {model}.", bold=True)
        try:
            path = pull_with_progress(model)
        except Refusal as refusal:
            say(f"Could not play the agent's part: {refusal}")
            return
        trio.run(_play, path)


async def _play(model: Path | None) -> None:
    from tempfile import TemporaryDirectory

    from ..demo import Demo
    from ..stage import open_stage

    with TemporaryDirectory(prefix="waypost-demo-") as folder:
        async with open_stage(Path(folder)) as stage:
            demo = await Demo.begin(stage)
            if model:
                await demo.play_agent(model)
            else:
                await demo.play_mail()
                await demo.play_app()
            await demo.end()
