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
from ...providers.contract.errors import Failure, Refusal
from ..kernel.authority import OWNER, Actor
from ..kernel.record import Clock, Event, Record
from ..kernel.slices import Slices
from ..mail.address_book import AddressBook
from .shelf import Shelves
from .tables import Table
from .wire import AppPackage

_FEW_RECORDS = 2000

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
    """For each name that it writes to, the ids of those whom it meant at the review."""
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

    def __init__(self, app: App, shelves: Shelves, clock: Clock) -> None:
        self.app, self.shelves, self._clock = app, shelves, clock
        self.is_current = True
        """False once the app has been upgraded, rolled back or removed."""
        self.notes = shelves[app.name]
        """Its `state`, its rules' `memory`, its `problems`, and the `calls` for help made in it."""
        self.unsent = {name: shelves[self.shelf_names(name)[1]] for name in app.manifest.records}
        """For each record that other nodes have yet to get: since which stamp, and if it is new."""
        self._stored = {name: shelves[self.shelf_names(name)[0]] for name in app.manifest.records}
        self._tables: dict[str, Table] = {}

    def shelf_names(self, records: str) -> tuple[str, str]:
        """Of these records, and of those among them that are unsent."""
        return f"{self.app.name}/{records}", f"{self.app.name}/{records}/unsent"

    def load(self) -> Slices[None]:
        """Reads all of it in slices, which its first use would otherwise do in one turn."""
        for shelf in list(self.shelves.values()):
            yield from shelf.load()
        for name in self._stored.keys() - self._tables.keys():
            self.table(name)
            yield None
        self.require_current()

    @property
    def is_large(self) -> bool:
        """Whether work on all its records is too much for one turn."""
        return sum(len(shelf.items) for shelf in self._stored.values()) > _FEW_RECORDS

    def copy(self) -> "Store":
        """On drafts of its shelves."""
        copy = Store(self.app, self.shelves.copy(), self._clock)
        copy.take_tables(self)
        return copy

    def take_tables(self, other: "Store") -> None:
        """From one whose shelves hold the same, which saves sorting their records again."""
        self._tables = {name: table.on(self._stored[name]) for name, table in other._tables.items()}

    def for_version(self, app: App) -> "Store":
        return Store(app, self.shelves, self._clock)

    def require_current(self) -> None:
        if not self.is_current:
            problem = f"{self.app.name} was upgraded or removed meanwhile; try again"
            raise Refusal(Failure.STALE_DATA, problem)

    def table(self, name: str) -> Table:
        if name not in self._tables:
            shape = self.app.manifest.records[name]
            self._tables[name] = Table(self._stored[name], shape, self._clock)
        return self._tables[name]

    def records(self) -> dict[str, Sequence[Row]]:
        return {name: self.table(name).rows for name in self.app.manifest.records}

    def note(self, kind: str) -> dict[str, Any]:
        return dict(self.notes.items.get(kind, {}))


class Installed:
    """The store of each installed app, and its versions in the record."""

    def __init__(self, record: Record, book: AddressBook) -> None:
        self._record = record
        self._book = book

    @cached_property
    def stores(self) -> dict[str, Store]:
        stores = {}
        for name, blob in list(self._record.rows("SELECT name, version FROM apps ORDER BY name")):
            try:
                stores[name] = self._new_store(self._read(blob))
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
        if old := self.stores.pop(app.name, None):
            old.is_current = False
        event = self._record.append(
            app.stream,
            kind,
            OWNER.principal,
            {"name": app.name, "hash": app.manifest.hash, "version": app.manifest.version},
            causes=causes,
            blobs={role: bytes(version) for role, version in versions.items() if version},
            erases=[blob for blob in row or () if blob],
        )
        if versions:
            self.stores[app.name] = old.for_version(app) if old else self._new_store(app)
        return event

    def _new_store(self, app: App) -> Store:
        return Store(app, Shelves(self._record), self._record.clock)

    def _label(self, app: App, name: Value) -> Value:
        ids = () if name in app.groups else app.people.get(str(name), ())
        return self._book.contacts.label(ids[0]) if ids and ids[0] != OWNER.principal else name

    def _read(self, blob: bytes) -> App:
        return App.from_bytes(self._record.blob(blob))
