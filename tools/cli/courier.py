"""Mail by hand: a file that someone carries from hub to hub."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from ...providers.courier import MAX_FRAMES_A_CALL, Bag, Satchel, read_satchel, write_satchel
from .calls import call
from .output import reports, say

# Well within the 1 MiB that one request may have.
_MAX_BYTES_A_CALL = 768 << 10
_MAX_GAPS_SHOWN = 10

_file_argument = click.argument("file", type=click.Path(path_type=Path))


@click.group()
def courier() -> None:
    """Carry sealed mail and receipts in a file, as on a USB stick."""


def _show_export(done: dict[str, Any]) -> None:
    say(f"Wrote {done['written']} items to {done['file']}, and kept {done['kept']} of other hubs.")
    _show_damage(done)


@courier.command()
@_file_argument
@reports(_show_export)
def export(file: Path) -> object:
    """Put this hub's waiting mail and receipts in FILE, beside those of other hubs."""
    is_new = not file.exists() or (file.is_file() and not file.stat().st_size)
    satchel = Satchel() if is_new else read_satchel(file)
    hubs, ours = call("courier.hubs"), Bag.of(call("courier.pack"))
    satchel.bags.pop(hubs["own"], None)
    write_satchel(file, satchel.bags | {hubs["own"]: ours})
    kept = sum(len(bag.frames) for bag in satchel.bags.values())
    return {"file": str(file), "written": ours.count, "kept": kept} | _damage(satchel, hubs)


def _show_import(done: dict[str, Any]) -> None:
    say(
        f"Messages for you: {done['received']}. Receipts for your mail: {done['delivered']}. "
        f"Taken to carry on: {done['carried']}."
    )
    if done["refused"]:
        say(
            f"Not taken, for lack of room or time, or as `waypost relay` is off: {done['refused']}."
        )
    if done["unopened"]:
        say(
            f"Addressed to you, but from no contact: {done['unopened']}. Add the sender's card, "
            "and import again."
        )
    if done["unreadable"]:
        say(f"Whole but unreadable, perhaps from a newer Waypost: {done['unreadable']}.")
    _show_damage(done)
    say("Export to the same file before it leaves, so that it takes your receipts back.")


@courier.command("import")
@_file_argument
@click.option("--own", is_flag=True, help="Also what this hub wrote, as after a restore.")
@reports(_show_import)
def import_(file: Path, own: bool) -> object:
    """Take in what other hubs put in FILE. The file is left as it is."""
    satchel, hubs = read_satchel(file), call("courier.hubs")
    if not own:
        satchel.bags.pop(hubs["own"], None)
    totals: Counter[str] = Counter()
    for batch in _batches(frame for bag in satchel.bags.values() for frame in bag.frames.values()):
        totals.update(call("courier.unpack", frames=batch))
    return dict(totals) | _damage(satchel, hubs)


def _batches(frames: Iterable[str]) -> Iterator[list[str]]:
    """Yields at least one batch, which may be empty."""
    batch: list[str] = []
    size = 0
    for frame in frames:
        if len(batch) == MAX_FRAMES_A_CALL or size + len(frame) > _MAX_BYTES_A_CALL:
            yield batch
            batch, size = [], 0
        batch.append(frame)
        size += len(frame)
    yield batch


def _damage(satchel: Satchel, hubs: dict[str, Any]) -> dict[str, Any]:
    lost = [
        {"hub": hubs["names"].get(hub, hub), "of": bag.count, "items": gaps}
        for hub, bag in satchel.bags.items()
        if (gaps := bag.gaps())
    ]
    return {"lost": lost, "contents_lost": not satchel.lists_its_bags}


def _show_damage(done: dict[str, Any]) -> None:
    for each in done["lost"]:
        runs = [str(first) if first == last else f"{first}-{last}" for first, last in each["items"]]
        shown = ", ".join(runs[:_MAX_GAPS_SHOWN]) + (" and more" if runs[_MAX_GAPS_SHOWN:] else "")
        say(f"Damaged: items {shown} of {each['of']} from {each['hub']}. Export there again.")
    if done["contents_lost"]:
        say("Damaged: the list of hubs, so all of one hub's items may be missing too.")
