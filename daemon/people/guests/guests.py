"""Joins all that serves guests, and hands each piece what it needs of a link's events."""

from collections.abc import Callable
from functools import partial

from ....mesh import Heard, facts
from ....providers.contract.links import LinkEvent, Measured, Up
from ....providers.contract.texts import (
    Introduced,
    RadioNotice,
    TextAnswered,
    TextEvent,
    TextHeard,
    Unannounced,
)
from ...core import Core
from ...kernel.part import Chore, Stage
from ...kernel.record import Event
from ...mail.service import Mail
from ..team import Team
from .basic_commands import BasicCommands
from .chat import ChatLog, PostToChannel
from .commands import Commands
from .delivery import Delivery
from .hubs import Ended, HubMessage, Hubs, Resend
from .incoming import IncomingTexts
from .introductions import Introductions
from .mailbox import GuestLetter, Mailbox
from .notices import Notices
from .pins import Pins
from .post import GuestPost
from .radios import Radios
from .replays import Replays
from .rights import follow_standing
from .roster import GuestRoster
from .texts import Texts


class Guests:
    def __init__(self, core: Core, mail: Mail, team: Team) -> None:
        record, config, executor = core.record, core.config, core.executor
        book, inbox = mail.book, mail.inbox
        self.radios = radios = Radios(record)
        self.roster = roster = GuestRoster(record, radios)
        self.texts = texts = Texts(core.links, radios, mail.post, mail.airtime, core.gate.budgets)
        self.commands = commands = Commands()
        self.pins = Pins(roster, radios)
        self.introductions = Introductions(record, self.pins, radios, texts, config.airtime.mesh)
        self._notices = Notices(record, inbox)
        self.mailbox = mailbox = Mailbox(record)
        self.hubs = Hubs(core, roster, team)
        self.delivery = delivery = Delivery(record.clock, mailbox, roster, radios, texts, self.hubs)
        self.post = post = GuestPost(record, config.name, roster, book, inbox, mailbox, delivery)
        self.chat = ChatLog(record, radios)
        self.posting = PostToChannel(executor.steps, texts, self.chat)
        self.incoming = incoming = IncomingTexts(
            record, config.answer_guests, commands, radios, roster, texts, delivery, post, inbox
        )
        self.replays = Replays(record)
        self.owner_takes: Callable[[TextHeard], bool] = lambda heard: False
        """Sees each sealed direct message first, and says whether it was the owner's own."""
        BasicCommands(
            record,
            config.name,
            executor,
            book,
            roster,
            radios,
            mailbox,
            delivery,
            incoming,
            commands,
        )
        roster.on_change.append(partial(follow_standing, executor))

    def chores(self) -> list[Chore]:
        chore = partial(Chore, is_for_calls=True)
        return [
            chore(Stage.GUESTS, self.introductions.advance, self.introductions.wake_at),
            chore(Stage.GUESTS, self.posting.advance),
            chore(Stage.GUESTS, self.delivery.advance, self.delivery.wake_at),
            chore(Stage.TEXTS, self.texts.advance, self.texts.wake_at),
        ]

    def hear(self, link: str, event: LinkEvent) -> None:
        if isinstance(event, Heard):
            self.radios.sight(link, event)
            self.introductions.sight(link, event.address)
            self.delivery.hear(event.address)
        elif isinstance(event, Up):
            self.texts.look_again()
            self.introductions.link_up(link)
        elif isinstance(event, Measured):
            self.radios.locate(event)
        elif isinstance(event, TextHeard) and event.key:
            self._hear_sealed(link, event)
        elif isinstance(event, TextEvent):
            self._hear_stock(link, event)

    def hear_hub(self, message: HubMessage, fact: facts.Received, event: Event) -> None:
        if not self.hubs.accepts(fact.sender):
            return
        match message:
            case GuestLetter():
                self.delivery.take_copy(message, event.seq)
            case Ended():
                self.delivery.take_ending(message, fact.sender, event.seq)
            case Resend():
                self.hubs.welcome([fact.sender], event.seq)
            case guests:
                for guest in guests:
                    self.roster.merge(guest, event.seq)

    def _hear_sealed(self, link: str, heard: TextHeard) -> None:
        if not self.replays.is_new(heard.key, heard.id):
            return
        if self.owner_takes(heard):
            self._prove(link, heard)
        else:
            self._hear_stock(link, heard)

    def _hear_stock(self, link: str, event: TextEvent) -> None:
        self.radios.recall(event)
        match event:
            case Introduced():
                self.radios.introduce(*event.radios)
                for radio in event.radios if event.is_asking else ():
                    self.introductions.answer(link, radio)
            case Unannounced():
                self.introductions.announce(link)
            case RadioNotice():
                self._notices.hear(event)
            case TextAnswered():
                self.texts.hear(event)
            case TextHeard(channel=None):
                if event.key:
                    self._prove(link, event)
                self.incoming.hear(event)
            case TextHeard():
                self.chat.hear(event)
                self.incoming.overhear(event)

    def _prove(self, link: str, heard: TextHeard) -> None:
        """A sealed direct message shows where its radio is, and that it holds our key."""
        self.introductions.note_known(link, self.radios.prove(heard))
