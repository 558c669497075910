"""What each panel shows of a node. Every state is in words, so colour only ever repeats it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple

from ...daemon.kernel.words.durations import format_duration

Json = dict[str, Any]

_BAR_CELLS = 10
_UNTOLD_FIELDS = {"kind", "mac", "life", "bar", "roll_call", "score"}


@dataclass(frozen=True, slots=True)
class Snapshot:
    status: Json
    mesh: Json
    held: list[Json]
    outbox: list[Json]
    frames: list[Json]

    @classmethod
    def take(cls, call: Callable[[str, Json], Any]) -> "Snapshot":
        return cls(
            status=call("status", {}),
            mesh=call("mesh.show", {}),
            held=call("step.held", {}),
            outbox=call("mail.outbox", {"limit": 20}),
            frames=call("mesh.frames", {}),
        )


class Row(NamedTuple):
    key: str
    line: str
    details: str
    tone: str = ""
    """`good`, `wait` or `bad`."""


@dataclass(frozen=True, slots=True)
class Panel:
    id: str
    title: str
    empty: str
    rows: Callable[[Snapshot], Iterator[Row]]
    note: Callable[[Snapshot], str] = lambda snapshot: ""


def headline(snapshot: Snapshot) -> str:
    status = snapshot.status
    percent = status["battery"]["percent"]
    parts = [
        status["name"],
        f"{status['open_calls']} CALL(S) FOR HELP" if status["open_calls"] else "",
        "battery unknown" if percent is None else f"battery {percent:.0f} %",
        f"relays for {status['relay_for']}",
        "" if status["clock"]["trusted"] else "clock uncertain",
    ]
    return "  ·  ".join(filter(None, parts))


def _links(snapshot: Snapshot) -> Iterator[Row]:
    for link in snapshot.status["links"]:
        url, state, reason = link["url"], link["state"], link["reason"]
        tone = "bad" if state != "up" else "wait" if reason else "good"
        yield Row(url, f"{state:<4} {url} {reason}", f"{url} is {state}.\n{reason}", tone)


def _budgets(snapshot: Snapshot) -> Iterator[Row]:
    for reason in snapshot.status["paused"]:
        yield Row(reason, reason, reason, "bad")
    for each in snapshot.status["airtime"]:
        account, used_s, limit_s = each["account"], each["used_s"], each["limit_s"]
        share = min(1.0, used_s / limit_s) if limit_s else 0.0
        bar = ("█" * ceil(share * _BAR_CELLS)).ljust(_BAR_CELLS, "·")
        line = f"{account:<9} {bar} {used_s:5.1f} of {limit_s:.0f} s"
        details = f"{account} has used {used_s:.1f} of {limit_s:.0f} s in the last hour."
        yield Row(account, line, details, "bad" if share > 0.95 else "")


def _neighbours(snapshot: Snapshot) -> Iterator[Row]:
    for each in snapshot.mesh["neighbours"]:
        name = each["name"] or each["guest"] or each["radio"]
        ago = f"{format_duration(each['heard_s'])} ago"
        way = f"{each['hops']} hop(s)" if each["hops"] else "direct"
        details = f"{name} was heard {ago}, {way}, as {each['radio']} on {each['link']}."
        details += f" It calls itself {each['calls_itself']}." if each["calls_itself"] else ""
        yield Row(each["link"] + each["radio"], f"{name:<12} {way:<8} {ago}", details)


def _custody(snapshot: Snapshot) -> Iterator[Row]:
    for each in snapshot.mesh["custody"]:
        left, urgent = format_duration(each["expires_in_s"]), "URGENT " * each["urgent"]
        line = f"{urgent}{each['bundle'][:8]} {each['from']} {each['size_bytes']} B, {left} left"
        details = (
            f"{each['size_bytes']} sealed bytes from {each['from']}, kept for {left} more.\n"
            f"Its events: waypost trace {each['bundle']}"
        )
        yield Row(each["bundle"], line, details)


def _custody_note(snapshot: Snapshot) -> str:
    return f"{snapshot.mesh['load']['relayed_bundles']} held"


def _queue(snapshot: Snapshot) -> Iterator[Row]:
    """What waits, and below it what ended lately."""
    waiting = snapshot.mesh["waiting"]
    for each in waiting:
        retry_s = each["next_retry_s"]
        retry = "" if retry_s is None else f" Next try in {format_duration(retry_s)}."
        details = (
            f"{each['summary']}\n\n{each['state']}: {each['reason']}\n"
            f"Tries: {each['tries']}.{retry} Expires in {format_duration(each['expires_in_s'])}.\n"
            f"Its events: waypost trace {each['id']}"
        )
        line = f"{each['state']:<13} {each['name']:<8} {each['reason']}"
        yield Row(each["id"] + each["name"], line, details, "wait")
    for each in reversed(snapshot.outbox):
        if all(each["id"] != other["id"] for other in waiting):
            details = f"{each['text']}\n\n{each['state']}: {each['reason']}"
            line = f"{each['state']:<13} {each['to']:<8} {each['text']}"
            tone = "good" if each["state"] == "delivered" else "bad"
            yield Row(each["id"] + each["to"], line, details, tone)


def _queue_note(snapshot: Snapshot) -> str:
    load = snapshot.mesh["load"]
    return (
        f"{load['own_bundles']} waiting, {load['queued_frames']} frames due, "
        f"{load['receipts_owed']} receipts owed"
    )


def _approvals(snapshot: Snapshot) -> Iterator[Row]:
    for step in snapshot.held:
        # On one line, so that it cannot fake the lines around it.
        summary = step["summary"].replace("\n", "\\n")
        details = f"Asked for by {step['actor']}:\n\n{summary}\n\nHeld: {step['reason']}"
        yield Row(step["id"], f"{step['actor']}: {summary}", details, "wait")


def _approvals_note(snapshot: Snapshot) -> str:
    return f"{len(snapshot.held)} waiting"


def _frames(snapshot: Snapshot) -> Iterator[Row]:
    for frame in reversed(snapshot.frames):
        way = f"{'to' if frame['direction'] == 'sent' else 'from'} {frame['radio'] or 'all'}"
        items = [*map(_item, frame["items"])]
        age, size = format_duration(frame["age_s"]), f"{frame['size_bytes']} B"
        details = "\n".join([f"{size} {frame['direction']} {way} on {frame['link']}", *items])
        yield Row(str(frame["number"]), f"{age:>6} {way:<14} {size:>5} {'; '.join(items)}", details)


def _item(item: Json) -> str:
    told = (f"{name}={value}" for name, value in item.items() if name not in _UNTOLD_FIELDS)
    return " ".join([item["kind"].upper(), *told])


PANELS = [
    Panel("links", "Links", "none; see config.toml", _links),
    Panel("budgets", "Airtime this hour", "", _budgets),
    Panel("neighbours", "Neighbours", "no radio heard yet", _neighbours),
    Panel("custody", "Custody", "carrying nothing for others", _custody, _custody_note),
    Panel("queue", "Transmit queue", "nothing sent yet", _queue, _queue_note),
    Panel("approvals", "Approvals", "nothing waits for you", _approvals, _approvals_note),
    Panel("frames", "Frames", "none sent or heard since the daemon started", _frames),
]
