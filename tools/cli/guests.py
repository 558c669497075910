"""Guests: people with only a radio and the stock Meshtastic app."""

from typing import Any

import click

from .calls import call
from .output import NodeGroup, ago, print_table, reports, say


@click.group(cls=NodeGroup)
def guest() -> None:
    """Serve people who have only the stock Meshtastic app."""


def _heard(radio: dict[str, Any]) -> str:
    """Our radio lists only those it has heard, but cannot say when unless its clock was set."""
    return "unknown" if radio["heard_s"] is None else ago(radio["heard_s"])


def _show_added(guest: dict[str, Any]) -> None:
    groups = f", in {', '.join(guest['groups'])}" if guest["groups"] else ""
    say(f"{guest['name']} is enrolled with the radio {guest['radio']}{groups}.")
    hops = "" if guest["hops"] is None else f"; hops: {guest['hops']}"
    say(f"Last heard: {_heard(guest)}{hops}. Anyone can give a radio any name.")
    if former := guest["renamed_from"]:
        say(f"That radio was {former}'s, and keeps their mail, groups and grants.")
        say("If it has changed hands, end those: waypost guest remove NAME, then add it again.")
    say(f"Check that their app shows this public key, under Security: {guest['key']}")
    if warning := guest["alerts_warning"]:
        say("")
        say(f"WARNING: {warning}")


@guest.command()
@click.argument("name")
@click.option("--radio", help="Its id or name in `waypost guest radios`.  [default: NAME]")
@click.option("--group", "groups", multiple=True, metavar="NAME", help="May be repeated.")
@click.option("--replace", is_flag=True, help="NAME has a new radio, or has reset theirs.")
@reports(_show_added)
def add(name: str, radio: str | None, groups: tuple[str, ...], replace: bool) -> object:
    """Enrol NAME at every hub of your team, pinned to their radio's key."""
    return call("guest.add", name=name, radio=radio, groups=groups, replace_radio=replace)


@guest.calls("guest.list", "List enrolled and blocked guests.")
def _show_guests(guests: list[dict[str, Any]]) -> None:
    print_table(
        ["name", "radio", "standing", "heard", "waiting", "groups"],
        [
            (
                g["name"],
                g["radio"],
                g["standing"],
                _heard(g),
                g["waiting"],
                ", ".join(g["groups"]),
            )
            for g in guests
        ],
        empty="No guests yet. See `waypost guest radios`, then: waypost guest add NAME --radio ID",
    )


@guest.calls("guest.radios", "List the radios that could be enrolled.")
def _show_radios(radios: list[dict[str, Any]]) -> None:
    print_table(
        ["radio", "calls itself", "short", "heard", "hops", "guest", "public key"],
        [
            (
                r["radio"],
                r["name"],
                r["short_name"],
                _heard(r),
                "" if r["hops"] is None else r["hops"],
                r["guest"] or (r["contact"] and f"(contact {r['contact']})") or "",
                r["key"],
            )
            for r in radios
        ],
        empty="No radio's key is known yet. Have one send this hub a direct message.",
    )


@guest.calls("guest.remove NAME", "End a guest's enrolment, or lift a block.")
def _show_removed(guest: dict[str, Any]) -> None:
    say(f"{guest['name']} is now served like any radio that is not enrolled.")


@guest.calls("guest.block NAME", "Ignore a guest or radio, even their calls for help.")
def _show_blocked(guest: dict[str, Any]) -> None:
    say(f"{guest['name']} is blocked. To undo that: waypost guest remove NAME")
