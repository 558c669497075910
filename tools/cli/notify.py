"""Alerts: raising one, seeing which wait, and acknowledging them."""

from typing import Any

import click

from .calls import call, run_action
from .output import NodeGroup, ago, print_table, reports, say, show_step


@click.group(cls=NodeGroup)
def notify() -> None:
    """Be alerted on your radio, on your phone or by a command."""


@notify.command(context_settings={"ignore_unknown_options": True})
@click.argument("text")
@click.option("--urgent", is_flag=True, help="Repeat it until it is acknowledged.")
@reports(show_step)
def send(text: str, urgent: bool) -> object:
    """Alert the owner with TEXT, as an app would. Use it to try your set-up."""
    return run_action("notify", text=text, urgent=urgent)


def _details(alert: dict[str, Any]) -> str:
    fates = (f"({each['provider']}: {each['reason']})" for each in alert["latest"])
    return "\n".join([alert["text"], *fates])


def _show_status(status: dict[str, Any]) -> None:
    ways = [
        f"the radio {status['radio']}" if way == "radio" else way for way in status["providers"]
    ]
    say(f"Alerts go to: {', '.join(['the inbox', *ways])}.")
    if status["alerts_warning"]:
        say(f"WARNING: {status['alerts_warning']}")
    elif not ways:
        say("For more, run `waypost notify radio NAME`, or see [alerts] in config.toml.")
    print_table(
        ["id", "raised", "urgent", "shown", "alert"],
        [
            (a["id"], ago(a["age_s"]), "yes" if a["urgent"] else "", f"{a['rounds']}x", _details(a))
            for a in status["alerts"]
        ],
        empty="No alert is open.",
    )


@notify.command("list")
@reports(_show_status)
def list_() -> object:
    """List the open alerts, and where alerts go."""
    return call("notify.status") | {"alerts_warning": call("status")["alerts_warning"]}


@notify.calls(
    "notify.ack", "Stop an alert from repeating. For a call for help, the caller is told."
)
@click.argument("id", required=False)
@click.option("--all", "every", is_flag=True, help="Every open alert.")
def _show_acknowledged(alerts: list[dict[str, Any]]) -> None:
    for alert in alerts:
        say(f"Acknowledged: {alert['text']}" + " (the caller will be told)" * alert["caller_told"])
    if not alerts:
        say("No alert is open.")


def _show_radio(chosen: dict[str, Any]) -> None:
    if chosen["radio"]:
        say(f"Alerts now go to {chosen['radio']}, which can acknowledge them by replying `ack`.")
        say(
            f"Anyone can take a radio's name, so check that its app shows this key: {chosen['key']}"
        )
    else:
        say("Alerts go to no radio.")


@notify.command()
@click.argument("name", required=False)
@click.option("--off", is_flag=True, help="Send alerts to no radio.")
@reports(_show_radio)
def radio(name: str | None, off: bool) -> object:
    """Send alerts to the stock radio that you carry, by its NAME or !id."""
    if (name is None) != off:
        raise click.UsageError("Give either a radio's NAME or --off.")
    return call("notify.radio", name=name)
