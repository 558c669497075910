"""All that a hub knows of its guests and keeps for them, put together."""

from functools import partial

from ....mesh import facts
from ...core import Core
from ...kernel.record import Event
from ..team.team import Team
from .chat import ChatLog
from .commands import Commands
from .delivery import Delivery
from .hubs import Ended, HubMessage, Hubs, Resend
from .introductions import Introductions
from .mailbox import GuestLetter, Mailbox
from .pins import Pins
from .post import GuestPost
from .radios import Radios
from .replays import Replays
from .rights import follow_standing
from .roster import GuestRoster
from .texts import Texts


class Guests:
    def __init__(self, core: Core, team: Team) -> None:
        self.radios = radios = Radios(core.record)
        self.roster = roster = GuestRoster(core.record, radios)
        self.texts = texts = Texts(core, radios)
        self.pins = Pins(roster, radios)
        self.introductions = Introductions(core, self.pins, radios, texts)
        self.mailbox = mailbox = Mailbox(core.record)
        self.hubs = Hubs(core, roster, team)
        self.delivery = Delivery(core, mailbox, roster, radios, texts, self.hubs)
        self.post = GuestPost(core, roster, mailbox, self.delivery)
        self.chat = ChatLog(core.record, radios)
        self.replays = Replays(core.record)
        self.commands = Commands()
        roster.on_change.append(partial(follow_standing, core.executor))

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
