"""Checking and reading the record."""

from typing import Any

import click

from .calls import call
from .output import ago, print_table, reports, say


@click.group()
def record() -> None:
    """Check, read or rebuild the node's record."""


@record.command()
@reports(lambda found: say(f"The record is whole: {found['events']} events, {found['hash']}"))
def verify() -> object:
    """Check the hash chain and all stored content."""
    return call("record.verify")


@record.command()
@reports(lambda found: say(f"Rebuilt every view from {found['events']} events."))
def rebuild() -> object:
    """Derive every view again from the events."""
    return call("record.rebuild")


def _show_events(events: list[dict[str, Any]]) -> None:
    print_table(
        ["seq", "when", "about", "what"],
        [(each["seq"], ago(each["age_s"]), each["stream"], each["text"]) for each in events],
        empty="No events after that one.",
    )


@record.command()
@click.option("--after", default=0, type=click.IntRange(0), help="Start after this event.")
@click.option("--limit", default=1000, type=click.IntRange(1), show_default=True)
@reports(_show_events)
def events(after: int, limit: int) -> object:
    """List events, oldest first."""
    return call("record.events", after=after, limit=limit)
