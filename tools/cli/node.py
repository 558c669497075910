"""Making, running and checking a node."""

from typing import Any

import click

from ...providers.meshtastic.urls import is_radio
from .budget import battery_line
from .calls import call, home
from .output import reports, say

_WEEK_S = 7 * 86400


def _show_new(node: dict[str, Any]) -> None:
    say(f"Made the node {node['name']} in {node['home']}.")
    if not node["links"]:
        say("It has no radio yet: list one under `links` in its config.toml.")
    start = "start it with `waypost run`, then swap cards: `waypost contact card`."
    if not any(map(is_radio, node["links"])):
        say(f"Next: {start}")
        return
    say("Next: set the radio up in one of these ways. REGION is Meshtastic's for where you are.")
    say("  waypost team join CODE --region REGION    to join a team")
    say("  waypost team invite --region REGION       to start one")
    say("  waypost radio setup --region REGION       with no team")
    say(f"After that, or if the radio is ready, {start}")


@click.command()
@click.option("--name", required=True, help="What your contacts will call this node.")
@click.option("--radio", "radios", multiple=True, metavar="URL", help="Such as tcp://HOST:PORT.")
@click.option("--http", metavar="HOST:PORT", help="Serve the console and companion apps there.")
@reports(_show_new)
def init(name: str, radios: tuple[str, ...], http: str | None) -> object:
    """Make a node: its keys and config.toml."""
    from ...daemon.serve import node

    identity = node.create(home(), name, radios, http)
    return {"name": name.strip(), "home": str(home().path), "key": identity.key, "links": radios}


@click.command()
def run() -> None:
    """Run the daemon, in the foreground."""
    import gc
    import logging
    import os

    # Else pydantic searches every installed package for plugins, and shows them all it validates.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"
    # What is imported lives as long as the daemon, so searching it for garbage only delays mail.
    gc.disable()
    from ...daemon.serve import node

    gc.freeze()
    # By default, thousands of stored bundles would be searched again and again as they load.
    gc.set_threshold(10_000)
    gc.enable()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("waypost").setLevel(logging.INFO)
    node.run(home())


def _show_status(status: dict[str, Any]) -> None:
    mail, model = status["mail"], status["model"]
    links = [
        f"{link['url']} is {link['state']}" + (f": {link['reason']}" if link["reason"] else "")
        for link in status["links"]
    ]
    airtime = (
        f"{each['account']} {each['used_s']:.0f} of {each['limit_s']:.0f} s"
        for each in status["airtime"]
    )
    lines = [
        *([("ALERTS", status["alerts_warning"])] if status["alerts_warning"] else []),
        *([("DISK", status["disk_fault"])] if status["disk_fault"] else []),
        *(("Link", link) for link in links or ["none; list one under `links` in config.toml"]),
        ("Contacts", status["contacts"] or "none; add one: waypost contact add CARD"),
        ("Mail", f"{mail['own_bundles']} of yours waiting"),
        ("Relay", f"for {status['relay_for']}; carrying {mail['relayed_bundles']}"),
        ("Airtime", f"this hour: {', '.join(airtime)}"),
        ("Battery", battery_line(status["battery"])),
        *(("Paused", reason) for reason in status["paused"]),
        ("Model", model["name"] + " (loaded)" * model["loaded"] if model else "none"),
        ("Console", ", ".join(status["http"]["urls"]) or status["http"]["reason"]),
        ("Clock", "trusted" if status["clock"]["trusted"] else "uncertain: nothing has set it"),
    ]
    lines += [
        (label, f"{status[field]} {text}")
        for field, label, text in (
            ("open_calls", "HELP", "not acknowledged; see `waypost emergency list`"),
            ("held", "Approval", "waiting for you; see `waypost held`"),
            ("paused_jobs", "Jobs", "paused; see `waypost job list`"),
            ("requests", "Requests", "asking to be a contact; see `waypost contact list`"),
        )
        if status[field]
    ]
    lines += [
        (field.title(), text)
        for field, text in (
            ("halted", "agents, apps and peers wait for you; to end it: waypost halt --lift"),
            ("shadow", "agents only propose; to end it: waypost shadow off"),
        )
        if status[field]
    ]
    if (recovery := status["recovery"]) and (recovery["in_review"] or recovery["age_s"] < _WEEK_S):
        what = "it was restored" if recovery["cause"] == "restore" else "its record was damaged"
        waits = ", and tokens, agents, apps and peers wait for you" * recovery["in_review"]
        lines.append(("Recovery", f"{what}{waits}; see `waypost recovery`"))
    say(f"{status['name']} is running.")
    for label, text in lines:
        say(f"  {label:<9} {text}")


@click.command()
@reports(_show_status)
def status() -> object:
    """Show links, waiting mail and budgets."""
    return call("status")
