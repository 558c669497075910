"""Contacts, the mesh engine, and the inbox and outbox."""

import sys
from collections.abc import Sequence
from dataclasses import replace

from ...mesh import Heard, Settings
from ...providers.contract.links import Blocked, Down, LinkEvent, Measured, Up
from ..core import Core
from ..kernel.authority import Cap
from ..kernel.authority.gaps import current_era
from ..kernel.part import Actions, Chore, Outbound, Service, Stage
from ..sensors.service import Sensing
from .actions import CancelMessage, SendMessage
from .address_book import AddressBook, GuestList
from .airtime import AirtimeBudgets
from .app_data import AppData
from .conversations import Parties
from .feed import Feed
from .frame_log import FrameLog
from .hops import HopCapped
from .inbox import Inbox
from .notes import FindNotes, WriteNote
from .outbox import Outbox, UnsealedMail
from .post import Post
from .reading import ReadMail, SearchMail
from .reminders import REMINDERS, CancelReminder, ListReminders, Reminders
from .status import ReadStatus


class Mail(Service):
    def __init__(self, core: Core) -> None:
        self._core = core
        self._up: dict[str, Up] = {}
        record, config, executor = core.record, core.config, core.executor
        self.airtime = AirtimeBudgets(
            core.ledger, core.grants, core[Sensing].energy, core.clock, config.airtime
        )
        self.post = Post(record, core.identity, self._mesh_settings(), self.airtime)
        self.book = AddressBook(record, self.post, config.route_policy)
        self.inbox = Inbox(record, self.book.contacts, self.post)
        self.feed = Feed(record, self.inbox, core[Sensing].sensors)
        self.outbox = Outbox(record, executor, self.book.contacts, self.post, self.airtime)
        self.sending = SendMessage(self.book, self.post, self.outbox)
        self.app_data = AppData(core, self)
        self.app_data.listen(self.app_data.keep)
        self.reminders = Reminders(record, executor.steps, self.inbox)
        self.parties = Parties(record)
        self.frame_log = FrameLog()
        core.gate.is_revoked = self.book.is_revoked
        core.dates.on_going_back.append(self.reminders.set_again)

    def add_guests(self, guests: GuestList, unsealed: UnsealedMail) -> None:
        """From here on a message may be for guests, as well as for contacts."""
        self.book.guests = guests
        self.airtime.is_stranger = guests.is_stranger
        self.outbox.unsealed = unsealed

    def actions(self) -> Actions:
        core, executor = self._core, self._core.executor
        return [
            self.sending,
            CancelMessage(executor.steps, self.book, self.post, self.outbox),
            ReadMail(self.inbox),
            SearchMail(self.inbox),
            self.inbox.query,
            self.outbox.query,
            self.app_data,
            self.reminders,
            ListReminders(self.reminders),
            CancelReminder(self.reminders, executor),
            WriteNote(),
            FindNotes(executor.steps),
            ReadStatus(core, self.post),
        ]

    def chores(self) -> Sequence[Chore]:
        return [
            Chore(Stage.DUE, self.reminders.advance, self.reminders.wake_at, works_on=REMINDERS),
            Chore(Stage.FRAMES, self.post.advance, self.post.wake_at, is_for_calls=True),
            Chore(Stage.CLOSE, self.post.record_late_mail, is_for_calls=True),
        ]

    def hear(self, link: str, event: LinkEvent) -> None:
        match event:
            case Heard():
                self.frame_log.heard(self.post.now, link, event)
                if not self._core.record.is_in_memory:  # Or its sender keeps it, and tries again.
                    self.post.hear(link, event)
            case Measured():
                self.airtime.hear(link, event)
            case Up():
                self._link_up(link, event)
            case Down() | Blocked():
                self._up.pop(link, None)
                self.airtime.link_down(link)
                self.post.link_down(link)

    def note_sent(self, outbound: Sequence[Outbound]) -> None:
        self.frame_log.sent(self.post.now, outbound)

    def apply_grants(self) -> None:
        self.post.configure(self._mesh_settings())

    def next_expiry(self) -> float | None:
        return self.post.engine.next_expiry()

    def _link_up(self, link: str, up: Up) -> None:
        if self._up.get(link, up).tuning != up.tuning:
            self.post.link_down(link)  # Other radios are in reach now.
        self._up[link] = up
        self.airtime.link_up(link, up.medium.duty_cycle)
        self.post.link_up(link, replace(up, medium=HopCapped(up.medium, self._core.gate.budgets)))

    def _mesh_settings(self) -> Settings:
        core = self._core
        return Settings(
            name=core.config.name,
            relay_for=self.airtime.relaying()[0],
            relay_bytes=int(min(core.gate.budgets.cap(Cap.RELAY_STORAGE), sys.maxsize)),
            era=current_era(core.record),
        )
