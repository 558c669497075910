"""Starting at boot."""

from typing import Any

import click

from ...providers.host import on_termux
from .calls import admins_home, home
from .output import json_option, print_json, say


@click.group()
def service() -> None:
    """Run this node unattended, from boot."""


@service.command()
@click.option("--user", default="waypost", show_default=True, help="Made if there is none.")
@click.option("--admin-group", help="Who may still use the node.  [default: your own group]")
@click.option("--dry-run", is_flag=True, help="Only print the unit or the boot script.")
@json_option
def install(user: str, admin_group: str | None, dry_run: bool, as_json: bool) -> None:
    """Move this node to a hardened systemd service, or under Termux start it at boot."""
    report = _on_phone(dry_run) if on_termux() else _under_systemd(user, admin_group, dry_run)
    if as_json:
        print_json(report)
    elif dry_run:
        click.echo(report["text"], nl=False)
    else:
        say(f"Wrote {report['path']}. {report['next']}")


def _on_phone(dry_run: bool) -> dict[str, Any]:
    from ..service import termux

    if dry_run:
        return {"text": termux.script_text(home())}
    script = termux.install(home())
    return {
        "path": str(script),
        "next": "Install the Termux:Boot app, open it once, and exempt Termux from battery saving. "
        f"To start now: {script} &",
    }


def _under_systemd(user: str, admin_group: str | None, dry_run: bool) -> dict[str, Any]:
    from ..kit.installer.node import SERVICE_HOME, UNIT_PATH
    from ..service import systemd

    if dry_run:
        return {"text": systemd.unit_text(SERVICE_HOME, user)}
    target, unit = SERVICE_HOME, UNIT_PATH
    group = systemd.install(admins_home(), target, unit, user, admin_group)
    return {
        "path": str(unit),
        "next": f"It now runs from {target}, and the group {group} may use it: waypost status",
    }
