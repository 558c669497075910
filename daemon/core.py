"""A whole node without its I/O: synchronous, and given its clock and its store."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ..mesh import Heard, Identity, Position, RelayFor, Settings, Transmission
from ..providers.contract.actions import Action, Query
from ..providers.contract.links import Blocked, Down, LinkEvent, LinkState, Measured, Up
from ..providers.contract.texts import Introduced, TextHeard
from .actions.notes import FindNotes, WriteNote
from .actions.reminders import CancelReminder, ListReminders, Reminders
from .actions.status import ReadStatus
from .actions.tool_servers import ToolServers
from .agents.assistant import Assistant, starting_grants
from .agents.changes import change_actions
from .agents.procedures import Procedures
from .agents.questions import Questions
from .agents.subagents import Delegate
from .agents.wakes import Wakes
from .apps.host import AppHost
from .authority import HOUR_S, OWNER, Budgets, Cap, Gate, Grants, Ledger, Limit, Switches, Tier
from .authority.gaps import current_era, date_gap
from .callers.clients import Clients
from .callers.repeats import Repeats
from .config import Config
from .dates import Dates
from .emergency.actions import Acknowledge, CallForHelp, StandDown
from .emergency.call_post import CallPost
from .emergency.calls import Calls
from .emergency.guest_calls import GuestCalls
from .emergency.pleas import Pleas
from .energy import Energy
from .executor import Executor, Jobs
from .guests.commands import Commands
from .guests.radios import Radios
from .guests.rights import strangers_grant
from .guests.roster import GuestRoster
from .guests.service import Guests
from .guests.texts import Texts, TextTransmission
from .instances import Indexer, Instances, Runs
from .instances.actions import workspace_actions
from .mail.actions import CancelMessage, SendMessage
from .mail.address_book import AddressBook
from .mail.airtime import AirtimeBudgets, relay_grant
from .mail.app_data import AppData, SendData
from .mail.frame_log import FrameLog
from .mail.hops import HopCapped
from .mail.inbox import Inbox
from .mail.outbox import Outbox
from .mail.post import Post
from .mail.reading import ReadMail, SearchMail
from .notify import Notifier
from .packages.shelf import Shelf
from .peers.admin import AdminStatus, Approve, ListGrants, ListHeld, Revoke
from .peers.exchange import Exchange
from .peers.guest_questions import GuestQuestions
from .record import HostTime, Record
from .record.archive import Archive, archive_folder
from .retention import Retention
from .secret_store import SecretReader, read_named
from .sensors import Sensors
from .sensors.reading import ReadSensor, ReadSensors
from .sessions import CallClient, Sessions
from .team import Admission, Coordinator, Team
from .team.messages import Messages
from .views import VIEWS

if TYPE_CHECKING:
    from .apps.service import Apps

T = TypeVar("T")
Outbound = Transmission | TextTransmission

_NO_SECRETS = partial(read_named, None)

# A power cut loses at most this much of the node clock while anything has a deadline, and of chat.
_SAVE_CLOCK_EVERY_S = 600.0


class Core:
    """Work on it only inside `turn`."""

    def __init__(
        self,
        store: Record | Path | str,
        config: Config,
        identity: Identity,
        host_time: HostTime,
        providers: Sequence[Action[Any]] = (),
        secret: SecretReader = _NO_SECRETS,
    ) -> None:
        self._opened_with = config, identity, host_time, providers, secret
        self.config, self.secret = config, secret
        self.stale = False
        """Whether memory may differ from the disk, so that the next turn needs `reopened`."""
        self.links: dict[str, LinkState] = dict.fromkeys(config.links, Down("starting"))
        record = store if isinstance(store, Record) else Record(store, VIEWS, host_time)
        self.record = record
        self.clock = record.clock
        self.started_at = self.clock.now()
        self._wire_authority()
        self._wire_sensors(host_time().boot_id)
        self._wire_mail(identity)
        self._wire_team()
        self._wire_guests()
        self._wire_sending()
        self._wire_alerts()
        self._wire_agents(identity)
        self._wire_peers()
        self._wire_apps()
        self._wire_upkeep(Archive(record, identity, archive_folder(record.path)))
        self.executor.catalogue.register(*self._built_in(), *self._for_peers(), *providers)
        if not record.length:
            with self.turn():
                self._found()

    @property
    def apps(self) -> "Apps":
        return self._app_host.load()

    def close(self) -> None:
        self.record.close()

    def reopened(self) -> "Core":
        """The node as its record has it, with the links as they stand."""
        core = Core(self.record.reopened(), *self._opened_with)
        core.sensors.on_change = self.sensors.on_change
        core.radios.introduce(*self.radios.claims())
        core.questions.thinking = self.questions.thinking
        for link, state in self.links.items():
            core.on_link_event(link, state)
        return core

    @contextmanager
    def turn(self) -> Iterator[list[Outbound]]:
        """One transaction. Afterwards the list holds the frames and texts that may now go out."""
        transmissions: list[Outbound] = []
        self.clock.tick()
        self.record.purge_if_due()
        with self.record.transaction():
            self.dates.advance()
            yield transmissions
            is_on_disk = not self.record.is_in_memory  # Or only what a call for help needs goes on.
            if is_on_disk:
                date_gap(self.record)
                self.repeats.advance()
                self.energy.advance()
                self.reminders.advance()
                self.admission.advance()
                self.tool_servers.advance()
                self.executor.advance()
                self.jobs.advance()
            self.executor.errands.advance()
            if is_on_disk:
                self.sessions.advance()
                self.peers.advance()
            self.guests.advance()
            transmissions += self.post.advance()
            if is_on_disk:
                self._app_host.advance()
                self.wakes.advance()
                self.indexer.advance()
            self.notifier.advance()
            if is_on_disk:
                self.retention.advance()
            transmissions += self.texts.advance()
            if self.clock.now() >= self._save_clock_at() and self._must_save(self._next_deadline()):
                self.record.save_hints()
        self.frame_log.sent(self.clock.now(), transmissions)

    def perform(self, work: Callable[["Core"], T]) -> T:
        """One turn for one piece of work, on a node with no links."""
        with self.turn():
            return work(self)

    def wake_at(self) -> float | None:
        """When the next turn is due if nothing else happens, on the node clock."""
        if self.record.is_in_memory:
            return self._next_for_calls()
        deadline = self._next_deadline()
        save_at = self._save_clock_at() if self._must_save(deadline) else None
        by_date = self.energy.wake_at(), self._app_host.wake_at(), self.wakes.wake_at()
        upkeep = self.record.purge_at, self.indexer.wake_at(), self.retention.wake_at()
        return _earliest(deadline, save_at, *by_date, *upkeep)

    def next_expiry(self) -> float | None:
        """When the first thing that waits will be given up, for good."""
        return _earliest(
            self.post.engine.next_expiry(),
            self.guests.mailbox.next_expiry(),
            self.executor.steps.next_expiry(),
            self.jobs.wake_at(),
        )

    def on_link_event(self, link: str, event: LinkEvent) -> None:
        if isinstance(event, Up):
            if isinstance(former := self.links.get(link), Up) and former.tuning != event.tuning:
                self.post.link_down(link)  # Other radios are in reach now.
            self.links[link] = event
            self.airtime.link_up(link, event.medium.duty_cycle)
            self.post.link_up(
                link, replace(event, medium=HopCapped(event.medium, self.gate.budgets))
            )
            self.texts.look_again()
            self.guests.introductions.link_up(link)
        elif isinstance(event, Down | Blocked):
            self.links[link] = event
            self.airtime.link_down(link)
            self.post.link_down(link)
        elif isinstance(event, Heard):
            self.frame_log.heard(self.clock.now(), link, event)
            if not self.record.is_in_memory:  # Or its sender keeps it, and tries again.
                self.post.hear(link, event)
            self.guests.sight(link, event)
        elif isinstance(event, Measured):
            self.airtime.hear(link, event)
            self.sensors.hear(event)
            self.radios.locate(event)
        elif isinstance(event, TextHeard):
            self._hear_text(link, event)
        else:
            if isinstance(event, Introduced):
                self.sensors.pin_keys(event.radios)
            self.guests.hear(link, event)

    def apply_grants(self) -> None:
        """After a change of grants or limits, which relaying and paused jobs depend on."""
        self.jobs.retry_budgets()
        self.post.configure(self._mesh_settings())

    def _hear_text(self, link: str, heard: TextHeard) -> None:
        if heard.key and not self.guests.replays.is_new(heard.key, heard.id):
            return
        if heard.key and self.notifier.takes(heard):
            self.guests.prove(link, heard)
        else:
            self.guests.hear(link, heard)

    def _wire_authority(self) -> None:
        """The gate is made before those who know runs and contacts, so it asks them through us."""
        record, ceiling = self.record, Tier(self.config.max_tier)
        self.grants = Grants(record)
        self.ledger = Ledger(record)
        self.gate = Gate(
            self.grants,
            Budgets(record, self.ledger, sponsors=lambda job: self.runs.sponsors(job)),
            Switches(record),
            self.clock,
            ceiling,
            is_revoked=lambda principal: self.book.is_revoked(principal),
        )
        self.executor = Executor(record, self.gate)
        self.jobs = Jobs(record, self.executor)
        self.clients = Clients(record, self.executor)
        self.repeats = Repeats(record)

    def _wire_sensors(self, boot_id: str) -> None:
        self.sensors = Sensors(self.record, self.executor.catalogue, boot_id)
        self.energy = Energy(self.record, self.ledger, self.sensors, self.config.energy)

    def _wire_mail(self, identity: Identity) -> None:
        record, config = self.record, self.config
        self.radios = Radios(record)
        self._roster = roster = GuestRoster(record, self.radios)
        self.airtime = AirtimeBudgets(
            self.ledger, self.grants, self.energy, self.clock, config.airtime, roster.is_stranger
        )
        self.post = Post(record, identity, self._mesh_settings(), self.airtime)
        self.book = AddressBook(record, self.post, config.route_policy, roster)
        self.inbox = Inbox(record, self.book.contacts, self.post)
        self.app_data = AppData(record, self.book, self.post)
        self.frame_log = FrameLog()

    def _wire_team(self) -> None:
        record, book, post = self.record, self.book, self.post
        messages = Messages(self.executor, book, post)
        self.team = Team(record, book, self.inbox, messages, post.identity.key)
        self.coordinator = Coordinator(record, self.team, self.executor.steps, book, post)
        self.admission = Admission(record, self.team, self.coordinator, book, post, self.inbox)

    def _wire_guests(self) -> None:
        self.texts = Texts(self.links, self.radios, self.post, self.airtime, self.gate.budgets)
        self.commands = Commands()
        self.guests = Guests(
            self.record,
            self.config,
            self.executor,
            self.book,
            self.post,
            self.inbox,
            self.team,
            self.radios,
            self._roster,
            self.texts,
            self.commands,
        )

    def _wire_sending(self) -> None:
        """After the guests, since a message may be for them as well as for contacts."""
        record, book, by_hand = self.record, self.book, self.guests.post
        self.outbox = Outbox(record, self.executor, book.contacts, self.post, self.airtime, by_hand)
        self.sending = SendMessage(book, self.post, by_hand, self.outbox)

    def _wire_alerts(self) -> None:
        record, config, executor = self.record, self.config, self.executor
        book, post, inbox = self.book, self.post, self.inbox
        self.reminders = Reminders(record, executor.steps, inbox)
        self.calls = calls = Calls(record, post)
        self.call_post = CallPost(record, calls, book, post, inbox, self.guests.hubs.keys)
        name, guests, radios, ledger = config.name, self.guests, self.radios, self.ledger
        self._guest_calls = guest_calls = GuestCalls(name, calls, book, post, inbox, guests, radios)
        self.notifier = notifier = Notifier(
            record, config, executor, ledger, book, inbox, calls, self.texts, guests, self.links
        )
        can_alert = notifier.rounds.reaches_person
        Pleas(record, name, executor, ledger, guest_calls, guests, radios, self.commands, can_alert)

    def _wire_agents(self, identity: Identity) -> None:
        record, executor, jobs, sensors = self.record, self.executor, self.jobs, self.sensors
        self.shelf = Shelf(record, identity.shared_secret(identity.key))
        self.instances = Instances(record, self.shelf, executor, jobs)
        self.indexer = Indexer(record)
        self.procedures = Procedures(record, jobs, self.instances)
        self.runs = runs = Runs(
            record, self.instances, jobs, self.procedures.plan_for, executor.catalogue
        )
        self.wakes = Wakes(record, jobs, runs, self.inbox, sensors)
        self.assistant = Assistant(record, executor, jobs, self.book, sensors, self.energy, runs)
        self.questions = Questions(jobs, self.gate, runs)
        self.sessions = Sessions(record, executor, jobs, runs, self.assistant, self.questions)
        self.tool_servers = ToolServers(record, executor, self.secret)

    def _wire_peers(self) -> None:
        asking = self.executor, self.jobs, self.questions
        self.peers = Exchange(self.record, *asking, self.book, self.post, self.inbox)
        self.guest_questions = GuestQuestions(*asking, self.guests.desk)
        self.commands.provide(lambda: self.guest_questions.commands)

    def _wire_apps(self) -> None:
        """After all of the node's own commands for guests, so that no app can take one over."""
        mail = self.book, self.post, self.inbox, self.outbox
        self._app_host = AppHost(
            self.record, self.config.name, self.executor, *mail, self.guests, self.commands
        )

    def _wire_upkeep(self, archive: Archive) -> None:
        self.dates = Dates(self.record, self.grants)
        self.dates.on_going_back += [self.reminders.set_again, lambda: self.apps.runner.due.clear()]
        self.archive = archive
        self.retention = Retention(
            self.record, archive, self.config.record, self.post, self.inbox, self.calls
        )

    def _built_in(self) -> list[Action[Any] | Query]:
        """A model is told of them in this order."""
        executor, steps = self.executor, self.executor.steps
        book, post, inbox = self.book, self.post, self.inbox
        return [
            self._guest_calls,
            self.guests.posting,
            self.sending,
            self.reminders,
            ReadMail(inbox),
            SearchMail(inbox),
            CancelMessage(steps, book, post, self.guests.post),
            inbox.query,
            self.outbox.query,
            ListReminders(self.reminders),
            CancelReminder(self.reminders, executor),
            ReadSensor(self.sensors),
            ReadSensors(self.sensors),
            ReadStatus(self.links, post, executor, self.energy),
            WriteNote(),
            FindNotes(steps),
            SendData(book, post),
            *workspace_actions(steps, self.runs, book.actor_label),
            CallClient(),
            *change_actions(executor, self.runs, self.procedures),
            Delegate(executor, self.jobs, self.runs),
            self.team.messages,
            *self.notifier.actions,
            CallForHelp(self.calls, book, post, self._whereabouts),
            Acknowledge(self.calls, book, post, self.call_post),
            StandDown(self.calls, book, post, self.call_post),
        ]

    def _for_peers(self) -> list[Action[Any]]:
        parts = self.record, self.executor, self.book
        return [
            *self.peers.actions,
            AdminStatus(self.links, self.post, self.executor, self.energy),
            ListHeld(*parts),
            Approve(*parts),
            ListGrants(*parts),
            Revoke(*parts, Limit(self.config.airtime.each_other, HOUR_S), self.apply_grants),
        ]

    def _mesh_settings(self) -> Settings:
        return Settings(
            name=self.config.name,
            relay_for=self.airtime.relaying()[0],
            relay_bytes=int(min(self.gate.budgets.cap(Cap.RELAY_STORAGE), sys.maxsize)),
            era=current_era(self.record),
        )

    def _whereabouts(self) -> tuple[Position | None, int | None]:
        percent = self.energy.battery().percent
        return self.sensors.position(), None if percent is None else round(percent)

    def _next_for_calls(self) -> float | None:
        return _earliest(
            self.post.wake_at(),
            self.texts.wake_at(),
            self.guests.handover.wake_at(),
            self.notifier.wake_at(),
            self.executor.errands.wake_at(),
        )

    def _next_deadline(self) -> float | None:
        return _earliest(
            self._next_for_calls(),
            self.reminders.wake_at(),
            self.guests.introductions.wake_at(),
            self.admission.wake_at(),
            self.jobs.wake_at(),
            self.peers.wake_at(),
            self.executor.steps.next_expiry(),
        )

    def _must_save(self, deadline: float | None) -> bool:
        return deadline is not None or self.record.hints.has_precious

    def _save_clock_at(self) -> float:
        return self.clock.saved_at + _SAVE_CLOCK_EVERY_S

    def _found(self) -> None:
        key = {"key": self.post.identity.key}
        event = self.record.append("node", "node.founded", OWNER.principal, key)
        for grant in [relay_grant(RelayFor.CONTACTS), *starting_grants(), strangers_grant()]:
            self.grants.give(grant, [event.seq])
        self.apply_grants()


def _earliest(*times: float | None) -> float | None:
    return min((each for each in times if each is not None), default=None)
