"""The team of hubs, the guests whom they share, and all that is heard from stock radios."""

from collections.abc import Sequence
from functools import partial
from typing import Self

from ...mesh import Heard, facts
from ...providers.contract.links import LinkEvent, Measured, Up
from ...providers.contract.texts import (
    Introduced,
    RadioNotice,
    TextAnswered,
    TextEvent,
    TextHeard,
    Unannounced,
)
from ..core import Core
from ..kernel.part import Actions, Chore, Service, Stage
from ..mail.service import Mail
from .guests.basic_commands import BasicCommands
from .guests.chat import PostToChannel
from .guests.guests import Guests
from .guests.incoming import IncomingTexts
from .guests.notices import file_notice
from .team.admission import Admission
from .team.coordinator import Coordinator
from .team.messages import Kind
from .team.team import Team


class People(Service):
    def __init__(self, core: Core) -> None:
        self._core, mail = core, core[Mail]
        self.team = team = Team(core)
        self.coordinator = coordinator = Coordinator(core, team)
        self.admission = admission = Admission(core, team, coordinator)
        self.guests = guests = Guests(core, team)
        self.incoming = IncomingTexts(core, guests)
        self._posting = PostToChannel(core.executor.steps, guests.texts, guests.chat)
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
        basic = BasicCommands(core, guests, self.incoming).commands()
        guests.commands.provide(lambda: basic)

    def actions(self) -> Actions:
        return [self.team.channel, self.guests.hubs.channel, self._posting]

    def chores(self) -> Sequence[Chore]:
        guests, for_calls = self.guests, partial(Chore, is_for_calls=True)
        return [
            Chore(Stage.DUE, self.admission.advance, self.admission.wake_at),
            for_calls(Stage.GUESTS, guests.introductions.advance, guests.introductions.wake_at),
            for_calls(Stage.GUESTS, self._posting.advance),
            for_calls(Stage.GUESTS, guests.delivery.advance, guests.delivery.wake_at),
            for_calls(Stage.TEXTS, guests.texts.advance, guests.texts.wake_at),
        ]

    def hear(self, link: str, event: LinkEvent) -> None:
        guests = self.guests
        if isinstance(event, Heard):
            guests.radios.sight(link, event)
            guests.introductions.sight(link, event.address)
            guests.delivery.hear(event.address)
        elif isinstance(event, Up):
            guests.texts.look_again()
            guests.introductions.link_up(link)
        elif isinstance(event, Measured):
            guests.radios.locate(event)
        elif isinstance(event, TextHeard) and event.key:
            self._hear_sealed(link, event)
        elif isinstance(event, TextEvent):
            self._hear_stock(link, event)

    def next_expiry(self) -> float | None:
        return self.guests.mailbox.next_expiry()

    def take_over(self, former: Self) -> None:
        self.guests.radios.introduce(*former.guests.radios.claims())

    def _hear_sealed(self, link: str, heard: TextHeard) -> None:
        """A sealed direct message shows where its radio is, and that it holds our key."""
        guests = self.guests
        if guests.replays.is_new(heard.key, heard.id):
            guests.introductions.note_known(link, guests.radios.prove(heard))
            if not self.incoming.pleas.takes_ack(heard):
                self._hear_stock(link, heard)

    def _hear_stock(self, link: str, event: TextEvent) -> None:
        guests = self.guests
        guests.radios.recall(event)
        match event:
            case Introduced():
                guests.radios.introduce(*event.radios)
                for radio in event.radios if event.is_asking else ():
                    guests.introductions.answer(link, radio)
            case Unannounced():
                guests.introductions.announce(link)
            case RadioNotice():
                file_notice(self._core, event)
            case TextAnswered():
                guests.texts.hear(event)
            case TextHeard(channel=None):
                self.incoming.hear(event)
            case TextHeard():
                guests.chat.hear(event)
                self.incoming.overhear(event)
