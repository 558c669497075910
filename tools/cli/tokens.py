"""Letting phones and companion apps in, and shutting them out."""

import sys
from typing import Any
from urllib.parse import urlsplit

import click

from .calls import call
from .output import NodeGroup, ago, print_table, reports, say, warn

_allow_option = click.option(
    "--allow", multiple=True, metavar="RIGHT", help="See `waypost token rights`. May be repeated."
)
_to_option = click.option(
    "--to", multiple=True, metavar="NAME", help="Only to and from this contact or group."
)


def _show_link(link: dict[str, Any]) -> None:
    import segno

    url = urlsplit(link["url"])
    is_loopback = url.hostname in ("127.0.0.1", "::1", "localhost")
    if sys.stdout.isatty() and not is_loopback:
        segno.make_qr(link["url"]).terminal(compact=True)
    say(link["url"])
    for other in link["other_urls"]:
        say(f"or {other}")
    say(f"It pairs one browser, once, within {link['expires_in_s'] / 60:.0f} minutes.")
    if is_loopback:
        say(f'Only this host can open it. For a phone, set listen = "0.0.0.0:{url.port}".')
    elif url.scheme == "http":
        say("Without TLS, others on this network can read what it shows, and act as it.")


@click.command()
@click.option("--name", help="What to call the device.")
@_allow_option
@_to_option
@reports(_show_link)
def console(name: str | None, allow: tuple[str, ...], to: tuple[str, ...]) -> object:
    """Print a one-time link and QR code that pair a browser.

    The device acts as you, unless --allow says what it may do.
    """
    return call("console.link", name=name, allow=allow or ["owner"], to=to)


@click.group(cls=NodeGroup)
def token() -> None:
    """Make, list and revoke tokens and paired devices."""


def _allowed(client: dict[str, Any]) -> str:
    bound, names = ", ".join(client["to_binds"]), ", ".join(client["to"])
    whom = f"; {bound} only with {names}" if names else ""
    return (", ".join(client["allow"]) or "nothing of the node's") + whom


@token.calls("token.new NAME", "Make a token for a companion app.")
@_allow_option
@_to_option
def _show_new(made: dict[str, Any]) -> None:
    say(made["token"])
    warn("Keep it now: it is not shown again.")


@token.calls("token.allow NAME", "Replace all that a token or device is allowed.")
@_allow_option
@_to_option
def _show_allowed(client: dict[str, Any]) -> None:
    say(f"{client['name']} is allowed: {_allowed(client)}")


@token.calls("token.list", "List tokens and paired devices.")
def _show_clients(clients: list[dict[str, Any]]) -> None:
    print_table(
        ["name", "kind", "made", "allowed"],
        [(each["name"], each["kind"], ago(each["age_s"]), _allowed(each)) for each in clients],
        empty="No tokens or devices. Try: waypost console, or waypost token new NAME",
    )


@token.calls("token.revoke NAME", "Shut out a token or device at once.")
def _show_revoked(client: dict[str, Any]) -> None:
    say(f"Revoked {client['name']}.")


@token.calls("token.rights", "List what --allow takes.")
def _show_rights(names: list[str]) -> None:
    click.echo("\n".join(names))
