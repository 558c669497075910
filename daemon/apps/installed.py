"""Installs apps under the grants that their review showed, and runs them behind the gate."""

import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import cbor2

from ... import microapps
from ...microapps import Authority, Manifest
from ...providers.contract.errors import Refusal
from ..authority import DAY_S, OWNER, Actor, Grant, Grants, Limit, Tier
from ..executor import Executor, Step
from ..mail.address_book import AddressBook
from ..record import Event, Record, View
from ..sensors.definition import sensor_key

APPS = View("apps", "name TEXT PRIMARY KEY, hash TEXT, package BLOB")


@APPS.on("app.installed")
def _add_app(sql: sqlite3.Connection, event: Event) -> None:
    row = event.data["name"], event.data["hash"], event.blobs["package"]
    sql.execute("REPLACE INTO apps VALUES (?, ?, ?)", row)


@APPS.on("app.removed")
def _remove_app(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute("DELETE FROM apps WHERE name = ?", (event.data["name"],))


@dataclass(frozen=True, slots=True)
class App:
    code: microapps.App
    inputs: Mapping[str, microapps.Value]

    @property
    def manifest(self) -> Manifest:
        return self.code.manifest

    @property
    def actor(self) -> Actor:
        return Actor(OWNER.principal, via=f"app:{self.manifest.name}")

    @property
    def authority(self) -> Authority:
        return microapps.authority(self.code, self.inputs)


class Apps:
    def __init__(
        self, record: Record, executor: Executor, grants: Grants, book: AddressBook
    ) -> None:
        self._record = record
        self._executor = executor
        self._grants = grants
        self._book = book
        self._owner = microapps.Person("me")

    def names(self) -> list[str]:
        return [name for (name,) in self._record.rows("SELECT name FROM apps ORDER BY name")]

    def get(self, name: str) -> App:
        row = self._record.one("SELECT package FROM apps WHERE name = ?", name.strip().lower())
        if row is None:
            raise Refusal("unknown_app", f"no app {name!r} is installed; see `waypost app list`")
        source, inputs, keys = cbor2.loads(self._record.blob(row["package"]))
        renamed = {field: self._book.contacts.label(key) for field, key in keys.items()}
        return App(microapps.load(source, name), inputs | renamed)

    def providers(self) -> microapps.Providers:
        catalogue = self._executor.catalogue
        actions = {a.name: a.arguments.model_json_schema() for a in catalogue.each_action()}
        return microapps.Providers(actions, {n: q.fields for n, q in catalogue.queries.items()})

    def parse(self, source: str, origin: str) -> microapps.App:
        return microapps.load(source, origin, self.providers())

    def bind(self, source: str, origin: str, inputs: Mapping[str, str]) -> App:
        def resolve(kind: str, name: str) -> str:
            return self._book.resolve(name).label if kind == "contact" else sensor_key(name)

        code = self.parse(source, origin)
        return App(code, code.bind(inputs, resolve, self.providers()))

    def install(self, source: str, origin: str, inputs: Mapping[str, str]) -> App:
        app = self.bind(source, origin, inputs)
        grants = list(self._grants_for(app))
        people = {
            field: self._book.resolve(str(value))
            for field, value in app.inputs.items()
            if value and app.manifest.inputs[field].type == "contact"
        }
        keys = {field: each.keys[0] for field, each in people.items() if not each.is_group}
        package = cbor2.dumps([source, app.inputs, keys])
        event = self._change(app, "app.installed", {"package": package})
        for grant in grants:
            self._grants.give(grant, [event.seq])
        return app

    def remove(self, name: str) -> App:
        app = self.get(name)
        self._change(app, "app.removed")
        return app

    def view(self, name: str) -> microapps.View:
        app = self.get(name)
        return microapps.build_view(app.code, self._data(app))

    def press(self, name: str, button: str, values: Mapping[str, str]) -> Step:
        app, event = self.get(name), microapps.Submit(button, values)
        outcome = microapps.run(app.code, self._data(app), event, self._owner, "")
        if not outcome.proposals:
            raise Refusal("no_action", "that button runs no action, and this node keeps no records")
        steps = [self._executor.submit(app.actor, p.action, p.args) for p in outcome.proposals]
        return steps[0]

    def _data(self, app: App) -> microapps.Data:
        readings = {
            name: microapps.Reading(rows)
            for name, (query, fields) in app.code.sources(app.inputs).items()
            if (rows := self._executor.catalogue.read(app.actor, query, fields)) is not None
        }
        clock = microapps.Clock(self._record.clock.wall())
        return microapps.Data(clock, app.inputs, readings=readings)

    def _change(self, app: App, kind: str, blobs: Mapping[str, bytes] | None = None) -> Event:
        """Whatever the change, an earlier version's grants end with it."""
        name, data = app.manifest.name, {"name": app.manifest.name, "hash": app.manifest.hash}
        event = self._record.append(f"app:{name}", kind, OWNER.principal, data, blobs=blobs)
        for grant in [grant for grant in self._grants if grant.actor == app.actor]:
            self._grants.revoke(grant.id, [event.seq])
        return event

    def _grants_for(self, app: App) -> Iterator[Grant]:
        for reading in app.authority.queries:
            yield Grant(app.actor, reading.query, Tier.OBSERVE, fields=reading.fields)
        for use in app.authority.actions:
            keys = [key for name in use.destinations or () for key in self._book.resolve(name).keys]
            yield Grant(
                app.actor,
                use.action,
                Tier.AUTONOMOUS,
                destinations=keys or None,
                expires_at=self._record.clock.now() + app.authority.grant_days * DAY_S,
                limits={"actions": Limit(use.runs_per_day, DAY_S)},
            )
