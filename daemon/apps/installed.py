"""The apps that are installed, and what each of them keeps."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cbor2

from ... import microapps
from ...microapps import Authority, Manifest, Row, Value
from ...providers.contract.errors import Refusal
from ..kernel.authority import OWNER, Actor
from ..kernel.record import Clock, Event, Record
from ..mail.address_book import AddressBook
from .shelf import AppShelf
from .tables import Table
from .wire import AppPackage

log = logging.getLogger(__name__)


def local_time(clock: Clock, utc_offset_s: int | None = None) -> microapps.Clock:
    """In this node's time zone, unless a device gives its own."""
    if utc_offset_s is None:
        utc_offset_s = time.localtime(clock.wall()).tm_gmtoff
    return microapps.Clock(clock.wall(), utc_offset_s)


@dataclass(frozen=True)
class App:
    """One version, as it was reviewed or is about to be."""

    code: microapps.App
    inputs: Mapping[str, Value] = field(default_factory=dict)
    source: str = ""
    package: AppPackage | None = None
    """If it came from another node, in place of a source."""
    people: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Whom each name that it writes to stood for, by ids that no renaming changes."""
    groups: Sequence[str] = ()
    """Which of those names are groups."""

    @property
    def manifest(self) -> Manifest:
        return self.code.manifest

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def stream(self) -> str:
        return f"app:{self.name}"

    @property
    def actor(self) -> Actor:
        return Actor(OWNER.principal, via=self.stream)

    @cached_property
    def authority(self) -> Authority:
        return microapps.authority(self.code, self.inputs)

    def __bytes__(self) -> bytes:
        origin = self.package.body if self.package else self.source
        return cbor2.dumps([origin, self.inputs, self.people, self.groups])

    @classmethod
    def from_bytes(cls, stored: bytes) -> "App":
        origin, inputs, people, groups = cbor2.loads(stored)
        if isinstance(origin, str):
            return cls(microapps.load(origin, "app"), inputs, origin, None, people, groups)
        package = AppPackage.open(origin)
        return cls(package.code, inputs, "", package, people, groups)


class Store:
    """One installed version's data. A table is read from disk when it is first needed."""

    def __init__(self, record: Record, app: App) -> None:
        self._record = record
        self.app = app
        self._tables: dict[str, Table] = {}
        self.notes = AppShelf(record, app.name)
        """Its `state`, its rules' `memory`, its `problems`, and the `calls` for help made in it."""
        self.unsent = {
            name: AppShelf(record, f"{app.name}/{name}/unsent") for name in app.manifest.records
        }
        """For each record that other nodes have yet to get: since which stamp, and if it is new."""

    def table(self, name: str) -> Table:
        if name not in self._tables:
            shape = self.app.manifest.records[name]
            self._tables[name] = Table(self._record, self.app.name, name, shape)
        return self._tables[name]

    def records(self) -> dict[str, Sequence[Row]]:
        return {name: self.table(name).rows for name in self.app.manifest.records}

    def note(self, kind: str) -> dict[str, Any]:
        return dict(self.notes.items.get(kind, {}))


class Installed:
    def __init__(self, record: Record, book: AddressBook) -> None:
        self._record = record
        self._book = book

    @cached_property
    def stores(self) -> dict[str, Store]:
        stores = {}
        for name, blob in list(self._record.rows("SELECT name, version FROM apps ORDER BY name")):
            try:
                stores[name] = Store(self._record, self._read(blob))
            except Refusal as refusal:  # A newer Waypost may be stricter. Mail must go on.
                log.error("the app %s no longer loads; install it anew: %s", name, refusal)
        return stores

    def __iter__(self) -> Iterator[Store]:
        return iter(list(self.stores.values()))

    def find(self, typed: str) -> Store | None:
        name = microapps.meant(typed, self.stores)
        return None if name is None else self.stores[name]

    def store(self, name: str) -> Store:
        if store := self.find(name):
            return store
        raise Refusal("unknown_app", f"no app {name!r} is installed; see `waypost app list`")

    def previous(self, name: str) -> App | None:
        row = self._record.one("SELECT previous FROM apps WHERE name = ?", name)
        return self._read(row["previous"]) if row and row["previous"] else None

    def inputs(self, app: App) -> dict[str, Value]:
        """With each person under the name that they have now."""
        return {
            key: self._label(app, value) if app.manifest.inputs[key].type == "contact" else value
            for key, value in app.inputs.items()
        }

    def change(self, kind: str, app: App, previous: App | None, causes: Sequence[int]) -> Event:
        """Records a new version, or with `app.removed` the end of this one."""
        row = self._record.one("SELECT version, previous FROM apps WHERE name = ?", app.name)
        versions = {} if kind == "app.removed" else {"version": app, "previous": previous}
        self.stores.pop(app.name, None)
        event = self._record.append(
            *(app.stream, kind, OWNER.principal),
            {"name": app.name, "hash": app.manifest.hash, "version": app.manifest.version},
            causes=causes,
            blobs={role: bytes(version) for role, version in versions.items() if version},
            erases=[blob for blob in row or () if blob],
        )
        if versions:
            self.stores[app.name] = Store(self._record, app)
        return event

    def _label(self, app: App, name: Value) -> Value:
        ids = () if name in app.groups else app.people.get(str(name), ())
        return self._book.contacts.label(ids[0]) if ids and ids[0] != OWNER.principal else name

    def _read(self, blob: bytes) -> App:
        return App.from_bytes(self._record.blob(blob))
