"""Moves a node to another version.

At every moment the version in use can open the node's record, so a power cut leaves a hub that
starts: a new version meets only a copy until the link is switched, and an old one gets its own
record back before the link is.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

from . import Failure, say
from .node import Node
from .versions import Version, Versions

_WAITING = ("pending", "relay_custody", "partially_delivered")
_SAVED, _MAIL, _COURIER = "rollback-", "mail.json", "courier.txt"

Mail = dict[str, list[dict[str, Any]]]


def upgrade(versions: Versions, node: Node, new: Version, may_restore: bool) -> None:
    """Run again after a power cut, it finishes the job."""
    with _stopped(node):
        if new != versions.current:
            _rehearse(node, versions.current or new, new)
            versions.advance(new)
            may_restore = True  # The backup is only moments old.
        say(f"Starting {new}.")
        try:
            node.start(new)
        except Failure as failure:
            if not new.previous:
                raise Failure(f"{new} did not start ({failure})") from None
            say(f"It did not start, so the hub goes back to {new.previous}.")
            roll_back(versions, node, may_restore)
            raise Failure(f"{new} did not start ({failure}); {new.previous} is back") from None


def roll_back(versions: Versions, node: Node | None, may_restore: bool) -> None:
    new = versions.current
    if not (new and (old := new.previous)):
        raise Failure(f"{versions.root} has no earlier version; install that version's kit")
    if not node:
        versions.use(old)
        return
    with _stopped(node):
        try:
            node.ask(old, "inbox", "--limit", "1")
        except Failure as failure:
            say(f"{old} cannot open the node as it is now: {failure}")
            _restore(node, new, old, may_restore)
        versions.use(old)
        say(f"Starting {old}.")
        node.start(old)


@contextmanager
def _stopped(node: Node) -> Iterator[None]:
    node.stop()
    try:
        yield
    finally:
        node.resume()


def _rehearse(node: Node, old: Version, new: Version) -> None:
    say(f"Backing up {node.home}, and trying {new} on a copy.")
    node.make_folder(new.backup.parent)
    try:
        node.ask(old, "backup", new.backup)
    except Failure as failure:
        raise Failure(f"nothing was changed, since {old} made no backup: {failure}") from None
    try:
        with node.copy(new, new.backup) as copy:
            copy.ask(new, "record", "verify")
    except Failure as failure:
        new.backup.unlink()
        raise Failure(f"nothing was changed, since {new} failed on a copy: {failure}") from None


def _restore(node: Node, new: Version, old: Version, may_restore: bool) -> None:
    """Back to the moment of the upgrade, with all later mail saved first."""
    if not new.backup.exists():
        raise Failure(f"nothing was changed, since there is no backup from before {new}")
    with node.copy(old, new.backup) as copy:
        earlier = _mail(copy, old)
    try:
        later = _since(earlier, _mail(node, new))
        waiting = [each for each in later["outbox"] if each["state"] in _WAITING]
        loss = (
            f"{len(later['inbox'])} message(s) came since the upgrade and {len(later['outbox'])} "
            f"were written, of which {len(waiting)} still wait"
        )
    except Failure as failure:
        later, loss = None, f"mail since the upgrade cannot be read by {new} ({failure})"
    if not may_restore:
        raise Failure(
            f"nothing was changed. To go back, the node must be restored as it was before {new}, "
            f"but {loss}. To save that mail and go ahead, add --yes"
        )
    if later:
        _save(node, new, later)
    say(node.ask(old, "restore", new.backup)["text"])
    say(f"Of the time under {new}: {loss}.")
    links = sorted(new.backup.parent.glob(f"{_SAVED}*"))
    for saved in [link.resolve() for link in links if link.exists()]:
        carried = node.ask(old, "courier", "import", saved / _COURIER, "--own")["carried"]
        say(f"See {saved / _MAIL}. The hub goes on carrying {carried} sealed message(s).")
    say("Send again any waiting mail that cannot be relayed, such as direct-only or to a guest.")


def _mail(node: Node, version: Version) -> Mail:
    return {box: node.ask(version, box) for box in ("inbox", "outbox")}


def _since(earlier: Mail, now: Mail) -> Mail:
    known = {each["id"] for box in earlier.values() for each in box}
    return {box: [each for each in now[box] if each["id"] not in known] for box in now}


def _save(node: Node, new: Version, mail: Mail) -> None:
    folder = next(path for n in count(1) if not (path := node.home / f"{_SAVED}{n}").exists())
    node.make_folder(folder)
    (folder / _MAIL).write_text(json.dumps(mail, indent=2, ensure_ascii=False), "utf-8")
    os.chown(folder / _MAIL, folder.stat().st_uid, -1)
    node.ask(new, "courier", "export", folder / _COURIER)
    # If the power fails after the restore, the next attempt finds no such mail in the record.
    with suppress(FileExistsError):
        (new.backup.parent / folder.name).symlink_to(folder)
    os.sync()
