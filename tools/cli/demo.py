"""The demo."""

from pathlib import Path

import click

from ...providers.contract.errors import Refusal
from ...providers.models import DEFAULT_MODEL
from .models import pull_with_progress
from .output import say, say_lines


@click.command()
@click.option("--part", type=click.Choice(["mail", "agent"]), help="Play only this part.")
@click.option("--model", default=DEFAULT_MODEL, show_default=True, help="For the agent's part.")
@click.option("--stay", is_flag=True, help="Then leave the nodes up, with their consoles, to you.")
def demo(part: str | None, model: str, stay: bool) -> None:
    """Watch three real daemons carry mail over virtual radios.

    With --stay only one part is played, by default the mail.
    """
    import trio

    part = part or ("mail" if stay else None)
    if part != "agent":
        trio.run(_play, None, stay)
    if part != "mail":
        click.secho(f"\nThe agent's part needs the model {model}.", bold=True)
        try:
            path = pull_with_progress(model)
        except Refusal as refusal:
            say(f"Could not play the agent's part: {refusal}")
            return
        trio.run(_play, path, stay)


async def _play(model: Path | None, stay: bool) -> None:
    from tempfile import TemporaryDirectory

    from ..demo import Demo
    from ..stage import open_stage

    with TemporaryDirectory(prefix="waypost-demo-") as folder:
        async with open_stage(Path(folder), strangers=True) as stage:
            demo = await Demo.begin(stage, consoles=stay)
            if model:
                await demo.play_agent(model)
            else:
                await demo.play_mail()
                await demo.play_app()
            await demo.end()
            if stay:
                await demo.stay()
            else:
                say_lines(
                    "\nTo move the nodes yourself, and watch in a browser: waypost demo --stay"
                )
