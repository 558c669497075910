"""Handing a span of the record to someone else, and checking one that was handed over."""

import base64
import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from ...providers.contract.errors import Refusal
from ...providers.files import replacing
from .calls import call
from .options import time_option
from .output import print_table, reports, say

if TYPE_CHECKING:
    from ...daemon.kernel.record.span import Span


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--after", type=click.IntRange(0), help="Start after this event.")
@click.option("--until", type=click.IntRange(1), help="End with this event.")
@time_option("--last", "within_s", help="Such as 12h or 3d.")
@click.option("--with-text", is_flag=True, help="Disclose letters, and steps' arguments.")
@reports(lambda done: say("Wrote the events {first} to {last} to {file}.".format_map(done)))
def export(file: Path, **choice: Any) -> object:
    """Write signed events to FILE, for anyone to check."""
    if file.exists():
        raise Refusal("file_exists", f"{file} exists already; name another file")
    first = part = call("record.export", **choice)
    with replacing(file, 0o600 if choice["with_text"] else 0o666) as written:
        written.write(base64.b64decode(part["span"]))
        while part["last"] < part["until"]:
            rest = {"after": part["last"], "until": part["until"], "within_s": None}
            part = call("record.export", **choice | rest)
            written.write(base64.b64decode(part["span"]))
    return {"file": str(file), "first": first["first"], "last": part["last"]}


def _show_check(found: dict[str, Any]) -> None:
    if "events" in found:
        print_table(
            ["seq", "when (utc)", "about", "kind", "details"],
            [
                (e["seq"], _when(e["time"]), e["stream"], e["kind"], _details(e))
                for e in found["events"]
            ],
        )
    say("The events {first} to {last} are whole, and end at the hash {hash}".format_map(found))
    if found["signer"]:
        say(f"They are signed by the key on {found['signer']}'s card.")
    else:
        say(f"They are signed by the key {found['key']}. To see whose it is, add --card CARD")


def _when(time: float | str) -> str:
    if isinstance(time, str) or not 0 <= time < 1e10:
        return "?"
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S}"


def _details(event: dict[str, Any]) -> str:
    known = (event["data"] | event["content"]).items()
    return ", ".join(f"{name}={value}" for name, value in known if value not in (None, "", []))


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False))
@click.option("--card", help="Refuse unless this card's node signed them.")
@click.option("--list", "is_listed", is_flag=True, help="Also show the events.")
@reports(_show_check)
def check(files: Sequence[str], card: str | None, is_listed: bool) -> object:
    """Check exported or archived events. It needs no node."""
    from ...daemon.kernel.record.span import read_spans
    from ...mesh import Card, CardError

    try:
        signer = None if card is None else Card.parse(card)
    except CardError as error:
        raise Refusal("invalid_card", str(error)) from None
    found: dict[str, Any] = {"ok": True, "signer": signer and signer.name}
    for span in read_spans(_opened(files)):
        if signer and span.key != signer.key:
            raise Refusal("invalid_span", f"another key signed it than {signer.name}'s; ask again")
        found.setdefault("first", span.first)
        found |= {"last": span.last, "key": span.key, "hash": span.hash().hex()}
        if is_listed:
            found.setdefault("events", []).extend(_events(span))
    return found


def _opened(paths: Sequence[str]) -> Iterator[BinaryIO]:
    for path in paths:
        with Path(path).open("rb") as file:
            yield file


def _events(span: "Span") -> Iterator[dict[str, Any]]:
    for event in span.events():
        yield {
            "seq": event.seq,
            "time": _for_json(event.wall),
            "stream": event.stream,
            "kind": event.kind,
            "principal": event.principal,
            "causes": _for_json(event.causes),
            "data": _for_json(event.data),
            "content": _for_json(span.disclosed(event)),
        }


def _for_json(value: object) -> Any:
    match value:
        case dict():
            return {str(name): _for_json(each) for name, each in value.items()}
        case list():
            return [*map(_for_json, value)]
        case bytes():
            return value.hex()
        case float() if not math.isfinite(value):
            return str(value)
    return value if isinstance(value, str | int | float | None) else str(value)
