"""The team of hubs, and the guests whom they share."""

from collections.abc import Sequence
from typing import Self

from ...mesh import facts
from ...providers.contract.links import LinkEvent
from ..core import Core
from ..kernel.part import Actions, Chore, Service, Stage
from ..mail.service import Mail
from .guests.guests import Guests
from .team import Admission, Coordinator, Team
from .team.messages import Kind


class People(Service):
    def __init__(self, core: Core) -> None:
        mail = core[Mail]
        self.team = team = Team(core)
        self.coordinator = coordinator = Coordinator(core, team)
        self.admission = admission = Admission(core, team, coordinator)
        self.guests = guests = Guests(core, mail, team)
        mail.add_guests(guests.roster, guests.post)

        by_kind = {
            Kind.KNOCK: admission.hear_knock,
            Kind.ROSTER: team.hear_roster,
            Kind.DISMISS: team.hear_dismissal,
            Kind.LEAVE: coordinator.hear_leave,
            Kind.RESEND: coordinator.hear_resend,
        }
        team.channel.listen(
            lambda said, fact, event: by_kind[said.kind](fact.sender, said.items, event.seq)
        )
        guests.hubs.channel.listen(guests.hear_hub)
        mail.post.subscribe(facts.Received, coordinator.catch_up)
        mail.post.subscribe(facts.Released, admission.note_silence)

    def actions(self) -> Actions:
        return [self.team.channel, self.guests.hubs.channel, self.guests.posting]

    def chores(self) -> Sequence[Chore]:
        admitting = Chore(Stage.DUE, self.admission.advance, self.admission.wake_at)
        return [admitting, *self.guests.chores()]

    def hear(self, link: str, event: LinkEvent) -> None:
        self.guests.hear(link, event)

    def next_expiry(self) -> float | None:
        return self.guests.mailbox.next_expiry()

    def take_over(self, former: Self) -> None:
        self.guests.radios.introduce(*former.guests.radios.claims())
