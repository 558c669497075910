"""Calls for help."""

from typing import Any

import click

from .calls import call, run_action
from .output import ago, print_table, reports, say, show_step


@click.group()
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
@reports(show_step)
def stand_down(id: str, note: tuple[str, ...]) -> object:
    """Tell everyone you called that no help is needed any more."""
    return run_action("emergency.stand_down", id=id, note=" ".join(note))


def _standing(call: dict[str, Any]) -> str:
    if call["stood_down"]:
        return "stood down"
    names = ", ".join(call["acknowledged_by"])
    return f"acknowledged by {names}" if names else "NOT acknowledged"


def _show_calls(calls: list[dict[str, Any]]) -> None:
    print_table(
        ["id", "from", "when", "standing", "call"],
        [(c["id"], c["from"], ago(c["age_s"]), _standing(c), c["summary"]) for c in calls],
        empty="No calls for help.",
    )


@emergency.command("list")
@reports(_show_calls)
def list_() -> object:
    """List calls for help, and who acknowledged them."""
    return call("emergency.list")
