"""Requests to other nodes, theirs to this one, and guests' questions for the agent."""

from collections.abc import Sequence

from ..agent.service import Agent
from ..core import Core
from ..kernel.authority import HOUR_S, Limit
from ..kernel.part import Actions, Chore, Service, Stage
from ..mail.service import Mail
from ..people.service import People
from ..sensors.service import Sensing
from .admin import AdminStatus, Approve, ListGrants, ListHeld, Revoke
from .exchange import Exchange
from .guest_questions import GuestQuestions


class Peers(Service):
    def __init__(self, core: Core) -> None:
        self._core = core
        executor, jobs, mail = core.executor, core.jobs, core[Mail]
        questions, incoming = core[Agent].questions, core[People].guests.incoming
        self.exchange = Exchange(
            core.record, executor, jobs, questions, mail.book, mail.post, mail.inbox
        )
        self.guest_questions = GuestQuestions(executor, jobs, questions, incoming)

    def actions(self) -> Actions:
        core = self._core
        record, executor, mail = core.record, core.executor, core[Mail]
        each_other = Limit(core.config.airtime.each_other, HOUR_S)
        return [
            *self.exchange.actions,
            AdminStatus(core.links, mail.post, executor, core[Sensing].energy),
            ListHeld(record, executor, mail.book),
            Approve(record, executor, mail.book),
            ListGrants(record, executor, mail.book),
            Revoke(record, executor, mail.book, each_other, core.apply_grants),
        ]

    def chores(self) -> Sequence[Chore]:
        return [Chore(Stage.STEPS, self.exchange.advance, self.exchange.wake_at)]
