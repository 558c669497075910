"""Forming a team from one code."""

from dataclasses import asdict
from typing import Any

import click

from ...daemon.kernel.words.durations import format_duration
from ...providers.contract.errors import Refusal
from ...providers.meshtastic import urls
from .calls import call, home
from .options import members_argument, seconds, text_or_stdin, yes_option
from .output import NodeGroup, print_table, reports, say, warn
from .qr import qr_options, show_qr
from .radio_setup import preset_option, region_option, show_texts

_NO_RADIO = "--no-radio leaves the radio as it is"
_NO_CHANNEL = "the code holds no radio settings (`waypost radio setup` sets a radio up without)"

_no_radio_option = click.option("--no-radio", is_flag=True, help="Leave the radio as it is.")
_confirm_option = yes_option(help="Replace a channel's key or a preset that the radio has.")


@click.group(cls=NodeGroup)
def group() -> None:
    """Change the groups that every member has."""


@click.group(cls=NodeGroup, commands=[group])
def team() -> None:
    """Make several hubs each other's contacts with one code."""


def _set_up_radio(why_not: str | None, **request: Any) -> dict[str, Any]:
    """Through the daemon if one runs, since a radio serves one client. Empty if it is skipped."""
    from ...daemon.kernel.config import load_config

    config = load_config(home().config)
    url = next(filter(urls.is_radio, config.links), None)
    if why_not or url is None:
        if typed := [f"--{name}" for name in ("region", "preset") if request.get(name)]:
            cause = why_not or "config.toml lists no radio under `links`"
            raise Refusal("invalid_params", f"{cause}, so leave out {' and '.join(typed)}")
        return {}
    warn("Checking the radio. If it has to restart, that can take a minute or two.")
    try:
        return dict(call("team.channel", **request))
    except Refusal as refusal:
        if refusal.code != "no_daemon":
            raise
    import trio

    from ...providers.meshtastic.backlog import Backlog
    from ...providers.meshtastic.sharing import Request, share
    from ...providers.meshtastic.transports import connector

    backlog = Backlog(connector(url))
    try:
        return asdict(trio.run(share, backlog.connect, config.channel, Request(**request), warn))
    finally:
        show_texts(backlog, warn)


def _radio_report(shared: dict[str, Any]) -> dict[str, Any]:
    return {"radio": {name: shared.get(name, []) for name in ("changes", "problems")}}


def _tell_radio(report: dict[str, Any]) -> None:
    for change in report["radio"]["changes"]:
        warn(f"Done on the radio: {change}")
    for problem in report["radio"]["problems"]:
        warn(f"Still to do: {problem}")


def _show_code(made: dict[str, Any]) -> None:
    _tell_radio(made)
    advice = (
        f"For {format_duration(made['expires_in_s'])}, anyone with this code can join "
        f"{made['team']} by `waypost team join CODE`, so pass it on privately. "
        f"To end it: waypost team withdraw {made['id']}"
    )
    warn(advice)
    say(made["code"])


@team.command()
@click.option("--name", help="For a new team, if not 'team'. Mail to this name goes to everyone.")
@click.option(
    "--group", "groups", multiple=True, metavar="NAME", help="Put those who join in this group."
)
@click.option(
    "--expires",
    default="24h",
    callback=seconds,
    show_default=True,
    help="How long the code is good.",
)
@qr_options
@region_option
@preset_option
@_no_radio_option
@_confirm_option
@reports(_show_code)
def invite(
    name: str | None,
    groups: tuple[str, ...],
    expires: float,
    qr: bool,
    png: str | None,
    region: str | None,
    preset: str | None,
    no_radio: bool,
    yes: bool,
) -> object:
    """Print a code by which others join. The first one makes the team."""
    may_invite = call("team.status")["state"] in ("none", "coordinator")
    why_not = _NO_RADIO if no_radio else None
    request = {"region": region, "preset": preset, "is_confirmed": yes}
    shared = _set_up_radio(why_not, **request) if may_invite else {}
    radio = (
        {"radio": shared["address"], "link": shared["link"], "tuning": shared["tuning"]}
        if shared
        else {}
    )
    made = call("team.invite", name=name, groups=groups, lifetime_s=expires, **radio)
    try:
        show_qr(made["code"], qr, png, secret=True)
    except OSError:
        call("team.withdraw", id=made["id"])
        raise
    return made | _radio_report(shared)


def _show_joining(status: dict[str, Any]) -> None:
    _tell_radio(status)
    say(f"Asked {status['coordinator']} to let this hub into {status['name']}.")
    say("That happens by itself once both daemons run and are in reach: waypost team status")


@team.command()
@click.argument("code", nargs=-1, required=True, callback=text_or_stdin)
@region_option
@_no_radio_option
@_confirm_option
@reports(_show_joining)
def join(code: str, region: str | None, no_radio: bool, yes: bool) -> object:
    """Join a team by its CODE, and give the radio its channel and preset. - is standard input."""
    link = call("team.read", code=code)["link"]
    why_not = _NO_RADIO if no_radio else None if link else _NO_CHANNEL
    shared = _set_up_radio(why_not, link=link, region=region, is_confirmed=yes)
    return call("team.join", code=code, radio=shared.get("address")) | _radio_report(shared)


@team.calls("team.status", "List the members, their groups and the open codes.")
@group.calls("team.group NAME", "Add MEMBERS to the group NAME, making it if need be.", name="add")
@members_argument("add")
@group.calls("team.group NAME", "Remove MEMBERS from the group NAME.", name="remove")
@members_argument("remove")
def _show_status(status: dict[str, Any]) -> None:
    if status["state"] == "none":
        say("This hub is in no team. Make one: waypost team invite")
        return
    say(f"{status['name']}, coordinated by {status['coordinator']}")
    for problem in status["problems"]:
        say(f"Still to do: {problem}")
    if status["state"] == "joining":
        guess = " If both daemons run and are in reach, the code may have been withdrawn."
        say(f"This hub is not in yet.{'' if status['problems'] else guess}")
    print_table(
        ["member", "groups", "note"],
        [
            (
                m["name"],
                ", ".join(g["name"] for g in status["groups"] if m["name"] in g["members"]),
                m["note"],
            )
            for m in status["members"]
        ],
    )
    for code in status["codes"]:
        say(f"The code {code['id']} is good for {format_duration(code['expires_in_s'])} more.")


@team.calls("team.withdraw", "End the code with this ID, or every code.")
@click.argument("id", required=False)
def _show_withdrawn(done: dict[str, Any]) -> None:
    say(f"Withdrew {len(done['withdrawn'])} code(s). Those who joined stay.")


@team.calls("team.remove NAME", "Take a member out of the team, on every hub.")
def _show_removed(removed: dict[str, Any]) -> None:
    say(f"Removed {removed['name']}. Each member learns of it when next in reach.")
    if removed["withdrawn"]:
        say("The open codes are withdrawn, since they may hold one.")
    if removed["still_contact"]:
        say("You added them by hand too, so they stay your contact: see `waypost contact remove`.")
    say("They keep the mail and cards that they have, and the channel's key, which shows who sends")
    say("when, and channel chat. They cannot open anyone else's sealed mail.")


@team.command()
@yes_option(help="End the team, if this hub coordinates it.")
@reports(lambda left: say(f"{'Ended' if left['ended'] else 'Left'} {left['name']}."))
def leave(yes: bool) -> object:
    """Leave the team, and drop the contacts that came with it."""
    if not yes and call("team.status")["state"] == "coordinator":
        raise Refusal(
            "not_confirmed", "this hub coordinates the team, so that ends it for all; add --yes"
        )
    return call("team.leave")
