"""Calls for help."""

from typing import Any

import click

from .calls import run_action
from .output import NodeGroup, ago, print_table, reports, say, show_step


@click.group(cls=NodeGroup)
def emergency() -> None:
    """Call your contacts for help. This reaches no emergency service."""


def _show_call(step: dict[str, Any]) -> None:
    show_step(step)
    say("This goes to your contacts only: it reaches no emergency service, and may not arrive.")
    say(f"See who acknowledges: waypost emergency list. End it: emergency stand-down {step['id']}")


@emergency.command("call")
@click.argument("text", nargs=-1, required=True)
@click.option("--to", metavar="NAME", help="A contact or group.  [default: all contacts]")
@click.option("--position", metavar="LAT,LON", help="In degrees, if the node does not know it.")
@click.option("--test", is_flag=True, help="Mark it, and every reply, as a test.")
@reports(_show_call)
def call_(text: tuple[str, ...], to: str | None, position: str | None, test: bool) -> object:
    """Send a short urgent TEXT, with position and battery where known."""
    degrees = position.replace(",", " ").split() if position else None
    return run_action("emergency.call", text=" ".join(text), to=to, position=degrees, test=test)


@emergency.command()
@click.argument("id")
@click.argument("note", nargs=-1)
@reports(show_step)
def acknowledge(id: str, note: tuple[str, ...]) -> object:
    """Tell the caller that a person has seen their call."""
    return run_action("emergency.acknowledge", id=id, note=" ".join(note))


@emergency.command("stand-down")
@click.argument("id")
@click.argument("note", nargs=-1)
@click.option("--here-only", is_flag=True, help="Clear another's call here, and tell nobody.")
@reports(show_step)
def stand_down(id: str, note: tuple[str, ...], here_only: bool) -> object:
    """Tell everyone that no help is needed any more, for you or for a guest."""
    return run_action("emergency.stand_down", id=id, note=" ".join(note), here_only=here_only)


def _standing(call: dict[str, Any]) -> str:
    names = ", ".join(call["acknowledged_by"])
    standing = call["ending"] or (f"acknowledged by {names}" if names else "NOT acknowledged")
    is_on_its_way = any(answer["on_its_way_to"] for answer in call["answers"])
    return f"{standing} (on its way)" if is_on_its_way else standing


def _answer(answer: dict[str, Any]) -> str:
    words = f"{answer['kind']}, {ago(answer['age_s'])}, by {answer['by']}"
    words += f": {answer['note']}" if answer["note"] else ""
    for field in ("on_its_way_to", "no_receipt_from"):
        if answer[field]:
            words += f" ({field.replace('_', ' ')} {', '.join(answer[field])})"
    return words


@emergency.calls("emergency.list", "List calls for help, and who acknowledged them.")
def _show_calls(calls: list[dict[str, Any]]) -> None:
    rows = []
    for each in calls:
        rows.append(
            (each["id"], each["from"], ago(each["age_s"]), _standing(each), each["summary"])
        )
        rows += [("", "", "", "", _answer(answer)) for answer in each["answers"]]
    print_table(["id", "from", "when", "standing", "call"], rows, empty="No calls for help.")
