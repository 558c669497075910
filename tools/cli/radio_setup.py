"""Giving a radio the private channel."""

import sys
from typing import Any

import click

from ...daemon.rpc import client
from ...providers.contract.errors import Refusal
from ...providers.meshtastic import urls
from .calls import home
from .options import text_or_stdin, yes_option
from .output import json_option, plain, print_json, say


@click.command()
@click.option("--radio", "url", metavar="URL", help="The radio, if it is not this node's only one.")
@click.option("--join", metavar="LINK", help="Take the channel from a Meshtastic link; - is stdin.")
@click.option("--channel", metavar="NAME", help="The channel, if not the one in config.toml.")
@click.option("--region", metavar="REGION", help="For a radio that has none yet, such as EU_868.")
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@yes_option(help="Make the changes without asking.")
@json_option
def setup(
    url: str | None,
    join: str | None,
    channel: str | None,
    region: str | None,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Add the private channel to a radio, or join one, and print its link for others.

    It never raises the radio's power or lifts its duty cycle.
    """
    import trio

    from ...providers.meshtastic import setup_plan
    from ...providers.meshtastic.channel_links import read_link
    from ...providers.meshtastic.setup import apply, survey
    from ...providers.meshtastic.transports import connector

    links, node_channel = _node_settings()
    url = url or _only_radio(links)
    connect = connector(url)
    context = click.get_current_context()
    shared = None if join is None else read_link(text_or_stdin(context, None, join))
    wish = setup_plan.Wish(channel or node_channel, shared, region)
    _leave_to_daemon(url)

    radio = trio.run(survey, connect)
    changes = setup_plan.changes(radio, wish)
    descriptions = [change.description for change in changes]
    report: dict[str, Any] = {"url": url, "changes": descriptions, "applied": False}
    if not as_json:
        say(f"To change on {url}:" if changes else f"Nothing to change on {url}.")
        for description in descriptions:
            say(f"  {description}")
    if changes and not dry_run:
        if not yes:
            _confirm(descriptions if as_json else [])
        radio, report["applied"] = trio.run(apply, connect, wish, changes), True
    if changes and dry_run:
        report |= {"link": None, "problems": []}
    else:
        problems = setup_plan.problems(radio, wish)
        if wish.channel.casefold() != node_channel.casefold():
            problems.append(f'To use this channel, put channel = "{wish.channel}" in config.toml.')
        report |= {"link": setup_plan.link_for_others(radio, wish), "problems": problems}
    (print_json if as_json else _show_outcome)(report)


def _node_settings() -> tuple[list[str], str]:
    """A radio can be set up before there is a node."""
    from ...daemon.config import Config, load_config

    config = load_config(home().config) if home().config.exists() else Config(name="none")
    return config.links, config.channel


def _only_radio(links: list[str]) -> str:
    radios = [url for url in links if urls.is_radio(url)]
    if len(radios) == 1:
        return radios[0]
    cause = f"this node has several radios ({', '.join(radios)})" if radios else "no radio is known"
    raise Refusal("which_radio", f"{cause}; name one with --radio URL (see `waypost radio scan`)")


def _leave_to_daemon(url: str) -> None:
    """A daemon holds or retries its radio in every state, and the two would evict each other."""
    try:
        links = client.call(home(), "status")["links"]
    except Refusal as refusal:
        if refusal.code in ("no_node", "no_daemon"):
            return
        raise
    held = [urls.parse(link["url"]) for link in links if urls.is_radio(link["url"])]
    if urls.parse(url) in held:
        raise Refusal(
            "radio_in_use",
            "a radio serves one client, and the daemon has this one; stop the daemon (mail waits "
            "on disk), run this again, then start it",
        )


def _confirm(unseen: list[str]) -> None:
    if not sys.stdin.isatty():
        raise Refusal("not_confirmed", " ".join(["nothing was changed; add --yes.", *unseen]))
    if not click.confirm(plain(" ".join([*unseen, "Change the radio?"])), err=True):
        raise Refusal("not_confirmed", "nothing was changed")


def _show_outcome(report: dict[str, Any]) -> None:
    if report["applied"]:
        say("Done, and read back from the radio.")
    for problem in report["problems"]:
        say(f"Still to do: {problem}")
    if report["link"]:
        say("Others join with this. It holds the channel's key, so pass it on privately:")
        say(f"  waypost radio setup --join '{report['link']}'")
