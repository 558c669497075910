"""Putting credentials into the secret store, without passing the socket or a command line."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from ...daemon.kernel.home import Home
from ...daemon.kernel.secret_store import NAMED, read_secrets, write_secrets
from ...daemon.kernel.words.names import short_name
from ...providers.contract.errors import Refusal
from .calls import admins_home
from .output import reports, say

_MAX_BYTES = 4096


def _show(done: dict[str, Any]) -> None:
    say(f"{'Stored' if done['stored'] else 'Forgot'} the secret {done['name']}.")


@click.command()
@click.argument("name")
@click.option("--forget", is_flag=True, help="Remove it instead.")
@reports(_show)
def secret(name: str, forget: bool) -> object:
    """Keep a key for an MCP or model server. It is read from standard input."""
    name = short_name(name)
    keep_secret(NAMED + name, forget)
    return {"name": name, "stored": not forget}


def keep_secret(name: str, forget: bool) -> None:
    home = kept_home()
    home.require_node()
    typed = None if forget else read_secret("password")
    with as_keeper(home):
        secrets = read_secrets(home)
        if typed:
            secrets[name] = typed
        elif secrets.pop(name, None) is None:
            raise Refusal("no_secret", f"none is stored for {name}; check its spelling")
        write_secrets(home, secrets)


def kept_home() -> Home:
    """For a command that handles the node's secrets."""
    home = Home(admins_home().path.resolve())  # A service's user may not enter the admin's folder.
    if home.path.exists() and os.geteuid() not in (home.keeper(), 0):
        raise Refusal("not_root", "another user keeps this node's secrets; run this with sudo")
    return home


@contextmanager
def as_keeper(home: Home) -> Iterator[None]:
    """A file that root wrote would be root's, and the daemon could not read it."""
    former = os.geteuid()
    os.seteuid(home.keeper())
    try:
        yield
    finally:
        os.seteuid(former)


def read_secret(what: str, twice: bool = False) -> bytes:
    try:
        if sys.stdin.isatty():
            typed: str = click.prompt(
                what.title(), hide_input=True, confirmation_prompt=twice, err=True
            )
        else:
            typed = sys.stdin.buffer.read(2 * _MAX_BYTES).decode("utf-8-sig").rstrip("\r\n")
        secret = typed.encode()
    except UnicodeError:
        raise Refusal("invalid_secret", f"the {what} is not UTF-8; convert it first") from None
    if not 0 < len(secret) <= _MAX_BYTES or b"\n" in secret or b"\0" in secret:
        raise Refusal(
            "invalid_secret",
            f"give the {what} on standard input, as one line of 1 to {_MAX_BYTES} bytes",
        )
    return secret
