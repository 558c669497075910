"""How mail travels, and whose this node carries."""

from typing import Any

import click

from .calls import call
from .options import seconds
from .output import print_table, reports, say

POLICIES = ["direct-only", "trusted-relay", "community-relay", "infrastructure"]


ttl_option = click.option(
    "--ttl", default="24h", callback=seconds, show_default=True, help="How long it may wait."
)
policy_option = click.option(
    "--policy",
    type=click.Choice(POLICIES, case_sensitive=False),
    help="Who may carry it, if not the contact's or the node's policy.",
)


def _show_routes(found: dict[str, Any]) -> None:
    for name, policy in found["policies"].items():
        say(f"The policy for {name} is {policy}.")
    print_table(
        ["to", "by", "link", "airtime", "whole mesh", "why"],
        [
            (
                each["to"],
                each["relay"] or "direct",
                each["link"],
                f"{each['airtime_s']:.2f} s",
                f"about {each['mesh_airtime_s']:.1f} s",
                f"refused: {each['refusal']}" if each["refusal"] else "; ".join(each["reasons"]),
            )
            for each in found["routes"]
        ],
        empty="No link is up, so mail waits here. See: waypost status",
    )


@click.command()
@click.argument("name")
@click.argument("text", default="A short message, of about the length that most have.")
@ttl_option
@policy_option
@reports(_show_routes)
def route(name: str, text: str, ttl: float, policy: str | None) -> object:
    """Rank the ways to NAME, and explain each refusal. Nothing is sent."""
    return call("mail.routes", args={"to": name, "text": text, "ttl_s": ttl, "policy": policy})


def _show_relaying(relaying: dict[str, Any]) -> None:
    say(
        f"This node carries mail for {relaying['relay_for']}, "
        f"with {relaying['airtime_s']:g} s of airtime an hour."
    )


@click.command()
@click.argument("clients", type=click.Choice(["nobody", "contacts", "everyone"], False))
@click.option("--airtime", type=click.FloatRange(0, 3600), help="Seconds an hour.  [default: 180]")
@reports(_show_relaying)
def relay(clients: str, airtime: float | None) -> object:
    """Say whose mail this node carries."""
    budget = {} if airtime is None else {"airtime_s": airtime}
    return call("relay.set", clients=clients, **budget)
