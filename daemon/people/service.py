"""The team of hubs, and the guests whom they share."""

from collections.abc import Sequence
from typing import Self

from ...providers.contract.links import LinkEvent
from ..core import Core
from ..kernel.part import Actions, Chore, Service, Stage
from ..mail.service import Mail
from .guests.guests import Guests
from .team import Admission, Coordinator, Team
from .team.messages import Messages


class People(Service):
    def __init__(self, core: Core) -> None:
        record, mail = core.record, core[Mail]
        book, post, inbox = mail.book, mail.post, mail.inbox
        messages = Messages(core.executor, book, post)
        self.team = Team(record, book, inbox, messages, core.identity.key)
        self.coordinator = Coordinator(record, self.team, core.executor.steps, book, post)
        self.admission = Admission(record, self.team, self.coordinator, book, post, inbox)
        self.guests = Guests(core, mail, self.team)
        mail.add_guests(self.guests.roster, self.guests.post)

    def actions(self) -> Actions:
        return [self.team.messages, self.guests.posting]

    def chores(self) -> Sequence[Chore]:
        admitting = Chore(Stage.DUE, self.admission.advance, self.admission.wake_at)
        return [admitting, *self.guests.chores()]

    def hear(self, link: str, event: LinkEvent) -> None:
        self.guests.hear(link, event)

    def next_expiry(self) -> float | None:
        return self.guests.mailbox.next_expiry()

    def take_over(self, former: Self) -> None:
        self.guests.radios.introduce(*former.guests.radios.claims())
