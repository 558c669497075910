"""The node's idea of the date."""

from typing import Any

import click

from ...providers.contract.errors import Refusal
from .calls import call
from .output import NodeGroup, reports, say


@click.group(cls=NodeGroup)
def clock() -> None:
    """Show or set the date on a node with no network."""


@clock.calls("clock.show", "Show the node's date, in its time zone.")
def _show_clock(clock: dict[str, Any]) -> None:
    doubt = "" if clock["trusted"] else " (uncertain; set it: waypost clock set YYYY-MM-DD HH:MM)"
    say(f"{clock['local']}{doubt}")


@clock.command("set")
@click.argument("time", nargs=-1, required=True)
@click.option("--confirm", is_flag=True, help="The date is right, though far from the node's own.")
@reports(_show_clock)
def set_(time: tuple[str, ...], confirm: bool) -> object:
    """Tell the node the date, as YYYY-MM-DD HH:MM. The host's own clock is left alone."""
    try:
        return call("clock.set", time=" ".join(time), confirm=confirm)
    except Refusal as refusal:
        if refusal.code != "wild_date":
            raise
        raise Refusal(refusal.code, f"{refusal}: --confirm") from None
