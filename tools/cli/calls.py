"""How commands reach the node's operations."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from ...daemon.kernel.home import DEFAULT_HOME, Home
from ...daemon.serve.rpc import client
from ...providers.contract.errors import Refusal

# A daemon that must rebuild its views may take this long on a Pi.
_START_S = 120.0
_RETRY_S = 0.1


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
    if method == "status":  # Scripts poll it: keep it quick.
        return client.call(home(), method, **params)
    give_up_at = time.monotonic() + _START_S
    while True:
        try:
            return _call_once(method, params)
        except Refusal as refusal:
            if refusal.code != "starting" or time.monotonic() > give_up_at:
                raise
        time.sleep(_RETRY_S)


def _call_once(method: str, params: Mapping[str, object]) -> Any:
    try:
        return client.call(home(), method, **params)
    except Refusal as refusal:
        # A service's admin cannot read its files, and so needs the daemon.
        if refusal.code != "no_daemon" or not os.access(home().secrets, os.R_OK):
            raise
        from ...daemon.serve import api, node

        if not api.find(method).offline:
            return client.call(home(), method, **params)  # A daemon may have started meanwhile.
    try:
        return node.call_offline(home(), method, params)
    except Refusal as refusal:
        if refusal.code != "already_running":
            raise
    return client.call(home(), method, **params)


def call_anywhere(method: str, /, **params: object) -> Any:
    """For an operation that makes sense even before `waypost init`."""
    if home().secrets.exists():
        return call(method, **params)
    from ...daemon.serve import node

    return node.call_blank(method, params)


def run_action(action: str, /, **args: object) -> Any:
    given = {name: value for name, value in args.items() if value is not None}
    return call("step.run", action=action, args=given)
