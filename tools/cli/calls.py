"""How commands reach the node's operations."""

import os
from pathlib import Path
from typing import Any

import click

from ...daemon.home import DEFAULT_HOME, Home
from ...daemon.rpc import client
from ...providers.contract.errors import Refusal


def home() -> Home:
    found: Home = click.get_current_context().obj
    return found


def admins_home() -> Home:
    """For a command that needs sudo, where `~` is root's folder but the node is in the admin's."""
    admin = os.environ.get("SUDO_USER")
    if admin and home().path == Path(DEFAULT_HOME).expanduser():
        return Home(DEFAULT_HOME.replace("~", f"~{admin}"))
    return home()


def call(method: str, /, **params: object) -> Any:
    """Through the daemon, or if none runs and the operation allows it, on the record itself."""
    try:
        return client.call(home(), method, **params)
    except Refusal as refusal:
        if refusal.code != "no_daemon" or method == "status":  # Scripts poll status: keep it quick.
            raise
        if not os.access(home().secrets, os.R_OK):  # A service's admin has only the socket.
            raise
        from ...daemon import api, node

        if not api.find(method).offline:
            raise
    return node.call_offline(home(), method, params)


def call_anywhere(method: str, /, **params: object) -> Any:
    """For an operation that makes sense even before `waypost init`."""
    if home().secrets.exists():
        return call(method, **params)
    from ...daemon import node

    return node.call_blank(method, params)


def run_action(action: str, /, **args: object) -> Any:
    given = {name: value for name, value in args.items() if value is not None}
    return call("step.run", action=action, args=given)
