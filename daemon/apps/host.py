"""The core's side of apps. Their runtime is a tenth of a start, so it loads when first needed."""

import sqlite3
from typing import TYPE_CHECKING

from ...mesh import Content, facts
from ..executor import Executor
from ..guests.commands import Commands
from ..guests.service import Guests
from ..mail.address_book import AddressBook
from ..mail.inbox import Inbox
from ..mail.outbox import Outbox
from ..mail.post import Post
from ..record import Event, Record, View
from .actions import SendEdits, SendPackage, UseApp
from .shelf import SHELVES

if TYPE_CHECKING:
    from .service import Apps

APPS = View("apps", "name TEXT PRIMARY KEY, version BLOB, previous BLOB", stream="'app:' || name")
APP_VIEWS = [APPS, SHELVES]


@APPS.on("app.installed", "app.upgraded", "app.rolled_back")
def _set_app(sql: sqlite3.Connection, event: Event) -> None:
    row = event.data["name"], event.blobs["version"], event.blobs.get("previous")
    sql.execute("REPLACE INTO apps VALUES (?, ?, ?)", row)


@APPS.on("app.removed")
def _remove_app(sql: sqlite3.Connection, event: Event) -> None:
    sql.execute("DELETE FROM apps WHERE name = ?", (event.data["name"],))


class AppHost:
    def __init__(
        self,
        record: Record,
        own_name: str,
        executor: Executor,
        book: AddressBook,
        post: Post,
        inbox: Inbox,
        outbox: Outbox,
        guests: Guests,
        commands: Commands,
    ) -> None:
        """Make it after the node's own `commands`, which no app may take over."""
        self._parts = record, own_name, executor, book, post, inbox, outbox, guests, commands
        self._apps: Apps | None = None
        executor.catalogue.register(SendPackage(book, post), SendEdits(book, post), UseApp())
        post.receive(Content.RECORD, lambda fact, event: self.load().triggers.take(fact, event))
        post.subscribe(facts.Received, self._hear_mail)
        if record.one("SELECT 1 FROM apps"):
            self.load()

    def load(self) -> "Apps":
        if self._apps is None:
            from .service import Apps

            self._apps = Apps(*self._parts)
        return self._apps

    def advance(self) -> None:
        if self._apps:
            self._apps.triggers.advance()

    def wake_at(self) -> float | None:
        return self._apps.triggers.wake_at() if self._apps else None

    def _hear_mail(self, fact: facts.Received, event: Event) -> None:
        if self._apps:
            self._apps.triggers.hear_mail(fact, event)
