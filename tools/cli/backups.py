"""Backing a node up, restoring it, and carrying on after a damaged record."""

import os
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ...daemon.kernel.home import Home
from ...daemon.kernel.words.durations import format_duration
from ...daemon.serve.rpc import client
from ...providers.contract.errors import Refusal
from ...providers.files import make_folder, replacing
from .calls import call, home
from .output import NodeGroup, json_option, print_json, reports, say, warn
from .secrets import as_keeper, kept_home, read_secret

_POLL_S = 0.1


def _show_backup(made: dict[str, Any]) -> None:
    say(f"Backed up {made['name']} to {made['file']}: {made['events']} events, all verified.")
    if made["sealed"]:
        say("It holds the node's keys and mail, and nothing can open it but the passphrase.")
    else:
        say("It holds the node's keys and mail in the clear: whoever has it can be this node.")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--passphrase", "seals", is_flag=True, help="Seal it; read from standard input.")
@reports(_show_backup)
def backup(file: Path, seals: bool) -> object:
    """Save the node's keys, settings and record in one file."""
    from ...daemon.kernel.config import load_config
    from ...daemon.upkeep.recovery import backup, swap

    node = kept_home()
    node.require_node()
    _finish_swap(node)
    swap.require_settled(node)
    _require_replaceable(file)
    name = load_config(node.config).name
    passphrase = read_secret("passphrase", twice=True).decode() if seals else None
    with replacing(file, 0o600) as output:
        with as_keeper(node):
            manifest = backup.pack(node, name, output, passphrase)
        output.flush()
        with Path(output.name).open("rb") as written:
            backup.check(written, passphrase)
        _give_to_admin(output.fileno())
    if file.stat().st_mode & 0o077 and not seals:
        warn(f"The disk of {file} cannot keep it from other users; consider --passphrase.")
    return asdict(manifest) | {"file": str(file), "sealed": seals}


def _finish_swap(node: Home) -> None:
    """Completes a restore that was committed or interrupted, unless a daemon runs to do it."""
    from ...daemon.upkeep.recovery import mending

    if node.incoming.exists() and os.geteuid() == node.keeper() and not node.is_locked():
        with node.locked():
            mending.finish(node)


def _give_to_admin(file: Path | int) -> None:
    if admin := os.environ.get("SUDO_UID"):
        with suppress(PermissionError):  # As on a FAT stick.
            os.chown(file, int(admin), -1)


def _require_replaceable(file: Path) -> None:
    from ...daemon.upkeep.recovery import backup

    if file.is_file():
        with file.open("rb") as former:
            if not former.read(1) or backup.is_backup(former):
                return
    if file.exists():
        raise Refusal("file_exists", f"{file} exists, and is no backup; pick another name")


def _show_recovery(recovery: dict[str, Any] | None) -> None:
    if recovery is None:
        say("This node has never been restored or salvaged.")
        return
    say(f"{format_duration(recovery['age_s'])} ago: {recovery['text']}")
    if recovery["loss"] == "past" and not recovery["in_review"]:
        say("You have accepted it since.")


def _show_mended(recovery: dict[str, Any]) -> None:
    say(recovery["text"])


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Even if the home holds another node.")
@reports(_show_mended)
def restore(file: Path, replace: bool) -> object:
    """Go back to a backup, and keep what it replaces."""
    from ...daemon.upkeep.recovery import backup, mending, swap

    node = kept_home()
    with file.open("rb") as source:
        passphrase = read_secret("passphrase").decode() if backup.is_sealed(source) else None
        backup.check(source, passphrase)
        if not node.path.exists():
            make_folder(node.path, 0o700)
            _give_to_admin(node.path)
        _finish_swap(node)
        with as_keeper(node), mending.prepared_restore(node, source, passphrase, replace):
            kept = swap.next_kept(node)
            is_running = _ask_daemon(node, "recovery.restore")
            if not is_running:
                with node.locked():
                    swap.commit(node, swap.RESTORE)
    if not is_running:
        if os.geteuid() != node.keeper():
            return {"text": "The restore takes effect when the node next starts."}
        _finish_swap(node)
    restored = _outcome()
    if is_running and not kept.exists():
        raise Refusal("not_recovered", "the daemon kept its old files; its log says why")
    return restored


@click.group(cls=NodeGroup, invoke_without_command=True)
@json_option
@click.pass_context
def recovery(context: click.Context, as_json: bool) -> None:
    """Show what was lost when the node was restored or salvaged."""
    if context.invoked_subcommand is None:
        (print_json if as_json else _show_recovery)(_outcome())


@recovery.calls(
    "recovery.accept", "Say that the contacts, guests, tokens and grants are as they should be."
)
def _show_accepted(_: object) -> None:
    say("Tokens, phones, agents, apps and peers may act as they are granted again.")


@recovery.command()
@reports(_show_mended)
def salvage() -> object:
    """Keep a damaged record aside, and go on with what can be read of it."""
    from ...daemon.serve import node

    home().require_node()
    if not _ask_daemon(home(), "recovery.salvage"):
        node.salvage_offline(home())
    return _outcome()


def _outcome() -> Any:
    """A daemon that is starting again drops the calls that reach it meanwhile."""
    while True:
        try:
            return call("recovery.show")
        except Refusal as refusal:
            if refusal.code != "no_answer":
                raise
        time.sleep(_POLL_S)


def _ask_daemon(node: Home, method: str) -> bool:
    """Calls the daemon, and returns whether one is running."""
    while True:
        try:
            client.call(node, method)
        except Refusal as refusal:
            if refusal.code == "starting":
                time.sleep(_POLL_S)
                continue
            if refusal.code in ("no_node", "no_daemon"):
                return False
            if refusal.code != "no_answer":
                raise
        return True
