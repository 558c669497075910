"""Joins the parts that serve guests."""

from functools import partial

from ...mesh import Heard
from ...providers.contract.texts import (
    Introduced,
    RadioNotice,
    TextAnswered,
    TextEvent,
    TextHeard,
    Unannounced,
)
from ..config import Config
from ..executor import Executor
from ..mail.address_book import AddressBook
from ..mail.inbox import Inbox
from ..mail.post import Post
from ..record import Record
from ..team import Team
from .chat import ChatLog, PostToChannel
from .commands import Commands
from .counter import Counter
from .desk import Desk
from .handover import Handover
from .hubs import Hubs
from .introductions import Introductions
from .mailbox import MAILBOX, Mailbox
from .notices import Notices
from .pins import Pins
from .post import GuestPost
from .radios import Radios
from .replays import Replays
from .rights import follow_standing
from .roster import ROSTER, GuestRoster
from .texts import Texts

GUEST_VIEWS = [ROSTER, MAILBOX]


class Guests:
    def __init__(
        self,
        record: Record,
        config: Config,
        executor: Executor,
        book: AddressBook,
        post: Post,
        inbox: Inbox,
        team: Team,
        radios: Radios,
        roster: GuestRoster,
        texts: Texts,
        commands: Commands,
    ) -> None:
        self._radios = radios
        self._texts = texts
        self.roster = roster
        self.pins = Pins(roster, radios)
        self.introductions = Introductions(record, self.pins, radios, texts, config.airtime.mesh)
        self._notices = Notices(record, inbox)
        self.mailbox = mailbox = Mailbox(record)
        self.hubs = Hubs(record, roster, book, post, team)
        self.handover = handover = Handover(record.clock, mailbox, roster, radios, texts, self.hubs)
        self.post = GuestPost(record, config.name, roster, book, inbox, mailbox, handover)
        self.chat = ChatLog(record, radios)
        self.posting = PostToChannel(executor.steps, texts, self.chat)
        self.desk = Desk(
            record,
            config.answer_guests,
            commands,
            radios,
            roster,
            texts,
            handover,
            self.post,
            inbox,
        )
        self.replays = Replays(record)
        people = book, roster, radios
        Counter(record, config.name, executor, *people, mailbox, handover, self.desk, commands)
        roster.on_change.append(partial(follow_standing, executor))

    def sight(self, link: str, heard: Heard) -> None:
        self._radios.sight(link, heard)
        self.introductions.sight(link, heard.address)
        self.handover.hear(heard.address)

    def prove(self, link: str, heard: TextHeard) -> None:
        """A sealed direct message shows where its radio is, and that it holds our key."""
        self.introductions.note_known(link, self._radios.prove(heard))

    def hear(self, link: str, event: TextEvent) -> None:
        self._radios.recall(event)
        match event:
            case Introduced():
                self._radios.introduce(*event.radios)
                for radio in event.radios if event.is_asking else ():
                    self.introductions.answer(link, radio)
            case Unannounced():
                self.introductions.announce(link)
            case RadioNotice():
                self._notices.hear(event)
            case TextAnswered():
                self._texts.hear(event)
            case TextHeard(channel=None):
                if event.key:
                    self.prove(link, event)
                self.desk.hear(event)
            case TextHeard():
                self.chat.hear(event)
                self.desk.overhear(event)

    def advance(self) -> None:
        self.introductions.advance()
        self.posting.advance()
        self.handover.advance()
