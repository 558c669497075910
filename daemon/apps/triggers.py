"""What sets an app off while nobody is there. Nothing polls: an idle app costs no wake."""

import math

from ... import microapps
from ...mesh import facts
from ...microapps import Arrived, Person, Reading, Tick
from ...providers.contract.actions import UNLABELLED, Labels
from ..core import Core
from ..kernel.authority.gaps import DOUBT, doubt_about, precedes_gap
from ..kernel.record import Event
from ..mail.feed import Arrivals
from ..mail.inbox import NewLetter
from ..mail.service import Mail
from .installed import App, Installed, Store
from .offers import Offers
from .runner import Runner
from .sync import Sync
from .wire import Payload

_SENSORS = "sensors."
"""Begins the queries that a reading changes, with no event."""
_AGEING = {"age_s", "state"}
"""The fields of those queries that change with time alone."""


class _Watch:
    """The queries that one app watches, by its names for them, and what they last gave."""

    def __init__(self, app: App) -> None:
        sources = app.code.sources(app.inputs).items()
        self.all = {name: source for name, source in sources if source[0] in app.authority.watches}
        self.of_sensors = [name for name, (q, _) in self.all.items() if q.startswith(_SENSORS)]
        self.ageing = [name for name in self.of_sensors if _AGEING & {*self.all[name][1]}]
        self.seen: dict[str, Reading] = {}


class Triggers:
    """Runs apps' rules for mail, edits from other nodes, watched queries and dates."""

    def __init__(
        self, core: Core, runner: Runner, sync: Sync, installed: Installed, offers: Offers
    ) -> None:
        self._record, self._contacts = core.record, core[Mail].book.contacts
        self._installed, self._runner, self._sync, self._offers = installed, runner, sync, offers
        self._feed = core[Mail].feed.follow()
        self._watches: dict[str, _Watch] = {}
        self._looked_at_date: float | None = None
        self._is_reading = False

    def begin(self, store: Store, cause: int) -> None:
        """For a version that was just installed."""
        self.forget(store.app.name)
        self._runner.run_unattended(store, Tick(), causes=[cause])
        for sender, body in self._sync.unpark(cause):
            self._take_edits(sender, body, cause)

    def forget(self, name: str) -> None:
        for by_app in (self._runner.due, self._watches, self._sync.retry_at, self._sync.held_up):
            by_app.pop(name, None)

    def advance(self) -> None:
        clock, arrivals = self._record.clock, self._feed.take()
        date, last_date = clock.wall(), self._looked_at_date
        self._looked_at_date = date
        arrivals.has_record_grown |= last_date is None or self._is_reading  # All is new at first.
        # Apps ask to be woken only by dates to come, but going back can change a rule too.
        is_set_back = last_date is not None and date < last_date
        for each in arrivals.letters:
            self._hear(each)
        self._is_reading = False
        for store in self._installed:
            # A large app's records are read over many turns, before a rule or a guest needs them.
            is_needed = store.app.code.rules or store.app.authority.serves_guests
            if is_needed and any(shelf.read_some() for shelf in store.shelves.values()):
                self._is_reading = True
                continue
            name = store.app.name
            due = self._runner.due.get(name, 0)
            is_due = is_set_back or (due is not None and due <= date)
            if store.app.code.rules and (self._has_news(store.app, arrivals) or is_due):
                doubt = DOUBT if due and precedes_gap(self._record, due) else UNLABELLED
                self._runner.run_unattended(store, Tick(), doubt=doubt)
            if arrivals.has_record_grown or self._sync.retry_at.get(name, math.inf) <= clock.now():
                self._sync.send(store)

    def wake_at(self) -> float | None:
        """On the node clock. Rules go by the date, so this follows a clock that is set."""
        if self._is_reading:
            return self._record.clock.now()
        times = [self._record.clock.at(due) for due in self._runner.due.values() if due is not None]
        return min([*times, *self._sync.retry_at.values()], default=None)

    def take(self, kind: Payload, fact: facts.Received, event: Event) -> None:
        if kind == Payload.PACKAGE:
            self._offers.take(fact.sender, fact.data, event)
        elif kind == Payload.EDITS:
            doubt = doubt_about(self._record, fact.written_at)
            self._take_edits(fact.sender, fact.data, event.seq, doubt)

    def _hear(self, new: NewLetter) -> None:
        """Only a contact's mail sets off an app's `message` rules."""
        if new.letter.kind != "mail" or not (sender := new.letter.sender):
            return
        for store in self._installed:
            if store.app.authority.hears_mail:
                mail, writer = microapps.Mail(new.letter.text), Person(self._contacts.label(sender))
                self._runner.run_unattended(
                    store, mail, writer, f"peer:{sender}", new.event.causes, new.labels
                )

    def _has_news(self, app: App, arrivals: Arrivals) -> bool:
        """Reads again only the queries that may have changed."""
        watch = self._watches.get(app.name) or self._watches.setdefault(app.name, _Watch(app))
        names = watch.of_sensors if arrivals.sensors else watch.ageing
        if not (names := [*watch.all] if arrivals.has_record_grown else names):
            return False
        before, watch.seen = watch.seen, watch.seen | self._runner.readings(app, names)
        return watch.seen != before

    def _take_edits(self, sender: str, body: bytes, cause: int, doubt: Labels = UNLABELLED) -> None:
        for store, name, news in self._sync.take(sender, body, cause):
            added: list[Arrived | Tick] = [Arrived(name, e.id) for e in news if e.is_added]
            for event in added or [Tick()]:
                self._runner.run_unattended(store, event, None, f"peer:{sender}", [cause], doubt)
