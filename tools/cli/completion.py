"""Completion in the shell."""

import os
import shlex
from contextlib import suppress

import click

from ...daemon.kernel.home import Home
from ...daemon.serve.rpc import client
from ...providers.contract.errors import Refusal


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that makes Tab complete commands and names."""
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(ctx.find_root().command, {}, "waypost", "_WAYPOST_COMPLETE").source())


def addressees(ctx: click.Context, _parameter: object, begun: str) -> list[str]:
    """From a running daemon only, since opening the record is too slow for a key press."""
    home, names = Home(ctx.find_root().params["home"]), []
    with suppress(Refusal, OSError):
        contacts = client.call(home, "contact.list")
        names = [each["name"] for each in contacts if each["standing"] == "trusted"]
        names += [each["name"] for each in client.call(home, "group.list")]
    return [_for_shell(name) for name in names if name.casefold().startswith(begun.casefold())]


def _for_shell(name: str) -> str:
    """Bash inserts a completion as it is, and contacts choose their own names."""
    return shlex.quote(name) if os.environ.get("_WAYPOST_COMPLETE") == "bash_complete" else name
