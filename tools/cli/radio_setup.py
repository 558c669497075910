"""Giving a radio its region, its preset and the private channel."""

from __future__ import annotations

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from ...daemon.serve.rpc import client
from ...providers.contract.errors import Refusal
from ...providers.meshtastic import urls
from .calls import home
from .options import text_or_stdin, yes_option
from .output import json_option, plain, print_json, say, warn

if TYPE_CHECKING:
    from collections.abc import Callable

    from ...providers.meshtastic.backlog import Backlog
    from ...providers.meshtastic.setup_plan import Change, Survey
    from ...providers.meshtastic.tuning import Tuning

region_option = click.option(
    "--region", metavar="REGION", help="For a new radio: Meshtastic's region for where you are."
)
preset_option = click.option(
    "--preset", metavar="PRESET", help="The one that your mesh uses, such as LongFast."
)


@click.command()
@click.option("--radio", "url", metavar="URL", help="The radio, if it is not this node's only one.")
@click.option("--join", metavar="LINK", help="Take the channel from a Meshtastic link; - is stdin.")
@click.option("--channel", metavar="NAME", help="The channel, if not the one in config.toml.")
@region_option
@preset_option
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@yes_option(help="Make the changes without asking.")
@json_option
def setup(
    url: str | None,
    join: str | None,
    channel: str | None,
    region: str | None,
    preset: str | None,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Add the private channel to a radio, or join one, and print its link for others.

    It never raises the radio's power or lifts its duty cycle.
    """
    import trio

    from ...providers.meshtastic import setup_plan
    from ...providers.meshtastic.backlog import Backlog
    from ...providers.meshtastic.channel_links import read_link
    from ...providers.meshtastic.setup import apply, survey
    from ...providers.meshtastic.transports import connector

    links, node_channel = _node_settings()
    url = url or _only_radio(links)
    backlog = Backlog(connector(url))
    context = click.get_current_context()
    shared = None if join is None else read_link(text_or_stdin(context, None, join))
    wish = setup_plan.Wish(
        channel or node_channel, shared, region, preset, may_relax_signatures=True
    )
    _leave_to_daemon(url)

    try:
        radio = trio.run(survey, backlog.connect)
        changes = setup_plan.changes(radio, wish)
        outcome = setup_plan.foreseen(radio, changes)
        plan = _plan(changes, outcome)
        if not as_json:
            show_texts(backlog, say)  # Before any question, since one may be a call for help.
            say(f"To change on {url}:" if changes else f"Nothing to change on {url}.")
            for line in plan:
                say(f"  {line}")
        if is_applied := bool(changes) and not dry_run:
            if not yes:
                _confirm(plan if as_json else [])
            outcome = trio.run(apply, backlog.connect, wish, changes, warn)
        texts = backlog.take() if as_json else []
    finally:
        show_texts(backlog, warn if as_json else say)

    report: dict[str, Any] = {
        "url": url,
        "changes": [change.description for change in changes],
        "applied": is_applied,
        "tuning": outcome.on_air and outcome.on_air.settings,
        "texts": [asdict(text) for text in texts],
        "link": None if changes and dry_run else setup_plan.link_for_others(outcome, wish),
        "problems": setup_plan.problems(outcome, wish),
    }
    if wish.channel.casefold() != node_channel.casefold():
        mend = f'To use this channel, put channel = "{wish.channel}" in config.toml.'
        report["problems"].append(mend)
    if as_json:
        print_json(report)
    else:
        _show_outcome(report, None if changes and dry_run else outcome.on_air)


def show_texts(backlog: Backlog, show: Callable[[str], None]) -> None:
    if texts := backlog.take():
        show("The radio held these texts. Nothing else has kept or answered them:")
    for text in texts:
        sender = f"{text.radio} ({text.name})" if text.name else text.radio
        show(f"  {sender}, {f'on {text.channel}' if text.channel else 'direct'}: {text.text}")


def _plan(changes: list[Change], outcome: Survey) -> list[str]:
    lines = [change.description for change in changes]
    if lines and outcome.on_air:
        lines.append(f"It will run {outcome.on_air}, and hear only radios that do too.")
    return lines


def _node_settings() -> tuple[list[str], str]:
    """A radio can be set up before there is a node."""
    from ...daemon.kernel.config import Config, load_config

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


def _show_outcome(report: dict[str, Any], tuning: Tuning | None) -> None:
    if report["applied"]:
        say("Done, and read back from the radio.")
    if tuning:
        say(f"The radio runs {tuning}.")
        say("It will not hear neighbours on another preset or frequency; --preset changes it.")
    for problem in report["problems"]:
        say(f"Still to do: {problem}")
    if report["link"]:
        say("Others join with this. It holds the channel's key, so pass it on privately:")
        say(f"  waypost radio setup --join '{report['link']}'")
