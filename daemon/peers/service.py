"""Requests to other nodes, theirs to this one, and guests' questions for the agent."""

from collections.abc import Sequence

from ..agent.planning.questions import AskAgent
from ..agent.service import Agent
from ..core import Core
from ..kernel.part import Actions, Chore, Service, Stage
from ..mail.service import Mail
from .admin import AdminStatus, Approve, ListGrants, ListHeld, Revoke
from .asking import AdministerPeer, AskPeer, CallPeer
from .channel import PeerChannel
from .exchange import Exchange
from .guest_questions import GuestQuestions


class Peers(Service):
    def __init__(self, core: Core) -> None:
        self._core = core
        questions = core[Agent].questions
        self.channel = PeerChannel(core, core[Mail])
        self.exchange = Exchange(core, self.channel, questions)
        self.guest_questions = GuestQuestions(core, questions)
        self.receive = self.channel.reader(self.exchange.hear)

    def actions(self) -> Actions:
        core, mail, asked = self._core, self._core[Mail], self.exchange.asked
        return [
            self.channel,
            AskAgent(),
            *(each(asked, mail.book.contacts) for each in (AskPeer, CallPeer, AdministerPeer)),
            AdminStatus(core, mail.post),
            *(each(core) for each in (ListHeld, Approve, ListGrants, Revoke)),
        ]

    def chores(self) -> Sequence[Chore]:
        return [Chore(Stage.STEPS, self.exchange.advance, self.exchange.wake_at)]
