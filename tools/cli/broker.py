"""What an MQTT broker needs that must stay out of config.toml."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from ...daemon.home import Home
from ...daemon.secret_store import read_secrets, write_secrets
from ...providers.contract.errors import Refusal
from ...providers.mqtt.broker import Broker
from .calls import admins_home
from .output import reports, say

_MAX_PASSWORD_BYTES = 4096


@click.group()
def broker() -> None:
    """Keep the password for an MQTT broker."""


def _show(done: dict[str, Any]) -> None:
    verb = "Stored" if done["stored"] else "Forgot"
    say(f"{verb} the password for {done['login']}. Restart the daemon for it to take effect.")


@broker.command()
@click.argument("url")
@click.option("--forget", is_flag=True, help="Remove the password instead.")
@reports(_show)
def password(url: str, forget: bool) -> object:
    """Read the password for URL, such as mqtts://USER@HOST, from standard input."""
    login = Broker.parse(url)
    if not login.user:
        raise Refusal("bad_url", "The URL names no user; write it as mqtts://USER@HOST:PORT.")
    home = Home(admins_home().path.resolve())  # A service's user may not enter the admin's folder.
    home.require_node()
    owner = home.secrets.stat().st_uid
    if os.geteuid() not in (owner, 0):
        raise Refusal("denied", "another user keeps this node's secrets; run this with sudo")
    typed = None if forget else _read_password()
    with _acting_as(owner):
        secrets = read_secrets(home)
        if typed:
            secrets[login.password_name] = typed
        elif secrets.pop(login.password_name, None) is None:
            raise Refusal("no_password", f"none is stored for {login.password_name}; check the URL")
        write_secrets(home, secrets)
    return {"login": login.password_name, "stored": not forget}


@contextmanager
def _acting_as(user_id: int) -> Iterator[None]:
    """A file that root wrote would be root's, and the daemon could not read it."""
    former = os.geteuid()
    os.seteuid(user_id)
    try:
        yield
    finally:
        os.seteuid(former)


def _read_password() -> bytes:
    try:
        if sys.stdin.isatty():
            typed: str = click.prompt("Password", hide_input=True, err=True)
        else:
            typed = (
                sys.stdin.buffer.read(2 * _MAX_PASSWORD_BYTES).decode("utf-8-sig").rstrip("\r\n")
            )
        secret = typed.encode()
    except UnicodeError:
        raise Refusal("bad_password", "the password is not UTF-8; convert it first") from None
    if not 0 < len(secret) <= _MAX_PASSWORD_BYTES or b"\n" in secret:
        raise Refusal(
            "bad_password",
            f"give the password on standard input, as one line of 1 to {_MAX_PASSWORD_BYTES} bytes",
        )
    return secret
