"""Installs, upgrades, rolls back and removes apps, leaving a receipt for each stage."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from ... import microapps
from ...providers.contract.errors import Failure, Refusal
from ..core import Core
from ..kernel.authority import DAY_S, OWNER, Grant, Limit, Resource, Tier
from ..kernel.record import Event
from ..kernel.slices import Slices
from .actions import SendEdits
from .bulk import BulkChanges, adopt
from .installed import App, Installed, Store
from .review import Review
from .sync import Sync, readers
from .triggers import Triggers


class Lifecycle:
    def __init__(
        self, core: Core, installed: Installed, sync: Sync, triggers: Triggers, bulk: BulkChanges
    ) -> None:
        self._record, self._grants, self._bulk = core.record, core.grants, bulk
        self._installed = installed
        self._sync = sync
        self._triggers = triggers

    def install(
        self, review: Review, reviewed_hash: str | None = None, replaced_hash: str | None = None
    ) -> Slices[None]:
        """The hashes are those that the reviewer saw. An empty one stands for no app."""
        if replaced_hash not in (None, review.replaces.manifest.hash if review.replaces else ""):
            problem = f"{review.app.name} was changed elsewhere since the review; review it again"
            raise Refusal(Failure.STALE_DATA, problem)
        if reviewed_hash not in (None, review.app.manifest.hash):
            problem = f"{review.app.name} is not the version that was reviewed; review it again"
            raise Refusal(Failure.STALE_DATA, problem)
        yield from self._switch("app.upgraded" if review.replaces else "app.installed", review)

    def roll_back(self, review: Review, discard: bool) -> Slices[None]:
        yield from self._switch("app.rolled_back", review, discard)

    def remove(self, store: Store) -> Slices[None]:
        event = self._installed.change("app.removed", store.app, None, ())
        self._revoke(store.app, event)
        for shelf in store.shelves.values():
            shelf.replace({}, [event.seq])
        self._triggers.forget(store.app.name)
        yield from self._bulk.erase_spare()

    def resend(self, store: Store) -> Slices[None]:
        def queue_all(copy: Store) -> None:
            for share in store.app.authority.shares:
                self._sync.queue_all(copy, share.records, ())

        _, copy = yield from self._bulk.prepare(store, queue_all)
        receipt = self.receipt(store.app, "app.resent")
        adopt(store, copy, [receipt])
        yield from self._sync.send_all(store, [receipt])

    def receipt(self, app: App, kind: str, causes: Sequence[int] = (), **data: Any) -> int:
        data = {"hash": app.manifest.hash, "version": app.manifest.version, **data}
        return self._record.append(app.stream, kind, OWNER.principal, data, causes=causes).seq

    def _switch(self, kind: str, review: Review, discard: bool = False) -> Slices[None]:
        """All that can fail comes before the first change, and all changes share a commit."""
        app, old = review.app, self._installed.stores.get(review.app.name)
        migrated = (yield from self._migrated(old, app, discard)) if old else None
        previous = review.replaces
        if previous and bytes(previous) == bytes(app):  # Only its grants are renewed.
            previous = self._installed.previous(app.name)
        event = self._installed.change(kind, app, previous, [self._receipts(review)])
        store = self._installed.store(app.name)
        if old and migrated:
            as_new, copy = migrated
            adopt(old, copy, [event.seq])
            store.take_tables(as_new)
        self._revoke(app, event)
        grants = list(_grants_for(review, self._record.clock.now()))
        for grant in grants:
            self._grants.give(grant, [event.seq])
        granted = self.receipt(app, "app.granted", [event.seq], grants=[g.id for g in grants])
        self._triggers.begin(store, granted)

    def _migrated(self, old: Store, new: App, discard: bool) -> Slices[tuple[Store, Store]]:
        """Migrated copies of the shelves, as the new version's store and the old's."""
        carry_over = partial(self._carry_over, app=new, discard=discard)
        try:
            return (yield from self._bulk.prepare(old, carry_over, may_merge=False))
        except Refusal as refusal:
            if refusal.code == Failure.STALE_DATA:
                raise
            self.receipt(new, "app.migration_failed")
            raise Refusal(refusal.code, f"nothing was changed: {refusal}") from None

    def _receipts(self, review: Review) -> int:
        app, authority = review.app, review.app.authority
        providers = [use.action for use in authority.actions] + [q.query for q in authority.queries]
        stages: Mapping[str, Mapping[str, Any]] = {
            "app.validated": {},
            "app.policy_checked": {"signer": app.package and app.package.signer},
            "app.bound": {"providers": providers},
            "app.previewed": {},
            "app.reviewed": {"changes": review.diff.describe()},
        }
        causes: list[int] = []
        for kind, data in stages.items():
            causes = [self.receipt(app, kind, causes, **data)]
        return causes[0]

    def _carry_over(self, old: Store, app: App, discard: bool) -> Store:
        """On a copy. Records go out again if some node may lack them, or could not read them."""
        state, records = microapps.migrate(
            old.app.code, app.code, old.note("state"), old.records(), discard=discard
        )
        before, after = old.app.manifest.records, app.manifest.records
        entries, queues = {}, {}
        for name, shape in before.items():
            target = microapps.destiny(old.app.code, app.code, name)
            rows = records.get(target, [])
            if target == name and after.get(name) == shape and old.table(name).rows == rows:
                continue
            if target in after:
                fields = {key: _field_after(old.app, app, name, key) for key in shape.fields}
                entries[target] = old.table(name).migrated(rows, after[target], fields)
                queues[target] = dict(old.unsent[name].items)
            for shelf in old.shelf_names(name):
                old.shelves[shelf].replace({}, ())
        store = old.for_version(app)
        for name in entries:
            store.table(name).fill(entries[name], ())
            store.unsent[name].replace(queues[name], ())
        for name in after:
            if readers(app, name) - readers(old.app, name):
                self._sync.queue_all(store, name, ())
            elif not readers(app, name):
                store.unsent[name].replace({}, ())
        store.notes.put({"state": state or None, "problems": None}, ())
        store.records()  # Sorts them here, outside the turn.
        return store

    def _revoke(self, app: App, event: Event) -> None:
        """What it has already sent stays on its way."""
        for grant in list(self._grants.of(app.actor)):
            self._grants.revoke(grant.id, [event.seq])


def _field_after(old: App, new: App, records: str, field: str) -> str:
    return microapps.destiny(old.code, new.code, f"{records}.{field}").rpartition(".")[2]


def _grants_for(review: Review, now: float) -> Iterator[Grant]:
    app = review.app

    def grant(action: str, names: Sequence[str], resource: Resource, a_day: int) -> Grant:
        return Grant(
            app.actor,
            action,
            Tier.AUTONOMOUS,
            destinations=[each for name in names for each in app.people[name]] or None,
            providers=review.providers.get(action),
            expires_at=now + app.authority.grant_days * DAY_S,
            limits={resource.value: Limit(a_day, DAY_S)},
        )

    for reading in app.authority.queries:
        yield Grant(app.actor, reading.query, Tier.OBSERVE, fields=reading.fields)
    for use in app.authority.actions:
        yield grant(use.action, use.destinations or (), Resource.ACTIONS, use.runs_per_day)
    if shares := app.authority.shares:
        names = sorted({share.to for share in shares})
        yield grant(SendEdits.name, names, Resource.CHANGES, shares[0].changes_per_day)
