"""Ordinary Meshtastic chat."""

from typing import Any

import click

from .calls import run_action
from .output import NodeGroup, ago, print_table, reports, show_step


@click.group(cls=NodeGroup)
def chat() -> None:
    """Read and post on the radio's channels. Direct messages are in the inbox."""


@chat.calls("chat.read", "List the latest texts on CHANNEL, or on all of them.")
@click.argument("channel", required=False)
@click.option("--limit", type=click.IntRange(1), help="Only the latest N.")
def _show_lines(lines: list[dict[str, Any]]) -> None:
    print_table(
        ["when", "channel", "from (unverified)", "text"],
        [(ago(each["age_s"]), each["channel"], each["from"], each["text"]) for each in lines],
        empty="Nothing heard there yet.",
    )


@chat.command(context_settings={"ignore_unknown_options": True})
@click.argument("channel")
@click.argument("text")
@reports(show_step)
def post(channel: str, text: str) -> object:
    """Post TEXT on CHANNEL, such as LongFast. It is not sealed."""
    return run_action("chat.post", channel=channel, text=text)
