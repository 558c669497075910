"""Sends edits to shared records as the gate allows, and takes in those of other nodes."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import cbor2

from ...microapps import Share
from ...providers.contract.actions import State
from ...providers.contract.errors import Refusal
from ..core import Core
from ..kernel.authority import Verdict
from ..kernel.slices import Slices
from ..kernel.words.ids import new_id
from ..mail.service import Mail
from .actions import SendEdits
from .installed import App, Installed, Store
from .shelf import AppShelf
from .tables import Edit
from .wire import HEAD_BYTES, PLACE_END, edits_head, pack_edits, stamps_in, unpack_edits

MAX_PARKED_BYTES_EACH = 256 << 10
"""Of one contact's edits that no installed app takes. Past it, their oldest go."""
_BUNDLE_RECORDS = 20
_BUNDLE_BYTES = 1500
_BUNDLES_AT_ONCE = 5
_EVERYTHING = 1
"""The lowest stamp."""


class Sync:
    def __init__(self, core: Core, installed: Installed) -> None:
        self._record, self._executor = core.record, core.executor
        self._book, self._outbox = core[Mail].book, core[Mail].outbox
        self._installed = installed
        self.node = int(core.identity.key[:8], 16)
        """Tells this node's changes to a counter from those of the others that share it."""
        self._parked = AppShelf(core.record, "/parked")
        self.retry_at: dict[str, float] = {}
        """By app, when it can send again."""
        self.held_up: dict[str, str] = {}
        """By app, why its edits wait."""

    def queue(self, store: Store, name: str, edits: Iterable[Edit], causes: Sequence[int]) -> None:
        """A record that a form adds goes whole, in case the other node has never seen it."""
        if not any(share.records == name for share in store.app.authority.shares):
            return
        unsent, marks = store.unsent[name], dict[str, Any]()
        for edit in edits:
            since, is_added = marks.get(edit.id) or unsent.items.get(edit.id, (edit.stamp, False))
            is_added = is_added or edit.is_added
            marks[edit.id] = [_EVERYTHING if is_added else min(since, edit.stamp), is_added]
        unsent.put(marks, causes)

    def queue_all(self, store: Store, name: str, causes: Sequence[int]) -> None:
        edits = (Edit(id_, _EVERYTHING, None) for id_ in store.table(name).ids())
        self.queue(store, name, edits, causes)

    def send(self, store: Store, causes: Sequence[int] = ()) -> bool:
        """Returns whether more could go at once. If so, it asks for the next turn.

        What the gate does not allow yet stays queued, so that nothing is lost to a quota.
        """
        name, bundles = store.app.name, 0
        self.retry_at.pop(name, None)
        self.held_up.pop(name, None)
        try:
            for share in store.app.authority.shares:
                while store.unsent[share.records].items:
                    if (bundles := bundles + 1) > _BUNDLES_AT_ONCE:
                        self.retry_at[name] = self._record.clock.now()
                        return True
                    self._send_some(store, share, causes)
        except Refusal as refusal:
            self.held_up[name] = str(refusal)
        return False

    def send_all(self, store: Store, causes: Sequence[int] = ()) -> Slices[None]:
        while store.is_current and self.send(store, causes):
            yield None

    def park(self, sender: str, body: bytes, cause: int) -> None:
        """Keeps edits that no installed app takes yet, since the sender has our receipt."""
        room, gone = MAX_PARKED_BYTES_EACH - len(body), []
        for id_, (whose, kept) in reversed(self._parked.items.items()):
            if whose == sender and (room := room - len(kept)) < 0:
                gone.append(id_)
        self._parked.put(dict.fromkeys(gone) | {new_id(): [sender, body]}, [cause])

    def unpark(self, cause: int) -> Iterator[tuple[str, bytes]]:
        for id_, (sender, body) in list(self._parked.items.items()):
            if self._home(sender, body):
                self._parked.put({id_: None}, [cause])
                yield sender, body

    def take(self, sender: str, body: bytes, cause: int) -> Iterator[tuple[Store, str, list[Edit]]]:
        """Yields the edits that were news, with their app and records, if there are any."""
        if (home := self._home(sender, body)) is None:
            self.park(sender, body, cause)
            return
        store, name = home
        try:
            edits = unpack_edits(store.app.manifest, name, body)
        except ValueError:
            return
        if news := store.table(name).merge(edits, [cause]):
            yield store, name, news

    def problems(self, store: Store) -> Iterator[str]:
        app = store.app
        if why := self.held_up.get(app.name):
            count = sum(len(unsent.items) for unsent in store.unsent.values())
            yield f"{count} changed records wait to be sent: {why}"
        if missed := ", ".join(self._missed(app)):
            mend = f"send them again: waypost app resend {app.name}"
            yield f"changes expired on their way to {missed}; {mend}"
        places = {edits_head(app.manifest, name)[:PLACE_END]: name for name in app.manifest.records}
        senders = {
            who
            for who, body in self._parked.items.values()
            if (name := places.get(body[:PLACE_END]))
            and any(store.table(name).is_behind(*each) for each in stamps_in(body))
        }
        for who in sorted(map(self._book.contacts.label, senders)):
            yield f"changes from {who} wait: their version differs, or it is not shared with them"

    def _missed(self, app: App) -> list[str]:
        """Those for whom a change expired, though others may have got it."""
        receipts = self._record.stream(app.stream)
        since = max(
            (e.seq for e in receipts if e.kind in ("app.installed", "app.resent")), default=0
        )
        query = """SELECT id FROM steps WHERE action = ? AND provider = ?
            AND started AND state IN (?, ?) AND seq > ?"""
        states = State.EXPIRED, State.PARTIALLY_DELIVERED
        rows = list(self._record.rows(query, SendEdits.name, SendEdits.provider, *states, since))
        steps = (self._executor.steps.get(id_) for (id_,) in rows)
        fates = [f for s in steps if s.actor == app.actor for f in self._outbox.recipients(s)]
        return sorted({fate["name"] for fate in fates if fate["state"] is State.EXPIRED})

    def _send_some(self, store: Store, share: Share, causes: Sequence[int]) -> None:
        app, unsent = store.app, store.unsent[share.records]
        ids, edits = _batch(store, share)
        if edits:
            args = {"app": app.name, "to": share.to, "keys": self._members(app, share)}
            body = pack_edits(app.manifest, share.records, edits).hex()
            proposal = self._executor.catalogue.consider(
                app.actor, SendEdits.name, args | {"body": body, "changes": len(ids)}
            )
            if (decision := proposal.decision).verdict is not Verdict.RUN:
                if decision.until is not None:
                    self.retry_at[app.name] = decision.until
                raise Refusal("held_up", decision.rule)
            if not (step := self._executor.enter(new_id(), proposal, causes)).under_way:
                raise Refusal("held_up", step.reason)
        unsent.put(dict.fromkeys(ids), causes)

    def _members(self, app: App, share: Share) -> list[str]:
        """Those who were reviewed, less any who have since left the group or lost trust."""
        keys = [each.key for each in self._book.still_trusted(app.people[share.to])]
        if share.to not in app.groups:
            return keys
        group = self._book.groups.find(share.to)
        return [key for key in keys if group and key in group.keys]

    def _home(self, sender: str, body: bytes) -> tuple[Store, str] | None:
        for store in self._installed:
            for share in store.app.authority.shares:
                is_its = edits_head(store.app.manifest, share.records) == body[:HEAD_BYTES]
                if is_its and sender in self._members(store.app, share):
                    return store, share.records
        return None


def readers(app: App, name: str) -> set[tuple[str, bytes]]:
    """Each node that gets these records, with the shape in which it gets them."""
    shares = [share for share in app.authority.shares if share.records == name]
    return {(key, edits_head(app.manifest, name)) for s in shares for key in app.people[s.to]}


def _batch(store: Store, share: Share) -> tuple[list[str], list[Edit]]:
    """Small, so that a long import does not hold the radio with one bundle."""
    ids: list[str] = []
    edits: list[Edit] = []
    most = min(_BUNDLE_RECORDS, share.changes_per_day)
    for id_, (since, is_added) in islice(store.unsent[share.records].items.items(), most):
        ids.append(id_)
        if own := store.table(share.records).edits(id_, since):
            edits += [*own[:-1], own[-1]._replace(is_added=is_added)]
        if len(cbor2.dumps(edits)) > _BUNDLE_BYTES:
            break
    return ids, edits
