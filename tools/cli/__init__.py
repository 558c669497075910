"""The `waypost` command. Each command's module is imported only when it is called."""

import os
import sys
from importlib import import_module
from typing import Any

import click

from ...daemon.kernel.home import DEFAULT_HOME, Home
from ...providers.contract.errors import Refusal
from .examples import add_examples
from .output import plain

# Heading -> module -> its commands.
_COMMANDS = {
    "Set up": {
        "node": ["init", "run", "status"],
        "contacts": ["contact", "group"],
        "team": ["team"],
        "radio": ["radio"],
        "broker": ["broker"],
        "secrets": ["secret"],
        "completion": ["completion"],
    },
    "Mail": {
        "mail": ["send", "inbox", "outbox", "trace", "cancel", "remind"],
        "conversations": ["conversation"],
        "routes": ["route", "relay"],
        "courier": ["courier"],
        "emergency": ["emergency"],
        "guests": ["guest"],
        "chat": ["chat"],
    },
    "Agent and apps": {
        "ask": ["ask"],
        "models": ["model"],
        "packages": ["agent"],
        "instances": ["instance"],
        "steps": ["held", "approve", "deny", "undo", "resolve", "do"],
        "jobs": ["job"],
        "autonomy": ["shadow", "replay", "procedure"],
        "apps": ["app"],
        "peers": ["peer"],
        "mcp": ["mcp"],
    },
    "Authority": {"authority": ["grant", "grants", "revoke", "explain", "halt", "limit"]},
    "Phones and companion apps": {"tokens": ["console", "token"]},
    "Unattended": {
        "notify": ["notify"],
        "sensors": ["sensor"],
        "budget": ["budget"],
        "service": ["service"],
        "kit": ["kit"],
        "clock": ["clock"],
        "doctor": ["doctor"],
        "backups": ["backup", "restore", "recovery"],
    },
    "Check and try": {
        "inspect": ["inspect"],
        "record": ["record"],
        "operations": ["rpc"],
        "demo": ["demo"],
        "drill": ["drill"],
        "bench": ["bench"],
        "eval": ["eval"],
    },
}
_MODULES = {
    name: module
    for modules in _COMMANDS.values()
    for module, names in modules.items()
    for name in names
}


def _keep_summaries_whole(command: click.Command) -> None:
    """In a list of commands, click would cut a first sentence short instead of wrapping it."""
    command.short_help = command.get_short_help_str(sys.maxsize)
    for below in getattr(command, "commands", {}).values():
        _keep_summaries_whole(below)


class _Waypost(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(
            import_module(f".{_MODULES[cmd_name]}", __name__), cmd_name
        )
        add_examples(command, cmd_name)
        _keep_summaries_whole(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, modules in _COMMANDS.items():
            names = [name for names in modules.values() for name in names]
            commands = {name: self.get_command(ctx, name) for name in names}
            with formatter.section(heading):
                formatter.write_dl(
                    [(name, each.get_short_help_str()) for name, each in commands.items() if each]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            cause = str(refusal)
        except BaseExceptionGroup as group:
            if group.subgroup(KeyboardInterrupt):
                raise click.Abort from None
            raise
        except BrokenPipeError:
            raise
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        click.echo(f"waypost: {plain(cause)}", err=True)
        sys.exit(1)


@click.group("waypost", cls=_Waypost, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--home",
    envvar="WAYPOST_HOME",
    default=DEFAULT_HOME,
    metavar="DIR",
    show_default=True,
    show_envvar=True,
    help="The node's folder.",
)
@click.version_option(package_name="waypost")
@click.pass_context
def main(ctx: click.Context, home: str) -> None:
    """Sealed mail that waits for people, a local agent and small apps, over Meshtastic radios."""
    ctx.obj = Home(home)
    if os.environ.get("NO_COLOR"):
        ctx.color = False
