"""Checking, reading and exporting the record."""

from functools import partial
from typing import Any

import click

from .calls import call
from .options import words_argument
from .output import NodeGroup, ago, plain, print_table, reports, say, say_lines
from .record_spans import check, export

_WRITTEN = {"letter", "data"}


@click.group(cls=NodeGroup, commands=[export, check])
def record() -> None:
    """Check, read, export or rebuild the node's record."""


@record.calls("record.size", "Show how much of their caps the record and its archive take.")
def _show_size(size: dict[str, int]) -> None:
    mb = {name: f"{value / 1e6:,.1f}".removesuffix(".0") for name, value in size.items()}
    say(f"The record takes {mb['size_bytes']} of {mb['max_bytes']} MB.")
    say(f"Its archive takes {mb['archive_bytes']} of {mb['max_archive_bytes']} MB.")
    say(f"Of {size['events']:,} events, {size['archived']:,} have been archived.")


@record.calls("record.verify", "Check the hash chain and all stored content.")
def _show_verified(found: dict[str, Any]) -> None:
    say(f"The record is whole: {found['events']} events, {found['hash']}")


@record.calls("record.rebuild", "Derive every view again from the events.")
def _show_rebuilt(found: dict[str, Any]) -> None:
    say(f"Rebuilt every view from {found['events']} events.")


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
    found: list[dict[str, Any]] = []
    page: dict[str, Any] = {"seq": after, "more": True}
    while page["more"] and len(found) < limit:
        page = call("events.read", after=page["seq"])
        found += page["events"]
    # A listing gets pasted into reports, so what people wrote stays out of it.
    return [{key: each[key] for key in each if key not in _WRITTEN} for each in found[:limit]]


def _show_found(found: dict[str, Any]) -> None:
    print_table(
        ["seq", "when", "about", "what"],
        [
            (each["seq"], ago(each["age_s"]), each["stream"], _with_causes(each))
            for each in reversed(found["events"])
        ],
        empty="No event has all of those words.",
    )
    if found["next"]:
        say(f"For earlier ones, add --before {found['next']}")


def _with_causes(event: dict[str, Any]) -> str:
    causes = (f"  because of {each['seq']}: {plain(each['text'])}" for each in event["because"])
    return "\n".join([plain(event["text"]), *causes])


@record.command()
@words_argument("words")
@click.option("--kind", default="", help="Such as mesh, or mesh.delivered.")
@click.option("--before", type=click.IntRange(1), help="Only events before this one.")
@click.option("--limit", default=20, type=click.IntRange(1), show_default=True)
@reports(_show_found)
def search(words: str, kind: str, before: int | None, limit: int) -> object:
    """Find the latest events by names, ids and words of mail."""
    look = partial(call, "record.search", words=words, kind=kind)
    found = look(before=before, limit=limit)
    while found["partial"]:
        older = look(before=found["next"], limit=limit - len(found["events"]))
        found = older | {"events": found["events"] + older["events"]}
    return found


@record.calls("record.show", "Show one event, and all that led to it.")
@click.argument("seq", type=click.IntRange(1))
def _show_event(event: dict[str, Any]) -> None:
    say_lines(_with_causes(event))
