"""What sets an app off while nobody is there. Nothing polls: an idle app costs no wake."""

from ...mesh import Content, facts
from ...microapps import Arrived, Mail, Person, Reading, Tick
from ...providers.contract.actions import UNLABELLED, Labels
from ..kernel.authority.gaps import DOUBT, doubt_about, precedes_gap
from ..kernel.record import Event, Record
from ..mail.address_book import AddressBook
from .installed import Installed, Store
from .offers import Offers
from .runner import Runner
from .sync import Sync
from .wire import Payload

_UNRECORDED = "sensors."
"""Begins the queries that can change without an event."""


class Triggers:
    def __init__(
        self,
        record: Record,
        book: AddressBook,
        installed: Installed,
        runner: Runner,
        sync: Sync,
        offers: Offers,
    ) -> None:
        self._record = record
        self._book = book
        self._installed = installed
        self._runner = runner
        self._sync = sync
        self._offers = offers
        self._seen: dict[str, dict[str, Reading]] = {}
        self._looked_at_length = 0
        self._looked_at_date = 0.0

    def begin(self, store: Store, cause: int) -> None:
        """For a version that was just installed."""
        self.forget(store.app.name)
        self._runner.run_unattended(store, Tick(), causes=[cause])
        for sender, body in self._sync.unpark(cause):
            self._take_edits(sender, body, cause)

    def forget(self, name: str) -> None:
        for by_app in (self._runner.due, self._seen, self._sync.retry_at, self._sync.held_up):
            by_app.pop(name, None)

    def advance(self) -> None:
        clock, has_events = self._record.clock, self._record.length != self._looked_at_length
        self._looked_at_length = self._record.length
        date = clock.wall()
        # Apps ask to be woken only by dates to come, but going back can change a rule too.
        is_set_back, self._looked_at_date = date < self._looked_at_date, date
        for store in self._installed:
            name = store.app.name
            due = self._runner.due.get(name, 0)
            is_due = is_set_back or (due is not None and due <= date)
            if store.app.code.rules and (self._has_news(store, has_events) or is_due):
                doubt = DOUBT if due and precedes_gap(self._record, due) else UNLABELLED
                self._runner.run_unattended(store, Tick(), doubt=doubt)
            if has_events or self._sync.retry_at.get(name, float("inf")) <= clock.now():
                self._sync.send(store)

    def wake_at(self) -> float | None:
        """On the node clock. Rules go by the date, so this follows a clock that is set."""
        times = [self._record.clock.at(due) for due in self._runner.due.values() if due is not None]
        return min([*times, *self._sync.retry_at.values()], default=None)

    def hear_mail(self, fact: facts.Received, event: Event) -> None:
        for store in self._installed if fact.content == Content.TEXT else ():
            if store.app.authority.hears_mail:
                writer = Person(self._book.contacts.label(fact.sender))
                doubt = doubt_about(self._record, fact.written_at)
                self._runner.run_unattended(
                    store, Mail(fact.text), writer, event.principal, [event.seq], doubt
                )

    def take(self, kind: Payload, fact: facts.Received, event: Event) -> None:
        if kind == Payload.PACKAGE:
            self._offers.take(fact.sender, fact.data, event)
        elif kind == Payload.EDITS:
            doubt = doubt_about(self._record, fact.written_at)
            self._take_edits(fact.sender, fact.data, event.seq, doubt)

    def _has_news(self, store: Store, has_events: bool) -> bool:
        app = store.app
        queries = [q for q in app.authority.watches if has_events or q.startswith(_UNRECORDED)]
        if not queries:
            return False
        names = [name for name, (q, _) in app.code.sources(app.inputs).items() if q in queries]
        before = self._seen.get(app.name, {})
        self._seen[app.name] = after = before | self._runner.readings(app, names)
        return after != before

    def _take_edits(self, sender: str, body: bytes, cause: int, doubt: Labels = UNLABELLED) -> None:
        for store, name, news in self._sync.take(sender, body, cause):
            added: list[Arrived | Tick] = [Arrived(name, e.id) for e in news if e.is_added]
            for event in added or [Tick()]:
                self._runner.run_unattended(store, event, None, f"peer:{sender}", [cause], doubt)
